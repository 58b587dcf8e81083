//! An event with its cabling map, and the file that holds them.

use super::{
    CablingMap,
    cabling::{SLOTS, slot},
    word::{blamed_link, link_of, roc_of},
};
use crate::splitmix::mix;
use anyhow::{Context, Result, ensure};
use std::{fs::File, io::Read, path::Path};

/// The most words that a file may hold.
pub(super) const CAPACITY: usize = 300_000;
/// Where the map's last slot in use is stored: after six arrays of `u32` and one of `u8`.
const SIZE_AT: usize = 25 * SLOTS;
/// Where the number of words is stored, after the padded map.
const COUNT_AT: usize = SIZE_AT + 128;
const WORDS_AT: usize = COUNT_AT + 4;

/// What the detector sent for one collision.
#[derive(Clone)]
pub struct Event {
    /// The cabling at that time.
    pub map: CablingMap,
    /// The words.
    pub words: Vec<u32>,
    /// The readout board of each pair of words.
    pub feds: Vec<u8>,
}

const fn file_length(words: usize) -> usize {
    WORDS_AT + 4 * words + words / 2
}

fn little_endian(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

impl Event {
    /// Reads a file in the layout of pixel-standalone's `dump.bin`.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            // One byte more than the largest event shows that a file is too long.
            let limit = file_length(CAPACITY) as u64 + 1;
            let mut bytes = Vec::new();
            File::open(path)?.take(limit).read_to_end(&mut bytes)?;
            Self::from_bytes(&bytes)
        };
        read().with_context(|| format!("cannot read an event from {}", path.display()))
    }

    /// Parses the contents of such a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let length = bytes.len();
        ensure!(length > 0, "the file is empty; it should hold a cabling map and an event");
        ensure!(
            length >= WORDS_AT,
            "the file is truncated: it has {length} bytes, and the cabling map and the word count alone take {WORDS_AT}"
        );
        let number = |at: usize| little_endian(&bytes[at..at + 4])[0];
        let n = number(COUNT_AT) as usize;
        ensure!(
            n <= CAPACITY,
            "the event is oversized: it claims {n} words, and at most {CAPACITY} are allowed"
        );
        ensure!(n.is_multiple_of(2), "the word count {n} is odd, so the last word has no board");
        let needed = file_length(n);
        ensure!(
            length >= needed,
            "the file is truncated: it has {length} bytes, and {n} words need {needed}"
        );
        ensure!(
            length == needed,
            "the file is oversized: it goes on after the {needed} bytes that {n} words need"
        );
        let size = number(SIZE_AT);
        ensure!(
            (size as usize) < SLOTS,
            "the map's last slot, {size}, is out of range: there are {SLOTS}"
        );

        let [fed, link, roc, raw, chip, module] =
            std::array::from_fn(|array| little_endian(&bytes[4 * SLOTS * array..][..4 * SLOTS]));
        let bad = bytes[24 * SLOTS..SIZE_AT].to_vec();
        let (words, feds) = bytes[WORDS_AT..].split_at(4 * n);
        let map = CablingMap { fed, link, roc, raw, chip, module, bad, size };
        let event = Self { map, words: little_endian(words), feds: feds.to_vec() };
        event.check_slots()?;
        Ok(event)
    }

    /// The contents of its file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let CablingMap { fed, link, roc, raw, chip, module, bad, size } = &self.map;
        let arrays = [fed, link, roc, raw, chip, module].into_iter().flatten();
        let mut bytes: Vec<u8> = arrays.flat_map(|x| x.to_le_bytes()).collect();
        bytes.extend(bad);
        bytes.extend(size.to_le_bytes());
        bytes.resize(COUNT_AT, 0);
        bytes.extend((self.words.len() as u32).to_le_bytes());
        bytes.extend(self.words.iter().flat_map(|word| word.to_le_bytes()));
        bytes.extend(&self.feds);
        bytes
    }

    /// Finds a word that would look beyond the map. The loop's own bounds check would too, but
    /// could not say which word it is.
    fn check_slots(&self) -> Result<()> {
        for (g, &word) in self.words.iter().enumerate().filter(|&(_, &word)| word != 0) {
            let fed = self.feds[g / 2];
            let chip = match self.map.error_type(word, fed) {
                0 => Some((link_of(word), roc_of(word))),
                _ => blamed_link(word).map(|link| (link, 1)),
            };
            if let Some((link, roc)) = chip {
                ensure!(
                    slot(fed, link, roc) < SLOTS,
                    "word {g} ({word:#010x}) names board {fed}, link {link}, chip {roc}, whose slot is out of range: the map has 150 boards, with links 1 to 48"
                );
            }
        }
        Ok(())
    }

    /// The event with about one word in eight replaced by noise, which reaches every error code.
    pub fn damaged(mut self) -> Self {
        for (g, word) in self.words.iter_mut().enumerate() {
            let h = mix(g as u64);
            if h.is_multiple_of(8) {
                let link = 1 + (h >> 58) as u32 % 63;
                *word = (link << 26) | ((h >> 32) as u32 & 0x03FF_FFFF);
            }
        }
        self
    }

    /// The event repeated, for a larger load.
    pub fn tiled(self, times: usize) -> Self {
        Self { words: self.words.repeat(times), feds: self.feds.repeat(times), map: self.map }
    }
}

//! The cabling map: which chip is connected to each link of each readout board.

use super::word::{bits, blamed_link, link_of, roc_of};
use offload::offload;

/// 150 boards of 48 links of 8 chips.
pub(super) const SLOTS: usize = 57_600;
/// The detector id of a slot to which nothing is connected.
pub(super) const UNCONNECTED: u32 = 9999;
/// The id in an error record that names no detector.
const NO_ID: u32 = u32::MAX;

/// One entry for each slot.
#[derive(Clone, offload::DeviceData)]
pub struct CablingMap {
    pub(super) fed: Vec<u32>,
    pub(super) link: Vec<u32>,
    pub(super) roc: Vec<u32>,
    /// The detector id.
    pub(super) raw: Vec<u32>,
    /// The chip's position in its module.
    pub(super) chip: Vec<u32>,
    pub(super) module: Vec<u32>,
    /// Not zero for a chip that is to be ignored.
    pub(super) bad: Vec<u8>,
    /// The last slot in use.
    pub(super) size: u32,
}

/// Link 0 on board 0 wraps round, as in the original.
#[offload(routine)]
pub(super) fn slot(fed: u8, link: u32, roc: u32) -> usize {
    (384 * fed as u32 + 8 * link + roc).wrapping_sub(8) as usize
}

#[offload(routine)]
impl CablingMap {
    /// The type of error that a word reports, or 0 if it is data.
    pub(super) fn error_type(&self, word: u32, fed: u8) -> u8 {
        let code = roc_of(word);
        match code {
            0..=24 => 0,
            25 => {
                let link = link_of(word);
                let at = slot(fed, link, 1);
                let in_use = at > 1 && at <= self.size as usize;
                if in_use && (self.link[at] != link || self.roc[at] != 1) { 0 } else { 25 }
            }
            30 if bits(word, 8, 11) == 1 => 40,
            _ => code as u8,
        }
    }

    /// The detector that an error word concerns.
    pub(super) fn error_id(&self, word: u32, fed: u8) -> u32 {
        match blamed_link(word) {
            Some(link) => {
                let raw = self.raw[slot(fed, link, 1)];
                if raw == UNCONNECTED { NO_ID } else { raw }
            }
            None => NO_ID,
        }
    }
}

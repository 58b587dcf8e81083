//! What the decoder gives.

/// The module of a word that is not a hit.
pub(super) const NO_MODULE: u16 = 9999;

/// One entry for each word.
#[derive(Clone, Debug, PartialEq, offload::DeviceData)]
pub struct Digis {
    /// The row in the module.
    pub xx: Vec<u16>,
    /// The column in the module.
    pub yy: Vec<u16>,
    /// The charge.
    pub adc: Vec<u16>,
    /// The module, or 9999 if the word is not a hit.
    pub module: Vec<u16>,
    /// Row, column and charge, packed.
    pub digi: Vec<u32>,
    /// The detector id.
    pub raw_id: Vec<u32>,
}

/// A word that reports an error, or names a pixel that does not exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, offload::DeviceCopy)]
pub struct PixelError {
    /// The detector id.
    pub id: u32,
    /// The word.
    pub word: u32,
    /// The type of error.
    pub kind: u8,
    /// The readout board.
    pub fed: u8,
}

impl Digis {
    /// Room for `words` words.
    pub fn zeros(words: usize) -> Self {
        let (short, long) = (|| vec![0; words], || vec![0; words]);
        Self {
            xx: short(),
            yy: short(),
            adc: short(),
            module: short(),
            digi: long(),
            raw_id: long(),
        }
    }

    /// The number of runs of hits in one module.
    pub fn modules(&self) -> usize {
        let mut hits: Vec<_> = self.module.iter().filter(|&&module| module != NO_MODULE).collect();
        hits.dedup();
        hits.len()
    }

    /// The entries of the first `words` words, array after array.
    pub fn values(&self, words: usize) -> impl Iterator<Item = u32> {
        let short = [&self.xx, &self.yy, &self.adc, &self.module];
        let short = short.into_iter().flat_map(move |a| &a[..words]).map(|&x| u32::from(x));
        short.chain([&self.digi, &self.raw_id].into_iter().flat_map(move |a| &a[..words]).copied())
    }
}

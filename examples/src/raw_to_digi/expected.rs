//! What the original serial program gives for the real event.

use super::{Digis, Event, PixelError};
use sha2::{Digest, Sha256};

/// The number of pairs of words in the real event.
pub const REAL_PAIRS: usize = 18_164;
/// Every type of error that the decoder can report.
pub const ERROR_TYPES: [u8; 9] = [25, 26, 27, 28, 29, 30, 31, 37, 40];

/// The counts and SHA-256 hashes of a decoded event.
#[derive(Debug, PartialEq)]
pub struct Fingerprint<Hash> {
    /// The number of runs of hits in one module.
    pub modules: usize,
    /// The number of errors of each of [`ERROR_TYPES`].
    pub errors: [usize; 9],
    /// The hashes of xx, yy, adc, module, digi, the detector ids and the sorted errors.
    pub hashes: [Hash; 7],
}

/// The real event.
pub const REAL: Fingerprint<&str> = Fingerprint {
    modules: 1699,
    errors: [0; 9],
    hashes: [
        "7bf85648cf7775289b421fc64fd9ed3163be4ac1c09ce9f1fec7f072a5553eb6",
        "94b63ac3acdc452eae4e5555bd43c1f23d29ff7fe63b4493ce5be6ed1bbf4661",
        "0c13af39c4c2703161cbb2dc5865e9b4cef6c9e11e61f1325f5af4954b5b9b2d",
        "736d561c42e441bcb2aefe9f54067b14cfccce690e8067c32520f727d5bbc26d",
        "bb6dc012a9faf00d4f537c1792d17b7743fdeb32d56cc0361347de59c2597b17",
        "9dd58ffa8d8a546313aa6609423c1f5658c910ee2d889816e7c81a8d0988a5e6",
        "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    ],
};

/// The real event after [`Event::damaged`].
pub const DAMAGED: Fingerprint<&str> = Fingerprint {
    modules: 4004,
    errors: [107, 137, 149, 150, 150, 129, 127, 1348, 11],
    hashes: [
        "3136e223e852085fc21665ae6416bccc9d68b1c060b368fa89b5e4accb5ba002",
        "0651f590705e8cbfbd382f2f3ab9bd2369f07a5c687c13bda693818e77e6638d",
        "b63746e167b88adbeefbdea97ae0309259b24af7192f03b989030359822f2830",
        "2e420e18546cec5e815cfe2ff35d1aeba426659a3b1ac06a8cb5c2c348d28d16",
        "95ffdb1a4acb4dad303e229b80dc7204025b58dfe2009aa29421e4381bd0b1da",
        "30ec7a361cf5070345add91e5cc78df033034ba200ad83f0daee787806d2452e",
        "8f9fe955ac493ec38da1235c8bd779a5aad3348d56c70a987fa9b4d1d636ffe0",
    ],
};

/// Whether this is the real event of pixel-standalone's `dump.bin`.
pub fn is_real(event: &Event) -> bool {
    sha256([event.to_bytes()]) == "62a64fb50863bf30c83c121e12ff8651ab607a6db8c2e6ee1bbe14e565c7c97f"
}

fn sha256(pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    hex::encode(pieces.into_iter().fold(Sha256::new(), Sha256::chain_update).finalize())
}

impl Fingerprint<String> {
    /// Takes the fingerprint of a result.
    pub fn of((digis, errors): &(Digis, Vec<PixelError>)) -> Self {
        let short = |array: &[u16]| sha256(array.iter().map(|x| x.to_le_bytes()));
        let long = |array: &[u32]| sha256(array.iter().map(|x| x.to_le_bytes()));
        let record = |e: &PixelError| {
            [&e.id.to_le_bytes()[..], &e.word.to_le_bytes(), &[e.kind, e.fed]].concat()
        };
        let mut sorted = errors.clone();
        sorted.sort();
        Self {
            modules: digis.modules(),
            errors: ERROR_TYPES
                .map(|kind| errors.iter().filter(|error| error.kind == kind).count()),
            hashes: [
                short(&digis.xx),
                short(&digis.yy),
                short(&digis.adc),
                short(&digis.module),
                long(&digis.digi),
                long(&digis.raw_id),
                sha256(sorted.iter().map(record)),
            ],
        }
    }

    /// Whether it is the known one.
    pub fn matches(&self, known: &Fingerprint<&str>) -> bool {
        (self.modules, self.errors) == (known.modules, known.errors) && self.hashes == known.hashes
    }
}

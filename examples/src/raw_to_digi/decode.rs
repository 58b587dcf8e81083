//! The decoding loop.

use super::{
    CablingMap, Digis, Event, PixelError,
    cabling::slot,
    digis::NO_MODULE,
    word::{Pixel, bits, link_of, roc_of},
};
use offload::offload;

/// The error type of a pixel that is not on its chip.
const INVALID_PIXEL: u8 = 37;

/// What the decoder attends to.
#[derive(Clone, Copy, Debug)]
pub struct Flags {
    /// Ignore the chips that the map marks as bad.
    pub use_quality: bool,
    /// Collect error records.
    pub include_errors: bool,
}

impl Flags {
    /// Both on, as in the benchmark.
    pub const ALL: Self = Self { use_quality: true, include_errors: true };
}

/// Decodes `words` into `digis`, and returns the errors in the order of their words. `feds` has
/// the board of each pair of words. Arrays that are not present are copied, as far as they are used.
#[offload]
pub fn decode(
    map: &CablingMap,
    words: &[u32],
    feds: &[u8],
    digis: &mut Digis,
    flags: Flags,
) -> Vec<PixelError> {
    let n = words.len();
    let (xx, yy, adc) = (&mut digis.xx[..n], &mut digis.yy[..n], &mut digis.adc[..n]);
    let (module, digi, raw_id) =
        (&mut digis.module[..n], &mut digis.digi[..n], &mut digis.raw_id[..n]);
    let mut errors: Vec<PixelError> = Vec::new();
    #[offload(copyin(map, words, feds), copyout(xx, yy, adc, module, digi, raw_id), append(errors))]
    for g in 0..n {
        xx[g] = 0;
        yy[g] = 0;
        adc[g] = 0;
        module[g] = NO_MODULE;
        digi[g] = 0;
        raw_id[g] = 0;
        let (word, fed) = (words[g], feds[g / 2]);
        if word == 0 {
            continue;
        }
        let kind = map.error_type(word, fed);
        if flags.include_errors && kind != 0 {
            errors.push(PixelError { id: map.error_id(word, fed), word, kind, fed });
            continue;
        }

        let at = slot(fed, link_of(word), roc_of(word));
        if flags.use_quality && map.bad[at] != 0 {
            continue;
        }
        let id = map.raw[at];
        let barrel = bits(id, 25, 27) == 1;
        let innermost = barrel && bits(id, 20, 23) == 1;
        let pixel = Pixel::of(word, innermost);
        if flags.include_errors && !pixel.valid {
            errors.push(PixelError { id, word, kind: INVALID_PIXEL, fed });
            continue;
        }

        let flipped = innermost || (barrel && bits(id, 2, 11) >= 5);
        let (x, y) = pixel.in_module(map.chip[at], flipped);
        let charge = bits(word, 0, 7);
        xx[g] = x as u16;
        yy[g] = y as u16;
        adc[g] = charge as u16;
        module[g] = map.module[at] as u16;
        digi[g] = x | (y << 11) | (charge << 22);
        raw_id[g] = id;
    }
    errors
}

/// Decodes an event into new arrays.
pub fn unpack(event: &Event, flags: Flags) -> (Digis, Vec<PixelError>) {
    let mut digis = Digis::zeros(event.words.len());
    let errors = decode(&event.map, &event.words, &event.feds, &mut digis, flags);
    (digis, errors)
}

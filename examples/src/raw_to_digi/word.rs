//! The fields of a detector word, and the geometry of a module.

use offload::offload;

/// Bits `low..=high` of `x`, shifted down to bit 0.
#[offload(routine)]
pub(super) fn bits(x: u32, low: u32, high: u32) -> u32 {
    (x >> low) & ((1 << (high - low + 1)) - 1)
}

#[offload(routine)]
pub(super) fn link_of(word: u32) -> u32 {
    bits(word, 26, 31)
}

/// The chip on the link, or from 25 up an error code.
#[offload(routine)]
pub(super) fn roc_of(word: u32) -> u32 {
    bits(word, 21, 25)
}

/// The link whose detector an error record names, if it names one.
#[offload(routine)]
pub(super) fn blamed_link(word: u32) -> Option<u32> {
    match roc_of(word) {
        25 | 30 | 31 => Some(link_of(word)),
        29 => {
            let block = bits(word, 8, 10);
            let mut channel = 9 * (block / 2) + 4 * (block % 2);
            for j in 0..5 {
                channel += (j + 1) * bits(word, j, j);
            }
            if channel == 0 || channel > 36 { None } else { Some(channel) }
        }
        _ => None,
    }
}

/// A pixel on its chip.
#[derive(Clone, Copy, offload::DeviceCopy)]
pub(super) struct Pixel {
    row: u32,
    column: u32,
    pub(super) valid: bool,
}

#[offload(routine)]
impl Pixel {
    /// The innermost layer of the barrel has chips of another kind, which send row and column.
    pub(super) fn of(word: u32, innermost: bool) -> Self {
        if innermost {
            let (row, column) = (bits(word, 8, 14), bits(word, 15, 20));
            return Self { row, column, valid: row < 80 && column < 52 };
        }
        let (double_column, id) = (bits(word, 16, 20), bits(word, 8, 15));
        Self {
            row: 80u32.wrapping_sub(id / 2),
            column: 2 * double_column + id % 2,
            valid: double_column < 26 && id / 2 >= 1 && id / 2 <= 80,
        }
    }

    /// Its (X, Y) in a module of two rows of eight chips. The arithmetic wraps, as in the original,
    /// since an invalid pixel gets here when errors are not collected.
    pub(super) fn in_module(self, chip: u32, flipped: bool) -> (u32, u32) {
        let place = if chip < 8 { chip } else { 15u32.wrapping_sub(chip) };
        let place = if flipped { place } else { 7u32.wrapping_sub(place) };
        let start = place.wrapping_mul(52);
        if (chip < 8) == flipped {
            (159u32.wrapping_sub(self.row), start.wrapping_add(self.column))
        } else {
            (self.row, start.wrapping_add(51).wrapping_sub(self.column))
        }
    }
}

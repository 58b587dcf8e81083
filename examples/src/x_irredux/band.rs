//! The share of X that one process holds.

/// Rows `first..=last_row` and columns `first..=last_column`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Band {
    /// The first row and the first column.
    pub first: usize,
    /// The last row.
    pub last_row: usize,
    /// The last column, which is that of the whole matrix.
    pub last_column: usize,
}

impl Band {
    /// Splits `n` rows into bands with about equal shares of the upper triangle. There are fewer
    /// bands than `processes` if the rows run out.
    pub fn split(n: usize, processes: usize) -> Vec<Self> {
        let share = (n * (n + 1) / (2 * processes)) as f64;
        let mut bands = Vec::new();
        let mut first = 1;
        while first <= n {
            let left = (n - first + 1) as f64 + 0.5;
            let d = left * left - 2.0 * share;
            let rows = if d < 0.0 { n } else { (left - d.sqrt()).round() as usize + 1 };
            let last_row = n.min(first + rows - 1);
            bands.push(Self { first, last_row, last_column: n });
            first = last_row + 1;
        }
        bands
    }

    pub(super) fn rows(self) -> usize {
        self.last_row - self.first + 1
    }

    pub(super) fn columns(self) -> usize {
        self.last_column - self.first + 1
    }

    /// Every (a, b) of the band with a <= b.
    pub(super) fn upper_pairs(self) -> Vec<(u32, u32)> {
        let column =
            |b: usize| (self.first..=b.min(self.last_row)).map(move |a| (a as u32, b as u32));
        (self.first..=self.last_column).flat_map(column).collect()
    }
}

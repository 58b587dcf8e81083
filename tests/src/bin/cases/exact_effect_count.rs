//! An update between collapsed loops runs once for each outer iteration.
use offload::offload;

#[offload]
fn run() {
    let (mut cells, mut rows) = (vec![0usize; 6], 0u32);
    #[offload(collapse = 2, reduction(+: rows))]
    for row in 0..2 {
        let first = {
            rows += 1;
            row * 3
        };
        for column in 0..3 {
            cells[first + column] = row;
        }
    }
    assert_eq!(rows, 2);
}

pub(crate) fn main() {
    crate::refused_at_launch("between collapsed loops", run);
}

//! Of the two zeros, a reduction by comparisons ends with the one that the serial loop keeps.
use offload::offload;

#[offload]
fn extremes(values: &[f64], start: f64) -> Vec<f64> {
    let (mut first, mut last, mut least, mut parts) = (start, start, -start, [start; 3]);
    #[offload(reduction(max: first, parts), reduction(min: least))]
    for at in 0..values.len() {
        let value = values[at];
        if value > first {
            first = value;
        }
        least = if -value < least { -value } else { least };
        if parts[at % 3] < value {
            parts[at % 3] = value;
        }
    }
    #[offload(reduction(max: last))]
    for &value in values {
        if value >= last {
            last = value;
        }
    }
    [first, last, least].into_iter().chain(parts).collect()
}

#[offload]
fn of_rows(values: &[f64], width: usize) -> Vec<f64> {
    let (mut tops, mut whole) = (vec![0.0; values.len() / width], [f64::MIN]);
    #[offload]
    for row in 0..tops.len() {
        let mut top = f64::MIN;
        #[offload(vector, reduction(max: top))]
        for at in 0..width {
            if values[row * width + at] > top {
                top = values[row * width + at];
            }
        }
        tops[row] = top;
    }
    #[offload(collapse = 2, reduction(max: whole[0]))]
    for at in 0..width {
        for row in 0..tops.len() {
            if values[row * width + at] > whole[0] {
                whole[0] = values[row * width + at];
            }
        }
    }
    tops.into_iter().chain(whole).collect()
}

fn check(work: impl Fn() -> Vec<f64>) {
    let bits = |it: f64| if it.is_nan() { u64::MAX } else { it.to_bits() };
    crate::under_each_schedule("", || work().into_iter().map(bits).collect());
}

pub(crate) fn main() {
    for seed in 1..5u64 {
        let value = |at: u64| {
            let mixed = (at + 99 * seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            [0.0, -0.0, f64::NAN].get((mixed ^ mixed >> 31) as usize % 41).copied().unwrap_or(-1.0)
        };
        let values: Vec<f64> = (0..200 * 150).map(value).collect();
        for start in [-5.0, -0.0, f64::NAN] {
            check(|| extremes(&values, start));
        }
        check(|| of_rows(&values, 150));
    }
}

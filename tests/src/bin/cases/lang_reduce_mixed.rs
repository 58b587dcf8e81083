//! One loop reduces scalars of several widths, a complex number and fixed arrays at once,
//! also from a sequential inner loop, while it stores to an array.
use num_complex::Complex64;
use offload::offload;

#[offload]
pub(crate) fn main() {
    let (rows, cols) = (67, 45);
    let level: Vec<usize> = (0..rows * cols).map(|k| k * k % 11).collect();
    let mut doubled = vec![0; rows * cols];
    let (mut rare, mut mass, mut peak) = (3u8, 0.5f32, -1i64);
    let mut wave = Complex64::new(1.0, -1.0);
    let mut bins = [100u32; 11];
    let mut moments = [0.25f64; 3];
    #[offload(collapse = 2, reduction(+: rare, mass, wave, bins, moments), reduction(max: peak))]
    for r in 0..rows {
        for c in 0..cols {
            let v = level[r * cols + c];
            doubled[r * cols + c] = 2 * v;
            if r == c {
                rare += 1;
            }
            mass += v as f32;
            peak = peak.max((r * v) as i64 - c as i64);
            wave += Complex64::new(r as f64, c as f64) * Complex64::new(0.0, 1.0);
            bins[v] += 1;
            let mut power = 1.0;
            for m in 0..3 {
                moments[m] += power;
                power *= v as f64;
            }
        }
    }
    let moment = |m: u32| level.iter().map(|v| v.pow(m)).sum::<usize>() as f64;
    let score = |k: usize| (k / cols * level[k]) as i64 - (k % cols) as i64;
    assert_eq!((rare, mass), (48, 0.5 + moment(1) as f32));
    assert_eq!(Some(peak), (0..rows * cols).map(score).max());
    assert_eq!(
        wave,
        Complex64::new(1.0 - 67.0 * 990.0, 45.0 * 2211.0 - 1.0)
    );
    assert_eq!(moments, [0, 1, 2].map(|m| 0.25 + moment(m)));
    for (b, &count) in bins.iter().enumerate() {
        assert_eq!(
            count - 100,
            level.iter().filter(|&&v| v == b).count() as u32
        );
    }
    assert!(doubled.iter().zip(&level).all(|(&d, &v)| d == 2 * v));

    let mut turn = Complex64::new(2.0, 3.0);
    #[offload(reduction(*: turn))]
    for _ in 0..1001 {
        turn *= Complex64::new(0.0, 1.0);
    }
    assert_eq!(turn, Complex64::new(-3.0, 2.0));

    // Each extreme lies once in every lane that a short body may be dealt to, and in the remainder.
    for at in 0..21 {
        let mut values = [5.0, 4.0, f64::NAN].repeat(7);
        (values[at], values[(at + 4) % 21]) = (9.0, 2.0);
        let (mut high, mut low, mut start, mut numbers) = (f64::NAN, 7f32, 11.0, 0);
        #[offload(reduction(max: high, start), reduction(min: low), reduction(+: numbers))]
        for &value in &values {
            high = high.max(value);
            if value.is_nan() {
                continue;
            }
            if value > start {
                start = value;
            }
            low = low.min(value as f32);
            numbers += 1;
        }
        assert_eq!((high, low, start), (9.0, 2.0, 11.0));
        assert_eq!(numbers, values.iter().filter(|value| !value.is_nan()).count());
    }
}

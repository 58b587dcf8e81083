//! Runs a list of expressions on random inputs in a kernel, and compares each with the host's.

use offload_differential::on_each_device;
use std::fmt::Debug;

const INPUTS: usize = 300;

/// A random number. Some are round, so that ties, zeros of both signs and equal parts occur.
pub(crate) fn number(random: &mut fastrand::Rng) -> f64 {
    match random.u8(..10) {
        0 => random.choice([0.0, -0.0]).unwrap(),
        1 | 2 => f64::from(random.i8(-6..=6)) / 2.0,
        _ => (random.f64() - 0.5) * 10f64.powi(random.i32(-1..2)),
    }
}

pub(crate) fn inputs<T>(make: impl Fn(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(7);
    (0..INPUTS).map(|_| make(&mut random)).collect()
}

/// Whether two texts differ at most in the last digits of their numbers.
fn are_close(expected: &str, found: &str) -> bool {
    let words = |text: &str| -> Vec<String> {
        text.split([' ', ',', '(', ')', '[', ']']).map(String::from).collect()
    };
    let is_close = |(a, b): (&String, &String)| match (a.parse::<f64>(), b.parse::<f64>()) {
        _ if a == b => true,
        (Ok(a), Ok(b)) => (a - b).abs() <= 2e-5 * a.abs().max(1.0),
        _ => false,
    };
    words(expected).len() == words(found).len()
        && words(expected).iter().zip(&words(found)).all(is_close)
}

/// Panics unless `run` gives the same on every device: for each input, a value for each of `texts`.
pub(crate) fn compare<I: Debug, R: Debug, const N: usize>(
    inputs: &[I],
    texts: [&str; N],
    is_exact: bool,
    run: impl Fn() -> Vec<[R; N]>,
) {
    let kernels = on_each_device(run, |device, expected, found| {
        let differences = texts.iter().enumerate().filter_map(|(at, text)| {
            inputs.iter().zip(expected.iter().zip(found)).find_map(|(input, (expected, found))| {
                let [expected, found] = [expected, found].map(|it| format!("{:?}", it[at]));
                let agree = expected == found || !is_exact && are_close(&expected, &found);
                (!agree).then(|| format!("`{text}` of {input:?} is {found}, not {expected}\n"))
            })
        });
        let differences: String = differences.collect();
        assert!(differences.is_empty(), "on {device:?}:\n{differences}");
    });
    assert!(!kernels.is_empty() || std::env::var_os("OFFLOAD_DEVICE").is_some());
}

/// `check!(exact, inputs, |pattern| -> Type [expressions])`, or the same with `close`.
macro_rules! check {
    (exact, $($rest:tt)*) => { check!(@true, $($rest)*) };
    (close, $($rest:tt)*) => { check!(@false, $($rest)*) };
    (@$is_exact:literal, $inputs:ident, |$pattern:pat_param| -> $ty:ty [$($each:expr),+ $(,)?]) => {{
        const TEXTS: &[&str] = &[$(stringify!($each)),+];
        #[offload::offload]
        #[allow(clippy::op_ref, unused_variables)]
        fn run(inputs: &[Input]) -> Vec<[$ty; TEXTS.len()]> {
            let mut results = vec![[<$ty>::default(); TEXTS.len()]; inputs.len()];
            #[offload]
            for i in 0..inputs.len() {
                let $pattern = inputs[i];
                results[i] = [$($each),+];
            }
            results
        }
        crate::compare::compare(&$inputs, [$(stringify!($each)),+], $is_exact, || run(&$inputs));
    }};
}

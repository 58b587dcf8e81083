//! Inner loops that threads share, overlap or refill give the serial loop's bits under every schedule.
use crate::under_each_schedule as check;
use offload::offload;

fn hash(at: usize) -> u64 {
    let mixed = (at as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 11
}

fn uniform(at: usize) -> f64 {
    hash(at) as f64 / (1u64 << 53) as f64
}

fn bits(x: f64) -> u64 {
    if x.is_nan() { u64::MAX } else { x.to_bits() }
}

#[offload]
fn extremes(table: &[f32], n: usize) -> Vec<u64> {
    let mut found = vec![([0.0f32; 3], [0; 3]); table.len() / n];
    #[offload]
    for row in 0..found.len() {
        let (mut least, mut first) = (f32::INFINITY, usize::MAX);
        let (mut most, mut top) = ((table[row * n], 0), f32::NAN);
        let (mut odd, mut odd_at) = (i32::MIN, 7);
        for at in 0..n {
            if table[row * n + at] < least {
                least = table[row * n + at];
                first = at;
            }
            let value = table[row * n + at];
            if at != row && most.0 <= value {
                most = (value, at);
            }
            top = top.max(value + 0.0);
            if at % 2 == 1 {
                let whole = value as i32;
                if whole >= odd {
                    (odd, odd_at) = (whole, at);
                }
            }
        }
        found[row] = ([least, most.0, top], [first, most.1, odd_at]);
    }
    let each = found.iter().map(|(keys, at)| [keys.map(|it| bits(it.into())), at.map(|it| it as u64)]);
    each.flatten().flatten().collect()
}

#[offload]
fn row_sums(terms: &[f64], starts: &[usize]) -> Vec<u64> {
    let mut sums = vec![(0.0f64, 0.0f32); starts.len() - 1];
    #[offload]
    for row in 0..sums.len() {
        let (mut wide, mut narrow) = (0.0, -1.0);
        for at in starts[row]..starts[row + 1] {
            wide += terms[at];
            narrow += terms[at] as f32;
        }
        sums[row] = (wide, narrow);
    }
    sums.iter().flat_map(|&(wide, narrow)| [bits(wide), bits(narrow.into())]).collect()
}

#[offload]
fn pulls<T: num_traits::Float + offload::DeviceCopy + Into<f64>>(at: &[T]) -> Vec<u64> {
    let mut pulls = vec![(T::zero(), 0u64); at.len()];
    #[offload]
    for i in 0..at.len() {
        let (mut last, mut signs) = (T::zero(), 0u64);
        for j in 0..at.len() {
            let pull = (at[j] - at[i]) / at[j].abs().sqrt() / at[i];
            signs = signs.wrapping_mul(3).wrapping_add(u64::from(T::one() / pull < T::zero()));
            if j % 5 == i % 5 && pull.is_finite() {
                last = pull - last / (T::one() + T::one());
            }
        }
        pulls[i] = (last, signs);
    }
    pulls.iter().flat_map(|&(last, signs)| [bits(last.into()), signs]).collect()
}

#[offload]
fn decaying_gathers(values: &[f64], at: &[u32]) -> Vec<u64> {
    let mut sums = vec![[0.0; 3]; at.len() / 8];
    #[offload]
    for row in 0..sums.len() {
        let (mut sum, mut lagging, mut last, mut mixed) = (1.0, 0.0, 0.0, 0.0);
        for step in 0..8 {
            sum *= 0.5;
            sum += values[at[row * 8 + step] as usize];
            lagging += last * sum;
            last = values[at[row * 8 + step] as usize];
        }
        for step in 0..8 {
            let mut term = values[at[row * 8 + step] as usize];
            mixed += term;
            term *= values[at[row * 8 + 7 - step] as usize];
            mixed *= term;
        }
        sums[row] = [sum, lagging, mixed];
    }
    sums.into_iter().flatten().map(bits).collect()
}

/// A sum of bytes that came in one wide load keeps its sign in a comparison.
#[offload]
fn byte_peaks(bytes: &[i8], width: usize) -> Vec<u64> {
    let mut peaks = vec![0; bytes.len() / width - 1];
    #[offload]
    for row in 0..peaks.len() {
        let (mut level, mut last) = (0i8, 0);
        for at in 0..width {
            if bytes[row * width + at] > level {
                (level, last) = (bytes[row * width + at], at);
            }
            level = level.wrapping_add(bytes[(row + 1) * width + at]);
        }
        peaks[row] = (last as u64) << 8 | u64::from(level as u8);
    }
    peaks
}

/// The steps that a walk from `start` takes to come down to 1, unless it first rises too high.
#[offload(routine)]
fn walk(start: u64) -> Option<u32> {
    let mut at = start;
    for step in 0..90 {
        match at {
            0 | 1 => return Some(step),
            5000.. => return None,
            _ if at % 7 == 0 => break,
            _ => at = if at % 2 == 0 { at / 2 } else { 3 * at + 1 },
        }
    }
    Some(1000)
}

#[offload]
fn walks(n: usize) -> Vec<u64> {
    let (mut steps, mut total, mut longest) = (vec![0; n], 0.0, 0);
    #[offload(reduction(+: total), reduction(max: longest))]
    for start in 0..n {
        if start % 11 == 3 {
            continue;
        }
        total += 0.5;
        if let Some(taken) = if start % 5 > 0 { walk(start as u64) } else { Some(2) } {
            steps[start] = u64::from(taken);
            total += f64::from(taken);
            longest = longest.max(taken % 1000);
        }
    }
    steps.extend([bits(total), longest.into()]);
    steps
}

pub(crate) fn main() {
    check("rs::ballot(", || walks(1300));

    // Few values, so that most extremes are ties. Some rows hold only zeros, or only NaNs.
    let values = [0.0, -0.0, f32::NAN, 2.0, -3.5, 2.5];
    let cell = |at: usize| values[if at / 150 == 5 { 2 } else { hash(at) as usize % (1 + at / 150 % 6) }];
    let table: Vec<f32> = (0..150 * 12).map(cell).collect();
    check("rs::elect<", || extremes(&table, 150));

    // Rows of one sign, of both, of ties, and with an infinity.
    let starts = [0, 3, 3, 2500, 2600, 5000, 7000, 7001, 9000, 10_000];
    let term = |at: usize| match at {
        ..2600 => uniform(at),
        2600..5000 => uniform(at) - 0.5,
        5000 => 2f64.powi(53),
        5001..7000 => (hash(at) % 4) as f64,
        7000..9000 => -uniform(at) * 1e-3,
        _ => [uniform(at), f64::INFINITY][usize::from(at == 9700)],
    };
    let terms: Vec<f64> = (0..10_000).map(term).collect();
    check("rs::add_runs<", || row_sums(&terms, &starts));

    let at: Vec<u32> = (0..800).map(|at| (hash(at) % 2600) as u32).collect();
    check("all_hold", || decaying_gathers(&terms, &at));

    let bytes: Vec<i8> = (0..40 * 162).map(|at| hash(at) as i8).collect();
    check("slot", || byte_peaks(&bytes, 162));

    let edges = [0.0, -0.0, 1e-40, 3e38, 1e-300, 1e300, 5e-324, f64::INFINITY, f64::NAN];
    let place = |at: usize| if at % 15 == 7 { edges[at / 15] } else { (uniform(at % 100) - 0.3).powi(9) };
    let wide: Vec<f64> = (0..131).map(place).collect();
    let narrow: Vec<f32> = wide.iter().map(|&it| it as f32).collect();
    check("rs::usual_quotient(", || pulls(&wide));
    check("rs::usual_sqrt(", || pulls(&narrow));
}

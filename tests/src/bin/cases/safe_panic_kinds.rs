//! In every kind of kernel, a failed check panics with its file, line and values. That reaches the
//! thread that launched it and no other, and the next launch works.
use crate::failure;
use offload::{Field, offload};
use std::thread;

/// Enough for `cpu` to use all cores.
const N: usize = 40_000;
const WIDTH: usize = 200;

const LINE: u32 = line!() + 3;
#[offload(routine)]
fn look_up(table: &[usize], at: usize) -> usize {
    table[at]
}

/// Each adds up the entries of the table that are picked.
type Sum = fn(&[usize], &[usize]) -> usize;

#[offload]
fn plain(table: &[usize], pick: &[usize]) -> usize {
    let mut out = Field::from(vec![0; N]);
    #[offload(async(3))]
    for i in 0..N {
        out[i] = look_up(table, pick[i]);
    }
    out.host().sum()
}

#[offload]
fn reduced(table: &[usize], pick: &[usize]) -> usize {
    let mut sum = 0.0;
    #[offload(reduction(+: sum))]
    for i in 0..N {
        sum += look_up(table, pick[i]) as f64;
    }
    sum as usize
}

#[offload]
fn scanned(table: &[usize], pick: &[usize]) -> usize {
    let (mut running, mut sum) = (vec![0; N], 0);
    #[offload(scan(+: sum))]
    for i in 0..N {
        sum += look_up(table, pick[i]);
        running[i] = sum;
    }
    running[N - 1]
}

#[offload]
fn appended(table: &[usize], pick: &[usize]) -> usize {
    let mut found = Vec::new();
    #[offload(append(found))]
    for i in 0..N {
        found.push(look_up(table, pick[i]));
    }
    found.iter().sum()
}

#[offload]
fn atomic(table: &[usize], pick: &[usize]) -> usize {
    let mut bins = vec![0; 7];
    #[offload(atomic(bins))]
    for i in 0..N {
        bins[i % 7] += look_up(table, pick[i]);
    }
    bins.iter().sum()
}

#[offload]
fn collapsed(table: &[usize], pick: &[usize]) -> usize {
    let mut transposed = vec![0; N];
    #[offload(collapse = 2)]
    for row in 0..N / WIDTH {
        for column in 0..WIDTH {
            transposed[column * (N / WIDTH) + row] = look_up(table, pick[row * WIDTH + column]);
        }
    }
    transposed.iter().sum()
}

#[offload]
fn shared_by_a_warp(table: &[usize], pick: &[usize]) -> usize {
    let mut rows = vec![0; N / WIDTH];
    #[offload]
    for row in 0..N / WIDTH {
        let mut sum = 0;
        #[offload(vector, reduction(+: sum))]
        for column in 0..WIDTH {
            sum += look_up(table, pick[row * WIDTH + column]);
        }
        rows[row] = sum;
    }
    rows.iter().sum()
}

#[offload]
fn in_a_ragged_head(table: &[usize], pick: &[usize]) -> usize {
    let mut cells = 0.0;
    #[offload(collapse = 2, reduction(+: cells))]
    for i in 0..N {
        for _ in 0..look_up(table, pick[i]) {
            cells += 1.0;
        }
    }
    cells as usize
}

#[offload]
fn once(table: &[usize], pick: &[usize]) -> usize {
    let mut sum = vec![0];
    #[offload(serial)]
    {
        sum[0] = pick.iter().map(|&at| look_up(table, at)).sum();
    }
    sum[0]
}

#[offload]
fn merged_in_a_graph(table: &[usize], pick: &[usize]) -> usize {
    let mut out = vec![0; N];
    #[offload(data, graph, copy(out), copyin(table, pick))]
    for (out, pick) in out.chunks_mut(WIDTH).zip(pick.chunks(WIDTH)) {
        #[offload]
        for i in 0..WIDTH {
            out[i] = look_up(table, pick[i]);
        }
    }
    out.iter().sum()
}

const SUMS: [(&str, Sum); 10] = [
    ("plain", plain),
    ("reduced", reduced),
    ("scanned", scanned),
    ("appended", appended),
    ("atomic", atomic),
    ("collapsed", collapsed),
    ("shared_by_a_warp", shared_by_a_warp),
    ("in_a_ragged_head", in_a_ragged_head),
    ("once", once),
    ("merged_in_a_graph", merged_in_a_graph),
];

const FIRST_LINE: u32 = line!() + 6;
#[offload]
fn fail_by(reason: &[i32], out: &mut [i32]) {
    #[offload]
    for i in 0..N {
        let r = reason[i];
        out[i] = 100 / (r - 1);
        out[i] += i32::MIN % (r - 3);
        assert!(r != 4, "cell {i} holds {r}");
        out[i] += (r != 5).then_some(1).unwrap();
        out[i] += reason[i..i + r as usize / 6 * N].len() as i32;
    }
}

pub(crate) fn main() {
    let table: Vec<usize> = (0..4321).map(|at| at % 3).collect();
    let good: Vec<usize> = (0..N).map(|i| i % table.len()).collect();
    let right: usize = good.iter().map(|&at| table[at]).sum();
    let mut bad = good.clone();
    bad[20_190] = 5555;
    let place = format!("{}:{LINE}", file!());
    for (name, sum) in SUMS {
        let text = thread::scope(|scope| {
            let bystander = scope.spawn(|| (0..3).all(|_| sum(&table, &good) == right));
            let text = failure(|| _ = sum(&table, &bad));
            assert!(bystander.join().unwrap(), "{name}");
            text
        });
        let values = "the len is 4321 but the index is 5555";
        assert!(text.contains(&place) && text.contains(values), "{name}: {text}");
        assert_eq!(sum(&table, &good), right, "{name}");
    }

    let reasons =
        [(1, "divide by zero"), (2, "overflow"), (4, "cell 777 holds 4"), (5, "None"), (6, "40777")];
    for (line, (reason, words)) in (FIRST_LINE..).zip(reasons) {
        let mut reasons = vec![0; N];
        reasons[777] = reason;
        let text = failure(|| fail_by(&reasons, &mut vec![0; N]));
        assert!(text.contains(&format!("{}:{line}", file!())) && text.contains(words), "{text}");
    }
}

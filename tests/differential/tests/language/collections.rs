//! Vectors that grow, iterators in variables, recursion, and integers of 128 bits.

use crate::inputs::integers;
use ndarray::{Array1, Array2, Axis, Zip};
use offload::{DeviceCopy, DeviceData, offload};
use offload_differential::{agree, panics_under_every_schedule};
use std::{iter, num::Wrapping};

/// Rows of 0 to 8 small numbers.
fn rows() -> Vec<Vec<i32>> {
    let numbers = integers(300);
    (0..200).map(|at| numbers[at..][..at % 9].iter().map(|it| it % 5).collect()).collect()
}

#[offload(routine)]
fn digest(items: &[i32]) -> i32 {
    items.iter().fold(1, |all: i32, &it| all.wrapping_mul(31).wrapping_add(it))
}

#[offload(routine)]
fn push_twice(list: &mut Vec<i32>, item: i32) {
    list.extend([item, item]);
}

#[offload(routine)]
fn tail(row: &[i32]) -> &[i32] {
    if row.len() < 2 {
        return &[];
    }
    &row[2..]
}

#[test]
#[offload]
fn vectors() {
    agree(|| {
        let (rows, mut out) = (rows(), vec![[0; 7]; 200]);
        #[offload]
        for i in 0..rows.len() {
            let (row, mut stack) = (&rows[i], vec![3, 1]);
            let mut seen = Vec::new();
            while let Some(depth) = stack.pop() {
                seen.push(depth + seen.len() as i32);
                if depth > 0 {
                    push_twice(&mut stack, depth - 1);
                }
            }
            let mut edited = row.to_vec();
            edited.insert(row.len() / 2, 7);
            edited.extend_from_slice(tail(row));
            let removed = edited.remove(0);
            edited.retain(|&it| it != 1);
            edited.dedup();
            edited.resize(6, removed);
            edited.rotate_left(i % 7);
            edited.copy_within(1..4, i % 3);
            let swapped = edited.swap_remove(i % 6);
            edited.truncate(i % 8);
            let mut layer = vec![1];
            for k in 0..3 {
                let next: Vec<i32> =
                    row.iter().filter(|&&it| it > k).map(|it| it + digest(&layer) % 9).collect();
                layer = next;
            }
            let ends =
                i32::from(row.starts_with(&[1])) + 2 * i32::from(row.ends_with(tail(&edited)));
            let mut table = vec![vec![1; row.len() + 1]; 3];
            for (level, at) in (1..3).flat_map(|level| (0..row.len()).map(move |at| (level, at))) {
                table[level][at + 1] = table[level - 1][at] + table[level][at] * row[at];
            }
            seen[3..].sort_unstable_by(|a, b| b.cmp(a));
            let checked = row
                .iter()
                .chain(row.first())
                .try_fold(9u32, |left, &it| left.checked_add_signed(-it));
            out[i] = [
                digest(&seen),
                digest(&edited),
                swapped,
                digest(&layer),
                ends,
                digest(&table[2]),
                checked.map_or(-1, |it| it as i32),
            ];
        }
        out
    });
}

#[offload]
fn longest_run(out: &mut [usize], limits: &[usize]) {
    #[offload]
    for (out, &limit) in out.iter_mut().zip(limits) {
        let mut list = Vec::new();
        while list.len() < limit {
            list.push(0u8);
        }
        *out = list.len();
    }
}

#[test]
fn a_vector_that_outgrows_its_memory_is_a_panic() {
    panics_under_every_schedule("`Vec::with_capacity`", || longest_run(&mut [0; 2], &[9, 9_999]));
}

#[test]
#[should_panic = "also moved elsewhere"]
#[offload]
fn a_vector_that_a_closure_owns_is_not_overwritten() {
    let mut out = [0; 2];
    offload::with_device(offload::Device::Cpu, || {
        #[offload]
        for out in &mut out {
            let mut list = vec![1];
            let first = move || list[0];
            list = vec![2];
            *out = first() + list[0];
        }
    });
}

#[test]
#[offload]
fn iterators() {
    agree(|| {
        let (rows, mut out) = (rows(), vec![[0; 6]; 200]);
        let table = Array2::from_shape_fn((9, 4), |(row, column)| (row * column % 7) as i32);
        #[offload]
        for i in 0..rows.len() {
            let row = &rows[i];
            let (mut left, mut right, mut common) = (row.iter().peekable(), tail(row).iter(), 0);
            while let (Some(&&a), Some(&b)) = (left.peek(), right.next()) {
                if a <= b {
                    common += left.next().map_or(0, |it| it + 1);
                }
            }
            let pairs = row.chunks_exact(2);
            let mut weights = Array1::<i32>::zeros(4);
            weights += &table.row(2);
            let mut first = None;
            let closed = row.iter().zip(row.iter().cycle().skip(1)).map(|(a, b)| a * b);
            let padded = iter::once(4).chain(closed).chain(iter::repeat(2)).take(6);
            let nearest = rows[..=i].iter().enumerate().max_by_key(|(_, it)| digest(it) % 3);
            let least = row.windows(2).min_by(|a, b| a[1].cmp(&b[1]));
            out[i] = [
                common + left.sum::<i32>(),
                digest(pairs.remainder()) + i32::from(b"offload"[i % 7]),
                padded.inspect(|&it| *first.get_or_insert(it) += 1).fold(0, |all, it| 3 * all + it),
                row.iter().map_while(|&it| (it != 2).then_some(it)).sum::<i32>() + first.unwrap(),
                nearest.map_or(0, |(at, it)| (at + it.len()) as i32) + least.map_or(9, digest),
                Zip::from(table.row(i % 9)).and(&weights).fold(0, |all, a, b| 2 * all + a * b),
            ];
        }
        let mut sums = vec![0];
        #[offload]
        sums.extend(out.iter().map(|it| it[0] + it[1]));
        #[offload]
        let totals = table.map_axis(Axis(0), |column| column.sum());
        (out, sums, totals)
    });
}

#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Generator(u128, Wrapping<u32>);

#[test]
#[offload]
fn wide_integers() {
    agree(|| {
        let words = [
            0,
            1,
            3,
            u32::MAX.into(),
            1 << 32,
            (1 << 63) - 1,
            1 << 63,
            0x8000_0000_ffff_ffff,
            u64::MAX,
        ];
        let edges: Vec<u128> = words
            .iter()
            .flat_map(|&high| words.map(|low| u128::from(high) << 64 | u128::from(low)))
            .collect();
        let mut out = vec![
            ([0u128; 6], [0i128; 4], (0.0, 0.0), Generator(7, Wrapping(9)));
            edges.len().pow(2)
        ];
        #[offload]
        for (at, (unsigned, signed, rounded, generator)) in out.iter_mut().enumerate() {
            let (a, b) = (edges[at / edges.len()], edges[at % edges.len()].max(1));
            let (x, y) = (a as i128 | 1, b as i128);
            let product = u128::from(a as u64) * (b as u64 as u128);
            *unsigned = [
                a / b,
                a % b,
                a.wrapping_mul(b) ^ product,
                a << (at % 128),
                !a >> (at % 128),
                a.wrapping_sub(b),
            ];
            *signed = [
                x / y,
                x % y,
                -x >> (at % 128),
                i128::from(x as i64) * i128::from(y as i32) - i128::from(x < y),
            ];
            *rounded = (a as f32, x as f64);
            generator.0 =
                generator.0.wrapping_mul(0xf360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(a);
            generator.1 *= a as u32;
        }
        out
    });
}

#[derive(Clone, Copy, DeviceData)]
struct Visit<'a> {
    node: &'a [usize; 2],
    depth: i32,
}

#[offload(routine)]
fn walk(tree: &[[usize; 2]], Visit { node, depth }: Visit, order: &mut Vec<i32>) -> i32 {
    let children = node.iter().filter(|&&child| child != 0);
    let below: i32 = children
        .map(|&child| walk(tree, Visit { node: &tree[child], depth: depth + 1 }, order))
        .sum();
    order.push(depth);
    order.len() as i32 + below
}

#[offload(routine)]
fn quicksort(items: &mut [i32]) {
    let Some(last) = items.len().checked_sub(1) else { return };
    let mut less = 0;
    for at in 0..=last {
        if items[at] <= items[last] {
            items.swap(less, at);
            less += 1;
        }
    }
    quicksort(&mut items[..less - 1]);
    quicksort(&mut items[less..]);
}

#[offload(routine)]
fn fibonacci(n: usize) -> usize {
    if n < 2 { n } else { before(n) + fibonacci(n - 2) }
}

#[offload(routine)]
fn before(n: usize) -> usize {
    fibonacci(n - 1)
}

#[offload]
fn sequence(out: &mut [usize], first: usize) {
    #[offload]
    for (n, out) in out.iter_mut().enumerate() {
        *out = fibonacci(first + n);
    }
}

#[test]
#[offload]
fn recursion() {
    agree(|| {
        let tree: Vec<_> = (0..40)
            .map(|at| [2 * at + 1, 2 * at + 2].map(|it| if it < 40 { it } else { 0 }))
            .collect();
        let (numbers, mut out, mut counts) = (integers(50), vec![[0; 3]; 40], [0; 12]);
        #[offload]
        for i in 0..tree.len() {
            let (mut order, mut items) = (vec![], [0; 7]);
            let total = walk(&tree, Visit { node: &tree[i], depth: 0 }, &mut order);
            items.copy_from_slice(&numbers[i..i + 7]);
            quicksort(&mut items);
            out[i] = [total, digest(&order), digest(&items)];
        }
        sequence(&mut counts, 0);
        (out, counts)
    });
    panics_under_every_schedule("a kernel's stack", || sequence(&mut [0], 600));
}

//! Correct programs that come close to a report.

use offload::{DeviceCopy, Field, offload, update_device};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(u8)]
enum Cell {
    Empty,
    Full(u8, f64),
}

#[derive(offload::DeviceData)]
struct Patch {
    width: usize,
    cells: Vec<i32>,
}

impl Patch {
    fn abs(&mut self) {
        self.width = 1;
    }
}

#[offload]
fn total(a: &[i32]) -> i32 {
    let mut sum = 0;
    #[offload(reduction(+: sum))]
    for x in a {
        sum += x;
    }
    sum
}

#[offload]
fn first_after_doubling(a: &mut [i32]) -> i32 {
    #[offload(data, copy(a))]
    {
        #[offload]
        for x in a.iter_mut() {
            *x *= 2;
        }
        if total(a) > 0 {
            return a[0];
        }
    }
    0
}

programs! { "correct.rs"
    Silence []
    fn sums_that_cancel_and_inexact_functions() {
        let x: Vec<f32> = (0..50_000).map(|i| 1e3 * (i as f32 * std::f32::consts::TAU / 50_000.0).sin()).collect();
        let (mut y, mut sum, mut bins, mut near) = (vec![0.0; x.len()], 0.0, vec![0.0f32; 3], Vec::new());
        #[offload(fast_math, reduction(+: sum), atomic(bins), append(near))]
        for i in 0..x.len() {
            y[i] = (x[i] * 1e-6).exp() - 1.0;
            sum += x[i];
            bins[i % 3] += x[i];
            if y[i].abs() < 1e-5 {
                near.push(i);
            }
        }
        assert!(sum.abs() < 100.0 && !near.is_empty());
    }

    Silence []
    fn host_writes_that_no_loop_reads() {
        let (mut a, mut work, mut out) = (vec![1; 6], vec![9; 6], vec![0; 3]);
        #[offload(data, copyin(a), create(work), copyout(out))]
        {
            a[1] = 5;
            #[offload(default(present))]
            for i in 0..3 {
                work[2 * i] = a[2 * i];
                out[i] = work[2 * i] + 1;
            }
            update_device(&a);
            assert_eq!(total(&a), 10);
        }
        assert_eq!((out, first_after_doubling(&mut a)), (vec![2; 3], 2));
    }

    Silence []
    fn padding_enums_and_nans() {
        let mut cells = vec![(true, Cell::Full(7, 1.0)); 4];
        #[offload(copy(cells))]
        for i in 0..4 {
            let zero = i as f64 * 0.0;
            cells[i] = (i == 0, if i == 0 { Cell::Empty } else { Cell::Full(1, zero / zero) });
        }
        assert_eq!(cells[0], (true, Cell::Empty));
    }

    Silence []
    fn a_region_goes_on_after_a_kernel_has_panicked() {
        let mut a = vec![0; 4];
        #[offload(data, copy(a))]
        {
            let caught = catch_unwind(AssertUnwindSafe(|| {
                #[offload]
                for i in 0..4 {
                    a[i] = 6 / (3 - i as i32);
                }
            }));
            assert!(caught.is_err() && total(&a) == 11);
        }
    }

    Silence []
    fn fields_move_as_often_as_unchecked() {
        let (mut a, mut b) = (Field::from_elem(50, 3), Field::from(vec![0; 50]));
        for _ in 0..2 {
            #[offload]
            for i in 0..50 {
                a[i] += 1;
            }
            #[offload]
            for i in 0..50 {
                b[i] = a[49 - i];
            }
        }
        assert_eq!([a.uploads(), a.downloads(), b.uploads(), b.downloads()], [0; 4]);
        assert_eq!((a[0], b[0], a.downloads(), b.downloads()), (5, 5, 1, 1));
    }

    Silence []
    fn a_loop_that_consumes_its_arrays() {
        let (rows, mut out) = (vec![vec![1, 2]; 300], vec![0; 300]);
        #[offload]
        for (mut row, out) in rows.into_iter().zip(out.iter_mut()) {
            row[0] += row[1];
            *out = row[0];
        }
        assert_eq!(out, [3; 300]);
    }

    Silence []
    fn hooks_leave_host_code_as_it_was() {
        let (mut a, mut patches) = (vec![1, 2, 3, 4], vec![Patch { width: 2, cells: vec![0; 2] }]);
        let mut halves: Vec<&mut [i32]> = a.chunks_mut(2).collect();
        #[offload(data, copyin(halves, patches))]
        {
            let (mut visits, range) = (0, 0..1);
            assert_eq!(first_after_doubling(&mut [halves[0][{ visits += 1; 1 }]]), 4);
            assert_eq!((visits, halves[1][range].iter().sum::<i32>()), (1, 3));
            <[i32]>::reverse(halves[0]);
            let borrowed = &mut halves[1][0];
            halves[1][1] += *borrowed;
            patches[0].abs();
            #[offload(data, present(halves))]
            'rows: for row in 0..2 {
                while visits < 9 + halves[row][0] {
                    visits += (0..2).map(|k| halves[row][k]).sum::<i32>().signum();
                    continue 'rows;
                }
            }
            assert_eq!(visits, 3);
            let other = Patch { cells: Vec::new(), ..patches[0] };
            let patches = ["a name that is no array"];
            assert!(patches[0] > "a" && other.width == 1);
            let message = catch_unwind(|| assert!(patches[0].is_empty())).unwrap_err();
            assert_eq!(message.downcast_ref(), Some(&"assertion failed: patches[0].is_empty()"));
        }
        assert_eq!(a, [2, 1, 3, 7]);
    }
}

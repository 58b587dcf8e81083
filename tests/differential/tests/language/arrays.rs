//! The kinds of arrays and elements.

use crate::inputs::{N, integers, reals};
use ndarray::{
    Array1, Array2, Array4, ArrayBase, ArrayD, ArrayRef2, ArrayView2, ArrayViewMut2, Axis, Data,
    DataMut, Dimension, Ix2, IxDyn, ShapeBuilder, s,
};
use offload::{DeviceCopy, DeviceData, Field, offload};
use offload_differential::agree;

fn plane(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_vec((rows, columns), reals(rows * columns)).unwrap()
}

#[offload(collapse = 2)]
fn smooth(mut to: ArrayViewMut2<f64>, from: ArrayView2<f64>) {
    let (rows, columns) = to.dim();
    for i in 1..rows - 1 {
        for j in 1..columns - 1 {
            to[(i, j)] = from[[i - 1, j]] + from[[i + 1, j]] - from[[i, j - 1]] * from[[i, j + 1]];
        }
    }
}

#[test]
fn any_order_and_stride() {
    agree(|| {
        let (from, mut to) = (plane(520, 280), Array2::zeros((280, 520).f()));
        let line = Array1::from(reals(260));
        smooth(to.view_mut(), from.t());
        smooth(to.slice_mut(s![..;-1, 1..;2]), from.slice(s![..;2, ..;-1]).reversed_axes());
        smooth(to.slice_mut(s![3..9, ..260]), line.broadcast((6, 260)).unwrap());
        to
    });
}

#[offload(name = "scale")]
fn scale<S, T, D>(to: &mut ArrayBase<S, D>, by: &ArrayBase<T, Ix2>)
where
    S: DataMut<Elem = f64>,
    T: Data<Elem = f64>,
    D: Dimension,
{
    for (i, cell) in to.iter_mut().enumerate() {
        *cell *= by[[i % by.nrows(), 1]];
    }
}

#[test]
fn any_storage() {
    agree(|| {
        let (mut to, by) = (plane(260, 270), plane(3, 2));
        scale(&mut to, &by.view());
        scale(&mut to.column_mut(3), &by);
        to
    });
}

#[offload(routine)]
fn corner(of: &ArrayRef2<f64>) -> f64 {
    of[[of.nrows() - 1, of.len_of(Axis(1)) - 1]] + of.get((1, 1000)).unwrap_or(&0.5)
}

#[test]
#[offload]
fn views_made_in_the_body() {
    agree(|| {
        let (a, mut b) = (plane(300, 40), Array2::<f64>::zeros((300, 40)));
        let mut deep = Array4::<f32>::zeros((3, 300, 2, 2).f());
        let any = ArrayD::from_shape_vec(IxDyn(&[300, 2]), integers(600)).unwrap();
        #[offload]
        for i in 0..a.shape()[0] {
            let (row, column) = (a.row(i), a.column(i % 40));
            let mut to = b.row_mut(i);
            for (j, cell) in to.iter_mut().enumerate() {
                *cell = row[j] * column[i] + a.t()[[j, i]] + corner(&a);
            }
            to[0] = a.slice(s![i, -9..-1]).iter().sum::<f64>() + a.index_axis(Axis(1), 2)[i];
            b.slice_mut(s![i, 30..]).fill(f64::from(any[[i, 1]]));
            let at = [2, i, 1, 0];
            deep[at] = row.len() as f32;
        }
        let mut sums = vec![0.0; 40];
        #[offload]
        for (sum, column) in sums.iter_mut().zip(b.axis_iter(Axis(1))) {
            *sum = column.iter().sum();
        }
        #[offload]
        for mut row in b.rows_mut() {
            row[1] += row[2];
        }
        (b, deep, sums)
    });
}

#[derive(Clone, Copy, Debug, Default, DeviceCopy)]
struct Padded {
    flag: bool,
    wide: u64,
    parts: [(u8, f32); 2],
    nothing: (),
}

#[derive(Debug, DeviceData)]
struct Patch {
    spacing: f64,
    level: u8,
    cells: Array2<f64>,
    faces: [Vec<f32>; 2],
}

#[offload(routine)]
impl Patch {
    fn width(&self) -> f64 {
        self.spacing * self.cells.ncols() as f64
    }

    fn set(&mut self, i: usize, j: usize, value: f64) {
        self.cells[[i, j]] = value * self.width();
    }
}

#[test]
#[offload]
fn tables_of_arrays() {
    agree(|| {
        let patch = |at: usize| Patch {
            spacing: 0.5,
            level: at as u8,
            cells: plane(60 + at, 90),
            faces: [vec![1.0; at], vec![2.0; 3]],
        };
        let mut patches: Vec<Patch> = (0..9).map(patch).collect();
        let mut rows: Vec<Vec<Padded>> = (0..400).map(|len| vec![Padded::default(); len]).collect();
        let (x, y) = (reals(400), reals(401));
        let (sources, nested) = ([&x[..], &y[1..]], vec![vec![vec![3i8; 2]; 3]; 2]);
        #[offload(collapse = 3)]
        for b in 0..patches.len() {
            for i in 0..patches[b].cells.nrows() {
                for j in 0..90 {
                    let level = f64::from(patches[b].level);
                    patches[b].set(i, j, sources[b % 2][i + j] + level);
                }
            }
        }
        #[offload]
        for patch in &mut patches {
            let [first, second] = &mut patch.faces;
            second[0] += first.iter().sum::<f32>() + patch.spacing as f32;
        }
        #[offload(collapse = 2)]
        for (i, row) in rows.iter_mut().enumerate() {
            for j in 0..row.len() {
                row[j].parts[j % 2] = (nested[i % 2][j % 3][1] as u8, x[j] as f32);
                (row[j].flag, row[j].wide, row[j].nothing) = (i > 2 * j, j as u64, ());
            }
        }
        let mut sums = vec![0.0; 400];
        #[offload]
        for i in 0..400 {
            for source in [&x, &y] {
                sums[i] += source[i];
            }
            sums[i] += patches.iter().map(|patch| patch.width()).sum::<f64>();
            sums[i] += rows[i].last().map_or(0.0, |last| last.wide as f64);
        }
        (patches, rows, sums)
    });
}

#[test]
#[offload]
fn fixed_arrays_are_written_in_place() {
    agree(|| {
        let (mut small, mut large) = ([[0u8; 3]; 5], Box::new([[0.0f32; 300]; 300]));
        let mut flags = vec![false; N];
        #[offload(collapse = 2)]
        for i in 0..300 {
            for j in 0..300 {
                large[i][j] = (i * j) as f32;
            }
        }
        #[offload]
        for (i, row) in small.iter_mut().enumerate() {
            row[i % 3] = large[i][2] as u8;
        }
        #[offload]
        for i in 0..N {
            flags[i] ^= small[i % 5].contains(&4) | (large[i % 300][7] > 99.0);
        }
        (small, large, flags)
    });
}

#[derive(DeviceData)]
struct Fields {
    now: Field<f64, Ix2>,
    next: Field<f64, Ix2>,
}

#[offload(routine)]
fn around(field: &Field<f64, Ix2>, i: usize, j: usize) -> f64 {
    field[[i - 1, j]] + field[(i, j + 1)] + field.dim().1 as f64
}

#[test]
#[offload]
fn fields() {
    agree(|| {
        let mut fields = Fields { now: plane(270, 260).into(), next: Field::zeros((270, 260)) };
        let (mut line, mut most) = (Field::from(reals(N)), 0.0f64);
        for _ in 0..2 {
            #[offload(collapse = 2)]
            for i in 1..fields.now.dim().0 {
                for j in 0..259 {
                    fields.next[[i, j]] = around(&fields.now, i, j) - line[i];
                }
            }
            std::mem::swap(&mut fields.now, &mut fields.next);
            #[offload(reduction(max: most))]
            for i in 0..line.len() {
                line[i] += fields.now[[i % 270, 3]];
                most = most.max(line[i]);
            }
        }
        offload::copy(&mut fields.next, &fields.now);
        offload::fill(&mut fields.now, 2.0);
        fields.next.mapped(|from| fields.now.mapped_mut(|to| smooth(to, from)));
        (fields.now.into_inner(), line.into_inner(), most)
    });
}

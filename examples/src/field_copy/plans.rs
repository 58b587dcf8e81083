//! Views with gaps, each beside a dense array of the same bytes.

use super::{
    COLUMNS, LEVELS,
    bare::Bare,
    bus::{download, upload, upload_present},
    measure, transfers,
};
use crate::harness::Harness;
use anyhow::Result;
use ndarray::{Array4, ArrayViewMut4, Ix4, Slice, s};
use offload::{Field, FieldViewMut, offload};
use rayon::prelude::*;

const ALL: Slice = Slice { start: 0, end: None, step: 1 };

const fn span(start: isize, end: isize) -> Slice {
    Slice { start, end: Some(end), step: 1 }
}

/// A view by its Fortran name, the planes of its parent, and its planes, levels and columns.
struct View(&'static str, usize, [Slice; 3]);

const VIEWS: [View; 7] = [
    View("A", 1, [ALL, ALL, ALL]),
    View("S(:,:,1,:)", 8, [span(0, 1), ALL, ALL]),
    View("S(:,:,4:8,:)", 8, [span(3, 8), ALL, ALL]),
    View("A(1:100,:,:)", 1, [ALL, ALL, span(0, 100)]),
    View("A(:,1:100,:)", 1, [ALL, span(0, 100), ALL]),
    View("S(1:100,:,2:3,:)", 8, [span(1, 3), ALL, span(0, 100)]),
    View("A(::2,:,:)", 1, [ALL, ALL, Slice { step: 2, ..ALL }]),
];

#[offload(collapse = 4)]
fn add_one(a: &mut FieldViewMut<f64, Ix4>) {
    let (blocks, planes, levels, columns) = a.dim();
    for block in 0..blocks {
        for plane in 0..planes {
            for level in 0..levels {
                for column in 0..columns {
                    a[[block, plane, level, column]] += 1.0;
                }
            }
        }
    }
}

impl View {
    /// Its parent, with each element's position in it.
    fn parent(&self, blocks: usize) -> Array4<f64> {
        let shape = (blocks, self.1, LEVELS, COLUMNS);
        let positions = (0..blocks * self.1 * LEVELS * COLUMNS).into_par_iter().map(|at| at as f64);
        Array4::from_shape_vec(shape, positions.collect()).expect("there is one for each element")
    }

    fn of<'a>(&self, parent: &'a mut Array4<f64>) -> ArrayViewMut4<'a, f64> {
        let [planes, levels, columns] = self.2;
        parent.slice_mut(s![.., planes, levels, columns])
    }

    /// Adds 1 to the view on the device, and checks that this has changed the view and no more.
    fn round_trip(&self, harness: &mut Harness, parent: &mut Array4<f64>) -> Result<()> {
        let bytes = 8 * self.of(parent).len();
        add_one(&mut Field::from(self.of(parent)));
        let mut added = Array4::zeros((1, self.1, LEVELS, COLUMNS));
        self.of(&mut added).fill(1.0);
        let added = added.into_flat().to_vec();
        let blocks = parent.as_slice().expect("it is dense").par_chunks(added.len());
        let is_right = blocks.enumerate().all(|(number, block)| {
            let positions = number * added.len()..;
            block.iter().zip(&added).zip(positions).all(|((x, added), at)| x - added == at as f64)
        });
        harness
            .check(format_args!("a round trip of {bytes} bytes changes just {}", self.0), is_right)
    }
}

pub(super) fn compare(harness: &mut Harness, blocks: usize) -> Result<Option<()>> {
    for view in &VIEWS {
        let mut parent = view.parent(blocks);
        let (len, mut strided) = (view.of(&mut parent).len(), Field::from(view.of(&mut parent)));
        let (mut bare, mut dense, bytes) =
            (Bare::new(len, false)?, Field::from(vec![1.0; len]), 8 * len);
        let rows = transfers(format!("field_copy: an upload of {}", view.0))
            .closure("bare", |()| bare.upload(bytes))
            .closure("dense", |()| upload(&mut dense))
            .closure("view", |()| upload(&mut strided));
        let Some(_) = measure(harness, rows, bytes)? else { return Ok(None) };
        let rows = transfers(format!("field_copy: a download of {}", view.0))
            .closure("bare", |()| bare.download(bytes))
            .closure("dense", |()| download(&mut dense))
            .closure("view", |()| download(&mut strided));
        measure(harness, rows, bytes)?;
        drop(strided);
        view.round_trip(harness, &mut parent)?;
    }
    Ok(Some(()))
}

/// A field keeps its plan. `update_device` takes any part of a present array, so it makes one each time.
#[offload]
pub(super) fn choice(harness: &mut Harness, blocks: usize) -> Result<Option<()>> {
    let (view, times) = (View("", 8, [span(1, 3), span(0, 4), span(0, 16)]), 8 * blocks);
    let (mut first, mut second) = (view.parent(1), view.parent(1));
    let (mut field, mut mapped) = (Field::from(view.of(&mut first)), view.of(&mut second));
    let (mut bare, bytes) = (Bare::new(mapped.len(), false)?, 8 * mapped.len());
    #[offload(data, copyin(mapped))]
    {
        let rows = transfers(format!("field_copy: {times} uploads of {bytes} bytes, in 8 rows"))
            .closure("bare", |()| bare.upload(times * bytes))
            .closure("plan chosen once", |()| (0..times).for_each(|_| upload(&mut field)))
            .closure("plan chosen each time", |()| {
                (0..times).for_each(|_| upload_present(&mut mapped))
            });
        measure(harness, rows, times * bytes).map(|report| report.map(drop))
    }
}

/// Round trips of more than 4 GiB, one dense and one strided.
pub(super) fn beyond_32_bits(harness: &mut Harness) -> Result<()> {
    for view in
        [View("a dense gang", 24, [ALL; 3]), View("a strided gang", 32, [ALL, ALL, span(0, 100)])]
    {
        view.round_trip(harness, &mut view.parent(super::STANDARD_BLOCKS))?;
    }
    Ok(())
}

//! One step's traffic in CLOUDSC: 53 fields go to the device, a kernel runs, and 21 come back.

use super::{COLUMNS, LEVELS, bare::Bare, bus, measure};
use crate::harness::Harness;
use anyhow::Result;
use ndarray::{Array2, Axis, Ix2, Ix3, Ix4};
use offload::{Comparison, Device, Field, FieldViewMut, offload};
use rayon::prelude::*;
use std::cell::RefCell;

/// The real fields that are read, and those that are written too: how many can form a gang, and
/// their rows in a block.
const INPUTS: [(usize, usize); 6] =
    [(23, LEVELS), (3, LEVELS), (1, 5 * LEVELS), (1, 5 * LEVELS), (1, LEVELS + 1), (1, 1)];
const OUTPUTS: [(usize, usize); 6] =
    [(14, LEVELS + 1), (3, LEVELS), (1, LEVELS), (1, LEVELS), (1, 5 * LEVELS), (1, 1)];

/// Fields indexed `[block, member, row, column]`. A field on its own is a gang of one.
type Gangs = Vec<Field<f64, Ix4>>;

#[derive(Clone, Copy, PartialEq)]
struct Layout {
    in_gangs: bool,
    is_pinned: bool,
}

struct Fields {
    layout: Layout,
    inputs: Gangs,
    outputs: Gangs,
    convection: Field<i32, Ix2>,
    is_convective: Field<bool, Ix2>,
}

/// What every element of a field's block starts as.
fn start(field: usize, block: usize) -> f64 {
    (100 * block + field) as f64
}

fn gangs(shapes: &[(usize, usize)], blocks: usize, layout: Layout) -> Gangs {
    let (mut gangs, mut first) = (Vec::new(), 0);
    for &(count, rows) in shapes {
        let (count, members) = if layout.in_gangs { (1, count) } else { (count, 1) };
        for _ in 0..count {
            let gang = Field::zeros((blocks, members, rows, COLUMNS));
            let gang = gangs.push_mut(if layout.is_pinned { gang.pinned() } else { gang });
            let planes =
                gang.host_mut().into_slice().expect("it is dense").par_chunks_mut(rows * COLUMNS);
            planes
                .enumerate()
                .for_each(|(at, plane)| plane.fill(start(first + at % members, at / members)));
            first += members;
        }
    }
    gangs
}

fn members(gangs: &mut Gangs) -> Vec<FieldViewMut<'_, f64, Ix3>> {
    gangs.iter_mut().flat_map(|gang| gang.members(Axis(1))).collect()
}

impl Fields {
    fn new(blocks: usize, layout: Layout) -> Self {
        let flags = Array2::from_shape_fn((blocks, COLUMNS), |(_, column)| column % 2 == 0);
        Self {
            layout,
            inputs: gangs(&INPUTS, blocks, layout),
            outputs: gangs(&OUTPUTS, blocks, layout),
            convection: Array2::from_elem((blocks, COLUMNS), 3).into(),
            is_convective: flags.into(),
        }
    }

    /// A stand-in for the physics, which makes each output depend on the inputs.
    #[offload]
    fn step(&mut self) {
        // The host's part of the model has written them all.
        self.inputs.iter_mut().chain(&mut self.outputs).for_each(|gang| _ = gang.host_mut());
        let (convection, is_convective) = (&mut self.convection, &mut self.is_convective);
        let blocks = convection.host_mut().nrows().min(is_convective.host_mut().nrows());
        let (inputs, mut outputs) = (members(&mut self.inputs), members(&mut self.outputs));
        #[offload(collapse = 2)]
        for block in 0..blocks {
            for column in 0..COLUMNS {
                let at = [block, column];
                let mut forcing = if is_convective[at] { f64::from(convection[at]) } else { 0.0 };
                for input in 0..inputs.len() {
                    forcing += inputs[input][[block, inputs[input].dim().1 - 1, column]];
                }
                for output in 0..outputs.len() {
                    for row in 0..outputs[output].dim().1 {
                        outputs[output][[block, row, column]] += forcing;
                    }
                }
            }
        }
        outputs.iter().for_each(|output| _ = output.host());
    }

    /// Whether every output is what one step makes of it.
    fn has_stepped_once(&mut self) -> bool {
        let inputs = INPUTS.iter().map(|(count, _)| count).sum();
        members(&mut self.outputs).par_iter().enumerate().all(|(number, output)| {
            output.outer_iter().enumerate().all(|(block, rows)| {
                let due =
                    start(number, block) + (0..inputs).map(|it| start(it, block)).sum::<f64>();
                let rows = rows.to_slice().expect("a member's block is dense");
                rows.chunks(2).all(|pair| pair == [due + 3.0, due])
            })
        })
    }

    fn transfers(&self) -> [u64; 2] {
        let all = || self.inputs.iter().chain(&self.outputs);
        let flags = self.convection.uploads() + self.is_convective.uploads();
        [flags + all().map(Field::uploads).sum::<u64>(), all().map(Field::downloads).sum()]
    }
}

pub(super) fn compare(harness: &mut Harness, blocks: usize) -> Result<Option<()>> {
    let [read, written] = [INPUTS, OUTPUTS].map(|shapes| {
        8 * blocks * COLUMNS * shapes.iter().map(|(count, rows)| count * rows).sum::<usize>()
    });
    // Only one row's fields exist at a time. Its warm-up makes them, and is the run that is checked.
    let (current, found) = (&RefCell::new(None::<Fields>), RefCell::new(Vec::new()));
    let inspect = |has_fields| {
        if let (true, Some(fields)) = (has_fields, &mut *current.borrow_mut()) {
            found.borrow_mut().push((fields.transfers(), fields.has_stepped_once()));
        }
        Vec::new()
    };
    let title = format!("field_copy: a step of CLOUDSC's 53 fields, with {blocks} blocks");
    let mut rows = Comparison::new(title, || false, inspect);
    for (is_pinned, memory) in [(false, ""), (true, " pinned")] {
        let mut bare = Bare::new(bus::elements(blocks), is_pinned)?;
        rows = rows.closure(format!("bare{memory}"), move |_| {
            bare.upload(read + written);
            bare.download(written);
        });
        for (in_gangs, name) in [(false, "separate"), (true, "gangs")] {
            let layout = Layout { in_gangs, is_pinned };
            rows = rows.closure(format!("{name}{memory}"), move |has_fields| {
                let mut current = current.borrow_mut();
                current.take_if(|fields| fields.layout != layout);
                current.get_or_insert_with(|| Fields::new(blocks, layout)).step();
                *has_fields = true;
            });
        }
    }
    let Some(_) = measure(harness, rows, read + 2 * written)? else { return Ok(None) };
    let found = found.into_inner();
    harness.check("every output is right", found.iter().all(|(_, is_right)| *is_right))?;
    if matches!(offload::device(), Device::Cuda(_) | Device::Emulated) {
        let transfers = found.iter().map(|(transfers, _)| *transfers);
        let claim = "53 uploads and 21 downloads become 14 and 6 in gangs";
        harness.check(claim, transfers.eq([[53, 21], [14, 6]].repeat(2)))?;
    }
    Ok(Some(()))
}

//! The linked programs of one loop: one for each set of types, and for each way to pass them.

use super::host::CpuTraits;
use crate::{
    capture::{Leaf, Place},
    context::{Context, fault::register_reporter},
    memory::Presence,
    site::Site,
};
use offload_kernels_gen::{
    analysis::{Analysis, Findings},
    ir::Describe,
    link::{Placement, ReducedArray, Refusal, link, reduced_arrays},
    program::{CheckKind, Program},
    types::{Rank, Shape, Ty},
};
use std::{
    ptr,
    sync::{
        Once, OnceLock,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
};

/// A list that only grows, and that is read without a lock.
struct Chain<T: 'static>(OnceLock<Box<(T, Chain<T>)>>);

impl<T> Chain<T> {
    const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The item that `is_wanted`, which `make` makes if there is none.
    #[inline]
    fn find(&'static self, is_wanted: impl Fn(&T) -> bool, make: impl Fn() -> T) -> &'static T {
        let mut link = self;
        loop {
            let (item, rest) = &**link.0.get_or_init(|| Box::new((make(), Self::new())));
            if is_wanted(item) {
                return item;
            }
            link = rest;
        }
    }
}

/// A loop with its types known.
struct Family {
    /// Two of these functions have one address only if they give the same.
    describe: Describe,
    shape_of: Vec<fn() -> Shape>,
    shapes: Vec<Shape>,
    /// Whether a capture is a fixed array, has a dynamic rank, or is one of `reduced`.
    has_placements: bool,
    /// The captures that are arrays, and that the loop reduces into.
    reduced: Vec<usize>,
    /// One that uses a type which no kernel can hold has no instance.
    instances: Chain<(Placement, Option<Instance>)>,
}

pub(super) struct Families(Chain<Family>);

/// A linked loop.
pub(super) struct Instance {
    /// Small, and different for each.
    pub id: usize,
    pub site: &'static Site,
    pub program: Program,
    pub analysis: Analysis,
    /// Turns its failed checks into messages.
    pub reporter: u32,
    /// Counts its panics. Rows that were counted before one are not used again.
    pub faults: &'static AtomicU64,
    pub cpu_traits: CpuTraits,
    /// The checks without whose proof it runs as written, and whether it has warned of one.
    premises: (Vec<usize>, Once),
    shapes: &'static [Shape],
    instrumented: OnceLock<Box<Instance>>,
}

fn has_placements(shape: &Shape) -> bool {
    match shape {
        Shape::Value(ty) => matches!(ty, Ty::Array(..)),
        Shape::Array { rank, .. } => *rank == Rank::Dynamic,
        Shape::Struct(fields) => fields.iter().any(|(_, field)| has_placements(field)),
        Shape::Table(_) => false,
    }
}

/// Takes the leaves of one `shape` off `leaves`, and visits those that are not inside a table.
fn outer_leaves(shape: &Shape, leaves: &mut &[Leaf], visit: &mut dyn FnMut(&Shape, &Leaf)) {
    if let Shape::Struct(fields) = shape {
        return fields.iter().for_each(|(_, field)| outer_leaves(field, leaves, visit));
    }
    let Some(leaf) = leaves.split_off_first() else { return };
    visit(shape, leaf);
    if let (Shape::Table(entry), Leaf::Table(len)) = (shape, leaf) {
        (0..*len).for_each(|_| outer_leaves(entry, leaves, &mut |_, _| {}));
    }
}

impl Family {
    fn placement(&self, mut leaves: &[Leaf], context: &Context) -> Placement {
        let (mut placement, mut input, state) = (Placement::default(), 0, context.lock());
        for (capture, shape) in self.shapes.iter().enumerate() {
            outer_leaves(shape, &mut leaves, &mut |shape, leaf| {
                match (shape, leaf) {
                    (_, Leaf::Array(it)) if self.reduced.contains(&capture) => {
                        let (extents, strides) = (&it.shape[..it.rank], &it.strides[..it.rank]);
                        placement.reduced.push(ReducedArray::new(
                            capture,
                            extents,
                            strides,
                            it.element_size,
                        ));
                    }
                    (Shape::Array { rank: Rank::Dynamic, .. }, Leaf::Array(array)) => {
                        placement.ranks.push(array.rank);
                    }
                    (_, Leaf::Fixed(array))
                        if !matches!(state.present().find(array), Presence::Absent) =>
                    {
                        placement.in_memory.push(input);
                    }
                    _ => {}
                }
                input += 1;
            });
        }
        placement
    }
}

impl Families {
    pub(super) const fn new() -> Self {
        Self(Chain::new())
    }

    /// The instance for these captures. It is linked at the first call, which may panic. Without
    /// one, the loop runs as written.
    #[inline]
    pub(super) fn instance(
        &'static self,
        site: &'static Site,
        describe: Describe,
        places: &[Place],
        leaves: &[Leaf],
        context: &Context,
    ) -> Option<&'static Instance> {
        let is_ours = |family: &Family| {
            ptr::fn_addr_eq(family.describe, describe)
                && places
                    .iter()
                    .zip(&family.shape_of)
                    .all(|(it, of)| ptr::fn_addr_eq(it.shape, *of))
        };
        let family = self.0.find(is_ours, || {
            let shape_of: Vec<_> = places.iter().map(|place| place.shape).collect();
            let shapes: Vec<_> = shape_of.iter().map(|shape| shape()).collect();
            let reduced = super::with_deep_stack(|| reduced_arrays(describe, &shapes));
            let has_placements = shapes.iter().any(has_placements) || !reduced.is_empty();
            Family { describe, shape_of, shapes, has_placements, reduced, instances: Chain::new() }
        });
        let placement = family.has_placements.then(|| family.placement(leaves, context));
        let (_, instance) = family.instances.find(
            |(own, _)| placement.as_ref().is_none_or(|placement| own == placement),
            || {
                let placement = placement.clone().unwrap_or_default();
                let instance = Instance::new(site, family, &placement);
                (placement, instance)
            },
        );
        instance.as_ref()
    }
}

impl Instance {
    #[cold]
    fn new(site: &'static Site, family: &'static Family, placement: &Placement) -> Option<Self> {
        // An empty array takes no term, so that such a loop can only do its other work, or panic.
        if placement.reduced.iter().flat_map(|it| &it.extents).any(|it| it.contains(&0)) {
            return None;
        }
        match super::with_deep_stack(|| link(family.describe, &family.shapes, placement)) {
            Ok(program) => return Some(Self::of(site, program, &family.shapes)),
            Err(Refusal::OpaqueType(warning)) => eprintln!("{warning}"),
            Err(Refusal::Fault(message)) => panic!("{message}"),
        }
        None
    }

    /// The same loop, with the marks that `OFFLOAD_CHECK` reads as one more input.
    pub(super) fn instrumented(&self) -> &Self {
        self.instrumented.get_or_init(|| {
            let program = super::with_deep_stack(|| crate::check::instrumented(&self.program));
            Box::new(Self::of(self.site, program, self.shapes))
        })
    }

    fn of(site: &'static Site, program: Program, shapes: &'static [Shape]) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let analysis = super::with_deep_stack(|| Analysis::of(&program));
        let (checks, faults) = (program.checks.clone(), &*Box::leak(Box::<AtomicU64>::default()));
        let reporter = register_reporter(Box::new(move |check, values| {
            faults.fetch_add(1, Relaxed);
            checks[check as usize].message(&values)
        }));
        let (id, cpu_traits) = (COUNT.fetch_add(1, Relaxed), CpuTraits::of(&program, shapes));
        let is_premise = |&at: &usize| program.checks[at].kind == CheckKind::Premise;
        let premises = ((0..program.checks.len()).filter(is_premise).collect(), Once::new());
        Self {
            id,
            site,
            program,
            premises,
            analysis,
            reporter,
            faults,
            cpu_traits,
            shapes,
            instrumented: OnceLock::new(),
        }
    }

    /// Whether a launch with these findings must run as written. The first such warns.
    #[inline]
    pub(super) fn lacks_premise(&self, findings: &Findings) -> bool {
        let (premises, warning) = &self.premises;
        let lacking = premises.iter().find(|&&check| findings.unproved[check]);
        lacking
            .inspect(|&&check| {
                warning.call_once(|| eprintln!("{}", self.program.checks[check].pieces[0]))
            })
            .is_some()
    }

    /// Which of the leaves is the input with this number.
    pub(super) fn leaf_of(&self, input: usize, all: &[Leaf]) -> usize {
        let (mut leaves, mut inputs, mut found) = (all, 0.., 0);
        for shape in self.shapes {
            outer_leaves(shape, &mut leaves, &mut |_, leaf| {
                if inputs.next() == Some(input) {
                    found = all.element_offset(leaf).unwrap_or_default();
                }
            });
        }
        found
    }
}

//! Records each access to memory that the walk meets: for the proof of independence, and in the footprint.

use super::{
    AccessPattern, IndexList, Reach,
    space::{Form, Symbol},
    values::{Known, integer},
    walk::Walk,
};
use crate::{
    builtins::Intrinsic,
    program::{Access, ArrayId, Expr, Home, Op},
    target::LINE_BYTES,
};
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Touch {
    Read,
    Write,
    Atomic,
    /// The element that takes a reduction's result.
    Result,
    Lent {
        mutable: bool,
    },
}

/// An access to an array that the kernel writes.
#[derive(Clone, PartialEq)]
pub(super) struct Visit {
    pub(super) array: ArrayId,
    pub(super) touch: Touch,
    /// Table entries, subscripts, then fields and elements within the element.
    pub(super) subscripts: Vec<Form>,
    pub(super) path: Rc<[Form]>,
    /// The counter of the `vector` loop that it is in.
    pub(super) lane: Option<Symbol>,
    /// Whether it stands for any element of a slice.
    pub(super) run: bool,
    pub(super) line: u32,
}

/// The part of a place's offset in its element, in bytes, that the `subscripts` within the element give.
fn offset_within(place: &Expr, subscripts: &[Form]) -> Form {
    let chain = std::iter::successors(Some(place), |it| it.args.first());
    let chain: Vec<&Expr> = chain.take_while(|it| it.is_projection()).collect();
    let elements = chain.into_iter().rev().zip(subscripts).filter(|it| it.0.op == Op::Element);
    let offsets = elements.filter_map(|(part, subscript)| subscript.times(part.ty.size() as i128));
    offsets.fold(Form::default(), |sum, offset| sum.plus(&offset))
}

impl Walk<'_> {
    /// The subscripts that lead to a place, and whether they tell it from its neighbours all the way.
    fn subscripts(&mut self, place: &Expr) -> (Vec<Form>, bool) {
        if let Op::Load(access) = place.op {
            let lending = std::mem::take(&mut self.lending);
            self.value(&place.args[0]);
            let forms = place.args[1..=access.entries + access.rank]
                .iter()
                .map(|subscript| self.integer(subscript))
                .collect();
            self.lending = lending;
            return (forms, true);
        }
        let (mut forms, whole) = self.subscripts(&place.args[0]);
        let own = match place.op {
            Op::Field(at) => Some((at as i128).into()),
            Op::Element => Some(self.integer(&place.args[1])),
            _ => None,
        };
        let whole = whole && own.is_some();
        forms.extend(own.filter(|_| whole));
        (forms, whole)
    }

    /// Records an access to memory, and gives what a read of it is known to be.
    pub(super) fn access(&mut self, place: &Expr, touch: Touch) -> Known {
        let Some(access) = place.access() else { return Known::Nothing };
        let ((subscripts, whole), array) =
            (self.subscripts(place), &self.program.arrays[access.array]);
        if let Home::Scratch(len) = &array.home {
            let len = self.integer(len);
            let most = Some(self.space.range_on(&len, &self.path).1.max(0) as u64)
                .filter(|_| !self.space.is_opaque(&len));
            let scratch = &mut self.findings.scratch[access.array];
            *scratch = scratch.zip(most).map(|(before, most)| before.max(most));
            return Known::Nothing;
        }
        if !self.lending {
            let strides: Vec<_> = place
                .root()
                .subscripts_and_strides()
                .1
                .iter()
                .map(|stride| self.integer(stride).value())
                .collect();
            let own = subscripts[access.entries..].iter().zip(strides);
            let offset = own.into_iter().try_fold(Form::default(), |sum, (subscript, stride)| {
                Some(sum.plus(&subscript.times(stride?)?))
            });
            let own = &subscripts[access.entries + access.rank..];
            let bytes = offset.as_ref().and_then(|it| it.times(array.element.size() as i128));
            let bytes = bytes.unwrap_or_default().plus(&offset_within(place, own));
            self.note_reach(access, offset, (&bytes, place.ty.size()), touch);
        }
        if array.written {
            let (line, run) = (
                self.program.access_lines[access.id],
                self.lending && place.any(&|part| part.op == Op::Call(Intrinsic::AnyBelow)),
            );
            self.visits.push(Visit {
                array: access.array,
                touch,
                subscripts,
                path: self.path[..].into(),
                lane: self.lane,
                run,
                line,
            });
            return Known::Nothing;
        }
        let Some(scalar) = integer(&place.ty).filter(|_| whole) else { return Known::Nothing };
        let (list, mut range) = (self.index_list(place, &subscripts), scalar.range());
        if list.is_some_and(|list| self.findings.lists.contains(&list)) {
            range = (0, range.1.min(IndexList::LIMIT as i128));
        }
        let key = ("load", access.array, subscripts);
        let value = self.space.function(key, range, |_, definition| definition.opaque = true);
        self.indices.extend(list.map(|list| (value.terms[0].0, list)));
        Known::Integer(value)
    }

    fn note_reach(
        &mut self,
        Access { array, id, .. }: Access,
        offset: Option<Form>,
        (bytes, size): (&Form, usize),
        touch: Touch,
    ) {
        let (low, high) = offset
            .as_ref()
            .map_or((i128::MIN, i128::MAX), |offset| self.space.range_on(offset, &self.path));
        let (low, high) = (
            low.clamp(i64::MIN.into(), i64::MAX.into()) as i64,
            high.clamp(i64::MIN.into(), i64::MAX.into()) as i64,
        );
        self.note_trail((array, touch != Touch::Read), offset.as_ref(), (low, high));
        let Reach { read, written, .. } = &mut self.findings.reach[array];
        let hull = if touch == Touch::Read { read } else { written };
        *hull = Some(hull.map_or((low, high), |(least, most)| (least.min(low), most.max(high))));
        if let Some(offset) = offset {
            let steps: Vec<i128> = (0..self.program.nest.levels.len())
                .map(|level| self.counters.get(level).map_or(0, |&it| offset.coefficient(it)))
                .collect();
            let regular = offset
                .terms
                .iter()
                .all(|&term| self.counters.contains(&term.0) || self.keeps_alignment(term));
            let is_inner = |symbol: &Symbol| {
                !(self.counters.contains(symbol)
                    || self.drifts.contains(symbol)
                    || self.space.symbols[*symbol].opaque)
            };
            let data =
                || bytes.terms.iter().map(|it| &self.space.symbols[it.0]).filter(|it| it.opaque);
            let along = |counter: Symbol| match data().any(|it| it.anchor > counter) {
                true => LINE_BYTES.into(),
                false => bytes.coefficient(counter),
            };
            let levels = (0..steps.len()).map(|level| self.counters.get(level));
            let pattern = AccessPattern {
                byte_steps: levels.map(|it| it.map_or(0, |&it| bytes.coefficient(it))).collect(),
                loop_steps: self.around.iter().map(|&(label, it)| (label, along(it))).collect(),
                size,
                gathers: data().next().is_some(),
                array,
                first: offset.constant,
                steps,
                inner: offset
                    .terms
                    .iter()
                    .filter(|term| is_inner(&term.0))
                    .map(|term| term.1)
                    .collect(),
                regular,
                stores: touch != Touch::Read,
                trips: self.trips,
            };
            let stored = self.findings.patterns[id].as_ref().is_some_and(|earlier| earlier.stores);
            self.findings.patterns[id] =
                Some(AccessPattern { stores: stored || pattern.stores, ..pattern });
        }
    }
}

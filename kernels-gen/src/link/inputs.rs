//! Captures: from their shapes to parameters, descriptor tables and the linker's values.

use super::{
    Linked, Linker, Placement,
    values::{Memory, Store, Value, View},
};
use crate::{
    ir::{Impls, Trait, covers},
    program::{
        Access, Array, ArrayId, Column, Expr, Home, Input, InputKind, Op, Origin, VarId, each_stmt,
    },
    types::{Layout, Rank, Record, Scalar, Shape, Ty},
};
use std::{collections::HashSet, rc::Rc, sync::Arc};

/// A larger value is passed in memory, as the parameters of a kernel are limited to 4 KB.
const LARGEST_VALUE: usize = 512;
/// The words that inputs can take, which leaves some for the schedule.
const MOST_WORDS: usize = 448;

/// How a value is made from *parts*: the parameters of a kernel or the fields of a descriptor.
pub(super) enum Entry {
    Value(usize),
    /// A value without bytes.
    Empty(Ty),
    Whole(ArrayId, usize),
    /// A value of a table's entry that the loop writes, and that is an element of this array.
    Column(ArrayId),
    Array {
        array: ArrayId,
        first: usize,
        rank: usize,
        strided: bool,
    },
    Table {
        array: ArrayId,
        first: usize,
        entry: Rc<Entry>,
    },
    Struct(Vec<(&'static str, Entry)>),
}

/// The parts and inputs of the kernel, or of one kind of descriptor.
#[derive(Default)]
struct Parts {
    parts: Vec<(String, Ty)>,
    /// Each input with its first part.
    inputs: Vec<(InputKind, usize)>,
    /// For the descriptor of a table that is in no other, its number among the kernel's inputs.
    table: Option<usize>,
    /// Whether the struct at hand cannot be copied. The linker cannot tell a copy of one from a reference to it.
    is_unique: bool,
}

impl Parts {
    fn input(&mut self, kind: InputKind, parts: impl IntoIterator<Item = (String, Ty)>) -> usize {
        let first = self.parts.len();
        self.inputs.push((kind, first));
        self.parts.extend(parts);
        first
    }
}

fn words(ty: &Ty) -> usize {
    ty.size().div_ceil(8)
}

const ADDRESS: Ty = Ty::Scalar(Scalar::U64);

impl Linker<'_> {
    pub(super) fn add_array(&mut self, name: &str, element: Ty, home: Home) -> ArrayId {
        let clauses = &self.frames[0].instance.unit.clauses;
        let shared = !matches!(home, Home::Scratch(_));
        self.program.arrays.push(Array {
            name: name.into(),
            element,
            home,
            pointer: None,
            extents: Vec::new(),
            strides: Vec::new(),
            read: false,
            in_header: false,
            written: false,
            independent: shared && clauses.independent.iter().any(|claim| covers(claim, name)),
            required: shared && clauses.present.iter().any(|named| covers(named, name)),
        });
        self.program.arrays.len() - 1
    }

    fn entry(
        &mut self,
        shape: &Shape,
        name: &str,
        parts: &mut Parts,
        mut top: Option<&mut Placement>,
    ) -> Linked<Entry> {
        let short = match name.split_once('.') {
            Some(("self", rest)) => rest,
            Some((_, rest)) if top.is_none() => rest,
            _ => name,
        };
        let short = short.replace('.', "_");
        let part = |suffix: &str, ty| (format!("{short}{suffix}"), ty);
        Ok(match shape {
            Shape::Value(ty) => {
                self.program.host_types.push(ty.clone());
                let named = self.frames[0]
                    .instance
                    .unit
                    .clauses
                    .present
                    .iter()
                    .any(|named| covers(named, name));
                let in_memory = top.is_some_and(|top| {
                    top.in_memory.contains(&parts.inputs.len())
                        || ty.size() > LARGEST_VALUE
                        || named && matches!(ty, Ty::Array(..))
                });
                if ty.size() == 0 {
                    parts.input(InputKind::Value(0), []);
                    Entry::Empty(ty.clone())
                } else if in_memory {
                    let array = self.add_array(name, ty.clone(), Home::Whole);
                    self.program.arrays[array].required &= matches!(ty, Ty::Array(..));
                    Entry::Whole(array, parts.input(InputKind::Whole(array), [part("", ADDRESS)]))
                } else {
                    let (input, first) = (
                        parts.inputs.len(),
                        parts.input(InputKind::Value(ty.size()), [part("", ty.clone())]),
                    );
                    match parts.table.filter(|&table| {
                        parts.is_unique && self.lessons.columns.contains(&(table, first))
                    }) {
                        Some(table) => Entry::Column(self.add_column((table, input), name, ty)),
                        None => Entry::Value(first),
                    }
                }
            }
            Shape::Array { element, rank } => {
                self.program.host_types.push(element.clone());
                let home = if top.is_some() { Home::Captured } else { Home::InTable };
                let (rank, strided) = match (rank, top) {
                    (Rank::Slice, _) => (1, false),
                    (Rank::Strided(rank), _) => (*rank, true),
                    (Rank::Dynamic, Some(top)) if !top.ranks.is_empty() => (top.ranks.remove(0), true),
                    (Rank::Dynamic, _) => return self.refuse(format!("the arrays in `{name}` need a fixed number of dimensions; use `into_dimensionality`")),
                };
                let array = self.add_array(name, element.clone(), home);
                let numbered = |stem: &str, axis| {
                    if strided { format!("{stem}{axis}") } else { "_len".into() }
                };
                let extents = (0..rank).map(|axis| part(&numbered("_dim", axis), Ty::USIZE));
                let host_strides = strided && self.lessons.host_strides;
                let kinds = [("_stride", strided), ("_host_stride", host_strides)];
                let strides = kinds.into_iter().filter(|kind| kind.1).flat_map(|(stem, _)| {
                    (0..rank)
                        .map(move |axis| part(&numbered(stem, axis), Ty::Scalar(Scalar::Isize)))
                });
                let all = [part("", ADDRESS)].into_iter().chain(extents).chain(strides);
                Entry::Array {
                    array,
                    first: parts
                        .input(InputKind::Array { array, rank, strided, host_strides }, all),
                    rank,
                    strided,
                }
            }
            Shape::Struct(fields) => {
                let is_unique = match fields.last() {
                    Some((Shape::OPTION, _)) => parts.is_unique,
                    Some((Shape::STRUCT, Shape::Value(marker))) => {
                        marker.impls().is_some_and(|it| it.find(Trait::Drop, [None; 2]).is_some())
                    }
                    _ => false,
                };
                let each = fields.iter().map(|(field, shape)| {
                    parts.is_unique = is_unique;
                    Ok((
                        *field,
                        self.entry(shape, &format!("{name}.{field}"), parts, top.as_deref_mut())?,
                    ))
                });
                Entry::Struct(each.collect::<Linked<_>>()?)
            }
            Shape::Table(shape) => {
                let mut inner = Parts {
                    table: top.is_some().then_some(parts.inputs.len()),
                    ..Parts::default()
                };
                let entry = Rc::new(self.entry(shape, name, &mut inner, None)?);
                let mut offsets = vec![0];
                for (_, ty) in &inner.parts {
                    if ty.align() > 8 {
                        return self.refuse(format!("`{name}` holds a `{ty}`, and a table's values can be aligned to 8 bytes at most"));
                    }
                    offsets.push(offsets[offsets.len() - 1] + 8 * words(ty));
                }
                let inputs = inner
                    .inputs
                    .into_iter()
                    .map(|(kind, first)| Input { kind, word: Some(offsets[first] / 8) })
                    .collect();
                let descriptor = Record {
                    name: format!("{short}_entry").leak(),
                    path: "",
                    impls: Impls::NONE,
                    fields: inner.parts.into_iter().map(|(name, ty)| (&*name.leak(), ty)).collect(),
                    layout: Layout { size: offsets.pop().unwrap_or_default(), align: 8, offsets },
                };
                let array = self.add_array(name, Ty::Record(Arc::new(descriptor)), Home::Table);
                let first = parts.input(
                    InputKind::Table { array, entry: inputs },
                    [part("", ADDRESS), part("_len", Ty::USIZE)],
                );
                Entry::Table { array, first, entry }
            }
        })
    }

    /// The value that `entry` makes of the parts.
    pub(super) fn unpack(
        &mut self,
        entry: &Entry,
        part: &impl Fn(usize) -> Expr,
        entries: &[Expr],
    ) -> Value {
        let memory = |array: ArrayId, first: usize, strides| Memory {
            array,
            base: part(first),
            entries: entries.to_vec(),
            strides,
            host_strides: Vec::new(),
        };
        let view = |store, first: usize, rank: usize| {
            let axes = (0..rank).map(|axis| (axis, part(first + 1 + axis))).collect();
            Value::View(View { store, origin: vec![Expr::usize(0); rank], axes })
        };
        let unit = || vec![Expr::integer(1, Scalar::Isize)];
        match *entry {
            Entry::Value(at) => Value::Data(part(at)),
            Entry::Empty(ref ty) => Value::Data(Expr::zero(ty.clone())),
            Entry::Column(array) => Value::Data(self.column_element(array, entries)),
            Entry::Whole(array, first) => {
                Value::Data(self.load(&memory(array, first, Vec::new()), Vec::new()))
            }
            Entry::Array { array, first, rank, strided } => {
                let strides = if strided {
                    (0..rank).map(|axis| part(first + 1 + rank + axis)).collect()
                } else {
                    unit()
                };
                let on_host = (0..rank).filter(|_| strided && self.lessons.host_strides);
                let host_strides = on_host.map(|axis| part(first + 1 + 2 * rank + axis)).collect();
                view(
                    Store::Memory(Memory { host_strides, ..memory(array, first, strides) }),
                    first,
                    rank,
                )
            }
            Entry::Table { array, first, ref entry } => {
                view(Store::Table(memory(array, first, unit()), entry.clone()), first, 1)
            }
            Entry::Struct(ref fields) => {
                let each =
                    fields.iter().map(|(name, field)| (*name, self.unpack(field, part, entries)));
                let fields: Rc<[_]> = each.collect();
                match &fields[..] {
                    [(_, start), (_, end), (mark @ (Shape::RANGE | Shape::RANGE_INCLUSIVE), _)] => {
                        Value::Range(start.data(), end.data(), *mark == Shape::RANGE_INCLUSIVE)
                    }
                    [(_, Value::Data(present)), (_, payload), (Shape::OPTION, _)] => {
                        Value::Maybe(present.clone(), payload.clone().into())
                    }
                    _ => Value::Struct(fields),
                }
            }
        }
    }

    pub(super) fn load(&mut self, memory: &Memory, subscripts: Vec<Expr>) -> Expr {
        self.program.access_lines.push(self.line);
        let id = self.program.access_lines.len() - 1;
        let access = Access {
            id,
            array: memory.array,
            entries: memory.entries.len(),
            rank: subscripts.len(),
        };
        let args =
            [vec![memory.base.clone()], memory.entries.clone(), subscripts, memory.strides.clone()]
                .concat();
        let array = &self.program.arrays[memory.array];
        let stable = array.home == Home::Table && args.iter().all(|arg| arg.stable);
        Expr::with_stability(Op::Load(access), args, array.element.clone(), stable)
    }

    /// Declares the captures as the first variables, and returns the variables of each input.
    pub(super) fn declare_inputs(
        &mut self,
        shapes: &[Shape],
        placement: &Placement,
    ) -> Linked<Vec<std::ops::Range<VarId>>> {
        let (mut parts, mut placement) = (Parts::default(), placement.clone());
        let names = &self.current().unit.clauses.captures;
        let entries = shapes.iter().zip(names).enumerate().map(|(at, (shape, name))| {
            let fixed = self.as_fixed_array((at, name), shape, &placement)?;
            placement.in_memory.extend(fixed.as_ref().map(|_| parts.inputs.len()));
            self.entry(fixed.as_ref().unwrap_or(shape), name, &mut parts, Some(&mut placement))
        });
        let entries: Vec<Entry> = entries.collect::<Linked<_>>()?;
        for &Column { array, .. } in &self.program.columns {
            let name = self.program.arrays[array].name.replace("self.", "").replace('.', "_");
            let kind = InputKind::Array { array, rank: 1, strided: false, host_strides: false };
            parts.input(kind, [(name.clone(), ADDRESS), (name + "_len", Ty::USIZE)]);
        }
        for (name, ty) in &parts.parts {
            let var = self.program.add_var(name, ty.clone(), false);
            self.program.vars[var].origin = Origin::Parameter(0);
        }
        let ends = parts.inputs.iter().skip(1).map(|&(_, first)| first).chain([parts.parts.len()]);
        let ranges: Vec<_> =
            parts.inputs.iter().zip(ends).map(|(&(_, first), end)| first..end).collect();
        for (at, ((kind, _), vars)) in parts.inputs.into_iter().zip(&ranges).enumerate() {
            self.input_of.extend(vars.clone().map(|var| (var, at)));
            let (array, rank) = match kind {
                InputKind::Array { array, rank, .. } => (Some(array), rank),
                InputKind::Table { array, .. } => (Some(array), 1),
                InputKind::Whole(array) => (Some(array), 0),
                InputKind::Value(_) => (None, 0),
            };
            if let Some(array) = array.map(|array| &mut self.program.arrays[array]) {
                array.pointer = Some(vars.start);
                array.extents = (vars.start + 1..).take(rank).collect();
                array.strides = (vars.start + 1 + rank..vars.end).take(rank).collect();
            }
            self.program.inputs.push(Input { kind, word: None });
        }
        let vars: Vec<Expr> = (0..parts.parts.len()).map(|var| self.program.var(var)).collect();
        self.captures =
            entries.iter().map(|entry| self.unpack(entry, &|at| vars[at].clone(), &[])).collect();
        Ok(ranges)
    }

    /// Gives words to the inputs that the program uses, and notes which arrays it reaches.
    pub(super) fn lay_out_inputs(&mut self, inputs: &[std::ops::Range<VarId>]) -> Linked<()> {
        let (mut used, mut reached) = (HashSet::new(), Vec::new());
        let mut note = |expr: &Expr| {
            expr.each(&mut |part| match part.op {
                Op::Var(var) => _ = used.insert(var),
                Op::Load(access) => reached.push(access.array),
                _ => {}
            });
        };
        self.program.nest.each_expr(&mut note);
        self.program.reductions.iter().for_each(|reduction| note(&reduction.start));
        let lengths = self.program.arrays.iter().filter_map(|array| {
            if let Home::Scratch(len) = &array.home { Some(len) } else { None }
        });
        lengths.for_each(note);
        reached.into_iter().for_each(|array| self.program.arrays[array].read = true);
        let program = &mut self.program;
        let mut mark = |expr: &Expr| {
            expr.each(&mut |part| {
                part.access().into_iter().for_each(|it| program.arrays[it.array].in_header = true)
            })
        };
        program.nest.levels.iter().for_each(|level| mark(&level.count));
        program.nest.header().for_each(|block| {
            each_stmt(block, &mut |stmt| stmt.exprs().into_iter().for_each(&mut mark))
        });
        for (input, vars) in program.inputs.iter_mut().zip(inputs) {
            if vars.clone().any(|var| used.contains(&var)) {
                input.word = Some(program.words);
                for var in &mut program.vars[vars.clone()] {
                    var.origin = Origin::Parameter(program.words);
                    program.words += words(&var.ty);
                }
            } else {
                program.vars[vars.clone()].iter_mut().for_each(|var| var.origin = Origin::Local);
            }
        }
        if program.words > MOST_WORDS {
            let bytes = 8 * program.words;
            return self.refuse(format!("the captures of this loop take {bytes} bytes, and a kernel has {} for them; split the loop", 8 * MOST_WORDS));
        }
        Ok(())
    }
}

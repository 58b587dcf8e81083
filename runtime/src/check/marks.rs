//! A copy of a loop that marks what it reads and writes, and what those marks show.
//!
//! Values cannot show a false claim of independence, because a race may well give the serial result.
//!
//! The marks are one more array of `u64`. It starts with a row for each array of the program: where
//! its marks start, or zero if it has none, and then the greatest extent of each table and axis.

use crate::capture::HostArray;
use offload_kernels_gen::{
    ir::Binary,
    program::{
        Access, Array, ArrayId, Expr, For, Home, Input, InputKind, Op, Origin, Program, Stmt,
    },
    types::{Scalar, Ty},
};
use std::{mem, ops::Range};

/// The words in an array's row.
const ROW: usize = 32;

/// The words of one mark: the least iteration that has touched it, inverted; the greatest; and flags.
const WORDS: usize = 3;
const CHANGED: u64 = 1;
const NOT_ATOMIC: u64 = 2;

/// The bytes of an element that share a mark.
fn grain(element: &Ty) -> usize {
    let mut least = 8;
    element.for_each_scalar(0, &mut |_, scalar| least = scalar.size().min(least));
    least
}

fn is_markable(array: &Array) -> bool {
    matches!(array.home, Home::Captured | Home::Whole | Home::InTable)
}

#[derive(Clone, Copy, PartialEq)]
enum Touch {
    Read,
    Store,
    Atomic,
}

struct Instrumenter {
    program: Program,
    marks: ArrayId,
    iteration: Expr,
    /// The last label given out. They count down, away from the linker's.
    label: usize,
}

/// The same program, with the marks as its last input.
pub(crate) fn instrumented(program: &Program) -> Program {
    let mut program = program.clone();
    if mem::take(&mut program.default_present) {
        program
            .arrays
            .iter_mut()
            .for_each(|array| array.required |= array.read && array.is_array());
    }
    let (marks, word) = (program.arrays.len(), program.words);
    let [pointer, len] =
        [("marks", Ty::Scalar(Scalar::U64)), ("marks_len", Ty::USIZE)].map(|(name, ty)| {
            let var = program.add_var(name, ty, false);
            program.vars[var].origin = Origin::Parameter(program.words);
            program.words += 1;
            var
        });
    program.arrays.push(Array {
        name: "marks".into(),
        element: Ty::USIZE,
        home: Home::Captured,
        pointer: Some(pointer),
        extents: vec![len],
        strides: Vec::new(),
        read: true,
        in_header: false,
        written: true,
        independent: true,
        required: false,
    });
    let kind = InputKind::Array { array: marks, rank: 1, strided: false, host_strides: false };
    program.inputs.push(Input { kind, word: Some(word) });

    // The outermost counter, above a hash of the others.
    let mut counters = program.nest.levels.iter().map(|level| program.var(level.counter));
    let outermost = counters.next().unwrap_or(Expr::usize(0));
    let others = counters
        .fold(Expr::usize(0), |hash, next| hash.times(&Expr::usize(0x9e37_79b1)).plus(&next));
    let others = others.binary(Binary::BitAnd, &Expr::usize(u32::MAX as usize));
    let iteration = outermost.binary(Binary::Shl, &Expr::usize(32)).plus(&others);

    let body = mem::take(&mut program.nest.body);
    let mut instrumenter = Instrumenter { program, marks, iteration, label: usize::MAX / 2 };
    let mut starts = Vec::new();
    for reduction in instrumenter.program.reductions.clone() {
        instrumenter.visit(&reduction.start, Touch::Read, &mut starts);
    }
    instrumenter.program.nest.body = [starts, instrumenter.block(body)].concat();
    instrumenter.program
}

impl Instrumenter {
    fn block(&mut self, block: Vec<Stmt>) -> Vec<Stmt> {
        let mut out = Vec::new();
        for mut stmt in block {
            match &stmt {
                Stmt::Assign(place, value) | Stmt::Atomic { place, value, .. } => {
                    let is_store = matches!(stmt, Stmt::Assign(..));
                    self.visit(value, Touch::Read, &mut out);
                    self.visit(
                        place,
                        if is_store { Touch::Store } else { Touch::Atomic },
                        &mut out,
                    );
                }
                Stmt::Check(_, holds, _) => self.visit(holds, Touch::Read, &mut out),
                Stmt::Lend(..) => {}
                _ => stmt.exprs().into_iter().for_each(|it| self.visit(it, Touch::Read, &mut out)),
            }
            for inner in stmt.blocks_mut() {
                *inner = self.block(mem::take(inner));
            }
            out.push(stmt);
        }
        out
    }

    /// Marks what evaluating `expr` reads, and the place that it is.
    fn visit(&mut self, expr: &Expr, touch: Touch, out: &mut Vec<Stmt>) {
        if !expr.loads() {
            return;
        }
        let (then, otherwise) = match expr.op {
            Op::Select => (Some(&expr.args[1]), Some(&expr.args[2])),
            Op::Binary(Binary::And) => (Some(&expr.args[1]), None),
            Op::Binary(Binary::Or) => (None, Some(&expr.args[1])),
            _ if expr.access().is_some() => {
                let offset = self.offset(expr, out);
                return self.mark(expr, offset, touch, out);
            }
            _ => return expr.args.iter().for_each(|arg| self.visit(arg, Touch::Read, out)),
        };
        self.visit(&expr.args[0], Touch::Read, out);
        let [then, otherwise] = [then, otherwise].map(|side| {
            let mut inside = Vec::new();
            side.into_iter().for_each(|side| self.visit(side, Touch::Read, &mut inside));
            inside
        });
        if !then.is_empty() || !otherwise.is_empty() {
            out.push(Stmt::If(expr.args[0].clone(), then, otherwise));
        }
    }

    /// Where a place lies in its element, in bytes. It marks what the place's subscripts read.
    fn offset(&mut self, place: &Expr, out: &mut Vec<Stmt>) -> Expr {
        place.args[1..].iter().for_each(|subscript| self.visit(subscript, Touch::Read, out));
        let whole = &place.args[0];
        let within = match (&place.op, &whole.ty) {
            (Op::Load(_), _) => return Expr::usize(0),
            (Op::Element, _) => place.args[1].times(&Expr::usize(place.ty.size())),
            (Op::Field(at), ty) => Expr::usize(ty.fields()[*at].2),
            (Op::Payload(variant, at), Ty::Enum(of)) => {
                Expr::usize(of.variants[*variant].offsets[*at])
            }
            _ => Expr::usize(0),
        };
        self.offset(whole, out).plus(&within)
    }

    fn word(&mut self, at: Expr) -> Expr {
        let program = &mut self.program;
        let access =
            Access { id: program.access_lines.len(), array: self.marks, entries: 0, rank: 1 };
        program.access_lines.push(0);
        let base = program.var(program.arrays[self.marks].pointer.unwrap_or_default());
        Expr::new(Op::Load(access), vec![base, at, Expr::integer(1, Scalar::Isize)], Ty::USIZE)
    }

    fn declare(&mut self, name: &str, value: Expr, out: &mut Vec<Stmt>) -> Expr {
        let var = self.program.add_var(name, Ty::USIZE, false);
        out.push(Stmt::Let(var, Some(value)));
        self.program.var(var)
    }

    fn mark(&mut self, place: &Expr, offset: Expr, touch: Touch, out: &mut Vec<Stmt>) {
        let (load, number) = (place.root(), |value: u64| Expr::usize(value as usize));
        let Some(access) = load.access() else { return };
        let array = self.program.arrays[access.array].clone();
        if !is_markable(&array) {
            return;
        }
        let (row, grain) = (ROW * access.array, grain(&array.element));
        let mut element = Expr::usize(0);
        for (at, subscript) in load.args[1..][..access.entries + access.rank].iter().enumerate() {
            let extent = self.word(Expr::usize(row + 1 + at));
            element = if at == 0 { element } else { element.times(&extent) };
            element = element.plus(&subscript.cast(Scalar::Usize));
        }
        let byte = element.times(&Expr::usize(array.element.size())).plus(&offset);
        let var = self.program.add_var("grain", Ty::USIZE, false);
        let position = byte.binary(Binary::Div, &Expr::usize(grain)).plus(&self.program.var(var));
        let (start, mut body) = (self.word(Expr::usize(row)), Vec::new());
        let mark =
            self.declare("mark", start.plus(&position.times(&Expr::usize(WORDS))), &mut body);
        let [least, most, flags] = [0, 1, 2].map(|at| self.word(mark.plus(&Expr::usize(at))));
        let own = match touch {
            Touch::Read => number(NOT_ATOMIC),
            Touch::Store => number(NOT_ATOMIC | CHANGED),
            Touch::Atomic => number(CHANGED),
        };
        let own = self.declare("flags", own, &mut body);
        let update = |op, place, value| Stmt::Atomic { op, place, value, old: None };
        body.push(update(Binary::BitOr, flags, own));
        if array.independent {
            body.push(update(Binary::Max, least, self.iteration.negated()));
            body.push(update(Binary::Max, most, self.iteration.clone()));
        }
        self.label -= 1;
        let (first, end) = (Expr::usize(0), Expr::usize(place.ty.size() / grain));
        let each = For::new(self.label, var, [first, end], body);
        let is_marked = self.word(Expr::usize(row)).binary(Binary::Ne, &Expr::usize(0));
        out.push(Stmt::If(is_marked, vec![Stmt::For(Box::new(each))], Vec::new()));
    }
}

/// One array of a launch, to be marked.
pub(super) struct Marked<'a> {
    pub array: ArrayId,
    /// The subscripts of the table entries that lead to it.
    pub entries: &'a [usize],
    /// Its extents, unless the program takes it as one element.
    pub shape: &'a [usize],
}

/// The marks of one launch.
pub(super) struct Marks {
    words: Vec<usize>,
    /// For each array of the program, the size of its element and of its grain.
    sizes: Vec<(usize, usize)>,
}

/// What the marks of some bytes say.
#[derive(Clone, Copy)]
pub(super) struct Mark([usize; WORDS]);

impl Marks {
    pub(super) fn new<'a>(program: &Program, marked: impl Iterator<Item = Marked<'a>>) -> Self {
        let (mut words, mut ranks) =
            (vec![0; ROW * program.arrays.len()], vec![None; program.arrays.len()]);
        for Marked { array, entries, shape } in marked {
            let extents = entries.iter().map(|entry| entry + 1).chain(shape.iter().copied());
            let row = &mut words[ROW * array + 1..][..ROW - 1];
            row.iter_mut().zip(extents).for_each(|(most, extent)| *most = extent.max(*most));
            ranks[array] = Some(entries.len() + shape.len());
        }
        let sizes: Vec<_> =
            program.arrays.iter().map(|it| (it.element.size(), grain(&it.element))).collect();
        for (array, rank) in ranks.into_iter().enumerate() {
            let Some(rank) = rank else { continue };
            let (size, grain) = sizes[array];
            let elements: usize = words[ROW * array + 1..][..rank].iter().product();
            words[ROW * array] = words.len();
            words.resize(words.len() + WORDS * elements * size / grain, 0);
        }
        Self { words, sizes }
    }

    /// The array that the instrumented program takes.
    pub(super) fn as_array(&mut self) -> HostArray {
        HostArray::of_slice(self.words.as_mut_ptr(), self.words.len())
    }

    /// Whether `test` holds for any mark of any array.
    pub(super) fn any(&self, test: impl Fn(Mark) -> bool) -> bool {
        let mut rest = &self.words[ROW * self.sizes.len()..];
        while let [least, most, flags, later @ ..] = rest {
            if *flags != 0 && test(Mark([*least, *most, *flags])) {
                return true;
            }
            rest = later;
        }
        false
    }

    /// The marks of a range of an array's plain bytes, within one element.
    pub(super) fn of(&self, marked: &Marked, bytes: Range<usize>) -> impl Iterator<Item = Mark> {
        let (row, (size, grain)) = (&self.words[ROW * marked.array..], self.sizes[marked.array]);
        let (mut rest, mut element, mut step) = (bytes.start / size, 0, 1);
        for at in (0..marked.entries.len() + marked.shape.len()).rev() {
            if let Some(axis) = at.checked_sub(marked.entries.len()) {
                element += step * (rest % marked.shape[axis]);
                rest /= marked.shape[axis];
            } else {
                element += step * marked.entries[at];
            }
            step *= row[1 + at];
        }
        let first = row[0] + WORDS * ((element * size + bytes.start % size) / grain);
        self.words[first..].as_chunks().0.iter().take(bytes.len() / grain).copied().map(Mark)
    }
}

impl Mark {
    fn has(self, flags: u64) -> bool {
        self.0[2] as u64 & flags == flags
    }

    /// If two iterations have met here and one has written, the counts of their outermost loop.
    pub(super) fn collision(self) -> Option<[usize; 2]> {
        let (least, most) = (!self.0[0], self.0[1]);
        (self.has(CHANGED | NOT_ATOMIC) && least < most).then_some([least >> 32, most >> 32])
    }
}

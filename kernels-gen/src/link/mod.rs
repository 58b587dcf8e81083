//! Joins a loop's IR with rustc's facts and its routines into one typed [`Program`].
//!
//! It is a symbolic evaluator. References, slices, iterators and closures are its own values and
//! leave no trace in the program, so that every access names its array and the analysis sees
//! through every call.

mod adaptors;
mod atomics;
mod bisection;
mod calls;
mod capacities;
mod checks;
mod closures;
mod columns;
mod complex;
mod consumers;
mod control;
mod cursors;
mod enums;
mod exits;
mod expressions;
mod flatness;
mod generators;
mod impls;
mod inputs;
mod integers;
mod iterators;
mod joins;
mod layouts;
mod lessons;
mod ndarrays;
mod nest;
mod numbers;
mod operators;
mod options;
mod orderings;
mod owned;
mod passed_over;
mod patterns;
mod places;
mod recursion;
mod refusals;
mod regrouping;
mod remote;
mod results;
mod resumption;
mod roots;
mod selections;
mod sequences;
mod sized_sums;
mod slices;
mod sorting;
mod states;
mod streams;
mod ties;
mod totals;
mod unordered;
mod values;
mod vectors;
mod views;
mod wide;
mod witnesses;
mod zips;

pub use sized_sums::{ReducedArray, reduced_arrays};

use crate::{
    ir::{self, Describe, Description, Fact},
    program::{ArrayId, Expr, Home, Label, Op, Origin, Program, Stmt, VarId},
    types::{Scalar, Shape, Ty},
};
use joins::Join;
use lessons::Lessons;
use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};
use values::Value;

/// The most statements of one kernel, after inlining.
const MOST_STATEMENTS: usize = 200_000;
/// The most bytes of variables that one thread can have.
const MOST_PRIVATE_BYTES: usize = 256 << 10;
/// How many values a failed check can report.
const REPORTED_VALUES: usize = 4;

/// What the captures of one launch add to their types.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// The inputs that are values but must be passed in memory, such as a present fixed array.
    pub in_memory: Vec<usize>,
    /// The rank of each array that has a dynamic number of dimensions.
    pub ranks: Vec<usize>,
    /// The arrays of a run-time length that the loop reduces into.
    pub reduced: Vec<ReducedArray>,
}

/// Why evaluation does not go on.
enum Stop {
    /// The code that follows is never reached.
    Diverged,
    /// This input is written, so it cannot be passed by value: link again.
    NeedsMemory(usize),
    /// It has added to its [`Lessons`]: link again.
    Again,
    Refusal(Refusal),
}

/// Why a loop has no kernel.
#[derive(Debug)]
pub enum Refusal {
    /// It has a fault, which this message names.
    Fault(String),
    /// This instance uses a type or an array that no kernel can hold, as this warning says.
    OpaqueType(String),
}

type Linked<T = Value> = Result<T, Stop>;

/// One instance of a unit.
struct Instance {
    unit: ir::Unit,
    description: Description,
}

/// One call of a unit.
struct Frame<'a> {
    instance: &'a Instance,
    locals: Vec<Option<Value>>,
}

/// A closure, with the variables around it as they were bound when it was made.
#[derive(Clone)]
struct Closure<'a> {
    frame: usize,
    locals: Vec<Option<Value>>,
    captures: Rc<[Value]>,
    parameters: &'a [ir::Pat],
    body: &'a ir::Expr,
}

/// A loop, block or call that a jump can leave.
struct Exit {
    /// Its frame and its label there; a call has none.
    source: (usize, Option<ir::Label>),
    label: Label,
    /// The block that `continue` leaves, if the loop is made of several.
    step: Option<Label>,
    join: Join,
    taken: bool,
}

struct Linker<'a> {
    program: Program,
    arena: &'a typed_arena::Arena<Instance>,
    instances: HashMap<usize, &'a Instance>,
    frames: Vec<Frame<'a>>,
    frame: usize,
    /// The routines that are being inlined, by the address of their IR.
    calls: Vec<&'a Instance>,
    closures: Vec<Closure<'a>>,
    exits: Vec<Exit>,
    /// The places that are being evaluated to be written.
    targets: Vec<&'a ir::Expr>,
    /// Those that are being evaluated to be borrowed.
    lent: Vec<&'a ir::Expr>,
    labels: usize,
    captures: Rc<[Value]>,
    moved: closures::Moved,
    /// The alternatives of or-patterns that are being tried.
    choices: patterns::Choices<'a>,
    /// The type of the literals in the current subscript.
    subscript_literals: Scalar,
    /// The accesses through a sub-slice of a shared array, which only their checks keep within it.
    confined: HashSet<usize>,
    /// The places that are updated atomically.
    atomics: Vec<Expr>,
    /// The integer results that may wrap although the loop's crate checks for overflow.
    wrapped: Vec<Expr>,
    /// The input that each parameter variable belongs to.
    input_of: HashMap<VarId, usize>,
    block: Vec<Stmt>,
    statements: usize,
    line: u32,
    sharing: nest::Sharing,
    lessons: Lessons,
    /// The captures that are `ndarray`s and the targets of reductions, with their extents.
    reduced_extents: Vec<(usize, Vec<Expr>)>,
    /// The reductions that update their arrays atomically, by their numbers among the clauses, with those arrays' names.
    in_place: Vec<(usize, String)>,
    /// The calls of an `Index` whose `self` the copy for all cores reaches through a raw pointer.
    raw_frames: Vec<usize>,
    /// The line of each formula for an array's elements, with each array that it reads.
    formula_sources: Vec<(u32, ArrayId)>,
    /// The copies that patterns have made of places. Only a write shows that one is a reference.
    copies: HashMap<VarId, patterns::Binding>,
    /// The states of `map_init` and `for_each_init`.
    states: Vec<VarId>,
    vectors: Vec<vectors::Vector>,
    capacities: Vec<capacities::Capacity>,
    recursions: Vec<recursion::Recursion>,
    /// Whether it has a check that the serial loop has not, such as that of a stack.
    may_stop_short: bool,
}

/// Links the loop that `describe` describes, for captures of these shapes.
pub fn link(
    describe: Describe,
    shapes: &[Shape],
    placement: &Placement,
) -> Result<Program, Refusal> {
    let mut placement = placement.clone();
    let (arena, mut copies_captures) = (typed_arena::Arena::new(), false);
    let mut lessons = Lessons::default();
    loop {
        let mut linker = Linker { lessons, ..Linker::new(&arena) };
        linker.moved.copies_captures = copies_captures;
        let instance = linker.instance(describe);
        linker.frames.push(Frame { instance, locals: vec![None; instance.unit.locals.len()] });
        linker.line = instance.unit.lines.get(instance.unit.body.at).copied().unwrap_or_default();
        let outcome =
            linker.kernel(shapes, &placement).and_then(|()| linker.require_unwritten_sources());
        lessons = std::mem::take(&mut linker.lessons);
        match outcome {
            Ok(())
                if !copies_captures
                    && linker.moved.arrays.iter().any(|&it| linker.program.arrays[it].written) =>
            {
                copies_captures = true
            }
            Ok(()) => {
                let indices_only_subscript = flatness::indices_only_subscript(instance, shapes);
                return Ok(Program { indices_only_subscript, ..linker.program });
            }
            Err(Stop::NeedsMemory(input)) => placement.in_memory.push(input),
            Err(Stop::Again) => {}
            Err(Stop::Refusal(refusal)) => return Err(refusal),
            Err(Stop::Diverged) => {
                return Err(Refusal::Fault(linker.located("the head of this loop always panics")));
            }
        }
    }
}

impl<'a> Linker<'a> {
    fn new(arena: &'a typed_arena::Arena<Instance>) -> Self {
        Self {
            program: Program::default(),
            arena,
            instances: HashMap::new(),
            frames: Vec::new(),
            frame: 0,
            calls: Vec::new(),
            closures: Vec::new(),
            exits: Vec::new(),
            targets: Vec::new(),
            lent: Vec::new(),
            labels: 0,
            captures: Rc::default(),
            moved: closures::Moved::default(),
            choices: Vec::new(),
            subscript_literals: Scalar::Usize,
            confined: HashSet::new(),
            atomics: Vec::new(),
            wrapped: Vec::new(),
            input_of: HashMap::new(),
            block: Vec::new(),
            statements: 0,
            line: 0,
            sharing: nest::Sharing::default(),
            lessons: Lessons::default(),
            reduced_extents: Vec::new(),
            in_place: Vec::new(),
            raw_frames: Vec::new(),
            formula_sources: Vec::new(),
            copies: HashMap::new(),
            states: Vec::new(),
            vectors: Vec::new(),
            capacities: Vec::new(),
            recursions: Vec::new(),
            may_stop_short: false,
        }
    }

    fn instance(&mut self, describe: Describe) -> &'a Instance {
        self.instances.entry(describe as usize).or_insert_with(|| {
            let description = describe();
            for fact in &description.facts {
                if let Fact::Type(ty) | Fact::Constant(ty, _) = fact
                    && !self
                        .program
                        .host_types
                        .iter()
                        .any(|known| known == ty && known.host_layout().is_some())
                    && ty.scalar().is_none()
                {
                    self.program.host_types.push(ty.clone());
                }
            }
            self.arena.alloc(Instance { unit: ir::Unit::decode(description.ir), description })
        })
    }

    fn current(&self) -> &'a Instance {
        self.frames[self.frame].instance
    }

    fn fact(&self, slot: ir::Slot) -> &'a Fact {
        &self.current().description.facts[slot]
    }

    fn profile(&self) -> ir::Profile {
        self.current().description.profile
    }

    fn checks_overflow(&self) -> bool {
        self.profile().overflow_checks
    }

    fn emit(&mut self, stmt: Stmt) {
        self.statements += 1;
        self.block.push(stmt);
    }

    fn within_limits(&self) -> Linked<()> {
        if self.statements > MOST_STATEMENTS {
            return self.refuse(format!("with its routines inlined, this loop has more than {MOST_STATEMENTS} statements; split it"));
        }
        Ok(())
    }

    /// Runs `link` with its statements going to the end of `block`.
    fn within<T>(&mut self, block: &mut Vec<Stmt>, link: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.block, block);
        let result = link(self);
        std::mem::swap(&mut self.block, block);
        result
    }

    /// Links a branch into a block of its own. It has no value if it diverges.
    fn apart<T>(
        &mut self,
        link: impl FnOnce(&mut Self) -> Linked<T>,
    ) -> Linked<(Vec<Stmt>, Option<T>)> {
        let mut block = Vec::new();
        match self.within(&mut block, link) {
            Ok(value) => Ok((block, Some(value))),
            Err(Stop::Diverged) => Ok((block, None)),
            Err(other) => Err(other),
        }
    }

    /// Links code only to learn about it. Its statements are dropped, and do not count.
    fn rehearse(&mut self, link: impl FnOnce(&mut Self) -> Linked<()>) -> Linked<()> {
        let statements = self.statements;
        self.apart(link).map(|_| self.statements = statements)
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        self.labels
    }

    fn declare(&mut self, name: &str, value: Expr, mutable: bool) -> Expr {
        let var = self.program.add_var(name, value.ty.clone(), mutable);
        self.emit(Stmt::Let(var, Some(value)));
        self.program.var(var)
    }

    /// `value` as it is now, in a form that is cheap to use again.
    fn keep(&mut self, name: &str, value: Expr) -> Expr {
        if value.stable
            && value.size <= 16
            && (value.ty.scalar().is_some_and(|it| !it.is_float())
                || value.is_place()
                || value.size == 1)
        {
            return value;
        }
        self.declare(name, value, false)
    }

    /// `value` in a form that can be repeated before the next store.
    fn share(&mut self, name: &str, value: Expr) -> Expr {
        if value.size <= 24 { value } else { self.declare(name, value, false) }
    }

    /// `result`, which no check keeps from wrapping.
    fn wrapping(&mut self, result: Expr) -> Expr {
        if self.program.debug && result.ty.scalar().is_some_and(Scalar::is_integer) {
            self.wrapped.push(result.clone());
        }
        result
    }

    /// Notes that `place` is about to change, or says why it cannot.
    fn write(&mut self, place: &Expr) -> Linked<()> {
        match place.root().op {
            Op::Load(access) if self.program.arrays[access.array].home == Home::Table => self.write_entry(access.array, place),
            Op::Load(access) => self.write_array(access.array),
            Op::Var(var) if matches!(self.program.vars[var].origin, Origin::Parameter(_)) => Err(Stop::NeedsMemory(self.input_of[&var])),
            Op::Var(var) if self.program.vars[var].mutable => self.write_variable(var),
            Op::Var(var) if self.moved.copies.contains(&var) => {
                self.refuse("a kernel cannot change a `move` closure's own copy of a variable; remove `move`, or copy it with `let mut` inside")
            }
            _ if place.ty.size() == 0 => Ok(()),
            Op::Var(var) if let Some(&binding) = self.copies.get(&var) => {
                self.lessons.references.push(binding);
                Err(Stop::Again)
            }
            _ => self.refuse("a kernel cannot follow this mutable reference; write to the variable or element itself"),
        }
    }

    fn assign(&mut self, place: Expr, value: Expr) -> Linked<()> {
        if let (Op::Select, [first, then, otherwise]) = (&place.op, &place.args[..]) {
            let value = self.keep("value", value);
            let side = |place: &Expr| {
                let (place, value) = (place.clone(), value.clone());
                |this: &mut Self| this.assign(place, value).map(|()| Value::UNIT)
            };
            return self.branch(first.clone(), side(then), side(otherwise)).map(drop);
        }
        if let Op::Binary(op) = value.op
            && self.is_atomic(op, &place)
            && value.args[0] == place
        {
            return self.indirect_atomic(op, place, value.args[1].clone()).map(drop);
        }
        self.write(&place)?;
        if place.ty.size() > 0 {
            self.emit(Stmt::Assign(place, value));
        }
        Ok(())
    }

    fn ty(&self, slot: ir::Slot) -> Linked<Ty> {
        match self.fact(slot) {
            Fact::Type(ty) => self.holdable(ty).map(|()| ty.clone()),
            _ => self.refuse("the type of this expression is unknown"),
        }
    }
}

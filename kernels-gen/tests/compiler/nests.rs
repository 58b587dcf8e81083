//! Random loop nests, small enough to enumerate. Each statement has a line of its own.

use fastrand::Rng;
use std::fmt::{self, Display, Write};

/// The scalars that a nest captures.
pub(crate) const SCALARS: [&str; 3] = ["m", "n", "p"];

pub(crate) enum Value {
    Number(u64),
    Scalar(usize),
    /// A loop's index or a `let`, by its place in the scope.
    Variable(usize),
    Operator(&'static str, Box<[Value; 2]>),
    Method(&'static str, Box<[Value; 2]>),
    /// A cast to this type and back.
    Through(&'static str, Box<Value>),
    Table(Box<Value>),
    Choice(Box<(Condition, [Value; 2])>),
}

pub(crate) enum Condition {
    Compare(&'static str, [Value; 2]),
    Join(&'static str, Box<[Condition; 2]>),
}

/// An element of `line`, or with two subscripts of `grid`.
pub(crate) struct Place(pub(crate) Vec<Value>);

pub(crate) struct Head {
    pub(crate) bounds: [Value; 2],
    pub(crate) inclusive: bool,
    pub(crate) reversed: bool,
    pub(crate) step: usize,
}

pub(crate) enum Statement {
    Store(Place, Option<Place>),
    Let(Value),
    Assign(usize, Value),
    If(Condition, [Block; 2]),
    For(Head, Block),
    While(Condition, Block),
    Jump(&'static str, Condition),
    Assert(Condition),
}

/// Statements with their lines.
pub(crate) type Block = Vec<(u32, Statement)>;

pub(crate) struct Nest {
    /// The parallel loops. The first is on line 1.
    pub(crate) heads: Vec<Head>,
    pub(crate) body: Block,
    pub(crate) source: String,
}

impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}usize"),
            Self::Scalar(at) => out.write_str(SCALARS[*at]),
            Self::Variable(at) => write!(out, "v{at}"),
            Self::Operator(op, sides) => write!(out, "({} {op} {})", sides[0], sides[1]),
            Self::Method(name, sides) => write!(out, "{}.{name}({})", sides[0], sides[1]),
            Self::Through(ty, value) => write!(out, "({value} as {ty} as usize)"),
            Self::Table(at) => write!(out, "table[{at}]"),
            Self::Choice(it) => {
                write!(out, "(if {} {{ {} }} else {{ {} }})", it.0, it.1[0], it.1[1])
            }
        }
    }
}

impl Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Compare(op, [first, second]) => write!(out, "{first} {op} {second}"),
            Self::Join(op, sides) => write!(out, "({} {op} {})", sides[0], sides[1]),
        }
    }
}

impl Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.0[..] {
            [row, column] => write!(out, "grid[[{row}, {column}]]"),
            flat => write!(out, "line[{}]", flat[0]),
        }
    }
}

impl Display for Head {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [start, end] = &self.bounds;
        write!(out, "({start}{}{end})", if self.inclusive { "..=" } else { ".." })?;
        out.write_str(if self.reversed { ".rev()" } else { "" })?;
        if self.step > 1 { write!(out, ".step_by({})", self.step) } else { Ok(()) }
    }
}

struct Generator {
    random: Rng,
    /// Whether to keep to sums, multiples and single comparisons, which the prover decides exactly.
    affine: bool,
    levels: usize,
    /// For each variable in scope, whether it can be assigned.
    scope: Vec<bool>,
    source: String,
    lines: u32,
}

fn operator(op: &'static str, first: Value, second: Value) -> Value {
    Value::Operator(op, Box::new([first, second]))
}

impl Generator {
    fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        among[self.random.usize(..among.len())]
    }

    fn fixed(&mut self) -> Value {
        match self.random.u8(..20) {
            0 if !self.affine => {
                Value::Number(self.pick(&[64, 127, 255, 1 << 32, 1 << 63, u64::MAX]))
            }
            0..10 => Value::Number(self.random.u64(..5)),
            _ => Value::Scalar(self.random.usize(..SCALARS.len())),
        }
    }

    fn value(&mut self, depth: u32) -> Value {
        if depth == 0 || self.random.u8(..4) == 0 {
            return match self.scope.len() {
                count @ 1.. if self.random.u8(..3) > 0 => {
                    Value::Variable(self.random.usize(..count))
                }
                _ => self.fixed(),
            };
        }
        let first = self.value(depth - 1);
        match self.random.u8(..if self.affine { 5 } else { 13 }) {
            0..3 => operator(self.pick(&["+", "+", "-"]), first, self.value(depth - 1)),
            3..5 => operator("*", first, self.fixed()),
            5..7 => operator(
                self.pick(&["/", "%", "%", "&", "|", "^", ">>", "<<"]),
                first,
                self.fixed(),
            ),
            7 => operator(self.pick(&["*", "/", "%", "&", "|", "^"]), first, self.value(depth - 1)),
            8..10 => {
                let names =
                    ["min", "max", "saturating_sub", "wrapping_sub", "abs_diff", "div_ceil"];
                Value::Method(self.pick(&names), Box::new([first, self.value(depth - 1)]))
            }
            10 => Value::Through(self.pick(&["u8", "i8", "i32", "u32"]), Box::new(first)),
            11 => Value::Table(Box::new(first)),
            _ => Value::Choice(Box::new((self.condition(), [first, self.value(depth - 1)]))),
        }
    }

    fn condition(&mut self) -> Condition {
        if !self.affine && self.random.u8(..4) == 0 {
            let op = self.pick(&["&&", "||"]);
            return Condition::Join(op, Box::new([self.condition(), self.condition()]));
        }
        let op = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
        Condition::Compare(op, [self.value(1), self.value(1)])
    }

    /// Mostly a subscript that tells these parallel loops apart, or just fails to.
    fn subscript(&mut self, levels: std::ops::Range<usize>) -> Value {
        if self.random.u8(..4) == 0 {
            return self.value(3);
        }
        let mut flat = Value::Variable(levels.start);
        for level in levels.skip(1) {
            let pitch = operator("+", self.fixed(), Value::Number(2));
            flat = operator("+", operator("*", flat, pitch), Value::Variable(level));
        }
        match self.random.u8(..if self.affine { 6 } else { 8 }) {
            0..3 => flat,
            3 => operator("-", Value::Number(30), flat),
            4..6 => operator("+", operator("*", flat, self.fixed()), self.value(1)),
            6 => operator(self.pick(&["%", "^"]), operator("+", flat, self.fixed()), self.fixed()),
            _ => Value::Through("u8", Box::new(operator("*", flat, Value::Number(64)))),
        }
    }

    fn place(&mut self) -> Place {
        if self.random.bool() {
            return Place(vec![self.subscript(0..self.levels)]);
        }
        let column = if self.levels > 1 { self.subscript(1..self.levels) } else { self.value(1) };
        let mut subscripts = vec![self.subscript(0..1), column];
        subscripts.rotate_left(usize::from(self.random.u8(..4) == 0));
        Place(subscripts)
    }

    fn line(&mut self, text: impl Display) {
        self.lines += 1;
        writeln!(self.source, "{text}").unwrap();
    }

    fn head(&mut self) -> Head {
        let start = if self.random.u8(..3) > 0 {
            Value::Number(self.random.u64(..2))
        } else {
            self.value(1)
        };
        let end = operator("+", self.value(1), Value::Number(self.random.u64(..5)));
        let (inclusive, reversed) = (self.random.u8(..4) == 0, self.random.u8(..6) == 0);
        let head =
            Head { bounds: [start, end], inclusive, reversed, step: self.pick(&[1, 1, 1, 2, 3]) };
        self.line(format!("for v{} in {head} {{", self.scope.len()));
        self.scope.push(false);
        head
    }

    fn statement(&mut self, depth: u32, in_loop: bool) -> Statement {
        let mutable = self.scope.iter().rposition(|&mutable| mutable).filter(|_| !self.affine);
        match (self.random.u8(..12), mutable) {
            (0, _) | (1..3, None) if !self.affine || self.random.bool() => {
                let value = self.value(2);
                self.line(format!("let mut v{} = {value};", self.scope.len()));
                self.scope.push(true);
                Statement::Let(value)
            }
            (1..4, Some(at)) => {
                let value = match self.random.u8(..6) {
                    0 => self.value(2),
                    1 => self.value(0),
                    _ => operator(self.pick(&["+", "+", "-"]), Value::Variable(at), self.fixed()),
                };
                self.line(format!("v{at} = {value};"));
                Statement::Assign(at, value)
            }
            (4..6, _) if depth > 0 => {
                let condition = self.condition();
                self.line(format!("if {condition} {{"));
                let then = self.block(depth - 1, in_loop, "} else {");
                Statement::If(condition, [then, self.block(depth - 1, in_loop, "}")])
            }
            (9, Some(at)) if depth > 0 => {
                let (op, step) = self.pick(&[("<", "+"), (">", "-"), ("!=", "-")]);
                let condition = Condition::Compare(op, [Value::Variable(at), self.value(1)]);
                let step =
                    operator(step, Value::Variable(at), Value::Number(self.random.u64(1..3)));
                self.line(format!("while {condition} {{"));
                self.line(format!("v{at} = {step};"));
                let mut body = vec![(self.lines, Statement::Assign(at, step))];
                body.extend(self.block(depth - 1, true, "}"));
                Statement::While(condition, body)
            }
            (6, _) | (10, Some(_)) if depth > 0 => {
                let (head, body) = (self.head(), self.block(depth - 1, true, "}"));
                self.scope.pop();
                Statement::For(head, body)
            }
            (7, _) => {
                let breaks = in_loop && !self.affine && self.random.bool();
                let (jump, condition) =
                    (if breaks { "break" } else { "continue" }, self.condition());
                self.line(format!("if {condition} {{ {jump}; }}"));
                Statement::Jump(jump, condition)
            }
            (8, _) if self.random.u8(..4) == 0 => {
                let condition = self.condition();
                self.line(format!("assert!({condition});"));
                Statement::Assert(condition)
            }
            _ => {
                let (to, from) = (self.place(), (self.random.u8(..3) == 0).then(|| self.place()));
                self.line(format!(
                    "{to} = {};",
                    from.as_ref().map_or("1".into(), Place::to_string)
                ));
                Statement::Store(to, from)
            }
        }
    }

    fn block(&mut self, depth: u32, in_loop: bool, end: &str) -> Block {
        let outer = self.scope.len();
        let each = (0..self.random.u32(1..=depth + 1 + u32::from(!self.affine)))
            .map(|_| (self.lines + 1, self.statement(depth, in_loop)));
        let block = each.collect();
        self.scope.truncate(outer);
        self.line(end);
        block
    }
}

pub(crate) fn nest(random: &mut Rng, affine: bool) -> Nest {
    let levels = [1, 1, 2, 2, 2, 3][random.usize(..6)];
    let (scope, source) = Default::default();
    let mut generator =
        Generator { random: random.fork(), affine, levels, scope, source, lines: 0 };
    // The macro would leave any call in the outermost head to the host.
    let each = (0..levels).map(|level| {
        generator.affine = affine || level == 0;
        generator.head()
    });
    let heads = each.collect();
    generator.affine = affine;
    let body = generator.block(2, false, &"}".repeat(levels));
    Nest { heads, body, source: generator.source }
}

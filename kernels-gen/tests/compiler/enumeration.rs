//! Runs every iteration of a nest by itself, and notes what it touches and where it panics.

use crate::nests::{Block, Condition, Head, Nest, Place, Statement, Value};

/// A longer loop is not enumerated.
const MOST_TRIPS: usize = 40;

/// What one launch is given.
#[derive(Debug)]
pub(crate) struct Sizes {
    pub(crate) scalars: [u64; 3],
    pub(crate) line: u64,
    pub(crate) grid: [u64; 2],
    pub(crate) table: Vec<u64>,
    pub(crate) checks_overflow: bool,
}

pub(crate) struct Touch {
    pub(crate) array: &'static str,
    pub(crate) offset: u64,
    pub(crate) writes: bool,
}

pub(crate) struct Iteration {
    pub(crate) indices: Vec<u64>,
    /// For each parallel loop, how many iterations came before.
    pub(crate) counters: Vec<u64>,
    pub(crate) touches: Vec<Touch>,
}

impl Iteration {
    pub(crate) fn collides(&self, other: &Self) -> bool {
        let meet = |a: &Touch, b: &Touch| {
            (a.array, a.offset) == (b.array, b.offset) && (a.writes || b.writes)
        };
        self.touches.iter().any(|own| other.touches.iter().any(|theirs| meet(own, theirs)))
    }
}

#[derive(Default)]
pub(crate) struct Trace {
    /// Those that touch anything.
    pub(crate) iterations: Vec<Iteration>,
    /// The line of each panic, with the counters that lead there.
    pub(crate) panics: Vec<(u32, Vec<u64>)>,
}

enum Stop {
    Panic,
    Jump(&'static str),
    TooLong,
}

struct Run<'a> {
    sizes: &'a Sizes,
    scope: Vec<u64>,
    line: u32,
    touches: Vec<Touch>,
    trace: Trace,
}

impl Run<'_> {
    fn pair(&self, [first, second]: &[Value; 2]) -> Result<(u64, u64), Stop> {
        Ok((self.value(first)?, self.value(second)?))
    }

    fn operator(&self, op: &str, (a, b): (u64, u64)) -> Option<u64> {
        let (value, overflows) = match op {
            "+" => a.overflowing_add(b),
            "-" => a.overflowing_sub(b),
            "*" => a.overflowing_mul(b),
            "<<" => (a << (b % 64), b >= 64),
            ">>" => (a >> (b % 64), b >= 64),
            "/" => return a.checked_div(b),
            "%" => return a.checked_rem(b),
            "div_ceil" => return (b > 0).then(|| a.div_ceil(b)),
            "&" => (a & b, false),
            "|" => (a | b, false),
            "^" => (a ^ b, false),
            "min" => (a.min(b), false),
            "max" => (a.max(b), false),
            "saturating_sub" => (a.saturating_sub(b), false),
            "wrapping_sub" => (a.wrapping_sub(b), false),
            _ => (a.abs_diff(b), false),
        };
        (!(overflows && self.sizes.checks_overflow)).then_some(value)
    }

    fn value(&self, value: &Value) -> Result<u64, Stop> {
        Ok(match value {
            Value::Number(number) => *number,
            Value::Scalar(at) => self.sizes.scalars[*at],
            Value::Variable(at) => self.scope[*at],
            Value::Operator(op, sides) | Value::Method(op, sides) => {
                self.operator(op, self.pair(sides)?).ok_or(Stop::Panic)?
            }
            Value::Through(ty, value) => match (*ty, self.value(value)?) {
                ("u8", value) => value as u8 as u64,
                ("i8", value) => value as i8 as u64,
                ("i32", value) => value as i32 as u64,
                (_, value) => value as u32 as u64,
            },
            Value::Table(at) => {
                *self.sizes.table.get(self.value(at)? as usize).ok_or(Stop::Panic)?
            }
            Value::Choice(it) => self.value(&it.1[usize::from(!self.holds(&it.0)?)])?,
        })
    }

    fn holds(&self, condition: &Condition) -> Result<bool, Stop> {
        Ok(match condition {
            Condition::Join("&&", sides) => self.holds(&sides[0])? && self.holds(&sides[1])?,
            Condition::Join(_, sides) => self.holds(&sides[0])? || self.holds(&sides[1])?,
            Condition::Compare(op, sides) => match (*op, self.pair(sides)?) {
                ("<", (a, b)) => a < b,
                ("<=", (a, b)) => a <= b,
                (">", (a, b)) => a > b,
                (">=", (a, b)) => a >= b,
                ("==", (a, b)) => a == b,
                (_, (a, b)) => a != b,
            },
        })
    }

    fn touch(&self, Place(subscripts): &Place, writes: bool) -> Result<Touch, Stop> {
        let (array, extents) = match subscripts.len() {
            1 => ("line", &[self.sizes.line][..]),
            _ => ("grid", &self.sizes.grid[..]),
        };
        let offset =
            subscripts.iter().zip(extents).try_fold(0, |offset, (subscript, &extent)| {
                let at = self.value(subscript)?;
                if at < extent { Ok(offset * extent + at) } else { Err(Stop::Panic) }
            })?;
        Ok(Touch { array, offset, writes })
    }

    fn items(&self, head: &Head) -> Result<Vec<u64>, Stop> {
        let (start, end) = self.pair(&head.bounds)?;
        let all = (start..=end).filter(|&item| head.inclusive || item < end);
        let mut items: Vec<_> = all.take(MOST_TRIPS + 1).collect();
        if items.len() > MOST_TRIPS {
            return Err(Stop::TooLong);
        } else if head.reversed {
            items.reverse();
        }
        Ok(items.into_iter().step_by(head.step).collect())
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Stop> {
        match statement {
            // A value that is never stored need not be loaded.
            Statement::Store(to, from) => {
                let read = from.as_ref().map(|from| self.touch(from, false)).transpose()?;
                let written = self.touch(to, true)?;
                self.touches.extend(read.into_iter().chain([written]));
            }
            Statement::Let(value) => self.scope.push(self.value(value)?),
            Statement::Assign(at, value) => self.scope[*at] = self.value(value)?,
            Statement::If(condition, sides) => {
                self.block(&sides[usize::from(!self.holds(condition)?)])?
            }
            Statement::For(head, body) => {
                for item in self.items(head)? {
                    self.scope.push(item);
                    let goes_on = self.trip(body);
                    self.scope.pop();
                    if !goes_on? {
                        break;
                    }
                }
            }
            Statement::While(condition, body) => {
                let (line, mut trips) = (self.line, 0..MOST_TRIPS);
                while self.holds(condition)? && self.trip(body)? {
                    self.line = line;
                    trips.next().ok_or(Stop::TooLong)?;
                }
            }
            Statement::Jump(jump, condition) if self.holds(condition)? => {
                return Err(Stop::Jump(jump));
            }
            Statement::Assert(condition) if !self.holds(condition)? => return Err(Stop::Panic),
            _ => {}
        }
        Ok(())
    }

    /// Runs the body of a loop, and says whether the loop goes on.
    fn trip(&mut self, body: &Block) -> Result<bool, Stop> {
        match self.block(body) {
            Err(Stop::Jump(jump)) => Ok(jump == "continue"),
            other => other.map(|()| true),
        }
    }

    fn block(&mut self, block: &Block) -> Result<(), Stop> {
        let outer = self.scope.len();
        let ended = block.iter().try_for_each(|(line, statement)| {
            self.line = *line;
            self.statement(statement)
        });
        self.scope.truncate(outer);
        ended
    }

    fn level(&mut self, nest: &Nest, counters: &[u64]) -> Option<()> {
        self.line = counters.len() as u32 + 1;
        let items = match nest.heads.get(counters.len()) {
            Some(head) => self.items(head),
            None => self.block(&nest.body).map(|()| Vec::new()),
        };
        if !self.touches.is_empty() {
            let (indices, touches) = (self.scope.clone(), std::mem::take(&mut self.touches));
            self.trace.iterations.push(Iteration { indices, counters: counters.into(), touches });
        }
        match items {
            Ok(items) => {
                for (counter, item) in (0..).zip(items) {
                    self.scope.push(item);
                    self.level(nest, &[counters, &[counter]].concat())?;
                    self.scope.pop();
                }
            }
            Err(Stop::Panic) => self.trace.panics.push((self.line, counters.into())),
            Err(Stop::Jump(_)) => {}
            Err(Stop::TooLong) => return None,
        }
        Some(())
    }
}

/// What the nest does, unless it is too large to tell.
pub(crate) fn enumerate(nest: &Nest, sizes: &Sizes) -> Option<Trace> {
    let (scope, touches, trace) = Default::default();
    let mut run = Run { sizes, scope, line: 0, touches, trace };
    run.level(nest, &[])?;
    Some(run.trace).filter(|trace| trace.iterations.len() <= 500)
}

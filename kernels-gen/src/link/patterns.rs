//! Patterns: whether one matches, and what it binds.

use super::{Linked, Linker, enums, operators::equal, values::Value};
use crate::{
    ir::{self, Arm, Binary, Kind, Passing, Pat},
    program::{Expr, Op},
    types::{Shape, Ty},
};

/// The most ways in which the or-patterns of one guarded arm can match.
const MAX_ALTERNATIVES: usize = 256;

/// For some or-patterns, the one alternative that is tried.
pub(super) type Choices<'a> = Vec<(&'a Pat, &'a Pat)>;

/// A variable of a pattern, by the address of its unit's IR and its number there.
pub(super) type Binding = (usize, ir::Local);

/// An arm, or one of the ways in which a guarded arm can match: rustc tries the guard for each.
pub(super) struct Case<'a> {
    pub(super) arm: &'a Arm,
    choices: Choices<'a>,
}

/// The ways in which `pattern` can match, in their order, up to one more than the limit.
fn alternatives(pattern: &Pat) -> Vec<Choices<'_>> {
    let parts: Vec<&Pat> = match pattern {
        Pat::Or(cases) => {
            let each = cases.iter().flat_map(|case| {
                alternatives(case)
                    .into_iter()
                    .map(move |inner| [vec![(pattern, case)], inner].concat())
            });
            return each.take(MAX_ALTERNATIVES + 1).collect();
        }
        Pat::Bind(_, _, inner) | Pat::Deref(inner) | Pat::WithRest(inner, _) => vec![inner],
        Pat::Items(_, front, back) => front.iter().chain(back.iter().flatten()).collect(),
        Pat::Fields(_, fields) => fields.iter().map(|(_, field)| field).collect(),
        Pat::Wild | Pat::Equals(_) | Pat::Range { .. } => Vec::new(),
    };
    parts.into_iter().map(alternatives).fold(vec![Vec::new()], |earlier, later| {
        let each =
            earlier.iter().flat_map(|first| later.iter().map(move |it| [&first[..], it].concat()));
        each.take(MAX_ALTERNATIVES + 1).collect()
    })
}

impl<'a> Linker<'a> {
    /// The cases of a `match`.
    pub(super) fn cases(&mut self, arms: &'a [Arm]) -> Linked<Vec<Case<'a>>> {
        let mut cases = Vec::new();
        for arm in arms {
            let mut bound = Vec::new();
            arm.pattern.for_each_local(&mut |local| bound.push(local));
            let may_differ = |part: &ir::Expr| match part.kind {
                Kind::Local(local) => bound.contains(&local),
                Kind::Call { .. }
                | Kind::CallClosure(..)
                | Kind::Assign(_)
                | Kind::Compound(..) => true,
                Kind::Atomic { .. } | Kind::Push(..) => true,
                _ => false,
            };
            let ways = match &arm.guard {
                Some(guard) if guard.any(&may_differ) => alternatives(&arm.pattern),
                _ => vec![Vec::new()],
            };
            if ways.len() > MAX_ALTERNATIVES {
                return self.refuse(format!("this guard is tried for more than {MAX_ALTERNATIVES} alternatives; move it into the arm"));
            }
            cases.extend(ways.into_iter().map(|choices| Case { arm, choices }));
        }
        Ok(cases)
    }

    /// Runs `link`, in which the or-patterns of `case` stand for its alternatives.
    pub(super) fn choosing<T>(&mut self, case: &Case<'a>, link: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.choices, case.choices.clone());
        let result = link(self);
        self.choices = outer;
        result
    }

    fn chosen(&self, pattern: &Pat) -> Option<&'a Pat> {
        self.choices.iter().find(|it| std::ptr::eq(it.0, pattern)).map(|it| it.1)
    }

    /// The name of the variable that `pattern` is, or else of its first.
    pub(super) fn name_of(&self, pattern: &Pat) -> &'a str {
        let mut first = None;
        pattern.for_each_local(&mut |local| _ = first.get_or_insert(local));
        first.map_or("", |local| &self.current().unit.locals[local].name)
    }

    /// The condition that `value` is the variant that `pattern` names, and its parts with their patterns.
    fn take_apart(
        &mut self,
        pattern: &'a Pat,
        value: &Value,
    ) -> Linked<(Expr, Vec<(&'a Pat, Value)>)> {
        let name = match pattern {
            Pat::Items(Some(path), ..) | Pat::Fields(path, _) => Some(self.variant_name(path)?),
            _ => None,
        };
        // Only a coercion makes a struct meet the pattern of another.
        if let (Some(name), Some(Ty::Record(own))) = (name, value.own_ty())
            && own.name != name
            && name != "Self"
            && let Some(target) = self.own_deref(value, false)?
        {
            return self.take_apart(pattern, &target);
        }
        let ty = value.data().map(|data| data.ty.clone());
        let (is_variant, parts): (_, Vec<(String, Value)>) = match (value, &ty) {
            (Value::Maybe(..), _) | (_, Some(Ty::Option(_))) => match (self.option(value)?, name) {
                ((present, _), Some("None")) => (present.negated(), Vec::new()),
                ((present, payload), _) => (present, vec![("0".into(), payload)]),
            },
            (_, Some(ty)) if ty.is_result() => {
                let whole = self.data(value)?;
                let (is_variant, at) = match name {
                    Some("Ok") => (whole.field(0), 1),
                    _ => (whole.field(0).negated(), 2),
                };
                (
                    is_variant,
                    Vec::from_iter(value.project(&|it| it.field(at)).map(|it| ("0".into(), it))),
                )
            }
            (Value::Struct(fields), _)
                if let [(_, number), variants @ .., (Shape::ENUM, _)] = &fields[..] =>
            {
                let Some(at) = variants.iter().position(|it| Some(it.0) == name) else {
                    return self.refuse("this is not a variant of the enum");
                };
                let (_, parts) = self.take_apart(pattern, &variants[at].1)?;
                return Ok((self.data(number)?.binary(Binary::Eq, &Expr::usize(at)), parts));
            }
            (Value::Tuple(items), _) => (
                Expr::bool(true),
                items.iter().enumerate().map(|(at, it)| (at.to_string(), it.clone())).collect(),
            ),
            (Value::Struct(fields), _) => (
                Expr::bool(true),
                fields
                    .iter()
                    .filter(|it| it.0 != Shape::STRUCT)
                    .map(|(name, it)| (name.to_string(), it.clone()))
                    .collect(),
            ),
            (Value::View(view), _) => {
                let Pat::Items(_, front, back) = pattern else {
                    return self.refuse("a kernel cannot match an array in this way");
                };
                let (len, wanted) = (
                    view.axes[0].1.clone(),
                    Expr::usize(front.len() + back.as_ref().map_or(0, Vec::len)),
                );
                let from_end = back
                    .iter()
                    .flatten()
                    .rev()
                    .enumerate()
                    .map(|(at, item)| (item, len.minus(&Expr::usize(at + 1))));
                let positions = front
                    .iter()
                    .enumerate()
                    .map(|(at, item)| (item, Expr::usize(at)))
                    .chain(from_end);
                let parts = positions
                    .map(|(item, at)| Ok((item, self.element_ref(view, &[at], true)?)))
                    .collect::<Linked<_>>()?;
                return Ok((
                    len.binary(if back.is_some() { Binary::Ge } else { Binary::Eq }, &wanted),
                    parts,
                ));
            }
            (_, Some(Ty::Enum(of))) => {
                let at = self.variant_number(of, name.unwrap_or_default())?;
                let fields =
                    of.variants[at].fields.iter().enumerate().filter_map(|(field, (name, _))| {
                        let part = value
                            .project(&|whole| enums::payloads(whole, at).swap_remove(field))?;
                        Some((name.to_string(), part))
                    });
                (enums::is_variant(&self.data(value)?, at), fields.collect())
            }
            (_, Some(Ty::Array(_, len))) => (
                Expr::bool(true),
                (0..*len)
                    .filter_map(|at| {
                        Some((
                            String::new(),
                            value.project(&|whole| whole.element(&Expr::usize(at)))?,
                        ))
                    })
                    .collect(),
            ),
            (_, Some(ty)) if ty.scalar().is_none() => {
                let fields = ty
                    .fields()
                    .into_iter()
                    .map(|(name, ..)| self.member(value, &name).map(|part| (name, part)));
                (Expr::bool(true), fields.collect::<Linked<_>>()?)
            }
            _ => return self.refuse(
                "a kernel cannot match this value in this way; write a constant's name in capitals",
            ),
        };
        let matched = match pattern {
            Pat::Items(_, front, back) => {
                let back = back.iter().flatten().rev().zip(parts.iter().rev());
                front
                    .iter()
                    .zip(&parts)
                    .chain(back)
                    .map(|(item, (_, part))| (item, part.clone()))
                    .collect()
            }
            Pat::Fields(_, fields) => fields
                .iter()
                .filter_map(|(name, item)| {
                    Some((item, parts.iter().find(|part| part.0 == *name)?.1.clone()))
                })
                .collect(),
            _ => Vec::new(),
        };
        Ok((is_variant, matched))
    }

    fn bound(&mut self, bound: &'a ir::Expr, like: &Expr) -> Linked<Expr> {
        if like.ty.is_wide() {
            return self
                .refuse("a kernel cannot match an integer of 128 bits; compare it in an `if`");
        }
        match &bound.kind {
            Kind::Integer(value, _) => Ok(Expr::integer(*value, like.scalar())),
            Kind::Float(digits, _) => self.float(digits, like.scalar()),
            _ => self.eval_data(bound),
        }
    }

    pub(super) fn test(&mut self, pattern: &'a Pat, value: &Value) -> Linked<Expr> {
        match pattern {
            Pat::Or(_) if let Some(case) = self.chosen(pattern) => self.test(case, value),
            Pat::Wild => Ok(Expr::bool(true)),
            Pat::Bind(_, _, inner) | Pat::Deref(inner) => self.test(inner, value),
            Pat::WithRest(items, _) => self.test(items, value),
            Pat::Equals(expected) => {
                let value = self.data(value)?;
                let expected = self.bound(expected, &value)?;
                Ok(match expected.constant() {
                    Some(wanted) if value.ty == Ty::BOOL => {
                        if wanted == 0 {
                            value.negated()
                        } else {
                            value
                        }
                    }
                    _ => equal(&value, &expected),
                })
            }
            Pat::Range { start, end, inclusive } => {
                let value = self.data(value)?;
                let bounds =
                    [(start, Binary::Ge), (end, if *inclusive { Binary::Le } else { Binary::Lt })];
                bounds.into_iter().try_fold(
                    Expr::bool(true),
                    |all, (bound, relation)| match bound {
                        Some(bound) => {
                            Ok(all.and(&value.binary(relation, &self.bound(bound, &value)?)))
                        }
                        None => Ok(all),
                    },
                )
            }
            Pat::Or(cases) => cases.iter().try_fold(Expr::bool(false), |any, case| {
                Ok(any.binary(Binary::Or, &self.test(case, value)?))
            }),
            Pat::Items(..) | Pat::Fields(..) => {
                let (is_variant, parts) = self.take_apart(pattern, value)?;
                parts
                    .iter()
                    .try_fold(is_variant, |all, (item, part)| Ok(all.and(&self.test(item, part)?)))
            }
        }
    }

    /// What the first of `cases` that matches gives to `locals`.
    fn bind_first(&mut self, cases: &'a [Pat], value: &Value, locals: &[ir::Local]) -> Linked {
        let matches =
            if cases.len() == 1 { Expr::bool(true) } else { self.test(&cases[0], value)? };
        let bound = |this: &mut Self| {
            this.bind(&cases[0], value.clone())?;
            let known = &this.frames[this.frame].locals;
            Ok(Value::Tuple(locals.iter().filter_map(|&local| known[local].clone()).collect()))
        };
        self.branch(matches, bound, |this| this.bind_first(&cases[1..], value, locals))
    }

    /// Binds the variables of a pattern that matches.
    pub(super) fn bind(&mut self, pattern: &'a Pat, value: Value) -> Linked<()> {
        match pattern {
            Pat::Or(_) if let Some(case) = self.chosen(pattern) => self.bind(case, value),
            Pat::Bind(local, passing, inner) => {
                let value = self.held(value)?;
                let binding = &self.current().unit.locals[*local];
                let key = (self.current().description.ir.as_ptr().addr(), *local);
                let value = match (passing, value) {
                    (_, value) if self.lessons.references.contains(&key) => {
                        self.borrow(value, true)?
                    }
                    // A loop's counter already has the variable's name.
                    (Passing::Value, Value::Data(counter))
                        if !binding.mutable
                            && counter.stable
                            && counter
                                .as_var()
                                .is_some_and(|var| self.program.vars[var].name == binding.name) =>
                    {
                        Value::Data(counter)
                    }
                    (Passing::Value, value) => {
                        // A struct of arrays is the same value here as a reference to it, and so are its fields.
                        let is_place = matches!(&value, Value::Data(it) if it.is_place());
                        let (first, named) = (
                            self.program.vars.len(),
                            self.named(&binding.name, value, binding.mutable)?,
                        );
                        let copy = named
                            .data()
                            .and_then(|it| it.as_var())
                            .filter(|&it| is_place && it >= first);
                        self.copies.extend(copy.map(|var| (var, key)));
                        named
                    }
                    (_, value) => self.borrow(value, *passing == Passing::Mutable)?,
                };
                self.frames[self.frame].locals[*local] = Some(value.clone());
                self.bind(inner, value)
            }
            Pat::Deref(inner) => self.bind(inner, value.dereferenced()),
            Pat::WithRest(items, rest) => {
                let Pat::Items(_, front, Some(back)) = &**items else { return Ok(()) };
                self.bind(items, value.clone())?;
                let is_copied =
                    matches!((&value, &**rest), (Value::Data(_), Pat::Bind(_, Passing::Value, _)));
                let view = self.view(value)?;
                let len = view.len().minus(&Expr::usize(front.len() + back.len()));
                let part = view.part(&Expr::usize(front.len()), len.clone());
                let value = match len.constant().filter(|_| is_copied) {
                    Some(len @ 1..) => self.tabulate(len as usize, &mut |this, at| {
                        this.element_data(&part, &at).map(Value::Data)
                    })?,
                    _ => Value::View(part),
                };
                self.bind(rest, value)
            }
            Pat::Or(cases) => {
                let mut locals = Vec::new();
                cases[0].for_each_local(&mut |local| locals.push(local));
                let values = if locals.is_empty() {
                    Value::UNIT
                } else {
                    self.bind_first(cases, &value, &locals)?
                };
                locals.iter().enumerate().try_for_each(|(at, &local)| {
                    let (binding, part) = (
                        &self.current().unit.locals[local],
                        self.member(&values, &at.to_string())?,
                    );
                    self.frames[self.frame].locals[local] =
                        Some(self.named(&binding.name, part, binding.mutable)?);
                    Ok(())
                })
            }

            Pat::Items(..) | Pat::Fields(..) => {
                let value = match value {
                    Value::Data(whole) if !whole.is_place() && whole.op != Op::Aggregate => {
                        Value::Data(self.keep("whole", whole))
                    }
                    other => other,
                };
                let holds_arrays = matches!(value, Value::Struct(_) | Value::Maybe(..));
                self.take_apart(pattern, &value)?.1.into_iter().try_for_each(|(item, part)| {
                    if holds_arrays && matches!((item, &part), (Pat::Bind(..), Value::View(_))) {
                        self.lend(&part, false);
                    }
                    self.bind(item, part)
                })
            }
            _ => Ok(()),
        }
    }
}

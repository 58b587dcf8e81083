//! Patterns: whether one matches, and what it binds.

use super::{Linked, Linker, operators::equal, values::Value};
use crate::{
    ir::{self, Binary, Kind, Passing, Pat},
    program::{Expr, Op},
    types::Ty,
};

impl<'a> Linker<'a> {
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
            Pat::Items(name, ..) => name.as_deref(),
            Pat::Fields(name, _) => Some(name.as_str()),
            _ => None,
        };
        let ty = value.data().map(|data| data.ty.clone());
        let (is_variant, parts): (_, Vec<(String, Value)>) = match (value, &ty) {
            (Value::Maybe(..), _) | (_, Some(Ty::Option(_))) => match (self.option(value)?, name) {
                ((present, _), Some("None" | "Err")) => (present.negated(), Vec::new()),
                ((present, payload), _) => (present, vec![("0".into(), payload)]),
            },
            (Value::Tuple(items), _) => (
                Expr::bool(true),
                items.iter().enumerate().map(|(at, it)| (at.to_string(), it.clone())).collect(),
            ),
            (Value::Struct(fields), _) => (
                Expr::bool(true),
                fields.iter().map(|(name, it)| (name.to_string(), it.clone())).collect(),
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
                let Some(at) = of.variants.iter().position(|variant| Some(variant.name) == name)
                else {
                    return self.refuse(format!(
                        "`{}` is not a variant of `{}`; name it as its enum does",
                        name.unwrap_or_default(),
                        of.name
                    ));
                };
                let fields =
                    of.variants[at].fields.iter().enumerate().filter_map(|(field, (name, ty))| {
                        Some((
                            name.to_string(),
                            value.project(&|whole| {
                                Expr::new(Op::Payload(at, field), vec![whole.clone()], ty.clone())
                            })?,
                        ))
                    });
                (
                    self.data(value)?
                        .tag()
                        .binary(Binary::Eq, &Expr::integer(of.variants[at].tag, of.tag)),
                    fields.collect(),
                )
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
        match &bound.kind {
            Kind::Integer(value, _) => Ok(Expr::integer(*value, like.scalar())),
            Kind::Float(digits, _) => self.float(digits, like.scalar()),
            _ => self.eval_data(bound),
        }
    }

    pub(super) fn test(&mut self, pattern: &'a Pat, value: &Value) -> Linked<Expr> {
        match pattern {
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
            Pat::Bind(local, passing, inner) => {
                let binding = &self.current().unit.locals[*local];
                let value = match (passing, value) {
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
                    (Passing::Value, value) => self.named(&binding.name, value, binding.mutable)?,
                    (_, value) => self.borrow(value, *passing == Passing::Mutable)?,
                };
                self.frames[self.frame].locals[*local] = Some(value.clone());
                self.bind(inner, value)
            }
            Pat::Deref(inner) => self.bind(inner, value.dereferenced()),
            Pat::WithRest(items, rest) => {
                let Pat::Items(_, front, Some(back)) = &**items else { return Ok(()) };
                self.bind(items, value.clone())?;
                let view = self.view(value)?;
                let len = view.len().minus(&Expr::usize(front.len() + back.len()));
                self.bind(rest, Value::View(view.part(&Expr::usize(front.len()), len)))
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
                self.take_apart(pattern, &value)?
                    .1
                    .into_iter()
                    .try_for_each(|(item, part)| self.bind(item, part))
            }
            _ => Ok(()),
        }
    }
}

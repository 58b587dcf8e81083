//! A routine that calls itself. Its body is linked once, and [becomes a loop](super::resumption) with a stack.

use super::{Instance, Linked, Linker, Stop, values::Value};
use crate::{
    ir::{Describe, Fact},
    program::{Expr, Label, Stmt},
    types::{Scalar, Ty},
};

/// What earlier attempts to link have found about one such routine.
#[derive(Clone, Default)]
pub(super) struct Recursive {
    /// The parameters that differ between its calls. The others can be anything, as each call sees the same.
    varying: Vec<usize>,
    /// Those of them that are slices, for which the first call may give a fixed array.
    slices: Vec<usize>,
    result: Option<Ty>,
}

/// The outermost call of such a routine, while its body is being linked.
#[derive(Clone)]
pub(super) struct Recursion {
    routine: usize,
    /// The arguments, of which the varying ones are variables.
    parameters: Vec<Value>,
    /// What the last call has returned, once its type is known.
    result: Option<Expr>,
    /// 0, or the number of the call after which the body is to go on.
    pub(super) resumes: Expr,
    /// The labels of the blocks that stand for its calls of itself, and assign their arguments.
    pub(super) calls: Vec<Label>,
}

impl Value {
    /// Whether both are sure to be one value, or one reference.
    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Data(a), Self::Data(b)) => a == b && a.stable,
            (Self::Ref(a, _), Self::Ref(b, _)) => a == b,
            (Self::View(a), Self::View(b)) => {
                a.is_like(b) && (&a.origin, &a.axes) == (&b.origin, &b.axes)
            }
            (Self::Tuple(a), Self::Tuple(b)) => a.iter().zip(b).all(|(a, b)| a.is_same(b)),
            (Self::Struct(a), Self::Struct(b)) => {
                a.iter().zip(b.iter()).all(|(a, b)| a.1.is_same_field(&b.1))
            }
            (Self::Maybe(a, x), Self::Maybe(b, y)) => a == b && x.is_same_field(y),
            (Self::Closure(a), Self::Closure(b)) => a == b,
            _ => false,
        }
    }

    /// The same for the fields of a struct of arrays, which are places.
    fn is_same_field(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Data(a), Self::Data(b)) if a == b) || self.is_same(other)
    }
}

impl<'a> Linker<'a> {
    /// Links a call of a routine, which may be or become part of a recursion.
    pub(super) fn enter(&mut self, describe: Describe, args: Vec<Value>) -> Linked {
        let (instance, routine) = (self.instance(describe), describe as usize);
        if let Some(at) = self.recursions.iter().position(|it| it.routine == routine) {
            return self.call_again(at, &instance.unit.name, args);
        }
        if self.calls.iter().any(|outer| std::ptr::eq(*outer, instance)) {
            let result = match instance.unit.result.map(|slot| &instance.description.facts[slot]) {
                Some(Fact::BuiltIn { result, .. }) => result.clone(),
                _ => None,
            };
            self.lessons.recursive.insert(routine, Recursive { result, ..Recursive::default() });
            return Err(Stop::Again);
        }
        match self.lessons.recursive.get(&routine).cloned() {
            Some(known) => self.recurse(routine, instance, known, args),
            None => self.expand(instance, args),
        }
    }

    fn recurse(
        &mut self,
        routine: usize,
        instance: &'a Instance,
        known: Recursive,
        args: Vec<Value>,
    ) -> Linked {
        let (name, first_array) = (&instance.unit.name, self.program.arrays.len());
        let mut parameters = Vec::new();
        for (at, arg) in args.into_iter().enumerate() {
            let varies = known.varying.contains(&at);
            let arg = if known.slices.contains(&at) { Value::View(self.view(arg)?) } else { arg };
            parameters.push(if varies {
                self.variables("argument", arg)?
            } else {
                self.settle("argument", arg)?
            });
        }
        let result = known.result.map(|ty| self.declare(name, Expr::zero(ty), true));
        let resumes = self.declare("resumes", Expr::integer(0, Scalar::U32), true);
        self.recursions.push(Recursion {
            routine,
            parameters: parameters.clone(),
            result: result.clone(),
            resumes,
            calls: Vec::new(),
        });
        let linked = self.apart(|this| {
            let args = parameters
                .into_iter()
                .map(|it| this.settle("argument", it))
                .collect::<Linked<_>>()?;
            let value = this.expand(instance, args)?;
            match &result {
                _ if !value.is_plain() => this.refuse(format!(
                    "the recursive `{name}` can return only a value; return an index"
                )),
                Some(result) => this.store(&Value::Data(result.clone()), value),
                None => {
                    let ty = this.data(&value)?.ty.clone();
                    this.lessons.recursive.entry(routine).or_default().result = Some(ty);
                    Err(Stop::Again)
                }
            }
        });
        let recursion = self.recursions.pop().expect("it was pushed above");
        let (body, Some(())) = linked? else {
            return self.refuse(format!("a kernel cannot tell what `{name}` returns; begin it with a `return` for the simplest case"));
        };
        if self.program.arrays.len() > first_array {
            return self.refuse(format!("the recursive `{name}` cannot make a vector; use a fixed array, or pass it a `&mut Vec`"));
        }
        self.recursion_as_loop(&recursion, name, body)?;
        Ok(self.returned(result))
    }

    /// Whether calls lead nowhere for now, as the type of their result is still to be learnt.
    pub(super) fn lacks_a_result(&self) -> bool {
        self.recursions.iter().any(|it| it.result.is_none())
    }

    fn returned(&mut self, result: Option<Expr>) -> Value {
        match result.filter(|it| it.ty != Ty::tuple(Vec::new())) {
            Some(result) => Value::Data(self.declare("returned", result, false)),
            None => Value::UNIT,
        }
    }

    /// A call within the recursion `at`.
    fn call_again(&mut self, at: usize, name: &str, args: Vec<Value>) -> Linked {
        let Recursion { routine, parameters, result, resumes, .. } = self.recursions[at].clone();
        let Recursive { varying, slices, .. } = self.lessons.recursive.entry(routine).or_default();
        let differing: Vec<_> = (0..args.len())
            .filter(|at| !varying.contains(at) && !parameters[*at].is_same(&args[*at]))
            .collect();
        if !differing.is_empty() {
            slices.extend(differing.iter().filter(|&&at| matches!(args[at], Value::View(_))));
            varying.extend(differing);
            return Err(Stop::Again);
        }
        // Where rustc has not told the type of the result, an attempt learns it from the paths without such a call.
        let (varying, result) = (varying.clone(), result.ok_or(Stop::Diverged)?);
        let mut stores = vec![Stmt::set(&resumes, resumes.like(0.0))];
        for at in varying {
            let arg = self.settle("argument", args[at].clone())?;
            if !parameters[at].takes(&arg) {
                return self.refuse(format!("`{name}` can pass to itself only values, parts of one array, and the references that it was given; pass an index"));
            }
            self.within(&mut stores, |this| this.store(&parameters[at], arg))?;
        }
        let label = self.label();
        self.recursions[at].calls.push(label);
        self.emit(Stmt::Block(label, stores));
        Ok(self.returned(Some(result)))
    }
}

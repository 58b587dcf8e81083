//! Gives each parameter that the schedule adds a variable, and each address among them an array.

use crate::{
    program::{Expr, Origin, Program},
    schedule::{ImplicitArg, Mapping, Variant},
    types::{Scalar, Ty},
};

impl Variant {
    /// The type of a thread's number, and of a cell's.
    pub(super) fn index_type(&self) -> Scalar {
        if self.assumptions.narrow { Scalar::U32 } else { Scalar::U64 }
    }

    /// The variable of an implicit argument, if the variant has it.
    pub(super) fn find_arg(&self, program: &Program, arg: ImplicitArg) -> Option<Expr> {
        let origin =
            Origin::Parameter(program.words + self.implicit.iter().position(|it| *it == arg)?);
        program.vars.iter().rposition(|var| var.origin == origin).map(|var| program.var(var))
    }

    pub(super) fn arg(&self, program: &Program, arg: ImplicitArg) -> Expr {
        self.find_arg(program, arg).expect("a schedule has each argument that its passes use")
    }
}

/// The name of an argument, and the type of what it points to if it is an address.
fn declaration(program: &Program, arg: ImplicitArg) -> (String, Option<Ty>) {
    use ImplicitArg::*;
    let words = Some(Ty::Scalar(Scalar::U64));
    let (name, element) = match arg {
        Extent(level) => {
            let counter = &program.vars[program.nest.levels[level].counter].name;
            return (format!("{}_extent", counter.trim_end_matches("_step")), None);
        }
        Result(at) => {
            let accumulator = &program.vars[program.reductions[at].accumulator];
            return (format!("{}_result", accumulator.name), Some(accumulator.ty.clone()));
        }
        Scratch(array) => {
            let array = &program.arrays[array];
            return (format!("{}_pool", array.name), Some(array.element.clone()));
        }
        Slots(at) => {
            return (program.appends[at].name.clone(), Some(program.appends[at].element.clone()));
        }
        Marks(at) => {
            return (format!("{}_marks", program.appends[at].name), Some(Ty::Scalar(Scalar::U8)));
        }
        Pushed(at) => return (format!("{}_pushed", program.appends[at].name), words),
        Fault => ("fault", words),
        Tiles => ("tiles", words),
        Hint => ("hint", words),
        First => ("first", words),
        Partials => ("partials", Some(Ty::Scalar(Scalar::U32))),
        Done => ("done", Some(Ty::Scalar(Scalar::U32))),
        Ticket => ("ticket", None),
        Cells => ("cells", None),
        Peel => ("peel", None),
        Chunks => ("chunks", None),
        Run => ("run", None),
        FoldRows => ("fold_rows", None),
        FoldBase => ("fold_base", None),
        FoldSlope => ("fold_slope", None),
        FoldWidth => ("fold_width", None),
    };
    (name.into(), element)
}

pub(crate) fn declare_implicit_args(program: &mut Program, variant: &Variant) {
    for (at, &arg) in variant.implicit.iter().enumerate() {
        let (name, element) = declaration(program, arg);
        let scalar = if arg.is_size() { variant.index_type() } else { Scalar::U64 };
        let var = program.add_var(&name, Ty::Scalar(scalar), false);
        program.vars[var].origin = Origin::Parameter(program.words + at);
        let is_only_read =
            arg == ImplicitArg::First && !matches!(variant.schedule.mapping, Mapping::Count { .. });
        element
            .into_iter()
            .for_each(|element| _ = program.add_implicit_array(var, element, !is_only_read));
    }
}

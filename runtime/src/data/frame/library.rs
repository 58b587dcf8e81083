//! The public functions of this crate that marked code can lend its arrays to.

#[cfg(feature = "ndarray")]
use super::{
    Argument, Call, Use,
    registry::{Callee, Found},
};
use super::{Frame, Function, Kind, kind::Class};

impl Frame<'_> {
    /// The frame of a function of this crate that marked code can lend to, which has two parameters.
    pub(crate) fn of_library(function: &'static Function) -> Self {
        fn borrow() -> Kind {
            Kind { is_borrow: true, name: "", ..Kind::of::<()>(Class::Struct) }
        }
        Frame::new(function, 0, &[borrow, borrow, borrow], None)
    }

    /// Whether `callee`, the second argument of a function of this crate, is marked.
    #[cfg(feature = "ndarray")]
    pub(crate) fn is_marked_second(&self, callee: Callee) -> bool {
        matches!(super::registry::find(callee), Found::Marked(_))
            || self.is_marked_closure(Argument::Bare(1))
    }

    /// Lends the third place to that callee, which must be called next.
    #[cfg(feature = "ndarray")]
    pub(crate) fn lend_to_second(&self, callee: Callee) {
        static CALL: Call = Call::new(0, "", Use::WRITE, &[Argument::Unique(2)], false);
        match super::registry::find(callee) {
            Found::Marked(function) => self.lend(&CALL, Some(function)),
            _ => self.lend(&CALL, None),
        }
    }
}

/// Declares `FUNCTION`, the table of a public function of this crate that marked code can lend its
/// arguments to. It stands inside that function. Its third place is a variable of its own, for what
/// it lends in turn.
macro_rules! library_function {
    ($name:literal, $parameters:literal) => {
        static FUNCTION: $crate::data::Function = {
            use $crate::data::{Entry, Function, Origin, Parameter, Step, Variable};
            Function {
                site: $crate::site::Site { file: "", line: 0, name: $name },
                entry: Entry::Always,
                returns_view: false,
                parameters: &[Parameter::Reference; $parameters],
                variables: &[
                    Variable::of_library(0, &[Origin::Parameter(0, true)]),
                    Variable::of_library(1, &[Origin::Parameter(1, true)]),
                    Variable::of_library(2, &[Origin::Library]),
                ],
                places: &[Step::Variable(0), Step::Variable(1), Step::Variable(2)],
                calls: &[],
                links: &[],
                takes: &[],
                unfollowed: &[],
                overlaid: &[],
            }
        };
        fn inner() {}
        inventory::submit!($crate::data::Marked {
            function: &FUNCTION,
            inner_path: || std::any::type_name_of_val(&inner),
            address: || None,
        });
    };
}
pub(crate) use library_function;

//! Stands in for rustc and the runtime. Every value is a `usize`, and a capture's name gives its shape.

use offload_kernels_gen::{
    ir::{Description, Fact, Profile},
    link::{Placement, link},
    program::Program,
    syntax::{Directive, Errors, Surroundings, lower_loop},
    types::{Rank, Shape, Ty},
};
use std::cell::RefCell;

thread_local! {
    /// The IR, whether overflow is checked, and which facts are types.
    static LOWERED: RefCell<(&'static [u8], bool, Vec<bool>)> = RefCell::default();
}

fn describe() -> Description {
    LOWERED.with_borrow(|(ir, debug, types)| {
        let fact = |&is_type: &bool| match is_type {
            true => Fact::Type(Ty::USIZE),
            false => Fact::Primitive,
        };
        let profile = Profile { overflow_checks: *debug, ..Profile::default() };
        Description {
            ir,
            file: "",
            profile,
            facts: types.iter().map(fact).collect(),
            is_hidden: false,
        }
    })
}

fn shape(name: &str) -> Shape {
    match name {
        "grid" => Shape::Array { element: Ty::USIZE, rank: Rank::Strided(2) },
        "line" | "table" => Shape::Array { element: Ty::USIZE, rank: Rank::Slice },
        _ => Shape::Value(Ty::USIZE),
    }
}

pub(crate) fn surroundings() -> Surroundings {
    Surroundings { runtime: quote::quote!(::offload::__private), ..Default::default() }
}

/// A linked loop.
pub(crate) struct Linked {
    pub(crate) program: Program,
    captures: Vec<String>,
}

/// Links a loop, or gives the errors of its build.
pub(crate) fn build(clauses: &str, source: &str, debug: bool) -> Result<Linked, String> {
    let (mut errors, nest) = (Errors::default(), syn::parse_str(source).unwrap());
    let directive = Directive::parse(clauses.parse().unwrap(), &mut errors);
    let lowered =
        lower_loop((&nest, None), &directive, "nest".into(), &surroundings(), &mut errors);
    let lowered = lowered.ok_or_else(|| errors.into_tokens().to_string())?;
    // A long block adds its facts from within the typed copy, in the same order.
    let typed = lowered.questions.typed.to_string();
    let mut grouped = typed.split("add_fact (").skip(1);
    let types = lowered.questions.facts.iter().map(|fact| {
        let fact = fact.to_string();
        let code = if fact.contains("add_fact (") { &fact } else { grouped.next().unwrap() };
        let question = code.split(" ;").next().unwrap();
        question.ends_with("ty ())") || question.ends_with("element ())")
    });
    LOWERED.set((lowered.unit.encode().leak(), debug, types.collect()));
    let captures = lowered.unit.clauses.captures;
    let shapes: Vec<_> = captures.iter().map(|name| shape(name)).collect();
    let program = link(describe, &shapes, &Placement::default());
    Ok(Linked { program: program.unwrap_or_else(|why| panic!("{why:?}\n{source}")), captures })
}

impl Linked {
    /// The words of a launch, given those of each capture.
    pub(crate) fn words(&self, of: impl Fn(&str) -> Vec<u64>) -> Vec<u64> {
        let used = self.program.inputs.iter().zip(&self.captures).filter(|it| it.0.word.is_some());
        used.flat_map(|(_, name)| of(name)).collect()
    }
}

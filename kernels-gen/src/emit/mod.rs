//! Prints a program that the passes have lowered as CUDA C++. The same input gives the same bytes.
//!
//! It knows how each thing is spelt, and decides nothing else.

mod expr;
mod names;
mod parameters;
mod prelude;
mod primitives;
mod sorting;
mod stmt;
mod types;

use crate::{
    program::{Origin, Program},
    schedule::{Mapping, Variant},
    target::MAX_STATIC_BYTES,
    target::PARAMETER_WORDS,
    types::Ty,
};
use names::Names;
pub use prelude::{assigning_kernel, compacting_kernel};
pub use sorting::RadixSort;

/// The words of a launch that one parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// The first.
    pub word: usize,
    /// How many.
    pub words: usize,
}

/// A kernel's text, and what its launcher must know.
#[derive(Clone, Debug)]
pub struct Text {
    /// The name of its function.
    pub name: String,
    /// A whole translation unit.
    pub source: String,
    /// Its parameters. A merged kernel's last is the batch, which follows all other words.
    pub parameters: Vec<Parameter>,
    /// How many launches a merged kernel's batch holds.
    pub capacity: usize,
    /// Whether its threads meet at barriers or shuffles.
    pub cooperative: bool,
    /// Whether it begins by waiting for the kernel before it, on a GPU that can start it sooner.
    pub starts_early: bool,
    /// Its dynamic shared memory in bytes.
    pub shared_bytes: u32,
}

/// What there is to print.
pub(crate) struct Kernel<'a> {
    /// Its body is all that a thread does, and a jump to the nest's label ends the thread.
    pub(crate) program: Program,
    pub(crate) variant: &'a Variant,
    /// If there are any, the kernel runs a batch of launches that differ in these.
    pub(crate) varying: &'a [Parameter],
}

struct Emitter<'a> {
    program: &'a Program,
    variant: &'a Variant,
    names: Names,
    var_names: Vec<Option<String>>,
    types: Vec<(Ty, String)>,
    /// What stands at file scope: types and tables.
    definitions: Vec<String>,
    lines: Vec<String>,
    targets: Vec<stmt::Target>,
    cooperative: bool,
}

pub(crate) fn emit(Kernel { program, variant, varying }: &Kernel) -> Text {
    let mut emitter = Emitter {
        program,
        variant,
        names: Names::default(),
        var_names: vec![None; program.vars.len()],
        types: Vec::new(),
        definitions: Vec::new(),
        lines: Vec::new(),
        targets: Vec::new(),
        cooperative: false,
    };
    emitter.kernel(varying)
}

impl Emitter<'_> {
    /// The lines that tell the compiler how the arrays are aligned.
    fn promises(&self) -> Vec<String> {
        let assumptions = &self.variant.assumptions;
        let promises = [("aligned", &assumptions.aligned), ("packed", &assumptions.packed)];
        let each = promises.iter().flat_map(|(how, arrays)| arrays.iter().map(move |it| (how, it)));
        let lines = each.filter_map(|(how, &array)| {
            let var = self.program.arrays[array].pointer?;
            let is_parameter = matches!(self.program.vars[var].origin, Origin::Parameter(_));
            let name = self.var_names[var].as_ref().filter(|_| is_parameter)?;
            Some(format!("{name} = rs::{how}({name});"))
        });
        lines.collect()
    }

    fn kernel(&mut self, varying: &[Parameter]) -> Text {
        let (program, schedule) = (self.program, &self.variant.schedule);
        let suffix = match schedule.mapping {
            Mapping::Count { .. } => "_count",
            _ if !varying.is_empty() => "_merged",
            _ => "",
        };
        let name = self.names.kernel(&format!("{}{suffix}", program.name));
        self.block(&program.nest.body);
        let mut body = [self.promises(), std::mem::take(&mut self.lines)].concat();
        let mut declared = self.parameters();
        let fixed: usize = declared.iter().map(|declared| declared.parameter.words).sum();
        let each = varying.iter().map(|it| it.words).sum();
        let capacity = PARAMETER_WORDS.saturating_sub(fixed).checked_div(each).unwrap_or(1).max(1);
        if !varying.is_empty() {
            body.splice(..0, self.merge(&mut declared, varying, capacity));
        }
        let starts_early = schedule.starts_early && varying.is_empty();
        if starts_early {
            let arrays: Vec<_> = declared.iter().filter_map(|it| it.restricted_name()).collect();
            body.insert(0, format!("rs::await_last_kernel({});", arrays.join(", ")));
        }
        let interleaved =
            program.vars.iter().filter(|var| matches!(var.origin, Origin::Interleaved(_)));
        let private: usize = interleaved.map(|var| var.ty.size().next_multiple_of(8)).sum();
        let shared = program.vars.iter().filter(|var| var.origin == Origin::Shared);
        let large = shared.map(|var| var.ty.size() as u64).find(|&it| it > MAX_STATIC_BYTES);
        let shared_bytes = private as u32 * schedule.threads + large.unwrap_or(0) as u32;
        self.definitions
            .extend((shared_bytes > 0).then(|| "extern __shared__ u64 shared_pool[];\n".into()));

        let mut text: String =
            self.definitions.iter().map(|definition| format!("\n{definition}")).collect();
        let parameters: Vec<String> = declared.iter().map(|it| format!("\n    {it}")).collect();
        text += &format!(
            "\nextern \"C\" __global__ void __launch_bounds__({}{}) {name}({}) {{\n",
            schedule.threads,
            schedule.min_blocks.map_or(String::new(), |blocks| format!(", {blocks}")),
            parameters.join(",")
        );
        text.extend(body.iter().map(|line| format!("  {line}\n")));
        text += "}\n";
        Text {
            name,
            source: prelude::needed_by(&text) + &text,
            parameters: declared.iter().map(|declared| declared.parameter).collect(),
            capacity,
            cooperative: self.cooperative,
            starts_early,
            shared_bytes,
        }
    }
}

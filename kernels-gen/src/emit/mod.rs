//! Writes one variant of a program as CUDA C++. The same input gives the same bytes.

mod expr;
mod loops;
mod mapping;
mod names;
mod parameters;
mod prelude;
mod reduce;
mod stmt;
mod tally;
mod tile;
mod types;
mod workarounds;

use crate::{
    program::{Label, Origin, Program},
    schedule::{Extra, Mapping, Variant, specialise},
    types::Ty,
};
use names::Names;
pub use prelude::assigning_kernel;

/// Where the blocks' shares start in [`Extra::Partials`], in bytes.
pub const PARTIALS_OFFSET: usize = 256;
/// The words that the parameters of one kernel can take.
const PARAMETER_WORDS: usize = 500;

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
    /// Its dynamic shared memory in bytes.
    pub shared_bytes: u32,
}

struct Emitter {
    program: Program,
    variant: Variant,
    extras: Vec<Extra>,
    names: Names,
    var_names: Vec<Option<String>>,
    types: Vec<(Ty, String)>,
    /// What stands at file scope: types and tables.
    definitions: Vec<String>,
    /// The schedule's parameters that have been named.
    declared: Vec<parameters::Declared>,
    lines: Vec<String>,
    targets: Vec<stmt::Target>,
    /// The name of a thread's place in its warp, if a warp shares each iteration.
    lane: Option<String>,
    /// The `vector` loop that is being written, and the name of its flag for a failed check.
    vector_loop: Option<(Label, String)>,
    /// The current iteration's position in the serial order.
    position: String,
    /// The name of the counter of a tile's first point.
    tile_start: String,
    /// Whether a failed check only ends the iteration, as it will be made again.
    silent: bool,
    separation: workarounds::Separation,
}

/// The kernel for `variant`, whose launches carry `extras`.
///
/// If there are `varying` parameters, it runs a batch of launches that differ in those.
pub fn emit(program: &Program, variant: &Variant, extras: &[Extra], varying: &[Parameter]) -> Text {
    let program = specialise(program, variant);
    let mut emitter = Emitter {
        separation: workarounds::separation(&program),
        var_names: vec![None; program.vars.len()],
        program,
        variant: variant.clone(),
        extras: extras.to_vec(),
        names: Names::default(),
        types: Vec::new(),
        definitions: Vec::new(),
        declared: Vec::new(),
        lines: Vec::new(),
        targets: Vec::new(),
        lane: None,
        vector_loop: None,
        position: String::new(),
        tile_start: String::new(),
        silent: false,
    };
    emitter.kernel(varying)
}

impl Emitter {
    fn kernel(&mut self, varying: &[Parameter]) -> Text {
        let suffix = match self.variant.mapping {
            Mapping::Count { .. } => "_count",
            _ if !varying.is_empty() => "_merged",
            _ => "",
        };
        let name = self.names.kernel(&format!("{}{suffix}", self.program.name));
        self.mapping();
        let mut body = std::mem::take(&mut self.lines);
        let promises = [("aligned", &self.variant.aligned), ("packed", &self.variant.packed)];
        let promises =
            promises.iter().flat_map(|(how, arrays)| arrays.iter().map(move |it| (how, it)));
        let promises = promises.filter_map(|(how, &array)| {
            let var = self.program.arrays[array].pointer?;
            let is_parameter = matches!(self.program.vars[var].origin, Origin::Parameter(_));
            let name = self.var_names[var].as_ref().filter(|_| is_parameter)?;
            Some(format!("{name} = rs::{how}({name});"))
        });
        body.splice(..0, promises);
        let mut declared = self.parameters();
        let fixed: usize = declared.iter().map(|declared| declared.parameter.words).sum();
        let capacity = PARAMETER_WORDS
            .saturating_sub(fixed)
            .checked_div(varying.iter().map(|it| it.words).sum())
            .unwrap_or(1)
            .max(1);
        if !varying.is_empty() {
            body.splice(..0, self.merge(&mut declared, varying, capacity));
        }
        let private: usize = self
            .variant
            .in_shared
            .iter()
            .map(|&var| self.program.vars[var].ty.size().next_multiple_of(8))
            .sum();
        self.definitions
            .extend((private > 0).then(|| "extern __shared__ u64 shared_pool[];\n".into()));

        let mut text: String =
            self.definitions.iter().map(|definition| format!("\n{definition}")).collect();
        let parameters: Vec<String> =
            declared.iter().map(|it| format!("\n    {} {}", it.ty, it.name)).collect();
        text += &format!(
            "\nextern \"C\" __global__ void __launch_bounds__({}{}) {name}({}) {{\n",
            self.variant.threads,
            self.variant.resident.map_or(String::new(), |blocks| format!(", {blocks}")),
            parameters.join(",")
        );
        text.extend(body.iter().map(|line| format!("  {line}\n")));
        text += "}\n";
        let (prelude, cooperative) = prelude::needed_by(&text);
        let parameters = declared.iter().map(|declared| declared.parameter).collect();
        Text {
            name,
            source: prelude + &text,
            parameters,
            capacity,
            cooperative,
            shared_bytes: private as u32 * self.variant.threads,
        }
    }
}

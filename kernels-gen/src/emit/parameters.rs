//! A kernel's parameters, and where a merged kernel finds those that differ from launch to launch.

use super::{Emitter, Parameter, workarounds::Separation};
use crate::{
    program::{Origin, VarId},
    schedule::{Extra, Mapping},
};

/// A parameter with its C++ type and name.
pub(super) struct Declared {
    pub(super) parameter: Parameter,
    pub(super) ty: String,
    pub(super) name: String,
}

impl Emitter {
    /// The name of a parameter that the schedule adds, which is then passed.
    pub(super) fn extra(&mut self, extra: Extra) -> String {
        let word = self.program.words
            + self
                .extras
                .iter()
                .position(|known| *known == extra)
                .expect("the schedule has each parameter that its mapping uses");
        if !self.declared.iter().any(|known| known.parameter.word == word) {
            let (ty, name) = self.extra_declaration(extra);
            self.declared.push(Declared {
                parameter: Parameter { word, words: 1 },
                ty,
                name: self.names.fresh(&name),
            });
        }
        self.declared
            .iter()
            .find(|known| known.parameter.word == word)
            .map(|known| known.name.clone())
            .unwrap_or_default()
    }

    fn variable_type(&mut self, var: VarId) -> String {
        let (array, ty) = (
            self.program.arrays.iter().find(|array| array.pointer == Some(var)).cloned(),
            self.program.vars[var].ty.clone(),
        );
        match array {
            // The threads of a warp pass values through written arrays, which `__restrict__` would deny.
            Some(array) if array.written && self.program.nest.has_vector_loop() => {
                format!("{}*", self.ty(&array.element))
            }
            Some(array) if array.written => format!("{}* __restrict__", self.ty(&array.element)),
            Some(array) if self.separation == Separation::Uncached => {
                format!("const {}*", self.ty(&array.element))
            }
            Some(array) => format!("const {}* __restrict__", self.ty(&array.element)),
            None if self.variant.narrow
                && self.program.arrays.iter().any(|array| array.strides.contains(&var)) =>
            {
                "int".into()
            }
            None if ty.size() > 16 => format!("const __grid_constant__ {}", self.ty(&ty)),
            None => self.ty(&ty),
        }
    }

    /// The parameters that the kernel's text has named, in the order of their words.
    pub(super) fn parameters(&mut self) -> Vec<Declared> {
        let mut declared = std::mem::take(&mut self.declared);
        for var in 0..self.program.vars.len() {
            if let (Origin::Parameter(word), Some(name)) =
                (self.program.vars[var].origin.clone(), self.var_names[var].clone())
            {
                let words = self.program.vars[var].ty.size().div_ceil(8);
                declared.push(Declared {
                    parameter: Parameter { word, words },
                    ty: self.variable_type(var),
                    name,
                });
            }
        }
        declared.sort_by_key(|declared| declared.parameter.word);
        declared
    }

    /// Moves the parameters that start at the words `varying` into a batch, of which `blockIdx.y` picks one entry.
    pub(super) fn merge(
        &mut self,
        declared: &mut Vec<Declared>,
        varying: &[Parameter],
        capacity: usize,
    ) -> Vec<String> {
        let [launch_type, batch] = ["Launch", "batch"].map(|name| self.names.fresh(name));
        let (mut fields, mut lines) = (String::new(), Vec::new());
        for Declared { ty, name, .. } in
            declared.extract_if(.., |declared| varying.contains(&declared.parameter))
        {
            let ty = ty.replace("const __grid_constant__ ", "");
            fields += &format!("  alignas(8) {} {name};\n", ty.replace(" __restrict__", ""));
            lines.push(format!("{ty} {name} = {batch}[blockIdx.y].{name};"));
        }
        self.definitions.push(format!("// What differs between the launches that are merged.\nstruct {launch_type} {{\n{fields}}};\n"));
        let parameter = Parameter {
            word: self.program.words + self.extras.len(),
            words: capacity * varying.iter().map(|it| it.words).sum::<usize>(),
        };
        declared.push(Declared {
            parameter,
            ty: format!("const __grid_constant__ rs::Array<{launch_type}, {capacity}>"),
            name: batch,
        });
        lines
    }

    /// The type and the name of a parameter that the schedule adds.
    fn extra_declaration(&mut self, extra: Extra) -> (String, String) {
        let counter = |this: &Self, level: usize| {
            this.program.vars[this.program.nest.levels[level].counter]
                .name
                .trim_end_matches("_step")
                .to_owned()
        };
        let index = self.index_type().to_owned();
        match extra {
            Extra::Fault => ("rs::Fault*".into(), "fault".into()),
            Extra::Ticket => ("u64".into(), "ticket".into()),
            Extra::Extent(level) => (index, format!("{}_extent", counter(self, level))),
            Extra::Cells => (index, "cells".into()),
            Extra::Lead => (index, "lead".into()),
            Extra::FoldRows => (index, "fold_rows".into()),
            Extra::FoldWidth => (index, "fold_width".into()),
            Extra::FoldBase => ("int".into(), "fold_base".into()),
            Extra::FoldSlope => ("int".into(), "fold_slope".into()),
            Extra::Partials => ("u32*".into(), "partials".into()),
            Extra::Tiles => ("u64*".into(), "tiles".into()),
            Extra::Hint => ("u64*".into(), "hint".into()),
            Extra::First if matches!(self.variant.mapping, Mapping::Count { .. }) => {
                ("u64*".into(), "first".into())
            }
            Extra::First => ("const u64* __restrict__".into(), "first".into()),
            Extra::Result(at) => {
                let accumulator =
                    self.program.vars[self.program.reductions[at].accumulator].clone();
                (format!("{}*", self.ty(&accumulator.ty)), format!("{}_result", accumulator.name))
            }
            Extra::Scratch(array) => {
                let array = self.program.arrays[array].clone();
                (
                    format!("{}* __restrict__", self.ty(&array.element)),
                    format!("{}_pool", array.name),
                )
            }
            Extra::Records(at) => {
                let append = self.program.appends[at].clone();
                (format!("rs::Pushed<{}>*", self.ty(&append.element)), append.name)
            }
            Extra::Pushed(at) => {
                ("u64*".into(), format!("{}_pushed", self.program.appends[at].name))
            }
        }
    }
}

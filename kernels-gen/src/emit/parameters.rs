//! A kernel's parameters, and where a merged kernel finds those that differ from launch to launch.

use super::{Emitter, Parameter};
use crate::program::{Array, Home, Origin, Separation, VarId};
use std::fmt;

/// A parameter with its C++ type and name.
pub(super) struct Declared {
    pub(super) parameter: Parameter,
    ty: String,
    name: String,
    is_restricted: bool,
    /// Whether its type needs more alignment than a word has.
    is_overaligned: bool,
}

impl Declared {
    /// Its name, if the compiler takes it that only this kernel changes its array.
    pub(super) fn restricted_name(&self) -> Option<&str> {
        self.is_restricted.then_some(&self.name)
    }

    fn restriction(&self) -> &'static str {
        if self.is_restricted { " __restrict__" } else { "" }
    }
}

impl fmt::Display for Declared {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        // A thread would copy a larger one to its own memory before it subscripts it.
        let place = if self.parameter.words > 2 { "const __grid_constant__ " } else { "" };
        write!(out, "{place}{}{} {}", self.ty, self.restriction(), self.name)
    }
}

impl<'a> Emitter<'a> {
    /// The array whose address a variable holds.
    pub(super) fn array_at(&self, var: VarId) -> Option<&'a Array> {
        self.program.arrays.iter().find(|array| array.pointer == Some(var))
    }

    pub(super) fn variable_type(&mut self, var: VarId) -> String {
        let is_stride = || self.program.arrays.iter().any(|array| array.strides.contains(&var));
        match self.array_at(var) {
            Some(array) => {
                let is_written = array.written || matches!(array.home, Home::Scratch(_));
                format!("{}{}*", if is_written { "" } else { "const " }, self.ty(&array.element))
            }
            None if self.variant.assumptions.narrow && is_stride() => "int".into(),
            None => self.ty(&self.program.vars[var].ty),
        }
    }

    /// Whether the compiler may take it that nothing but this thread's own stores changes an array.
    fn is_restricted(&self, array: &Array) -> bool {
        match array.written {
            true => array.home != Home::Implicit && self.variant.schedule.sharing.is_none(),
            false => self.program.separation != Separation::Uncached,
        }
    }

    /// The parameters that the kernel's text has named, in the order of their words.
    pub(super) fn parameters(&mut self) -> Vec<Declared> {
        let mut declared = Vec::new();
        for (id, var) in self.program.vars.iter().enumerate() {
            if let (&Origin::Parameter(word), Some(name)) =
                (&var.origin, self.var_names[id].clone())
            {
                let parameter = Parameter { word, words: var.ty.size().div_ceil(8) };
                let is_restricted =
                    self.array_at(id).is_some_and(|array| self.is_restricted(array));
                declared.push(Declared {
                    parameter,
                    ty: self.variable_type(id),
                    name,
                    is_restricted,
                    is_overaligned: var.ty.align() > 8,
                });
            }
        }
        declared.sort_by_key(|declared| declared.parameter.word);
        declared
    }

    /// Moves the parameters `varying` into a batch, of which `blockIdx.y` picks one entry.
    pub(super) fn merge(
        &mut self,
        declared: &mut Vec<Declared>,
        varying: &[Parameter],
        capacity: usize,
    ) -> Vec<String> {
        let [launch_type, batch] = ["Launch", "batch"].map(|name| self.names.fresh(name));
        let (mut fields, mut lines) = (String::new(), Vec::new());
        for it in declared.extract_if(.., |declared| varying.contains(&declared.parameter)) {
            let Declared { ty, name, .. } = &it;
            let own = format!("{batch}[blockIdx.y].{name}");
            // The host packs an entry word by word, so it must have no gaps.
            if it.is_overaligned {
                fields += &format!("  u64 {name}[{}];\n", it.parameter.words);
                lines.push(format!("{ty} {name};"));
                lines.push(format!("memcpy(&{name}, {own}, sizeof({name}));"));
            } else {
                fields += &format!("  alignas(8) {ty} {name};\n");
                lines.push(format!("{ty}{} {name} = {own};", it.restriction()));
            }
        }
        self.definitions.push(format!("// What differs between the launches that are merged.\nstruct {launch_type} {{\n{fields}}};\n"));
        let parameter = Parameter {
            word: self.program.words + self.variant.implicit.len(),
            words: capacity * varying.iter().map(|it| it.words).sum::<usize>(),
        };
        let ty = format!("rs::Array<{launch_type}, {capacity}>");
        declared.push(Declared {
            parameter,
            ty,
            name: batch,
            is_restricted: false,
            is_overaligned: false,
        });
        lines
    }
}

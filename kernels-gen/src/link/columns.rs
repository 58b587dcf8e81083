//! Stores to the values that lie beside arrays or host-only fields in the entries of a table.
//!
//! A table's descriptors never change. So a value that the loop writes becomes a *column*: an array with
//! one element for each entry, which the launch gathers and scatters.

use super::{Linked, Linker, Stop, values::Memory};
use crate::{
    program::{ArrayId, Column, Expr, Home, InputKind, Op},
    types::{Scalar, Ty},
};

impl Linker<'_> {
    /// Learns that `place`, which lies in a descriptor of `table`, must be a column.
    pub(super) fn write_entry(&mut self, table: ArrayId, mut place: &Expr) -> Linked<()> {
        while place.is_projection() && place.args[0].is_projection() {
            place = &place.args[0];
        }
        let is_its =
            |kind: &InputKind| matches!(*kind, InputKind::Table { array, .. } if array == table);
        match (self.program.inputs.iter().position(|it| is_its(&it.kind)), &place.op) {
            (Some(input), &Op::Field(part)) if !self.lessons.columns.contains(&(input, part)) => {
                self.lessons.columns.push((input, part));
                Err(Stop::Again)
            }
            _ => {
                let name = &self.program.arrays[table].name;
                Err(self.as_written(&format!("a kernel can write the values in `{name}` only if they are fields of structs that own an array or text, in one `Vec`; keep them in an array of their own")))
            }
        }
    }

    pub(super) fn add_column(
        &mut self,
        (table, input): (usize, usize),
        name: &str,
        ty: &Ty,
    ) -> ArrayId {
        let array = self.add_array(name, ty.clone(), Home::Captured);
        self.program.arrays[array].required = false;
        self.program.columns.push(Column { table, input, array });
        array
    }

    /// The element of a column for the entry with this subscript.
    pub(super) fn column_element(&mut self, array: ArrayId, entry: &[Expr]) -> Expr {
        let base = self.program.arrays[array].pointer.expect("the inputs have been declared");
        let memory = Memory {
            array,
            base: self.program.var(base),
            entries: Vec::new(),
            strides: vec![Expr::integer(1, Scalar::Isize)],
            host_strides: Vec::new(),
        };
        self.load(&memory, entry.into())
    }
}

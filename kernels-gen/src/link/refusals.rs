//! How the linker gives up: with a fault, or with a warning and a loop that runs as written.

use super::{
    Linked, Linker, Refusal, Stop,
    values::{Store, Value, View},
};
use crate::types::{Shape, Ty};

/// What a loop says that runs as written.
pub(super) fn warning(file: &str, line: u32, reason: &str) -> String {
    format!("offload: warning: {file}:{line}: this loop runs as written, on the host, as {reason}")
}

impl Linker<'_> {
    /// `value`, unless no kernel can hold its type.
    pub(super) fn held(&self, value: Value) -> Linked {
        let ty = match &value {
            Value::Data(data) | Value::Ref(data, _) => &data.ty,
            Value::View(View { store: Store::Memory(it), .. }) => {
                &self.program.arrays[it.array].element
            }
            _ => return Ok(value),
        };
        self.holdable(ty).map(|()| value)
    }

    pub(super) fn holdable(&self, ty: &Ty) -> Linked<()> {
        let Some(path) = ty.opaque_part() else { return Ok(()) };
        Err(self.as_written(&match path {
            Shape::CLOSURE => "no kernel can call a closure that it is given; write that in the call, in a marked function, with only what a kernel can hold".into(),
            _ if ["alloc::", "core::", "std::", "&"].iter().any(|it| path.starts_with(it)) => {
                format!("no kernel can hold a `{path}` as a value; use numbers, indices, fixed arrays and structs of them")
            }
            _ if path.contains("<'") => {
                format!("no kernel can hold a `{path}`, which borrows; keep an index or a copy in it, and derive `offload::DeviceCopy`")
            }
            _ if path.starts_with(['[', '(']) || path.contains('<') => {
                format!("generic code finds a `{path}` only through a bound; bound its parameter by `offload::DeviceCopy` or `offload::DeviceData`, whichever the type has")
            }
            _ => format!("no kernel can hold a `{path}` as a value; that needs `offload::DeviceCopy`, or `offload::DeviceData` on a struct of up to 256 bytes with no array and no text"),
        }))
    }

    /// Gives up this instance of the loop, which then runs as written.
    pub(super) fn as_written(&self, reason: &str) -> Stop {
        let file = self.current().description.file;
        Stop::Refusal(Refusal::OpaqueType(warning(file, self.line, reason)))
    }

    pub(super) fn located(&self, reason: &str) -> String {
        format!("offload: {}:{}: {reason}", self.current().description.file, self.line)
    }

    pub(super) fn refuse<T>(&self, reason: impl AsRef<str>) -> Linked<T> {
        Err(Stop::Refusal(Refusal::Fault(self.located(reason.as_ref()))))
    }
}

//! Device memory: the pool, the present table, data regions, and the calls that move or assign arrays.

mod assign;
mod layout;
mod lend;
mod motion;
mod pool;
mod region;
mod table;
#[cfg(test)]
mod tests;
mod unmap;
mod update;

#[cfg(feature = "ndarray")]
pub(crate) use assign::bytes_of;
pub(crate) use assign::{Assign, copy_fields, fill_on_host};
pub use assign::{copy, fill};
pub use lend::{RawArray, host_data};
pub(crate) use pool::{Buffer, Pool};
pub(crate) use region::has_open_region;
pub use region::{Clause, Motion, Region};
pub(crate) use table::{DeviceArray, Mapping, Presence, Slot, Table};
pub use update::{Array, update_device, update_host};

use crate::{capture::HostArray, context::State, field::route_field};
use std::{fmt, panic::Location};

/// A directive in the user's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// Its file.
    pub file: &'static str,
    /// Its line.
    pub line: u32,
    /// Its name in profiles.
    pub name: &'static str,
}

impl Site {
    /// The user's call of the function `name`.
    #[track_caller]
    pub(crate) fn of_caller(name: &'static str) -> Self {
        let caller = Location::caller();
        Self { file: caller.file(), line: caller.line(), name }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

impl State {
    /// Looks an array up in the present table. On `cpu` its copy is the array itself.
    #[inline(always)]
    pub(crate) fn find(&self, array: &HostArray) -> Presence {
        self.table.find(array)
    }

    /// Notes that a launch writes the array. It changes the version, and tells a region that it has
    /// results to lose.
    #[inline]
    pub(crate) fn mark_written(&mut self, array: &DeviceArray) {
        self.table.mark_written(array.slot, true);
    }

    /// Why `array`, which is `Presence::Partial`, cannot be used.
    #[cold]
    pub(crate) fn partial_message(&self, array: &HostArray, name: &str, site: &Site) -> String {
        let other = self.table.overlapping(array).map_or_else(String::new, |other| {
            format!(
                ": it overlaps `{}`, mapped at {}, without lying inside it",
                other.name, other.site
            )
        });
        format!(
            "offload: {site}: `{name}` is only partly present{other}; map the whole array in the \
             outer region, and do not reallocate it there"
        )
    }
}

/// Why an array that had to be present cannot be used.
#[cold]
pub(crate) fn absent_message(name: &str, site: &Site) -> String {
    format!(
        "offload: {site}: `{name}` is not present on the device; map it in an enclosing region, \
         such as `#[offload(data, copy(..))]`"
    )
}

/// What is about to be done with a `Field`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Request {
    /// A region names it.
    Enter(Motion),
    UpdateHost,
    UpdateDevice,
    /// It is the source of `copy`.
    Read,
    /// It is the target of `fill` or `copy`.
    Overwrite,
    /// It is lent by `host_data`.
    Lend,
}

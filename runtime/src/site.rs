//! A place in the user's source, as messages and profiles name it.

use std::{fmt, panic::Location};

/// A directive, or a call of this crate, in the user's source.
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

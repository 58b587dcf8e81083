//! The state of rayon's `map_init` and `for_each_init`, of which a kernel gives each item its own.
//!
//! Rayon allows that, and scratch memory never shows it. A generator of random numbers would give
//! each item the same number, though.

use super::{Linked, Linker};
use crate::program::{Stmt, each_stmt, flow};
use std::collections::HashSet;

impl Linker<'_> {
    /// Gives up a chain that changes a state, and starts by reading it.
    pub(super) fn review_states(&self) -> Linked<()> {
        let body = &self.program.nest.body;
        for &state in self.states.iter().filter(|it| flow::assigned(&[body]).contains(it)) {
            let (own, mut is_scratch) = (HashSet::from([state]), None);
            each_stmt(body, &mut |stmt| match stmt {
                _ if is_scratch.is_some() || !flow::uses(stmt, &own) => {}
                Stmt::Assign(_, value) => is_scratch = Some(!flow::mentions(value, &own)),
                _ => is_scratch = Some(false),
            });
            if is_scratch == Some(false) {
                return Err(self.as_written("it hands a state on from item to item; make the state inside the closure, and seed it from the item"));
            }
        }
        Ok(())
    }
}

//! A device's memory: the pool, the copies of host arrays that live there, and transfers.

mod assign;
mod coherence;
mod holder;
mod layout;
mod pins;
mod pool;
mod present;
mod residency;
mod resident;
mod sort;
mod spans;
#[cfg(test)]
mod tests;
mod transfers;

pub(crate) use assign::{
    Assigned, bytes_of, copy_fields, copy_on_host, fill_on_host, first_element,
};
pub(crate) use coherence::Access;
pub(crate) use holder::{FieldName, FieldPath, Holder};
pub(crate) use layout::{is_dense, span};
pub(crate) use pool::Buffer;
pub(crate) use present::{Presence, PresentTable, absent_message};
pub(crate) use residency::{Blank, Borrower, HOLDING, Leaving, epoch, new_epoch};
pub(crate) use resident::{DeviceArray, Resident};
pub(crate) use sort::{Sort, Values};
pub(crate) use spans::Slot;

use crate::{driver::Driver, queue::Queue, transfer::Engine};

/// All that only a device with its own memory has. It is used under the device's lock.
pub(crate) struct Memory {
    pub driver: &'static dyn Driver,
    /// That of its context.
    pub index: usize,
    pub engine: Engine,
    pub queue: Queue,
    pub present: PresentTable,
    pool: pool::Pool,
    residents: spans::Spans<Resident>,
    /// Changes whenever a copy comes, goes, or stops being ready for something that it was ready for.
    generation: u64,
    /// Counts the times that the device was locked. What was used in this turn is not evicted.
    turn: u64,
    /// Counts writes, for the versions of copies.
    clock: u64,
    assign: Option<&'static assign::Assign>,
    sorters: sort::Sorters,
}

impl Memory {
    pub(crate) fn new(driver: &'static dyn Driver, index: usize) -> Self {
        Self {
            driver,
            index,
            engine: Engine::new(driver),
            queue: Queue::new(driver, index),
            present: PresentTable::default(),
            pool: pool::Pool::default(),
            residents: spans::Spans::default(),
            generation: 0,
            turn: 0,
            clock: 0,
            assign: None,
            sorters: sort::Sorters::default(),
        }
    }

    /// Begins the work of a thread that has just locked the device.
    #[inline]
    pub(crate) fn begin_turn(&mut self) {
        self.queue.end_streak();
        self.turn += 1;
    }

    #[inline]
    pub(crate) fn generation(&self) -> u64 {
        self.generation
    }
}

//! How a launch, a region or a call of this crate finds the holders of its arrays.

use super::{
    Frame, MAX_PLAIN_BYTES, Use, host,
    kind::Class,
    lodging::{Extent, Lodging},
    resolve::Part,
};
use crate::{
    capture::{HostArray, Leaf},
    context::Context,
    data::{blanks, has_open_region},
    memory::{FieldName, FieldPath, Holder, Leaving},
    site::Site,
};
use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

/// Whether any array has ever had a holder in whose own bytes it may lie.
static ANY_IS_INLINE: AtomicBool = AtomicBool::new(false);

pub(super) fn any_is_inline() -> bool {
    ANY_IS_INLINE.load(Relaxed)
}

thread_local! {
    /// Whether a launch that may fault has used an array that nobody has asked to keep on the device.
    static IS_UNCHECKED: Cell<bool> = const { Cell::new(false) };
}

/// Whether the thread must now wait for its launches that may fault. In a region it need not.
pub(super) fn take_unchecked() -> bool {
    IS_UNCHECKED.get() && !Context::remote().any(has_open_region) && IS_UNCHECKED.take()
}

/// The variables that a directive mentions, each with its name there.
#[derive(Clone, Copy)]
pub struct Holders<'a> {
    pub(super) frame: Option<&'a Frame<'a>>,
    pub(super) names: &'static [(&'static str, u16)],
    /// The vector that is about to be bound to what a chain collects. Its name is empty.
    pub(super) result: Option<u16>,
}

/// Takes what a chain has collected off its device, if a panic frees that before a variable is bound to it.
pub struct Unbound<'a>(Holders<'a>);

impl Drop for Unbound<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.0.result.is_some() && std::thread::panicking() {
            Holders { names: &[], ..self.0 }.hand_over_at(0);
        }
    }
}

impl<'a> Holders<'a> {
    /// Those of code that is not followed. What it brings to a device leaves again at once.
    pub const NONE: Self = Self { frame: None, names: &[], result: None };

    /// The same, for a chain whose result may get a variable with this place.
    #[inline]
    pub fn collecting(self, result: Option<u16>) -> Self {
        Self { result, ..self }
    }

    /// Must be dropped before the vector in which a chain collects its items.
    #[inline]
    pub fn unbound(self) -> Unbound<'a> {
        Unbound(self)
    }

    fn all(&self) -> impl Iterator<Item = (&'static str, u16)> {
        self.names.iter().copied().chain(self.result.map(|place| ("", place)))
    }

    /// Notes that this thread has launched a kernel that may fault, on arrays that are no fields.
    #[inline]
    pub(crate) fn expect_fault() {
        IS_UNCHECKED.set(true);
    }

    /// The holders of a leaf whose path is `name`, such as `self.grid.u`, or none if it is not followed.
    /// `whole` is the array that it is a part of, unless that is known to be a vector's own.
    pub(crate) fn of(&self, name: &str, leaf: &Leaf, whole: Option<&HostArray>) -> Vec<Holder> {
        let Some(frame) = self.frame else { return Vec::new() };
        let (path, is_open) = name.split_once('[').map_or((name, false), |(path, _)| (path, true));
        let mut names = path.split('.');
        let variable = names.next().unwrap_or_default();
        let mut part = Part {
            path: FieldPath::of(names.map(FieldName::of), is_open),
            is_inline: matches!(leaf, Leaf::Fixed(_)),
            array: whole.map(Extent::of),
            lodging: Lodging::Known,
        };
        // A small value has no hooks, so what may lie inside one cannot stay.
        let is_small = leaf.array().is_some_and(|it| it.len() * it.element_size <= MAX_PLAIN_BYTES);
        if part.is_inline && is_small && (is_open || part.path.names().len() > 1) {
            return Vec::new();
        }
        // Under `macro_rules` two variables can have one name.
        let mut alike = self.all().filter(|(name, _)| *name == variable);
        match (alike.next(), alike.next()) {
            (Some((_, place)), None) => {
                // What is in the fields of a struct that borrows nothing, and is not inline, is its own allocation.
                let kind = frame.kind(place);
                let is_own =
                    kind.class == Class::Struct && !part.is_inline && !kind.can_hold_borrow();
                if is_own {
                    (part.array, part.lodging) = (None, Lodging::Allocated);
                }
                frame.holders_of_leaf(place, part)
            }
            _ => Vec::new(),
        }
    }

    /// Hands all that the directive mentions over to the host, where its loop is about to run.
    #[inline]
    pub(crate) fn hand_over(&self, site: &Site) {
        self.hand_over_at(site.line);
    }

    /// The same, for host code at `line` that follows a launch.
    #[inline]
    pub fn hand_over_at(&self, line: u32) {
        if let Some(frame) = self.frame.filter(|_| !host::is_all_home()) {
            self.all().for_each(|(_, place)| frame.apply(place, Use::WRITE, line));
        }
    }

    /// Takes all that the directive mentions off the devices other than `context`.
    #[inline]
    pub(crate) fn leave_others(&self, context: &Context, site: &Site) {
        let others = host::holding() & !(1 << context.index);
        if let Some(frame) = self.frame.filter(|_| others != 0) {
            let targets = self.names.iter().flat_map(|&(_, place)| frame.tagged_targets(place));
            let targets: Vec<_> = targets.collect();
            host::send_home(if targets.is_empty() { 0 } else { others }, site, |resident| {
                super::meet(&resident.holders, &targets).then_some(Leaving::Evicted)
            });
        }
    }
}

impl Frame<'_> {
    fn holders_of_leaf(&self, place: u16, part: Part) -> Vec<Holder> {
        if self.kind(place).class == Class::Plain {
            return Vec::new();
        }
        let holders = self.holders(place, part);
        if holders.iter().any(|holder| holder.is_inline) {
            ANY_IS_INLINE.store(true, Relaxed);
        }
        holders
    }

    /// The holders of an array in some part of a place. If it is not followed, that is the frame itself.
    pub(crate) fn holders_within(&self, place: u16, array: Option<&HostArray>) -> Vec<Holder> {
        self.holders_of_leaf(
            place,
            Part { path: FieldPath::OPEN, array: array.map(Extent::of), ..Part::default() },
        )
    }

    /// Notes that the elements of an array in a place are all alike.
    ///
    /// # Safety
    ///
    /// They must be, and the array must be live.
    pub(crate) unsafe fn note_blank(&self, place: u16, array: &HostArray) {
        if !Context::is_host_chosen() {
            // SAFETY: the caller's promise.
            unsafe { blanks::note(array, self.holders_within(place, Some(array))) }
        }
    }
}

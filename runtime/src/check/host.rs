//! What the macro's hooks call where host code uses an array that may be present.

use super::{USES, copies::Copies, fail, warn};
use crate::{
    capture::{Capture, HostArray, Leaves, Place, StackCopy, value_ty},
    context::{Context, State},
    memory::{Presence, Site},
};
use offload_kernels_gen::types::{Rank, Shape, Ty};
use std::{ptr, sync::atomic::Ordering::Relaxed};

/// What host code does with a place.
#[derive(Clone, Copy)]
pub enum Use {
    /// It copies it, or updates it with an operator.
    Take,
    /// It compares it or prints it.
    Inspect,
    /// It has assigned to it, or is about to.
    Write,
    /// It calls this method. `for x in &a` counts as `iter`, and `for x in a` as `into_iter`.
    Method(&'static str),
    /// It passes it to a function, which may write it if this is true and the place allows.
    Lend(bool),
}

/// A place in host code, and whether `OFFLOAD_CHECK` is on. The site's name is the place as written.
pub struct Sight<'a, T: ?Sized>(pub &'a T, pub &'static Site, pub bool);

/// A call that was lent an array with stale elements. If it uses no present array through the
/// runtime, then it was host code, and has most likely read them.
pub struct Lent {
    site: &'static Site,
    stale: String,
    uses: u64,
}

impl Drop for Lent {
    fn drop(&mut self) {
        if USES.load(Relaxed) == self.uses {
            let (Self { site, stale, .. }, name) = (&*self, self.site.name);
            let way_out = "if it reads the elements, call `update_host` first";
            warn(site, format_args!("`{name}` is lent to host code, but {stale}; {way_out}"));
        }
    }
}

/// The hooks for a type that can be present.
pub trait Watched<'a, T: ?Sized> {
    /// Checks one use of the place.
    fn __offload_note(&self, how: Use) -> Option<Box<Lent>>;
    /// The same, for a use that goes on through the reference.
    fn __offload_pass(&self, how: Use) -> &'a T;
}

/// The hooks for any other type, which a name can have where it is shadowed.
pub trait Unwatched<'a, T: ?Sized> {
    /// Does nothing.
    fn __offload_note(&self, _: Use) -> Option<Box<Lent>> {
        None
    }
    /// Gives the reference back.
    fn __offload_pass(&self, how: Use) -> &'a T;
}

impl<'a, T: ?Sized> Unwatched<'a, T> for &Sight<'a, T> {
    #[inline(always)]
    fn __offload_pass(&self, _: Use) -> &'a T {
        self.0
    }
}

impl<'a, T: Capture + ?Sized> Watched<'a, T> for Sight<'a, T> {
    #[inline(always)]
    fn __offload_note(&self, how: Use) -> Option<Box<Lent>> {
        if self.2 { note(self.0, self.1, how) } else { None }
    }

    #[inline(always)]
    fn __offload_pass(&self, how: Use) -> &'a T {
        if self.2 {
            note(self.0, self.1, how);
        }
        self.0
    }
}

#[inline(always)]
fn note<T: Capture + ?Sized>(place: &T, site: &'static Site, how: Use) -> Option<Box<Lent>> {
    let mut room = StackCopy::EMPTY;
    // SAFETY: it comes from a reference, and the room outlives the call.
    note_detached(unsafe { &*StackCopy::detach(place, &mut room, false) }, site, how)
}

#[cold]
#[inline(never)]
fn note_detached<T: Capture + ?Sized>(
    place: &T,
    site: &'static Site,
    how: Use,
) -> Option<Box<Lent>> {
    let pointer = ptr::from_ref(place);
    let value = T::VALUE.then(|| HostArray {
        element: typeid::of::<T>(),
        element_size: size_of_val(place),
        element_ty: value_ty::<T>,
        rank: 0,
        ..HostArray::of_slice(pointer.cast::<u8>(), 1)
    });
    // SAFETY: it comes from a reference, and is not written.
    Seen { place: unsafe { Place::new(&pointer) }, value, site }.note(how)
}

/// A place with its type erased.
struct Seen<'a> {
    place: Place<'a>,
    /// The place as an array without subscripts, if it is a value.
    value: Option<HostArray>,
    site: &'static Site,
}

/// Whether it is made of values and arrays alone, so that only `std` and `ndarray` have code for it.
fn is_plain(shape: &Shape) -> bool {
    match shape {
        Shape::Table(entry) => is_plain(entry),
        _ => !matches!(shape, Shape::Struct(_)),
    }
}

impl Seen<'_> {
    /// The first thing that `visit` gives for an array of the place that is present.
    fn find<R>(&self, visit: impl Fn(&mut State, &Copies) -> Option<R>) -> Option<R> {
        let mut leaves = Leaves::default();
        self.place.collect(&mut leaves);
        let arrays = leaves.0.iter().map(|leaf| leaf.array().copied().or(self.value));
        let mut names = None;
        for (leaf, array) in arrays.enumerate() {
            let Some(array) = array.filter(|array| array.field.is_null()) else { continue };
            for mut state in Context::remote().map(Context::lock) {
                if !matches!(state.find(&array), Presence::Absent) {
                    let names = names.get_or_insert_with(|| self.place.leaf_names(self.site.name));
                    // SAFETY: the place is borrowed, and the lock keeps it present.
                    let copies = unsafe { Copies::new(&state, names[leaf].clone(), array) };
                    if let Some(found) = visit(&mut state, &copies) {
                        return Some(found);
                    }
                }
            }
        }
        None
    }

    /// Whether a use surely reads all of one of the place's arrays.
    fn reads(&self, how: Use, array: &HostArray) -> bool {
        let shape = (self.place.shape)();
        let method = match how {
            Use::Method(method) => method,
            Use::Take => return matches!(shape, Shape::Value(_)),
            Use::Inspect => return is_plain(&shape),
            Use::Write | Use::Lend(_) => return false,
        };
        let rank = match shape {
            Shape::Value(Ty::Scalar(_) | Ty::Complex(_)) => return true,
            Shape::Value(Ty::Array(..)) => Rank::Slice,
            Shape::Array { rank, .. } => rank,
            _ => return false,
        };
        match method {
            "iter" | "par_iter" | "to_vec" | "to_owned" | "contains" | "windows" | "chunks"
            | "chunks_exact" => true,
            // On a slice these would be the user's own, and might run on the device.
            "sum" | "product" | "mean" | "fold" | "map" | "mapv" | "dot" | "indexed_iter" => {
                rank != Rank::Slice
            }
            // A view is cloned without its elements, and a mutable one may be iterated to write.
            "clone" => array.writable,
            "into_iter" => !array.writable,
            _ => false,
        }
    }

    fn note(&self, how: Use) -> Option<Box<Lent>> {
        let stale = self.find(|state, copies| {
            let mut is_suspect = self.reads(how, &copies.array);
            match how {
                Use::Write => copies.overwrite(state),
                Use::Lend(may_write) => {
                    is_suspect = !(may_write && copies.array.writable);
                    // Who has fetched a part knows which part the function needs.
                    copies.each_shadow(state, |shadow| is_suspect &= !shadow.is_updated);
                }
                _ => {}
            }
            is_suspect.then(|| copies.first_stale(state))?
        })?;
        if let Use::Lend(_) = how {
            return Some(Box::new(Lent { site: self.site, stale, uses: USES.load(Relaxed) }));
        }
        let way_out = "call `update_host` first, or read it after the region";
        fail(self.site, format_args!("host code reads a stale value: {stale}; {way_out}"))
    }
}

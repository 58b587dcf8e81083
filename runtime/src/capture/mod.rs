//! What a loop can capture and a clause can name, and how it is taken apart into leaves.

mod closures;
mod containers;
mod derived;
mod enums;
mod launch_key;
#[cfg(feature = "ndarray")]
mod ndarrays;
mod ranges;
mod registry;
mod remote;
mod stack_copy;
mod stand_ins;
mod texts;
mod unusable;
mod values;

pub use closures::{BehindPointer, Moved, Offer};
pub use containers::Pointer;
pub use derived::{
    Held, HostOnlyField, collect_absent, data_shape, derived, local_ty, plain_data_ty, record_ty,
    same_type, with_drop, within,
};
pub(crate) use enums::with_specimen;
pub use enums::{VariantLayout, enum_ty, plain_enum_ty, specimen};
pub(crate) use launch_key::{KeyWords, LaunchKey};
pub(crate) use registry::{Alone, Unknown, known_ty, scalars};
pub use registry::{Registered, RegisteredData, register, ty_or_opaque};
pub(crate) use remote::Foreign;
pub use remote::{Remote, array_ty, record_like_c};
pub(crate) use stack_copy::MAX_NEARBY_BYTES;
pub use stack_copy::{Bytes, Spot, StackCopy, holds, nearby};
pub use stand_ins::{Behind, Captured, InParts, Object, Open, Parts};
pub(crate) use stand_ins::{Concrete, steps};
pub(crate) use texts::take_text;
pub use texts::text;
pub use values::Described;

use offload_kernels_gen::types::{MAX_RANK, Shape, Ty};
use std::{any::TypeId, fmt::Write, ptr};

/// A value that can be an array element or live in a kernel: a number, `bool`, `Complex`, or a
/// tuple, fixed array or derived type of these. It is also the bound for generic code.
///
/// ```
/// #[derive(Clone, Copy, offload::DeviceCopy)]
/// struct Particle {
///     position: [f32; 3],
///     alive: bool,
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to a device",
    note = "add `#[derive(Clone, Copy, offload::DeviceCopy)]` to a type of your own, or bound a parameter by `offload::DeviceCopy`",
    note = "the features `glam`, `nalgebra` and `half` of `offload-rs` have those crates' usual types of a fixed size; describe another crate's `Copy` struct with `offload::remote!`"
)]
pub trait DeviceCopy: Copy + Send + Sync + 'static + Capture + Described {}

/// An array, or a struct that holds arrays, which clauses and loops can use whole.
///
/// ```
/// #[derive(offload::DeviceData)]
/// struct Patch {
///     width: usize,
///     cells: Vec<f64>,
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in an offloaded loop or a data clause",
    label = "no kernel can hold this",
    note = "a type of your own, or one in it, must derive `offload::DeviceCopy` if it is `Copy`, and else `offload::DeviceData`",
    note = "the features `glam`, `nalgebra` and `half` of `offload-rs` have those crates' usual types of a fixed size; describe another crate's `Copy` struct with `offload::remote!`",
    note = "arrays are slices, `Vec`, `Box<[T]>`, fixed arrays, `ndarray` arrays and views, and `offload::Field`; for any other container, such as a `DVector` or `DMatrix`, bind its `as_slice()` or `as_mut_slice()` before the loop",
    note = "in the place of atomic types, use plain numbers and the clause `atomic`"
)]
pub trait DeviceData: Capture {}

/// A type that is a value, an array, or a struct or table of these.
///
/// # Safety
///
/// `shape` and `collect` must describe the type's memory truly, and agree with each other.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in an offloaded loop or a data clause",
    note = "on a type of your own, derive `offload::DeviceCopy` if it is `Copy`, or `offload::DeviceData` if it holds arrays",
    note = "the features `glam`, `nalgebra` and `half` of `offload-rs` have those crates' usual types of a fixed size; describe another crate's `Copy` struct with `offload::remote!`",
    note = "arrays are slices, `Vec`, `Box<[T]>`, fixed arrays, `ndarray` arrays and views, and `offload::Field`"
)]
pub unsafe trait Capture {
    /// Whether it is a `DeviceCopy` value, so that a sequence of it is an array and not a table.
    const VALUE: bool = false;

    /// What it holds in its own bytes.
    const BYTES: Bytes = Bytes::Other;

    /// Its description.
    fn shape() -> Shape;

    /// That of the value at `this`, which only for a trait object says more.
    ///
    /// # Safety
    ///
    /// `this` must point to a live value.
    #[inline(always)]
    unsafe fn shape_at(_this: *const Self) -> fn() -> Shape {
        Self::shape
    }

    /// What tells arrays of it from those of other types. It has none if no kernel can hold it.
    #[inline(always)]
    fn element() -> Option<TypeId> {
        Some(typeid::of::<Self>())
    }

    /// Adds its leaves, in the order in which `shape` lists them.
    ///
    /// It takes a pointer so that an array's address keeps the right to write, if it had it.
    ///
    /// # Safety
    ///
    /// `this` must point to a live value.
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector);

    /// Itself, or a copy that can stand in for it.
    ///
    /// # Safety
    ///
    /// As for [`StackCopy::detach`].
    #[inline]
    unsafe fn detach(this: *const Self, _: Spot) -> *const Self {
        this
    }
}

/// The type of the value `T`.
pub fn value_ty<T: Capture + ?Sized>() -> Ty {
    match T::shape() {
        Shape::Value(ty) => ty,
        _ => unreachable!("only a `DeviceCopy` type is asked for its value's type"),
    }
}

/// A function or a closure that has no bytes, from its type alone.
pub(crate) fn conjure<'a, F>() -> &'a F {
    const { assert!(size_of::<F>() == 0, "a constant in an offloaded loop depends on a variable") };
    // SAFETY: `F` is a function item, or a closure whose captures are slots, so any address holds one.
    unsafe { ptr::NonNull::<F>::dangling().as_ref() }
}

/// Copies a value, and gives whatever padding it has some content, so that it can be read as bytes.
///
/// # Safety
///
/// As for `ptr::copy_nonoverlapping`.
#[inline(always)]
pub(crate) unsafe fn copy_frozen(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise. The empty assembly counts as a store to all of `to`.
    unsafe {
        match bytes {
            8 => to.copy_from_nonoverlapping(from, 8),
            4 => to.copy_from_nonoverlapping(from, 4),
            _ => to.copy_from_nonoverlapping(from, bytes),
        }
        std::arch::asm!("/* {0} */", in(reg) to, options(nostack, preserves_flags));
    }
}

/// An array in host memory.
#[derive(Clone, Copy, Debug)]
pub struct HostArray {
    /// The address of the element whose subscripts are all zero.
    pub(crate) base: *mut u8,
    pub(crate) element: TypeId,
    pub(crate) element_size: usize,
    pub(crate) element_ty: fn() -> Ty,
    pub(crate) rank: usize,
    /// Extents; those beyond `rank` are 1.
    pub(crate) shape: [usize; MAX_RANK],
    /// Strides in elements, of either sign or zero; those beyond `rank` are 0.
    pub(crate) strides: [isize; MAX_RANK],
    /// False if it was reached through a shared reference or a read-only view.
    pub(crate) writable: bool,
    /// The state of the `Field` that owns it, or null. Its type is not known here.
    pub(crate) field: *const (),
}

impl HostArray {
    #[inline]
    pub(crate) fn of_slice<T: Capture>(base: *const T, len: usize) -> Self {
        Self {
            base: base.cast_mut().cast(),
            element: T::element().unwrap_or(TypeId::of::<()>()),
            element_size: size_of::<T>(),
            element_ty: value_ty::<T>,
            rank: 1,
            shape: [if T::element().is_some() { len } else { 0 }, 1, 1, 1, 1, 1],
            strides: [1, 0, 0, 0, 0, 0],
            writable: true,
            field: ptr::null(),
        }
    }

    /// The number of elements.
    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }
}

/// One piece of a captured place.
#[derive(Clone, Copy, Debug)]
pub enum Leaf {
    /// A value, by its address.
    Value(*const u8),
    /// A fixed array of values: a value to a loop that only reads it, unless it is present.
    Fixed(HostArray),
    /// Any other array.
    Array(HostArray),
    /// A table of this many entries, whose leaves follow.
    Table(usize),
}

impl Leaf {
    pub(crate) fn array(&self) -> Option<&HostArray> {
        match self {
            Self::Fixed(array) | Self::Array(array) => Some(array),
            Self::Value(_) | Self::Table(_) => None,
        }
    }

    /// Where a value or fixed array lies.
    #[inline]
    pub(crate) fn address(&self) -> *const u8 {
        match self {
            Self::Value(value) => *value,
            other => other.array().map_or(ptr::null(), |array| array.base),
        }
    }
}

/// Takes the leaves of places, depth first.
pub trait Collector {
    /// Adds a value.
    ///
    /// # Safety
    ///
    /// Its bytes must be live.
    unsafe fn value<T>(&mut self, value: *const T);

    /// Adds any other leaf.
    ///
    /// # Safety
    ///
    /// As for `value`, if it is a fixed array.
    unsafe fn leaf(&mut self, leaf: Leaf);

    /// Adds a table of `len` entries, whose leaves `collect` adds.
    #[inline(always)]
    fn table(&mut self, len: usize, collect: impl FnOnce(&mut Self)) {
        // SAFETY: it points to nothing.
        unsafe { self.leaf(Leaf::Table(len)) };
        collect(self);
    }

    /// Adds what `collect` does, with its arrays as read-only.
    fn read_only(&mut self, collect: impl FnOnce(&mut Self));
}

/// The leaves of one or more places.
#[derive(Default)]
pub struct Leaves(pub(crate) Vec<Leaf>);

impl Leaves {
    /// Adds them to `other`, with their arrays as read-only.
    ///
    /// # Safety
    ///
    /// What they point to must be live.
    unsafe fn replay(&self, other: &mut impl Collector) {
        // SAFETY: the caller's promise.
        other.read_only(|other| self.0.iter().for_each(|&leaf| unsafe { other.leaf(leaf) }));
    }
}

impl Collector for Leaves {
    #[inline]
    unsafe fn value<T>(&mut self, value: *const T) {
        self.0.push(Leaf::Value(value.cast()));
    }

    #[inline]
    unsafe fn leaf(&mut self, leaf: Leaf) {
        self.0.push(leaf);
    }

    #[inline]
    fn read_only(&mut self, collect: impl FnOnce(&mut Self)) {
        let first = self.0.len();
        collect(self);
        for leaf in &mut self.0[first..] {
            if let Leaf::Fixed(array) | Leaf::Array(array) = leaf {
                array.writable = false;
            }
        }
    }
}

/// A place with its type erased, as generated code hands it over.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    collect: &'a dyn Collect,
    /// Describes it.
    pub(crate) shape: fn() -> Shape,
}

/// A pointer to a place.
pub trait Collect {
    /// Adds the leaves of the place.
    ///
    /// # Safety
    ///
    /// The place must be live.
    unsafe fn collect(&self, leaves: &mut Leaves);

    /// Adds its type and its leaves.
    ///
    /// # Safety
    ///
    /// The place must be live.
    unsafe fn add_to_key(&self, key: &mut LaunchKey);
}

impl<T: Capture + ?Sized> Collect for *const T {
    unsafe fn collect(&self, leaves: &mut Leaves) {
        // SAFETY: the caller promises that the place is live.
        unsafe { T::collect(*self, leaves) }
    }

    unsafe fn add_to_key(&self, key: &mut LaunchKey) {
        // SAFETY: the caller promises that the place is live. Two of these functions have one address
        // only if they give the same.
        key.note([(unsafe { T::shape_at(*self) } as *const ()).addr() as u64]);
        // SAFETY: the caller promises that the place is live.
        unsafe { T::collect(*self, key) }
    }
}

impl<'a> Place<'a> {
    /// Erases the type of the place behind `pointer`.
    ///
    /// # Safety
    ///
    /// The place must stay live for `'a`. If the runtime is asked to write it, nothing else may
    /// use it meanwhile.
    #[inline]
    pub unsafe fn new<T: Capture + ?Sized>(pointer: &'a *const T) -> Self {
        // SAFETY: the caller's promise.
        Self { collect: pointer, shape: unsafe { T::shape_at(*pointer) } }
    }

    #[inline]
    pub(crate) fn collect(self, leaves: &mut Leaves) {
        // SAFETY: `new` was promised that the place is live.
        unsafe { self.collect.collect(leaves) }
    }

    #[inline]
    pub(crate) fn add_to_key(self, key: &mut LaunchKey) {
        // SAFETY: `new` was promised that the place is live.
        unsafe { self.collect.add_to_key(key) }
    }

    /// The name of each leaf, such as `boxes[3].data`, if the place is called `name`.
    pub(crate) fn leaf_names(self, name: &str) -> Vec<String> {
        fn walk(shape: &Shape, name: &mut String, leaves: &[Leaf], names: &mut Vec<String>) {
            let own = name.len();
            match shape {
                Shape::Value(_) | Shape::Array { .. } => names.push(name.clone()),
                Shape::Struct(fields) => {
                    for (field, shape) in fields {
                        _ = write!(name, ".{field}");
                        walk(shape, name, leaves, names);
                        name.truncate(own);
                    }
                }
                Shape::Table(entry) => {
                    let Leaf::Table(len) = leaves[names.len()] else { return };
                    names.push(name.clone());
                    for at in 0..len {
                        _ = write!(name, "[{at}]");
                        walk(entry, name, leaves, names);
                        name.truncate(own);
                    }
                }
            }
        }
        let (mut leaves, mut names) = (Leaves::default(), Vec::new());
        self.collect(&mut leaves);
        walk(&(self.shape)(), &mut name.to_owned(), &leaves.0, &mut names);
        names
    }
}

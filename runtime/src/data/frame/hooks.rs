//! What generated code calls. Each hook is a branch, which is gone where the types show that no array
//! is concerned.

use super::{
    Answer, Callee, Effect, Frame, Holders, Kind, Slot, Use, host, kind::Class, sequences::Pick,
};
use crate::{capture::HostArray, data::assign};
use std::{cell::Cell, hint::black_box, mem::MaybeUninit};

/// The frame of the code at hand, unless it needs none.
#[derive(Clone, Copy)]
pub struct Handle<'a>(pub(super) Option<&'a Frame<'a>>);

/// `value`, once the hooks that follow its evaluation have run.
#[inline(always)]
pub fn then<T>(value: T, _hooks: ()) -> T {
    value
}

/// `value`, whose evaluation follows some hooks.
#[inline(always)]
pub fn after<T>(_hooks: (), value: T) -> T {
    value
}

/// The callee of one call, between its evaluation and that of the last argument.
pub struct Named(Cell<Callee>);

impl Named {
    /// One that is not known yet.
    #[inline(always)]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self(Cell::new(Callee::UNKNOWN))
    }

    /// Notes an item, and gives it back.
    #[inline(always)]
    pub fn item<F>(&self, callee: F) -> F {
        self.place(&callee);
        callee
    }

    /// Notes what a variable or a field holds.
    #[inline(always)]
    pub fn place<F: ?Sized>(&self, callee: &F) {
        self.0.set(Callee::of(callee));
    }

    /// Whether it is a function of `ndarray`.
    #[inline(always)]
    pub fn is_of_ndarray(&self) -> bool {
        self.0.get().name.starts_with("ndarray::")
    }
}

/// Where the elements of an array lie, between a look at its header and its subscript.
pub struct Elements(Cell<Option<HostArray>>);

impl Elements {
    /// Not known yet.
    #[inline(always)]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self(Cell::new(None))
    }

    /// Notes them.
    #[inline(always)]
    pub fn set(&self, array: Option<HostArray>) {
        self.0.set(array);
    }
}

impl<'a> Handle<'a> {
    /// That of a frame.
    #[inline(always)]
    pub fn of(frame: &'a Option<Frame<'a>>) -> Self {
        Self(frame.as_ref())
    }

    /// Itself, or else one whose hooks do nothing.
    #[inline(always)]
    pub fn unless(self, is_needless: bool) -> Self {
        if is_needless { Self(None) } else { self }
    }

    /// Whether its hooks do anything.
    #[inline(always)]
    pub fn is_on(self) -> bool {
        self.0.is_some()
    }

    /// Tells the optimiser that the runtime may write what a parameter points to.
    #[inline(always)]
    pub fn expose<T>(self, parameter: &T) {
        if self.is_on() && size_of::<T>() <= size_of::<[usize; 4]>() {
            // SAFETY: a copy of bytes that is never used or dropped. Unlike the parameter's own
            // address, it leaves the parameter in registers.
            black_box(unsafe { std::ptr::from_ref(parameter).cast::<MaybeUninit<T>>().read() });
        }
    }

    /// Runs the hooks of a host loop or a closure once, before it, if it lends nothing to marked code.
    #[inline(always)]
    pub fn hoist(self, is_host_only: bool, uses: &[(u16, Use)], line: u32) {
        if let Some(frame) = self.0.filter(|_| is_host_only) {
            frame.apply_all(uses, line);
        }
    }

    /// Comes before a closure is made. What it may capture by value is no longer followed.
    #[inline(always)]
    pub fn make_closure(self, body: u16, line: u32) {
        if let Some(frame) = self.0 {
            frame.make_closure(body, line);
        }
    }

    /// Comes between the arguments of a method call and the call.
    #[inline(always)]
    pub fn method(self, call: u16) {
        if let Some(frame) = self.0.filter(|it| !it.is_idle(call)) {
            frame.call(call, Callee::UNKNOWN, None);
        }
    }

    /// The same for any other call. `through` is the place that holds the callee.
    #[inline(always)]
    pub fn call(self, call: u16, callee: &Named, through: Option<u16>) {
        if let Some(frame) = self.0.filter(|it| !it.is_idle(call)) {
            frame.call(call, callee.0.get(), through);
        }
    }

    /// Comes before `(a, b) = (b, a)`, which has the arguments of a call of `swap`.
    #[inline(always)]
    pub fn swap(self, call: u16) {
        let swap = Named::new();
        swap.place(&std::mem::swap::<u8>);
        self.call(call, &swap, None);
    }

    /// The variables that a directive mentions.
    #[inline(always)]
    pub fn holders(self, names: &'static [(&'static str, u16)]) -> Holders<'a> {
        Holders { frame: self.0, names }
    }

    /// Readies what a subscript picks of the place `base`, whose elements are known if `array` is there.
    /// An element gets `effect` at once. The place `own` then stands for just that part.
    #[inline(always)]
    pub fn subscript<I>(
        self,
        (base, own): (u16, u16),
        array: &Elements,
        (effect, line): (Effect, u32),
        subscript: I,
    ) -> I {
        if let Some(frame) = self.0 {
            frame.subscript((base, own), array.0.get(), Pick::of(&subscript), effect, line);
        }
        subscript
    }

    /// Readies just the first or the last element of a place, and says whether that is all its call needs.
    #[inline(always)]
    pub fn ready_end(self, place: u16, array: &Elements, is_last: bool, line: u32) -> bool {
        let found = self.0.zip(array.0.get());
        found.is_some_and(|(frame, array)| frame.ready_end(place, &array, is_last, line))
    }
}

impl Frame<'_> {
    #[inline(never)]
    fn ready_end(&self, place: u16, array: &HostArray, is_last: bool, line: u32) -> bool {
        let has_elements = matches!(self.kind(place).class, Class::Flat | Class::Strided);
        if !has_elements || host::is_all_home() || self.is_settled(place, false) {
            return false;
        }
        let (end, site) = (Pick::end(array, is_last), self.function.site_at(line));
        array.len() == 0 || end.part(array).is_some_and(|it| self.settle_part(&it, false, &site))
    }

    #[inline(never)]
    fn apply_all(&self, uses: &[(u16, Use)], line: u32) {
        self.parts.borrow_mut().clear();
        uses.iter().for_each(|&(place, how)| self.apply(place, how, line));
    }

    #[inline(never)]
    fn make_closure(&self, body: u16, line: u32) {
        for take in
            self.function.takes.iter().filter(|take| take.body == body && self.is_taken(take))
        {
            let variable = self.function.variable_of(take.place);
            self.apply(self.function.variables[variable as usize].place, Use::WRITE, line);
        }
    }

    #[inline(never)]
    fn subscript(
        &self,
        (base, own): (u16, u16),
        array: Option<HostArray>,
        pick: Pick,
        effect: Effect,
        line: u32,
    ) {
        self.parts.borrow_mut().retain(|(of, _)| *of != own);
        let (class, writes) = (self.kind(base).class, self.writes(base, effect));
        let has_elements = matches!(class, Class::Flat | Class::Strided);
        if host::is_all_home() || self.is_settled(base, true) {
            return;
        }
        let part = array.and_then(|array| pick.part(&array)).filter(|_| has_elements);
        let whole = Use::of(effect, effect, effect, effect);
        match (pick, part) {
            _ if matches!(pick, Pick::Unknown) || !self.kind(base).is_sequence() => {
                self.apply(base, whole, line)
            }
            (Pick::Element(..), _) if !has_elements || self.is_settled(base, writes) => {}
            (Pick::Element(..), Some(part)) => {
                self.settle_part(&part, writes, &self.function.site_at(line));
                self.review(base, writes);
            }
            (Pick::Element(..), None) => self.apply(base, whole, line),
            (Pick::Range(..) | Pick::Unknown, _) => {}
        }
        self.parts.borrow_mut().extend(part.map(|part| (own, part)));
    }
}

/// Ends a variable when it is dropped, which is just before the variable is.
pub struct VariableEnd<'a>(Handle<'a>, u16);

impl Drop for VariableEnd<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(frame) = self.0.0 {
            frame.end_variable(self.1);
        }
    }
}

impl<const N: u16, T: ?Sized, A: Answer<T>> Slot<N, T, A> {
    /// What the frame asks.
    #[inline(always)]
    pub fn kind(self) -> fn() -> Kind {
        A::kind
    }

    /// Whether it can hold no resident.
    #[inline(always)]
    pub fn is_plain(self) -> bool {
        A::kind().class == Class::Plain
    }

    /// Whether its methods and subscripts are those of `std` or `ndarray`.
    #[inline(always)]
    pub fn is_sequence(self) -> bool {
        A::kind().is_sequence()
    }

    /// Whether it is a reference or a view.
    #[inline(always)]
    pub fn is_borrow(self) -> bool {
        A::kind().is_borrow
    }

    /// Whether its own bytes may be elements of a resident.
    #[inline(always)]
    pub fn may_hold_elements(self) -> bool {
        !self.is_plain() && !A::kind().has_header
    }

    /// Whether a use leaves its arrays alone.
    #[inline(always)]
    pub fn ignores(self, how: Use) -> bool {
        how.on(A::kind().class) == Effect::None
    }

    /// Comes before a use by host code.
    #[inline(always)]
    pub fn touch(self, handle: Handle, how: Use, line: u32) {
        if let Some(frame) = handle.unless(self.ignores(how)).0 {
            frame.apply(N, how, line);
        }
    }

    /// Comes before the function returns a borrow of it.
    #[inline(always)]
    pub fn give(self, handle: Handle, how: Use, line: u32) {
        if let Some(frame) = handle.unless(self.is_plain()).0 {
            frame.give(N, how, line);
        }
    }

    /// Comes before a new value replaces its own.
    #[inline(always)]
    pub fn overwrite(self, handle: Handle, line: u32) {
        if let Some(frame) = handle.unless(self.is_plain() || host::is_all_home()).0 {
            frame.overwrite(N, &frame.function.site_at(line));
        }
    }

    /// Comes before `clear`, which looks at no element of a `Vec` that it need not drop.
    #[inline(always)]
    pub fn clear(self, handle: Handle, line: u32) {
        let kind = A::kind();
        let is_vector = kind.class == Class::Flat && kind.has_header && !kind.is_borrow;
        self.overwrite(handle.unless(!is_vector), line);
    }

    /// Comes after the binding of the variable that it is.
    #[inline(always)]
    pub fn scope(self, handle: Handle<'_>, variable: u16) -> VariableEnd<'_> {
        VariableEnd(handle.unless(self.is_plain()), variable)
    }

    /// Where the elements of the value in it lie. `U` is `T` with lifetimes of its own.
    #[inline(always)]
    pub fn elements<U: ?Sized>(self, value: &U) -> Option<HostArray>
    where
        A: Answer<U>,
    {
        <A as Answer<U>>::elements(value)
    }

    /// Comes after it has been made by `vec![x; n]` or the like.
    ///
    /// # Safety
    ///
    /// `array` must be its elements, and they must be all alike.
    #[inline(always)]
    pub unsafe fn made_blank(self, handle: Handle, array: Option<HostArray>) {
        let kind = A::kind();
        if let Some((frame, array)) =
            handle.unless(!kind.is_owner || kind.class == Class::Table).0.zip(array)
        {
            // SAFETY: the caller's promise.
            unsafe { frame.note_blank(N, &array) }
        }
    }

    /// Whether a method that is called on it is the one of `std` or `ndarray`, given what the same call
    /// returns with [`Interposed`] in scope.
    #[inline(always)]
    pub fn is_standard<const M: u16, R, B>(self, _: Slot<M, R, B>) -> bool {
        let kind = A::kind();
        matches!(kind.class, Class::Flat | Class::Strided)
            && !kind.is_shared
            && (kind.is_direct || typeid::of::<R>() == typeid::of::<Standard>())
    }

    /// Whether `clone_from` on it assigns its elements, if the shapes agree.
    #[inline(always)]
    pub fn clones_elements(self) -> bool {
        let kind = A::kind();
        matches!(kind.class, Class::Flat | Class::Strided) && !kind.is_shared
    }
}

impl Handle<'_> {
    /// Fills an array on its device, or else says that it has not. `place` is where it lies.
    ///
    /// # Safety
    ///
    /// The array must be the caller's to write.
    #[inline(always)]
    pub unsafe fn fill<V>(
        self,
        (place, line): (u16, u32),
        to: Option<HostArray>,
        value: &V,
    ) -> bool {
        let to = to.filter(|to| to.element == typeid::of::<V>() && host::holding() != 0);
        // SAFETY: the caller's promise, and the value is an element.
        self.0.zip(to).is_some_and(|(frame, to)| unsafe {
            let site = frame.function.site_at(line);
            assign::fill_resident((frame, place), &to, std::ptr::from_ref(value).cast(), &site)
        })
    }

    /// Copies an array on its device, or else says that it has not.
    ///
    /// # Safety
    ///
    /// `to` must be the caller's to write, and `from` must be live.
    #[inline(always)]
    pub unsafe fn copy(
        self,
        (place, line): (u16, u32),
        to: Option<HostArray>,
        from: Option<HostArray>,
    ) -> bool {
        // SAFETY: the caller's promise.
        self.0.zip(to.zip(from)).is_some_and(|(frame, (to, from))| unsafe {
            assign::copy_resident((frame, place), &to, &from, &frame.function.site_at(line))
        })
    }

    /// The same for `clone_from`, which would also give `to` the layout of `from`.
    ///
    /// # Safety
    ///
    /// As for [`Self::copy`].
    #[inline(always)]
    pub unsafe fn copy_alike(
        self,
        at: (u16, u32),
        to: Option<HostArray>,
        from: Option<HostArray>,
    ) -> bool {
        // SAFETY: the caller's promise.
        to.map(|it| it.strides) == from.map(|it| it.strides) && unsafe { self.copy(at, to, from) }
    }
}

/// What the methods of [`Interposed`] return.
pub struct Standard;

/// Methods that lookup finds just before those of the same names on slices and `ndarray` arrays, and
/// after any that the user has given to `Vec` or `Array`. Only unreachable code calls them.
#[allow(missing_docs)]
pub trait Interposed {
    fn fill<A>(&self, _: A) -> Standard {
        Standard
    }
    fn assign<A>(&self, _: A) -> Standard {
        Standard
    }
    fn copy_from_slice<A>(&self, _: A) -> Standard {
        Standard
    }
    fn clone_from_slice<A>(&self, _: A) -> Standard {
        Standard
    }
}

impl<T> Interposed for [T] {}
#[cfg(feature = "ndarray")]
impl<T, D> Interposed for ndarray::ArrayRef<T, D> {}

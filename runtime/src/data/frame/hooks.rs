//! What generated code calls. Each hook is a branch, which is gone where the types show that no array
//! is concerned. None is `inline(always)`, which would copy it to each use in an unoptimised build too.

use super::{
    Answer, Callee, Effect, Frame, Holders, Kind, Slot, Use, host, kind::Class, sequences::Pick,
};
use crate::capture::HostArray;
use std::{cell::Cell, hint::black_box, mem::MaybeUninit};

/// The frame of the code at hand, unless it needs none.
#[derive(Clone, Copy)]
pub struct Handle<'a> {
    frame: Option<&'a Frame<'a>>,
    /// Whether the optimiser may rely on that.
    is_steady: bool,
}

/// `value`, once the hooks that follow its evaluation have run.
#[inline]
pub fn then<T>(value: T, _hooks: ()) -> T {
    value
}

/// `value`, whose evaluation follows some hooks.
#[inline]
pub fn after<T>(_hooks: (), value: T) -> T {
    value
}

/// The callee of one call, between its evaluation and that of the last argument.
pub struct Named(Cell<Callee>);

impl Named {
    /// One that is not known yet.
    #[inline]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self(Cell::new(Callee::UNKNOWN))
    }

    /// Notes an item, and gives it back.
    #[inline]
    pub fn item<F>(&self, callee: F) -> F {
        self.place(&callee);
        callee
    }

    /// Notes what a variable or a field holds.
    #[inline]
    pub fn place<F: ?Sized>(&self, callee: &F) {
        self.0.set(Callee::of(callee));
    }

    /// Whether it is a function of `ndarray`.
    #[inline]
    pub fn is_of_ndarray(&self) -> bool {
        self.0.get().name.starts_with("ndarray::")
    }
}

/// Where the elements of an array lie, between a look at its header and its subscript.
pub struct Elements(Cell<Option<HostArray>>);

impl Elements {
    /// Not known yet.
    #[inline]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self(Cell::new(None))
    }

    /// Notes them.
    #[inline]
    pub fn set(&self, array: Option<HostArray>) {
        self.0.set(array);
    }
}

impl<'a> Handle<'a> {
    const OFF: Self = Self { frame: None, is_steady: true };

    /// That of a frame.
    #[inline]
    pub fn of(frame: &'a Option<Frame<'a>>) -> Self {
        Self { frame: frame.as_ref(), is_steady: false }
    }

    /// Itself, or else one whose hooks do nothing.
    #[inline]
    pub fn unless(self, is_needless: bool) -> Self {
        if is_needless { Self::OFF } else { self }
    }

    /// The one for the inside of a host loop, which is off if that loop's hooks have been hoisted. The
    /// optimiser may test it once, and make a copy of the loop that has no hooks.
    #[inline]
    pub fn inside(self, is_hoisted: bool) -> Self {
        if is_hoisted { Self::OFF } else { Self { frame: self.frame(), is_steady: true } }
    }

    /// Its frame. Outside loops the optimiser must not see that each hook gets the same answer. It would
    /// join their tests by copying the code between them, lose track of the headers of arrays there, and
    /// then not vectorise the loops that follow.
    #[inline]
    pub(super) fn frame(self) -> Option<&'a Frame<'a>> {
        let frame = self.frame;
        // SAFETY: it reads a variable.
        if self.is_steady { frame } else { unsafe { (&raw const frame).read_volatile() } }
    }

    /// Whether its hooks do anything.
    #[inline]
    pub fn is_on(self) -> bool {
        self.frame().is_some()
    }

    /// Tells the optimiser that the runtime may write what a parameter points to.
    #[inline]
    pub fn expose<T>(self, parameter: &T) {
        if self.is_on() && size_of::<T>() <= size_of::<[usize; 4]>() {
            // SAFETY: a copy of bytes that is never used or dropped. Unlike the parameter's own
            // address, it leaves the parameter in registers.
            black_box(unsafe { std::ptr::from_ref(parameter).cast::<MaybeUninit<T>>().read() });
        }
    }

    /// Runs the hooks of a host loop or a closure once, before it, if it lends nothing to marked code.
    #[inline]
    pub fn hoist(self, is_host_only: bool, uses: &[(u16, Use)], line: u32) {
        if let Some(frame) = self.unless(!is_host_only).frame() {
            frame.apply_all(uses, line);
        }
    }

    /// Comes before a closure is made. What it may capture by value is no longer followed.
    #[inline]
    pub fn make_closure(self, body: u16, line: u32) {
        if let Some(frame) = self.frame() {
            frame.make_closure(body, line);
        }
    }

    /// Comes between the arguments of a method call and the call.
    #[inline]
    pub fn method(self, call: u16) {
        if let Some(frame) = self.frame().filter(|it| !it.is_idle(call)) {
            frame.call(call, Callee::UNKNOWN, None);
        }
    }

    /// The same for any other call. `through` is the place that holds the callee.
    #[inline]
    pub fn call(self, call: u16, callee: &Named, through: Option<u16>) {
        if let Some(frame) = self.frame().filter(|it| !it.is_idle(call)) {
            frame.call(call, callee.0.get(), through);
        }
    }

    /// Comes before `(a, b) = (b, a)`, which has the arguments of a call of `swap`.
    #[inline]
    pub fn swap(self, call: u16) {
        let swap = Named::new();
        swap.place(&std::mem::swap::<u8>);
        self.call(call, &swap, None);
    }

    /// The variables that a directive mentions.
    #[inline]
    pub fn holders(self, names: &'static [(&'static str, u16)]) -> Holders<'a> {
        Holders { frame: self.frame, names, result: None }
    }

    /// Readies what a subscript picks of the place `base`, whose elements are known if `array` is there.
    /// An element gets `effect` at once. The place `own` then stands for just that part.
    #[inline]
    pub fn subscript<I>(
        self,
        (base, own): (u16, u16),
        array: &Elements,
        (effect, line): (Effect, u32),
        subscript: I,
    ) -> I {
        if let Some(frame) = self.frame() {
            frame.subscript((base, own), array.0.get(), Pick::of(&subscript), effect, line);
        }
        subscript
    }

    /// Readies just the first or the last element of a place, and says whether that is all its call needs.
    #[inline]
    pub fn ready_end(self, place: u16, array: &Elements, is_last: bool, line: u32) -> bool {
        let found = self.frame().zip(array.0.get());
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
    #[inline]
    fn drop(&mut self) {
        if let Some(frame) = self.0.frame() {
            frame.end_variable(self.1);
        }
    }
}

impl<T: ?Sized, A: Answer<T>> Slot<T, A> {
    /// What the frame asks.
    #[inline]
    pub fn kind(self) -> fn() -> Kind {
        A::kind
    }

    /// Whether it can hold no resident.
    #[inline]
    pub fn is_plain(self) -> bool {
        A::kind().class == Class::Plain
    }

    /// Whether its methods and subscripts are those of `std` or `ndarray`.
    #[inline]
    pub fn is_sequence(self) -> bool {
        A::kind().is_sequence()
    }

    /// Whether it is a reference or a view.
    #[inline]
    pub fn is_borrow(self) -> bool {
        A::kind().is_borrow
    }

    /// Whether it is a `Vec` whose elements need no drop.
    #[inline]
    pub fn is_vector(self) -> bool {
        matches!(A::kind(), Kind { class: Class::Flat, has_header: true, is_borrow: false, .. })
    }

    /// Whether its own bytes may be elements of a resident.
    #[inline]
    pub fn may_hold_elements(self) -> bool {
        !self.is_plain() && !A::kind().has_header
    }

    /// Whether a use leaves its arrays alone.
    #[inline]
    pub fn ignores(self, how: Use) -> bool {
        how.on(A::kind().class) == Effect::None
    }

    /// Comes before a use by host code.
    #[inline]
    pub fn touch(self, handle: Handle, place: u16, how: Use, line: u32) {
        if let Some(frame) = handle.unless(self.ignores(how)).frame() {
            frame.apply(place, how, line);
        }
    }

    /// Comes before the function returns a borrow of it.
    #[inline]
    pub fn give(self, handle: Handle, place: u16, how: Use, line: u32) {
        if let Some(frame) = handle.unless(self.is_plain()).frame() {
            frame.give(place, how, line);
        }
    }

    /// Comes before a new value replaces its own.
    #[inline]
    pub fn overwrite(self, handle: Handle, place: u16, line: u32) {
        if let Some(frame) = handle.unless(self.is_plain() || host::is_all_home()).frame() {
            frame.overwrite(place, &frame.function.site_at(line));
        }
    }

    /// Comes before `clear`, which looks at no element of a `Vec` that it need not drop.
    #[inline]
    pub fn clear(self, handle: Handle, place: u16, line: u32) {
        self.overwrite(handle.unless(!self.is_vector()), place, line);
    }

    /// Comes after the binding of the variable that it is.
    #[inline]
    pub fn scope(self, handle: Handle<'_>, variable: u16) -> VariableEnd<'_> {
        VariableEnd(handle.unless(self.is_plain()), variable)
    }

    /// Where the elements of the value in it lie. `U` is `T` with lifetimes of its own.
    #[inline]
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
    #[inline]
    pub unsafe fn made_blank(self, handle: Handle, place: u16, array: Option<HostArray>) {
        let kind = A::kind();
        if let Some((frame, array)) =
            handle.unless(!kind.is_owner || kind.class == Class::Table).frame().zip(array)
        {
            // SAFETY: the caller's promise.
            unsafe { frame.note_blank(place, &array) }
        }
    }
}

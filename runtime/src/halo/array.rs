//! Values on a rank's boxes, and how the host and offloaded loops see them.

use super::{Box3, Error, Exchange, Flat, Layout, error::ensure, layout::Shared};
use crate::{
    DeviceCopy, DeviceData,
    data::{Callee, Frame, library_function},
    offload,
};
use ndarray::{ArrayView1, ArrayView4, ArrayViewMut1, ArrayViewMut4};
use std::{any::type_name, fmt};

/// Tags count the cells of a box in 32 bits.
const MAX_CELLS: usize = 1 << 31;

/// What each box stores.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) struct Storage {
    pub ghosts: [usize; 3],
    pub components: usize,
}

impl Storage {
    /// Where each of this rank's boxes starts in its array; then the array's length.
    pub(super) fn starts(self, layout: &Shared) -> Vec<usize> {
        let ends = layout.own.iter().scan(0, |end, &number| {
            *end += layout.boxes[number].0.grown(self.ghosts).len() * self.components;
            Some(*end)
        });
        [0].into_iter().chain(ends).collect()
    }

    /// Looks at every rank's boxes, so that all ranks get the same answer.
    fn check(self, layout: &Shared, element_size: usize) -> Result<(), Error> {
        let Self { ghosts, components } = self;
        ensure!(components > 0, "an array needs at least one component");
        let mut cells = 0usize;
        for (number, (valid, _)) in layout.boxes.iter().enumerate() {
            let stored = valid.grown(ghosts).len();
            ensure!(
                stored <= MAX_CELLS,
                "box {number}, {valid}, has more than 2^31 cells with {ghosts:?} ghost layers; use \
                 fewer layers or smaller boxes"
            );
            cells += stored;
        }
        let bytes = cells.saturating_mul(components).saturating_mul(element_size);
        ensure!(
            isize::try_from(bytes).is_ok(),
            "{components} components on {cells} cells are more than any memory holds; use fewer"
        );
        Ok(())
    }
}

/// Some components on each of this rank's boxes, and on ghost layers round them.
///
/// Like a [`Field`](crate::Field), it knows which of its copies are fresh, and needs no clauses.
/// The host and offloaded loops see it as a list of [`Patch`]es.
///
/// ```
/// use offload::halo::{Box3, BoxArray, Layout, Ranks};
///
/// let layout = Layout::regular(&Ranks::single(), Box3::of_size([16; 3]), [true; 3], 8)?;
/// let velocity = BoxArray::new(&layout, [2, 2, 0], 3, 0.0f32)?;
/// assert_eq!(velocity.host()[7].data.dim(), (3, 8, 12, 12));
/// # Ok::<(), offload::halo::Error>(())
/// ```
#[derive(Clone)]
pub struct BoxArray<T: DeviceCopy> {
    pub(super) data: Flat<T>,
    pub(super) layout: Layout,
    pub(super) storage: Storage,
    /// Any value of `T`, to make buffers from.
    pub(super) blank: T,
}

/// One box of a [`BoxArray`], with an `ndarray` view of its values. A slice of patches is a table of
/// arrays, so one ragged nest runs over all boxes in one launch.
///
/// ```
/// use ndarray::ArrayViewMut4;
/// use offload::{halo::*, offload};
///
/// #[offload(collapse = 4)]
/// fn set_to_x(u: &mut [Patch<ArrayViewMut4<i64>>]) {
///     for b in 0..u.len() {
///         let (_, depth, height, width) = u[b].data.dim();
///         for k in 0..depth {
///             for j in 0..height {
///                 for i in 0..width {
///                     u[b].data[[0, k, j, i]] = u[b].stored.lo[0] + i as i64;
///                 }
///             }
///         }
///     }
/// }
///
/// let layout = Layout::regular(&Ranks::single(), Box3::of_size([6; 3]), [false; 3], 4)?;
/// let mut u = BoxArray::new(&layout, [1; 3], 1, 0)?;
/// u.mapped_mut(set_to_x);
/// assert_eq!(u.host()[1].data[[0, 0, 0, 0]], 3);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, DeviceData)]
#[non_exhaustive]
pub struct Patch<A> {
    /// Its position in [`Layout::boxes`].
    pub index: usize,
    /// The cells that it owns.
    pub valid: Box3,
    /// Those and its ghost cells.
    pub stored: Box3,
    /// Its values, as `[component, k, j, i]`, where `[i, j, k]` counts from `stored.lo`.
    pub data: A,
}

#[offload(routine)]
impl<A> Patch<A> {
    /// The cell `[x, y, z]` whose values are `data[[_, k, j, i]]`. Offloaded loops can call it.
    ///
    /// ```
    /// # use offload::halo::*;
    /// # let layout = Layout::regular(&Ranks::single(), Box3::of_size([8; 3]), [true; 3], 8)?;
    /// let u = BoxArray::new(&layout, [1; 3], 1, 0.0)?;
    /// assert_eq!(u.host()[0].cell(0, 1, 5), [4, 0, -1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cell(&self, k: usize, j: usize, i: usize) -> [i64; 3] {
        let lo = self.stored.lo;
        [lo[0] + i as i64, lo[1] + j as i64, lo[2] + k as i64]
    }
}

const DENSE: &str = "the boxes lie back to back in a dense array";

impl<T: DeviceCopy> BoxArray<T> {
    /// An array with `value` everywhere. Every rank calls this with the same `ghosts`, which are the
    /// layers along x, y and z, and the same number of `components`.
    ///
    /// ```
    /// # use offload::halo::*;
    /// # let layout = Layout::regular(&Ranks::single(), Box3::of_size([8; 3]), [true; 3], 8)?;
    /// assert_eq!(BoxArray::new(&layout, [1; 3], 2, 0.5)?.host()[0].data.sum(), 1000.0);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the ranks disagree, if there is no component, or if a box would store over 2^31 cells.
    #[track_caller]
    pub fn new(
        layout: &Layout,
        ghosts: [usize; 3],
        components: usize,
        value: T,
    ) -> Result<Self, Error> {
        let (shared, storage) = (&*layout.0, Storage { ghosts, components });
        shared.ranks.agree(
            "the array's layout, ghost layers, components or element type",
            (shared.fingerprint, storage, type_name::<T>()),
        )?;
        storage.check(shared, size_of::<T>())?;
        let data = Flat::from_elem(storage.starts(shared)[shared.own.len()], value);
        Ok(Self { data, layout: layout.clone(), storage, blank: value })
    }

    /// Begins to describe an exchange of all its ghost layers and components.
    ///
    /// ```
    /// # use offload::halo::*;
    /// # let layout = Layout::regular(&Ranks::single(), Box3::of_size([8; 3]), [true; 3], 4)?;
    /// let mut u = BoxArray::new(&layout, [1; 3], 1, 0.0)?;
    /// u.exchange().fill()?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn exchange(&mut self) -> Exchange<'_, T> {
        Exchange::new(self)
    }

    /// This rank's boxes on the host, brought up to date.
    ///
    /// ```
    /// # use offload::halo::*;
    /// # let layout = Layout::regular(&Ranks::single(), Box3::of_size([8; 3]), [true; 3], 4)?;
    /// let u = BoxArray::new(&layout, [0; 3], 1, 1)?;
    /// assert_eq!(u.host().iter().map(|patch| patch.data.sum()).sum::<i32>(), 512);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn host(&self) -> Vec<Patch<ArrayView4<'_, T>>> {
        self.patches(self.data.host())
    }

    /// This rank's boxes on the host, brought up to date, to write. The device's copy becomes stale.
    ///
    /// ```
    /// # use offload::halo::*;
    /// # let layout = Layout::regular(&Ranks::single(), Box3::of_size([8; 3]), [true; 3], 4)?;
    /// let mut height = BoxArray::new(&layout, [0; 3], 1, 0)?;
    /// for mut patch in height.host_mut() {
    ///     patch.data.iter_mut().zip(patch.stored.cells()).for_each(|(h, [_, _, z])| *h = z);
    /// }
    /// assert_eq!(height.host()[7].data[[0, 3, 0, 0]], 7);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn host_mut(&mut self) -> Vec<Patch<ArrayViewMut4<'_, T>>> {
        patches_mut(&self.layout.0, self.storage, self.data.host_mut())
    }

    /// Lends this rank's boxes, present on this thread's device, for offloaded loops to read. As with
    /// [`Field::mapped`](crate::Field::mapped), nothing moves if `run` is marked code.
    ///
    /// ```
    /// # use offload::halo::*;
    /// # let layout = Layout::regular(&Ranks::single(), Box3::of_size([8; 3]), [true; 3], 4)?;
    /// let u = BoxArray::new(&layout, [0; 3], 1, 7)?;
    /// let mut corner = ndarray::Array4::<i32>::zeros((1, 4, 4, 4));
    /// u.mapped(|patches| offload::copy(&mut corner, &patches[0].data));
    /// assert_eq!(corner.sum(), 7 * 64);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn mapped<R>(&self, run: impl FnOnce(&[Patch<ArrayView4<T>>]) -> R) -> R {
        library_function!("mapped", 2);
        self.lend_patches(&Frame::of_library(&FUNCTION), run)
    }

    #[track_caller]
    pub(super) fn lend_patches<R>(
        &self,
        frame: &Frame,
        run: impl FnOnce(&[Patch<ArrayView4<T>>]) -> R,
    ) -> R {
        self.data.lend_view(frame, Callee::of(&run), |all| run(&self.patches(all)))
    }

    /// Lends this rank's boxes, present on this thread's device, for offloaded loops to write. As with
    /// [`Field::mapped_mut`](crate::Field::mapped_mut), nothing moves if `run` is marked code.
    ///
    /// ```
    /// # use offload::halo::*;
    /// # let layout = Layout::regular(&Ranks::single(), Box3::of_size([8; 3]), [true; 3], 4)?;
    /// let mut u = BoxArray::new(&layout, [0; 3], 1, 0)?;
    /// u.mapped_mut(|patches| offload::fill(&mut patches[2].data, 1));
    /// assert_eq!(u.host()[2].data.sum(), 64);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn mapped_mut<R>(&mut self, run: impl FnOnce(&mut [Patch<ArrayViewMut4<T>>]) -> R) -> R {
        library_function!("mapped_mut", 2);
        let (frame, callee) = (Frame::of_library(&FUNCTION), Callee::of(&run));
        let (layout, storage) = (&self.layout.0, self.storage);
        self.data.lend_view_mut(&frame, callee, |all| run(&mut patches_mut(layout, storage, all)))
    }

    fn patches<'a>(&self, all: ArrayView1<'a, T>) -> Vec<Patch<ArrayView4<'a, T>>> {
        let mut rest = all.to_slice().expect(DENSE);
        carve(&self.layout.0, self.storage, |shape, len| {
            ArrayView4::from_shape(shape, rest.split_off(..len)?).ok()
        })
    }
}

fn patches_mut<'a, T>(
    layout: &Shared,
    storage: Storage,
    all: ArrayViewMut1<'a, T>,
) -> Vec<Patch<ArrayViewMut4<'a, T>>> {
    let mut rest = all.into_slice().expect(DENSE);
    carve(layout, storage, |shape, len| {
        ArrayViewMut4::from_shape(shape, rest.split_off_mut(..len)?).ok()
    })
}

/// A patch for each of this rank's boxes. `next` takes a view of a shape and length off the array.
fn carve<A>(
    layout: &Shared,
    storage: Storage,
    mut next: impl FnMut([usize; 4], usize) -> Option<A>,
) -> Vec<Patch<A>> {
    let patches = layout.own.iter().map(|&index| {
        let valid = layout.boxes[index].0;
        let stored = valid.grown(storage.ghosts);
        let [width, height, depth] = stored.size();
        let shape = [storage.components, depth, height, width];
        Patch { index, valid, stored, data: next(shape, shape.iter().product()).expect(DENSE) }
    });
    patches.collect()
}

impl<T: DeviceCopy> fmt::Debug for BoxArray<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("BoxArray")
            .field("layout", &self.layout)
            .field("ghosts", &self.storage.ghosts)
            .field("components", &self.storage.components)
            .finish_non_exhaustive()
    }
}

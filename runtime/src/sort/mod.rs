//! `sort`, `sort_by_key` and `argsort`, which run where a loop over their arrays would.

mod host;
mod keys;

pub use keys::{SortIndex, SortKey};

use crate::{
    capture::HostArray,
    context::{Device, device},
    data::{AnyArray, Frame, assert_writable, library_function, only_array, with_operands},
    memory::{Access, Sort, Values},
    site::Site,
};
use host::{Column, Parts};
use keys::Position;

/// Larger values do not travel with their keys on the host, but move once at the end.
const MAX_CARRIED_BYTES: usize = 16;

/// The length of the arrays of a sort, once they are known to suit it.
fn length(operands: &[(HostArray, Access)], site: &Site) -> usize {
    let (name, len) = (site.name, operands[0].0.len());
    for (array, access) in operands {
        assert_writable(array.writable || *access == Access::Read, site);
        assert!(
            array.rank == 1,
            "offload: {site}: `{name}` takes arrays of one axis, and one has the shape {:?}; give \
             it a row, a column, or all elements as a slice",
            &array.shape[..array.rank],
        );
        assert!(
            array.len() == len,
            "offload: {site}: `{name}` was given {len} keys and an array of {}; they must be as many",
            array.len(),
        );
    }
    len
}

/// Sorts on a device with its own memory, or else readies the arrays on the host and gives their parts.
///
/// # Safety
///
/// The arrays must be the parameters of `frame`, of which `length` approves, and not empty. The first
/// must hold keys of the type `K`, and a second that is a `Write` must hold positions.
unsafe fn on_device<K: SortKey>(
    frame: &Frame,
    operands: &[(HostArray, Access)],
    site: &Site,
) -> Option<Parts> {
    // SAFETY: the caller's promise, and a sort fails before it writes, or writes all.
    let is_queued = unsafe {
        with_operands(frame, operands, site, |memory, copies| {
            let values = match operands.get(1) {
                Some((order, Access::Write)) => Values::Numbered((order, copies[1])),
                Some((values, _)) => Values::Moved((values, copies[1])),
                None => Values::None,
            };
            memory.sort(&Sort { key: K::SCALAR, keys: (&operands[0].0, copies[0]), values })
        })
    };
    (!is_queued).then(|| Parts::new(operands[0].0.len(), device() != Device::Serial))
}

/// # Safety
///
/// As for `on_device`, and the keys must be the caller's to write.
unsafe fn sort_alone<K: SortKey>(frame: &Frame, keys: HostArray, site: &Site) {
    // SAFETY: the caller's promise, and each position is written once.
    unsafe {
        if let Some(parts) = on_device::<K>(frame, &[(keys, Access::ReadWrite)], site) {
            let keys = Column::<K>::new(&keys);
            parts.sort(|at| (keys.get(at), ()), |at, (key, ())| keys.set(at, key));
        }
    }
}

/// Sorts an array of numbers into rising order, on the device and without waiting.
///
/// Floats are in the order of `total_cmp`.
///
/// ```
/// let mut depths = vec![2.5, -1.0, 0.0];
/// offload::sort(&mut depths);
/// assert_eq!(depths, [-1.0, 0.0, 2.5]);
/// ```
///
/// # Panics
///
/// If the array is read-only or has several axes, or if the device has no room to sort it.
#[track_caller]
pub fn sort<K: AnyArray<Element: SortKey> + ?Sized>(keys: &mut K) {
    library_function!("sort", 1);
    let (frame, site) = (Frame::of_library(&FUNCTION), Site::of_caller("sort"));
    // SAFETY: the array is borrowed exclusively.
    unsafe {
        let keys = only_array(&raw mut *keys, &site);
        if length(&[(keys, Access::ReadWrite)], &site) > 1 {
            sort_alone::<K::Element>(&frame, keys, &site);
        }
    }
}

/// Sorts `keys` as [`sort()`] does, and moves each of `values` with its key.
///
/// The sort is stable: values with equal keys stay in their order.
///
/// ```
/// let (mut cells, mut masses) = (vec![7u32, 3, 7, 1], vec![0.1, 0.2, 0.3, 0.4]);
/// offload::sort_by_key(&mut cells, &mut masses);
/// assert_eq!((cells, masses), (vec![1, 3, 7, 7], vec![0.4, 0.2, 0.1, 0.3]));
/// ```
///
/// # Panics
///
/// As `sort` does, and if the lengths differ.
#[track_caller]
pub fn sort_by_key<K, V>(keys: &mut K, values: &mut V)
where
    K: AnyArray<Element: SortKey> + ?Sized,
    V: AnyArray + ?Sized,
{
    library_function!("sort_by_key", 2);
    let (frame, site) = (Frame::of_library(&FUNCTION), Site::of_caller("sort_by_key"));
    // SAFETY: both arrays are borrowed exclusively, and each position is written once.
    unsafe {
        let (keys, values) =
            (only_array(&raw mut *keys, &site), only_array(&raw mut *values, &site));
        let operands = [(keys, Access::ReadWrite), (values, Access::ReadWrite)];
        if length(&operands, &site) < 2 {
            return;
        } else if values.element_size == 0 {
            return sort_alone::<K::Element>(&frame, keys, &site);
        }
        let Some(parts) = on_device::<K::Element>(&frame, &operands, &site) else { return };
        let (keys, values) = (Column::<K::Element>::new(&keys), Column::<V::Element>::new(&values));
        let write = |at, (key, value)| (keys.set(at, key), values.set(at, value)).0;
        if size_of::<V::Element>() <= MAX_CARRIED_BYTES {
            parts.sort(|at| (keys.get(at), values.get(at)), write);
        } else {
            let unsorted = parts.collect(|at| values.get(at));
            parts.sort(|at| (keys.get(at), at), |at, (key, from)| write(at, (key, unsorted[from])));
        }
    }
}

/// Fills `order` with the permutation that sorts `keys`, so that `keys[order[k]]` rises with `k`.
///
/// The positions of equal keys rise too. Like [`sort()`], it runs on the device and does not wait.
///
/// ```
/// let (energies, mut order) = ([0.9, 0.1, 0.5, 0.1], [0usize; 4]);
/// offload::argsort(&energies, &mut order);
/// assert_eq!(order, [1, 3, 2, 0]);
/// ```
///
/// # Panics
///
/// As [`sort_by_key`] does, and if a position is too large for an element of `order`.
#[track_caller]
pub fn argsort<K, O>(keys: &K, order: &mut O)
where
    K: AnyArray<Element: SortKey> + ?Sized,
    O: AnyArray<Element: SortIndex> + ?Sized,
{
    library_function!("argsort", 2);
    let (frame, site) = (Frame::of_library(&FUNCTION), Site::of_caller("argsort"));
    // SAFETY: both arrays are borrowed, `order` exclusively, and each position is written once.
    unsafe {
        let (keys, order) = (only_array(keys, &site), only_array(&raw mut *order, &site));
        let operands = [(keys, Access::Read), (order, Access::Write)];
        let Some(last) = length(&operands, &site).checked_sub(1) else { return };
        assert!(
            last as u64 <= O::Element::MAX,
            "offload: {site}: `argsort` cannot write the position {last} to an `{}`; use `usize`",
            std::any::type_name::<O::Element>(),
        );
        if let Some(parts) = on_device::<K::Element>(&frame, &operands, &site) {
            let (keys, order) = (Column::<K::Element>::new(&keys), Column::new(&order));
            parts
                .sort(|at| (keys.get(at), O::Element::of(at)), |at, (_, from)| order.set(at, from));
        }
    }
}

//! The numbers that a kernel writes in the entries of a table, such as `bodies[i].mass`.
//!
//! Each travels as an array of its own, which is gathered before the launch and scattered after it.

use super::LaunchRequest;
use crate::{
    capture::{HostArray, Leaf, copy_frozen},
    data::{self, MAX_PLAIN_BYTES},
    memory::Access,
};
use offload_kernels_gen::program::{Column, Input, InputKind};
use std::slice;

/// One column. Dropping it stores what has changed in the entries.
pub(super) struct Gathered {
    /// The bytes of one value, and where each lies in its entry.
    size: usize,
    places: Vec<*mut u8>,
    /// The values as they were, and as the kernel leaves them.
    before: Vec<u64>,
    after: Vec<u64>,
}

/// Takes the leaves of one input off `leaves`, and gives the first.
fn take_input(input: &Input, leaves: &mut slice::Iter<Leaf>) -> Leaf {
    let first = *leaves.next().expect("each input has a leaf");
    if let (InputKind::Table { entry, .. }, Leaf::Table(len)) = (&input.kind, first) {
        (0..len).flat_map(|_| entry).for_each(|inner| _ = take_input(inner, leaves));
    }
    first
}

impl LaunchRequest<'_> {
    /// Gathers the columns of the program, and adds their leaves.
    ///
    /// # Safety
    ///
    /// The leaves must be the launch's. Until the result is dropped, the caller must hold the right to
    /// write what the loop writes.
    pub(super) unsafe fn gather_columns(&self, leaves: &mut Vec<Leaf>) -> Vec<Gathered> {
        let columns = self.instance.program.columns.iter();
        // SAFETY: the caller's promise.
        let mut all: Vec<_> =
            columns.map(|&column| unsafe { self.gather(column, leaves) }).collect();
        for Gathered { size, places, after, .. } in &mut all {
            let bytes = HostArray::of_slice(after.as_mut_ptr().cast::<u8>(), places.len());
            leaves.push(Leaf::Array(HostArray { element_size: *size, ..bytes }));
        }
        all
    }

    /// # Safety
    ///
    /// As for `gather_columns`.
    unsafe fn gather(&self, Column { table, input, .. }: Column, leaves: &[Leaf]) -> Gathered {
        let (instance, mut state) = (self.instance, self.context.lock());
        let mut leaves = leaves[instance.leaf_of(table, leaves)..].iter();
        let (InputKind::Table { entry, .. }, Some(&Leaf::Table(len))) =
            (&instance.program.inputs[table].kind, leaves.next())
        else {
            unreachable!("a column belongs to a table")
        };
        let InputKind::Value(size) = entry[input].kind else {
            unreachable!("a column holds values")
        };
        let (mut places, mut before) =
            (Vec::with_capacity(len), vec![0u64; (len * size).div_ceil(8)]);
        for (at, own) in (0..len).flat_map(|_| entry.iter().enumerate()) {
            let leaf = take_input(own, &mut leaves);
            if at != input {
                continue;
            }
            // Another loop may have left it on the device as an array.
            if let Some(memory) = &mut state.memory
                && (size > MAX_PLAIN_BYTES || matches!(leaf, Leaf::Fixed(_)))
            {
                let bytes = HostArray::of_slice(leaf.address(), size);
                // SAFETY: it is no `Write`.
                unsafe { memory.acquire_on_host(&bytes, Access::ReadWrite, instance.site) };
                data::forget_blank(&bytes);
            }
            // SAFETY: the leaf is a live value of this size, and there is room for one of each entry.
            unsafe {
                copy_frozen(
                    leaf.address(),
                    before.as_mut_ptr().cast::<u8>().add(places.len() * size),
                    size,
                )
            };
            places.push(leaf.address().cast_mut());
        }
        Gathered { size, places, after: before.clone(), before }
    }
}

impl Drop for Gathered {
    fn drop(&mut self) {
        let values = |words: &Vec<u64>| {
            // SAFETY: these are initialised bytes of the vector.
            unsafe {
                slice::from_raw_parts(words.as_ptr().cast::<u8>(), self.places.len() * self.size)
            }
            .chunks(self.size)
        };
        // The place of a variant that an entry is not cannot be written, and no kernel changes its value.
        let each = self.places.iter().zip(values(&self.before).zip(values(&self.after)));
        for (place, (_, after)) in each.filter(|(_, (before, after))| before != after) {
            // SAFETY: the loop has written this value, to which `gather_columns` was promised the right.
            unsafe { place.copy_from_nonoverlapping(after.as_ptr(), self.size) };
        }
    }
}

//! Arrays as plain bytes that can be compared and shown: in the order of their subscripts, with
//! zeros for padding.

use crate::{
    capture::{HostArray, copy_frozen},
    memory::copy_fields,
};
use offload_kernels_gen::types::{Scalar, Ty};
use std::ops::Range;

/// A number or an enum in an element: the least that is compared.
pub(super) struct Part {
    offset: usize,
    pub ty: Ty,
}

/// The layout of an array's elements.
pub(super) struct Element {
    ty: Ty,
    size: usize,
    parts: Vec<Part>,
    has_padding: bool,
}

fn add_parts(ty: &Ty, offset: usize, parts: &mut Vec<Part>) {
    match ty {
        Ty::Scalar(_) | Ty::Enum(_) => parts.push(Part { offset, ty: ty.clone() }),
        Ty::Array(item, len) => {
            (0..*len).for_each(|at| add_parts(item, offset + at * item.size(), parts));
        }
        _ => ty.fields().iter().for_each(|(_, ty, at)| add_parts(ty, offset + at, parts)),
    }
}

/// The fields and subscripts that lead to the part at `offset`, such as `.velocity[2]`.
fn path(ty: &Ty, offset: usize) -> String {
    if let Ty::Array(item, _) = ty {
        return format!("[{}]{}", offset / item.size(), path(item, offset % item.size()));
    }
    let mut fields = ty.fields().into_iter();
    let field = fields.find(|(_, ty, at)| (*at..at + ty.size()).contains(&offset));
    field.map_or_else(String::new, |(name, ty, at)| format!(".{name}{}", path(&ty, offset - at)))
}

/// Visits the contiguous runs of an array, each by its place in the plain bytes and its address.
fn for_each_run(array: &HostArray, mut visit: impl FnMut(Range<usize>, *mut u8)) {
    let (mut outer, mut run) = (array.rank, 1);
    while outer > 0 && (array.shape[outer - 1] == 1 || array.strides[outer - 1] == run as isize) {
        outer -= 1;
        run *= array.shape[outer];
    }
    let size = array.element_size;
    for number in 0..array.len().checked_div(run).unwrap_or(0) {
        let (mut rest, mut offset) = (number, 0);
        for axis in (0..outer).rev() {
            offset += (rest % array.shape[axis]) as isize * array.strides[axis];
            rest /= array.shape[axis];
        }
        let bytes = number * run * size..(number + 1) * run * size;
        visit(bytes, array.base.wrapping_offset(offset * size as isize));
    }
}

/// Stores plain bytes in an array.
///
/// # Safety
///
/// The array must be live and the caller's to write, and the bytes must be its valid elements.
pub(super) unsafe fn store(array: &HostArray, bytes: &[u8]) {
    // SAFETY: the caller's promise.
    for_each_run(array, |run, to| unsafe { to.copy_from(bytes[run.clone()].as_ptr(), run.len()) });
}

impl Element {
    pub(super) fn of(ty: Ty) -> Self {
        let mut parts = Vec::new();
        add_parts(&ty, 0, &mut parts);
        let (size, filled) = (ty.size(), parts.iter().map(|part| part.ty.size()).sum::<usize>());
        Self { has_padding: filled < size || ty.holds_enum(), ty, size, parts }
    }

    /// The plain bytes of an array of these.
    ///
    /// # Safety
    ///
    /// The array must be live, and nothing may write it meanwhile.
    pub(super) unsafe fn load(&self, array: &HostArray) -> Vec<u8> {
        let mut bytes = vec![0; array.len() * self.size];
        // SAFETY: the caller's promise.
        for_each_run(array, |run, from| unsafe {
            copy_frozen(from, bytes[run.clone()].as_mut_ptr(), run.len());
        });
        self.without_padding(bytes)
    }

    pub(super) fn without_padding(&self, bytes: Vec<u8>) -> Vec<u8> {
        if !self.has_padding {
            return bytes;
        }
        let mut plain = vec![0; bytes.len()];
        for (at, part) in self.parts_in(0..bytes.len()) {
            // SAFETY: the bytes hold the whole part.
            unsafe { copy_fields(&part.ty, &mut plain[at.clone()], bytes[at].as_ptr()) };
        }
        plain
    }

    /// The parts of the elements in a range of plain bytes, each with its own range.
    pub(super) fn parts_in(
        &self,
        elements: Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, &Part)> {
        elements.step_by(self.size.max(1)).flat_map(move |element| {
            let start = move |part: &Part| element + part.offset;
            self.parts.iter().map(move |part| (start(part)..start(part) + part.ty.size(), part))
        })
    }

    /// The parts whose bytes differ between two arrays.
    pub(super) fn differences<'a>(
        &'a self,
        a: &'a [u8],
        b: &'a [u8],
    ) -> impl Iterator<Item = (Range<usize>, &'a Part)> {
        let (stretch, end) = (64 * self.size.max(1), if a == b { 0 } else { a.len() });
        let stretches = (0..end).step_by(stretch).map(move |at| at..end.min(at + stretch));
        let differs = move |at: &Range<usize>| a[at.clone()] != b[at.clone()];
        let parts = stretches.filter(differs).flat_map(|stretch| self.parts_in(stretch));
        parts.filter(move |(at, _)| differs(at))
    }

    /// What follows the array's name to reach the part at a plain byte, such as `[[3, 4]].re`.
    pub(super) fn subscripts(&self, array: &HostArray, byte: usize) -> String {
        let (mut rest, mut subscripts) = (byte / self.size, vec![0; array.rank]);
        for axis in (0..array.rank).rev() {
            subscripts[axis] = rest % array.shape[axis];
            rest /= array.shape[axis];
        }
        let path = path(&self.ty, byte % self.size);
        match subscripts.len() {
            0 => path,
            1 => format!("{subscripts:?}{path}"),
            _ => format!("[{subscripts:?}]{path}"),
        }
    }
}

impl Part {
    /// Its value and the gap between neighbours near 1, if it is a float.
    pub(super) fn float(&self, bytes: &[u8]) -> Option<(f64, f64)> {
        match self.ty.scalar()? {
            Scalar::F32 => {
                Some((f32::from_le_bytes(*bytes.first_chunk()?).into(), f32::EPSILON.into()))
            }
            Scalar::F64 => Some((f64::from_le_bytes(*bytes.first_chunk()?), f64::EPSILON)),
            _ => None,
        }
    }

    /// Whether two values are the same to Rust, which leaves open a NaN's bits, and the sign of the
    /// zero that `max` picks.
    pub(super) fn is_same(&self, a: &[u8], b: &[u8]) -> bool {
        match (self.float(a), self.float(b)) {
            (Some((a, _)), Some((b, _))) => a == b || a.is_nan() && b.is_nan(),
            _ => a == b || self.ty.holds_enum() && show(&self.ty, a) == show(&self.ty, b),
        }
    }
}

/// The value at the start of `bytes`, much as `Debug` prints it.
pub(super) fn show(ty: &Ty, bytes: &[u8]) -> String {
    let list = |items: Vec<(Ty, usize)>| {
        items.iter().map(|(ty, at)| show(ty, &bytes[*at..])).collect::<Vec<_>>().join(", ")
    };
    match ty {
        Ty::Scalar(scalar) => match (scalar, scalar.read(bytes)) {
            (Scalar::F32, bits) => format!("{:?}", f32::from_bits(bits as u32)),
            (Scalar::F64, bits) => format!("{:?}", f64::from_bits(bits as u64)),
            (Scalar::Bool, bits) => (bits != 0).to_string(),
            (_, value) => value.to_string(),
        },
        Ty::Array(item, len) => {
            format!("[{}]", list((0..*len).map(|at| (Ty::clone(item), at * item.size())).collect()))
        }
        Ty::Enum(of) => match of.variant_of(bytes).map(|at| &of.variants[at]) {
            Some(variant) if variant.fields.is_empty() => variant.name.to_owned(),
            Some(variant) => {
                let fields = variant.fields.iter().map(|(_, ty)| ty.clone());
                format!("{}({})", variant.name, list(fields.zip(variant.offsets.clone()).collect()))
            }
            None => of.tag.read(&bytes[of.tag_offset..]).to_string(),
        },
        _ => format!("({})", list(ty.fields().into_iter().map(|(_, ty, at)| (ty, at)).collect())),
    }
}

//! Compares the serial run with the launch.

use super::{Captured, Pushes, Rerun};
use crate::{
    capture::HostArray,
    check::{
        exactness::Tolerance,
        fail,
        snapshot::Snapshot,
        values::{Element, Part, show, store},
        warn,
    },
    clauses::Appended,
};
use std::ops::Range;

/// A sum is taken to have at least this many terms, as they need not come from an array.
const MIN_TERMS: usize = 1 << 20;

impl Rerun {
    /// Whether a difference is one that the order of a sum or the last bits of a function explain.
    fn is_tolerable(&self, tolerance: Tolerance, part: &Part, [a, b]: [&[u8]; 2]) -> bool {
        let (Some((a, epsilon)), Some((b, _))) = (part.float(a), part.float(b)) else {
            return tolerance == Tolerance::Any
                || tolerance != Tolerance::None && part.ty.holds_enum();
        };
        let magnitudes = || {
            let floats = self.captured.iter().flat_map(|Captured { before, .. }| {
                let parts = before.element.parts_in(0..before.bytes.len());
                parts.filter_map(|(at, part)| Some(part.float(&before.bytes[at])?.0.abs()))
            });
            let finite = floats.filter(|magnitude| magnitude.is_finite());
            finite.fold([1.0f64; 2], |[most, sum], next| [most.max(next), sum + next])
        };
        let (precision, scale) = match tolerance {
            Tolerance::None => return false,
            Tolerance::Any => return true,
            Tolerance::LastBits => (epsilon.sqrt(), self.magnitudes.get_or_init(magnitudes)[0]),
            Tolerance::Reordered => {
                let lengths = self.captured.iter().map(|it| it.before.array.len());
                let terms = lengths.fold(MIN_TERMS, usize::max) as f64;
                (epsilon.sqrt() + epsilon * terms, self.magnitudes.get_or_init(magnitudes)[1])
            }
        };
        (a - b).abs() <= precision * scale.max(a.abs().min(b.abs()))
    }

    /// Judges the parts in which the serial run and the device differ.
    fn judge<'a>(
        &self,
        tolerance: Tolerance,
        differences: impl Iterator<Item = (Range<usize>, &'a Part)>,
        [serial, device]: [&[u8]; 2],
        name_at: impl Fn(usize) -> String,
    ) -> Result<(), String> {
        for (at, part) in differences {
            let pair @ [serial, device] = [&serial[at.clone()], &device[at.clone()]];
            if part.is_same(serial, device) || self.is_tolerable(tolerance, part, pair) {
                continue;
            }
            let [serial, device] = pair.map(|bytes| show(&part.ty, bytes));
            let difference = format!(
                "{} is {device} on the device and {serial} in the serial loop",
                name_at(at.start)
            );
            if tolerance == Tolerance::None {
                return Err(difference);
            }
            let doubt =
                "that is more than rounding should explain, so the loop may be ill-conditioned";
            warn(self.site, format_args!("{difference}; {doubt}"));
            break;
        }
        Ok(())
    }

    /// Compares what the serial run has pushed to a vector, and puts the device's pushes there.
    fn compare_pushes(&self, at: usize, vector: &mut dyn Appended) -> Result<(), String> {
        let (Pushes { start, count, bytes }, append) =
            (&self.pushes[at], &self.program.appends[at]);
        let (serial_count, serial) = vector.__offload_split_off(*start);
        let (size, tolerance) = (append.element.size(), self.tolerances.appends[at]);
        // SAFETY: these were its elements.
        unsafe {
            vector.__offload_extend(*count, &|room| room.copy_from(bytes.as_ptr(), bytes.len()))
        };
        if serial_count != *count {
            let is_tolerable = tolerance == Tolerance::Any;
            return is_tolerable.then_some(()).ok_or_else(|| {
                let name = &append.name;
                format!("`{name}` gains {count} elements on the device and {serial_count} in the serial loop")
            });
        }
        let element = Element::of(append.element.clone());
        let [serial, device] = [serial, bytes.clone()].map(|bytes| element.without_padding(bytes));
        let whole = HostArray::of_slice(bytes.as_ptr(), start + count);
        let name_at =
            |byte| format!("`{}{}`", append.name, element.subscripts(&whole, start * size + byte));
        self.judge(tolerance, element.differences(&serial, &device), [&serial, &device], name_at)
    }

    /// Compares the serial run with the launch, and leaves the results of the launch.
    ///
    /// # Safety
    ///
    /// `variables` are reductions' variables borrowed afresh, and `appends` are the launch's.
    #[cold]
    pub(super) unsafe fn compare(
        &mut self,
        variables: &[*const u8],
        appends: &mut [&mut dyn Appended],
    ) {
        for Captured { before: Snapshot { array, .. }, .. } in &mut self.captured {
            let afresh = variables.iter().find(|variable| variable.addr() == array.base.addr());
            array.base = afresh.map_or(array.base, |variable| variable.cast_mut());
        }
        let mut verdict = Ok(());
        // A chain as written only starts from the variables of its fold.
        let is_compared = |it: &&Captured| it.array.is_some() || !self.program.is_fold;
        for Captured { before, after, tolerance, .. } in self.written().filter(is_compared) {
            // SAFETY: `begin` was promised that it is live.
            let serial = unsafe { before.element.load(&before.array) };
            let changed = before.element.differences(&serial, after);
            let name_at = |byte| before.name_at(byte);
            verdict =
                verdict.and_then(|()| self.judge(*tolerance, changed, [&serial, after], name_at));
            // SAFETY: `begin` was promised that it is ours to write, and the device has made these values.
            unsafe { store(&before.array, after) };
        }
        for (at, vector) in appends.iter_mut().enumerate() {
            verdict = verdict.and(self.compare_pushes(at, *vector));
        }
        if let Err(difference) = verdict {
            let way_out = "this is a fault in offload, so please report it";
            fail(self.site, format_args!("{difference}, from the same inputs; {way_out}"));
        }
    }
}

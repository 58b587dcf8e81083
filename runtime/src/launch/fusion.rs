//! The kernel that runs several loops which follow each other.

use super::{
    compilation::Compilation,
    kernel::Compiled,
    queueing::{MIN_PARTIALS, partials_of},
    with_deep_stack,
};
use crate::{
    driver::Command,
    queue::{Fused, Kernel, Member},
    site::Site,
};
use offload_kernels_gen::{
    fusion::Fusion,
    pipeline,
    schedule::{Plan, Request, candidates},
};
use std::any::Any;

struct FusedLoops {
    loops: Vec<&'static Compiled>,
    fusion: Fusion,
    /// What its proof and its plan follow from.
    key: Vec<u64>,
    plan: Plan,
    compilation: Compilation,
    is_early: bool,
}

/// The sizes of some launches, and how their arrays are aligned.
fn key_of(loops: &[&Compiled], members: &[Member]) -> Vec<u64> {
    let each = loops.iter().zip(members).flat_map(|(it, (_, words))| {
        let program = &it.instance.program;
        let pointers = program.arrays.iter().filter_map(|array| program.word_of(array.pointer?));
        let masks =
            it.instance.analysis.key.iter().copied().chain(pointers.map(|word| (word, 127)));
        masks.map(|(word, mask)| words[word] & mask)
    });
    each.collect()
}

fn joined(loops: &[&Compiled], members: &[Member]) -> Vec<u64> {
    let each = loops.iter().zip(members).rev();
    each.flat_map(|(it, (_, words))| &words[..it.instance.program.words]).copied().collect()
}

/// Fuses as many of the first launches as it can, and says how many.
pub(super) fn fuse(members: &[Member], is_early: bool) -> Option<(usize, &'static dyn Fused)> {
    let loops = members.iter().map_while(|it| (it.0 as &dyn Any).downcast_ref::<Compiled>());
    let mut loops: Vec<&'static Compiled> = loops.collect();
    let (fusion, plan, text) = with_deep_stack(|| {
        let launches = loops
            .iter()
            .zip(members)
            .map_while(|(it, own)| Some((it.fusable.as_ref()?, &own.1[..])));
        let launches: Vec<_> = launches.collect();
        // Two loops that share no array may still both feed the third.
        let each = (2..=launches.len()).map(|len| (len, Fusion::of(&launches[..len])));
        let longer = each.take_while(|(len, fusion)| fusion.is_some() || *len == 2);
        let (len, fusion) = longer.filter_map(|(len, fusion)| Some((len, fusion?))).last()?;
        loops.truncate(len);
        let words = &joined(&loops, members);
        let request = Request {
            words,
            block: None,
            span: fusion.span(words),
            has_packed_tables: false,
            is_general: false,
            target: loops[0].target(),
        };
        let plan = candidates(&fusion.program, &fusion.findings, request, false).plan(0).ok()?;
        (partials_of(&fusion.program, &plan) <= MIN_PARTIALS).then_some(())?;
        let text = pipeline::compile(&fusion.program, &plan.variant, &[]);
        Some((fusion, plan, text))
    })?;
    let compilation = loops[0].compile_beside(&text).ok()?;
    let (len, key) = (loops.len(), key_of(&loops, members));
    Some((len, Box::leak(Box::new(FusedLoops { loops, fusion, key, plan, compilation, is_early }))))
}

impl Kernel for FusedLoops {
    fn site(&self) -> &'static Site {
        self.loops[0].site()
    }

    fn capacity(&self) -> usize {
        1
    }

    fn commands(&self, words: &[u64], _count: usize, issue: &mut dyn FnMut(&Command)) {
        let function = self.compilation.wait().clone().expect("only a usable kernel is launched");
        issue(&Command { function, grid: self.plan.grid, block: self.plan.block, words });
    }
}

impl Fused for FusedLoops {
    fn is_usable(&self) -> bool {
        (self.is_early || self.compilation.result().is_some()) && self.compilation.wait().is_ok()
    }

    fn words(&self, members: &[Member]) -> Option<Vec<u64>> {
        let mut words = joined(&self.loops, members);
        (key_of(&self.loops, members) == self.key && self.fusion.admits(&words)).then_some(())?;
        // Only the last loop can have been given memory, for its reductions.
        let (last, (_, own)) = (self.loops.last()?, members.last()?);
        for (arg, size) in self.plan.implicit() {
            let at = || last.variant.implicit.iter().position(|it| *it == arg);
            words.push(if arg.is_size() { size } else { own[last.instance.program.words + at()?] });
        }
        Some(words)
    }
}

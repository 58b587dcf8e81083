//! Compiled kernels, and how a batch of their launches becomes one.

use super::{
    LaunchRequest, compilation::Compilation, fusion, instance::Instance, text, tuning,
    with_deep_stack,
};
use crate::{
    context::{Context, Device},
    driver::{Command, Driver, Function},
    env::is_checked,
    queue::{Fused, Kernel, Member},
    site::Site,
};
use offload_kernels_gen::{
    emit::{Parameter, Text},
    fusion::fusable,
    pipeline,
    program::Program,
    schedule::Variant,
    target::Target,
};
use rustc_hash::FxHashSet;
use std::sync::{Mutex, PoisonError};

/// The most launches that wait for each other. The device idles while the first ones do.
const BATCH: usize = 512;

/// A kernel with a variable of more bytes may not fit the GPU, which its first launch must say at once.
const MAX_USUAL_VARIABLE: usize = 4096;

/// The most sets of sizes for which one loop gets kernels of their own.
const MAX_PARTICULAR: usize = 4;

/// The last two words of a launch.
pub(super) fn geometry(grid: [u32; 3], block: [u32; 3]) -> [u64; 2] {
    [grid, block].map(|[x, y, z]| u64::from(x) | u64::from(y) << 32 | u64::from(z) << 48)
}

fn axes(word: u64) -> [u32; 3] {
    [word as u32, (word >> 32) as u16 as u32, (word >> 48) as u32]
}

/// The kernels of one instance on one device. None is ever unloaded.
#[derive(Default)]
pub(super) struct Kernels(Vec<&'static Compiled>);

/// One variant of a loop on one device.
pub(super) struct Compiled {
    pub instance: &'static Instance,
    context: &'static Context,
    driver: &'static dyn Driver,
    pub variant: Variant,
    /// The program in the form in which it can be fused, if it has one.
    pub fusable: Option<Program>,
    pub text: Text,
    pub compilation: Compilation,
    merged: Mutex<Merged>,
}

/// The form of a kernel that runs a batch.
#[derive(Default)]
struct Merged {
    /// The parameters that have ever differed within a batch. As it only grows, recompiling ends.
    varying: Vec<Parameter>,
    /// Their words, and those of all others.
    own: Vec<usize>,
    shared: Vec<usize>,
    /// The function, and how many launches it takes.
    function: Option<(Function, usize)>,
    words: Vec<u64>,
}

fn refusal(instance: &Instance, log: &str) -> String {
    format!(
        "offload: {}: this loop's kernel cannot be used: {log}\n`OFFLOAD_DEVICE=cpu` runs the \
         loop without it, and `OFFLOAD_DUMP=dir` writes its text",
        instance.site
    )
}

fn compiles_in_background(context: &Context) -> bool {
    matches!(context.device, Device::Cuda(_)) || tuning::is_on(context)
}

pub(super) fn target_of(driver: &dyn Driver) -> Target {
    let device = driver.properties();
    Target { multiprocessors: device.multiprocessors, shared_bytes: device.shared_bytes }
}

impl Kernels {
    /// Whether so many are for particular sizes that those seem to keep changing.
    pub(super) fn are_many(&self) -> bool {
        let each = self.0.iter().map(|it| &it.variant.schedule);
        let kinds: FxHashSet<_> = each.map(|it| (&it.sizes.constants, &it.interior)).collect();
        kinds.len() > MAX_PARTICULAR
    }

    /// The kernel of a variant. On a GPU it may still be compiling.
    pub(super) fn compiled(
        &mut self,
        &LaunchRequest { instance, context, block, .. }: &LaunchRequest,
        variant: &Variant,
    ) -> Result<&'static Compiled, String> {
        if let Some(known) = self.0.iter().find(|it| it.variant == *variant) {
            return Ok(known);
        }
        let text = with_deep_stack(|| pipeline::compile(&instance.program, variant, &[]));
        text::dump_passes(&text, &instance.program, variant);
        // A kernel that counts a ragged nest holds no body, so many variants have the same.
        let twin = self
            .0
            .iter()
            .find(|it| it.text.source == text.source && it.text.parameters == text.parameters);
        let (program, driver) = (&instance.program, context.driver.expect("a device has a driver"));
        let is_usual = program.vars.iter().all(|var| var.ty.size() <= MAX_USUAL_VARIABLE);
        let compilation = match twin {
            Some(twin) => Ok(twin.compilation.clone()),
            None if is_usual && compiles_in_background(context) => {
                Compilation::start(context, driver, &text, program.fast_math)
            }
            None => Compilation::now(driver, &text, program.fast_math),
        };
        let compilation = compilation.map_err(|log| refusal(instance, &log))?;
        let (variant, merged) = (variant.clone(), Mutex::default());
        let may_fuse = is_usual && block.is_none() && !is_checked();
        let fusable = may_fuse.then(|| with_deep_stack(|| fusable(program, &variant))).flatten();
        let compiled =
            Compiled { instance, context, driver, variant, fusable, text, compilation, merged };
        Ok(self.0.push_mut(Box::leak(Box::new(compiled))))
    }
}

impl Compiled {
    pub(super) fn target(&self) -> Target {
        target_of(self.driver)
    }

    /// Compiles another kernel for its device, with its arithmetic.
    pub(super) fn compile_beside(&self, text: &Text) -> Result<Compilation, String> {
        let fast_math = self.instance.program.fast_math;
        match compiles_in_background(self.context) {
            true => Compilation::start(self.context, self.driver, text, fast_math),
            false => Compilation::now(self.driver, text, fast_math),
        }
    }

    #[inline]
    fn function(&self) -> Function {
        *self
            .compilation
            .wait()
            .as_ref()
            .unwrap_or_else(|log| panic!("{}", refusal(self.instance, log)))
    }

    fn single<'a>(&self, words: &'a [u64]) -> Command<'a> {
        let [grid, block] = [2, 1].map(|back| axes(words[words.len() - back]));
        Command { function: self.function(), grid, block, words }
    }

    /// Makes sure that `merged` can run these launches, each of `each` words.
    fn prepare(&self, merged: &mut Merged, words: &[u64], each: usize) {
        let differs =
            |word: usize| words.chunks_exact(each).any(|launch| launch[word] != words[word]);
        if merged.function.is_some() && !merged.shared.iter().any(|&word| differs(word)) {
            return;
        }
        let words_of = |parameter: &Parameter| parameter.word..parameter.word + parameter.words;
        let (varying, shared): (Vec<_>, Vec<_>) =
            self.text.parameters.iter().partition(|parameter| {
                merged.varying.contains(parameter) || words_of(parameter).any(differs)
            });
        [merged.own, merged.shared] =
            [&varying, &shared].map(|it| it.iter().flat_map(words_of).collect());
        merged.varying = varying;
        merged.function = None;
        if !merged.varying.is_empty() {
            let (program, varying) = (&self.instance.program, &merged.varying);
            let text = with_deep_stack(|| pipeline::compile(program, &self.variant, varying));
            let function = Compilation::now(self.driver, &text, program.fast_math)
                .and_then(|it| it.wait().clone())
                .unwrap_or_else(|log| panic!("{}", refusal(self.instance, &log)));
            merged.function = Some((function, text.capacity));
        }
    }
}

impl Kernel for Compiled {
    fn site(&self) -> &'static Site {
        self.instance.site
    }

    fn capacity(&self) -> usize {
        BATCH
    }

    fn is_ready(&self) -> bool {
        matches!(self.compilation.result(), Some(Ok(_)))
    }

    fn wait_until_ready(&self) {
        self.function();
    }

    fn can_fuse(&self) -> bool {
        self.fusable.is_some() && !text::is_recorded()
    }

    fn fuse(&self, members: &[Member], is_early: bool) -> Option<(usize, &'static dyn Fused)> {
        fusion::fuse(members, is_early)
    }

    fn commands(&self, words: &[u64], count: usize, issue: &mut dyn FnMut(&Command)) {
        if count == 1 {
            return issue(&self.single(words));
        }
        let each = words.len() / count;
        let merged = &mut *self.merged.lock().unwrap_or_else(PoisonError::into_inner);
        self.prepare(merged, words, each);
        let Some((function, capacity)) = merged.function else {
            return words.chunks(each).for_each(|launch| issue(&self.single(launch)));
        };
        let entry = merged.own.len();
        let launches = count.div_ceil(count.div_ceil(capacity));
        for batch in words.chunks(launches * each) {
            merged.words.clear();
            merged.words.extend_from_slice(&batch[..each - 2]);
            merged.words.resize(each - 2 + capacity * entry, 0);
            let (entries, mut blocks) = (merged.words[each - 2..].chunks_exact_mut(entry), 0);
            for (launch, entry) in batch.chunks_exact(each).zip(entries) {
                blocks = blocks.max(launch[each - 2] as u32);
                entry.iter_mut().zip(&merged.own).for_each(|(to, &word)| *to = launch[word]);
            }
            // The threads beyond a smaller launch's own find that they are out of range.
            let grid = [blocks, (batch.len() / each) as u32, 1];
            issue(&Command { function, grid, block: axes(batch[each - 1]), words: &merged.words });
        }
    }
}

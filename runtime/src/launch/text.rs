//! The text of kernels, for those who ask: `kernels` and `OFFLOAD_DUMP`.

use super::{instance::Instance, proof::Proof, with_deep_stack};
use crate::env::{output_path, switch};
use offload_kernels_gen::{
    emit::Text,
    pipeline,
    program::Program,
    schedule::{Request, Variant},
    target::Target,
};
use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    fs,
    path::PathBuf,
    sync::{LazyLock, Mutex, PoisonError},
};

/// The CUDA text of one kernel. See [`kernels`].
///
/// ```
/// #[offload::offload(name = "reset counts")]
/// fn reset(counts: &mut [u32]) {
///     for count in counts.iter_mut() {
///         *count = 0;
///     }
/// }
///
/// let kernel = &offload::kernels(|| reset(&mut [1; 100]))[0];
/// assert_eq!(kernel.name, "reset_counts");
/// assert!(kernel.source.contains("__global__"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// The name of its function.
    pub name: String,
    /// A whole translation unit, which nvcc and NVRTC compile as it is.
    pub source: String,
}

thread_local! {
    static IS_RECORDED: Cell<bool> = const { Cell::new(false) };
    /// One list for each call of `kernels` that has not returned.
    static RECORDINGS: RefCell<Vec<Vec<Kernel>>> = const { RefCell::new(Vec::new()) };
}

static FOLDER: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| output_path("OFFLOAD_DUMP", "offload-dump"));

/// Runs `run`, and returns each distinct kernel that it launches on this thread, in order.
///
/// It needs no GPU: on `cpu` and `serial` it gives the kernels that an H100 would get. The text
/// holds no address, path or line number, so it suits snapshot tests.
///
/// ```
/// #[offload::offload(copy(cells))]
/// fn scale(cells: &mut [f32]) {
///     for i in 0..cells.len() {
///         cells[i] *= 2.0;
///     }
/// }
///
/// let kernels = offload::kernels(|| scale(&mut [1.0; 100]));
/// assert_eq!(kernels[0].name, "scale");
/// assert!(kernels[0].source.contains("cells[i] *= 2.0f;"));
/// ```
pub fn kernels<R>(run: impl FnOnce() -> R) -> Vec<Kernel> {
    struct Recording(bool);

    impl Drop for Recording {
        fn drop(&mut self) {
            IS_RECORDED.set(self.0);
            RECORDINGS.with_borrow_mut(Vec::pop);
        }
    }

    RECORDINGS.with_borrow_mut(|open| open.push(Vec::new()));
    let _recording = Recording(IS_RECORDED.replace(true));
    drop(run());
    RECORDINGS.with_borrow_mut(|open| open.last_mut().map(std::mem::take).unwrap_or_default())
}

#[inline]
pub(super) fn is_recorded() -> bool {
    IS_RECORDED.get()
}

/// Whether a loop that runs on the host should say what its kernel would be.
#[inline]
pub(super) fn is_wanted() -> bool {
    is_recorded() || is_dumped()
}

#[inline]
pub(super) fn is_dumped() -> bool {
    FOLDER.is_some()
}

pub(super) fn record(text: &Text) {
    RECORDINGS.with_borrow_mut(|open| {
        for known in open.iter_mut().filter(|known| known.iter().all(|it| it.source != text.source))
        {
            known.push(Kernel { name: text.name.clone(), source: text.source.clone() });
        }
    });
}

/// Writes `name.cu`, or `name.2.cu` and so on for further kernels of one name.
pub(super) fn dump(text: &Text) {
    static WRITTEN: LazyLock<Mutex<HashMap<String, Vec<String>>>> = LazyLock::new(Mutex::default);
    let Some(folder) = &*FOLDER else { return };
    let mut written = WRITTEN.lock().unwrap_or_else(PoisonError::into_inner);
    let namesakes = written.entry(text.name.clone()).or_default();
    if namesakes.contains(&text.source) {
        return;
    }
    namesakes.push(text.source.clone());
    let number = if namesakes.len() > 1 { format!(".{}", namesakes.len()) } else { String::new() };
    let file = folder.join(format!("{}{number}.cu", text.name));
    if let Err(error) = fs::create_dir_all(folder).and_then(|()| fs::write(&file, &text.source)) {
        eprintln!("offload: warning: OFFLOAD_DUMP: cannot write {}: {error}", file.display());
    }
}

/// Under `OFFLOAD_DUMP_PASSES`, prints the program of a kernel after each pass that changes it.
pub(super) fn dump_passes(text: &Text, program: &Program, variant: &Variant) {
    static IS_ON: LazyLock<bool> = LazyLock::new(|| switch("OFFLOAD_DUMP_PASSES"));
    if *IS_ON {
        eprintln!(
            "offload: the passes of `{}`\n{}",
            text.name,
            with_deep_stack(|| pipeline::trace(program, variant))
        );
    }
}

/// Records and dumps the kernels of a loop that runs on the host, as for freshly allocated arrays.
#[cold]
pub(super) fn offer_nominal(
    instance: &Instance,
    proof: &mut Proof,
    words: &[u64],
    block: Option<[u32; 3]>,
) {
    if proof.is_empty() {
        return;
    }
    if proof.nominal.as_ref().is_none_or(|(known, _)| *known != block) {
        let mut words = words.to_vec();
        proof.uses.iter().for_each(|used| words[used.word] = 0);
        let request = Request {
            words: &words,
            block,
            span: proof.span,
            has_packed_tables: true,
            is_general: false,
            target: Target::H100,
        };
        let Ok((main, _)) = proof.schedule(instance, request, false) else { return };
        let texts = main.counting().into_iter().chain([main]).map(|plan| {
            let text = with_deep_stack(|| pipeline::compile(&instance.program, &plan.variant, &[]));
            dump_passes(&text, &instance.program, &plan.variant);
            dump(&text);
            text
        });
        proof.nominal = Some((block, texts.collect()));
    }
    proof.nominal.iter().flat_map(|(_, texts)| texts).for_each(record);
}

//! Chooses among the NVRTCs that are installed, and says which to install if none suits.

use super::{
    Nvrtc,
    search::{LOADER_PATH, folders, library_name},
};
use std::ffi::c_int;

/// The newest CUDA that is known. A newer driver is offered its own NVRTC too.
const NEWEST_MAJOR: c_int = 13;
/// Turing, the oldest architecture for which NVRTC 13 compiles.
const OLDEST_FOR_13: c_int = 75;

impl Nvrtc {
    /// Each that is installed for these major versions. It is loaded only when its turn comes.
    fn installed(
        majors: impl Iterator<Item = c_int>,
    ) -> impl Iterator<Item = Result<Self, String>> {
        let folders = folders();
        let files = majors.flat_map(move |major| {
            folders.iter().map(|folder| folder.join(library_name(major))).collect::<Vec<_>>()
        });
        files.filter_map(|file| {
            let (opened, is_bare) = (Self::open(&file), file.components().count() == 1);
            (opened.is_ok() || (!is_bare && file.exists())).then_some(opened)
        })
    }

    /// The first of the newest major version that makes code for this driver and architecture.
    pub(in crate::driver::cuda) fn choose(
        driver: c_int,
        architecture: c_int,
    ) -> Result<Self, String> {
        let too_new = driver + 1..=NEWEST_MAJOR;
        let mut unsuited = Vec::new();
        for found in Self::installed((12..=driver).rev().chain(too_new).chain([11])) {
            let fault = match found {
                Err(damaged) => damaged,
                Ok(it) if it.major < 12 => format!("NVRTC {it} is too old"),
                Ok(it) if it.major > driver => {
                    format!("NVRTC {it} is too new for a CUDA {driver} driver")
                }
                Ok(it) if !it.architectures().contains(&architecture) => {
                    format!("NVRTC {it} cannot compile for sm_{architecture}")
                }
                Ok(it) => return Ok(it.with_builtins()),
            };
            if !unsuited.contains(&fault) {
                unsuited.push(fault);
            }
        }
        if unsuited.is_empty() {
            unsuited.push("NVRTC, which compiles the kernels, was not found".into());
        }
        let major = if architecture < OLDEST_FOR_13 { 12 } else { driver };
        Err(format!("{}; {}", unsuited.join(", and "), how_to_install(major)))
    }

    /// The one that an H100 with the newest driver would get.
    pub(in crate::driver::cuda) fn without_a_gpu() -> Result<Self, String> {
        Self::choose(NEWEST_MAJOR, 90)
    }

    /// The oldest and the newest that are installed and supported.
    pub(super) fn extremes() -> Option<[Self; 2]> {
        let mut all: Vec<_> = Self::installed(12..=NEWEST_MAJOR).flatten().collect();
        all.sort_by_key(|it| (it.major, it.minor));
        Some([all.first()?, all.last()?].map(|it| it.clone().with_builtins()))
    }
}

fn how_to_install(major: c_int) -> String {
    let wheel = match major {
        12 => "nvidia-cuda-nvrtc-cu12".into(),
        _ => format!("\"nvidia-cuda-nvrtc=={major}.*\""),
    };
    format!(
        "run `pip install --upgrade {wheel}` in a virtual environment that stays active, or install \
         the latest CUDA {major} toolkit and put the folder that holds {} on {LOADER_PATH}",
        library_name(major)
    )
}

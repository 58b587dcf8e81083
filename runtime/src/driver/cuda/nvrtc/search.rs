//! Where NVRTC's files may be, on Linux and on Windows.

use crate::env::setting;
use std::{
    env,
    ffi::c_int,
    fs,
    path::{Path, PathBuf},
};

/// The variable that lists the loader's folders.
pub(super) const LOADER_PATH: &str = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };

/// The folders for libraries in a toolkit or a conda environment.
const IN_TOOLKIT: [&str; 6] = ["lib64", "lib", "bin/x64", "bin", "Library/bin/x64", "Library/bin"];
/// The same in the folder of one of NVIDIA's Python wheels.
const IN_WHEEL: [&str; 3] = ["lib", "bin/x86_64", "bin"];

/// The library's file for a major version of CUDA.
pub(super) fn library_name(major: c_int) -> String {
    match major {
        11 if cfg!(windows) => "nvrtc64_112_0.dll".into(),
        11 => "libnvrtc.so.11.2".into(),
        _ if cfg!(windows) => format!("nvrtc64_{major}0_0.dll"),
        _ => format!("libnvrtc.so.{major}"),
    }
}

/// The file that holds the headers of one version.
pub(super) fn builtins_name(major: c_int, minor: c_int) -> String {
    match cfg!(windows) {
        true => format!("nvrtc-builtins64_{major}{minor}.dll"),
        false => format!("libnvrtc-builtins.so.{major}.{minor}"),
    }
}

/// Where to look, in order: the loader's folders, the chosen toolkit, Python's environments, and
/// other toolkits. The empty path stands for the loader's own search.
///
/// The loader stops at the first file of a name, which may not suit the GPU, so its path is listed too.
pub(super) fn folders() -> Vec<PathBuf> {
    let named = |names: [&'static str; 2]| names.into_iter().filter_map(setting).map(PathBuf::from);
    let mut folders: Vec<_> = env::split_paths(&setting(LOADER_PATH).unwrap_or_default()).collect();
    folders.extend(named(["CUDA_HOME", "CUDA_PATH"]).flat_map(|root| in_toolkit(&root)));
    folders.extend(in_toolkit(Path::new("/usr/local/cuda")));
    for root in named(["VIRTUAL_ENV", "CONDA_PREFIX"]) {
        folders.extend(in_wheels(&root).into_iter().chain(in_toolkit(&root)));
    }
    folders.extend(dirs::home_dir().iter().flat_map(|home| in_wheels(&home.join(".local"))));
    let versions = entries(Path::new("/usr/local"), "cuda-").into_iter().rev();
    folders.extend(versions.chain(["/opt/cuda".into()]).flat_map(|root| in_toolkit(&root)));
    folders.retain(|folder| folder.is_dir());
    folders.insert(0, PathBuf::new());
    folders
}

fn in_toolkit(root: &Path) -> [PathBuf; 6] {
    IN_TOOLKIT.map(|folder| root.join(folder))
}

fn in_wheels(environment: &Path) -> Vec<PathBuf> {
    let pythons = entries(&environment.join("lib"), "python");
    let pythons = pythons.into_iter().chain([environment.join("Lib")]);
    // The wheel for CUDA 12 unpacks to `cuda_nvrtc`, and that for 13 to `cu13`.
    let wheels = pythons.flat_map(|python| entries(&python.join("site-packages/nvidia"), "cu"));
    wheels.flat_map(|wheel| IN_WHEEL.map(|folder| wheel.join(folder))).collect()
}

/// What a folder holds whose name starts with `prefix`, sorted.
fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let wanted = all.filter(|it| it.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()));
    let mut paths: Vec<_> = wanted.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wheels_for_linux_and_for_windows_are_found() {
        for wheel in [
            "lib/python3.12/site-packages/nvidia/cu13/lib",
            "lib/python3.9/site-packages/nvidia/cuda_nvrtc/lib",
            "Lib/site-packages/nvidia/cu13/bin/x86_64",
            "Lib/site-packages/nvidia/cuda_nvrtc/bin",
        ] {
            let environment = tempfile::tempdir().unwrap();
            let folder = environment.path().join(wheel);
            fs::create_dir_all(&folder).unwrap();
            assert!(in_wheels(environment.path()).contains(&folder), "{wheel}");
        }
    }
}

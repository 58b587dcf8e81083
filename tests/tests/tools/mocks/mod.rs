//! Machines with other drivers, cards and NVRTCs, made of mock libraries.

use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

/// Each NVRTC, and the architectures that it compiles for. The machine that runs the tests may have
/// real ones too, but those know neither sm_198 nor sm_199.
const NVRTCS: [(&str, &str, &str); 4] = [
    ("11.8", "libnvrtc.so.11.2", "61,70,89,198,199"),
    ("12.0", "libnvrtc.so.12", "61,70,89"),
    ("12.9", "libnvrtc.so.12", "61,70,89,120,198"),
    ("13.0", "libnvrtc.so.13", "75,89,120,198,199"),
];

/// Holds the folders `driver` and `stubs`, and one for each NVRTC.
static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mocks");
    let driver = |status| [format!("-DUSUAL_STATUS={status}")];
    build("libcuda.cpp", &driver(0), &root.join("driver"), &["libcuda.so.1", "libcuda.so"]);
    build("libcuda.cpp", &driver(34), &root.join("stubs"), &["libcuda.so"]);
    for (version, file, architectures) in NVRTCS {
        let (major, minor) = version.split_once('.').unwrap();
        let options = [("MAJOR", major), ("MINOR", minor), ("ARCHITECTURES", architectures)];
        let options = options.map(|(name, value)| format!("-D{name}={value}"));
        build("libnvrtc.cpp", &options, &root.join(version), &[file, "libnvrtc.so"]);
    }
    root
});

/// Makes a library under the first of `names`, and links the others to it. Each appears whole, as a
/// test runner may start several of these processes at once.
fn build(source: &str, options: &[String], folder: &Path, names: &[&str]) {
    fs::create_dir_all(folder).unwrap();
    let scratch = tempfile::tempdir_in(folder).unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/mocks").join(source);
    let mut command = Command::new("c++");
    command.args(["-shared", "-fPIC", &format!("-Wl,-soname,{}", names[0])]).args(options);
    command.arg(source).arg("-o").arg(scratch.path().join(names[0]));
    assert!(command.status().unwrap().success());
    for name in &names[1..] {
        symlink(names[0], scratch.path().join(name)).unwrap();
    }
    for name in names {
        fs::rename(scratch.path().join(name), folder.join(name)).unwrap();
    }
}

/// The folder of one mock.
pub(crate) fn folder(name: &str) -> PathBuf {
    ROOT.join(name)
}

/// Runs an ignored test with these folders of mocks on the loader's path, and `NAME=value` settings.
/// It gives what that printed as errors, and fails with it if the test does.
pub(crate) fn run(test: &str, folders: &[&str], settings: &[&str]) -> Result<String, String> {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--ignored", "--nocapture", "--exact", test]).env_clear();
    command.env("LD_LIBRARY_PATH", env::join_paths(folders.iter().map(|it| folder(it))).unwrap());
    command.env("OFFLOAD_CACHE", "0").envs(settings.iter().map(|it| it.split_once('=').unwrap()));
    let ran = command.output().unwrap();
    assert!(String::from_utf8_lossy(&ran.stdout).contains("running 1 test"));
    let errors = String::from_utf8_lossy(&ran.stderr).into_owned();
    if ran.status.success() { Ok(errors) } else { Err(errors) }
}

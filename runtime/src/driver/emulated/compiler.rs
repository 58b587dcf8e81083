//! The system's C++ compiler, which turns a kernel's CUDA text into a shared library.

use crate::driver::{
    Source,
    cache::{Cache, Key},
};
use crate::env::setting;
use libloading::Library;
use std::{env::consts, ffi::OsString, fmt, fs, io, path::Path, process::Command};

const SHIM: &str = include_str!("shim.h");
const TRAMPOLINE: &str = include_str!("trampoline.h");
const OPTIONS: [&str; 12] = [
    "-std=c++17",
    "-O1",
    "-ffp-contract=off",
    "-fwrapv",
    "-fno-strict-aliasing",
    "-fno-math-errno",
    "-fno-exceptions",
    // A frame larger than a fibre's stack must hit its guard page, not step over it.
    "-fstack-clash-protection",
    "-fvisibility=hidden",
    "-w",
    "-fPIC",
    "-shared",
];

pub(super) struct Compiler {
    /// The program and its first arguments, as in `ccache g++`.
    command: Vec<OsString>,
    version: String,
}

impl Compiler {
    pub(super) fn find() -> Result<Self, String> {
        Self::named(setting("CXX").unwrap_or_else(|| "c++".into()))
    }

    pub(super) fn named(name: OsString) -> Result<Self, String> {
        let command = match name.to_str() {
            Some(words) if !Path::new(words).exists() => {
                words.split_whitespace().map(OsString::from).collect()
            }
            _ => vec![name.clone()],
        };
        let mut compiler = Self { command, version: String::new() };
        compiler.version = run(compiler.start().arg("--version")).map_err(|error| {
            format!(
                "the emulated device needs a C++ compiler, and `{}` did not run ({}); install g++ \
                 or clang++, or set CXX to one",
                name.display(),
                error.trim()
            )
        })?;
        Ok(compiler)
    }

    fn start(&self) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        command
    }

    pub(super) fn library(&self, source: &Source, cache: &Cache) -> Result<Library, String> {
        // Each host thread that runs a kernel gets its own pool, so most kernels do without.
        let shared_words = if source.shared_bytes > 0 { super::SHARED_BYTES / 8 } else { 1 };
        let definitions = [
            format!("-D__emu_kernel=::{}", source.name),
            format!("-D__emu_parameters={}", source.parameters.len()),
            format!("-D__emu_cooperative={}", u8::from(source.cooperative)),
            format!("-D__emu_shared_bytes={}", source.shared_bytes),
            format!("-D__emu_shared_words={shared_words}"),
        ];
        let options = || OPTIONS.into_iter().chain(definitions.iter().map(String::as_str));
        // With C's linkage, a kernel would stand in for the C library's function of its name.
        let kernel = source.text.replace("extern \"C\" __global__", "__global__");
        let text = [SHIM, &kernel, TRAMPOLINE].concat();
        let identity = format!("{:?} {} {}", self.command, consts::ARCH, consts::OS);
        let key = Key::of([&*identity, &self.version, &text].into_iter().chain(options()));
        let build = || {
            let folder = tempfile::tempdir().map_err(no_temporary_file)?;
            let (input, output) =
                (folder.path().join("kernel.cpp"), folder.path().join("kernel.so"));
            fs::write(&input, &text).map_err(no_temporary_file)?;
            run(self.start().args(options()).arg(&input).arg("-o").arg(&output))?;
            fs::read(&output).map_err(no_temporary_file)
        };
        cache.load_or_build(&key, build, load)
    }
}

/// Loads a private copy, so that what runs is the code whose checksum was checked.
fn load(code: &[u8]) -> Result<Library, String> {
    let folder = tempfile::tempdir().map_err(no_temporary_file)?;
    let path = folder.path().join("kernel.so");
    fs::write(&path, code).map_err(no_temporary_file)?;
    // SAFETY: it is a kernel of ours, which has no initialisers.
    unsafe { Library::new(&path) }.map_err(|error| {
        let cause = std::error::Error::source(&error).map_or(error.to_string(), |e| e.to_string());
        format!("cannot load the kernel ({cause}); TMPDIR must name a folder where code can run")
    })
}

fn no_temporary_file(error: io::Error) -> String {
    format!("cannot use a temporary file ({error}); set TMPDIR to a folder that you can write to")
}

/// What the command printed, or else its errors.
fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| error.to_string())?;
    if !output.status.success() {
        return Err(format!("{}{}", String::from_utf8_lossy(&output.stderr), output.status));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl fmt::Display for Compiler {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.version.lines().next().unwrap_or("unknown version"))
    }
}

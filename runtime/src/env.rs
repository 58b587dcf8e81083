//! Environment variables, read as people type them.

use std::{
    ffi::{OsStr, OsString},
    path::PathBuf,
};

/// The value of an environment variable without the spaces around it, unless it is blank.
pub(crate) fn setting(name: &str) -> Option<OsString> {
    let value = std::env::var_os(name)?;
    let value = value.to_str().map_or_else(|| value.clone(), |text| text.trim().into());
    (!value.is_empty()).then_some(value)
}

/// Whether a value says on or off, if it says either.
pub(crate) fn as_switch(value: &OsStr) -> Option<bool> {
    match value.to_str()?.to_ascii_lowercase().as_str() {
        "0" | "false" | "off" | "no" => Some(false),
        "1" | "true" | "on" | "yes" => Some(true),
        _ => None,
    }
}

/// Whether an environment variable is switched on. A value that says neither gets a warning.
pub(crate) fn switch(name: &str) -> bool {
    let Some(asked) = setting(name) else { return false };
    as_switch(&asked).unwrap_or_else(|| {
        eprintln!("offload: warning: {name}={asked:?} is ignored; use 1 or 0");
        false
    })
}

/// Where an environment variable asks for output. People also set it as a switch: `0` asks for
/// none, and `1` for the usual path.
pub(crate) fn output_path(name: &str, usual: &str) -> Option<PathBuf> {
    let asked = setting(name)?;
    match as_switch(&asked) {
        Some(is_on) => is_on.then(|| usual.into()),
        None => Some(asked.into()),
    }
}

/// Whether `OFFLOAD_CHECK` is on.
#[inline]
pub(crate) fn is_checked() -> bool {
    static IS_ON: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| switch("OFFLOAD_CHECK"));
    *IS_ON
}

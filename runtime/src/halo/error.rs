//! Why a layout, an array or an exchange was refused.

use std::fmt;

/// A layout, an array or an exchange that was refused. Every rank gets the same error, and no data
/// has changed.
///
/// ```
/// use offload::halo::{Box3, Layout, Ranks};
///
/// let cube = Box3::of_size([4; 3]);
/// let error = Layout::new(&Ranks::single(), cube, [false; 3], [(cube, 1)]).unwrap_err();
/// assert!(error.to_string().starts_with("box 0 is owned by rank 1"));
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Error(pub(super) String);

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// The message alone, as this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}

/// Returns an error with this message unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err($crate::halo::Error(format!($($message)+)));
        }
    };
}
pub(super) use ensure;

//! The profile, the trace, kernel text, the cache and faults, as a user meets them.

mod advice;
mod cores;
mod environment;
mod faults;
mod kernel_text;

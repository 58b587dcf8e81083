//! The profile, the trace, kernel text and the cache, as a user meets them.

mod advice;
mod environment;
mod kernel_text;

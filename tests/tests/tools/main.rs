//! The profile, the trace, kernel text, the cache, faults and other machines, as a user meets them.

mod advice;
mod cores;
mod environment;
mod faults;
mod forks;
mod gpus;
mod kernel_text;
mod mocks;

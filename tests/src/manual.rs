//! The pages of the manual, so that `cargo test` runs their examples.

macro_rules! pages {
    ($($page:ident)*) => {$(
        #[doc = include_str!(concat!("../../docs/", stringify!($page), ".md"))]
        mod $page {}
    )*};
}

#[doc = include_str!("../../README.md")]
mod readme {}

pages!(chains checking data directives halo profiling rust safety);

//! `OFFLOAD_CHECK=1`. The variable is read once, so each test runs again in a process of its own.
#![allow(
    clippy::never_loop,
    clippy::needless_range_loop,
    clippy::manual_memcpy,
    reason = "these are the loops to offload"
)]

use std::{env, process::Command, thread};

/// What the check does about a program.
#[derive(Debug, PartialEq)]
enum Verdict {
    Silence,
    Warning,
    Panic,
}

/// Runs `program` under the check, and expects a report with these words. Its line is the first of
/// the test, in `source`, that ends in `// !`.
#[track_caller]
fn expect(verdict: Verdict, words: &[&str], source: &str, program: fn()) {
    if env::var_os("IS_CHECKED_CHILD").is_some() {
        return program();
    }
    let test = thread::current().name().unwrap().to_owned();
    let ran = Command::new(env::current_exe().unwrap())
        .args([&test, "--exact", "--nocapture"])
        .envs([("IS_CHECKED_CHILD", "1"), ("OFFLOAD_CHECK", " On "), ("RUST_BACKTRACE", "0")])
        .output()
        .unwrap();
    let errors = String::from_utf8(ran.stderr).unwrap();
    assert!(String::from_utf8(ran.stdout).unwrap().contains("running 1 test"));
    let found = match (ran.status.success(), errors.contains("offload: check")) {
        (true, false) => Verdict::Silence,
        (true, true) => Verdict::Warning,
        (false, reported) => reported.then_some(Verdict::Panic).expect(&errors),
    };
    assert_eq!(found, verdict, "{errors}");
    assert!(words.iter().all(|word| errors.contains(word)), "no {words:?} in: {errors}");
    if verdict != Verdict::Silence {
        let start = format!("fn {}(", test.rsplit("::").next().unwrap());
        let mut lines = (1..).zip(source.lines()).skip_while(|(_, text)| !text.contains(&start));
        let (line, _) = lines.find(|(_, text)| text.ends_with("// !")).unwrap();
        assert!(errors.contains(&format!(".rs:{line}: ")), "not line {line}: {errors}");
    }
}

/// Defines tests, each a function with directives, behind its verdict and the words of its report.
macro_rules! programs {
    ($source:literal $($verdict:ident $words:tt fn $name:ident() $body:block)*) => {$(
        #[test]
        fn $name() {
            #[offload::offload]
            fn program() $body
            crate::expect(crate::Verdict::$verdict, &$words, include_str!($source), program);
        }
    )*};
}

mod claims;
mod correct;

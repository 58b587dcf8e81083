//! What every driver must do, tried on `emulated`, and on the first GPU if there is one.

use super::*;
use std::sync::OnceLock;

pub(super) const KERNELS: &str = include_str!("fixtures/kernels.cu");

/// The drivers that this machine has.
pub(crate) fn drivers() -> impl Iterator<Item = &'static dyn Driver> {
    static DRIVERS: OnceLock<Vec<Box<dyn Driver>>> = OnceLock::new();
    let open = || [emulated().unwrap()].into_iter().chain(cuda(0).ok()).collect();
    DRIVERS.get_or_init(open).iter().map(|driver| &**driver)
}

pub(super) fn source<'a>(name: &'a str, parameters: &'a [usize], cooperative: bool) -> Source<'a> {
    Source {
        name,
        text: KERNELS,
        parameters,
        fast_math: false,
        cooperative,
        starts_early: false,
        shared_bytes: 0,
    }
}

/// Words on a device, with a stream of their own.
pub(super) struct Words<'a> {
    driver: &'a dyn Driver,
    stream: Stream,
    at: DevicePtr,
    len: usize,
}

impl<'a> Words<'a> {
    pub(super) fn zeros(driver: &'a dyn Driver, len: usize) -> Self {
        let (stream, at) = (driver.create_stream(), driver.allocate(8 * len).unwrap());
        assert_eq!(at % 256, 0);
        // SAFETY: it is the new allocation.
        unsafe { driver.zero(at, 8 * len, stream) };
        Self { driver, stream, at, len }
    }

    /// Runs a kernel whose first parameter is these words, and reads them.
    pub(super) fn run(&self, source: &Source, shape: [[u32; 3]; 2], rest: &[u64]) -> Vec<u64> {
        let (function, [grid, block]) = (self.driver.compile(source).unwrap(), shape);
        let words = &[&[self.at], rest].concat();
        // SAFETY: each test gives its kernel the right words, and enough of these.
        unsafe { self.driver.launch(&Command { function, grid, block, words }, self.stream) };
        self.read()
    }

    fn read(&self) -> Vec<u64> {
        let (mut words, rows) = (vec![0; self.len], Rows::dense(8 * self.len));
        // SAFETY: both sides are as long as the copy, and outlive the wait.
        unsafe { self.driver.download(words.as_mut_ptr().cast(), self.at, rows, self.stream) };
        self.driver.synchronize(self.stream);
        words
    }
}

impl Drop for Words<'_> {
    fn drop(&mut self) {
        self.driver.synchronize(self.stream);
        // SAFETY: the stream is idle.
        unsafe { self.driver.free(self.at) }
    }
}

fn floats(words: Vec<u64>) -> Vec<f64> {
    words.into_iter().map(f64::from_bits).collect()
}

#[test]
fn parameters_reach_every_thread_of_a_grid() {
    for driver in drivers() {
        let rest = [0, 2.0_f64.to_bits(), 1.5_f64.to_bits(), 700];
        let shape = [[2, 3, 2], [5, 4, 3]];
        let out = Words::zeros(driver, 720).run(&source("affine", &[0, 2, 4], false), shape, &rest);
        assert_eq!(floats(out), [[1.5].repeat(700), [0.0].repeat(20)].concat());
    }
}

#[test]
fn a_barrier_orders_shared_memory_and_ignores_threads_that_returned() {
    for driver in drivers() {
        let shared_bytes = driver.properties().shared_bytes - 1024;
        let source = Source { shared_bytes, ..source("reverse", &[0, 1, 2], true) };
        let rest = [100, u64::from(shared_bytes) / 8 - 100];
        let out = Words::zeros(driver, 300).run(&source, [[3, 1, 1], [16, 8, 1]], &rest);
        assert!(out.into_iter().eq((0..300).map(|i| i / 100 * 1000 + 99 - i % 100)));
    }
}

#[test]
fn shuffles_and_votes_follow_cuda() {
    for driver in drivers() {
        let source = source("shuffles", &[0], true);
        let out = Words::zeros(driver, 8 * 64).run(&source, [[1; 3], [8, 4, 2]], &[]);
        for (t, out) in (0..).zip(out.chunks(8)) {
            let (lane, warp) = (t % 32, t / 32 * 32);
            let expected = [
                t / 8 * 8 + 3,
                if t % 16 >= 3 { t - 3 } else { t },
                if lane + 5 < 32 { t + 5 } else { t },
                if t & 8 != 0 { t ^ 9 } else { t },
                (0..32).filter(|lane| (warp + lane) % 3 == 0).map(|lane| 1 << lane).sum(),
                if warp == 0 { 1 } else { 2 },
                if lane < 16 { warp + 2 } else { 0xaaaa_0000 },
                t,
            ];
            assert_eq!(out, expected, "thread {t}");
        }
    }
}

#[test]
fn a_cooperative_block_can_wait_for_an_earlier_one() {
    for driver in drivers() {
        let shape = [[9, 1, 1], [40, 1, 1]];
        assert_eq!(Words::zeros(driver, 1).run(&source("relay", &[0], true), shape, &[]), [9]);
    }
}

#[test]
fn atomics_combine_all_threads() {
    for driver in drivers() {
        let shape = [[4, 1, 1], [25, 1, 1]];
        let out = Words::zeros(driver, 6).run(&source("atomics", &[0], false), shape, &[]);
        assert_eq!(out, [4950, -99_i64 as u64, 99, (1 << 40) - 1, 50.0_f64.to_bits(), 7]);
    }
}

#[test]
fn arithmetic_is_rusts() {
    let (x, y) = (0x0123_4567_89ab_cde0_u64, 0.1_f64);
    let square = i128::from(x) * i128::from(x);
    let expected = [
        u64::from(x.count_ones() + 100 * 7 + 10_000 * 6 + 32_000_000),
        x.reverse_bits(),
        (x as u32).reverse_bits().into(),
        (square >> 64) as u64,
        (-square >> 64) as u64,
        (y * y - 0.01).to_bits(),
        y.mul_add(y, -0.01).to_bits(),
        ((y as f32).sqrt() / 3.0).to_bits().into(),
        (y.exp() * 1e6).round().to_bits(),
    ];
    assert_ne!(expected[5], expected[6]);
    for driver in drivers() {
        let source = source("intrinsics", &[0, 1, 2], false);
        assert_eq!(Words::zeros(driver, 9).run(&source, [[1; 3]; 2], &[x, y.to_bits()]), expected);
    }
}

#[test]
fn a_graph_runs_in_order_and_takes_new_words() {
    for driver in drivers() {
        let function = driver.compile(&source("affine", &[0, 1, 3], false)).unwrap();
        let a = Words::zeros(driver, 4);
        let words = |scale: f64, shift: f64| [a.at, scale.to_bits(), shift.to_bits(), 4];
        let (add, double, triple) = (words(1.0, 1.0), words(2.0, 0.0), words(3.0, 0.0));
        let node =
            |words, blocks| Command { function, grid: [blocks, 1, 1], block: [2, 1, 1], words };
        let graph = driver.create_graph(&[node(&add, 2), node(&double, 2)]);
        // SAFETY: the words fit the kernel, and `a` outlives the launches.
        unsafe {
            driver.launch_graph(graph, a.stream);
            driver.update_graph(graph, 1, &node(&triple, 1));
            driver.launch_graph(graph, a.stream);
        }
        driver.destroy_graph(graph);
        assert_eq!(floats(a.read()), [9.0, 9.0, 3.0, 3.0]);
    }
}

#[test]
fn rows_events_and_pinned_memory_work_from_any_thread() {
    let test = |driver: &dyn Driver| {
        let (a, b) = (Words::zeros(driver, 6), Words::zeros(driver, 6));
        let (start, end) = (driver.create_event(true), driver.create_event(true));
        let pinned = driver.allocate_pinned(64).unwrap();
        let rows = Rows { width: 16, height: 2, host_pitch: 32, device_pitch: 24 };
        let mut back = [9_u64; 8];
        // SAFETY: every range lies in its allocation, and the waits come before the reads.
        unsafe {
            pinned.cast().write([1_u64, 2, 3, 4, 5, 6, 7, 8]);
            driver.record(start, a.stream);
            driver.upload(a.at, pinned.as_ptr(), rows, a.stream);
            driver.record(end, a.stream);
            driver.wait_event(b.stream, end);
            driver.copy(b.at + 8, a.at, 40, b.stream);
            driver.download(back.as_mut_ptr().cast(), b.at, rows, b.stream);
            assert_eq!(b.read(), [0, 1, 2, 0, 5, 6]);
            driver.synchronize_event(end);
            driver.free_pinned(pinned);
        }
        assert_eq!(back, [0, 1, 9, 9, 0, 5, 9, 9]);
        assert!(driver.is_done(end) && driver.milliseconds_between(start, end) >= 0.0);
    };
    for driver in drivers() {
        std::thread::spawn(move || test(driver)).join().unwrap();
    }
}

#[test]
fn a_thread_local_destructor_can_launch() {
    struct LastWords(&'static dyn Driver, std::sync::mpsc::Sender<Vec<u64>>);
    impl Drop for LastWords {
        fn drop(&mut self) {
            let out = Words::zeros(self.0, 1).run(&source("relay", &[0], true), [[1; 3]; 2], &[]);
            self.1.send(out).unwrap();
        }
    }
    thread_local!(static LAST: std::cell::OnceCell<LastWords> = const { std::cell::OnceCell::new() });
    for driver in drivers() {
        let (sender, receiver) = std::sync::mpsc::channel();
        let thread = move || LAST.with(|last| _ = last.get_or_init(|| LastWords(driver, sender)));
        std::thread::spawn(thread).join().unwrap();
        assert_eq!(receiver.recv().unwrap(), [1]);
    }
}

#[test]
fn what_cannot_be_had_is_refused() {
    for driver in drivers() {
        assert_eq!(driver.allocate(1 << 60), None);
        let broken = Source { text: "\nint x = undeclared;", ..source("affine", &[], false) };
        let log = driver.compile(&broken).unwrap_err();
        assert!(log.contains("undeclared") && log.contains("kernel.cu"), "{log}");
        let greedy = Source { shared_bytes: 1 << 20, ..source("relay", &[0], true) };
        assert!(driver.compile(&greedy).unwrap_err().contains("shared memory"));
    }
    assert!(cuda(9999).is_err());
}

#[test]
fn nvrtc_gives_a_cubin_or_its_log() {
    let exact = match compile_with_nvrtc(KERNELS, false) {
        Err(NvrtcError::Missing(why)) if std::env::var_os("CI").is_none() => {
            return eprintln!("skipped: {why}");
        }
        cubin => cubin.unwrap(),
    };
    assert!(exact.starts_with(b"\x7fELF"));
    assert_ne!(exact, compile_with_nvrtc(KERNELS, true).unwrap());
    let error = compile_with_nvrtc("int x = undeclared;", false).unwrap_err();
    assert!(matches!(error, NvrtcError::Compile(log) if log.contains("undeclared")));
}

#[test]
fn the_report_has_a_line_for_each_need() {
    let report = crate::system_report();
    for topic in ["GPU", "driver", "NVRTC", "C++ compiler", "kernel cache"] {
        assert!(
            report.lines().any(|line| line.starts_with(topic) && line.trim() != topic),
            "{report}"
        );
    }
}

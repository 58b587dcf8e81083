//! Runs several ways of doing one job on equal inputs, times them and checks that they agree.

#[cfg(feature = "reports")]
mod chart;
mod report;
mod table;

pub use report::{Measurement, Report};

use crate::{Device, device, profile, wait, with_device, with_variant};
use std::time::Instant;

type Progress<'a> = Box<dyn FnMut(&str, usize, usize) + 'a>;

/// Runs stacked variants, closures and devices side by side, and checks that they agree.
///
/// Each becomes a row of a [`Report`]. Every run starts from a fresh state `S`, made outside the
/// timing, and is timed up to the device's completion. A row's first run also gives its result and
/// its counts of launches and bytes. Speed-ups and differences refer to the first row.
///
/// ```
/// use offload::{Comparison, offload};
///
/// #[offload]
/// fn double(a: &mut [f64], n: usize) {
///     #[offload(variant = "rows")]
///     #[offload(variant = "cells", collapse = 2)]
///     for row in 0..n {
///         for column in 0..n {
///             a[row * n + column] *= 2.0;
///         }
///     }
/// }
///
/// let report = Comparison::new("double", || vec![1.5; 64 * 64], |a| a)
///     .variants(["rows", "cells"], |a| double(a, 64))
///     .closure("iterator", |a| a.iter_mut().for_each(|x| *x *= 2.0))
///     .run();
/// println!("{report}");
/// assert!(report.agrees());
/// ```
#[must_use = "a comparison does nothing until `run` is called"]
pub struct Comparison<'a, S> {
    title: String,
    setup: Box<dyn FnMut() -> S + 'a>,
    result: Box<dyn FnMut(S) -> Vec<f64> + 'a>,
    rows: Vec<Row<'a, S>>,
    warm_ups: usize,
    runs: usize,
    tolerance: f64,
    progress: Progress<'a>,
}

struct Row<'a, S> {
    name: String,
    /// `None` for the device that is in use when the comparison runs.
    device: Option<Device>,
    work: Box<dyn FnMut(&mut S) + 'a>,
}

impl<'a, S> Comparison<'a, S> {
    /// A comparison with no rows. `setup` makes the state for one run, and `result` turns the
    /// state after a run into the numbers on which the rows must agree.
    ///
    /// ```
    /// let widen = |a: Vec<f32>| a.into_iter().map(f64::from).collect();
    /// let comparison = offload::Comparison::new("reverse", || vec![1.0, 2.0], widen);
    /// assert_eq!(comparison.closure("std", |a| a.reverse()).run().reference(), [2.0, 1.0]);
    /// ```
    pub fn new(
        title: impl Into<String>,
        setup: impl FnMut() -> S + 'a,
        result: impl FnMut(S) -> Vec<f64> + 'a,
    ) -> Self {
        Self {
            title: title.into(),
            setup: Box::new(setup),
            result: Box::new(result),
            rows: Vec::new(),
            warm_ups: 1,
            runs: 5,
            tolerance: 0.0,
            progress: Box::new(|_, _, _| ()),
        }
    }

    /// Adds a row that runs `work`.
    ///
    /// ```
    /// let report = offload::Comparison::new("sort", || vec![2.0, 1.0], |a| a)
    ///     .closure("stable", |a| a.sort_by(f64::total_cmp))
    ///     .closure("unstable", |a| a.sort_unstable_by(f64::total_cmp))
    ///     .run();
    /// assert!(report.agrees());
    /// ```
    pub fn closure(mut self, name: impl Into<String>, work: impl FnMut(&mut S) + 'a) -> Self {
        self.rows.push(Row { name: name.into(), device: None, work: Box::new(work) });
        self
    }

    /// Adds a row for each name, which runs `work` under [`with_variant`].
    ///
    /// ```
    /// #[offload::offload]
    /// fn double(a: &mut [f64]) {
    ///     #[offload(variant = "narrow", block = 64)]
    ///     #[offload(variant = "wide", block = 512)]
    ///     for i in 0..a.len() {
    ///         a[i] *= 2.0;
    ///     }
    /// }
    ///
    /// let comparison = offload::Comparison::new("double", || vec![1.0; 100], |a| a);
    /// assert!(comparison.variants(["narrow", "wide"], |a| double(a)).run().agrees());
    /// ```
    pub fn variants(
        mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
        work: impl FnMut(&mut S) + Clone + 'a,
    ) -> Self {
        for name in names {
            let (name, mut work): (String, _) = (name.into(), work.clone());
            self = self.closure(name.clone(), move |state| with_variant(&name, || work(state)));
        }
        self
    }

    /// Adds a row for each device, which runs `work` under [`with_device`].
    ///
    /// ```
    /// use offload::{Comparison, Device};
    ///
    /// let report = Comparison::new("fill", || vec![0.0; 100], |a| a)
    ///     .devices([Device::Serial, Device::Cpu], |a| offload::fill(a, 7.0))
    ///     .run();
    /// assert_eq!(report.rows()[1].device, Device::Cpu);
    /// ```
    pub fn devices(
        mut self,
        devices: impl IntoIterator<Item = Device>,
        work: impl FnMut(&mut S) + Clone + 'a,
    ) -> Self {
        self.rows.extend(devices.into_iter().map(|device| Row {
            name: device.to_string(),
            device: Some(device),
            work: Box::new(work.clone()),
        }));
        self
    }

    /// Sets how many runs of each row are discarded, and how many are then timed: by default 1
    /// and 5. With no warm-up, the first time includes compiling kernels and counting launches.
    ///
    /// # Panics
    ///
    /// If `timed` is zero.
    ///
    /// ```
    /// let mut calls = 0;
    /// let comparison = offload::Comparison::new("count", Vec::new, |a| a);
    /// comparison.closure("add", |_| calls += 1).runs(2, 9).run();
    /// assert_eq!(calls, 11);
    /// ```
    pub fn runs(mut self, warm_ups: usize, timed: usize) -> Self {
        assert!(timed > 0, "offload: a comparison needs at least one timed run");
        (self.warm_ups, self.runs) = (warm_ups, timed);
        self
    }

    /// Sets the largest absolute difference from the first row that counts as agreement: by
    /// default zero.
    ///
    /// # Panics
    ///
    /// If it is negative or NaN.
    ///
    /// ```
    /// let report = offload::Comparison::new("sum", || 0.0, |sum| vec![sum])
    ///     .closure("added", |sum| *sum = 0.1 + 0.2)
    ///     .closure("written", |sum| *sum = 0.3)
    ///     .tolerance(1e-15)
    ///     .run();
    /// assert!(report.agrees());
    /// ```
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        assert!(tolerance >= 0.0, "offload: a tolerance must be zero or more, not {tolerance}");
        self.tolerance = tolerance;
        self
    }

    /// Calls `progress` before each run, with the row's name, the number of runs that are done and
    /// the number in all.
    ///
    /// ```
    /// offload::Comparison::new("clear", || vec![1.0], |a| a)
    ///     .closure("std", |a| a.clear())
    ///     .progress(|name, done, total| eprintln!("{done}/{total} {name}"))
    ///     .run();
    /// ```
    pub fn progress(mut self, progress: impl FnMut(&str, usize, usize) + 'a) -> Self {
        self.progress = Box::new(progress);
        self
    }

    /// The names of the rows so far.
    ///
    /// ```
    /// let comparison = offload::Comparison::new("clear", || vec![1.0], |a| a);
    /// assert_eq!(comparison.closure("std", |a| a.clear()).names(), ["std"]);
    /// ```
    pub fn names(&self) -> Vec<&str> {
        self.rows.iter().map(|row| row.name.as_str()).collect()
    }

    /// Runs every row.
    ///
    /// # Panics
    ///
    /// If there is no row.
    ///
    /// ```
    /// let comparison = offload::Comparison::new("reverse", || vec![1.0, 2.0], |a| a);
    /// let report = comparison.closure("std", |a| a.reverse()).closure("idle", |_| ()).run();
    /// assert!(!report.agrees());
    /// ```
    pub fn run(mut self) -> Report {
        assert!(
            !self.rows.is_empty(),
            "offload: the comparison {:?} has no rows: add some with `variants`, `devices` or `closure`",
            self.title
        );
        let mut report = Report::new(self.title.clone(), self.tolerance);
        for at in 0..self.rows.len() {
            let device = self.rows[at].device.unwrap_or_else(device);
            with_device(device, || self.measure(at, &mut report));
        }
        report
    }

    fn measure(&mut self, at: usize, report: &mut Report) {
        let each = self.warm_ups.saturating_add(self.runs);
        let total = each.saturating_mul(self.rows.len());
        let Row { name, work, .. } = &mut self.rows[at];
        let mut prepare = |run| {
            (self.progress)(name, at * each + run, total);
            let state = (self.setup)();
            wait();
            state
        };
        let mut times = Vec::new();
        let mut time = |state: &mut S| {
            let start = Instant::now();
            work(state);
            wait();
            times.push(start.elapsed());
        };

        let mut state = prepare(0);
        let counts = profile(|| time(&mut state));
        let result = (self.result)(state);
        for run in 1..each {
            time(&mut prepare(run));
        }
        report.add(name.clone(), &mut times[self.warm_ups..], &counts, result);
    }

    /// Runs the rows `old` and `new` once each, and returns a unified diff of their kernels' CUDA
    /// text, which is empty if it is the same. Returns `None` if a name is not among
    /// [`names`](Self::names). It needs no GPU, but the feature `reports`.
    ///
    /// ```
    /// #[offload::offload]
    /// fn double(a: &mut [f64], n: usize) {
    ///     #[offload(variant = "rows")]
    ///     #[offload(variant = "cells", collapse = 2)]
    ///     for row in 0..n {
    ///         for column in 0..n {
    ///             a[row * n + column] *= 2.0;
    ///         }
    ///     }
    /// }
    ///
    /// let mut comparison = offload::Comparison::new("double", || vec![1.5; 64], |a| a)
    ///     .variants(["rows", "cells"], |a| double(a, 8));
    /// assert!(comparison.diff("rows", "cells").unwrap().starts_with("--- rows\n+++ cells\n"));
    /// ```
    #[cfg(feature = "reports")]
    pub fn diff(&mut self, old: &str, new: &str) -> Option<String> {
        let position = |name| self.rows.iter().position(|row| row.name == name);
        let [before, after] = [position(old)?, position(new)?].map(|at| {
            let mut state = (self.setup)();
            let kernels = crate::kernels(|| (self.rows[at].work)(&mut state));
            kernels.iter().map(|kernel| kernel.source.as_str()).collect::<Vec<_>>().join("\n")
        });
        let diff = similar::TextDiff::from_lines(&before, &after);
        Some(diff.unified_diff().header(&table::one_line(old), &table::one_line(new)).to_string())
    }
}

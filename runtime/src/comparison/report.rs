//! What a comparison measured.

use crate::{Device, Profile, device};
use std::time::Duration;

/// The outcome of a [`Comparison`](crate::Comparison). `Display` gives a table for the terminal.
///
/// ```
/// let comparison = offload::Comparison::new("reverse", || vec![1.0, 2.0], |a| a);
/// let report = comparison.closure("std", |a| a.reverse()).run();
/// assert!(report.to_string().contains("speed-up"));
/// ```
#[derive(Clone, Debug)]
pub struct Report {
    pub(super) title: String,
    tolerance: f64,
    reference: Vec<f64>,
    rows: Vec<Measurement>,
}

/// One row of a [`Report`].
///
/// ```
/// let comparison = offload::Comparison::new("reverse", || vec![1.0, 2.0], |a| a);
/// let report = comparison.closure("std", |a| a.reverse()).closure("idle", |_| ()).run();
/// let idle = &report.rows()[1];
/// assert_eq!((idle.launches, idle.difference, idle.agrees), (0, Some(1.0), false));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measurement {
    /// The name of the variant, closure or device.
    pub name: String,
    /// Where it ran.
    pub device: Device,
    /// The number of timed runs.
    pub runs: usize,
    /// The median time of a run.
    pub median: Duration,
    /// The longest time less the shortest.
    pub spread: Duration,
    /// The first row's median over this row's.
    pub speed_up: f64,
    /// Launches in one run, after merging.
    pub launches: u64,
    /// Bytes copied to the device in one run.
    pub bytes_to_device: u64,
    /// Bytes copied to the host in one run.
    pub bytes_to_host: u64,
    /// The largest absolute difference from the first row's result. It is NaN if either result
    /// holds a NaN, and `None` if their lengths differ.
    pub difference: Option<f64>,
    /// Whether the difference is a number within the tolerance.
    pub agrees: bool,
}

impl Report {
    pub(super) fn new(title: String, tolerance: f64) -> Self {
        Self { title, tolerance, reference: Vec::new(), rows: Vec::new() }
    }

    pub(super) fn add(
        &mut self,
        name: String,
        times: &mut [Duration],
        counts: &Profile,
        result: Vec<f64>,
    ) {
        if self.rows.is_empty() {
            self.reference.clone_from(&result);
        }
        times.sort();
        let runs = times.len();
        let median = (times[(runs - 1) / 2] + times[runs / 2]) / 2;
        let difference = largest_difference(&self.reference, &result);
        self.rows.push(Measurement {
            name,
            device: device(),
            runs,
            median,
            spread: times[runs - 1] - times[0],
            speed_up: self.rows.first().map_or(1.0, |first| first.median.div_duration_f64(median)),
            launches: counts.launches(),
            bytes_to_device: counts.bytes_to_device(),
            bytes_to_host: counts.bytes_to_host(),
            difference,
            agrees: difference.is_some_and(|difference| difference <= self.tolerance),
        });
    }

    /// The rows, in the order in which they were added.
    ///
    /// ```
    /// let comparison = offload::Comparison::new("clear", || vec![1.0], |a| a);
    /// assert_eq!(comparison.closure("std", |a| a.clear()).run().rows()[0].name, "std");
    /// ```
    pub fn rows(&self) -> &[Measurement] {
        &self.rows
    }

    /// The first row's result, to check against known values.
    ///
    /// ```
    /// let comparison = offload::Comparison::new("push", Vec::new, |a| a);
    /// assert_eq!(comparison.closure("std", |a| a.push(4.0)).run().reference(), [4.0]);
    /// ```
    pub fn reference(&self) -> &[f64] {
        &self.reference
    }

    /// Whether every row agrees with the first. A result that holds a NaN agrees with nothing.
    ///
    /// ```
    /// let comparison = offload::Comparison::new("root", || -1.0_f64, |x| vec![x]);
    /// assert!(!comparison.closure("sqrt", |x| *x = x.sqrt()).run().agrees());
    /// ```
    pub fn agrees(&self) -> bool {
        self.rows.iter().all(|row| row.agrees)
    }

    /// The report as one JSON object, with times in seconds. A number that is not finite is
    /// `null`. It needs the feature `reports`.
    ///
    /// ```
    /// let comparison = offload::Comparison::new("clear", || vec![1.0], |a| a);
    /// let json = comparison.closure("std", |a| a.clear()).run().to_json();
    /// assert!(json.contains(r#""name": "std""#));
    /// ```
    #[cfg(feature = "reports")]
    pub fn to_json(&self) -> String {
        use serde_json::json;
        let row = |row: &Measurement| {
            json!({
                "name": row.name,
                "device": row.device.to_string(),
                "runs": row.runs,
                "median": row.median.as_secs_f64(),
                "spread": row.spread.as_secs_f64(),
                "speed_up": row.speed_up,
                "launches": row.launches,
                "bytes_to_device": row.bytes_to_device,
                "bytes_to_host": row.bytes_to_host,
                "difference": row.difference,
                "agrees": row.agrees,
            })
        };
        let rows: Vec<_> = self.rows.iter().map(row).collect();
        format!("{:#}", json!({ "title": self.title, "tolerance": self.tolerance, "rows": rows }))
    }
}

fn largest_difference(reference: &[f64], result: &[f64]) -> Option<f64> {
    // Equal infinities agree, though subtracting them gives NaN.
    let gaps = reference.iter().zip(result).map(|(a, b)| if a == b { 0.0 } else { (a - b).abs() });
    // `total_cmp` puts a positive NaN above every number, where `f64::max` would drop it.
    (reference.len() == result.len()).then(|| gaps.max_by(f64::total_cmp).unwrap_or(0.0))
}

//! Nested timers for the phases of a step.

use std::{
    fmt,
    time::{Duration, Instant},
};

/// Named timers. One that starts while another runs is nested in it. `Display` lists the count,
/// mean, minimum and maximum of each.
#[derive(Default)]
pub struct Timers {
    /// In the order of their first start, which puts each after its parent.
    timers: Vec<Timer>,
    running: Vec<(usize, Instant)>,
}

struct Timer {
    name: &'static str,
    parent: Option<usize>,
    depth: usize,
    laps: Vec<Duration>,
}

impl Timers {
    pub(super) fn start(&mut self, name: &'static str) {
        let parent = self.running.last().map(|&(at, _)| at);
        let known =
            self.timers.iter().position(|timer| (timer.name, timer.parent) == (name, parent));
        let at = known.unwrap_or_else(|| {
            self.timers.push(Timer { name, parent, depth: self.running.len(), laps: Vec::new() });
            self.timers.len() - 1
        });
        self.running.push((at, Instant::now()));
    }

    /// Stops the innermost timer, once the device has done the work that was launched under it.
    pub(super) fn stop(&mut self) {
        offload::wait();
        let (at, start) = self.running.pop().expect("every stop follows a start");
        self.timers[at].laps.push(start.elapsed());
    }

    pub(super) fn time<R>(&mut self, name: &'static str, phase: impl FnOnce(&mut Self) -> R) -> R {
        self.start(name);
        let result = phase(self);
        self.stop();
        result
    }
}

impl fmt::Display for Timers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<20}{:>6}{:>12}{:>12}{:>12}", "timer", "count", "mean", "min", "max")?;
        for Timer { name, depth, laps, .. } in &self.timers {
            let (Some(min), Some(max)) = (laps.iter().min(), laps.iter().max()) else { continue };
            let (name, count) = ("  ".repeat(*depth) + name, laps.len());
            let mean = laps.iter().sum::<Duration>() / count as u32;
            write!(f, "\n{name:<20}{count:>6}{mean:>12.2?}{min:>12.2?}{max:>12.2?}")?;
        }
        Ok(())
    }
}

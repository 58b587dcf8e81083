//! What `compare` lends a workload: the options, a way to show a comparison, and a tally of checks.

use crate::{column_physics, field_copy, halo, raw_to_digi, x_irredux};
use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use offload::{Comparison, Report};
use std::{
    fmt::Display,
    io::{Write, stdout},
};

/// How tables are printed.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Tables for the terminal
    Table,
    /// Markdown tables
    Markdown,
    /// One array, with an object for each table
    Json,
    /// A bar chart of the first table
    Svg,
}

/// The options of `compare` that workloads see.
#[derive(clap::Args)]
pub struct Options {
    /// Run a quick case, for a sanitizer or the emulated device
    #[arg(long)]
    pub small: bool,
    /// Timed runs of each row [default: the workload's choice]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    runs: Option<u32>,
    /// What goes to standard output; with any but `table`, the checks go to standard error
    #[arg(long, value_enum, ignore_case = true, default_value = "table")]
    format: Format,
    /// Show how the kernels of two rows differ, in place of timing them
    #[arg(long, num_args = 2, value_names = ["A", "B"], requires = "workload", conflicts_with = "format")]
    diff: Option<Vec<String>>,
    /// The options of `x_irredux`.
    #[command(flatten, next_help_heading = "x_irredux")]
    pub x_irredux: x_irredux::Arguments,
    /// The options of `raw_to_digi`.
    #[command(flatten, next_help_heading = "raw_to_digi")]
    pub raw_to_digi: raw_to_digi::Arguments,
    /// The options of `column_physics`.
    #[command(flatten, next_help_heading = "column_physics")]
    pub column_physics: column_physics::Arguments,
    /// The options of `field_copy`.
    #[command(flatten, next_help_heading = "field_copy")]
    pub field_copy: field_copy::Arguments,
    /// The options of `halo`.
    #[command(flatten, next_help_heading = "halo")]
    pub halo: halo::Arguments,
}

/// One run of `compare`.
pub struct Harness<'a> {
    /// The options, with `small` set for a diff, which needs no long run.
    pub options: &'a Options,
    reports: Vec<Report>,
    failures: Vec<String>,
    is_silent: bool,
}

impl<'a> Harness<'a> {
    /// Starts a run.
    pub fn new(options: &'a mut Options) -> Self {
        options.small |= options.diff.is_some();
        Self { options, reports: Vec::new(), failures: Vec::new(), is_silent: false }
    }

    /// Starts a run that does the same work and prints nothing, for every rank but the first.
    pub fn silent(options: &'a Options) -> Self {
        Self { options, reports: Vec::new(), failures: Vec::new(), is_silent: true }
    }

    /// Runs a comparison, `runs` times after `warm_ups` unless the options say otherwise, prints
    /// its table and checks that its rows agree. If a diff was asked for, it prints that instead
    /// and returns `None`, and the workload should stop.
    pub fn compare<S>(
        &mut self,
        comparison: Comparison<'_, S>,
        (warm_ups, runs): (usize, usize),
    ) -> Result<Option<Report>> {
        if let Some([old, new]) = self.options.diff.as_deref() {
            return print_diff(comparison, old, new, self.is_silent).map(|()| None);
        }
        let (warm_ups, runs) = match self.options.runs {
            Some(runs) => (1, runs as usize),
            None if self.options.small => (1, 1),
            None => (warm_ups, runs),
        };
        if self.is_silent {
            return Ok(Some(comparison.runs(warm_ups, runs).run()));
        }
        let bar = ProgressBar::no_length();
        bar.set_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {msg}")?);
        let report = comparison.runs(warm_ups, runs).progress(advance(bar.clone())).run();
        bar.finish_and_clear();

        match self.options.format {
            Format::Table => writeln!(stdout(), "\n{report}")?,
            Format::Markdown => writeln!(stdout(), "{}", report.to_markdown())?,
            Format::Svg if self.reports.is_empty() => write!(stdout(), "{}", report.to_svg())?,
            Format::Svg | Format::Json => eprintln!("\n{report}"),
        }
        if report.rows().len() > 1 && !report.reference().is_empty() {
            self.check("the rows agree", report.agrees())?;
        }
        self.reports.push(report.clone());
        Ok(Some(report))
    }

    /// Prints text that is not a table, where it does not spoil the chosen format.
    pub fn note(&self, text: impl Display) -> Result<()> {
        if self.is_silent {
        } else if self.options.format == Format::Table && self.options.diff.is_none() {
            writeln!(stdout(), "{text}")?;
        } else {
            eprintln!("{text}");
        }
        Ok(())
    }

    /// Prints whether `claim` holds. If it does not, the run goes on and fails at its end.
    pub fn check(&mut self, claim: impl Display, holds: bool) -> Result<()> {
        if !holds {
            self.failures.push(claim.to_string());
        }
        self.note(format_args!("{:<5} {claim}", if holds { "ok" } else { "WRONG" }))
    }

    /// Ends the run, with an error if a check failed.
    pub fn finish(self) -> Result<()> {
        if self.is_silent {
            return Ok(());
        }
        if self.options.format == Format::Json {
            let objects: Vec<_> = self.reports.iter().map(Report::to_json).collect();
            writeln!(stdout(), "[{}]", objects.join(", "))?;
        }
        if !self.failures.is_empty() {
            bail!("these checks failed:\n  {}", self.failures.join("\n  "));
        }
        Ok(())
    }
}

fn advance(bar: ProgressBar) -> impl FnMut(&str, usize, usize) {
    move |name, done, total| {
        // A log has no bar, so it gets a line for each row.
        if bar.is_hidden() && bar.message() != name {
            eprintln!("running {name}");
        }
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(name.to_owned());
    }
}

fn print_diff<S>(
    mut comparison: Comparison<'_, S>,
    old: &str,
    new: &str,
    is_silent: bool,
) -> Result<()> {
    let names = comparison.names();
    let [old, new] = [old, new].map(|typed| {
        let name = names.iter().find(|name| name.eq_ignore_ascii_case(typed.trim()));
        name.map(|&name| name.to_owned()).with_context(|| {
            format!("no row is named {typed:?}; the rows are {}", names.join(", "))
        })
    });
    let (old, new) = (old?, new?);
    ensure!(old != new, "--diff needs two different rows, but both are {old}");
    match comparison.diff(&old, &new).filter(|diff| !diff.is_empty()) {
        _ if is_silent => {}
        Some(diff) => write!(stdout(), "{diff}")?,
        None => eprintln!("{old} and {new} have the same kernels"),
    }
    Ok(())
}

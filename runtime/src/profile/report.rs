//! A ledger as a table, followed by notes and advice.

use super::ledger::{Counts, Ledger, Remarks, Row};
use crate::site::Site;
use comfy_table::{CellAlignment, Table, presets};
use std::{fmt, time::Duration};

/// How many calls must copy an array before that earns advice.
const HOT_CALLS: u64 = 10;

const HEADINGS: [&str; 8] =
    ["name", "line", "calls", "launches", "time", "GB/s", "to device", "to host"];

/// The columns that hold text, which is set to the left.
const TEXT_COLUMNS: usize = 2;

/// A size that prints with a binary unit.
pub(crate) struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.0.max(1).ilog(1024) as usize {
            0 => write!(out, "{} B", self.0),
            power => {
                let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power - 1];
                write!(out, "{:.1} {unit}", self.0 as f64 / (1u64 << (10 * power)) as f64)
            }
        }
    }
}

fn line(site: &Site) -> String {
    if site.file.is_empty() { String::new() } else { site.to_string() }
}

fn cells(name: String, line: String, runs: u64, counts: &Counts) -> [String; 8] {
    let shown = |value: u64, text: String| if value == 0 { "-".to_owned() } else { text };
    let time = counts.kernel_time + counts.transfer_time;
    let (bytes, busy) = match counts.kernel_time {
        Duration::ZERO => (counts.to_device + counts.to_host, counts.transfer_time),
        kernel_time => (counts.touched, kernel_time),
    };
    let rate = bytes as f64 / busy.as_nanos() as f64;
    [
        name,
        line,
        shown(runs, runs.to_string()),
        shown(counts.launches, counts.launches.to_string()),
        shown(time.as_nanos() as u64, format!("{time:.2?}")),
        shown(bytes.min(busy.as_nanos() as u64), format!("{rate:.1}")),
        shown(counts.to_device, Bytes(counts.to_device).to_string()),
        shown(counts.to_host, Bytes(counts.to_host).to_string()),
    ]
}

/// The advice that a row's copies earn.
fn copy_advice(row: &Row) -> Option<String> {
    const REMEDY: &str = "unless the host changes them in between, mark the function that repeats \
                          it with `#[offload(data)]`, and each function on the way, or use a `Field`";
    let runs = row.runs();
    let hot = || row.copies.iter().filter(|(_, copies)| copies.calls >= HOT_CALLS.max(runs / 2));
    let calls = hot().map(|(_, copies)| copies.calls).max()?;
    let names = hot().map(|(name, _)| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    let bytes = Bytes(hot().map(|(_, copies)| copies.bytes).sum());
    Some(if row.calls == 0 {
        format!(
            "this data region copies {names} at {calls} of its {runs} entries, {bytes} in all; \
             {REMEDY}"
        )
    } else {
        format!("this loop copies {names} at {calls} of its {runs} calls, {bytes} in all; {REMEDY}")
    })
}

impl Ledger {
    /// The rows, each after its region, with their depths.
    fn outline(&self) -> Vec<(usize, usize)> {
        let (mut children, mut pending) = (vec![Vec::new(); self.rows.len()], Vec::new());
        for (at, row) in self.rows.iter().enumerate().rev() {
            match row.parent {
                Some(parent) => children[parent].push(at),
                None => pending.push((at, 0)),
            }
        }
        let mut outline = Vec::new();
        while let Some((at, depth)) = pending.pop() {
            outline.push((at, depth));
            pending.extend(children[at].iter().map(|&child| (child, depth + 1)));
        }
        outline
    }

    fn table(&self) -> Table {
        let mut inclusive: Vec<_> = self.rows.iter().map(|row| row.counts).collect();
        for (at, row) in self.rows.iter().enumerate().rev() {
            if let Some(parent) = row.parent {
                let counts = inclusive[at];
                inclusive[parent] += counts;
            }
        }
        let mut table = Table::new();
        table.load_style(presets::NOTHING).add_row(HEADINGS);
        for (at, depth) in self.outline() {
            let row = &self.rows[at];
            let kind = if row.visits > 0 && row.calls == 0 { " (data)" } else { "" };
            let name = format!("{}{}{kind}", "  ".repeat(depth), row.site.name);
            table.add_row(cells(name, line(&row.site), row.runs(), &inclusive[at]));
        }
        table.add_row(cells("total".to_owned(), String::new(), 0, &self.total()));
        for (at, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if at >= TEXT_COLUMNS {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table
    }

    /// Writes what `remarks` gives for each row, once for a line that ran in several regions.
    fn write_remarks(
        &self,
        out: &mut fmt::Formatter,
        heading: &str,
        remarks: impl Fn(&Row) -> Remarks,
    ) -> fmt::Result {
        let mut written = Vec::new();
        for row in &self.rows {
            for text in remarks(row).0 {
                let text = format!("{} ({}): {text}", line(&row.site), row.site.name);
                if written.is_empty() {
                    write!(out, "\n\n{heading}:")?;
                }
                if !written.contains(&text) {
                    write!(out, "\n  {text}")?;
                    written.push(text);
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for Ledger {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.table().trim_fmt())?;
        self.write_remarks(out, "schedules", |row| row.notes.clone())?;
        self.write_remarks(out, "advice", |row| {
            Remarks(copy_advice(row).into_iter().chain(row.advice.0.iter().cloned()).collect())
        })
    }
}

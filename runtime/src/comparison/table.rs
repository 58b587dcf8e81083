//! A report as a table, for the terminal and in Markdown.

use super::{Measurement, Report};
use comfy_table::{CellAlignment, Table, presets};
use std::fmt;

const HEADER: [&str; 9] = [
    "name",
    "device",
    "median",
    "spread",
    "speed-up",
    "launches",
    "bytes to device",
    "bytes to host",
    "largest difference",
];

impl Report {
    /// The title and the table in Markdown.
    ///
    /// ```
    /// let comparison = offload::Comparison::new("clear", || vec![1.0], |a| a);
    /// let markdown = comparison.closure("a|b", |a| a.clear()).run().to_markdown();
    /// assert!(markdown.contains(r"| a\|b |"));
    /// ```
    pub fn to_markdown(&self) -> String {
        let mut table = self.table(markdown_text);
        format!(
            "### {}\n\n{}\n",
            markdown_text(&self.title),
            table.load_style(presets::ASCII_MARKDOWN)
        )
    }

    fn table(&self, escape: fn(&str) -> String) -> Table {
        let mut table = Table::new();
        table.set_header(HEADER).add_rows(self.rows().iter().map(|row| {
            [
                escape(&row.name),
                row.device.to_string(),
                format!("{:.2?}", row.median),
                if row.runs > 1 { format!("{:.2?}", row.spread) } else { "one run".to_owned() },
                format!("{:.2}", row.speed_up),
                row.launches.to_string(),
                row.bytes_to_device.to_string(),
                row.bytes_to_host.to_string(),
                verdict(row),
            ]
        }));
        for numbers in table.column_iter_mut().skip(2) {
            numbers.set_cell_alignment(CellAlignment::Right);
        }
        table
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = self.table(one_line);
        write!(f, "{}\n{}", one_line(&self.title), table.load_style(presets::UTF8_BORDERS_ONLY))
    }
}

fn verdict(row: &Measurement) -> String {
    match row.difference {
        None => "DIFFERS in length".to_owned(),
        Some(0.0) => "0".to_owned(),
        Some(difference) if row.agrees => format!("{difference:.1e}"),
        Some(difference) => format!("DIFFERS by {difference:.1e}"),
    }
}

/// Spells out the characters that would break a row, steer a terminal or be invalid in XML.
pub(super) fn one_line(text: &str) -> String {
    let mut line = String::new();
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}

fn markdown_text(text: &str) -> String {
    let mut escaped = String::new();
    for c in one_line(text).chars() {
        if r"\`*_[]<>|&~#$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

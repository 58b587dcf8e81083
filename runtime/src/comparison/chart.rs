//! A report as a bar chart.

use super::{Report, table::one_line};
use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};
use std::error::Error;

const FONT: (&str, u32) = ("sans-serif", 16);
/// A generous width of one character of `FONT`, in pixels.
const CHARACTER: u32 = 8;
const AGREES: RGBColor = RGBColor(0x3b, 0x75, 0xaf);
const DIFFERS: RGBColor = RGBColor(0xc5, 0x3a, 0x32);

impl Report {
    /// The median times as a bar chart in SVG. A row that differs is red, and says so. It needs
    /// the feature `reports`.
    ///
    /// ```
    /// let comparison = offload::Comparison::new("clear", || vec![1.0], |a| a);
    /// let svg = comparison.closure("a < b", |a| a.clear()).run().to_svg();
    /// assert!(svg.starts_with("<svg") && svg.contains("a &lt; b"));
    /// ```
    pub fn to_svg(&self) -> String {
        let mut svg = String::new();
        self.draw(&mut svg).expect("offload: drawing into a string does no I/O, so cannot fail");
        svg
    }

    fn draw(&self, svg: &mut String) -> Result<(), Box<dyn Error>> {
        let rows = self.rows();
        let width = |text: &str| CHARACTER * (one_line(text).chars().count() as u32 + 2);
        let names = rows.iter().map(|row| width(&row.name)).max().unwrap_or(0);
        let size = ((names + 640).max(width(&self.title)), 60 + 32 * rows.len() as u32);
        let longest = rows.iter().map(|row| row.median.as_secs_f64()).fold(1e-9, f64::max);

        let page = SVGBackend::with_string(svg, size).into_drawing_area();
        page.fill(&WHITE)?;
        let below_title = page.margin(8, 0, 0, 0).titled(&one_line(&self.title), FONT)?;
        let chart = ChartBuilder::on(&below_title)
            .margin(12)
            .margin_left(names)
            .margin_right(24 * CHARACTER)
            .build_cartesian_2d(0.0..longest, rows.len() as f64..0.0)?;
        let label = |text, x, side| {
            let style = TextStyle::from(FONT).pos(Pos::new(side, VPos::Center));
            Text::new(text, (x, 0), style)
        };
        let area = chart.plotting_area();
        for (at, row) in rows.iter().enumerate() {
            let (y, seconds) = (at as f64 + 0.5, row.median.as_secs_f64());
            let (colour, note) = if row.agrees { (AGREES, "") } else { (DIFFERS, " DIFFERS") };
            let figures = format!("{:.2?} ({:.2}×){note}", row.median, row.speed_up);
            area.draw(&Rectangle::new([(0.0, y - 0.35), (seconds, y + 0.35)], colour.filled()))?;
            area.draw(&(EmptyElement::at((0.0, y)) + label(one_line(&row.name), -6, HPos::Right)))?;
            area.draw(&(EmptyElement::at((seconds, y)) + label(figures, 6, HPos::Left)))?;
        }
        Ok(page.present()?)
    }
}

//! `offload::Comparison` and its reports.

use offload::{Comparison, Device, Report, offload};

/// A report with a row for each named result.
fn report(title: &str, results: &[(&str, &[f64])]) -> Report {
    let mut comparison = Comparison::new(title, Vec::new, |result| result).tolerance(0.5);
    for &(name, values) in results {
        comparison = comparison.closure(name, move |result| result.extend(values));
    }
    comparison.run()
}

#[test]
fn differences_nans_and_lengths_are_flagged() {
    const INFINITY: f64 = f64::INFINITY;
    let report = report(
        "flags",
        &[
            ("first", &[1.0, 2.0, INFINITY]),
            ("near", &[1.5, 2.25, INFINITY]),
            ("far", &[1.0, 0.0, INFINITY]),
            ("nan", &[-f64::NAN, 9.0, INFINITY]),
            ("short", &[1.0, 2.0]),
        ],
    );
    let rows = report.rows();
    assert_eq!(
        rows.iter().map(|row| row.agrees).collect::<Vec<_>>(),
        [true, true, false, false, false]
    );
    assert_eq!([1, 2, 4].map(|at| rows[at].difference), [Some(0.5), Some(2.0), None]);
    assert!(!report.agrees());
    let table = report.to_string();
    for flag in ["DIFFERS by 2.0e0", "DIFFERS by NaN", "DIFFERS in length"] {
        assert!(table.contains(flag), "{table}");
    }
    assert_eq!(report.to_svg().matches("DIFFERS").count(), 3);
}

#[test]
fn names_stay_text_in_every_format() {
    let name = "</text><b>\"a\" & *b* | c\\\n\u{1b}[2J";
    let shown = r#"</text><b>"a" & *b* | c\\n\u{1b}[2J"#;
    let report = report(name, &[(name, &[1.0])]);
    assert_eq!(report.to_string().matches(shown).count(), 2);

    let escaped = r#"\</text\>\<b\>"a" \& \*b\* \| c\\\\n\\u{1b}\[2J"#;
    assert_eq!(report.to_markdown().matches(escaped).count(), 2);

    let json: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!([&json["title"], &json["rows"][0]["name"]], [name, name]);

    let svg = report.to_svg();
    let chart = roxmltree::Document::parse(&svg).unwrap();
    let texts = chart.descendants().filter(|node| node.is_text()).filter_map(|node| node.text());
    assert_eq!(texts.filter(|text| text.trim() == shown).count(), 2);
}

#[test]
fn every_run_gets_a_fresh_state_and_is_announced() {
    let mut announced = Vec::new();
    let once = |count: &mut u8| {
        assert_eq!(*count, 0);
        *count += 1;
    };
    let report = Comparison::new("fresh", || 0, |count: u8| vec![count.into()])
        .closure("a", once)
        .closure("b", once)
        .runs(1, 2)
        .progress(|name, done, total| announced.push(format!("{name} {done}/{total}")))
        .run();
    assert_eq!(announced, ["a 0/6", "a 1/6", "a 2/6", "b 3/6", "b 4/6", "b 5/6"]);
    assert_eq!((report.reference(), report.rows()[1].runs), (&[1.0][..], 2));
}

#[offload]
fn double(a: &mut [f64]) {
    #[offload]
    for x in a.iter_mut() {
        *x *= 2.0;
    }
}

#[test]
fn launches_and_bytes_are_those_of_one_run() {
    let report = Comparison::new("double", || vec![1.5; 1000], |a| a)
        .devices([Device::Serial, Device::Cpu, Device::Emulated], |a| double(a))
        .run();
    assert!(report.agrees());
    let emulated = &report.rows()[2];
    assert_eq!(emulated.device, Device::Emulated);
    assert_eq!(
        (emulated.launches, emulated.bytes_to_device, emulated.bytes_to_host),
        (1, 8000, 8000)
    );
}

#[test]
#[should_panic(expected = "offload: the comparison \"empty\" has no rows")]
fn a_comparison_with_no_rows_says_so() {
    report("empty", &[]);
}

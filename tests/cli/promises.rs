//! Holds what commands write against `docs/reference/formats.md`: nothing more, and nothing less.

use std::collections::BTreeSet;

use serde_json::Value;

/// The names in one column of the tables under the heading that starts with `heading`, in order.
pub fn documented(heading: &str, column: usize) -> Vec<&'static str> {
    let mut sections = include_str!("../../docs/reference/formats.md").split("\n#");
    let section = sections.find(|text| text.trim_start_matches(['#', ' ']).starts_with(heading)).unwrap();
    let cells = section.lines().filter_map(|line| line.strip_prefix('|')?.split('|').nth(column));
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect()
}

/// The reports together must have every field under `heading`, and besides them only those in `elsewhere`.
#[track_caller]
pub fn assert_documented(heading: &str, reports: &[&Value], elsewhere: &[&str]) {
    let mut written = BTreeSet::new();
    for report in reports {
        add_fields(report, &mut written);
    }
    let promised: BTreeSet<_> = documented(heading, 1).into_iter().collect();
    written.retain(|name| promised.contains(name) || !elsewhere.contains(name));
    assert_eq!(written, promised);
}

fn add_fields<'a>(value: &'a Value, names: &mut BTreeSet<&'a str>) {
    for item in value.as_array().into_iter().flatten() {
        add_fields(item, names);
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        names.insert(name);
        // Their keys are the fields of `devices`, the switches, and those of tables of their own.
        if !name.ends_with("_details")
            && !["switches", "host_lines", "host", "replay"].contains(&name.as_str())
        {
            add_fields(field, names);
        }
    }
}

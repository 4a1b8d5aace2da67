//! A table's contents: filtered, sorted and cut to size in the background, ready to draw or copy.

use unicode_width::UnicodeWidthStr;

use crate::capture::{Capture, Share};
use crate::record::{Nanos, Site, Span, to_ms};
use crate::ui::focus::Selection;
use crate::ui::format;
use crate::ui::spotlight::Group;

/// Only this many rows are kept, after filtering and sorting all of them.
const MOST_LINES: usize = 5_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    Absent,
    Id(u32),
    Count(u64),
    /// A mean count.
    Thousandths(u64),
    Time(Nanos),
    /// A time since some origin. It keeps its microseconds, since it is read against its neighbours.
    Instant(Nanos),
    Bytes(u64),
    Text(String),
}

impl Cell {
    pub fn time(time: Option<Nanos>) -> Self {
        time.map_or(Self::Absent, Self::Time)
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn shown(&self) -> String {
        match self {
            Self::Absent => format::ABSENT.into(),
            Self::Id(id) => format!("#{id}"),
            Self::Count(count) => format::count(*count),
            Self::Thousandths(mean) => format::mean_count(*mean as f64 / 1e3),
            Self::Time(time) => format::time(*time),
            Self::Instant(time) => format!("{:.3} ms", to_ms(*time)),
            Self::Bytes(bytes) => format::bytes(*bytes),
            Self::Text(text) => text.replace('\n', " "),
        }
    }

    /// Without rounding or units.
    fn copied(&self) -> String {
        match self {
            Self::Absent => String::new(),
            Self::Id(id) => id.to_string(),
            Self::Count(number) | Self::Bytes(number) => number.to_string(),
            Self::Thousandths(mean) => (*mean as f64 / 1e3).to_string(),
            Self::Time(time) | Self::Instant(time) => time.to_string(),
            Self::Text(text) => crate::export::cell(text).into_owned(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Heading {
    pub title: &'static str,
    pub help: &'static str,
    pub is_text: bool,
    /// The width of its longest text, in characters.
    pub longest: usize,
}

pub struct Column<Row> {
    heading: Heading,
    cell: fn(&Capture, &Row) -> Cell,
}

pub fn number<Row>(title: &'static str, help: &'static str, cell: fn(&Capture, &Row) -> Cell) -> Column<Row> {
    Column { heading: Heading { title, help, is_text: false, longest: 0 }, cell }
}

pub fn text<Row>(title: &'static str, help: &'static str, cell: fn(&Capture, &Row) -> Cell) -> Column<Row> {
    Column { heading: Heading { title, help, is_text: true, longest: 0 }, cell }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub span: Span,
    /// For the table of commands: a frame to show in place of the span.
    pub frame: Option<u32>,
    pub filter: String,
    pub sort_by: &'static str,
    pub descending: bool,
}

/// What a row stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    One(Selection),
    Group(Group),
    /// A line of the program that need not make calls.
    Line(Site),
}

pub struct Line {
    pub cells: Vec<Cell>,
    pub target: Target,
    pub share: Share,
}

pub struct Sheet {
    pub headings: Vec<Heading>,
    pub lines: Vec<Line>,
    /// How many rows passed the filter.
    pub total: usize,
}

impl Sheet {
    pub fn build<Row>(
        capture: &Capture,
        query: &Query,
        rows: impl IntoIterator<Item = Row>,
        columns: &[Column<Row>],
        identify: impl Fn(&Row) -> (Target, Share),
    ) -> Self {
        let wanted = query.filter.trim().to_lowercase();
        let passes = |row: &Row| {
            let mut texts = columns.iter().filter(|column| column.heading.is_text);
            wanted.is_empty()
                || texts.any(|column| (column.cell)(capture, row).shown().to_lowercase().contains(&wanted))
        };
        let key =
            columns.iter().find(|column| column.heading.title == query.sort_by).unwrap_or(&columns[0]).cell;
        // Cutting as they come keeps millions of rows out of memory. The sort is stable.
        let cut = |kept: &mut Vec<(Cell, Row)>| {
            kept.sort_by(|(a, _), (b, _)| if query.descending { b.cmp(a) } else { a.cmp(b) });
            kept.truncate(MOST_LINES);
        };
        let (mut kept, mut total) = (Vec::new(), 0);
        for row in rows.into_iter().filter(passes) {
            kept.push((key(capture, &row), row));
            total += 1;
            if kept.len() == 4 * MOST_LINES {
                cut(&mut kept);
            }
        }
        cut(&mut kept);
        let line = |(_, row): (Cell, Row)| {
            let (target, share) = identify(&row);
            Line { cells: columns.iter().map(|column| (column.cell)(capture, &row)).collect(), target, share }
        };
        let lines: Vec<_> = kept.into_iter().map(line).collect();
        let heading = |(index, column): (usize, &Column<Row>)| {
            let cells = lines.iter().map(|line| &line.cells[index]);
            let texts = cells
                .filter(|cell| matches!(cell, Cell::Text(_) | Cell::Instant(_) | Cell::Id(_)))
                .map(Cell::shown);
            Heading { longest: texts.map(|text| text.width()).max().unwrap_or(0), ..column.heading }
        };
        Self { headings: columns.iter().enumerate().map(heading).collect(), lines, total }
    }

    /// Tab-separated, as spreadsheets paste it.
    pub fn copied(&self) -> String {
        let title = |(index, heading): (usize, &Heading)| {
            let unit = self.lines.iter().find_map(|line| match line.cells[index] {
                Cell::Time(_) | Cell::Instant(_) => Some(" (ns)"),
                Cell::Bytes(_) => Some(" (bytes)"),
                _ => None,
            });
            format!("{}{}", heading.title, unit.unwrap_or_default())
        };
        let row = |cells: Vec<String>| {
            cells.iter().map(|cell| cell.replace(['\t', '\n', '\r'], " ")).collect::<Vec<_>>().join("\t")
                + "\n"
        };
        let lines = self.lines.iter().map(|line| line.cells.iter().map(Cell::copied).collect());
        std::iter::once(self.headings.iter().enumerate().map(title).collect()).chain(lines).map(row).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_rows_are_filtered_and_sorted_before_the_cut() {
        let columns = [
            text("Name", "", |_, &n: &i64| Cell::text(if n % 2 == 0 { "Even\tone" } else { "odd" })),
            number("Time", "", |_, &n| Cell::Time(n * 7_919 % 50_000)),
        ];
        let query = Query {
            span: Span::default(),
            frame: None,
            filter: " eVEN".into(),
            sort_by: "Time",
            descending: true,
        };
        let identify = |_: &i64| (Target::One(Selection::Frame(0)), Share::Host);
        let sheet = Sheet::build(&Capture::default(), &query, 0..50_000, &columns, identify);
        assert_eq!((sheet.total, sheet.lines.len()), (25_000, MOST_LINES));
        assert!(sheet.copied().starts_with("Name\tTime (ns)\nEven one\t49998\nEven one\t49996\n"));
    }
}

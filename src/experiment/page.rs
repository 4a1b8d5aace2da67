//! A report in words and tables, which the terminal and the window both draw.

use super::Output;
use crate::diagnose::{Difference, Verdict};

pub type Page = Vec<Block>;

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    /// What the reader came for, and the number of the choice that would apply it.
    Answer(String, Option<usize>),
    Heading(String),
    Text(String),
    /// A detail or a caveat.
    Note(String),
    /// Something to type.
    Command(String),
    Table(Table),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// An `l` or an `r` for each column.
    pub align: &'static str,
    /// Empty if it has none.
    pub headings: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub cells: Vec<Cell>,
    /// The number by which its report knows the change that the row is about.
    pub choice: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cell {
    pub text: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    Quiet,
    Gain,
    Loss,
    Wrong,
}

impl Block {
    pub fn table(align: &'static str, headings: &[&str], rows: impl IntoIterator<Item = Row>) -> Self {
        let headings = headings.iter().map(|&heading| heading.into()).collect();
        Self::Table(Table { align, headings, rows: rows.into_iter().collect() })
    }
}

impl Row {
    pub fn of<T: Into<Cell>>(cells: impl IntoIterator<Item = T>) -> Self {
        Self { cells: cells.into_iter().map(Into::into).collect(), choice: None }
    }
}

impl Cell {
    pub fn quiet(text: impl Into<String>) -> Self {
        Self { text: text.into(), tone: Tone::Quiet }
    }

    /// Text in the tone of a verdict.
    pub fn judged(text: String, verdict: Verdict) -> Self {
        let tone = match verdict {
            Verdict::Faster => Tone::Gain,
            Verdict::Slower => Tone::Loss,
            Verdict::NoDifference | Verdict::TooNoisy => Tone::Quiet,
        };
        Self { text, tone }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, tone: Tone::Plain }
    }
}

impl From<&Difference> for Cell {
    fn from(difference: &Difference) -> Self {
        Self::judged(difference.text(), difference.verdict())
    }
}

impl From<Output> for Cell {
    fn from(output: Output) -> Self {
        Self {
            text: output.name().into(),
            tone: if output == Output::Differs { Tone::Wrong } else { Tone::Quiet },
        }
    }
}

/// One word for a POSIX shell, or on Windows for PowerShell.
pub fn shell_quoted(text: &dyn ToString) -> String {
    format!("'{}'", text.to_string().replace('\'', if cfg!(windows) { "''" } else { r"'\''" }))
}

/// The same, without quotes where it needs none.
pub fn shell_word(text: &dyn ToString) -> String {
    let word = text.to_string();
    let marks = if cfg!(windows) { r":._-/=\" } else { ":._-/=" };
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || marks.contains(c));
    if is_plain { word } else { shell_quoted(text) }
}

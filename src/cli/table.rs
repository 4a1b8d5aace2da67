//! Columns of text for the terminal.

use unicode_width::UnicodeWidthStr;

use crate::experiment::page::{Block, Table};
pub use crate::experiment::page::{shell_quoted, shell_word};

pub const COLUMNS: usize = 80;

/// Lays out rows with two spaces between columns. `align` has an `l` or `r` for each column.
pub fn table(align: &str, rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<_>> = rows
        .iter()
        .map(|row| row.iter().map(|cell| printable(cell).replace(['\n', '\t'], " ")).collect())
        .collect();
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max();
    let columns: Vec<_> = align.chars().enumerate().map(|(n, side)| (side, width(n).unwrap_or(0))).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&columns).map(|(cell, &(side, width))| {
            let padding = " ".repeat(width - cell.width());
            if side == 'r' { format!("  {padding}{cell}") } else { format!("  {cell}{padding}") }
        });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

pub fn row<const N: usize>(cells: [&dyn ToString; N]) -> Vec<String> {
    cells.iter().map(|cell| cell.to_string()).collect()
}

/// Names come from other people's programs and files, and must not drive the terminal.
pub fn printable(text: &str) -> String {
    text.replace("\r\n", "\n")
        .chars()
        .map(|c| if c.is_control() && !matches!(c, '\n' | '\t') { '\u{fffd}' } else { c })
        .collect()
}

/// Fills lines that fit any terminal. The first starts with `first`, and the others with `rest`.
pub fn wrapped(paragraph: &str, first: &str, rest: &str) -> String {
    let (mut text, mut line, mut is_empty) = (String::new(), first.to_owned(), true);
    for word in paragraph.split_whitespace() {
        if !is_empty && line.width() + 1 + word.width() > COLUMNS {
            text += &(std::mem::replace(&mut line, rest.into()) + "\n");
        } else if !is_empty {
            line.push(' ');
        }
        line += word;
        is_empty = false;
    }
    text + &line + "\n"
}

pub fn page(page: &[Block]) -> String {
    let mut text = String::new();
    for block in page {
        text += &match block {
            Block::Answer(line, _) | Block::Heading(line) => format!("\n{}", wrapped(line, "", "")),
            Block::Text(lines) | Block::Note(lines) => {
                lines.lines().map(|line| wrapped(line, "", "  ")).collect()
            }
            Block::Command(command) => format!("  {command}\n"),
            Block::Table(Table { align, headings, rows }) => {
                let cells = rows.iter().map(|row| row.cells.iter().map(|cell| cell.text.clone()).collect());
                let headings = Some(headings.clone()).filter(|headings| !headings.is_empty());
                table(align, &headings.into_iter().chain(cells).collect::<Vec<_>>())
            }
        };
    }
    text.trim_start_matches('\n').into()
}

/// The line that ends a table which shows only the `most` first of `all` rows.
pub fn and_more(all: usize, most: usize) -> String {
    if all > most { format!("  and {} more\n", all - most) } else { String::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_keep_the_columns_straight() {
        assert_eq!(table("lr", &[row([&"动作", &1]), row([&"abcde", &10])]), "  动作    1\n  abcde  10\n");
    }
}

//! Draws a report's page.

use eframe::egui::{Grid, Label, RichText, Ui};

use super::figure;
use crate::experiment::page::{Block, Cell, Table, Tone};
use crate::ui::theme::palette;
use crate::ui::{format, widgets};

const LONGEST_CELL_CHARS: usize = 48;

/// `offer` draws the button for one of the report's choices. It is told whether that is the answer, and its name.
pub fn show(ui: &mut Ui, page: &[Block], offer: &mut dyn FnMut(&mut Ui, usize, bool, &str)) {
    let palette = palette(ui);
    for block in page {
        match block {
            Block::Answer(text, choice) => {
                ui.horizontal_wrapped(|ui| {
                    if let Some(choice) = choice {
                        offer(ui, *choice, true, text);
                    }
                    ui.add(Label::new(widgets::title(ui, text.replace('`', ""))).wrap());
                });
            }
            Block::Heading(text) => {
                ui.add_space(6.0);
                ui.add(widgets::prose(ui, text, palette.strong));
            }
            Block::Text(text) => drop(ui.add(widgets::prose(ui, text, palette.text))),
            Block::Note(text) => drop(widgets::small(ui, text.replace('`', ""))),
            Block::Command(text) => {
                drop(ui.add(Label::new(RichText::new(text).monospace()).wrap().selectable(true)))
            }
            Block::Table(it) => drop(ui.scope(|ui| table(ui, it, offer))),
        }
    }
}

fn table(
    ui: &mut Ui,
    Table { align, headings, rows }: &Table,
    offer: &mut dyn FnMut(&mut Ui, usize, bool, &str),
) {
    ui.spacing_mut().interact_size.y = 18.0;
    ui.spacing_mut().button_padding.y = 1.0;
    Grid::new((headings, align)).striped(!headings.is_empty()).spacing([14.0, 2.0]).show(ui, |ui| {
        if !headings.is_empty() {
            for (heading, side) in headings.iter().zip(align.chars()) {
                cell(ui, &Cell::quiet(heading), side);
            }
            ui.end_row();
        }
        for row in rows {
            for (it, side) in row.cells.iter().zip(align.chars()) {
                cell(ui, it, side);
            }
            if let Some((choice, first)) = row.choice.zip(row.cells.first()) {
                offer(ui, choice, false, &first.text);
            }
            ui.end_row();
        }
    });
}

fn cell(ui: &mut Ui, Cell { text, tone }: &Cell, side: char) {
    let palette = palette(ui);
    let colour = match tone {
        Tone::Plain => palette.text,
        Tone::Quiet => palette.weak,
        Tone::Gain => palette.good,
        Tone::Loss | Tone::Wrong => palette.problem,
    };
    let short = format::shorten(text, LONGEST_CELL_CHARS);
    let label = RichText::new(&short).color(colour);
    let response = if side == 'r' { figure(ui, label) } else { ui.label(label) };
    if short != *text {
        response.on_hover_text(text);
    }
}

//! The parts of a comparison that say what changed by finding and by line.

use eframe::egui::{Label, RichText, Ui};

use super::{figure, grid};
use crate::diagnose::{Cost, FindingChange, LineChange};
use crate::ui::theme::palette;
use crate::ui::{Cx, format, names};

const MOST_LINES: usize = 8;
const TITLE_PX: f32 = 300.0;

pub fn by_finding(ui: &mut Ui, changes: &[FindingChange]) {
    if changes.is_empty() {
        return;
    }
    let palette = palette(ui);
    grid(ui, &["Finding", "Before", "After", ""], 2, |ui| {
        for FindingChange { title, costs } in changes {
            ui.vertical(|ui| {
                ui.set_width(TITLE_PX);
                ui.add(Label::new(title.replace('`', "")).wrap());
            });
            for cost in costs {
                let text = match cost {
                    None => format::ABSENT.into(),
                    Some(Cost::Nothing | Cost::Unknown) => "found".into(),
                    Some(cost) => cost.text(),
                };
                figure(ui, text);
            }
            ui.label(match costs {
                [_, None] => RichText::new("gone").color(palette.good),
                [None, _] => RichText::new("new"),
                _ => RichText::default(),
            });
            ui.end_row();
        }
    });
}

pub fn by_line(ui: &mut Ui, cx: &mut Cx, changes: &[LineChange]) {
    let Some(first) = changes.first() else { return };
    let subject = if names::place(&first.site).is_some() { "Line" } else { "Op" };
    grid(ui, &[subject, "Before", "After", "Change"], 3, |ui| {
        for LineChange { site, costs } in changes.iter().take(MOST_LINES) {
            let name = format::shorten(&names::site(site), 46);
            if site.file.is_none() {
                ui.label(name);
            } else if ui.link(name).on_hover_text("See the line").clicked() {
                cx.open_source(site);
            }
            for &cost in costs {
                figure(ui, format::known_time(cost));
            }
            let change = costs[1].unwrap_or(0) - costs[0].unwrap_or(0);
            let sign = match change {
                ..0 => "−",
                0 => "",
                1.. => "+",
            };
            figure(ui, format!("{sign}{}", format::time(change.abs())));
            ui.end_row();
        }
    });
}

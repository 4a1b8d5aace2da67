//! The source file of the selected line, with each line's cost in the margin.

use std::collections::BTreeMap;
use std::path::Path;

use eframe::egui::{Align2, Label, Rect, Ui, vec2};

use super::host_lines;
use super::lines::{self, View};
use crate::capture::Capture;
use crate::record::{Nanos, Site, Span};
use crate::ui::background::Derived;
use crate::ui::listing::Listing;
use crate::ui::theme::{palette, small_font};
use crate::ui::{Cx, format, widgets};
use crate::wording;

const COST_MARGIN_PX: f32 = 62.0;

#[derive(Default)]
pub struct Source {
    /// The text of a file, and whether it has changed since the recording began.
    text: Derived<String, Result<(Listing, bool), String>>,
    /// The cost of each line of a file, by its number.
    costs: Derived<(String, View, Span), BTreeMap<u32, Nanos>>,
}

impl Source {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx, site: &Site, view: View) {
        let Some(file) = &site.file else {
            return widgets::empty_state(
                ui,
                "No source line",
                "Build the program with debug information (-g) to get its lines.",
            );
        };
        let key = (file.clone(), view, cx.focus.scope(cx.capture).span);
        let costs = self.costs.get(cx.store, &key, |capture, (file, view, span)| match view {
            View::Calls => lines::costs(capture, file, *span),
            View::Host => host_lines::costs(capture, file, *span),
        });
        let costs = costs.filter(|((of, shown, _), _)| of == file && *shown == view).map(|(_, costs)| costs);
        let (listing, has_changed) = match self.text.get(cx.store, file, |capture, file| read(capture, file))
        {
            Some((read, Ok(source))) if read == file => source,
            Some((read, Err(reason))) if read == file => {
                return widgets::empty_state(ui, "The source cannot be shown", reason);
            }
            _ => return,
        };
        ui.horizontal(|ui| {
            ui.add(Label::new(widgets::title(ui, &listing.title)).truncate()).on_hover_text(file);
            if *has_changed {
                ui.colored_label(palette(ui).caution, "changed since the recording");
            }
        });
        let most = costs.and_then(|costs| costs.values().copied().max()).unwrap_or(1).max(1);
        let picked = site.line.map(|line| (line as usize).saturating_sub(1));
        listing.show(ui, picked, COST_MARGIN_PX, |ui, index, margin| {
            if let Some(&cost) = costs.and_then(|costs| costs.get(&(index as u32 + 1))) {
                paint_cost(ui, margin, cost, most);
            }
        });
    }
}

fn paint_cost(ui: &Ui, margin: Rect, cost: Nanos, most: Nanos) {
    let size = vec2((margin.width() * cost as f32 / most as f32).max(2.0), margin.height() - 1.0);
    ui.painter().rect_filled(
        Rect::from_min_size(margin.min, size),
        2,
        palette(ui).accent.gamma_multiply(0.35),
    );
    ui.painter().text(
        margin.right_center() - vec2(3.0, 0.0),
        Align2::RIGHT_CENTER,
        format::time(cost),
        small_font(),
        palette(ui).strong,
    );
}

fn read(capture: &Capture, path: &str) -> Result<(Listing, bool), String> {
    let (text, has_changed) =
        wording::source_text(capture, path).map_err(|error| format!("Cannot read {path}: {error}."))?;
    let name = format::file_name(Path::new(path));
    Ok((Listing::new(name.clone(), &name, &text), has_changed))
}

//! What a panel can see, and how it asks for changes.

use std::sync::Arc;

use eframe::egui::{CursorIcon, Label, RichText, Sense, Ui};

use super::action::Action;
use super::focus::Focus;
use super::format;
use super::listing::Listing;
use super::panes::{Enlarged, Tab};
use super::session::{Offers, Store};
use super::spotlight::Spotlight;
use super::widgets::{self, Icon};
use crate::capture::Capture;
use crate::engine::Settings;
use crate::record::Site;
use crate::wording;

pub struct Cx<'a> {
    pub capture: &'a Capture,
    pub store: &'a Arc<Store>,
    /// More records may come.
    pub live: bool,
    pub offers: Offers,
    pub focus: &'a mut Focus,
    pub actions: &'a mut Vec<Action>,
}

impl Cx<'_> {
    /// Shows these calls on the timeline, starting with the nearest.
    pub fn light_up(&mut self, spotlight: Spotlight) {
        (self.focus.spotlight, self.focus.pending_step) = (Some(spotlight), Some(0));
        self.actions.push(Action::ShowTab(Tab::Timeline));
    }

    /// Lets controls work on a copy of the pipeline's settings, and asks for it if they change it.
    pub fn edit(&mut self, settings: &Settings, controls: impl FnOnce(&mut Self, &mut Settings)) {
        let (mut draft, position) = (settings.clone(), self.actions.len());
        controls(self, &mut draft);
        if draft != *settings {
            // What the same controls asked for builds on it.
            self.actions.insert(position, Action::Configure(Box::new(draft)));
        }
    }

    /// Opens the file of a place, at its line.
    pub fn open_source(&mut self, site: &Site) {
        let Some(path) = &site.file else { return };
        self.actions.push(match wording::source_text(self.capture, path) {
            Ok((text, has_changed)) => {
                let changed = if has_changed { " (changed since the recording)" } else { "" };
                let mut listing =
                    Listing::new(format!("{path}{changed}"), &format::file_name(path.as_ref()), &text);
                listing.line = site.line.and_then(|line| (line as usize).checked_sub(1));
                Action::List(listing)
            }
            Err(error) => Action::Failed(format!("Cannot show {path}: {error}.")),
        });
    }

    /// `text` leads to the place's source, if its file is known.
    pub fn place_link(&mut self, ui: &mut Ui, site: &Site, text: &str) {
        if site.file.is_none() {
            ui.add(Label::new(text).truncate());
            return;
        }
        let link = Label::new(RichText::new(text).color(ui.visuals().hyperlink_color))
            .sense(Sense::click())
            .truncate();
        let link = ui.add(link.show_tooltip_when_elided(false)).on_hover_cursor(CursorIcon::PointingHand);
        if link.on_hover_text(format!("{site}\nClick to see the line.")).clicked() {
            self.open_source(site);
        }
    }

    pub fn lift_button(&mut self, ui: &mut Ui, kernel: &str) {
        let how =
            if self.live { "its next launch" } else { "a steady launch, by running the program again," };
        let help = format!("Saves {how} with its source and data, to find why it is slow and to edit it");
        if self.offers.fixes && ui.button("Lift this kernel").on_hover_text(help).clicked() {
            self.actions.push(Action::Lift(kernel.into()));
        }
    }

    pub fn enlarge_button(&mut self, ui: &mut Ui, panel: Enlarged) {
        let name = match panel {
            Enlarged::Picture => "Enlarge the picture, or go back",
            Enlarged::Tabs => "Enlarge the tabs, or go back (Z)",
        };
        if widgets::quiet_button(ui, Icon::Enlarge, name).clicked() {
            self.actions.push(Action::Enlarge(panel));
        }
    }
}

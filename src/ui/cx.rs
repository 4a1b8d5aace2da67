//! What a panel can see, and how it asks for changes.

use std::sync::Arc;

use eframe::egui::Ui;

use super::action::Action;
use super::focus::Focus;
use super::panes::{Enlarged, Tab};
use super::session::{Offers, Store};
use super::spotlight::Spotlight;
use super::widgets::{self, Icon};
use crate::capture::Capture;
use crate::engine::Settings;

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

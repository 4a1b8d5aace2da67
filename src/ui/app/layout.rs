//! Where the panels go.

use eframe::egui::{Align2, CentralPanel, Frame, Id, LayerId, Margin, Order, Panel, Rect, Ui, UiBuilder};

use super::App;
use crate::capture::Recording;
use crate::ui::controls::Toolbar;
use crate::ui::panes::Enlarged;
use crate::ui::session::Origin;
use crate::ui::theme::{palette, strong_font};
use crate::ui::verdicts::{self, Means};
use crate::ui::{Cx, notices, status, widgets};

/// What the frame plot keeps, however large the panels around it are made.
const FRAMES_PX: f32 = 190.0;

impl App {
    pub fn panels(&mut self, ui: &mut Ui, cx: &mut Cx, recording: &Recording) {
        let frame = Frame::new().fill(palette(ui).panel).inner_margin(Margin::symmetric(10, 7));
        let Self { session, prefs, playback, devices, cameras, earlier, .. } = self;
        let mut toolbar = Toolbar { session, prefs, playback: *playback, devices, cameras, earlier };
        Panel::top("toolbar").frame(frame).show(ui, |ui| toolbar.show(ui, cx));
        let trouble = notices::trouble(cx, &self.session, &self.prefs, self.devices.found());
        notices::banners(ui, cx, trouble, recording.write_error.as_ref(), &mut self.notices);
        let bar = frame.inner_margin(Margin::symmetric(10, 1));
        Panel::bottom("status").frame(bar).show(ui, |ui| {
            status::bar(ui, cx, &mut self.chores, self.message.as_deref(), recording.written_bytes)
        });

        let doing = self.chores.iter().find_map(|chore| chore.label.as_deref());
        if let Some(doing) = doing.filter(|_| matches!(self.session.origin, Origin::File(None))) {
            let advice = "The status bar shows its progress.";
            CentralPanel::default().frame(frame).show(ui, |ui| widgets::empty_state(ui, doing, advice));
            return;
        }
        let (mut layout, whole) = (self.prefs.layout, ui.available_size());
        if layout.show_controls {
            let panel = Panel::left("controls")
                .frame(frame)
                .default_size(layout.controls_width)
                .size_range(220.0..=440.0);
            let controls = |ui: &mut Ui| {
                self.views.controls.show(ui, cx, &self.session, &self.prefs.pipeline, &self.editor)
            };
            layout.controls_width = panel.show(ui, |ui| filling(ui, controls)).response.rect.width();
        }
        let has_picture = layout.show_picture && cx.offers.pictures && self.enlarged != Some(Enlarged::Tabs);
        let enlarged = self.enlarged.filter(|&panel| has_picture || panel == Enlarged::Tabs);
        // Without a picture, its room is shared between the plot and the tabs.
        let extra = if has_picture { 0.0 } else { 0.12 };
        let (mut tabs, mut picture) = match enlarged {
            None => (layout.tabs + extra, layout.picture),
            Some(Enlarged::Picture) => (0.0, 1.0),
            Some(Enlarged::Tabs) => (1.0, 0.0),
        };
        let (before, subject) = ((tabs, picture), self.subject(cx.capture));
        part(ui, Panel::bottom, "tabs", Frame::NONE, whole.y, &mut tabs, |ui| {
            if layout.show_findings && self.prefs.tab.has_details() {
                let panel =
                    Panel::right("details").frame(frame).resizable(false).exact_size(layout.findings_width);
                panel.show(ui, |ui| filling(ui, |ui| self.views.details.show(ui, cx)));
            }
            let tabs = |ui: &mut Ui| {
                self.views.tabs.show(ui, cx, &self.prefs, subject.as_ref(), &mut self.editor, &self.earlier)
            };
            CentralPanel::default().frame(frame).show(ui, |ui| filling(ui, tabs));
        });
        if layout.show_findings {
            let panel = Panel::right("findings")
                .frame(frame)
                .default_size(layout.findings_width)
                .size_range(250.0..=640.0);
            let means = Means {
                settings: cx.offers.editing.then_some(&self.prefs.pipeline),
                story: self.story.as_ref(),
                fixes: self.session.program().map_or(&[], |program| &program.launch.fixes),
                can_experiment: subject.is_some(),
                measurements: &self.views.tabs.experiments.measurements,
            };
            let findings = |ui: &mut Ui| verdicts::panel(ui, cx, &mut self.views.findings, means);
            layout.findings_width = panel.show(ui, |ui| filling(ui, findings)).response.rect.width();
        }
        if has_picture {
            part(ui, Panel::top, "picture", frame, whole.y, &mut picture, |ui| {
                self.views.pictures.show(ui, cx)
            });
        }
        CentralPanel::default()
            .frame(frame)
            .show(ui, |ui| filling(ui, |ui| self.views.frames.show(ui, cx, &mut self.prefs.plot)));
        if enlarged.is_none() && (tabs, picture) != before {
            (layout.tabs, layout.picture) = (tabs - extra, picture);
        }
        self.prefs.layout = layout;
        drop_hint(ui);
    }
}

/// Gives `contents` all the room there is, and no more: what overflows is cut off rather than pushing panels
/// about.
fn filling(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    let rect = ui.available_rect_before_wrap();
    let mut inner = ui.new_child(UiBuilder::new().max_rect(rect));
    inner.shrink_clip_rect(rect.expand(6.0));
    contents(&mut inner);
    ui.advance_cursor_after_rect(rect);
}

/// A panel whose height is a fraction of the whole, and stays that fraction when the window is resized.
fn part(
    ui: &mut Ui,
    panel: fn((&'static str, u32)) -> Panel,
    name: &'static str,
    frame: Frame,
    whole: f32,
    fraction: &mut f32,
    contents: impl FnOnce(&mut Ui),
) {
    // egui remembers a height for each id, so the id changes whenever the height must follow the fraction.
    let (memory, most) = (Id::unique(name), (ui.available_height() - FRAMES_PX).max(100.0));
    let (seen, mut epoch) = ui.data(|data| data.get_temp::<((f32, f32), u32)>(memory)).unwrap_or_default();
    epoch += u32::from(seen != (whole, *fraction));
    let wanted = (whole * *fraction).clamp(100.0, most);
    let panel =
        panel((name, epoch)).frame(frame).resizable(true).default_size(wanted).size_range(100.0..=most);
    let mut rect = Rect::NOTHING;
    let height = panel.show(ui, |ui| rect = ui.allocate_space(ui.available_size()).1).response.rect.height();
    if (height - wanted).abs() > 1.5 && ui.ctx().dragged_id().is_some() {
        *fraction = height / whole;
    }
    ui.data_mut(|data| data.insert_temp(memory, ((whole, *fraction), epoch)));
    // The contents keep their own id, and so their state.
    let mut inner = ui.new_child(UiBuilder::new().id_salt(name).max_rect(rect));
    inner.set_clip_rect(rect.expand(6.0));
    contents(&mut inner);
}

fn drop_hint(ui: &Ui) {
    if ui.input(|input| !input.raw.hovered_files.is_empty()) {
        let (painter, rect) = (
            ui.ctx().layer_painter(LayerId::new(Order::Foreground, Id::unique("drop"))),
            ui.ctx().content_rect(),
        );
        painter.rect_filled(rect, 0, palette(ui).canvas.gamma_multiply(0.85));
        let text = "Drop an image, video, folder, kernel, pipeline or capture to open it";
        painter.text(rect.center(), Align2::CENTER_CENTER, text, strong_font(18.0), palette(ui).strong);
    }
}

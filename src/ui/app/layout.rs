//! Where the panels go.

use eframe::egui::{Align2, CentralPanel, Frame, Id, LayerId, Margin, Order, Panel, Rect, Ui, UiBuilder};

use super::App;
use crate::capture::Recording;
use crate::ui::controls::Toolbar;
use crate::ui::panes::{Enlarged, Tab};
use crate::ui::session::Origin;
use crate::ui::theme::{palette, strong_font};
use crate::ui::verdicts::{self, Means};
use crate::ui::{Cx, notices, status, welcome, widgets};

/// What the frame plot keeps, however large the panels around it are made.
const FRAMES_PX: f32 = 190.0;
/// The part of the findings' column that the details of a selection take.
const DETAILS_PART: f32 = 0.45;

impl App {
    pub fn panels(&mut self, ui: &mut Ui, cx: &mut Cx, recording: &Recording) {
        let frame = Frame::new().fill(palette(ui).panel).inner_margin(Margin::symmetric(10, 7));
        let Self { session, prefs, playback, devices, cameras, earlier, history, .. } = self;
        let can_undo = [history.has_undo(&prefs.pipeline), history.has_redo(&prefs.pipeline)];
        let mut toolbar =
            Toolbar { session, prefs, playback: *playback, devices, cameras, earlier, can_undo };
        Panel::top("toolbar").frame(frame).show(ui, |ui| toolbar.show(ui, cx));
        let trouble = notices::trouble(cx, &self.session, &self.prefs, self.devices.found());
        notices::banners(ui, cx, trouble, recording.write_error.as_ref(), &mut self.notices);
        let bar = frame.inner_margin(Margin::symmetric(10, 1));
        Panel::bottom("status").frame(bar).show(ui, |ui| {
            status::bar(ui, cx, &mut self.jobs, self.message.as_deref(), recording.written_bytes)
        });

        let doing = self.jobs.iter().find_map(|job| job.label.as_deref());
        if let Some(doing) = doing.filter(|_| matches!(self.session.origin, Origin::File(None))) {
            let advice = "The status bar shows its progress.";
            CentralPanel::default().frame(frame).show(ui, |ui| widgets::empty_state(ui, doing, advice));
            return;
        }
        let layout = self.prefs.layout;
        if layout.show_controls {
            let panel = Panel::left("controls")
                .frame(frame)
                .default_size(layout.controls_width)
                .size_range(220.0..=440.0);
            let controls = |ui: &mut Ui| {
                self.views.controls.show(ui, cx, &self.session, &self.prefs.pipeline, &self.editor)
            };
            self.prefs.layout.controls_width =
                panel.show(ui, |ui| filling(ui, controls)).response.rect.width();
        }
        self.views_and_findings(ui, cx, frame);
        drop_hint(ui);
    }

    pub(super) fn shows_picture(&self) -> bool {
        let is_covered = self.enlarged == Some(Enlarged::Tabs) && self.prefs.tab != Tab::Overview;
        self.prefs.layout.show_picture && self.session.offers().pictures && !is_covered
    }

    fn views_and_findings(&mut self, ui: &mut Ui, cx: &mut Cx, frame: Frame) {
        let (tab, has_picture, height) = (self.prefs.tab, self.shows_picture(), ui.available_height());
        let is_overview = tab == Tab::Overview && has_picture;
        let is_only_picture = has_picture && self.enlarged == Some(Enlarged::Picture);
        let is_only_tab = !is_overview && self.enlarged == Some(Enlarged::Tabs);
        // Tables need width, and so reach under the findings.
        let is_wide = !tab.has_details() && !is_only_picture;

        if is_wide && !is_only_tab {
            self.tab_below(ui, cx, frame, height);
        }
        if self.prefs.layout.show_findings && !(is_wide && is_only_tab) {
            self.findings(ui, cx, frame);
        }
        let bar = frame.inner_margin(Margin { left: 4, right: 10, top: 4, bottom: 3 });
        Panel::top("groups").frame(bar).show(ui, |ui| self.views.tabs.bar(ui, cx, tab));
        if self.is_welcoming && tab == Tab::Overview {
            Panel::top("welcome").frame(frame).show(ui, |ui| welcome::show(ui, cx, &mut self.cameras));
        }

        let rest = CentralPanel::default().frame(frame);
        if is_only_picture {
            rest.show(ui, |ui| filling(ui, |ui| self.views.pictures.show(ui, cx)));
            return;
        }
        if is_only_tab {
            rest.show(ui, |ui| filling(ui, |ui| self.tab(ui, cx)));
            return;
        }
        if is_overview {
            let (whole, fraction) = (ui.available_height(), &mut self.prefs.layout.overview_picture);
            part(ui, Edge::Top, "picture", frame, whole, fraction, |ui| self.views.pictures.show(ui, cx));
        } else {
            if !is_wide {
                self.tab_below(ui, cx, frame, height);
            }
            if has_picture {
                let (whole, fraction) = (ui.available_width(), &mut self.prefs.layout.picture);
                part(ui, Edge::Left, "small picture", frame, whole, fraction, |ui| {
                    self.views.pictures.show(ui, cx)
                });
            }
        }
        // A plot of one frame says nothing.
        if is_overview && cx.capture.is_one_run() && !cx.capture.threads.is_empty() {
            rest.show(ui, |ui| filling(ui, |ui| self.tab(ui, cx)));
        } else {
            rest.show(ui, |ui| filling(ui, |ui| self.views.frames.show(ui, cx, &mut self.prefs.plot)));
        }
    }

    fn tab_below(&mut self, ui: &mut Ui, cx: &mut Cx, frame: Frame, height: f32) {
        let mut fraction = self.prefs.layout.tabs;
        part(ui, Edge::Bottom, "tabs", frame, height, &mut fraction, |ui| self.tab(ui, cx));
        self.prefs.layout.tabs = fraction;
    }

    fn tab(&mut self, ui: &mut Ui, cx: &mut Cx) {
        let subject = self.subject(cx.capture);
        self.views.tabs.show(ui, cx, &self.prefs, subject.as_ref(), &mut self.editor, &self.earlier);
    }

    fn findings(&mut self, ui: &mut Ui, cx: &mut Cx, frame: Frame) {
        let experiments = &self.views.tabs.experiments;
        let means = Means {
            settings: cx.offers.editing.then_some(&self.prefs.pipeline),
            story: self.story.as_ref(),
            fixes: self.session.program().map_or(&[], |program| &program.launch.fixes),
            can_experiment: self.subject(cx.capture).is_some(),
            experiments,
        };
        let (findings, details) = (&mut self.views.findings, &mut self.views.details);
        let column = |ui: &mut Ui| {
            if self.prefs.tab.has_details() && cx.focus.selection.is_some() {
                let panel = Panel::bottom("details").frame(frame).resizable(false);
                let panel = panel.exact_size(ui.available_height() * DETAILS_PART);
                panel.show(ui, |ui| filling(ui, |ui| details.show(ui, cx)));
            }
            let verdicts =
                |ui: &mut Ui| verdicts::panel(ui, cx, findings, means, |ui, cx| details.average(ui, cx));
            CentralPanel::default().frame(frame).show(ui, |ui| filling(ui, verdicts));
        };
        let panel = Panel::right("findings").frame(frame.inner_margin(0)).size_range(250.0..=640.0);
        let shown = panel.default_size(self.prefs.layout.findings_width).show(ui, |ui| filling(ui, column));
        self.prefs.layout.findings_width = shown.response.rect.width();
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

#[derive(Clone, Copy)]
enum Edge {
    Top,
    Bottom,
    Left,
}

/// A panel whose size is a fraction of the whole, and stays that fraction when the window is resized.
fn part(
    ui: &mut Ui,
    edge: Edge,
    name: &'static str,
    frame: Frame,
    whole: f32,
    fraction: &mut f32,
    contents: impl FnOnce(&mut Ui),
) {
    // egui remembers a size for each id, so the id changes whenever the size must follow the fraction.
    let memory = Id::unique(name);
    let (seen, mut epoch) = ui.data(|data| data.get_temp::<((f32, f32), u32)>(memory)).unwrap_or_default();
    epoch += u32::from(seen != (whole, *fraction));
    let (panel, axis) = match edge {
        Edge::Top => (Panel::top((name, epoch)), 1),
        Edge::Bottom => (Panel::bottom((name, epoch)), 1),
        Edge::Left => (Panel::left((name, epoch)), 0),
    };
    let most = (ui.available_size()[axis] - FRAMES_PX).max(100.0);
    let wanted = (whole * *fraction).clamp(100.0, most);
    let panel = panel.frame(frame).resizable(true).default_size(wanted).size_range(100.0..=most);
    let mut rect = Rect::NOTHING;
    let size =
        panel.show(ui, |ui| rect = ui.allocate_space(ui.available_size()).1).response.rect.size()[axis];
    if (size - wanted).abs() > 1.5 && ui.ctx().dragged_id().is_some() {
        *fraction = size / whole;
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

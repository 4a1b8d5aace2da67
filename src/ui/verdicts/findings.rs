//! The verdict, and the list of findings. A click opens one and picks out its evidence.

use eframe::egui::{Align, CursorIcon, Label, Layout, RichText, Role, Sense, Ui, UiBuilder, WidgetInfo};

use super::Means;
use crate::capture::{Basis, Capture, frame_set};
use crate::diagnose::{self, Diagnosis, Finding, Measurement, Place, Severity};
use crate::record::{Fix, Site, Span};
use crate::ui::background::Derived;
use crate::ui::focus::Selection;
use crate::ui::panes::Tab;
use crate::ui::spotlight::Spotlight;
use crate::ui::theme::{palette, strong_font};
use crate::ui::widgets::prose;
use crate::ui::{Action, Cx, format, widgets};

const MOST_PLACES: usize = 4;

#[derive(Default)]
pub struct Findings {
    /// With what its frame time is the time of.
    findings: Derived<(Span, bool, Vec<Measurement>), (Diagnosis, String)>,
    /// The rules in the order on show. It holds still under the pointer, while live costs trade places.
    order: Vec<&'static str>,
    /// The rule that the user has opened. Until then, the first is open unless it is harmless.
    open: Option<Option<&'static str>>,
    /// The open card has yet to be scrolled into view.
    has_just_opened: bool,
}

impl Findings {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx, means: Means) {
        let key = (cx.focus.scope(cx.capture).span, cx.live, means.experiments.measurements.clone());
        let found = self.findings.get(cx.store, &key, find).map(|(_, diagnosis)| diagnosis);
        let has_ended = !cx.live && cx.capture.end.is_some();
        let Some((diagnosis, caption)) = found.filter(|(diagnosis, _)| diagnosis.frame_time > 0 || has_ended)
        else {
            let is_building = cx.store.live().is_building;
            ui.weak(if is_building {
                "The kernels are being built…"
            } else {
                "Findings appear with the first frames."
            });
            return;
        };
        if diagnosis.frame_time > 0 {
            ui.horizontal(|ui| {
                let time = RichText::new(format::time(diagnosis.frame_time)).font(strong_font(21.0));
                ui.label(time.color(palette(ui).strong));
                ui.add(Label::new(RichText::new(caption).small().weak()).wrap()).on_hover_text(
"Waiting for a paced source is left out. So are the first frames, which pay for setting up, and any \
                     that were slowed by copying a picture.",
);
            });
        }
        ui.add(prose(ui, &diagnosis.verdict, palette(ui).strong));
        for caveat in &diagnosis.caveats {
            ui.add(prose(ui, caveat, ui.visuals().weak_text_color()));
        }
        ui.add_space(4.0);
        let mut findings: Vec<_> = diagnosis.findings.iter().collect();
        if ui.rect_contains_pointer(ui.clip_rect())
            && findings.iter().all(|finding| self.order.contains(&finding.rule))
        {
            findings.sort_by_key(|finding| self.order.iter().position(|&rule| rule == finding.rule));
        }
        self.order = findings.iter().map(|finding| finding.rule).collect();
        let first =
            findings.first().filter(|first| first.severity != Severity::Harmless).map(|first| first.rule);
        let open = self.open.unwrap_or(first);
        for (index, finding) in findings.into_iter().enumerate() {
            let is_open = open == Some(finding.rule);
            let sensed = UiBuilder::new().id_salt(index).sense(Sense::click());
            let response = ui.scope_builder(sensed, |ui| card(ui, cx, finding, is_open, means)).response;
            response
                .widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Finding {}", finding.rule)));
            if is_open && self.open == Some(open) && std::mem::take(&mut self.has_just_opened) {
                response.scroll_to_me(None);
            }
            if response.on_hover_cursor(CursorIcon::PointingHand).clicked() {
                let lit = &cx.focus.spotlight;
                let is_lit =
                    matches!(lit, Some(Spotlight::Evidence { title, .. }) if *title == finding.title);
                let closes = is_open && (is_lit || finding.calls.is_empty());
                self.open = Some((!closes).then_some(finding.rule));
                self.has_just_opened = !closes && !is_open;
                cx.focus.spotlight = None;
                if !closes && !finding.calls.is_empty() {
                    light_up(cx, finding, None);
                }
            }
        }
    }
}

fn find(
    capture: &Capture,
    (span, live, measurements): &(Span, bool, Vec<Measurement>),
) -> (Diagnosis, String) {
    let usual = if *live { diagnose::Scope::LIVE } else { diagnose::Scope::REPORT };
    let scope = diagnose::Scope { span: *span, ..usual };
    let mut diagnosis = diagnose::diagnose(capture, scope);
    diagnosis.take_in(measurements);
    let set = frame_set::frame_set(capture, scope.latest_stretch(capture));
    let frames = format::counted(set.undisturbed().count(), "frame");
    let caption = match set.basis {
        Basis::Run if set.frames().all(|it| it.wall() < capture.now) => "for the marked range".into(),
        Basis::Run if *live => "for the run so far".into(),
        Basis::Run => "for the whole run".into(),
        Basis::Frames if set.is_warm_up => format!("a frame\nthe mean of {frames}, still warming up"),
        Basis::Frames => format!("a frame\nthe mean of {frames} after warm-up"),
    };
    (diagnosis, caption)
}

/// Switches the fix on in a running program, and measures it on one that has ended.
fn try_button(ui: &mut Ui, cx: &mut Cx, fix: &Fix, on: &[Fix]) {
    let help = match (cx.live, fix.needs_source()) {
        (true, false) => "Switch it on in the running program",
        (true, true) => "Switch it on. It acts at the next build, or when you run the program again",
        (false, _) => "Run the program several times with and without it, and check its output",
    };
    if widgets::primary_button(ui, "Try it").on_hover_text(format!("{help} (--fix {fix})")).clicked() {
        if cx.live {
            cx.actions.push(Action::SetFixes(Fix::added(on, &fix.with_companions())));
        } else {
            cx.actions.extend([Action::Experiment(fix.with_companions()), Action::ShowTab(Tab::Experiments)]);
        }
    }
}

/// Picks out a finding's calls, and selects the costliest: of them all, or of those that one place made.
fn light_up(cx: &mut Cx, finding: &Finding, place: Option<&Site>) {
    let capture = cx.capture;
    let calls = finding.calls.iter().filter_map(|&at| Some((at, capture.call(at)?)));
    let costliest = calls.max_by_key(|(_, call)| {
        let run = capture.command_of(call).and_then(|command| command.run());
        let is_there = call.site().map(|id| capture.site(id)) == place;
        (place.is_some() && is_there, run.map_or(0, Span::duration).max(call.span.duration()))
    });
    cx.light_up(Spotlight::Evidence { title: finding.title.clone(), calls: finding.calls.as_slice().into() });
    if let Some((at, _)) = costliest {
        cx.focus.pending_step = None;
        cx.focus.reveal(capture, Selection::Call(at));
    }
}

fn card(ui: &mut Ui, cx: &mut Cx, finding: &Finding, is_open: bool, means: Means) {
    let palette = palette(ui);
    let colour = match finding.severity {
        Severity::Problem => palette.problem,
        Severity::Note => palette.text,
        Severity::Harmless => palette.good,
    };
    let mut frame = widgets::card(ui);
    if ui.response().hovered() {
        frame.stroke.color = palette.weak;
    }
    frame.show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 5.0;
        ui.spacing_mut().interact_size.y = 16.0;
        let is_quiet = finding.severity == Severity::Harmless && !is_open;
        let title = widgets::title(ui, finding.title.replace('`', ""));
        ui.add(Label::new(if is_quiet { title.color(palette.weak) } else { title }).wrap().selectable(false));
        ui.horizontal(|ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                ui.label(widgets::title(ui, finding.cost.text()));
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    ui.label(RichText::new(finding.severity.name()).small().color(colour));
                    ui.add(Label::new(RichText::new(finding.rule).small().weak()).truncate());
                });
            });
        });
        if !is_open {
            return;
        }
        ui.add(prose(ui, &finding.summary, palette.text));
        for place in finding.places.iter().take(MOST_PLACES) {
            place_row(ui, cx, finding, place);
        }
        if !finding.fix.is_empty() {
            ui.add(prose(ui, &format!("Fix: {}", finding.fix), palette.strong));
        }
        let mended = means.settings.zip(finding.switches).and_then(|(settings, switches)| {
            let mut mended = settings.clone();
            (mended.strategy.assign(switches).is_ok() && mended != *settings).then_some((switches, mended))
        });
        ui.horizontal_wrapped(|ui| {
            if let Some((switches, mended)) = mended
                && widgets::primary_button(ui, &format!("Set {}", switches.replace(',', ", "))).clicked()
            {
                cx.actions.push(Action::UseSettings(Box::new(mended)));
            }
            if let Some(fix) = finding.to_try.as_ref().filter(|_| cx.offers.fixes) {
                try_button(ui, cx, fix, means.fixes);
            }
            if !finding.calls.is_empty()
                && ui.button("Show evidence").on_hover_text("Pick out its calls on the timeline").clicked()
            {
                light_up(cx, finding, None);
            }
        });

        ui.add(prose(ui, &finding.evidence, palette.weak));
    });
}

fn place_row(ui: &mut Ui, cx: &mut Cx, finding: &Finding, Place { site, time }: &Place) {
    ui.horizontal(|ui| {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if let Some(time) = time.map(format::time) {
                if finding.calls.is_empty() {
                    ui.label(time);
                } else if ui.link(time).on_hover_text("Show its costliest call on the timeline").clicked() {
                    light_up(cx, finding, Some(site));
                }
            }
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                cx.place_link(ui, site, format!("{}  {}", site.place(), site.function).trim());
            });
        });
    });
}

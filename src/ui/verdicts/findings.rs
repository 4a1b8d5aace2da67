//! The list of findings. A click opens one and picks out its evidence.

use std::path::Path;

use eframe::egui::{Align, CursorIcon, Label, Layout, RichText, Role, Sense, Ui, UiBuilder, WidgetInfo};
use itertools::Itertools;

use crate::capture::Capture;
use crate::diagnose::{self, Finding, Severity};
use crate::engine::Settings;
use crate::record::Span;
use crate::ui::background::Derived;
use crate::ui::spotlight::Spotlight;
use crate::ui::theme::palette;
use crate::ui::widgets::prose;
use crate::ui::{Action, Cx, format, widgets};

#[derive(Default)]
pub struct Findings {
    findings: Derived<(Span, bool), Vec<Finding>>,
    /// The rules in the order on show. It holds still under the pointer, while live costs trade places.
    order: Vec<&'static str>,
    /// The rule that the user has opened. Until then, the first is open if it is a problem.
    open: Option<Option<&'static str>>,
    /// The open card has yet to be scrolled into view.
    has_just_opened: bool,
}

impl Findings {
    /// `settings` are the running pipeline's, if there is one to mend.
    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx, settings: Option<&Settings>) {
        let key = (cx.focus.scope(cx.capture).span, cx.live);
        let found = self.findings.get(cx.store, &key, find);
        let found = found
            .filter(|_| !cx.capture.frames().is_empty() || (!cx.live && cx.capture.end.is_some()))
            .map(|(_, findings)| findings);
        let Some(findings) = found.filter(|findings| !findings.is_empty()) else {
            ui.weak(if found.is_some() && !cx.capture.frames().is_empty() {
                "Nothing stands out in these frames."
            } else {
                "Findings appear with the first frames."
            });
            return;
        };
        let mut findings: Vec<_> = findings.iter().collect();
        if ui.rect_contains_pointer(ui.clip_rect())
            && findings.iter().all(|finding| self.order.contains(&finding.rule))
        {
            findings.sort_by_key(|finding| self.order.iter().position(|&rule| rule == finding.rule));
        }
        self.order = findings.iter().map(|finding| finding.rule).collect();
        let first_problem =
            findings.first().filter(|first| first.severity == Severity::Problem).map(|first| first.rule);
        let open = self.open.unwrap_or(first_problem);
        for (index, finding) in findings.into_iter().enumerate() {
            let is_open = open == Some(finding.rule);
            let sensed = UiBuilder::new().id_salt(index).sense(Sense::click());
            let response = ui.scope_builder(sensed, |ui| card(ui, cx, finding, is_open, settings)).response;
            response
                .widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Finding {}", finding.rule)));
            if is_open && self.open == Some(open) && std::mem::take(&mut self.has_just_opened) {
                response.scroll_to_me(None);
            }
            if response.on_hover_cursor(CursorIcon::PointingHand).clicked() {
                let lit = &cx.focus.spotlight;
                let is_lit = matches!(lit, Some(Spotlight::Evidence { title, .. }) if title == finding.rule);
                let closes = is_open && (is_lit || finding.calls.is_empty());
                self.open = Some((!closes).then_some(finding.rule));
                self.has_just_opened = !closes && !is_open;
                cx.focus.spotlight = None;
                if !closes && !finding.calls.is_empty() {
                    light_up(cx, finding);
                }
            }
        }
    }
}

/// In a narrow panel, source files go by their names alone.
fn find(capture: &Capture, &(span, live): &(Span, bool)) -> Vec<Finding> {
    let usual = if live { diagnose::Scope::LIVE } else { diagnose::Scope::REPORT };
    let mut findings = diagnose::findings(capture, diagnose::Scope { span, ..usual });
    for file in capture.sites.iter().filter_map(|site| site.file.as_deref()).unique() {
        let [long, short] = [file, &format::file_name(Path::new(file))].map(|name| format!("({name}:"));
        findings.iter_mut().for_each(|finding| finding.evidence = finding.evidence.replace(&long, &short));
    }
    findings
}

fn light_up(cx: &mut Cx, finding: &Finding) {
    cx.light_up(Spotlight::Evidence { title: finding.rule.into(), calls: finding.calls.as_slice().into() });
}

fn card(ui: &mut Ui, cx: &mut Cx, finding: &Finding, is_open: bool, settings: Option<&Settings>) {
    let palette = palette(ui);
    let colour = match finding.severity {
        Severity::Problem => palette.problem,
        Severity::Note => palette.caution,
        Severity::Harmless => palette.good,
    };
    let mut frame = widgets::card(ui);
    if ui.response().hovered() {
        frame.stroke.color = palette.weak;
    }
    frame.show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 5.0;
        ui.spacing_mut().interact_size.y = 16.0;
        ui.horizontal(|ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                ui.label(widgets::title(ui, finding.cost.text()));
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    ui.label(widgets::title(ui, finding.rule));
                    ui.add(
                        Label::new(RichText::new(finding.severity.name()).small().color(colour)).truncate(),
                    );
                });
            });
        });
        let is_quiet = finding.severity == Severity::Harmless && !is_open;
        ui.add(prose(ui, &finding.summary, if is_quiet { palette.weak } else { palette.text }));
        if !is_open {
            return;
        }
        if !finding.fix.is_empty() {
            ui.add(prose(ui, &format!("Fix: {}", finding.fix), palette.strong));
        }
        let mended = settings.zip(finding.switches).and_then(|(settings, switches)| {
            let mut mended = settings.clone();
            (mended.strategy.assign(switches).is_ok() && mended != *settings).then_some((switches, mended))
        });
        ui.horizontal_wrapped(|ui| {
            if let Some((switches, mended)) = mended
                && widgets::primary_button(ui, &format!("Set {}", switches.replace(',', ", "))).clicked()
            {
                cx.actions.push(Action::UseSettings(Box::new(mended)));
            }
            if !finding.calls.is_empty()
                && ui.button("Show evidence").on_hover_text("Pick out its calls on the timeline").clicked()
            {
                light_up(cx, finding);
            }
        });
        ui.add(prose(ui, &finding.evidence, palette.weak));
    });
}

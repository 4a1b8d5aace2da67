//! The Compare tab: two stretches of this recording, or this one and another, side by side.

use eframe::egui::{Label, RichText, ScrollArea, Ui};

use super::{changes, figure, grid, verdict};
use crate::capture::{Basis, Capture, Share, frame_set};
use crate::diagnose::{
    Compared, Comparison, FindingChange, LineChange, Side, compare, finding_changes, line_changes,
};
use crate::record::Span;
use crate::ui::action::Other;
use crate::ui::background::Derived;
use crate::ui::focus::Scope;
use crate::ui::histogram::Histogram;
use crate::ui::purpose::Purpose;
use crate::ui::session::Earlier;
use crate::ui::theme::{palette, strong_font};
use crate::ui::{Action, Cx, format, widgets};

const MOST_STRETCHES: usize = 16;
const NAMES: [&str; 2] = ["Before", "After"];

#[derive(Clone, PartialEq)]
enum Pick {
    /// The frames under the same settings as this one.
    Stretch(u32),
    Range(Span),
    /// Its latest settings.
    Other(Other),
}

impl Pick {
    fn side<'a>(&'a self, capture: &'a Capture) -> Side<'a> {
        match self {
            Self::Stretch(frame) => Side { capture, span: Scope::of_stretch(capture, *frame).span },
            Self::Range(span) => Side { capture, span: *span },
            Self::Other(Other(_, capture)) => {
                Side { capture, span: Scope::of_stretch(capture, capture.frame_count()).span }
            }
        }
    }

    fn name(&self, capture: &Capture) -> String {
        let name = match self {
            Self::Stretch(_) if capture.marks.len() < 2 => "This recording".into(),
            Self::Stretch(0) => "The first settings".into(),
            Self::Stretch(frame) => {
                let change = capture.mark_of(*frame).map_or("", |mark| &mark.change);
                format!("Frame {frame} on: {}", if change.is_empty() { "restarted" } else { change })
            }
            Self::Range(span) => Scope { span: *span, is_range: true }.describe(capture),
            Self::Other(Other(name, _)) => name.clone(),
        };
        format::shorten(&name, 46)
    }
}

struct Outcome {
    comparison: Comparison,
    histogram: Option<Histogram>,
    findings: Vec<FindingChange>,
    lines: Vec<LineChange>,
}

fn work_out(capture: &Capture, picks: &[Pick; 2]) -> Result<Outcome, String> {
    let sides = picks.each_ref().map(|pick| pick.side(capture));
    let comparison = compare(sides).map_err(|error| error.to_string())?;
    let histogram = Histogram::of(&comparison.frame_times.each_ref().map(Vec::as_slice));
    // A finding's cost is for a frame on one side, and must not stand beside one for a whole run.
    let bases = sides.map(|side| frame_set::frame_set(side.capture, side.span).basis);
    let findings = if bases[0] == bases[1] { finding_changes(sides) } else { Vec::new() };
    Ok(Outcome { lines: line_changes(sides, comparison.basis), findings, histogram, comparison })
}

#[derive(Default)]
pub struct Compare {
    /// None follows the last change of settings.
    picks: [Option<Pick>; 2],
    outcome: Derived<[Pick; 2], Result<Outcome, String>>,
    has_asked_for_last_run: bool,
}

impl Compare {
    pub fn set(&mut self, side: usize, other: Other) {
        self.picks[side] = Some(Pick::Other(other));
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx, earlier: &[Earlier]) {
        let capture = cx.capture;
        let starts = capture.marks.iter().rev().map(|mark| mark.frame).filter(|&frame| frame > 0);
        let stretches: Vec<_> = starts.chain([0]).take(MOST_STRETCHES).map(Pick::Stretch).collect();
        let is_steady = |pick: &&Pick| {
            capture.frames_in(pick.side(capture).span).last().is_some_and(|last| !last.warm_up)
        };
        let defaults = [stretches.iter().skip(1).find(is_steady), stretches.first()];
        // A program whose fixes have stayed the same is compared with its run before.
        if let Some(last_run) = earlier.iter().find(|earlier| earlier.is_trace)
            && cx.offers.fixes
            && stretches.len() == 1
            && self.picks[0].is_none()
            && !std::mem::replace(&mut self.has_asked_for_last_run, true)
        {
            let name = Some(format!("The run before: {}", last_run.name));
            cx.actions.push(Action::Use(Purpose::Compare { side: 0, name }, last_run.spool.path.clone()));
        }
        let picks = [0, 1].map(|side| self.picks[side].clone().or(defaults[side].cloned()));
        ui.horizontal(|ui| {
            for (side, pick) in picks.iter().enumerate() {
                widgets::legend_entry(ui, palette(ui).sides()[side], NAMES[side]);
                let title = pick.as_ref().map_or("Choose".into(), |pick| pick.name(capture));
                let menu = widgets::dropdown(ui, title, |ui| self.menu(ui, cx, side, &stretches, earlier));
                menu.accessible_name(format!("{} side", NAMES[side]));
                ui.add_space(8.0);
            }
        });
        let [Some(before), Some(after)] = picks else {
            let advice = "Change a setting or run the program again, and before and after are compared here. Or choose \
                          a marked range or another capture above.";
            return widgets::empty_state(ui, "Nothing to compare yet", advice);
        };
        let key = [before, after];
        let outcome = self.outcome.get(cx.store, &key, work_out);
        match outcome.filter(|(picks, _)| *picks == key).map(|(_, outcome)| outcome) {
            Some(Ok(outcome)) => {
                ScrollArea::both().auto_shrink(false).show(ui, |ui| show(ui, cx, outcome));
            }
            Some(Err(reason)) => {
                widgets::empty_state(ui, "Waiting for frames after warm-up", &format::sentence(reason))
            }
            None => {}
        }
    }

    fn menu(&mut self, ui: &mut Ui, cx: &mut Cx, side: usize, stretches: &[Pick], earlier: &[Earlier]) {
        if widgets::entry(ui, "Follow the last change of settings", "", "") {
            self.picks[side] = None;
        }
        for pick in cx.focus.range.map(Pick::Range).iter().chain(stretches) {
            if widgets::entry(ui, &pick.name(cx.capture), "", "") {
                self.picks[side] = Some(pick.clone());
            }
        }
        ui.separator();
        for Earlier { name, spool, .. } in earlier {
            if widgets::entry(ui, name, "", "An earlier recording of this window") {
                cx.actions.push(Action::Use(
                    Purpose::Compare { side, name: Some(name.clone()) },
                    spool.path.clone(),
                ));
            }
        }
        if widgets::entry(ui, "Another capture…", "", "") {
            cx.actions.push(Action::Ask(Purpose::Compare { side, name: None }));
        }
    }
}

fn show(ui: &mut Ui, cx: &mut Cx, Outcome { comparison, histogram, findings, lines }: &Outcome) {
    let (palette, frame) = (palette(ui), comparison.frame);
    let width = ui.available_width();
    ui.horizontal_top(|ui| {
        ui.vertical(|ui| {
            ui.set_width((width * 0.24).clamp(250.0, 420.0));
            let times = format!("{} → {}", format::time(frame.before), format::time(frame.after));
            ui.label(RichText::new(times).font(strong_font(19.0)).color(palette.strong));
            if comparison.basis == Basis::Run {
                ui.add(Label::new(comparison.text()).wrap());
                widgets::small(ui, "A side has no frames, so each is taken whole.");
                return;
            }
            ui.add(Label::new(verdict(ui, &frame)).wrap());
            let [before, after] =
                comparison.frame_times.each_ref().map(|times| format::count(times.len() as u64));
            let method = format!("Means of {before} and {after} frames after warm-up.");
            widgets::small(ui, method + " They ran at different times, so other load counts too.")
                .on_hover_text("Experiments run their sides in turn, which cancels such drift.");
            if let Some(histogram) = histogram {
                histogram.show(
                    ui,
                    "Histograms of frame times",
                    &palette.sides(),
                    ui.available_height().clamp(90.0, 200.0) - 4.0,
                );
            }
        });
        ui.add_space(14.0);
        let times = |ui: &mut Ui| {
            grid(ui, &["Share", "Before", "After", "Change"], 2, |ui| {
                for share in &comparison.shares {
                    row(ui, share, true);
                }
                if !comparison.kernels.is_empty() {
                    ui.weak("Median launch of");
                    ui.end_row();
                }
                for kernel in comparison.kernels.iter().take(40) {
                    row(ui, kernel, false);
                }
            });
        };
        let mut causes = |ui: &mut Ui| {
            changes::by_finding(ui, findings);
            ui.add_space(6.0);
            changes::by_line(ui, cx, lines);
            ui.add_space(6.0);
        };
        let totals = |ui: &mut Ui| {
            times(ui);
            ui.add_space(6.0);
            counts(ui, comparison);
        };
        if width >= 1_560.0 {
            ui.vertical(causes);
            ui.add_space(14.0);
            ui.vertical(totals);
        } else {
            ui.vertical(|ui| {
                causes(ui);
                totals(ui);
            });
        }
    });
}

fn row(ui: &mut Ui, compared: &Compared, is_share: bool) {
    match Share::ALL.into_iter().find(|share| is_share && share.name() == compared.name) {
        Some(share) => widgets::share_entry(ui, share),
        None => drop(ui.label(format::shorten(&compared.name, 26))),
    }
    for time in compared.times {
        figure(ui, format::known_time(time));
    }
    ui.label(compared.difference.map_or(RichText::default(), |difference| verdict(ui, &difference)));
    ui.end_row();
}

fn counts(ui: &mut Ui, comparison: &Comparison) {
    let unit = if comparison.basis == Basis::Run { "In all" } else { "Per frame" };
    grid(ui, &[unit, "Before", "After"], 2, |ui| {
        for &(name, means) in &comparison.counts {
            let bytes = name.strip_suffix("_bytes");
            ui.label(bytes.unwrap_or(name).replace('_', " "));
            for mean in means {
                figure(ui, bytes.map_or(format::mean_count(mean), |_| format::bytes(mean as u64)));
            }
            ui.end_row();
        }
    });
}

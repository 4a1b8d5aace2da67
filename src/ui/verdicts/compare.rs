//! The Compare tab: two stretches of this recording, or this one and another, side by side.

use std::sync::Arc;

use eframe::egui::{Label, RichText, ScrollArea, Ui};

use super::{figure, grid, verdict};
use crate::capture::{Basis, Capture, Share};
use crate::diagnose::{Compared, Comparison, Side, compare};
use crate::record::Span;
use crate::ui::action::Other;
use crate::ui::background::Derived;
use crate::ui::focus::Scope;
use crate::ui::histogram::Histogram;
use crate::ui::purpose::Purpose;
use crate::ui::session::Spool;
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

type Outcome = Result<(Comparison, Option<Histogram>), String>;

#[derive(Default)]
pub struct Compare {
    /// None follows the last change of settings.
    picks: [Option<Pick>; 2],
    outcome: Derived<[Pick; 2], Outcome>,
}

impl Compare {
    pub fn set(&mut self, side: usize, other: Other) {
        self.picks[side] = Some(Pick::Other(other));
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx, earlier: &[(String, Arc<Spool>)]) {
        let capture = cx.capture;
        let starts = capture.marks.iter().rev().map(|mark| mark.frame).filter(|&frame| frame > 0);
        let stretches: Vec<_> = starts.chain([0]).take(MOST_STRETCHES).map(Pick::Stretch).collect();
        let is_steady = |pick: &&Pick| {
            capture.frames_in(pick.side(capture).span).last().is_some_and(|last| !last.warm_up)
        };
        let defaults = [stretches.iter().skip(1).find(is_steady), stretches.first()];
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
            let advice = "Change a setting, and the frames before and after it are compared here. Or choose \
                          a marked range or another capture above.";
            return widgets::empty_state(ui, "Nothing to compare yet", advice);
        };
        let key = [before, after];
        let outcome = self.outcome.get(cx.store, &key, |capture, picks| {
            let comparison = compare(picks.each_ref().map(|pick| pick.side(capture)))
                .map_err(|error| error.to_string())?;
            let histogram = Histogram::of(&comparison.frame_times.each_ref().map(Vec::as_slice));
            Ok((comparison, histogram))
        });
        match outcome.filter(|(picks, _)| *picks == key).map(|(_, outcome)| outcome) {
            Some(Ok((comparison, histogram))) => drop(
                ScrollArea::both().auto_shrink(false).show(ui, |ui| show(ui, comparison, histogram.as_ref())),
            ),
            Some(Err(reason)) => {
                widgets::empty_state(ui, "Waiting for steady frames", &format::sentence(reason))
            }
            None => {}
        }
    }

    fn menu(
        &mut self,
        ui: &mut Ui,
        cx: &mut Cx,
        side: usize,
        stretches: &[Pick],
        earlier: &[(String, Arc<Spool>)],
    ) {
        if widgets::entry(ui, "Follow the last change of settings", "", "") {
            self.picks[side] = None;
        }
        for pick in cx.focus.range.map(Pick::Range).iter().chain(stretches) {
            if widgets::entry(ui, &pick.name(cx.capture), "", "") {
                self.picks[side] = Some(pick.clone());
            }
        }
        ui.separator();
        for (name, spool) in earlier {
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

fn show(ui: &mut Ui, comparison: &Comparison, histogram: Option<&Histogram>) {
    let (palette, frame) = (palette(ui), comparison.frame);
    let width = ui.available_width();
    ui.horizontal_top(|ui| {
        ui.vertical(|ui| {
            ui.set_width((width * 0.3).clamp(260.0, 460.0));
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
            let method = format!("Means of {before} and {after} steady frames, without idling.");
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
                comparison.shares.iter().for_each(|share| row(ui, share, true));
                if !comparison.kernels.is_empty() {
                    ui.weak("Median launch of");
                    ui.end_row();
                }
                comparison.kernels.iter().take(40).for_each(|kernel| row(ui, kernel, false));
            });
        };
        if width >= 1_150.0 {
            ui.vertical(times);
            ui.add_space(14.0);
            ui.vertical(|ui| counts(ui, comparison));
        } else {
            ui.vertical(|ui| {
                times(ui);
                counts(ui, comparison);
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
            means.into_iter().for_each(|mean| {
                figure(ui, bytes.map_or(format::mean_count(mean), |_| format::bytes(mean as u64)));
            });
            ui.end_row();
        }
    });
}

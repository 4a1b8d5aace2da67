//! The experiments on a program, in words.

use std::sync::Arc;

use itertools::Itertools;

use super::report::{Outcome, ProgramReport, spread};
use super::sample::Sample;
use crate::diagnose::{Difference, Finding, Verdict, fix_calls};
use crate::experiment::page::{Block, Cell, Page, Row, shell_word};
use crate::experiment::spread::times;
use crate::experiment::{Output, Spread};
use crate::record::{Fix, Nanos};
use crate::units::{count, ms};

const MOST_LINES: usize = 20;

fn median(time: Option<Spread>) -> Cell {
    time.map_or(Cell::quiet("unknown"), |time| ms(time.median).into())
}

/// Such as `2.1 times faster`.
fn change(difference: Option<Difference>) -> Cell {
    let Some(difference @ Difference { before, after, .. }) = difference else { return Cell::default() };
    let ratio = times(before.max(after) as f64 / before.min(after).max(1) as f64);
    let (verdict, name) = (difference.verdict(), difference.verdict().name());
    Cell::judged(if difference.is_real() { format!("{ratio} times {name}") } else { name.into() }, verdict)
}

impl ProgramReport {
    /// Every variant side by side, and what was not measured.
    pub fn details_page(&self) -> Page {
        let device = self.device.as_deref().unwrap_or("no OpenCL device");
        let is_one_run = self.original.iter().all(|run| run.total.is_none());
        let runs = if is_one_run { "stretches of one run" } else { "runs" };
        let mut page = vec![Block::Heading(format!(
            "As it is: {device}. Times are in ms, from {runs} that took turns."
        ))];
        page.push(self.variants_table(is_one_run));
        match self.frames.map(|frames| <[_; 2]>::from(frames).map(|frames| count(frames as u64, "frame"))) {
            Some([warm_up, steady]) => {
                page.push(Block::Note(format!(
                    "Start-up includes {warm_up}; a frame is the mean of the next {steady}."
                )));
            }
            None if !is_one_run => {
                page.push(Block::Note("The program has no steady frames, so whole runs are compared.".into()))
            }
            None => {}
        }
        for outcome in self.outcomes.iter().filter(|outcome| !outcome.variant.is_combined) {
            page.extend(outcome.calls.iter().map(fix_calls).map(Block::Note));
            if !outcome.variant.environment.is_empty() && outcome.settings().join(" ") != outcome.variant.name
            {
                page.push(Block::Note(format!(
                    "`{}` sets {}",
                    outcome.variant.name,
                    outcome.settings().join(" ")
                )));
            }
            if !outcome.check.output.is_proven() && !is_one_run {
                page.push(Block::Note(format!(
                    "Output of `{}`: {}, {}.",
                    outcome.variant.name,
                    outcome.check.output.name(),
                    outcome.check.detail
                )));
            }
        }
        page.extend(self.remarks.iter().cloned().map(Block::Note));
        page.extend(self.lines_page());
        page.extend(self.replay.iter().flat_map(|replay| replay.figures()));
        page
    }

    fn variants_table(&self, is_one_run: bool) -> Block {
        let row = |name: &str, runs: &[Arc<Sample>], outcome: Option<&Outcome>| {
            let time = |time: fn(&Sample) -> Option<Nanos>| median(spread(runs, time));
            // The judge's estimate goes before the median, so that the table agrees with the sentences.
            let judged = |difference: Option<Difference>, otherwise: Cell| {
                [difference.map_or(otherwise, |it| ms(it.after).into()), change(difference)]
            };
            let mut cells = vec![name.to_owned().into()];
            if self.frames.is_some() || is_one_run {
                cells.extend(judged(outcome.and_then(|it| it.frame), time(Sample::frame)));
            }
            if self.frames.is_some() {
                cells.push(time(Sample::start_up));
            }
            if !is_one_run {
                cells.extend(judged(outcome.and_then(|it| it.total), time(|run| run.total)));
            }
            if outcome.is_some_and(|outcome| !outcome.has_applied()) {
                cells[2] = Cell::quiet("never applied");
            }
            cells.extend([
                runs.len().to_string().into(),
                outcome.map_or(Cell::default(), |it| it.check.output.into()),
            ]);
            Row::of::<Cell>(cells)
        };
        let rows =
            self.outcomes.iter().map(|outcome| row(&outcome.variant.name, &outcome.runs, Some(outcome)));
        let rows = [row(self.original_name(), &self.original, None)].into_iter().chain(rows);
        match (is_one_run, self.frames) {
            (true, _) => Block::table("lrlrl", &["variant", "frame", "", "stretches", "output"], rows),
            (_, None) => Block::table("lrlrl", &["variant", "whole run", "", "runs", "output"], rows),
            _ => Block::table(
                "lrlrrlrl",
                &["variant", "frame", "", "start-up", "whole run", "", "runs", "output"],
                rows,
            ),
        }
    }

    fn lines_page(&self) -> Page {
        let Some(device) = self.lines_device.as_ref().filter(|_| !self.lines.is_empty()) else {
            return Page::new();
        };
        let unit = if self.frames.is_some() { "a steady frame" } else { "the whole run" };
        let rows = self.lines.iter().take(MOST_LINES).map(|line| {
            let [on, off] = [line.on_device, line.opencl_off].map(Some).map(median);
            let verdict = Cell::judged(line.verdict(), line.difference.verdict());
            Row::of([line.site.place().into(), line.site.function.clone().into(), on, off, verdict])
        });
        vec![
            Block::Heading(format!("By line, in ms for {unit} on {device}")),
            Block::table("llrrl", &["line", "call", "OpenCL", "OpenCL off", ""], rows),
            Block::Note(
                "A wait is charged to the line whose work it waited for. These runs time each command, which some \
                 drivers charge several µs for. Moving one call to a Mat adds a download before it and an upload \
                 after it, unless its neighbours move too."
                    .into(),
            ),
        ]
    }

    /// What the user came for: the best change, where its cause lies, and how to keep it.
    pub fn answer_page(&self) -> Page {
        let is_faster =
            |it: &&Outcome| it.verdict() == Some(Verdict::Faster) && it.check.output == Output::Unchecked;
        let unproven = self.outcomes.iter().filter(is_faster).min_by(|a, b| a.ratio().total_cmp(&b.ratio()));
        let (best, mut page) = (self.best(), Page::new());
        if let Some(best) = best {
            page.extend(self.advice(best));
        }
        if let Some(unproven) = unproven.filter(|it| best.is_none_or(|best| it.ratio() < best.ratio())) {
            page.extend(self.advice(unproven));
            page.push(Block::Text("Compare its results yourself before you rely on it.".into()));
        }
        if page.is_empty() {
            page.push(Block::Answer(
                "Nothing that was tried was measurably faster with the same output.".into(),
                None,
            ));
            page.push(Block::Text(self.diagnosis.verdict.clone()));
        }
        if let Some(replay) = &self.replay {
            let (kernel, program) = (&replay.lifted.manifest.kernel, self.program());
            page.extend(replay.answer());
            page.push(Block::Note("To work on that kernel alone:".into()));
            page.push(Block::Command(format!(
                "clscope lift --kernel {kernel} --to {kernel}-lifted -- {program}"
            )));
        }
        page
    }

    fn program(&self) -> String {
        self.launch.command.iter().map(|word| shell_word(&word.display())).join(" ")
    }

    fn advice(&self, outcome: &Outcome) -> Page {
        let number = self.outcomes.iter().position(|other| std::ptr::eq(other, outcome));
        let mut page =
            vec![Block::Answer(outcome.sentence(), number.filter(|_| !outcome.variant.fixes.is_empty()))];
        let has_applied =
            |fix: &&Fix| outcome.calls.iter().any(|it| it.fix == fix.kind().name() && it.applied > 0);
        for fix in outcome.variant.fixes.iter().filter(has_applied) {
            let finding = self
                .diagnosis
                .findings
                .iter()
                .find(|it| it.to_try.as_ref().is_some_and(|it| it.clashes_with(fix)));
            page.extend(how_to_keep(fix, finding).map(Block::Text));
        }
        let program = self.program();
        let mut words = outcome.settings().iter().map(|setting| shell_assignment(setting)).collect_vec();
        if !outcome.variant.fixes.is_empty() {
            words.push("clscope trace".into());
            words.extend(outcome.variant.fixes.iter().map(|fix| format!("--fix {}", shell_word(fix))));
            words.push("--".into());
        }
        page.push(Block::Note("To run it so, unchanged:".into()));
        page.push(Block::Command(format!("{} {program}", words.join(" "))));
        page
    }
}

fn shell_assignment(setting: &str) -> String {
    let (name, value) = setting.split_once('=').unwrap_or_default();
    format!("{name}={}", shell_word(&value))
}

fn how_to_keep(fix: &Fix, finding: Option<&Finding>) -> Option<String> {
    let subject = match fix {
        Fix::Builds => "The builds come",
        Fix::Contexts => "The contexts come",
        Fix::Kernels => "The kernel objects come",
        Fix::Buffers => "The buffers come",
        Fix::Waits => "The waits come",
        Fix::Local { .. } | Fix::Options { .. } | Fix::Source { .. } => "The launches come",
    };
    let site = finding.and_then(|finding| finding.places.first()).map(|place| &place.site);
    let origin = site.map(|site| {
        format!(
            "{subject} from {}. ",
            [site.place(), site.function.clone()].iter().filter(|it| !it.is_empty()).join(", ")
        )
    });
    let advice = match fix {
        Fix::Local { kernel, size } if size.is_empty() => format!("Give `{kernel}` no local size."),
        Fix::Local { kernel, size } => {
            format!("Launch `{kernel}` with the local size {}.", size.iter().join(", "))
        }
        _ => finding?.fix.clone(),
    };
    Some(format!("{}To keep this: {advice}", origin.unwrap_or_default()))
}

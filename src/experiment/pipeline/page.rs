//! The experiments on a pipeline, in words.

use super::{PipelineReport, Trial};
use crate::engine::{Limits, Settings};
use crate::experiment::page::{Block, Cell, Page, Row, shell_quoted};
use crate::units::{duration, ms};

impl PipelineReport {
    fn choices(&self) -> impl Iterator<Item = &Trial> {
        self.trials.iter().chain(&self.cpu).chain(&self.best)
    }

    /// The settings that a choice on its page stands for.
    pub fn choice(&self, number: usize) -> Option<&Settings> {
        self.choices().nth(number).map(|trial| &trial.settings)
    }

    /// The best change, and all that were tried.
    pub fn changes_page(&self) -> Page {
        let mut page = match self.best.as_ref().and_then(|best| Some((best, best.result.as_ref().ok()?))) {
            Some((Trial { label, settings, .. }, result)) => {
                let text = format!(
                    "Best: {label}. {} → {} ms a frame, {}.",
                    ms(result.before),
                    ms(result.after),
                    result.text()
                );
                let flags = format!("--set {} --ops {}", settings.strategy, shell_quoted(&settings.ops));
                vec![Block::Answer(text, Some(self.choices().count() - 1)), Block::Command(flags)]
            }
            None => vec![Block::Answer("No change was measurably faster.".into(), None)],
        };
        page.push(Block::Heading(format!(
            "On {}, at {}, a frame takes {} ms as things are, flat out.",
            self.device.name,
            self.input,
            ms(self.baseline)
        )));
        // The CPU is what users compare with first.
        let cpu = self.cpu.iter().map(|trial| row(self.trials.len(), trial));
        let rows: Vec<_> =
            cpu.chain(self.trials.iter().enumerate().map(|(n, trial)| row(n, trial))).collect();
        if !rows.is_empty() {
            page.push(Block::table("lrll", &["change", "ms", "measured", "output"], rows));
        }
        page.extend(self.skipped.iter().cloned().map(Block::Note));
        page
    }

    /// The device against the CPU.
    pub fn sizes_page(&self) -> Page {
        let Some(break_even) = self.break_even() else { return Page::new() };
        let rows = self.sizes.iter().map(|point| {
            let size = format!("{}x{}", point.layout.width, point.layout.height);
            Row::of([
                size.into(),
                ms(point.device).into(),
                ms(point.cpu).into(),
                Cell::judged(point.text(), point.verdict),
            ])
        });
        vec![
            Block::Heading("The device at its best against clscope's own threaded CPU code".into()),
            Block::Text(break_even.text()),
            Block::table("lrrl", &["built-in scene", "device ms", "CPU ms", ""], rows),
        ]
    }

    /// The stages against the device's limits.
    pub fn limits_page(&self) -> Page {
        let Some(limits) = &self.limits else { return Page::new() };
        let mut page =
            vec![Block::Heading("The device's limits, for one input frame".into()), limits_table(limits)];
        let rows = self.rates.iter().map(|it| {
            Row::of([
                it.name.clone().into(),
                duration(it.time).into(),
                rate(it.gb_s()).into(),
                Cell::quiet(it.against(limits)),
            ])
        });
        if !self.rates.is_empty() {
            page.push(Block::Heading("As things are".into()));
            page.push(Block::table("lrrl", &["", "device time", "rate", ""], rows));
        }
        page
    }
}

fn row(number: usize, trial: &Trial) -> Row {
    let label = trial.label.clone().into();
    match &trial.result {
        Ok(result) => Row {
            cells: vec![label, ms(result.after).into(), result.into(), trial.output.into()],
            choice: Some(number),
        },
        Err(reason) => {
            let reason = format!("could not run: {}", reason.lines().next().unwrap_or_default());
            Row::of([label, Cell::default(), Cell::quiet(reason)])
        }
    }
}

fn rate(gb_s: f64) -> String {
    format!("{gb_s:.1} GB/s")
}

fn limits_table(limits: &Limits) -> Block {
    let both = |pageable, pinned| {
        format!("{} pageable, {} pinned", rate(limits.rate(pageable)), rate(limits.rate(pinned)))
    };
    let on_device = |is_upload| limits.pinned_rate(is_upload).map_or("unknown".into(), rate);
    let rows = [
        ("empty launch and wait", duration(limits.empty_launch)),
        ("upload, with its call and wait", both(limits.upload_pageable, limits.upload_pinned)),
        ("pinned upload, on the device", on_device(true)),
        ("download, with its call and wait", both(limits.download_pageable, limits.download_pinned)),
        ("pinned download, on the device", on_device(false)),
        ("copy kernel, on the device", limits.copy_rate().map_or("unknown".into(), rate)),
    ];
    Block::table("ll", &[], rows.map(|(name, value)| Row::of([Cell::quiet(name), value.into()])))
}

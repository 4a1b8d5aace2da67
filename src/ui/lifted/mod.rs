//! A lifted launch: its source in the editor, what each save does to it, and its memory.

mod jobs;
mod memory;

use std::path::PathBuf;

use eframe::egui::{
    Align, Button, CentralPanel, Context, Frame, Key, Label, Layout, Margin, Modifiers, Panel, ProgressBar,
    ScrollArea, Ui,
};

use super::action::Action;
use super::background::Task;
use super::editor::document::Document;
use super::editor::{code, watch::Watch};
use super::theme::palette;
use super::verdicts::page;
use super::{format, widgets};
use crate::experiment::lift::arguments_table;
use crate::experiment::page::{Block, Page};
use crate::experiment::replay::edit_sentence;
use crate::lifted::Lifted;
use crate::record::Fix;
use jobs::{Job, Outcome};
use memory::MemoryView;

pub struct LiftedView {
    lifted: Lifted,
    device: Option<String>,
    documents: Vec<Document>,
    shown: usize,
    drafts: PathBuf,
    watch: Watch,
    /// The source that was last compared.
    compared: Option<String>,
    queued: Option<Job>,
    running: Option<(Job, Task<Outcome>)>,
    /// Why the source cannot be run, and why anything else has failed.
    refusal: Option<String>,
    failure: Option<String>,
    edit: Option<String>,
    is_edited: bool,
    report: Page,
    /// What the report recommends.
    fixes: Vec<Fix>,
    memory: MemoryView,
}

impl LiftedView {
    pub fn new(lifted: Lifted, device: Option<String>, drafts: PathBuf) -> Self {
        let mut view = Self {
            memory: MemoryView::default(),
            report: Page::new(),
            lifted,
            device,
            documents: Vec::new(),
            shown: 0,
            drafts,
            watch: Watch::default(),
            compared: None,
            queued: Some(Job::Compare),
            running: None,
            refusal: None,
            failure: None,
            edit: None,
            is_edited: false,
            fixes: Vec::new(),
        };
        view.follow_files();
        view
    }

    pub fn kernel(&self) -> &str {
        &self.lifted.manifest.kernel
    }

    /// So that no run of the user's program outlives the window.
    pub fn stop_and_wait(self) {
        if let Some((_, task)) = self.running {
            task.cancel();
            task.wait();
        }
    }

    /// A source that has changed is compared, in place of whatever is being measured.
    fn follow_files(&mut self) {
        let source = self.lifted.source().ok();
        self.documents.iter_mut().for_each(Document::follow_file);
        for file in source.as_ref().map_or(vec![self.lifted.source_path()], |source| source.files.clone()) {
            if self.documents.iter().all(|document| document.path != file) {
                self.documents.extend(Document::open(&file, &self.drafts));
            }
        }
        let text = source.map(|source| source.text);
        if text != self.compared {
            (self.compared, self.queued) = (text, Some(Job::Compare));
            self.report = vec![Block::Heading("Arguments".into()), arguments_table(&self.lifted)];
            self.fixes.clear();
            if let Some((_, task)) = &self.running {
                task.cancel();
            }
        }
    }

    pub fn tick(&mut self, ctx: &Context, machine_is_free: bool) {
        self.watch.follow(ctx, self.documents.iter().map(|document| document.path.as_path()));
        if self.watch.is_due(ctx) {
            self.follow_files();
        }
        if let Some(result) = self.running.as_ref().and_then(|(_, task)| task.poll())
            && let Some((job, task)) = self.running.take()
        {
            match result {
                Ok(outcome) => self.take_in(outcome),
                Err(_) if task.is_cancelled() => {}
                Err(error) if job == Job::Compare => {
                    (self.refusal, self.edit) = (Some(format!("{error:#}")), None)
                }
                Err(error) => self.failure = Some(format::sentence(&format!("{error:#}"))),
            }
            ctx.request_repaint();
        }
        if let Some(job) = self.queued.take_if(|_| machine_is_free && self.running.is_none()) {
            let (work, lifted, device) = (job.clone(), self.lifted.clone(), self.device.clone());
            let task =
                Task::spawn(ctx, move |progress| progress.watched(|watch| work.run(&lifted, device, watch)));
            (self.running, self.failure) = (Some((job, task)), None);
        }
    }

    fn take_in(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Compared { edit, is_edited } => {
                let time = format::time(edit.difference.before);
                let unedited = format!(
                    "As it was lifted, one run takes {time}. Each save is timed and checked against that."
                );
                self.edit = Some(if is_edited { edit_sentence(&edit) } else { unedited });
                (self.refusal, self.is_edited) = (None, is_edited);
                self.memory.take_in(&self.lifted.manifest, edit.results);
            }
            Outcome::Report(page, fixes) => (self.report, self.fixes) = (page, fixes),
            Outcome::Runs(page) => self.report = page,
        }
    }

    pub fn show(&mut self, ui: &mut Ui, actions: &mut Vec<Action>, program_is_running: bool) {
        let frame = Frame::new().fill(palette(ui).panel).inner_margin(Margin::symmetric(10, 7));
        let size = ui.available_size();
        Panel::top("lifted bar").frame(frame).show(ui, |ui| self.bar(ui, actions));
        let source = Panel::left("lifted source")
            .frame(frame)
            .default_size(size.x * 0.45)
            .size_range(300.0..=size.x * 0.7);
        source.show(ui, |ui| self.source(ui));
        let memory = Panel::bottom("lifted memory").frame(frame).resizable(true).default_size(size.y * 0.42);
        memory.size_range(140.0..=size.y * 0.8).show(ui, |ui| {
            ui.take_available_space();
            self.memory.show(ui, &self.lifted.manifest);
        });
        CentralPanel::default().frame(frame).show(ui, |ui| self.results(ui, program_is_running));
    }

    fn bar(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.horizontal(|ui| {
            if ui.button("Back").on_hover_text("Closes this launch. Its folder stays.").clicked() {
                actions.push(Action::CloseLifted);
            }
            ui.label(widgets::title(ui, self.kernel()));
            ui.weak(self.lifted.manifest.shape.text());
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let folder = Label::new(self.lifted.folder.display().to_string()).truncate().selectable(true);
                ui.add(folder).on_hover_text(
                    "The folder holds the program's source and its data, such as your pixels.",
                );
            });
        });
    }

    fn source(&mut self, ui: &mut Ui) {
        let mut saves = ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::S));
        ui.horizontal_wrapped(|ui| {
            let is_unsaved = self.documents.iter().any(Document::is_unsaved);
            saves |= ui
                .add_enabled(is_unsaved, Button::new("Save"))
                .on_hover_text("Builds, times and checks it (Ctrl+S)")
                .clicked();
            for (n, document) in self.documents.iter().enumerate() {
                let mark = if document.is_in_conflict {
                    " (changed on disk)"
                } else if document.is_unsaved() {
                    " •"
                } else {
                    ""
                };
                ui.selectable_value(&mut self.shown, n, format::file_name(&document.path) + mark);
            }
        });
        let mut written = Ok(());
        if let Some(document) = self.documents.get_mut(self.shown)
            && code::show(ui, document, self.refusal.as_deref())
        {
            written = document.keep_draft();
        }
        if saves {
            written = self.documents.iter_mut().filter(|it| it.is_unsaved()).try_for_each(Document::save);
            self.follow_files();
        }
        if let Err(error) = written {
            self.failure = Some(format!("Cannot write the kernel: {error}. Its text is still here."));
        }
    }

    fn buttons(&mut self, ui: &mut Ui) {
        if widgets::primary_button(ui, "Find why it is slow").clicked() {
            self.queued = Some(Job::Replay);
        }
        if ui.button("Tune the local size").clicked() {
            self.queued = Some(Job::Tune);
        }
        let Some(origin) = &self.lifted.manifest.origin else { return };
        let fixes: Vec<_> =
            self.is_edited.then(|| self.lifted.source_fix()).into_iter().chain(self.fixes.clone()).collect();
        let help = format!(
            "Runs `{}` many times, with and without {}",
            origin.command.join(" "),
            itertools::join(&fixes, " and ")
        );
        let button =
            ui.add_enabled(!fixes.is_empty(), Button::new("Measure in the program")).on_hover_text(help);
        if button.on_disabled_hover_text("Edit the kernel first, or find a change that wins.").clicked() {
            self.queued = Some(Job::InProgram(fixes));
        }
    }

    fn results(&mut self, ui: &mut Ui, program_is_running: bool) {
        let palette = palette(ui);
        ui.horizontal_wrapped(|ui| match &self.running {
            Some((_, task)) => {
                if ui.button("Cancel").clicked() {
                    task.cancel();
                }
                ui.add(
                    ProgressBar::new(task.fraction())
                        .desired_width(160.0)
                        .desired_height(8.0)
                        .fill(palette.accent),
                );
                ui.add(Label::new(task.doing()).truncate());
            }
            None => self.buttons(ui),
        });
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            if program_is_running {
                ui.add(widgets::prose(
                    ui,
                    "The traced program is still running, and competes with these measurements.",
                    palette.caution,
                ));
            }
            if let Some(failure) = &self.failure {
                ui.add(widgets::prose(ui, failure, palette.problem));
            }
            if self.refusal.is_some() {
                ui.add(widgets::prose(
                    ui,
                    "The kernel cannot be run. The reason is below its source.",
                    palette.problem,
                ));
            }
            if let Some(edit) = &self.edit {
                ui.add(widgets::prose(ui, edit, palette.strong));
            }
            ui.separator();
            page::show(ui, &self.report, &mut |_, _, _, _| {});
        });
    }
}

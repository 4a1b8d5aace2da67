//! The Editor tab: the user's kernels, their binding, variants and tuning.
//!
//! What runs is always a file. Saving it, here or in any other editor, reloads it.

mod binding;
pub mod code;
pub mod document;
mod heat_map;
mod tab;
#[cfg(test)]
mod tests;
mod trials;
pub mod watch;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use eframe::egui::{Context, Ui};

use self::document::Document;
use self::trials::Trials;
use self::watch::Watch;
use super::action::{Action, Request};
use crate::files;
use crate::ops::user::{self, KernelError, Source, Table};
use crate::ops::{Chain, OpSpec};

/// A `kernel` op with what its file holds.
struct Reading {
    op: OpSpec,
    source: Option<Arc<Source>>,
    table: Result<Table, KernelError>,
    kernels: Vec<String>,
}

impl Reading {
    fn of(op: &OpSpec) -> Self {
        Self::with_source(op, op.source())
    }

    fn with_source(op: &OpSpec, source: Result<Arc<Source>, KernelError>) -> Self {
        let kernels = source.iter().flat_map(|source| Table::kernels(op, source)).collect();
        let table = source.clone().and_then(|source| Table::read(op, &source));
        Self { op: op.clone(), source: source.ok(), table, kernels }
    }

    fn text(&self) -> Option<&str> {
        self.source.as_ref().map(|source| source.text.as_str())
    }

    fn files(&self) -> impl Iterator<Item = &Path> {
        self.op
            .file()
            .into_iter()
            .chain(self.source.iter().flat_map(|source| &source.files[1..]).map(PathBuf::as_path))
    }
}

pub struct Editor {
    /// Holds `drafts`, and `kernels` for examples and copies.
    folder: PathBuf,
    /// The op in the chain, and the file among those that it includes.
    chosen: (Option<usize>, usize),
    pane: tab::Pane,
    readings: Vec<Reading>,
    documents: Vec<Document>,
    watch: Watch,
    was_saved: bool,
    pub trials: Trials,
}

pub fn new_kernel() -> Request {
    let text = include_str!("../../../assets/examples/new_kernel.cl").into();
    Request::Create { name: "my_kernel.cl".into(), text, replacing: None }
}

pub fn is_kernel_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["cl", "ocl", "clc"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    })
}

impl Editor {
    pub fn new(folder: PathBuf) -> Self {
        let (chosen, pane, readings, documents, watch, was_saved, trials) = Default::default();
        Self { folder, chosen, pane, readings, documents, watch, was_saved, trials }
    }

    /// Takes the driver's word on the kernels whose text and options are still those that it has seen.
    pub fn take_in(&mut self, described: &[Arc<Source>]) {
        for reading in &mut self.readings {
            let Some(own) = reading.source.clone().filter(|it| it.description.is_none()) else { continue };
            let options = own.driver_options(&reading.op);
            let fits = |it: &&Arc<Source>| {
                it.text == own.text && it.description.as_ref().is_some_and(|it| it.options == options)
            };
            if let Some(source) = described.iter().find(fits) {
                *reading = Reading::with_source(&reading.op, Ok(source.clone()));
            }
        }
    }

    /// Keeps up with the chain and the files. Returns whether a kernel's text has changed.
    pub fn tick(&mut self, ctx: &Context, chain: &mut Chain) -> bool {
        for op in chain.0.iter_mut().filter(|op| op.file().is_some_and(Path::is_relative)) {
            // The chain is remembered, and the next window may start in another folder.
            let absolute = |path: &Path| {
                std::path::absolute(path).ok().and_then(|path| path.to_str().map(String::from)).ok_or(())
            };
            *op = op.with_file(absolute).unwrap_or(op.clone());
        }
        let ops = || chain.0.iter().filter(|op| op.is_kernel());
        let is_due = self.watch.is_due(ctx) | std::mem::take(&mut self.was_saved);
        if !is_due && ops().eq(self.readings.iter().map(|reading| &reading.op)) {
            return false;
        }
        let before = std::mem::replace(&mut self.readings, ops().map(Reading::of).collect());
        let files = || self.readings.iter().flat_map(Reading::files);
        self.watch.follow(ctx, files());
        self.documents.retain(|document| document.is_unsaved() || files().any(|file| file == document.path));
        self.documents.iter_mut().for_each(Document::follow_file);
        for file in files() {
            if self.documents.iter().all(|document| document.path != file) {
                self.documents.extend(Document::open(file, &self.folder.join("drafts")));
            }
        }
        let has_changed = self
            .readings
            .iter()
            .any(|now| before.iter().any(|old| old.op == now.op && old.text() != now.text()));
        if has_changed || !is_due {
            ctx.request_repaint();
        }
        has_changed
    }

    /// The op on show: the chosen one, or else the last kernel, or else the last op.
    fn index(&self, chain: &Chain) -> Option<usize> {
        let last_kernel = chain.0.iter().rposition(OpSpec::is_kernel);
        self.chosen.0.filter(|&index| index < chain.0.len()).or(last_kernel).or(chain.0.len().checked_sub(1))
    }

    fn reading(&self, op: &OpSpec) -> Option<&Reading> {
        self.readings
            .iter()
            .find(|reading| reading.op == *op)
            .or(self.readings.iter().find(|reading| reading.op.file() == op.file()))
    }

    fn document(&mut self, chain: &Chain) -> Option<&mut Document> {
        let reading = self.reading(&chain.0[self.index(chain)?])?;
        let path = reading.files().nth(self.chosen.1).or(reading.op.file())?.to_owned();
        self.documents.iter_mut().find(|document| document.path == path)
    }

    pub fn has_document(&mut self, chain: &Chain) -> bool {
        self.document(chain).is_some()
    }

    /// The inside of a `kernel` op's card. Returns the parameter that was changed, with its value.
    pub fn card(
        &self,
        ui: &mut Ui,
        index: usize,
        op: &OpSpec,
        actions: &mut Vec<Action>,
    ) -> Option<(String, String)> {
        if ui.link(Source::name_of(op.file()?)).on_hover_text("Show it in the Editor").clicked() {
            actions.push(Action::Editor(Request::Show(index)));
        }
        binding::controls(ui, self.reading(op)?)
    }

    /// Never replaces a file: an earlier copy may have been edited.
    fn create(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        let folder = self.folder.join("kernels");
        files::private_folder(&folder)?;
        let stem = name.trim_end_matches(".cl");
        let mut paths =
            (1..).map(|n| folder.join(if n == 1 { format!("{stem}.cl") } else { format!("{stem}-{n}.cl") }));
        let is_free =
            |path: &PathBuf| !path.exists() || std::fs::read(path).is_ok_and(|held| held == text.as_bytes());
        let path = paths.find(is_free).expect("there is no end to the names");
        files::replace(&path, |out| out.write_all(text.as_bytes())).map(|()| path)
    }
}

fn op_for(path: &Path) -> io::Result<OpSpec> {
    let file = std::path::absolute(path)?.into_os_string().into_string();
    let file = file.map_err(|_| io::Error::other("a kernel file's path must be UTF-8, so rename it"))?;
    Ok(OpSpec { name: user::NAME.into(), params: vec![("file".into(), file)], text: None })
}

impl Editor {
    /// Puts a file in place of an op, or else last, unless the chain has it already.
    pub fn open(&mut self, path: &Path, replacing: Option<usize>, Chain(ops): &mut Chain) -> io::Result<()> {
        path.metadata()?;
        let op = op_for(path)?;
        let index = replacing.or(ops.iter().position(|old| old.file() == op.file())).unwrap_or(ops.len());
        if index >= ops.len() {
            ops.push(op);
        } else if replacing.is_some() {
            ops[index] = op;
        }
        self.chosen = (Some(index), 0);
        Ok(())
    }

    /// Saves the text on show under a new name. If it is the kernel's own file, the op follows it.
    pub fn save_as(&mut self, path: &Path, chain: &mut Chain) -> io::Result<()> {
        let Some(document) = self.document(chain) else { return Ok(()) };
        let renamed = op_for(path)?;
        files::replace(path, |out| out.write_all(document.text.as_bytes()))?;
        for op in chain.0.iter_mut().filter(|op| op.file() == Some(&document.path)) {
            binding::assign(op, "file", renamed.get("file").unwrap_or_default());
        }
        let reverted = document.revert();
        self.was_saved = true;
        reverted
    }

    /// Returns whether the Editor should come into view.
    pub fn obey(&mut self, request: Request, chain: &mut Chain) -> io::Result<bool> {
        let shows = matches!(request, Request::Create { .. } | Request::Show(_));
        match request {
            Request::Create { name, text, replacing } => {
                self.open(&self.create(&name, &text)?, replacing, chain)?
            }
            Request::Show(index) => self.chosen = (Some(index), 0),
            Request::Save => {
                self.was_saved = true;
                self.document(chain).map_or(Ok(()), Document::save)?;
            }
            Request::Revert => self.document(chain).map_or(Ok(()), Document::revert)?,
            Request::Freeze => {
                if let Some(source) =
                    self.index(chain).and_then(|index| self.reading(&chain.0[index])?.source.clone())
                {
                    let op = op_for(&self.create(&format!("earlier-{}", source.name()), &source.text)?)?;
                    self.trials.against = op.to_string()[user::NAME.len() + 1..].into();
                }
            }
        }
        Ok(shows)
    }
}

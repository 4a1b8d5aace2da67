//! What is done with a path once the user has given it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::App;
use crate::pipeline_file::{PipelineFile, is_pipeline};
use crate::record::Span;
use crate::source::SourceSpec;
use crate::ui::action::{Action, BackgroundJob, Other};
use crate::ui::background::Task;
use crate::ui::editor::is_kernel_file;
use crate::ui::files::{export, is_capture, load, read_capture, replace, save};
use crate::ui::format;
use crate::ui::notices::Notice;
use crate::ui::purpose::Purpose;

impl App {
    pub fn use_path(&mut self, purpose: Purpose, mut path: PathBuf) {
        let ctx = self.session.store.ctx.clone();
        let wanted = purpose.file_name().and_then(|name| Path::new(name).extension());
        if let Some(extension) = wanted.filter(|_| path.extension().is_none() && !path.exists()) {
            // The dialog has not asked about replacing the file of the longer name.
            path = Some(path.with_extension(extension)).filter(|longer| !longer.exists()).unwrap_or(path);
        }
        let is_own_file = self.session.path().is_some_and(|own| {
            own.canonicalize().is_ok_and(|own| path.canonicalize().is_ok_and(|path| path == own))
        });
        let job = match purpose {
            Purpose::Open if is_kernel_file(&path) => {
                return self.use_path(Purpose::OpenKernel, path);
            }
            Purpose::OpenKernel => {
                return match self.editor.open(&path, None, &mut self.prefs.pipeline.ops) {
                    Ok(()) => self.show_editor(),
                    Err(error) => self
                        .notices
                        .push(Notice::problem(format!("Cannot open {}: {error}.", path.display()))),
                };
            }
            Purpose::Open | Purpose::OpenFolder => return self.open(path),
            Purpose::TraceFolder => return self.prefs.trace.folder = path.display().to_string(),
            Purpose::Compare { side, name } => {
                let name = name.unwrap_or_else(|| format::file_name(&path));
                let label = Some(format!("Opening {name}"));
                let task = Task::spawn(&ctx, move |progress| {
                    Ok(Some(Action::CompareWith(side, Other(name, Arc::new(read_capture(&path, progress)?)))))
                });
                BackgroundJob { label, is_cancellable: true, task }
            }
            _ if is_own_file && !matches!(purpose, Purpose::SaveCapture) => {
                return self.notices.push(Notice::problem(format!(
                    "{} is the open capture. Choose another name.",
                    path.display()
                )));
            }
            Purpose::SaveKernel => {
                let failure = self.editor.save_as(&path, &mut self.prefs.pipeline.ops).err();
                return self.notices.extend(
                    failure
                        .map(|error| Notice::problem(format!("Cannot write {}: {error}.", path.display()))),
                );
            }
            Purpose::SavePicture => return self.views.pictures.save_to = Some(path),
            Purpose::SaveText { text, .. } => {
                save(&ctx, path, move |path, _| replace(path, |out| out.write_all(text.as_bytes())))
            }
            Purpose::SavePipeline => {
                self.prefs.note_recent(&path);
                // A story is kept only with the settings that it tells of.
                let settings = self.prefs.pipeline.clone();
                let story = self.story.clone().filter(|story| story.settings == settings);
                save(&ctx, path, move |path, _| {
                    Ok(PipelineFile { settings, ..story.unwrap_or_default() }.save(path)?)
                })
            }
            Purpose::SaveCapture => {
                self.prefs.note_recent(&path);
                let snapshot = self.session.snapshot();
                save(&ctx, path, move |path, progress| {
                    let mut stream = snapshot.stream(|fraction| progress.set(fraction))?;
                    replace(path, |out| io::copy(&mut stream, out).map(drop))
                })
            }
            Purpose::Export(kind) => {
                let (snapshot, span) = (self.session.snapshot(), self.views.focus.range.unwrap_or(Span::ALL));
                save(&ctx, path, move |path, progress| export(&snapshot, kind, span, path, progress))
            }
        };
        self.jobs.push(job);
    }

    fn open(&mut self, path: PathBuf) {
        let ctx = self.session.store.ctx.clone();
        if crate::lifted::is_named_by(&path) {
            return self.take_lifted(crate::lifted::Lifted::open(&path));
        }
        if is_capture(&path) {
            self.prefs.note_recent(&path);
            return self.jobs.push(load(&ctx, format::file_name(&path), path, None));
        }
        if is_pipeline(&path) {
            self.prefs.note_recent(&path);
            return match PipelineFile::open(&std::path::absolute(&path).unwrap_or(path)) {
                Ok(file) => self.apply(Action::UsePipeline(Box::new(file))),
                Err(error) => self.notices.push(Notice::problem(format::sentence(&error.to_string()))),
            };
        }
        let source = if path.exists() {
            Ok(SourceSpec::Path(path.clone()))
        } else {
            SourceSpec::from_os(path.as_os_str())
        };
        match source {
            Ok(SourceSpec::Path(path)) if !path.exists() => {
                self.prefs.recent.retain(|recent| *recent != path);
                self.notices
                    .push(Notice::problem(format!("There is no file {}. Check the path.", path.display())));
            }
            Ok(SourceSpec::Path(path)) => {
                self.prefs.note_recent(&path);
                self.apply(Action::UseSource(SourceSpec::Path(std::path::absolute(&path).unwrap_or(path))));
            }
            Ok(source) => self.apply(Action::UseSource(source)),
            Err(error) => self.notices.push(Notice::problem(format::sentence(&error.to_string()))),
        }
    }
}

//! Opening, saving and exporting, each on a thread of its own.

mod purpose;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context as _;
use eframe::egui::Context;

pub use purpose::{Purpose, ask};

use super::action::Chore;
use super::app::App;
use super::background::{Progress, Task};
use super::notices::Notice;
use super::session::{Session, Snapshot, Spool};
use super::verdicts::Other;
use super::{Action, format};
use crate::capture::{self, Capture};
use crate::engine::worker::Preview;
use crate::export::{self, Kind};
use crate::pipeline_file::{PipelineFile, is_pipeline};
use crate::record::Span;
use crate::source::SourceSpec;
use crate::{files, picture};

fn read_capture(path: &Path, progress: &Progress) -> anyhow::Result<Capture> {
    let size = path.metadata().map_or(1, |file| file.len().max(1));
    let loaded = capture::load(path, |bytes| progress.set(bytes as f32 / size as f32));
    loaded.with_context(|| format!("cannot open {}", path.display()))
}

/// The recording on show stays until this one has loaded.
pub fn load(ctx: &Context, name: String, path: PathBuf, spool: Option<Arc<Spool>>) -> Chore {
    let (label, window) = (Some(format!("Opening {name}")), ctx.clone());
    let task = Task::spawn(ctx, move |progress| {
        let capture = read_capture(&path, progress)?;
        let mut session = Session::file(&window, name, Some(path), capture);
        session.spool = spool;
        Ok(Some(Action::Show(Box::new(session))))
    });
    Chore { label, is_cancellable: true, task }
}

fn save(
    ctx: &Context,
    path: PathBuf,
    write: impl FnOnce(&Path, &Progress) -> anyhow::Result<()> + Send + 'static,
) -> Chore {
    let label = Some(format!("Writing {}", format::file_name(&path)));
    let task = Task::spawn(ctx, move |progress| {
        write(&path, progress)?;
        Ok(Some(Action::Done(format!("Saved {}", path.display()))))
    });
    Chore { label, is_cancellable: false, task }
}

pub fn save_picture(ctx: &Context, preview: Arc<Preview>, path: PathBuf) -> Chore {
    save(ctx, path, move |path, _| {
        Ok(picture::save(preview.output.view(), Some(preview.input.view()), path)?)
    })
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    Ok(files::replace(path, |out| write(out)).map_err(files::WriteError::at(path))?)
}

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
        let chore = match purpose {
            Purpose::Open if super::editor::is_kernel_file(&path) => {
                return self.use_path(Purpose::OpenKernel, path);
            }
            Purpose::OpenKernel => {
                let failure = self.open_kernel(&path, None).err();
                return self.notices.extend(
                    failure.map(|error| Notice::problem(format!("Cannot open {}: {error}.", path.display()))),
                );
            }
            Purpose::Open | Purpose::OpenFolder => return self.open(path),
            Purpose::TraceFolder => return self.prefs.trace.folder = path.display().to_string(),
            Purpose::Compare { side, name } => {
                let name = name.unwrap_or_else(|| format::file_name(&path));
                let label = Some(format!("Opening {name}"));
                let task = Task::spawn(&ctx, move |progress| {
                    Ok(Some(Action::CompareWith(side, Other(name, Arc::new(read_capture(&path, progress)?)))))
                });
                Chore { label, is_cancellable: true, task }
            }
            _ if is_own_file && !matches!(purpose, Purpose::SaveCapture) => {
                return self.notices.push(Notice::problem(format!(
                    "{} is the open capture. Choose another name.",
                    path.display()
                )));
            }
            Purpose::SaveKernel => {
                let failure = self.save_kernel_as(&path).err();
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
        self.chores.push(chore);
    }

    fn open(&mut self, path: PathBuf) {
        let ctx = self.session.store.ctx.clone();
        if is_capture(&path) {
            self.prefs.note_recent(&path);
            return self.chores.push(load(&ctx, format::file_name(&path), path, None));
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

fn export(
    snapshot: &Snapshot,
    kind: Kind,
    span: Span,
    path: &Path,
    progress: &Progress,
) -> anyhow::Result<()> {
    // A wrong path is reported before a long recording is read back.
    files::check_writable(path).map_err(files::WriteError::at(path))?;
    snapshot.with_whole_capture(
        |fraction| progress.set(fraction / 2.0),
        |capture| {
            let from = progress.fraction();
            export::write(kind, capture, span, path, &|fraction| progress.set(from + fraction * (1.0 - from)))
        },
    )??;
    Ok(())
}

/// By its first bytes or, so that a damaged one gets the right message, by its name.
pub fn is_capture(path: &Path) -> bool {
    let mut head = [0; crate::record::MAGIC.len()];
    let read = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok();
    (read && head == crate::record::MAGIC)
        || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("clscope"))
}

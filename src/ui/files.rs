//! Opening, saving and exporting, each on a thread of its own.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context as _;
use eframe::egui::Context;

use super::action::BackgroundJob;
use super::background::{Progress, Task};
use super::purpose::Purpose;
use super::session::{Session, Snapshot, Spool};
use super::{Action, format};
use crate::capture::{self, Capture};
use crate::engine::worker::Preview;
use crate::export::{self, Kind};
use crate::record::Span;
use crate::{files, picture};

/// A system without a file dialog answers as Cancel does, only faster than any person.
const QUICKEST_CANCEL: Duration = Duration::from_millis(350);

pub fn ask(ctx: &Context, purpose: Purpose) -> BackgroundJob {
    let dialog = rfd::AsyncFileDialog::new().set_title(purpose.title());
    let asked_at = Instant::now();
    // macOS wants the dialog made on this thread. Only the waiting is done elsewhere.
    let answer: std::pin::Pin<Box<dyn Future<Output = _> + Send>> = match (&purpose, purpose.file_name()) {
        (Purpose::OpenFolder | Purpose::TraceFolder, _) => Box::pin(dialog.pick_folder()),
        (_, None) => Box::pin(dialog.pick_file()),
        (_, Some(name)) => Box::pin(dialog.set_file_name(name).save_file()),
    };
    let task = Task::spawn(ctx, move |_| {
        Ok(match pollster::block_on(answer) {
            Some(file) => Some(Action::Use(purpose, file.path().to_owned())),
            None => (asked_at.elapsed() < QUICKEST_CANCEL).then_some(Action::Type(purpose)),
        })
    });
    BackgroundJob { label: None, is_cancellable: true, task }
}

pub fn read_capture(path: &Path, progress: &Progress) -> anyhow::Result<Capture> {
    let size = path.metadata().map_or(1, |file| file.len().max(1));
    let loaded = capture::load(path, |bytes| progress.set(bytes as f32 / size as f32));
    loaded.with_context(|| format!("cannot open {}", path.display()))
}

/// The recording on show stays until this one has loaded.
pub fn load(ctx: &Context, name: String, path: PathBuf, spool: Option<Arc<Spool>>) -> BackgroundJob {
    let (label, window) = (Some(format!("Opening {name}")), ctx.clone());
    let task = Task::spawn(ctx, move |progress| {
        let capture = read_capture(&path, progress)?;
        let mut session = Session::file(&window, name, Some(path), capture);
        session.spool = spool;
        Ok(Some(Action::Show(Box::new(session))))
    });
    BackgroundJob { label, is_cancellable: true, task }
}

pub fn save(
    ctx: &Context,
    path: PathBuf,
    write: impl FnOnce(&Path, &Progress) -> anyhow::Result<()> + Send + 'static,
) -> BackgroundJob {
    let label = Some(format!("Writing {}", format::file_name(&path)));
    let task = Task::spawn(ctx, move |progress| {
        write(&path, progress)?;
        Ok(Some(Action::Done(format!("Saved {}", path.display()))))
    });
    BackgroundJob { label, is_cancellable: false, task }
}

pub fn save_picture(ctx: &Context, preview: Arc<Preview>, path: PathBuf) -> BackgroundJob {
    save(ctx, path, move |path, _| {
        Ok(picture::save(preview.output.view(), Some(preview.input.view()), path)?)
    })
}

pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    Ok(files::replace(path, |out| write(out)).map_err(files::WriteError::at(path))?)
}

pub fn export(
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

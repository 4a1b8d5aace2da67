//! What panels and finished tasks ask of the app. Actions are applied after drawing.

use std::path::PathBuf;
use std::sync::Arc;

use super::background::Task;
use super::listing::Listing;
use super::panes::{Enlarged, Tab};
use super::purpose::Purpose;
use super::session::{Session, Spool, WantedPictures};
use super::spotlight::Group;
use crate::capture::{CallRef, Capture, FrameOn};
use crate::engine::worker::Preview;
use crate::engine::{Playback, Settings};
use crate::lifted::{Example, Lifted};
use crate::picture::Raster;
use crate::pipeline_file::PipelineFile;
use crate::record::Fix;
use crate::source::SourceSpec;
use crate::tracer::Launch;

pub enum Action {
    /// Asks for a path with the system's dialog.
    Ask(Purpose),
    /// Asks for a path with a text field.
    Type(Purpose),
    Use(Purpose, PathBuf),
    UseSource(SourceSpec),
    /// Runs the pipeline with these, whatever is open.
    UseSettings(Box<Settings>),
    /// Changes the settings of the pipeline that is open.
    Configure(Box<Settings>),
    Undo,
    Redo,
    Play(Playback),
    UsePipeline(Box<PipelineFile>),
    /// For a program, with these fixes in place of all that it suggests.
    Experiment(Vec<Fix>),
    /// Switches the traced program's fixes, at once if it runs.
    SetFixes(Vec<Fix>),
    /// Measures a scenario's faulty settings against its fixed ones.
    MeasureFix(Box<[Settings; 2]>),
    /// Lifts a launch of this kernel out of the traced program.
    Lift(String),
    OpenLifted(Box<Lifted>),
    OpenExample(&'static Example),
    CloseLifted,
    CloseStory,
    /// Puts the welcome card away, and says whether for good.
    CloseWelcome(bool),
    Editor(Request),
    /// Compare goes back to following the last change of settings.
    CompareLatest,
    CompareWith(usize, Other),
    /// Opens a recording that exists only in its spool.
    Reopen(String, Arc<Spool>),
    Recover(PathBuf),
    Discard(PathBuf),
    /// A capture has been loaded.
    Show(Box<Session>),
    SavePicture(Arc<Preview>, PathBuf),
    SaveRaster(Raster, PathBuf),
    /// Shows what a traced line or kernel has written, or what one call has.
    ShowResultOfGroup(Group),
    ShowResultOfCall(CallRef),
    RunPipeline,
    ResetPipeline,
    UseReference,
    TogglePause,
    Step,
    RestartWorker,
    AskTrace,
    Trace(Box<Launch>),
    /// Traces the same program anew, and asks it for these pictures.
    RunAgain(WantedPictures),
    StopProgram,
    CutOn(FrameOn),
    /// The frames have been cut anew.
    Refocus,
    ShowTab(Tab),
    /// Enlarges a panel or, if it is already, goes back.
    Enlarge(Enlarged),
    List(Listing),
    Help,
    /// Something went well, and the status bar says so.
    Done(String),
    Failed(String),
}

/// A task that the status bar shows, unless it has no label.
pub struct BackgroundJob {
    pub label: Option<String>,
    /// A file that is being written is always finished.
    pub is_cancellable: bool,
    pub task: Task<Option<Action>>,
}

/// What the Editor asks of the app.
pub enum Request {
    /// Writes a file of this name and text among the user's kernels, and runs it in place of an op, or else
    /// last.
    Create {
        name: String,
        text: String,
        replacing: Option<usize>,
    },
    Show(usize),
    Save,
    Revert,
    /// Keeps the kernel as it runs now, as variant B.
    Freeze,
}

/// Another recording, and its name.
#[derive(Clone)]
pub struct Other(pub String, pub Arc<Capture>);

impl PartialEq for Other {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.1, &other.1)
    }
}

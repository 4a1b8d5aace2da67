//! Lifting a launch from the window, and opening one.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::App;
use crate::experiment::lift::{self, Choice, Copy, Plan, steady_launch};
use crate::lifted::{Example, Lifted, LiftedError};
use crate::ui::action::BackgroundJob;
use crate::ui::background::Task;
use crate::ui::lifted::LiftedView;
use crate::ui::notices::Notice;
use crate::ui::session::Origin;
use crate::ui::{Action, format};

/// How long a running program is given to launch the kernel again.
const PATIENCE: Duration = Duration::from_secs(30);

const AFTERWARDS: &str = "Once the program has stopped, lifting runs it again, without its binary caches";

impl App {
    /// Beside the settings.
    fn own_folder(&self, name: &str) -> PathBuf {
        self.places.prefs.with_file_name(name)
    }

    pub(super) fn lift(&mut self, kernel: String) {
        let Some(program) = self.session.program() else { return };
        if let Some(host) = &program.launch.host {
            let refusal = crate::tracer::TraceError::OnlyThere(host.clone());
            return self.notices.push(Notice::problem(format::sentence(&refusal.to_string())));
        }
        let (launch, switches) = (program.launch.clone(), program.switches.clone());
        let (is_live, store) = (self.session.is_live(), self.session.store.clone());
        let parent = self.own_folder("lifted");
        let mut folders = (1..).map(|number| parent.join(format!("{kernel}-{number}")));
        let to = folders.find(|folder| !folder.exists()).unwrap_or_default();
        let label = Some(format!("Lifting {kernel}"));
        let task = Task::spawn(&self.session.store.ctx, move |progress| {
            let lifted = progress.watched(|watch| {
                if !is_live {
                    return Ok(lift::run(
                        &Plan { launch, kernel: Some(kernel), number: None, to: to.clone() },
                        watch,
                    )?);
                }
                let place = steady_launch(&store.read().capture, &kernel).unwrap_or_default().place;
                let (copy, asked) =
                    (Copy::prepare(&Choice { kernel, number: 1, place }, &to)?, Instant::now());
                switches.lift(copy.request());
                while !copy.is_answered() && !progress.is_cancelled() {
                    anyhow::ensure!(
                        asked.elapsed() < PATIENCE,
                        "the program has not launched that kernel again. {AFTERWARDS}"
                    );
                    std::thread::sleep(Duration::from_millis(20));
                }
                copy.finish(&launch, watch).map_err(|error| anyhow::anyhow!("{error}. {AFTERWARDS}"))
            });
            if lifted.is_err() {
                std::fs::remove_dir(&to).ok();
            }
            Ok(Some(Action::OpenLifted(Box::new(lifted?))))
        });
        self.jobs.push(BackgroundJob { label, is_cancellable: true, task });
    }

    pub(super) fn show_example(&mut self, example: &Example) {
        self.take_lifted(example.open_in(&self.own_folder("examples").join(example.name)));
    }

    pub(super) fn take_lifted(&mut self, opened: Result<Lifted, LiftedError>) {
        match opened {
            Ok(lifted) => self.show_lifted(lifted, None),
            Err(error) => self.notices.push(Notice::problem(format::sentence(&error.to_string()))),
        }
    }

    pub(super) fn show_lifted(&mut self, mut lifted: Lifted, device: Option<String>) {
        lifted.folder = std::path::absolute(&lifted.folder).unwrap_or(lifted.folder);
        self.prefs.note_recent(&lifted.folder);
        self.lifted = Some(LiftedView::new(lifted, device, self.own_folder("drafts")));
    }

    pub(super) fn close_lifted(&mut self) {
        self.lifted = None;
        if matches!(self.session.origin, Origin::File(None))
            && self.session.store.read().capture.threads.is_empty()
        {
            self.apply(Action::RunPipeline);
        }
    }
}

//! What can be measured of a lifted launch from the window.

use std::path::Path;

use crate::capture::FrameOn;
use crate::experiment::Watch;
use crate::experiment::page::Page;
use crate::experiment::program::{self, USUAL_ROUNDS};
use crate::experiment::replay::{self, Edit, compare_edit, tuning};
use crate::lifted::Lifted;
use crate::record::Fix;
use crate::tracer::Launch;

#[derive(Clone, PartialEq)]
pub enum Job {
    /// The source as it is now, against the one that was lifted.
    Compare,
    Replay,
    Tune,
    InProgram(Vec<Fix>),
}

pub enum Outcome {
    Compared {
        edit: Box<Edit>,
        is_edited: bool,
    },
    /// With the fixes that it recommends.
    Report(Page, Vec<Fix>),
    /// The report of runs of the program.
    Runs(Page),
}

impl Job {
    pub fn run(self, lifted: &Lifted, device: Option<String>, watch: Watch) -> anyhow::Result<Outcome> {
        Ok(match self {
            Self::Compare => {
                let is_edited = lifted.source()?.text != lifted.original()?;
                Outcome::Compared { edit: compare_edit(lifted, device, watch)?.into(), is_edited }
            }
            Self::Replay => {
                let report = replay::run(lifted, device, watch)?;
                Outcome::Report([report.answer(), report.figures()].concat(), report.fixes())
            }
            Self::Tune => {
                let tuning = tuning::run(lifted, device, &tuning::Sweep::default(), watch)?;
                Outcome::Report(tuning.page(), tuning.fixes())
            }
            Self::InProgram(fixes) => {
                let origin = lifted.manifest.origin.clone().unwrap_or_default();
                let command = origin.command.iter().map(Into::into).collect();
                let plan = program::Plan {
                    launch: Launch {
                        command,
                        folder: Some(Path::new(&origin.folder).into()),
                        ..Launch::default()
                    },
                    rounds: USUAL_ROUNDS,
                    environment: Vec::new(),
                    fixes,
                    frame_on: FrameOn::default(),
                    within_one_run: None,
                };
                let report = program::run(&plan, watch)?;
                Outcome::Runs([report.answer_page(), report.details_page()].concat())
            }
        })
    }
}

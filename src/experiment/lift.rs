//! Lifts one launch out of a program: a first run shows which, and a second one copies it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use itertools::Itertools;
use tempfile::TempDir;

use super::Watch;
use super::page::{Block, Page, Row, shell_word};
use super::program::{ProgramError, Run};
use super::replay::Replayer;
use crate::capture::{Capture, FrameOn, kernels};
use crate::libraries::WITHOUT_BINARY_CACHES;
use crate::lifted::{
    Answer, Given, Import, Lifted, LiftedError, MemoryKind, Origin, answer_in, check_destination,
};
use crate::ops::user::Space;
use crate::record::Span;
use crate::tracer::{Launch, LiftRequest};
use crate::units::{bytes, listed};

/// A program that does not end by itself is stopped this long after its first launch, or after the lifted one.
const ENOUGH: Duration = Duration::from_secs(10);
/// A steady launch is chosen among this many, so that the second run need not be long.
const EARLY_LAUNCHES: usize = 15;

#[derive(Clone, Default)]
pub struct Plan {
    pub launch: Launch,
    /// None is the costliest.
    pub kernel: Option<String>,
    /// Which of that kernel's launches, from 1. None is a steady one.
    pub number: Option<u64>,
    pub to: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum LiftError {
    #[error(transparent)]
    Program(#[from] ProgramError),
    #[error(transparent)]
    Files(#[from] LiftedError),
    #[error("the program launched no kernel, so there is nothing to lift. `clscope trace` says why{0}")]
    NoLaunch(String),
    #[error("the program launched no kernel `{wanted}`. It launched {known}")]
    NoSuchKernel { wanted: String, known: String },
    #[error(
        "the program ended before launch {number} of `{kernel}`: give --launch a lower number{last_words}"
    )]
    NotReached { kernel: String, number: u64, last_words: String },
    #[error("the program ended without waiting for that launch of `{0}`: give --launch an earlier one")]
    NotAwaited(String),
    #[error("the launch of `{kernel}` cannot be lifted: {why}")]
    Refused { kernel: String, why: String },
    #[error("stopped before the launch had been copied")]
    Stopped,
}

/// One launch of a run.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub kernel: String,
    pub number: u64,
    /// The user's line, or empty.
    pub place: String,
}

/// A launch with the usual time of its kernel's costliest shape, early in the steady frames.
pub fn steady_launch(capture: &Capture, kernel: &str) -> Option<Choice> {
    let table = kernels::kernel_table(capture, Span::ALL);
    let shape = table.iter().find(|row| row.name == kernel)?.shapes.first()?.shape;
    let (mut counts, mut launches) = (rustc_hash::FxHashMap::<u32, u64>::default(), Vec::new());
    for (at, call) in
        capture.calls_in_order(Span::ALL).filter(|(_, call)| capture.kernel_name(call) == Some(kernel))
    {
        let count = counts.entry(capture.threads[at.thread().index()].info.pid).or_default();
        *count += 1;
        let Some(command) = capture.command_of(call) else { continue };
        if capture.commands.shape(command).map(|it| (it.global, it.local))
            == shape.map(|it| (it.global, it.local))
        {
            let is_warm_up =
                capture.frame_of(call).and_then(|n| capture.frame(n)).is_none_or(|frame| frame.warm_up);
            let is_early = (command.first_launch, is_warm_up);
            launches.push((is_early, *count, command.run().map(Span::duration), call.site()));
        }
    }
    let steadiest = launches.into_iter().min_set_by_key(|launch| launch.0);
    let by_time = steadiest.into_iter().take(EARLY_LAUNCHES).sorted_by_key(|launch| launch.2).collect_vec();
    let &(_, number, _, site) = by_time.get(by_time.len() / 2)?;
    Some(Choice {
        kernel: kernel.into(),
        number,
        place: site.map(|id| capture.site(id).place()).unwrap_or_default(),
    })
}

pub fn run(plan: &Plan, watch: Watch) -> Result<Lifted, LiftError> {
    check_destination(&plan.to)?;
    let choice = match (&plan.kernel, plan.number) {
        (Some(kernel), Some(number)) => Choice { kernel: kernel.clone(), number, ..Choice::default() },
        _ => choose(plan, watch)?,
    };
    lift(&plan.launch, &choice, &plan.to, watch)
}

fn choose(plan: &Plan, watch: Watch) -> Result<Choice, LiftError> {
    (watch.progress)(0.0, "run 1: to choose a launch");
    let launch = Launch { host_only: false, time_every: None, without_sampling: true, ..plan.launch.clone() };
    let (mut run, mut first_launch) = (Run::start(launch, &FrameOn::default())?, None);
    while run.status.is_none() && first_launch.is_none_or(|at: Instant| at.elapsed() < ENOUGH) {
        if (watch.cancelled)() {
            return Err(LiftError::Stopped);
        }
        run.listen()?;
        if first_launch.is_none() {
            let table = kernels::kernel_table(run.capture()?, Span::ALL);
            let has_come = table.iter().any(|row| plan.kernel.as_ref().is_none_or(|name| *name == row.name));
            first_launch = has_come.then(Instant::now);
        }
    }
    let last_words = run.last_words();
    let capture = run.capture()?;
    let names = kernels::kernel_table(capture, Span::ALL).into_iter().map(|row| row.name).collect_vec();
    let kernel = plan.kernel.as_ref().unwrap_or(names.first().ok_or(LiftError::NoLaunch(last_words))?);
    let choice = steady_launch(capture, kernel).ok_or_else(|| LiftError::NoSuchKernel {
        wanted: kernel.clone(),
        known: listed(&names.iter().map(|name| format!("`{name}`")).collect_vec()),
    })?;
    Ok(Choice { number: plan.number.unwrap_or(choice.number), ..choice })
}

/// Runs the program for a launch that has been chosen. `to` must be an empty folder.
pub fn lift(launch: &Launch, choice: &Choice, to: &Path, watch: Watch) -> Result<Lifted, LiftError> {
    let (copy, Choice { kernel, number, .. }) = (Copy::prepare(choice, to)?, choice);
    (watch.progress)(0.4, &format!("a run without binary caches, to copy launch {number} of `{kernel}`"));
    let mut copying = Launch {
        lift: Some(copy.request()),
        host_only: true,
        without_sites: true,
        without_sampling: true,
        ..launch.clone()
    };
    copying.environment.extend(WITHOUT_BINARY_CACHES.map(|(name, value)| (name.into(), value.into())));
    let (mut run, mut answered) = (Run::start(copying, &FrameOn::default())?, None);
    while run.status.is_none()
        && answered.is_none_or(|at: Instant| at.elapsed() < ENOUGH)
        && !(watch.cancelled)()
    {
        run.listen()?;
        answered = answered.or_else(|| copy.is_answered().then(Instant::now));
    }
    let (has_ended, last_words) = (run.status.is_some(), run.last_words());
    drop(run);
    match answer_in(copy.folder.path()) {
        Answer::None if has_ended => {
            Err(LiftError::NotReached { kernel: kernel.clone(), number: *number, last_words })
        }
        Answer::Copying if has_ended => Err(LiftError::NotAwaited(kernel.clone())),
        _ => copy.finish(launch, watch),
    }
}

/// A launch on its way from the program to its folder.
pub struct Copy {
    choice: Choice,
    folder: TempDir,
    to: PathBuf,
}

impl Copy {
    pub fn prepare(choice: &Choice, to: &Path) -> Result<Self, LiftError> {
        check_destination(to)?;
        let folder = tempfile::Builder::new().prefix(".lifting-").tempdir_in(to);
        let folder = folder.map_err(|cause| LiftedError::Write { path: to.into(), cause })?;
        Ok(Self { choice: choice.clone(), folder, to: to.into() })
    }

    pub fn request(&self) -> LiftRequest {
        LiftRequest {
            kernel: self.choice.kernel.clone(),
            launch: self.choice.number,
            folder: self.folder.path().into(),
        }
    }

    pub fn is_answered(&self) -> bool {
        matches!(answer_in(self.folder.path()), Answer::Done | Answer::Refused(_))
    }

    pub fn finish(self, launch: &Launch, watch: Watch) -> Result<Lifted, LiftError> {
        let Choice { kernel, place, .. } = self.choice;
        match answer_in(self.folder.path()) {
            Answer::Done => (watch.progress)(0.8, "saving it"),
            Answer::Refused(why) => return Err(LiftError::Refused { kernel, why }),
            Answer::None | Answer::Copying => return Err(LiftError::Stopped),
        }
        let folder =
            std::path::absolute(launch.folder.as_deref().unwrap_or(".".as_ref())).unwrap_or_default();
        let command = launch.command.iter().map(|word| word.display().to_string()).collect();
        let origin = Origin { command, folder: folder.display().to_string(), place };
        let mut import = Import::begin(self.folder.path(), &self.to, &kernel, origin)?;
        if let Err(why) = name_arguments(&mut import.lifted, watch) {
            (watch.result)(&format!("The arguments are saved without names and types, because {why}"));
        }
        Ok(import.finish()?)
    }
}

fn name_arguments(lifted: &mut Lifted, watch: Watch) -> anyhow::Result<()> {
    let mut replayer = Replayer::start(lifted, None, watch.cancelled)?;
    let code = replayer.code_of(lifted.original()?);
    let description = replayer.describe(&code)?.map_err(anyhow::Error::msg)?;
    let parameters = description
        .parameters(&code.kernel)
        .ok_or_else(|| anyhow::anyhow!("the driver does not tell them."))?;
    for (argument, parameter) in lifted.manifest.arguments.iter_mut().zip(parameters) {
        (argument.name, argument.type_name) = (parameter.name.clone(), parameter.type_name.clone());
        let is_empty = match &argument.given {
            Given::Value { hex } => hex.bytes().all(|digit| digit == b'0'),
            given => matches!(given, Given::Room { .. }),
        };
        if is_empty && matches!(parameter.space, Space::Global | Space::Constant) {
            argument.given = Given::Null;
        }
    }
    Ok(())
}

pub fn arguments_table(lifted: &Lifted) -> Block {
    let manifest = &lifted.manifest;
    let row = |(index, argument): (usize, &crate::lifted::Argument)| {
        let value = match argument.given {
            Given::Value { .. } => argument.value_text().unwrap_or_default(),
            Given::Room { bytes: size } => format!("{} of local memory", bytes(size as u64)),
            Given::Null => "null".into(),
            Given::Sampler { .. } => "a sampler".into(),
            Given::Memory { memory, view } => {
                let memory = &manifest.memory[memory];
                let size = bytes(view.map_or(memory.bytes, |[_, size]| size) as u64);
                let kind = match (memory.kind, view) {
                    (MemoryKind::Buffer, None) => "a buffer",
                    (MemoryKind::Buffer, Some(_)) => "a sub-buffer",
                    (MemoryKind::Shared, _) => "shared memory",
                    (MemoryKind::Image { .. }, _) => "an image",
                };
                format!(
                    "{kind} of {size}{}",
                    if memory.after.is_some() && view.is_none_or(|[_, size]| size == memory.bytes) {
                        ", changed"
                    } else {
                        ""
                    }
                )
            }
        };
        Row::of([index.to_string(), argument.type_name.clone(), argument.name.clone(), value])
    };
    Block::table("rlll", &[], manifest.arguments.iter().enumerate().map(row))
}

/// What has been saved, and what to do with it.
pub fn page(lifted: &Lifted) -> Page {
    let (manifest, folder) = (&lifted.manifest, shell_word(&lifted.folder.display()));
    let place = manifest.origin.iter().map(|origin| &origin.place).find(|place| !place.is_empty());
    let from = place.map(|place| format!(" from {place}")).unwrap_or_default();
    vec![
        Block::Answer(format!("Lifted a launch of `{}`{from}: {}, on {}.", manifest.kernel, manifest.shape.text(), manifest.device), None),
        arguments_table(lifted),
        Block::Note("The folder holds the program's source and its data, such as your pixels. Mind that before you share it.".into()),
        Block::Note("To find why the kernel is slow, and to edit it:".into()),
        Block::Command(format!("clscope replay {folder}")),
        Block::Command(format!("clscope {folder}")),
    ]
}

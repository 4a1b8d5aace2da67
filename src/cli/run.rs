//! `clscope run`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::bail;
use indicatif::ProgressBar;

use super::capture_file::Gate;
use super::outputs::Outputs;
use super::pipeline::PipelineArgs;
use super::progress::style;
use crate::wording;

use super::{interrupt, warn};
use crate::capture::Recording;
use crate::engine::Playback;
use crate::engine::worker::{
    Job, Length, Message, Order, Received, Resume, Worker, WorkerEvent, leave_out_broken_drivers,
};
use crate::picture::check_save_path;
use crate::record::Level;

/// How long the frames in flight get to finish after Ctrl-C.
const GRACE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clscope run --source clip.mp4 --ops 'gray,gaussian:size=5,canny' --csv frames.csv
  clscope run --source camera --strategy opencv --set buffers=once --capture run.clscope
  clscope run --source photo.jpg --ops fast --frames 1 --save-output corners.png")]
pub struct Args {
    /// Run N frames, looping a shorter source [default: a video or folder to its end, anything else 300]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000_000))]
    frames: Option<u32>,
    /// Take frames at the source's own rate, rather than flat out
    #[arg(long)]
    paced: bool,
    /// Write the last result as a picture (.png) or as exact values (.npy)
    #[arg(long, value_name = "FILE")]
    save_output: Option<PathBuf>,
    /// Give up when one call has not returned after this long; 0 never does
    #[arg(long, value_name = "SECONDS", default_value_t = 60.0, value_parser = seconds)]
    timeout: f64,
    #[command(flatten)]
    pipeline: PipelineArgs,
    #[command(flatten)]
    outputs: Outputs,
}

pub fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds| (0.0..1e9).contains(seconds))
        .ok_or("give a number of seconds, such as 60")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let settings = args.pipeline.settings()?;
    args.outputs.check(&args.pipeline.inputs(&settings), args.save_output.as_deref())?;
    args.save_output.as_deref().map(check_save_path).transpose()?;
    interrupt::watch();
    let started = Gate::default();
    let mut recording = Recording::new(args.outputs.capture_file(started.clone()));
    let job = Job {
        settings,
        playback: Playback { paced: args.paced, ..Playback::default() },
        length: args.frames.map_or(Length::Natural, Length::Frames),
        save_output: args.save_output.clone().map(Into::into),
        ..Job::default()
    };
    let (mut failure, mut death) = follow(Worker::start(job.clone())?, &mut recording, &args, &started);
    if death.is_some() && recording.capture.devices.is_empty() && interrupt::count() == 0 {
        let problems = leave_out_broken_drivers();
        if !problems.is_empty() {
            for problem in problems {
                recording.note(Level::Warning, problem);
            }
            let now = recording.capture.now;
            let resume = recording.ids().map(|ids| Resume { ids, now, frames: 0, last_frame_end: now });
            (failure, death) = follow(Worker::start(Job { resume, ..job })?, &mut recording, &args, &started);
        }
    }
    if let Some(text) = &death {
        recording.note(Level::Error, text.clone());
    }
    let failure = failure.or(death);
    recording.capture.close();
    if let (Some(failure), 0) = (&failure, recording.capture.frame_count()) {
        // With no frame there is nothing to export, and files from earlier runs are left as they are.
        bail!("{failure}");
    }
    // A run that was stopped before its first frame has not flushed its capture yet.
    started.open();
    recording.feed(&[]).ok();
    let finished =
        args.outputs.finish(&recording.capture, false).and(args.outputs.check_capture(&mut recording));
    if let Some(failure) = failure {
        finished.unwrap_or_else(|error| warn(&format!("error: {error:#}")));
        bail!("{failure}");
    }
    finished.map(|()| ExitCode::SUCCESS)
}

/// Records until the worker ends. Returns the failure that it reported, and how it died if it did.
fn follow(
    mut worker: Worker,
    recording: &mut Recording,
    args: &Args,
    started: &Gate,
) -> (Option<String>, Option<String>) {
    let bar = ProgressBar::no_length().with_style(style("{spinner} frame {pos}  {per_sec}"));
    let (mut failure, mut heard_at, mut stopped_at) = (None, Instant::now(), None::<Instant>);
    let death = loop {
        let closed_pipe = recording
            .write_error
            .as_ref()
            .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe);
        if stopped_at.is_none() && (interrupt::count() > 0 || closed_pipe) {
            worker.remote().send(Order::Stop);
            stopped_at = Some(Instant::now());
        }
        if interrupt::count() > 1 || stopped_at.is_some_and(|at| at.elapsed() > GRACE) {
            break Some("interrupted before the frames in flight had finished".into());
        }
        match worker.next(Duration::from_millis(50)) {
            Received::Message(Message::Records(bytes)) => {
                match recording.feed_progress(&bytes) {
                    Ok(true) => heard_at = Instant::now(),
                    Ok(false) => {}
                    Err(error) => {
                        break Some(format!(
                            "the worker's memory was overwritten, probably by a kernel: {error}"
                        ));
                    }
                }
                recording.capture.refresh();
                args.outputs.trim(&mut recording.capture);
                bar.set_position(recording.capture.frame_count().into());
            }
            Received::Message(Message::Event(WorkerEvent::Running { planned_frames, .. })) => {
                started.open();
                if let Some(frames) = planned_frames {
                    bar.set_length(frames);
                    bar.set_style(style("{wide_bar} {pos}/{len} frames, {eta} left"));
                }
            }
            Received::Message(Message::Event(WorkerEvent::Failed(text))) => failure = failure.or(Some(text)),
            Received::Message(Message::Printed(line)) => bar.suspend(|| warn(&line)),
            Received::Message(_) | Received::Nothing => {}
            Received::Ended(outcome) => {
                break outcome.err().map(|error| {
                    format!("{}. {}", error.to_string().trim_end(), wording::last_words(&recording.capture))
                });
            }
        }
        if args.timeout > 0.0 && heard_at.elapsed().as_secs_f64() > args.timeout {
            let last_words = wording::last_words(&recording.capture);
            break Some(format!(
                "no call has returned for {} s. {last_words} If it only needs longer, raise --timeout.",
                args.timeout
            ));
        }
    };
    bar.finish_and_clear();
    (failure, death)
}

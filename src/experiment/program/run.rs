//! One run of the program.

use std::collections::VecDeque;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use super::ProgramError;
use crate::capture::{Capture, FrameOn, Recording};
use crate::record::ExitStatus;
use crate::tracer::{Console, Launch, Read, Trace, TraceEvent};

/// Past this, a run's older calls leave memory, and it is not compared line by line.
const DETAIL_BUDGET_BYTES: usize = 1 << 30;
const LAST_LINES: usize = 5;

/// A program that is being traced. It is ended if this is dropped.
pub struct Run {
    pub trace: Trace,
    pub recording: Recording,
    pub reads: Vec<Read>,
    /// Latest first.
    lines: VecDeque<String>,
    pub status: Option<i32>,
}

fn trim(capture: &mut Capture) {
    capture.trim_detail(DETAIL_BUDGET_BYTES);
}

impl Run {
    pub fn start(launch: Launch, frame_on: &FrameOn) -> Result<Self, ProgramError> {
        let trace = Launch { console: Console::Captured, ..launch }.start()?;
        let mut recording = Recording::default();
        recording.capture.set_frame_on(frame_on.clone());
        Ok(Self { trace, recording, reads: Vec::new(), lines: VecDeque::new(), status: None })
    }

    /// Takes in what comes within a moment, and leaves the accounting for later.
    pub fn listen(&mut self) -> Result<(), ProgramError> {
        match self.trace.events.recv_timeout(Duration::from_millis(100)) {
            Ok(TraceEvent::Stream(bytes)) => self.recording.defer(bytes, trim)?,
            Ok(TraceEvent::Output(line)) => {
                self.lines.truncate(LAST_LINES - 1);
                self.lines.push_front(line);
            }
            Ok(TraceEvent::Reads(reads)) => self.reads = reads,
            Ok(TraceEvent::Exited(status)) => self.status = Some(status),
            Ok(TraceEvent::Failed(error)) => return Err(error.into()),
            Ok(TraceEvent::Picture(_)) | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(ProgramError::Stopped),
        }
        Ok(())
    }

    /// With its frames up to date.
    pub fn capture(&mut self) -> Result<&Capture, ProgramError> {
        self.recording.catch_up(trim)?;
        self.recording.capture.refresh();
        Ok(&self.recording.capture)
    }

    pub fn last_words(&self) -> String {
        self.lines.iter().rev().map(|line| format!("\n  {line}")).collect()
    }

    /// Waits for its end, which must come within `patience` and have status 0.
    pub fn complete(
        mut self,
        patience: Option<Duration>,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<(Capture, Vec<Read>), ProgramError> {
        let started = Instant::now();
        while self.status.is_none() {
            if is_cancelled() {
                return Err(ProgramError::Stopped);
            }
            if let Some(patience) = patience.filter(|&patience| started.elapsed() > patience) {
                return Err(ProgramError::TooLong(patience));
            }
            self.listen()?;
        }
        if let Some(status) = self.status.filter(|&status| status != 0) {
            return Err(ProgramError::Failed { status: ExitStatus(status), last_words: self.last_words() });
        }
        self.recording.catch_up(trim)?;
        self.recording.capture.close();
        Ok((std::mem::take(&mut self.recording.capture), std::mem::take(&mut self.reads)))
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if self.status.is_none() {
            self.trace.stopper.stop();
            // The tracer kills a program that ignores the request, so this ends within seconds.
            while self.trace.events.recv().is_ok() {}
        }
    }
}

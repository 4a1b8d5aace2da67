//! The built-in pipeline: a worker process, and the thread that takes in what it says.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::{State, Store};
use crate::engine::worker::{
    Job, Message, Order, PreviewRequest, Received, Remote, Resume, Worker, WorkerEvent,
};
use crate::engine::{Playback, Settings};
use crate::record::Level;
use crate::wording;

/// A stream without a new frame for this long may be stuck.
const STALL: Duration = Duration::from_secs(8);
const PREVIEW_INTERVAL: Duration = Duration::from_millis(25);

pub struct Pipeline {
    store: Arc<Store>,
    /// What the worker was last told.
    settings: Settings,
    playback: Playback,
    worker: Option<(Remote, JoinHandle<()>)>,
    /// Start a new worker as soon as the old one is gone.
    restarting: bool,
    /// No worker may run.
    held: bool,
    /// The number of frames, and since when it has stood there.
    progress: (u32, Instant),
    /// The open request for a preview.
    asked: Option<PreviewRequest>,
    asked_at: Instant,
    /// The settings of the last worker, when it was sent away.
    left_with: Settings,
}

impl Pipeline {
    pub fn new(store: Arc<Store>, settings: Settings, playback: Playback) -> Self {
        Self {
            store,
            left_with: settings.clone(),
            settings,
            playback,
            worker: None,
            restarting: true,
            held: false,
            progress: (0, Instant::now()),
            asked: None,
            asked_at: Instant::now(),
        }
    }

    /// Brings the worker in line with the controls. `settings` is None while they are being dragged.
    pub fn tick(&mut self, settings: Option<&Settings>, playback: Playback) {
        if let Some(settings) = settings.filter(|&settings| *settings != self.settings) {
            if !self.restarting {
                self.left_with = self.settings.clone();
            }
            if settings.source != self.settings.source {
                // It counts as running again only when the new source has given a frame.
                self.store.update(|live| {
                    if matches!(live.state, State::Running | State::SourceEnded) {
                        live.state = State::Starting;
                    }
                });
            }
            self.settings = settings.clone();
            // New settings are worth a new worker, if the last one has died.
            self.restarting |= matches!(self.store.live().state, State::Died(_));
            self.send(Order::Configure(Box::new(self.settings.clone())));
            if playback.paused {
                // One frame shows what the new settings do.
                self.step();
            }
            // The open request may be lost with the old settings.
            self.asked = None;
        }
        if playback != self.playback {
            self.playback = playback;
            self.send(Order::Playback(playback));
        }
        if self.restarting && !(self.held && self.is_gone()) {
            if self.is_gone() {
                self.start();
            }
            self.store.ctx.request_repaint_after(Duration::from_millis(50));
        }
        let frames = self.store.read().capture.frame_count();
        if frames != self.progress.0 || !self.expects_frames() {
            self.progress = (frames, Instant::now());
        }
        if self.expects_frames() {
            self.store.ctx.request_repaint_after(Duration::from_secs(1));
        }
    }

    /// A kernel's file has changed, which is worth a new worker if the last one has died or is stuck.
    pub fn reload(&mut self) {
        if self.stalled_for().is_some() || matches!(self.store.live().state, State::Died(_)) {
            return self.restart();
        }
        self.send(Order::Reload);
        if self.playback.paused {
            // Nothing is built until a frame needs it.
            self.step();
        }
        self.asked = None;
    }

    /// Ends the worker, and goes on with the same recording in a new one.
    pub fn restart(&mut self) {
        self.dismiss();
        (self.restarting, self.left_with) = (true, self.settings.clone());
    }

    fn dismiss(&self) {
        self.store.update(|live| live.state = State::Dismissed);
        if let Some((remote, _)) = &self.worker {
            remote.kill();
        }
    }

    /// While held, the worker is gone, so that the device and the camera are free for others.
    pub fn hold(&mut self, held: bool) {
        if held && !self.held {
            self.store.update(|live| live.state = State::Dismissed);
            self.send(Order::Stop);
            (self.restarting, self.left_with) = (true, self.settings.clone());
        }
        self.held = held;
    }

    pub fn is_held(&self) -> bool {
        self.held
    }

    pub fn is_gone(&self) -> bool {
        self.worker.as_ref().is_none_or(|(_, thread)| thread.is_finished())
    }

    pub fn step(&self) {
        self.send(Order::Step);
    }

    pub fn stalled_for(&self) -> Option<Duration> {
        Some(self.progress.1.elapsed()).filter(|&time| time >= STALL)
    }

    /// Keeps one request open, so that a window that is behind gets fewer previews. The second value says
    /// whether the last request has just been answered.
    pub fn want_preview(&mut self, (request, answered): (PreviewRequest, bool)) {
        self.asked = self.asked.filter(|&asked| asked == request && !answered);
        if self.asked.is_none() {
            match PREVIEW_INTERVAL.checked_sub(self.asked_at.elapsed()) {
                Some(wait) => self.store.ctx.request_repaint_after(wait),
                None => {
                    (self.asked, self.asked_at) = (Some(request), Instant::now());
                    self.send(Order::WantPreview(request));
                }
            }
        }
    }

    fn expects_frames(&self) -> bool {
        !self.playback.paused && matches!(self.store.live().state, State::Starting | State::Running)
    }

    fn send(&self, order: Order) {
        if let Some((remote, _)) = &self.worker {
            remote.send(order.clone());
        }
    }

    fn start(&mut self) {
        let (resume, mut last_mark) = {
            let recording = self.store.read();
            let (capture, last_frame_end) = (&recording.capture, recording.capture.frames_end());
            let resume =
                |ids| Resume { ids, now: capture.now, frames: capture.frame_count(), last_frame_end };
            (recording.ids().map(resume), capture.marks.last().cloned())
        };
        if let Some(mark) = last_mark.as_mut().filter(|_| self.left_with.device == self.settings.device) {
            mark.device = None;
        }
        let job = Job {
            settings: self.settings.clone(),
            playback: self.playback,
            resume,
            last_mark: last_mark.map(|mark| (mark, self.left_with.strategy)),
            keep_last_good: true,
            proven: self.store.live().proven.clone(),
            ..Job::default()
        };
        (self.restarting, self.asked, self.progress.1) = (false, None, Instant::now());
        match Worker::start(job) {
            Ok(worker) => {
                self.store.update(|live| live.state = State::Starting);
                let store = self.store.clone();
                self.worker = Some((worker.remote().clone(), thread::spawn(move || listen(worker, &store))));
                if self.playback.paused && self.left_with != self.settings {
                    self.step();
                }
            }
            Err(error) => self.store.update(|live| live.state = State::Died(error.to_string())),
        }
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.dismiss();
    }
}

fn listen(mut worker: Worker, store: &Store) {
    let reason = loop {
        match worker.next(Duration::from_secs(3_600)) {
            Received::Message(Message::Records(bytes)) => {
                let frames = store.read().capture.frame_count();
                if let Err(error) = store.feed(&bytes) {
                    break error.to_string();
                }
                let recording = store.read();
                let has_got_through = recording
                    .capture
                    .marks
                    .last()
                    .is_some_and(|mark| recording.capture.frame_count() > mark.frame.max(frames));
                let mut live = store.live();
                live.is_building &= !(has_got_through && live.state == State::Running);
            }
            Received::Message(Message::Preview(preview)) => {
                let recording = store.read();
                let time_of = |frame| recording.capture.frame(frame).map(|frame| frame.active());
                store.update(|live| {
                    live.thumbnails.insert(preview.header.frame, preview.input.view(), time_of);
                    live.preview = Some(preview.into());
                });
                store.ctx.request_repaint();
            }
            Received::Message(Message::Event(event)) => store.update(|live| match event {
                WorkerEvent::Proven(proven) => live.proven = Some(proven),
                WorkerEvent::Described(sources) => live.described = sources,
                _ if live.state == State::Dismissed => {}
                WorkerEvent::Running { stages, refused, .. } => {
                    (live.state, live.stages, live.refused) = (State::Running, stages, refused)
                }
                WorkerEvent::Building { input } => (live.input, live.is_building) = (Some(input), true),
                WorkerEvent::SourceEnded => live.state = State::SourceEnded,
                WorkerEvent::Failed(reason) => {
                    (live.state, live.refused, live.is_building) = (State::Failed(reason), None, false)
                }
                _ => {}
            }),
            Received::Message(Message::Printed(line)) => store.print(line),
            Received::Message(Message::Memory(..)) | Received::Nothing => {}
            Received::Ended(Ok(())) => break "the worker process has ended".into(),
            Received::Ended(Err(error)) => break error.to_string(),
        }
    };
    let on_purpose = store.live().state == State::Dismissed;
    let reason = store.write(|recording| {
        let reason = format!("{}. {}", reason.trim_end(), wording::last_words(&recording.capture));
        if on_purpose {
            recording.end();
        } else {
            recording.note(Level::Error, reason.clone());
        }
        recording.capture.close();
        reason
    });
    if !on_purpose {
        store.update(|live| live.state = State::Died(reason));
    }
    store.ctx.request_repaint_after(Duration::from_millis(20));
}

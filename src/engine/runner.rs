//! The frame loop: takes frames from the source, keeps the pipeline full, and obeys orders in between.

use std::collections::VecDeque;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use super::assembler::{Assembler, Assembly};
use super::error::EngineError;
use super::input::{Input, Poll};
use super::previews::Previews;
use super::recorder::Recorder;
use super::versions::Versions;
use super::worker::{Job, Length, Message, Order, Outbox, WorkerEvent};
use super::{Settings, Strategy, marks};
use crate::ops::OpSpec;
use crate::picture::{self, Format, Picture, View, key_points};
use crate::record::{Api, End, Level, Mark};

/// How long a source that never ends runs by default.
const DEFAULT_FRAMES: u32 = 300;

pub struct Runner {
    job: Job,
    recorder: Rc<Recorder>,
    outbox: Outbox,
    assembly: Option<Assembly>,
    assembler: Assembler,
    versions: Versions,
    input: Option<Input>,
    /// The inputs of the frames in flight, oldest first.
    flights: VecDeque<Arc<Picture>>,
    /// How many frames have ended, and the input of the last.
    ended: u32,
    last_input: Option<Arc<Picture>>,
    last_mark: Option<(Mark, Strategy)>,
    /// Frames that are still to be taken although paused.
    steps: u32,
    in_batch: bool,
    /// The source has ended or something has failed. Only an order starts the stream again.
    halted: bool,
    stopping: bool,
    previews: Previews,
    /// The latest result that may turn out to be the last.
    last_output: Option<Picture>,
}

impl Runner {
    pub fn new(mut job: Job, recorder: Rc<Recorder>, outbox: Outbox) -> Self {
        Self {
            ended: job.resume.map_or(0, |resume| resume.frames),
            versions: Versions::new(job.proven.take()),
            last_mark: job.last_mark.take(),
            job,
            assembler: Assembler::new(&recorder),
            recorder,
            outbox,
            assembly: None,
            input: None,
            flights: VecDeque::new(),
            last_input: None,

            steps: 0,
            in_batch: false,
            halted: false,
            stopping: false,
            previews: Previews::default(),
            last_output: None,
        }
    }

    /// Runs until the job is done or stopped, and ends the stream.
    pub fn run(mut self, orders: &Receiver<Order>) {
        if let Some(resume) = self.job.resume.filter(|resume| resume.frames > 0) {
            self.recorder.frame.set(Some(self.ended));
            self.recorder.paused_since(resume.last_frame_end);
        }
        while !self.stopping {
            if let Err(error) = self.turn(orders) {
                self.fail(&error);
            }
            self.stopping |= self.halted && self.job.length != Length::UntilStopped;
        }
        if let Err(error) = self.drain() {
            self.fail(&error);
        }
        self.recorder.frame.set(None);
        self.assembly = None;
        self.assembler.clear();
        let end = End { at: self.recorder.now(), ..End::default() };
        if let Err(error) = self.save_output() {
            self.fail(&error);
        }
        self.input = None;
        self.recorder.encoder().end(&end);
        self.outbox.close();
    }

    /// The number of frames after which the job is done.
    fn limit(&self) -> Option<u32> {
        match self.job.length {
            Length::Frames(count) => Some(count),
            Length::Natural if self.input.as_ref().is_some_and(|input| !input.info.ends) => {
                Some(DEFAULT_FRAMES)
            }
            _ => None,
        }
    }

    fn next_frame(&self) -> u32 {
        self.ended + self.flights.len() as u32
    }

    fn wants_frames(&self) -> bool {
        let allowed = !self.job.playback.paused || self.steps > 0;
        allowed
            && !self.halted
            && !self.stopping
            && self.limit().is_none_or(|limit| self.next_frame() < limit)
    }

    /// Does one thing: obeys an order, submits a frame, retires one, or waits.
    fn turn(&mut self, orders: &Receiver<Order>) -> Result<(), EngineError> {
        self.recorder.frame.set(Some(self.next_frame()));
        if let Ok(order) = orders.try_recv() {
            return self.obey(order);
        }
        if self.outbox.is_overfull() {
            self.recorder.span(Api::Paused, || self.outbox.flush());
        }
        let depth = self.assembly.as_ref().map_or(1, |assembly| assembly.pipeline.depth());
        if self.wants_frames() && self.flights.len() < depth {
            // With frames in flight the source is only polled, so that none is held back for its sake.
            let (playback, wait) = (self.job.playback, self.flights.is_empty());
            let recorder = self.recorder.clone();
            match self.input()?.poll(&recorder, playback, wait)? {
                Poll::Frame(picture) => return self.submit(picture),
                Poll::Ended => {
                    self.halted = true;
                    self.outbox.send(Message::Event(WorkerEvent::SourceEnded));
                }
                Poll::NotYet => {}
            }
        }
        if !self.flights.is_empty() {
            self.retire()?;
            if self.previews.wanted.is_some_and(|request| request.stage.is_some()) {
                self.drain()?;
                self.compute_preview()?;
            }
        } else if self.job.length != Length::UntilStopped {
            self.stopping = !self.wants_frames();
        } else if !self.wants_frames() {
            self.drain()?;
            self.compute_preview()?;
            let order = self.recorder.span(Api::Paused, || self.outbox.rest(|| orders.recv()));
            self.obey(order.unwrap_or(Order::Stop))?;
        }
        Ok(())
    }

    fn obey(&mut self, order: Order) -> Result<(), EngineError> {
        match order {
            Order::Configure(settings) => {
                if *settings != self.job.settings || self.halted || self.job.playback.paused {
                    let drained = self.take_apart();
                    self.input.take_if(|input| !input.serves(&settings));
                    if let Some(input) = &mut self.input {
                        input.rewind_preloaded();
                    }
                    self.job.settings = *settings;
                    drained?;
                }
            }
            Order::Reload => self.take_apart()?,
            Order::Trial(local) => self.assembler.trial = Some(local),
            Order::Playback(playback) => {
                self.job.playback = playback;
                self.mark_pace()?;
                if let Some(input) = &mut self.input {
                    input.set_looping(playback.looping);
                    // A failure leaves no assembly, and is tried again only with new settings.
                    self.halted &= !(playback.looping && self.assembly.is_some());
                }
            }
            Order::Step => self.steps += u32::from(self.job.playback.paused && !self.halted),
            Order::Batch(frames) => (self.steps, self.in_batch) = (frames, true),
            Order::Mute(muted) => self.recorder.muted.set(muted),
            Order::WantPreview(request) => self.previews.wanted = Some(request),
            Order::Replay(_) => {}
            Order::Stop => self.stopping = true,
        }
        Ok(())
    }

    /// Frames that are taken at another pace are not comparable, so they start a stretch of their own.
    fn mark_pace(&mut self) -> Result<(), EngineError> {
        let paced = self.job.playback.paced;
        if self.assembly.is_none() || self.last_mark.as_ref().is_none_or(|(mark, _)| mark.paced == paced) {
            return Ok(());
        }
        self.drain()?;
        if let Some((mark, _)) = &mut self.last_mark {
            (mark.frame, mark.change, mark.paced) = (self.ended, marks::pace(paced).into(), paced);
            self.recorder.encoder().mark(mark);
        }
        Ok(())
    }

    fn take_apart(&mut self) -> Result<(), EngineError> {
        let drained = self.drain();
        (self.assembly, self.last_input, self.halted) = (None, None, false);
        self.versions.forget_current();
        drained
    }

    /// The job's settings, with the kernels that really run.
    fn settings_in_effect(&mut self) -> Settings {
        Settings { ops: self.versions.current(&self.job.settings.ops), ..self.job.settings.clone() }
    }

    fn input(&mut self) -> Result<&mut Input, EngineError> {
        Ok(match &mut self.input {
            Some(input) => input,
            none => {
                // A wrong device is reported before a camera starts or a long preload.
                self.assembler.cache(self.job.settings.device.as_deref())?;
                let looping = self.job.playback.looping || matches!(self.job.length, Length::Frames(_));
                none.insert(Input::open(&self.recorder, &self.job.settings, looping)?)
            }
        })
    }

    fn submit(&mut self, picture: Arc<Picture>) -> Result<(), EngineError> {
        if self.assembly.as_ref().is_none_or(|assembly| assembly.input != picture.layout) {
            self.drain()?;
            self.assembly = None;
            self.outbox.send(Message::Event(WorkerEvent::Building { input: picture.layout }));
            self.assemble(&picture)?;
        }
        if let Some(assembly) = &mut self.assembly {
            assembly.pipeline.submit(&picture)?;
            self.flights.push_back(picture);
            self.steps = self.steps.saturating_sub(1);
        }
        Ok(())
    }

    fn assemble(&mut self, first: &Picture) -> Result<(), EngineError> {
        let settings = &self.settings_in_effect();
        let Some(input) = &self.input else { return Ok(()) };
        let preloaded = if self.job.copy_preloaded { &[] } else { &input.preloaded[..] };
        let assembly = self.assembler.assemble(settings, first.layout, preloaded, None);
        let described = std::mem::take(&mut self.assembler.described);
        if self.job.keep_last_good && self.versions.refused.is_none() {
            self.outbox.send(Message::Event(WorkerEvent::Described(described)));
        }
        let assembly = assembly?;
        let (source, paced) = (&input.info.name, self.job.playback.paced);
        let mut mark = marks::mark(self.ended, settings, source, paced, &assembly, self.last_mark.as_ref());
        mark.change = self.versions.change().unwrap_or(mark.change);
        self.recorder.encoder().mark(&mark);
        self.last_mark = Some((mark, settings.strategy));
        let planned_frames =
            self.limit().map(u64::from).or(input.info.frame_count.filter(|_| input.info.ends));
        let (source, stages) = (input.info.clone(), assembly.stages.clone());
        self.outbox.send(Message::Event(WorkerEvent::Running {
            source,
            input: first.layout,
            stages,
            planned_frames,
            refused: self.versions.refused.clone(),
        }));
        if settings.ops.0.iter().any(OpSpec::is_kernel) {
            // A kernel can crash the process at once, and the mark is then all that names it.
            self.outbox.flush();
        }
        self.assembly = Some(assembly);
        Ok(())
    }

    fn retire(&mut self) -> Result<(), EngineError> {
        let sure_to_go_on = self.flights.len() > 1
            || (self.wants_frames()
                && self.input.as_ref().is_some_and(|input| !input.info.live)
                && self.limit().is_some());
        let keep = self.job.save_output.is_some() && !sure_to_go_on;
        let (Some(assembly), Some(input)) = (&mut self.assembly, self.flights.pop_front()) else {
            return Ok(());
        };
        let (frame, recorder) = (self.ended, &self.recorder);
        let ends_batch = self.steps == 0 && self.flights.is_empty() && std::mem::take(&mut self.in_batch);
        let mut answer = None;
        recorder.frame.set(Some(frame));
        assembly.pipeline.retire(&mut |output| {
            recorder.end_frame();
            self.ended += 1;
            let show = self.previews.wanted.is_some_and(|request| request.stage.is_none());
            if show || keep || ends_batch {
                recorder.span(Api::Preview, || {
                    if show && let Some(preview) = self.previews.copy(frame, &input, output) {
                        self.outbox.send(Message::Preview(preview));
                    }
                    self.last_output = keep.then(|| output.to_picture());
                    answer = ends_batch.then(|| WorkerEvent::BatchDone { digest: digest(output) });
                });
            }
        })?;
        if self.last_input.replace(input).is_none()
            && let Some(proven) = self.versions.has_worked().filter(|_| self.job.keep_last_good)
        {
            self.outbox.send(Message::Event(WorkerEvent::Proven(proven)));
        }
        if let Some(answer) = answer {
            assembly.pipeline.settle()?;
            let launches = self.assembler.trial.and_then(|_| assembly.pipeline.last_launches());
            if let Some(launches) = launches {
                self.outbox.send(Message::Event(WorkerEvent::Launches(launches)));
            }
            self.outbox.send(Message::Event(answer));
        }
        Ok(())
    }

    /// Retires every frame in flight, and collects the last of their times.
    fn drain(&mut self) -> Result<(), EngineError> {
        while !self.flights.is_empty() {
            self.retire()?;
        }
        self.recorder.frame.set(Some(self.ended));
        self.assembly.as_mut().map_or(Ok(()), |assembly| assembly.pipeline.settle())
    }

    fn compute_preview(&mut self) -> Result<(), EngineError> {
        let frame = self.ended.saturating_sub(1);
        let Some(input) = self.last_input.clone().filter(|_| self.previews.is_owed(frame)) else {
            return Ok(());
        };
        let settings = self.settings_in_effect();
        let preview = self.recorder.span(Api::Preview, || self.previews.compute(frame, &input, &settings))?;
        if let Some(preview) = preview {
            self.outbox.send(Message::Preview(preview));
        }
        Ok(())
    }

    fn fail(&mut self, error: &EngineError) {
        // The frames in flight came before the fault. If the device is what failed, they are lost with it.
        self.drain().ok();
        self.flights.clear();
        self.recorder.site.set(None);
        (self.assembly, self.last_input) = (None, None);
        if self.job.keep_last_good && self.versions.step_back(error) {
            return self.recorder.note(Level::Warning, error.to_string());
        }
        (self.halted, self.steps, self.in_batch) = (true, 0, false);
        match error {
            EngineError::Source(_) => self.input = None,
            EngineError::Cl(_) => {
                self.assembler.clear();
                self.outbox.send(Message::Event(WorkerEvent::DriverFailed));
            }
            _ => {}
        }
        self.recorder.note(Level::Error, error.to_string());
        self.outbox.send(Message::Event(WorkerEvent::Failed(error.to_string())));
    }

    fn save_output(&self) -> Result<(), EngineError> {
        match (self.job.save_output.as_ref().map(Path::new), &self.last_output) {
            (Some(path), Some(output)) => {
                picture::save(output.view(), self.last_input.as_deref().map(Picture::view), path)?
            }
            (Some(path), None) if self.ended > 0 => {
                self.recorder.note(
                    Level::Warning,
                    format!("The run was cut short, so {} was not written.", path.display()),
                );
            }
            _ => {}
        }
        Ok(())
    }
}

/// Equal for equal results. Key points come in any order, so they are sorted first.
fn digest(output: View) -> u32 {
    match output.layout.format {
        Format::Points => {
            let words: Vec<_> =
                key_points(output.data).iter().flat_map(|p| [p.x.into(), p.y.into(), p.score]).collect();
            crc32fast::hash(bytemuck::cast_slice::<u32, u8>(&words))
        }
        _ => crc32fast::hash(output.data),
    }
}

//! The queues, buffers and kernels of one context, and the frames in flight on them.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use super::downloader::{Arrival, Downloader};
use super::supply::Queues;
use super::task::StageRunner;
use super::uploader::Uploader;
use super::{ChainPlan, Planned};
use crate::engine::cl::{Event, HostMemory};
use crate::engine::error::EngineError;
use crate::engine::strategy::{ProgramLife, Residency, SyncMode};
use crate::picture::{Picture, View};

/// The stages between one upload and one download: all of them, or with `round-trip` a single one.
struct Segment {
    uploader: Uploader,
    tasks: Vec<StageRunner>,
    downloader: Downloader,
}

struct Flight {
    arrival: Arrival,
    /// All of these have ended once the result has arrived.
    commands: Vec<Rc<Event>>,
}

/// Fields are dropped in this order: the queues outlast, and then wait for, the unmaps of the segments.
pub struct ChainRunner {
    flights: VecDeque<Flight>,
    segments: Vec<Segment>,
    pub queues: Queues,
    chain: Rc<ChainPlan>,
    /// How many frames have been submitted.
    turn: usize,
}

impl ChainRunner {
    pub fn new(chain: &Rc<ChainPlan>) -> Result<Self, EngineError> {
        let queues = Queues::new(chain.cache.context()?, chain.strategy.sync == SyncMode::Pipelined)?;
        let site = &queues.context.recorder().site;
        let segment = |(number, stages): (usize, &[Rc<Planned>])| {
            let input = stages.first().map_or(chain.input, |stage| stage.input);
            let last_writer = stages.iter().rposition(|stage| !stage.plan.passes_input_on);
            let task = |(n, stage): (usize, &Rc<Planned>)| {
                site.set(Some(stage.site));
                StageRunner::new(chain, &queues.context, stage, Some(n) == last_writer)
            };
            let tasks = stages.iter().enumerate().map(task).collect::<Result<_, _>>()?;
            site.set(Some(chain.upload_site));
            let uploader = Uploader::new(chain, &queues, input, number == 0)?;
            site.set(Some(chain.download_site));
            let downloader =
                Downloader::new(chain, &queues, stages.last().map_or(input, |stage| stage.output))?;
            Ok::<_, EngineError>(Segment { uploader, tasks, downloader })
        };
        let segments = match chain.strategy.residency {
            Residency::RoundTrip if !chain.stages.is_empty() => {
                chain.stages.chunks(1).enumerate().map(segment).collect::<Result<_, _>>()?
            }
            _ => vec![segment((0, &chain.stages))?],
        };
        site.set(None);
        Ok(Self { flights: VecDeque::new(), segments, queues, chain: chain.clone(), turn: 0 })
    }

    pub fn last_task(&self) -> Option<&StageRunner> {
        self.segments.last()?.tasks.last()
    }

    pub fn prepare_programs(&mut self) -> Result<(), EngineError> {
        let (life, context) = (self.chain.strategy.program, &self.queues.context);
        if life == ProgramLife::Once && self.turn > 0 {
            return Ok(());
        }
        let mut programs = self.chain.cache.programs.borrow_mut();
        let mut tasks: Vec<_> = self.segments.iter_mut().flat_map(|segment| &mut segment.tasks).collect();
        for task in &mut tasks {
            task.set_program(None);
        }
        programs.keep_for(if life == ProgramLife::Once { &self.chain.stages } else { &[] });
        for task in tasks {
            context.recorder().site.set(Some(task.stage.site));
            let program = programs.get(context, life, &task.stage)?;
            task.set_program(program);
        }
        Ok(())
    }

    /// For each stage, as [`Task::exceeded_limit`]. The programs must have been prepared.
    pub fn exceeded_limits(&mut self) -> Result<Vec<Option<usize>>, EngineError> {
        let mut limits = Vec::new();
        for task in self.segments.iter_mut().flat_map(|segment| &mut segment.tasks) {
            self.queues.context.recorder().site.set(Some(task.stage.site));
            limits.push(task.exceeded_limit()?);
        }
        Ok(limits)
    }

    /// The programs must have been prepared for this frame.
    pub fn submit(&mut self, picture: &Arc<Picture>) -> Result<(), EngineError> {
        let (queues, chain, turn) = (&self.queues, &self.chain, self.turn);
        let site = &queues.context.recorder().site;
        let source = HostMemory::of_picture(picture);
        let mut previous: Option<(&mut Downloader, Arrival)> = None;
        for Segment { uploader, tasks, downloader } in &mut self.segments {
            let input = match previous {
                None => {
                    site.set(Some(chain.upload_site));
                    uploader.send(queues, turn, (&source, picture.data.len()), Some(picture))?
                }
                Some((downloader, arrival)) => {
                    let arrival = downloader.receive(queues, arrival)?;
                    site.set(Some(chain.upload_site));
                    let input = uploader.send(queues, turn, (&arrival.memory, arrival.bytes), None)?;
                    downloader.recycle(queues, arrival)?;
                    input
                }
            };
            if queues.overlap {
                queues.upload.flush()?;
            }
            let mut buffer = input;
            for task in tasks.iter_mut() {
                site.set(Some(task.stage.site));
                buffer = task.run(queues, turn, buffer)?;
                if chain.strategy.sync == SyncMode::PerOp {
                    queues.kernels.finish()?;
                }
            }
            if queues.overlap {
                queues.kernels.flush()?;
            }
            // With no stage that writes, the input is the result, and cannot be mapped twice.
            if tasks.iter().any(|task| !task.stage.plan.passes_input_on) {
                site.set(Some(chain.upload_site));
                uploader.map_ahead(queues, turn)?;
            }
            site.set(Some(chain.download_site));
            let arrival = downloader.request(queues, buffer)?;
            previous = Some((downloader, arrival));
        }
        site.set(None);
        self.flights.extend(
            previous.map(|(_, arrival)| Flight { arrival, commands: queues.context.take_commands() }),
        );
        self.turn += 1;
        Ok(())
    }

    pub fn retire(&mut self, deliver: &mut dyn FnMut(View)) -> Result<(), EngineError> {
        let (Some(flight), Some(Segment { downloader, .. })) =
            (self.flights.pop_front(), self.segments.last_mut())
        else {
            return Ok(());
        };
        let (queues, site) = (&self.queues, &self.queues.context.recorder().site);
        site.set(Some(self.chain.download_site));
        let arrival = downloader.receive(queues, flight.arrival)?;
        site.set(None);
        deliver(View { layout: downloader.layout, data: &arrival.memory.bytes()[..arrival.bytes] });
        site.set(Some(self.chain.download_site));
        downloader.recycle(queues, arrival)?;
        site.set(None);
        queues.context.collect(flight.commands);
        Ok(())
    }
}

//! The queues, buffers and kernels of one context, and the frames in flight on them.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use super::inlet::Inlet;
use super::outlet::{Arrival, Outlet};
use super::supply::Queues;
use super::task::Task;
use super::{Blueprint, Planned};
use crate::engine::cl::{Event, HostMemory};
use crate::engine::error::EngineError;
use crate::engine::strategy::{ProgramLife, Residency, SyncMode};
use crate::picture::{Picture, View};

/// The stages between one upload and one download: all of them, or with `round-trip` a single one.
struct Leg {
    inlet: Inlet,
    tasks: Vec<Task>,
    outlet: Outlet,
}

struct Flight {
    arrival: Arrival,
    /// All of these have ended once the result has arrived.
    commands: Vec<Rc<Event>>,
}

/// Fields are dropped in this order: the queues outlast, and then wait for, the unmaps of the legs.
pub struct Rig {
    flights: VecDeque<Flight>,
    legs: Vec<Leg>,
    pub queues: Queues,
    blueprint: Rc<Blueprint>,
    /// How many frames have been submitted.
    turn: usize,
}

impl Rig {
    pub fn new(blueprint: &Rc<Blueprint>) -> Result<Self, EngineError> {
        let queues =
            Queues::new(blueprint.workshop.context()?, blueprint.strategy.sync == SyncMode::Pipelined)?;
        let site = &queues.context.recorder().site;
        let leg = |(number, stages): (usize, &[Rc<Planned>])| {
            let input = stages.first().map_or(blueprint.input, |stage| stage.input);
            let last_writer = stages.iter().rposition(|stage| !stage.plan.passes_input_on);
            let task = |(n, stage): (usize, &Rc<Planned>)| {
                site.set(Some(stage.site));
                Task::new(blueprint, &queues.context, stage, Some(n) == last_writer)
            };
            let tasks = stages.iter().enumerate().map(task).collect::<Result<_, _>>()?;
            site.set(Some(blueprint.upload_site));
            let inlet = Inlet::new(blueprint, &queues, input, number == 0)?;
            site.set(Some(blueprint.download_site));
            let outlet = Outlet::new(blueprint, &queues, stages.last().map_or(input, |stage| stage.output))?;
            Ok::<_, EngineError>(Leg { inlet, tasks, outlet })
        };
        let legs = match blueprint.strategy.residency {
            Residency::RoundTrip if !blueprint.stages.is_empty() => {
                blueprint.stages.chunks(1).enumerate().map(leg).collect::<Result<_, _>>()?
            }
            _ => vec![leg((0, &blueprint.stages))?],
        };
        site.set(None);
        Ok(Self { flights: VecDeque::new(), legs, queues, blueprint: blueprint.clone(), turn: 0 })
    }

    pub fn last_task(&self) -> Option<&Task> {
        self.legs.last()?.tasks.last()
    }

    pub fn prepare_programs(&mut self) -> Result<(), EngineError> {
        let (life, context) = (self.blueprint.strategy.program, &self.queues.context);
        if life == ProgramLife::Once && self.turn > 0 {
            return Ok(());
        }
        let mut programs = self.blueprint.workshop.programs.borrow_mut();
        let mut tasks: Vec<_> = self.legs.iter_mut().flat_map(|leg| &mut leg.tasks).collect();
        tasks.iter_mut().for_each(|task| task.set_program(None));
        programs.keep_for(if life == ProgramLife::Once { &self.blueprint.stages } else { &[] });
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
        for task in self.legs.iter_mut().flat_map(|leg| &mut leg.tasks) {
            self.queues.context.recorder().site.set(Some(task.stage.site));
            limits.push(task.exceeded_limit()?);
        }
        Ok(limits)
    }

    /// The programs must have been prepared for this frame.
    pub fn submit(&mut self, picture: &Arc<Picture>) -> Result<(), EngineError> {
        let (queues, blueprint, turn) = (&self.queues, &self.blueprint, self.turn);
        let site = &queues.context.recorder().site;
        let source = HostMemory::of_picture(picture);
        let mut previous: Option<(&mut Outlet, Arrival)> = None;
        for Leg { inlet, tasks, outlet } in &mut self.legs {
            let input = match previous {
                None => {
                    site.set(Some(blueprint.upload_site));
                    inlet.send(queues, turn, (&source, picture.data.len()), Some(picture))?
                }
                Some((outlet, arrival)) => {
                    let arrival = outlet.receive(queues, arrival)?;
                    site.set(Some(blueprint.upload_site));
                    let input = inlet.send(queues, turn, (&arrival.memory, arrival.bytes), None)?;
                    outlet.recycle(queues, arrival)?;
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
                if blueprint.strategy.sync == SyncMode::PerOp {
                    queues.kernels.finish()?;
                }
            }
            if queues.overlap {
                queues.kernels.flush()?;
            }
            // With no stage that writes, the input is the result, and cannot be mapped twice.
            if tasks.iter().any(|task| !task.stage.plan.passes_input_on) {
                site.set(Some(blueprint.upload_site));
                inlet.map_ahead(queues, turn)?;
            }
            site.set(Some(blueprint.download_site));
            let arrival = outlet.request(queues, buffer)?;
            previous = Some((outlet, arrival));
        }
        site.set(None);
        self.flights.extend(
            previous.map(|(_, arrival)| Flight { arrival, commands: queues.context.take_commands() }),
        );
        self.turn += 1;
        Ok(())
    }

    pub fn retire(&mut self, deliver: &mut dyn FnMut(View)) -> Result<(), EngineError> {
        let (Some(flight), Some(Leg { outlet, .. })) = (self.flights.pop_front(), self.legs.last_mut())
        else {
            return Ok(());
        };
        let (queues, site) = (&self.queues, &self.queues.context.recorder().site);
        site.set(Some(self.blueprint.download_site));
        let arrival = outlet.receive(queues, flight.arrival)?;
        site.set(None);
        deliver(View { layout: outlet.layout, data: &arrival.memory.bytes()[..arrival.bytes] });
        site.set(Some(self.blueprint.download_site));
        outlet.recycle(queues, arrival)?;
        site.set(None);
        queues.context.collect(flight.commands);
        Ok(())
    }
}

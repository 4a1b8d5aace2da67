//! The worker's `main`.

use std::fs::File;
use std::io;
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use super::outbox::Outbox;
use super::protocol::{Message, Order, Task, WorkerEvent};
use super::system;
use crate::engine::cl::Devices;
use crate::engine::limits;
use crate::engine::recorder::{Recorder, SharedEncoder};
use crate::engine::replay::{Replayer, Reply};
use crate::engine::runner::Runner;
use crate::lifted::Lifted;
use crate::record::{Begin, Encoder, Producer};
use crate::source;

pub fn serve() -> ! {
    if let Err(error) = work() {
        eprintln!("{error}");
        system::exit_now(2);
    }
    system::exit_now(0)
}

fn work() -> io::Result<()> {
    let mut pipe = system::claim_stdout()?;
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let task = serde_json::from_str(&line)?;
    let (sender, orders) = mpsc::channel();
    thread::spawn(move || {
        for order in
            io::stdin().lines().map_while(Result::ok).filter_map(|line| serde_json::from_str(&line).ok())
        {
            sender.send(order).ok();
        }
        // The parent is gone. This ends the worker even if the engine is stuck in a driver.
        system::exit_with_children()
    });
    let devices = || Devices::find(&Rc::new(Recorder::new(SharedEncoder::default(), 0)));
    let answer = match task {
        Task::ListDevices => WorkerEvent::Devices(devices().inventory),
        Task::MeasureLimits { device, bytes } => {
            let devices = devices();
            let index = devices.inventory.choose(device.as_deref()).map_err(Into::into);
            let limits = index.and_then(|index| limits::measure(&devices.list[index], bytes));
            limits.map_or_else(|error| WorkerEvent::Failed(error.to_string()), WorkerEvent::Limits)
        }
        Task::Replay { device, folder, manifest } => {
            let lifted = Lifted { folder: folder.into(), manifest: *manifest };
            match replay(&devices(), device, lifted, &orders, &mut pipe) {
                Ok(()) => return Ok(()),
                Err(error) => WorkerEvent::Failed(error.to_string()),
            }
        }
        Task::ListCameras => source::list_cameras()
            .map_or_else(|error| WorkerEvent::Failed(error.to_string()), WorkerEvent::Cameras),
        Task::Stream(job) => {
            let begin = Begin::now(Producer::Engine, Vec::new());
            let encoder =
                job.resume.map_or_else(|| Encoder::new(&begin), |resume| Encoder::resume(&begin, resume.ids));
            let encoder = SharedEncoder::new(encoder);
            let recorder = Rc::new(Recorder::new(encoder.clone(), job.resume.map_or(0, |resume| resume.now)));
            let outbox = Outbox::new(pipe, encoder, recorder.clock);
            Runner::new(*job, recorder, outbox).run(&orders);
            return Ok(());
        }
    };
    Message::Event(answer).write(&mut pipe)
}

fn replay(
    devices: &Devices,
    wanted: Option<String>,
    lifted: Lifted,
    orders: &Receiver<Order>,
    pipe: &mut File,
) -> anyhow::Result<()> {
    let inventory = &devices.inventory;
    let own =
        inventory.devices.iter().position(|device| wanted.is_none() && device.name == lifted.manifest.device);
    let device = &devices.list[own.map_or_else(|| inventory.choose(wanted.as_deref()), Ok)?];
    let mut replayer = Replayer::new(device, lifted)?;
    Message::Event(WorkerEvent::Replay(Reply::Ready { device: device.info.name.clone() })).write(pipe)?;
    while let Ok(Order::Replay(request)) = orders.recv() {
        replayer.answer(*request)?.iter().try_for_each(|message| message.write(pipe))?;
    }
    Ok(())
}

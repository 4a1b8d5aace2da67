//! The worker's side of a replay. It builds, launches and fetches; the parent decides what, and judges.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use super::cl::bare::Groups;
use super::cl::bare::{BareContext, BareKernel, BuildError};
use super::cl::replica::Replica;
use super::cl::{ClError, Device};
use super::worker::{Message, WorkerEvent};
use crate::lifted::{Lifted, LiftedError, Shape};
use crate::ops::user::Description;
use crate::record::{Api, Nanos, status_name};

/// Past this many, the kernels that have been built are dropped.
const MOST_KERNELS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Code {
    pub source: String,
    pub options: String,
    pub kernel: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    Describe(Code),
    /// One launch from the recorded memory, with some of it filled with zeros. What it changes comes as
    /// [`Message::Memory`].
    Check {
        code: Code,
        shape: Shape,
        zeroed: Vec<usize>,
    },
    /// Before each launch, the memory that any check has changed is restored.
    Time {
        code: Code,
        shape: Shape,
        launches: u32,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    Ready {
        device: String,
    },
    Described(Description),
    Checked(Groups),
    Times(Vec<Nanos>),
    /// The worker is still of use.
    Refused(String),
}

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error(transparent)]
    Driver(#[from] ClError),
    #[error(transparent)]
    Files(#[from] LiftedError),
}

/// A launch on the device, and its recorded memory.
type Loaded = (Replica, Vec<Vec<u8>>);

pub(super) struct Replayer {
    context: BareContext,
    lifted: Lifted,
    /// None until a launch needs it.
    replica: Option<Rc<Loaded>>,
    kernels: FxHashMap<Code, Rc<BareKernel>>,
    written: BTreeSet<usize>,
}

impl Replayer {
    pub fn new(device: &Device, lifted: Lifted) -> Result<Self, ClError> {
        let memory = lifted.manifest.memory.iter().enumerate();
        let written = memory.filter(|(_, memory)| memory.after.is_some()).map(|(number, _)| number).collect();
        Ok(Self {
            context: BareContext::new(device)?,
            lifted,
            replica: None,
            kernels: FxHashMap::default(),
            written,
        })
    }

    /// After an error some drivers are of no more use, so the worker should end.
    pub fn answer(&mut self, request: Request) -> Result<Vec<Message>, ReplayError> {
        let mut messages = Vec::new();
        let reply = match self.reply(request, &mut messages) {
            Err(ReplayError::Build(error @ (BuildError::Refused(_) | BuildError::NoKernel(_)))) => {
                Reply::Refused(error.to_string())
            }
            Err(ReplayError::Driver(ClError { api: Api::SetKernelArg, status })) => Reply::Refused(format!(
                "its parameters are not those that were recorded ({})",
                status_name(status)
            )),
            Err(ReplayError::Driver(ClError { api: Api::EnqueueNDRangeKernel, status }))
                if is_about_shape(status) =>
            {
                Reply::Refused(format!("the device refuses this launch ({})", status_name(status)))
            }
            reply => reply?,
        };
        messages.push(Message::Event(WorkerEvent::Replay(reply)));
        Ok(messages)
    }

    fn reply(&mut self, request: Request, messages: &mut Vec<Message>) -> Result<Reply, ReplayError> {
        match request {
            Request::Describe(code) => {
                Ok(Reply::Described(self.context.describe(&code.source, &code.options)?))
            }
            Request::Check { code, shape, zeroed } => {
                let (kernel, (replica, before)) = (self.kernel(code)?, &*self.replica()?);
                let zeros = |number: usize| zeroed.contains(&number).then(|| vec![0; before[number].len()]);
                for (number, bytes) in before.iter().enumerate() {
                    replica.write(number, zeros(number).as_ref().unwrap_or(bytes))?;
                }
                self.written.extend(&zeroed);
                replica.launch(&kernel, &shape)?;
                for (number, bytes) in before.iter().enumerate() {
                    let after = replica.read(number)?;
                    if after != *zeros(number).as_ref().unwrap_or(bytes) {
                        self.written.insert(number);
                        messages.push(Message::Memory(number, after));
                    }
                }
                Ok(Reply::Checked(kernel.groups()))
            }
            Request::Time { code, shape, launches } => {
                let (kernel, (replica, before)) = (self.kernel(code)?, &*self.replica()?);
                let launch = |_| {
                    self.written.iter().try_for_each(|&number| replica.write(number, &before[number]))?;
                    replica.launch(&kernel, &shape)
                };
                Ok(Reply::Times((0..launches).map(launch).collect::<Result<_, _>>()?))
            }
        }
    }

    fn replica(&mut self) -> Result<Rc<Loaded>, ReplayError> {
        if let Some(replica) = &self.replica {
            return Ok(replica.clone());
        }
        let (before, replica) = (self.lifted.before()?, Replica::new(&self.context, &self.lifted.manifest)?);
        for (number, bytes) in before.iter().enumerate() {
            replica.write(number, bytes)?;
        }
        Ok(self.replica.insert(Rc::new((replica, before))).clone())
    }

    /// With its arguments set.
    fn kernel(&mut self, code: Code) -> Result<Rc<BareKernel>, ReplayError> {
        if let Some(kernel) = self.kernels.get(&code) {
            return Ok(kernel.clone());
        }
        let kernel = Rc::new(self.context.build(&code.source, &code.options)?.kernel(&code.kernel)?);
        self.replica()?.0.bind(&kernel)?;
        if self.kernels.len() >= MOST_KERNELS {
            self.kernels.clear();
        }
        self.kernels.insert(code, kernel.clone());
        Ok(kernel)
    }
}

fn is_about_shape(status: i32) -> bool {
    use opencl3::error_codes::*;
    matches!(
        status,
        CL_INVALID_WORK_GROUP_SIZE
            | CL_INVALID_WORK_ITEM_SIZE
            | CL_INVALID_GLOBAL_WORK_SIZE
            | CL_INVALID_KERNEL_ARGS
    )
}

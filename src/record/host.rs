//! What the host's threads did and what the machine gave them, as seen from outside.
//!
//! These records name threads by the system's ids, since most of them never call OpenCL. Readers that do not
//! know their tags skip them, so nothing else in a stream may depend on them.

use serde::{Deserialize, Serialize};

use super::wire::{Context, Fields, put_optional, put_signed, put_unsigned, tag};
use super::{Nanos, PlaceId, Span};

/// No amount in a record is larger (nearly five hours), so that sums of many cannot overflow.
const MOST: u64 = 1 << 44;

#[derive(Clone, Debug, PartialEq)]
pub enum HostRecord {
    Watch(Watch),
    Task(Task),
    Place(Place),
    Sample(Sample),
    Usage(Usage),
    Load(Load),
}

/// What can be known on this machine. A later one replaces it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Watch {
    /// What the first touch of a page was measured to cost. None if the system does not count page faults.
    pub fault_cost: Option<u32>,
    pub page_bytes: u32,
    /// Whether the system says how long threads wait for a core.
    pub knows_waiting: bool,
    /// Whether threads cannot be probed while they run in the system's kernel.
    pub probes_miss_kernel: bool,
    /// Why lines are missing, each with its remedy.
    pub limits: Vec<String>,
}

/// A thread of the program, be it its own or a driver's. Comes before its usage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub pid: u32,
    pub tid: u32,
    pub name: String,
}

/// Where a thread was: a line of the program's own, or a library function below one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    /// The place that called this library function. None for the program's own line.
    pub parent: Option<PlaceId>,
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// One look at a thread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub tid: u32,
    pub at: Nanos,
    /// The nanoseconds that it stands for.
    pub weight: u32,
    pub state: State,
    pub place: Option<PlaceId>,
}

coded_enum! {
    #[derive(PartialOrd, Ord)]
    pub enum State {
        Running = 0,
        /// It could run, and has no core.
        Waiting = 1,
        /// Says only where a running thread is. Such samples come beside those that say how much of the
        /// time it runs.
        Probed = 2,
        /// Asleep for a reason that is not one of those below, or is unknown.
        Blocked = 3,
        Sleeping = 4,
        Lock = 5,
        File = 6,
        Input = 7,
        Camera = 8,
        Child = 9,
    }
}

impl State {
    pub fn is_asleep(self) -> bool {
        self >= Self::Blocked
    }

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// What a thread in this state does, to follow "it".
    pub fn doing(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Running | Self::Probed => ("running", "runs"),
            Self::Waiting => ("core", "waits for a core"),
            Self::Blocked => ("other", "is blocked"),
            Self::Sleeping => ("sleep", "sleeps"),
            Self::Lock => ("lock", "waits for a lock or another thread"),
            Self::File => ("file", "waits for a file"),
            Self::Input => ("input", "waits for a pipe, a socket or a device"),
            Self::Camera => ("camera", "waits for a camera"),
            Self::Child => ("child", "waits for a child process"),
        }
    }
}

/// What a thread used during a span. A thread that used nothing has no record.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub tid: u32,
    pub span: Span,
    pub cpu: Nanos,
    /// The part of its CPU time in the system's kernel, which that counts in steps of 10 ms.
    pub system: Nanos,
    /// How long it could have run, and had no core.
    pub waiting: Nanos,
    pub faults: u64,
}

/// Who had the cores that the program may use, during a span. The system counts this in steps of 10 ms, so it
/// means something only in sums.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    pub span: Span,
    pub cores: u32,
    /// The CPU time of the program, with its children and drivers.
    pub own: Nanos,
    /// That of clscope, which watches it.
    pub clscope: Nanos,
    /// That of all programs, these two included.
    pub all: Nanos,
    /// The time for which a hypervisor withheld the cores.
    pub stolen: Nanos,
}

impl HostRecord {
    pub(super) fn tag(&self) -> u8 {
        match self {
            Self::Watch(_) => tag::WATCH,
            Self::Task(_) => tag::TASK,
            Self::Place(_) => tag::PLACE,
            Self::Sample(_) => tag::SAMPLE,
            Self::Usage(_) => tag::USAGE,
            Self::Load(_) => tag::LOAD,
        }
    }

    pub(super) fn write(&self, out: &mut Vec<u8>, context: &Context) {
        match self {
            Self::Watch(watch) => put_json(out, watch),
            Self::Task(task) => put_json(out, task),
            Self::Place(place) => put_json(out, place),
            Self::Sample(sample) => {
                put_unsigned(out, sample.tid.into());
                put_signed(out, sample.at - context.call_end);
                put_unsigned(out, sample.weight.into());
                out.push(sample.state as u8);
                put_optional(out, sample.place.map(|id| id.0));
            }
            Self::Usage(usage) => {
                put_unsigned(out, usage.tid.into());
                put_span(out, usage.span, context);
                put_amounts(out, [usage.cpu, usage.system, usage.waiting, usage.faults as i64]);
            }
            Self::Load(load) => {
                put_unsigned(out, load.cores.into());
                put_span(out, load.span, context);
                put_amounts(out, [load.own, load.clscope, load.all, load.stolen]);
            }
        }
    }

    /// None if the payload is not sound, or the tag is not one of these records'.
    pub(super) fn read(tag: u8, payload: &[u8], context: &Context) -> Option<Self> {
        let (fields, places) = (&mut Fields(payload), context.ids.places);
        Some(match tag {
            tag::WATCH => Self::Watch(serde_json::from_slice(payload).ok()?),
            tag::TASK => Self::Task(serde_json::from_slice(payload).ok()?),
            tag::PLACE => {
                let place: Place = serde_json::from_slice(payload).ok()?;
                if place.parent.is_some_and(|parent| parent.0 >= places) {
                    return None;
                }
                Self::Place(place)
            }
            tag::SAMPLE => Self::Sample(Sample {
                tid: fields.small()?,
                at: fields.time_after(context.call_end)?,
                weight: fields.small()?,
                // A later release may know more reasons to be asleep.
                state: State::from_code(fields.byte()?).unwrap_or(State::Blocked),
                place: fields.optional_below(places)?.map(PlaceId),
            }),
            tag::USAGE => Self::Usage(Usage {
                tid: fields.small()?,
                span: span(fields, context)?,
                cpu: amount(fields)?,
                system: amount(fields)?,
                waiting: amount(fields)?,
                faults: amount(fields)? as u64,
            }),
            tag::LOAD => Self::Load(Load {
                cores: fields.small()?,
                span: span(fields, context)?,
                own: amount(fields)?,
                clscope: amount(fields)?,
                all: amount(fields)?,
                stolen: amount(fields)?,
            }),
            _ => return None,
        })
    }
}

fn put_json(out: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(out, value).expect("records are plain data");
}

fn put_span(out: &mut Vec<u8>, span: Span, context: &Context) {
    put_signed(out, span.start - context.call_end);
    put_signed(out, span.duration());
}

fn put_amounts(out: &mut Vec<u8>, amounts: [i64; 4]) {
    for amount in amounts {
        put_unsigned(out, amount.max(0) as u64);
    }
}

fn span(fields: &mut Fields, context: &Context) -> Option<Span> {
    let start = fields.time_after(context.call_end)?;
    Some(Span::new(start, fields.time_after(start)?))
}

fn amount(fields: &mut Fields) -> Option<i64> {
    Some(fields.unsigned()?.min(MOST) as i64)
}

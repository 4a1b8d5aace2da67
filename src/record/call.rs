//! Calls on the host, the commands that they queue, and those commands' device times.

use smallvec::SmallVec;

use super::{Api, CommandId, Nanos, ObjectId, SiteId, Span, ThreadId};

/// One call, recorded when it returns. The calls of a thread come in order and do not overlap.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub thread: ThreadId,
    pub api: Api,
    pub span: Span,
    pub status: i32,
    /// The engine frame that made the call. None in traces, and for the engine's teardown.
    pub frame: Option<u32>,
    pub site: Option<SiteId>,
    /// What the call creates, releases, builds or launches, or the queue that it flushes or finishes.
    pub object: Option<ObjectId>,
    pub effect: Effect,
    /// The commands that `clWaitForEvents` waits for, an enqueue's wait list, or the command whose end a
    /// status query or a callback asks about.
    pub waits_for: SmallVec<[CommandId; 2]>,
    /// The [`fingerprint`](super::fingerprint()) of the host bytes that the call sent or fetched.
    pub content: Option<u32>,
    /// A hash of all those bytes, for some of the uploads whose fingerprint has come before.
    pub full_hash: Option<u64>,
    /// A fix answered it in the driver's place.
    pub skipped: bool,
    /// Absent if the enqueue failed.
    pub command: Option<Command>,
}

impl Call {
    pub fn new(thread: ThreadId, api: Api, span: Span) -> Self {
        Self {
            thread,
            api,
            span,
            status: 0,
            frame: None,
            site: None,
            object: None,
            effect: Effect::None,
            waits_for: SmallVec::new(),
            content: None,
            full_hash: None,
            skipped: false,
            command: None,
        }
    }
}

/// One call of a library function, such as `cv2.resize`, whether or not it made OpenCL calls.
///
/// A thread's invocations come in order and do not overlap. From Python they are timed. In native programs
/// they are inferred from the stack, and reach from their first OpenCL call to their last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Invocation {
    pub thread: ThreadId,
    pub site: SiteId,
    pub span: Span,
}

/// What a call does to the life of its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    /// Creates this many objects, with consecutive ids.
    Creates(u32),
    /// Releases the program's last reference.
    Destroys,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub kind: CommandKind,
    pub queue: ObjectId,
    pub blocking: bool,
    /// The host side of this transfer lies in a mapped `ALLOC_HOST_PTR` buffer.
    pub pinned: bool,
    pub bytes: u64,
    pub shape: Option<Shape>,
    pub memory: SmallVec<[MemoryUse; 4]>,
}

impl Command {
    pub fn new(kind: CommandKind, queue: ObjectId) -> Self {
        Self { kind, queue, blocking: false, pinned: false, bytes: 0, shape: None, memory: SmallVec::new() }
    }
}

coded_enum! {
    pub enum CommandKind {
        Kernel = 0,
        Fill = 1,
        Copy = 2,
        Write = 3,
        Read = 4,
        /// A map that lets the host read.
        MapRead = 5,
        /// A map for writing only.
        MapWrite = 6,
        /// Ends a map that the host could write through.
        UnmapWritten = 7,
        UnmapRead = 8,
        MigrateToDevice = 9,
        MigrateToHost = 10,
        /// Markers, barriers and other commands that do no work of their own.
        Marker = 11,
        /// A command buffer that holds more than one launch. Those come before it, without times.
        Buffer = 12,
        Unknown = 31,
    }
}

/// A launch's sizes. Entries past `dims` are zero, and so is all of `local` if the driver chooses it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub dims: u8,
    pub global: [u64; 3],
    pub local: [u64; 3],
    pub offset: [u64; 3],
}

impl Shape {
    /// Such as `1920x1080`.
    pub fn global_text(&self) -> String {
        self.sizes_text(&self.global)
    }

    /// How many work-items it launches.
    pub fn items(&self) -> u64 {
        self.product(&self.global)
    }

    /// How many are in a group. 0 if the driver chooses.
    pub fn group_items(&self) -> u64 {
        self.product(&self.local)
    }

    fn product(&self, sizes: &[u64; 3]) -> u64 {
        sizes.iter().take(self.dims.into()).fold(1, |all, &size| all.saturating_mul(size))
    }

    /// None if the driver chooses.
    pub fn local_text(&self) -> Option<String> {
        (self.local[0] != 0).then(|| self.sizes_text(&self.local))
    }

    fn sizes_text(&self, sizes: &[u64; 3]) -> String {
        sizes.iter().take(self.dims.into()).map(u64::to_string).collect::<Vec<_>>().join("x")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryUse {
    pub object: ObjectId,
    /// The command may change it.
    pub written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Times {
    pub command: CommandId,
    pub stamps: Result<Stamps, Missing>,
}

/// A command's device times, moved to the host's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamps {
    pub queued: Nanos,
    /// None if the driver put it outside `queued..=run.start`.
    pub submit: Option<Nanos>,
    pub run: Span,
}

coded_enum! {
    /// Why a command has no device times.
    #[derive(PartialOrd, Ord)]
    pub enum Missing {
        NotRequested = 0,
        NotProvided = 1,
        Placeholders = 2,
        OutOfOrder = 3,
        ClockDisagrees = 4,
        NotCollected = 5,
        CommandFailed = 6,
        BetweenBursts = 7,
        InCommandBuffer = 8,
        Unknown = 253,
    }
}

impl Missing {
    pub fn reason(self) -> &'static str {
        match self {
            Self::NotRequested => "device times were switched off",
            Self::NotProvided => "the driver gave no timestamps",
            Self::Placeholders => "the driver's timestamps are placeholders, not times",
            Self::OutOfOrder => "the driver's timestamps are out of order",
            Self::ClockDisagrees => "the driver's timestamps do not keep pace with the host's clock",
            Self::NotCollected => "the recording ended before they were collected",
            Self::CommandFailed => "the command failed on the device",
            Self::BetweenBursts => "they fell between the bursts of --time-every",
            Self::InCommandBuffer => "the driver times a command buffer only as a whole",
            Self::Unknown => "a newer clscope gave a reason that this one does not know",
        }
    }
}

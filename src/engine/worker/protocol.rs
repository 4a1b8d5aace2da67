//! What a worker and its parent say to each other.
//!
//! The parent writes lines of JSON to the worker's stdin: a [`Task`], then [`Order`]s. The worker answers
//! with envelopes. Both ends are the same executable, so none of this is a public format.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::engine::cl::KernelLimits;
use crate::engine::replay::{Reply, Request};
use crate::engine::versions::Proven;
use crate::engine::{Inventory, Limits, Playback, Settings, Strategy, TuningKey};
use crate::lifted::Manifest;
use crate::ops::plan::LocalSize;
use crate::ops::user::Source;
use crate::parcel::{put, take};
use crate::picture::{Layout, Picture};
use crate::record::{IdCounts, Mark, Nanos};
use crate::source::{CameraInfo, SourceInfo};

#[derive(Debug, Serialize, Deserialize)]
pub enum Task {
    Stream(Box<Job>),
    ListDevices,
    ListCameras,
    MeasureLimits {
        device: Option<String>,
        bytes: usize,
    },
    /// Answers each [`Order::Replay`]. Without `device`, the launch's own is taken if it is there.
    Replay {
        device: Option<String>,
        folder: OsString,
        manifest: Box<Manifest>,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub settings: Settings,
    pub playback: Playback,
    pub length: Length,
    /// Where to write the last result. A `PathBuf` that is not UTF-8 could not be sent.
    pub save_output: Option<OsString>,
    /// Keep preloaded frames in ordinary memory, so that each is copied in as a decoder's would be.
    pub copy_preloaded: bool,
    /// When a kernel of the user's is refused, go on with the last one that worked.
    pub keep_last_good: bool,
    /// What an earlier worker last sent as [`Event::Proven`].
    pub proven: Option<Proven>,
    /// Continue a recording whose worker has ended.
    pub resume: Option<Resume>,
    /// That worker's last mark and strategy, by which this one names what has changed.
    pub last_mark: Option<(Mark, Strategy)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Length {
    /// Until [`Order::Stop`]. After a failure or the source's end, the worker waits for new orders.
    #[default]
    UntilStopped,
    /// A source that ends runs to its end, and any other for 300 frames.
    Natural,
    Frames(u32),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Resume {
    pub ids: IdCounts,
    pub now: Nanos,
    pub frames: u32,
    pub last_frame_end: Nanos,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Order {
    /// Takes effect at the next frame. Also tries again after a failure.
    Configure(Box<Settings>),
    /// Reads the kernels' files again.
    Reload,
    /// From the next settings on, the last stage gets this size, and a batch also gives [`Event::Launches`].
    Trial(LocalSize),
    Playback(Playback),
    /// One more frame, while paused.
    Step,
    /// This many more frames, while paused, and then an [`Event::BatchDone`].
    Batch(u32),
    /// Between batches: go on asking the driver for times, but record no calls. This prices the recording.
    Mute(bool),
    /// Asks for one [`Preview`] of the next frame to finish, or of the last one if none is coming.
    /// Nothing is copied unless it is asked for, so a window that is behind costs nothing.
    WantPreview(PreviewRequest),
    Replay(Box<Request>),
    /// Finish the frames in flight, release everything and end the stream.
    Stop,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PreviewRequest {
    /// Run the stages only as far as this one. None shows the chain's result.
    pub stage: Option<usize>,
    /// Larger pictures come as RGB thumbnails of this size. None gives the exact data.
    pub max_side: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Preview {
    pub header: PreviewHeader,
    pub input: Picture,
    /// Key points are never scaled: they are in the pixels of `header.output`.
    pub output: Picture,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PreviewHeader {
    pub frame: u32,
    pub request: PreviewRequest,
    /// The real layouts, before any scaling.
    pub input: Layout,
    pub output: Layout,
}

/// A stage as it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageInfo {
    pub label: String,
    pub input: Layout,
    pub output: Layout,
    /// A conversion that the user did not ask for.
    pub inserted: bool,
}

/// What one stage launches in a frame.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launches {
    pub key: TuningKey,
    /// Its input and its output.
    pub moved_bytes: u64,
    pub kernels: Vec<Launched>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launched {
    pub name: String,
    pub global: [usize; 2],
    pub local: Option<[usize; 2]>,
    pub limits: KernelLimits,
}

impl Launched {
    pub fn shape(&self) -> String {
        let groups = self.local.map_or("the driver's groups".into(), |[x, y]| format!("groups of {x}x{y}"));
        format!("{}x{} in {groups}", self.global[0], self.global[1])
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum WorkerEvent {
    /// The first frame for new settings has come, and their programs are being built.
    Building {
        input: Layout,
    },
    /// New settings are running. The rest of what is in effect is in the stream's mark.
    Running {
        source: SourceInfo,
        input: Layout,
        stages: Vec<StageInfo>,
        planned_frames: Option<u64>,
        /// Why these are the last good kernels, and not those that were asked for.
        refused: Option<String>,
    },
    /// With `keep_last_good`: another chain, or another text of a kernel, has given a frame.
    Proven(Proven),
    /// With `keep_last_good`: the kernels' sources, with what the driver says of them.
    Described(Vec<Arc<Source>>),
    Launches(Launches),
    /// `digest` identifies the last frame's result.
    BatchDone {
        digest: u32,
    },
    /// The source has ended, and is not looping.
    SourceEnded,
    /// The stream has stopped, for this reason. The same text is in the recording.
    Failed(String),
    /// Comes before `Failed` if an OpenCL call was the cause. Some drivers are of no more use after that.
    DriverFailed,
    Devices(Inventory),
    Cameras(Vec<CameraInfo>),
    Limits(Limits),
    Replay(Reply),
}

#[derive(Debug)]
pub enum Message {
    /// Whole records, to be appended to the stream.
    Records(Vec<u8>),
    Preview(Box<Preview>),
    Event(WorkerEvent),
    /// A memory object of a replay, by its number.
    Memory(usize, Vec<u8>),
    /// A line that the driver or a kernel's `printf` wrote.
    Printed(String),
}

const RECORDS: u8 = b'R';
const PREVIEW: u8 = b'P';
const EVENT: u8 = b'E';
const MEMORY: u8 = b'M';
const PRINTED: u8 = b'T';

impl Message {
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let mut envelope = |kind: u8, parts: &[&[u8]]| {
            out.write_all(&[kind])?;
            parts.iter().try_for_each(|part| put(out, part))
        };
        match self {
            Self::Records(bytes) => envelope(RECORDS, &[bytes]),
            Self::Event(event) => envelope(EVENT, &[&serde_json::to_vec(event)?]),
            Self::Memory(number, bytes) => envelope(MEMORY, &[&serde_json::to_vec(number)?, bytes]),
            Self::Printed(line) => envelope(PRINTED, &[line.as_bytes()]),
            Self::Preview(preview) => {
                let header =
                    serde_json::to_vec(&(preview.header, preview.input.layout, preview.output.layout))?;
                envelope(PREVIEW, &[&header, &preview.input.data, &preview.output.data])
            }
        }
    }

    pub fn read(input: &mut impl Read) -> io::Result<Self> {
        let mut kind = [0];
        input.read_exact(&mut kind)?;
        let first = take(input)?;
        Ok(match kind[0] {
            RECORDS => Self::Records(first),
            EVENT => Self::Event(serde_json::from_slice(&first)?),
            MEMORY => Self::Memory(serde_json::from_slice(&first)?, take(input)?),
            PRINTED => Self::Printed(String::from_utf8_lossy(&first).into()),
            PREVIEW => {
                let (header, input_layout, output_layout) = serde_json::from_slice(&first)?;
                Self::Preview(Box::new(Preview {
                    header,
                    input: Picture { layout: input_layout, data: take(input)? },
                    output: Picture { layout: output_layout, data: take(input)? },
                }))
            }
            _ => return Err(io::ErrorKind::InvalidData.into()),
        })
    }
}

//! The rare records. They are stored as JSON, so a field with a default can be added without a new version.

use serde::{Deserialize, Serialize};

use super::{DeviceId, Nanos};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Producer {
    #[default]
    Engine,
    Tracer,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Begin {
    pub producer: Producer,
    pub clscope_version: String,
    pub started_unix_s: u64,
    /// The traced program and its arguments. Shown, never run.
    pub command: Vec<String>,
    /// Device times were taken in bursts, for one part in this many of the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_every: Option<u32>,
}

impl Begin {
    pub fn now(producer: Producer, command: Vec<String>) -> Self {
        let started_unix_s = std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
        Self {
            producer,
            clscope_version: env!("CARGO_PKG_VERSION").into(),
            started_unix_s,
            command,
            time_every: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Thread {
    pub pid: u32,
    pub tid: u64,
    pub process_name: String,
    /// Its process has loaded OpenCV.
    pub opencv: bool,
    pub name: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    Gpu,
    Cpu,
    Accelerator,
    /// clscope's own CPU code, without OpenCL.
    Reference,
    #[default]
    #[serde(other)]
    Other,
}

impl DeviceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gpu => "GPU",
            Self::Cpu => "CPU",
            Self::Accelerator => "accelerator",
            Self::Reference => "plain CPU code",
            Self::Other => "other",
        }
    }

    /// From a `cl_device_type` bit field.
    pub fn from_bits(bits: u64) -> Self {
        [(4, Self::Gpu), (2, Self::Cpu), (8, Self::Accelerator)]
            .into_iter()
            .find_map(|(bit, kind)| (bits & bit != 0).then_some(kind))
            .unwrap_or(Self::Other)
    }
}

/// A device as its driver describes it. What the driver would not say is None.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Device {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: DeviceKind,
    pub platform: String,
    pub vendor: String,
    pub version: String,
    pub driver: String,
    pub compute_units: Option<u32>,
    pub max_work_group: Option<u64>,
    pub global_memory_bytes: Option<u64>,
    pub max_allocation_bytes: Option<u64>,
    pub local_memory_bytes: Option<u64>,
    pub constant_memory_bytes: Option<u64>,
    /// The device works in the host's memory.
    pub shared_memory: Option<bool>,
}

/// The op, or the place in a traced program, that made a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Site {
    /// The op, the library function (`cv2.resize`), or else the OpenCL function that the program called.
    pub function: String,
    /// The program's own function that made the call.
    pub caller: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Site {
    /// Such as `cv2.resize (app.py:12)`.
    pub fn short(&self) -> String {
        match self.place() {
            place if place.is_empty() => self.function.clone(),
            place => format!("{} ({place})", self.function),
        }
    }

    /// Its file without the folder.
    pub fn file_name(&self) -> Option<&str> {
        self.file.as_deref()?.rsplit(['/', '\\']).next()
    }

    /// Such as `app.py:12`, or the caller where the line is unknown.
    pub fn place(&self) -> String {
        match self.file_name().zip(self.line) {
            Some((name, line)) => format!("{name}:{line}"),
            None => self.caller.clone().unwrap_or_default(),
        }
    }
}

impl std::fmt::Display for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{} ({file}:{line})", self.function),
            (file, _) => match self.caller.as_ref().or(file.as_ref()) {
                Some(place) => write!(f, "{} ({place})", self.function),
                None => f.write_str(&self.function),
            },
        }
    }
}

/// The engine's settings from `frame` on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mark {
    pub frame: u32,
    /// What differs from the mark before, such as `kernel=per-call`.
    pub change: String,
    pub device: Option<DeviceId>,
    pub source: String,
    /// The first stage's input, such as `1920x1080 yuyv`.
    pub input: String,
    /// Every stage that runs, conversions included.
    pub stages: Vec<String>,
    /// Each switch and its value in effect.
    pub switches: Vec<(String, String)>,
    /// Frames are taken at the source's own rate.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub paced: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Warning,
    Error,
    #[default]
    #[serde(other)]
    Info,
}

/// Something that whoever reads the recording should know.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    pub at: Nanos,
    pub level: Level,
    pub text: String,
}

/// The notes that a reader adds.
impl Note {
    pub fn of_newer_version(at: Nanos) -> Self {
        let text = "A newer clscope made this recording. Calls, commands or objects that this one does not know are \
                    shown as unknown: update it to see them.";
        Self { at, level: Level::Warning, text: text.into() }
    }

    pub fn of_damage(at: Nanos, damage: &super::StreamError) -> Self {
        Self { at, level: Level::Warning, text: format!("{damage}, so only the part before that is shown") }
    }
}

/// The producer ended in order. A stream without this was cut off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct End {
    pub at: Nanos,
    /// The traced program's exit status.
    pub exit_status: Option<i32>,
    /// The time that the tracer's own code took in the traced program's threads.
    pub tracer_cost: Option<Nanos>,
    /// The part of that which went to finding call sites.
    pub sites_cost: Option<Nanos>,
}

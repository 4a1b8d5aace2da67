//! The records that only the tracer makes. No other record refers to them, so older readers skip them safely.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::wire::{MAX_TIME, tag};
use super::{IdCounts, Nanos, Site, SiteId, ThreadId};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum TraceRecord {
    Inside(Inside),
    Asked(Asked),
    OpenCall(OpenCall),
    Extension(Extension),
    Plan(Plan),
    FixCalls(FixCalls),
    Arguments(Arguments),
    Linked(Linked),
    Disturbance(Disturbance),
    Hashing(Hashing),
}

/// A thread of the program's was made to hash all the bytes of an upload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hashing {
    pub thread: ThreadId,
    pub start: Nanos,
    pub end: Nanos,
}

/// A thread of the program's was made to copy a picture for the window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Disturbance {
    pub start: Nanos,
    pub end: Nanos,
    /// When a read was queued for it, if the device had to do one. That had ended by `start`.
    pub queued: Option<Nanos>,
}

/// The programs that one was linked from, as the numbers of their objects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Linked {
    pub program: u32,
    pub inputs: Vec<u32>,
}

/// What the launches of a kernel are given by value, from one command on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Arguments {
    pub kernel: String,
    /// The command's number.
    pub from: u64,
    /// None once they have changed too often to be recorded.
    pub values: Option<Vec<Scalar>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scalar {
    pub index: u32,
    /// Empty if the source does not show it.
    pub name: String,
    pub value: String,
}

impl Scalar {
    pub fn label(&self) -> String {
        if self.name.is_empty() { format!("argument {}", self.index) } else { self.name.clone() }
    }
}

/// OpenCL calls that a site's library function made at one place in the library. Such records add up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inside {
    pub site: SiteId,
    /// Its caller is the library's function. Its function is what that called, or empty if that is OpenCL's.
    pub place: Site,
    pub calls: u64,
    pub time: Nanos,
}

impl Inside {
    /// Such as `ocl.py:88 in build`.
    pub fn text(&self) -> String {
        let name = self.place.caller.as_deref().unwrap_or(&self.place.function);
        match self.place.place() {
            place if place.is_empty() || name.is_empty() => place + name,
            place => format!("{place} in {name}"),
        }
    }
}

/// The program has looked for devices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Asked {
    /// A `cl_device_type`.
    pub device_types: u64,
}

/// A call that had not returned by `at`. If it does return, its own record follows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenCall {
    pub thread: ThreadId,
    /// Such as `clFinish`.
    pub name: String,
    pub site: Option<SiteId>,
    pub start: Nanos,
    pub at: Nanos,
    /// Its process ended in it, by `at`.
    pub process_ended: bool,
    /// How many user events its process had made and not set.
    pub unset_user_events: u32,
}

/// A function of an extension that the program was given, and whose calls are not recorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extension {
    pub name: String,
    pub at: Nanos,
    /// The device may from then on do work that the trace does not hold.
    pub can_enqueue: bool,
}

/// The fixes that are on from this time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub at: Nanos,
    /// Each as `--fix` takes it.
    pub fixes: Vec<String>,
}

/// Calls that a kind of fix has changed or left alone. Such records add up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FixCalls {
    /// Such as `builds` or `local`.
    pub fix: String,
    pub applied: u64,
    /// By the reason.
    pub refused: BTreeMap<String, u64>,
}

impl FixCalls {
    pub fn add(&mut self, other: &Self) {
        self.applied = self.applied.saturating_add(other.applied);
        for (reason, &calls) in &other.refused {
            let sum = self.refused.entry(reason.clone()).or_default();
            *sum = sum.saturating_add(calls);
        }
    }

    pub fn refused_calls(&self) -> u64 {
        self.refused.values().fold(0, |sum, &calls| sum.saturating_add(calls))
    }
}

impl TraceRecord {
    pub(super) fn tag(&self) -> u8 {
        match self {
            Self::Inside(_) => tag::INSIDE,
            Self::Asked(_) => tag::ASKED,
            Self::OpenCall(_) => tag::OPEN_CALL,
            Self::Extension(_) => tag::EXTENSION,
            Self::Plan(_) => tag::PLAN,
            Self::FixCalls(_) => tag::FIX_CALLS,
            Self::Arguments(_) => tag::ARGUMENTS,
            Self::Linked(_) => tag::LINKED,
            Self::Disturbance(_) => tag::DISTURBANCE,
            Self::Hashing(_) => tag::HASHING,
        }
    }

    pub(super) fn read(tag: u8, payload: &[u8], ids: IdCounts) -> Option<Self> {
        let record = match tag {
            tag::INSIDE => Self::Inside(serde_json::from_slice(payload).ok()?),
            tag::ASKED => Self::Asked(serde_json::from_slice(payload).ok()?),
            tag::OPEN_CALL => Self::OpenCall(serde_json::from_slice(payload).ok()?),
            tag::PLAN => Self::Plan(serde_json::from_slice(payload).ok()?),
            tag::FIX_CALLS => Self::FixCalls(serde_json::from_slice(payload).ok()?),
            tag::ARGUMENTS => Self::Arguments(serde_json::from_slice(payload).ok()?),
            tag::LINKED => Self::Linked(serde_json::from_slice(payload).ok()?),
            tag::DISTURBANCE => Self::Disturbance(serde_json::from_slice(payload).ok()?),
            tag::HASHING => Self::Hashing(serde_json::from_slice(payload).ok()?),
            _ => Self::Extension(serde_json::from_slice(payload).ok()?),
        };
        let is_time = |time| (0..MAX_TIME).contains(&time);
        let is_sound = match &record {
            Self::Inside(inside) => inside.site.0 < ids.sites && is_time(inside.time),
            Self::Asked(_) | Self::FixCalls(_) | Self::Arguments(_) | Self::Linked(_) => true,
            Self::Plan(plan) => is_time(plan.at),
            Self::Disturbance(it) => {
                is_time(it.end) && (0..=it.end).contains(&it.start) && it.queued.is_none_or(is_time)
            }
            Self::Hashing(it) => {
                it.thread.0 < ids.threads && is_time(it.end) && (0..=it.end).contains(&it.start)
            }
            Self::OpenCall(call) => {
                call.thread.0 < ids.threads
                    && call.site.is_none_or(|site| site.0 < ids.sites)
                    && is_time(call.at)
                    && (0..=call.at).contains(&call.start)
            }
            Self::Extension(extension) => is_time(extension.at),
        };
        is_sound.then_some(record)
    }
}

//! The program's live objects: how many references it holds to each, and what the fixes must know of them.
//!
//! An entry goes before the driver hears of the last release, because the handle may be reused at once.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::Arc;

use super::buffers::Form;
use super::contexts::{ContextKey, QueueKey};
use super::source_text::Includes;
use crate::fix::Refusal;
use crate::sys::handles::{Context, Device, Kernel, Memory, Program, Queue, Sampler};
use crate::sys::loader::Loader;
use crate::sys::{Address, Map, full_hash};

#[derive(Default)]
pub struct Objects {
    /// Those that the program holds, and those that we keep for it.
    pub contexts: Map<Context, ContextEntry>,
    pub queues: Map<Queue, QueueEntry>,
    pub programs: Map<Program, ProgramEntry>,
    pub kernels: Map<Kernel, KernelEntry>,
    pub memory: Map<Memory, MemoryEntry>,
    /// Every handle that has been a sampler's.
    pub samplers: Map<Sampler, ()>,
    /// The size and flags of each allocation of shared virtual memory.
    pub shared: BTreeMap<Address, (usize, u64)>,
}

pub struct ContextEntry {
    pub loader: &'static Loader,
    pub references: u32,
    /// How it was asked for, or why it cannot be kept.
    pub key: Result<ContextKey, Refusal>,
    pub devices: Vec<Device>,
    /// How many bytes of buffers its devices can spare.
    pub room: usize,
    /// A queue of ours, to fill reused buffers.
    pub own_queue: Option<Queue>,
}

pub struct QueueEntry {
    pub loader: &'static Loader,
    pub references: u32,
    /// Null if we did not see it being made.
    pub context: Context,
    pub key: Result<QueueKey, Refusal>,
    pub is_in_order: bool,
    /// Commands are numbered from 1. This many have been queued, and this many are known to have ended.
    pub queued: u64,
    pub ended: u64,
    /// The number of the last command that a wait must really wait for, and why.
    pub hazard: Option<(u64, Refusal)>,
}

/// What a program is made from.
#[derive(PartialEq)]
pub struct Recipe {
    /// Comes first, so that most comparisons end here.
    pub hash: u64,
    /// The source, or a binary for each of the devices.
    pub parts: Vec<Vec<u8>>,
    /// Empty for source.
    pub devices: Vec<Device>,
}

impl Recipe {
    pub fn new(parts: Vec<Vec<u8>>, devices: Vec<Device>) -> Arc<Self> {
        let hash = parts.iter().fold(0, |seed, part| full_hash(part, seed));
        Arc::new(Self { hash, parts, devices })
    }

    pub fn source(&self) -> Option<&[u8]> {
        self.parts.first().filter(|_| self.devices.is_empty()).map(Vec::as_slice)
    }

    pub fn bytes(&self) -> usize {
        self.parts.iter().map(Vec::len).sum()
    }
}

/// We hold a reference to its handle, and one to its target if that is another.
#[derive(Clone)]
pub struct ProgramEntry {
    pub loader: &'static Loader,
    pub references: u32,
    /// How many of its kernels the program holds.
    pub kernels: u32,
    pub context: Context,
    /// None unless it is made from source or binaries.
    pub recipe: Option<Arc<Recipe>>,
    /// The program that the driver is asked about. None if the handle is only a placeholder so far.
    pub target: Option<Program>,
    /// The target is kept, stands for other programs too, or is a replacement, and so must not be built again.
    pub is_shared: bool,
    pub may_print: bool,
    /// None unless it has been built in one step.
    pub built: Option<Arc<Built>>,
}

/// All that went into a build.
pub struct Built {
    pub recipe: Arc<Recipe>,
    pub options: Vec<u8>,
    pub includes: Includes,
}

#[derive(Clone, Default)]
pub enum Argument {
    #[default]
    Unset,
    /// A value, or the handle of a memory object or a sampler.
    Bytes(Vec<u8>),
    /// It was given a size and no value: local memory, or a null buffer.
    Room(usize),
    /// An address in shared virtual memory.
    Shared(Address),
}

impl Argument {
    /// `value` is empty if the program gave none.
    pub fn set(&mut self, bytes: usize, value: &[u8]) {
        match self {
            _ if value.is_empty() => *self = Self::Room(bytes),
            Self::Bytes(bytes) => value.clone_into(bytes),
            _ => *self = Self::Bytes(value.into()),
        }
    }

    /// The handle that it would be, if it is one.
    pub fn as_memory(&self) -> Option<Memory> {
        match self {
            Self::Bytes(bytes) => Some(Memory(Address::from_ne_bytes(bytes[..].try_into().ok()?))),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct KernelEntry {
    pub references: u32,
    /// As the program knows it, and as the driver does.
    pub program: Program,
    pub target: Program,
    pub name: Arc<CStr>,
    /// As many as it has parameters.
    pub arguments: Vec<Argument>,
    /// The driver still has the arguments of its last life.
    pub is_reused: bool,
    pub may_print: bool,
    /// It has been given more than its arguments.
    pub has_settings: bool,
    pub objection: Option<Refusal>,
}

pub struct MemoryEntry {
    pub references: u32,
    pub context: Context,
    /// How it was asked for, or why it cannot be kept.
    pub form: Result<Form, Refusal>,
    /// The buffer that it is a view of, or itself.
    pub root: Memory,
    pub uses_host_memory: bool,
    /// How many maps of it, or of its views, are open.
    pub maps: u32,
}

impl Objects {
    /// Whether the host can get at a memory object's bytes without a command.
    pub fn is_host_visible(&self, memory: Memory) -> bool {
        self.memory.get(&memory).is_some_and(|entry| {
            // A parent that the program has let go of can still be mapped through its views.
            entry.uses_host_memory || self.memory.get(&entry.root).is_none_or(|root| root.maps > 0)
        })
    }
}

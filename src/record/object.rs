//! The OpenCL objects that a program makes.

use super::{DeviceId, ObjectId, TextId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    /// `device` is the context's first.
    Context {
        device: Option<DeviceId>,
    },
    Queue {
        device: DeviceId,
        out_of_order: bool,
        label: Option<TextId>,
    },
    /// `source` is absent unless the program was made from source. `digest` identifies the source or binary.
    Program {
        origin: ProgramOrigin,
        source: Option<TextId>,
        digest: u64,
    },
    /// `group_multiple` is the driver's preferred work-group size multiple, or 0 if unknown.
    Kernel {
        program: ObjectId,
        name: TextId,
        group_multiple: u32,
    },
    Memory {
        kind: MemoryKind,
        bytes: u64,
        backing: HostBacking,
        copied_in: bool,
    },
    /// Of a kind that a newer version has added.
    Unknown,
}

coded_enum! {
    pub enum ProgramOrigin {
        Source = 0,
        Binary = 1,
        Intermediate = 2,
        BuiltIn = 3,
        Linked = 4,
        Unknown = 255,
    }
}

coded_enum! {
    pub enum MemoryKind {
        Buffer = 0,
        /// A sub-buffer, or an image over a buffer: it owns no bytes.
        View = 1,
        Image = 2,
        /// Shared virtual memory, or Intel's unified shared memory.
        Svm = 3,
        Pipe = 4,
        Unknown = 255,
    }
}

coded_enum! {
    pub enum HostBacking {
        None = 0,
        /// `CL_MEM_ALLOC_HOST_PTR`.
        Allocated = 1,
        /// `CL_MEM_USE_HOST_PTR`.
        Used = 2,
    }
}

/// The details of a build, compile or link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Build {
    pub options: TextId,
    pub log: Option<TextId>,
}

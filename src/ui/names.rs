//! What calls, commands and objects are called in the window.

use std::borrow::Cow;

use super::format;
use crate::capture::{CallEntry, Capture};
use crate::record::{Api, CommandKind, HostBacking, MemoryKind, Object, ObjectId, Site};

pub fn call<'a>(capture: &'a Capture, call: &CallEntry) -> Cow<'a, str> {
    capture.kernel_name(call).filter(|_| call.api == Api::Reference).unwrap_or(call.api.name()).into()
}

/// What the device does for a call: its kernel, or the kind of command and its size.
pub fn command<'a>(capture: &'a Capture, call: &CallEntry) -> Cow<'a, str> {
    match (capture.kernel_name(call), capture.command_of(call)) {
        (Some(kernel), _) => kernel.into(),
        (None, Some(command)) if command.bytes() > 0 => {
            format!("{} {}", kind(command.kind), format::bytes(command.bytes())).into()
        }
        (None, Some(command)) => kind(command.kind).into(),
        (None, None) => call.api.name().into(),
    }
}

fn kind(kind: CommandKind) -> &'static str {
    match kind {
        CommandKind::Kernel => "kernel",
        CommandKind::Fill => "fill",
        CommandKind::Copy => "copy",
        CommandKind::Write => "write",
        CommandKind::Read => "read",
        CommandKind::MapRead => "map to read",
        CommandKind::MapWrite => "map to write",
        CommandKind::UnmapWritten | CommandKind::UnmapRead => "unmap",
        CommandKind::MigrateToDevice => "migrate to device",
        CommandKind::MigrateToHost => "migrate to host",
        CommandKind::Marker => "marker",
        CommandKind::Buffer => "command buffer",
        CommandKind::Unknown => "unknown command",
    }
}

/// Such as `app.py:12`, or else the calling function. None for an op.
pub fn place(site: &Site) -> Option<String> {
    Some(site.place()).filter(|place| !place.is_empty())
}

pub fn site(site: &Site) -> String {
    place(site).map_or_else(|| site.function.clone(), |place| format!("{} · {place}", site.function))
}

pub fn object_kind(object: Object) -> &'static str {
    match object {
        Object::Context { .. } => "context",
        Object::Queue { .. } => "queue",
        Object::Program { .. } => "program",
        Object::Kernel { .. } => "kernel",
        Object::Memory { kind: MemoryKind::Buffer, .. } => "buffer",
        Object::Memory { kind: MemoryKind::View, .. } => "view",
        Object::Memory { kind: MemoryKind::Image, .. } => "image",
        Object::Memory { kind: MemoryKind::Svm, .. } => "SVM",
        Object::Memory { kind: MemoryKind::Pipe, .. } => "pipe",
        Object::Memory { kind: MemoryKind::Unknown, .. } => "memory object",
        Object::Unknown => "object",
    }
}

/// Such as `buffer #12`.
pub fn object(capture: &Capture, id: ObjectId) -> String {
    format!("{} #{}", capture.objects.get(id).map_or("object", |entry| object_kind(entry.object)), id.0)
}

pub fn backing(backing: HostBacking, copied_in: bool) -> &'static str {
    match (backing, copied_in) {
        (HostBacking::None, false) => "none",
        (HostBacking::None, true) => "COPY_HOST_PTR",
        (HostBacking::Allocated, false) => "ALLOC_HOST_PTR",
        (HostBacking::Allocated, true) => "ALLOC_HOST_PTR, COPY_HOST_PTR",
        (HostBacking::Used, _) => "USE_HOST_PTR",
    }
}

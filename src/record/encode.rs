//! Records to bytes.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use serde::Serialize;

use super::wire::{self, Context, has, put_optional, put_signed, put_unsigned, tag};
use super::{
    Begin, Build, Call, Command, CommandId, Device, DeviceId, Effect, End, HostRecord, IdCounts, Invocation,
    Mark, Nanos, Note, Object, ObjectId, Place, PlaceId, Site, SiteId, TextId, Thread, ThreadId, Times,
    TraceRecord,
};

/// Texts are remembered by hash, and forgotten past this many so that a long run's memory stays flat.
const REMEMBERED_TEXTS: usize = 1 << 16;

/// Writes records into a buffer and hands out their ids. [`Encoder::take`] empties the buffer.
#[derive(Default)]
pub struct Encoder {
    out: Vec<u8>,
    context: Context,
    hasher: RandomState,
    texts: HashMap<u64, TextId>,
}

impl Encoder {
    /// Starts a stream.
    pub fn new(begin: &Begin) -> Self {
        let mut encoder = Self::default();
        encoder.out.extend(wire::MAGIC);
        encoder.out.push(wire::FORMAT_VERSION);
        encoder.json(tag::BEGIN, begin);
        encoder
    }

    /// Continues, after a [`Encoder::take`], a stream that has defined `ids`.
    pub fn resume(begin: &Begin, ids: IdCounts) -> Self {
        let mut encoder = Self { context: Context { ids, ..Context::default() }, ..Self::default() };
        encoder.json(tag::BEGIN, begin);
        encoder
    }

    /// The whole records written since the last call, closed by their checksum.
    pub fn take(&mut self) -> Vec<u8> {
        if !self.out.is_empty() {
            let checksum = crc32fast::hash(&self.out);
            self.record(tag::CHECKSUM, |out, _| out.extend(checksum.to_le_bytes()));
        }
        let next = Vec::with_capacity(self.out.len());
        std::mem::replace(&mut self.out, next)
    }

    /// How much [`Encoder::take`] would return.
    pub fn waiting_bytes(&self) -> usize {
        self.out.len()
    }

    pub fn text(&mut self, text: &str) -> TextId {
        if self.texts.len() >= REMEMBERED_TEXTS {
            self.texts.clear();
        }
        let hash = self.hasher.hash_one(text);
        if let Some(&id) = self.texts.get(&hash) {
            return id;
        }
        const SHORTENED: &str = "\n[the rest was too long to record]";
        let kept = &text[..text.floor_char_boundary(wire::MAX_RECORD_BYTES - SHORTENED.len())];
        self.record(tag::TEXT, |out, _| {
            out.extend(kept.bytes());
            out.extend(if kept.len() < text.len() { SHORTENED } else { "" }.bytes());
        });
        let id = TextId(next(&mut self.context.ids.texts));
        self.texts.insert(hash, id);
        id
    }

    pub fn thread(&mut self, thread: &Thread) -> ThreadId {
        self.json(tag::THREAD, thread);
        ThreadId(next(&mut self.context.ids.threads))
    }

    pub fn device(&mut self, device: &Device) -> DeviceId {
        self.json(tag::DEVICE, device);
        DeviceId(next(&mut self.context.ids.devices))
    }

    pub fn site(&mut self, site: &Site) -> SiteId {
        self.json(tag::SITE, site);
        SiteId(next(&mut self.context.ids.sites))
    }

    pub fn object(&mut self, object: Object) -> ObjectId {
        self.record(tag::OBJECT, |out, context| match object {
            Object::Context { device } => {
                out.push(0);
                put_optional(out, device.map(|id| id.0));
            }
            Object::Queue { device, out_of_order, label } => {
                out.extend([1, out_of_order.into()]);
                put_unsigned(out, device.0.into());
                put_optional(out, label.map(|id| id.0));
            }
            Object::Program { origin, source, digest } => {
                out.extend([2, origin as u8]);
                put_optional(out, source.map(|id| id.0));
                put_unsigned(out, digest);
            }
            Object::Kernel { program, name, group_multiple } => {
                out.push(3);
                put_unsigned(out, context.object_age(program));
                put_unsigned(out, name.0.into());
                put_unsigned(out, group_multiple.into());
            }
            Object::Memory { kind, bytes, backing, copied_in } => {
                out.extend([4, kind as u8, backing as u8, copied_in.into()]);
                put_unsigned(out, bytes);
            }
            Object::Unknown => out.push(u8::MAX),
        });
        ObjectId(next(&mut self.context.ids.objects))
    }

    pub fn build(&mut self, build: Build) {
        self.record(tag::BUILD, |out, _| {
            put_unsigned(out, build.options.0.into());
            put_optional(out, build.log.map(|id| id.0));
        });
    }

    /// Returns the id of the call's command, if it has one.
    pub fn call(&mut self, call: &Call) -> Option<CommandId> {
        self.record(tag::CALL, |out, context| put_call(out, context, call));
        let context = &mut self.context;
        (context.call_end, context.thread) = (call.span.end, call.thread);
        (context.frame, context.site) = (call.frame, call.site);
        call.command.as_ref().map(|_| {
            context.ids.commands += 1;
            CommandId(context.ids.commands - 1)
        })
    }

    pub fn times(&mut self, times: Times) {
        self.record(tag::TIMES, |out, context| {
            put_unsigned(out, context.ids.commands - 1 - times.command.0);
            match times.stamps {
                Err(missing) => out.push(2 + missing as u8),
                Ok(stamps) => {
                    out.push(stamps.submit.is_some().into());
                    put_signed(out, stamps.queued - context.queued);
                    if let Some(submit) = stamps.submit {
                        put_signed(out, submit - stamps.queued);
                    }
                    put_signed(out, stamps.run.start - stamps.submit.unwrap_or(stamps.queued));
                    put_signed(out, stamps.run.duration());
                }
            }
        });
        if let Ok(stamps) = times.stamps {
            self.context.queued = stamps.queued;
        }
    }

    pub fn invocation(&mut self, invocation: Invocation) {
        self.record(tag::INVOCATION, |out, context| {
            put_unsigned(out, invocation.thread.0.into());
            put_unsigned(out, invocation.site.0.into());
            put_signed(out, invocation.span.start - context.call_end);
            put_signed(out, invocation.span.duration());
        });
    }

    pub fn frame_end(&mut self, thread: ThreadId, at: Nanos) {
        self.record(tag::FRAME_END, |out, context| {
            put_unsigned(out, thread.0.into());
            put_signed(out, at - context.call_end);
        });
    }

    pub fn host(&mut self, record: &HostRecord) {
        self.record(record.tag(), |out, context| record.write(out, context));
        self.context.ids.places += u32::from(matches!(record, HostRecord::Place(_)));
    }

    pub fn place(&mut self, place: Place) -> PlaceId {
        self.host(&HostRecord::Place(place));
        PlaceId(self.context.ids.places - 1)
    }

    pub fn trace(&mut self, record: &TraceRecord) {
        self.json(record.tag(), record);
    }

    pub fn mark(&mut self, mark: &Mark) {
        self.json(tag::MARK, mark);
    }

    pub fn note(&mut self, note: &Note) {
        self.json(tag::NOTE, note);
    }

    pub fn lost(&mut self, count: u64) {
        self.record(tag::LOST, |out, _| put_unsigned(out, count));
    }

    pub fn end(&mut self, end: &End) {
        self.json(tag::END, end);
    }

    fn json(&mut self, tag: u8, value: &impl Serialize) {
        self.record(tag, |out, _| serde_json::to_writer(out, value).expect("records are plain data"));
    }

    /// Writes tag, length and payload. Nearly every length fits the one byte that is kept free for it.
    fn record(&mut self, tag: u8, payload: impl FnOnce(&mut Vec<u8>, &Context)) {
        self.out.extend([tag, 0]);
        let start = self.out.len();
        payload(&mut self.out, &self.context);
        let length = self.out.len() - start;
        if length < 0x80 {
            self.out[start - 1] = length as u8;
        } else {
            let mut prefix = Vec::new();
            put_unsigned(&mut prefix, length as u64);
            self.out.splice(start - 1..start, prefix);
        }
    }
}

fn next(count: &mut u32) -> u32 {
    std::mem::replace(count, *count + 1)
}

fn put_call(out: &mut Vec<u8>, context: &Context, call: &Call) {
    let flag = |present: bool, bit: u64| if present { bit } else { 0 };
    let parts = flag(call.object.is_some(), has::OBJECT)
        | flag(call.command.is_some(), has::COMMAND)
        | flag(call.site != context.site, has::NEW_SITE)
        | flag(call.frame != context.frame, has::NEW_FRAME)
        | flag(call.thread != context.thread, has::NEW_THREAD)
        | flag(!call.waits_for.is_empty(), has::WAIT_LIST)
        | flag(call.effect != Effect::None, has::EFFECT)
        | flag(call.status != 0, has::STATUS)
        | flag(call.content.is_some(), has::CONTENT)
        | flag(call.full_hash.is_some(), has::FULL_HASH)
        | flag(call.skipped, has::SKIPPED);
    out.push(call.api as u8);
    put_unsigned(out, parts);
    put_signed(out, call.span.start - context.call_end);
    put_signed(out, call.span.end - call.span.start);
    if let Some(object) = call.object {
        put_unsigned(out, context.object_age(object));
    }
    if let Some(command) = &call.command {
        put_command(out, context, command);
    }
    if parts & has::NEW_SITE != 0 {
        put_optional(out, call.site.map(|id| id.0));
    }
    if parts & has::NEW_FRAME != 0 {
        put_optional(out, call.frame);
    }
    if parts & has::NEW_THREAD != 0 {
        put_unsigned(out, call.thread.0.into());
    }
    if parts & has::WAIT_LIST != 0 {
        put_unsigned(out, call.waits_for.len() as u64);
        for command in &call.waits_for {
            put_unsigned(out, context.ids.commands - 1 - command.0);
        }
    }
    match call.effect {
        Effect::None => {}
        Effect::Creates(count) => put_optional(out, Some(count)),
        Effect::Destroys => put_optional(out, None),
    }
    if call.status != 0 {
        put_signed(out, call.status.into());
    }
    if let Some(content) = call.content {
        put_unsigned(out, content.into());
    }
    if let Some(hash) = call.full_hash {
        put_unsigned(out, hash);
    }
}

fn put_command(out: &mut Vec<u8>, context: &Context, command: &Command) {
    let flag = |present: bool, bit: u8| if present { bit } else { 0 };
    out.push(
        command.kind as u8
            | flag(command.blocking, wire::command::BLOCKING)
            | flag(command.pinned, wire::command::PINNED)
            | flag(command.shape.is_some(), wire::command::SHAPE),
    );
    put_unsigned(out, command.queue.0.into());
    put_unsigned(out, command.bytes);
    if let Some(shape) = &command.shape {
        let (has_local, has_offset) = (shape.local != [0; 3], shape.offset != [0; 3]);
        let dims = shape.dims.min(3);
        out.push(dims | flag(has_local, wire::shape::LOCAL) | flag(has_offset, wire::shape::OFFSET));
        for (present, sizes) in [(true, shape.global), (has_local, shape.local), (has_offset, shape.offset)] {
            for &size in sizes.iter().take(if present { dims.into() } else { 0 }) {
                put_unsigned(out, size);
            }
        }
    }
    put_unsigned(out, command.memory.len() as u64);
    for memory in &command.memory {
        put_unsigned(out, context.object_age(memory.object) << 1 | u64::from(memory.written));
    }
}

//! Bytes to records. Whatever the bytes are, every id in a decoded record has been defined.

use serde::de::DeserializeOwned;

use super::mangling::{self, Newlines};
use super::wire::{self, Context, FORMAT_VERSION, Fields, MAX_TIME, has, tag};
use super::{
    Api, Build, Call, Command, CommandId, CommandKind, DeviceId, Effect, End, HostBacking, HostRecord,
    IdCounts, Invocation, Mark, MemoryKind, MemoryUse, Missing, Note, Object, ObjectId, ProgramOrigin,
    Record, Shape, SiteId, Span, Stamps, TextId, ThreadId, Times, TraceRecord,
};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum StreamError {
    #[error("this is not a clscope capture: captures come from `--capture` or from Export in the window")]
    NotACapture,
    #[error("this capture has format {0}, and this clscope reads up to {FORMAT_VERSION}: update clscope")]
    Newer(u8),
    #[error("the capture is damaged somewhere after byte {sound_bytes}")]
    Damaged { sound_bytes: u64 },
    #[error(
        "this capture has passed through a terminal, which has put a carriage return before each newline. \
         That is what `ssh -t` does: leave out -t, or use `clscope trace --on HOST`"
    )]
    ThroughTerminal,
    #[error(
        "other text comes before this capture, as from a shell's start-up files or from the terminal of `ssh \
         -t`. Use `clscope trace --on HOST`, which needs neither"
    )]
    AfterText,
    #[error(
        "this capture was saved as text, as `>` does in Windows PowerShell: name the file after --capture instead"
    )]
    SavedAsText,
    #[error("no capture came, but the message `{0}`")]
    Complaint(String),
}

/// Decodes a stream that arrives in pieces of any size.
#[derive(Default)]
pub struct Decoder {
    context: Context,
    /// The start of a record whose end has not arrived.
    partial: Vec<u8>,
    /// Bytes decoded, and how many of them a checksum has vouched for.
    position: u64,
    sound_bytes: u64,
    checksum: crc32fast::Hasher,
    newlines: Newlines,
}

impl Decoder {
    pub fn ids(&self) -> IdCounts {
        self.context.ids
    }

    /// Whether the stream's header has been seen.
    pub fn has_begun(&self) -> bool {
        self.position > 0
    }

    /// Passes each record that `bytes` completes to `sink`.
    pub fn feed(&mut self, bytes: &[u8], sink: impl FnMut(Record)) -> Result<(), StreamError> {
        self.newlines.count(bytes);
        match self.take_in(bytes, sink) {
            Err(StreamError::Damaged { .. }) if self.newlines.are_a_terminals() => {
                Err(StreamError::ThroughTerminal)
            }
            outcome => outcome,
        }
    }

    /// To be called at the stream's end. What a terminal has added can also look like a record that is cut off.
    pub fn finish(&self) -> Result<(), StreamError> {
        let is_mangled =
            self.position + self.partial.len() as u64 > self.sound_bytes && self.newlines.are_a_terminals();
        if is_mangled && self.newlines.after_return > 1 { Err(StreamError::ThroughTerminal) } else { Ok(()) }
    }

    fn take_in(&mut self, bytes: &[u8], sink: impl FnMut(Record)) -> Result<(), StreamError> {
        if self.partial.is_empty() {
            let used = self.decode(bytes, sink)?;
            self.partial.extend(&bytes[used..]);
        } else {
            let mut joined = std::mem::take(&mut self.partial);
            joined.extend(bytes);
            let used = self.decode(&joined, sink)?;
            joined.drain(..used);
            self.partial = joined;
        }
        Ok(())
    }

    /// Decodes the whole records at the front of `bytes`, and returns their length.
    fn decode(&mut self, bytes: &[u8], mut sink: impl FnMut(Record)) -> Result<usize, StreamError> {
        let mut at = if self.has_begun() { 0 } else { header_length(bytes)? };
        if at == 0 && !self.has_begun() {
            return Ok(0);
        }
        let mut hashed = 0;
        loop {
            let damaged = StreamError::Damaged { sound_bytes: self.sound_bytes };
            let mut fields = Fields(&bytes[at..]);
            let Some(tag) = fields.byte() else { break };
            let length = match fields.unsigned() {
                Some(length) if length <= wire::MAX_RECORD_BYTES as u64 => length as usize,
                None if fields.0.is_empty() => break,
                _ => return Err(damaged),
            };
            let Some(payload) = fields.0.get(..length) else { break };
            let end = bytes.len() - fields.0.len() + length;
            if tag == tag::CHECKSUM {
                self.checksum.update(&bytes[hashed..at]);
                if std::mem::take(&mut self.checksum).finalize().to_le_bytes() != payload {
                    return Err(damaged);
                }
                hashed = end;
                self.sound_bytes = self.position + end as u64;
            } else if tag <= tag::LAST {
                self.context.pass_on(tag, payload, &mut sink).ok_or(damaged)?;
            }
            // Higher tags are additions to this format version that a reader can do without.
            at = end;
        }
        self.checksum.update(&bytes[hashed..at]);
        self.position += at as u64;
        Ok(at)
    }
}

/// Zero until the whole header is there.
fn header_length(bytes: &[u8]) -> Result<usize, StreamError> {
    if !bytes.iter().zip(wire::MAGIC).all(|(&byte, expected)| byte == expected) {
        return Err(mangling::explain_start(bytes));
    }
    match bytes.get(wire::MAGIC.len()) {
        None => Ok(0),
        Some(&version) if version > FORMAT_VERSION => Err(StreamError::Newer(version)),
        Some(_) => Ok(wire::MAGIC.len() + 1),
    }
}

fn json<T: DeserializeOwned>(payload: &[u8]) -> Option<T> {
    serde_json::from_slice(payload).ok()
}

impl Context {
    /// Calls and times are nearly all of a stream, and a record is large: they are built where the sink gets
    /// them.
    fn pass_on(&mut self, tag: u8, payload: &[u8], sink: &mut impl FnMut(Record)) -> Option<()> {
        let fields = &mut Fields(payload);
        match tag {
            tag::CALL => {
                let api = Api::from_code(fields.byte()?).unwrap_or(Api::Unknown);
                let mut call = Call::new(self.thread, api, Span::default());
                self.fill_call(fields, &mut call)?;
                sink(Record::Call(call));
            }
            tag::TIMES => sink(Record::Times(self.times(fields)?)),
            _ => sink(self.record(tag, payload)?),
        }
        Some(())
    }

    fn record(&mut self, tag: u8, payload: &[u8]) -> Option<Record> {
        let fields = &mut Fields(payload);
        let ids = self.ids;
        let record = match tag {
            tag::INVOCATION => {
                let (thread, site) = (ThreadId(fields.below(ids.threads)?), SiteId(fields.below(ids.sites)?));
                let start = fields.time_after(self.call_end)?;
                Record::Invocation(Invocation {
                    thread,
                    site,
                    span: Span::new(start, fields.time_after(start)?),
                })
            }
            tag::BEGIN => {
                *self = Self { ids, ..Self::default() };
                Record::Begin(json(payload)?)
            }
            tag::TEXT => Record::Text(std::str::from_utf8(payload).ok()?.into()),
            tag::THREAD => Record::Thread(json(payload)?),
            tag::DEVICE => Record::Device(json(payload)?),
            tag::SITE => Record::Site(json(payload)?),
            tag::OBJECT => Record::Object(self.object(fields)?),
            tag::BUILD => Record::Build(Build {
                options: TextId(fields.below(ids.texts)?),
                log: fields.optional_below(ids.texts)?.map(TextId),
            }),
            tag::FRAME_END => Record::FrameEnd {
                thread: ThreadId(fields.below(ids.threads)?),
                at: fields.time_after(self.call_end)?,
            },
            tag::MARK => Record::Mark(
                json(payload).filter(|mark: &Mark| mark.device.is_none_or(|id| id.0 < ids.devices))?,
            ),
            tag::NOTE => Record::Note(json(payload).filter(|note: &Note| (0..MAX_TIME).contains(&note.at))?),
            tag::LOST => Record::Lost(fields.unsigned()?),
            tag::END => Record::End(json(payload).filter(|end: &End| (0..MAX_TIME).contains(&end.at))?),
            tag::INSIDE..=tag::EXTENSION | tag::PLAN..=tag::HASHING => {
                Record::Trace(TraceRecord::read(tag, payload, ids)?.into())
            }
            tag::WATCH..=tag::LOAD => Record::Host(HostRecord::read(tag, payload, self)?),
            _ => return None,
        };
        let count = match tag {
            tag::TEXT => &mut self.ids.texts,
            tag::THREAD => &mut self.ids.threads,
            tag::DEVICE => &mut self.ids.devices,
            tag::SITE => &mut self.ids.sites,
            tag::PLACE => &mut self.ids.places,
            tag::OBJECT => &mut self.ids.objects,
            _ => return Some(record),
        };
        *count = count.checked_add(1)?;
        Some(record)
    }

    fn object_at_age(&self, age: u64) -> Option<ObjectId> {
        self.ids.objects.checked_sub(age.try_into().ok()?)?.checked_sub(1).map(ObjectId)
    }

    fn command_id(&self, fields: &mut Fields) -> Option<CommandId> {
        self.ids.commands.checked_sub(fields.unsigned()?)?.checked_sub(1).map(CommandId)
    }

    fn object(&self, fields: &mut Fields) -> Option<Object> {
        let ids = self.ids;
        Some(match fields.byte()? {
            0 => Object::Context { device: fields.optional_below(ids.devices)?.map(DeviceId) },
            1 => Object::Queue {
                out_of_order: fields.byte()? != 0,
                device: DeviceId(fields.below(ids.devices)?),
                label: fields.optional_below(ids.texts)?.map(TextId),
            },
            2 => Object::Program {
                origin: ProgramOrigin::from_code(fields.byte()?).unwrap_or(ProgramOrigin::Unknown),
                source: fields.optional_below(ids.texts)?.map(TextId),
                digest: fields.unsigned()?,
            },
            3 => Object::Kernel {
                program: self.object_at_age(fields.unsigned()?)?,
                name: TextId(fields.below(ids.texts)?),
                group_multiple: fields.small()?,
            },
            4 => Object::Memory {
                kind: MemoryKind::from_code(fields.byte()?).unwrap_or(MemoryKind::Unknown),
                backing: HostBacking::from_code(fields.byte()?).unwrap_or(HostBacking::None),
                copied_in: fields.byte()? != 0,
                bytes: fields.unsigned()?,
            },
            _ => Object::Unknown,
        })
    }

    fn fill_call(&mut self, fields: &mut Fields, call: &mut Call) -> Option<()> {
        let parts = fields.unsigned()?;
        let start = fields.time_after(self.call_end)?;
        self.call_end = fields.time_after(start)?;
        call.span = Span::new(start, self.call_end);
        if parts & has::OBJECT != 0 {
            call.object = Some(self.object_at_age(fields.unsigned()?)?);
        }
        if parts & has::COMMAND != 0 {
            self.fill_command(fields, &mut call.command)?;
        }
        if parts & has::NEW_SITE != 0 {
            self.site = fields.optional_below(self.ids.sites)?.map(SiteId);
        }
        if parts & has::NEW_FRAME != 0 {
            self.frame = fields.optional_below(u32::MAX - 1)?;
        }
        if parts & has::NEW_THREAD != 0 {
            self.thread = ThreadId(fields.small()?);
        }
        if parts & has::WAIT_LIST != 0 {
            for _ in 0..fields.unsigned()? {
                call.waits_for.push(self.command_id(fields)?);
            }
        }
        if parts & has::EFFECT != 0 {
            let after_first = self.ids.objects - call.object?.0;
            call.effect = fields
                .optional_below(after_first.saturating_add(1))?
                .map_or(Effect::Destroys, Effect::Creates);
        }
        if parts & has::STATUS != 0 {
            call.status = fields.signed()?.try_into().ok()?;
        }
        if parts & has::CONTENT != 0 {
            call.content = Some(fields.small()?);
        }
        if parts & has::FULL_HASH != 0 {
            call.full_hash = Some(fields.unsigned()?);
        }
        call.skipped = parts & has::SKIPPED != 0;
        (call.thread, call.frame, call.site) = (self.thread, self.frame, self.site);
        self.ids.commands += u64::from(call.command.is_some());
        (call.thread.0 < self.ids.threads).then_some(())
    }

    fn fill_command(&self, fields: &mut Fields, command: &mut Option<Command>) -> Option<()> {
        let flags = fields.byte()?;
        let kind = CommandKind::from_code(flags & wire::command::KIND).unwrap_or(CommandKind::Unknown);
        let command = command.insert(Command::new(kind, ObjectId(fields.below(self.ids.objects)?)));
        command.blocking = flags & wire::command::BLOCKING != 0;
        command.pinned = flags & wire::command::PINNED != 0;
        command.bytes = fields.unsigned()?;
        if flags & wire::command::SHAPE != 0 {
            let flags = fields.byte()?;
            let mut shape = Shape { dims: flags & wire::shape::DIMS, ..Shape::default() };
            for (present, sizes) in [
                (true, &mut shape.global),
                (flags & wire::shape::LOCAL != 0, &mut shape.local),
                (flags & wire::shape::OFFSET != 0, &mut shape.offset),
            ] {
                for size in sizes.iter_mut().take(if present { shape.dims.into() } else { 0 }) {
                    *size = fields.unsigned()?;
                }
            }
            command.shape = Some(shape);
        }
        for _ in 0..fields.unsigned()? {
            let value = fields.unsigned()?;
            command
                .memory
                .push(MemoryUse { object: self.object_at_age(value >> 1)?, written: value & 1 != 0 });
        }
        Some(())
    }

    fn times(&mut self, fields: &mut Fields) -> Option<Times> {
        let command = self.command_id(fields)?;
        let stamps = match fields.byte()? {
            has_submit @ (0 | 1) => {
                self.queued = fields.time_after(self.queued)?;
                let submit = if has_submit == 1 { Some(fields.time_after(self.queued)?) } else { None };
                let start = fields.time_after(submit.unwrap_or(self.queued))?;
                let end = fields.time_after(start).filter(|&end| end >= start)?;
                Ok(Stamps { queued: self.queued, submit, run: Span::new(start, end) })
            }
            code => Err(Missing::from_code(code - 2).unwrap_or(Missing::Unknown)),
        };
        Some(Times { command, stamps })
    }
}

//! One call's facts, as its record and the records of the objects that it made.

use cl3::memory::{
    CL_MAP_READ, CL_MEM_ALLOC_HOST_PTR, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_USE_HOST_PTR,
    CL_MIGRATE_MEM_OBJECT_HOST,
};

use super::command_buffers::{CommandBuffer, Launch};
use super::handles::{Detail, Tracked};
use super::parameters::Parameters;
use super::pictures::Picked;
use super::scalars::Scalars;
use super::{Process, Stream, Ticket, text};
use crate::record::{
    Api, ApiClass, Asked, Build, Call, Command, CommandKind, Effect, Extension, HostBacking, Level, Linked,
    MemoryKind, MemoryUse, Note, Object, ObjectId, ProgramOrigin, Shape, Times, TraceRecord,
};
use crate::tracer::protocol::{Fact, Facts};

/// What the facts of a call have said so far, beyond what its record holds.
#[derive(Default)]
struct Draft {
    subject: u64,
    device: u64,
    event: u64,
    ticket: u64,
    /// It has a wait list, or its queue is out of order.
    may_wait_elsewhere: bool,
    host: u64,
    flags: u64,
    /// The last memory that it names, and whether it reads and writes memory that the driver owns.
    memory: u64,
    reads_device: bool,
    writes_device: bool,
    build: Option<Build>,
    shape: Option<Shape>,
    /// The command buffer that it adds to or runs.
    buffer: Option<u64>,
    /// The output check's number for what it reads.
    read: Option<u64>,
    picked: Option<Picked>,
}

impl Process {
    pub(super) fn read_call(&mut self, first: Fact, facts: Facts, stream: &mut Stream) {
        let Fact::Call { api, status, lane, site, start, end } = first else { return };
        let Some((api, &thread)) = Api::from_code(api).zip(self.lanes.get(&lane)) else {
            return stream.lost += 1;
        };
        let mut call = Call { status, ..Call::new(thread, api, stream.span(start, end)) };
        let signs = match facts.clone().next() {
            Some(Fact::Activation { activation, witness }) => Some((activation, witness)),
            _ => None,
        };
        call.site = self.sites.of_call(&call, site, signs, stream);
        let (mut draft, mut rest) = (Draft::default(), facts);
        while let Some(fact) = rest.next() {
            self.read_fact(fact, &rest, &mut call, &mut draft, stream);
        }
        self.count_references(&mut call, draft.subject);
        if call.command.is_some() {
            self.complete_command(&mut call, &draft);
        }
        if let Some(buffer) = draft.buffer {
            self.use_command_buffer(buffer, &mut call, &draft, stream);
        }
        if let Some(build) = draft.build.filter(|_| call.object.is_some()) {
            stream.encoder.build(build);
        }
        if stream.picture_folder.is_some() {
            self.note_for_pictures(&call, draft.subject, draft.picked);
        }
        stream.calls += 1;
        let Some(command) = stream.encoder.call(&call) else { return };
        stream.commands += 1;
        if let Some(scalars) = self.handles.scalars(draft.subject) {
            stream.scalars.note_launch(command, scalars, &mut stream.encoder);
        }
        if let Some(queued) = call.command.as_ref().filter(|_| stream.checks_output) {
            self.note_command((command, queued), draft.subject, draft.read, stream);
        }
        stream.new_callers.extend(self.idle_lanes.remove(&thread).map(|tid| (self.pid, tid)));
        if draft.event != 0 {
            self.handles.add_event(draft.event, Some(command), call.span.end);
        }
        match draft.ticket {
            0 => stream.encoder.times(Times { command, stamps: Err(stream.untimed) }),
            ticket => {
                let waiting = Ticket {
                    command,
                    call: call.span,
                    device: draft.device,
                    queue: call.command.map(|command| command.queue).unwrap_or_default(),
                    is_buffer: draft.buffer.is_some(),
                    follows_queue: !draft.may_wait_elsewhere,
                };
                self.tickets.insert(ticket, waiting);
            }
        }
    }

    fn read_fact(
        &mut self,
        fact: Fact,
        rest: &Facts,
        call: &mut Call,
        draft: &mut Draft,
        stream: &mut Stream,
    ) {
        match (fact, &mut call.command) {
            (Fact::Subject { handle }, _) => draft.subject = handle,
            (Fact::Argument { kernel, index, value }, _) => {
                call.object = self.handles.set_argument(kernel, index, value);
                self.handles.set_scalar(kernel, index, &[]);
            }
            (Fact::Value { kernel, index, bytes }, _) => {
                let handle = bytes.try_into().map_or(0, usize::from_ne_bytes);
                call.object = self.handles.set_argument(kernel, index, handle as u64);
                self.handles.set_scalar(kernel, index, bytes);
            }
            (Fact::Enqueued { queue, event, ticket }, _) => match self.handles.get(queue) {
                Some(&Tracked { id, detail: Detail::Queue { device, out_of_order }, .. }) => {
                    draft.may_wait_elsewhere = out_of_order;
                    (draft.device, draft.event, draft.ticket) = (device, event, ticket);
                    call.command = Some(Command::new(CommandKind::Marker, id));
                }
                _ => stream.lost += 1,
            },
            (Fact::WaitsFor { event }, _) => {
                draft.may_wait_elsewhere = true;
                call.waits_for.extend(self.handles.command(event));
            }
            (Fact::Dimension { global, local, offset }, _) => {
                let shape = draft.shape.get_or_insert_default();
                let n = usize::from(shape.dims.min(2));
                (shape.dims, shape.global[n], shape.local[n], shape.offset[n]) =
                    (n as u8 + 1, global, local, offset);
            }
            (Fact::Moves { bytes, host, blocking }, Some(command)) => {
                (command.bytes, command.blocking, draft.host) = (bytes, blocking, host);
            }
            (Fact::Uses { memory, written }, Some(command)) => {
                let object = self.handles.memory(memory).map(|memory| memory.object);
                command.memory.extend(object.map(|object| MemoryUse { object, written }));
                // Unified memory of the host's is an object too, but not on the device.
                let is_hosts =
                    call.api == Api::EnqueueMemcpyINTEL && self.handles.pinned.find(memory).is_some();
                command.pinned |= is_hosts;
                *(if written { &mut draft.writes_device } else { &mut draft.reads_device }) |=
                    object.is_some() && !is_hosts;
                draft.memory = memory;
                if call.api == Api::EnqueueSVMFree {
                    self.handles.release(memory, call.span.start);
                }
            }
            (Fact::Flags { bits }, _) => draft.flags = bits,
            (Fact::Content { fingerprint }, _) => call.content = Some(fingerprint),
            (Fact::FullHash { hash, start, end }, _) => {
                call.full_hash = Some(hash);
                stream.note_hashing(call.thread, start, end);
            }
            (Fact::Picked { .. }, _) => draft.picked = Picked::of(fact),
            (Fact::Skipped {}, _) => call.skipped = true,
            (Fact::Read { number }, _) => draft.read = Some(number),
            (Fact::Arrived { number, hash, kept_at }, _) => self.note_arrival(number, hash, kept_at, stream),
            (Fact::ReplacementFailed { log }, _) => {
                if !std::mem::replace(&mut stream.has_failed_replacement, true) {
                    let text = format!("A fix's replacement did not build:\n{}", text(log.trim_ascii()));
                    stream.encoder.note(&Note { at: call.span.end, level: Level::Warning, text });
                }
            }
            (Fact::Asked { device_types }, _) => {
                stream.encoder.trace(&TraceRecord::Asked(Asked { device_types }))
            }
            (Fact::CommandBuffer { handle }, _) => {
                drop(self.command_buffers.insert(handle, CommandBuffer::default()))
            }
            (Fact::RecordedInto { buffer } | Fact::Runs { buffer }, _) => draft.buffer = Some(buffer),
            (Fact::Extension { name }, _) => {
                if self.extensions.insert(text(name)) {
                    let can_enqueue = name.starts_with(b"clEnqueue");
                    let extension = Extension { name: text(name), at: call.span.end, can_enqueue };
                    stream.encoder.trace(&TraceRecord::Extension(extension));
                }
            }
            (Fact::Build { options, log }, _) => {
                let log = (!log.is_empty()).then(|| stream.encoder.text(&text(log)));
                draft.build = Some(Build { options: stream.encoder.text(&text(options)), log });
            }
            _ => {
                let Some((handle, object, detail)) = self.describe(fact, rest, call.api, draft, stream)
                else {
                    return;
                };
                let id = stream.encoder.object(object);
                if call.api == Api::LinkProgram {
                    let inputs = rest.clone().filter_map(|fact| match fact {
                        Fact::LinkedFrom { program } => Some(self.handles.get(program)?.id.0),
                        _ => None,
                    });
                    stream
                        .encoder
                        .trace(&TraceRecord::Linked(Linked { program: id.0, inputs: inputs.collect() }));
                }
                self.handles.add(handle, id, detail, call.span.end);
                if let Object::Memory { kind: MemoryKind::Svm, bytes, .. } = object {
                    self.handles.shared_virtual.insert(handle, bytes, id);
                    if call.api == Api::HostMemAllocINTEL {
                        self.handles.pinned.insert(handle, bytes, id);
                    }
                }
                // A queue that an extension made is described at its first use, by a call that did not create
                // it.
                if matches!(call.api.class(), ApiClass::Create | ApiClass::Build) {
                    let ObjectId(first) = *call.object.get_or_insert(id);
                    call.effect = Effect::Creates(id.0 - first + 1);
                }
            }
        }
    }

    /// The object that a fact announces. None if it is another fact, or builds on something that was lost.
    fn describe(
        &self,
        fact: Fact,
        rest: &Facts,
        api: Api,
        draft: &Draft,
        stream: &mut Stream,
    ) -> Option<(u64, Object, Detail)> {
        let device_id = |handle| self.devices.get(&handle).map(|device| device.id);
        let detail_of = |handle| self.handles.get(handle).map(|tracked| &tracked.detail);
        Some(match fact {
            Fact::Context { handle, device } => {
                (handle, Object::Context { device: device_id(device) }, Detail::Context)
            }
            Fact::Queue { handle, device, out_of_order } => {
                let queue = Object::Queue { device: device_id(device)?, out_of_order, label: None };
                (handle, queue, Detail::Queue { device, out_of_order })
            }
            Fact::Program { handle, digest, source } => {
                let origin = match api {
                    Api::CreateProgramWithSource => ProgramOrigin::Source,
                    Api::CreateProgramWithBinary => ProgramOrigin::Binary,
                    Api::CreateProgramWithIL => ProgramOrigin::Intermediate,
                    Api::LinkProgram => ProgramOrigin::Linked,
                    _ => ProgramOrigin::BuiltIn,
                };
                let inputs = rest.clone().filter_map(|fact| match fact {
                    Fact::LinkedFrom { program } => detail_of(program),
                    _ => None,
                });
                let digest = inputs.fold(digest, |sum, input| match input {
                    Detail::Program { digest, .. } => sum.rotate_left(7) ^ digest,
                    _ => sum,
                });
                let source = (origin == ProgramOrigin::Source).then(|| text(source));
                let program = Object::Program {
                    origin,
                    source: source.as_ref().map(|it| stream.encoder.text(it)),
                    digest,
                };
                (handle, program, Detail::Program { digest, source: source.map(Into::into) })
            }
            Fact::Kernel { handle, program, group_multiple, unwritten, name } => {
                let Some(Tracked { id: program, detail: Detail::Program { source, digest }, .. }) =
                    self.handles.get(program)
                else {
                    stream.lost += 1;
                    return None;
                };
                let name = text(name);
                let name_id = stream.encoder.text(&name);
                let mut parameters = source.as_ref().map_or_else(Parameters::default, |source| {
                    *stream
                        .parameters
                        .entry((*digest, name_id))
                        .or_insert_with(|| Parameters::of(source, &name))
                });
                if unwritten != 0 {
                    parameters.read_only = unwritten;
                }
                let detail = match detail_of(draft.subject) {
                    Some(original @ Detail::Kernel { .. }) => original.clone(),
                    _ => {
                        let scalars = Box::new(Scalars::new((*digest, name_id), source.clone(), name));
                        Detail::Kernel { parameters, arguments: Vec::new(), scalars }
                    }
                };
                (handle, Object::Kernel { program: *program, name: name_id, group_multiple }, detail)
            }
            Fact::Memory { handle, bytes, flags, is_image, is_view } => {
                let kind = match api {
                    _ if is_view => MemoryKind::View,
                    _ if is_image => MemoryKind::Image,
                    Api::SVMAlloc
                    | Api::HostMemAllocINTEL
                    | Api::DeviceMemAllocINTEL
                    | Api::SharedMemAllocINTEL => MemoryKind::Svm,
                    Api::CreatePipe => MemoryKind::Pipe,
                    _ => MemoryKind::Buffer,
                };
                let backing = match flags {
                    _ if flags & CL_MEM_USE_HOST_PTR != 0 => HostBacking::Used,
                    _ if flags & CL_MEM_ALLOC_HOST_PTR != 0 => HostBacking::Allocated,
                    _ => HostBacking::None,
                };
                let (read_only, pins_when_mapped) =
                    (flags & CL_MEM_READ_ONLY != 0, backing == HostBacking::Allocated);
                let memory =
                    Object::Memory { kind, bytes, backing, copied_in: flags & CL_MEM_COPY_HOST_PTR != 0 };
                (handle, memory, Detail::Memory { read_only, pins_when_mapped })
            }
            _ => return None,
        })
    }

    fn count_references(&mut self, call: &mut Call, subject: u64) {
        use Api::*;
        let (handles, began) = (&mut self.handles, call.span.start);
        match call.api {
            _ if subject == 0 || call.object.is_some() => {}
            RetainEvent => handles.count_event_reference(subject, 1, began),
            ReleaseEvent => handles.count_event_reference(subject, -1, began),
            CreateUserEvent => {
                handles.add_event(subject, None, began);
                self.user_events.insert(subject);
            }
            SetUserEventStatus => {
                self.user_events.remove(&subject);
            }
            RetainContext | RetainCommandQueue | RetainMemObject | RetainProgram | RetainKernel => {
                call.object = handles.retain(subject);
            }
            api if api.class() == ApiClass::Release => {
                if let Some((id, ends)) = handles.release(subject, began) {
                    (call.object, call.effect) =
                        (Some(id), if ends { Effect::Destroys } else { Effect::None });
                }
            }
            _ => call.object = handles.get(subject).map(|tracked| tracked.id),
        }
    }

    fn use_command_buffer(&mut self, handle: u64, call: &mut Call, draft: &Draft, stream: &mut Stream) {
        let buffer = self.command_buffers.entry(handle).or_default();
        match call.api {
            Api::EnqueueCommandBufferKHR => buffer.run(call, stream),
            Api::CommandNDRangeKernelKHR => {
                let memory = self.handles.arguments(draft.subject).collect();
                buffer.launches.push(Launch { kernel: call.object, shape: draft.shape, memory });
            }
            _ => buffer.has_other_work = true,
        }
    }

    fn complete_command(&mut self, call: &mut Call, draft: &Draft) {
        let Some(command) = &mut call.command else { return };
        (command.kind, command.shape) = (command_kind(call.api, draft), draft.shape);
        let handles = &mut self.handles;
        match command.kind {
            CommandKind::Kernel => command.memory.extend(handles.arguments(draft.subject)),
            CommandKind::Write | CommandKind::Read => {
                command.pinned |= handles.pinned.find(draft.host).is_some()
            }
            CommandKind::MapRead | CommandKind::MapWrite => {
                if let Some(&Tracked { id, detail: Detail::Memory { pins_when_mapped: true, .. }, .. }) =
                    handles.get(draft.memory)
                {
                    handles.pinned.insert(draft.host, command.bytes, id);
                }
            }
            CommandKind::UnmapRead | CommandKind::UnmapWritten => handles.pinned.remove(draft.host),
            _ => {}
        }
    }
}

fn command_kind(api: Api, draft: &Draft) -> CommandKind {
    use {Api::*, CommandKind::*};
    match api {
        EnqueueNDRangeKernel | EnqueueTask | EnqueueNativeKernel => Kernel,
        EnqueueReadBuffer | EnqueueReadBufferRect | EnqueueReadImage => Read,
        EnqueueWriteBuffer | EnqueueWriteBufferRect | EnqueueWriteImage => Write,
        EnqueueFillBuffer | EnqueueFillImage | EnqueueSVMMemFill | EnqueueMemFillINTEL
        | EnqueueMemsetINTEL => Fill,
        EnqueueSVMMemcpy | EnqueueMemcpyINTEL if draft.reads_device && !draft.writes_device => Read,
        EnqueueSVMMemcpy | EnqueueMemcpyINTEL if draft.writes_device && !draft.reads_device => Write,
        EnqueueSVMMemcpy
        | EnqueueMemcpyINTEL
        | EnqueueCopyBuffer
        | EnqueueCopyBufferRect
        | EnqueueCopyImage => Copy,
        EnqueueCopyImageToBuffer | EnqueueCopyBufferToImage => Copy,
        EnqueueMapBuffer | EnqueueMapImage | EnqueueSVMMap if draft.flags & CL_MAP_READ != 0 => MapRead,
        EnqueueMapBuffer | EnqueueMapImage | EnqueueSVMMap => MapWrite,
        EnqueueUnmapMemObject | EnqueueSVMUnmap if draft.flags == CL_MAP_READ => UnmapRead,
        EnqueueUnmapMemObject | EnqueueSVMUnmap => UnmapWritten,
        EnqueueMigrateMemObjects | EnqueueSVMMigrateMem | EnqueueMigrateMemINTEL
            if draft.flags & CL_MIGRATE_MEM_OBJECT_HOST != 0 =>
        {
            MigrateToHost
        }
        EnqueueMigrateMemObjects | EnqueueSVMMigrateMem | EnqueueMigrateMemINTEL => MigrateToDevice,
        _ => Marker,
    }
}

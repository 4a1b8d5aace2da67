//! Takes records into the store.

use super::commands::Placement;
use super::sites::tally_invocation;
use super::tail::Tail;
use super::{
    BuildEntry, CallEntry, CallRef, Capture, Commands, Cut, SiteTotals, ThreadLane, first_launch, framing,
    indirect_waits, sites, traced, waits,
};
use crate::record::{
    ApiClass, Call, Command, CommandId, CommandKind, Invocation, Missing, Object, ObjectId, Producer, Record,
    Span, ThreadId, Times,
};

impl Capture {
    /// The record must come from a [`Decoder`](crate::record::Decoder), which checks its ids.
    #[inline]
    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Call(ref call) => self.add_call(call),
            Record::Times(times) => self.add_times(times),
            Record::Invocation(invocation) => self.add_invocation(invocation),
            Record::Begin(begin) => {
                // A restarted worker never reports on what the last one left open.
                self.give_up_on_open_commands();
                self.forget_open_objects();
                if self.threads.is_empty() {
                    self.begin = begin;
                }
                (self.end, self.closed) = (None, false);
            }
            Record::Text(text) => self.texts.push(text),
            Record::Thread(info) => {
                let id = ThreadId(self.threads.len() as u32);
                self.threads.push(ThreadLane {
                    id,
                    info,
                    launches: 0,
                    calls: Tail::default(),
                    invocations: Tail::default(),
                });
            }
            Record::Device(device) => self.devices.push(*device),
            Record::Site(site) => {
                self.sites.push(site);
                self.site_totals.push(SiteTotals::default());
            }
            Record::Object(object) => {
                let id = self.objects.push(object, self.now);
                match object {
                    Object::Queue { device, out_of_order, label } => {
                        self.waits.open_queue(id, self.commands.claim_lane(device, label), out_of_order);
                    }
                    Object::Program { source: Some(source), .. } => self.texts.note_source(source),
                    Object::Unknown => traced::note_unknown_code(self),
                    _ => {}
                }
            }
            Record::Build(build) => self.objects.announced_build = Some(build),
            Record::FrameEnd { thread, at } => {
                self.now = self.now.max(at);
                self.frames.push_cut(Cut { end: at, thread });
            }
            Record::Mark(mark) => {
                // Settings that never got a frame of their own leave no mark.
                self.marks.truncate(self.marks.partition_point(|earlier| earlier.frame < mark.frame));
                self.marks.push(mark);
            }
            Record::Host(record) => self.host.apply(record),
            Record::Trace(record) => traced::add_trace_record(self, *record),
            Record::Note(note) => self.notes.push(note),
            Record::Lost(count) => self.lost_records = self.lost_records.saturating_add(count),
            Record::End(end) => {
                self.now = self.now.max(end.at);
                self.end = Some(end);
            }
        }
    }

    /// Says that no more records will come, and accounts for the frames that were waiting for them.
    pub fn close(&mut self) {
        self.give_up_on_open_commands();
        self.closed = true;
        self.refresh();
    }

    fn give_up_on_open_commands(&mut self) {
        for command in (self.commands.first_unresolved..self.commands.entries.end()).map(CommandId) {
            self.add_times(Times { command, stamps: Err(Missing::NotCollected) });
        }
        waits::close_blind_spots(self);
    }

    /// A dead worker's objects went with its process.
    fn forget_open_objects(&mut self) {
        let open: Vec<_> =
            self.objects.iter().filter(|(_, entry)| entry.destroyed_at.is_none()).map(|(id, _)| id).collect();
        for id in open {
            self.destroy(id, self.now);
        }
    }

    fn destroy(&mut self, id: ObjectId, at: crate::record::Nanos) {
        if let Some(entry) = self.objects.get_mut(id) {
            entry.destroyed_at = Some(at);
        }
        if let Some(lane) = self.waits.close_queue(id) {
            self.commands.free_lane(lane);
        }
    }

    fn add_call(&mut self, call: &Call) {
        let calls = &self.threads[call.thread.index()].calls;
        // Searches rely on a thread's calls being in order, whatever a stream says.
        let start = call.span.start.max(calls.kept().last().map_or(0, |last| last.span.end));
        let span = Span::new(start, call.span.end.max(start));
        if span != call.span {
            return self.add_call(&Call { span, ..call.clone() });
        }
        self.now = self.now.max(call.span.end);
        self.called[call.api as usize / 128] |= 1 << (call.api as usize % 128);

        let at = CallRef::new(call.thread, calls.end());
        let command = call.command.as_ref().map(|command| self.add_command(call, command, at));
        let entry = CallEntry::new(call, command);
        self.threads[call.thread.index()].calls.push(entry);
        self.busy_threads.note(call.thread.index(), call.span);

        for id in entry.created() {
            if let Some(object) = self.objects.get_mut(id) {
                object.created = call.span;
            }
        }
        if let Some(id) = entry.destroyed() {
            self.destroy(id, call.span.end);
        }
        if matches!(call.api.class(), ApiClass::Build | ApiClass::Binary) {
            self.compiles.insert(call.span, ());
            if let Some((details, program)) = self.objects.announced_build.take().zip(call.object) {
                self.objects.builds.push(BuildEntry {
                    program,
                    call: at,
                    span: call.span,
                    status: call.status,
                    details,
                });
            }
        }
        if let Some(content) = call.content {
            self.contents.insert(at, content);
        }
        traced::note_traced_call(self, call, at);
        if call.status != 0 {
            let (times, latest) = self.failures.entry((call.api, call.status)).or_insert((0, at));
            (*times, *latest) = (*times + 1, at);
        } else if entry.is_sync() {
            waits::add_wait(self, call, at, command);
        }
        let mut totals = self.totals;
        self.count(&entry, &mut totals);
        self.totals = totals;
        let mut sites = std::mem::take(&mut self.site_totals);
        sites::tally_call(self, &mut sites, &entry);
        self.site_totals = sites;
        if self.begin.producer == Producer::Tracer {
            framing::note_landmark(self, at, &entry);
            indirect_waits::note_watching(self, call, at);
        }
        self.frames.touch(call.span, call.frame);
    }

    fn add_invocation(&mut self, mut invocation: Invocation) {
        let earlier = &mut self.threads[invocation.thread.index()].invocations;
        let span = &mut invocation.span;
        span.start = span.start.max(earlier.kept().last().map_or(0, |last| last.span.end));
        span.end = span.end.max(span.start);
        self.now = self.now.max(span.end);
        earlier.push(invocation);
        self.busy_threads.note(invocation.thread.index(), invocation.span);
        tally_invocation(&mut self.site_totals, &invocation);
        framing::note_input(self, &invocation);
    }

    fn add_command(&mut self, call: &Call, command: &Command, at: CallRef) -> CommandId {
        let kernel =
            call.object.and_then(|id| self.objects.get_mut(id)).and_then(|entry| match entry.object {
                Object::Kernel { program, name, .. } => {
                    (entry.uses, entry.last_used) = (entry.uses + 1, call.span.start);
                    Some((program, name))
                }
                _ => None,
            });
        for memory in &command.memory {
            if let Some(entry) = self.objects.get_mut(memory.object) {
                (entry.uses, entry.last_used) = (entry.uses + 1, call.span.start);
            }
        }
        let id = CommandId(self.commands.entries.end());
        let (lane, previous) = self.waits.enqueue(command.queue, id, call);
        let kernel_name = kernel.map(|(_, name)| name);
        self.threads[call.thread.index()].launches += u64::from(kernel.is_some());
        self.commands.push(call, command, Placement { call: at, lane, kernel_name, previous });
        if let Some(((program, name), entry)) = kernel.zip(self.commands.entries.get_mut(id.0)) {
            entry.first_launch = self.first_launches.is_first(program, name, Commands::shape_number(entry));
        }
        id
    }

    fn add_times(&mut self, times: Times) {
        let Some(command) = self.commands.resolve(times.command, times.stamps) else { return };
        first_launch::release_deferred(self, times.command);
        let Some(call) = self.call(command.call).copied() else { return };
        self.frames.touch(call.span, call.frame_tag());
        match times.stamps {
            Ok(stamps) => {
                self.now = self.now.max(stamps.run.end);
                first_launch::observe_start(self, times.command, &command);
                if command.kind == CommandKind::Unknown {
                    self.waits.blind_spots.insert_joined(stamps.run);
                }
            }
            Err(reason) if command.share().is_some() => {
                *self.missing.entry(reason).or_default() += 1;
                waits::note_missing(self, times.command, &command, reason);
            }
            Err(_) => {}
        }
        let mut sites = std::mem::take(&mut self.site_totals);
        sites::tally_command(self, &mut sites, &call, &command);
        self.site_totals = sites;
    }
}

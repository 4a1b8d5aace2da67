//! Writes small record streams by hand, for tests of whatever reads a capture. Times are microseconds.

use super::{Capture, read};
use crate::record::*;

pub const US: Nanos = 1_000;

/// Settings for property tests that run alike every time.
pub fn seeded(seed: u64) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(seed);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

pub struct Script {
    pub encoder: Encoder,
    pub thread: ThreadId,
    pub device: DeviceId,
    pub queue: ObjectId,
    /// The tag that the next calls get.
    pub frame: Option<u32>,
    pub site: Option<SiteId>,
}

impl Script {
    /// An engine's stream with one thread, one GPU and one in-order queue.
    pub fn new() -> Self {
        Self::of(Producer::Engine)
    }

    /// The same as a trace, whose frames are found.
    pub fn trace() -> Self {
        Self { frame: None, ..Self::of(Producer::Tracer) }
    }

    fn of(producer: Producer) -> Self {
        let mut encoder = Encoder::new(&Begin { producer, ..Begin::default() });
        let thread = encoder.thread(&Thread::default());
        let device = encoder.device(&Device {
            name: "Test GPU".into(),
            kind: DeviceKind::Gpu,
            shared_memory: Some(false),
            ..Device::default()
        });
        let queue = encoder.object(Object::Queue { device, out_of_order: false, label: None });
        Self { encoder, thread, device, queue, frame: Some(0), site: None }
    }

    pub fn call(
        &mut self,
        api: Api,
        (start, end): (Nanos, Nanos),
        edit: impl FnOnce(&mut Call),
    ) -> Option<CommandId> {
        let mut call = Call::new(self.thread, api, Span::new(start * US, end * US));
        (call.frame, call.site) = (self.frame, self.site);
        edit(&mut call);
        self.encoder.call(&call)
    }

    pub fn create(&mut self, api: Api, during: (Nanos, Nanos), object: Object) -> ObjectId {
        let id = self.encoder.object(object);
        self.call(api, during, |call| (call.object, call.effect) = (Some(id), Effect::Creates(1)));
        id
    }

    /// Builds a program during the given time, and makes a kernel of it at its end.
    pub fn kernel(&mut self, name: &str, build: (Nanos, Nanos)) -> ObjectId {
        let (name, options) = (self.encoder.text(name), self.encoder.text(""));
        let program =
            Object::Program { origin: ProgramOrigin::Source, source: Some(name), digest: name.0.into() };
        let program = self.create(Api::CreateProgramWithSource, (build.0, build.0), program);
        self.encoder.build(Build { options, log: None });
        self.call(Api::BuildProgram, build, |call| call.object = Some(program));
        self.create(
            Api::CreateKernel,
            (build.1, build.1),
            Object::Kernel { program, name, group_multiple: 32 },
        )
    }

    pub fn launch(&mut self, kernel: ObjectId, during: (Nanos, Nanos)) -> CommandId {
        let shape = Some(Shape { dims: 2, global: [640, 480, 0], local: [32, 8, 0], offset: [0; 3] });
        let command = Command { shape, ..Command::new(CommandKind::Kernel, self.queue) };
        self.call(Api::EnqueueNDRangeKernel, during, |call| {
            (call.object, call.command) = (Some(kernel), Some(command))
        })
        .unwrap()
    }

    pub fn transfer(&mut self, kind: CommandKind, blocking: bool, during: (Nanos, Nanos)) -> CommandId {
        let api = if kind == CommandKind::Write { Api::EnqueueWriteBuffer } else { Api::EnqueueReadBuffer };
        let command = Command { blocking, bytes: 1_000, ..Command::new(kind, self.queue) };
        self.call(api, during, |call| call.command = Some(command)).unwrap()
    }

    pub fn finish(&mut self, during: (Nanos, Nanos)) {
        let queue = self.queue;
        self.call(Api::Finish, during, |call| call.object = Some(queue));
    }

    pub fn ran(&mut self, command: CommandId, submit: Nanos, (start, end): (Nanos, Nanos)) {
        let stamps =
            Stamps { queued: submit * US, submit: Some(submit * US), run: Span::new(start * US, end * US) };
        self.encoder.times(Times { command, stamps: Ok(stamps) });
    }

    pub fn end_frame(&mut self, at: Nanos) {
        self.encoder.frame_end(self.thread, at * US);
        self.frame = self.frame.map(|frame| frame + 1);
    }

    pub fn capture(mut self) -> Capture {
        self.encoder.end(&End::default());
        read(&self.encoder.take()[..], |_| {}).unwrap()
    }
}

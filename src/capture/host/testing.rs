//! Host records for streams that tests write by hand. Times are microseconds.

use crate::capture::testing::{Script, US};
use crate::record::{HostRecord, Load, Nanos, Place, PlaceId, Sample, Span, State, Usage, Watch};

impl Script {
    /// A machine that tells all, and on which a page fault costs 1 µs.
    pub fn watch(&mut self) {
        let watch =
            Watch { fault_cost: Some(1_000), page_bytes: 4_096, knows_waiting: true, ..Watch::default() };
        self.encoder.host(&HostRecord::Watch(watch));
    }

    /// A line of `main` in `app.c`, or the last of the library functions under it.
    pub fn line(&mut self, line: u32, functions: &[&str]) -> PlaceId {
        let own =
            Place { parent: None, function: "main".into(), file: Some("app.c".into()), line: Some(line) };
        let mut id = self.encoder.place(own);
        for &function in functions {
            id =
                self.encoder.place(Place { parent: Some(id), function: function.into(), ..Place::default() });
        }
        id
    }

    /// A sample of the script's first thread for each millisecond.
    pub fn samples(&mut self, during: (Nanos, Nanos), state: State, place: Option<PlaceId>) {
        self.samples_of(0, during, state, place);
    }

    pub fn samples_of(
        &mut self,
        tid: u32,
        (start, end): (Nanos, Nanos),
        state: State,
        place: Option<PlaceId>,
    ) {
        for at in (start + 500..end).step_by(1_000) {
            self.encoder.host(&HostRecord::Sample(Sample {
                tid,
                at: at * US,
                weight: 1_000_000,
                state,
                place,
            }));
        }
    }

    pub fn usage(&mut self, tid: u32, (start, end): (Nanos, Nanos), edit: impl FnOnce(&mut Usage)) {
        let mut usage = Usage { tid, span: Span::new(start * US, end * US), ..Usage::default() };
        edit(&mut usage);
        self.encoder.host(&HostRecord::Usage(usage));
    }

    /// The CPU time of the program and of others, on two cores.
    pub fn load(&mut self, (start, end): (Nanos, Nanos), own: Nanos, others: Nanos) {
        let span = Span::new(start * US, end * US);
        let load = Load { span, cores: 2, own: own * US, all: (own + others) * US, ..Load::default() };
        self.encoder.host(&HostRecord::Load(load));
    }
}

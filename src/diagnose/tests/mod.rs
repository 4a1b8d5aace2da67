//! Rules on streams whose right answers are known: each has a case that fires it, and a near miss.

mod causes;
mod host;
mod invariants;
mod limits;
mod objects;
mod runs;
mod waits;

use smallvec::smallvec;

use super::{Cost, Finding, Scope, Severity};
use crate::capture::Capture;
use crate::capture::testing::{Script, US};
use crate::record::*;

const FRAME: Nanos = 1_000;

fn findings(capture: &Capture, scope: Scope) -> Vec<Finding> {
    super::diagnose(capture, scope).findings
}

/// Diagnoses 48 frames of 1 ms. `frame` gets each one's start, and a kernel that was built before the first.
fn diagnose(mut frame: impl FnMut(&mut Script, ObjectId, Nanos)) -> Vec<Finding> {
    let mut script = Script::new();
    let kernel = script.kernel("blur", (0, 0));
    for start in (0..48).map(|n| n * FRAME) {
        frame(&mut script, kernel, start);
        script.end_frame(start + FRAME);
    }
    findings(&script.capture(), Scope::REPORT)
}

fn rule(findings: &[Finding], name: &str) -> Option<(Severity, Cost)> {
    findings.iter().find(|finding| finding.rule == name).map(|finding| (finding.severity, finding.cost))
}

/// A launch at `at` that runs from 10 µs later for `length`.
fn run(script: &mut Script, kernel: ObjectId, at: Nanos, length: Nanos) {
    let launch = script.launch(kernel, (at, at + 2));
    script.ran(launch, at, (at + 10, at + 10 + length));
}

/// A blocking transfer of a megabyte whose command runs during `run`.
fn transfer(
    script: &mut Script,
    kind: CommandKind,
    call: (Nanos, Nanos),
    run: (Nanos, Nanos),
    edit: impl FnOnce(&mut Call),
) {
    let api = if kind == CommandKind::Write { Api::EnqueueWriteBuffer } else { Api::EnqueueReadBuffer };
    let command = Command { blocking: true, bytes: 1_000_000, ..Command::new(kind, script.queue) };
    let id = script.call(api, call, |call| {
        call.command = Some(command);
        edit(call);
    });
    script.ran(id.unwrap(), call.0, run);
}

fn release(script: &mut Script, api: Api, during: (Nanos, Nanos), id: ObjectId) {
    script.call(api, during, |call| (call.object, call.effect) = (Some(id), Effect::Destroys));
}

const BUFFER: Object =
    Object::Memory { kind: MemoryKind::Buffer, bytes: 4_096, backing: HostBacking::None, copied_in: false };

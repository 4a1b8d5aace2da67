//! `tiny-transfers`: data that moves in many small pieces, or a small blocking read after each step.
//!
//! It applies when one line makes 8 or more transfers of up to 32 KiB in a frame (32 in a run): pieces of a whole,
//! or a blocking read after each step. Billed: the calls, their waits and the restart of the device.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::capture::{Basis, CallRef, Share};
use crate::diagnose::study::{Draft, Piece, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role, Severity};
use crate::libraries::{Topic, opencv};
use crate::record::{CommandKind, Object, Span};
use crate::units;

/// Up to this size, a transfer's time is mostly its fixed cost.
const TINY_BYTES: u64 = 32 << 10;
/// One line must make this many in a frame, or four times as many in a run.
const MANY: usize = 8;

pub fn check(study: &mut Study) -> Vec<Finding> {
    let tiny = study.calls.iter().filter(|seen| size(study, seen).is_some_and(|bytes| bytes <= TINY_BYTES));
    let least = MANY * if study.basis == Basis::Run { 4 } else { study.frames.len() };
    let lines = tiny.map(|seen| (seen.call.site(), seen.call.api)).counts();
    let lines: FxHashSet<_> =
        lines.into_iter().filter(|&(_, count)| count >= least).map(|(line, _)| line).collect();
    let calls = study.calls_where(|seen| {
        lines.contains(&(seen.call.site(), seen.call.api))
            && size(study, seen).is_some_and(|it| it <= TINY_BYTES)
    });
    if !study.recur(&calls) {
        return Vec::new();
    }
    let (pieces, steps) = costs(study, &calls);
    let bill = study.bill(pieces, Under::Kernels);
    let bytes = calls.iter().filter_map(|seen| size(study, seen)).sum::<u64>() / calls.len() as u64;
    let follows_steps = 2 * steps > calls.len();
    let (title, noun) = match follows_steps {
        true => ("A small blocking read follows each step", "blocking read"),
        false => ("Data moves in many small pieces", "transfer"),
    };
    // OpenCV sends its own parameters so, and its user can only make fewer calls.
    let is_inside_opencv = |seen: &StudiedCall| {
        study.site(seen).is_some_and(|it| opencv::made(it) && !opencv::only_moves_data(it))
    };
    let is_own = !calls.iter().all(is_inside_opencv);
    let functions = calls.iter().map(|seen| seen.call.api.name().to_owned()).unique().collect_vec();
    let finding = study.finding(Draft {
        rule: "tiny-transfers",
        title: title.into(),
        role: if is_own { Role::Fault } else { Role::Remark },
        cost: if study.is_timed() { Cost::Estimated(bill.time) } else { Cost::AtMost(bill.time) },
        bill: Some(&bill),
        calls: &calls,
        summary: format!(
            "The program makes {}, of {} each. They take {}.",
            study.how_often(calls.len(), noun),
            units::bytes(bytes),
            study.part(bill.time)
        ),
        evidence: format!(
            "The cost is the calls of {}, their waits and the restart of the device. One transfer of all the \
             bytes is taken to cost little beside that.",
            units::listed(&functions)
        ),
    });
    if finding.severity == Severity::Harmless {
        return Vec::new();
    }
    let topic = match (is_own, follows_steps) {
        (false, _) => Topic::InsideOneCall,
        (true, true) => Topic::ReadAfterEachStep,
        (true, false) => Topic::TinyTransfers,
    };
    vec![study.advise(finding, topic)]
}

/// What a call moves between the host and the device.
fn size(study: &Study, seen: &StudiedCall) -> Option<u64> {
    match (seen.command, seen.call.created().next().and_then(|id| study.object(id))) {
        (Some(command), _) if matches!(command.share(), Some(Share::Upload | Share::Download)) => {
            Some(command.bytes())
        }
        (None, Some(Object::Memory { copied_in: true, bytes, .. })) => Some(bytes),
        _ => None,
    }
}

/// All the time that the transfers take, and how many of them are blocking reads straight after a launch.
fn costs(study: &Study, transfers: &[StudiedCall]) -> (Vec<Piece>, usize) {
    let capture = study.capture;
    let is_tiny: FxHashSet<CallRef> = transfers.iter().map(|seen| seen.at).collect();
    let (mut pieces, mut steps) = (Vec::new(), 0);
    // For each thread: its last command, which later waits and launches may owe their time to.
    let mut last = FxHashMap::<_, StudiedCall>::default();
    for seen in study
        .calls
        .iter()
        .filter(|seen| seen.command.is_some() || seen.call.is_sync() || is_tiny.contains(&seen.at))
    {
        let before = last.get(&seen.at.thread()).copied();
        if is_tiny.contains(&seen.at) {
            pieces.extend(seen.pieces());
            let is_read = seen.is(CommandKind::Read) || seen.is(CommandKind::MapRead);
            steps += usize::from(is_read && before.is_some_and(|it| it.is(CommandKind::Kernel)));
            let lane = &capture.threads[seen.at.thread().index()];
            // A library call that only moves these bytes goes with them.
            for invocation in lane.invocations_in(seen.call.span) {
                let inside = lane.slice(invocation.span).1;
                if inside.len() <= 16 && !inside.iter().any(|call| capture.kernel_name(call).is_some()) {
                    pieces.push(seen.piece(invocation.span));
                }
            }
        } else if let Some(transfer) = before.filter(|before| is_tiny.contains(&before.at)) {
            let restart = seen
                .command
                .and_then(|command| Some(Span::new(command.stamps().ok()?.queued, command.run()?.start)));
            match seen.command {
                None => pieces.push(transfer.piece(seen.call.span)),
                Some(_) => {
                    pieces.extend(restart.filter(|_| transfer.call.is_sync()).map(|it| transfer.piece(it)))
                }
            }
        }
        if seen.command.is_some() || is_tiny.contains(&seen.at) {
            last.insert(seen.at.thread(), *seen);
        }
    }
    (pieces, steps)
}

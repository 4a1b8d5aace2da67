//! `redundant-upload`: bytes that the device has already are sent to it again.
//!
//! It applies when 4 KiB or more go again into a buffer that holds them, or into a fresh one that replaces it. Full
//! hashes must agree, and no command may have written the buffer since. Billed: the uploads, and buffers made for
//! them.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::capture::first_launch;
use crate::diagnose::study::{Draft, Piece, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role, Severity};
use crate::libraries::{Topic, opencv};
use crate::record::{CommandKind, HostBacking, Object, ObjectId, Span};

/// Smaller uploads are parameters.
const SMALLEST_BYTES: u64 = 4 << 10;

/// An upload's size and the fingerprint of a sample of it.
type Content = (u64, u32);

#[derive(Clone, Copy)]
struct Upload<'a> {
    seen: StudiedCall<'a>,
    buffer: ObjectId,
    content: Content,
}

pub fn check(study: &mut Study) -> Vec<Finding> {
    let (mut repeats, mut hashes) = (repeated_uploads(study), FxHashMap::<_, Vec<u64>>::default());
    // A sample only raises the suspicion. The tracer hashes a few of the repeats whole.
    for (at, hash) in study.capture.traced.full_hashes() {
        let upload = StudiedCall::outside_frames(study.capture, at).and_then(|seen| upload(study, seen));
        if let Some(upload) = upload {
            hashes.entry(upload.content).or_default().push(hash);
        }
    }
    repeats.retain(|it| hashes.get(&it.content).is_some_and(|all| all.len() > 1 && all.iter().all_equal()));
    let calls = repeats.iter().map(|upload| upload.seen).collect_vec();
    if !study.recur(&calls) {
        return Vec::new();
    }
    let bill = study.bill(costs(study, &repeats), Under::Kernels);
    let bytes = repeats.iter().map(|upload| upload.content.0).fold(0, u64::saturating_add);
    let confirmed: usize =
        repeats.iter().map(|it| it.content).unique().map(|content| hashes[&content].len()).sum();
    let finding = study.finding(Draft {
        rule: "redundant-upload",
        title: "The same bytes are uploaded again".into(),
        role: Role::Fault,
        cost: if study.is_timed() { Cost::Measured(bill.time) } else { Cost::AtMost(bill.time) },
        bill: Some(&bill),
        calls: &calls,
        summary: format!(
            "Bytes that have not changed go to the device again, {}. That takes {}.",
            study.how_often(calls.len(), "time"),
            study.part(bill.time)
        ),
        evidence: format!(
            "They come to {}. Samples of each agree, as do hashes of all the bytes of {confirmed}, and no kernel \
             wrote to them.",
            study.bytes_each(bytes)
        ),
    });
    if finding.severity == Severity::Harmless {
        return Vec::new();
    }
    vec![study.advise(finding, Topic::RedundantUpload)]
}

fn upload<'a>(study: &Study, seen: StudiedCall<'a>) -> Option<Upload<'a>> {
    let fingerprint = study.capture.content(seen.at)?;
    let (buffer, bytes) = match seen.command {
        Some(command) if matches!(command.kind, CommandKind::Write | CommandKind::UnmapWritten) => {
            (study.capture.commands.memory(command).next()?.object, command.bytes())
        }
        Some(_) => return None,
        None => match (seen.call.created().next()?, study.object(seen.call.object()?)?) {
            (id, Object::Memory { bytes, copied_in, backing, .. })
                if copied_in || backing == HostBacking::Used =>
            {
                (id, bytes)
            }
            _ => return None,
        },
    };
    (bytes >= SMALLEST_BYTES).then_some(Upload { seen, buffer, content: (bytes, fingerprint) })
}

/// What a buffer holds since its last upload.
struct Held<'a> {
    upload: Upload<'a>,
    is_used: bool,
}

/// The uploads whose bytes a buffer held unchanged: their own, or that of the frame before if theirs is new.
fn repeated_uploads<'a>(study: &Study<'a>) -> Vec<Upload<'a>> {
    let mut held = FxHashMap::<ObjectId, Held>::default();
    let mut latest = FxHashMap::<Content, ObjectId>::default();
    let (mut touched, mut repeats) = (FxHashSet::default(), Vec::new());
    let earlier = study.warm_up.last().into_iter().flat_map(|frame| study.capture.calls_of(frame));
    let earlier = earlier.filter_map(|(at, _)| StudiedCall::outside_frames(study.capture, at));
    let earlier = earlier
        .filter(|seen| study.calls.first().is_some_and(|it| seen.call.span.start < it.call.span.start));
    for (seen, is_studied) in
        earlier.map(|seen| (seen, false)).chain(study.calls.iter().map(|&seen| (seen, true)))
    {
        if let Some(upload) = upload(study, seen) {
            let Some(made) = study.capture.objects.get(upload.buffer) else { continue };
            let is_whole =
                matches!(made.object, Object::Memory { bytes, .. } if upload.content.0 >= bytes / 2);
            let is_new = touched.insert(upload.buffer);
            let holder = if is_new { latest.get(&upload.content) } else { Some(&upload.buffer) };
            let repeats_it = |before: &Held| {
                let is_recent = before.upload.seen.frame() + 1 >= seen.frame()
                    && made.created.start > before.upload.seen.call.span.start;
                before.upload.content == upload.content && before.is_used && (is_recent || !is_new)
            };
            if is_studied && is_whole && holder.and_then(|id| held.get(id)).is_some_and(repeats_it) {
                repeats.push(upload);
            }
            latest.insert(upload.content, upload.buffer);
            held.insert(upload.buffer, Held { upload, is_used: false });
        } else if let Some(command) = seen.command {
            for used in study.capture.commands.memory(command) {
                let Some(holder) = held.get_mut(&used.object) else { continue };
                holder.is_used = true;
                let is_spared = command.kind == CommandKind::Kernel && is_opencv_input(study, holder.upload);
                if (used.written && !is_spared)
                    || (seen.is(CommandKind::Read) && is_opencv_input(study, holder.upload))
                {
                    held.remove(&used.object);
                }
            }
        }
    }
    repeats
}

/// OpenCV uploads a Mat that a call is given, and reads it back if the call's kernel has written to it.
fn is_opencv_input(study: &Study, upload: Upload) -> bool {
    study.site(&upload.seen).is_some_and(|site| opencv::made(site) && !opencv::only_moves_data(site))
}

/// The uploads, and the making and releasing of buffers that serve only them.
fn costs(study: &Study, repeats: &[Upload]) -> Vec<Piece> {
    let uploads: FxHashMap<_, _> = repeats.iter().map(|upload| (upload.seen.at, upload)).collect();
    let mut pieces = Vec::new();
    // The buffers that were made for a repeat, and whether a command has used them yet.
    let mut made = FxHashMap::<ObjectId, (StudiedCall, bool)>::default();
    let mut maps = FxHashMap::<ObjectId, StudiedCall>::default();
    for seen in &study.calls {
        let memory = seen.command.into_iter().flat_map(|command| study.capture.commands.memory(command));
        if let Some(upload) = uploads.get(&seen.at) {
            pieces.extend(seen.pieces());
            let delay = seen.command.and_then(|command| first_launch::start_delay(study.capture, command));
            pieces.extend(delay.map(|span| seen.piece(span)));
            if let Some(map) = maps.remove(&upload.buffer) {
                pieces.push(seen.piece(Span::new(map.call.span.start, seen.call.span.start)));
            }
            if seen.command.is_none() {
                made.insert(upload.buffer, (*seen, false));
            }
        } else if seen.is(CommandKind::MapWrite) {
            maps.extend(memory.map(|used| (used.object, *seen)));
        } else if let Some((creation, _)) =
            seen.call.destroyed().and_then(|id| made.get(&id)).filter(|_| seen.on_host)
        {
            pieces.push(creation.piece(seen.call.span));
        } else {
            // A driver may copy the bytes only when a command first needs them.
            for used in memory {
                let Some((creation, is_used @ false)) = made.get_mut(&used.object) else { continue };
                *is_used = true;
                let before_start = seen.run().map(|run| Span::new(seen.call.span.start, run.start));
                pieces.extend(before_start.map(|span| creation.piece(span)));
            }
        }
    }
    pieces
}

//! The accounting, on streams whose right answers are known.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::shares::{Activity, Ledger};
use super::testing::{Script, US};
use super::*;
use crate::record::{
    Api, Command, CommandKind, Decoder, HostBacking, MemoryKind, MemoryUse, Object, Span, Times,
};

/// The shares that are not zero, in microseconds.
fn shares(frame: &Frame) -> Vec<(&'static str, Nanos)> {
    Share::ALL
        .iter()
        .map(|&share| (share.name(), frame.charged(share) / US))
        .filter(|&(_, time)| time > 0)
        .collect()
}

#[test]
fn a_read_is_not_blamed_for_the_compile_and_kernel_that_it_waits_on() {
    let mut script = Script::new();
    let kernel = script.kernel("blur", (0, 1_000));
    let write = script.transfer(CommandKind::Write, true, (1_000, 1_100));
    let launch = script.launch(kernel, (1_100, 1_110));
    let read = script.transfer(CommandKind::Read, true, (1_200, 9_000));
    script.ran(write, 1_000, (1_020, 1_090));
    script.ran(launch, 1_110, (6_130, 8_800));
    script.ran(read, 1_200, (8_820, 8_950));
    script.end_frame(9_000);
    let frame = script.capture().frames()[0];
    let expected = [
        ("compile", 6_000),
        ("upload", 100),
        ("kernel", 2_670),
        ("download", 200),
        ("api", 10),
        ("host", 20),
    ];
    assert_eq!(shares(&frame), expected);
    assert_eq!(frame.busy(Share::Download), Some(130 * US));
    assert_eq!(frame.busy(Share::Compile), Some(6_000 * US));
    assert_eq!((frame.blocked, frame.latency), (7_900 * US, Some(7_950 * US)));
    assert_eq!((frame.counts.syncs, frame.counts.builds, frame.counts.download_bytes), (2, 1, 1_000));
}

#[test]
fn a_late_start_of_old_code_is_sync_not_compile() {
    let mut script = Script::new();
    let kernel = script.kernel("blur", (0, 0));
    for start in [0, 10_000] {
        let launch = script.launch(kernel, (start, start));
        script.finish((start, start + 10_000));
        script.ran(launch, start, (start + 9_000, start + 10_000));
        script.end_frame(start + 10_000);
    }
    let capture = script.capture();
    assert_eq!(shares(&capture.frames()[0]), [("compile", 9_000), ("kernel", 1_000)]);
    assert_eq!(shares(&capture.frames()[1]), [("kernel", 1_000), ("sync", 9_000)]);
}

#[test]
fn shares_follow_the_clock_and_busy_times_follow_the_frame() {
    let mut script = Script::new();
    let kernel = script.kernel("blur", (0, 0));
    let launch = script.launch(kernel, (0, 0));
    script.queue =
        script.encoder.object(Object::Queue { device: script.device, out_of_order: false, label: None });
    script.frame = Some(1);
    let next_upload = script.transfer(CommandKind::Write, false, (0, 0));
    script.frame = Some(0);
    script.call(Api::WaitForEvents, (400, 1_000), |call| call.waits_for.push(launch));
    script.ran(launch, 0, (0, 1_000));
    script.ran(next_upload, 0, (100, 1_200));
    script.end_frame(1_000);
    script.end_frame(1_500);
    let capture = script.capture();
    let [first, second] = capture.frames() else { panic!() };
    assert_eq!(shares(first), [("kernel", 1_000)]);
    assert_eq!(shares(second), [("upload", 200), ("host", 300)]);
    assert_eq!((first.busy(Share::Upload), second.busy(Share::Upload)), (Some(0), Some(1_100 * US)));
    assert_eq!((first.hidden(), second.hidden()), (Some(400 * US), Some(200 * US)));
    assert_eq!((first.counts.upload_bytes, second.counts.upload_bytes), (0, 1_000));
}

#[test]
fn missing_times_are_unknown_not_zero() {
    for reported in [true, false] {
        let mut script = Script::new();
        let kernel = script.kernel("blur", (0, 0));
        let command = script.launch(kernel, (0, 10));
        script.finish((10, 500));
        script.finish((500, 520));
        if reported {
            script.encoder.times(Times { command, stamps: Err(Missing::Placeholders) });
        }
        script.end_frame(520);
        let capture = script.capture();
        let frame = capture.frames()[0];
        assert_eq!(shares(&frame), [("sync", 20), ("api", 10), ("unknown", 490)]);
        assert_eq!(
            [frame.share(Share::Kernel), frame.busy(Share::Kernel), frame.latency, frame.hidden()],
            [None; 4]
        );
        assert_eq!(frame.share(Share::Upload), Some(0));
        let reason = if reported { Missing::Placeholders } else { Missing::NotCollected };
        assert_eq!(capture.missing, BTreeMap::from([(reason, 1)]));
    }
}

#[test]
fn a_buffer_made_from_host_data_is_an_upload() {
    let mut script = Script::new();
    for (during, copied_in) in [((0, 30), true), ((30, 35), false)] {
        let memory =
            Object::Memory { kind: MemoryKind::Buffer, bytes: 64, backing: HostBacking::None, copied_in };
        script.create(Api::CreateBuffer, during, memory);
    }
    script.end_frame(35);
    let frame = script.capture().frames()[0];
    assert_eq!(shares(&frame), [("objects", 5), ("upload", 30)]);
    assert_eq!((frame.counts.buffers_created, frame.counts.upload_bytes), (2, 64));
}

#[test]
fn warm_up_ends_with_the_last_cost_that_does_not_recur_and_restarts_at_a_mark() {
    let warm_up = |builds: fn(u32) -> bool| {
        let mut script = Script::new();
        for n in 0..30 {
            if n == 20 {
                script.encoder.mark(&Mark { frame: n, ..Mark::default() });
            }
            let start = Nanos::from(n) * 1_000;
            if builds(n) {
                script.kernel("blur", (start, start + 500));
            }
            script.end_frame(start + 1_000);
        }
        script
            .capture()
            .frames()
            .iter()
            .filter(|frame| frame.warm_up)
            .map(|frame| frame.index)
            .collect::<Vec<_>>()
    };
    assert_eq!(warm_up(|n| n == 0 || n == 2), [0, 1, 2, 20]);
    assert_eq!(warm_up(|_| true), [0, 20]);
    assert_eq!(warm_up(|n| n % 3 == 0), [0, 20]);
}

#[test]
fn quantiles_interpolate() {
    let stats = Stats::of([40, 10, 30, 20].map(|time| time * 100)).unwrap();
    assert_eq!((stats.median, stats.p95, stats.mean()), (2_500, 3_850, 2_500));
    assert_eq!(Stats::of([]), None);
}

/// What a step does, how long it and the gap before it take, and how late and long its command runs.
type Step = (u8, Nanos, Nanos, Nanos, Nanos);

fn steps() -> impl Strategy<Value = Vec<Step>> {
    prop::collection::vec((0..9u8, 0..40i64, 0..40i64, 0..400i64, 0..200i64), 0..120)
}

/// A stream in pieces, in which device times trail their calls by up to two frames.
fn random_stream(steps: &[Step]) -> Vec<Vec<u8>> {
    let mut script = Script::new();
    let mut kernel = script.kernel("first", (0, 0));
    let (mut now, mut device_free, mut late, mut pieces) = (0, 0, Vec::new(), Vec::new());
    for &(what, gap, length, delay, run) in steps {
        let during = (now + gap, now + gap + length);
        now = during.1;
        let mut command = None;
        match what {
            0 | 1 => command = Some(script.launch(kernel, during)),
            2 => command = Some(script.transfer(CommandKind::Write, run % 2 == 0, during)),
            3 => command = Some(script.transfer(CommandKind::Read, run % 2 == 0, during)),
            4 => script.finish(during),
            5 => kernel = script.kernel("next", during),
            6 => drop(script.call(Api::Pacing, during, |_| {})),
            _ => script.end_frame(now),
        }
        if let Some(command) = command {
            let start = device_free.max(during.0) + delay;
            device_free = start + run;
            late.push((command, during.0, (start, device_free)));
        }
        for (command, submit, run) in late.drain(..if what == 8 { late.len() / 2 } else { 0 }) {
            match run.1 % 11 {
                0 => script.encoder.times(Times { command, stamps: Err(Missing::OutOfOrder) }),
                _ => script.ran(command, submit, run),
            }
        }
        pieces.push(script.encoder.take());
    }
    script.end_frame(now);
    pieces.push(script.encoder.take());
    pieces
}

fn watch(pieces: &[Vec<u8>], mut after_each: impl FnMut(&mut Capture)) -> Capture {
    let (mut decoder, mut capture) = (Decoder::default(), Capture::default());
    for piece in pieces {
        decoder.feed(piece, |record| capture.apply(record)).unwrap();
        after_each(&mut capture);
    }
    capture.close();
    capture
}

fn activity() -> impl Strategy<Value = Activity> {
    use Share::*;
    prop_oneof![
        prop::sample::select(&[Kernel, Upload, Download, Compile, Objects, Api, Idle, Source][..])
            .prop_map(Activity::Claim),
        prop::sample::select(&[Kernel, Upload, Download][..]).prop_map(Activity::Device),
        Just(Activity::Waiting),
        Just(Activity::Blind),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn the_sweep_agrees_with_judging_each_instant(
        items in prop::collection::vec((activity(), 0..60i64, -3..30i64), 0..14),
    ) {
        let mut ledger = Ledger::new(Span::new(10, 70));
        for &(activity, start, length) in &items { ledger.add(activity, Span::new(start, start + length)); }
        let mut expected = shares::Charges::default();
        for instant in 10..70 {
            let now: Vec<_> = items
                .iter()
                .filter(|(_, start, length)| (*start..start + length).contains(&instant))
                .map(|item| item.0)
                .collect();
            let waiting = now.contains(&Activity::Waiting);
            let claims = now.iter().filter_map(|activity| match *activity {
                Activity::Claim(share) | Activity::Device(share) => Some(share),
                Activity::Waiting => Some(Share::Sync),
                Activity::Blind => waiting.then_some(Share::Unknown),
            });
            expected.shares[claims.min().unwrap_or(Share::Host) as usize] += 1;
            expected.hidden +=
                Nanos::from(!waiting && now.iter().any(|activity| matches!(activity, Activity::Device(_))));
        }
        prop_assert_eq!(ledger.settle(), expected);
    }

    #[test]
    fn frames_tile_time_and_their_shares_and_counts_add_up(steps in steps()) {
        let capture = watch(&random_stream(&steps), |_| {});
        let mut start = 0;
        for frame in capture.frames() {
            prop_assert_eq!(std::mem::replace(&mut start, frame.span.end), frame.span.start);
            prop_assert_eq!(
                Share::ALL.iter().map(|&share| frame.share(share).unwrap_or(0)).sum::<Nanos>(),
                frame.wall()
            );
        }
        for (name, count) in COUNT_COLUMNS {
            prop_assert_eq!(
                capture.frames().iter().map(|frame| count(&frame.counts)).sum::<u64>(),
                count(&capture.totals),
                "{}",
                name
            );
        }
    }

    #[test]
    fn a_live_view_ends_up_equal_to_the_file(steps in steps()) {
        let pieces = random_stream(&steps);
        let (live, file) = (watch(&pieces, Capture::refresh), watch(&pieces, |_| {}));
        prop_assert_eq!(live.frames(), file.frames());
    }

    #[test]
    fn trimming_keeps_totals_exact(steps in steps()) {
        let pieces = random_stream(&steps);
        let trimmed = watch(&pieces, |capture| {
            capture.refresh();
            capture.trim_detail(2_000);
            capture.trim_frames(6);
        });
        let whole = watch(&pieces, |_| {});
        prop_assert_eq!((trimmed.totals, trimmed.frame_count()), (whole.totals, whole.frame_count()));
        prop_assert!(trimmed.detail_bytes() < 6_000);
    }

    #[test]
    fn the_index_finds_every_overlap(
        spans in prop::collection::vec((0..100i64, 1..40i64), 0..40),
        from in 0..100i64,
    ) {
        let mut index = index::IntervalIndex::default();
        for (n, &(start, length)) in spans.iter().enumerate() { index.insert(Span::new(start, start + length), n); }
        let found: Vec<_> =
            index.near(Span::new(from, from + 5)).iter().map(|interval| interval.item).collect();
        for (n, &(start, length)) in spans.iter().enumerate() {
            prop_assert!(found.contains(&n) || start >= from + 5 || start + length <= from);
        }
    }
}

#[test]
fn a_launch_keeps_its_kernel_and_which_buffers_it_may_change() {
    let mut script = Script::trace();
    let kernel = script.kernel("blur", (0, 0));
    let buffer =
        Object::Memory { kind: MemoryKind::Buffer, bytes: 8, backing: HostBacking::None, copied_in: false };
    let memory: Vec<_> = (0..20)
        .map(|n| MemoryUse { object: script.create(Api::CreateBuffer, (0, 0), buffer), written: n % 3 == 0 })
        .collect();
    let launch = Command { memory: memory[..].into(), ..Command::new(CommandKind::Kernel, script.queue) };
    let first = script.transfer(CommandKind::Write, false, (1, 2));
    let id = script.call(Api::EnqueueNDRangeKernel, (3, 4), |call| {
        (call.object, call.command) = (Some(kernel), Some(launch));
    });
    let capture = script.capture();

    let command = capture.commands.get(id.unwrap()).unwrap();
    assert_eq!((command.kernel(), command.bytes()), (Some(kernel), 0));
    assert_eq!(capture.text(command.kernel_name().unwrap()), "blur");
    assert_eq!(capture.commands.dependencies(command).collect::<Vec<_>>(), [first]);
    let kept: Vec<_> = capture.commands.memory(command).collect();
    assert_eq!(kept[..16], memory[..16]);
    // Past its bits, nothing is claimed to be read-only.
    assert!(
        kept[16..].iter().zip(&memory[16..]).all(|(kept, used)| kept.written && kept.object == used.object)
    );
}

#[test]
fn a_cpu_device_stages_nothing() {
    let mut script = Script::new();
    let device = script.encoder.device(&Device { kind: crate::record::DeviceKind::Cpu, ..Device::default() });
    script.queue = script.encoder.object(Object::Queue { device, out_of_order: false, label: None });
    let read = script.transfer(CommandKind::Read, true, (0, 1_000));
    script.ran(read, 1, (400, 412));
    script.end_frame(1_000);
    assert_eq!(shares(&script.capture().frames()[0]), [("download", 12), ("sync", 988)]);
}

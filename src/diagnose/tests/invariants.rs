//! What must hold for any traced program, on generated ones: loops in several threads and processes, with
//! costs in every nth frame, and with every way to wait.

use proptest::prelude::*;

use super::*;
use crate::capture::{Basis, Share, by_shape, frame_set, kernels};
use crate::diagnose::{Precedence, Side, compare, diagnose};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Waiting {
    Read,
    Finish,
    Callback,
    Polling,
    /// The loop only enqueues.
    AtTheEnd,
}

/// Times are in microseconds.
#[derive(Clone, Debug)]
struct Program {
    frames: Nanos,
    /// They run the loop side by side.
    threads: usize,
    /// They run it in turn.
    processes: u32,
    waiting: Waiting,
    launches: Nanos,
    kernel: Nanos,
    host: Nanos,
    /// Every nth frame builds its program again, for this long.
    rebuild: Option<(Nanos, Nanos)>,
    /// Each frame makes and releases a buffer.
    churns: bool,
}

fn programs() -> impl Strategy<Value = Program> {
    use Waiting::*;
    let shape = (
        1..40i64,
        1..4usize,
        1..3u32,
        prop::sample::select(&[Read, Finish, Callback, Polling, AtTheEnd][..]),
    );
    let costs =
        (1..4i64, 100..3_000i64, 0..3_000i64, prop::option::of((1..6i64, 100..9_000i64)), any::<bool>());
    (shape, costs).prop_map(
        |((frames, threads, processes, waiting), (launches, kernel, host, rebuild, churns))| Program {
            frames,
            threads,
            processes,
            waiting,
            launches,
            kernel,
            host,
            rebuild,
            churns,
        },
    )
}

/// A loop of one thread in one process, long enough to have steady frames.
fn plain_loops() -> impl Strategy<Value = Program> {
    programs().prop_map(|program| Program { frames: 61, threads: 1, processes: 1, rebuild: None, ..program })
}

/// One thread's loop.
struct Loop {
    thread: ThreadId,
    queue: ObjectId,
    kernel: ObjectId,
    now: Nanos,
    device_free: Nanos,
}

impl Loop {
    fn step(&mut self, length: Nanos) -> (Nanos, Nanos) {
        self.now += length;
        (self.now - length, self.now)
    }

    fn queue_for(&mut self, script: &mut Script, command: CommandId, length: Nanos) {
        let start = self.device_free.max(self.now);
        self.device_free = start + length;
        script.ran(command, self.now, (start, self.device_free));
    }

    fn transfer(&mut self, script: &mut Script, kind: CommandKind, blocking: bool) -> CommandId {
        let api = if kind == CommandKind::Write { Api::EnqueueWriteBuffer } else { Api::EnqueueReadBuffer };
        let command = Command { blocking, bytes: 100_000, ..Command::new(kind, self.queue) };
        let start = self.now;
        let end = if blocking { self.device_free.max(start + 2) + 22 } else { start + 2 };
        let id = script.call(api, (start, end), |call| call.command = Some(command)).unwrap();
        self.now += 2;
        self.queue_for(script, id, 20);
        self.now = end;
        id
    }

    fn frame(&mut self, script: &mut Script, program: &Program, number: Nanos) {
        (script.thread, script.queue) = (self.thread, self.queue);
        self.transfer(script, CommandKind::Write, false);
        if let Some((_, length)) = program.rebuild.filter(|(every, _)| number % every == 0) {
            self.kernel = script.kernel("blur", self.step(length));
        }
        let buffer = program.churns.then(|| script.create(Api::CreateBuffer, self.step(30), BUFFER));
        for n in 1..=program.launches {
            let shape = Some(Shape { dims: 2, global: [640 / n as u64, 480, 0], ..Shape::default() });
            let command = Command { shape, ..Command::new(CommandKind::Kernel, self.queue) };
            let id = script.call(Api::EnqueueNDRangeKernel, self.step(2), |call| {
                (call.object, call.command) = (Some(self.kernel), Some(command))
            });
            self.queue_for(script, id.unwrap(), program.kernel / n);
        }
        let read = self.transfer(script, CommandKind::Read, program.waiting == Waiting::Read);
        let left = self.device_free - self.now + 2;
        match program.waiting {
            Waiting::Read | Waiting::AtTheEnd => {}
            Waiting::Finish => script.finish(self.step(left)),
            Waiting::Callback => {
                script.call(Api::SetEventCallback, self.step(1), |call| call.waits_for.push(read));
                self.now += left;
            }
            Waiting::Polling => {
                for gap in [left / 2, left / 2, 0] {
                    script.call(Api::GetEventInfo, self.step(1), |call| call.waits_for.push(read));
                    self.now += gap;
                }
            }
        }
        script.call(Api::ReleaseEvent, self.step(1), |_| {});
        if let Some(buffer) = buffer {
            release(script, Api::ReleaseMemObject, self.step(30), buffer);
        }
        self.now += program.host;
    }
}

fn trace(program: &Program) -> Capture {
    let (mut script, mut now) = (Script::trace(), 10);
    for pid in 1..=program.processes {
        let mut loops = Vec::new();
        for _ in 0..program.threads {
            script.thread = script.encoder.thread(&Thread { pid, ..Thread::default() });
            let queue = Object::Queue { device: script.device, out_of_order: false, label: None };
            let queue = script.create(Api::CreateCommandQueue, (now, now + 500), queue);
            let kernel = script.kernel("blur", (now + 500, now + 20_000));
            loops.push(Loop { thread: script.thread, queue, kernel, now: now + 20_000, device_free: 0 });
        }
        for number in 0..program.frames {
            for one in &mut loops {
                one.frame(&mut script, program, number);
            }
        }
        for one in &mut loops {
            (script.thread, script.queue) = (one.thread, one.queue);
            script.finish(one.step((one.device_free - one.now).max(1)));
            now = now.max(one.now);
        }
    }
    script.capture()
}

/// How long one turn of a plain loop takes, by its construction.
fn true_frame(program: &Program) -> Nanos {
    let device = 40 + (1..=program.launches).map(|n| program.kernel / n).sum::<Nanos>();
    let host = program.host + if program.churns { 60 } else { 0 };
    US * if program.waiting == Waiting::AtTheEnd { device.max(host) } else { device + host }
}

proptest! {
    #![proptest_config(crate::capture::testing::seeded(13))]

    #[test]
    fn everything_shows_one_frame_time_and_it_agrees_with_the_rate(program in programs()) {
        let capture = trace(&program);
        let set = frame_set::frame_set(&capture, Span::ALL);
        let time = set.time().unwrap();
        prop_assert_eq!(diagnose(&capture, Scope::REPORT).frame_time, time);
        prop_assert_eq!(diagnose(&capture, Scope { most_calls: 50, ..Scope::REPORT }).frame_time, time);
        prop_assert_eq!(compare([Side::whole(&capture); 2]).unwrap().frame.before, time);
        prop_assert!((set.rate().unwrap() * time as f64 / 1e9 - 1.0).abs() < 1e-3);
        let shares: Nanos = Share::ALL.iter().filter_map(|&share| set.mean(|it| it.share(share))).sum();
        prop_assert!((time - shares).abs() <= Share::ALL.len() as Nanos);
    }

    #[test]
    fn no_price_exceeds_its_frame_and_no_parts_their_total(program in programs(), most_calls in 50..3_000usize) {
        let diagnosis = diagnose(&trace(&program), Scope { most_calls, ..Scope::REPORT });
        let mut billed = 0;
        for finding in &diagnosis.findings {
            let (cost, parts) = (finding.cost.stake().unwrap_or(0), finding.places.iter().filter_map(|it| it.time));
            prop_assert!(cost.max(finding.stake.unwrap_or(0)) <= diagnosis.frame_time, "{finding:?}");
            prop_assert!(parts.sum::<Nanos>() <= cost, "{finding:?}");
            billed += finding.cost.time().unwrap_or(0);
        }
        prop_assert!(billed <= diagnosis.frame_time + diagnosis.findings.len() as Nanos);
        let by_stake = diagnosis.findings.iter().filter(|it| it.precedence == Precedence::ByStake);
        prop_assert!(by_stake.map(|it| it.stake.unwrap_or(0)).rev().is_sorted());
    }

    #[test]
    fn a_loop_has_its_frames_and_less_than_three_turns_are_a_run(program in programs()) {
        let capture = trace(&program);
        let turns = program.frames * program.threads as Nanos * Nanos::from(program.processes);
        // Threads that each take one turn are no loop, and may be read either way.
        prop_assume!(program.frames > 1 || turns < 3);
        let expected = if turns >= 3 { (turns, Basis::Frames) } else { (1, Basis::Run) };
        prop_assert_eq!((capture.frame_count().into(), frame_set::frame_set(&capture, Span::ALL).basis), expected);
    }

    #[test]
    fn a_frame_takes_its_true_time_however_the_loop_waits(program in plain_loops()) {
        let capture = trace(&program);
        let (set, truth) = (frame_set::frame_set(&capture, Span::ALL), true_frame(&program));
        prop_assert!((set.time().unwrap() - truth).abs() <= 30 * US + truth / 50, "{:?}", set.time());
        if program.waiting == Waiting::AtTheEnd {
            // Each frame, and not only their mean.
            let median = crate::capture::Stats::median_of(set.frames().map(|frame| frame.wall())).unwrap();
            prop_assert!((median - truth).abs() <= 30 * US);
        }
    }

    #[test]
    fn a_wait_by_callback_or_polling_is_no_host_work(program in plain_loops()) {
        prop_assume!(program.waiting != Waiting::AtTheEnd);
        let capture = trace(&Program { host: program.kernel / 4, ..program.clone() });
        let set = frame_set::frame_set(&capture, Span::ALL);
        prop_assert!(set.mean(|frame| frame.hidden()).unwrap() <= 50 * US);
        prop_assert_eq!(rule(&findings(&capture, Scope::REPORT), "host-bound"), None);
    }

    #[test]
    fn a_cost_in_every_nth_frame_counts(program in plain_loops(), every in 2..6i64) {
        prop_assume!(program.waiting != Waiting::AtTheEnd);
        let length = true_frame(&program) / US * every;
        let captures = [None, Some((every, length))].map(|rebuild| trace(&Program { rebuild, ..program.clone() }));
        let percent = compare(captures.each_ref().map(Side::whole)).unwrap().frame.percent().unwrap();
        prop_assert!((80.0..115.0).contains(&percent), "{percent}");
        let cost = rule(&findings(&captures[1], Scope::REPORT), "rebuild").unwrap().1.time().unwrap();
        prop_assert!((cost - true_frame(&program)).abs() <= true_frame(&program) / 4);
    }

    #[test]
    fn the_kernel_table_keeps_shapes_apart(program in programs()) {
        let capture = trace(&program);
        let kernels = kernels::kernel_table(&capture, Span::ALL);
        let (total, shapes) = (kernels[0].times.unwrap().total, by_shape(kernels));
        prop_assert_eq!((shapes.len() as Nanos, shapes[0].shape.unwrap().global[0]), (program.launches, 640));
        prop_assert_eq!(shapes.iter().map(|row| row.times.unwrap().total).sum::<Nanos>(), total);
    }
}

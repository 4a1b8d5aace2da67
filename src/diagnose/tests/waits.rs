//! Rules on waits and transfers.

use super::*;

#[test]
fn a_round_trip_inside_one_opencv_call_is_not_the_users_problem() {
    let mut script = Script::trace();
    let site = script.encoder.site(&Site { function: "cv2.GaussianBlur".into(), ..Site::default() });
    script.site = Some(site);
    let kernel = script.kernel("blur", (0, 0));
    for at in (0..12).map(|n| n * FRAME) {
        transfer(&mut script, CommandKind::Read, (at + 10, at + 300), (at + 20, at + 290), |call| {
            call.content = Some(1)
        });
        transfer(&mut script, CommandKind::Write, (at + 300, at + 600), (at + 310, at + 590), |call| {
            call.content = Some(1)
        });
        run(&mut script, kernel, at + 600, 100);
        script.encoder.invocation(Invocation {
            thread: script.thread,
            site,
            span: Span::new(at * US, (at + 700) * US),
        });
    }
    let mut capture = script.capture();
    capture.set_frame_on("call:clEnqueueReadBuffer".parse().unwrap());
    let found = findings(&capture, Scope::REPORT);
    assert_eq!(rule(&found, "round-trip"), Some((Severity::Note, Cost::AtMost(590 * US))));
    assert!(found.iter().any(|finding| finding.fix.contains("cannot be removed")));
}

#[test]
fn advice_follows_who_made_the_calls_not_what_the_program_has_loaded() {
    let waiting_in = |function: &str| {
        let mut script = Script::trace();
        script.encoder.site(&Site { function: "cv::imread".into(), ..Site::default() });
        script.site = Some(script.encoder.site(&Site { function: function.into(), ..Site::default() }));
        let kernel = script.kernel("blur", (0, 0));
        for at in (0..12).map(|n| n * FRAME) {
            script.call(Api::Flush, (at, at), |_| {});
            for start in [at, at + 300, at + 600] {
                run(&mut script, kernel, start, 200);
                script.finish((start + 2, start + 300));
            }
        }
        let mut capture = script.capture();
        capture.set_frame_on("call:clFlush".parse().unwrap());
        findings(&capture, Scope::REPORT).into_iter().find(|finding| finding.rule == "sync-per-op").unwrap()
    };
    let (own, opencvs) = (waiting_in("clFinish"), waiting_in("cv::Canny"));
    assert!(own.severity == Severity::Problem && own.fix.starts_with("Queue the whole chain"), "{own:?}");
    assert!(opencvs.severity == Severity::Note && opencvs.fix.contains("cannot be removed"), "{opencvs:?}");
}

#[test]
fn waits_between_kernels_cost_the_idle_time_after_them() {
    let found = diagnose(|script, kernel, at| {
        for start in [at, at + 300, at + 600] {
            run(script, kernel, start, 200);
            script.finish((start + 2, start + 300));
        }
    });
    assert_eq!(rule(&found, "sync-per-op"), Some((Severity::Problem, Cost::Measured(200 * US))));
}

#[test]
fn a_long_wait_costs_the_lead_that_would_have_hidden_later_launches() {
    let with_first_kernel = |length: Nanos| {
        let found = diagnose(|script, kernel, at| {
            run(script, kernel, at, length);
            script.finish((at + 2, at + 10 + length));
            // The host takes 100 µs to prepare each of these, and waits only 20 for it.
            for start in [110, 232, 354].map(|start| at + length + start) {
                run(script, kernel, start, 12);
                script.finish((start + 2, start + 22));
            }
        });
        rule(&found, "sync-per-op").unwrap().1
    };
    assert_eq!(with_first_kernel(500), Cost::Measured(3 * 110 * US));
    assert_eq!(with_first_kernel(12), Cost::Measured(3 * 20 * US));
}

#[test]
fn a_round_trip_through_maps_includes_the_hosts_copy() {
    let mut buffers = None;
    let found = diagnose(|script, kernel, at| {
        let [from, to] = *buffers.get_or_insert_with(|| [(); 2].map(|()| script.encoder.object(BUFFER)));
        run(script, kernel, at, 90);
        for (api, kind, object, start) in [
            (Api::EnqueueMapBuffer, CommandKind::MapRead, from, at + 100),
            // The 100 µs before this are the program's own.
            (Api::EnqueueMapBuffer, CommandKind::MapWrite, to, at + 210),
            (Api::EnqueueUnmapMemObject, CommandKind::UnmapWritten, to, at + 520),
        ] {
            let (memory, blocking) =
                (smallvec![MemoryUse { object, written: object == to }], api == Api::EnqueueMapBuffer);
            let command = Command { memory, blocking, bytes: 4_096, ..Command::new(kind, script.queue) };
            let id = script.call(api, (start, start + 10), |call| {
                (call.command, call.content) = (Some(command), Some(1))
            });
            script.ran(id.unwrap(), start, (start, start + 10));
        }
        run(script, kernel, at + 530, 90);
        script.finish((at + 532, at + 640));
    });
    assert_eq!(
        rule(&found, "round-trip"),
        Some((Severity::Problem, Cost::Estimated((3 * 10 + 300 + 10) * US)))
    );
}

#[test]
fn a_round_trip_needs_the_same_bytes() {
    let uploading = |content| {
        diagnose(|script, kernel, at| {
            run(script, kernel, at, 190);
            transfer(script, CommandKind::Read, (at + 2, at + 300), (at + 210, at + 290), |call| {
                call.content = Some(1)
            });
            transfer(script, CommandKind::Write, (at + 400, at + 500), (at + 410, at + 490), |call| {
                call.content = Some(content)
            });
            run(script, kernel, at + 500, 190);
            script.finish((at + 502, at + 710));
        })
    };
    assert_eq!(rule(&uploading(1), "round-trip"), Some((Severity::Problem, Cost::Measured(210 * US))));
    assert_eq!([rule(&uploading(2), "round-trip"), rule(&uploading(2), "sync-per-op")], [None, None]);
}

#[test]
fn a_read_that_waits_for_a_kernel_is_explained_and_bills_nothing() {
    let reading_after = |length: Nanos| {
        diagnose(|script, kernel, at| {
            run(script, kernel, at, length);
            transfer(script, CommandKind::Read, (at + 2, at + 990), (at + 20 + length, at + 980), |_| {});
        })
    };
    let found = reading_after(900);
    assert_eq!(rule(&found, "hidden-wait"), Some((Severity::Note, Cost::Nothing)));
    assert!(found.iter().any(|finding| finding.summary.contains("waits for the kernel `blur`")));
    assert_eq!([rule(&found, "transfer-bound"), rule(&reading_after(50), "hidden-wait")], [None, None]);
    assert!(rule(&reading_after(50), "transfer-bound").is_some());
}

#[test]
fn transfers_are_judged_by_their_memory_and_their_overlap() {
    let taking_turns = |pinned| {
        diagnose(|script, kernel, at| {
            let pin = |call: &mut Call| call.command.iter_mut().for_each(|command| command.pinned = pinned);
            transfer(script, CommandKind::Write, (at, at + 250), (at, at + 250), pin);
            run(script, kernel, at + 250, 400);
            transfer(script, CommandKind::Read, (at + 252, at + 910), (at + 660, at + 910), pin);
        })
    };
    let pageable = taking_turns(false);
    assert!(
        pageable
            .iter()
            .any(|finding| finding.rule == "slow-transfer" && finding.summary.contains("4.0 GB/s up"))
    );
    assert_eq!(rule(&pageable, "no-overlap"), Some((Severity::Note, Cost::AtMost(500 * US))));
    assert_eq!(rule(&taking_turns(true), "slow-transfer"), None);

    let mut side_queue = None;
    let overlapping = diagnose(|script, kernel, at| {
        run(script, kernel, at, 600);
        let queue = Object::Queue { device: script.device, out_of_order: false, label: None };
        let side = *side_queue.get_or_insert_with(|| script.encoder.object(queue));
        let main = std::mem::replace(&mut script.queue, side);
        transfer(script, CommandKind::Write, (at + 2, at + 900), (at + 300, at + 900), |_| {});
        script.queue = main;
    });
    assert_eq!(rule(&overlapping, "no-overlap"), None);
}

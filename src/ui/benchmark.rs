//! What a capture of ten million spans costs to open, to hold and to draw:
//!
//!     cargo test --release --bin clscope ui::benchmark -- --ignored --nocapture --test-threads 1

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use eframe::egui::{Context, Pos2, RawInput, Rect, vec2};

use super::prefs::{Places, Prefs};
use super::purpose::Purpose;
use super::testing::sample_stream;
use super::{App, Start, format};
use crate::capture::testing::Script;
use crate::record::{
    Api, Command, CommandKind, End, HostBacking, MemoryKind, MemoryUse, Nanos, Object, Shape, Site, Span,
};

/// A span is a call on the host or a command's run on the device.
const SPANS: u64 = 10_000_000;
const LAUNCHES_PER_FRAME: usize = 20;
const REPAINTS_PER_ZOOM: Nanos = 41;

/// A traced program that uploads, launches and reads back, and sets this many arguments for each launch.
fn write_capture(path: &Path, arguments: usize) -> u64 {
    let (mut script, mut file) = (Script::trace(), std::fs::File::create(path).unwrap());
    let kernels = ["blur", "erode", "threshold", "sobel"].map(|name| {
        (script.kernel(name, (0, 0)), script.encoder.site(&Site { function: name.into(), ..Site::default() }))
    });
    let buffer = Object::Memory {
        kind: MemoryKind::Buffer,
        bytes: 1_000,
        backing: HostBacking::None,
        copied_in: false,
    };
    let memory = [false, true]
        .map(|written| MemoryUse { object: script.create(Api::CreateBuffer, (0, 0), buffer), written });
    let shape = Some(Shape { dims: 2, global: [640, 480, 0], local: [32, 8, 0], offset: [0; 3] });
    let launch = Command {
        shape,
        memory: memory.into_iter().collect(),
        ..Command::new(CommandKind::Kernel, script.queue)
    };
    let (mut now, mut spans, mut seed) = (0, 0, 1_u32);
    while spans < SPANS {
        let write = script.transfer(CommandKind::Write, false, (now, now + 5));
        let mut device = now + 300;
        script.ran(write, now + 2, (now + 10, device));
        now += 10;
        for &(kernel, site) in kernels.iter().cycle().take(LAUNCHES_PER_FRAME) {
            script.site = Some(site);
            for _ in 0..arguments {
                script.call(Api::SetKernelArg, (now, now + 1), |_| {});
                now += 2;
            }
            let command = script.call(Api::EnqueueNDRangeKernel, (now, now + 8), |call| {
                (call.object, call.command) = (Some(kernel), Some(launch.clone()));
            });
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let end = device + 400 + Nanos::from(seed >> 24) * 4;
            script.ran(command.unwrap(), now + 4, (device + 5, end));
            (now, device) = (now + 10, end);
        }
        script.site = None;
        let read = script.transfer(CommandKind::Read, true, (now, device + 320));
        script.ran(read, now + 2, (device + 5, device + 300));
        now = device + 12_000;
        spans += (4 + LAUNCHES_PER_FRAME * (2 + arguments)) as u64;
        file.write_all(&script.encoder.take()).unwrap();
    }
    script.encoder.end(&End::default());
    file.write_all(&script.encoder.take()).unwrap();
    spans
}

fn resident_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() * 1_024
}

/// Unlike the wall clock, this does not count the time that other programs take.
fn cpu_time(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    assert_eq!(unsafe { libc::clock_gettime(clock, &mut time) }, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Layout and tessellation of the whole window at 1920x1080.
fn repaint(ctx: &Context, app: &mut App) -> Duration {
    let input = RawInput {
        screen_rect: Some(Rect::from_min_size(Pos2::ZERO, vec2(1920.0, 1080.0))),
        ..RawInput::default()
    };
    let started = cpu_time(libc::CLOCK_THREAD_CPUTIME_ID);
    let mut output = ctx.run_ui(input, |ui| app.show(ui));
    assert!(!ctx.tessellate(std::mem::take(&mut output.shapes), output.pixels_per_point).is_empty());
    output.textures_delta.clear();
    cpu_time(libc::CLOCK_THREAD_CPUTIME_ID) - started
}

fn finish_opening(ctx: &Context, app: &mut App) {
    while !app.jobs.is_empty() {
        std::thread::sleep(Duration::from_millis(20));
        repaint(ctx, app);
    }
    repaint(ctx, app);
}

fn measure(arguments: usize) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.clscope");
    let spans = write_capture(&path, arguments);
    let places = Places { prefs: folder.path().join("window.json"), spools: folder.path().join("spools") };
    // A small capture comes first, so that the window's own memory is not counted.
    let (ctx, small) = (Context::default(), folder.path().join("small.clscope"));
    std::fs::write(&small, sample_stream()).unwrap();
    let mut app = App::new(&ctx, places, Prefs::default(), Start::Capture(small));
    finish_opening(&ctx, &mut app);

    let (before, started) = (resident_bytes(), Instant::now());
    let cpu_before = cpu_time(libc::CLOCK_PROCESS_CPUTIME_ID);
    app.use_path(Purpose::Open, path);
    finish_opening(&ctx, &mut app);
    let (opening, held) = (started.elapsed(), resident_bytes().saturating_sub(before));
    let cpu = cpu_time(libc::CLOCK_PROCESS_CPUTIME_ID) - cpu_before;
    let end = app.session.store.read().capture.now;
    assert!(app.notices.is_empty() && app.session.store.read().capture.frames().len() > 10_000);
    println!(
        "\n{spans} spans over {}: opened in {opening:.2?} ({cpu:.2?} of CPU), {} bytes a span",
        format::time(end),
        held / spans
    );

    // The plot's columns and the findings are worked out once, in the background.
    for _ in 0..100 {
        std::thread::sleep(Duration::from_millis(30));
        repaint(&ctx, &mut app);
    }
    for length in
        std::iter::successors(Some(end), |length| Some(length / 4)).take_while(|&length| length > 100)
    {
        // Each repaint looks somewhere else, so that little is in the processor's cache or the text cache.
        let mut times: Vec<_> = (0..REPAINTS_PER_ZOOM)
            .map(|step| {
                let start = (end - length) / REPAINTS_PER_ZOOM * step;
                app.views.focus.look_at(Span::new(start, start + length));
                repaint(&ctx, &mut app)
            })
            .collect();
        times.sort();
        println!(
            "{:>10} in view: median {:.2?}, p90 {:.2?}",
            format::time(length),
            times[times.len() / 2],
            times[times.len() * 9 / 10]
        );
    }
}

#[test]
#[ignore = "a benchmark"]
fn launches_that_set_four_arguments() {
    measure(4);
}

#[test]
#[ignore = "a benchmark"]
fn nothing_but_launches() {
    measure(0);
}

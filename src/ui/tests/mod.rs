//! The whole window, driven as a user would, without a display or a worker.

mod answers;
mod canvas;
mod imports;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod pictures;
mod views;
mod window;

use std::path::PathBuf;
use std::time::Duration;

use eframe::egui::{Event, Key, Modifiers, MouseWheelUnit, OutputCommand, TouchPhase, vec2};
use egui_kittest::kittest::Queryable;

use self::window::Window;
use super::Action;
use super::focus::Selection;
use super::notices::Notice;
use super::panes::{GROUPS, Tab};
use super::purpose::Purpose;
use super::session::{Session, Spool};
use super::testing::{sample_stream, sample_trace, sleepy_trace};

#[test]
fn clicking_a_frame_shows_it_on_the_timeline_and_in_the_details() {
    let mut window = Window::new();
    window.drag(&[window.in_plot(17.0)]);
    assert_eq!(window.focus().selection, Some(Selection::Frame(17)));
    assert!(window.shows("kernel: 3.20 ms") && window.shows("upload: 110 µs"));
    let view = window.focus().view;
    let frame = window.app().session.store.read().capture.frame(17).unwrap().span;
    assert!(view.hull(frame) == view && view.duration() < 2 * frame.duration());

    window.click("Timeline");
    window.click("Commands");
    window.wait_for("3 commands");
    window.harness.query_all_by_label("Copy").next().unwrap().click();
    window.harness.step();
    let copied = window.harness.output().platform_output.commands.iter().find_map(|command| match command {
        OutputCommand::CopyText(text) => Some(text.clone()),
        _ => None,
    });
    assert!(copied.unwrap().contains("blur\t3000000\t40000\t40000\t190000\t3190000\t20000\tgaussian\n"));
}

#[test]
fn a_command_leads_to_its_times_and_to_the_wait_that_it_held_up() {
    let mut window = Window::new();
    window.drag(&[window.in_plot(3.0)]);
    window.click("Slowest");
    assert_eq!(window.focus().selection, Some(Selection::Frame(17)), "warm-up is not the slowest");
    let lanes = window.rect("Timeline lanes");
    // Under the ruler, the frames, the ops, the calls and the device's own row.
    window.drag(&[lanes.center_top() + vec2(0.0, 165.0)]);
    assert!(window.shows("160 µs after the call began") && window.shows("32x8"));
    window.click("clFinish, 3.35 ms");
    assert!(window.shows("Waited for") && window.shows("erode, 200 µs"));
}

#[test]
fn the_wheel_zooms_at_the_pointer_and_keys_step_through_frames() {
    let mut window = Window::new();
    window.press(Modifiers::NONE, Key::Home);
    let (whole, lanes) = (window.focus().view, window.rect("Timeline lanes"));
    window.harness.hover_at(lanes.lerp_inside([0.75, 0.9]));
    window.harness.event(Event::MouseWheel {
        unit: MouseWheelUnit::Point,
        delta: vec2(0.0, 400.0),
        phase: TouchPhase::Move,
        source: eframe::egui::MouseWheelSource::Wheel,
        modifiers: Modifiers::NONE,
    });
    window.harness.run_steps(20);
    let view = window.focus().view;
    let pointed = |view: crate::record::Span| view.start + view.duration() * 3 / 4;
    assert!(view.duration() < whole.duration() / 4 && (pointed(view) - pointed(whole)).abs() < 1_000);

    window.drag(&[window.in_plot(3.0)]);
    window.press(Modifiers::NONE, Key::M);
    window.press(Modifiers::NONE, Key::ArrowRight);
    assert_eq!(window.focus().selection, Some(Selection::Frame(18)));
}

#[test]
fn a_dragged_range_limits_tables_and_exports() {
    let mut window = Window::new();
    window.click("Costs");
    window.click("Kernels");
    window.wait_for("1 kernel");
    assert!(window.shows("Frames 30–39, the latest settings"));
    window.drag(&[10.0, 15.0, 22.0].map(|frame| window.in_plot(frame)));
    window.wait_for("2 kernels");
    assert_eq!(window.harness.query_all_by_label("13").count(), 2, "each kernel ran in 13 frames");

    let path = window.file("range");
    window.save(Purpose::Export(crate::export::Kind::FramesCsv), &path);
    let csv = std::fs::read_to_string(window.file("range.csv")).unwrap();
    let frames: Vec<u32> =
        csv.lines().skip(1).map(|row| row.split(',').next().unwrap().parse().unwrap()).collect();
    assert_eq!(frames, Vec::from_iter(10..=22));
}

#[test]
fn a_search_and_a_histogram_bar_lead_to_their_calls() {
    let mut window = Window::new();
    window.press(Modifiers::COMMAND, Key::F);
    window.enter("EROD");
    window.wait_for("30 matches");
    window.wait_for("Ran for");

    window.drag(&[window.in_plot(3.0)]);
    window.click("Costs");
    window.click("Kernels");
    window.wait_for("Histogram of times");
    window.drag(&[window.rect("Histogram of times").lerp_inside([0.975, 0.9])]);
    window.wait_for("1 match");
    window.wait_for("frame 17");
}

/// Something that a tab shows of the sample. A new tab cannot be left out here.
fn sign_of(tab: Tab) -> &'static str {
    match tab {
        Tab::Overview => "Slowest",
        Tab::Timeline => "Timeline lanes",
        Tab::Commands => "commands",
        Tab::Kernels => "blur",
        Tab::Calls => "clFinish",
        Tab::Lines => "gaussian",
        Tab::Objects => "2 rows",
        Tab::Compare => "Median launch of",
        Tab::Experiments => "No experiments here",
        Tab::Log => "Nothing to tell",
        Tab::Editor => "No editor here",
    }
}

#[test]
fn every_tab_and_menu_draws_in_both_themes() {
    for theme in ["Light", "Dark"] {
        let mut window = Window::new();
        window.click("View");
        window.click(theme);
        assert_eq!(window.harness.ctx.global_style().visuals.dark_mode, theme == "Dark");
        window.press(Modifiers::NONE, Key::Escape);
        for group in &GROUPS {
            for &tab in group.tabs {
                if tab == Tab::Editor {
                    // A capture has no button for it.
                    window.app().apply(Action::ShowTab(tab));
                } else {
                    window.click(group.name);
                }
                if group.tabs.len() > 1 {
                    // A pipeline's lines are its ops.
                    window.click(if tab == Tab::Lines { "Ops" } else { tab.words().0 });
                }
                window.wait_for(sign_of(tab));
                assert_eq!(window.app().prefs.tab, tab);
                if tab == Tab::Objects {
                    window.click("Programs");
                    window.wait_for("first use");
                }
            }
        }
        window.press(Modifiers::NONE, Key::F1);
        assert!(window.shows("Zoom at the pointer"));
    }
}

#[test]
fn bad_files_get_a_message_and_the_recording_stays() {
    let mut window = Window::new();
    std::fs::write(window.file("notes.clscope"), "hello").unwrap();
    for (name, expected) in [("notes.clscope", "not a clscope capture"), ("gone.png", "There is no file")] {
        window.press(Modifiers::COMMAND, Key::L);
        window.enter(window.file(name).to_str().unwrap());
        window.wait_for(expected);
    }
    let export = Purpose::Export(crate::export::Kind::EventsCsv);
    window.save(export.clone(), &window.file("gone/events.csv"));
    assert!(window.shows("Cannot write"));
    window.save(export, &window.file("sample.clscope"));
    assert!(window.shows("is the open capture") && window.shows("40 frames"));
}

#[test]
fn a_piped_stream_is_shown_and_saved_byte_for_byte() {
    let mut window = Window::new();
    let (ctx, spools) = (window.harness.ctx.clone(), window.file("spools"));
    window.app().replace_session(Session::stream(&ctx, &spools, std::io::Cursor::new(sample_stream())));
    window.until("the stream's end", |window| !window.app().session.is_live());
    window.save(Purpose::SaveCapture, &window.file("copy.clscope"));
    assert!(
        window.shows("40 frames") && std::fs::read(window.file("copy.clscope")).unwrap() == sample_stream()
    );

    window.app().replace_session(Session::stream(&ctx, &spools, &b"bash: clscope: command not found"[..]));
    window.wait_for("not a clscope capture");
    window.click("Open");
    window.click("Standard input, 40 frames");
    window.wait_for("Frames 30–39, the latest settings");
}

#[test]
fn a_trace_shows_its_lines_and_can_be_cut_anew() {
    let mut window = Window::on(|folder| {
        std::fs::write(folder.path().join("app.py"), "import cv2\nflow()\nmean()\n").unwrap();
        sample_trace(&folder.path().join("app.py"))
    });
    assert!(window.shows("All 12 frames"));
    window.click("Costs");
    window.wait_for("cv2.mean");
    assert_eq!(
        window.harness.query_all_by_label("app.py:2").count(),
        2,
        "its own row, and the one that waits for it"
    );
    window.until("the source", |window| window.harness.query_by_label("app.py").is_some());

    window.click("Start at");
    window.click("kernel:step");
    window.wait_for("each launch of step");
    assert!(window.app().session.store.read().capture.frames().len() >= 24);
}

#[test]
fn a_trace_that_mostly_sleeps_opens_its_lines_on_the_hosts() {
    let mut window = Window::on(|_| sleepy_trace());
    window.click("Costs");
    window.wait_for("usleep → nanosleep");
    assert!(window.shows("app.c:11") && window.shows("sleep"));
    window.click("OpenCL calls");
    window.wait_for("No places");
}

#[test]
fn a_window_with_nothing_new_stops_repainting() {
    let mut window = Window::new();
    window.wait_for("frames after warm-up");
    window.until("rest", |window| {
        window.harness.output().viewport_output.values().all(|output| output.repaint_delay == Duration::MAX)
    });
}

#[test]
fn a_finding_leads_to_its_evidence() {
    let mut window = Window::new();
    window.click("Log");
    window.click("Finding kernel-bound");
    window.wait_for(" matches");
    window.wait_for("Ran for");
    assert!(window.shows("Timeline lanes") && window.shows("Fix: "));
}

#[test]
fn compare_follows_the_last_change_and_takes_another_capture() {
    let mut window = Window::new();
    window.click("Changes");
    window.wait_for("1.09 ms → 800 µs");
    assert!(window.shows("faster by 0.286"));
    let other = window.file("sample.clscope");
    window.save(Purpose::Compare { side: 0, name: None }, &other);
    window.wait_for("800 µs → 800 µs");
    assert!(window.shows("no difference") && !window.shows("faster"));
}

#[test]
fn a_dropped_file_is_opened() {
    #[derive(Debug)]
    struct Dropped(PathBuf);

    impl eframe::egui::DroppedFile for Dropped {
        fn path(&self) -> &std::path::Path {
            &self.0
        }

        fn bytes(&self) -> Result<Vec<u8>, String> {
            std::fs::read(&self.0).map_err(|error| error.to_string())
        }
    }

    let mut window = Window::new();
    let path = window.file("dropped.clscope");
    std::fs::write(&path, sample_stream()).unwrap();
    window.harness.input_mut().dropped_files.push(std::sync::Arc::new(Dropped(path)));
    window.until("the dropped capture", |window| window.app().session.name() == "dropped.clscope");
    assert!(window.shows("40 frames"));
}

#[test]
fn a_traced_kernels_source_opens_from_its_span() {
    let mut window = Window::on(|_| include_bytes!("../../../tests/formats/1/trace.clscope").to_vec());
    window.press(Modifiers::COMMAND, Key::F);
    window.enter("add");
    window.click("Show source");
    window.wait_for("Source of program");
    assert!(window.shows("Options: -D UNUSED=1") && window.shows("Line 1: kernel void add("));
    window.harness.query_all_by_label("Copy").last().unwrap().click_accesskit();
    window.harness.step();
    let commands = &window.harness.output().platform_output.commands;
    assert!(matches!(&commands[..], [OutputCommand::CopyText(text)] if text.starts_with("kernel void add(")));
}

#[test]
fn a_recording_that_a_crash_left_behind_is_recovered() {
    let mut window = Window::new();
    let (spools, stream) = (window.file("spools"), sample_stream());
    std::fs::create_dir(&spools).unwrap();
    std::fs::write(spools.join("unsaved-1.clscope"), &stream[..stream.len() / 2]).unwrap();
    window.app().notices.push(Notice::orphan(Spool::orphan(&spools).unwrap()));
    window.click("Recover");
    window.wait_for("Cut off");
    assert_eq!(window.app().session.name(), "Recovered recording");
    assert!((10..40).contains(&window.app().session.store.read().capture.frames().len()));
}

#[test]
fn the_tabs_take_the_room_and_give_it_back() {
    let mut window = Window::new();
    window.click("Timeline");
    let (usual, layout) = (window.rect("Timeline lanes"), window.app().prefs.layout);
    window.press(Modifiers::NONE, Key::Z);
    assert!(window.rect("Timeline lanes").height() > usual.height() + 100.0);
    window.click("Enlarge the tabs, or go back (Z)");
    assert_eq!((window.rect("Timeline lanes"), window.app().prefs.layout), (usual, layout));
}

//! The pipeline's controls, each on its own.

use eframe::egui::{Event, Key, Modifiers, Ui};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;

use super::ops::OpsPanel;
use super::strategy::StrategyPanel;
use super::{devices, sources};
use crate::engine::{Inventory, Settings, Strategy};
use crate::ops::KINDS;
use crate::record::{Device, DeviceKind};
use crate::source::{CameraFormat, CameraInfo, CameraPixels};
use crate::ui::background::Survey;
use crate::ui::{Action, theme};

type Panel = Harness<'static, Settings>;

fn panel(mut show: impl FnMut(&mut Ui, &mut Settings) + 'static) -> Panel {
    let builder =
        Harness::builder().with_size([700.0, 2_400.0]).with_context_setup(theme::install).with_max_steps(50);
    builder.build_ui_state(move |ui, settings| show(ui, settings), Settings::default())
}

fn click(panel: &mut Panel, label: &str) {
    // Lists of devices and cameras come from a thread.
    let has_come = (0..10_000).any(|_| {
        panel.step();
        std::thread::sleep(std::time::Duration::from_millis(1));
        panel.query_all_by_label_contains(label).next().is_some()
    });
    assert!(has_come, "{label}");
    panel.run_steps(2);
    panel
        .query_all_by_label(label)
        .last()
        .unwrap_or_else(|| panel.get_by_label_contains(label))
        .click_accesskit();
    panel.run_steps(3);
}

fn enter(panel: &mut Panel, text: &str) {
    panel.key_press_modifiers(Modifiers::COMMAND, Key::A);
    panel.event(Event::Text(text.into()));
    panel.key_press(Key::Enter);
    panel.run_steps(3);
}

#[test]
fn ops_are_added_moved_tuned_and_removed() {
    let mut ops = OpsPanel::default();
    let mut panel = panel(move |ui, settings| {
        ops.show(ui, &mut settings.ops, &[], &mut |_, _, _| None);
    });
    for label in ["Add op", "Add threshold", "Move threshold up", "Remove gray"] {
        click(&mut panel, label);
    }
    for (field, value) in [("gaussian size", "9"), ("dilate anchor x", "7")] {
        panel.get_by_label(field).focus();
        panel.run_steps(2);
        enter(&mut panel, value);
    }
    assert_eq!(panel.state().ops.to_string(), "gaussian:size=9,threshold,dilate:shape=ellipse:size=5");
    panel.get_by_label_contains("inside the 5x5 element");
}

#[test]
fn showing_an_op_changes_none_of_its_parameters() {
    let mut ops = OpsPanel::default();
    let mut panel = panel(move |ui, settings| {
        ops.show(ui, &mut settings.ops, &[], &mut |_, _, _| None);
    });
    let all = KINDS.iter().map(|kind| kind.name).collect::<Vec<_>>().join(",");
    panel.state_mut().ops = all.parse().unwrap();
    panel.run_steps(3);
    assert_eq!(panel.state().ops.to_string(), all);
}

#[test]
fn presets_and_switches_set_the_strategy() {
    let mut switches = StrategyPanel::default();
    let mut panel = panel(move |ui, settings| switches.show(ui, &mut settings.strategy, Some(false)));
    click(&mut panel, "opencv");
    assert_eq!(panel.state().strategy.preset_name(), Some("opencv"));
    for label in ["tuned", "round-trip", "local", "other size…"] {
        click(&mut panel, label);
    }
    enter(&mut panel, "4 by 4");
    panel.get_by_label_contains("is not a value");
    enter(&mut panel, "4x2");
    assert_eq!(panel.state().strategy, "residency=round-trip,local=4x2".parse::<Strategy>().unwrap());
    panel.get_by_value("pipelined → per-op");
}

#[test]
fn twin_devices_can_be_told_apart() {
    let mut found = Survey::new(|| {
        let twin = Device { name: "Twin".into(), kind: DeviceKind::Gpu, ..Device::default() };
        let devices =
            vec![Device { driver: "A".into(), ..twin.clone() }, Device { driver: "B".into(), ..twin }];
        Ok(Inventory { devices, problems: vec!["Platform X failed.".into()], advice: None })
    });
    let mut panel = panel(move |ui, settings| {
        found.poll();
        devices::menu(ui, &mut found, &mut settings.device);
    });
    for label in ["Device", "Rescan devices", "driver B"] {
        click(&mut panel, label);
    }
    assert_eq!(panel.state().device.as_deref(), Some("1"));
    click(&mut panel, "Device");
    panel.get_by_label("Platform X failed.");
    click(&mut panel, "CPU reference");
    assert_eq!(panel.state().device.as_deref(), Some("reference"));
}

#[test]
fn scenes_and_camera_formats_can_be_picked() {
    let mut cameras = Survey::new(|| {
        use CameraPixels::{Mjpeg, Nv12};
        let modes = [(640, Nv12, 30), (640, Nv12, 15), (640, Mjpeg, 60), (1280, Nv12, 10), (1280, Mjpeg, 30)];
        let formats = modes
            .map(|(width, pixels, fps)| CameraFormat { width, height: 360, pixels, fps: Some(fps) })
            .into();
        Ok(vec![CameraInfo { index: 2, name: "Test camera".into(), formats, problem: None }])
    });
    let mut panel = panel(move |ui, settings| {
        let mut actions = Vec::new();
        cameras.poll();
        sources::menu(ui, &mut cameras, settings, &mut true, &mut actions);
        if let Some(Action::UseSource(source)) = actions.pop() {
            settings.source = source;
        }
    });
    for label in ["Source", "1080p", "yuyv"] {
        click(&mut panel, label);
    }
    assert_eq!(panel.state().source.to_string(), "scene:1920x1080:yuyv");
    // Each choice keeps as much of the mode as the camera allows.
    for (label, expected) in [
        ("2: Test camera", "camera:2"),
        ("1280x360", "camera:2:1280x360:mjpeg:30"),
        ("nv12", "camera:2:1280x360:nv12:10"),
        ("640x360", "camera:2:640x360:nv12:30"),
        ("15 fps", "camera:2:640x360:nv12:15"),
    ] {
        click(&mut panel, label);
        assert_eq!(panel.state().source.to_string(), expected);
    }
}

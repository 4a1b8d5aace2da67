//! A traced program's pictures: what it uploads, and what it reads back or any kernel has written.

use std::collections::VecDeque;
use std::sync::Arc;

use eframe::egui::{Align, Button, Layout, Ui};

use super::Pictures;
use super::asking::Asking;
use super::forms::Reading;
use super::viewer::{self, Side, Viewer};
use crate::capture::{CallRef, Capture, Stage, StageKind, Stages, stages};
use crate::picture::Raster;
use crate::record::SiteId;
use crate::tracer::picture_request::LEAST_BYTES;
use crate::ui::background::Derived;
use crate::ui::session::{Answer, Target, Traced, WantedPictures};
use crate::ui::spotlight::Group;
use crate::ui::widgets::{self, Icon};
use crate::ui::{Action, Cx, format, names};

const MOST_READINGS: usize = 64;
const SIDE_NAMES: [&str; 2] = ["Input", "Output"];

struct Shown {
    target: Target,
    site: Option<SiteId>,
    /// Or why there is none.
    picture: Result<(Arc<Vec<u8>>, Raster), String>,
}

#[derive(Default)]
pub struct TracedPictures {
    latest_stages: Derived<(), Stages>,
    stages: Stages,
    /// None is the last large read.
    chosen: Option<Target>,
    has_new_choice: bool,
    is_frozen: bool,
    asking: Option<Asking>,
    shown: [Option<Shown>; 2],
    version: u64,
    /// By what a picture is, and its bytes. The latest is first.
    readings: VecDeque<((Target, usize), Reading)>,
}

impl Pictures {
    /// Takes in the program's answers and, while they are on show, asks for more.
    pub fn follow_program(&mut self, cx: &mut Cx, program: &Traced, is_on_show: bool) {
        let own = &mut self.traced;
        own.take_in(cx, program);
        if let Some((_, raster)) = own.shown[1].as_ref().and_then(|shown| shown.picture.as_ref().ok())
            && let Some(path) = self.save_to.take()
        {
            cx.actions.push(Action::SaveRaster(raster.clone(), path));
        }
        if is_on_show {
            let latest =
                own.latest_stages.get(cx.store, &(), |capture, ()| stages::stages(capture, LEAST_BYTES));
            if let Some((_, stages)) = latest.filter(|(_, stages)| *stages != own.stages) {
                own.stages = stages.clone();
            }
            own.ask(cx, program);
        }
    }
}

impl TracedPictures {
    fn take_in(&mut self, cx: &Cx, program: &Traced) {
        let frames = cx.capture.frame_count();
        if self.asking.is_none() {
            self.chosen =
                program.first_wish.targets.last().filter(|target| target.position.is_some()).cloned();
            self.asking = Some(Asking::new(program.first_wish.clone(), frames));
        }
        let answers = std::mem::take(&mut cx.store.live().answers);
        for answer in answers {
            if let Some(target) = self.asking.as_mut().and_then(|asking| asking.take_in(&answer, frames)) {
                self.put_on_show(target, answer);
            }
        }
    }

    fn put_on_show(&mut self, target: Target, Answer { site, picture, .. }: Answer) {
        let picture = picture.map(|(bytes, guess)| {
            let key = (target.clone(), bytes.len());
            let known = self.readings.iter().position(|(other, _)| *other == key);
            let mut reading =
                known.and_then(|n| self.readings.remove(n)).map_or(Reading::new(guess), |it| it.1);
            reading.take_in(guess);
            self.readings.push_front((key, reading));
            self.readings.truncate(MOST_READINGS);
            (bytes.clone(), reading.raster(bytes))
        });
        let side = target.side;
        (self.shown[side], self.version) = (Some(Shown { target, site, picture }), self.version + 1);
    }

    fn target_at(&self, side: usize, position: usize) -> Target {
        let stage = &self.stages.list[position];
        Target { side, kind: stage.kind.clone(), position: Some(position), memory: stage.result }
    }

    /// What belongs in the output's pane. A choice follows its kind of stage when frames change their steps.
    fn output(&self) -> Option<Target> {
        let Some(chosen) = &self.chosen else { return Some(self.target_at(1, self.stages.output()?)) };
        let alike = (0..self.stages.list.len()).filter(|&n| self.stages.list[n].kind == chosen.kind);
        let position = alike.min_by_key(|&n| n.abs_diff(chosen.position.unwrap_or(0)))?;
        Some(Target { position: Some(position), ..chosen.clone() })
    }

    fn targets(&self) -> Vec<Target> {
        self.stages
            .input()
            .map(|position| self.target_at(0, position))
            .into_iter()
            .chain(self.output())
            .collect()
    }

    fn ask(&mut self, cx: &Cx, program: &Traced) {
        let Some(asking) = self.asking.as_ref().filter(|_| cx.live) else { return };
        let (frames, is_loop) = (cx.capture.frame_count(), self.stages.is_loop);
        match asking.due_in(frames, is_loop).filter(|_| !self.is_frozen) {
            _ if self.has_new_choice && is_loop => {}
            Some(wait) if wait.is_zero() => {}
            Some(wait) => return cx.store.ctx.request_repaint_after(wait),
            None => return,
        }
        let targets = match (is_loop, &self.chosen) {
            (true, _) => self.targets(),
            (false, None) => vec![Target::next(StageKind::Read)],
            // It does not come again.
            (false, Some(_)) => return,
        };
        let wish = WantedPictures::new(asking.wish.request.id + 1, targets, &self.stages);
        program.switches.ask_for_pictures(wish.request.clone());
        (self.asking, self.has_new_choice) = (Some(Asking::new(wish, frames)), false);
    }

    fn choose(&mut self, target: Option<Target>) {
        self.has_new_choice |= self.chosen != target;
        self.chosen = target;
    }

    /// The last picture that a line or a kernel leaves in a frame.
    pub fn choose_group(&mut self, group: &Group) {
        let is_in_group = |stage: &Stage| match (group, &stage.kind) {
            (Group::Kernel(name), StageKind::Launch(kernel)) => **name == **kernel,
            (Group::Site(site), _) => stage.site == Some(*site),
            _ => false,
        };
        // A map for reading can end as an upload.
        let rank = |&n: &usize| (self.stages.list[n].kind != StageKind::Upload, n);
        let members = (0..self.stages.list.len()).filter(|&n| is_in_group(&self.stages.list[n]));
        if let Some(position) = members.max_by_key(rank) {
            self.choose(Some(self.target_at(1, position)));
        }
    }

    /// The stage that a call is in its own frame.
    pub fn choose_call(&mut self, capture: &Capture, at: CallRef) {
        let frame = capture.call(at).and_then(|call| capture.frame(capture.frame_of(call)?));
        let stages = stages::stages_of(capture, frame.filter(|_| !capture.is_one_run()), LEAST_BYTES).list;
        if let Some((position, stage)) = stages.into_iter().enumerate().find(|(_, stage)| stage.call == at) {
            self.choose(Some(Target {
                side: 1,
                kind: stage.kind,
                position: Some(position),
                memory: stage.result,
            }));
        }
    }

    /// Whether the output's pane shows something other than what was chosen.
    fn lacks_choice(&self) -> bool {
        self.chosen.is_some() && self.shown[1].as_ref().map(|shown| &shown.target) != self.output().as_ref()
    }

    pub(super) fn show(&mut self, ui: &mut Ui, cx: &mut Cx, viewer: &mut Viewer) {
        let (is_roomy, can_come) = (viewer::is_roomy(ui), cx.live && self.stages.is_loop);
        let needs_a_run = !can_come && !self.targets().is_empty() && self.lacks_choice();
        ui.horizontal(|ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let has_output = self.shown[1].as_ref().is_some_and(|shown| shown.picture.is_ok());
                super::last_buttons(ui, cx, viewer, is_roomy, has_output && !self.lacks_choice());
                if needs_a_run && widgets::primary_button(ui, "Run again to see it").clicked() {
                    cx.actions.push(Action::RunAgain(WantedPictures::new(0, self.targets(), &self.stages)));
                }
                if is_roomy && !needs_a_run {
                    widgets::dropdown(ui, "Format", |ui| self.format_menu(ui))
                        .on_hover_text("Correct the width, the channels, the type or the range");
                }
                if is_roomy && cx.live {
                    let button = ui.add(Button::new("Freeze").selected(self.is_frozen));
                    self.is_frozen ^=
                        button.on_hover_text("Keep these pictures. The program runs on").clicked();
                }
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    if is_roomy {
                        viewer.mode_buttons(ui);
                    }
                    self.stepper(ui, cx.capture);
                });
            });
        });
        viewer.show(ui, [0, 1].map(|side| self.side(cx, side, needs_a_run)));
    }

    fn side(&self, cx: &Cx, side: usize, needs_a_run: bool) -> Result<Side<'_>, String> {
        let shown = self.shown[side].as_ref().filter(|_| side == 0 || !self.lacks_choice());
        let Some(Shown { target, site, picture }) = shown else {
            return Err(self.why_absent(cx, side, needs_a_run).into());
        };
        let name = stage_name(cx.capture, &target.kind, *site);
        let (bytes, raster) = picture.as_ref().map_err(|why| format!("{name} cannot be shown: {why}."))?;
        let size = raster.size().map(|side| side as u32);
        if size[1] == 0 {
            return Err(format!("{name} holds less than one pixel."));
        }
        let reading = self.readings.iter().find(|((of, length), _)| of == target && *length == bytes.len());
        let form = reading.map_or(raster.to_string(), |(_, reading)| reading.caption(raster));
        let unit = if raster.form.is_bgr && raster.form.channels >= 3 { " (blue first)" } else { "" };
        let caption = format!("{name}\n{form}");
        Ok(Side { pixels: raster, size, version: self.version, caption, unit, points: None })
    }

    fn why_absent(&self, cx: &Cx, side: usize, needs_a_run: bool) -> &'static str {
        let has_had_time = self.stages.is_loop || !cx.live;
        match side {
            1 if needs_a_run => "Pixels are not recorded, so this takes another run of the program.",
            0 if has_had_time && self.stages.input().is_none() => "The program uploads no picture here.",
            1 if has_had_time && self.output().is_none() => {
                "The program reads no picture back here. Choose a kernel above to see what it writes."
            }
            _ if cx.live => "Waiting for the program…",
            _ => "The program ended before this picture came.",
        }
    }

    fn stepper(&mut self, ui: &mut Ui, capture: &Capture) {
        let (output, count) = (self.output(), self.stages.list.len());
        let position = output.as_ref().and_then(|target| target.position);
        let steps = [
            (Icon::Left, "The stage before", position.unwrap_or(count).checked_sub(1)),
            (Icon::Right, "The next stage", position.map(|n| n + 1).filter(|&next| next < count)),
        ];
        ui.spacing_mut().item_spacing.x = 3.0;
        for (icon, name, next) in steps {
            if ui.add_enabled_ui(next.is_some(), |ui| widgets::icon_button(ui, icon, name)).inner.clicked() {
                self.choose(next.map(|next| self.target_at(1, next)));
            }
        }
        let title = match &output {
            Some(Target { kind, position: Some(n), .. }) => {
                format!("{} of {count}: {}", n + 1, stage_name(capture, kind, None))
            }
            _ => "Stages".into(),
        };
        let list = widgets::combo_box("stage").selected_text(title).width(ui.available_width().min(230.0));
        let list = list.truncate().show_ui(ui, |ui| self.stage_list(ui, capture, output.as_ref()));
        list.response.accessible_name("Stage to show").on_hover_text(
            "What a kernel wrote takes a copy from the device. The frames that it slows are left out of all figures.",
        );
    }

    fn stage_list(&mut self, ui: &mut Ui, capture: &Capture, output: Option<&Target>) {
        let mut choice = None;
        if ui.selectable_label(self.chosen.is_none(), "What the program reads back").clicked() {
            choice = Some(None);
        }
        for (n, stage) in self.stages.list.iter().enumerate() {
            let current = output.filter(|target| target.position == Some(n));
            let text = format!("{}  {}", n + 1, stage_name(capture, &stage.kind, stage.site));
            if ui.selectable_label(current.is_some() && self.chosen.is_some(), text).clicked() {
                choice = Some(Some(self.target_at(1, n)));
            }
            let Some(current) = current.filter(|_| stage.bytes.len() > 1) else { continue };
            for (memory, &bytes) in stage.bytes.iter().enumerate() {
                let text = format!("        its buffer {}, of {}", memory + 1, format::bytes(bytes));
                if ui.selectable_label(current.memory == memory, text).clicked() {
                    choice = Some(Some(Target { memory, ..current.clone() }));
                }
            }
        }
        if let Some(choice) = choice {
            self.choose(choice);
        }
    }

    fn format_menu(&mut self, ui: &mut Ui) {
        ui.reset_style();
        ui.set_width(330.0);
        if self.shown.iter().flatten().all(|shown| shown.picture.is_err()) {
            ui.weak("There is no picture yet.");
        }
        for (shown, name) in self.shown.iter_mut().zip(SIDE_NAMES) {
            let Some(Shown { target, picture: Ok((bytes, raster)), .. }) = shown else { continue };
            let known =
                self.readings.iter_mut().find(|((of, length), _)| of == target && *length == bytes.len());
            let Some((_, reading)) = known else { continue };
            let before = *reading;
            ui.push_id(name, |ui| reading.controls(ui, name, raster));
            if *reading != before {
                (*raster, self.version) = (reading.raster(bytes.clone()), self.version + 1);
            }
            ui.add_space(4.0);
        }
    }
}

/// Such as `After blur, app.py:12`.
fn stage_name(capture: &Capture, kind: &StageKind, site: Option<SiteId>) -> String {
    let name = match kind {
        StageKind::Upload => "Uploaded".into(),
        StageKind::Read => "Read back".into(),
        StageKind::Launch(kernel) => format!("After {}", format::shorten(kernel, 32)),
    };
    // A picture can come before the records of its call.
    match site.and_then(|site| names::place(capture.sites.get(site.index())?)) {
        Some(place) => format!("{name}, {place}"),
        None => name,
    }
}

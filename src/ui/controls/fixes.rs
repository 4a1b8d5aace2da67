//! The switches for fixes inside a traced program.

use eframe::egui::{Key, Label, RichText, TextEdit, Ui};

use crate::diagnose::fix_calls;
use crate::record::{Fix, FixCalls};
use crate::tracer::check_fix;
use crate::ui::theme::palette;
use crate::ui::{Action, Cx, format, widgets};

/// For each of [`Fix::SAFE`].
const SWITCHES: [(&str, &str); Fix::SAFE.len()] = [
    ("Keep built programs", "A program that was built before stands in for a new build of the same."),
    (
        "Keep contexts",
        "A context or queue that is released is handed out again. Keep built programs with it.",
    ),
    ("Keep kernel objects", "A kernel object that is released is handed out again."),
    ("Keep buffers", "A buffer or image that is released is handed out again, once its commands have ended."),
    ("Skip needless waits", "A wait that gives the host nothing becomes a flush."),
];

#[derive(Default)]
pub struct FixesPanel {
    /// The fixes for single kernels that have been on, so that they can be switched on again.
    for_kernels: Vec<Fix>,
    typed: String,
    refusal: Option<String>,
}

impl FixesPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx, on: &[Fix]) {
        let help = "Changes inside your unmodified program. The first five never change what a legal program computes. \
                    Experiments check the output.";
        widgets::heading(ui, "Fixes", help, |ui| {
            if !cx.live {
                ui.weak("for Run again");
            }
        });
        ui.spacing_mut().item_spacing.y = 2.0;
        for fix in on.iter().filter(|fix| fix.kernel().is_some()) {
            if !self.for_kernels.contains(fix) {
                self.for_kernels.push(fix.clone());
            }
        }
        for (fix, (name, help)) in Fix::SAFE.iter().zip(SWITCHES) {
            switch(ui, cx, on, fix, name, &format!("{help} (--fix {fix})"));
        }
        for fix in &self.for_kernels {
            let when =
                if fix.needs_source() { " It acts when the program next builds that kernel." } else { "" };
            switch(ui, cx, on, fix, &format::shorten(&fix.to_string(), 28), &format!("--fix {fix}.{when}"));
        }
        ui.add_space(3.0);
        self.field(ui, cx, on);
    }

    fn field(&mut self, ui: &mut Ui, cx: &mut Cx, on: &[Fix]) {
        let field = TextEdit::singleline(&mut self.typed).hint_text("local:KERNEL=16x16, then Enter");
        let response = ui.add(field.desired_width(f32::INFINITY)).accessible_name("Another fix");
        let response = response
            .on_hover_text("local:KERNEL=16x16 or driver, options:KERNEL=TEXT, or source:KERNEL=FILE.cl");
        self.refusal.take_if(|_| response.changed());
        if response.lost_focus()
            && ui.input(|input| input.key_pressed(Key::Enter))
            && !self.typed.trim().is_empty()
        {
            let fix = self.typed.trim().parse::<Fix>().map_err(String::from);
            match fix.and_then(|fix| check_fix(&fix).map(|()| fix).map_err(|error| error.to_string())) {
                Ok(fix) => {
                    cx.actions.push(Action::SetFixes(Fix::added(on, &[fix])));
                    self.typed.clear();
                }
                Err(reason) => self.refusal = Some(format::sentence(&reason)),
            }
        }
        if let Some(refusal) = &self.refusal {
            ui.add(Label::new(RichText::new(refusal).small().color(palette(ui).problem)).wrap());
        }
    }
}

fn switch(ui: &mut Ui, cx: &mut Cx, on: &[Fix], fix: &Fix, name: &str, help: &str) {
    let mut is_on = on.contains(fix);
    if ui.checkbox(&mut is_on, name).on_hover_text(help).changed() {
        let fixes = match is_on {
            true => Fix::added(on, std::slice::from_ref(fix)),
            false => on.iter().filter(|other| *other != fix).cloned().collect(),
        };
        cx.actions.push(Action::SetFixes(fixes));
    }
    if !cx.capture.fixes.at(cx.capture.now).contains(&fix.to_string()) {
        return;
    }
    let kind = fix.kind().name();
    let calls = cx
        .capture
        .fixes
        .calls
        .get(kind)
        .cloned()
        .unwrap_or(FixCalls { fix: kind.into(), ..FixCalls::default() });
    let text = match (calls.applied, calls.refused_calls()) {
        (0, 0) => "has not applied".into(),
        (applied, 0) => format!("applied {}", format::count(applied)),
        (applied, refused) => {
            format!("applied {}, left alone {}", format::count(applied), format::count(refused))
        }
    };
    ui.indent(name, |ui| widgets::small(ui, text).on_hover_text(fix_calls(&calls)));
}

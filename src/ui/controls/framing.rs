//! What a trace's frames are cut on, the user's override, and the kinds of frames that were found.

use eframe::egui::{Button, Key, RichText, ScrollArea, TextEdit, Ui};

use crate::capture::framing::kinds;
use crate::capture::{Capture, FrameOn, OtherCut, Stats, framing};
use crate::ui::background::Derived;
use crate::ui::focus::Selection;
use crate::ui::{Action, Cx, format, widgets};
use crate::wording;

const MOST_CHOICES: usize = 40;

/// A kind's name, its frames' times, and its first frame.
type Kind = (String, Stats, u32);

#[derive(Default)]
pub struct FramingPanel {
    typed: String,
    refusal: Option<String>,
    choices: Derived<(), Vec<(FrameOn, u64)>>,
    kinds: Derived<(), Vec<Kind>>,
}

impl FramingPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx) {
        let Some(text) = wording::how_frames_are_cut(cx.capture) else { return };
        ui.add_space(8.0);
        widgets::heading(
            ui,
            "Frames",
            "A program does not say where its frames are, so they are found from its calls.",
            |ui| {
                widgets::dropdown(ui, "Start at", |ui| self.menu(ui, cx));
            },
        );
        ui.add(widgets::prose(ui, &text, ui.visuals().text_color()));
        if let Some(OtherCut { on, frames }) = cx.capture.framing.other_cut() {
            let frames = frames.map_or("Frames".into(), |frames| format::counted(frames, "frame"));
            let button = Button::new(format!("{frames} instead, on {on}")).wrap();
            if ui.add(button).on_hover_text("Frames could also start there. Click to see them so.").clicked()
            {
                cx.actions.push(Action::CutOn(on.clone()));
            }
        }
        for (name, times, first) in
            self.kinds.get(cx.store, &(), kinds).into_iter().flat_map(|(_, kinds)| kinds)
        {
            let text = format!(
                "{} {name}: median {}",
                format::counted(times.count, "frame"),
                format::time(times.median)
            );
            if ui
                .add(Button::new(RichText::new(text).small()).wrap())
                .on_hover_text("A kind of frame. Click to see one.")
                .clicked()
            {
                cx.focus.reveal(cx.capture, Selection::Frame(*first));
            }
        }
    }

    fn menu(&mut self, ui: &mut Ui, cx: &mut Cx) {
        ui.set_width(290.0);
        let mut picked = None;
        let field = TextEdit::singleline(&mut self.typed)
            .hint_text("line:FILE:N, kernel:NAME or call:NAME")
            .desired_width(f32::INFINITY);
        if ui.add(field).accessible_name("Cut frames on").lost_focus()
            && ui.input(|input| input.key_pressed(Key::Enter))
        {
            let parsed = self.typed.parse::<FrameOn>();
            self.refusal = parsed.as_ref().err().map(|error| format::sentence(&error.to_string()));
            picked = parsed.ok();
        }
        if let Some(refusal) = &self.refusal {
            ui.add(widgets::prose(ui, refusal, ui.visuals().error_fg_color));
        }
        let choices = self.choices.get(cx.store, &(), |capture, ()| framing::frame_on_choices(capture));
        let choices = choices.into_iter().flat_map(|(_, choices)| choices).take(MOST_CHOICES);
        let choices = choices.map(|(on, count)| (on.clone(), format!("{} times", format::count(*count))));
        ScrollArea::vertical().min_scrolled_height(360.0).max_height(360.0).show(ui, |ui| {
            for (on, count) in
                [FrameOn::Auto, FrameOn::None].map(|on| (on, String::new())).into_iter().chain(choices)
            {
                let button =
                    Button::selectable(on == *cx.capture.framing.on(), format::shorten(&on.to_string(), 32));
                if ui.add(button.shortcut_text(count)).accessible_name(on.to_string()).clicked() {
                    picked = Some(on);
                }
            }
        });
        if let Some(on) = picked {
            cx.actions.push(Action::CutOn(on));
            ui.close();
        }
    }
}

fn kinds(capture: &Capture, (): &()) -> Vec<Kind> {
    let kinds = kinds::frame_kinds(capture).into_iter();
    kinds
        .filter_map(|kind| {
            Some((
                wording::kind_of_frame(&kind.distinction),
                Stats::of(kind.frames.iter().map(|frame| frame.active()))?,
                kind.frames[0].index,
            ))
        })
        .collect()
}

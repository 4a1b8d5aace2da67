//! How a traced program's bytes are read: the guess, and the user's corrections to it.

use std::sync::Arc;

use eframe::egui::{Color32, DragValue, Ui};

use crate::picture::{Element, Evidence, Form, Guess, NOT_A_NUMBER, Raster};
use crate::ui::widgets;

#[derive(Clone, Copy, PartialEq)]
pub struct Reading {
    guess: Guess,
    form: Option<Form>,
    range: Option<[f64; 2]>,
}

impl Reading {
    pub fn new(guess: Guess) -> Self {
        Self { guess, form: None, range: None }
    }

    /// A form that the pixels have borne out stays, so that the picture does not flicker.
    pub fn take_in(&mut self, guess: Guess) {
        if !self.guess.is_firm {
            self.guess = guess;
        }
    }

    pub fn raster(&self, bytes: Arc<Vec<u8>>) -> Raster {
        let mut raster = Raster::new(bytes, self.form.unwrap_or(self.guess.form));
        raster.range = self.range.unwrap_or(raster.range);
        raster
    }

    /// Such as `640x480 float, 0.00 to 1.00 (width guessed)`.
    pub fn caption(&self, raster: &Raster) -> String {
        let mut text = raster.to_string();
        if raster.range != [0.0, 255.0] {
            let [low, high] = raster.range.map(short);
            text += &format!(", {low} to {high}");
        }
        if self.form.is_none() && self.guess.evidence == Evidence::Pixels {
            text += " (guessed)";
        }
        text
    }

    /// `raster` is the picture as it is shown now.
    pub fn controls(&mut self, ui: &mut Ui, name: &str, raster: &Raster) {
        let (mut form, mut range) = (raster.form, raster.range);
        widgets::heading(ui, name, "", |ui| {
            if *self != Self::new(self.guess) && ui.button("Reset").clicked() {
                *self = Self::new(self.guess);
            }
        });
        widgets::small(ui, self.origin());
        ui.horizontal(|ui| {
            let width = DragValue::new(&mut form.width).range(1..=1 << 20).update_while_editing(false);
            ui.add(width.speed(0.2).prefix("width ")).accessible_name(format!("{name} width"));
            let channels = DragValue::new(&mut form.channels).range(1..=4).speed(0.03);
            ui.add(channels.prefix("channels ")).accessible_name(format!("{name} channels"));
            if form.channels >= 3 {
                ui.checkbox(&mut form.is_bgr, "Blue first").on_hover_text("As in OpenCV's BGR");
            }
        });
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing = [2.0, 2.0].into();
            for element in Element::ALL {
                let button = ui.selectable_value(&mut form.element, element, element.name());
                button.accessible_name(format!("{name} as {}", element.name()));
            }
        });
        ui.horizontal(|ui| {
            let speed = (range[1] - range[0]).abs().max(1e-6) / 200.0;
            for (value, shade) in range.iter_mut().zip(["black", "white"]) {
                let field = DragValue::new(value).speed(speed).custom_formatter(|value, _| short(value));
                ui.add(field.prefix(format!("{shade} "))).accessible_name(format!("{name} {shade}"));
            }
            if form.element.is_float() {
                let [red, green, blue] = NOT_A_NUMBER;
                widgets::legend_entry(ui, Color32::from_rgb(red, green, blue), "NaN");
            }
        });
        if form != raster.form {
            let height = form.height.filter(|_| form.row_bytes() == raster.form.row_bytes());
            self.range.take_if(|_| form.element != raster.form.element);
            self.form = Some(Form { height, ..form });
        } else if range != raster.range {
            self.range = Some(range);
        }
    }

    fn origin(&self) -> &'static str {
        match self.guess.evidence {
            _ if self.form.is_some() => "As you have set it.",
            Evidence::Image => "As its image object says.",
            Evidence::Transfer => "Its rows are those of the transfer. The rest is guessed from its bytes.",
            Evidence::Arguments => {
                "Its width is among a launch's arguments. The rest is guessed from its bytes."
            }
            Evidence::Launch => "Its width is a launch's size. The rest is guessed from its bytes.",
            Evidence::Pixels => "The program does not say, so all of this is guessed from its bytes.",
        }
    }
}

fn short(value: f64) -> String {
    match value.abs() {
        size if size >= 1e7 || (size > 0.0 && size < 0.01) => format!("{value:.2e}"),
        _ if value.fract() == 0.0 => value.to_string(),
        _ => crate::ui::format::number(value),
    }
}

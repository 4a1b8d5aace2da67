//! A memory object after the edited kernel, as a picture or as numbers, with its difference from the original's.

use std::sync::Arc;

use eframe::egui::{
    Color32, ColorImage, DragValue, Image, RichText, ScrollArea, TextStyle, TextureHandle, TextureOptions, Ui,
};

use crate::lifted::Manifest;
use crate::picture::{self, Element, Raster};
use crate::ui::theme::palette;
use crate::ui::{format, widgets};

/// Larger pictures are sampled.
const MOST_SIDE: usize = 1_024;

/// How a memory object's bytes are read.
#[derive(Clone, Copy, PartialEq)]
struct Form {
    memory: usize,
    element: Element,
    width: usize,
    channels: usize,
}

impl Form {
    /// From the launch's size, a width among its arguments, or else a square.
    fn guessed(manifest: &Manifest, memory: usize) -> Self {
        let element = manifest.memory[memory].element.unwrap_or(Element::Uchar);
        let values = manifest.memory[memory].bytes / element.bytes();
        // OpenCV puts each picture's measures after its pointer.
        let (earlier, later) =
            manifest.arguments.split_at(manifest.users_of(memory).next().map_or(0, |it| it.0));
        let number_in = |words: &[&str]| {
            let named = later
                .iter()
                .chain(earlier)
                .filter(|it| words.iter().any(|word| it.name.to_lowercase().ends_with(word)));
            named
                .filter_map(|it| it.value_text()?.parse::<usize>().ok())
                .find(|&number| (1..=values).contains(&number))
        };
        let (width, channels) = match (number_in(&["width", "cols"]), manifest.picture_shape(memory)) {
            (Some(width), Some([_, _, channels])) => (width, channels),
            (None, Some([_, width, channels])) => (width, channels),
            (Some(width), None) => {
                let channels = number_in(&["step", "stride"]).map(|step| step / width);
                (
                    width,
                    channels
                        .or(number_in(&["height", "rows"]).map(|rows| values / rows / width))
                        .unwrap_or(1)
                        .clamp(1, 4),
                )
            }
            (None, None) => (values.isqrt().max(1), 1),
        };
        Self { memory, element, width, channels }
    }

    fn pixel_bytes(self) -> usize {
        self.channels * self.element.bytes()
    }
}

struct Drawn {
    form: Form,
    /// The result, and the difference.
    textures: [TextureHandle; 2],
    /// The pixels from one texel to the next.
    stride: usize,
    captions: [String; 2],
}

#[derive(Default)]
pub struct MemoryView {
    /// After the original, and after the edited kernel.
    results: Vec<[Vec<u8>; 2]>,
    form: Option<Form>,
    shows_numbers: bool,
    drawn: Option<Drawn>,
}

impl MemoryView {
    pub fn take_in(&mut self, manifest: &Manifest, results: Vec<[Vec<u8>; 2]>) {
        let written = manifest.memory.iter().position(|memory| memory.after.is_some());
        let first = written.or(results.len().checked_sub(1)).map(|memory| Form::guessed(manifest, memory));
        (self.results, self.form, self.drawn) = (results, self.form.or(first), None);
    }

    pub fn show(&mut self, ui: &mut Ui, manifest: &Manifest) {
        let Some(form) = &mut self.form else {
            return widgets::empty_state(ui, "No memory to show", "It appears here once the kernel has run.");
        };
        ui.horizontal_wrapped(|ui| {
            controls(ui, form, manifest);
            ui.selectable_value(&mut self.shows_numbers, false, "Picture");
            ui.selectable_value(&mut self.shows_numbers, true, "Numbers");
        });
        let (form, results) = (*form, &self.results[form.memory]);
        if self.shows_numbers {
            return numbers(ui, form, results);
        }
        self.drawn.take_if(|drawn| drawn.form != form);
        let drawn = self.drawn.get_or_insert_with(|| draw(ui, form, results));
        ui.columns(2, |columns| {
            for ((ui, texture), caption) in columns.iter_mut().zip(&drawn.textures).zip(&drawn.captions) {
                widgets::small(ui, caption);
                let response =
                    ui.add(Image::new(texture).fit_to_exact_size(ui.available_size()).alt_text(caption));
                if let Some(pointer) = response.hover_pos() {
                    let texel =
                        (pointer - response.rect.min) / response.rect.size() * texture.resolution_vec2();
                    let [x, y] = [texel.x, texel.y].map(|at| at as usize * drawn.stride);
                    let [original, edited] = pixel_texts(form, results, y * form.width + x);
                    response.on_hover_text_at_pointer(format!(
                        "x {x}, y {y}\nnow {edited}\nas lifted {original}"
                    ));
                }
            }
        });
    }
}

fn controls(ui: &mut Ui, form: &mut Form, manifest: &Manifest) {
    widgets::combo_box("memory").selected_text(manifest.name_of(form.memory)).show_ui(ui, |ui| {
        for memory in 0..manifest.memory.len() {
            if ui.selectable_label(form.memory == memory, manifest.name_of(memory)).clicked() {
                *form = Form::guessed(manifest, memory);
            }
        }
    });
    widgets::combo_box("element").selected_text(form.element.name()).show_ui(ui, |ui| {
        for element in Element::ALL {
            ui.selectable_value(&mut form.element, element, element.name());
        }
    });
    ui.add(DragValue::new(&mut form.width).range(1..=1 << 20).prefix("width "));
    ui.add(DragValue::new(&mut form.channels).range(1..=4).prefix("channels "));
}

/// Empty past the end.
fn pixel_bytes(form: Form, data: &[u8], pixel: usize) -> &[u8] {
    data.chunks_exact(form.pixel_bytes()).nth(pixel).unwrap_or_default()
}

fn pixel_texts(form: Form, results: &[Vec<u8>; 2], pixel: usize) -> [String; 2] {
    results.each_ref().map(|data| form.element.texts(pixel_bytes(form, data, pixel)).join(", "))
}

fn numbers(ui: &mut Ui, form: Form, results: &[Vec<u8>; 2]) {
    /// Scroll positions are floats, which cannot tell more rows apart.
    const MOST_ROWS: usize = 200_000;
    let pixels = results[0].len() / form.pixel_bytes();
    let id = ui.make_persistent_id("first row");
    let mut first_row: usize = ui.data(|data| data.get_temp(id)).unwrap_or(0);
    ui.horizontal(|ui| {
        ui.add(
            DragValue::new(&mut first_row).range(0..=pixels.saturating_sub(1) / form.width).prefix("from y "),
        );
        ui.weak("x, y, the value now, and the one as lifted where that is another");
    });
    ui.data_mut(|data| data.insert_temp(id, first_row));
    let (first, height) = (first_row * form.width, ui.text_style_height(&TextStyle::Monospace));
    ScrollArea::both().auto_shrink(false).show_rows(
        ui,
        height,
        pixels.saturating_sub(first).min(MOST_ROWS),
        |ui, rows| {
            for pixel in rows.map(|row| first + row) {
                let [original, edited] = pixel_texts(form, results, pixel);
                let line = format!("{:6} {:6}   {edited}", pixel % form.width, pixel / form.width);
                let text = match original == edited {
                    true => RichText::new(line),
                    false => RichText::new(format!("{line}   was {original}")).color(palette(ui).problem),
                };
                ui.label(text.monospace());
            }
        },
    );
}

fn draw(ui: &Ui, form: Form, [original, edited]: &[Vec<u8>; 2]) -> Drawn {
    let pixels = edited.len() / form.pixel_bytes();
    let rows = pixels.div_ceil(form.width).max(1);
    let stride = form.width.max(rows).div_ceil(MOST_SIDE);
    let size = [form.width.div_ceil(stride), rows.div_ceil(stride)];
    let sampled = || (0..size[0] * size[1]).map(|at| (at / size[0] * form.width + at % size[0]) * stride);

    let Form { element, channels, width, .. } = form;
    let picture = picture::Form { element, channels, width, height: None, is_bgr: false };
    let raster = Raster::new(Arc::new(edited.clone()), picture);
    let ([low, high], [width, whole_rows]) = (raster.range, raster.size());
    let colour = |pixel: usize| {
        if pixel >= width * whole_rows {
            return Color32::TRANSPARENT;
        }
        let [red, green, blue] = raster.rgb_at(pixel % width, pixel / width);
        Color32::from_rgb(red, green, blue)
    };

    // Each texel shows the largest difference under it, so that sampling hides none.
    let (mut errors, mut differing) = (vec![0.0f64; size[0] * size[1]], 0);
    let pairs = original.chunks_exact(form.pixel_bytes()).zip(edited.chunks_exact(form.pixel_bytes()));
    for (pixel, (a, b)) in pairs.enumerate().filter(|(_, (a, b))| a != b) {
        let distances =
            form.element.numbers(a).zip(form.element.numbers(b)).map(|(a, b)| (a - b).abs().min(f64::MAX));
        let texel = &mut errors[pixel / form.width / stride * size[0] + pixel % form.width / stride];
        *texel = distances.fold(texel.max(f64::MIN_POSITIVE), f64::max);
        differing += 1;
    }
    let largest = errors.iter().copied().fold(0.0, f64::max);
    let heat = |&error: &f64| {
        if error > 0.0 { Color32::from_rgb(255, (error / largest * 255.0) as u8, 0) } else { Color32::BLACK }
    };
    let difference = match differing {
        0 => "Difference from the kernel as lifted: none".into(),
        _ => format!(
            "Difference: {}, by up to {}",
            format::counted(differing, "pixel"),
            format::number(largest)
        ),
    };

    let texture =
        |name, texels| ui.ctx().load_texture(name, ColorImage::new(size, texels), TextureOptions::NEAREST);
    Drawn {
        form,
        textures: [
            texture("result", sampled().map(colour).collect()),
            texture("difference", errors.iter().map(heat).collect()),
        ],
        stride,
        captions: [format!("After the launch, from {} to {}", low as f32, high as f32), difference],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lifted::{Argument, Given, Memory, MemoryKind, Shape};

    #[test]
    fn each_picture_takes_its_form_from_the_arguments_that_follow_it() {
        let argument = |name: &str, given| Argument { name: name.into(), type_name: "int".into(), given };
        let number = |name, number: i32| {
            argument(
                name,
                Given::Value { hex: number.to_ne_bytes().map(|byte| format!("{byte:02x}")).concat() },
            )
        };
        let picture = |name, memory| argument(name, Given::Memory { memory, view: None });
        let memory = |bytes| Memory {
            bytes,
            kind: MemoryKind::Buffer,
            element: None,
            before: String::new(),
            after: None,
        };
        let manifest = Manifest {
            shape: Shape { global: vec![112, 64], ..Shape::default() },
            arguments: vec![
                picture("src", 0),
                number("src_step", 300),
                picture("dst", 1),
                number("dst_step", 100),
                number("cols", 100),
            ],
            memory: vec![memory(300 * 50), memory(100 * 50)],
            ..Manifest::default()
        };
        let forms = [0, 1].map(|memory| Form::guessed(&manifest, memory));
        assert_eq!(forms.map(|form| (form.width, form.channels)), [(100, 3), (100, 1)]);
    }
}

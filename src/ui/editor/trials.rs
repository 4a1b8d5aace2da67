//! Variants and tuning: starting them, their progress, and what they found.

use eframe::egui::{
    ColorImage, Context, Grid, Image, Label, ProgressBar, RichText, TextEdit, TextureHandle, TextureOptions,
    Ui,
};

use super::binding::assign;
use super::heat_map;
use crate::engine::Settings;
use crate::experiment::Watch;
use crate::experiment::tune::{
    Subject, Sweep, Tuning, Unwritten, Variants, compare_variants, tune, variant_of,
};
use crate::ops::OpSpec;
use crate::ops::plan::LocalSize;
use crate::picture::Picture;
use crate::ui::background::Task;
use crate::ui::theme::palette;
use crate::ui::{format, widgets};

/// The longest side of the difference picture on screen.
const DIFFERENCE_PX: u32 = 320;

enum Request {
    Variants(Option<OpSpec>),
    Tune(Sweep),
}

enum Found {
    Variants(Variants),
    Tuning(Tuning),
}

#[derive(Default)]
pub struct Trials {
    pub against: String,
    defines: String,
    /// It waits for the live stream to let go of the device and the source.
    queued: Option<(Subject, Request)>,
    running: Option<(Subject, Task<Found>)>,
    failure: Option<String>,
    variants: Option<(Variants, Option<TextureHandle>)>,
    /// With the op as it was left.
    tuning: Option<(Tuning, OpSpec)>,
}

impl Trials {
    /// The live stream must stand still meanwhile, or it would be measured too.
    pub fn is_busy(&self) -> bool {
        self.queued.is_some() || self.is_running()
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn tick(&mut self, ctx: &Context, machine_is_free: bool, settings: &mut Settings) {
        if let Some((subject, request)) = self.queued.take_if(|_| machine_is_free) {
            let own = subject.clone();
            let task = Task::spawn(ctx, move |progress| {
                let watch = Watch {
                    progress: &|fraction, doing| progress.tell(fraction, doing),
                    result: &|_| {},
                    cancelled: &|| progress.is_cancelled(),
                };
                Ok(match request {
                    Request::Variants(other) => {
                        Found::Variants(compare_variants(&own, other.as_ref(), watch)?)
                    }
                    Request::Tune(sweep) => Found::Tuning(tune(&own, &sweep, watch)?),
                })
            });
            self.running = Some((subject, task));
        }
        let Some(result) = self.running.as_ref().and_then(|(_, task)| task.poll()) else { return };
        let Some((subject, _)) = self.running.take() else { return };
        match result {
            Ok(Found::Variants(variants)) => {
                let differs = variants.deviation.as_ref().filter(|deviation| deviation.pixels > 0);
                let texture = differs.map(|deviation| {
                    ctx.load_texture("difference", brightest(&deviation.picture), TextureOptions::NEAREST)
                });
                self.variants = Some((variants, texture));
            }
            Ok(Found::Tuning(tuning)) => {
                let best = tuning.best.map_or(subject.op(), |(best, _)| &tuning.cells[best].op).clone();
                if tuning.best.is_some() && settings.ops.0.get(subject.index) == Some(subject.op()) {
                    (settings.ops.0[subject.index], settings.strategy.local) =
                        (best.clone(), LocalSize::Auto);
                }
                self.tuning = Some((tuning, best));
            }
            Err(error) => self.failure = Some(format::sentence(&format!("{error:#}"))),
        }
        ctx.request_repaint();
    }

    /// A field with a button beside it, or the progress. Returns whether to start.
    fn form(
        &mut self,
        ui: &mut Ui,
        [verb, name, hint]: [&str; 3],
        text: fn(&mut Self) -> &mut String,
    ) -> bool {
        let row = |ui: &mut Ui| {
            if !self.is_busy() {
                let start = widgets::primary_button(ui, verb).clicked();
                let field = ui
                    .add(TextEdit::singleline(text(self)).hint_text(hint).desired_width(f32::INFINITY))
                    .accessible_name(name);
                return start
                    || (field.lost_focus() && ui.input(|input| input.key_pressed(eframe::egui::Key::Enter)));
            }
            let (fraction, doing) =
                self.running.as_ref().map(|(_, task)| (task.fraction(), task.doing())).unwrap_or_default();
            if ui.button("Cancel").clicked() {
                (self.queued, self.running) = (None, None);
            }
            ui.add(
                ProgressBar::new(fraction).desired_width(160.0).desired_height(8.0).fill(palette(ui).accent),
            )
            .accessible_name("Progress");
            ui.weak(doing);
            false
        };
        let start = ui.horizontal(row).inner;
        self.failure.take_if(|_| start);
        if let Some(failure) = &self.failure {
            drop(ui.add(Label::new(RichText::new(failure).color(palette(ui).problem)).wrap()))
        }
        start
    }

    fn queue(&mut self, settings: &Settings, index: usize, request: Result<Request, String>) {
        let subject = Subject { settings: settings.clone(), index, timeout: None };
        match request {
            Ok(request) => self.queued = Some((subject, request)),
            Err(why) => self.failure = Some(format::sentence(&why)),
        }
    }

    pub fn variants(&mut self, ui: &mut Ui, settings: &Settings, index: usize) {
        let hint = "B: an op, or changes such as options=-DFAST";
        if self.form(ui, ["Measure", "Variant B", hint], |trials| &mut trials.against) {
            let other = Some(self.against.trim())
                .filter(|text| !text.is_empty())
                .map(|text| variant_of(&settings.ops.0[index], text));
            self.queue(
                settings,
                index,
                other.transpose().map(Request::Variants).map_err(|error| error.to_string()),
            );
        }
        let Some((variants, texture)) = &self.variants else {
            widgets::small(
                ui,
                "Runs this op (A) in turn with B on one frame, and compares their times and outputs. \
                 Without B, it measures A alone. The live stream stands still meanwhile.",
            );
            return;
        };
        for sentence in &variants.verdict() {
            ui.add(Label::new(widgets::title(ui, sentence)).wrap());
        }
        if let Some(remark) = &variants.busy {
            widgets::small(ui, remark);
        }
        let facts: Vec<_> = variants.sides.iter().map(|side| side.facts(variants.copy_gb_s)).collect();
        let width = (ui.available_width() - 110.0) / facts.len() as f32;
        ui.spacing_mut().interact_size.y = 15.0;
        Grid::new("variants").spacing([10.0, 2.0]).max_col_width(width.max(100.0)).show(ui, |ui| {
            ui.weak("Op");
            for (letter, side) in ["A", "B"].into_iter().zip(&variants.sides) {
                ui.add(Label::new(format!("{letter}: {}", side.op.label())).truncate());
            }
            for (row, (name, _)) in facts[0].iter().enumerate() {
                ui.end_row();
                ui.weak(*name);
                for side in &facts {
                    ui.add(Label::new(&side[row].1).truncate());
                }
            }
        });
        for (letter, side) in ["A: ", "B: "].into_iter().zip(&variants.sides) {
            warn_of(ui, letter, side.unwritten);
        }
        if let Some(texture) = texture {
            ui.add(Image::new(texture).max_width(ui.available_width()).alt_text("Where the outputs differ"))
                .on_hover_text(
                    "Black where A and B agree, and from dark red to white up to the largest error.",
                );
        }
    }

    pub fn tuning(&mut self, ui: &mut Ui, settings: &mut Settings, index: usize) {
        if self.form(ui, ["Start", "Macros to try", "Macros to try too, such as ROWS=1,2,4"], |trials| {
            &mut trials.defines
        }) {
            let defines = self
                .defines
                .split_whitespace()
                .filter(|word| *word != "-D")
                .map(|word| word.trim_start_matches("-D").parse());
            let sweep = defines
                .collect::<Result<_, _>>()
                .map(|defines| Request::Tune(Sweep { defines, ..Sweep::default() }));
            self.queue(settings, index, sweep);
        }
        let op = &mut settings.ops.0[index];
        let Some((tuning, _)) =
            self.tuning.as_ref().filter(|(_, tuned)| (&tuned.name, tuned.file()) == (&op.name, op.file()))
        else {
            widgets::small(
                ui,
                "Times every work-group size, rejects those that change the output, and applies the best. \
                 The live stream stands still meanwhile.",
            );
            return;
        };
        ui.add(Label::new(widgets::title(ui, tuning.verdict())).wrap());
        warn_of(ui, "", tuning.unwritten);
        for note in &tuning.notes {
            widgets::small(ui, note.replace('`', ""));
        }
        if let Some(remark) = &tuning.busy {
            widgets::small(ui, remark);
        }
        match heat_map::show(ui, tuning) {
            Some(cell) if op.is_kernel() => {
                assign(op, "options", cell.op.get("options").unwrap_or_default());
                assign(op, "local", &cell.local.text());
            }
            Some(cell) => settings.strategy.local = cell.local,
            None => {}
        }
    }
}

fn warn_of(ui: &mut Ui, prefix: &str, unwritten: Option<Unwritten>) {
    if let Some(unwritten) = unwritten.and_then(Unwritten::warning) {
        ui.add(Label::new(RichText::new(format!("{prefix}{unwritten}")).color(palette(ui).caution)).wrap());
    }
}

/// Shrinks an RGB picture so that a single lit pixel stays lit.
fn brightest(picture: &Picture) -> ColorImage {
    let (width, height) = (picture.layout.width as usize, picture.layout.height as usize);
    let step = width.max(height).div_ceil(DIFFERENCE_PX as usize);
    let size = [width, height].map(|side| side.div_ceil(step));
    let mut small = vec![[0; 3]; size[0] * size[1]];
    for (at, &pixel) in picture.data.as_chunks::<3>().0.iter().enumerate() {
        let kept = &mut small[at / width / step * size[0] + at % width / step];
        *kept = pixel.max(*kept);
    }
    ColorImage::from_rgb(size, small.as_flattened())
}

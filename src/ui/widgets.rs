//! Small controls that several panels use.

use eframe::egui::text::LayoutJob;
use eframe::egui::{
    Align, Atom, Button, Color32, ComboBox, CornerRadius, Frame, Grid, IntoAtoms, Label, Layout, Margin,
    Painter, PopupCloseBehavior, Rect, Response, RichText, Role, ScrollArea, Sense, Shape, Stroke,
    TextFormat, TextStyle, TextWrapMode, Ui, WidgetInfo, menu, vec2,
};

use super::theme::{palette, small_font, strong_font};
use crate::capture::Share;
use crate::wording;

/// Drawn rather than taken from a font, so that they look the same everywhere.
#[derive(Clone, Copy)]
pub enum Icon {
    Play,
    Pause,
    Step,
    Stop,
    Close,
    Up,
    Down,
    Left,
    Right,
    Enlarge,
    Undo,
    Redo,
}

impl Icon {
    pub fn atom(self) -> Atom<'static> {
        Atom::paint(vec2(10.0, 10.0), move |ui, place| {
            self.paint(ui.painter(), place.rect, place.fallback_text_color)
        })
    }

    fn paint(self, painter: &Painter, rect: Rect, colour: Color32) {
        let at = |&(x, y): &(f32, f32)| rect.center() + vec2(x, y);
        let fill = |points: &[_]| {
            painter.add(Shape::convex_polygon(points.iter().map(at).collect(), colour, Stroke::NONE))
        };
        let line =
            |points: &[(f32, f32)]| painter.line(points.iter().map(at).collect(), Stroke::new(1.4, colour));
        let bar = |left, right| fill(&[(left, -5.0), (right, -5.0), (right, 5.0), (left, 5.0)]);
        match self {
            Self::Play => fill(&[(-4.0, -5.5), (5.0, 0.0), (-4.0, 5.5)]),
            Self::Pause => [bar(-4.0, -1.0), bar(1.0, 4.0)][0],
            Self::Step => [fill(&[(-5.0, -5.0), (2.5, 0.0), (-5.0, 5.0)]), bar(3.0, 5.0)][0],
            Self::Stop => bar(-5.0, 5.0),
            Self::Close => [line(&[(-3.5, -3.5), (3.5, 3.5)]), line(&[(-3.5, 3.5), (3.5, -3.5)])][0],
            Self::Up => line(&[(-4.0, 2.0), (0.0, -2.0), (4.0, 2.0)]),
            Self::Down => line(&[(-4.0, -2.0), (0.0, 2.0), (4.0, -2.0)]),
            Self::Enlarge => [1.0, -1.0]
                .map(|way| line(&[(0.0, -4.5 * way), (4.5 * way, -4.5 * way), (4.5 * way, 0.0)]))[0],
            Self::Undo | Self::Redo => {
                let way = if matches!(self, Self::Undo) { 1.0 } else { -1.0 };
                let turned = |points: &[(f32, f32)]| {
                    line(&points.iter().map(|&(x, y)| (x * way, y)).collect::<Vec<_>>())
                };
                turned(&[(-2.0, -5.0), (-5.0, -2.0), (-2.0, 1.0)]);
                turned(&[
                    (-5.0, -2.0),
                    (2.0, -2.0),
                    (4.3, -0.8),
                    (5.0, 1.3),
                    (4.3, 3.3),
                    (2.0, 4.5),
                    (-1.0, 4.5),
                ])
            }
            Self::Left => line(&[(2.0, -4.0), (-2.0, 0.0), (2.0, 4.0)]),
            Self::Right => line(&[(-2.0, -4.0), (2.0, 0.0), (-2.0, 4.0)]),
        };
    }
}

/// `name` is both the tooltip and what a screen reader says.
pub fn icon_button(ui: &mut Ui, icon: Icon, name: &str) -> Response {
    ui.add(Button::new(icon.atom()).min_size(vec2(26.0, 0.0))).accessible_name(name).on_hover_text(name)
}

/// An icon button that has no frame until the pointer is on it.
pub fn quiet_button(ui: &mut Ui, icon: Icon, name: &str) -> Response {
    let padding = std::mem::replace(&mut ui.spacing_mut().button_padding.x, 4.0);
    let response = ui.add(Button::new(icon.atom()).frame_when_inactive(false));
    ui.spacing_mut().button_padding.x = padding;
    response.accessible_name(name).on_hover_text(name)
}

pub fn primary_button(ui: &mut Ui, text: &str) -> Response {
    ui.add(Button::new(text).selected(true))
}

/// A menu that stays open until a click elsewhere or `ui.close()`, so that it can hold any control.
pub fn dropdown<'a>(ui: &mut Ui, title: impl IntoAtoms<'a>, contents: impl FnOnce(&mut Ui)) -> Response {
    let config = menu::MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside);
    menu::MenuButton::new((title.into_atoms(), Icon::Down.atom())).config(config).ui(ui, contents).0
}

/// A menu entry. Returns whether it was chosen, and then closes the menu.
pub fn entry(ui: &mut Ui, text: &str, shortcut: &str, help: &str) -> bool {
    let mut response = ui.add(Button::new(text).shortcut_text(shortcut)).accessible_name(text);
    if !help.is_empty() {
        response = response.on_hover_text(help);
    }
    if response.clicked() {
        ui.close();
    }
    response.clicked()
}

/// Joined buttons of which one is on. Each option is its text and its tooltip. Returns the one clicked.
pub fn segmented(ui: &mut Ui, options: &[(&str, &str)], current: Option<usize>, width: f32) -> Option<usize> {
    let contents = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing.x = 1.0;
        let each = ((width + 1.0) / options.len() as f32 - 1.0).max(0.0);
        if width > 0.0 {
            ui.spacing_mut().button_padding.x = 2.0;
        }
        let mut order: Vec<_> = options.iter().enumerate().collect();
        if ui.layout().prefer_right_to_left() {
            order.reverse();
        }
        let mut clicked = None;
        for (index, &(text, help)) in order {
            let round = |at_end: bool| if at_end { 4 } else { 0 };
            let (left, right) = (round(index == 0), round(index + 1 == options.len()));
            let button =
                Button::new((Atom::grow(), text, Atom::grow())).gap(0.0).selected(current == Some(index));
            let corners = CornerRadius { nw: left, sw: left, ne: right, se: right };
            let response = ui.add(button.corner_radius(corners).min_size(vec2(each, 0.0)));
            if response.on_hover_text(help).clicked() {
                clicked = Some(index);
            }
        }
        clicked
    };
    ui.horizontal(contents).inner
}

/// [`segmented`] for a value.
pub fn choice<T: Copy + PartialEq>(ui: &mut Ui, value: &mut T, options: &[(T, &str, &str)]) {
    let words: Vec<_> = options.iter().map(|&(_, text, help)| (text, help)).collect();
    let current = options.iter().position(|(option, ..)| option == value);
    if let Some(index) = segmented(ui, &words, current, 0.0) {
        *value = options[index].0;
    }
}

pub fn combo_box<'a>(id: &str) -> ComboBox<'a> {
    ComboBox::from_id_salt(id)
        .icon(|ui, rect, visuals, _| Icon::Down.paint(ui.painter(), rect, visuals.text_color()))
}

/// A drop-down list that fills the row. Returns the value that was picked.
pub fn pick<'a>(ui: &mut Ui, name: &str, shown: &str, values: &[&'a str]) -> (Option<&'a str>, Response) {
    let list = combo_box(name).selected_text(shown).width(ui.available_width()).truncate();
    let list = list.show_ui(ui, |ui| {
        let clicked = values
            .iter()
            .filter(|&&value| ui.selectable_label(shown.split(' ').next() == Some(value), value).clicked());
        clicked.fold(None, |_, &value| Some(value))
    });
    (list.inner.flatten(), list.response.accessible_name(name))
}

pub fn title(ui: &Ui, text: impl Into<String>) -> RichText {
    RichText::new(text).font(strong_font(12.5)).color(palette(ui).strong)
}

/// A section's title, with controls on its right. Where room is short, the title gives way.
pub fn heading(ui: &mut Ui, text: &str, help: &str, controls: impl FnOnce(&mut Ui)) {
    ui.horizontal(|ui| {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            controls(ui);
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                let label = ui.add(Label::new(title(ui, text)).truncate());
                if !help.is_empty() {
                    label.on_hover_text(help);
                }
            });
        });
    });
}

/// A row of controls that needs `least_px`. With less room it scrolls sideways, and leaves its panel's width
/// alone.
pub fn strip(ui: &mut Ui, least_px: f32, contents: impl FnOnce(&mut Ui)) {
    let width = ui.available_width().max(least_px);
    ScrollArea::horizontal().id_salt(ui.next_auto_id()).show(ui, |ui| {
        ui.set_width(width);
        ui.horizontal(contents);
    });
}

/// A weak label in a column of the given width.
pub fn row_label(ui: &mut Ui, text: &str, width: f32) -> Response {
    let size = vec2(width, ui.spacing().interact_size.y);
    let label = |ui: &mut Ui| {
        ui.set_min_size(size);
        ui.add(Label::new(RichText::new(text).weak()).truncate())
    };
    ui.allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), label).inner
}

pub fn small(ui: &mut Ui, text: impl Into<String>) -> Response {
    ui.add(Label::new(RichText::new(text).small().weak()).wrap())
}

pub fn swatch(ui: &mut Ui, colour: Color32) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(9.0, 9.0), Sense::hover());
    ui.painter().rect_filled(rect, 2, colour);
    response
}

pub fn card(ui: &Ui) -> Frame {
    let palette = palette(ui);
    let outline = if palette.dark { palette.card } else { palette.line };
    Frame::new()
        .fill(palette.card)
        .stroke((1.0, outline))
        .corner_radius(6)
        .inner_margin(Margin::symmetric(8, 5))
}

/// What a panel says when it has nothing to show, and how to change that.
pub fn empty_state(ui: &mut Ui, headline: &str, advice: &str) {
    ui.add_space((ui.available_height() / 2.0 - 34.0).clamp(4.0, 120.0));
    ui.vertical_centered(|ui| {
        ui.set_max_width(ui.available_width().min(440.0));
        ui.label(title(ui, headline));
        ui.weak(advice);
    });
}

/// Two columns of names and values. Fill it with [`fact`].
pub fn facts(ui: &mut Ui, id: &str, rows: impl FnOnce(&mut Ui)) {
    ui.scope(|ui| {
        ui.spacing_mut().interact_size.y = 15.0;
        Grid::new(id).num_columns(2).spacing([12.0, 3.0]).show(ui, rows);
    });
}

pub fn fact(ui: &mut Ui, name: &str, value: impl Into<String>) -> Response {
    let label = ui.weak(name);
    let value = ui.add(Label::new(value.into()).wrap().selectable(true));
    ui.end_row();
    label.union(value)
}

/// A [`fact`] whose value leads somewhere. Returns whether it was clicked.
pub fn linked_fact(ui: &mut Ui, name: &str, value: impl Into<String>) -> bool {
    ui.weak(name);
    ui.style_mut().wrap_mode = Some(TextWrapMode::Wrap);
    let clicked = ui.link(value.into()).clicked();
    ui.style_mut().wrap_mode = None;
    ui.end_row();
    clicked
}

/// A swatch and its name, as one piece that never wraps apart.
pub fn legend_entry(ui: &mut Ui, colour: Color32, name: &str) -> Response {
    let text = ui.painter().layout_no_wrap(name.into(), small_font(), palette(ui).text);
    let (rect, response) = ui.allocate_exact_size(text.size() + vec2(17.0, 0.0), Sense::hover());
    ui.painter().rect_filled(
        Rect::from_center_size(rect.left_center() + vec2(4.5, 0.0), vec2(9.0, 9.0)),
        2,
        colour,
    );
    ui.painter().galley(rect.min + vec2(13.0, 0.0), text, colour);
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, name));
    response
}

pub fn share_entry(ui: &mut Ui, share: Share) {
    legend_entry(ui, palette(ui).share(share), share.name()).on_hover_text(format!(
        "{}: {}.",
        share.name(),
        wording::meaning_of(share)
    ));
}

/// Wrapped text in which `this` is set as code.
pub fn prose(ui: &Ui, text: &str, colour: Color32) -> Label {
    let body = TextFormat::simple(TextStyle::Body.resolve(ui.style()), colour);
    let code = TextFormat {
        font_id: TextStyle::Monospace.resolve(ui.style()),
        valign: Align::Center,
        ..body.clone()
    };
    let mut job = LayoutJob::default();
    // With an odd number, some are not quotes.
    let parts: Vec<_> =
        if text.matches('`').count().is_multiple_of(2) { text.split('`').collect() } else { vec![text] };
    for (part, format) in parts.into_iter().zip([body, code].iter().cycle()) {
        job.append(part, 0.0, format.clone());
    }
    Label::new(job).wrap()
}

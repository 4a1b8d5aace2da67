//! Fonts, spacing and colours, in light and dark.

use std::sync::Arc;

use eframe::egui::epaint::text::VariationCoords;
use eframe::egui::{
    Color32, Context, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, FontTweak, Margin, Stroke,
    Style, TextStyle, Theme, Ui, vec2,
};

use crate::capture::Share;

const STRONG: &str = "strong";

pub struct Palette {
    pub dark: bool,
    /// Behind plots, lanes and pictures.
    pub canvas: Color32,
    pub panel: Color32,
    pub card: Color32,
    pub control: Color32,
    pub line: Color32,
    pub text: Color32,
    pub strong: Color32,
    pub weak: Color32,
    pub accent: Color32,
    /// The only red.
    pub problem: Color32,
    /// The only amber. It marks a warning: something here is missing, out of date or not in effect.
    pub caution: Color32,
    pub good: Color32,
}

const fn hex(rgb: u32) -> Color32 {
    Color32::from_rgb((rgb >> 16) as u8, (rgb >> 8) as u8, rgb as u8)
}

const DARK: Palette = Palette {
    dark: true,
    canvas: hex(0x121419),
    panel: hex(0x1a1d24),
    card: hex(0x232730),
    control: hex(0x2e333e),
    line: hex(0x30353f),
    text: hex(0xd0d5dd),
    strong: hex(0xf5f7fa),
    weak: hex(0x9099a8),
    accent: hex(0x6cb2ff),
    problem: hex(0xff6f66),
    caution: hex(0xf0b849),
    good: hex(0x4cc9a0),
};

const LIGHT: Palette = Palette {
    dark: false,
    canvas: hex(0xffffff),
    panel: hex(0xf3f4f7),
    card: hex(0xffffff),
    control: hex(0xe3e6ec),
    line: hex(0xd7dbe2),
    text: hex(0x272c35),
    strong: hex(0x0b0e13),
    weak: hex(0x5f6877),
    accent: hex(0x0f64c8),
    problem: hex(0xc6281e),
    caution: hex(0x8f5e00),
    good: hex(0x087a57),
};

pub fn palette(ui: &Ui) -> &'static Palette {
    if ui.visuals().dark_mode { &DARK } else { &LIGHT }
}

impl Palette {
    /// Built on Okabe and Ito's colours for colour blindness. Neighbours in a stack differ in lightness too.
    pub fn share(&self, share: Share) -> Color32 {
        let (dark, light) = match share {
            Share::Compile => (0xe0703a, 0xd55e00),
            Share::Objects => (0xa3b18a, 0x87996b),
            Share::Upload => (0x1fb58c, 0x009e73),
            Share::Kernel => (0x3480d6, 0x1668b8),
            Share::Download => (0x8ad4f5, 0x6cc0ee),
            Share::Sync => (0xd67fb0, 0xcc79a7),
            Share::Api => (0x7d62c4, 0x664aad),
            Share::Idle => (0x2b303a, 0xe6e9ee),
            Share::Source => (0xb39470, 0xb8976c),
            Share::Host => (0x6f7887, 0x8a93a1),
            Share::Unknown => (0xd5d8de, 0x3c424c),
        };
        hex(if self.dark { dark } else { light })
    }

    /// Before and after, in a comparison.
    pub fn sides(&self) -> [Color32; 2] {
        [self.tint(self.weak, 0.55), self.accent]
    }

    /// The panel's colour with some of `colour` mixed in.
    pub fn tint(&self, colour: Color32, amount: f32) -> Color32 {
        self.panel.lerp_to_gamma(colour, amount)
    }
}

/// Black or white, whichever reads better on `fill`.
pub fn ink_on(fill: Color32) -> Color32 {
    if fill.intensity() > 0.52 { LIGHT.strong } else { Color32::WHITE }
}

pub fn strong_font(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name(STRONG.into()))
}

pub fn small_font() -> FontId {
    FontId::proportional(11.0)
}

pub fn install(ctx: &Context) {
    let mut fonts = FontDefinitions::default();
    let fallbacks = fonts.families[&FontFamily::Monospace].clone();
    for (name, weight, family) in
        [("regular", 400.0, FontFamily::Proportional), (STRONG, 600.0, FontFamily::Name(STRONG.into()))]
    {
        let tweak = FontTweak { coords: VariationCoords::new([(b"wght", weight)]), ..FontTweak::default() };
        fonts.font_data.insert(name.into(), Arc::new(FontData::from_static(ttf_inter::REGULAR).tweak(tweak)));
        fonts.families.insert(family, [vec![name.to_owned()], fallbacks.clone()].concat());
    }
    ctx.set_fonts(fonts);
    ctx.style_mut_of(Theme::Dark, |style| apply(style, &DARK));
    ctx.style_mut_of(Theme::Light, |style| apply(style, &LIGHT));
}

fn apply(style: &mut Style, palette: &Palette) {
    style.text_styles = [
        (TextStyle::Small, small_font()),
        (TextStyle::Body, FontId::proportional(12.5)),
        (TextStyle::Button, FontId::proportional(12.5)),
        (TextStyle::Heading, strong_font(15.0)),
        (TextStyle::Monospace, FontId::monospace(12.0)),
    ]
    .into();
    style.interaction.selectable_labels = false;
    style.interaction.tooltip_delay = 0.3;

    let spacing = &mut style.spacing;
    (spacing.item_spacing, spacing.button_padding) = (vec2(6.0, 5.0), vec2(8.0, 3.0));
    (spacing.interact_size, spacing.tooltip_width) = (vec2(36.0, 22.0), 360.0);
    (spacing.menu_margin, spacing.window_margin) = (Margin::same(8), Margin::same(14));
    (spacing.combo_height, spacing.extra_text_line_spacing) = (420.0, 1.0);
    spacing.default_area_size.y = 900.0;

    let visuals = &mut style.visuals;
    (visuals.panel_fill, visuals.window_fill) = (palette.panel, palette.card);
    (visuals.extreme_bg_color, visuals.faint_bg_color) = (palette.canvas, palette.tint(palette.text, 0.035));
    // A field must show on a dialog, which is as white as the canvas in the light theme.
    visuals.text_edit_bg_color = Some(if palette.dark { palette.canvas } else { palette.control });
    (visuals.weak_text_color, visuals.hyperlink_color) = (Some(palette.weak), palette.accent);
    (visuals.error_fg_color, visuals.warn_fg_color) = (palette.problem, palette.caution);
    visuals.window_stroke = Stroke::new(1.0, palette.tint(palette.text, 0.22));
    (visuals.window_corner_radius, visuals.menu_corner_radius) =
        (CornerRadius::same(8), CornerRadius::same(6));
    visuals.selection.bg_fill = palette.tint(palette.accent, 0.3);
    visuals.selection.stroke = Stroke::new(1.0, palette.strong);
    // A blinking cursor would keep a paused window repainting.
    visuals.text_cursor.blink = false;

    let widgets = &mut visuals.widgets;
    let lit = |amount| palette.control.lerp_to_gamma(palette.text, amount);
    for (widget, fill, text, outline) in [
        (&mut widgets.noninteractive, palette.panel, palette.text, palette.line),
        (&mut widgets.inactive, palette.control, palette.text, Color32::TRANSPARENT),
        (&mut widgets.hovered, lit(0.1), palette.strong, lit(0.25)),
        (&mut widgets.active, lit(0.18), palette.strong, palette.accent),
        (&mut widgets.open, lit(0.1), palette.strong, Color32::TRANSPARENT),
    ] {
        (widget.bg_fill, widget.weak_bg_fill) = (fill, fill);
        (widget.fg_stroke, widget.bg_stroke) = (Stroke::new(1.2, text), Stroke::new(1.0, outline));
        (widget.corner_radius, widget.expansion) = (CornerRadius::same(4), 0.0);
    }
    // An empty checkbox has nothing else to show where it is.
    widgets.inactive.bg_fill = lit(0.12);
}

//! The window. Only this folder knows egui.
//!
//! A [`session`] feeds the recording from threads of its own. Panels read it through a [`Cx`], keep what is
//! slow in the [`background`], and ask for anything beyond their own view with an [`Action`]. Only the
//! [`app`] applies those, and no panel knows it. A test holds the modules here to importing in one direction.

mod action;
mod app;
mod background;
#[cfg(all(test, target_os = "linux"))]
mod benchmark;
mod controls;
mod cx;
mod details;
mod dialogs;
mod editor;
mod files;
mod focus;
mod format;
mod frames;
mod histogram;
mod keys;
mod lifted;
mod listing;
mod log;
mod names;
mod notices;
mod panes;
mod picture;
mod plots;
mod prefs;
mod purpose;
mod session;
mod spotlight;
mod status;
mod tables;
mod tabs;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod theme;
mod thumbnail;
mod timeline;
mod verdicts;
mod welcome;
mod widgets;

use anyhow::anyhow;
use eframe::egui::{Context, ViewportBuilder, ViewportCommand};

pub use app::{Start, first_pictures};
pub use files::is_capture;

use self::action::Action;
use self::app::App;
use self::cx::Cx;
use self::prefs::{Places, Prefs};

/// Runs the window until it is closed.
pub fn open(start: Start) -> anyhow::Result<()> {
    let places = Places::of_user();
    let (prefs, notice) = Prefs::load(&places.prefs);
    let icon = eframe::icon_data::from_png_bytes(include_bytes!("../../assets/icon.png"))?;
    let viewport = ViewportBuilder::default()
        .with_app_id("clscope")
        .with_icon(icon)
        .with_inner_size(prefs.window_size)
        .with_min_inner_size([900.0, 560.0]);
    let options = eframe::NativeOptions { viewport, dithering: false, ..Default::default() };
    let create = |context: &eframe::CreationContext| {
        // A traced program gets the terminal's signals itself.
        if !matches!(start, Start::Trace(..)) {
            close_on_interrupt(context.egui_ctx.clone());
        }
        let mut app = App::new(&context.egui_ctx, places, prefs, start);
        app.notices.extend(notice.map(notices::Notice::caution));
        Ok(Box::new(app) as _)
    };
    eframe::run_native("clscope", options, Box::new(create)).map_err(|error| {
        // Some of these begin with a place in a library's source.
        let cause = error.to_string();
        let cause = cause.rsplit(": ").next().unwrap_or_default().trim_end_matches('.');
        anyhow!(
            "cannot open a window: {cause}. Without a display or OpenGL, use `clscope run` or `clscope \
             trace` with `--capture FILE`, and open that file on another machine"
        )
    })
}

/// For an error that has neither a window nor a console to appear in.
pub fn alert(error: &str) {
    let dialog = rfd::MessageDialog::new().set_level(rfd::MessageLevel::Error).set_title("clscope");
    dialog.set_description(format::sentence(error)).show();
}

/// Ctrl-C closes the window in order, and a second one ends the process.
fn close_on_interrupt(ctx: Context) {
    let mut was_asked = false;
    let handler = move || {
        if std::mem::replace(&mut was_asked, true) {
            std::process::exit(130);
        }
        ctx.send_viewport_cmd(ViewportCommand::Close);
    };
    ctrlc::set_handler(handler).ok();
}

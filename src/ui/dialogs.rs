//! The window's own dialogs: a typed path, a program to trace, a listing and the help.

use std::ffi::OsString;
use std::path::PathBuf;

use eframe::egui::{Align, Context, Frame, Id, Key, Label, Layout, Modal, RichText, TextEdit, Ui};
use serde::{Deserialize, Serialize};

use super::app::App;
use super::files::Purpose;
use super::listing::Listing;
use super::{Action, keys, widgets};
use crate::tracer::{Console, Launch};

const WIDTH_PX: f32 = 560.0;

pub enum Dialog {
    Path(Purpose, String),
    /// With the reason why the last try failed.
    Trace(Option<String>),
    Listing(Listing),
    Help,
}

impl Dialog {
    pub fn path(purpose: Purpose) -> Self {
        let suggestion = purpose.file_name().and_then(|name| std::path::absolute(name).ok());
        Self::Path(purpose, suggestion.map_or(String::new(), |path| path.display().to_string()))
    }
}

impl App {
    pub fn dialogs(&mut self, ctx: &Context, actions: &mut Vec<Action>) {
        let Some(dialog) = &mut self.dialog else { return };
        let modal =
            Modal::new(Id::unique(std::mem::discriminant(dialog))).frame(Frame::window(&ctx.global_style()));
        let shown = modal.show(ctx, |ui| match dialog {
            Dialog::Path(purpose, text) => typed_path(ui, purpose, text, actions),
            Dialog::Trace(refusal) => self.prefs.trace.show(ui, refusal, actions),
            Dialog::Listing(listing) => listing.dialog(ui, actions),
            Dialog::Help => keys::help(ui),
        });
        if shown.inner || shown.should_close() {
            self.dialog = None;
        }
    }
}

/// A field that takes the keyboard when nothing has it. Returns whether Enter was pressed in it.
fn field(ui: &mut Ui, name: &str, text: &mut String, hint: &str) -> bool {
    let response =
        ui.add(TextEdit::singleline(text).hint_text(hint).desired_width(f32::INFINITY)).accessible_name(name);
    let entered = response.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
    if !entered && ui.memory(|memory| memory.focused().is_none()) {
        response.request_focus();
    }
    entered
}

/// Returns whether the main button, and whether Cancel, was clicked.
fn buttons(ui: &mut Ui, main: &str) -> (bool, bool) {
    ui.add_space(6.0);
    let both = |ui: &mut Ui| (widgets::primary_button(ui, main).clicked(), ui.button("Cancel").clicked());
    ui.horizontal(|ui| ui.with_layout(Layout::right_to_left(Align::Center), both).inner).inner
}

fn typed_path(ui: &mut Ui, purpose: &Purpose, text: &mut String, actions: &mut Vec<Action>) -> bool {
    ui.set_width(WIDTH_PX);
    ui.heading(purpose.title());
    let hint = if matches!(purpose, Purpose::Open) {
        "A path, or a source such as scene:641x479:rgb or camera:0"
    } else {
        "A path"
    };
    let entered = field(ui, "Path", text, hint);
    let path = as_path(text);
    let verb = match purpose.file_name() {
        None => "Open",
        Some(_) if path.is_file() => "Replace",
        Some(_) => "Save",
    };
    let (clicked, cancelled) = buttons(ui, verb);
    let is_chosen = (entered || clicked) && !path.as_os_str().is_empty();
    actions.extend(is_chosen.then(|| Action::Use(purpose.clone(), path)));
    is_chosen || cancelled
}

/// As people paste paths: with spaces or quotes around them, or from the home folder.
fn as_path(text: &str) -> PathBuf {
    let text = text.trim();
    let text = ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text);
    let in_home = text.strip_prefix("~/").or((text == "~").then_some("")).zip(dirs::home_dir());
    in_home.map_or(text.into(), |(rest, home)| home.join(rest))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TraceForm {
    command: String,
    pub folder: String,
    /// Not remembered between runs, since it can hold secrets.
    #[serde(skip)]
    environment: String,
    host_only: bool,
}

impl TraceForm {
    fn show(&mut self, ui: &mut Ui, refusal: &mut Option<String>, actions: &mut Vec<Action>) -> bool {
        ui.set_width(WIDTH_PX);
        ui.heading("Trace a program");
        ui.weak("Any OpenCL program works as it is: OpenCV, pyopencl, ffmpeg or your own. Its frames are found as it runs.");
        ui.add_space(4.0);
        ui.label("Command");
        let mut entered = field(ui, "Command", &mut self.command, "python app.py --input clip.mp4");
        ui.label("Folder");
        ui.horizontal(|ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                actions.extend(ui.button("Browse…").clicked().then_some(Action::Ask(Purpose::TraceFolder)));
                let here =
                    std::env::current_dir().map_or(String::new(), |folder| folder.display().to_string());
                entered |= field(ui, "Folder", &mut self.folder, &here);
            });
        });
        ui.label("Environment");
        let hint = "One NAME=VALUE a line, such as OPENCV_OPENCL_DEVICE=:CPU:";
        ui.add(
            TextEdit::multiline(&mut self.environment)
                .hint_text(hint)
                .desired_rows(2)
                .desired_width(f32::INFINITY),
        )
        .accessible_name("Environment");
        ui.checkbox(&mut self.host_only, "Host calls only")
            .on_hover_text("Skips device times, which cost a few microseconds a launch on some drivers.");
        if let Some(refusal) = refusal {
            ui.add(Label::new(RichText::new(&*refusal).color(ui.visuals().error_fg_color)).wrap());
        }
        let (clicked, cancelled) = buttons(ui, "Start tracing");
        if clicked || entered {
            match self.launch() {
                Ok(launch) => actions.push(Action::Trace(Box::new(launch))),
                Err(reason) => *refusal = Some(reason),
            }
        }
        cancelled
    }

    fn launch(&self) -> Result<Launch, String> {
        let words = shlex::split(&self.command).ok_or("A quote in the command is not closed.")?;
        if let Some(operator) = self.command.split_whitespace().find(|word| {
            ["|", "&&", "||", ">", ">>", "<"].contains(word) && words.iter().any(|own| own == word)
        }) {
            return Err(format!(
                "No shell reads the command, so {operator} would be a plain argument. Write sh -c '…' to use one."
            ));
        }
        let assignment = |text: &str| {
            let (name, value) = text.split_once('=')?;
            let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            is_name.then(|| (OsString::from(name), OsString::from(value)))
        };
        let lines = self
            .environment
            .lines()
            .map(|line| line.trim().trim_start_matches("export "))
            .filter(|line| !line.is_empty());
        let parsed =
            lines.map(|line| assignment(line).ok_or(format!("`{line}` sets no variable: write NAME=VALUE.")));
        let mut environment = parsed.collect::<Result<Vec<_>, _>>()?;
        // As in a shell, assignments may come before the program.
        let leading: Vec<_> = words.iter().map_while(|word| assignment(word)).collect();
        let expand = |word: &String| if word.starts_with("~/") { as_path(word).into() } else { word.into() };
        let command = words[leading.len()..].iter().map(expand).collect();
        environment.extend(leading);
        let folder = Some(as_path(&self.folder)).filter(|folder| !folder.as_os_str().is_empty());
        Ok(Launch {
            command,
            folder,
            environment,
            host_only: self.host_only,
            console: Console::Captured,
            ..Launch::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(command: &str, environment: &str) -> Result<Launch, String> {
        TraceForm { command: command.into(), environment: environment.into(), ..TraceForm::default() }
            .launch()
    }

    #[test]
    fn a_command_is_split_as_a_shell_would_and_never_run_by_one() {
        let launch = launch("B=2 python 'my app.py' \"$HOME\" '|' x=1", " export A=:CPU:\r\n\n").unwrap();
        assert_eq!(launch.command, ["python", "my app.py", "$HOME", "|", "x=1"]);
        assert_eq!(launch.environment, [("A".into(), ":CPU:".into()), ("B".into(), "2".into())]);
    }

    #[test]
    fn mistakes_are_named() {
        for (command, environment, expected) in
            [("app 'a", "", "quote"), ("app | tee log", "", "sh -c"), ("app", "A B", "NAME=VALUE")]
        {
            assert!(launch(command, environment).unwrap_err().contains(expected));
        }
        assert_eq!(as_path(" '/a b/c.png' "), PathBuf::from("/a b/c.png"));
    }
}

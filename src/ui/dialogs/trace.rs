//! The form that starts a trace.

use std::ffi::OsString;

use eframe::egui::{Align, Label, Layout, RichText, TextEdit, Ui};
use serde::{Deserialize, Serialize};

use super::{WIDTH_PX, as_path, buttons, field};
use crate::tracer::{Console, Launch};
use crate::ui::Action;
use crate::ui::purpose::Purpose;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TraceForm {
    command: String,
    pub folder: String,
    /// Empty for this machine.
    host: String,
    /// Not remembered between runs, since it can hold secrets.
    #[serde(skip)]
    environment: String,
    host_only: bool,
}

impl TraceForm {
    pub fn show(&mut self, ui: &mut Ui, refusal: &mut Option<String>, actions: &mut Vec<Action>) -> bool {
        ui.set_width(WIDTH_PX);
        ui.heading("Trace a program");
        ui.weak(
            "Any OpenCL program works as it is: OpenCV, pyopencl, ffmpeg or your own. Its frames are found \
             as it runs.",
        );
        ui.add_space(4.0);
        ui.label("Command");
        let mut entered = field(ui, "Command", &mut self.command, "python app.py --input clip.mp4");
        ui.label("On machine");
        entered |=
            field(ui, "On machine", &mut self.host, "This one. For a board, what you give ssh: pi@board");
        ui.label("Folder");
        if self.host().is_some() {
            entered |= field(ui, "Folder", &mut self.folder, "Your home folder there");
        } else {
            ui.horizontal(|ui| {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    if ui.button("Browse…").clicked() {
                        actions.push(Action::Ask(Purpose::TraceFolder));
                    }
                    let here =
                        std::env::current_dir().map_or(String::new(), |folder| folder.display().to_string());
                    entered |= field(ui, "Folder", &mut self.folder, &here);
                });
            });
        }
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

    fn host(&self) -> Option<&str> {
        Some(self.host.trim()).filter(|host| !host.is_empty())
    }

    fn launch(&self) -> Result<Launch, String> {
        let quoting = if cfg!(windows) && self.host().is_none() { Quoting::Windows } else { Quoting::Posix };
        let words = quoting.split(&self.command).ok_or("A quote in the command is not closed.")?;
        if let Some(operator) = self.command.split_whitespace().find(|word| {
            ["|", "&&", "||", ">", ">>", "<"].contains(word) && words.iter().any(|own| own == word)
        }) {
            let shell = if quoting == Quoting::Windows { "cmd /c \"…\"" } else { "sh -c '…'" };
            return Err(format!(
                "No shell reads the command, so {operator} would be a plain argument. Write {shell} to use one."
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
        // Another machine has another home folder.
        let path = |text: &str| if self.host().is_some() { text.trim().into() } else { as_path(text) };
        let expand = |word: &String| if word.starts_with("~/") { path(word).into() } else { word.into() };
        let command = words[leading.len()..].iter().map(expand).collect();
        environment.extend(leading);
        let folder = Some(path(&self.folder)).filter(|folder| !folder.as_os_str().is_empty());
        Ok(Launch {
            command,
            host: self.host().map(Into::into),
            folder,
            environment,
            host_only: self.host_only,
            console: Console::Captured,
            may_fix_later: true,
            ..Launch::default()
        })
    }
}

/// How a command is written on the machine that is to run it.
#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Posix,
    /// Backslashes and single quotes are plain letters there.
    Windows,
}

impl Quoting {
    /// None if a quote is not closed.
    fn split(self, command: &str) -> Option<Vec<String>> {
        match self {
            Self::Posix => shlex::split(command),
            // PowerShell wants an ampersand before a quoted program, and people paste that.
            Self::Windows => Some(winsplit::split(command.trim().trim_start_matches("& "))),
        }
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
    fn a_windows_command_keeps_its_backslashes() {
        let words = Quoting::Windows.split(r#"& "C:\My Apps\größe.exe" D:\clips\ it's "a \"b\"""#).unwrap();
        assert_eq!(words, [r"C:\My Apps\größe.exe", r"D:\clips\", "it's", r#"a "b""#]);
    }

    #[test]
    fn a_boards_home_folder_is_left_to_the_board() {
        let (command, folder, host) = ("~/app 'a b'".into(), "~/work".into(), " pi@board ".into());
        let launch = TraceForm { command, folder, host, ..TraceForm::default() }.launch().unwrap();
        assert_eq!((launch.host.unwrap(), launch.folder.unwrap()), ("pi@board".into(), "~/work".into()));
        assert_eq!(launch.command, ["~/app", "a b"]);
    }

    #[test]
    fn mistakes_are_named() {
        for (command, environment, expected) in
            [("app 'a", "", "quote"), ("app | tee log", "", "sh -c"), ("app", "A B", "NAME=VALUE")]
        {
            assert!(launch(command, environment).unwrap_err().contains(expected));
        }
        assert_eq!(as_path(" '/a b/c.png' "), std::path::Path::new("/a b/c.png"));
    }
}

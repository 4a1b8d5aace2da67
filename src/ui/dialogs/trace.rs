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
                "No shell reads the command, so {operator} would be a plain argument. Write sh -c '…' to \
                 use one."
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
            may_fix_later: true,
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
        assert_eq!(as_path(" '/a b/c.png' "), std::path::Path::new("/a b/c.png"));
    }
}

//! `clscope desktop-entry`

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::print;
use crate::files;

const ENTRY: &str = include_str!("../../assets/clscope.desktop");
const ICON: &str = include_str!("../../assets/icon.svg");

pub fn run() -> anyhow::Result<ExitCode> {
    ensure!(
        cfg!(feature = "gui"),
        "this clscope was built without its window, so there is nothing for a menu to open"
    );
    ensure!(
        cfg!(all(unix, not(target_os = "macos"))),
        "desktop entries are for Linux desktops: make a shortcut to clscope instead"
    );
    let data =
        dirs::data_dir().context("there is no home folder to put the entry in: set HOME or XDG_DATA_HOME")?;
    let executable = std::env::current_exe()?;
    let executable = executable.to_str().filter(|path| !path.contains(char::is_control));
    let executable = executable.context(
        "a desktop entry cannot name the folder that clscope is in: move it to one with a plain name",
    )?;
    // A menu does not search the folders that a shell's start-up files add to the path.
    let entry = ENTRY.replace("Exec=clscope", &format!("Exec={}", quoted(executable)));
    for (folder, name, text) in
        [("applications", "clscope.desktop", &*entry), ("icons/hicolor/scalable/apps", "clscope.svg", ICON)]
    {
        let path = data.join(folder).join(name);
        let written = std::fs::create_dir_all(data.join(folder))
            .and_then(|()| files::replace(&path, |out| out.write_all(text.as_bytes())));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        print(&format!("Wrote {}\n", path.display()))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// An `Exec` argument. It is escaped once for the quotes, and again as a value of the file.
fn quoted(argument: &str) -> String {
    let escaped = argument.chars().map(|letter| match letter {
        '"' | '`' | '$' | '\\' => format!("\\{letter}").replace('\\', r"\\"),
        '%' => "%%".into(),
        _ => letter.into(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_stays_a_path() {
        assert_eq!(super::quoted(r#"/my "bin"/$x\100%"#), r#""/my \\"bin\\"/\\$x\\\\100%%""#);
    }
}

//! What the window remembers between runs.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::dialogs::TraceForm;
use super::frames::PlotOptions;
use super::panes::Tab;
use crate::engine::Settings;
use crate::files;
use crate::source::SourceSpec;

const MOST_RECENT: usize = 8;

/// Where the window keeps its own files.
#[derive(Clone)]
pub struct Places {
    pub prefs: PathBuf,
    pub spools: PathBuf,
}

impl Places {
    pub fn of_user() -> Self {
        let config = dirs::config_dir().map_or_else(files::cache_folder, |folder| folder.join("clscope"));
        Self { prefs: config.join("window.json"), spools: files::cache_folder().join("recordings") }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThemeChoice {
    #[default]
    System,
    Light,
    Dark,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prefs {
    pub theme: ThemeChoice,
    pub zoom: f32,
    pub window_size: [f32; 2],
    pub layout: Layout,
    pub tab: Tab,
    pub plot: PlotOptions,
    pub recent: Vec<PathBuf>,
    pub pipeline: Settings,
    pub trace: TraceForm,
    /// Whether a plain start shows the welcome card.
    pub welcome: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    pub show_controls: bool,
    pub show_findings: bool,
    pub show_picture: bool,
    pub controls_width: f32,
    pub findings_width: f32,
    /// These are fractions, so that they suit a window of any size: the picture's part of the width beside the plot,
    pub picture: f32,
    /// its part of the height in the overview,
    pub overview_picture: f32,
    /// and a tab's part of the height.
    pub tabs: f32,
}

impl Default for Layout {
    fn default() -> Self {
        Self {
            show_controls: true,
            show_findings: true,
            show_picture: true,
            controls_width: 244.0,
            findings_width: 320.0,
            picture: 0.38,
            overview_picture: 0.55,
            tabs: 0.55,
        }
    }
}

impl Default for Prefs {
    fn default() -> Self {
        Self {
            theme: ThemeChoice::default(),
            zoom: 1.0,
            window_size: [1600.0, 940.0],
            layout: Layout::default(),
            tab: Tab::default(),
            plot: PlotOptions::default(),
            recent: Vec::new(),
            pipeline: Settings::default(),
            trace: TraceForm::default(),
            welcome: true,
        }
    }
}

impl Prefs {
    /// A file that cannot be used is set aside, and the second value says so.
    pub fn load(path: &Path) -> (Self, Option<String>) {
        let parse = |text: String| serde_json::from_str::<Self>(text.trim_start_matches('\u{feff}'));
        let problem = match fs::read_to_string(path).and_then(|text| Ok(parse(text)?)) {
            Ok(prefs) => return (prefs.made_safe(), None),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return (Self::default(), None),
            Err(error) => error,
        };
        let aside = path.with_extension("damaged.json");
        let kept = if fs::rename(path, &aside).is_ok() { &aside } else { path };
        let notice = format!(
            "The window's settings could not be read ({problem}), so it starts with the defaults. The old \
             file is at {}.",
            kept.display()
        );
        (Self::default(), Some(notice))
    }

    fn made_safe(mut self) -> Self {
        self.zoom = self.zoom.clamp(0.5, 3.0);
        self.window_size = self.window_size.map(|side| side.clamp(480.0, 8_192.0));
        // A camera is never switched on unasked, and a file may have gone.
        let is_usable = match &self.pipeline.source {
            SourceSpec::Scene(_) => true,
            SourceSpec::Camera { .. } => false,
            SourceSpec::Path(path) | SourceSpec::Raw { path, .. } => path.exists(),
        };
        if !is_usable {
            self.pipeline.source = SourceSpec::default();
        }
        self
    }

    pub fn save(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        files::replace(path, |out| Ok(serde_json::to_writer_pretty(out, self)?))
    }

    /// JSON cannot hold a path that is not Unicode, so such a file is left out.
    pub fn note_recent(&mut self, path: &Path) {
        if let Some(path) = std::path::absolute(path).ok().filter(|path| path.to_str().is_some()) {
            self.recent.retain(|other| *other != path);
            self.recent.insert(0, path);
            self.recent.truncate(MOST_RECENT);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_come_back_but_a_camera_stays_off() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/window.json");
        let mut prefs = Prefs { theme: ThemeChoice::Light, zoom: 1.5, ..Prefs::default() };
        prefs.pipeline.ops = "erode:size=7".parse().unwrap();
        let expected = prefs.clone();
        prefs.pipeline.source = "camera:0".parse().unwrap();
        prefs.save(&path).unwrap();
        assert_eq!(Prefs::load(&path), (expected, None));
    }

    #[test]
    fn settings_of_the_first_release_open_whole() {
        fn holds(now: &serde_json::Value, then: &serde_json::Value) -> bool {
            then.as_object()
                .map_or(now == then, |fields| fields.iter().all(|(key, old)| holds(&now[key], old)))
        }
        let folder = tempfile::tempdir().unwrap();
        let (path, then) =
            (folder.path().join("window.json"), include_str!("../../tests/formats/1/window.json"));
        fs::write(&path, then).unwrap();
        let (prefs, notice) = Prefs::load(&path);
        assert_eq!(notice, None);
        let [now, then] = [&serde_json::to_string(&prefs).unwrap(), then].map(|text| text.parse().unwrap());
        assert!(holds(&now, &then), "{now}");
    }

    #[test]
    fn a_damaged_file_is_set_aside_with_a_notice() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("window.json");
        fs::write(&path, "{\"zoom\": ").unwrap();
        let (prefs, notice) = Prefs::load(&path);
        assert_eq!(prefs, Prefs::default());
        assert!(notice.unwrap().contains("window.damaged.json"));
        assert_eq!(fs::read_to_string(folder.path().join("window.damaged.json")).unwrap(), "{\"zoom\": ");
        assert_eq!(Prefs::load(&path).1, None);
    }
}

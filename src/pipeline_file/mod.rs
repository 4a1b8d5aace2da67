//! Pipeline files: settings as TOML, with an optional story and fix. The scenarios are such files.

mod document;
mod lenient;
mod scenarios;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use scenarios::{SCENARIOS, scenario};

use crate::engine::Settings;
use crate::files;

pub const EXTENSION: &str = "toml";
const FORMAT_VERSION: i64 = 1;
const MOST_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PipelineFile {
    pub title: Option<String>,
    /// It asks whether the fault costs time, so that measuring the fix answers it.
    pub question: Option<String>,
    /// What to look at.
    pub about: Option<String>,
    pub settings: Settings,
    pub fix: Option<Fix>,
}

/// The settings with the fault mended.
#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub about: Option<String>,
    pub settings: Settings,
}

#[derive(Debug, thiserror::Error)]
pub enum PipelineError {
    #[error("cannot read the pipeline {}: {cause}. Give the path of a TOML file", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot use the pipeline {}: {problem}", path.display())]
    Content { path: PathBuf, problem: String },
    #[error("unknown scenario `{0}`: choose from {names}", names = SCENARIOS.map(|(name, _)| name).join(", "))]
    Scenario(String),
    #[error("the scenario `{0}` is one launch, and no pipeline: use `clscope replay --scenario {0}`")]
    Lifted(&'static str),
}

impl PipelineFile {
    /// Relative paths in the file start at its folder.
    pub fn open(path: &Path) -> Result<Self, PipelineError> {
        let text = files::read_text(path, MOST_BYTES)
            .map_err(|cause| PipelineError::Read { path: path.into(), cause })?;
        document::read(&text, path.parent().unwrap_or(Path::new("")))
            .map_err(|problem| PipelineError::Content { path: path.into(), problem })
    }

    /// Files in or below the pipeline's folder are named relative to it, so that the folder can be moved.
    pub fn save(&self, path: &Path) -> Result<(), files::WriteError> {
        let write = || {
            let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
            let text = document::write(self, &folder)?;
            files::replace(path, |out| out.write_all(text.as_bytes()))
        };
        write().map_err(files::WriteError::at(path))
    }
}

/// Whether a file's name says that it is a pipeline.
pub fn is_pipeline(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(EXTENSION))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::SourceSpec;

    #[test]
    fn a_saved_pipeline_opens_as_it_was_even_in_another_folder() {
        let root = tempfile::tempdir().unwrap();
        let (before, after) = (root.path().join("before"), root.path().join("after"));
        std::fs::create_dir(&before).unwrap();
        let in_folder = |folder: &Path| {
            let mut file = scenario("slow-yuv").unwrap();
            let source = SourceSpec::Path(folder.join("my \"clip\", é.mp4"));
            (file.settings.source, file.settings.device) = (source.clone(), Some("NVIDIA".into()));
            if let Some(fix) = &mut file.fix {
                (fix.settings.source, fix.settings.device) = (source.clone(), Some("NVIDIA".into()))
            }
            file
        };
        in_folder(&before).save(&before.join("p.toml")).unwrap();
        std::fs::rename(&before, &after).unwrap();
        assert_eq!(PipelineFile::open(&after.join("p.toml")).unwrap(), in_folder(&after));
    }
}

//! A pipeline file as serde reads and writes it, and the way between that and the settings.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::lenient::{self, Number, Text};
use super::{FORMAT_VERSION, Fix, PipelineFile};
use crate::engine::{SWITCHES, Settings, Strategy};
use crate::ops::Chain;
use crate::source::SourceSpec;

/// Read first, since a newer file may have any other keys.
#[derive(Deserialize)]
struct Version {
    format: Option<Number>,
}

/// The whole file, or its `[fix]`, which holds only what differs.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, expecting = "a table: its name in brackets on a line of its own, and its keys below")]
struct Section {
    format: Option<Number>,
    title: Option<Text>,
    question: Option<Text>,
    about: Option<Text>,
    source: Option<Text>,
    ops: Option<Text>,
    device: Option<Text>,
    preload: Option<Number>,
    strategy: Option<Text>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    switches: BTreeMap<String, Text>,
    fix: Option<Box<Section>>,
    #[serde(flatten)]
    unknown: toml::Table,
}

fn message(error: impl ToString) -> String {
    error.to_string().trim_end().replace('\n', " ")
}

pub fn read(text: &str, folder: &Path) -> Result<PipelineFile, String> {
    let table = lenient::parse(text)?;
    if let Version { format: Some(Number(format)) } = table.clone().try_into().map_err(message)?
        && format > FORMAT_VERSION
    {
        return Err(format!(
            "it has format {format}, and this clscope reads up to {FORMAT_VERSION}: update clscope"
        ));
    }
    let top: Section = table.try_into().map_err(message)?;
    let settings = top.applied_to(Settings::default(), folder)?;
    let text = |text: Option<Text>| text.map(|text| text.0);
    let mut fix = None;
    if let Some(section) = top.fix {
        if section.format.is_some()
            || section.title.is_some()
            || section.question.is_some()
            || section.fix.is_some()
        {
            return Err("`format`, `title`, `question` and `fix` belong above [fix]: move them there".into());
        }
        fix =
            Some(Fix { settings: section.applied_to(settings.clone(), folder)?, about: text(section.about) });
    }
    Ok(PipelineFile {
        title: text(top.title),
        question: text(top.question),
        about: text(top.about),
        settings,
        fix,
    })
}

/// `folder` is absolute.
pub fn write(file: &PipelineFile, folder: &Path) -> io::Result<String> {
    let text = |text: &Option<String>| text.clone().map(Text);
    let mut top = Section {
        format: Some(Number(FORMAT_VERSION)),
        title: text(&file.title),
        question: text(&file.question),
        about: text(&file.about),
        ..Section::of(&file.settings, None, folder)?
    };
    if let Some(fix) = &file.fix {
        let section = Section::of(&fix.settings, Some(&file.settings), folder)?;
        top.fix = Some(Box::new(Section { about: text(&fix.about), ..section }));
    }
    toml::to_string(&top).map_err(io::Error::other)
}

impl Section {
    /// Relative paths start at `folder`.
    fn applied_to(&self, mut settings: Settings, folder: &Path) -> Result<Settings, String> {
        self.refuse_unknown_keys()?;
        if let Some(Text(source)) = &self.source {
            settings.source = source.trim().parse().map_err(message)?;
            if let Some(path) = path_of(&mut settings.source) {
                *path = folder.join(&*path);
            }
        }
        if let Some(Text(ops)) = &self.ops {
            let in_folder = |path: &Path| {
                let path = folder.join(path).into_os_string().into_string();
                path.map_err(|_| "its folder's name is not UTF-8, which a kernel file's must be: rename it")
            };
            let Chain(ops) = ops.parse().map_err(message)?;
            settings.ops = Chain(ops.iter().map(|op| op.with_file(in_folder)).collect::<Result<_, _>>()?);
        }
        if let Some(Text(device)) = &self.device {
            settings.device = Some(device.clone()).filter(|device| !device.is_empty());
        }
        if let Some(Number(frames)) = self.preload {
            let most = Settings::MAX_PRELOAD_FRAMES;
            settings.preload = match u32::try_from(frames) {
                Ok(0) => None,
                Ok(frames) if frames <= most => Some(frames),
                _ => return Err(format!("`preload` must be from 0 to {most} frames, not {frames}")),
            };
        }
        if let Some(Text(preset)) = &self.strategy {
            settings.strategy = Strategy::preset(preset).map_err(message)?;
        }
        for (name, Text(value)) in &self.switches {
            settings.strategy.set(name, value).map_err(message)?;
        }
        Ok(settings)
    }

    fn refuse_unknown_keys(&self) -> Result<(), String> {
        const KEYS: &str =
            "format, title, question, about, fix, source, ops, device, preload, strategy, switches";
        match self.unknown.keys().next() {
            Some(key) if SWITCHES.iter().any(|switch| switch.name == key) => {
                Err(format!("`{key}` is a switch: put it below [switches]"))
            }
            Some(key) => Err(format!("unknown key `{key}`: choose from {KEYS}")),
            None => Ok(()),
        }
    }

    /// With `base`, it holds only what differs from that.
    fn of(settings: &Settings, base: Option<&Settings>, folder: &Path) -> io::Result<Self> {
        let mut section = Self::default();
        if base.is_none_or(|base| base.source != settings.source) {
            let mut source = settings.source.clone();
            if let Some(path) = path_of(&mut source) {
                *path = portable(path, folder)?.into();
            }
            section.source = Some(Text(source.to_string()));
        }
        if base.is_none_or(|base| base.ops != settings.ops) {
            let ops = settings.ops.0.iter().map(|op| op.with_file(|path| portable(path, folder)));
            section.ops = Some(Text(Chain(ops.collect::<Result<_, _>>()?).to_string()));
        }
        if base.and_then(|base| base.device.as_ref()) != settings.device.as_ref() {
            section.device = Some(Text(settings.device.clone().unwrap_or_default()));
        }
        if base.and_then(|base| base.preload) != settings.preload {
            section.preload = Some(Number(settings.preload.unwrap_or(0).into()));
        }
        // Every switch is written out, so that the file means the same if a preset changes.
        let before = base.map(|base| base.strategy.pairs()).unwrap_or_default();
        for (name, value) in settings.strategy.pairs().into_iter().filter(|pair| !before.contains(pair)) {
            section.switches.insert(name, Text(value));
        }
        Ok(section)
    }
}

fn path_of(source: &mut SourceSpec) -> Option<&mut PathBuf> {
    match source {
        SourceSpec::Path(path) | SourceSpec::Raw { path, .. } => Some(path),
        SourceSpec::Scene(_) | SourceSpec::Camera { .. } => None,
    }
}

/// Relative to `folder` if it lies in there, and otherwise absolute.
fn portable(path: &Path, folder: &Path) -> io::Result<String> {
    let path = std::path::absolute(path)?;
    let path =
        path.strip_prefix(folder).ok().filter(|inside| !inside.as_os_str().is_empty()).unwrap_or(&path);
    path.to_str().map(Into::into).ok_or_else(|| {
        io::Error::other(format!(
            "the name of {} is not UTF-8, which a pipeline file needs: rename it",
            path.display()
        ))
    })
}

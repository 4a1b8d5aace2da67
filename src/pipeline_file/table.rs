//! Between TOML text and a pipeline file. Keys may have any letter case; an unknown one is refused.

use std::io;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::{FORMAT_VERSION, Fix, PipelineFile};
use crate::engine::{SWITCHES, Settings, Strategy};
use crate::ops::Chain;
use crate::source::SourceSpec;

const SETTINGS_KEYS: &str = "source, ops, device, preload, strategy, switches";

const HINTS: [(&[char], &str); 4] = [
    (&['\u{a0}'], "This line has a no-break space: type a plain one."),
    (&['“', '”', '„', '‘', '’'], "This line has curly quotes: type straight ones."),
    (&['\\'], "A path with backslashes needs single quotes."),
    (&['`'], "Remove the backticks that were copied with the text."),
];

/// A table whose keys are taken out one by one.
struct Keys(Table);

impl Keys {
    fn new(table: Table) -> Result<Self, String> {
        let mut lowered = Table::new();
        for (key, value) in table {
            if lowered.insert(key.to_lowercase(), value).is_some() {
                return Err(format!("`{key}` is given twice, in different letter case: remove one"));
            }
        }
        Ok(Self(lowered))
    }

    fn text(&mut self, key: &str) -> Result<Option<String>, String> {
        self.0.remove(key).map(|value| text_of(key, value)).transpose()
    }

    fn number(&mut self, key: &str) -> Result<Option<i64>, String> {
        let parse = |text: String| {
            text.trim().parse().map_err(|_| format!("`{key}` must be a whole number, not `{text}`"))
        };
        self.text(key)?.map(parse).transpose()
    }

    fn table(&mut self, key: &str) -> Result<Option<Self>, String> {
        match self.0.remove(key) {
            Some(Value::Table(table)) => Self::new(table).map(Some),
            Some(_) => Err(format!(
                "`{key}` must be a table: write [{key}] on a line of its own, and its keys below"
            )),
            None => Ok(None),
        }
    }

    fn finish(self, valid: &str) -> Result<(), String> {
        match self.0.keys().next() {
            Some(key) if SWITCHES.iter().any(|switch| switch.name == key) => {
                Err(format!("`{key}` is a switch: put it below [switches]"))
            }
            Some(key) => Err(format!("unknown key `{key}`: choose from {valid}, {SETTINGS_KEYS}")),
            None => Ok(()),
        }
    }
}

/// A list stands for its items with commas between them, which is how a chain of ops is written.
fn text_of(key: &str, value: Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        Value::Boolean(on) => Ok(if on { "on" } else { "off" }.into()),
        Value::Array(items) => {
            Ok(items.into_iter().map(|item| text_of(key, item)).collect::<Result<Vec<_>, _>>()?.join(","))
        }
        other => Err(format!("`{key}` must be text in quotes, not a {}", other.type_str())),
    }
}

/// The parser's message, and what on its line is the likely cause.
fn explain(error: &toml::de::Error, text: &str) -> String {
    let number =
        error.span().and_then(|span| text.get(..span.start)).map(|before| before.matches('\n').count());
    let line = number.and_then(|number| text.lines().nth(number)).unwrap_or_default();
    let hint = HINTS.iter().find(|(signs, _)| line.contains(*signs)).map_or("", |hint| hint.1);
    format!("{error}{hint}").trim_end().to_owned()
}

pub fn read(text: &str, folder: &Path) -> Result<PipelineFile, String> {
    if text.trim().is_empty() {
        return Err("it is empty: save it again".into());
    }
    let mut keys = Keys::new(text.parse().map_err(|error| explain(&error, text))?)?;
    if let Some(format) = keys.number("format")?.filter(|&format| format > FORMAT_VERSION) {
        return Err(format!(
            "it has format {format}, and this clscope reads up to {FORMAT_VERSION}: update clscope"
        ));
    }
    let settings = read_settings(&mut keys, Settings::default(), folder)?;
    let fix = keys.table("fix")?.map(|mut keys| {
        let fix =
            Fix { about: keys.text("about")?, settings: read_settings(&mut keys, settings.clone(), folder)? };
        keys.finish("about").map(|()| fix)
    });
    let file = PipelineFile {
        title: keys.text("title")?,
        question: keys.text("question")?,
        about: keys.text("about")?,
        fix: fix.transpose()?,
        settings,
    };
    keys.finish("format, title, question, about, fix").map(|()| file)
}

fn read_settings(keys: &mut Keys, mut settings: Settings, folder: &Path) -> Result<Settings, String> {
    fn message(error: impl ToString) -> String {
        error.to_string()
    }
    if let Some(source) = keys.text("source")? {
        settings.source = source.trim().parse().map_err(message)?;
        path_of(&mut settings.source).into_iter().for_each(|path| *path = folder.join(&*path));
    }
    if let Some(ops) = keys.text("ops")? {
        let in_folder = |path: &Path| {
            let path = folder.join(path).into_os_string().into_string();
            path.map_err(|_| "its folder's name is not UTF-8, which a kernel file's must be: rename it")
        };
        let Chain(ops) = ops.parse().map_err(message)?;
        settings.ops = Chain(ops.iter().map(|op| op.with_file(in_folder)).collect::<Result<_, _>>()?);
    }
    settings.device = keys
        .text("device")?
        .map_or(settings.device, |device| Some(device).filter(|device| !device.is_empty()));
    if let Some(frames) = keys.number("preload")? {
        let most = Settings::MAX_PRELOAD_FRAMES;
        let frames = u32::try_from(frames)
            .ok()
            .filter(|&frames| frames <= most)
            .ok_or_else(|| format!("`preload` must be from 0 to {most} frames, not {frames}"))?;
        settings.preload = (frames > 0).then_some(frames);
    }
    if let Some(preset) = keys.text("strategy")? {
        settings.strategy = Strategy::preset(&preset).map_err(message)?;
    }
    for (name, value) in keys.table("switches")?.into_iter().flat_map(|keys| keys.0) {
        settings.strategy.set(&name, &text_of(&name, value)?).map_err(message)?;
    }
    Ok(settings)
}

fn path_of(source: &mut SourceSpec) -> Option<&mut PathBuf> {
    match source {
        SourceSpec::Path(path) | SourceSpec::Raw { path, .. } => Some(path),
        SourceSpec::Scene(_) | SourceSpec::Camera { .. } => None,
    }
}

/// `folder` is absolute.
pub fn write(file: &PipelineFile, folder: &Path) -> io::Result<String> {
    let mut text = format!("format = {FORMAT_VERSION}\n");
    for (key, value) in [("title", &file.title), ("question", &file.question), ("about", &file.about)] {
        text += &line(key, value.as_deref());
    }
    text += &write_settings(&file.settings, None, folder, "switches")?;
    if let Some(fix) = &file.fix {
        text += &format!("\n[fix]\n{}", line("about", fix.about.as_deref()));
        text += &write_settings(&fix.settings, Some(&file.settings), folder, "fix.switches")?;
    }
    Ok(text)
}

fn line(key: &str, value: Option<&str>) -> String {
    value.map(|value| format!("{key} = {}\n", Value::from(value))).unwrap_or_default()
}

/// With `base`, writes only what differs from it.
fn write_settings(
    settings: &Settings,
    base: Option<&Settings>,
    folder: &Path,
    switches: &str,
) -> io::Result<String> {
    let portable = |path: &Path| {
        let path = std::path::absolute(path)?;
        let path =
            path.strip_prefix(folder).ok().filter(|inside| !inside.as_os_str().is_empty()).unwrap_or(&path);
        let not_text = || {
            io::Error::other(format!(
                "the name of {} is not UTF-8, which a pipeline file needs: rename it",
                path.display()
            ))
        };
        path.to_str().map(PathBuf::from).ok_or_else(not_text)
    };
    let mut text = String::new();
    if base.is_none_or(|base| base.source != settings.source) {
        let mut source = settings.source.clone();
        if let Some(path) = path_of(&mut source) {
            *path = portable(path)?;
        }
        text += &line("source", Some(&source.to_string()));
    }
    if base.is_none_or(|base| base.ops != settings.ops) {
        let ops = settings
            .ops
            .0
            .iter()
            .map(|op| op.with_file(|path| portable(path).map(|path| path.display().to_string())));
        text += &line("ops", Some(&Chain(ops.collect::<Result<_, _>>()?).to_string()));
    }
    if base.and_then(|base| base.device.as_ref()) != settings.device.as_ref() {
        text += &line("device", Some(settings.device.as_deref().unwrap_or_default()));
    }
    if base.and_then(|base| base.preload) != settings.preload {
        text += &format!("preload = {}\n", settings.preload.unwrap_or(0));
    }
    // Every switch is written out, so that the file means the same if a preset changes.
    let before = base.map(|base| base.strategy.pairs()).unwrap_or_default();
    let changed: String = settings
        .strategy
        .pairs()
        .iter()
        .filter(|pair| !before.contains(pair))
        .map(|(name, value)| line(name, Some(value)))
        .collect();
    Ok(if changed.is_empty() { text } else { format!("{text}\n[{switches}]\n{changed}") })
}

//! Puts a mark in the stream wherever what runs has changed.

use super::assembler::Assembly;
use super::{Settings, Strategy};
use crate::record::Mark;

/// The mark for an assembly that starts at `frame`.
pub fn mark(
    frame: u32,
    settings: &Settings,
    source: &str,
    paced: bool,
    assembly: &Assembly,
    before: Option<&(Mark, Strategy)>,
) -> Mark {
    let mut mark = Mark {
        frame,
        change: String::new(),
        device: Some(assembly.device),
        source: source.into(),
        input: assembly.input.to_string(),
        stages: assembly.stages.iter().map(|stage| stage.label.clone()).collect(),
        switches: assembly.switches.clone(),
        paced,
    };
    mark.change = match before {
        Some((before, strategy)) => change(before, strategy, &mark, &settings.strategy),
        None if frame > 0 => "restart".into(),
        None => String::new(),
    };
    mark
}

/// Names what the user changed, rather than all that followed from it.
fn change(old: &Mark, old_strategy: &Strategy, new: &Mark, strategy: &Strategy) -> String {
    let mut parts = Vec::new();
    // An earlier worker's mark has no device if that has stayed the same.
    if old.device.is_some() && old.device != new.device {
        parts.push("device".into());
    }
    if old.source != new.source {
        parts.push(new.source.clone());
    } else if old.input != new.input {
        parts.push(new.input.clone());
    }
    let before = old_strategy.pairs();
    let flipped: Vec<_> = strategy.pairs().into_iter().filter(|pair| !before.contains(pair)).collect();
    match strategy.preset_name() {
        Some(preset) if flipped.len() > 1 => parts.push(preset.into()),
        _ => parts.extend(flipped.iter().map(|(name, value)| format!("{name}={value}"))),
    }
    if parts.is_empty() && old.stages != new.stages {
        let only_in =
            |of: &Mark, other: &Mark| of.stages.iter().rfind(|stage| !other.stages.contains(stage)).cloned();
        parts.push(
            only_in(new, old)
                .or_else(|| Some(format!("no {}", only_in(old, new)?)))
                .unwrap_or("order of ops".into()),
        );
    }
    if old.paced != new.paced {
        parts.push(pace(new.paced).into());
    }
    if parts.is_empty() { "restart".into() } else { parts.join(", ") }
}

pub fn pace(paced: bool) -> &'static str {
    if paced { "paced" } else { "flat out" }
}

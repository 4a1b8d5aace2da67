//! The changes that are worth trying.

use itertools::Itertools;

use super::Trial;
use crate::engine::{SWITCHES, Settings, Strategy};
use crate::ops::{KINDS, OpSpec, ParamKind};
use crate::picture::Layout;

pub type Candidate = (String, Settings);

/// Values that only demonstrate a fault, slowly, and that nobody would choose.
const NEVER_TRIED: [&str; 3] = ["per-frame-cold", "1x1", "8x8"];

/// Each other value of each switch, and a sentence for those that could not take effect.
pub fn single_switches(base: &Settings, shared_memory: bool) -> (Vec<Candidate>, Vec<String>) {
    let now = base.strategy.in_effect(shared_memory);
    let (mut candidates, mut skipped, mut tried) = (Vec::new(), Vec::new(), vec![now]);
    for switch in SWITCHES {
        for value in switch.values.iter().filter(|value| !NEVER_TRIED.contains(value)) {
            let mut strategy = base.strategy;
            if strategy.set(switch.name, value).is_err() || strategy == base.strategy {
                continue;
            }
            let (effect, label) = (strategy.in_effect(shared_memory), format!("{}={value}", switch.name));
            if !tried.contains(&effect) {
                tried.push(effect);
                candidates.push((label, Settings { strategy, ..base.clone() }));
            } else if effect == now && switch.name != "transfer" && switch.value(&now) != *value {
                skipped.push(format!(
                    "{label} cannot take effect by itself: other switches force {}={}.",
                    switch.name,
                    switch.value(&now)
                ));
            }
        }
    }
    (candidates, skipped)
}

/// The other implementations of each op that has a `variant`, the inserted YUV conversion included.
pub fn op_variants(base: &Settings, input: Layout) -> Vec<Candidate> {
    let mut ops = base.ops.clone();
    if input.format.is_yuv() && ops.0.first().is_none_or(|first| first.name != "yuv") {
        ops.0.splice(..0, KINDS.iter().filter(|kind| kind.name == "yuv").map(OpSpec::new));
    }
    let mut candidates = Vec::new();
    for (position, op) in ops.0.iter().enumerate() {
        let variant =
            op.kind().ok().and_then(|kind| kind.params.iter().find(|param| param.name == "variant"));
        let Some(ParamKind::Choice { choices }) = variant.map(|param| param.kind) else { continue };
        for choice in choices.iter().filter(|&&choice| op.get("variant") != Some(choice)) {
            let mut ops = ops.clone();
            if ops.0[position].set("variant", choice).is_ok() {
                candidates.push((ops.0[position].to_string(), Settings { ops, ..base.clone() }));
            }
        }
    }
    candidates
}

/// All the single winners together, on top of the settings as they are and on top of `tuned`, which also
/// has the changes that could not take effect by themselves. `trials` is sorted, the largest gain first.
pub fn combinations(base: &Settings, trials: &[Trial], shared_memory: bool) -> Vec<Candidate> {
    let with_winners = |strategy: Strategy| {
        let mut settings = Settings { strategy, ..base.clone() };
        for winner in trials.iter().rev().filter(|trial| trial.wins()).map(|trial| &trial.settings) {
            for switch in SWITCHES
                .iter()
                .filter(|switch| switch.value(&winner.strategy) != switch.value(&base.strategy))
            {
                settings.strategy.set(switch.name, &switch.value(&winner.strategy)).ok();
            }
            if winner.ops != base.ops {
                settings.ops = winner.ops.clone();
            }
        }
        settings
    };
    let tuned = Settings { strategy: Strategy::TUNED, ..with_winners(Strategy::TUNED) };
    let key = |settings: &Settings| {
        (settings.strategy.in_effect(shared_memory).to_string(), settings.ops.to_string())
    };
    let known: Vec<_> = trials.iter().map(|trial| &trial.settings).chain([base]).map(key).collect();
    let all = [with_winners(base.strategy), tuned, with_winners(Strategy::TUNED)].into_iter().unique_by(key);
    all.filter(|settings| !known.contains(&key(settings)))
        .map(|settings| (label(base, &settings), settings))
        .collect()
}

fn label(base: &Settings, settings: &Settings) -> String {
    let before = base.strategy.pairs();
    let flipped = settings.strategy.pairs().into_iter().filter(|pair| !before.contains(pair));
    let switches = match settings.strategy.preset_name() {
        Some(preset) if settings.strategy != base.strategy => vec![format!("the {preset} strategy")],
        _ => flipped.map(|(name, value)| format!("{name}={value}")).collect(),
    };
    let ops = settings.ops.0.iter().filter(|op| !base.ops.0.contains(op)).map(OpSpec::to_string);
    switches.into_iter().chain(ops).join(", ")
}

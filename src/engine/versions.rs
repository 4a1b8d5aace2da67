//! Which text of the user's kernels runs: what their files hold, or else the last that worked.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::error::EngineError;
use crate::ops::user::Source;
use crate::ops::{Chain, OpSpec};

/// A chain that has given a frame, in a form that outlives its worker.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proven {
    chain: Chain,
    /// For each op. A chain is sent as it is written, which leaves these out.
    texts: Vec<Option<Arc<Source>>>,
}

pub struct Versions {
    /// The chain that runs, with its files as they were read.
    current: Option<Chain>,
    /// The last such chain that gave a frame.
    good: Option<Chain>,
    /// Why `current` is not what was asked for.
    pub refused: Option<String>,
}

impl Versions {
    pub fn new(proven: Option<Proven>) -> Self {
        let good = proven.map(|Proven { chain, texts }| {
            Chain(chain.0.into_iter().zip(texts).map(|(op, text)| OpSpec { text, ..op }).collect())
        });
        Self { current: None, good, refused: None }
    }

    /// The files will be read again.
    pub fn forget_current(&mut self) {
        (self.current, self.refused) = (None, None);
    }

    pub fn current(&mut self, wanted: &Chain) -> Chain {
        self.current
            .get_or_insert_with(|| Chain(wanted.0.iter().map(OpSpec::with_text_read).collect()))
            .clone()
    }

    /// Returns the current chain, unless it was known to work already.
    pub fn has_worked(&mut self) -> Option<Proven> {
        let chain = self.current.clone().filter(|_| self.current != self.good)?;
        self.good = Some(chain.clone());
        Some(Proven { texts: chain.0.iter().map(|op| op.text.clone()).collect(), chain })
    }

    /// After a kernel's fault: first the same chain with the last good texts, so that controls go on working,
    /// and then the last good chain. Returns whether there was anything left to try.
    pub fn step_back(&mut self, error: &EngineError) -> bool {
        let (Some(current), Some(good)) = (&mut self.current, &self.good) else { return false };
        if !error.is_in_kernel() || current == good || !current.0.iter().any(OpSpec::is_kernel) {
            return false;
        }
        let with_good_text = |op: &OpSpec| OpSpec {
            text: earlier(good, op).map_or(op.text.clone(), |old| old.text.clone()),
            ..op.clone()
        };
        let mended = Chain(current.0.iter().map(with_good_text).collect());
        *current = if mended == *current { good.clone() } else { mended };
        self.refused.get_or_insert_with(|| error.to_string());
        true
    }

    /// For the mark, if a kernel's text is what has changed.
    pub fn change(&self) -> Option<String> {
        let (current, good) = self.current.as_ref().zip(self.good.as_ref())?;
        let edited = current.0.iter().find(|op| earlier(good, op).is_some_and(|old| old.text != op.text));
        let reload = edited.and_then(|op| Some(format!("reload {}", op.text.as_ref()?.name())));
        self.refused.as_ref().map(|_| "last good kernel".into()).or(reload)
    }
}

/// The op of `chain` that runs the same file.
fn earlier<'a>(chain: &'a Chain, op: &OpSpec) -> Option<&'a OpSpec> {
    chain.0.iter().find(|old| op.is_kernel() && old.file() == op.file())
}

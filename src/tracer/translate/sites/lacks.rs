//! Why calls have no line of the user's own, and what would give them one.

use rustc_hash::FxHashMap;

/// A reason is worth a note if it holds for one call in this many.
const WORTH_SAYING: u64 = 4;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lack {
    /// The user's binary, by name.
    NoDebugInfo(String),
    /// The outermost library on the stack: its name, and the path that `--own` would take.
    OnlyLibraries(String, String),
    UnreadablePython,
    OtherStack,
    Managed,
}

#[derive(Default)]
pub struct Lacks {
    calls: u64,
    counts: FxHashMap<Lack, u64>,
}

impl Lacks {
    #[inline]
    pub fn count(&mut self, lack: Option<&Lack>) {
        self.calls += 1;
        if let Some(lack) = lack {
            match self.counts.get_mut(lack) {
                Some(count) => *count += 1,
                None => drop(self.counts.insert(lack.clone(), 1)),
            }
        }
    }

    pub fn notes(&self) -> Vec<String> {
        let lacking: u64 = self.counts.values().sum();
        let mut reasons: Vec<_> = self.counts.iter().map(|(lack, &count)| (count, lack)).collect();
        reasons.sort_unstable_by(|a, b| b.cmp(a));
        let mut notes = Vec::new();
        for (count, lack) in reasons {
            // Drivers call back on threads of their own, so a few calls without a line are usual.
            if count * WORTH_SAYING >= self.calls || (notes.is_empty() && 2 * lacking > self.calls) {
                let part = if count == self.calls {
                    "The".into()
                } else {
                    format!("{}% of the", 100 * count / self.calls)
                };
                notes.push(format!("{part} OpenCL calls have no line, because {}", lack.reason()));
            }
        }
        notes
    }
}

impl Lack {
    fn reason(&self) -> String {
        match self {
            Self::Managed => "they come from .NET code, whose lines clscope cannot read.".into(),
            Self::NoDebugInfo(binary) if cfg!(windows) => {
                format!(
                    "{binary} has no debug information. Build it with /Zi and /DEBUG and keep its .pdb \
                     beside it, or with -g."
                )
            }
            Self::NoDebugInfo(binary) => {
                format!("{binary} has no debug information. Build it with -g, and do not strip it.")
            }
            Self::OnlyLibraries(name, path) => format!(
                "none of your own code was on the stack, only {name} and other installed code. If that is \
                 yours, add `--own {path}`."
            ),
            Self::UnreadablePython => {
                "clscope cannot read the stacks of this Python. It reads CPython 3.9 to \
                                       3.15, built with the interpreter lock."
                    .into()
            }
            Self::OtherStack => {
                "they were made by a library on a stack that is not the thread's own, as under \
                                 Wine or in a fiber. Walking such a stack could crash the program."
                    .into()
            }
        }
    }
}

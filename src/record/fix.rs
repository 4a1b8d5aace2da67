//! The changes that can be made inside a traced program. The tracer's library compiles this file too.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

/// In the text of an `options` fix, this stands for the program's own options without those for debugging.
pub const OPTIMISED: &str = "{optimised}";
/// The build options that switch optimisation off.
pub const DEBUG_OPTIONS: [&str; 4] = ["-cl-opt-disable", "-O0", "-cl-nv-opt-level=0", "-g"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fix {
    Builds,
    Contexts,
    Kernels,
    Buffers,
    Waits,
    /// An empty size leaves the choice to the driver.
    Local {
        kernel: String,
        size: Vec<usize>,
    },
    Options {
        kernel: String,
        text: String,
    },
    Source {
        kernel: String,
        file: PathBuf,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FixKind {
    Builds,
    Contexts,
    Kernels,
    Buffers,
    Waits,
    Local,
    Options,
    Source,
}

impl FixKind {
    pub const ALL: [Self; 8] = [
        Self::Builds,
        Self::Contexts,
        Self::Kernels,
        Self::Buffers,
        Self::Waits,
        Self::Local,
        Self::Options,
        Self::Source,
    ];

    pub fn name(self) -> &'static str {
        ["builds", "contexts", "kernels", "buffers", "waits", "local", "options", "source"][self as usize]
    }
}

impl Fix {
    /// Those that never change what a legal program computes.
    pub const SAFE: [Self; 5] = [Self::Builds, Self::Contexts, Self::Kernels, Self::Buffers, Self::Waits];

    pub fn kind(&self) -> FixKind {
        match self {
            Self::Builds => FixKind::Builds,
            Self::Contexts => FixKind::Contexts,
            Self::Kernels => FixKind::Kernels,
            Self::Buffers => FixKind::Buffers,
            Self::Waits => FixKind::Waits,
            Self::Local { .. } => FixKind::Local,
            Self::Options { .. } => FixKind::Options,
            Self::Source { .. } => FixKind::Source,
        }
    }

    pub fn kernel(&self) -> Option<&str> {
        match self {
            Self::Local { kernel, .. } | Self::Options { kernel, .. } | Self::Source { kernel, .. } => {
                Some(kernel)
            }
            _ => None,
        }
    }

    /// Whether only one of the two can hold.
    pub fn clashes_with(&self, other: &Self) -> bool {
        self.kind() == other.kind() && self.kernel() == other.kernel()
    }

    /// `fixes` with `more`, which take the place of those that they clash with.
    pub fn added(fixes: &[Self], more: &[Self]) -> Vec<Self> {
        let kept = fixes.iter().filter(|fix| !more.iter().any(|other| other.clashes_with(fix)));
        kept.chain(more).cloned().collect()
    }

    /// It and what it needs in order to pay: a context's programs go with it, unless they are kept too.
    pub fn with_companions(&self) -> Vec<Self> {
        if *self == Self::Contexts { vec![Self::Contexts, Self::Builds] } else { vec![self.clone()] }
    }

    /// Whether it works only if the program builds from source, and not from a cached binary.
    pub fn needs_source(&self) -> bool {
        matches!(self, Self::Options { .. } | Self::Source { .. })
    }
}

/// Such as `16x16`, or `driver`.
pub fn size_text(size: &[usize]) -> String {
    let sides: Vec<_> = size.iter().map(usize::to_string).collect();
    if size.is_empty() { "driver".into() } else { sides.join("x") }
}

impl fmt::Display for Fix {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = self.kind().name();
        match self {
            Self::Local { kernel, size } => write!(out, "{name}:{kernel}={}", size_text(size)),
            Self::Options { kernel, text } => write!(out, "{name}:{kernel}={text}"),
            Self::Source { kernel, file } => write!(out, "{name}:{kernel}={}", file.display()),
            _ => out.write_str(name),
        }
    }
}

impl FromStr for Fix {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORMS: &str = "write builds, contexts, kernels, buffers, waits, local:KERNEL=16x16, \
                             local:KERNEL=driver, options:KERNEL=TEXT or source:KERNEL=FILE.cl";
        if let Some(fix) = Self::SAFE.into_iter().find(|fix| fix.kind().name() == text) {
            return Ok(fix);
        }
        let (name, rest) = text.split_once(':').ok_or(FORMS)?;
        let (kernel, value) = rest.split_once('=').ok_or(FORMS)?;
        if kernel.is_empty() || !kernel.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return Err("give the kernel's name as it stands in its source, between the `:` and the `=`");
        }
        let kernel = kernel.to_owned();
        match name {
            _ if value.contains('\0') => Err("the text holds a zero byte: remove it"),
            "local" => Ok(Self::Local { kernel, size: parse_size(value)? }),
            "options" => Ok(Self::Options { kernel, text: value.into() }),
            "source" if !value.is_empty() => Ok(Self::Source { kernel, file: value.into() }),
            _ => Err(FORMS),
        }
    }
}

pub fn parse_size(text: &str) -> Result<Vec<usize>, &'static str> {
    const FORM: &str = "a local size is `driver`, or up to three numbers from 1 to 65535, such as 16x16";
    if text == "driver" {
        return Ok(Vec::new());
    }
    let side = |side: &str| side.parse::<u16>().ok().filter(|&side| side > 0).map(usize::from);
    let size: Option<Vec<_>> = text.split(['x', 'X']).map(side).collect();
    size.filter(|size| size.len() <= 3).ok_or(FORM)
}

macro_rules! refusals {
    ($($name:ident = $text:literal,)*) => {
        /// Why a fix left a call alone.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(dead_code, reason = "the library makes them; the launcher reads only their number")]
        pub enum Refusal {
            $($name,)*
        }

        impl Refusal {
            /// In the order of the variants.
            pub const REASONS: &[&str] = &[$($text),*];
        }
    };
}

refusals! {
    Callback = "the program uses a callback",
    Destructor = "the program waits to hear of an object's end",
    Extension = "the program uses an extension whose effects are not known",
    NotFromSource = "the program is not made from source or a binary",
    CompileAndLink = "it is compiled and linked in steps",
    IncludesChanged = "an included file has changed",
    IncludesUnknown = "it is not known which files it includes",
    BuildTime = "its source uses the time of the build",
    ProgramVariables = "it may have variables that outlast a launch",
    OtherContext = "it was built in a context that is gone, which `contexts` would keep",
    Properties = "it has properties that are not known to be safe, such as GL sharing",
    Inhabited = "the program still holds objects in the kept one",
    Clone = "it is a clone, or has settings beyond its arguments",
    HostPointer = "it uses the host's own memory",
    View = "it is a view, or the parent of one",
    Mapped = "it is still mapped",
    InUse = "the last command of the kept one had not ended",
    NoRoom = "keeping it would pass the limit on kept memory",
    Transfer = "the wait covers a non-blocking read, write or map",
    HostMemory = "the commands use memory that the host can see",
    OtherCommand = "the wait covers a GL, native or other special command",
    SecondQueue = "the program uses a second queue",
    SecondThread = "the program queues work from several threads",
    OutOfOrder = "the queue is out of order",
    UserEvent = "a user event has not been set",
    Printf = "a kernel may print",
    FirstLaunch = "the wait covers a first launch, which may compile or fail",
    NotKernels = "it waits for more than kernels' events",
    Backlog = "many commands are queued already",
    Dimensions = "the launch has another number of dimensions",
    Indivisible = "the size does not divide the global size",
    RequiredSize = "the kernel requires its own size",
    LocalMemory = "the kernel uses local memory",
    Rejected = "the driver rejected it",
    OnlyBinary = "the program has only a binary",
    DidNotBuild = "the replacement did not build, or lacks the kernel",
}

#[cfg(test)]
mod tests {
    use super::Fix;

    #[test]
    fn fixes_are_written_as_they_are_read() {
        for text in
            ["waits", "local:k=16x8", "local:k=driver", "options:k=", "options:k=-D A=1", "source:k=a b.cl"]
        {
            assert_eq!(text.parse::<Fix>().unwrap().to_string(), text);
        }
        for text in
            ["", "wait", "local:k", "local:=8", "local:k=0", "local:k=1x1x1x1", "source:k=", "builds:k=1"]
        {
            assert!(text.parse::<Fix>().is_err(), "{text}");
        }
    }
}

//! The command line: a file per command.

mod bench;
mod cameras;
mod compare;
mod desktop;
mod devices;
mod doctor;
mod findings;
mod interrupt;
mod ops;
mod outputs;
mod pipeline;
mod report;
mod run;
mod summary;
mod table;
mod trace;
mod trace_summary;
mod tune;
mod whatif;
mod window;

#[cfg(any(test, fuzzing))]
pub use summary::summary;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// The exit status of every error.
const FAILURE: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  clscope                                       open the window on the built-in scene
  clscope clip.mp4 --ops 'gray,fast'            open it on a video
  clscope run --strategy naive --csv frames.csv measure without a display
  clscope trace -- python app.py                measure your own program";

/// Shows where each frame's time goes in an OpenCL vision workload, and what would win it back.
#[derive(Parser)]
#[command(name = "clscope", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    window: window::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Run a pipeline without a display, and report where its time went
    Run(run::Args),
    /// Run your own program, unmodified, and report where its time went
    Trace(trace::Args),
    /// Summarise or export a capture
    Report(report::Args),
    /// Set two captures side by side, and tell change from noise
    Compare(compare::Args),
    /// Measure what each change would win, one at a time
    Whatif(whatif::Args),
    /// Find an op's best work-group size and -D values, or set two variants of it side by side
    Tune(tune::Args),
    /// Time each op and a chain against the limits of the device
    Bench(bench::Args),
    /// Check the loaders, drivers and devices, and that tracing works on them
    Doctor,
    /// List the OpenCL devices
    Devices(Listing),
    /// List the cameras and their formats
    Cameras(Listing),
    /// List the ops and their parameters
    Ops(Listing),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  clscope completions bash > ~/.local/share/bash-completion/completions/clscope"
    )]
    Completions { shell: clap_complete::Shell },
    /// Add clscope to your desktop's menu of applications
    DesktopEntry,
}

#[derive(clap::Args)]
struct Listing {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        // Every other status of `trace` could be the program's.
        if error.use_stderr() && std::env::args_os().nth(1).is_some_and(|command| command == "trace") {
            error.print().ok();
            std::process::exit(trace::FAILURE.into());
        }
        error.exit()
    });
    let result = match cli.command {
        None => window::run(cli.window),
        Some(Command::Run(args)) => run::run(args),
        Some(Command::Trace(args)) => Ok(trace::run(args)),
        Some(Command::Completions { shell }) => completions(shell),
        Some(Command::DesktopEntry) => desktop::run(),
        Some(Command::Doctor) => doctor::run(),
        Some(Command::Report(args)) => report::run(args),
        Some(Command::Compare(args)) => compare::run(args),
        Some(Command::Whatif(args)) => whatif::run(args),
        Some(Command::Tune(args)) => tune::run(args),
        Some(Command::Bench(args)) => bench::run(args),
        Some(Command::Devices(listing)) => devices::run(listing.json),
        Some(Command::Ops(listing)) => ops::run(listing.json),
        Some(Command::Cameras(listing)) => cameras::run(listing.json),
    };
    result.unwrap_or_else(|error| {
        warn(&format!("error: {error:#}"));
        ExitCode::from(FAILURE)
    })
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "clscope", &mut script);
    print(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
}

/// Prints to stdout. A reader that has had enough, such as `head`, is no error.
fn print(text: &str) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    anyhow::Context::context(ignore_closed_pipe(written), "cannot write to standard output")
}

fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// Prints a line to stderr, which has nowhere to report its own failure.
fn warn(line: &str) {
    writeln!(io::stderr(), "{line}").ok();
}

fn ignore_closed_pipe(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

//! The command line: a file per command, beside the arguments, outputs and text that several share.

mod bench;
mod brief;
mod cameras;
mod capture_file;
mod compare;
mod completions;
mod desktop;
mod devices;
mod doctor;
mod findings;
mod framing;
mod host_summary;
mod interrupt;
mod lift;
mod ops;
mod outputs;
mod overwrite;
mod piped;
mod pipeline;
mod progress;
mod replay;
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

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use table::printable;

/// The exit status of every error.
const FAILURE: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  clscope                                         open the window on the built-in scene
  clscope clip.mp4 --ops 'gray,fast'              open it on a video
  clscope run --strategy naive --csv frames.csv   measure without a display
  clscope trace -- python app.py                  measure your own program";

/// Shows where each frame's time goes in an OpenCL vision workload, and what would win it back.
#[derive(Parser)]
#[command(name = "clscope", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Say on stderr how the tracer attached, and why frames were cut as they were
    #[arg(long, global = true, display_order = 998)]
    debug: bool,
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
    /// Save one launch of your program, with its source and data
    Lift(lift::Args),
    /// Run a lifted launch again, and measure why its kernel is slow
    Replay(replay::Args),
    /// Find an op's or a lifted launch's best work-group size and -D values, or set two variants of it side by side
    Tune(tune::Args),
    /// Time each op and a chain against the limits of the device
    Bench(bench::Args),
    /// Check the loaders, drivers and devices, and that tracing works on them
    #[command(after_help = "Example:\n  clscope doctor\n\nIt exits with status 2 if there is no device, or \
                            if one fails.")]
    Doctor,
    /// List the OpenCL devices
    #[command(after_help = "Examples:\n  clscope devices\n  clscope devices --json")]
    Devices(Listing),
    /// List the cameras and their formats
    #[command(after_help = "Examples:\n  clscope cameras\n  clscope cameras --json")]
    Cameras(Listing),
    /// List the ops and their parameters
    #[command(after_help = "Examples:\n  clscope ops\n  clscope ops --json")]
    Ops(Listing),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  clscope completions bash > \
                            ~/.local/share/bash-completion/completions/clscope")]
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Add clscope to your desktop's menu of applications
    #[command(after_help = "Example:\n  clscope desktop-entry")]
    DesktopEntry,
}

#[derive(clap::Args)]
struct Listing {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn main() -> ExitCode {
    let arguments = with_command_first(std::env::args_os().collect());
    let cli = Cli::try_parse_from(&arguments).unwrap_or_else(|error| {
        if !error.use_stderr() {
            error.exit()
        }
        // It quotes the argument that it is about.
        warn(error.render().to_string().trim_end());
        // Every other status of `trace` could be the program's.
        let is_trace = arguments.get(1).is_some_and(|command| command == "trace");
        std::process::exit(if is_trace { trace::FAILURE } else { FAILURE.into() })
    });
    if cli.debug {
        start_log();
    }
    let result = match cli.command {
        None => window::run(cli.window),
        Some(Command::Run(args)) => run::run(args),
        Some(Command::Trace(args)) => trace::run(args),
        Some(Command::Completions { shell }) => completions::run(shell),
        Some(Command::DesktopEntry) => desktop::run(),
        Some(Command::Doctor) => doctor::run(),
        Some(Command::Report(args)) => report::run(args),
        Some(Command::Compare(args)) => compare::run(args),
        Some(Command::Whatif(args)) => whatif::run(args),
        Some(Command::Lift(args)) => lift::run(args),
        Some(Command::Replay(args)) => replay::run(args),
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

/// Any option before a command would make clap take the command for the window's FILE.
fn with_command_first(mut arguments: Vec<OsString>) -> Vec<OsString> {
    if let [_, option, command, ..] = &mut arguments[..]
        && option == "--debug"
        && Cli::command().find_subcommand(&command).is_some()
    {
        std::mem::swap(option, command);
    }
    arguments
}

fn start_log() {
    env_logger::Builder::new()
        .filter_module("clscope", log::LevelFilter::Debug)
        .format(|out, record| writeln!(out, "debug: {}", printable(&record.args().to_string())))
        .init();
}

/// Prints to stdout. A reader that has had enough, such as `head`, is no error.
fn print(text: &str) -> anyhow::Result<()> {
    print_exactly(&printable(text))
}

fn print_exactly(text: &str) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    anyhow::Context::context(ignore_closed_pipe(written), "cannot write to standard output")
}

fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    print_exactly(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// Prints a line to stderr, which has nowhere to report its own failure.
fn warn(line: &str) {
    writeln!(io::stderr(), "{}", printable(line)).ok();
}

fn ignore_closed_pipe(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {

    use itertools::Itertools;

    use super::*;

    fn commands() -> Vec<clap::Command> {
        std::iter::once(Cli::command()).chain(Cli::command().get_subcommands().cloned()).collect()
    }

    /// Options are promised for ever, so this list may only grow.
    #[test]
    fn the_commands_have_the_promised_options_and_the_manual_names_them() {
        let pipeline = "source ops device strategy set preload scenario pipeline fixed";
        let outputs = "csv events-csv json perfetto capture details";
        let promised = [
            format!("clscope debug {pipeline}"),
            format!("run frames paced save-output timeout {pipeline} {outputs}"),
            format!("trace live host-only time-every fix sites own on frame-on {outputs}"),
            format!("report frame-on {outputs}"),
            "compare fail-above".into(),
            format!("whatif json {pipeline} fix for runs env own frame-on"),
            "lift kernel launch to".into(),
            "replay scenario device json".into(),
            format!("tune op define sizes against save-difference json timeout {pipeline}"),
            format!("bench batch-ms json {pipeline}"),
        ];
        let plain = ["doctor", "devices json", "cameras json", "ops json", "completions", "desktop-entry"];
        let manual = include_str!("../../docs/reference/commands.md");
        let line = |command: &clap::Command| {
            assert!(
                !command.is_hide_set()
                    && command.get_arguments().all(|it| !it.is_hide_set() && it.get_help().is_some())
            );
            let options = command.get_arguments().filter_map(clap::Arg::get_long);
            let options =
                options.inspect(|option| assert!(manual.contains(&format!("--{option}")), "--{option}"));
            std::iter::once(command.get_name()).chain(options).join(" ")
        };
        assert_eq!(
            commands().iter().map(line).collect_vec(),
            [&promised[..], &plain.map(String::from)].concat()
        );
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        for command in commands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples =
                help.lines().filter(|line| line.starts_with("  ")).flat_map(|line| line.split(['|', '>']));
            let examples =
                examples.filter_map(|line| line[line.find("clscope ")?..].split("  ").next()).collect_vec();
            assert!(!examples.is_empty(), "{}", command.get_name());
            for example in examples {
                assert!(
                    Cli::try_parse_from(example.replace('\'', "").split_whitespace()).is_ok(),
                    "{example}"
                );
            }
        }
    }

    #[test]
    fn options_for_a_program_are_refused_without_one() {
        let parses = |line: &str| Cli::try_parse_from(line.split(' ')).is_ok();
        for option in ["--runs 2", "--env A=1", "--frame-on kernel:blur"] {
            assert!(
                !parses(&format!("clscope whatif {option}"))
                    && parses(&format!("clscope whatif {option} -- app"))
            );
        }
    }
}

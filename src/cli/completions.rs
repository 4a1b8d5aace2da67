//! `clscope completions`

use std::process::ExitCode;

use clap::{Arg, Command, CommandFactory, ValueHint};
use clap_complete::Shell;

use super::{Cli, print};
use crate::engine::Strategy;
use crate::pipeline_file::SCENARIOS;

pub fn run(shell: Shell) -> anyhow::Result<ExitCode> {
    print(&script(shell)).map(|()| ExitCode::SUCCESS)
}

fn script(shell: Shell) -> String {
    let full = Cli::command();
    // The script for zsh would take every command's name for the window's FILE.
    let arguments = full.get_arguments().filter(|argument| shell != Shell::Zsh || !argument.is_positional());
    let mut command = Command::new("clscope")
        .version(env!("CARGO_PKG_VERSION"))
        .args(arguments.cloned().map(with_choices))
        .subcommands(full.get_subcommands().map(|command| command.clone().mut_args(with_choices)));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "clscope", &mut script);
    String::from_utf8_lossy(&script).into()
}

/// Tells clap of values that we check ourselves.
fn with_choices(argument: Arg) -> Arg {
    match argument.get_id().as_str() {
        "strategy" => argument.value_parser(Strategy::PRESETS.map(|(name, _)| name)),
        "scenario" => argument.value_parser(SCENARIOS.map(|(name, _)| name)),
        "command" => argument.value_hint(ValueHint::CommandWithArguments),
        _ => argument,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_offered_and_zsh_looks_for_the_command_in_the_first_word() {
        assert!(script(Shell::Bash).contains("\"naive opencv tuned\""));
        let zsh = script(Shell::Zsh);
        assert!(zsh.contains("(kernel-objects ") && zsh.contains("clscope-command-$line[1]"));
    }
}

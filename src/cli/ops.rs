//! `clscope ops`

use std::process::ExitCode;

use super::table::{row, table};
use super::{print, print_json};
use crate::ops::{KINDS, OpKind};

const USAGE: &str =
    "\nJoin ops with commas and parameters with colons: --ops 'gray,gaussian:size=7:sigma=1.5'\n";

pub fn run(json: bool) -> anyhow::Result<ExitCode> {
    if json {
        print_json(&KINDS)?;
    } else {
        print(&(KINDS.iter().map(describe).collect::<String>() + USAGE))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(kind: &OpKind) -> String {
    let params = kind.params.iter().map(|param| {
        row([&format!("{}={}", param.name, param.default), &format!("{} ({})", param.help, param.kind)])
    });
    format!("{}: {}\n{}", kind.name, kind.summary, table("ll", &params.collect::<Vec<_>>()))
}

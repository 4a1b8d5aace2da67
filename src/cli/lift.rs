//! `clscope lift`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use super::print;
use super::progress::{Otherwise, watched};
use super::table::{page, printable};
use crate::experiment::lift::{self, Plan};
use crate::tracer::Launch;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clscope lift --to blur -- python app.py
  clscope lift --kernel morph --launch 3 --to morph -- ./app input.mp4

The folder gets the program's source and the launch's data, such as your pixels: up to 1 GiB, before and after.")]
pub struct Args {
    /// The kernel to lift [default: the costliest]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Which of that kernel's launches, counted from 1 [default: a steady one]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    launch: Option<u64>,
    /// A new or empty folder for it
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
    /// The program and its arguments. It is run twice, without input, or once with both --kernel and --launch
    #[arg(value_name = "PROGRAM", last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(Args { kernel, launch, to, command }: Args) -> anyhow::Result<ExitCode> {
    let was_there = to.exists();
    let plan = Plan { launch: Launch { command, ..Launch::default() }, kernel, number: launch, to };
    let lifted = watched(Otherwise::EachStep, |watch| lift::run(&plan, watch));
    if lifted.is_err() && !was_there {
        std::fs::remove_dir(&plan.to).ok();
    }
    print(&printable(&page(&lift::page(&lifted?)))).map(|()| ExitCode::SUCCESS)
}

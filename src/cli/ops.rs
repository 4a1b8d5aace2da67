//! `clscope ops`

use std::process::ExitCode;

use serde_json::{Value, json};

use super::table::{row, table};
use super::{print, print_json};
use crate::ops::{KINDS, OpKind, Param, user};

const USAGE: &str =
    "\nJoin ops with commas and parameters with colons: --ops 'gray,gaussian:size=7:sigma=1.5'\n";

pub fn run(json: bool) -> anyhow::Result<ExitCode> {
    if json {
        let built_in = KINDS.iter().map(|kind| json!(kind));
        print_json(&built_in.chain([kernel_json()]).collect::<Vec<_>>())?;
    } else {
        print(&(KINDS.iter().map(describe).collect::<String>() + &describe_kernel() + USAGE))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(kind: &OpKind) -> String {
    let params: Vec<_> = kind.params.iter().map(param_row).collect();
    format!("{}: {}\n{}", kind.name, kind.summary, table("ll", &params))
}

fn describe_kernel() -> String {
    format!(
        "{}: {}\n{}",
        user::NAME,
        user::SUMMARY,
        table("ll", &user::SETTINGS.map(|(name, help)| row([&name, &help])))
    )
}

/// Its settings have no fixed defaults: what is not given is inferred from the kernel.
fn kernel_json() -> Value {
    let setting = |(name, help)| json!({ "name": name, "type": "text", "default": null, "help": help });
    json!({ "name": user::NAME, "summary": user::SUMMARY, "params": user::SETTINGS.map(setting) })
}

fn param_row(param: &Param) -> Vec<String> {
    row([&format!("{}={}", param.name, param.default), &format!("{} ({})", param.help, param.kind)])
}

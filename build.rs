//! Compiles the tracer's library, which the executable embeds.
//!
//! Cargo cannot do it: `cargo install` installs only executables, and a package cannot hold another.

use std::env::{var, var_os};
use std::path::PathBuf;
use std::process::Command;

const SOURCES: [&str; 8] = [
    "src/tracer/library",
    "src/tracer/protocol",
    "src/tracer/lift_files.rs",
    "src/tracer/ownership.rs",
    "src/tracer/picture_request.rs",
    "src/record/api.rs",
    "src/record/fingerprint.rs",
    "src/record/fix.rs",
];

fn main() {
    SOURCES.iter().for_each(|path| println!("cargo::rerun-if-changed={path}"));
    let is = |name: &str, value: &str| var(name).is_ok_and(|it| it == value);
    if !is("CARGO_CFG_TARGET_OS", "linux") || !is("CARGO_CFG_TARGET_ENV", "gnu") {
        return;
    }
    println!("cargo::rustc-cfg=can_trace");
    let from_cargo = |name| var_os(name).unwrap_or_else(|| panic!("cargo sets {name}"));
    let mut rustc = Command::new(from_cargo("RUSTC"));
    rustc.args([
        "src/tracer/library/lib.rs",
        "--crate-name=clscope_tracer",
        "--crate-type=cdylib",
        "--edition=2024",
    ]);
    rustc.arg("--target").arg(from_cargo("TARGET"));
    rustc.arg("-o").arg(PathBuf::from(from_cargo("OUT_DIR")).join("libclscope_tracer.so"));
    // It is optimised in every profile: its speed is the traced program's, and its `dlsym` needs a tail call.
    for option in
        ["opt-level=2", "codegen-units=1", "panic=abort", "force-unwind-tables=yes", "strip=symbols"]
    {
        rustc.args(["-C", option]);
    }
    // It must never be unloaded, and must not find another copy's functions in place of its own.
    rustc.args(["-C", "link-arg=-Wl,-z,nodelete,-Bsymbolic"]);
    if let Ok(linker) = var("RUSTC_LINKER") {
        rustc.args(["-C", &format!("linker={linker}")]);
    }
    let status = rustc.status().expect("rustc can be run");
    assert!(status.success(), "the tracer's library did not compile");
}

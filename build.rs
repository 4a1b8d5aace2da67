//! Compiles the tracer's library, which the executable embeds, and gives the executable its icon on Windows.
//!
//! Cargo cannot do the first: `cargo install` installs only executables, and a package cannot hold another.

use std::env::{var, var_os};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

const SOURCES: [&str; 9] = [
    "assets/windows",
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
    for path in SOURCES {
        println!("cargo::rerun-if-changed={path}");
    }
    let [system, toolchain, processor] =
        ["OS", "ENV", "ARCH"].map(|part| var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default());
    if system == "windows"
        && let Err(error) =
            embed_resource::compile("assets/windows/clscope.rc", embed_resource::NONE).manifest_required()
    {
        println!("cargo::warning=clscope.exe will have no icon: {error}");
    }
    match (&*system, &*toolchain, &*processor) {
        // It must never be unloaded, and must not find another copy's functions in place of its own.
        ("linux", "gnu", _) => compile_library("libclscope_tracer.so", "link-arg=-Wl,-z,nodelete,-Bsymbolic"),
        // The traced program may have another version of the C runtime, or none.
        ("windows", _, "x86_64") => compile_library("clscope_tracer.dll", "target-feature=+crt-static"),
        _ => {}
    }
}

fn from_cargo(name: &str) -> OsString {
    var_os(name).unwrap_or_else(|| panic!("cargo sets {name}"))
}

fn compile_library(name: &str, system_option: &str) {
    println!("cargo::rustc-cfg=can_trace");
    let mut rustc = Command::new(from_cargo("RUSTC"));
    rustc.args([
        "src/tracer/library/lib.rs",
        "--crate-name=clscope_tracer",
        "--crate-type=cdylib",
        "--edition=2024",
        "--cfg=can_trace",
    ]);
    rustc.arg("--target").arg(from_cargo("TARGET"));
    rustc.arg("-o").arg(PathBuf::from(from_cargo("OUT_DIR")).join(name));
    // It is optimised in every profile: its speed is the traced program's, and its `dlsym` needs a tail call.
    for option in [
        "opt-level=2",
        "codegen-units=1",
        "panic=abort",
        "force-unwind-tables=yes",
        "strip=symbols",
        system_option,
    ] {
        rustc.args(["-C", option]);
    }
    if let Ok(linker) = var("RUSTC_LINKER") {
        rustc.args(["-C", &format!("linker={linker}")]);
    }
    let status = rustc.status().expect("rustc can be run");
    assert!(status.success(), "the tracer's library did not compile");
}

//! An output never destroys an input, by whatever name either goes.

use std::process::Command;

use crate::sources::card;
use crate::support::{CLSCOPE, Expect, POCL, Scratch};

/// A shell's line, in which `clscope` and the programs in `bin` are on the path.
fn shell(scratch: &Scratch, line: &str) -> Command {
    let folders = [scratch.path("bin"), std::path::Path::new(CLSCOPE).with_file_name("")];
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&path))).unwrap();
    let mut shell = scratch.command("sh");
    shell.args(["-c", line]).env("PATH", path);
    shell
}

#[test]
fn every_way_to_name_an_input_is_seen_through() {
    let scratch = Scratch::new();
    let set_up = "mkdir bin shots; cp /bin/true bin/app; echo data >clip; echo '#define LEVEL 9' >level.h
        clscope run --device reference --source scene:8x8 --frames 1 --capture run.clscope; ln run.clscope link";
    shell(&scratch, set_up).succeeds();
    card(8, 8).save(scratch.path("shots/1.png")).unwrap();
    scratch.write(
        "k.cl",
        format!("#include \"level.h\"\n{}", crate::own_kernels::INVERT.replace("BODY", "LEVEL")),
    );
    for (input, line) in [
        ("bin/app", "trace --csv bin/app -- app"),
        ("bin/app", "whatif --json bin/app -- app"),
        ("clip", "trace --json clip -- app --input=clip"),
        ("clip", "trace --json clip -- app -iclip"),
        ("clip", "trace --json ./clip -- sh -c 'app <clip'"),
        ("clip", "trace --capture clip -- app <clip"),
        ("level.h", "trace --fix source:invert=k.cl --json level.h -- app"),
        ("level.h", &format!("run --device {POCL} --ops kernel:file=k.cl --csv level.h")),
        ("shots/1.png", "run --device reference --source shots --save-output shots/1.png"),
        ("run.clscope", "report - --csv run.clscope <run.clscope"),
        ("run.clscope", "report run.clscope --capture link"),
        ("run.clscope", "report run.clscope --csv - >>link"),
    ] {
        let before = scratch.read(input);
        let output = shell(&scratch, &format!("clscope {line}")).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && complaint.contains("is an input"), "{line}: {complaint}");
        assert!(scratch.read(input) == before, "{line}");
    }
    // What lies beside the images is no input.
    for _ in 0..2 {
        scratch.clscope("run --device reference --source shots --csv shots/frames.csv").succeeds();
    }
}

#[test]
fn a_log_that_the_shell_appends_to_keeps_its_start() {
    let scratch = Scratch::new();
    for (output, start) in [
        ("--csv /dev/stdout >>log", &b"frame,"[..]),
        ("--csv /dev/stderr 2>>log", b"frame,"),
        ("--json /dev/fd/3 3>>log", b"{"),
        ("--capture /dev/stderr 2>>log", b"\x89clscope"),
    ] {
        scratch.write("log", "earlier\n");
        shell(&scratch, &format!("clscope run --device reference --source scene:8x8 --frames 2 {output}"))
            .succeeds();
        assert!(scratch.read("log").starts_with(&[b"earlier\n", start].concat()), "{output}");
    }
}

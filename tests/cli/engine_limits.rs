//! What the engine refuses at once, and where it keeps its caches.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Expect, POCL, Scratch};

#[test]
fn a_chain_that_the_device_has_no_room_for_is_refused() {
    let scratch = Scratch::new();
    let run = |ops: usize| {
        let ops = "resize:width=4096:height=4096".to_owned() + &",erode".repeat(ops - 1);
        scratch.clscope(&format!("run --device {POCL} --source scene:8x8:gray --ops {ops}"))
    };
    run(100).env("POCL_MEMORY_LIMIT", "1").fails_with(&["need 1600 MiB", "has 1024 MiB", "fewer ops"]);
    run(257).fails_with(&["257 ops", "the limit is 256"]);
}

#[test]
fn program_binaries_are_kept_only_where_no_other_user_can_write() {
    let scratch = Scratch::new();
    let run = format!(
        "run --device {POCL} --source scene:96x64 --ops gray --frames 1 --set program=per-frame-binary"
    );
    scratch.clscope(&run).succeeds();
    for folder in [".cache/clscope", ".cache/clscope/programs"] {
        assert_eq!(scratch.path(folder).metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
    fs::set_permissions(scratch.path(".cache/clscope/programs"), PermissionsExt::from_mode(0o777)).unwrap();
    scratch.clscope(&run).fails_with(&["other users can write to it", "by you alone"]);
}

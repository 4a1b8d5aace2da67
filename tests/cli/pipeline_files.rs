//! Pipeline files as people save and type them.

use crate::sources::card;
use crate::support::{Expect, Scratch};

const CLEAN: &str = "# Größe
source = 'clips/é.png'
ops = ['gray', 'dilate:shape=ellipse:size=5']
device = 'reference'
preload = 2

[switches]
fuse = 'off'
";

#[test]
fn every_encoding_and_letter_case_gives_the_same_run() {
    let scratch = Scratch::new();
    std::fs::create_dir_all(scratch.path("my project/clips")).unwrap();
    card(24, 16).save(scratch.path("my project/clips/é.png")).unwrap();
    let run = |bytes: &[u8]| {
        scratch.write("my project/p.TOML", bytes);
        let mut run = scratch.clscope("run --frames 1 --save-output out.npy --json report.json --pipeline");
        run.arg("my project/p.TOML").succeeds();
        (scratch.read("out.npy"), scratch.json("report.json")["settings"].clone())
    };
    let expected = run(CLEAN.as_bytes());
    assert_eq!(expected.1["input"], "24x16 rgb");
    let wide = || CLEAN.encode_utf16();
    for (case, bytes) in [
        ("BOM and CRLF", format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into_bytes()),
        ("UTF-16", [0xfeff].into_iter().chain(wide()).flat_map(u16::to_le_bytes).collect()),
        ("UTF-16, big-endian, no BOM", wide().flat_map(u16::to_be_bytes).collect()),
        ("Latin-1", CLEAN.chars().map(|c| c as u8).collect()),
        ("capitals", CLEAN.to_uppercase().replace("CLIPS/É.PNG", "clips/é.png").into_bytes()),
        ("a decimal point", CLEAN.replace("= 2", "= 2.0").into_bytes()),
    ] {
        assert!(run(&bytes) == expected, "{case}");
    }
}

#[test]
fn mistakes_are_named() {
    let scratch = Scratch::new();
    for (text, parts) in [
        ("sorce = 'scene'", ["unknown key `sorce`", "source, ops"]),
        ("sync = 'per-op'", ["`sync` is a switch", "[switches]"]),
        ("[switches]\nsink = 'per-op'", ["`sink`", "sync"]),
        ("preload = 'many'", ["whole number, not `many`", "`preload`"]),
        ("[fix]\ntitle = 'a'", ["`title`", "above [fix]"]),
        ("fix = 1", ["a table", "`fix`"]),
        ("ops = gray", ["p.toml", "line 1"]),
        ("format = 2", ["format 2", "update clscope"]),
        ("preload = 4000000000", ["`preload`", "from 0 to 100000"]),
        ("\nsource = \"C:\\clips\\a.mp4\"", ["line 2", "single quotes"]),
        ("source = “scene”", ["line 1", "curly quotes"]),
        ("source =\u{a0}'scene'", ["line 1", "no-break space"]),
        ("\n", ["p.toml", "is empty"]),
        (&"#".repeat((1 << 20) + 1), ["p.toml", "limit of 1024 KiB"]),
    ] {
        scratch.write("p.toml", text);
        scratch.clscope("run --pipeline p.toml").fails_with(&parts);
    }
}

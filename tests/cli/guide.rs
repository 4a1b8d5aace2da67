//! Follows the guide: runs its commands, makes its edits, and holds what it shows against what is printed.

use std::path::{Path, PathBuf};

use crate::cameras::plug_in;
use crate::remote::Board;
use crate::support::{CLSCOPE, Scratch, python};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Returns all that the lines print.
fn run(board: &Board, camera: &Path, lines: &str) -> String {
    let mut printed = String::new();
    for line in lines.lines() {
        let folders =
            [board.scratch.path("bin"), Path::new(CLSCOPE).with_file_name(""), python().with_file_name("")];
        let path = std::env::var_os("PATH").unwrap();
        let path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&path))).unwrap();
        let mut shell = board.scratch.command("sh");
        shell.args(["-c", line]).env("PATH", path).env("OCL_ICD_VENDORS", "pocl.icd");
        if line.contains("camera") {
            shell.env("LD_PRELOAD", camera);
        }
        let output = shell.output().unwrap();
        printed += &String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        // Whether the gate holds is a matter of time.
        let is_gate = line.contains("--fail-above") && output.status.code() == Some(1);
        assert!(output.status.success() || is_gate, "{line}\n{printed}");
    }
    printed
}

fn edit(scratch: &Scratch, diff: &str) {
    let side = |left_out: char| -> String {
        diff.lines()
            .filter(|line| !line.starts_with(left_out))
            .map(|line| format!("{}\n", &line[1..]))
            .collect()
    };
    let program = String::from_utf8(scratch.read("edges.py")).unwrap();
    assert!(program.contains(&side('+')), "{diff}");
    scratch.write("edges.py", program.replace(&side('+'), &side('-')));
}

/// What no timing can change: the program's lines and functions, and the names of rules and trials.
fn lasting_words(shown: &str) -> impl Iterator<Item = &str> {
    let words = shown.split(|c: char| c.is_whitespace() || "(),[]".contains(c));
    words.filter(|word| {
        ["edges.py:", "pyopencl.", "rebuild", "swap-", "921600"].iter().any(|it| word.starts_with(it))
    })
}

#[test]
fn the_guide_can_be_followed_to_its_end() {
    let board = Board::new();
    let (scratch, camera) = (&board.scratch, plug_in(&board.scratch));
    scratch.write("edges.py", include_str!("../../examples/edges.py"));
    let before = run(&board, &camera, "python edges.py 2>/dev/null");
    let (mut outputs, mut shown) = (Vec::new(), Vec::new());
    for block in include_str!("../../docs/guide.md").split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", lines) => outputs.push(run(&board, &camera, lines)),
            ("diff", diff) => edit(scratch, diff),
            ("text", text) => shown.extend(lasting_words(text)),
            (kind, _) => panic!("a block of {kind}"),
        }
    }
    // On a busy machine a short summary has room for less, so a word may come from any command.
    let printed = outputs.concat();
    assert!(shown.len() > 10);
    for word in shown {
        assert!(printed.contains(word.trim_end_matches('.')), "{word} in {printed}");
    }
    assert!(outputs.last().unwrap().starts_with(&before), "the board gives the same checksum: {printed}");
    assert_eq!(scratch.json("report.json")["totals"]["builds"], 1);
    assert_eq!(scratch.csv("frames.csv").len(), 30);
}

fn pages(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { pages(&path) } else { vec![path] }).collect()
}

#[test]
fn every_link_of_the_manual_leads_somewhere() {
    for page in pages(&Path::new(ROOT).join("docs")).into_iter().chain([Path::new(ROOT).join("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{link} in {}", page.display());
            if !heading.is_empty() {
                let target =
                    std::fs::read_to_string(target).unwrap().to_lowercase().replace(['`', '(', ')'], "");
                let mut headings = target.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
                assert!(
                    headings.any(|(_, it)| it.replace(' ', "-") == heading),
                    "{link} in {}",
                    page.display()
                );
            }
        }
    }
}

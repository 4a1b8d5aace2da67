//! Each call has the user's own line, whatever library lies between.

use serde_json::Value;

use crate::support::{Expect, Scratch, python};
use crate::trace_support::{line_of, program, site};

/// A scratch folder in which `package` is installed.
fn with_package() -> Scratch {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("site-packages")).unwrap();
    std::fs::copy(program("installed_package.py"), scratch.path("site-packages/package.py")).unwrap();
    scratch.compile("native_library.c", "site-packages/libnative.so", "-shared -fPIC -lOpenCL");
    scratch
}

fn trace_python(scratch: &Scratch, options: &str, arguments: &[&str]) -> Value {
    let mut trace = scratch.trace(options, &[&python()]);
    trace.args(arguments).env("PYTHONPATH", scratch.path("site-packages")).succeeds();
    scratch.traced()
}

fn notes(report: &Value) -> String {
    report["notes"].to_string()
}

#[test]
fn a_package_is_seen_through_with_the_lock_held_or_not() {
    let (scratch, name) = (with_package(), "package_user.py");
    let report = trace_python(&scratch, "", &[program(name).to_str().unwrap()]);
    for (function, comment, calls, launches) in [
        ("package.once", "once", 5, 5),
        ("package.thrice", "unlocked", 8, 24),
        ("package.thrice", "locked", 6, 18),
        ("package.once", "generated", 7, 7),
        ("launch_and_wait", "direct", 7, 7),
    ] {
        let site = site(&report, function, line_of(name, comment));
        assert_eq!((&site["calls"], &site["launches"]), (&calls.into(), &launches.into()), "{comment}");
        assert!(site["file"].as_str().unwrap().ends_with(name));
    }
    assert!(!notes(&report).contains("no line"), "{report}");
}

#[test]
fn installed_code_alone_has_no_lines_until_it_is_called_ones_own() {
    let scratch = with_package();
    scratch.write("site-packages/tool.py", "import package\npackage.once()\n");
    let said = notes(&trace_python(&scratch, "", &["-m", "tool"]));
    assert!(said.contains("no line") && said.contains("site-packages/tool.py`"), "{said}");

    let report = trace_python(&scratch, "--own site-packages/tool.py", &["-m", "tool"]);
    assert_eq!(site(&report, "package.once", 2)["launches"], 1);
    let report = trace_python(&scratch, "--own site-packages/package.py", &["-c", "import tool"]);
    assert_eq!(site(&report, "launch_and_wait", line_of("installed_package.py", "inside"))["launches"], 1);
    let report = trace_python(&scratch, "", &["-c", "\nimport tool"]);
    assert_eq!(site(&report, "import tool", 2)["launches"], 1);

    let failure = scratch.clscope("trace --own nowhere -- true").exits(125);
    assert!(String::from_utf8_lossy(&failure.stderr).contains("--own names nowhere"));
}

#[test]
fn a_real_library_on_top_of_pyopencl_has_the_scripts_lines() {
    let (scratch, name) = (Scratch::new(), "reikna_frames.py");
    assert!(scratch.trace("", &[&python(), &program(name)]).succeeds().ends_with("5120.0\n"));
    let report = scratch.traced();
    for (function, comment) in [
        ("reikna.Thread.to_device", "upload"),
        ("reikna.ComputationCallable.__call__", "transpose"),
        ("reikna.ComputationCallable.__call__", "sum"),
        ("reikna.Array.get", "fetch"),
    ] {
        assert_eq!(site(&report, function, line_of(name, comment))["calls"], 6, "{comment}");
    }
    let sites = report["sites"].as_array().unwrap();
    assert!(sites.iter().all(|site| site["file"].as_str().is_some_and(|file| file.ends_with(name))));
}

#[test]
fn a_stripped_library_has_its_public_names_and_its_calls_are_counted() {
    let (scratch, name) = (Scratch::new(), "methods.cpp");
    for level in ["-O0", "-O2"] {
        scratch.compile(
            name,
            "methods",
            &format!("{level} -I/usr/include/opencv4 -lopencv_imgproc -lopencv_core"),
        );
        scratch.trace("", &[&"./methods"]).succeeds();
        let report = scratch.traced();
        for (function, comment, calls) in
            [("cv::CLAHE::apply", "virtual", 5), ("cv::dilate", "repeated", 15), ("cv::blur", "alone", 7)]
        {
            assert_eq!(site(&report, function, line_of(name, comment))["calls"], calls, "{function} {level}");
        }
        let functions: Vec<_> =
            report["sites"].as_array().unwrap().iter().map(|site| &site["function"]).collect();
        assert!(functions.iter().any(|function| *function == "cv::UMat (freed)"), "{functions:?}");
        assert!(!functions.iter().any(|function| function.to_string().contains('~')), "{functions:?}");
    }
}

#[test]
fn a_program_without_debug_information_is_told_so() {
    let scratch = Scratch::new();
    scratch.compile("frames.c", "frames", "-s -lOpenCL -pthread");
    scratch.trace("", &[&"./frames"]).succeeds();
    assert!(notes(&scratch.traced()).contains("frames has no debug information. Build it with -g"));
}

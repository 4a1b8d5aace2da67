//! `rebuild` and `rebuild-options`: programs that are built in steady frames.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use crate::capture::{BuildEntry, Share};
use crate::diagnose::study::{self, Advice, Seen, Study, Under, listed};
use crate::diagnose::{Cost, Finding};
use crate::record::{Api, Object, ObjectId, ProgramOrigin, Span};
use crate::units::duration;

/// How a program is recognised: by its source or, where there is only a binary, by its kernels' names.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Family<'a> {
    Source(u64),
    Kernels(BTreeSet<&'a str>),
}

struct Built<'a> {
    seen: Seen<'a>,
    program: ObjectId,
    options: &'a str,
    from_binary: bool,
    kernels: BTreeSet<&'a str>,
}

pub fn check(study: &mut Study) -> Vec<Finding> {
    let (again, by_family) = classify(study);
    let recurring = |builds: &[Built]| study.recur(&builds.iter().map(|built| built.seen).collect_vec());
    let families: Vec<_> = by_family.into_values().filter(|builds| recurring(builds)).collect();
    let mut findings = Vec::new();
    if recurring(&again) || (study.steady.is_empty() && !again.is_empty()) {
        let what = format!(
            "The same program is built again: {} in each frame",
            study.per_frame(again.len(), "build")
        );
        let advice = Advice {
            switches: "context=once,program=once",
            opencl: "Build each program once, before the first frame, and keep it and its context.",
            opencv: "OpenCV keeps programs for as long as their context lives. Do not create a new \
                     ocl::Context or call ocl::Program yourself for each frame, and keep one process \
                     running rather than one per frame.",
        };
        findings.push(priced(study, "rebuild", &again.iter().collect_vec(), what, advice));
    }
    if !families.is_empty() {
        let changing = families.iter().flat_map(|builds| changing_options(builds)).unique().collect_vec();
        let option = if changing.is_empty() { "its options".into() } else { listed(&changing) };
        let builds = families.iter().flatten().collect_vec();
        let what = format!(
            "A new value of {option} builds a program again: {} in each frame",
            study.per_frame(builds.len(), "build")
        );
        let advice = Advice {
            switches: "",
            opencl: &format!(
                "Pass {option} to the kernel as an argument or in a buffer, not as a build option."
            ),
            opencv: &format!(
                "OpenCV compiles this call's parameters ({option}) into the program. Keep them constant, or \
                 round them to a few values so that each is built once. If they must change, pass a Mat to \
                 this call."
            ),
        };
        findings.push(priced(study, "rebuild-options", &builds, what, advice));
    }
    findings
}

/// The studied frames' builds that repeat an earlier one, and those that vary an earlier one's options.
fn classify<'a>(study: &Study<'a>) -> (Vec<Built<'a>>, BTreeMap<Family<'a>, Vec<Built<'a>>>) {
    let capture = study.capture;
    let studied: HashMap<_, _> = study
        .calls
        .iter()
        .filter(|seen| capture.call_share(seen.call) == Share::Compile)
        .map(|seen| (seen.at, *seen))
        .collect();
    let (mut again, mut varied) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    if studied.is_empty() {
        return (again, varied);
    }
    let warm_up = study.warm_up.iter().flat_map(|frame| study::read(capture, 0, frame));
    let mut kernels = HashMap::<_, BTreeSet<_>>::new();
    for id in warm_up.chain(study.calls.iter().copied()).flat_map(|seen| seen.call.created()) {
        if let Some(Object::Kernel { program, name, .. }) = study.object(id) {
            kernels.entry(program).or_default().insert(capture.text(name));
        }
    }
    let (mut families, mut variants) = (HashSet::new(), HashSet::new());
    for &BuildEntry { program, call, details, .. } in &capture.objects.builds {
        let Some(Object::Program { origin, digest, .. }) = study.object(program) else { continue };
        let (options, kernels) =
            (capture.text(details.options), kernels.get(&program).cloned().unwrap_or_default());
        let by_names = (!kernels.is_empty()).then(|| Family::Kernels(kernels.clone()));
        let family =
            by_names.clone().filter(|_| origin != ProgramOrigin::Source).unwrap_or(Family::Source(digest));
        // The same kernels with the same options are the same program, even if a line of the text differs.
        let keys = [Some(Family::Source(digest)), by_names].into_iter().flatten().collect_vec();
        let repeats = keys.iter().any(|key| variants.contains(&(key.clone(), options)));
        if let Some(&seen) = studied.get(&call) {
            let built =
                Built { seen, program, options, from_binary: origin == ProgramOrigin::Binary, kernels };
            if repeats {
                again.push(built);
            } else if families.contains(&family) {
                varied.entry(family).or_default().push(built);
            }
        }
        variants.extend(keys.iter().map(|key| (key.clone(), options)));
        families.extend(keys);
    }
    (again, varied)
}

/// The options whose value is not the same in all of these builds.
fn changing_options(builds: &[Built]) -> Vec<String> {
    let parsed: Vec<_> = builds.iter().map(|built| parse_options(built.options)).collect();
    let names = parsed.iter().flat_map(BTreeMap::keys).unique();
    names.filter(|name| !parsed.iter().map(|options| options.get(*name)).all_equal()).cloned().collect()
}

/// `-D A=1 -DB -cl-mad-enable` gives `-D A`, `-D B` and `-cl-mad-enable`, each with its value.
fn parse_options(options: &str) -> BTreeMap<String, String> {
    let mut words: Vec<String> = Vec::new();
    for word in options.split_whitespace() {
        match words.last_mut() {
            Some(last) if !word.starts_with('-') => *last += &format!(" {word}"),
            _ => words.push(word.into()),
        }
    }
    let split = |option: &String| {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        (name.strip_prefix("-D").map_or(name.into(), |name| format!("-D {}", name.trim())), value.into())
    };
    words.iter().map(split).collect()
}

/// Bills all that a new program brings with it: its build, its kernel objects and their first launches.
fn priced(study: &mut Study, rule: &'static str, builds: &[&Built], what: String, advice: Advice) -> Finding {
    let programs: HashSet<_> = builds.iter().map(|built| built.program).collect();
    let owned = |id| {
        programs.contains(&id)
            || matches!(study.object(id), Some(Object::Kernel { program, .. }) if programs.contains(&program))
    };
    let (mut handling, mut first_launches) = (Vec::new(), Vec::new());
    let mut previous = None;
    for seen in &study.calls {
        // Between two calls of one op or library function, the time before a binary goes to reading it.
        if seen.on_host
            && let Some(before) = previous
                .replace(seen.call)
                .filter(|before| before.site().is_some() && before.site() == seen.call.site())
            && seen.call.api == Api::CreateProgramWithBinary
            && seen.call.object().is_some_and(owned)
        {
            handling.push(Span::new(before.span.end, seen.call.span.start));
        }
        let share = study.capture.call_share(seen.call);
        if seen.call.object().is_some_and(owned)
            && (share == Share::Compile || (share == Share::Objects && seen.on_host))
        {
            handling.push(seen.call.span);
        } else if seen
            .command
            .is_some_and(|command| command.first_launch && command.kernel().is_some_and(owned))
        {
            first_launches.extend(seen.call.command().and_then(|id| study.capture.inferred_compile(id)));
        }
    }
    let building = study.bill(handling, Under::AnyDeviceWork);
    let launching = study.bill(first_launches, Under::AnyDeviceWork);

    let calls =
        builds.iter().map(|built| built.seen).sorted_by_key(|seen| seen.call.span.start).collect_vec();
    let kernels =
        builds.iter().flat_map(|built| &built.kernels).unique().map(|name| format!("`{name}`")).collect_vec();
    let origin = match builds.iter().filter(|built| built.from_binary).count() {
        0 => "source",
        count if count == builds.len() => "binaries",
        _ => "source and binaries",
    };
    let each = calls.iter().map(|seen| seen.call.span).map(Span::duration).sum::<i64>() / calls.len() as i64;
    let mut evidence = format!("{} builds from {origin}, {} each", calls.len(), duration(each));
    if !kernels.is_empty() {
        evidence += &format!(", of the programs of {}", listed(&kernels));
    }
    if launching > 0 {
        evidence +=
            &format!(". Of the cost, {} is the driver compiling at first launches", duration(launching));
    }
    let cost = building + launching;
    let summary = format!("{what}. That takes {} of the frame.", study.percent(cost));
    study.advise(study.finding(rule, Cost::Measured(cost), &calls, summary, evidence + "."), advice)
}

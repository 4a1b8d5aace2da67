//! `rebuild` and `rebuild-options`: a program that is built again, as it was or with one value changed.
//!
//! `rebuild`: one process builds a program again with the same options, from source or a binary. Billed: the build,
//! the program's kernel objects, and compiling at their first launches.
//!
//! `rebuild-options`: the same kernels are built again and again with a changed option, which it names, or a
//! changed value in their source. A binary is known by its kernels' names. Billed: the same.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use crate::capture::{Basis, BuildEntry, Share, first_launch};
use crate::diagnose::study::{Advice, Draft, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role};
use crate::libraries::Topic;
use crate::record::{Api, Nanos, Object, ObjectId, ProgramOrigin, Span};
use crate::units::{duration, listed};

/// A run builds one kernel for a few sizes or types as a matter of course. This many is a changing value.
const FEWEST_VARIANTS_IN_A_RUN: usize = 4;

/// Programs that are the same code, but for some numbers or options.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Family<'a> {
    /// The hash of a source without its numbers.
    Source(u64),
    /// Where there is only a binary.
    Kernels(BTreeSet<&'a str>),
}

struct Built<'a> {
    seen: StudiedCall<'a>,
    program: ObjectId,
    options: &'a str,
    source: Option<&'a str>,
    from_binary: bool,
    kernels: BTreeSet<&'a str>,
}

pub fn check(study: &mut Study) -> Vec<Finding> {
    let (again, by_family) = classify(study);
    let recurring = |builds: &[Built]| study.recur(&builds.iter().map(|built| built.seen).collect_vec());
    let is_sweep = |builds: &Vec<Built>| match study.basis {
        Basis::Frames => recurring(builds),
        Basis::Run => builds.len() + 1 >= FEWEST_VARIANTS_IN_A_RUN && differ_only_in_numbers(builds),
    };
    let families = by_family.into_values().filter(is_sweep);
    let has_one_source = |builds: &Vec<Built>| builds.iter().filter_map(|built| built.source).all_equal();
    let (by_options, by_source): (Vec<_>, Vec<_>) = families.partition(has_one_source);
    let mut findings = Vec::new();
    if recurring(&again) || (study.steady.is_empty() && !again.is_empty()) {
        let advice = Advice { switches: "context=once,program=once", ..Topic::Rebuild.into() };
        let title = "The same program is built again".into();
        findings.push(priced(study, "rebuild", title, &again.iter().collect_vec(), advice));
    }
    if !by_options.is_empty() {
        let changing = by_options.iter().flat_map(|builds| changing_options(builds)).unique().collect_vec();
        let option = &if changing.is_empty() { "an option".into() } else { listed(&changing) };
        let title = format!("A new value of {option} builds a program again");
        let advice = Advice { subject: option, ..Topic::ChangingOption.into() };
        findings.push(priced(
            study,
            "rebuild-options",
            title,
            &by_options.iter().flatten().collect_vec(),
            advice,
        ));
    }
    if let Some(first) = by_source.first() {
        let title = "A value that is written into the source builds a program again".into();
        let advice = Advice { subject: "numbers in its source", ..Topic::ChangingSource.into() };
        let mut finding =
            priced(study, "rebuild-options", title, &by_source.iter().flatten().collect_vec(), advice);
        finding.evidence += &first_difference(first).unwrap_or_default();
        findings.push(finding);
    }
    findings
}

/// The words and signs of a source or of options. Words that hold a digit are all the same.
fn without_numbers(text: &str) -> u64 {
    let mut hasher = FxHasher::default();
    let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.');
    for (is_word, letters) in &text.chars().filter(|&c| c != '-').chunk_by(|&c| is_in_word(c)) {
        let piece: String = letters.collect();
        let is_number = is_word && piece.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit());
        // A name with a long number in it is there to defeat a cache.
        let is_salt = is_word && piece.chars().filter(char::is_ascii_digit).count() >= 6;
        if !is_number && !is_salt {
            piece.trim().hash(&mut hasher);
        }
    }
    hasher.finish()
}

fn differ_only_in_numbers(builds: &[Built]) -> bool {
    builds
        .iter()
        .map(|built| (without_numbers(built.options), &built.kernels, built.seen.call.site()))
        .all_equal()
}

/// A sentence that quotes where two of these sources differ.
fn first_difference(builds: &[Built]) -> Option<String> {
    const AROUND: usize = 20;
    let (one, other) = builds.iter().filter_map(|built| built.source).dedup().next_tuple()?;
    let at = one.bytes().zip(other.bytes()).position(|(a, b)| a != b)?;
    let [one, other] = [one, other].map(|text| {
        let part = text.floor_char_boundary(at.saturating_sub(AROUND))..text.floor_char_boundary(at + AROUND);
        text[part].split_whitespace().join(" ")
    });
    Some(format!(" One source has `{one}`, and the next `{other}`."))
}

/// The studied builds that repeat an earlier one, and those that vary one.
fn classify<'a>(study: &Study<'a>) -> (Vec<Built<'a>>, BTreeMap<Family<'a>, Vec<Built<'a>>>) {
    let capture = study.capture;
    let builds = study.calls.iter().filter(|seen| capture.call_share(seen.call) == Share::Compile);
    let studied: FxHashMap<_, _> = builds.map(|seen| (seen.at, *seen)).collect();
    let (mut again, mut varied) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    if studied.is_empty() {
        return (again, varied);
    }
    let mut kernels = FxHashMap::<_, BTreeSet<_>>::default();
    for (_, entry) in capture.objects.iter() {
        if let Object::Kernel { program, name, .. } = entry.object {
            kernels.entry(program).or_default().insert(capture.text(name));
        }
    }
    let mut skeletons = FxHashMap::default();
    let (mut families, mut variants) = (FxHashSet::default(), FxHashSet::default());
    for &BuildEntry { program, call, details, .. } in &capture.objects.builds {
        let Some(Object::Program { origin, digest, source }) = study.object(program) else { continue };
        let (options, source) = (capture.text(details.options), source.map(|id| capture.text(id)));
        let kernels = kernels.get(&program).cloned().unwrap_or_default();
        let by_names = (!kernels.is_empty()).then(|| Family::Kernels(kernels.clone()));
        let skeleton =
            source.map_or(digest, |text| *skeletons.entry(digest).or_insert_with(|| without_numbers(text)));
        let family =
            by_names.clone().filter(|_| origin != ProgramOrigin::Source).unwrap_or(Family::Source(skeleton));
        // Each process of a run needs its own programs. Among frames, a process for each is the fault.
        let process = (study.basis == Basis::Run).then(|| capture.threads[call.thread().index()].info.pid);
        // The pipeline changes a word of its sources where it is told to defeat the driver's cache.
        let text =
            if study.is_pipeline() { by_names.clone() } else { None }.unwrap_or(Family::Source(digest));
        let repeats = !variants.insert((process, text, options));
        if let Some(&seen) = studied.get(&call) {
            let built = Built {
                seen,
                program,
                options,
                source,
                from_binary: origin == ProgramOrigin::Binary,
                kernels,
            };
            if repeats {
                again.push(built);
            } else if families.contains(&(process, family.clone())) {
                varied.entry(family).or_default().push(built);
            }
        }
        families
            .extend([Some(Family::Source(skeleton)), by_names].into_iter().flatten().map(|it| (process, it)));
    }
    // Binaries with the same kernels and options may hold any code.
    varied.retain(|_, builds| {
        !builds.iter().all(|built| built.from_binary) || !changing_options(builds).is_empty()
    });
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
fn priced(
    study: &mut Study,
    rule: &'static str,
    title: String,
    builds: &[&Built],
    advice: Advice,
) -> Finding {
    let programs: FxHashSet<_> = builds.iter().map(|built| built.program).collect();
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
            handling.push(seen.piece(Span::new(before.span.end, seen.call.span.start)));
        }
        let share = study.capture.call_share(seen.call);
        if seen.call.object().is_some_and(owned)
            && (share == Share::Compile || (share == Share::Objects && seen.on_host))
        {
            handling.push(seen.piece(seen.call.span));
        } else if seen
            .command
            .is_some_and(|command| command.first_launch && command.kernel().is_some_and(owned))
        {
            let compiling =
                seen.call.command().and_then(|id| first_launch::inferred_compile(study.capture, id));
            first_launches.extend(compiling.map(|span| seen.piece(span)));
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
    let each = calls.iter().map(|seen| seen.call.span.duration()).sum::<Nanos>() / calls.len() as Nanos;
    let mut evidence = format!("{} builds from {origin}, {} each", calls.len(), duration(each));
    if !kernels.is_empty() {
        evidence += &format!(", of the programs of {}", listed(&kernels));
    }
    if launching.time > 0 {
        evidence +=
            &format!(". Of the cost, {} is the driver compiling at first launches", duration(launching.time));
    }
    let bill = building.and(launching);
    let summary =
        format!("{title}: {}. That takes {}.", study.how_often(builds.len(), "build"), study.part(bill.time));
    let finding = study.finding(Draft {
        rule,
        title,
        role: Role::Fault,
        cost: Cost::Measured(bill.time),
        bill: Some(&bill),
        calls: &calls,
        summary,
        evidence: evidence + ".",
    });
    study.advise(finding, advice)
}

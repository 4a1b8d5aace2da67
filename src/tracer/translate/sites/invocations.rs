//! Where one call of a library function ends and the next begins.
//!
//! We see only steps: the OpenCL calls that a library makes. When the user's position changes, a new call has
//! begun. What is hard is a run of steps from one position, which may be one call with a loop in it, or a loop
//! of calls. In Python the library can often tell, and says so with each step. Otherwise there are two signs:
//!
//! - The ends of a run are certainly the ends of calls. So the stack of its first step is one that calls open
//!   with, and that of its last step one that they close with. A closer and then an opener is a boundary.
//! - The user's variables change between two turns of a loop. In Python nothing else changes them. In native
//!   code the library may, through a pointer, so there a change counts only beside a closer or an opener.
//!
//! Releases are neither openers nor closers, since they come and go with timing. OpenCV releases a kernel at the
//! end of the call if the device has already run it, and otherwise in a callback or in some later call.
//!
//! A run's closer is known only at its end, so its steps are kept until then.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::record::{Encoder, Invocation, Nanos, SiteId, Span, ThreadId};
use crate::tracer::protocol::Activation;

/// A run is cut up before its end once it has this many steps, or has taken this long.
const MOST_STEPS: usize = 1 << 15;
const LONGEST_WAIT: Nanos = 5_000_000_000;

/// A site, and the user's position within its line.
type Caller = (SiteId, u64);

#[derive(Clone, Copy)]
pub struct Step {
    pub stack: u32,
    pub span: Span,
    pub activation: Activation,
    pub witness: u32,
    pub is_release: bool,
}

/// What the runs from one position have shown.
#[derive(Default)]
struct Habits {
    openers: FxHashSet<u32>,
    closers: FxHashSet<u32>,
    witness: Option<u32>,
    /// The user's variables have been seen to change.
    witness_varies: bool,
}

struct Run {
    caller: Caller,
    is_python: bool,
    /// The stack of its very first landmark, once it has been cut.
    opener: Option<u32>,
    /// Never empty.
    steps: Vec<Step>,
    /// When it was last cut up, or began.
    cut_at: Nanos,
}

#[derive(Default)]
pub struct Invocations {
    runs: FxHashMap<ThreadId, Run>,
    habits: FxHashMap<Caller, Habits>,
}

impl Invocations {
    pub fn step(&mut self, thread: ThreadId, caller: Caller, is_python: bool, step: Step, out: &mut Encoder) {
        let goes_on = |run: &&mut Run| run.caller == caller && step.activation != Activation::New;
        let Some(run) = self.runs.get_mut(&thread).filter(goes_on) else {
            self.leave(thread, out);
            let cut_at = step.span.start;
            self.runs.insert(thread, Run { caller, is_python, opener: None, steps: vec![step], cut_at });
            return;
        };
        match (step.activation, run.steps.last_mut()) {
            (Activation::Same | Activation::SameStep, Some(last)) => {
                last.span = cover(last.span, step.span);
                last.is_release &= step.is_release;
            }
            _ => run.steps.push(step),
        }
        if run.steps.len() >= MOST_STEPS || step.span.end - run.cut_at > LONGEST_WAIT {
            run.cut_at = step.span.end;
            run.cut(thread, self.habits.entry(caller).or_default(), false, out);
        }
    }

    /// The thread has gone on to something else.
    #[inline]
    pub fn leave(&mut self, thread: ThreadId, out: &mut Encoder) {
        if !self.runs.is_empty()
            && let Some(mut run) = self.runs.remove(&thread)
        {
            run.cut(thread, self.habits.entry(run.caller).or_default(), true, out);
        }
    }

    pub fn end(&mut self, out: &mut Encoder) {
        let threads: Vec<_> = self.runs.keys().copied().collect();
        for thread in threads {
            self.leave(thread, out);
        }
    }
}

fn cover(a: Span, b: Span) -> Span {
    Span::new(a.start.min(b.start), a.end.max(b.end))
}

/// A step by which calls are told apart, and its place among the steps of its run.
#[derive(Clone, Copy)]
struct Landmark {
    at: usize,
    stack: u32,
    witness: u32,
}

impl Habits {
    /// Calls do not all open and close alike: the first often sets things up. Where the user's variables
    /// change and one side of a boundary is known, the other is learnt. That may make more known in turn.
    fn learn(&mut self, landmarks: &[Landmark], guessed_closer: Option<u32>) {
        for _ in 0..2 {
            for pair in landmarks.windows(2).filter(|pair| pair[0].witness != pair[1].witness) {
                let (before, after) = (pair[0].stack, pair[1].stack);
                if guessed_closer == Some(before)
                    || self.closers.contains(&before)
                    || self.openers.contains(&after)
                {
                    self.closers.insert(before);
                    self.openers.insert(after);
                }
            }
        }
    }
}

impl Run {
    /// Writes the calls that are over. Unless the run `has_ended`, the last one stays as a single step.
    fn cut(&mut self, thread: ThreadId, habits: &mut Habits, has_ended: bool, out: &mut Encoder) {
        for step in &self.steps {
            habits.witness_varies |=
                habits.witness.replace(step.witness).is_some_and(|it| it != step.witness);
        }
        let variables_decide = self.is_python && habits.witness_varies;
        let landmarks = self.landmarks(variables_decide);
        let last = landmarks[landmarks.len() - 1];
        let opener = *self.opener.get_or_insert(landmarks[0].stack);
        habits.openers.insert(opener);
        if has_ended {
            habits.closers.insert(last.stack);
        }
        let guessed = if habits.closers.is_empty() { likeliest_closer(&landmarks, opener) } else { None };
        habits.learn(&landmarks, guessed);

        let mut first_of_call = 0;
        for pair in landmarks.windows(2) {
            let (before, after) = (pair[0], pair[1]);
            let is_boundary = if variables_decide {
                before.witness != after.witness
            } else {
                let closes = habits.closers.contains(&before.stack) || guessed == Some(before.stack);
                closes && habits.openers.contains(&after.stack)
            };
            if is_boundary {
                let first_of_next = self.first_of_later_call(before, after);
                let span = span_of(&self.steps[first_of_call..first_of_next]);
                out.invocation(Invocation { thread, site: self.caller.0, span });
                first_of_call = first_of_next;
            }
        }
        let span = span_of(&self.steps[first_of_call..]);
        if has_ended {
            out.invocation(Invocation { thread, site: self.caller.0, span });
        } else {
            self.steps = vec![Step { span, ..self.steps[last.at] }];
        }
    }

    /// Never empty: releases count where there is nothing else, as in a destructor.
    fn landmarks(&self, with_releases: bool) -> Vec<Landmark> {
        let with_releases = with_releases || self.steps.iter().all(|step| step.is_release);
        self.steps
            .iter()
            .enumerate()
            .filter(|(_, step)| with_releases || !step.is_release)
            .map(|(at, step)| Landmark { at, stack: step.stack, witness: step.witness })
            .collect()
    }

    /// Releases between two calls belong to the earlier, unless the user's variables are those of the later.
    fn first_of_later_call(&self, before: Landmark, after: Landmark) -> usize {
        if before.witness == after.witness {
            return after.at;
        }
        (before.at + 1..after.at).find(|&at| self.steps[at].witness == after.witness).unwrap_or(after.at)
    }
}

fn span_of(steps: &[Step]) -> Span {
    steps.iter().fold(steps[0].span, |span, step| cover(span, step.span))
}

/// For a run that has not ended: the stack that is most often followed by a change in the user's variables,
/// or by the run's opener.
fn likeliest_closer(landmarks: &[Landmark], opener: u32) -> Option<u32> {
    let mut votes: FxHashMap<u32, usize> = FxHashMap::default();
    for pair in landmarks.windows(2) {
        if pair[0].witness != pair[1].witness || pair[1].stack == opener {
            *votes.entry(pair[0].stack).or_default() += 1;
        }
    }
    votes.into_iter().max_by_key(|&(stack, votes)| (votes, stack)).map(|(stack, _)| stack)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Begin, Decoder, Record, Site, Thread};

    /// Each letter is a step's stack, and `r` is a release. A `+` changes the user's variables, and a `|` goes
    /// on to another line. Returns the text of each call.
    fn calls(steps: &str, is_python: bool) -> Vec<&str> {
        let (mut invocations, mut out) = (Invocations::default(), Encoder::new(&Begin::default()));
        let (thread, site, mut witness) = (out.thread(&Thread::default()), out.site(&Site::default()), 0);
        for (at, letter) in (0..).zip(steps.chars()) {
            match letter {
                '+' => witness += 1,
                '|' => invocations.leave(thread, &mut out),
                _ => {
                    let activation = if letter == 'N' { Activation::New } else { Activation::Unknown };
                    let (span, is_release) = (Span::new(at, at + 1), letter == 'r');
                    let step = Step { stack: letter.into(), span, activation, witness, is_release };
                    invocations.step(thread, (site, 0), is_python, step, &mut out);
                }
            }
        }
        invocations.end(&mut out);
        let mut calls = Vec::new();
        let keep = |record| {
            if let Record::Invocation(Invocation { span, .. }) = record {
                calls.push(&steps[span.start as usize..span.end as usize]);
            }
        };
        Decoder::default().feed(&out.take(), keep).unwrap();
        calls
    }

    fn calls_in(steps: &str, is_python: bool) -> usize {
        calls(steps, is_python).len()
    }

    #[test]
    fn a_loop_in_the_library_is_told_from_one_around_it() {
        for (steps, is_python, calls) in [
            ("abababc|abababc|", false, 2),
            ("sababab|sababab|", false, 2),
            ("abcabcabc", false, 3),
            ("sabc+abc+abc", false, 3),
            ("sabcabc+abcabc", false, 4),
            ("sab+abc+ab+abc", false, 4),
            ("a+b+c|a+b+c", false, 2),
            ("aaa+aaa+aaa", true, 3),
            ("ababab", true, 3),
            ("NNN", true, 3),
        ] {
            assert_eq!(calls_in(steps, is_python), calls, "{steps}");
        }
    }

    #[test]
    fn releases_that_come_and_go_change_no_count_and_stay_with_their_call() {
        let forms = ["ab", "abr", "abrr", "rab", "arb", "rabr"];
        for first in forms {
            for second in forms {
                for third in forms {
                    let expected = [first, second, third];
                    assert_eq!(calls(&expected.join("+"), false), expected);
                    assert_eq!(calls_in(&expected.concat(), false), 3, "{expected:?}");
                    let with_set_up = format!("s{}", expected.join("+"));
                    assert_eq!(calls_in(&with_set_up, false), 3, "{with_set_up}");
                }
            }
        }
    }

    #[test]
    fn calls_that_only_release_are_counted() {
        assert_eq!(calls("r+r+r", false), ["r", "r", "r"]);
        assert_eq!(calls("ab+r+ab", true), ["ab", "r", "ab"]);
    }

    #[test]
    fn an_endless_run_is_cut_up_as_it_goes() {
        assert_eq!(calls_in(&format!("s{}", "abc+".repeat(MOST_STEPS)), false), MOST_STEPS);
        assert_eq!(calls_in(&"abc".repeat(MOST_STEPS), false), MOST_STEPS);
        assert_eq!(calls_in(&"abr+ab+rab+".repeat(MOST_STEPS), false), 3 * MOST_STEPS);
    }
}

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
    /// The stack of its very first step.
    opener: u32,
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
            let (opener, cut_at) = (step.stack, step.span.start);
            self.runs.insert(thread, Run { caller, is_python, opener, steps: vec![step], cut_at });
            return;
        };
        match (step.activation, run.steps.last_mut()) {
            (Activation::Same | Activation::SameStep, Some(last)) => last.span = cover(last.span, step.span),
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

impl Run {
    /// Writes the calls that are over. Unless the run `has_ended`, the last one stays as a single step.
    fn cut(&mut self, thread: ThreadId, habits: &mut Habits, has_ended: bool, out: &mut Encoder) {
        let (first, last) = (self.steps[0], self.steps[self.steps.len() - 1]);
        habits.openers.insert(self.opener);
        if has_ended {
            habits.closers.insert(last.stack);
        }
        for step in &self.steps {
            habits.witness_varies |=
                habits.witness.replace(step.witness).is_some_and(|it| it != step.witness);
        }
        let guessed = if habits.closers.is_empty() { self.likeliest_closer() } else { None };
        // Calls do not all open and close alike: the first often sets things up. Where the user's variables
        // change and one side of a boundary is known, the other is learnt. That may make more known in turn.
        for _ in 0..2 {
            for pair in self.steps.windows(2).filter(|pair| pair[0].witness != pair[1].witness) {
                let (before, after) = (pair[0].stack, pair[1].stack);
                if guessed == Some(before)
                    || habits.closers.contains(&before)
                    || habits.openers.contains(&after)
                {
                    habits.closers.insert(before);
                    habits.openers.insert(after);
                }
            }
        }
        let closes = |step: Step| habits.closers.contains(&step.stack) || guessed == Some(step.stack);
        let mut call = first;
        for pair in self.steps.windows(2) {
            let (before, after) = (pair[0], pair[1]);
            let has_changed = before.witness != after.witness;
            let is_boundary = if self.is_python && habits.witness_varies {
                has_changed
            } else {
                closes(before) && habits.openers.contains(&after.stack)
            };
            if is_boundary {
                out.invocation(Invocation { thread, site: self.caller.0, span: call.span });
                call = after;
            }
            call.span = cover(call.span, after.span);
        }
        if has_ended {
            out.invocation(Invocation { thread, site: self.caller.0, span: call.span });
        } else {
            self.steps = vec![Step { span: call.span, ..last }];
        }
    }

    /// For a run that has not ended: the stack that is most often followed by a change in the user's variables,
    /// or by the run's first stack.
    fn likeliest_closer(&self) -> Option<u32> {
        let mut votes: FxHashMap<u32, usize> = FxHashMap::default();
        for pair in self.steps.windows(2) {
            if pair[0].witness != pair[1].witness || pair[1].stack == self.opener {
                *votes.entry(pair[0].stack).or_default() += 1;
            }
        }
        votes.into_iter().max_by_key(|&(stack, votes)| (votes, stack)).map(|(stack, _)| stack)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Begin, Decoder, Record, Site, Thread};

    /// Each letter is a step's stack. A `+` changes the user's variables, and a `|` goes on to another line.
    fn calls_in(steps: &str, is_python: bool) -> usize {
        let (mut invocations, mut out) = (Invocations::default(), Encoder::new(&Begin::default()));
        let (thread, site, mut witness) = (out.thread(&Thread::default()), out.site(&Site::default()), 0);
        for (at, letter) in (0..).zip(steps.chars()) {
            match letter {
                '+' => witness += 1,
                '|' => invocations.leave(thread, &mut out),
                _ => {
                    let activation = if letter == 'N' { Activation::New } else { Activation::Unknown };
                    let step =
                        Step { stack: letter.into(), span: Span::new(at, at + 1), activation, witness };
                    invocations.step(thread, (site, 0), is_python, step, &mut out);
                }
            }
        }
        invocations.end(&mut out);
        let mut count = 0;
        let mut decoder = Decoder::default();
        decoder
            .feed(&out.take(), |record| count += usize::from(matches!(record, Record::Invocation(_))))
            .unwrap();
        count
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
    fn an_endless_run_is_cut_up_as_it_goes() {
        assert_eq!(calls_in(&format!("s{}", "abc+".repeat(MOST_STEPS)), false), MOST_STEPS);
        assert_eq!(calls_in(&"abc".repeat(MOST_STEPS), false), MOST_STEPS);
    }
}

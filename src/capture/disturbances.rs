//! The frames that were slowed by copying pictures for the window.

use super::Capture;
use crate::record::{Disturbance, Nanos, Span};

/// A copy on the host that takes less than this part of a frame is lost in the frame's own noise.
const NOTABLE_DIVISOR: Nanos = 50;

#[derive(Default)]
pub struct Disturbances {
    /// In order of their ends.
    list: Vec<Disturbance>,
    longest: Nanos,
}

fn reach(disturbance: &Disturbance) -> Span {
    let start = disturbance.queued.map_or(disturbance.start, |queued| queued.min(disturbance.start));
    Span::new(start, disturbance.end)
}

impl Disturbances {
    fn during(&self, span: Span) -> impl Iterator<Item = &Disturbance> {
        let later = self.list[self.list.partition_point(|it| it.end <= span.start)..].iter();
        let latest_end = span.end.saturating_add(self.longest);
        later.take_while(move |it| it.end < latest_end).filter(move |it| reach(it).start < span.end)
    }

    /// How long the host was copying within `span`.
    pub fn time_in(&self, span: Span) -> Nanos {
        self.during(span).map(|it| Span::new(it.start, it.end).intersect(span).duration()).sum()
    }

    pub fn disturb(&self, frame: Span) -> bool {
        self.during(frame).any(|it| it.queued.is_some())
            || self.time_in(frame) > frame.duration() / NOTABLE_DIVISOR
    }

    pub(super) fn drop_before(&mut self, time: Nanos) {
        self.list.retain(|it| it.end > time);
    }
}

pub(super) fn add_disturbance(capture: &mut Capture, disturbance: Disturbance) {
    let Disturbances { list, longest } = &mut capture.disturbances;
    list.insert(list.partition_point(|it| it.end <= disturbance.end), disturbance);
    *longest = reach(&disturbance).duration().max(*longest);
    capture.frames.touch(reach(&disturbance), None);
}

#[cfg(test)]
mod tests {
    use crate::capture::frame_set;
    use crate::capture::testing::{Script, US};
    use crate::record::{CommandKind, Disturbance, End, Span, TraceRecord};

    #[test]
    fn frames_that_a_copy_slowed_are_marked_and_left_out() {
        let mut script = Script::trace();
        let (kernel, mut now) = (script.kernel("step", (0, 0)), 1_000);
        for frame in 0..40 {
            let write = script.transfer(CommandKind::Write, true, (now, now + 100));
            script.ran(write, now + 5, (now + 20, now + 50));
            let launch = script.launch(kernel, (now + 110, now + 120));
            script.ran(launch, now + 115, (now + 130, now + 400));
            script.finish((now + 120, now + 500));
            let (copy, queued) = match frame {
                10 => (600, None),
                20 => (2, None),
                30 => (2, Some((now + 110) * US)),
                _ => (0, None),
            };
            if copy > 0 {
                let (start, end) = ((now + 600) * US, (now + 600 + copy) * US);
                script.encoder.trace(&TraceRecord::Disturbance(Disturbance { start, end, queued }));
            }
            now += 1_000 + if frame == 10 { copy } else { 0 };
        }
        script.encoder.end(&End::default());
        let capture = script.capture();
        let disturbed: Vec<_> =
            capture.frames().iter().filter(|it| it.disturbed).map(|it| it.index).collect();
        assert_eq!(disturbed, [10, 30]);
        assert_eq!(frame_set::frame_set(&capture, Span::ALL).time(), Some(1_000 * US));
    }
}

//! What the host did outside OpenCL, as far as no fault explains it.

use itertools::Itertools;

use super::{Bill, Piece, Study};
use crate::capture::Stats;
use crate::capture::host::{HostTime, Split};
use crate::capture::{Basis, host};
use crate::diagnose::Place;
use crate::diagnose::spans::SpanSet;
use crate::record::{Nanos, Site, Span, State, ThreadId};
use crate::units::duration;

const MOST_PLACES: usize = 20;
/// The frame rates that cameras, screens and timers keep to.
const USUAL_RATES: [u8; 19] = [1, 2, 5, 10, 12, 15, 20, 24, 25, 30, 40, 50, 60, 75, 90, 100, 120, 144, 240];
/// Fewer frames than this show no pace.
const FEWEST_PACED: usize = 8;

/// Times are those of a mean frame. It is all empty until [`Study::survey_host`].
#[derive(Default)]
pub struct HostSurvey {
    pub time: HostTime,
    /// The part in which the device had nothing to do, and when that was.
    pub alone: HostTime,
    pub alone_spans: SpanSet,
    /// How much of the sleep in `alone` is yet to be billed.
    pub unbilled_sleep: Nanos,
    /// The most that [`Study::set_aside`] has taken at once.
    pub most_set_aside: Nanos,
    /// What a frame loses to a busy machine.
    pub lost: Nanos,
    /// The frames keep to a clock or a camera, and the host sleeps for what is left of each.
    pub is_paced: bool,
}

impl Study<'_> {
    /// Comes after the rules that bill whole stretches of the host's time, and before those that bill a part of
    /// each stretch, since the rest of a stretch would not show all its lines.
    pub fn survey_host(&mut self) {
        let open = self.own_code.without(&self.billed);
        let alone_spans = open.without(&self.device_runs);
        let [time, alone] = [&open, &alone_spans]
            .map(|it| host::host_time(self.capture, &self.stretches(it), self.frames_read));
        let is_paced = self.keeps_a_pace(&alone, &alone_spans);
        self.host = HostSurvey {
            unbilled_sleep: alone.total.asleep,
            most_set_aside: 0,
            lost: 0,
            time,
            alone,
            alone_spans,
            is_paced,
        };
    }

    /// Where the program's other threads were while the host ran alone.
    pub fn beside_the_host(&self) -> HostTime {
        host::host_time_beside(self.capture, &self.stretches(&self.host.alone_spans), self.frames_read)
    }

    fn stretches(&self, spans: &SpanSet) -> Vec<(ThreadId, Span)> {
        let mut stretches = Vec::new();
        for frame in &self.frames {
            stretches.extend(spans.within(frame.span).map(|span| (frame.thread, span)));
        }
        stretches
    }

    pub fn unbilled(&self, spans: &SpanSet) -> SpanSet {
        spans.without(&self.billed)
    }

    /// Takes `time` of a frame evenly out of what is left of `spans`, so that no limit gets it. Returns what
    /// could be had. Unlike what is billed, it does not count as mendable.
    pub fn set_aside(&mut self, spans: &SpanSet, time: Nanos) -> Nanos {
        let open = self.unbilled(spans);
        let part = time as f64 / self.time_of(&open).max(1) as f64;
        let taken = open.spans().map(|span| Piece::from(span).last_part(part).span).collect();
        self.billed = self.billed.with(&taken);
        let time = self.time_of(&taken);
        self.host.most_set_aside = self.host.most_set_aside.max(time);
        time
    }

    /// What is left of a time outside OpenCL, once sleep and waiting for a core are taken out. The sleep beside
    /// an idle device has been set aside already.
    pub fn host_working(&self, mut outside: Bill) -> Bill {
        let (all, alone) = (self.host.time.total, self.host.alone.total);
        outside.time = (outside.time - (all.asleep - alone.asleep).max(0) - all.waiting).max(0);
        outside
    }

    /// A sleep of fixed length adds to the work, so the frames vary as the work does. A sleep until the next
    /// picture makes up for it: the frames are steadier than their work, or come at a round rate.
    fn keeps_a_pace(&self, alone: &HostTime, spans: &SpanSet) -> bool {
        if self.basis == Basis::Run || alone.total.asleep * 20 < self.frame_time {
            return false;
        }
        if alone.asleep_for() == Some(State::Camera) {
            return true;
        }
        let walls = self.frames.iter().map(|frame| frame.wall()).collect_vec();
        let work = self.frames.iter().map(|it| it.wall() - spans.time_within(it.span)).collect_vec();
        let (Some((period, wobble)), Some((_, work_wobble))) = (steadiness(&walls), steadiness(&work)) else {
            return false;
        };
        let is_round = |&rate: &u8| (period as f64 * f64::from(rate) / 1e9 - 1.0).abs() < 0.003;
        let is_steady = walls.len() >= FEWEST_PACED && wobble < period / 20;
        is_steady && (wobble < work_wobble / 3 || USUAL_RATES.iter().any(is_round))
    }

    /// The lines of `host`, with the part of their time that `pick` gives. Time without a line is put at the
    /// call that it follows, and says so.
    pub fn host_places(&self, host: &HostTime, pick: fn(Split) -> Nanos) -> Vec<Place> {
        let mut places = Vec::new();
        for line in &host.lines {
            let site = Site { function: line.functions(), ..line.site.clone() };
            places.push(Place { site, time: Some(pick(line.time)) });
        }
        for gap in &host.unplaced {
            if let Some(call) = gap.after.or(gap.before).map(|id| self.capture.site(id)) {
                let site = Site {
                    function: format!("somewhere {}", crate::wording::where_unplaced(gap, self.capture)),
                    ..call.clone()
                };
                places.push(Place { site, time: Some(pick(gap.time)) });
            }
        }
        places.retain(|place| place.time > Some(pick(host.total) / 50));
        places.sort_by_key(|place| std::cmp::Reverse(place.time));
        places.truncate(MOST_PLACES);
        places
    }

    /// The sentence of evidence on the first few places.
    pub fn costliest(&self, places: &[Place]) -> String {
        let text = |place: &Place| {
            let time = duration(place.time.unwrap_or(0));
            format!("{time} at {} ({})", place.site.place(), place.site.function)
        };
        places.iter().take(2).map(text).join(" and ")
    }
}

/// The median, and the median distance from it.
fn steadiness(times: &[Nanos]) -> Option<(Nanos, Nanos)> {
    let median = Stats::median_of(times.iter().copied())?;
    Some((median, Stats::median_of(times.iter().map(|time| (time - median).abs()))?))
}

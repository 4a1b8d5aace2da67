//! Moves a device's timestamps to the host's clock, and refuses those that cannot be true.
//!
//! A command is queued while its enqueue call runs, so each one bounds the offset between the clocks:
//! call entry ≤ QUEUED + offset ≤ call return. The bounds of many commands are intersected. Old bounds
//! loosen as time passes, because the clocks drift.

use super::{CommandId, Missing, Nanos, Span, Stamps, Times};

/// The clocks may drift apart by one part in this many. NTP slews by at most one in 2,000.
const DRIFT_DIVISOR: i128 = 1_000;
/// Bounds may miss each other by this much before the clock is distrusted: some drivers stamp coarsely,
/// or in a thread of their own just after the call.
const TOLERANCE_NS: i128 = 2_000_000;
/// After a contradiction, the clock is trusted again once it has agreed for this long.
const PROBATION_NS: Nanos = 20_000_000;

/// A finished command's timestamps as the driver gave them.
#[derive(Clone, Copy, Debug)]
pub struct RawTimes {
    pub command: CommandId,
    /// The enqueue call, on the host's clock.
    pub call: Span,
    /// A time on the host's clock by which the command had ended.
    pub ended_by: Nanos,
    /// QUEUED, SUBMIT, START and END.
    pub stamps: Result<[u64; 4], Missing>,
}

/// The offsets (host less device) that the evidence allows, as of a time on the host's clock.
#[derive(Clone, Copy, Debug)]
struct Bounds {
    low: i128,
    high: i128,
    at: Nanos,
}

impl Bounds {
    fn aged(self, at: Nanos) -> Self {
        let drift = i128::from((at - self.at).abs()) / DRIFT_DIVISOR;
        Self { low: self.low - drift, high: self.high + drift, at }
    }
}

/// One device's clock.
#[derive(Debug, Default)]
pub struct DeviceClock {
    bounds: Option<Bounds>,
    offset: Option<i128>,
    /// When the clock last contradicted itself.
    contradicted_at: Option<Nanos>,
}

impl DeviceClock {
    /// Converts commands that were collected together. Each gains from the bounds of all the others.
    pub fn align(&mut self, batch: &[RawTimes], mut emit: impl FnMut(Times)) {
        for raw in batch {
            if let Ok((_, own)) = checked(raw) {
                self.observe(own);
            }
        }
        for raw in batch {
            emit(Times { command: raw.command, stamps: self.convert(raw) });
        }
    }

    fn observe(&mut self, own: Bounds) {
        let known = self.bounds.map_or(own, |bounds| bounds.aged(own.at));
        let both = Bounds { low: known.low.max(own.low), high: known.high.min(own.high), at: own.at };
        if both.low - both.high > TOLERANCE_NS {
            self.contradicted_at = Some(own.at);
        } else if self.contradicted_at.is_some_and(|at| own.at - at > PROBATION_NS) {
            self.contradicted_at = None;
        }
        // Bounds that miss narrowly are not followed: a clock at the wrong rate would pass in small steps.
        let bounds = match both.low - both.high {
            ..=0 => both,
            1..=TOLERANCE_NS => known,
            _ => own,
        };
        // The offset moves only when it must, so that commands on a queue keep their order.
        let middle = bounds.low + (bounds.high - bounds.low) / 2;
        self.offset = Some(self.offset.map_or(middle, |offset| offset.clamp(bounds.low, bounds.high)));
        self.bounds = Some(bounds);
    }

    fn convert(&self, raw: &RawTimes) -> Result<Stamps, Missing> {
        let ([queued, submit, start, end], own) = checked(raw)?;
        let offset = self.offset.filter(|_| self.contradicted_at.is_none()).ok_or(Missing::ClockDisagrees)?;
        let offset = offset.clamp(own.low, own.high);
        let host = |stamp: u64| (i128::from(stamp) + offset) as Nanos;
        Ok(Stamps {
            queued: host(queued),
            submit: (queued..=start).contains(&submit).then(|| host(submit)),
            run: Span::new(host(start), host(end)),
        })
    }
}

/// A command's stamps, if they are plausible by themselves, and the offsets that they allow.
fn checked(raw: &RawTimes) -> Result<([u64; 4], Bounds), Missing> {
    let stamps @ [queued, _, start, end] = raw.stamps?;
    if start == 0 && end == 0 {
        return Err(Missing::NotProvided);
    }
    // No real clock reads under a microsecond, having run since the driver was loaded at least.
    if queued < 1_000 || end < 1_000 {
        return Err(Missing::Placeholders);
    }
    if end < start || start < queued {
        return Err(Missing::OutOfOrder);
    }
    let low = i128::from(raw.call.start) - i128::from(queued);
    let by_call = i128::from(raw.call.end) - i128::from(queued);
    let by_end = i128::from(raw.ended_by) - i128::from(end);
    let allowed = TOLERANCE_NS + i128::from(raw.ended_by - raw.call.start) / DRIFT_DIVISOR;
    if low - by_end > allowed {
        return Err(Missing::ClockDisagrees);
    }
    Ok((stamps, Bounds { low, high: by_call.min(by_end).max(low), at: raw.call.start }))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Commands 1 ms apart that are queued 2 µs into a 5 µs call and run from 50 to 150 µs.
    fn aligned(count: i64, device: impl Fn(Nanos) -> u64) -> Vec<Result<Stamps, Missing>> {
        let raw = |n: i64| {
            let at = n * 1_000_000;
            let stamps = Ok([2_000, 10_000, 50_000, 150_000].map(|after| device(at + after)));
            RawTimes {
                command: CommandId(n as u64),
                call: Span::new(at, at + 5_000),
                ended_by: at + 900_000,
                stamps,
            }
        };
        let (mut clock, mut out) = (DeviceClock::default(), Vec::new());
        for batch in (0..count).map(raw).collect::<Vec<_>>().chunks(4) {
            clock.align(batch, |times| out.push(times.stamps));
        }
        out
    }

    #[test]
    fn an_epoch_clock_that_drifts_stays_within_the_call() {
        let epoch = 1_800_000_000_000_000_000;
        for (n, stamps) in
            aligned(10_000, |host| (epoch + host + host / 4_000) as u64).into_iter().enumerate()
        {
            let (stamps, at) = (stamps.unwrap(), n as i64 * 1_000_000);
            assert!((at..=at + 5_000).contains(&stamps.queued));
            assert!((stamps.run.duration() - 100_025).abs() <= 1);
        }
    }

    #[test]
    fn placeholders_are_refused() {
        let order =
            |host| [2_000, 10_000, 50_000, 150_000].iter().position(|&t| t == host % 1_000_000).unwrap();
        assert!(
            aligned(8, |host| order(host) as u64).iter().all(|stamps| *stamps == Err(Missing::Placeholders))
        );
    }

    #[test]
    fn a_clock_at_the_wrong_rate_is_refused() {
        for device in [|host| (1_000_000 + host / 42) as u64, |host| (1_000_000 + host * 42) as u64] {
            assert!(aligned(200, device).iter().all(|stamps| *stamps == Err(Missing::ClockDisagrees)));
        }
    }

    #[test]
    fn a_clock_that_jumps_once_is_trusted_again() {
        let all =
            aligned(200, |host| (1_000_000 + host + if host > 50_000_000 { 1 << 40 } else { 0 }) as u64);
        assert!(
            all[..48].iter().all(Result::is_ok) && all[51].is_err() && all[80..].iter().all(Result::is_ok)
        );
    }

    #[test]
    fn disorder_costs_only_the_stamps_that_it_touches() {
        let convert = |stamps| {
            let raw = RawTimes {
                command: CommandId(0),
                call: Span::new(0, 0),
                ended_by: 9_000,
                stamps: Ok(stamps),
            };
            let mut out = None;
            DeviceClock::default().align(&[raw], |times| out = Some(times.stamps));
            out.unwrap()
        };
        assert_eq!(convert([5_000, 6_000, 8_000, 7_000]), Err(Missing::OutOfOrder));
        let late_submit = Stamps { queued: 0, submit: None, run: Span::new(1_000, 3_000) };
        assert_eq!(convert([5_000, 7_000, 6_000, 8_000]), Ok(late_submit));
    }
}

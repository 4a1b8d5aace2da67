//! How busy the cores are that a process may use.

use rustc_hash::FxHashMap;

use super::procfs::{ProcFile, TICK, allowed_cores, numbers};
use crate::record::{Load, Nanos, Span};

/// A sum whose readings are rounded, so that it can seem to shrink. What it reports adds up all the same.
#[derive(Default)]
pub struct Growing {
    reported: Nanos,
}

impl Growing {
    /// By how much `sum` exceeds all that has been reported.
    pub fn growth(&mut self, sum: Nanos) -> Nanos {
        let growth = (sum - self.reported).max(0);
        self.reported += growth;
        growth
    }
}

#[derive(Clone, Copy)]
struct Core {
    /// Idle, or serving interrupts, which are no program's.
    unused: Nanos,
    stolen: Nanos,
}

pub struct Cores {
    file: ProcFile,
    buffer: Vec<u8>,
    /// By their numbers, as they were at `read_at`.
    last: FxHashMap<usize, Core>,
    read_at: Nanos,
    busy: Nanos,
    busy_reported: Growing,
}

impl Cores {
    pub fn new() -> Self {
        let (file, buffer) = (ProcFile::new("/proc/stat".into()), vec![0; 128 << 10]);
        Self {
            file,
            buffer,
            last: FxHashMap::default(),
            read_at: 0,
            busy: 0,
            busy_reported: Growing::default(),
        }
    }

    /// The load since the last reading, without the parts of the program and of clscope. None at the first, and
    /// where the system does not count.
    ///
    /// Busy time is the time that is not idle: the system times idling exactly, but only samples the rest.
    pub fn read(&mut self, pid: u32, now: Nanos) -> Option<Load> {
        let allowed = allowed_cores(pid)?;
        let span = Span::new(std::mem::replace(&mut self.read_at, now), now);
        let mut load = Load { span, ..Load::default() };
        let text = self.file.read(&mut self.buffer).ok()?;
        for (number, core) in text.split(|&byte| byte == b'\n').filter_map(parse_core) {
            let Some(before) = self.last.insert(number, core) else { continue };
            // SAFETY: the number is within the set.
            if number < libc::CPU_SETSIZE as usize && unsafe { libc::CPU_ISSET(number, &allowed) } {
                let stolen = core.stolen - before.stolen;
                self.busy += span.duration() - (core.unused - before.unused) - stolen;
                load.stolen += stolen;
                load.cores += 1;
            }
        }
        load.all = self.busy_reported.growth(self.busy);
        (load.cores > 0).then_some(load)
    }
}

/// A line of `/proc/stat` such as `cpu3 26178 0 3273 10976 64 0 16 252 0 0`. Some sandboxes give only zeros.
fn parse_core(line: &[u8]) -> Option<(usize, Core)> {
    let line = line.strip_prefix(b"cpu").filter(|rest| rest.first().is_some_and(u8::is_ascii_digit))?;
    let fields: Vec<_> = numbers(line).collect();
    let &[number, user, _, _, idle, for_disk, hard, soft, stolen, ..] = &fields[..] else { return None };
    let core = Core { unused: (idle + for_disk + hard + soft) * TICK, stolen: stolen * TICK };
    (user + idle > 0).then_some((number as usize, core))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounded_readings_do_not_add_up_to_more_than_there_was() {
        let mut sum = Growing::default();
        assert_eq!([10, -10, 10, 0, 30].map(|reading| sum.growth(reading)), [10, 0, 0, 0, 20]);
    }

    #[test]
    fn a_system_that_counts_nothing_is_not_taken_for_a_busy_one() {
        assert!(parse_core(b"cpu0  0 0 0 0 0 0 0 0 0 0").is_none());
        assert!(parse_core(b"cpu  5 0 3 100 1 0 2 7 0 0").is_none());
        let (number, core) = parse_core(b"cpu12 5 0 3 100 1 0 2 7 0 0").unwrap();
        assert_eq!((number, core.unused, core.stolen), (12, 103 * TICK, 7 * TICK));
    }
}

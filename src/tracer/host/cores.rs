//! Keeps the sampler out of the program's way.

use crate::machine::procfs::{ProcFile, allowed_cores, numbers};

pub struct Cores {
    /// How many the program can keep busy at once.
    pub count: usize,
    allowed: Option<libc::cpu_set_t>,
    avoided: Vec<usize>,
    load: ProcFile,
    /// When they were last seen all taken, that was not by the program alone.
    are_taken_by_others: bool,
}

impl Cores {
    /// For the thread that calls this.
    pub fn new() -> Self {
        ask_for_short_turns();
        Self {
            count: std::thread::available_parallelism().map_or(1, usize::from),
            allowed: allowed_cores(0),
            avoided: Vec::new(),
            load: ProcFile::new("/proc/loadavg".into()),
            are_taken_by_others: false,
        }
    }

    /// Whether this thread runs without keeping one of the program's from a core.
    pub fn has_spare(&mut self) -> bool {
        self.are_taken_by_others || self.are_enough()
    }

    /// Takes note of how many of the program's threads want a core right now.
    pub fn note_runnable(&mut self, own: usize) {
        if own >= self.count || !self.are_enough() {
            self.are_taken_by_others = own < self.count;
        }
    }

    /// Whether there is a core for every thread that wants one right now, this one included.
    fn are_enough(&mut self) -> bool {
        let mut buffer = [0; 128];
        // As in `0.52 0.58 0.59 3/412 9001`. Some sandboxes say that nothing runs.
        let before_slash =
            self.load.read(&mut buffer).ok().and_then(|text| text.split(|&it| it == b'/').next());
        let runnable = before_slash.and_then(|text| numbers(text).last()).unwrap_or(0);
        (1..=self.count as i64).contains(&runnable)
    }

    /// Stays off these cores, unless that leaves none. The scheduler likes to wake a thread that runs so briefly
    /// on a core that is awake already, and so in the place of the very thread that it is to look at.
    pub fn avoid(&mut self, mut cores: Vec<usize>) {
        cores.retain(|&core| core < libc::CPU_SETSIZE as usize);
        cores.sort_unstable();
        cores.dedup();
        let Some(allowed) = self.allowed.filter(|_| !cores.is_empty() && cores != self.avoided) else {
            return;
        };
        let mut rest = allowed;
        // SAFETY: the numbers lie within the set, and the call reads no more than the size that it is given.
        unsafe {
            for &core in &cores {
                libc::CPU_CLR(core, &mut rest);
            }
            let wanted = if libc::CPU_COUNT(&rest) > 0 { &rest } else { &allowed };
            libc::sched_setaffinity(0, size_of_val(wanted), wanted);
        }
        self.avoided = cores;
    }
}

/// Asks for short turns on a core, which Linux 6.12 and later grant sooner. A sampler that had to wait until the
/// program's threads paused would find them paused too often.
fn ask_for_short_turns() {
    // SAFETY: all zeros is a valid `sched_attr`, and neither call touches more than the size that it is given.
    unsafe {
        let mut settings: libc::sched_attr = std::mem::zeroed();
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut settings, size_of_val(&settings), 0) == 0 {
            settings.sched_runtime = 100_000;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const settings, 0);
        }
    }
}

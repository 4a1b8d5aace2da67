//! The small files under `/proc` that are read again and again.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::record::Nanos;

/// `/proc` counts CPU time in hundredths of a second, on every processor that clscope runs on.
pub const TICK: Nanos = 10_000_000;
/// No more files are kept open, so that a program with thousands of threads leaves us descriptors.
const MOST_OPEN: usize = 384;
static OPEN: AtomicUsize = AtomicUsize::new(0);

/// Reading an open file again costs a fifth of opening it anew.
pub struct ProcFile {
    path: String,
    file: Option<File>,
}

impl ProcFile {
    pub fn new(path: String) -> Self {
        Self { path, file: None }
    }

    pub fn of_thread(pid: u32, tid: u32, name: &str) -> Self {
        Self::new(format!("/proc/{pid}/task/{tid}/{name}"))
    }

    /// As much of its present contents as fits `buffer`.
    pub fn read<'a>(&mut self, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
        if let Some(file) = &self.file {
            let length = file.read_at(buffer, 0)?;
            return Ok(&buffer[..length]);
        }
        let file = File::open(&self.path)?;
        let length = file.read_at(buffer, 0)?;
        if OPEN.load(Ordering::Relaxed) < MOST_OPEN {
            OPEN.fetch_add(1, Ordering::Relaxed);
            self.file = Some(file);
        }
        Ok(&buffer[..length])
    }

    /// None if the thread or process is gone.
    pub fn stat(&mut self) -> Option<Stat> {
        Stat::parse(self.read(&mut [0; 1_024]).ok()?)
    }

    /// None if the thread is gone, or the system does not keep these figures.
    pub fn schedule(&mut self) -> Option<Schedule> {
        let mut buffer = [0; 80];
        let mut numbers = numbers(self.read(&mut buffer).ok()?);
        Some(Schedule { cpu: numbers.next()?, waiting: numbers.next()?, turns: numbers.next()? })
    }
}

impl Drop for ProcFile {
    fn drop(&mut self) {
        OPEN.fetch_sub(self.file.is_some().into(), Ordering::Relaxed);
    }
}

/// The words of a text that are decimal numbers.
pub fn numbers(text: &[u8]) -> impl Iterator<Item = i64> {
    text.split(u8::is_ascii_whitespace).filter_map(|word| str::from_utf8(word).ok()?.parse().ok())
}

/// A thread's `schedstat`. The scheduler brings it up to date when the thread gets or leaves a core, and every
/// few milliseconds in between.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Schedule {
    pub cpu: Nanos,
    pub waiting: Nanos,
    /// How often it has been given a core.
    pub turns: i64,
}

/// A thread's or a process's `stat`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stat {
    pub name: String,
    /// It runs, or waits for a core.
    pub is_runnable: bool,
    pub faults: i64,
    pub user: Nanos,
    pub system: Nanos,
    /// The CPU time of the children that the process has waited for.
    pub children: Nanos,
    /// The one that it last ran on.
    pub core: Option<usize>,
}

impl Stat {
    fn parse(text: &[u8]) -> Option<Self> {
        // The name can hold anything, spaces and brackets too.
        let open = text.iter().position(|&byte| byte == b'(')?;
        let close = text.iter().rposition(|&byte| byte == b')')?;
        let mut fields = [0; 14];
        let mut found = numbers(&text[close..]);
        for field in &mut fields {
            *field = found.next()?;
        }
        let [.., minor, _, major, _, user, system, children_user, children_system] = fields;
        Some(Self {
            name: String::from_utf8_lossy(text.get(open + 1..close)?).into(),
            is_runnable: text.get(close + 2) == Some(&b'R'),
            faults: minor + major,
            user: user * TICK,
            system: system * TICK,
            children: (children_user + children_system) * TICK,
            // This is the 39th field, and the last one above is the 17th.
            core: text[close..]
                .split(|&byte| byte == b' ')
                .nth(37)
                .and_then(|core| numbers(core).next())
                .map(|core| core as usize),
        })
    }
}

/// The value of a setting under `/proc/sys/kernel`, such as `perf_event_paranoid`.
pub fn kernel_setting(name: &str) -> Option<i64> {
    numbers(&std::fs::read(format!("/proc/sys/kernel/{name}")).ok()?).next()
}

/// The cores that a thread may run on. 0 stands for the one that asks.
pub fn allowed_cores(tid: u32) -> Option<libc::cpu_set_t> {
    // SAFETY: all zeros is an empty set, and the call fills no more than the size that it is given.
    unsafe {
        let mut set = std::mem::zeroed();
        (libc::sched_getaffinity(tid as i32, size_of_val(&set), &mut set) == 0).then_some(set)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_brackets_and_numbers_does_not_shift_the_fields() {
        let text = b"12 (a) 7 (b) R 1 12 12 0 -1 4194304 100 5 2 9 30 4 6 1 20 0 3 0 777 8 9 \
                     18446744073709551615 1 2 3 0 0 0 0 0 0 0 0 0 17 5 0 0\n";
        let stat = Stat {
            name: "a) 7 (b".into(),
            is_runnable: true,
            faults: 102,
            user: 30 * TICK,
            system: 4 * TICK,
            children: 7 * TICK,
            core: Some(5),
        };
        assert_eq!(Stat::parse(text), Some(stat));
        assert_eq!(Stat::parse(&text[..30]), None);
    }
}

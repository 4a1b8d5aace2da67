//! What a thread is doing, from `/proc/PID/task/TID/syscall`.

use std::ffi::c_long;
use std::path::Path;

use crate::record::State;

#[cfg(target_arch = "x86_64")]
const OLDER_SELECTS_AND_POLLS: [&[c_long]; 2] =
    [&[libc::SYS_select], &[libc::SYS_poll, libc::SYS_epoll_wait]];
#[cfg(target_arch = "arm")]
const OLDER_SELECTS_AND_POLLS: [&[c_long]; 2] =
    [&[libc::SYS__newselect], &[libc::SYS_poll, libc::SYS_epoll_wait]];
#[cfg(not(any(target_arch = "x86_64", target_arch = "arm")))]
const OLDER_SELECTS_AND_POLLS: [&[c_long]; 2] = [&[], &[]];

/// A thread that is off its core, and does not want one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sleeper {
    /// The system call that it is in, and the first argument. None if it waits for a page, or is stopped.
    call: Option<(c_long, u64)>,
    pub stack_pointer: u64,
    pub address: u64,
}

impl Sleeper {
    /// None if it runs. The text is the call's number, its six arguments if there is one, and two registers.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let words: Vec<_> = str::from_utf8(text).ok()?.split_ascii_whitespace().collect();
        let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
        let (call, stack_pointer, address) = match words[..] {
            [_, stack_pointer, address] => (None, stack_pointer, address),
            [number, first, .., stack_pointer, address] => {
                (Some((number.parse().ok()?, hex(first)?)), stack_pointer, address)
            }
            _ => return None,
        };
        Some(Self { call, stack_pointer: hex(stack_pointer)?, address: hex(address)? })
    }

    /// What it waits for.
    pub fn state(self, pid: u32) -> State {
        let Some((number, first)) = self.call else { return State::Blocked };
        let of_descriptor = |descriptor: u64| {
            let file = std::fs::read_link(format!("/proc/{pid}/fd/{descriptor}"));
            file.map_or(State::Blocked, |file| of_file(&file))
        };
        let [selects, polls] = OLDER_SELECTS_AND_POLLS;
        match number {
            libc::SYS_nanosleep | libc::SYS_clock_nanosleep => State::Sleeping,
            libc::SYS_futex | libc::SYS_flock | libc::SYS_fcntl => State::Lock,
            libc::SYS_wait4 | libc::SYS_waitid => State::Child,
            libc::SYS_read
            | libc::SYS_readv
            | libc::SYS_pread64
            | libc::SYS_preadv
            | libc::SYS_write
            | libc::SYS_writev
            | libc::SYS_pwrite64
            | libc::SYS_pwritev
            | libc::SYS_ioctl => of_descriptor(first),
            libc::SYS_openat | libc::SYS_fsync | libc::SYS_fdatasync | libc::SYS_msync => State::File,
            libc::SYS_recvfrom | libc::SYS_recvmsg | libc::SYS_sendto | libc::SYS_sendmsg => State::Input,
            libc::SYS_ppoll | libc::SYS_epoll_pwait | libc::SYS_accept4 | libc::SYS_connect => State::Input,
            _ if polls.contains(&number) => State::Input,
            // The argument is one more than the highest descriptor. With none, the call is a way to sleep.
            _ if number == libc::SYS_pselect6 || selects.contains(&number) => match first.checked_sub(1) {
                None => State::Sleeping,
                Some(highest) if of_descriptor(highest) == State::Camera => State::Camera,
                Some(_) => State::Input,
            },
            _ => State::Blocked,
        }
    }
}

/// What it means to wait for a descriptor with this link, such as `pipe:[123]`.
fn of_file(file: &Path) -> State {
    let text = file.to_string_lossy();
    if text.starts_with("/dev/video") {
        State::Camera
    } else if text == "anon_inode:[timerfd]" {
        State::Sleeping
    } else if text.starts_with("/dev/") || !text.starts_with('/') {
        State::Input
    } else {
        State::File
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sleepers_call_says_what_it_waits_for() {
        let state = |number: c_long| {
            let text = format!("{number} 0x0 0x0 0x7ffd 0x0 0x0 0x0 0x7fffdc230208 0x7f7c196009cd\n");
            let sleeper = Sleeper::parse(text.as_bytes()).unwrap();
            assert_eq!((sleeper.stack_pointer, sleeper.address), (0x7fffdc230208, 0x7f7c196009cd));
            sleeper.state(0)
        };
        assert_eq!(state(libc::SYS_clock_nanosleep), State::Sleeping);
        assert_eq!(state(libc::SYS_pselect6), State::Sleeping);
        assert_eq!(state(libc::SYS_futex), State::Lock);
        assert_eq!(Sleeper::parse(b"-1 0x10 0x20\n").unwrap().state(0), State::Blocked);
        assert_eq!(Sleeper::parse(b"running\n"), None);
        let files = ["/dev/video2", "pipe:[7]", "/dev/ttyS0", "/data/a.png"];
        assert_eq!(
            files.map(|it| of_file(it.as_ref())),
            [State::Camera, State::Input, State::Input, State::File]
        );
    }
}

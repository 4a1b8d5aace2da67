//! Reads from the system what a program's threads use, and who else has its cores.
//!
//! The pipeline's worker meters itself, and the tracer's launcher meters the traced program. It takes no
//! privileges. Only Linux is read so far; elsewhere nothing is recorded, and reports show that as unknown.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod faults;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod load;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod meter;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub mod procfs;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use meter::Meter;

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub use elsewhere::Meter;

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod elsewhere {
    use crate::record::{HostRecord, Nanos};

    pub struct Meter;

    impl Meter {
        pub fn of_worker(_now: Nanos) -> Self {
            Self
        }

        pub fn read(&mut self, _now: Nanos, _records: &mut Vec<HostRecord>) {}
    }
}

//! Who makes a program's OpenCL calls, which decides what its author can change.

use crate::capture::{CallEntry, Capture};
use crate::record::{Producer, Site};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Engine,
    OpenCv,
    OpenCl,
}

impl Dialect {
    /// By who launches most kernels: many programs use OpenCV only to read and show pictures.
    pub fn of(capture: &Capture) -> Self {
        if capture.begin.producer == Producer::Engine {
            return Self::Engine;
        }
        let launches = capture.site_totals.iter().map(|totals| totals.counts.launches);
        // A process may end before its libraries are seen, or have OpenCV linked in. Its sites tell then.
        let has_opencv = capture.threads.iter().any(|thread| thread.info.opencv)
            || capture.sites.iter().any(Site::is_opencv);
        majority(capture.sites.iter().zip(launches)).unwrap_or(if has_opencv {
            Self::OpenCv
        } else {
            Self::OpenCl
        })
    }

    /// That of some of a program's calls, or the program's own if they have no sites.
    pub fn at<'a>(self, capture: &Capture, calls: impl IntoIterator<Item = &'a CallEntry>) -> Self {
        let sites = calls.into_iter().filter_map(|call| Some((capture.site(call.site()?), 1)));
        majority(sites).filter(|_| self != Self::Engine).unwrap_or(self)
    }
}

/// None if nothing has any weight.
fn majority<'a>(weighted: impl Iterator<Item = (&'a Site, u64)>) -> Option<Dialect> {
    let mut sums = [0u64; 2];
    for (site, weight) in weighted {
        let sum = &mut sums[usize::from(site.is_opencv())];
        *sum = sum.saturating_add(weight);
    }
    let [others, opencv] = sums;
    (sums != [0; 2]).then_some(if opencv >= others { Dialect::OpenCv } else { Dialect::OpenCl })
}

//! Who makes a program's OpenCL calls, which decides what its author can change.

use itertools::Itertools;

use crate::capture::Capture;
use crate::libraries::{Library, opencv};
use crate::record::Site;

/// By who launches most kernels: many programs use OpenCV only to read and show pictures.
pub fn main_library(capture: &Capture) -> Library {
    let launches = capture.site_totals.iter().map(|totals| totals.counts.launches);
    // A process may end before its libraries are seen, or have OpenCV linked in. Its sites tell then.
    let has_opencv =
        capture.threads.iter().any(|thread| thread.info.opencv) || capture.sites.iter().any(opencv::made);
    let calls_opencl_itself = (capture.sites.iter().zip(&capture.site_totals)).any(|(site, totals)| {
        totals.calls_opencl && matches!(Library::of(site), Library::None | Library::PyOpenCl)
    });
    let otherwise = if has_opencv && !calls_opencl_itself { Library::OpenCv } else { Library::None };
    majority(capture.sites.iter().zip(launches)).unwrap_or(otherwise)
}

/// None if nothing has any weight.
pub fn majority<'a>(weighted: impl Iterator<Item = (&'a Site, u64)>) -> Option<Library> {
    let weights =
        weighted.filter(|&(_, weight)| weight > 0).map(|(site, weight)| (Library::of(site), weight));
    let sums = weights.into_grouping_map().reduce(|sum, _, weight| sum.saturating_add(weight));
    sums.into_iter().max_by_key(|&(library, sum)| (sum, library)).map(|(library, _)| library)
}

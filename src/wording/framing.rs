//! Says what a trace's frames were cut on.

use itertools::Itertools;

use crate::capture::framing::kinds::Distinction;
use crate::capture::framing::{Anchor, Key, Objection};
use crate::capture::{Capture, FrameOn};
use crate::record::Producer;

const MOST_NAMES: usize = 4;

/// None for the engine, which knows its frames.
pub fn how_frames_are_cut(capture: &Capture) -> Option<String> {
    let framing = &capture.framing;
    if capture.begin.producer == Producer::Engine {
        return None;
    }
    if capture.has_frames_found() {
        let cut_on = match (framing.anchor(), framing.on()) {
            (Some(anchor), _) => describe(capture, anchor),
            (_, FrameOn::Line(file, line)) => format!("each visit to {file}:{line}"),
            (_, FrameOn::Call(name)) => format!("each call of {name}"),
            (_, on) => format!("each call of {on}"),
        };
        return Some(format!("Frames are cut on {cut_on}."));
    }
    let why = match (framing.on(), framing.objection()) {
        (FrameOn::None, _) => return Some("The whole run is one frame, as asked.".into()),
        (_, None) if !capture.is_closed() => return Some("No frames have been found yet.".into()),
        (FrameOn::Auto, None) => "No repeating pattern was found".into(),
        (FrameOn::Auto, Some(Objection::Passes)) => "The loop makes passes over one picture".into(),
        (FrameOn::Auto, Some(Objection::MinorLoop)) => "Most of the work lies outside the loop".into(),
        (on, _) => format!("Nothing matches `{on}`"),
    };
    Some(format!("{why}, so the whole run is one frame."))
}

fn describe(capture: &Capture, anchor: &Anchor) -> String {
    let size = |bytes| if anchor.or_larger { "a picture".into() } else { format!("{bytes} bytes") };
    let what = match anchor.key {
        Key::Input => "picture read".into(),
        Key::Launch(name) => format!("launch of {}", capture.text(name)),
        Key::Upload(bytes) => format!("upload of {}", size(bytes)),
        Key::Download(bytes) => format!("download of {}", size(bytes)),
        Key::Wait => "wait for the device".into(),
    };
    let mut text = format!("each {what}");
    if let Some(site) = capture.framing.anchor_site(capture) {
        text += &format!(" by {}", capture.site(site).short());
    }
    if let Some(name) = anchor.next_kernel {
        text += &format!(" before {}", capture.text(name));
    }
    if anchor.stride > 1 {
        text += &format!(", taken {} at a time", anchor.stride);
    }
    text
}

/// Such as `with detect, refine`.
pub fn kind_of_frame(distinction: &Distinction) -> String {
    match distinction {
        Distinction::NoKernels => "no kernels".into(),
        Distinction::Rare => "other".into(),
        Distinction::Kernels(own) => match own.len() {
            0 => "only the shared kernels".into(),
            1..=MOST_NAMES => format!("with {}", own.iter().join(", ")),
            count => format!("with {} and {} more", own[..MOST_NAMES].iter().join(", "), count - MOST_NAMES),
        },
    }
}

//! Works out the form of a buffer that nobody has described.
//!
//! An image object says it all. For a buffer, the arguments and the size of a launch that uses it offer widths, and
//! the bytes choose among those: with the right one, each row looks like the row above it.

mod contents;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use opencl3::memory::{CL_ABGR, CL_ARGB, CL_BGRA, CL_RA, CL_RG, CL_RGB, CL_RGBA, CL_sRGBA};

use super::{Element, Form};
use contents::Contents;

const LEAST_SIDE: usize = 8;
/// A width that is offered is taken unless its rows differ this many times as much as the best width's.
const TOLERANCE: f64 = 1.3;

/// A `cl_image_format`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ImageFormat {
    pub order: u32,
    pub channel: u32,
}

/// What a program has let on about some memory.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Hints {
    pub image: Option<ImageFormat>,
    /// From an image, or a transfer of a rectangle.
    pub row_bytes: Option<usize>,
    pub is_opencv: bool,
    /// The rest are from a launch that uses it: the type in its source,
    pub element: Option<Element>,
    /// the whole numbers that it was given directly after this memory, all that it was given, and its size.
    pub following: Vec<usize>,
    pub arguments: Vec<usize>,
    pub global: Vec<usize>,
}

/// What a form's width rests on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    Image,
    Transfer,
    Arguments,
    Launch,
    Pixels,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guess {
    pub form: Form,
    pub evidence: Evidence,
    /// The bytes bore it out. Those of a black picture, or of noise, cannot.
    pub is_firm: bool,
}

#[derive(Clone, Copy)]
struct Candidate {
    /// The numbers in a row.
    row: usize,
    channels: usize,
    evidence: Evidence,
}

pub fn guess(data: &[u8], hints: &Hints) -> Guess {
    if let Some(form) = hints.image.zip(hints.row_bytes).and_then(|(format, row)| of_image(format, row)) {
        return Guess { form, evidence: Evidence::Image, is_firm: true };
    }
    // OpenCV declares all its pictures as bytes.
    let declared = hints.element.filter(|&element| element != Element::Uchar || !hints.is_opencv);
    let contents = Contents::new(data, declared);
    let (element, seen_channels) = (contents.element, contents.channels());

    let offered = offered(&contents, seen_channels, hints);
    let dividing = dividing(contents.count(), seen_channels.unwrap_or(1));
    let rated: Vec<_> = offered.iter().chain(&dividing).map(|it| (*it, contents.roughness(it.row))).collect();
    let least = rated.iter().map(|(_, roughness)| *roughness).fold(f64::INFINITY, f64::min);
    let is_good = |(it, roughness): &&(Candidate, f64)| match it.evidence {
        Evidence::Transfer => true,
        Evidence::Pixels => *roughness <= least * 1.05,
        _ => *roughness <= least * TOLERANCE,
    };
    let square = Candidate { row: contents.count().isqrt().max(1), channels: 1, evidence: Evidence::Pixels };
    let good = rated.iter().find(is_good);
    let Candidate { row, channels, evidence } = good.map_or(square, |&good| single_row(good, &rated));

    let height = stated_height(contents.count(), row, hints).filter(|_| evidence == Evidence::Arguments);
    let form = Form { element, channels, width: row / channels, height, is_bgr: hints.is_opencv };
    Guess { form, evidence, is_firm: seen_channels.is_some() }
}

/// Two or three rows side by side also look like the rows above them, only less so than one does.
fn single_row((chosen, roughness): (Candidate, f64), rated: &[(Candidate, f64)]) -> Candidate {
    let parts =
        rated.iter().filter(|(it, _)| chosen.row.is_multiple_of(it.row) && it.channels == chosen.channels);
    match parts.min_by(|a, b| a.1.total_cmp(&b.1)) {
        Some(&(part, least)) if least < roughness && chosen.evidence != Evidence::Transfer => part,
        _ => chosen,
    }
}

fn of_image(ImageFormat { order, channel }: ImageFormat, row_bytes: usize) -> Option<Form> {
    #[allow(non_upper_case_globals)]
    let (channels, is_bgr) = match order {
        CL_RGBA | CL_sRGBA | CL_ARGB | CL_ABGR => (4, false),
        CL_BGRA => (4, true),
        CL_RGB => (3, false),
        CL_RG | CL_RA => (2, false),
        _ => (1, false),
    };
    let element = Element::of_channel(channel)?;
    Some(Form { element, channels, width: row_bytes / (channels * element.bytes()), height: None, is_bgr })
}

/// The rows that the program's own numbers suggest, the likeliest first.
fn offered(contents: &Contents, seen_channels: Option<usize>, hints: &Hints) -> Vec<Candidate> {
    let (count, element_bytes) = (contents.count(), contents.element.bytes());
    let from_arguments = hints.arguments.iter().map(|&side| (side, Evidence::Arguments));
    let sides: Vec<_> =
        from_arguments.chain(hints.global.iter().map(|&side| (side, Evidence::Launch))).collect();
    let is_side = |number: usize| sides.iter().any(|&(side, _)| side == number);
    let with_row = |row: usize, evidence| {
        let stated = (1..=4).find(|&channels| row.is_multiple_of(channels) && is_side(row / channels));
        let channels = seen_channels.filter(|&channels| row.is_multiple_of(channels)).or(stated);
        Candidate { row, channels: channels.unwrap_or(1), evidence }
    };

    let mut candidates = Vec::new();
    candidates.extend(hints.row_bytes.map(|bytes| with_row(bytes / element_bytes, Evidence::Transfer)));
    // OpenCV follows each picture with its step, mostly in bytes.
    if let Some(&step) = hints.following.first().filter(|_| hints.is_opencv) {
        let in_bytes = step.is_multiple_of(element_bytes).then_some(step / element_bytes);
        candidates.extend(in_bytes.into_iter().chain([step]).map(|row| with_row(row, Evidence::Arguments)));
    }
    let mut by_width = Vec::new();
    for &(width, evidence) in sides.iter().filter(|(width, _)| (LEAST_SIDE..count).contains(width)) {
        for channels in seen_channels.map_or(1..=4, |channels| channels..=channels) {
            by_width.push(Candidate { row: width * channels, channels, evidence });
        }
    }
    by_width.retain(|it| count.is_multiple_of(it.row) || hints.is_opencv);
    // First those whose height is stated too, and among them the ones that lie on their long side.
    by_width.sort_by_key(|it| {
        let (width, height) = (it.row / it.channels, count / it.row);
        (!states_both(hints, width, height), !is_side(height), width < height)
    });
    candidates.extend(by_width);
    candidates.retain(|it| it.row / it.channels >= LEAST_SIDE && count / it.row >= 2);
    candidates
}

/// One number does not count as both sides.
fn states_both(hints: &Hints, width: usize, height: usize) -> bool {
    [&hints.arguments, &hints.global].into_iter().any(|numbers| {
        let times = |side| numbers.iter().filter(|&&number| number == side).count();
        times(width) > 0 && times(height) > usize::from(width == height)
    })
}

/// The widths that leave no part of a row over, those nearest to a usual shape first.
fn dividing(count: usize, channels: usize) -> Vec<Candidate> {
    let pixels = count / channels;
    let small_sides = (LEAST_SIDE..=pixels.isqrt()).filter(|&side| pixels.is_multiple_of(side));
    let widths = small_sides.flat_map(|side| [pixels / side, side]);
    let oddness = |width: usize| (width as f64 / (pixels / width) as f64 / 1.5).ln().abs();
    let widths = widths.sorted_by(|&a, &b| oddness(a).total_cmp(&oddness(b)));
    widths.map(|width| Candidate { row: width * channels, channels, evidence: Evidence::Pixels }).collect()
}

/// OpenCV's buffers come from a pool, and can be longer than their pictures.
fn stated_height(count: usize, row: usize, hints: &Hints) -> Option<usize> {
    let rows = count / row;
    let starts_at_once = hints.following.get(1).is_none_or(|&offset| offset == 0);
    let mut heights = hints.following.iter().skip(2).take(1).chain(&hints.arguments).copied();
    heights
        .find(|height| (rows - rows / 4..=rows).contains(height))
        .filter(|_| hints.is_opencv && starts_at_once)
}

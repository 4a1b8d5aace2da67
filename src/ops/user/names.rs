//! What people mean by the names that they give arguments.

use super::form::Form;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Input,
    Output,
}

/// What a whole-number argument measures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Width,
    Height,
    Count,
    Step,
    Offset,
    Channels,
}

const INPUT: [&str; 5] = ["src", "source", "input", "in", "old"];
const OUTPUT: [&str; 8] = ["dst", "destination", "dest", "output", "out", "result", "res", "new"];
/// Words that add nothing to the name of a measure.
const FILLERS: [&str; 12] =
    ["img", "image", "im", "frame", "picture", "i", "u", "ui", "num", "n", "of", "bytes"];
const MEASURES: [(Measure, &[&str]); 6] = [
    (
        Measure::Step,
        &[
            "step",
            "stride",
            "pitch",
            "rowstep",
            "rowstride",
            "rowpitch",
            "widthstep",
            "linesize",
            "perrow",
            "perline",
        ],
    ),
    (Measure::Offset, &["offset", "ofs"]),
    (Measure::Width, &["width", "w", "cols", "ncols", "columns", "nx", "sizex", "xsize"]),
    (Measure::Height, &["height", "h", "rows", "nrows", "ny", "sizey", "ysize"]),
    (
        Measure::Count,
        &[
            "",
            "count",
            "len",
            "length",
            "total",
            "size",
            "pixels",
            "npixels",
            "pixelcount",
            "elements",
            "totalpixels",
        ],
    ),
    (Measure::Channels, &["channels", "cn", "nchannels", "bpp"]),
];

/// The lower-case words of `srcImage`, `src_image` or `srcimage`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, c) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        if before.is_lowercase() && c.is_uppercase() {
            spaced.push('_');
        }
        spaced.push(c.to_ascii_lowercase());
    }
    let apart = |word: &str| {
        let prefix = ["src", "dst", "input", "output"].into_iter().find(|prefix| word.starts_with(prefix));
        let (first, rest) = word.split_at(prefix.map_or(0, str::len));
        [first.to_owned(), rest.to_owned()]
    };
    spaced.split('_').flat_map(apart).filter(|word| !word.is_empty()).collect()
}

fn side_of(word: &str) -> Option<Side> {
    [(&INPUT[..], Side::Input), (&OUTPUT[..], Side::Output)]
        .into_iter()
        .find(|(words, _)| words.contains(&word))
        .map(|found| found.1)
}

pub fn side(name: &str) -> Option<Side> {
    words(name).iter().find_map(|word| side_of(word))
}

pub fn measure(name: &str) -> Option<Measure> {
    let words = words(name);
    let core: String = words
        .iter()
        .map(String::as_str)
        .filter(|word| side_of(word).is_none() && !FILLERS.contains(word))
        .collect();
    let found = MEASURES.iter().find(|(_, names)| names.contains(&&*core))?.0;
    (!core.is_empty() || words.iter().any(|word| word == "n" || word == "num")).then_some(found)
}

pub fn counts_bytes(name: &str) -> bool {
    words(name).iter().any(|word| word == "bytes")
}

/// Whether a pair of numbers with this name is a picture's size.
pub fn is_size(name: &str) -> bool {
    words(name).last().is_some_and(|word| ["size", "dim", "dims", "resolution"].contains(&&**word))
}

pub fn is_table(name: &str) -> bool {
    let known =
        ["weights", "mask", "coeffs", "coefficients", "lut", "table", "filter", "taps", "kern", "matrix"];
    words(name).iter().any(|word| known.contains(&&**word))
}

pub fn is_radius(name: &str) -> bool {
    words(name).last().is_some_and(|word| ["radius", "r", "halo", "apron"].contains(&&**word))
}

pub fn form(name: &str) -> Option<Form> {
    words(name).iter().find_map(|word| match &**word {
        "grey" | "luma" | "grayscale" | "greyscale" => Some(Form::Gray),
        "bgr" => Some(Form::Rgb),
        "bgra" => Some(Form::Rgba),
        "yuy2" | "yuv422" => Form::named("yuyv"),
        "float" | "float4" | "weights" => None,
        other => Form::named(other),
    })
}

/// The forms in the name of a kernel such as `rgb2gray` or `yuyvToRgb`.
pub fn conversion(kernel: &str) -> [Option<Form>; 2] {
    let name = words(kernel).join("_");
    let cuts = name.match_indices("_to_").chain(name.match_indices('2'));
    let mut sides = cuts.map(|(at, cut)| [form(&name[..at]), form(&name[at + cut.len()..])]);
    sides.find(|sides| sides[1].is_some()).unwrap_or_default()
}

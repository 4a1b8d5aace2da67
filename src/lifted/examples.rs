//! The scenarios that are lifted launches. They are made when they are wanted, and so have no recorded output.

use std::path::Path;

use super::import::{ORIGINAL_FILE, SOURCE_FILE, save};
use super::manifest::FORMAT;
use super::{Argument, Given, Lifted, LiftedError, MANIFEST_FILE, Manifest, Memory, MemoryKind, Shape};
use crate::ops::user::Source;
use crate::picture::{Element, npy};

/// Each kernel takes a gray clip, its result, a frame's width and height, and one number.
pub struct Example {
    pub name: &'static str,
    #[cfg_attr(not(feature = "gui"), allow(dead_code))]
    pub title: &'static str,
    source: &'static str,
    kernel: &'static str,
    /// Frames, height and width.
    clip: [usize; 3],
    /// What each pixel of the result holds.
    result: (Element, usize),
    number: (&'static str, f32),
    global: &'static [usize],
    local: &'static [usize],
}

pub const EXAMPLES: [Example; 2] = [
    Example {
        name: "costly-built-in",
        title: "A costly built-in",
        source: include_str!("../../assets/lifted/costly-built-in.cl"),
        kernel: "despeckle",
        clip: [1, 480, 640],
        result: (Element::Uchar, 1),
        number: ("order", 1.5),
        global: &[640, 480],
        local: &[32, 4],
    },
    Example {
        name: "tiny-work-groups",
        title: "Work-groups of one, in 3-D",
        source: include_str!("../../assets/lifted/tiny-work-groups.cl"),
        kernel: "clip_weights",
        clip: [4, 480, 640],
        result: (Element::Float, 2),
        number: ("beta", 0.01),
        global: &[4, 480, 640],
        local: &[1, 1, 1],
    },
];

impl Example {
    pub fn named(name: &str) -> Option<&'static Self> {
        EXAMPLES.iter().find(|example| example.name.eq_ignore_ascii_case(name.trim()))
    }

    /// A folder that holds a launch already is opened as it is, with any edits.
    pub fn open_in(&self, folder: &Path) -> Result<Lifted, LiftedError> {
        if !super::is_lifted(folder) {
            std::fs::create_dir_all(folder)
                .map_err(|cause| LiftedError::Write { path: folder.into(), cause })?;
            self.write(folder)?;
        }
        Lifted::open(folder)
    }

    fn write(&self, folder: &Path) -> Result<(), LiftedError> {
        let ([frames, height, width], (element, channels)) = (self.clip, self.result);
        let level = |at: usize| {
            let (frame, y, x) =
                (at / (width * height), at / width % height, at % width + 8 * (at / (width * height)));
            let is_speck = (at + frame).wrapping_mul(2_654_435_761) % 1_009 < 12;
            if is_speck { 0 } else { ((x / 60 + y / 60) % 2 * 90 + 40 + (x + y) / 16) as u8 }
        };
        let clip: Vec<u8> = (0..frames * height * width).map(level).collect();
        let result = vec![0; clip.len() * channels * element.bytes()];
        let mut memory = Vec::new();
        for (name, element, channels, data) in
            [("0-src-before.npy", Element::Uchar, 1, &clip), ("1-dst-before.npy", element, channels, &result)]
        {
            save(&folder.join(name), |out| {
                npy::write(out, element.numpy_code(), &[frames * height, width, channels], data)
            })?;
            memory.push(Memory {
                bytes: data.len(),
                kind: MemoryKind::Buffer,
                element: Some(element),
                before: name.into(),
                after: None,
            });
        }
        save(&folder.join(SOURCE_FILE), |out| out.write_all(self.source.as_bytes()))?;
        let original = Source::of_file(&folder.join(SOURCE_FILE))?.text;
        save(&folder.join(ORIGINAL_FILE), |out| out.write_all(original.as_bytes()))?;

        let value = |bytes: [u8; 4]| Given::Value { hex: bytes.map(|byte| format!("{byte:02x}")).concat() };
        let arguments = [
            ("src", "uchar*".into(), Given::Memory { memory: 0, view: None }),
            ("dst", format!("{}*", element.name()), Given::Memory { memory: 1, view: None }),
            ("width", "int".into(), value((width as i32).to_ne_bytes())),
            ("height", "int".into(), value((height as i32).to_ne_bytes())),
            (self.number.0, "float".into(), value(self.number.1.to_ne_bytes())),
        ];
        let manifest = Manifest {
            format: FORMAT,
            kernel: self.kernel.into(),
            source: SOURCE_FILE.into(),
            original: ORIGINAL_FILE.into(),
            shape: Shape { global: self.global.into(), local: self.local.into(), offset: Vec::new() },
            arguments: arguments
                .map(|(name, type_name, given)| Argument { name: name.into(), type_name, given })
                .into(),
            memory,
            ..Manifest::default()
        };
        let text = toml::to_string(&manifest).map_err(std::io::Error::other);
        save(&folder.join(MANIFEST_FILE), |out| out.write_all(text?.as_bytes()))
    }
}

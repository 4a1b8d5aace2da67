//! How a user's kernel wants its pixels laid out, and the kernels that convert to and from that.

use crate::picture::{Format, Layout};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Gray,
    Rgb,
    /// Four bytes, of which the last is 255.
    Rgba,
    /// Gray from 0 to 1.
    Float,
    /// RGBA from 0 to 1.
    Float4,
    Weights,
    Yuv(Format),
}

/// For each form that no picture has: its type, and the statements that give it from bytes and back.
const CONVERSIONS: [(Form, &str, [&str; 2]); 3] = [
    (Form::Rgba, "uchar4", ["P[I] = (uchar4)(vload3(I, B), 255)", "vstore3(P[I].xyz, I, B)"]),
    (Form::Float, "float", ["P[I] = B[I] / 255.0f", "B[I] = convert_uchar_sat(P[I] * 255.0f + 0.5f)"]),
    (
        Form::Float4,
        "float4",
        [
            "P[I] = (float4)(convert_float3(vload3(I, B)) / 255.0f, 1.0f)",
            "vstore3(convert_uchar3_sat(P[I].xyz * 255.0f + 0.5f), I, B)",
        ],
    ),
];

impl Form {
    pub fn named(name: &str) -> Option<Self> {
        let yuv = Format::INPUTS.into_iter().filter(|format| format.is_yuv()).map(Self::Yuv);
        [Self::Gray, Self::Rgb, Self::Rgba, Self::Float, Self::Float4, Self::Weights]
            .into_iter()
            .chain(yuv)
            .find(|form| form.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Rgba => "rgba",
            Self::Float => "float",
            Self::Float4 => "float4",
            _ => self.format().name(),
        }
    }

    /// The format of the picture that it is made from, or becomes.
    pub fn format(self) -> Format {
        match self {
            Self::Gray | Self::Float => Format::Gray,
            Self::Rgb | Self::Rgba | Self::Float4 => Format::Rgb,
            Self::Weights => Format::Weights,
            Self::Yuv(format) => format,
        }
    }

    /// Of a planar format, in its first plane.
    pub fn pixel_bytes(self) -> usize {
        match self {
            Self::Gray | Self::Yuv(Format::Nv12 | Format::I420) => 1,
            Self::Yuv(_) => 2,
            Self::Rgb => 3,
            Self::Rgba | Self::Float => 4,
            Self::Weights => 8,
            Self::Float4 => 16,
        }
    }

    pub fn channels(self) -> usize {
        self.pixel_bytes() / if matches!(self, Self::Float | Self::Float4 | Self::Weights) { 4 } else { 1 }
    }

    pub fn bytes(self, picture: Layout) -> usize {
        picture.bytes().max(picture.pixels() * self.pixel_bytes())
    }

    /// The name and source of a kernel that takes the picture, this form and the number of pixels. None if
    /// the picture has this form already.
    pub fn converter(self, to_picture: bool) -> Option<(String, String)> {
        let (_, element, statements) = CONVERSIONS.iter().find(|conversion| conversion.0 == self)?;
        let name = format!("clscope_{}_{}", if to_picture { "from" } else { "to" }, self.name());
        let text = format!(
            "__kernel void {name}(__global uchar *B, __global {element} *P, int N) {{ int I = \
             get_global_id(0); if (I < N) {}; }}\n",
            statements[usize::from(to_picture)]
        );
        // The user's -D options reach this code too, and must not meet its names.
        Some((
            name,
            ['B', 'P', 'N', 'I']
                .iter()
                .fold(text, |text, &c| text.replace(c, &format!("clscope_{}", c.to_ascii_lowercase()))),
        ))
    }
}

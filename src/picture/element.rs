//! The kinds of numbers that memory can hold.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    Uchar,
    Char,
    Ushort,
    Short,
    Uint,
    Int,
    Ulong,
    Long,
    Float,
    Double,
}

use Element::*;

impl Element {
    pub const ALL: [Self; 10] = [Uchar, Char, Ushort, Short, Uint, Int, Ulong, Long, Float, Double];

    pub fn name(self) -> &'static str {
        ["uchar", "char", "ushort", "short", "uint", "int", "ulong", "long", "float", "double"][self as usize]
    }

    pub fn numpy_code(self) -> &'static str {
        ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"][self as usize]
    }

    pub fn bytes(self) -> usize {
        [1, 1, 2, 2, 4, 4, 8, 8, 4, 8][self as usize]
    }

    pub fn is_float(self) -> bool {
        matches!(self, Float | Double)
    }

    /// From a type as a driver names it, such as `float4*`.
    pub fn of_type(name: &str) -> Option<Self> {
        let stem = name.trim_end_matches(|c: char| matches!(c, '*' | ' ') || c.is_ascii_digit());
        let stem = stem.replace("unsigned ", "u");
        Self::ALL.into_iter().find(|element| element.name() == stem)
    }

    /// From a `cl_channel_type`. None for halves and packed pixels.
    pub fn of_channel(code: u32) -> Option<Self> {
        use opencl3::memory::*;
        Some(match code {
            CL_UNORM_INT8 | CL_UNSIGNED_INT8 => Uchar,
            CL_SNORM_INT8 | CL_SIGNED_INT8 => Char,
            CL_UNORM_INT16 | CL_UNSIGNED_INT16 => Ushort,
            CL_SNORM_INT16 | CL_SIGNED_INT16 => Short,
            CL_UNSIGNED_INT32 => Uint,
            CL_SIGNED_INT32 => Int,
            CL_FLOAT => Float,
            _ => return None,
        })
    }

    pub fn numbers(self, bytes: &[u8]) -> impl ExactSizeIterator<Item = f64> + Clone {
        use bytemuck::pod_read_unaligned as read;
        bytes.chunks_exact(self.bytes()).map(move |bytes| match self {
            Uchar => bytes[0].into(),
            Char => read::<i8>(bytes).into(),
            Ushort => read::<u16>(bytes).into(),
            Short => read::<i16>(bytes).into(),
            Uint => read::<u32>(bytes).into(),
            Int => read::<i32>(bytes).into(),
            Ulong => read::<u64>(bytes) as f64,
            Long => read::<i64>(bytes) as f64,
            Float => read::<f32>(bytes).into(),
            Double => read(bytes),
        })
    }

    /// Each number, exactly.
    pub fn texts(self, bytes: &[u8]) -> Vec<String> {
        use bytemuck::pod_read_unaligned as read;
        let text = |(bytes, number): (&[u8], f64)| match self {
            Ulong => read::<u64>(bytes).to_string(),
            Long => read::<i64>(bytes).to_string(),
            Float => format!("{:?}", number as f32),
            Double => format!("{number:?}"),
            _ => number.to_string(),
        };
        bytes.chunks_exact(self.bytes()).zip(self.numbers(bytes)).map(text).collect()
    }
}

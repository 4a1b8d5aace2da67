//! NumPy's `.npy` files, as far as we write them.

use std::io::{self, Write};

use itertools::Itertools;

const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
const ALIGNMENT: usize = 64;

/// `element` is NumPy's code, such as `f4`.
pub fn write(mut out: impl Write, element: &str, shape: &[usize], data: &[u8]) -> io::Result<()> {
    let order = if cfg!(target_endian = "big") { '>' } else { '<' };
    let shape = shape.iter().join(", ") + if shape.len() == 1 { "," } else { "" };
    let header = format!("{{'descr': '{order}{element}', 'fortran_order': False, 'shape': ({shape}), }}");
    let before = MAGIC.len() + size_of::<u16>();
    let padded = (before + header.len() + 1).next_multiple_of(ALIGNMENT) - before - 1;
    out.write_all(MAGIC)?;
    out.write_all(&(padded as u16 + 1).to_le_bytes())?;
    writeln!(out, "{header:padded$}")?;
    out.write_all(data)
}

/// Where a file's data begins. None unless it is an array in C's order.
pub fn data_start(file: &[u8]) -> Option<usize> {
    let (length, rest) = file.strip_prefix(MAGIC)?.split_first_chunk()?;
    let header = str::from_utf8(rest.get(..u16::from_le_bytes(*length).into())?).ok()?;
    header.contains("'fortran_order': False").then_some(MAGIC.len() + length.len() + header.len())
}

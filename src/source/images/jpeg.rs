//! Finds the end of a JPEG. The decoder fills in a missing part without a word.

const START: u8 = 0xd8;
const END: u8 = 0xd9;

/// The length up to and with the end marker, or none if the picture is cut off.
pub fn length(bytes: &[u8]) -> Option<usize> {
    if !bytes.starts_with(&[0xff, START]) {
        return None;
    }
    let mut at = 2;
    loop {
        at += bytes.get(at..)?.iter().position(|&byte| byte == 0xff)? + 1;
        match *bytes.get(at)? {
            END => return Some(at + 1),
            START => return None,
            // An escaped 0xff, a restart marker, or padding.
            0x00 | 0x01 | 0xd0..=0xd7 | 0xff => {}
            // A segment, which may hold a thumbnail with markers of its own.
            _ => at += 1 + usize::from(u16::from_be_bytes([*bytes.get(at + 1)?, *bytes.get(at + 2)?])),
        }
    }
}

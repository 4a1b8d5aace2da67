//! Recognises what terminals and shells do to a stream on its way.

use super::{MAGIC, StreamError};

/// Whether every newline so far has had a carriage return before it. In a sound stream, few have.
#[derive(Default)]
pub struct Newlines {
    last_byte: u8,
    pub after_return: u64,
    has_bare: bool,
}

impl Newlines {
    pub fn count(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.has_bare {
                return;
            }
            if byte == b'\n' {
                self.has_bare = self.last_byte != b'\r';
                self.after_return += 1;
            }
            self.last_byte = byte;
        }
    }

    pub fn are_a_terminals(&self) -> bool {
        !self.has_bare && self.after_return > 0
    }
}

/// Why a stream does not begin like a capture.
pub fn explain_start(bytes: &[u8]) -> StreamError {
    const NEAR_BYTES: usize = 64 << 10;
    let start = &bytes[..bytes.len().min(NEAR_BYTES)];
    if start.windows(MAGIC.len()).any(|window| window == MAGIC) {
        StreamError::AfterText
    } else if start.starts_with(b"\xff\xfe") && start.get(4..10) == Some(b"c\0l\0s\0") {
        StreamError::SavedAsText
    } else if let Some(complaint) = start.strip_prefix(b"error: ") {
        // Through a terminal, the producer's errors come in the stream's place.
        StreamError::Complaint(String::from_utf8_lossy(complaint).lines().next().unwrap_or_default().into())
    } else {
        StreamError::NotACapture
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capture_that_powershell_has_redirected_is_known() {
        let saved: Vec<u8> = "\u{feff}\u{eb}clscope".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(explain_start(&saved), StreamError::SavedAsText);
    }
}

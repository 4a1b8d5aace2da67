//! Decides which uploads are worth hashing in full.
//!
//! A fingerprint samples 256 bytes, so equal ones only suggest that the same bytes were sent again. Reading all
//! of them proves it, but costs about as much as the upload. So that is done for the first three repeats of a
//! size and fingerprint, and then for the 4th, the 8th, the 16th and so on.

use crate::sys::Map;

const SMALLEST_BYTES: usize = 2_048;
/// An upload is forgotten after between one and two times this many different ones.
const GENERATION: usize = 2_048;
/// A program that cycles through very many pictures repeats each only now and then. Beyond this many bytes,
/// only one in `BYTES_PER_HASHED_BYTE` of those uploaded is hashed.
const FREE_BYTES: u64 = 1 << 30;
const BYTES_PER_HASHED_BYTE: u64 = 16;

#[derive(Default)]
pub struct Repeats {
    /// How often each size and fingerprint has come again.
    recent: Map<(usize, u32), u64>,
    older: Map<(usize, u32), u64>,
    uploaded: u64,
    hashed: u64,
}

impl Repeats {
    pub fn wants_full_hash(&mut self, bytes: usize, fingerprint: u32) -> bool {
        if bytes < SMALLEST_BYTES {
            return false;
        }
        let key = (bytes, fingerprint);
        let repeats = self.recent.get(&key).or(self.older.get(&key)).map_or(0, |repeats| repeats + 1);
        if self.recent.len() >= GENERATION {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.insert(key, repeats);
        self.uploaded += bytes as u64;
        let is_due = (repeats == 3 || repeats.is_power_of_two())
            && self.hashed < FREE_BYTES + self.uploaded / BYTES_PER_HASHED_BYTE;
        if is_due {
            self.hashed += bytes as u64;
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_are_hashed_ever_more_rarely_amid_any_number_of_other_uploads() {
        let (mut repeats, mut hashed) = (Repeats::default(), Vec::new());
        for frame in 0..10_000 {
            assert!(!repeats.wants_full_hash(1 << 20, frame + 1));
            assert!(!repeats.wants_full_hash(SMALLEST_BYTES - 1, 0));
            if repeats.wants_full_hash(1 << 20, 0) {
                hashed.push(frame);
            }
        }
        assert_eq!((&hashed[..6], hashed.len()), (&[1, 2, 3, 4, 8, 16][..], 15));
        assert!(repeats.recent.len() + repeats.older.len() <= 2 * GENERATION);
    }
}

//! Sentences and names for what a capture holds, for the terminal, the window and the findings alike.

mod framing;
mod last_words;
mod source_files;
mod time;

pub use framing::{how_frames_are_cut, kind_of_frame};
pub use last_words::last_words;
pub use source_files::{SourceFiles, source_text};
pub use time::{meaning_of, set_up_activity, where_unplaced};

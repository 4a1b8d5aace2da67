//! One file in the editor. Text that has not been saved is kept in a draft on disk, from the first keystroke.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::files;
use crate::ops::user::MOST_SOURCE_BYTES;

/// A draft may hold more than a kernel may, or text pasted past that limit would be lost.
const MOST_DRAFT_BYTES: u64 = 64 * MOST_SOURCE_BYTES;

pub struct Document {
    pub path: PathBuf,
    pub text: String,
    /// What the file held when it was last read.
    saved: String,
    draft: PathBuf,
    /// The file has changed under unsaved text.
    pub is_in_conflict: bool,
}

impl Document {
    /// Takes up the file's draft, if it has one.
    pub fn open(path: &Path, drafts: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let draft =
            drafts.join(format!("{:08x}-{name}", crc32fast::hash(path.as_os_str().as_encoded_bytes())));
        let saved = files::read_text(path, MOST_SOURCE_BYTES).ok();
        let text = files::read_text(&draft, MOST_DRAFT_BYTES).ok().or(saved.clone())?;
        let changed_at = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        let is_in_conflict = saved.as_ref() != Some(&text) && changed_at(path) > changed_at(&draft);
        Some(Self { path: path.into(), text, saved: saved.unwrap_or_default(), draft, is_in_conflict })
    }

    pub fn is_unsaved(&self) -> bool {
        self.text != self.saved
    }

    /// Follows the file, but never over unsaved text.
    pub fn follow_file(&mut self) {
        let Ok(now) = files::read_text(&self.path, MOST_SOURCE_BYTES) else { return };
        if !self.is_unsaved() {
            self.text.clone_from(&now);
        }
        self.is_in_conflict = self.text != now && (self.is_in_conflict || now != self.saved);
        self.saved = now;
    }

    /// To be called after every change of the text.
    pub fn keep_draft(&mut self) -> io::Result<()> {
        if !self.is_unsaved() {
            self.is_in_conflict = false;
            return if self.draft.exists() { fs::remove_file(&self.draft) } else { Ok(()) };
        }
        self.draft.parent().map_or(Ok(()), files::private_folder)?;
        files::replace(&self.draft, |out| out.write_all(self.text.as_bytes()))
    }

    pub fn revert(&mut self) -> io::Result<()> {
        self.text.clone_from(&self.saved);
        self.keep_draft()
    }

    /// Writes UTF-8, with the line ends that the file had.
    pub fn save(&mut self) -> io::Result<()> {
        let had_returns = fs::read(&self.path).is_ok_and(|bytes| bytes.contains(&b'\r'));
        let text = if had_returns { self.text.replace('\n', "\r\n") } else { self.text.clone() };
        files::replace(&self.path, |out| out.write_all(text.as_bytes()))?;
        self.saved.clone_from(&self.text);
        self.keep_draft()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unsaved_text_outlives_the_window_and_another_editor() {
        let folder = tempfile::tempdir().unwrap();
        let (path, drafts) = (folder.path().join("k.cl"), folder.path().join("drafts"));
        fs::write(&path, "one\r\n").unwrap();
        let mut document = Document::open(&path, &drafts).unwrap();
        fs::write(&path, "two\r\n").unwrap();
        document.follow_file();
        assert_eq!((&*document.text, document.is_unsaved()), ("two\n", false));

        document.text.push_str("mine\n");
        document.keep_draft().unwrap();
        fs::write(&path, "three\r\n").unwrap();
        document.follow_file();
        assert_eq!((&*document.text, document.is_in_conflict), ("two\nmine\n", true));

        Document::open(&path, &drafts).unwrap().save().unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "two\r\nmine\r\n");
        assert_eq!(fs::read_dir(&drafts).unwrap().count(), 0);
    }
}

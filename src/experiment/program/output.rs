//! The output check: all that reached the host in one run, against the same in another.

use std::fs::File;
use std::io::{self, Read as _, Seek, SeekFrom};

use itertools::Itertools;
use rustc_hash::FxHashSet;
use tempfile::TempDir;

use crate::capture::Capture;
use crate::experiment::Output;
use crate::experiment::closeness::{TOLERANCE_TEXT, are_close};
use crate::record::{CommandId, CommandKind, HostBacking, MemoryKind, Object, Site};
use crate::tracer::{Read, STDOUT_FILE};
use crate::units::{bytes, count};

struct Entry {
    read: Read,
    bytes: u64,
    site: Option<Site>,
}

/// What one run gave its host.
pub struct Produced {
    /// Holds the bytes.
    folder: TempDir,
    reads: Vec<Entry>,
    /// Several threads read, so their order is chance.
    is_unordered: bool,
    /// Why the reads are not all that the device gave the host, if they are not.
    gap: Option<&'static str>,
    stdout_crc: Option<u32>,
}

/// The result of the check, and what it rests on.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub output: Output,
    /// Such as `36 reads, 37.7 MB`.
    pub detail: String,
}

impl Check {
    pub fn unchecked(why: &str) -> Self {
        Self { output: Output::Unchecked, detail: why.into() }
    }

    /// Such as `same output (36 reads, 37.7 MB)`.
    pub fn text(&self) -> String {
        match self.output {
            Output::Same | Output::Close => format!("{} output ({})", self.output.name(), self.detail),
            Output::Differs => format!("but the output differs: {}", self.detail),
            Output::Unchecked => format!("output unchecked ({})", self.detail),
        }
    }
}

/// The commands that read memory which nothing has written: what they bring is undefined.
fn undefined_reads(run: &Capture) -> FxHashSet<CommandId> {
    let (mut written, mut undefined) = (FxHashSet::default(), FxHashSet::default());
    let starts_empty = |object| {
        matches!(
            run.objects.get(object).map(|entry| entry.object),
            Some(Object::Memory { kind: MemoryKind::Buffer | MemoryKind::Image, copied_in: false, backing, .. })
                if backing != HostBacking::Used
        )
    };
    // A view may have written its parent, and it is not known which that is.
    let has_views =
        run.objects.iter().any(|(_, it)| matches!(it.object, Object::Memory { kind: MemoryKind::View, .. }));
    for id in
        (0..super::sample::command_count(run)).map(CommandId).filter(|_| !has_views && run.detail_from == 0)
    {
        let Some(command) = run.commands.get(id) else { continue };
        for memory in run.commands.memory(command) {
            if memory.written {
                written.insert(memory.object);
            } else if command.kind == CommandKind::MapRead
                && !written.contains(&memory.object)
                && starts_empty(memory.object)
            {
                undefined.insert(id);
            }
        }
    }
    undefined
}

impl Produced {
    pub fn new(folder: TempDir, run: &Capture, reads: Vec<Read>) -> io::Result<Self> {
        let (undefined, mut threads) = (undefined_reads(run), FxHashSet::default());
        let mut entries = Vec::new();
        for read in reads.into_iter().filter(|read| !undefined.contains(&read.command)) {
            let command = run.commands.get(read.command);
            threads.extend(command.map(|command| command.call.thread()));
            let site =
                command.and_then(|command| run.call(command.call)?.site()).map(|id| run.site(id).clone());
            entries.push(Entry { read, bytes: command.map_or(0, |command| command.bytes()), site });
        }
        let has_shared = run
            .objects
            .iter()
            .any(|(_, it)| matches!(it.object, Object::Memory { kind: MemoryKind::Svm, .. }));
        let gap = if run.lost_records > 0 {
            Some("records were lost")
        } else if run.traced.incomplete_from().is_some() {
            Some("the program reads through an extension that is not recorded")
        } else if entries.is_empty() && has_shared {
            Some("the program reads shared memory without a call")
        } else if entries.is_empty() {
            Some("nothing is read back from a device")
        } else {
            None
        };
        let (mut stdout, mut crc, mut chunk) =
            (File::open(folder.path().join(STDOUT_FILE))?, None, vec![0; 1 << 16]);
        while let length @ 1.. = stdout.read(&mut chunk)? {
            crc.get_or_insert_with(crc32fast::Hasher::new).update(&chunk[..length]);
        }
        let stdout_crc = crc.map(crc32fast::Hasher::finalize);
        Ok(Self { folder, reads: entries, is_unordered: threads.len() > 1, gap, stdout_crc })
    }

    fn kept(&self, entry: &Entry) -> Option<Vec<u8>> {
        let (pid, at) = entry.read.kept?;
        let (mut file, mut bytes) =
            (File::open(self.folder.path().join(pid.to_string())).ok()?, vec![0; entry.bytes as usize]);
        file.seek(SeekFrom::Start(at)).and_then(|_| file.read_exact(&mut bytes)).ok()?;
        Some(bytes)
    }

    fn sizes(&self) -> Vec<u64> {
        self.reads.iter().map(|entry| entry.bytes).sorted().collect()
    }

    fn compare_reads(&self, other: &Self) -> Check {
        let total =
            format!("{}, {}", count(self.reads.len() as u64, "read"), bytes(self.sizes().iter().sum()));
        let hashes = |run: &Self| run.reads.iter().map(|entry| entry.read.hash).sorted().collect_vec();
        if self.is_unordered && hashes(self) == hashes(other) {
            return Check { output: Output::Same, detail: total };
        }
        let mut check = Check { output: Output::Same, detail: total.clone() };
        for (n, (ours, theirs)) in self.reads.iter().zip(&other.reads).enumerate() {
            if ours.read.hash == theirs.read.hash {
                continue;
            }
            let kept = || Some((ours.read.float_bytes?, self.kept(ours)?, other.kept(theirs)?));
            if !kept().is_some_and(|(float_bytes, a, b)| are_close(&a, &b, float_bytes)) {
                let place = ours.site.as_ref().map(|site| format!(", at {site}")).unwrap_or_default();
                let detail = format!("first in read {} of {}{place}", n + 1, self.reads.len());
                return Check { output: Output::Differs, detail };
            }
            check = Check { output: Output::Close, detail: format!("{total}; floats {TOLERANCE_TEXT}") };
        }
        if self.reads.len() != other.reads.len() {
            let detail = format!(
                "it has {} in place of {}",
                count(other.reads.len() as u64, "read"),
                self.reads.len()
            );
            return Check { output: Output::Differs, detail };
        }
        check
    }
}

/// The program's output as it is, as far as two runs agree on it.
pub struct Expected {
    run: Produced,
    /// Why its reads cannot be used.
    without_reads: Option<String>,
    has_steady_stdout: bool,
}

impl Expected {
    pub fn new(run: Produced, again: &Produced) -> Self {
        let without_reads = match (run.gap, run.compare_reads(again)) {
            (Some(gap), _) => Some(gap.into()),
            (None, Check { output: Output::Same, .. }) => None,
            (None, Check { output: Output::Close, .. }) => {
                Some("two runs of the program as it is round differently".into())
            }
            (None, Check { detail, .. }) => {
                Some(format!("two runs of the program as it is differ, {detail}"))
            }
        };
        Self { has_steady_stdout: run.stdout_crc == again.stdout_crc, without_reads, run }
    }

    /// With `may_read_otherwise`, a variant may fetch its results in other pieces, or compute them on the host.
    pub fn check(&self, variant: &Produced, may_read_otherwise: bool) -> Check {
        let prints_the_same = self.has_steady_stdout.then_some(self.run.stdout_crc == variant.stdout_crc);
        let by_stdout = |why: &str| match prints_the_same {
            Some(false) => Check { output: Output::Differs, detail: "in what it prints".into() },
            // What it prints need not depend on its results, so that proves them only where nothing else could.
            Some(true) if self.run.stdout_crc.is_some() && (self.run.gap.is_some() || may_read_otherwise) => {
                Check { output: Output::Same, detail: format!("judged by what it prints, as {why}") }
            }
            _ => Check::unchecked(why),
        };
        if let Some(why) = &self.without_reads {
            return if self.run.gap.is_some() { by_stdout(why) } else { Check::unchecked(why) };
        }
        if may_read_otherwise && self.run.sizes() != variant.sizes() {
            return by_stdout("it does not make the same reads");
        }
        match (variant.gap, self.run.compare_reads(variant)) {
            (Some(gap), _) if !variant.reads.is_empty() => Check::unchecked(gap),
            (_, Check { output: Output::Same, .. }) if prints_the_same == Some(false) => by_stdout(""),
            (_, check) => check,
        }
    }
}

//! Debug information in a PDB file, where Microsoft's compilers leave it.

use std::fs::File;
use std::path::{Path, PathBuf};

use object::Object;
use object::read::pe::PeFile64;
use pdb_addr2line::pdb::PDB;
use pdb_addr2line::{Context, ContextPdbData, TypeFormatterFlags};

use super::debug_info::Function;
use crate::tracer::translate::symbols::{demangled, short_name};

type Data = ContextPdbData<'static, 'static, File>;
type Index<'a> = Context<'a, 'static>;

self_cell::self_cell! {
    pub struct Pdb {
        owner: Data,
        #[not_covariant]
        dependent: Index,
    }
}

impl Pdb {
    /// Looks where the linker wrote it, and then beside the binary. One from another build would give wrong lines.
    pub fn of(binary: &Path) -> Option<Self> {
        let bytes = object::ReadCache::new(File::open(binary).ok()?);
        let file = PeFile64::parse(&bytes).ok()?;
        let wanted = file.pdb_info().ok()??;
        let written = PathBuf::from(&*String::from_utf8_lossy(wanted.path()));
        let beside = binary.with_file_name(written.file_name()?);
        let matching = |path: PathBuf| {
            let mut pdb = PDB::open(File::open(path).ok()?).ok()?;
            (pdb.pdb_information().ok()?.guid.to_bytes_le() == wanted.guid()).then_some(pdb)
        };
        let data = Data::try_from_pdb([written, beside].into_iter().find_map(matching)?).ok()?;
        let flags = TypeFormatterFlags::NO_FUNCTION_RETURN | TypeFormatterFlags::NO_MEMBER_FUNCTION_STATIC;
        Self::try_new(data, |data| data.make_context_with_formatter_flags(flags)).ok()
    }

    /// Innermost first.
    pub fn functions(&self, address: u64) -> Vec<Function> {
        self.with_dependent(|_, index| {
            let mut functions = Vec::new();
            for frame in index.find_frames(address as u32).ok().flatten().map_or(Vec::new(), |it| it.frames) {
                // A function without debug information goes by its symbol.
                let name = frame
                    .function
                    .map(|it| if it.starts_with('?') { demangled(&it) } else { short_name(&it) });
                functions.push(Function {
                    name,
                    file: frame.file.map(Into::into),
                    line: frame.line,
                    column: None,
                });
            }
            functions
        })
    }
}

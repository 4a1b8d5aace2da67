//! The names that a Windows binary has without debug information: those of its imports and exports.

use std::fs::File;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::LittleEndian as LE;
use object::pe::{IMAGE_DIRECTORY_ENTRY_EXCEPTION, ImageNtHeaders64};
use object::read::pe::{Import, PeFile64};
use rustc_hash::FxHashMap;

/// An incremental linker puts a jump before the stub that jumps through the import.
const MOST_JUMPS: usize = 3;

/// All addresses count from where it is loaded.
struct Binary {
    bytes: Mmap,
    /// By the address of the word that is called through.
    imports: FxHashMap<u32, String>,
    exports: FxHashMap<u32, String>,
}

#[derive(Default)]
pub struct Exports {
    /// None for a file that cannot be read.
    binaries: FxHashMap<PathBuf, Option<Binary>>,
}

impl Exports {
    fn open(&mut self, path: &Path) -> Option<&Binary> {
        self.binaries.entry(path.into()).or_insert_with(|| Binary::open(path)).as_ref()
    }

    /// The symbol of another binary that the call before `return_address` goes to.
    pub fn imported_callee(&mut self, path: &Path, return_address: u64) -> Option<String> {
        let (binary, end) = (self.open(path)?, return_address as u32);
        let file = PeFile64::parse(&*binary.bytes).ok()?;
        let code_at =
            |address| file.section_table().pe_data_at(file.data(), address)?.first_chunk::<6>().copied();
        let relative = |end: u32, offset| end.wrapping_add_signed(i32::from_le_bytes(offset));
        let mut stub = match code_at(end.checked_sub(6)?)? {
            [0xff, 0x15, offset @ ..] => return binary.imports.get(&relative(end, offset)).cloned(),
            [_, 0xe8, a, b, c, d] => relative(end, [a, b, c, d]),
            _ => return None,
        };
        for _ in 0..MOST_JUMPS {
            match code_at(stub)? {
                [0xff, 0x25, offset @ ..] => return binary.imports.get(&relative(stub + 6, offset)).cloned(),
                [0xe9, offset @ .., _] => stub = relative(stub + 5, offset),
                _ => break,
            }
        }
        None
    }

    /// The exported function whose code holds `address`. The nearest one before it would often be the wrong one.
    pub fn exported_function(&mut self, path: &Path, address: u64) -> Option<String> {
        let binary = self.open(path)?;
        let file = PeFile64::parse(&*binary.bytes).ok()?;
        let table = file.data_directory(IMAGE_DIRECTORY_ENTRY_EXCEPTION)?;
        // Each function's start and end, and how to unwind it, in the order of their addresses.
        let (numbers, _) = table.data(file.data(), &file.section_table()).ok()?.as_chunks();
        let (functions, _) = numbers.as_chunks::<3>();
        let after = functions.partition_point(|[start, ..]| u32::from_le_bytes(*start) <= address as u32);
        let [start, end, _] = functions[..after].last()?.map(u32::from_le_bytes);
        binary.exports.get(&start).filter(|_| (address as u32) < end).cloned()
    }

    /// Microsoft's run-time type information is not read.
    pub fn class_of_method(&mut self, _path: &Path, _address: u64) -> Option<String> {
        None
    }
}

impl Binary {
    fn open(path: &Path) -> Option<Self> {
        // SAFETY: Windows lets nobody shorten a file that is mapped, and what is read from it is checked.
        let bytes = unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?;
        let file = PeFile64::parse(&*bytes).ok()?;
        let (imports, exports) = (imports(&file).unwrap_or_default(), exports(&file).unwrap_or_default());
        Some(Self { bytes, imports, exports })
    }
}

fn imports(file: &PeFile64) -> Option<FxHashMap<u32, String>> {
    let (table, mut imports) = (file.import_table().ok()??, FxHashMap::default());
    let mut descriptors = table.descriptors().ok()?;
    while let Some(descriptor) = descriptors.next().ok()? {
        let mut word = descriptor.first_thunk.get(LE);
        let mut thunks = table.thunks(word).ok()?;
        while let Some(thunk) = thunks.next::<ImageNtHeaders64>().ok()? {
            if let Ok(Import::Name(_, name)) = table.import::<ImageNtHeaders64>(thunk) {
                imports.insert(word, String::from_utf8_lossy(name).into());
            }
            word += size_of::<u64>() as u32;
        }
    }
    Some(imports)
}

fn exports(file: &PeFile64) -> Option<FxHashMap<u32, String>> {
    let (table, mut exports) = (file.export_table().ok()??, FxHashMap::default());
    for (name, index) in table.name_iter() {
        let name = String::from_utf8_lossy(table.name_from_pointer(name).ok()?);
        exports.insert(table.address_by_index(index).ok()?, name.into());
    }
    Some(exports)
}

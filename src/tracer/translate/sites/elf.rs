//! The names that stripping leaves in a binary, because the dynamic linker and C++'s run-time types need them.

use std::fs::File;
use std::path::{Path, PathBuf};

use addr2line::gimli::{self, UnwindSection};
use memmap2::Mmap;
use object::read::elf::NativeElfFile;
use object::{
    Architecture, Object, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable, RelocationTarget,
};
use rustc_hash::FxHashMap;

use crate::tracer::translate::symbols::demangled;

const WORD: u64 = size_of::<usize>() as u64;
/// Where the tables of virtual methods and the descriptions of types lie.
const TABLES: &str = ".data.rel.ro";
const MOST_METHODS: u64 = 1_024;
const MOST_BASES: usize = 32;

/// What the dynamic linker will put into a word.
enum Pointer {
    Within(u64),
    /// To a symbol that may be another binary's, with its address in this one if it has any.
    Symbol(String, Option<u64>),
}

struct Binary {
    bytes: Mmap,
    /// By the address of the word.
    pointers: FxHashMap<u64, Pointer>,
}

#[derive(Default)]
pub struct Exports {
    /// None for a file that cannot be read.
    binaries: FxHashMap<PathBuf, Option<Binary>>,
    classes: FxHashMap<(PathBuf, u64), Option<String>>,
}

impl Exports {
    fn open(&mut self, path: &Path) -> Option<&Binary> {
        self.binaries.entry(path.into()).or_insert_with(|| Binary::open(path)).as_ref()
    }

    /// The symbol of another binary that the call before `return_address` goes to. Only x86-64 is decoded.
    pub fn imported_callee(&mut self, path: &Path, return_address: u64) -> Option<String> {
        let binary = self.open(path)?;
        let elf = binary.elf().filter(|elf| elf.architecture() == Architecture::X86_64)?;
        let relative = |end: u64, offset: [u8; 4]| end.wrapping_add_signed(i32::from_le_bytes(offset).into());
        let slot = match *bytes_at(&elf, return_address.checked_sub(6)?, 6)? {
            // A call through the global offset table.
            [0xff, 0x15, a, b, c, d] => relative(return_address, [a, b, c, d]),
            // A call of a stub, which jumps through that table after a prefix or two.
            [_, 0xe8, a, b, c, d] => {
                let stub = relative(return_address, [a, b, c, d]);
                let code = bytes_at(&elf, stub, 11).or_else(|| bytes_at(&elf, stub, 6))?;
                let rest = code.strip_prefix(b"\xf3\x0f\x1e\xfa").unwrap_or(code);
                let rest = rest.strip_prefix(b"\xf2").unwrap_or(rest).strip_prefix(b"\xff\x25")?;
                relative(stub + (code.len() - rest.len()) as u64 + 4, *rest.first_chunk()?)
            }
            _ => return None,
        };
        match binary.pointers.get(&slot)? {
            Pointer::Symbol(name, None) => Some(name.clone()),
            _ => None,
        }
    }

    /// The class that offers the virtual method whose code holds `address`.
    pub fn class_of_method(&mut self, path: &Path, address: u64) -> Option<String> {
        if let Some(known) = self.classes.get(&(path.into(), address)) {
            return known.clone();
        }
        let class = self.open(path).and_then(|binary| binary.class_of_method(address));
        self.classes.insert((path.into(), address), class.clone());
        class
    }
}

fn bytes_at<'a>(elf: &NativeElfFile<'a>, address: u64, count: u64) -> Option<&'a [u8]> {
    elf.segments().find_map(|segment| segment.data_range(address, count).ok()?)
}

/// Where the function begins whose code holds `address`, by the tables for unwinding.
fn start_of_function(elf: &NativeElfFile, address: u64) -> Option<u64> {
    let (index, entries) = (elf.section_by_name(".eh_frame_hdr")?, elf.section_by_name(".eh_frame")?);
    let bases =
        gimli::BaseAddresses::default().set_eh_frame_hdr(index.address()).set_eh_frame(entries.address());
    let index =
        gimli::EhFrameHdr::new(index.data().ok()?, gimli::NativeEndian).parse(&bases, WORD as u8).ok()?;
    let entries = gimli::EhFrame::new(entries.data().ok()?, gimli::NativeEndian);
    let entry = index.table()?.fde_for_address(&entries, &bases, address, gimli::EhFrame::cie_from_offset);
    Some(entry.ok()?.initial_address())
}

impl Binary {
    fn open(path: &Path) -> Option<Self> {
        // SAFETY: a running program has the file mapped, so it is replaced rather than changed.
        let bytes = unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?;
        let (elf, mut pointers) = (NativeElfFile::parse(&*bytes).ok()?, FxHashMap::default());
        let symbols = elf.dynamic_symbol_table()?;
        for (place, relocation) in elf.dynamic_relocations()? {
            let pointer = match relocation.target() {
                RelocationTarget::Symbol(index) => {
                    let symbol = symbols.symbol_by_index(index).ok()?;
                    let address = symbol.address().wrapping_add_signed(relocation.addend());
                    Pointer::Symbol(symbol.name().ok()?.into(), (!symbol.is_undefined()).then_some(address))
                }
                _ if relocation.has_implicit_addend() => continue,
                _ => Pointer::Within(relocation.addend() as u64),
            };
            pointers.insert(place, pointer);
        }
        Some(Self { bytes, pointers })
    }

    fn elf(&self) -> Option<NativeElfFile<'_>> {
        NativeElfFile::parse(&*self.bytes).ok()
    }

    /// Where in this binary the word at `place` points.
    fn target(&self, elf: &NativeElfFile, place: u64) -> Option<u64> {
        match self.pointers.get(&place) {
            Some(&Pointer::Within(address)) => Some(address),
            Some(&Pointer::Symbol(_, address)) => address,
            None => Some(usize::from_ne_bytes(*bytes_at(elf, place, WORD)?.first_chunk()?) as u64),
        }
    }

    /// A table of virtual methods begins with a pointer to its class's description. That holds the mangled name
    /// and, with single inheritance, a pointer to the base's. The class that users know is the furthest base in
    /// this library that has the method.
    fn class_of_method(&self, address: u64) -> Option<String> {
        let elf = &self.elf()?;
        let (method, section) = (start_of_function(elf, address)?, elf.section_by_name(TABLES)?);
        let tables = section.address()..section.address() + section.size();
        let slot =
            tables.clone().step_by(WORD as usize).find(|&place| self.target(elf, place) == Some(method))?;
        let description_at = |place| self.target(elf, place).filter(|&it| self.kind_of_class(it).is_some());
        let (number, mut class) = (0..MOST_METHODS)
            .find_map(|number| Some((number, description_at(slot.checked_sub((number + 1) * WORD)?)?)))?;
        for _ in 0..MOST_BASES {
            let has_one_base = self.kind_of_class(class)?.contains("__si_class");
            match description_at(class + 2 * WORD).filter(|_| has_one_base) {
                Some(base) if self.method_count(elf, base).is_none_or(|count| number < count) => class = base,
                _ => break,
            }
        }
        Some(demangled(&format!("_Z{}", self.mangled_name(elf, class)?)))
    }

    /// None unless a class's description lies there.
    fn kind_of_class(&self, description: u64) -> Option<&str> {
        match self.pointers.get(&description)? {
            Pointer::Symbol(name, _) if name.ends_with("class_type_infoE") => Some(name),
            _ => None,
        }
    }

    fn mangled_name(&self, elf: &NativeElfFile, description: u64) -> Option<String> {
        let start = self.target(elf, description + WORD)?;
        let bytes =
            (start..).map_while(|at| bytes_at(elf, at, 1)?.first().copied().filter(|&byte| byte != 0));
        // A star marks a class that is private to its file.
        Some(String::from_utf8(bytes.collect()).ok()?.trim_start_matches('*').into())
    }

    /// None unless the class's table is exported.
    fn method_count(&self, elf: &NativeElfFile, description: u64) -> Option<u64> {
        let name = format!("_ZTV{}", self.mangled_name(elf, description)?);
        let table =
            elf.dynamic_symbols().find(|symbol| symbol.name() == Ok(&name) && !symbol.is_undefined())?;
        (table.size() / WORD).checked_sub(2)
    }
}

//! An executable or a shared library: its unwinding tables, and its symbols.

use std::fs::File;
use std::ops::{Deref, Range};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use addr2line::gimli::{BaseAddresses, EhFrame, EhFrameHdr, NativeEndian, UnwindSection};
use framehop::ExplicitModuleSectionInfo;
use memmap2::{Mmap, MmapMut};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};

/// The name in `/proc/PID/maps` of the code that the kernel lends to every process, for reading clocks.
pub const VDSO: &str = "[vdso]";

/// A part of a binary.
#[derive(Clone)]
pub struct Bytes(Arc<Mmap>, Range<usize>);

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

pub struct Binary {
    pub path: PathBuf,
    pub may_be_own: bool,
    bytes: Arc<Mmap>,
    /// Each segment's range in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
    pub tables: ExplicitModuleSectionInfo<Bytes>,
    /// The functions' addresses and names, in order.
    symbols: OnceLock<Vec<(Range<u64>, Box<str>)>>,
}

impl Binary {
    /// None unless it is a 64-bit ELF file that can be read.
    pub fn open(path: &Path, may_be_own: bool) -> Option<Self> {
        let bytes = if path == VDSO {
            own_vdso()?
        } else {
            // SAFETY: the file is mapped as code in a running program, which could not bear a change to it either.
            unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?
        };
        let bytes = Arc::new(bytes);
        let file: ElfFile64 = ElfFile64::parse(&bytes[..]).ok()?;
        let mut segments = Vec::new();
        for segment in file.segments() {
            let (offset, length) = segment.file_range();
            segments.push((offset..offset.saturating_add(length), segment.address()));
        }
        let addresses = |name| file.section_by_name(name).map(|it| it.address()..it.address() + it.size());
        let contents = |name| {
            let (offset, length) = file.section_by_name(name)?.file_range()?;
            let range = offset as usize..offset.checked_add(length)? as usize;
            (range.end <= bytes.len()).then(|| Bytes(bytes.clone(), range))
        };
        let tables = ExplicitModuleSectionInfo {
            base_svma: 0,
            text_svma: addresses(".text"),
            text: contents(".text"),
            got_svma: addresses(".got"),
            eh_frame_svma: addresses(".eh_frame"),
            eh_frame: contents(".eh_frame"),
            eh_frame_hdr_svma: addresses(".eh_frame_hdr"),
            eh_frame_hdr: contents(".eh_frame_hdr"),
            stubs_svma: None,
            stub_helper_svma: None,
            unwind_info: None,
            debug_frame: None,
            text_segment_svma: None,
            text_segment: None,
        };
        Some(Self { path: path.into(), may_be_own, bytes, segments, tables, symbols: OnceLock::new() })
    }

    /// The address that the binary's own tables give to a place in its file.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let (range, address) = self.segments.iter().find(|(range, _)| range.contains(&offset))?;
        Some(address.wrapping_add(offset - range.start))
    }

    /// The code of the function that holds `address`, up to there. The unwinding tables say where it begins,
    /// since they are never stripped.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    pub fn function_up_to(&self, address: u64) -> Option<&[u8]> {
        let tables = &self.tables;
        let text = tables.text_svma.as_ref()?.start;
        let bases = BaseAddresses::default()
            .set_eh_frame_hdr(tables.eh_frame_hdr_svma.as_ref()?.start)
            .set_eh_frame(tables.eh_frame_svma.as_ref()?.start)
            .set_text(text);
        let index = EhFrameHdr::new(tables.eh_frame_hdr.as_ref()?, NativeEndian).parse(&bases, 8).ok()?;
        let entries = EhFrame::new(tables.eh_frame.as_ref()?, NativeEndian);
        let entry =
            index.table()?.fde_for_address(&entries, &bases, address, EhFrame::cie_from_offset).ok()?;
        let [start, end] = [entry.initial_address(), address].map(|at| at.wrapping_sub(text) as usize);
        tables.text.as_ref()?.get(start..end)
    }

    /// The mangled name of the function that holds `address`. In a stripped library most have none, and the
    /// nearest name would be another function's.
    pub fn symbol(&self, address: u64) -> Option<&str> {
        let symbols = self.symbols.get_or_init(|| self.read_symbols());
        let (range, name) = symbols[..symbols.partition_point(|(range, _)| range.start <= address)].last()?;
        range.contains(&address).then_some(name)
    }

    fn read_symbols(&self) -> Vec<(Range<u64>, Box<str>)> {
        let Ok(file): Result<ElfFile64, _> = ElfFile64::parse(&self.bytes[..]) else { return Vec::new() };
        let mut symbols = Vec::<(Range<u64>, Box<str>)>::new();
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            if let (SymbolKind::Text, 1.., Ok(name)) = (symbol.kind(), symbol.size(), symbol.name()) {
                symbols.push((symbol.address()..symbol.address().saturating_add(symbol.size()), name.into()));
            }
        }
        // Of a function's names, the public one is mostly the shortest.
        symbols.sort_by_key(|(range, name)| (range.start, name.starts_with('_'), name.len()));
        symbols.dedup_by_key(|(range, _)| range.start);
        symbols
    }
}

/// It has no file, but ours is the same.
fn own_vdso() -> Option<Mmap> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let range =
        maps.lines().filter_map(super::code::parse_mapping).find(|it| it.path == Path::new(VDSO))?.range;
    let mut copy = MmapMut::map_anon((range.end - range.start) as usize).ok()?;
    File::open("/proc/self/mem").ok()?.read_exact_at(&mut copy, range.start).ok()?;
    copy.make_read_only().ok()
}

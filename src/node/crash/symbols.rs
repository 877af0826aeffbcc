//! Names a frame from its file's symbol table, which has the static functions that `dladdr` lacks.
//! The file is read in pieces onto the stack, because memory and address space may have run out.

use super::files;
use super::output::Output;
use libc::{PT_LOAD, dl_phdr_info};
use object::NativeEndian as Native;
use object::elf::{FileHeader64, SHT_DYNSYM, SHT_SYMTAB, STT_FUNC, SectionHeader64, Sym64};
use object::pod::{self, Pod};
use object::read::elf::{SectionHeader, Sym};
use rustix::fs::OFlags;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::os::fd::OwnedFd;
use std::slice;

type Section = SectionHeader64<Native>;
type Symbol = Sym64<Native>;

/// The start of an ELF file has its headers and its build id, and the loader leaves it as it is.
const IDENTIFYING_BYTES: usize = 1024;
/// About a page of symbols. It also bounds a name.
const PIECE: usize = 170 * size_of::<Symbol>();

#[repr(align(8))]
struct Buffer([u8; PIECE]);

/// A file of code, as the loader has it.
struct Loaded {
    /// Empty for the executable.
    path: &'static CStr,
    bias: usize,
    start: &'static [u8],
}

/// Writes `file(function+offset)[address]`, with the address that `addr2line` takes. A return
/// address may be the first of the next function, so `inside` is one before it.
///
/// # Safety
/// Call it in a step of the report: it faults if another thread unloads the file meanwhile.
pub unsafe fn write_frame(output: &mut Output, address: usize, inside: usize) {
    let Some(loaded) = loaded_at(inside) else {
        return output.text(format_args!("[{address:#x}]\n"));
    };
    let (address, inside) = ((address - loaded.bias) as u64, (inside - loaded.bias) as u64);
    let is_program = loaded.path.is_empty();
    let (shown, path) = if is_program { (program(), c"/proc/self/exe") } else { (loaded.path, loaded.path) };
    output.bytes(shown.to_bytes());
    let mut buffer = Buffer([0; PIECE]);
    // A deployment may have replaced any file.
    let file = [path, shown]
        .into_iter()
        .filter_map(|path| files::open(path, OFlags::RDONLY))
        .find(|file| read(file, 0, &mut buffer).starts_with(loaded.start));
    if let Some((name, start)) = file.and_then(|file| function_at(&file, inside, &mut buffer)) {
        output.bytes(b"(");
        match str::from_utf8(name).ok().and_then(|name| rustc_demangle::try_demangle(name).ok()) {
            Some(name) => output.text(format_args!("{name:#}")),
            None => output.bytes(name),
        }
        output.text(format_args!("+{:#x})", address - start));
    }
    output.text(format_args!("[{address:#x}]\n"));
}

fn program() -> &'static CStr {
    unsafe extern "C" {
        static program_invocation_name: *const c_char;
    }
    // SAFETY: glibc points it at `argv[0]`, or at an empty string.
    unsafe { CStr::from_ptr(program_invocation_name) }
}

/// `dladdr` would wait for a `dlopen` on another thread, with all of its constructors.
fn loaded_at(address: usize) -> Option<Loaded> {
    type Search = (usize, Option<Loaded>);
    unsafe extern "C" fn visit(file: *mut dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: `search` is the one below. The loader describes a file that it has mapped, with its
        // first page in the first segment. Should that be unloaded, the fault ends this step.
        unsafe {
            let (file, (address, found)) = (&*file, &mut *search.cast::<Search>());
            let bias = file.dlpi_addr as usize;
            let headers = slice::from_raw_parts(file.dlpi_phdr, file.dlpi_phnum.into());
            let segments = || headers.iter().filter(|header| header.p_type == PT_LOAD);
            let wanted = address.wrapping_sub(bias) as u64;
            let is_here = segments().any(|segment| wanted.wrapping_sub(segment.p_vaddr) < segment.p_memsz);
            *found = segments().next().filter(|_| is_here).map(|first| {
                let start = bias.wrapping_add((first.p_vaddr - first.p_offset) as usize) as *const u8;
                let start = slice::from_raw_parts(start, IDENTIFYING_BYTES);
                Loaded { path: CStr::from_ptr(file.dlpi_name), bias, start }
            });
            is_here.into()
        }
    }
    let mut search: Search = (address, None);
    // SAFETY: the call only passes `search` to `visit`.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}

/// Less than a piece at the end of the file, and nothing after an error.
fn read<'a>(file: &OwnedFd, offset: u64, buffer: &'a mut Buffer) -> &'a [u8] {
    let len = rustix::io::pread(file, &mut buffer.0, offset).unwrap_or(0);
    &buffer.0[..len]
}

fn read_one<T: Pod>(file: &OwnedFd, offset: u64, buffer: &mut Buffer) -> Option<T> {
    pod::from_bytes(read(file, offset, buffer)).ok().map(|(&value, _)| value)
}

/// Its name and its first address.
fn function_at<'a>(file: &OwnedFd, address: u64, buffer: &'a mut Buffer) -> Option<(&'a [u8], u64)> {
    let header: FileHeader64<Native> = read_one(file, 0, buffer)?;
    let section = |index: u32, buffer: &mut Buffer| {
        let offset = header.e_shoff.get(Native) + u64::from(index) * size_of::<Section>() as u64;
        read_one::<Section>(file, offset, buffer)
    };
    let (table, symbol) = [SHT_SYMTAB, SHT_DYNSYM].into_iter().find_map(|section_type| {
        let mut sections = (0..header.e_shnum.get(Native)).map_while(|index| section(index.into(), buffer));
        let table = sections.find(|section| section.sh_type(Native) == section_type)?;
        Some((table, symbol_at(file, &table, address, buffer)?))
    })?;
    let names = section(table.sh_link(Native), buffer)?.sh_offset(Native);
    let name =
        read(file, names + u64::from(symbol.st_name(Native)), buffer).split(|&byte| byte == 0).next()?;
    Some((name, symbol.st_value(Native)))
}

fn symbol_at(file: &OwnedFd, table: &Section, address: u64, buffer: &mut Buffer) -> Option<Symbol> {
    let (start, size) = (table.sh_offset(Native), table.sh_size(Native));
    (0..size).step_by(PIECE).find_map(|done| {
        let piece = read(file, start + done, buffer);
        let count = piece.len().min((size - done) as usize) / size_of::<Symbol>();
        pod::slice_from_bytes::<Symbol>(piece, count).ok()?.0.iter().copied().find(|symbol| {
            let offset = address.wrapping_sub(symbol.st_value(Native));
            symbol.st_type() == STT_FUNC && offset < symbol.st_size(Native)
        })
    })
}

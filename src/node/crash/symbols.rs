//! Names a frame from its file's symbol table, which has the static functions that `dladdr` lacks.
//! The file is mapped and read in place, so nothing is allocated.

use super::output::Output;
use object::NativeEndian;
use object::elf::{ET_EXEC, FileHeader64, SHT_DYNSYM, SHT_SYMTAB, STT_FUNC};
use object::read::elf::{FileHeader, Sym};
use rustix::fs::{Mode, OFlags};
use rustix::mm::{self, MapFlags, ProtFlags};
use std::ffi::{CStr, c_void};
use std::{ptr, slice};

type Header = FileHeader64<NativeEndian>;

/// The start of an ELF file has its headers and its build id, and the loader leaves it as it is.
const IDENTIFYING_BYTES: usize = 1024;

/// Writes `file(function+offset)[address]`, with the address that `addr2line` takes. A return
/// address may be the first of the next function, so `inside` is one before it.
pub fn write_frame(output: &mut Output, address: usize, inside: usize) {
    // SAFETY: all zeros is a valid `Dl_info`. If the call finds a file, it gives that file's name
    // and where its first page is mapped.
    let found = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(inside as *const c_void, &mut info) != 0 && !info.dli_fname.is_null()).then(|| {
            let start = slice::from_raw_parts(info.dli_fbase.cast::<u8>(), IDENTIFYING_BYTES);
            (CStr::from_ptr(info.dli_fname), start)
        })
    };
    let Some((path, loaded)) = found else {
        return output.text(format_args!("[{address:#x}]\n"));
    };
    let is_fixed = Header::parse(loaded).is_ok_and(|header| header.e_type(NativeEndian) == ET_EXEC);
    let bias = if is_fixed { 0 } else { loaded.as_ptr().addr() };
    let (address, inside) = ((address - bias) as u64, (inside - bias) as u64);
    output.bytes(path.to_bytes());
    // The executable's name is only its `argv[0]`, and a deployment may have replaced any file.
    for path in [path, c"/proc/self/exe"] {
        let named = with_file(path, |file| {
            let (name, start) = function_at(file.starts_with(loaded).then_some(file)?, inside)?;
            output.bytes(b"(");
            match str::from_utf8(name).ok().and_then(|name| rustc_demangle::try_demangle(name).ok()) {
                Some(name) => output.text(format_args!("{name:#}")),
                None => output.bytes(name),
            }
            output.text(format_args!("+{:#x})", address - start));
            Some(())
        });
        if named.is_some() {
            break;
        }
    }
    output.text(format_args!("[{address:#x}]\n"));
}

fn with_file<R>(path: &CStr, read: impl FnOnce(&[u8]) -> Option<R>) -> Option<R> {
    let file = rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK, Mode::empty()).ok()?;
    let len = rustix::fs::fstat(&file).ok()?.st_size as usize;
    // SAFETY: the mapping is new, and is read only until it is removed. Should the file shrink
    // meanwhile, the fault ends this step of the report.
    unsafe {
        let start = mm::mmap(ptr::null_mut(), len, ProtFlags::READ, MapFlags::PRIVATE, file, 0).ok()?;
        let result = read(slice::from_raw_parts(start.cast(), len));
        mm::munmap(start, len).ok()?;
        result
    }
}

/// Its name and its first address.
fn function_at(file: &[u8], address: u64) -> Option<(&[u8], u64)> {
    let sections = Header::parse(file).ok()?.sections(NativeEndian, file).ok()?;
    [SHT_SYMTAB, SHT_DYNSYM].into_iter().find_map(|kind| {
        let table = sections.symbols(NativeEndian, file, kind).ok()?;
        let symbol = table.iter().find(|symbol| {
            let offset = address.wrapping_sub(symbol.st_value(NativeEndian));
            symbol.st_type() == STT_FUNC && offset < symbol.st_size(NativeEndian)
        })?;
        Some((table.symbol_name(NativeEndian, symbol).ok()?, symbol.st_value(NativeEndian)))
    })
}

//! Search paths: patterns that `;` separates, with `?` for a name.

use super::cache;
use crate::ffi::Lua;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

fn patterns(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| byte == b';').filter(|pattern| !pattern.is_empty())
}

pub fn fill(pattern: &[u8], name: &[u8]) -> Vec<u8> {
    pattern.split(|&byte| byte == b'?').collect::<Vec<_>>().join(name)
}

fn is_file(file: &[u8]) -> bool {
    Path::new(OsStr::from_bytes(file)).metadata().is_ok_and(|found| !found.is_dir())
}

/// The first file that exists.
pub fn find(path: &[u8], name: &[u8]) -> Option<Vec<u8>> {
    patterns(path).map(|pattern| fill(pattern, name)).find(|file| is_file(file))
}

/// Pushes the first match's function and its file name, and gives its pattern. A file that does not
/// compile raises.
pub fn load<'a>(lua: Lua, path: &'a [u8], name: &[u8]) -> Option<&'a [u8]> {
    let pattern = patterns(path).find(|pattern| {
        let file = fill(pattern, name);
        cache::has(lua.service(), &file) || is_file(&file)
    })?;
    lua.push_owned(fill(pattern, name));
    if !cache::load_file(lua, lua.check_text(-1), None) {
        lua.raise();
    }
    lua.insert(-2);
    Some(pattern)
}

/// The files that a failed search has tried, as Lua lists them.
pub fn tried(path: &[u8], name: &[u8]) -> Vec<u8> {
    let lines = patterns(path).map(|pattern| [b"no file '", &fill(pattern, name)[..], b"'"].concat());
    lines.collect::<Vec<_>>().join(&b"\n\t"[..])
}

//! Compiles stock Lua 5.4 into `OUT/lib/liblua5.4.a` and `OUT/include`.
//!
//! Only the stand-alone executable uses it, for its config and its Lua layer. A swapped tree links its own, patched Lua.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [out, host, target] = arguments.as_slice() else {
        return Err("usage: skynet-stock-lua OUT HOST-TRIPLE TARGET-TRIPLE".into());
    };
    lua_src::Build::new().out_dir(out).host(host).target(target).debug(false).try_build(lua_src::Lua54)?;
    Ok(())
}

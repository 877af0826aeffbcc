fn main() {
    let glue = ["src/abi/error.c", "src/node/crash/attempt.c"];
    glue.iter().for_each(|file| println!("cargo::rerun-if-changed={file}"));
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libskynet.so.0");
    // Threads keep running its code, and the process's blocks came from it.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    cc::Build::new().files(glue).warnings_into_errors(true).compile("skynet_glue");
}

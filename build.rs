fn main() {
    println!("cargo::rerun-if-changed=src/abi/error.c");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libskynet.so.0");
    // Threads keep running its code, and the process's blocks came from it.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    cc::Build::new().file("src/abi/error.c").warnings_into_errors(true).compile("skynet_error");
}

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| skynet::fuzz::parsers(input));

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| zpage_fuzz::check_history(input));

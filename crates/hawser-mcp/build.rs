//! With the feature `quick-start`, tells a Linux linker to lay the binary out for a quick start.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=startup.ld");
    let is = |name, value| env::var(name).is_ok_and(|it| it == value);
    let is_wanted = is("CARGO_FEATURE_QUICK_START", "1")
        && is("CARGO_CFG_TARGET_OS", "linux")
        && is("CARGO_CFG_TARGET_ENV", "gnu");
    if !is_wanted {
        return;
    }
    // Linux maps 64 kB around each page of code that runs, so scattered functions cost page faults
    // and resident memory. The script puts those that run at the start side by side.
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/startup.ld");
    println!("cargo::rustc-link-arg-bins=-T{script}");
    // Only the lab's script checks use the C++ library, and loading it takes a tenth of the start.
    println!("cargo::rustc-link-lib=static:-bundle=stdc++");
}

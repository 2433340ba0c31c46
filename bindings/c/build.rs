//! Names the shared library, and keeps it loaded: its threads and the driver's callbacks run its code.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Ok("linux" | "android") = std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libanycl.so,-z,nodelete");
    }
}

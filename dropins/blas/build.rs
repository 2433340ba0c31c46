//! Names the shared library, and keeps it loaded: its threads and the driver's callbacks run its code.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libanycl_blas.so,-z,nodelete");
        // The library is also the program that examines devices: see `survey`.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-e,anycl_blas_survey");
    }
}

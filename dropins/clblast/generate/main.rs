//! Writes the exported functions and the headers of both libraries from `routines.txt`.

mod constants;
mod functions;
mod mangle;
mod table;
mod types;

use std::path::PathBuf;
use std::{env, fs, io};

use functions::{Function, Interface};
use mangle::Target;

/// The names in each header that stand for generated text.
const PRELUDE: &str = "@PRELUDE@\n";
const CONSTANTS: &str = "@CONSTANTS@\n";
const FUNCTIONS: &str = "@FUNCTIONS@\n";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=generate");
    println!("cargo::rerun-if-changed=include");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let (routines, target) = (
        table::read(include_str!("routines.txt")),
        Target::of_build(),
    );

    // `scripts/install` looks for this folder.
    let headers = out.join("include");
    fs::create_dir_all(&headers)?;
    for file in fs::read_dir("include")? {
        let file = file?;
        fs::copy(file.path(), headers.join(file.file_name()))?;
    }

    let mut rust = String::new();
    for (interface, header) in [
        (Interface::C, "clblast_c.h"),
        (Interface::Cpp, "clblast.h"),
        (Interface::Clblas, "clBLAS.h"),
    ] {
        let functions = functions::all(&routines, interface);
        rust.extend(functions.iter().map(|it| it.definition(&target)));
        let mut declarations = Vec::from_iter(functions.iter().map(Function::declaration));
        // A template is declared once for all its types.
        declarations.dedup();
        let text = fs::read_to_string(headers.join(header))?
            .replace(PRELUDE, include_str!("prelude.h"))
            .replace(CONSTANTS, &constants::declarations(interface))
            .replace(FUNCTIONS, &declarations.join("\n"));
        fs::write(headers.join(header), text)?;
    }
    fs::write(out.join("exports.rs"), rust)?;
    fs::write(out.join("constants.rs"), constants::definitions())
}

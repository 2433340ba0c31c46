//! The processor that a shared library was built for.
//!
//! glibc says "No such file or directory" of a library for another processor, so the file itself
//! has to be read.

use std::env::consts::ARCH;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anycl_runtime::Settings;

/// ELF's `e_machine` numbers and pointer widths, with Rust's names.
const MACHINES: [(u16, u32, &str); 9] = [
    (3, 32, "x86"),
    (21, 64, "powerpc64"),
    (22, 64, "s390x"),
    (40, 32, "arm"),
    (62, 64, "x86_64"),
    (183, 64, "aarch64"),
    (243, 32, "riscv32"),
    (243, 64, "riscv64"),
    (258, 64, "loongarch64"),
];

/// The same as [`foreign`] for a bare name, which the linker's search passes over without a word,
/// or never sees in another architecture's own folder.
pub fn foreign_by_name(settings: &Settings, name: &str) -> Option<String> {
    let system = &settings.system;
    let usual = settings.library_folders().into_iter();
    let others = ["/usr/lib32", "/usr/lib64"].map(Into::into);
    let multiarch = fs::read_dir(system.file("/usr/lib")).into_iter().flatten();
    let multiarch = (multiarch.flatten())
        .filter(|entry| entry.file_name().to_string_lossy().contains("-linux-"))
        .map(|entry| entry.path());
    let folders = usual.chain(others).map(|folder| system.file(folder));
    (folders.chain(multiarch)).find_map(|folder| foreign(&folder.join(name)))
}

/// The architecture of an ELF file, if it is known not to be this program's.
pub fn foreign(file: &Path) -> Option<String> {
    let mut header = [0; 20];
    fs::metadata(file).ok().filter(fs::Metadata::is_file)?;
    File::open(file).ok()?.read_exact(&mut header).ok()?;
    let [0x7f, b'E', b'L', b'F', class @ (1 | 2), order, .., x, y] = header else {
        return None;
    };
    let bits = 32 * u32::from(class);
    let machine = match order {
        2 => u16::from_be_bytes([x, y]),
        _ => u16::from_le_bytes([x, y]),
    };
    match (MACHINES.iter()).find(|known| (known.0, known.1) == (machine, bits)) {
        Some(&(.., name)) => (name != ARCH).then(|| name.into()),
        None => (bits != usize::BITS || MACHINES.iter().any(|known| known.2 == ARCH))
            .then(|| format!("a {bits}-bit processor with ELF number {machine}")),
    }
}

#[cfg(all(test, target_os = "linux"))]
mod fuzz {
    use anycl_testkit::fuzz;

    #[test]
    fn elf_headers() {
        let s390x = b"\x7fELF\x02\x02\x01\0\0\0\0\0\0\0\0\0\0\x03\0\x16";
        fuzz::capped(|fuzzer| {
            let file = fuzzer.folder().join("libtoy.so");
            fuzzer.run(("ELF headers", 2000), &[s390x], "\x01 > (", |bytes| {
                fuzz::overwrite(&file, bytes);
                let found = super::foreign(&file);
                assert!(found.is_none() || bytes.starts_with(b"\x7fELF"));
                found.is_some()
            });
        });
    }
}

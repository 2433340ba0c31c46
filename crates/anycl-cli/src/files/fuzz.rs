//! Damaged files of each format, and headers that are far too large.

use std::io::Cursor;
use std::path::Path;

use anycl::Complex;
use anycl_testkit::fuzz;

use super::{Array, csv, npz};

const NPY: [&str; 4] = [
    "{'descr': '<f4', 'fortran_order': False, 'shape': (4, 6), }   \n",
    "{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 3L, 8L)}\n",
    "{\"shape\": (96,), \"descr\": \"|b1\", \"fortran_order\": False}",
    "{'descr': '<f8', 'fortran_order': True, 'shape': (0x3, 4)}\n",
];
const SAFETENSORS: &str = r#"{"__metadata__":{"format":"pt"},
    "a":{"dtype":"BF16","shape":[4,4],"data_offsets":[0,32]},
    "b":{"dtype":"F64","shape":[2,4],"data_offsets":[32,96]}}"#;
const DATA: [u8; 96] = [1; 96];

fn npy(header: &[u8]) -> Vec<u8> {
    let length = (header.len() as u32).to_le_bytes();
    [b"\x93NUMPY\x02\0", &length[..], header, &DATA].concat()
}

fn safetensors(header: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header, &DATA].concat()
}

/// Whether an operand opens. One that does must be readable in each way.
fn reads(file: &Path, tensor: &str, bytes: &[u8]) -> bool {
    fuzz::overwrite(file, bytes);
    let array = match Array::open(format!("{}{tensor}", file.display()).as_ref()) {
        Ok(array) => array,
        Err(error) => {
            assert!(format!("{error:#}").starts_with(&file.display().to_string()));
            return false;
        }
    };
    let len = array.shape.iter().copied().fold(1, usize::saturating_mul);
    assert!(len * array.scalar().size() <= bytes.len());
    let mut bits = vec![0u8; len * array.scalar().size()];
    let converted = array.read_into(&mut vec![Complex::<f64>::ZERO; len]);
    // Only an archive's checksum can find damage in the data.
    let is_sound = converted.is_ok() && array.read_bits(&mut bits).is_ok();
    assert!(is_sound || file.ends_with("a.npz"));
    array.to_row_major(&mut bits);
    is_sound
}

#[test]
fn npy_files() {
    fuzz::capped(|fuzzer| {
        let (file, words) = (
            fuzzer.folder().join("a.npy"),
            "True None f2 u8 L j b'' 0o7 1_0 '''",
        );
        fuzzer.run((".npy headers", 1500), &NPY, words, |header| {
            reads(&file, "", &npy(header))
        });
        let whole = NPY.map(|header| npy(header.as_bytes()));
        fuzzer.run((".npy files", 1000), &whole, "PK \x01 \x03", |bytes| {
            reads(&file, "", bytes)
        });
    });
}

#[test]
fn safetensors_files() {
    fuzz::capped(|fuzzer| {
        let (file, words) = (
            fuzzer.folder().join("m.safetensors"),
            "null F4 F16 BOOL 32 96",
        );
        fuzzer.run(
            (".safetensors headers", 3000),
            &[SAFETENSORS],
            words,
            |header| reads(&file, ":a", &safetensors(header)),
        );
        let whole = [safetensors(SAFETENSORS.as_bytes())];
        fuzzer.run((".safetensors files", 2000), &whole, words, |bytes| {
            reads(&file, ":b", bytes)
        });
    });
}

#[test]
fn npz_files() {
    let mut archive = Cursor::new(Vec::new());
    let array = npy(NPY[0].as_bytes());
    npz::write(&mut archive, None, "a", |out| out.write_all(&array)).unwrap();
    fuzz::capped(|fuzzer| {
        let file = fuzzer.folder().join("a.npz");
        fuzzer.run(
            (".npz files", 1000),
            &[archive.get_ref()],
            "PK \x08",
            |bytes| reads(&file, ":a", bytes),
        );
    });
}

#[test]
fn tables() {
    let samples = [
        "x,\"y\"\r\n1.5,-2\r\n3e2,nan\r\n",
        "sep=;\n1,5;2\n",
        "# é\n(1+2j) 3\n",
    ];
    fuzz::capped(|fuzzer| {
        fuzzer.run_text(("tables", 3000), &samples, "j inf \u{2212} \t", |text| {
            let check = |table: &csv::Table| {
                let parts = 1 + usize::from(table.is_complex);
                assert_eq!(table.numbers.len(), table.rows * table.cols * parts);
            };
            csv::parse(text).inspect(check).is_ok()
        });
    });
}

#[test]
fn a_vast_header_is_refused() {
    fuzz::capped(|fuzzer| {
        let digits = npy(format!("{{{{{{{}x", "1".repeat(60_000)).as_bytes());
        assert!(!fuzz::quickly(|| reads(
            &fuzzer.folder().join("a.npy"),
            "",
            &digits
        )));
        for (name, start, limit) in [
            ("a.npy", &b"\x93NUMPY\x02\0\xff\xff\xff\xff"[..], "65536"),
            ("m.safetensors", &(8u64 << 30).to_le_bytes(), "100000000"),
        ] {
            let file = fuzzer.folder().join(name);
            fuzz::vast_file(&file, start);
            let error = fuzz::quickly(|| Array::open(&file)).err().unwrap();
            assert!(format!("{error:#}").ends_with(&format!("above the limit of {limit}")));
        }
    });
}

#[test]
fn a_header_with_too_many_values_is_refused() {
    fuzz::capped(|fuzzer| {
        let file = fuzzer.folder().join("m.safetensors");
        for (count, cause) in [
            (63, "has more than 64 dimensions"),
            (20 << 20, "2097152 commas"),
        ] {
            let shape = format!("[{}4,4]", "1,".repeat(count));
            fuzz::overwrite(
                &file,
                &safetensors(SAFETENSORS.replace("[4,4]", &shape).as_bytes()),
            );
            let operand = format!("{}:a", file.display());
            let error = fuzz::quickly(|| Array::open(operand.as_ref()))
                .err()
                .unwrap();
            assert!(format!("{error:#}").ends_with(cause), "{error:#}");
        }
    });
}

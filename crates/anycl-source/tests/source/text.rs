//! Decoding, joining, options, the element type and logs.

use anycl_source::{Error, Options, Scalar, Source, Target, prepare};
use anycl_testkit::Driver;

use crate::device::Device;
use crate::{modern, prepare_for, prepared, refusal};

const PLAIN: &str = "// Größe\n#define TWO \\\n  2\nkernel void k(global int *x) { x[0] = TWO; }\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_way_to_save_a_file_gives_the_same_text() {
    let marked = format!("\u{feff}{PLAIN}");
    let windows = PLAIN.replace('\n', "\r\n");
    let saved = [
        PLAIN.as_bytes().to_vec(),
        marked.clone().into_bytes(),
        windows.clone().into_bytes(),
        PLAIN.replace('\n', "\r").into_bytes(),
        PLAIN.trim_end().as_bytes().to_vec(),
        format!("{PLAIN}\0").into_bytes(),
        format!("{windows}\x1a").into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&format!("\u{feff}{windows}"), u16::to_le_bytes),
    ];
    for (index, bytes) in saved.iter().enumerate() {
        let source = Source::from_bytes("k.cl", bytes).unwrap();
        assert_eq!(source.text(), PLAIN, "form {index}");
    }
    let concatenated = Source::new("k.cl", &marked.repeat(2)).unwrap();
    assert_eq!(concatenated.text(), PLAIN.repeat(2));
}

#[test]
fn stray_bytes_in_comments_change_no_code() {
    // The second line ends in a Shift JIS character whose last byte is that of a backslash.
    let comments = b"/* Gr\xf6\xdfe \xe2*/\n// \x95\x5c\r\n";
    let code = "kernel void k() { printf(\"Größe\"); }\n";
    let source = Source::from_bytes("k.cl", &[comments, code.as_bytes()].concat()).unwrap();
    let program = prepare(&[source], &Options::default(), &modern()).unwrap();
    assert!(program.text.ends_with(code), "{}", program.text);
    assert!(program.kernel("k").is_some());
}

#[test]
fn spaces_from_a_web_page_become_plain_outside_strings() {
    let text = "#define\u{a0}A 1\n\u{a0}\nint\u{a0}a\u{200b}=\u{3000}A + sizeof(\"\u{a0}\");";
    let program = prepared(text).text;
    let words: Vec<_> = program.split_ascii_whitespace().collect();
    assert_eq!(
        words.join(" "),
        "#line 3 \"k.cl\" int a = 1 + sizeof(\"\u{a0}\");"
    );
}

#[test]
fn what_is_not_text_is_refused_with_its_line() {
    let message = |bytes: &[u8]| Source::from_bytes("k.cl", bytes).unwrap_err().to_string();
    for (bytes, start) in [
        (&b"int a;\r\nint\0 b;"[..], "k.cl:2: there is a NUL"),
        (&utf16(PLAIN, u16::to_le_bytes), "k.cl:1: there is a NUL"),
        (&utf16(PLAIN, u16::to_be_bytes), "k.cl:1: there is a NUL"),
        (b"\xff\xfe\0\0a\0\0\0", "k.cl:1: there is a NUL"),
        (
            b"\xff\xfea\0\n\0b",
            "k.cl:2: this line has bytes that are not UTF-16LE",
        ),
        (
            b"// \xe9\r\nint caf\xe9;",
            "k.cl:2: this line has bytes that are not UTF-8",
        ),
        (b"\n\nchar *s = \"// \xe9\";", "k.cl:3: this line has bytes"),
        (b"int\xa0a;", "k.cl:1: this line has bytes"),
    ] {
        let message = message(bytes);
        assert!(message.starts_with(start), "{message}");
        assert!(message.ends_with("save the file as UTF-8"), "{message}");
    }
    assert!(message(&vec![b' '; 17 << 20]).contains("bytes of source"));
    assert_eq!(
        refusal("int a;\n/* b"),
        "k.cl:2: this comment is never closed"
    );
}

#[test]
fn a_missing_file_or_a_folder_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().join("gone.cl"), folder.path().to_owned()] {
        let error = Source::read(&path).unwrap_err();
        assert!(matches!(&error, Error::Read { path: named, .. } if *named == path));
    }
}

#[test]
fn a_lone_unnamed_source_passes_through_unchanged() {
    let sources = [Source::new("", PLAIN).unwrap()];
    for options in ["", "-x clc++ "] {
        let program = prepare(&sources, &Options::parse(options).unwrap(), &modern()).unwrap();
        assert_eq!((&*program.text, &*program.options), (PLAIN, ""));
    }
}

#[test]
fn options_are_read_as_drivers_read_them() {
    let text = r#" -DA -D B=2 -D"C=x y" -DS=\"s\" -DF(x)=x -DGONE -UGONE -I "my dir" -IC:\inc
        -x clc++ -cl-std=CL1.2 -Werror -cl-std=CLC++ "#;
    let options = Options::parse(text).unwrap();
    let defines: Vec<_> = options
        .defines
        .iter()
        .map(|(a, b)| format!("{a}:{b}"))
        .collect();
    assert_eq!(defines, ["A:1", "B:2", "C:x y", "S:\"s\"", "F(x):x"]);
    assert_eq!(
        options.include_dirs,
        ["my dir", r"C:\inc"].map(std::path::PathBuf::from)
    );
    assert_eq!((options.cpp, options.c_version), (true, Some((1, 2))));
    assert_eq!(options.other, ["-Werror", "-cl-std=CLC++"]);
    for bad in [
        "-D",
        "-I",
        "-D 1x",
        "-D=3",
        "-I \"open",
        "-D\"A=1\n#error\"",
    ] {
        assert!(
            matches!(Options::parse(bad), Err(Error::Options(_))),
            "{bad}"
        );
    }
}

#[test]
fn a_type_that_the_device_lacks_is_named() {
    let mut target = Target::new((1, 1), "");
    target.embedded = true;
    for (scalar, lacks) in [
        (Scalar::Double, "cl_khr_fp64"),
        (Scalar::Half, "cl_khr_fp16"),
        (Scalar::Ulong, "cles_khr_int64"),
    ] {
        let mut options = Options::default();
        options.element = Some(scalar);
        assert_eq!(
            prepare(&[], &options, &target).unwrap_err().to_string(),
            format!("the device has no {scalar} type: it lacks {lacks}")
        );
    }
}

#[test]
fn a_source_cannot_override_the_element_type_unnoticed() {
    let mut options = Options::default();
    options.element = Some(Scalar::Double);
    let sources = [Source::new("k.cl", "\n#define T float\n").unwrap()];
    let error = prepare(&sources, &options, &modern())
        .unwrap_err()
        .to_string();
    assert!(error.starts_with("k.cl:2: T is defined here"), "{error}");
}

#[test]
fn one_source_builds_for_several_types() {
    let text = "#ifndef T\n#define T char\n#endif
        template <class T> T twice(T x) { return x + x; }
        kernel void k(global T *x) {
            T4 v = twice((T4)(x[0], x[1], 0, 0));
            x[0] = v.x + v.y + twice(1);
            x[1] = sizeof(T) + sizeof(T2) + sizeof(T8) + sizeof(T16);
        }";
    Driver::Pocl.run(|| {
        let device = Device::open();
        let build = |scalar| {
            let mut options = Options::default();
            options.element = Some(scalar);
            let sources = [Source::new("k.cl", text).unwrap()];
            device.build(&prepare(&sources, &options, &device.target).unwrap())
        };
        assert_eq!(
            device.run(&build(Scalar::Double), "k", &[0.1, 0.25], &[]),
            [2.7, 216.0]
        );
        assert_eq!(
            device.run(&build(Scalar::Ushort), "k", &[3_u16, 400], &[]),
            [808, 54]
        );
    });
}

#[test]
fn compilers_name_the_users_file_and_line() {
    for driver in Driver::ALL {
        driver.run(|| {
            let sources = [
                Source::new("first.cl", "#define A 1 // no newline \\").unwrap(),
                Source::new("my dir/second.cl", "\n\nkernel void k() { A + B + oops; }").unwrap(),
            ];
            let device = Device::open();
            let options = Options::parse("-DB=2").unwrap();
            let log = device.failure(&prepare(&sources, &options, &device.target).unwrap());
            assert!(log.contains("my dir/second.cl:3:27"), "{log}");
        });
    }
}

#[test]
fn logs_that_ignore_line_directives_are_mended() {
    let program = prepare_for(&modern(), "int a;\nint b;\nint c;\nint d;\n", "-DX").unwrap();
    assert_eq!(program.text.lines().nth(4), Some("int b;"));
    for (log, mended) in [
        ("/tmp/x.cl:5:3: error: no\n", "k.cl:2:3: error: no\n"),
        ("error: C:\\t\\x.cl:5:3: no", "error: k.cl:2:3: no"),
        (":5:3: warning: no", "k.cl:2:3: warning: no"),
        ("1:5:3: error: no", "k.cl:2:3: error: no"),
        (
            "\"/tmp/OCL1.cl\", line 5: error: no",
            "\"k.cl\", line 2: error: no",
        ),
        ("<kernel>(5): error: no", "k.cl(2): error: no"),
        // This compiler took the number from the directive, but not the name.
        (
            "t.cl:4:1: error: no\nint d;\n^",
            "k.cl:4:1: error: no\nint d;\n^",
        ),
    ] {
        assert_eq!(program.mend_log(log), mended);
    }
    for right in [
        "k.cl:4:3: error: no",
        "/usr/include/opencl-c.h:5:1: note: here",
        "x = a ? 1:5: 3;",
        "t.cl:900:1: error: no",
    ] {
        assert_eq!(program.mend_log(right), right);
    }
    assert_eq!(
        prepared("").mend_log("t.cl:0:1: error: no"),
        "t.cl:0:1: error: no"
    );
}

//! The libraries as a whole: their symbols, their headers and their loading.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anycl_testkit::Driver;

use crate::built::{library, prefix, succeed};

fn printed(command: &mut Command) -> String {
    String::from_utf8(succeed(command).stdout).unwrap()
}

fn exports(library: impl AsRef<Path>) -> BTreeSet<String> {
    let list = printed(
        Command::new("nm")
            .args(["-Dj", "--defined-only"])
            .arg(library.as_ref()),
    );
    list.lines().map(str::to_owned).collect()
}

/// The functions that one of the installed headers declares.
fn declared(header: &str) -> BTreeSet<String> {
    let text = fs::read_to_string(prefix().join("include/anycl").join(header)).unwrap();
    let results = ["CLBlastStatusCode", "StatusCode", "clblasStatus", "void"];
    let name = |line: &str| {
        let (result, name) = line.split_once('(')?.0.split_once(' ')?;
        results.contains(&result).then(|| name.to_owned())
    };
    text.lines().filter_map(name).collect()
}

#[test]
fn libclblast_exports_the_public_symbols_of_the_original() {
    let original = printed(Command::new("cc").arg("-print-file-name=libclblast.so.1"));
    let (in_c, in_cpp) = (declared("clblast_c.h"), declared("clblast.h"));
    assert_eq!((in_c.len(), in_cpp.len()), (235, 76));
    // Its internals are exported too.
    let is_public = |symbol: &String| {
        let starts =
            |name: &String| symbol.starts_with(&format!("_ZN7clblast{}{name}", name.len()));
        symbol.starts_with("CLBlast") || in_cpp.iter().any(starts)
    };
    let public = BTreeSet::from_iter(exports(original.trim()).into_iter().filter(is_public));
    assert_eq!(exports(library("libclblast.so.1")), public);
    assert!(in_c.is_subset(&public));
}

/// Checks that `source` compiles with the installed headers, and with no warning.
fn compile(name: &str, source: &str) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(name);
    fs::write(&file, source).unwrap();
    succeed(
        Command::new("cc")
            .args(["-fsyntax-only", "-Werror", "-iquote"])
            .args([prefix().join("include/anycl"), file]),
    );
}

/// The compiler compares each prototype and enumerator in the original's header with ours.
#[test]
fn the_c_header_agrees_with_the_original() {
    let original = fs::read_to_string("/usr/include/clblast_c.h").unwrap();
    let functions = original.find("CLBlastStatusCode PUBLIC_API").unwrap();
    let (enumerations, functions) = original.split_at(functions);
    let code = enumerations.lines().flat_map(|it| it.split("//").next());
    let members = code.flat_map(|line| line.split([',', '{', '}']));
    let members = Vec::from_iter(members.filter_map(|member| member.split_once('=')));
    assert_eq!(members.len(), 76);

    let mut source = String::from("#include \"clblast_c.h\"\n#define PUBLIC_API\n");
    for (name, value) in members {
        source += &format!("_Static_assert({name} == {value}, \"\");\n");
    }
    source += functions.split_once("#ifdef __cplusplus").unwrap().0;
    compile("both.c", &source);
}

#[test]
fn the_headers_are_those_of_clblast_1_7() {
    let interfaces = [
        ("client.c", "clblast_c.h", "CLBlast"),
        ("client.cpp", "clblast.h", "clblast::StatusCode::k"),
    ];
    for (file, header, status) in interfaces {
        let source = format!(
            "#include <assert.h>
            #include \"{header}\"
            static_assert(CLBLAST_VERSION_MAJOR == 1 && CLBLAST_VERSION_MINOR == 7, \"\");
            static_assert((int){status}InvalidVectorZ == -2038, \"\");
            static_assert((int){status}InvalidIncrementZ == -2037, \"\");
            static_assert((int){status}InsufficientMemoryZ == -2036, \"\");
            void old_and_new(void) {{ clCreateCommandQueue(0, 0, 0, 0); clSVMFree(0, 0); }}"
        );
        compile(file, &source);
    }
    let package = fs::read_to_string(prefix().join("lib/pkgconfig/clblast.pc")).unwrap();
    assert!(package.contains("Version: 1.7.0\n"), "{package}");
}

#[test]
fn libclblas_exports_what_its_header_declares() {
    let ours = exports(library("libclBLAS.so.2"));
    assert_eq!(ours, declared("clBLAS.h"));
    assert_eq!(ours.len(), 147);
    for routine in ["gemm", "gemv", "axpy", "scal", "copy", "dot", "asum"] {
        for letter in ['S', 'D'] {
            assert!(ours.contains(&format!("clblas{letter}{routine}")));
        }
    }
}

#[test]
fn loading_them_does_nothing() {
    for name in ["libclblast.so.1", "libclBLAS.so.2"] {
        let output = succeed(
            Command::new("cat")
                .arg("/proc/self/maps")
                .envs(Driver::Pocl.env())
                .env("LD_PRELOAD", library(name))
                .env("ANYCL_LOG", "trace"),
        );
        let maps = String::from_utf8(output.stdout).unwrap();
        assert!(maps.contains(name), "{maps}");
        for other in ["libpocl", "libOpenCL", "libstdc++"] {
            assert!(!maps.contains(other), "{maps}");
        }
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    }
}

//! Separate compilation and linking.

use std::cell::Cell;
use std::ffi::CStr;

use anycl_testkit::{Driver, assert_passed, fuzz, is_child, rerun};

use crate::rig::*;

const HEADER: &str = "
    #ifndef SHARED
    #define SHARED
    typedef struct { int scale, offset; } Line;
    enum { BIAS = 1000 };
    static inline int apply(Line line, int x) { return line.scale * x + line.offset; }
    int other(Line line);
    extern constant int table[2];
    #endif";

/// Each unit has its own `WHO`, `own` and `offset`.
const MAIN: &str = "
    #include \"lib/shared.h\"
    typedef int own;
    static int offset(void) { return WHO; }
    kernel void k(global int *out) {
        Line line = { 2, 3 };
        out[0] = other(line);
        out[1] = offset() + BIAS + apply(line, table[1]) + sizeof(own);
    }";
const OTHER: &str = "
    #include \"lib/shared.h\"
    #ifdef WHO
    #error a macro of the other unit
    #endif
    typedef char own;
    constant int table[2] = { 5, 6 };
    static int offset(void) { return 70; }
    int other(Line line) { return apply(line, offset()) + line.offset + sizeof(own); }";

fn compile(cl: &Cl, text: &str, options: &CStr) -> (ProgramId, Status) {
    let (program, header, name) = (cl.source(text), cl.source(HEADER), c"lib/shared.h".as_ptr());
    let status = call!(cl.clCompileProgram(
        program,
        0,
        null(),
        options.as_ptr(),
        1,
        &header,
        &name,
        None,
        null_mut()
    ));
    call!(cl.clReleaseProgram(header)).check().unwrap();
    (program, status)
}

fn link(cl: &Cl, inputs: &[ProgramId], options: &CStr) -> (ProgramId, Status) {
    let (count, mut status) = (inputs.len() as u32, Status(1));
    let program = call!(cl.clLinkProgram(
        cl.context,
        0,
        null(),
        options.as_ptr(),
        count,
        inputs.as_ptr(),
        None,
        null_mut(),
        &raw mut status
    ));
    (program, status)
}

fn checked(cl: &Cl, (program, status): (ProgramId, Status)) -> ProgramId {
    assert_eq!(
        status,
        Status::SUCCESS,
        "{:?}",
        cl.build_info(program, CL_PROGRAM_BUILD_LOG)
            .map(String::from_utf8)
    );
    cl.note(
        "state",
        [CL_PROGRAM_BUILD_STATUS, CL_PROGRAM_BINARY_TYPE].map(|name| cl.build_info(program, name)),
    );
    program
}

#[test]
fn units_keep_their_own_names_and_share_the_rest() {
    compare(|cl| {
        let main = checked(cl, compile(cl, MAIN, c"-D WHO=20 -cl-kernel-arg-info"));
        let other = checked(cl, compile(cl, OTHER, c""));
        let library = checked(cl, link(cl, &[other], c"-create-library"));
        call!(cl.clReleaseProgram(other)).check().unwrap();
        cl.expect(
            || cl.kernel(main, "k"),
            Err(Status::INVALID_PROGRAM_EXECUTABLE),
        );
        for inputs in [[main, library], [library, main]] {
            let program = checked(cl, link(cl, &inputs, c""));
            assert_eq!(cl.run(cl.kernel(program, "k").unwrap(), 2), [147, 1039]);
            cl.note("names", cl.about(program).text(CL_PROGRAM_KERNEL_NAMES));
            cl.expect(
                || cl.about(program).text(CL_PROGRAM_SOURCE),
                Ok(String::new()),
            );
        }
    });
}

#[test]
fn a_real_1_1_driver_links() {
    on(Driver::Clover, |cl| {
        let units = [
            "int f(int x); kernel void k(global int *x) { *x = f(*x + 7); }",
            "static int g(int x) { return popcount(x); } int f(int x) { return g(x); }",
        ];
        let units = units.map(|text| checked(cl, compile(cl, text, c"")));
        let program = checked(cl, link(cl, &units, c""));
        assert_eq!(cl.run(cl.kernel(program, "k").unwrap(), 1), [3]);
    });
}

#[test]
fn objects_survive_as_binaries() {
    on(Driver::Mask, |cl| {
        let units = [
            compile(cl, MAIN, c"-D WHO=20 -cl-kernel-arg-info"),
            compile(cl, OTHER, c""),
        ];
        let loaded = units.map(|unit| cl.load(&cl.binary(checked(cl, unit))).unwrap());
        let binary = cl.binary(checked(cl, link(cl, &loaded, c"-create-library")));
        assert_eq!(
            cl.load(&binary[..binary.len() - 9]),
            Err(Status::INVALID_BINARY)
        );
        let program = cl.build(cl.load(&binary).unwrap(), "").unwrap();
        let kernel = cl.kernel(program, "k").unwrap();
        assert_eq!(cl.run(kernel, 2), [147, 1039]);
        let name = anycl_driver::info::text(|n, value, size| {
            call!(cl.clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, n, value, size))
        });
        assert_eq!(name.unwrap(), "out");
    });
}

#[test]
fn fuzz_binaries_of_objects() {
    library();
    // Each of PoCL's threads counts against the cap on memory.
    let one_thread = ("POCL_MAX_PTHREAD_COUNT".to_owned(), "1".to_owned());
    fuzz::capped_under([Driver::Mask.env(), vec![one_thread]].concat(), |fuzzer| {
        let (api, platforms) = drop_in();
        let cl = &Cl::new(api, platforms.unwrap()[0]);
        let binary = cl.binary(checked(cl, compile(cl, OTHER, c"-w")));
        // Without this start it would go to the driver.
        let (start, rest) = binary.split_at(binary.iter().position(|&byte| byte == 0).unwrap());
        fuzzer.run(("binaries of objects", 2000), &[rest], "\0\0 2", |rest| {
            let Ok(program) = cl.load(&[start, rest].concat()) else {
                return false;
            };
            assert!(cl.binary(program).starts_with(start));
            call!(cl.clReleaseProgram(program)).check().is_ok()
        });
    });
}

#[test]
fn bad_units_and_arguments_fail_alike() {
    compare_on(&[Driver::Mask], |cl| {
        let (broken, status) = compile(cl, "\n\nkernel void k(void) { nonsense; }", c"");
        cl.note(
            "broken",
            (
                status,
                cl.build_info(broken, CL_PROGRAM_BUILD_STATUS),
                cl.log(broken).contains(":3:23"),
            ),
        );
        cl.note("no header", compile(cl, "#include \"absent.h\"", c"").1);
        cl.note(
            "bad option",
            compile(cl, MAIN, c"-DWHO=1 -cl-no-such-thing").1,
        );
        let fresh = cl.source(OTHER);
        let bad = |devices, count, headers, names, data| {
            call!(cl.clCompileProgram(
                fresh,
                devices,
                null(),
                null(),
                count,
                headers,
                names,
                None,
                data
            ))
        };
        let name = c"h".as_ptr();
        cl.note(
            "arguments",
            [
                bad(1, 0, null(), null(), null_mut()),
                bad(0, 0, null(), null(), fresh.0),
            ],
        );

        cl.expect(
            || bad(0, 1, null(), &name, null_mut()),
            Status::INVALID_VALUE,
        );
        cl.expect(
            || bad(0, 1, &fresh, null(), null_mut()),
            Status::INVALID_VALUE,
        );
        cl.expect(
            || bad(0, 0, &fresh, &name, null_mut()),
            Status::INVALID_VALUE,
        );
        let [main, other] = [
            compile(cl, MAIN, c"-D WHO=20 -cl-kernel-arg-info"),
            compile(cl, OTHER, c""),
        ]
        .map(|unit| checked(cl, unit));
        cl.expect(
            || link(cl, &[main, other], c"-cl-fast-relaxed-math").1,
            Status::SUCCESS,
        );
        cl.note("no input", link(cl, &[], c""));
        cl.expect(
            || link(cl, &[ProgramId::NULL], c"").1,
            Status::INVALID_PROGRAM,
        );
        cl.expect(|| link(cl, &[fresh], c"").1, Status::INVALID_OPERATION);
        cl.note(
            "bad link option",
            link(cl, &[main, other], c"-cl-no-such-thing").1,
        );
        cl.note("twice defined", link(cl, &[main, other, other], c"").1);
        let (unresolved, status) = link(cl, &[main], c"");
        cl.note("unresolved", status);
        cl.expect(|| cl.log(unresolved).is_empty(), false);
    });
}

#[test]
fn namesakes_in_two_units_stay_apart() {
    // The text of `width`, `Box` and `area` is the same in both, but not what it means.
    let unit = |real: &str, scale: u32| {
        format!(
            "struct __attribute__((packed)) cell {{ char tag; {real} value; }};
             typedef struct {{ struct cell cells[2]; }} Box;
             enum colour {{ RED = {scale}, GREEN }};
             static constant int weights[] = {{ {scale}, 2 * GREEN }}, spare = {scale};
             static int width(void);
             static int area(void) {{ return width() * weights[1] + spare; }}
             #ifdef __clang__
             static int width(void) {{ return sizeof(Box) + popcount(0); }}
             #else
             static int width(void) {{ return sizeof(Box); }}
             #endif\n"
        )
    };
    let first = unit("short", 1)
        + "int value(void); kernel void k(global int *x) { x[0] = area(); x[1] = value(); }";
    let second = unit("double", 4) + "int value(void) { return area(); }";
    on(Driver::Mask, |cl| {
        let units = [&first, &second].map(|text| checked(cl, compile(cl, text, c"")));
        let program = checked(cl, link(cl, &units, c""));
        assert_eq!(
            cl.run(cl.kernel(program, "k").unwrap(), 2),
            [6 * 4 + 1, 18 * 10 + 4]
        );

        // This cannot be built alone, so its error waits for the link.
        let late = compile(
            cl,
            "int value(void);\n\nint f(void) { return value() + nonsense; }",
            c"",
        );
        let (program, status) = link(cl, &[checked(cl, late), units[1]], c"");
        assert_eq!(status, Status::LINK_PROGRAM_FAILURE);
        assert!(
            cl.log(program).contains("<program>:3:32"),
            "{}",
            cl.log(program)
        );
    });
}

/// Oclgrind has its own linker, and calls back before the program has been returned.
#[test]
fn a_links_callback_may_use_the_new_program() {
    type Shared<'a> = (&'a Cl, Cell<Option<Result<KernelId, Status>>>);

    unsafe extern "system" fn make_kernel(program: ProgramId, data: *mut c_void) {
        // SAFETY: the test passes one that outlives the link.
        let (cl, kernel) = unsafe { &*data.cast::<Shared>() };
        kernel.set(Some(cl.kernel(program, "k")));
    }

    if !is_child() {
        library();
        let [oclgrind, mask] = [Driver::Oclgrind, Driver::Mask].map(Driver::library);
        for drivers in [oclgrind.clone(), format!("{oclgrind}:{mask}")] {
            assert_passed(&rerun([("ANYCL_DRIVER", drivers)]));
        }
        return;
    }
    let (api, platforms) = drop_in();
    let cl = &Cl::new(api, platforms.unwrap()[0]);
    let unit = checked(
        cl,
        compile(cl, "kernel void k(global int *x) { *x = 4; }", c""),
    );
    let shared: Shared = (cl, Cell::new(None));
    let data = (&raw const shared).cast_mut().cast();
    let program = make!(cl.clLinkProgram(
        cl.context,
        0,
        null(),
        null(),
        1,
        &unit,
        Some(make_kernel),
        data
    ));
    let kernel = shared.1.get().unwrap().unwrap();
    let copy = make!(cl.clCloneKernel(kernel)).unwrap();
    assert_eq!(cl.run(copy, 1), [4]);
    for kernel in [kernel, copy] {
        call!(cl.clReleaseKernel(kernel)).check().unwrap();
    }
    call!(cl.clReleaseProgram(program.unwrap()))
        .check()
        .unwrap();
}

#[test]
fn units_may_share_a_type_whose_name_another_has_taken() {
    let head = |real: &str| format!("typedef {real} real; typedef struct {{ real a; }} Cell;");
    let units = [
        "typedef struct { char a; } Cell; int f(void); int h(void);
         kernel void k(global int *x) { x[0] = sizeof(Cell); x[1] = f(); x[2] = h(); }"
            .to_owned(),
        head("long") + "int g(Cell *c); int f(void) { Cell c = { 30 }; return g(&c); }",
        head("long") + "int g(Cell *c) { return c->a + sizeof(Cell); }",
        // This `Cell` reads the same, but is another type.
        head("short") + "int h(void) { return sizeof(Cell); }",
    ];
    on(Driver::Mask, |cl| {
        let units = units.map(|text| checked(cl, compile(cl, &text, c"")));
        let program = checked(cl, link(cl, &units, c""));
        assert_eq!(cl.run(cl.kernel(program, "k").unwrap(), 3), [1, 38, 2]);
    });
}

#[test]
fn each_unit_keeps_the_meaning_of_its_own_options() {
    let unit = |name: &str| {
        format!(
            "void {name}(global int *x) {{
                 x[0] = 100 * sizeof(0.5) + 10 * sizeof(0x1p2) + sizeof(1e0 * M_PI) + 0 * 0x1e;
             #ifdef __FAST_RELAXED_MATH__
                 x[1] = 1;
             #endif
             }}"
        )
    };
    let main = unit("first")
        + "void second(global int *x); kernel void k(global int *x) { first(x); second(x + 2); }";
    on(Driver::Mask, |cl| {
        let main = checked(cl, compile(cl, &main, c"-cl-std=CL1.2"));
        let options = c"-cl-single-precision-constant -cl-fast-relaxed-math -cl-opt-disable";
        let other = checked(cl, compile(cl, &unit("second"), options));
        for inputs in [[main, other], [other, main]] {
            let program = checked(cl, link(cl, &inputs, c""));
            assert_eq!(
                cl.run(cl.kernel(program, "k").unwrap(), 4),
                [888, 0, 444, 1]
            );
        }
    });
}

#[test]
fn an_unknown_option_that_only_some_units_have_fails_the_link() {
    on(Driver::Clover, |cl| {
        let [main, with, without] = [
            (
                "int f(void); kernel void k(global int *x) { *x = f(); }",
                c"-fno-signed-char",
            ),
            ("int f(void) { return 3; }", c"-fno-signed-char"),
            ("int f(void) { return 3; }", c""),
        ]
        .map(|(text, options)| checked(cl, compile(cl, text, options)));
        checked(cl, link(cl, &[main, with], c""));
        let (program, status) = link(cl, &[main, without], c"");
        assert_eq!(status, Status::LINK_PROGRAM_FAILURE);
        assert!(
            cl.log(program)
                .contains("only some objects were compiled with -fno-signed-char")
        );
    });
}

//! OpenCL C 1.2 on 1.1 compilers.

use anycl_source::{Scalar, Target};
use anycl_testkit::Driver;

use crate::device::Device;
use crate::{modern, prepare_for};

const OPTIONS: &str = "-cl-std=CL1.2 -cl-kernel-arg-info -DHIDDEN=static";

/// Runs `body` on the 1.1 test driver and on a real one. Both refuse `text` as it is.
fn on_old_compilers(text: &str, body: impl Fn(&Device, &anycl_runtime::Program)) {
    for driver in [Driver::Mask, Driver::Clover] {
        driver.run(|| {
            let device = Device::open();
            assert!(device.build_text(text, "-DHIDDEN=static").is_err());
            let program = prepare_for(&device.target, text, OPTIONS).unwrap();
            assert_eq!(program.options, "");
            body(&device, &device.build(&program));
        });
    }
}

#[test]
fn storage_classes_and_the_version_are_emulated() {
    let text = "#if __OPENCL_C_VERSION__ < 120\n#error too old\n#endif
        #define HELPER static inline
        static constant int base = 100;
        extern int late(int x);
        HELPER int twice(int x) { return 2 * x; }
        HIDDEN int thrice(int x) { return 3 * x; }
        kernel void k(global int *x) { x[0] = base + twice(x[0]) + thrice(late(x[0])); x[1] = __LINE__; }
        extern int late(int x) { return x + 1; }";
    on_old_compilers(text, |device, program| {
        assert_eq!(device.run(program, "k", &[5, 0], &[]), [128, 9]);
    });
}

#[test]
fn words_that_macros_paste_together_are_lowered() {
    let text = "#define JOIN(a, b) a##b
        JOIN(sta, tic) int bits(int x) { return JOIN(pop, count)(x); }
        kernel void k(global int *x) { x[0] = bits(x[0]); }";
    on_old_compilers(text, |device, program| {
        assert_eq!(device.run(program, "k", &[7], &[]), [3]);
    });
}

#[test]
fn an_extern_variable_may_be_used_before_its_definition() {
    let text = "extern constant int table[], unused;
        kernel void k(global int *x) { x[0] = table[x[0]]; x[1] = __LINE__; }
        constant int table[] = { 7, 8, 9 };";
    on_old_compilers(text, |device, program| {
        assert_eq!(device.run(program, "k", &[2, 0], &[]), [9, 2]);
    });
}

#[test]
fn reads_without_a_sampler_get_one() {
    let text = "#define READ(kind, ...) read_image##kind(__VA_ARGS__)
        kernel void k(global float4 *x, image2d_t a, image3d_t b, sampler_t s) {
            x[0] = READ(f, a, (int2)(0, 1)) + READ(f, a, s, (int2)(0, 1));
            x[1] = convert_float4(read_imageui(b, read_imagei(a, (int2)(0))));
        }";
    // Clover aborts on kernels that read images.
    Driver::Mask.run(|| {
        let program = prepare_for(&Target::new((1, 1), ""), text, OPTIONS).unwrap();
        assert_eq!(program.text.matches(",anycl_sampler,").count(), 3);
        Device::open().build(&program);
    });
}

#[test]
fn popcount_counts_the_bits_of_every_type() {
    let integers = || Scalar::ALL.into_iter().filter(|it| !it.is_float());
    let steps: String = integers()
        .map(|t| format!("*y++ = popcount(({t})*x++); *y++ = popcount(({t}3)(({t})*x++)).z;\n"))
        .collect();
    let text = format!(
        "static void f() {{}} kernel void k(global ulong *x) {{ global ulong *y = x; {steps} }}"
    );
    on_old_compilers(&text, |device, program| {
        for value in [0, u64::MAX, 0x8123_4567_89ab_cdef] {
            let count = |t: Scalar| [u64::from((value << (64 - 8 * t.size())).count_ones()); 2];
            let counts: Vec<_> = integers().flat_map(count).collect();
            assert_eq!(device.run(program, "k", &[value; 16], &[]), counts);
        }
    });
}

#[test]
fn logical_operators_take_floats() {
    let text = "typedef float real;
        #define BOTH(a, b) a && b
        real half_of(real x) { return x / 2; }
        kernel void k(global float *x) {
            float zero = x[0], nan = x[1], small = x[2];
            float4 v = (float4)(zero, nan, small, -zero);
            char2 c = (char2)(0, 5);
            int calls = 0;
            x[0] = !zero + 2 * !nan + 4 * !!small;
            x[1] = BOTH(small, nan) ? 7 : 8;
            x[2] = zero || half_of(small) - small / 2 || !x;
            x[3] = (zero && ++calls) + (fabs(small) || ++calls) + 10 * calls;
            ((global float4 *)x)[1] = convert_float4(!v);
            ((global float4 *)x)[2] = convert_float4(v && small);
            x[12] = (c && c).y;
            #pragma unroll
            for (int i = 0; !(float)i; i++) x[13] = __LINE__;
        }";
    on_old_compilers(text, |device, program| {
        let mut values = [0.0; 14];
        values[1..3].copy_from_slice(&[f32::NAN, 0.25]);
        let expected = [5, 7, 0, 1, -1, 0, 0, -1, 0, -1, -1, 0, -1, 17];
        assert_eq!(
            device.run(program, "k", &values, &[]),
            expected.map(|it| it as f32)
        );
    });
}

#[test]
fn logical_operators_take_floats_in_templates_and_beside_unreadable_functions() {
    let old = Target::new((1, 1), "");
    for text in [
        "template <class T> int none(T x) { return !x; } int f(float y, int n) { return none(y) + none(n); }",
        "int g(int n) { return n ?? 1; } int f(float x, int class) { return !x || !class; }",
    ] {
        let program = prepare_for(&old, text, "").unwrap();
        assert_eq!(program.text.matches("!=0").count(), 1, "{}", program.text);
    }
}

#[test]
fn double_gets_its_pragma_where_the_device_has_it() {
    let pragma = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
    let count = |extensions, text: &str| {
        let program = prepare_for(&Target::new((1, 1), extensions), text, "").unwrap();
        program.text.matches(pragma).count()
    };
    let uses = "void f(double2 x) {}";
    assert_eq!(count("cl_khr_fp64", uses), 1);
    assert_eq!(count("cl_khr_fp64", &format!("{pragma}{uses}")), 1);
    assert_eq!(count("cl_khr_fp64", "void f(float x) { /* double */ }"), 0);
    assert_eq!(count("", uses), 0);
}

#[test]
fn what_needs_no_help_gets_none() {
    let old = Target::new((1, 1), "");
    let own = "int popcount(int x) { return 0; } inline int f() { return popcount(1); }\n";
    let newer = "static int f() { return popcount(1); }\n";
    for (target, text, options) in [
        (&old, own, ""),
        (&old, "int f(int n, float x) { return !n && x > 0; }\n", ""),
        (&modern(), "int f(float x) { return !x; }\n", ""),
        (&old, newer, "-cl-std=CL1.1"),
        (&old, newer, "-cl-std=CL2.0"),
        (&modern(), newer, "-cl-std=CL1.2 -cl-kernel-arg-info"),
    ] {
        let program = prepare_for(target, text, options).unwrap();
        assert_eq!(program.text, format!("#line 1 \"k.cl\"\n{text}"));
        assert_eq!(program.options, options);
    }
}

#[test]
fn a_static_variable_in_a_function_is_not_made_automatic() {
    let error = prepare_for(&Target::new((1, 1), ""), "void f() {\nstatic int n; }", "");
    assert_eq!(
        error.unwrap_err().to_string(),
        "k.cl:2: a variable in a function cannot be static"
    );
}

//! What kernels can observe of their launch.

use anycl_source::{Options, dependences};

use crate::{modern, prepared};

/// The words by which the kernel `k` depends on its groups and on its range.
fn words(text: &str) -> [String; 2] {
    let all = dependences(&prepared(text).text, &Options::default(), &modern()).unwrap();
    let own = all["k"].clone();
    [own.on_groups, own.on_range].map(Option::unwrap_or_default)
}

#[test]
fn a_kernel_depends_on_what_it_reaches_and_on_nothing_else() {
    let others = "typedef local float *Scratch;
        #define GLUE(a, b) a##b
        size_t total(void);
        size_t stride(void) { return total(); }
        template <class T> T lane(T x) { return x + GLUE(get_local, _id)(0); }
        kernel void other(Scratch s) { s[get_group_id(0)] = 0; }
        size_t total(void) { return get_global_size(0); }\n";
    for (kernel, expected) in [
        (
            "(global int *x) { x[get_global_id(0)] = 1; /* barrier */ }",
            ["", ""],
        ),
        (
            "(global int *x) { x[0] = stride(); }",
            ["", "get_global_size"],
        ),
        ("(global int *x) { x[0] = lane(1); }", ["get_local_id", ""]),
        ("(Scratch s) {}", ["local", ""]),
        (
            "(global int *x) { *x = get_num_groups(0); }",
            ["get_num_groups"; 2],
        ),
        (
            "(global int *x) { *x = sub_group_all(1); }",
            ["sub_group_all", ""],
        ),
        ("(void) { __asm__(\"\"); }", ["__asm__"; 2]),
        (
            "(void) {\n#ifdef __clang__\nbarrier(0);\n#endif\n}",
            ["barrier", ""],
        ),
    ] {
        assert_eq!(
            words(&format!("{others}kernel void k{kernel}")),
            expected,
            "{kernel}"
        );
    }
}

#[test]
fn a_declaration_with_an_unusual_name_counts_for_every_kernel() {
    let text = "size_t (group)(void) { return get_group_id(0); }
                kernel void k(global int *x) { *x = group(); }";
    assert_eq!(words(text), ["get_group_id"; 2]);
}

//! Damaged sources, options and logs, and sources that are far too large.

use anycl_source::{Error, Options, Source, Target, limits, link, needs_linking, prepare};
use anycl_testkit::{fuzz, stress};

use crate::templates::{AMD, HELPERS};
use crate::{invariants, modern, prepared};

const WORDS: &str = "\n#if\t \n#else\n \n#endif\n \n#include\t\"h\"\n \n#define\t \n#line\t \\\n /* */ // ## # \
    ... * & ? << >> / % defined extern static template typename class struct union enum typedef sizeof \
    kernel const __attribute__ __VA_ARGS__ __LINE__ __clang__ double T popcount";

/// OpenCL C 1.2, as the drop-in lowers it for a 1.1 compiler.
const NEWER: &str = "#define JOIN(a, b) a##b
#if __OPENCL_C_VERSION__ >= 120 && (1 << 3) / 2 % 3 || defined(__clang__)
#define LIST(x, ...) x, __VA_ARGS__
#endif
extern constant int base;
static inline int bits(int x) { return JOIN(pop, count)(x) + base; }
constant int base = 'a';
kernel void k(global double *x, read_only image2d_t i) { x[bits(1)] = read_imagef(i, (int2)(0)).x; }
";

const SIGNATURES: &str = "typedef float real; typedef __global const real *reals; enum mode { A = 2, B };
typedef struct __attribute__((aligned(16))) { ushort a[B + 1][4]; float3 b; union { char c; long d[2]; } e; } R;
__kernel __attribute__((reqd_work_group_size(8, 1, 1))) void k(reals a, global R *restrict r, R s,
    const long unsigned int n, float __local volatile *const p, enum mode m, sampler_t t, bool u) {}
";

#[test]
fn programs() {
    fuzz::capped(|fuzzer| {
        let rng = &mut stress::rng(1);
        for (name, short, samples) in [
            ("templates", 400, [AMD, HELPERS]),
            ("signatures and OpenCL C 1.2", 1000, [SIGNATURES, NEWER]),
        ] {
            fuzzer.run((name, short), &samples, WORDS, |bytes| {
                // Double types need the second bit, and the fourth would define `T`.
                invariants::check(rng.u8(..8) | 2, bytes) | invariants::check(rng.u8(..), bytes)
            });
        }
    });
}

#[test]
fn units_to_link() {
    let (options, target) = (Options::default(), Target::new((1, 1), "cl_khr_fp64"));
    fuzz::capped(|fuzzer| {
        fuzzer.run(
            ("units to link", 400),
            &[NEWER, SIGNATURES],
            WORDS,
            |bytes| {
                let joined = Source::from_bytes("a.cl", bytes).and_then(|unit| {
                    needs_linking(&unit, &options, &target)?;
                    let units = [unit, Source::new("b.cl", NEWER)?].map(|it| (it, options.clone()));
                    prepare(&[link(&units, &target)?], &options, &target)
                });
                joined.is_ok()
            },
        );
    });
}

#[test]
fn encodings() {
    let text = "kernel void k() {} // caf\u{e9}\r\n";
    let wide =
        |text: &str, order: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(order));
    let samples = [
        format!("\u{feff}{text}").into_bytes(),
        text.chars().map(|c| c as u8).collect(),
        wide(&format!("\u{feff}{text}\u{1f600}"), u16::to_le_bytes),
        wide(&format!("\u{feff}{text}"), u16::to_be_bytes),
    ];
    fuzz::capped(|fuzzer| {
        fuzzer.run(("encodings", 5000), &samples, "\x1a \r\n", |bytes| {
            let is_clean = |text: &str| text.ends_with('\n') && !text.contains(['\0', '\r']);
            let decoded = Source::from_bytes("k.cl", bytes);
            decoded
                .inspect(|source| assert!(is_clean(source.text())))
                .is_ok()
        });
    });
}

#[test]
fn options_and_logs() {
    fuzz::capped(|fuzzer| {
        let samples = [r#"-D N=4 -DF(x)=x*x -I "a b" -UN -x clc++ -cl-std=CL1.2 -DS=\"s\" -w"#];
        fuzzer.run_text(("build options", 3000), &samples, "-D -U -I -x", |text| {
            let source =
                [Source::new("k.cl", "kernel void k(global int *x) { x[0] = F(N); }").unwrap()];
            Options::parse(text)
                .and_then(|options| prepare(&source, &options, &modern()))
                .is_ok()
        });
        let program = prepared(NEWER);
        let samples = [
            "<source>:7:3: error: unknown\nconstant int base = 'a';\n  ^\n",
            "error: /tmp/x.cl:3:1: unknown\n    3 | #endif\n",
            "\"x.cl\", line 5: catastrophic error: no\nx.cl(6): warning: so\n",
        ];
        fuzzer.run_text(("compilers' logs", 3000), &samples, "note error:", |log| {
            let mended = program.mend_log(log);
            assert_eq!(mended.matches('\n').count(), log.matches('\n').count());
            mended.contains("k.cl")
        });
    });
}

#[test]
fn a_vast_file_is_refused_whether_named_or_included() {
    fuzz::capped(|fuzzer| {
        let path = fuzzer.folder().join("vast.cl");
        fuzz::vast_file(&path, b"kernel");
        let including = [Source::new("k.cl", &format!("#include {path:?}")).unwrap()];
        for outcome in [
            fuzz::quickly(|| Source::read(&path).map(drop)),
            fuzz::quickly(|| Source::read("/dev/zero").map(drop)),
            fuzz::quickly(|| prepare(&including, &Options::default(), &modern()).map(drop)),
        ] {
            assert!(
                matches!(
                    outcome,
                    Err(Error::Limit {
                        limit: limits::SOURCE,
                        ..
                    })
                ),
                "{outcome:?}"
            );
        }
    });
}

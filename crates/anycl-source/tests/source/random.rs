//! Seeded random programs.

use anycl_source::Scalar;
use anycl_testkit::Driver;
use fastrand::Rng;

use crate::device::Device;
use crate::templates::{AMD, HELPERS};
use crate::{prepare_for, prepared};

#[test]
fn comments_and_splices_change_nothing_but_the_layout() {
    let code = |text: &str| -> String {
        let lines = prepared(text).text;
        let kept = lines.lines().filter(|line| !line.starts_with("#line"));
        kept.flat_map(str::split_whitespace).collect()
    };
    let mut rng = Rng::with_seed(2);
    let text = [AMD, &HELPERS.replace("__LINE__", "0")].concat();
    let expected = code(&text);
    for _ in 0..20 {
        let mut noisy = String::new();
        for (at, c) in text.char_indices() {
            let line = &text[text[..at].rfind('\n').map_or(0, |it| it + 1)..at];
            let in_comment = line.contains("//") || line.contains("/*");
            match rng.u8(..20) {
                0 => noisy.push_str("\\\n"),
                1..5 if c == ' ' && !in_comment => {
                    noisy.push_str(" /* template <class T> \" \n */")
                }
                _ => {}
            }
            noisy.push(c);
        }
        assert_eq!(code(&noisy), expected);
    }
}

const INTEGERS: [&str; 8] = [
    "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
];

/// An integer constant expression whose value C defines.
fn constant(rng: &mut Rng, depth: u8) -> String {
    if depth == 0 {
        let leaves = [
            "0",
            "1",
            "7",
            "200",
            "3u",
            "0xFFFFFFFF",
            "5l",
            "9ul",
            "'a'",
            "017",
            "E",
        ];
        return rng.choice(leaves).unwrap().to_owned();
    }
    let [a, b] = [(); 2].map(|()| constant(rng, depth - 1));
    match rng.u8(..8) {
        0 => format!("({}){a}", rng.choice(INTEGERS).unwrap()),
        1 => format!("{}({a})", rng.choice(["~", "!"]).unwrap()),
        2 => format!("({a} ? {b} : {})", constant(rng, 0)),
        3 => format!("(({a}) {} 3)", rng.choice(["/", "%", ">>"]).unwrap()),
        4 => format!("(short)({a}) * (char)({b})"),
        _ => {
            let ops = ["+", "-", "&", "|", "^", "<", ">=", "==", "&&", "||"];
            format!("({a} {} {b})", rng.choice(ops).unwrap())
        }
    }
}

/// An expression of some scalar type.
fn scalar(rng: &mut Rng, depth: u8) -> String {
    if depth == 0 {
        let leaves = "c uc s us i u l ul f d 1 2u 3l 0x80000000 4294967296 1.0f 2.5 E FLT_MAX M_PI \
            LONG_MAX v.x v.hi.s1 r.a r.b[1] (&r)->b[0] *x x[i] half_of(i) sqrt(f) pow(d,2) abs(s) \
            dot(v,v) isnan(d) convert_uchar_sat(f) as_uint(f) vload2(0,x).y get_work_dim() \
            max(uc,uc) ilogb(f) (v<v).x (v*2).y clz(us) any(i) atomic_add(x,0) ldexp(f,2) \
            select(s,s,s) (x==x) (uc<<l) (s++) (c+=d) (i,f) ((short2)(1,2)).y";
        let leaves: Vec<_> = leaves.split(' ').collect();
        return rng.choice(leaves).unwrap().to_owned();
    }
    let [a, b] = [(); 2].map(|()| scalar(rng, depth - 1));
    match rng.u8(..6) {
        0 => format!("({})({a})", rng.choice(INTEGERS).unwrap()),
        1 => format!("-({a})"),
        // C promotes two operands of one narrow type, and C++ does not.
        2 => format!("(i ? +({a}) : {b})"),
        _ => format!("{a} {} {b}", rng.choice(["+", "-", "*", "*", "<"]).unwrap()),
    }
}

#[test]
fn deduced_types_and_constants_are_the_compilers() {
    let mut rng = Rng::with_seed(3);
    let mut text = "enum { E = -2 }; typedef struct { ushort a; float b[2]; } R;
        double half_of(int i) { return i / 2.0; }
        template <long N> long computed() { return N; }
        template <class T> int deduced(T);\n"
        .to_owned();
    for (code, ty) in Scalar::ALL
        .into_iter()
        .enumerate()
        .filter(|it| it.1 != Scalar::Half)
    {
        text += &format!("template <> int deduced({ty} x) {{ return {code}; }}\n");
        text += &format!("__attribute__((overloadable)) int actual({ty} x) {{ return {code}; }}\n");
    }
    text += "kernel void k(global int *x) { char c = 1; uchar uc = 1; short s = 1; ushort us = 1;
        int i = 0; uint u = 1; long l = 1; ulong ul = 1; float f = 1; double d = 1;
        float4 v = 1; R r = { 1 };\n";
    let typed = (0..300).map(|it| scalar(&mut rng, (it % 3) as u8));
    let mut checks: Vec<_> = typed
        .map(|it| format!("deduced({it}) == actual({it})"))
        .collect();
    let valued = (0..200).map(|it| constant(&mut rng, 1 + (it % 3) as u8));
    checks.extend(valued.map(|it| format!("computed<({it})>() == (long)({it})")));
    for (index, check) in checks.iter().enumerate() {
        text += &format!("x[{index}] = {check};\n");
    }
    text += "}";
    Driver::Pocl.run(|| {
        let device = Device::open();
        let program = device.build(&prepare_for(&device.target, &text, "-w").unwrap());
        let agreed = device.run(&program, "k", &vec![0; checks.len()], &[]);
        let wrong: Vec<_> = checks
            .iter()
            .zip(agreed)
            .filter(|(_, it)| *it != 1)
            .collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    });
}

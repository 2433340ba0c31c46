//! What must hold for any input. The fuzzer in `fuzz/` checks this too.

use anycl_source::{Options, Scalar, Source, Target, dependences, prepare, uses_cpp};

/// Prepares `bytes` in the way that the bits of `mode` choose, and tells whether that succeeded.
pub fn check(mode: u8, bytes: &[u8]) -> bool {
    let bit = |index: u8| mode >> index & 1 == 1;
    let Ok(source) = Source::from_bytes("k.cl", bytes) else {
        return false;
    };
    let version = if bit(0) { (1, 1) } else { (1, 2) };
    let target = Target::new(version, if bit(1) { "cl_khr_fp64" } else { "" });
    let mut options = Options::default();
    options.cpp = bit(2);
    options.element = bit(3).then_some(Scalar::Float);
    options
        .headers
        .push(Source::new("h", "#pragma once\n#define H(x) x\n").unwrap());
    let _ = (Options::parse(source.text()), uses_cpp(source.text()));
    let Ok(program) = prepare(std::slice::from_ref(&source), &options, &target) else {
        return false;
    };
    assert!(!program.text.contains('\0'));
    let _ = dependences(&program.text, &Options::default(), &target);
    assert!(program.text.is_empty() || program.text.ends_with('\n'));
    assert_eq!(
        program.mend_log(source.text()).is_empty(),
        source.text().is_empty()
    );
    let is_simple = source.text().is_ascii() && !source.text().contains('#');
    if !program.lowered_cpp && version == (1, 2) && is_simple {
        assert!(program.text.ends_with(source.text()), "plain C has changed");
    }
    true
}

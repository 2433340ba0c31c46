//! Native threads, plain loops and a call's parts share no code, and must agree. Netlib's testers
//! check the first.

use anycl_core::Complex64;

use crate::arguments::Routine::{self, *};
use crate::arguments::{Arguments, Precision, Signature};
use crate::call::Call;
use crate::plain;

const SIDE: usize = 6;

fn numbers(seed: usize) -> Vec<Complex64> {
    let part = |at: usize| ((at * at + seed * at) % 13) as f64 - 6.5;
    Vec::from_iter((0..SIDE * SIDE).map(|at| Complex64::new(part(at), part(at + 40))))
}

/// The output of a call whose options, but for one, are the bits of `bits`.
fn result(
    signature: &'static Signature,
    transa: u8,
    bits: usize,
    compute: fn(&Call),
) -> Vec<Complex64> {
    let (routine, pick) = (signature.routine, |bit: usize| bits >> bit & 1);
    let factor = |bit, is_real| match pick(bit) {
        0 => Complex64::ZERO,
        _ => Complex64::new(2.0, if is_real { 0.0 } else { -1.0 }),
    };
    let [mut a, mut b, mut c] = [1, 2, 3].map(numbers);
    let transb = match routine {
        Gemm | Gemmtr => b"TC"[pick(2)],
        _ => b'N',
    };
    let arguments = Arguments {
        side: b"LR"[pick(0)],
        uplo: b"UL"[pick(1)],
        diag: b"NU"[pick(2)],
        transa,
        transb,
        m: 3,
        n: 4,
        k: 5,
        alpha: factor(4, routine == Herk),
        beta: factor(5, matches!(routine, Herk | Her2k)),
        a: a.as_mut_ptr().cast(),
        b: b.as_mut_ptr().cast(),
        c: c.as_mut_ptr().cast(),
        lda: SIDE as _,
        ldb: SIDE as _,
        ldc: SIDE as _,
        ..Arguments::of(signature, Some(b"RC"[pick(3)]))
    };
    compute(&arguments.check().unwrap());
    c
}

fn agrees_with_native_threads(compute: fn(&Call)) {
    let routines: [(&[Routine], &[u8]); 4] = [
        (&[Gemm, Gemmtr, Trmm, Trsm], b"NTC"),
        (&[Symm, Hemm], b"N"),
        (&[Syrk, Syr2k], b"NT"),
        (&[Herk, Her2k], b"NC"),
    ];
    for (routines, transpositions) in routines {
        for &routine in routines {
            let signature = &*Box::leak(Box::new(Signature {
                name: "z",
                routine,
                precision: Precision::Z,
                parameters: &[],
            }));
            let cases = (0..64).flat_map(|bits| transpositions.iter().map(move |&t| (t, bits)));
            for (transa, bits) in cases {
                let [ours, theirs] =
                    [compute, natively].map(|x| result(signature, transa, bits, x));
                for (ours, theirs) in ours.into_iter().zip(theirs) {
                    let near = (ours - theirs).norm() <= 1e-12 * (1.0 + theirs.norm());
                    let case = (routine, char::from(transa), bits);
                    assert!(near, "{ours} for {theirs} in {case:?}");
                }
            }
        }
    }
}

fn natively(call: &Call) {
    // SAFETY: `result` makes the call, with matrices that are large enough.
    unsafe { call.natively() }.unwrap();
}

#[test]
fn plain_loops_agree() {
    // SAFETY: as in `natively`.
    agrees_with_native_threads(|call| unsafe { plain::compute(call) });
}

#[test]
fn the_smallest_parts_agree() {
    fn in_parts(call: &Call) {
        match call.is_gemm() || call.depth() == 0 || call.longest() == 1 {
            true => natively(call),
            false => call.parts().iter().for_each(in_parts),
        }
    }
    agrees_with_native_threads(in_parts);
}

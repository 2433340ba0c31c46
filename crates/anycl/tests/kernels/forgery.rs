//! The functions behind the macro are safe to call in ways that it never would.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anycl::__private::{Argument, Open, Tracer, Val};
use anycl::{Call, ErrorKind, Input};
use anycl_testkit::Driver;

use crate::open;

type Define = fn(&Tracer) -> Val<u64>;
type Words = &'static [u64];

/// A call whose host copy never fails.
fn forge<const N: usize>(define: Define, arguments: [Argument<'_>; N]) -> Call<'_, u64> {
    Open.bind::<usize, _>("forged", false, define, |_, _| Ok(()), arguments)
}

fn reads_words(t: &Tracer) -> Val<u64> {
    let (i, words) = (t.parameter(), t.parameter::<Words>());
    t.index(words, i)
}

#[test]
fn no_forged_kernel_reads_out_of_bounds() {
    thread_local!(static KEPT: Cell<Option<Val<usize>>> = const { Cell::new(None) });
    fn uses_a_counter_after_its_loop(t: &Tracer) -> Val<u64> {
        let (i, words) = (t.parameter(), t.parameter::<Words>());
        let _: Val<()> = t.range([i, t.len(words)], false, |_, k| {
            (KEPT.set(Some(k)), t.nothing()).1
        });
        t.index(words, KEPT.get().unwrap())
    }
    fn reads_a_slice_that_is_not_there(t: &Tracer) -> Val<u64> {
        let i = t.parameter();
        t.index(t.nothing::<Words>(), i)
    }
    fn returns_its_own_array(t: &Tracer) -> Val<u64> {
        fn lend(t: &Tracer) -> Val<Words> {
            t.as_slice(t.repeated(|| [0; 8], t.constant(1u64)))
        }
        let i = t.parameter();
        t.index(t.call(lend, &[]), i)
    }
    fn changes_its_index(t: &Tracer) -> Val<u64> {
        let (i, words) = (t.parameter(), t.parameter::<Words>());
        let _: Val<()> = t.set(i, t.constant(99usize));
        t.index(words, i)
    }
    fn recurses(t: &Tracer) -> Val<u64> {
        t.call(recurses, &[t.parameter::<usize>().untyped()])
    }

    Driver::Oclgrind.run(|| {
        let engine = open("0");
        let bytes = Open.slice(Input::<u8>::from(&[0; 8]));
        let words = || Open.slice(Input::<u64>::from(&[0; 2]));
        let kind = |call| engine.map(0..8, call).err().map(|error| error.kind());
        for (call, expected) in [
            (forge(reads_words, [words()]), ErrorKind::Fault),
            (forge(reads_a_slice_that_is_not_there, []), ErrorKind::Fault),
            (
                forge(uses_a_counter_after_its_loop, [words()]),
                ErrorKind::Driver,
            ),
            (forge(returns_its_own_array, []), ErrorKind::Unsupported),
            (
                forge(reads_words, [Open.value::<Words>(&[1])]),
                ErrorKind::InvalidArgument,
            ),
        ] {
            assert_eq!(kind(call), Some(expected));
        }
        for call in [
            forge(reads_words, [bytes]),
            forge(reads_words, [Open.value(1u64), Open.value(9usize)]),
            forge(changes_its_index, [words()]),
            forge(recurses, []),
        ] {
            assert!(catch_unwind(AssertUnwindSafe(|| kind(call))).is_err());
        }
    });
}

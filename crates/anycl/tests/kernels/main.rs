//! Functions marked `#[kernel]`, on real drivers and on native threads.
#![cfg(target_os = "linux")]

#[macro_use]
mod table;

mod compiler;
mod composites;
mod engine;
mod fallback;
mod faults;
mod floats;
mod folding;
mod forgery;
mod integers;
mod language;
mod promotion;
mod proofs;
mod queued;
mod reductions;
mod sizes;

use anycl::Engine;
use anycl_testkit::Driver;

const ALL: usize = usize::MAX;

/// The engine on what `device` names.
fn open(device: &str) -> Engine {
    Engine::builder().device(device).build().unwrap()
}

/// A module of tests for each place. `$on` runs a check there, with nothing to fall back on.
macro_rules! suites {
    ($($(#[$mark:meta])* $place:ident: $on:expr, $tests:tt)*) => {$(
        suites!(@one [$(#[$mark])*] $place $on, $tests);
    )*};
    (@one $marks:tt $place:ident $on:expr, {$($name:ident: $check:expr;)*}) => {
        mod $place {
            $(suites!(@test $marks $name $on, $check);)*
        }
    };
    (@test [$($mark:tt)*] $name:ident $on:expr, $check:expr) => {
        #[test]
        $($mark)*
        fn $name() {
            use super::*;
            $on.check($check);
        }
    };
}

enum On {
    Driver(Driver),
    Device(&'static str),
}

impl On {
    fn check(self, check: impl FnOnce(&Engine)) {
        match self {
            Self::Driver(driver) => driver.run(|| check(&open("0"))),
            Self::Device(device) => check(&open(device)),
        }
    }
}

/// The whole suite, for devices that are fast enough.
macro_rules! whole_suites {
    ($($(#[$mark:meta])* $place:ident: $on:expr, { $($more:tt)* })*) => {
        suites! {$(
            $(#[$mark])* $place: $on, {
                integers: |engine| integers::check(engine, ALL);
                single: |engine| floats::single::check(engine, ALL);
                double: |engine| floats::double::check(engine, ALL);
                halves: |engine| floats::check_halves(engine, 1);
                zeros: folding::check_zeros;
                promotion: promotion::check;
                language: language::check;
                faults: faults::check;
                reductions: |engine| reductions::check(engine, true);
                widening: sizes::check_widening;
                rows: |engine| sizes::check_rows(engine, 3000);
                buffers: engine::check;
                composites: |engine| composites::check(engine, 400);
                approximate: composites::check_approximate;
                queued: |engine| queued::check(engine, 70_001);
                queued_widening: queued::check_widening;
                proofs: |engine| proofs::check(engine, 300);
                $($more)*
            }
        )*}
    };
}

whole_suites! {
    native: On::Device("native"), {
        extremes: folding::check_extremes;
        long_sums: reductions::check_long_sums;
    }
    pocl: On::Driver(Driver::Pocl), {
        spans: reductions::check_spans;
        long_sums: reductions::check_long_sums;
        extremes: folding::check_extremes;
    }
    old: On::Driver(Driver::Mask), {}
    #[ignore = "needs a GPU; scripts/gpu-check runs it"]
    gpu: On::Device("gpu"), { spans: reductions::check_spans; }
}

suites! {
    oclgrind: On::Driver(Driver::Oclgrind), {
        single: |engine| floats::single::check(engine, 10);
        halves: |engine| floats::check_halves(engine, 997);
        language: language::check;
        faults: faults::check;
        reductions: |engine| reductions::check(engine, false);
        composites: |engine| composites::check(engine, 12);
        queued: |engine| queued::check(engine, 4200);
        proofs: |engine| proofs::check(engine, 40);
        serial: |_| engine::check_serial();
    }
    rusticl: On::Driver(Driver::Rusticl), {
        integers: |engine| integers::check(engine, 40);
        zeros: folding::check_zeros;
        promotion: promotion::check;
        halves: |engine| floats::check_halves(engine, 1);
        language: language::check;
        faults: faults::check;
        reductions: |engine| reductions::check(engine, true);
        rows: |engine| sizes::check_rows(engine, 300);
        composites: |engine| composites::check(engine, 40);
        queued: |engine| queued::check(engine, 4200);
    }
    clover: On::Driver(Driver::Clover), {
        zeros: folding::check_zeros;
        promotion: promotion::check;
        halves: |engine| floats::check_halves(engine, 97);
        language: language::check;
        faults: faults::check;
        reductions: |engine| reductions::check(engine, false);
        composites: |engine| composites::check(engine, 40);
        queued: |engine| queued::check(engine, 4200);
    }
}

//! Tables of expressions. A table is one kernel, so it costs one build.

use anycl::{Call, Engine};

/// One expression of `a` and `b`, with all three given by their bits.
pub struct Row {
    pub text: &'static str,
    /// The expression in plain Rust, which the macro has not seen.
    pub plain: fn(u64, u64) -> u64,
}

/// Defines a module with the kernel `evaluate` and its `ROWS`. `$read` makes an operand of `bits`,
/// and `$write` makes bits of `result`. Where plain Rust needs other words, they follow `=>`.
macro_rules! table {
    (
        $name:ident, |$bits:ident| $read:expr, |$result:ident| $write:expr,
        |$a:ident, $b:ident| $($row:expr $(=> $plain:expr)?;)*
    ) => {
        pub mod $name {
            #[allow(unused_imports)]
            use super::*;

            #[anycl::kernel]
            #[allow(unused_assignments)]
            pub fn evaluate(row: u32, a: u64, b: u64) -> u64 {
                let $a = { let $bits = a; $read };
                let $b = { let $bits = b; $read };
                // Mesa would nest whatever follows a `return`.
                let mut out = 0;
                let mut n = 0;
                $(
                    if row == n {
                        let $result = $row;
                        out = $write;
                    }
                    n += 1;
                )*
                out
            }

            #[allow(unused_variables, clippy::all)]
            pub const ROWS: &[$crate::table::Row] = &[$($crate::table::Row {
                text: concat!(stringify!($name), ": ", stringify!($row)),
                plain: |a, b| {
                    let [$a, $b] = [a, b].map(|$bits| $read);
                    let $result = last!($row $(, $plain)?);
                    $write
                },
            }),*];
        }
    };
}

/// Defines the items with `#[kernel]` on each function, and again without it in `plain`.
macro_rules! twice {
    ($($function:item)*) => {
        pub mod marked {
            use super::*;
            $(#[anycl::kernel] #[allow(unused_assignments, clippy::all)] $function)*
        }
        #[allow(unused_assignments, clippy::all)]
        mod plain {
            use super::*;
            $($function)*
        }
    };
}

macro_rules! last {
    ($only:expr) => {
        $only
    };
    ($first:expr, $last:expr) => {
        $last
    };
}

/// Defines the kernel `$name` over cases of four numbers (table, row, a, b), and `$rows`.
macro_rules! tables {
    ($name:ident, $rows:ident: $($table:ident)*) => {
        #[anycl::kernel]
        #[allow(unused_assignments)]
        pub fn $name(i: usize, cases: &[u64]) -> u64 {
            let mut n = 0;
            $(
                if cases[4 * i] == n {
                    return $table::evaluate(cases[4 * i + 1] as u32, cases[4 * i + 2], cases[4 * i + 3]);
                }
                n += 1;
            )*
            0
        }

        const $rows: &[&[$crate::table::Row]] = &[$($table::ROWS),*];
    };
}

/// Every row of every table, with each pair of operands that `operands` gives for its table.
pub fn cases(tables: &[&[Row]], mut operands: impl FnMut(usize) -> Vec<[u64; 2]>) -> Vec<u64> {
    let mut cases = Vec::new();
    for (table, rows) in tables.iter().enumerate() {
        for [a, b] in operands(table) {
            cases.extend((0..rows.len() as u64).flat_map(|row| [table as u64, row, a, b]));
        }
    }
    cases
}

/// Every pair of `values`, or about `most` of them that a fixed seed picks.
pub fn pairs(values: &[u64], most: usize) -> Vec<[u64; 2]> {
    let mut all = Vec::from_iter(
        values
            .iter()
            .flat_map(|&a| values.iter().map(move |&b| [a, b])),
    );
    fastrand::Rng::with_seed(5).shuffle(&mut all);
    all.truncate(most);
    all
}

/// Runs the cases, and panics with the first failure of each row whose results do not `agree`:
/// that takes the row, the result and the expected one.
pub fn compare(
    engine: &Engine,
    call: Call<'_, u64>,
    tables: &[&[Row]],
    cases: &[u64],
    agree: impl Fn(&Row, u64, u64) -> bool,
) {
    let results = engine.map(0..cases.len() / 4, call).unwrap();
    assert_eq!(engine.fallbacks(), [""; 0]);
    let mut wrong = std::collections::BTreeMap::new();
    for (case, result) in cases.chunks(4).zip(results.to_vec().unwrap()) {
        let (row, a, b) = (
            &tables[case[0] as usize][case[1] as usize],
            case[2],
            case[3],
        );
        let expected = (row.plain)(a, b);
        if !agree(row, result, expected) {
            let example = format!("a = {a:#x}, b = {b:#x} gives {result:#x}, not {expected:#x}");
            wrong.entry(row.text).or_insert((0, example)).0 += 1;
        }
    }
    let lines = wrong
        .iter()
        .map(|(row, (count, first))| format!("{row}: {count} wrong; {first}"));
    assert!(
        wrong.is_empty(),
        "{engine:?}\n{}",
        Vec::from_iter(lines).join("\n")
    );
}

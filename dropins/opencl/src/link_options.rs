//! The compiler options with which separately compiled units are built as one program.

use anycl_source::Options;

use crate::building::{ARGUMENT_INFO, UNIFORM_GROUPS};

const FAST_MATHS: &str = "-cl-fast-relaxed-math";

/// The options that allow a compiler to be less exact, and that a linker takes too.
pub const MATHS: [&str; 7] = [
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    FAST_MATHS,
    "-cl-no-subgroup-ifp",
];

/// Other options without which a unit still behaves as it must. [`anycl_source::link`] writes the
/// last into the unit's text.
const DISPENSABLE: [&str; 5] = [
    "-cl-mad-enable",
    "-cl-strict-aliasing",
    "-Werror",
    UNIFORM_GROUPS,
    "-cl-single-precision-constant",
];

/// Options that do no harm to a unit that did not ask for them.
const HARMLESS: [&str; 5] = [
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-opt-disable",
    "-g",
    "-w",
    ARGUMENT_INFO,
];

/// Reads a unit's options, and adds the macro that one of them defines.
pub fn of_unit(written: &str) -> anycl_source::Result<Options> {
    let mut options = Options::parse(written)?;
    if options.has(FAST_MATHS) {
        (options.defines).push(("__FAST_RELAXED_MATH__".into(), "1".into()));
    }
    Ok(options)
}

/// Options under which every unit behaves as it would with its own. The error is for the log.
pub fn merge(units: &[&Options]) -> Result<Options, String> {
    let mut merged = Options::default();
    // A unit that names no version may be OpenCL C 1.2, which can hold the older ones.
    let versions = || units.iter().map(|unit| unit.c_version);
    let all_named = versions().all(|version| version.is_some());
    merged.c_version = (versions().max().flatten()).filter(|&it| all_named || it >= (1, 2));
    for (number, unit) in units.iter().enumerate() {
        for option in &unit.other {
            let is_in = |list: &[&str]| list.contains(&option.as_str());
            if units.iter().all(|unit| unit.has(option)) {
                // A vendor's option may come several times, so the first unit's are kept in order.
                merged.other.extend((number == 0).then(|| option.clone()));
            } else if is_in(&HARMLESS) {
                merged
                    .other
                    .extend((!merged.has(option)).then(|| option.clone()));
            } else if !is_in(&MATHS) && !is_in(&DISPENSABLE) {
                return Err(format!(
                    "only some objects were compiled with {option}. This driver has no linker, so \
                     they are built together: give that option to all of them or to none"
                ));
            }
        }
    }
    Ok(merged)
}

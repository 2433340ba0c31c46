//! Statements that leave a variable as it is, but hide it from a compiler that would misuse it.

use crate::types::Type;

/// Launches have one dimension, so this is 0, but the compiler cannot know.
pub(super) const ZERO: &str = "get_group_id(1)";

/// Hides that an `int` came from a narrower type.
pub(super) fn promoted(name: &str) -> String {
    format!("{name} += (int){ZERO}; ")
}

/// Hides a float.
pub(super) fn float(name: &str, ty: Type) -> String {
    let bits = format!("as_{0}({name}) + ({0}){ZERO}", ty.unsigned());
    format!("{name} = {}; ", ty.reinterpret(&bits))
}

/// Hides a constant float that no `int` holds. The compiler decides the condition, so other values
/// cost nothing.
pub(super) fn beyond_int(name: &str, ty: Type) -> String {
    let (fits, hide) = (
        format!("{name} > -0x1p31f && {name} < 0x1p31f"),
        float(name, ty),
    );
    format!("if (__builtin_constant_p({name}) && !({fits})) {hide}")
}

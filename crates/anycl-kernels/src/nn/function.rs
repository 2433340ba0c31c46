//! The functions that an element-wise kernel can apply.

use crate::Curve;

/// The types that an element-wise kernel computes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// `f32`.
    Real,
    /// `i32`.
    Whole,
    /// `i64`.
    Long,
    /// `bool`.
    Truth,
}

/// Each row has a function's OpenCL C for each [`Kind`] of its last argument, in their order. An
/// empty text means that it takes no such argument. `$0` is the first argument.
macro_rules! functions {
    ($($name:ident $(-> $result:ident)? = [$($code:literal),*];)*) => {
        /// A function of one element of each of its arguments.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        pub enum Function {
            $($name,)*
            /// Takes an element, and the curve's two parameters, which must be scalars.
            Activate(Curve),
        }

        impl Function {
            fn row(self) -> (&'static [&'static str], Option<Kind>) {
                match self {
                    $(Self::$name => (&[$($code),*], None $(.or(Some(Kind::$result)))?),)*
                    Self::Activate(_) => (&["$curve($0, $1, $2)"], None),
                }
            }
        }
    };
}

functions! {
    Add = ["$0 + $1", "WRAP($0, +, $1)", "long_add($0, $1)"];
    Sub = ["$0 - $1", "WRAP($0, -, $1)", "long_add($0, long_neg($1))"];
    Mul = ["$0 * $1", "WRAP($0, *, $1)", "long_mul($0, $1)"];
    Div = ["$0 / $1"];
    Pow = ["pow($0, $1)"];
    Max = ["($0 > $1) | ($0 != $0) ? $0 : $1", "max($0, $1)", "long_less($0, $1) ? $1 : $0"];
    Min = ["($0 < $1) | ($0 != $0) ? $0 : $1", "min($0, $1)", "long_less($0, $1) ? $0 : $1"];
    Neg = ["-$0", "WRAP((whole_t)(0), -, $0)", "long_neg($0)"];
    Abs = ["fabs($0)", "$0 < 0 ? WRAP((whole_t)(0), -, $0) : $0", "(int)$0.y < 0 ? long_neg($0) : $0"];
    Sign = ["$0 != $0 ? $0 : sign($0)"];
    Sqrt = ["sqrt($0)"];
    Exp = ["EXP($0)"];
    Expm1 = ["expm1($0)"];
    Log = ["log($0)"];
    Softplus = ["fmax($0, 0.0f) + log1p(EXP(-fabs($0)))"];
    Sin = ["sin($0)"];
    Cos = ["cos($0)"];
    Tanh = ["tanh($0)"];
    Erf = ["erf($0)"];
    Floor = ["floor($0)"];
    Ceil = ["ceil($0)"];
    Round = ["rint($0)"];
    Equal -> Truth = ["$0 == $1", "$0 == $1", "long_equal($0, $1)", "$0 == $1"];
    Less -> Truth = ["$0 < $1", "$0 < $1", "long_less($0, $1)"];
    LessOrEqual -> Truth = ["$0 <= $1", "$0 <= $1", "!long_less($1, $0)"];
    IsNaN -> Truth = ["$0 != $0"];
    Not = ["", "", "", "$0 == 0"];
    And = ["", "", "", "$0 & $1"];
    Or = ["", "", "", "$0 | $1"];
    Xor = ["", "", "", "$0 ^ $1"];
    Where = ["$0 ? $1 : $2", "$0 ? $1 : $2", "$0 ? $1 : $2", "$0 ? $1 : $2"];
    ToReal -> Real = ["$0", "TO_REAL($0)", "long_to_real($0)", "TO_REAL($0 & 1)"];
    ToWhole -> Whole = ["TO_WHOLE($0)", "$0", "(int)$0.x", "$0 & 1"];
    ToLong -> Long = ["real_to_long($0)", "widen($0)", "$0", "widen($0 & 1)"];
    ToTruth -> Truth = ["$0 != 0.0f", "$0 != 0", "($0.x | $0.y) != 0", "$0"];
}

impl Function {
    /// The kind of its result, if its last argument may be of this kind.
    pub fn result(self, kind: Kind) -> Option<Kind> {
        self.code(kind).map(|_| self.row().1.unwrap_or(kind))
    }

    pub(super) fn code(self, kind: Kind) -> Option<&'static str> {
        self.row()
            .0
            .get(kind as usize)
            .copied()
            .filter(|code| !code.is_empty())
    }
}

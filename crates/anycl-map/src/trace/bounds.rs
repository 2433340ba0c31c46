//! Proves before a launch that checks cannot fail, so that the program can leave them out.
//!
//! The tracer notes how each integer follows from the index, the arguments and constants alone. The
//! host then computes the least and the greatest value of each over a box of indices. Conditions
//! are ignored, so the result holds on every path. An integer that depends on memory or on a
//! mutable variable has no [`Bound`], and whatever uses it keeps its checks.

use crate::types::Type;

/// The position of a [`Bound`] in its program's list.
pub(crate) type BoundId = usize;

/// The least and the greatest value.
pub(crate) type Interval = [i128; 2];

/// The operations whose results are followed. Each has an arm in [`operate`].
pub(super) const FOLLOWED: &str = "add sub mul neg abs min max clamp div rem rem_euclid div_ceil \
    saturating_add saturating_sub bitand count count_inclusive advance step";

/// Where an integer comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Bound {
    /// The index of a range.
    Index,
    /// The plane, the row or the column, by its position in that list.
    Coordinate(usize),
    /// The scalar with this number among all of the arguments. A slice counts as its length.
    Argument(usize, Type),
    Constant(i128),
    /// An operation whose result has this type.
    Operation(&'static str, Type, Vec<BoundId>),
    /// The counter of a loop from the first to the second, and whether it reaches that.
    Counter(BoundId, BoundId, bool),
    /// The value of an `if`.
    Either(BoundId, BoundId),
    /// The check that an index is below a length.
    Below(BoundId, BoundId),
    /// A comparison, which is 1 if it is true. Where its outcome is the same all over a box, the
    /// program for that box is given the outcome.
    Test(&'static str, BoundId, BoundId),
}

impl Bound {
    /// Whether it differs between indices, given whether each earlier one does.
    pub fn varies(&self, earlier: &[bool]) -> bool {
        match *self {
            Self::Index | Self::Coordinate(_) => true,
            Self::Argument(..) | Self::Constant(_) => false,
            Self::Operation(_, _, ref operands) => operands.iter().any(|&it| earlier[it]),
            Self::Counter(a, b, _)
            | Self::Either(a, b)
            | Self::Below(a, b)
            | Self::Test(_, a, b) => earlier[a] || earlier[b],
        }
    }
}

/// The values that a launch gives to a program's bounds.
pub(crate) struct Inputs<'a> {
    pub index: Interval,
    pub coordinates: [Interval; 3],
    pub arguments: &'a [u64],
    pub narrow: bool,
}

/// The values of each bound, or `None` if a check that has bounds may fail.
pub(crate) fn evaluate(bounds: &[Bound], inputs: &Inputs<'_>) -> Option<Vec<Interval>> {
    let mut known: Vec<Interval> = Vec::with_capacity(bounds.len());
    for bound in bounds {
        let interval = match *bound {
            Bound::Index => Some(inputs.index),
            Bound::Coordinate(axis) => Some(inputs.coordinates[axis]),
            Bound::Argument(at, ty) => Some([ty.integer(inputs.arguments[at]); 2]),
            Bound::Constant(value) => Some([value; 2]),
            Bound::Counter(start, end, inclusive) => {
                let [first, last] = [known[start][0], known[end][1] - i128::from(!inclusive)];
                Some([first, last.max(first)])
            }
            Bound::Either(a, b) => Some(hull([known[a], known[b]].as_flattened())),
            Bound::Below(at, len) => (known[at][1] < known[len][0]).then_some([0; 2]),
            Bound::Test(name, a, b) => Some(compare(name, known[a], known[b])),
            Bound::Operation(name, ty, ref operands) => {
                let operands = [0, 1, 2].map(|at| operands.get(at).map_or([0; 2], |&it| known[it]));
                operate(name, ty, operands).and_then(|exact| fit(name, ty, exact, inputs.narrow))
            }
        };
        known.push(interval?);
    }
    Some(known)
}

fn compare(name: &str, a: Interval, b: Interval) -> Interval {
    let negated = |[always, ever]: Interval| [1 - ever, 1 - always];
    match name {
        "lt" => [a[1] < b[0], a[0] < b[1]].map(i128::from),
        "eq" => [a[0] == b[1] && a[1] == b[0], a[0] <= b[1] && b[0] <= a[1]].map(i128::from),
        "gt" => compare("lt", b, a),
        "ge" => negated(compare("lt", a, b)),
        "le" => negated(compare("lt", b, a)),
        _ => negated(compare("eq", a, b)),
    }
}

fn hull(values: &[i128]) -> Interval {
    let widen = |[low, high]: Interval, &value: &i128| [low.min(value), high.max(value)];
    values.iter().fold([i128::MAX, i128::MIN], widen)
}

fn limits(ty: Type) -> Interval {
    <[u64; 2]>::from(ty.limits()).map(|bits| ty.integer(bits))
}

/// The results in exact arithmetic, or `None` if the operation may fail.
fn operate(name: &str, ty: Type, [a, b, c]: [Interval; 3]) -> Option<Interval> {
    // The extremes of these operations lie at the corners.
    let corners = |f: &dyn Fn(i128, i128) -> i128| {
        hull(&[f(a[0], b[0]), f(a[0], b[1]), f(a[1], b[0]), f(a[1], b[1])])
    };
    let saturated = |x: i128| x.clamp(limits(ty)[0], limits(ty)[1]);
    Some(match name {
        "as" => a,
        "add" | "advance" => corners(&|a, b| a + b),
        "sub" => corners(&|a, b| a - b),
        "mul" => corners(&i128::saturating_mul),
        "min" => corners(&i128::min),
        "max" => corners(&i128::max),
        "saturating_add" => corners(&|a, b| saturated(a + b)),
        "saturating_sub" => corners(&|a, b| saturated(a - b)),
        "count" => corners(&|a, b| (b - a).max(0)),
        "count_inclusive" => corners(&|a, b| (b - a + 1).max(0)),
        "neg" => [-a[1], -a[0]],
        "abs" => [0, a[1].max(-a[0])],
        "bitand" if a[0] >= 0 && b[0] >= 0 => [0, a[1].min(b[1])],
        "bitand" => limits(ty),
        "clamp" if b[1] <= c[0] => [0, 1].map(|end| a[end].max(b[end]).min(c[end])),
        "step" if a[0] > 0 => a,
        "div" if b[0] > 0 => corners(&|a, b| a / b),
        "div_ceil" if b[0] > 0 => corners(&|a, b| (a + b - 1) / b),
        "rem" if b[0] > 0 => [a[0].clamp(1 - b[1], 0), a[1].clamp(0, b[1] - 1)],
        "rem_euclid" if b[0] > 0 => [0, b[1] - 1],
        _ => return None,
    })
}

/// The same in a type. A result that is too large wraps to any value, unless that is a fault.
fn fit(name: &str, ty: Type, [low, high]: Interval, narrow: bool) -> Option<Interval> {
    let (narrow, [mut min, mut max]) = (narrow && ty.is_size(), limits(ty));
    if narrow {
        (min, max) = (min.max(i32::MIN.into()), i32::MAX.into());
    }
    match min <= low && high <= max {
        true => Some([low, high]),
        false => (!narrow && !name.starts_with("count")).then_some([min, max]),
    }
}

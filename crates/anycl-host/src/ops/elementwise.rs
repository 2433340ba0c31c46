//! Operators that compute each element from the same element of their inputs.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, SQRT_2};

use anycl_core::ElementType::{self, Bool, F32, I32};
use anycl_core::{Result, bf16, f16};
use anycl_graph::Array;

use crate::call::{Call, missing};
use crate::numbers::{self, Fold, Wide, cast, map, widened};
use crate::operator::Kernel::{Many, One};
use crate::operator::{ANY, Operator, op};
use crate::stretch::{Lowered, Setting};
use crate::{copy, shape, unsupported};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("Abs", 1, "", One(|c| unary(c, f64::abs, i128::abs))).rten(lower),
    op("Neg", 1, "", One(|c| unary(c, |x| -x, |x| -x))).rten(lower),
    op("Sign", 1, "", One(|c| unary(c, |x| if x == 0.0 { 0.0 } else { x.signum() }, i128::signum))),
    op("Relu", 1, "", One(|c| unary(c, |x| x.fold(Fold::Max, 0.0), |x| x.max(0))))
        .rten(|c| Ok(lower(c)?.map(Lowered::needs_finite))),
    op("Acos", 1, "", One(|c| real(c, &f64::acos))),
    op("Acosh", 1, "", One(|c| real(c, &libm::acosh))),
    op("Asin", 1, "", One(|c| real(c, &f64::asin))),
    op("Asinh", 1, "", One(|c| real(c, &libm::asinh))),
    op("Atan", 1, "", One(|c| real(c, &f64::atan))),
    op("Atanh", 1, "", One(|c| real(c, &libm::atanh))),
    op("Ceil", 1, "", One(|c| real(c, &f64::ceil))),
    op("Cos", 1, "", One(|c| real(c, &f64::cos))).rten(lower),
    op("Cosh", 1, "", One(|c| real(c, &f64::cosh))),
    op("Erf", 1, "", One(|c| real(c, &libm::erf))).rten(lower),
    op("Exp", 1, "", One(|c| real(c, &f64::exp))).rten(lower),
    op("Expm1", 1, "", One(|c| real(c, &f64::exp_m1))),
    op("Floor", 1, "", One(|c| real(c, &f64::floor))),
    op("Log", 1, "", One(|c| real(c, &f64::ln))).rten(lower),
    op("Log1p", 1, "", One(|c| real(c, &f64::ln_1p))),
    op("Reciprocal", 1, "", One(|c| real(c, &f64::recip))).rten(lower),
    op("Round", 1, "", One(|c| real(c, &f64::round_ties_even))),
    op("Sin", 1, "", One(|c| real(c, &f64::sin))).rten(lower),
    op("Sinh", 1, "", One(|c| real(c, &f64::sinh))),
    op("Sqrt", 1, "", One(|c| real(c, &f64::sqrt))).rten(lower),
    op("Tan", 1, "", One(|c| real(c, &f64::tan))),

    // Activations.
    op("Celu", 1, "alpha", One(activate)),
    op("Elu", 1, "alpha", One(activate)).rten(lower),
    op("Gelu", 1, "approximate", One(activate)).rten(lower_gelu),
    op("HardSigmoid", 1, "alpha beta", One(activate)).rten(lower),
    op("HardSwish", 1, "", One(activate)).rten(lower),
    op("LeakyRelu", 1, "alpha", One(activate)).rten(lower),
    op("Mish", 1, "", One(activate)),
    op("Selu", 1, "alpha gamma", One(activate)),
    op("Shrink", 1, "bias lambd", One(activate)),
    op("Sigmoid", 1, "", One(activate)).rten(lower),
    op("Softplus", 1, "", One(activate)).rten(lower),
    op("Softsign", 1, "", One(activate)),
    op("Swish", 1, "alpha", One(activate)),
    op("Tanh", 1, "", One(activate)).rten(lower),
    op("ThresholdedRelu", 1, "alpha", One(activate)),
    op("GeGLU", 2, "approximate", One(gated)),
    op("SwiGLU", 2, "alpha", One(gated)),
    op("PRelu", 2, "", One(prelu)).rten(lower),
    op("Clip", 3, "min max", One(clip)).rten(lower_clip),

    op("Add", 2, "", One(|c| binary(c, |a, b| a + b, |a, b| a + b))).rten(lower),
    op("Sub", 2, "", One(|c| binary(c, |a, b| a - b, |a, b| a - b))).rten(lower),
    op("Mul", 2, "", One(|c| binary(c, |a, b| a * b, i128::wrapping_mul))).rten(lower),
    op("Div", 2, "", One(|c| divide(c, |a, b| a / b, |a, b| a / b))).rten(lower_div),
    op("Mod", 2, "fmod", One(modulo)),
    op("Pow", 2, "", One(pow)).rten(lower),
    op("Max", ANY, "", One(|c| variadic(c, Fold::Max, c.element(0)?))),
    op("Min", ANY, "", One(|c| variadic(c, Fold::Min, c.element(0)?))),
    op("Sum", ANY, "", One(|c| variadic(c, Fold::Add, c.element(0)?)))
        .rten(|c| Ok(lower(c)?.filter(|_| c.inputs.len() == 2).map(|it| it.becomes("Add", 2)))),
    op("Mean", ANY, "", One(mean)),

    op("Equal", 2, "", One(|c| compare(c, [Equal, Equal]))),
    op("Greater", 2, "", One(|c| compare(c, [Greater, Greater]))),
    op("GreaterOrEqual", 2, "", One(|c| compare(c, [Greater, Equal]))),
    op("Less", 2, "", One(|c| compare(c, [Less, Less]))),
    op("LessOrEqual", 2, "", One(|c| compare(c, [Less, Equal]))),
    op("IsInf", 1, "detect_negative detect_positive", One(is_inf)),
    op("IsNaN", 1, "", One(|c| map(Bool, [c.floats(0)?], |[x]: [f64; 1]| x.is_nan().into())))
        .rten(|c| Ok(lower(c)?.map(|it| it.gives(Bool)))),
    op("Where", 3, "", One(|c| select(c.array(0)?, c.array(1)?, c.like(2, 1)?))).rten(lower_where),

    op("And", 2, "", One(|c| bitwise(c, true, 1, &|a, b| a & b))),
    op("Or", 2, "", One(|c| bitwise(c, true, 1, &|a, b| a | b))),
    op("Xor", 2, "", One(|c| bitwise(c, true, 1, &|a, b| a ^ b))),
    op("Not", 1, "", One(|c| bitwise(c, true, 0, &|a, _| a ^ 1))),
    op("BitwiseAnd", 2, "", One(|c| bitwise(c, false, 1, &|a, b| a & b))),
    op("BitwiseOr", 2, "", One(|c| bitwise(c, false, 1, &|a, b| a | b))),
    op("BitwiseXor", 2, "", One(|c| bitwise(c, false, 1, &|a, b| a ^ b))),
    op("BitwiseNot", 1, "", One(|c| bitwise(c, false, 0, &|a, _| !a))),
    op("BitShift", 2, "direction", One(shift)),

    // `saturate` and `round_mode` concern only the 8-bit floats, which arrays do not hold.
    op("Cast", 1, "to saturate round_mode", One(|c| cast(c.array(0)?, target(c)?))).rten(lower_cast),
    op("CastLike", 2, "saturate round_mode", One(|c| cast(c.array(0)?, c.element(1)?))),
    op("BitCast", 1, "to", One(|c| {
        Array::from_bytes(target(c)?, c.shape(0)?, c.array(0)?.bytes().to_vec())
    })),
    op("Dropout", 3, "ratio seed", Many(dropout)),
];

fn real(call: Call, each: &dyn Fn(f64) -> f64) -> Result<Array> {
    map(call.element(0)?, [call.floats(0)?], |[x]| each(x))
}

fn unary(call: Call, float: fn(f64) -> f64, integer: fn(i128) -> i128) -> Result<Array> {
    match call.element(0)? {
        element if element.is_float() => real(call, &float),
        element => map(element, [call.array(0)?], |[x]| integer(x)),
    }
}

fn binary(
    call: Call,
    float: fn(f64, f64) -> f64,
    integer: fn(i128, i128) -> i128,
) -> Result<Array> {
    let inputs = [call.array(0)?, call.like(1, 0)?];
    match call.element(0)? {
        element if element.is_float() => map(element, inputs, |[a, b]| float(a, b)),
        element => map(element, inputs, |[a, b]| integer(a, b)),
    }
}

/// The activation function of this name. `parameter` gives its settings, from their names and
/// defaults, in the order in which recurrent operators list them.
pub fn activation(
    name: &str,
    parameter: &mut dyn FnMut(&str, f32) -> Result<f64>,
) -> Result<Box<dyn Fn(f64) -> f64>> {
    let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
    let softplus = |x: f64| x.max(0.0) + (-x.abs()).exp().ln_1p();
    macro_rules! functions {
        ($($name:literal($x:ident $(, $setting:ident = $default:expr)*) => $value:expr,)*) => {
            $(if name.eq_ignore_ascii_case($name) {
                $(let $setting = parameter(stringify!($setting), $default)?;)*
                return Ok(Box::new(move |$x: f64| $value));
            })*
        };
    }
    functions! {
        "Affine"(x, alpha = 1.0, beta = 0.0) => alpha * x + beta,
        "Celu"(x, alpha = 1.0) => if x > 0.0 { x } else { alpha * (x / alpha).exp_m1() },
        "Elu"(x, alpha = 1.0) => if x > 0.0 { x } else { alpha * x.exp_m1() },
        "Gelu"(x) => 0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2),
        "GeluTanh"(x) => x * sigmoid(2.0 * FRAC_2_PI.sqrt() * (x + 0.044715 * x * x * x)),
        "HardSigmoid"(x, alpha = 0.2, beta = 0.5) => (alpha * x + beta).clamp(0.0, 1.0),
        "HardSwish"(x) => x * (x / 6.0 + 0.5).clamp(0.0, 1.0),
        "LeakyRelu"(x, alpha = 0.01) => if x < 0.0 { alpha * x } else { x },
        "Mish"(x) => x * softplus(x).tanh(),
        "Relu"(x) => x.fold(Fold::Max, 0.0),
        "ScaledTanh"(x, alpha = 1.0, beta = 1.0) => alpha * (beta * x).tanh(),
        "Selu"(x, alpha = 1.673_263_2, gamma = 1.050_701) =>
            gamma * if x > 0.0 { x } else { alpha * x.exp_m1() },
        "Shrink"(x, bias = 0.0, lambd = 0.5) =>
            if x < -lambd { x + bias } else if x > lambd { x - bias } else { 0.0 },
        "Sigmoid"(x) => sigmoid(x),
        "Softplus"(x) => softplus(x),
        "Softsign"(x) => x / (1.0 + x.abs()),
        "Swish"(x, alpha = 1.0) => x * sigmoid(alpha * x),
        "Tanh"(x) => x.tanh(),
        "ThresholdedRelu"(x, alpha = 1.0) => if x > alpha { x } else { 0.0 },
    }
    Err(unsupported(format_args!("the activation {name:?}")))
}

fn own_activation(call: Call) -> Result<Box<dyn Fn(f64) -> f64>> {
    let name = match &*call.node.op {
        _ if call.choice("approximate", "none tanh")? == "tanh" => "GeluTanh",
        "GeGLU" => "Gelu",
        "SwiGLU" => "Swish",
        other => other,
    };
    activation(name, &mut |name, default| call.real(name, default))
}

fn activate(call: Call) -> Result<Array> {
    real(call, &own_activation(call)?)
}

fn gated(call: Call) -> Result<Array> {
    call.expect(1, call.shape(0)?)?;
    let (gate, inputs) = (own_activation(call)?, [call.floats(0)?, call.like(1, 0)?]);
    map(call.element(0)?, inputs, |[a, b]| gate(a) * b)
}

fn prelu(call: Call) -> Result<Array> {
    binary(
        call,
        |x, slope| if x < 0.0 { x * slope } else { x },
        |x, slope| if x < 0 { x * slope } else { x },
    )
}

fn clip(call: Call) -> Result<Array> {
    let (element, mut x) = (call.element(0)?, call.array(0)?.clone());
    let largest = match element {
        ElementType::F16 => f16::MAX.into(),
        ElementType::Bf16 => bf16::MAX.into(),
        F32 => f32::MAX.into(),
        _ => f64::MAX,
    };
    for (at, name, default, how) in [
        (1, "min", -largest, Fold::Max),
        (2, "max", largest, Fold::Min),
    ] {
        let default = call.node.float(name)?.map_or(default, f64::from);
        let bound = call.like_or(at, 0, default)?.reshape(&[])?;
        x = combine(element, &x, how, &bound)?;
    }
    Ok(x)
}

fn divide(
    call: Call,
    float: fn(f64, f64) -> f64,
    integer: fn(i128, i128) -> i128,
) -> Result<Array> {
    let element = call.element(1)?;
    if !element.is_float() && !call.array(0)?.is_empty() {
        let mut divisors = call.array(1)?.bytes().chunks_exact(element.bytes());
        let is_nonzero = |divisor: &[u8]| divisor.iter().any(|&byte| byte != 0);
        ensure!(divisors.all(is_nonzero), "it divides an integer by zero");
    }
    binary(call, float, integer)
}

fn modulo(call: Call) -> Result<Array> {
    if call.flag("fmod", false)? {
        return divide(call, |a, b| a % b, |a, b| a % b);
    }
    let float = |a: f64, b: f64| match a % b {
        0.0 => 0f64.copysign(b),
        rest if (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest,
    };
    divide(call, float, |a, b| (a % b + b) % b)
}

fn pow(call: Call) -> Result<Array> {
    let (element, inputs) = (call.element(0)?, [call.array(0)?, call.array(1)?]);
    if element.is_float() || call.element(1)?.is_float() {
        return map(element, inputs, |[a, b]: [f64; 2]| a.powf(b));
    }
    map(element, inputs, |[a, b]: [i128; 2]| {
        match u32::try_from(b) {
            Ok(b) => a.wrapping_pow(b),
            Err(_) if b < 0 && a.abs() != 1 => 0,
            Err(_) => {
                let high = a.wrapping_pow(1 << 16).wrapping_pow(1 << 16);
                a.wrapping_pow(b as u32)
                    .wrapping_mul(high.wrapping_pow((b >> 32) as u32))
            }
        }
    })
}

/// Combines two arrays that broadcast together into one of this type.
pub fn combine(element: ElementType, a: &Array, how: Fold, b: &Array) -> Result<Array> {
    widened!(element, W => map(element, [a, b], |[a, b]: [W; 2]| a.fold(how, b)))
}

fn variadic(call: Call, how: Fold, element: ElementType) -> Result<Array> {
    let next = |all, at| combine(element, &all, how, call.like(at, 0)?);
    (1..call.inputs.len()).try_fold(call.array(0)?.clone(), next)
}

fn mean(call: Call) -> Result<Array> {
    let (element, count) = (call.floats(0)?.element_type(), call.inputs.len() as f64);
    let sum = variadic(call, Fold::Add, ElementType::F64)?;
    map(element, [&sum], |[sum]: [f64; 1]| sum / count)
}

fn compare(call: Call, accepted: [Ordering; 2]) -> Result<Array> {
    let inputs = [call.array(0)?, call.like(1, 0)?];
    widened!(call.element(0)?, W => map(Bool, inputs, |[a, b]: [W; 2]| {
        a.partial_cmp(&b).is_some_and(|order| accepted.contains(&order)).into()
    }))
}

fn is_inf(call: Call) -> Result<Array> {
    let negative = call.flag("detect_negative", true)?;
    let positive = call.flag("detect_positive", true)?;
    map(Bool, [call.floats(0)?], |[x]: [f64; 1]| {
        (x.is_infinite() && if x < 0.0 { negative } else { positive }).into()
    })
}

/// The elements of `a` where the condition holds, and those of `b` elsewhere.
pub fn select(condition: &Array, a: &Array, b: &Array) -> Result<Array> {
    let (element, kind) = (a.element_type(), condition.element_type());
    ensure!(kind == Bool, "its condition holds {kind}, not bool");
    widened!(element, W => map(element, [condition, a, b], |[condition, a, b]: [W; 3]| {
        if condition == W::default() { b } else { a }
    }))
}

/// An operator on the bits of the first input and input `other`: truth values, or else integers.
fn bitwise(
    call: Call,
    logical: bool,
    other: usize,
    each: &dyn Fn(i128, i128) -> i128,
) -> Result<Array> {
    let (element, inputs) = (call.element(0)?, [call.array(0)?, call.like(other, 0)?]);
    ensure!(
        !element.is_float() && (element == Bool) == logical,
        "it does not take {element}"
    );
    map(element, inputs, |[a, b]| each(a, b))
}

fn shift(call: Call) -> Result<Array> {
    call.node
        .text("direction")?
        .ok_or_else(|| missing("direction"))?;
    let is_left = call.choice("direction", "LEFT RIGHT")? == "LEFT";
    bitwise(call, false, 1, &|a, b| {
        let b = if (0..64).contains(&b) { b } else { 64 };
        if is_left { a << b } else { a >> b }
    })
}

fn target(call: Call) -> Result<ElementType> {
    call.data_type("to")?.ok_or_else(|| missing("to"))
}

fn dropout(call: Call) -> Result<Vec<Array>> {
    if call.number(2)?.is_some_and(|training| training != 0.0) && call.number(1)? != Some(0.0) {
        return Err(unsupported("dropping values at random, for training,"));
    }
    let mut outputs = vec![call.array(0)?.clone()];
    if call.wants_from(1) {
        let element = if call.node.opset < 10 {
            call.element(0)?
        } else {
            Bool
        };
        outputs.push(copy::expand(
            &numbers::scalar(element, 1.0)?,
            call.shape(0)?,
        )?);
    }
    Ok(outputs)
}

fn lower(call: Call) -> Result<Option<Lowered>> {
    let widen = |shape: Vec<_>, at| shape::broadcast(&shape, call.shape(at)?);
    let shape = (0..call.inputs.len()).try_fold(Vec::new(), widen)?;
    // `rten` treats one element as a scalar, and so loses any axes that only that input has.
    let keeps_rank = |it: &[usize]| it.len() == shape.len() && shape::product(it) > 1;
    if !(0..call.inputs.len()).any(|at| call.shape(at).is_ok_and(keeps_rank)) {
        return Ok(None);
    }
    let mut lowered = Lowered::new(call, &shape)?;
    for name in ["alpha", "beta"] {
        if let Some(value) = call.node.float(name)? {
            lowered = lowered.float(name, value.into());
        }
    }
    Ok(Some(lowered))
}

fn lower_gelu(call: Call) -> Result<Option<Lowered>> {
    let kind = Setting::Text(call.choice("approximate", "none tanh")?);
    Ok(lower(call)?.map(|it| it.set("approximate", kind)))
}

fn lower_clip(call: Call) -> Result<Option<Lowered>> {
    let mut lowered = Lowered::new(call, call.shape(0)?)?.needs_finite();
    for (at, name) in [(1, "min"), (2, "max")] {
        if let Some(bound) = call.number(at)?.or(call.node.float(name)?.map(f64::from)) {
            lowered = lowered.input(at, numbers::scalar(call.element(0)?, bound)?);
        }
    }
    Ok(Some(lowered))
}

/// `rten` divides by a scalar through its reciprocal, so that 41 / 41 comes out below 1. It is given
/// a row of divisors instead, unless the reciprocal is exact or this is the start of a GELU.
fn lower_div(call: Call) -> Result<Option<Lowered>> {
    let lowered = lower(call)?;
    if shape::product(call.shape(1)?) != 1 {
        return Ok(lowered);
    }
    let divisor = call.like(1, 0)?.to_f64()?[0] as f32;
    if divisor == SQRT_2 as f32 || divisor.is_normal() && divisor.to_bits() << 9 == 0 {
        return Ok(lowered);
    }
    let shape = call.shape(0)?;
    let last = shape.iter().rposition(|&size| size > 1).unwrap_or(0);
    let row = copy::expand(&call.single(1)?, &shape[last..])?;
    Ok(lowered.map(|it| it.input(1, row)))
}

fn lower_where(call: Call) -> Result<Option<Lowered>> {
    let (element, is_valid) = (call.element(1)?, call.element(0)? == Bool);
    Ok(lower(call)?
        .filter(|_| is_valid)
        .map(|it| it.floats(1..3).gives(element)))
}

/// The cast that follows a product of integers, which `rten` merges with it.
fn lower_cast(call: Call) -> Result<Option<Lowered>> {
    let follows = call.is_pending(0) && (call.element(0)?, target(call)?) == (I32, F32);
    Ok(lower(call)?
        .filter(|_| follows)
        .map(|it| it.floats(0..0).int("to", 1).gives(F32)))
}

//! Operators that compute each element from the same element of their inputs.

use anycl_core::{ElementType, Result};
use anycl_nn::operators::{Activation, Curve, Function};

use super::Site;
use crate::code::Id;
use crate::refusal;

macro_rules! functions {
    ($($count:literal: $($name:ident)*;)*) => {
        /// The function that has an operator's name, and the number of its arguments.
        pub fn function(op: &str) -> Option<(Function, usize)> {
            match op {
                $($(stringify!($name) => Some((Function::$name, $count)),)*)*
                _ => None,
            }
        }
    };
}

functions! {
    1: Neg Abs Sign Sqrt Exp Log Softplus Sin Cos Tanh Erf Floor Ceil Round IsNaN Not;
    2: Add Sub Mul Div Equal Less LessOrEqual And Or Xor;
    3: Where;
}

pub fn simple(s: &mut Site) -> Result<Id> {
    let (function, count) = function(s.op()).expect("the table has it");
    let inputs = s.inputs(count)?;
    s.recognise(function, &inputs)
}

pub fn reversed(s: &mut Site, function: Function) -> Result<Id> {
    let inputs = [s.input(1)?, s.input(0)?];
    s.map(function, &inputs)
}

pub fn fold(s: &mut Site, function: Function) -> Result<Id> {
    let (mut total, count) = (s.input(0)?, s.node.inputs.len());
    for position in 1..count {
        let next = s.input(position)?;
        total = s.map(function, &[total, next])?;
    }
    match s.op() {
        "Mean" => s.with(Function::Div, total, count as f32),
        _ => Ok(total),
    }
}

pub fn activation(s: &mut Site) -> Result<Id> {
    let x = s.input(0)?;
    let (curve, parameters) = match s.op() {
        "Relu" => return s.activate(Activation::Relu, x),
        "LeakyRelu" => (Curve::LeakyRelu, [s.float("alpha", 0.01)?, 0.0]),
        "Sigmoid" => (Curve::Sigmoid, [0.0; 2]),
        "HardSigmoid" => (
            Curve::HardSigmoid,
            [s.float("alpha", 0.2)?, s.float("beta", 0.5)?],
        ),
        "HardSwish" => (Curve::HardSwish, [1.0 / 6.0, 0.5]),
        "Swish" => (Curve::Swish, [s.float("alpha", 1.0)?, 0.0]),
        _ => match s.text("approximate", "none")? {
            "none" => (Curve::Gelu, [0.0; 2]),
            "tanh" => (Curve::GeluTanh, [0.0; 2]),
            _ => return Err(refusal("its approximation is unknown")),
        },
    };
    s.activate(Activation::Curve(curve, parameters), x)
}

/// Activations that are built from several functions.
pub fn compound(s: &mut Site) -> Result<Id> {
    use Function::{Abs, Add, Div, Expm1, Less, Mul, Softplus, Tanh, Where};
    let x = s.input(0)?;
    let (zero, one) = (s.number(0.0, x)?, s.number(1.0, x)?);
    let is_negative = s.map(Less, &[x, zero])?;
    let exponential = |s: &mut Site, inner: f32, alpha: f32| {
        let scaled = s.with(Div, x, inner)?;
        let curve = s.map(Expm1, &[scaled])?;
        let below = s.with(Mul, curve, alpha)?;
        s.map(Where, &[is_negative, below, x])
    };
    match s.op() {
        "Reciprocal" => s.map(Div, &[one, x]),
        "Elu" | "Celu" => {
            let alpha = s.float("alpha", 1.0)?;
            exponential(s, if s.op() == "Elu" { 1.0 } else { alpha }, alpha)
        }
        "Selu" => {
            let (alpha, gamma) = (s.float("alpha", 1.673_263_2)?, s.float("gamma", 1.050_701)?);
            let elu = exponential(s, 1.0, alpha)?;
            s.with(Mul, elu, gamma)
        }
        "ThresholdedRelu" => {
            let alpha = s.float("alpha", 1.0)?;
            let threshold = s.number(alpha, x)?;
            let passes = s.map(Less, &[threshold, x])?;
            s.map(Where, &[passes, x, zero])
        }
        "Softsign" => {
            let size = s.map(Abs, &[x])?;
            let divisor = s.map(Add, &[size, one])?;
            s.map(Div, &[x, divisor])
        }
        "Mish" => {
            let soft = s.map(Softplus, &[x])?;
            let gate = s.map(Tanh, &[soft])?;
            s.map(Mul, &[x, gate])
        }
        _ => {
            let (slope, shape) = (s.input(1)?, s.shape(x));
            let slope = s.broadcast(slope, &shape)?;
            let below = s.map(Mul, &[x, slope])?;
            s.map(Where, &[is_negative, below, x])
        }
    }
}

pub fn clip(s: &mut Site) -> Result<Id> {
    let mut x = s.input(0)?;
    if s.node.opset < 11 {
        let bounds = [s.float("min", f32::MIN)?, s.float("max", f32::MAX)?];
        return s.activate(Activation::Curve(Curve::Clip, bounds), x);
    }
    let (low, high) = (s.optional(1)?, s.optional(2)?);
    require!(
        [low, high].iter().flatten().all(|&id| s[id].len() == 1),
        "its bounds are not scalars"
    );
    let value = |bound: Option<Id>, default| bound.map_or(Some(default), |id| s.value(id));
    if let (Some(low), Some(high), true) = (
        value(low, f32::MIN),
        value(high, f32::MAX),
        s[x].element.is_float(),
    ) {
        return s.activate(Activation::Curve(Curve::Clip, [low, high]), x);
    }
    for (function, bound) in [(Function::Max, low), (Function::Min, high)] {
        let Some(bound) = bound else { continue };
        let bound = s.reshape(bound, &[])?;
        x = s.map(function, &[x, bound])?;
    }
    Ok(x)
}

pub fn pow(s: &mut Site) -> Result<Id> {
    let x = s.floats(0, 0)?;
    let (power, element) = (s.input(1)?, s[x].element);
    match s
        .value(power)
        .filter(|_| s[power].len() == 1 && s.rank(power) <= s.rank(x))
    {
        Some(1.0) => Ok(x),
        Some(2.0) => s.map(Function::Mul, &[x, x]),
        Some(3.0) => {
            let square = s.map(Function::Mul, &[x, x])?;
            s.map(Function::Mul, &[square, x])
        }
        _ => {
            require!(
                element == ElementType::F32 || s[power].element == element,
                "its inputs' types differ"
            );
            let power = s.cast(power, element)?;
            s.map(Function::Pow, &[x, power])
        }
    }
}

pub fn cast(s: &mut Site) -> Result<Id> {
    // These two concern only types that the device does not have.
    s.attribute("saturate");
    s.attribute("round_mode");
    let x = s.input(0)?;
    let element = match s.op() {
        "CastLike" => {
            s.known(1)
                .ok_or_else(|| refusal("an input is missing"))?
                .signature(s)
                .0
        }
        _ => match s.int("to", 0)? {
            1 => ElementType::F32,
            6 => ElementType::I32,
            7 => ElementType::I64,
            9 => ElementType::Bool,
            10 => ElementType::F16,
            code => {
                return Err(refusal(format_args!(
                    "the device does not convert to ONNX's type {code}"
                )));
            }
        },
    };
    s.cast(x, element)
}

pub fn batch_norm(s: &mut Site) -> Result<Id> {
    s.attribute("momentum");
    require!(
        !s.flag("training_mode")? && s.int("spatial", 1)? == 1,
        "it is set up for training"
    );
    let (x, epsilon) = (s.floats(0, 2)?, s.float("epsilon", 1e-5)?);
    let [gain, bias, mean, variance] = [1, 2, 3, 4].map(|position| s.per_channel(position, x));
    let sum = s.with(Function::Add, variance?, epsilon)?;
    let deviation = s.map(Function::Sqrt, &[sum])?;
    let scale = s.map(Function::Div, &[gain?, deviation])?;
    let centred = s.map(Function::Sub, &[x, mean?])?;
    let scaled = s.map(Function::Mul, &[centred, scale])?;
    s.map(Function::Add, &[scaled, bias?])
}

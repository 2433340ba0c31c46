//! The losses of a classifier.

use anycl_core::Result;
use anycl_graph::{Array, Attribute};

use super::normalisation::LOG_SOFTMAX;
use crate::call::Call;
use crate::numbers::{load, scalar, store};
use crate::operator::Kernel::{Many, One};
use crate::operator::{Operator, op};
use crate::shape::{self, product};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("NegativeLogLikelihoodLoss", 3, "ignore_index reduction", One(|c| loss(c, c.floats(0)?))),
    op("SoftmaxCrossEntropyLoss", 3, "ignore_index reduction", Many(|c| {
        let logs = LOG_SOFTMAX.apply(&[c.floats(0)?], &[("axis", Attribute::Int(1))])?;
        Ok(vec![loss(c, &logs)?, logs])
    })),
];

/// The loss for these logarithms of probabilities.
fn loss(call: Call, logs: &Array) -> Result<Array> {
    let (shape, element) = (call.at_least(0, 2)?, logs.element_type());
    let (classes, inner) = (shape[1], product(&shape[2..]));
    call.expect(1, &[&shape[..1], &shape[2..]].concat())?;
    call.expect(2, &[classes])?;
    let (logs, ignored) = (load::<f64>(logs)?, call.node.int("ignore_index")?);
    let weights = call.optional(2)?.map(load::<f64>).transpose()?;
    let (mut losses, mut total) = (Vec::new(), 0.0);
    for (at, label) in call.array(1)?.integers()?.into_iter().enumerate() {
        if Some(label) == ignored {
            losses.push(0.0);
            continue;
        }
        let class = shape::index(label, classes)?;
        let weight = weights.as_ref().map_or(1.0, |weights| weights[class]);
        losses.push(-weight * logs[(at / inner * classes + class) * inner + at % inner]);
        total += weight;
    }
    match call.choice("reduction", "mean sum none")? {
        "mean" => scalar(element, losses.iter().sum::<f64>() / total),
        "sum" => scalar(element, losses.iter().sum()),
        _ => store(element, call.shape(1)?, &losses),
    }
}

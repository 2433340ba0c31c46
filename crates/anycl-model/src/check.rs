//! Compares a model on a device with the same model on the host.

use std::fmt;

use anycl_core::{Error, Result};
use anycl_graph::{Array, Graph, Name, Port};
use anycl_host::Program;
use foldhash::HashMap;

use crate::Value;
use crate::model::{Examination, Model, Runner};

/// The largest errors that pass in `f32` and in `f16`, as shares of the largest value.
const TOLERANCES: [f64; 2] = [1e-4, 2e-2];

/// The first node of a model whose result on a device differs from the host's.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The node's name. Where several nodes ran as one step, it is the last of them.
    pub node: String,
    /// Its operator.
    pub operator: String,
    /// The largest difference, as a share of the largest value. It is infinite if the shapes differ.
    pub error: f64,
    /// The largest that would have passed.
    pub tolerance: f64,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (node, operator) = (self.node.escape_debug(), self.operator.escape_debug());
        write!(
            f,
            "node `{node}` ({operator}) differs from the host by {:.1e} of its largest value, and {:.0e} is allowed",
            self.error, self.tolerance
        )
    }
}

fn error(found: &Array, expected: &Array) -> Result<f64> {
    if found.shape() != expected.shape() {
        return Ok(f64::INFINITY);
    }
    let (found, expected) = (found.to_f64()?, expected.to_f64()?);
    let largest = expected
        .iter()
        .filter(|it| it.is_finite())
        .fold(f64::MIN_POSITIVE, |top, it| top.max(it.abs()));
    let differences = found
        .iter()
        .zip(&expected)
        .filter(|(x, y)| x != y && !(x.is_nan() && y.is_nan()));
    Ok(differences
        .map(|(x, y)| ((x - y).abs() / largest).min(f64::INFINITY))
        .fold(0.0, f64::max))
}

impl Model {
    /// Runs this model and `reference`, which is the same file on an engine of native threads. If any
    /// output differs by more than 1e-4 of its largest value, or 2e-2 in `f16`, it gives the first
    /// node that does.
    pub fn check<N: AsRef<str>, V: Into<Value>>(
        &self,
        reference: &Self,
        inputs: impl IntoIterator<Item = (N, V)>,
    ) -> Result<Option<Difference>> {
        let (Runner::Host { graph, .. }, true) = (
            &reference.runner,
            reference.inputs() == self.inputs() && reference.outputs() == self.outputs(),
        ) else {
            return Err(Error::invalid(
                "the reference must be the same model, on an engine of native threads",
            ));
        };
        let inputs = self.accept(inputs)?;
        let [found, expected] = [self, reference]
            .map(|model| model.outputs_of(&inputs, false, None, |value| value.array()));
        let is_half = self.is_half
            || inputs
                .iter()
                .any(|it| it.signature().0.sum() != it.signature().0);
        let tolerance = TOLERANCES[usize::from(is_half)];
        let nodes = HashMap::from_iter(
            graph
                .nodes
                .iter()
                .flat_map(|node| node.outputs.iter().flatten().map(move |name| (name, node))),
        );
        let first = |values: &[(Name, Array)], expected: &[Array]| {
            for ((name, found), expected) in values.iter().zip(expected) {
                let error = error(found, expected)?;
                if error > tolerance {
                    let (node, operator) = nodes
                        .get(name)
                        .map_or((name.to_string(), "output".into()), |node| {
                            (node.name.clone(), node.op.clone())
                        });
                    return Ok(Some(Difference {
                        node,
                        operator,
                        error,
                        tolerance,
                    }));
                }
            }
            Ok::<_, Error>(None)
        };
        let outputs = Vec::from_iter(
            self.outputs()
                .iter()
                .map(|port| port.name.clone())
                .zip(found?.into_vec()),
        );
        let Some(last) = first(&outputs, &expected?)? else {
            return Ok(None);
        };

        let mut values = Vec::new();
        self.outputs_of(
            &inputs,
            false,
            Some(Examination::Values(&mut values)),
            |_| Ok(()),
        )?;
        values.retain(|(name, _)| nodes.contains_key(name));
        let outputs = values
            .iter()
            .map(|(name, _)| Port {
                name: name.clone(),
                element_type: None,
                shape: None,
            })
            .collect();
        let inputs = inputs
            .iter()
            .map(|value| value.array().map(Into::into))
            .collect::<Result<Vec<_>>>()?;
        let expected = Program::new(Graph {
            outputs,
            ..graph.clone()
        })?
        .run(&inputs)?;
        let expected = Vec::from_iter(expected.iter().map_while(|value| value.as_array().cloned()));
        Ok(first(&values, &expected)?.or(Some(last)))
    }
}

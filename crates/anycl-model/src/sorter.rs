//! Decides where each node of a stage runs: it is folded, lowered for the device, or left to the host.

use std::sync::Arc;

use anycl_core::{Error, Result};
use anycl_graph::{Array, Name, Node};
use anycl_host::{evaluate, is_deterministic};
use foldhash::{HashMap, HashSet};

use crate::code::{Code, Id, Op};
use crate::constant::Constant;
use crate::lower::{self, Known};
use crate::report::Place;
use crate::stage::{Live, Premise, Scope};

/// A plan is made for the values of an input that settings come from, if it is no larger than this.
const LARGEST_SETTING: usize = 64;

/// How far a value has come within one stage.
#[derive(Clone)]
pub enum State {
    Known(Known),
    /// It is there before the stage, and the device cannot read it, for this reason.
    Unreadable(String, Option<Vec<usize>>),
    /// The stage's host part computes it.
    FromHost,
    /// A later stage computes it.
    Later,
}

/// What is known of a stage, as its nodes are taken in order.
pub struct Sorter<'a> {
    pub constants: &'a HashMap<Name, Arc<Constant>>,
    /// The values that settings come from.
    pub settings: &'a HashSet<Name>,
    pub scope: &'a Scope,
    pub code: Code<'a>,
    pub values: HashMap<Name, State>,
    pub premises: Vec<(Name, Premise)>,
    pub inputs: Vec<Name>,
    pub names: HashMap<Id, Name>,
}

impl Sorter<'_> {
    fn state(&mut self, name: &Name) -> Result<State> {
        if let Some(state) = self.values.get(name) {
            return Ok(state.clone());
        }
        let constant =
            |constant: &Arc<Constant>| State::Known(Known::Constant(Arc::clone(constant)));
        let (state, premise) = match (self.constants.get(name), self.scope.get(name)) {
            (Some(known), _) | (_, Some(Live::Constant(known))) => return Ok(constant(known)),
            (_, None) => return Ok(State::Later),
            (_, Some(Live::Other(_))) => (
                State::Unreadable("an input is not a tensor".into(), None),
                Premise::NoArray,
            ),
            (_, Some(Live::Value(value))) => {
                let (element, shape) = value.signature();
                let len = shape.iter().product::<usize>();
                if len == 0 || (len <= LARGEST_SETTING && self.settings.contains(name)) {
                    let array = value.array()?;
                    let array = Array::from_bytes(element, &shape, array.bytes().to_vec())?;
                    (
                        constant(&Constant::new(array.clone())),
                        Premise::Values(array),
                    )
                } else {
                    self.inputs.push(name.clone());
                    let state = match self.code.push(
                        Op::Input(self.inputs.len() - 1),
                        &[],
                        element,
                        shape.clone(),
                    ) {
                        Ok(id) => State::Known(Known::Code(id)),
                        Err(why) => State::Unreadable(why.to_string(), Some(shape.clone())),
                    };
                    (state, Premise::Shape(element, shape))
                }
            }
        };
        self.premises.push((name.clone(), premise));
        self.values.insert(name.clone(), state.clone());
        Ok(state)
    }

    fn set(&mut self, node: &Node, states: impl IntoIterator<Item = Option<State>>) {
        self.values.extend(
            node.outputs
                .iter()
                .cloned()
                .zip(states)
                .filter_map(|(name, state)| name.zip(state)),
        );
    }

    /// Where a task runs in this stage. `None` if it must wait for a later one.
    pub fn sort(&mut self, at: usize, node: &Node) -> Result<Option<Place>> {
        self.code.node = at;
        let reads = node.reads();
        let states = reads
            .iter()
            .map(|name| self.state(name))
            .collect::<Result<Vec<_>>>()?;
        let is_sizing = node.domain.is_empty() && matches!(&*node.op, "Shape" | "Size");
        let waits = |state: &State| {
            matches!(state, State::Later)
                || (matches!(state, State::FromHost) && (lower::knows(node) || is_sizing))
        };
        if states.iter().any(waits) {
            return Ok(None);
        }
        if let Some(arrays) = self.fold(node, &reads, &states, is_sizing)? {
            self.set(
                node,
                arrays.into_iter().map(|array| {
                    array.map(|array| State::Known(Known::Constant(Constant::new(array))))
                }),
            );
            return Ok(Some(Place::Folded));
        }
        let mut states = states.into_iter();
        let inputs =
            node.inputs
                .iter()
                .map(|name| match name.as_ref().and_then(|_| states.next()) {
                    None => Ok(None),
                    Some(State::Known(known)) => Ok(Some(known)),
                    Some(State::Unreadable(why, _)) if lower::knows(node) => Err(why),
                    Some(_) => Err(lower::UNKNOWN.to_owned()),
                });
        let inputs: Result<Vec<_>, String> = inputs.collect();
        let count = self.code.list.len();
        match inputs.and_then(|inputs| {
            lower::lower(&mut self.code, node, inputs).map_err(|why| why.to_string())
        }) {
            Ok(ids) => {
                let named = ids
                    .iter()
                    .zip(&node.outputs)
                    .filter_map(|(id, name)| id.filter(|&id| id >= count).zip(name.clone()));
                self.names.extend(named);
                self.set(
                    node,
                    ids.into_iter()
                        .map(|id| id.map(|id| State::Known(Known::Code(id)))),
                );
                Ok(Some(Place::Device))
            }
            Err(why) => {
                self.set(node, std::iter::repeat(Some(State::FromHost)));
                Ok(Some(Place::Host(why)))
            }
        }
    }

    /// A node's outputs, if they are the same in every run of this stage.
    fn fold(
        &self,
        node: &Node,
        reads: &[Name],
        states: &[State],
        is_sizing: bool,
    ) -> Result<Option<Vec<Option<Array>>>> {
        let shape = match states {
            [State::Known(known)] if is_sizing => Some(known.signature(&self.code).1),
            [State::Unreadable(_, shape)] if is_sizing => shape.as_deref(),
            _ => None,
        };
        if let Some(shape) = shape {
            return sizing(node, shape)
                .map(|array| Some(vec![Some(array)]))
                .map_err(|error| node.blame(error));
        }
        let constants = states.iter().map(|state| match state {
            State::Known(Known::Constant(constant)) => Some(constant),
            _ => None,
        });
        let Some(constants) = constants
            .collect::<Option<Vec<_>>>()
            .filter(|_| is_deterministic(node))
        else {
            return Ok(None);
        };
        let arrays = reads
            .iter()
            .zip(constants)
            .map(|(name, constant)| Ok((&**name, constant.array()?)));
        let arrays = arrays.collect::<Result<HashMap<_, _>>>()?;
        let values = evaluate(node, &|name| arrays.get(name).cloned().map(Into::into))?;
        Ok(values
            .iter()
            .map(|value| {
                value
                    .as_ref()
                    .map_or(Some(None), |value| value.as_array().cloned().map(Some))
            })
            .collect())
    }
}

/// The result of `Shape` or `Size`.
fn sizing(node: &Node, shape: &[usize]) -> Result<Array> {
    if node.op == "Size" {
        return Array::new(&[], [shape.iter().product::<usize>() as i64]);
    }
    let rank = shape.len() as i64;
    let bound = |name, default| {
        Ok::<_, Error>(
            node.int(name)?
                .map_or(default, |at| if at < 0 { at + rank } else { at })
                .clamp(0, rank) as usize,
        )
    };
    let sizes = shape
        .get(bound("start", 0)?..bound("end", rank)?)
        .unwrap_or_default();
    Array::new(
        &[sizes.len()],
        Vec::from_iter(sizes.iter().map(|&size| size as i64)),
    )
}

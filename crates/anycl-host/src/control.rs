//! The operators that run a graph: If, Loop, Scan and SequenceMap.

use anycl_core::{ElementType, Result};
use anycl_graph::{Array, Dimension, Port};

use crate::call::{Call, missing};
use crate::program::{Bodies, Program, Scope};
use crate::value::Value;
use crate::{copy, invalid, shape, unsupported};

pub fn run(call: Call, bodies: &Bodies, scope: Scope) -> Result<Vec<Value>> {
    let name = match &*call.node.op {
        "If" if truth(call.value(0)?)? => "then_branch",
        "If" => "else_branch",
        _ => "body",
    };
    let program = bodies.get(name).ok_or_else(|| missing(name))?;
    let body = Body { program, scope };
    match &*call.node.op {
        "If" => body.run(&[]),
        "Loop" => run_loop(call, body),
        "Scan" if call.node.opset < 9 => scan_batches(call, body),
        "Scan" => scan(call, body, &call.arrays()?, "scan_input_directions"),
        _ => sequence_map(call, body),
    }
}

#[derive(Clone, Copy)]
struct Body<'a> {
    program: &'a Program,
    scope: Scope<'a>,
}

impl<'a> Body<'a> {
    fn run(self, inputs: &[Value]) -> Result<Vec<Value>> {
        self.program.run_in(inputs, self.scope)
    }

    /// Its outputs after the first `carried`, which are gathered from every iteration.
    fn gathered(self, carried: usize) -> Result<Gathered<'a>> {
        let ports = &self.program.ports;
        ensure!(ports.len() >= carried, "its body has too few outputs");
        let ports = ports[carried..].iter();
        Ok(Gathered(ports.map(|port| (port, Vec::new())).collect()))
    }
}

/// Outputs of a body, each with its value in every iteration so far.
struct Gathered<'a>(Vec<(&'a Port, Vec<Array>)>);

impl Gathered<'_> {
    /// Takes its own from the end of an iteration's outputs, and gives back the rest.
    fn push(&mut self, mut outputs: Vec<Value>) -> Result<Vec<Value>> {
        let own = outputs.split_off(outputs.len() - self.0.len());
        for ((_, arrays), value) in self.0.iter_mut().zip(own) {
            arrays.push(array(&value)?.clone());
        }
        Ok(outputs)
    }
}

/// Joins the values of an output along a new axis. If there are none, its declaration must serve.
fn stack((port, arrays): &(&Port, Vec<Array>), axis: i64) -> Result<Value> {
    if !arrays.is_empty() {
        return Ok(copy::stack(arrays, axis)?.into());
    }
    let size = |dimension: &Dimension| match dimension {
        Dimension::Fixed(size) => *size,
        _ => 0,
    };
    let mut shape = Vec::from_iter(port.shape.iter().flatten().map(size));
    shape.insert(shape::axis(axis, shape.len() + 1)?, 0);
    let element = port.element_type.unwrap_or(ElementType::F32);
    Ok(Array::from_bytes(element, &shape, Vec::new())?.into())
}

fn array(value: &Value) -> Result<&Array> {
    let wrong = || invalid(format_args!("{value:?} is not a tensor"));
    value.as_array().ok_or_else(wrong)
}

fn truth(value: &Value) -> Result<bool> {
    let condition = array(value)?;
    ensure!(condition.len() == 1, "{condition:?} cannot be a condition");
    Ok(condition.values()?[0])
}

fn run_loop(call: Call, body: Body) -> Result<Vec<Value>> {
    let mut state = vec![match call.has(1) {
        true => call.value(1)?.clone(),
        false => Array::new(&[], [true])?.into(),
    }];
    for at in 2..call.inputs.len() {
        state.push(call.value(at)?.clone());
    }
    let mut gathered = body.gathered(state.len())?;
    for iteration in 0..call.integer(0)?.unwrap_or(i64::MAX) {
        if !truth(&state[0])? {
            break;
        }
        state.insert(0, Array::new(&[], [iteration])?.into());
        state = gathered.push(body.run(&state)?)?;
    }
    let stacked = gathered.0.iter().map(|output| stack(output, 0));
    state.into_iter().skip(1).map(Ok).chain(stacked).collect()
}

fn scan(call: Call, body: Body, inputs: &[Array], directions: &str) -> Result<Vec<Value>> {
    let setting = |name, at: usize| -> Result<i64> {
        let values = call.node.ints(name)?.unwrap_or_default();
        ensure!(
            values.is_empty() || at < values.len(),
            "`{name}` is too short"
        );
        Ok(values.get(at).copied().unwrap_or(0))
    };
    let count = call.positive("num_scan_inputs", None)?;
    ensure!(count <= inputs.len(), "it has fewer than {count} inputs");
    let (state, inputs) = inputs.split_at(inputs.len() - count);
    let mut state = Vec::from_iter(state.iter().cloned().map(Value::Array));
    let (mut scanned, mut len) = (Vec::new(), None);
    for (at, input) in inputs.iter().enumerate() {
        let axis = shape::axis(setting("scan_input_axes", at)?, input.shape().len())?;
        let size = input.shape()[axis];
        ensure!(
            *len.get_or_insert(size) == size,
            "its inputs differ in length"
        );
        scanned.push((input, axis, setting(directions, at)? != 0));
    }
    let (len, mut gathered) = (len.unwrap_or(0), body.gathered(state.len())?);
    for iteration in 0..len {
        for &(input, axis, backwards) in &scanned {
            let at = if backwards {
                len - 1 - iteration
            } else {
                iteration
            };
            state.push(copy::select(input, axis, at)?.into());
        }
        state = gathered.push(body.run(&state)?)?;
    }
    for (at, mut output) in gathered.0.into_iter().enumerate() {
        if setting("scan_output_directions", at)? != 0 {
            output.1.reverse();
        }
        state.push(stack(&output, setting("scan_output_axes", at)?)?);
    }
    Ok(state)
}

/// The Scan of opset 8, in which every input and output has a batch axis first.
fn scan_batches(call: Call, body: Body) -> Result<Vec<Value>> {
    if call.has(0) {
        return Err(unsupported("`sequence_lens`"));
    }
    let mut gathered = body.gathered(0)?;
    for batch in 0..call.at_least(1, 1)?[0] {
        let item = |at| call.at_least(at, 1).and(call.array(at));
        let inputs = (1..call.inputs.len()).map(|at| copy::select(item(at)?, 0, batch));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        gathered.push(scan(call, body, &inputs, "directions")?)?;
    }
    gathered.0.iter().map(|output| stack(output, 0)).collect()
}

fn sequence_map(call: Call, body: Body) -> Result<Vec<Value>> {
    let (len, mut gathered) = (call.sequence(0)?.len(), body.gathered(0)?);
    for item in 0..len {
        let input = |at| match call.value(at)? {
            Value::Sequence(arrays) => {
                ensure!(arrays.len() == len, "its sequences differ in length");
                Ok(arrays[item].clone().into())
            }
            other => Ok(other.clone()),
        };
        let inputs = (0..call.inputs.len()).map(input);
        gathered.push(body.run(&inputs.collect::<Result<Vec<_>>>()?)?)?;
    }
    let outputs = gathered.0.into_iter();
    Ok(outputs.map(|it| Value::Sequence(it.1.into())).collect())
}

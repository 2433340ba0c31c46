//! RNN, GRU and LSTM. `rten` has the usual settings of the last two, and ignores some others.

use anycl_core::Result;
use anycl_graph::Array;

use super::elementwise::activation;
use super::product::{matmul, swapped};
use crate::call::Call;
use crate::numbers::{cast, load, store};
use crate::operator::Kernel::Many;
use crate::operator::{Operator, op};
use crate::stretch::{Lowered, Setting};
use crate::{copy, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("RNN", 6, "activation_alpha activation_beta activations clip direction hidden_size layout",
        Many(recur)),
    op("GRU", 6, "activation_alpha activation_beta activations clip direction hidden_size layout \
        linear_before_reset", Many(recur)).rten(lower),
    op("LSTM", 8, "activation_alpha activation_beta activations clip direction hidden_size layout \
        input_forget", Many(recur)).rten(lower),
];

/// The sizes and settings of a call, whose inputs have been checked against them.
struct Layer {
    steps: usize,
    batch: usize,
    hidden: usize,
    gates: usize,
    direction: &'static str,
    directions: usize,
    is_batch_first: bool,
    /// The length of each sequence in the batch.
    lens: Vec<usize>,
    /// The activations of one direction, unless the node names others.
    defaults: &'static [&'static str],
}

impl Layer {
    fn new(call: Call) -> Result<Self> {
        let (gates, defaults): (_, &[_]) = match &*call.node.op {
            "LSTM" => (4, &["Sigmoid", "Tanh", "Tanh"]),
            "GRU" => (3, &["Sigmoid", "Tanh"]),
            _ => (1, &["Tanh"]),
        };
        let is_batch_first = call.flag("layout", false)?;
        let swap = |[a, b, c]: [usize; 3]| if is_batch_first { [b, a, c] } else { [a, b, c] };
        let ([steps, batch, inputs], [.., hidden]) = (swap(call.sizes(0)?), call.sizes::<3>(2)?);
        let stated = call.positive("hidden_size", Some(hidden as i64))?;
        let direction = call.choice("direction", "forward reverse bidirectional")?;
        let directions = if direction == "bidirectional" { 2 } else { 1 };
        call.expect(1, &[directions, gates * hidden, inputs])?;
        call.expect(2, &[directions, gates * hidden, stated])?;
        call.expect(3, &[directions, 2 * gates * hidden])?;
        call.expect(4, &[batch])?;
        (5..7).try_for_each(|at| call.expect(at, &swap([directions, batch, hidden])))?;
        call.expect(7, &[directions, 3 * hidden])?;
        let lens = call
            .list("", 4)?
            .map_or(shape::filled(&[batch], steps), |it| shape::sizes(&it))?;
        ensure!(
            lens.iter().all(|&len| len <= steps),
            "a sequence's length is out of range"
        );
        Ok(Self {
            steps,
            batch,
            hidden,
            gates,
            direction,
            directions,
            is_batch_first,
            lens,
            defaults,
        })
    }

    /// The shape of the outputs of all steps. Without its first axis, it is that of a state.
    fn shape(&self) -> [usize; 4] {
        [self.steps, self.directions, self.batch, self.hidden]
    }
}

fn lower(call: Call) -> Result<Option<Lowered>> {
    let (layer, is_gru) = (Layer::new(call)?, call.node.op == "GRU");
    let named = call.node.texts("activations")?.unwrap_or_default();
    let is_usual = !layer.is_batch_first
        && layer.lens.iter().all(|&len| len == layer.steps)
        && named
            .iter()
            .zip(layer.defaults.iter().cycle())
            .all(|(a, b)| a == b)
        && call.node.float("clip")?.is_none()
        && !call.flag("input_forget", false)?
        && call.flag("linear_before_reset", false)? == is_gru
        && !call.has(7);
    let mut lowered = Lowered::new(call, &layer.shape())?
        .becomes(&call.node.op, call.inputs.len().min(7))
        .int("hidden_size", layer.hidden as i64)
        .set("direction", Setting::Text(layer.direction));
    if call.has(4) {
        lowered = lowered.input(4, cast(call.array(4)?, anycl_core::ElementType::I32)?);
    }
    if is_gru {
        lowered = lowered.int("linear_before_reset", 1);
    }
    let state = (call.element(0)?, layer.shape()[1..].to_vec());
    lowered.outputs.resize(if is_gru { 2 } else { 3 }, state);
    Ok(is_usual.then_some(lowered))
}

type Activation = Box<dyn Fn(f64) -> f64>;

/// The activations of every direction. Those that have settings take them from two lists in turn.
fn activations(call: Call, layer: &Layer) -> Result<Vec<Activation>> {
    let mut alphas = call
        .node
        .floats("activation_alpha")?
        .unwrap_or_default()
        .iter();
    let mut betas = call
        .node
        .floats("activation_beta")?
        .unwrap_or_default()
        .iter();
    let mut parameter = |name: &str, default| {
        let next = if name == "alpha" {
            alphas.next()
        } else {
            betas.next()
        };
        Ok(next.copied().unwrap_or(default).into())
    };
    let mut names = layer.defaults.repeat(layer.directions);
    if let Some(named) = call.node.texts("activations")?.filter(|it| !it.is_empty()) {
        ensure!(
            named.len() >= names.len(),
            "it needs {} activations",
            names.len()
        );
        names = named.iter().map(String::as_str).collect();
    }
    names
        .into_iter()
        .map(|name| activation(name, &mut parameter))
        .collect()
}

fn recur(call: Call) -> Result<Vec<Array>> {
    let layer = Layer::new(call)?;
    let [steps, directions, batch, size] = layer.shape();
    let (element, width) = (call.floats(0)?.element_type(), layer.gates * size);
    let functions = activations(call, &layer)?;
    let limit = call.real("clip", f32::INFINITY)?;
    ensure!(limit >= 0.0, "`clip` cannot be {limit}");
    let (is_coupled, resets_late) = (
        call.flag("input_forget", false)?,
        call.flag("linear_before_reset", false)?,
    );

    // This turns an array of three axes from the node's layout into the usual one, and back.
    let order = if layer.is_batch_first {
        [1, 0, 2]
    } else {
        [0, 1, 2]
    };
    let input = |at, shape: &[usize]| match call.optional(at)? {
        Some(state) if at == 5 || at == 6 => load::<f64>(&copy::transpose(state, &order)?),
        Some(array) => load(array),
        None => shape::filled(shape, 0.0),
    };
    let state = [directions, batch, size];
    let (recurrence, biases) = (input(2, &[])?, input(3, &[directions, 2, width])?);
    let (mut hs, mut cs, peepholes) = (
        input(5, &state)?,
        input(6, &state)?,
        input(7, &[directions, 3, size])?,
    );
    let x = copy::transpose(call.array(0)?, &order)?;
    let x = cast(&x, element.sum())?.reshape(&[steps * batch, x.shape()[2]])?;
    let driven = load::<f64>(&matmul(
        &x,
        &cast(&swapped(call.like(1, 0)?)?, element.sum())?,
    )?)?;

    let mut ys = shape::filled(&layer.shape(), 0.0)?;
    for (lane, (h, c)) in hs.chunks_mut(size).zip(cs.chunks_mut(size)).enumerate() {
        let (direction, item) = (lane / batch, lane % batch);
        let functions = &functions[direction * layer.defaults.len()..];
        let apply = |function: usize, x: f64| functions[function](x.clamp(-limit, limit));
        let (biases, peepholes) = (
            &biases[direction * 2 * width..],
            &peepholes[direction * 3 * size..],
        );
        let len = layer.lens[item];
        for step in 0..len {
            let step = if direction == 1 || layer.direction == "reverse" {
                len - 1 - step
            } else {
                step
            };
            let driven = &driven[((direction * steps + step) * batch + item) * width..];
            // What reaches one unit of a gate from the input, and from a state.
            let outer =
                |gate: usize, at: usize| driven[gate * size + at] + biases[gate * size + at];
            let inner = |gate: usize, at: usize, state: &[f64]| {
                let weights = &recurrence[(direction * width + gate * size + at) * size..];
                biases[width + gate * size + at]
                    + state.iter().zip(weights).map(|(h, w)| h * w).sum::<f64>()
            };
            let sum = |gate, at| outer(gate, at) + inner(gate, at, h);
            let next = match layer.gates {
                1 => Vec::from_iter((0..size).map(|at| apply(0, sum(0, at)))),
                3 => {
                    let reset = Vec::from_iter((0..size).map(|at| apply(0, sum(1, at))));
                    let kept = Vec::from_iter(reset.iter().zip(&*h).map(|(r, h)| r * h));
                    Vec::from_iter((0..size).map(|at| {
                        let past = if resets_late {
                            reset[at] * inner(2, at, h)
                        } else {
                            inner(2, at, &kept)
                        };
                        let update = apply(0, sum(0, at));
                        (1.0 - update) * apply(1, outer(2, at) + past) + update * h[at]
                    }))
                }
                _ => Vec::from_iter(c.iter_mut().enumerate().map(|(at, c)| {
                    let gate =
                        |gate, c: f64| apply(0, sum(gate, at) + peepholes[gate * size + at] * c);
                    let input = gate(0, *c);
                    let forget = if is_coupled { 1.0 - input } else { gate(2, *c) };
                    *c = forget * *c + input * apply(1, sum(3, at));
                    gate(1, *c) * functions[2](*c)
                })),
            };
            h.copy_from_slice(&next);
            ys[(step * directions * batch + lane) * size..][..size].copy_from_slice(h);
        }
        if len == 0 {
            h.fill(0.0);
            c.fill(0.0);
        }
    }
    let y = store(element, &layer.shape(), &ys)?;
    let mut outputs = vec![if layer.is_batch_first {
        copy::transpose(&y, &[2, 0, 1, 3])?
    } else {
        y
    }];
    for last in &[hs, cs][..if layer.gates == 4 { 2 } else { 1 }] {
        outputs.push(copy::transpose(&store(element, &state, last)?, &order)?);
    }
    Ok(outputs)
}

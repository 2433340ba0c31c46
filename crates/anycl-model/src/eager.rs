//! Runs one operator on tensors at once, with no graph.

use anycl_core::{ElementType, Error, Layout, Result, Tensor, TensorRef};
use anycl_gemm::Planner;
use anycl_graph::{Array, Attribute, Name, Node};

use crate::arena::{Failure, launch, tensor};
use crate::code::{Code, Id, Op};
use crate::constant::Constant;
use crate::lower::{Known, lower};
use crate::precision::Precision;
use crate::schedule::{Request, Schedule};
use crate::value::{Value, to_tensor};

/// The version of ONNX's operators that is meant.
const OPSET: u32 = 23;

/// Queues or records one of ONNX's operators, and gives its first output. One that the device has no
/// kernel for runs on the host, and waits.
pub fn apply(
    planner: &Planner,
    operator: &str,
    attributes: &[(&str, Attribute)],
    inputs: &[Value],
) -> Result<Tensor> {
    let node = Node {
        name: operator.to_lowercase(),
        op: operator.into(),
        opset: OPSET,
        inputs: (0..inputs.len())
            .map(|at| Some(Name::from(at.to_string())))
            .collect(),
        outputs: vec![Some("result".into())],
        attributes: attributes
            .iter()
            .map(|(name, value)| ((*name).to_owned(), value.clone()))
            .collect(),
        ..Node::default()
    };
    let (mut code, mut tensors) = (
        Code::new(planner.executor().map(|it| it.target())),
        Vec::new(),
    );
    let mut known = Vec::new();
    for input in inputs {
        known.push(match input {
            Value::Array(array) => Ok(Some(Known::Constant(Constant::new(array.clone())))),
            Value::Tensor(tensor) => {
                tensor.borrow().check_owner("an input", planner)?;
                tensors.push(readable(planner, tensor)?);
                code.push(
                    Op::Input(tensors.len() - 1),
                    &[],
                    tensor.element_type(),
                    tensor.shape(),
                )
                .map(|id| Some(Known::Code(id)))
            }
        });
    }
    let lowered = known
        .into_iter()
        .collect::<Result<_>>()
        .and_then(|known| lower(&mut code, &node, known));
    match (
        lowered.map(|ids| ids[0].expect("the output has a name")),
        planner.executor(),
    ) {
        (Ok(id), Some(_)) => {
            on_device(planner, &mut code, id, &tensors).map_err(|error| node.blame(error))
        }
        (Ok(id), None) if planner.is_recording() => {
            record_on_host(planner, node, inputs, (code[id].element, &code[id].shape))
        }
        (lowered, executor) => {
            if let (Err(why), Some(_)) = (lowered, executor) {
                tracing::warn!("{operator} runs on the host: {why}");
            }
            let arrays = inputs
                .iter()
                .map(Value::array)
                .collect::<Result<Vec<_>>>()?;
            to_tensor(planner, &on_host(&node, &arrays)?)
        }
    }
}

/// The tensor, or a copy if the operators cannot read it where it lies.
fn readable(planner: &Planner, tensor: &Tensor) -> Result<Tensor> {
    let spans = tensor
        .layout()
        .axes
        .iter()
        .map(|axis| axis.size.saturating_sub(1) * axis.stride.unsigned_abs());
    if tensor.borrow().has_aligned_buffer() && spans.sum::<usize>() < anycl_nn::operators::MAX_SPAN
    {
        return Ok(tensor.clone());
    }
    let copy = planner.unwritten_tensor(tensor.element_type(), &tensor.shape())?;
    // SAFETY: the copy is new, and has the same engine, type and shape.
    unsafe { copy.assign(tensor) }.map(|()| copy)
}

fn on_device(planner: &Planner, code: &mut Code<'_>, id: Id, tensors: &[Tensor]) -> Result<Tensor> {
    let request = Request {
        stream: planner,
        precision: Precision::OWN,
        outputs: &[id],
        tensors: Some(tensors),
    };
    let schedule = Schedule::new(code, &request).map_err(|(_, error)| error)?;
    let blocks = schedule
        .blocks
        .iter()
        .map(|&bytes| planner.unwritten_tensor(ElementType::U8, &[bytes]));
    let blocks = blocks.collect::<Result<Vec<_>>>()?;
    let status = (!schedule.faults.is_empty())
        .then(|| planner.zero_tensor(ElementType::U32, &[1]))
        .transpose()?;
    for step in &schedule.steps {
        // SAFETY: each block is a new buffer, and so is the status.
        unsafe {
            launch(planner, step, status.as_ref(), |slot| {
                tensor(slot, |block| (&blocks[block], 0))
            })
        }?;
    }
    if let Some(status) = status {
        schedule
            .check(status.to_vec()?[0])
            .map_err(|Failure(_, error)| error)?;
    }
    Ok(tensor(&schedule.outputs[0], |block| (&blocks[block], 0)))
}

fn on_host(node: &Node, arrays: &[Array]) -> Result<Array> {
    let values = anycl_host::evaluate(node, &|name| {
        Some(arrays.get(name.parse::<usize>().ok()?)?.clone().into())
    })?;
    let first = values.first().and_then(|value| value.as_ref()?.as_array());
    first
        .cloned()
        .ok_or_else(|| node.blame(Error::invalid("its output is not a tensor")))
}

/// Records a job for native threads, whose result will have this type and shape.
fn record_on_host(
    planner: &Planner,
    node: Node,
    inputs: &[Value],
    (element, shape): (ElementType, &[usize]),
) -> Result<Tensor> {
    type Job<'a> = (Node, Vec<(TensorRef<'a>, Vec<usize>)>, TensorRef<'a>);
    fn row(tensor: &Tensor) -> TensorRef<'_> {
        tensor
            .borrow()
            .with(Layout::row_major(1, tensor.len()).offset(tensor.layout().offset))
    }
    /// # Safety
    /// No one else may use the operands.
    unsafe fn run((node, inputs, output): &Job<'_>) -> Result<()> {
        let arrays = inputs.iter().map(|(input, shape)| {
            let (bytes, size) = (
                input.layout.in_parts(input.element.bytes()),
                input.layout.cols() * input.element.bytes(),
            );
            // SAFETY: as the caller promises.
            Array::from_bytes(
                input.element,
                shape,
                unsafe { input.map() }?.slice::<u8>()[bytes.offset..][..size].to_vec(),
            )
        });
        let result = on_host(node, &arrays.collect::<Result<Vec<_>>>()?)?;
        // SAFETY: as the caller promises.
        unsafe { output.map() }?
            .slice_mut()
            .copy_from_slice(result.bytes());
        Ok(())
    }
    let inputs = inputs.iter().map(|input| match input {
        Value::Array(array) => to_tensor(planner, array),
        Value::Tensor(tensor) => tensor.contiguous(),
    });
    let (inputs, output) = (
        inputs.collect::<Result<Vec<_>>>()?,
        planner.unwritten_tensor(element, shape)?,
    );
    // SAFETY: the output is new, and the job borrows only its operands.
    unsafe {
        let job: Job<'_> = (
            node,
            inputs
                .iter()
                .map(|input| (row(input), input.shape()))
                .collect(),
            *row(&output).into_output(),
        );
        let operands = Vec::from_iter(
            job.1
                .iter()
                .map(|(input, _)| input.access())
                .chain([job.2.access()]),
        );
        planner.run(&operands, job, run)?;
    }
    Ok(output)
}

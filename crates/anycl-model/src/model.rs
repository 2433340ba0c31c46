//! A loaded model, and its runs.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anycl_core::{Error, Result, Tensor, lock};
use anycl_gemm::Planner;
use anycl_graph::{Array, Dimension, Graph, Name, Port};
use anycl_host::Program;

use crate::arena::{Arena, Failure, Observer};
use crate::precision::Precision;
use crate::report::{LayerTime, Outline, Outputs, Place, Placement, Places};
use crate::schedule::Step;
use crate::stage::{DevicePart, Live, Prepared, Scope, Stages};
use crate::value::{Value, to_array, to_tensor};

/// The sets of input sizes whose plans are remembered, and the same for each later stage.
const KEPT_PLANS: [usize; 2] = [64, 8];

/// A model that is ready to run on one engine. Any number of threads may run it, and take turns on
/// the device.
///
/// The first run with new input sizes makes a plan, and records it. Later runs replay that.
pub struct Model {
    planner: Planner,
    /// What errors call it.
    label: String,
    inputs: Vec<Port>,
    /// Inputs of the file that have a value in it.
    weights: Vec<Name>,
    outline: Arc<Outline>,
    pub(crate) is_half: bool,
    pub(crate) runner: Runner,
}

pub(crate) enum Runner {
    Host {
        graph: Graph,
        program: Program,
        places: Places,
    },
    Device {
        prepared: Prepared,
        stages: Stages,
        arena: Mutex<Arena>,
    },
}

/// What an examined run gathers.
pub(crate) enum Examination<'a> {
    Times(&'a mut Vec<LayerTime>),
    /// Each value that a step completes, by its name.
    Values(&'a mut Vec<(Name, Array)>),
}

struct Examiner<'a, 'b> {
    examination: &'a mut Examination<'b>,
    prepared: &'a Prepared,
    part: &'a DevicePart,
}

impl Observer for Examiner<'_, '_> {
    fn times(&self) -> bool {
        matches!(self.examination, Examination::Times(_))
    }

    fn step(&mut self, step: &Step, seconds: f64, result: Option<Tensor>) -> Result<()> {
        let node = &self.prepared.tasks[step.node].node;
        match self.examination {
            Examination::Times(times) => times.push(LayerTime {
                node: node.name.clone(),
                operator: node.op.clone(),
                on_host: false,
                seconds,
            }),
            Examination::Values(values) => {
                if let Some((name, tensor)) = step
                    .result
                    .as_ref()
                    .and_then(|(id, _)| self.part.names.get(id))
                    .zip(result)
                {
                    values.push((name.clone(), to_array(&tensor)?));
                }
            }
        }
        Ok(())
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a Name>) -> String {
    Vec::from_iter(names.map(|name| format!("`{}`", name.escape_debug()))).join(", ")
}

impl Model {
    #[doc(hidden)]
    pub fn new(planner: &Planner, mut graph: Graph, label: String, half: bool) -> Result<Self> {
        let (weights, inputs) = std::mem::take(&mut graph.inputs)
            .into_iter()
            .partition::<Vec<_>, _>(|port| graph.constants.contains_key(&port.name));
        graph.inputs.clone_from(&inputs);
        let nodes = graph.nodes.iter().map(|node| Placement {
            node: node.name.clone(),
            operator: node.op.clone(),
            place: Place::Folded,
        });
        let outline = Arc::new(Outline {
            outputs: graph.outputs.clone(),
            nodes: nodes.collect(),
        });
        let is_half = half
            || graph
                .constants
                .values()
                .any(|it| it.element_type().sum() != it.element_type());
        let runner = anycl_host::check_operators(&graph).and_then(|()| match planner.executor() {
            Some(executor) => Ok(Runner::Device {
                prepared: Prepared::new(graph, Precision::new(executor.target(), half))?,
                stages: Stages::default(),
                arena: Mutex::new(Arena::new(planner)?),
            }),
            None => {
                let places = (0..graph.nodes.len())
                    .map(|at| (at, Place::Host("the engine has no OpenCL device".into())))
                    .collect();
                Ok(Runner::Host {
                    program: Program::new(graph.clone())?,
                    graph,
                    places,
                })
            }
        });
        let (runner, weights) = (
            runner.map_err(|error| labelled(&label, error))?,
            weights.into_iter().map(|port| port.name).collect(),
        );
        Ok(Self {
            planner: planner.clone(),
            label,
            inputs,
            weights,
            outline,
            is_half,
            runner,
        })
    }

    /// The inputs that a run must be given.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// The outputs that a run gives.
    pub fn outputs(&self) -> &[Port] {
        &self.outline.outputs
    }

    /// Runs the model on a value for each of its inputs, by name, and waits for its outputs.
    pub fn run<N: AsRef<str>, V: Into<Value>>(
        &self,
        inputs: impl IntoIterator<Item = (N, V)>,
    ) -> Result<Outputs<Array>> {
        self.outputs_of(&self.accept(inputs)?, false, None, |value| value.array())
    }

    /// As [`run`](Self::run), but the outputs stay on the engine. It waits too, so that it can report
    /// any fault.
    pub fn run_on_device<N: AsRef<str>, V: Into<Value>>(
        &self,
        inputs: impl IntoIterator<Item = (N, V)>,
    ) -> Result<Outputs<Tensor>> {
        self.outputs_of(&self.accept(inputs)?, true, None, |value| match value {
            Value::Array(array) => to_tensor(&self.planner, &array),
            Value::Tensor(tensor) => Ok(tensor),
        })
    }

    /// Runs the model one step at a time, and gives the time of each in order. A step on the device
    /// is repeated, so its data is more likely to be cached than in a whole run.
    pub fn profile<N: AsRef<str>, V: Into<Value>>(
        &self,
        inputs: impl IntoIterator<Item = (N, V)>,
    ) -> Result<Vec<LayerTime>> {
        let mut times = Vec::new();
        self.outputs_of(
            &self.accept(inputs)?,
            false,
            Some(Examination::Times(&mut times)),
            |_| Ok(()),
        )?;
        Ok(times)
    }

    /// The values in the order of the inputs, if they are what the model declares.
    pub(crate) fn accept<N: AsRef<str>, V: Into<Value>>(
        &self,
        given: impl IntoIterator<Item = (N, V)>,
    ) -> Result<Vec<Value>> {
        let mut values = vec![None; self.inputs.len()];
        let all = given.into_iter().try_for_each(|(name, value)| {
            self.accept_one(name.as_ref(), value.into(), &mut values)
        });
        let missing = self
            .inputs
            .iter()
            .zip(&values)
            .filter(|(_, value)| value.is_none())
            .map(|(port, _)| &port.name);
        let all = all.and_then(|()| match listed(missing) {
            names if names.is_empty() => Ok(()),
            names => Err(Error::invalid(format!("it needs a value for {names}"))),
        });
        all.map_err(|error| labelled(&self.label, error))?;
        Ok(values.into_iter().flatten().collect())
    }

    fn accept_one(&self, name: &str, value: Value, values: &mut [Option<Value>]) -> Result<()> {
        let refuse = |why: String| {
            Err(Error::invalid(format!(
                "the input `{}` {why}",
                name.escape_debug()
            )))
        };
        let Some(at) = self.inputs.iter().position(|port| &*port.name == name) else {
            return refuse(match self.weights.iter().any(|weight| &**weight == name) {
                true => "has a value in the file, which cannot be replaced".into(),
                false => format!(
                    "does not exist; the inputs are {}",
                    listed(self.inputs.iter().map(|port| &port.name))
                ),
            });
        };
        let (port, (element, shape)) = (&self.inputs[at], value.signature());
        if let Some(wanted) = port.element_type.filter(|&wanted| wanted != element) {
            return refuse(format!("must hold {wanted}, not {element}"));
        }
        let allows = |(wanted, size): (&Dimension, &usize)| !matches!(wanted, Dimension::Fixed(fixed) if fixed != size);
        if let Some(wanted) = port
            .shape
            .as_ref()
            .filter(|wanted| wanted.len() != shape.len() || !wanted.iter().zip(&shape).all(allows))
        {
            let wanted = Vec::from_iter(wanted.iter().map(Dimension::to_string)).join(", ");
            return refuse(format!("must have the shape [{wanted}], not {shape:?}"));
        }
        if let Value::Tensor(tensor) = &value {
            tensor.borrow().check_owner(
                &format!("the input `{}`", name.escape_debug()),
                &self.planner,
            )?;
        }
        values[at]
            .replace(value)
            .map_or(Ok(()), |_| refuse("is given twice".into()))
    }

    pub(crate) fn outputs_of<T>(
        &self,
        inputs: &[Value],
        stays: bool,
        mut examination: Option<Examination<'_>>,
        convert: impl Fn(Value) -> Result<T>,
    ) -> Result<Outputs<T>> {
        let mut places = Vec::new();
        let values = self.planner.forbid_recording().and_then(|()| {
            let results = self.execute(inputs, stays, &mut examination, &mut places)?;
            let values = results
                .into_iter()
                .zip(self.outputs())
                .map(|(live, port)| match live {
                    Live::Value(value) => convert(value),
                    Live::Constant(constant) => convert(constant.array()?.into()),
                    Live::Other(_) => Err(crate::refusal(format_args!(
                        "the output `{}` is not a tensor",
                        port.name.escape_debug()
                    ))),
                });
            values.collect()
        });
        Ok(Outputs {
            values: values.map_err(|error| labelled(&self.label, error))?,
            outline: Arc::clone(&self.outline),
            places,
        })
    }

    fn execute(
        &self,
        inputs: &[Value],
        stays: bool,
        examination: &mut Option<Examination<'_>>,
        places: &mut Vec<Places>,
    ) -> Result<Vec<Live>> {
        let (prepared, stages, arena) = match &self.runner {
            Runner::Device {
                prepared,
                stages,
                arena,
            } => (prepared, stages, arena),
            Runner::Host {
                program,
                places: all,
                graph,
            } => {
                places.push(Arc::clone(all));
                let inputs = Vec::from_iter(inputs.iter().cloned().map(Live::Value));
                return run_on_host(program, inputs.iter(), graph.nodes.iter(), examination);
            }
        };
        let mut scope = Scope::from_iter(
            self.inputs
                .iter()
                .zip(inputs)
                .map(|(port, value)| (port.name.clone(), Live::Value(value.clone()))),
        );
        let mut stage = stages.find(&scope, KEPT_PLANS[0], || {
            prepared.plan(
                &self.planner,
                &scope,
                &Vec::from_iter(0..prepared.tasks.len()),
            )
        })?;
        loop {
            places.push(Arc::clone(&stage.places));
            scope.extend(
                stage
                    .constants
                    .iter()
                    .map(|(name, constant)| (name.clone(), Live::Constant(Arc::clone(constant)))),
            );
            if let Some(part) = &stage.device {
                let inputs = part.inputs.iter().map(|name| match &scope[name] {
                    Live::Value(value) => value.clone(),
                    _ => unreachable!("the stage's premises hold"),
                });
                let is_result =
                    |name: &Name| stays && self.outputs().iter().any(|port| port.name == *name);
                let (inputs, stays) = (
                    Vec::from_iter(inputs),
                    Vec::from_iter(part.outputs.iter().map(is_result)),
                );
                let mut examiner = examination.as_mut().map(|examination| Examiner {
                    examination,
                    prepared,
                    part,
                });
                let outputs = lock(arena).run(
                    &part.plan,
                    &inputs,
                    &stays,
                    examiner.as_mut().map(|it| it as &mut dyn Observer),
                );
                let outputs = outputs.map_err(|Failure(task, error)| match task {
                    Some(task) => prepared.blame(task, error),
                    None => error,
                })?;
                scope.extend(
                    part.outputs
                        .iter()
                        .cloned()
                        .zip(outputs.into_iter().map(Live::Value)),
                );
            }
            if let Some(part) = &stage.host {
                let nodes = part.tasks.iter().map(|&at| &prepared.tasks[at].node);
                let outputs = run_on_host(
                    &part.program,
                    part.inputs.iter().map(|name| &scope[name]),
                    nodes,
                    examination,
                )?;
                scope.extend(part.outputs.iter().cloned().zip(outputs));
            }
            if stage.pending.is_empty() {
                let output = |port: &Port| {
                    scope.get(&port.name).cloned().unwrap_or_else(|| {
                        Live::Constant(Arc::clone(&prepared.constants[&port.name]))
                    })
                };
                return Ok(self.outputs().iter().map(output).collect());
            }
            stage.dead.iter().for_each(|name| drop(scope.remove(name)));
            stage = stage.next.find(&scope, KEPT_PLANS[1], || {
                prepared.plan(&self.planner, &scope, &stage.pending)
            })?;
        }
    }
}

/// The host runs its nodes together, so a profile has one entry for them all.
fn run_on_host<'a>(
    program: &Program,
    inputs: impl Iterator<Item = &'a Live>,
    mut nodes: impl ExactSizeIterator<Item = &'a anycl_graph::Node>,
    examination: &mut Option<Examination<'_>>,
) -> Result<Vec<Live>> {
    let inputs = inputs.map(Live::for_host).collect::<Result<Vec<_>>>()?;
    let mut outputs = program.run(&inputs)?;
    if let (Some(Examination::Times(times)), Some(first)) = (examination, nodes.next()) {
        let start = Instant::now();
        outputs = program.run(&inputs)?;
        let (node, operator) = match nodes.len() {
            0 => (first.name.clone(), first.op.clone()),
            more => (
                format!("{} and {more} more", first.name),
                "(several)".into(),
            ),
        };
        times.push(LayerTime {
            node,
            operator,
            on_host: true,
            seconds: start.elapsed().as_secs_f64(),
        });
    }
    Ok(outputs.into_iter().map(Live::of_host).collect())
}

fn labelled(label: &str, error: Error) -> Error {
    let message = format!("{label}: {error}");
    error.reworded(message)
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Model({}, {} nodes)",
            self.label,
            self.outline.nodes.len()
        )
    }
}

//! A part of a run: all that the device can do now, and then the host's nodes that are ready.
//!
//! The host's results may have any shapes, so the next stage is planned only once they are known.

use std::sync::{Arc, Mutex, Weak};

use anycl_core::{ElementType, Error, Result, lock};
use anycl_gemm::Planner;
use anycl_graph::{Array, Graph, Name, Node, Port};
use anycl_host::{Program, evaluate, is_deterministic};
use foldhash::{HashMap, HashSet};

use crate::arena::Plan;
use crate::code::{Code, Id, Op};
use crate::constant::Constant;
use crate::lower::{self, Known};
use crate::precision::Precision;
use crate::prepare::{Task, prepare, settings};
use crate::report::{Place, Places};
use crate::schedule::{Request, Schedule};
use crate::value::Value;

/// A plan is made for the values of an input that settings come from, if it is no larger than this.
const LARGEST_SETTING: usize = 64;

/// A value between stages.
#[derive(Clone)]
pub enum Live {
    Value(Value),
    /// An earlier stage folded it.
    Constant(Arc<Constant>),
    /// It is no array, so only the host can read it.
    Other(anycl_host::Value),
}

pub type Scope = HashMap<Name, Live>;

impl Live {
    pub fn of_host(value: anycl_host::Value) -> Self {
        value.as_array().map_or_else(
            || Self::Other(value.clone()),
            |array| Self::Value(array.into()),
        )
    }

    pub fn for_host(&self) -> Result<anycl_host::Value> {
        match self {
            Self::Value(value) => value.array().map(Into::into),
            Self::Constant(constant) => constant.array().map(Into::into),
            Self::Other(value) => Ok(value.clone()),
        }
    }
}

/// What a stage takes for granted about a value.
enum Premise {
    Shape(ElementType, Vec<usize>),
    Values(Array),
    NoArray,
}

/// Nodes that the host runs together.
pub struct HostPart {
    pub program: Program,
    pub inputs: Vec<Name>,
    pub outputs: Vec<Name>,
    pub tasks: Vec<usize>,
}

pub struct DevicePart {
    pub plan: Arc<Plan>,
    pub inputs: Vec<Name>,
    pub outputs: Vec<Name>,
    /// The value of the graph that each instruction holds, if any.
    pub names: HashMap<Id, Name>,
}

pub struct Stage {
    premises: Vec<(Name, Premise)>,
    /// What it folded, and something later needs.
    pub constants: Vec<(Name, Arc<Constant>)>,
    pub device: Option<DevicePart>,
    pub host: Option<Arc<HostPart>>,
    /// The values that nothing needs after it.
    pub dead: Vec<Name>,
    /// The tasks that are left.
    pub pending: Vec<usize>,
    pub places: Places,
    pub next: Stages,
}

/// The stages that have been planned for one point of a run, the last used first.
#[derive(Default)]
pub struct Stages(Mutex<Vec<Arc<Stage>>>);

impl Stage {
    fn suits(&self, scope: &Scope) -> Result<bool> {
        for (name, premise) in &self.premises {
            let holds = match (&scope[name], premise) {
                (Live::Value(value), Premise::Shape(element, shape)) => {
                    value.signature() == (*element, shape.clone())
                }
                (Live::Value(value), Premise::Values(array)) => {
                    value.signature().1 == array.shape() && value.array()? == *array
                }
                (Live::Other(_), Premise::NoArray) => true,
                _ => false,
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Stages {
    /// The stage for these values, which is planned if it is new. At most `kept` are remembered.
    pub fn find(
        &self,
        scope: &Scope,
        kept: usize,
        plan: impl FnOnce() -> Result<Stage>,
    ) -> Result<Arc<Stage>> {
        let mut stages = lock(&self.0);
        for at in 0..stages.len() {
            if stages[at].suits(scope)? {
                stages[..=at].rotate_right(1);
                return Ok(Arc::clone(&stages[0]));
            }
        }
        stages.insert(0, Arc::new(plan()?));
        stages.truncate(kept);
        Ok(Arc::clone(&stages[0]))
    }
}

/// A long run of stages is dropped in a loop, which needs no deep stack.
impl Drop for Stages {
    fn drop(&mut self) {
        let mut all = std::mem::take(&mut *lock(&self.0));
        while let Some(stage) = all.pop() {
            all.extend(
                Arc::into_inner(stage)
                    .into_iter()
                    .flat_map(|stage| std::mem::take(&mut *lock(&stage.next.0))),
            );
        }
    }
}

/// A graph that is ready to be planned for one device.
pub struct Prepared {
    pub tasks: Vec<Task>,
    pub constants: HashMap<Name, Arc<Constant>>,
    outputs: Vec<Name>,
    settings: HashSet<Name>,
    precision: Precision,
    /// Plans for other sizes share the host's parts, and so their weights.
    host_parts: Mutex<Vec<Weak<HostPart>>>,
}

impl Prepared {
    pub fn new(graph: Graph, precision: Precision) -> Result<Self> {
        let outputs = graph.outputs.iter().map(|port| port.name.clone()).collect();
        let (tasks, constants) = prepare(graph)?;
        let constants = constants
            .into_iter()
            .map(|(name, array)| (name, Constant::new(array)))
            .collect();
        Ok(Self {
            settings: settings(&tasks),
            tasks,
            constants,
            outputs,
            precision,
            host_parts: Mutex::default(),
        })
    }

    pub fn blame(&self, task: usize, error: Error) -> Error {
        self.tasks[task].node.blame(error)
    }

    /// Plans the next stage of a run that has these values and these tasks left.
    pub fn plan(&self, planner: &Planner, scope: &Scope, tasks: &[usize]) -> Result<Stage> {
        let target = planner.executor().expect("a plan is for a device").target();
        let mut sorter = Sorter {
            prepared: self,
            scope,
            code: Code::new(Some(target)),
            values: HashMap::default(),
            premises: Vec::new(),
            inputs: Vec::new(),
            names: HashMap::default(),
        };
        let (mut host, mut pending, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for &at in tasks {
            let Some(place) = sorter.sort(at)? else {
                pending.push(at);
                continue;
            };
            if let Place::Host(why) = &place {
                tracing::debug!("{} runs on the host: {why}", self.tasks[at].node);
                host.push(at);
            }
            places.extend(
                self.tasks[at]
                    .origins
                    .iter()
                    .map(|&origin| (origin, place.clone())),
            );
        }

        let reads = |tasks: &[usize]| {
            Vec::from_iter(tasks.iter().flat_map(|&at| self.tasks[at].node.reads()))
        };
        let later = [reads(&pending), self.outputs.clone()].concat();
        let (mut seen, mut constants, mut outputs, mut ids) =
            (HashSet::default(), Vec::new(), Vec::new(), Vec::new());
        for name in [reads(&host), later.clone()].concat() {
            if scope.contains_key(&name)
                || self.constants.contains_key(&name)
                || !seen.insert(name.clone())
            {
                continue;
            }
            match sorter.values.get(&name) {
                Some(State::Known(Known::Constant(constant))) => {
                    constants.push((name, Arc::clone(constant)))
                }
                Some(&State::Known(Known::Code(id))) => {
                    outputs.push(name);
                    ids.push(id);
                }
                _ => {}
            }
        }
        let later = HashSet::from_iter(later);
        let host = (!host.is_empty())
            .then(|| self.host_part(host, &later))
            .transpose()?;
        let made = constants.iter().map(|(name, _)| name).chain(&outputs);
        let dead = scope
            .keys()
            .chain(made)
            .filter(|name| !later.contains(*name))
            .cloned()
            .collect();

        let Sorter {
            mut code,
            premises,
            inputs,
            names,
            ..
        } = sorter;
        let request = Request {
            stream: planner,
            precision: self.precision,
            outputs: &ids,
            tensors: None,
        };
        let schedule = (!ids.is_empty())
            .then(|| Schedule::new(&mut code, &request))
            .transpose();
        let schedule = schedule.map_err(|(task, error)| self.blame(task, error))?;
        let limit = target.profile.max_allocation.min(isize::MAX as u64) as usize;
        let device = schedule.map(|schedule| DevicePart {
            plan: Arc::new(Plan::new(schedule, limit)),
            inputs,
            outputs,
            names,
        });
        Ok(Stage {
            premises,
            constants,
            device,
            host,
            dead,
            pending,
            places: places.into(),
            next: Stages::default(),
        })
    }

    fn host_part(&self, tasks: Vec<usize>, later: &HashSet<Name>) -> Result<Arc<HostPart>> {
        let nodes = Vec::from_iter(tasks.iter().map(|&at| self.tasks[at].node.clone()));
        let outputs = Vec::from_iter(
            nodes
                .iter()
                .flat_map(|node| node.outputs.iter().flatten())
                .filter(|name| later.contains(*name))
                .cloned(),
        );
        let mut parts = lock(&self.host_parts);
        parts.retain(|part| part.strong_count() > 0);
        if let Some(known) = parts
            .iter()
            .filter_map(Weak::upgrade)
            .find(|part| part.tasks == tasks && part.outputs == outputs)
        {
            return Ok(known);
        }
        let port = |name: &Name| Port {
            name: name.clone(),
            element_type: None,
            shape: None,
        };
        let (mut graph, mut inputs) = (
            Graph {
                nodes,
                outputs: outputs.iter().map(port).collect(),
                ..Graph::default()
            },
            Vec::new(),
        );
        for name in graph.captures() {
            match self.constants.get(&name) {
                Some(constant) => drop(graph.constants.insert(name, constant.array()?)),
                None => inputs.push(name),
            }
        }
        graph.inputs = inputs.iter().map(port).collect();
        let part = Arc::new(HostPart {
            program: Program::new(graph)?,
            inputs,
            outputs,
            tasks,
        });
        parts.push(Arc::downgrade(&part));
        Ok(part)
    }
}

/// How far a value has come within one stage.
#[derive(Clone)]
enum State {
    Known(Known),
    /// It is there before the stage, and the device cannot read it, for this reason.
    Unreadable(String, Option<Vec<usize>>),
    /// The stage's host part computes it.
    FromHost,
    /// A later stage computes it.
    Later,
}

/// Decides where each node runs.
struct Sorter<'a> {
    prepared: &'a Prepared,
    scope: &'a Scope,
    code: Code<'a>,
    values: HashMap<Name, State>,
    premises: Vec<(Name, Premise)>,
    inputs: Vec<Name>,
    names: HashMap<Id, Name>,
}

impl Sorter<'_> {
    fn state(&mut self, name: &Name) -> Result<State> {
        if let Some(state) = self.values.get(name) {
            return Ok(state.clone());
        }
        let constant =
            |constant: &Arc<Constant>| State::Known(Known::Constant(Arc::clone(constant)));
        let (state, premise) = match (self.prepared.constants.get(name), self.scope.get(name)) {
            (Some(known), _) | (_, Some(Live::Constant(known))) => return Ok(constant(known)),
            (_, None) => return Ok(State::Later),
            (_, Some(Live::Other(_))) => (
                State::Unreadable("an input is not a tensor".into(), None),
                Premise::NoArray,
            ),
            (_, Some(Live::Value(value))) => {
                let (element, shape) = value.signature();
                let len = shape.iter().product::<usize>();
                if len == 0 || (len <= LARGEST_SETTING && self.prepared.settings.contains(name)) {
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
    fn sort(&mut self, at: usize) -> Result<Option<Place>> {
        let node = &self.prepared.tasks[at].node;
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

//! Plans the stages of a model for one device.

use std::sync::{Arc, Mutex, Weak};

use anycl_core::{Error, Result, lock};
use anycl_gemm::Planner;
use anycl_graph::{Graph, Name, Port};
use anycl_host::Program;
use foldhash::{HashMap, HashSet};

use crate::code::Code;
use crate::constant::Constant;
use crate::lower::Known;
use crate::plan::Plan;
use crate::precision::Precision;
use crate::prepare::{Task, prepare, settings};
use crate::report::Place;
use crate::schedule::{Request, Schedule};
use crate::sorter::{Sorter, State};
use crate::stage::{DevicePart, HostPart, Pending, Scope, Stage, Stages};

/// A stage ends once this many tasks wait for the host. Looking at all the rest each time would take
/// quadratic time in a model of many stages.
const MOST_WAITING: usize = 128;

/// A graph that is ready to be planned for one device.
pub struct Prepared {
    pub tasks: Vec<Task>,
    pub constants: HashMap<Name, Arc<Constant>>,
    /// The last task that reads each value. For an output it is past all of them.
    last_readers: HashMap<Name, usize>,
    settings: HashSet<Name>,
    precision: Precision,
    /// Plans for other sizes share the host's parts, and so their weights. Each is listed under its
    /// first task.
    host_parts: Mutex<HashMap<usize, Vec<Weak<HostPart>>>>,
}

impl Prepared {
    pub fn new(graph: Graph, precision: Precision) -> Result<Self> {
        let outputs = Vec::from_iter(graph.outputs.iter().map(|port| port.name.clone()));
        let (tasks, constants) = prepare(graph)?;
        let reads = tasks.iter().map(|task| task.node.reads()).chain([outputs]);
        let last_readers = (0..)
            .zip(reads)
            .flat_map(|(at, names)| names.into_iter().map(move |name| (name, at)))
            .collect();
        let constants = constants
            .into_iter()
            .map(|(name, array)| (name, Constant::new(array)))
            .collect();
        Ok(Self {
            settings: settings(&tasks),
            tasks,
            constants,
            last_readers,
            precision,
            host_parts: Mutex::default(),
        })
    }

    pub fn blame(&self, task: usize, error: Error) -> Error {
        self.tasks[task].node.blame(error)
    }

    /// Plans the next stage of a run that has these values and these tasks left.
    pub fn plan(&self, planner: &Planner, scope: &Scope, tasks: &Pending) -> Result<Stage> {
        let target = planner.executor().expect("a plan is for a device").target();
        let mut sorter = Sorter {
            constants: &self.constants,
            settings: &self.settings,
            scope,
            code: Code::new(Some(target)),
            values: HashMap::default(),
            premises: Vec::new(),
            inputs: Vec::new(),
            names: HashMap::default(),
        };
        let (mut host, mut waiting, mut places) = (Vec::new(), Vec::new(), Vec::new());
        let (mut known, mut unseen) = (
            tasks.waiting.iter().copied(),
            tasks.first_unseen..self.tasks.len(),
        );
        let mut made = Vec::new();
        while waiting.len() < MOST_WAITING
            && let Some(at) = known.next().or_else(|| unseen.next())
        {
            let node = &self.tasks[at].node;
            let Some(place) = sorter.sort(at, node)? else {
                waiting.push(at);
                continue;
            };
            made.extend(node.outputs.iter().flatten());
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
            HashSet::from_iter(tasks.iter().flat_map(|&at| self.tasks[at].node.reads()))
        };
        let (awaited, for_host) = (reads(&waiting), reads(&host));
        let is_read_later = |name: &Name| {
            awaited.contains(name) || self.last_readers.get(name) >= Some(&unseen.start)
        };
        let (mut constants, mut outputs, mut ids) = (Vec::new(), Vec::new(), Vec::new());
        for name in made {
            match sorter.values.get(name) {
                _ if !is_read_later(name) && !for_host.contains(name) => {}
                Some(State::Known(Known::Constant(constant))) => {
                    constants.push((name.clone(), Arc::clone(constant)))
                }
                Some(&State::Known(Known::Code(id))) => {
                    outputs.push(name.clone());
                    ids.push(id);
                }
                _ => {}
            }
        }
        let host = (!host.is_empty())
            .then(|| self.host_part(host, &is_read_later))
            .transpose()?;
        let made = constants.iter().map(|(name, _)| name).chain(&outputs);
        let dead = scope
            .keys()
            .chain(made)
            .filter(|name| !is_read_later(name))
            .cloned()
            .collect();
        let pending = (!waiting.is_empty()).then_some(Pending {
            waiting,
            first_unseen: unseen.start,
        });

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

    fn host_part(
        &self,
        tasks: Vec<usize>,
        is_read_later: &dyn Fn(&Name) -> bool,
    ) -> Result<Arc<HostPart>> {
        let nodes = Vec::from_iter(tasks.iter().map(|&at| self.tasks[at].node.clone()));
        let outputs = Vec::from_iter(
            nodes
                .iter()
                .flat_map(|node| node.outputs.iter().flatten())
                .filter(|name| is_read_later(name))
                .cloned(),
        );
        let mut parts = lock(&self.host_parts);
        let parts = parts.entry(tasks[0]).or_default();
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

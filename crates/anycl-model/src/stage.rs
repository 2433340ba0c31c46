//! A part of a run: all that the device can do now, and then the host's nodes that are ready.
//!
//! The host's results may have any shapes, so the next stage is planned only once they are known.

use std::sync::{Arc, Mutex};

use anycl_core::{ElementType, Result, lock};
use anycl_graph::{Array, Name};
use anycl_host::Program;
use foldhash::HashMap;

use crate::code::Id;
use crate::constant::Constant;
use crate::plan::Plan;
use crate::report::Places;
use crate::value::Value;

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
pub enum Premise {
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

/// The tasks that are left of a run.
#[derive(Default)]
pub struct Pending {
    /// Those that had to wait for the host.
    pub waiting: Vec<usize>,
    /// This one and all after it have not been looked at.
    pub first_unseen: usize,
}

pub struct Stage {
    pub premises: Vec<(Name, Premise)>,
    /// What it folded, and something later needs.
    pub constants: Vec<(Name, Arc<Constant>)>,
    pub device: Option<DevicePart>,
    pub host: Option<Arc<HostPart>>,
    /// The values that nothing needs after it.
    pub dead: Vec<Name>,
    /// It is `None` after the last stage.
    pub pending: Option<Pending>,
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

//! What a run gives, and what it tells of itself.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use anycl_graph::Port;

/// Where a node of a model was computed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// On the OpenCL device.
    Device,
    /// Nowhere in this run, because it depends only on constants and shapes, or is never used.
    Folded,
    /// On the host, for this reason.
    Host(String),
}

/// A node of a model's file, and where it was computed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The node's name.
    pub node: String,
    /// Its operator.
    pub operator: String,
    /// Where it was computed.
    pub place: Place,
}

/// The time of one step of a model. A step may hold several nodes, and is named after the main one.
#[derive(Clone, Debug, PartialEq)]
pub struct LayerTime {
    /// The node's name.
    pub node: String,
    /// Its operator.
    pub operator: String,
    /// Whether it ran on the host.
    pub on_host: bool,
    /// The time that it took.
    pub seconds: f64,
}

/// What all runs of a model share in their reports.
pub(crate) struct Outline {
    pub outputs: Vec<Port>,
    /// Every node of the file, as if it were folded.
    pub nodes: Vec<Placement>,
}

/// The nodes of the file that one part of a run computed, by their positions.
pub(crate) type Places = Arc<[(usize, Place)]>;

/// The outputs of one run. It is a slice of them, in the order of
/// [`Model::outputs`](crate::Model::outputs).
pub struct Outputs<T> {
    pub(crate) values: Vec<T>,
    pub(crate) outline: Arc<Outline>,
    pub(crate) places: Vec<Places>,
}

impl<T> Outputs<T> {
    /// The output of this name.
    pub fn named(&self, name: &str) -> Option<&T> {
        self.values.get(
            self.outline
                .outputs
                .iter()
                .position(|port| &*port.name == name)?,
        )
    }

    /// The outputs alone.
    pub fn into_vec(self) -> Vec<T> {
        self.values
    }

    /// How many of the model's nodes ran on the host.
    pub fn host_nodes(&self) -> usize {
        self.places()
            .filter(|(_, place)| matches!(place, Place::Host(_)))
            .count()
    }

    /// Where each node of the model's file was computed, and why.
    pub fn placement(&self) -> Vec<Placement> {
        let mut nodes = self.outline.nodes.clone();
        for (node, place) in self.places() {
            nodes[*node].place.clone_from(place);
        }
        nodes
    }

    fn places(&self) -> impl Iterator<Item = &(usize, Place)> {
        self.places.iter().flat_map(|places| places.iter())
    }
}

impl<T> Deref for Outputs<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values
    }
}

impl<T: fmt::Debug> fmt::Debug for Outputs<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.outline.outputs.iter().map(|port| &port.name);
        f.debug_map().entries(names.zip(&self.values)).finish()
    }
}

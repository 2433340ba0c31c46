//! `--profile`: the time of each layer, and of each kind of operator.

use std::collections::BTreeMap;
use std::fmt;

use anycl::LayerTime;
use serde::Serialize;

use crate::console::table;

#[derive(Serialize)]
pub struct Profile {
    /// They are in the order of running.
    layers: Vec<Layer>,
    /// The slowest comes first.
    operators: Vec<Operator>,
}

#[derive(Serialize)]
struct Layer {
    node: String,
    operator: String,
    on_host: bool,
    seconds: f64,
}

#[derive(Serialize)]
struct Operator {
    operator: String,
    layers: usize,
    seconds: f64,
}

impl Profile {
    pub fn new(mut times: Vec<LayerTime>) -> Self {
        // A node may take several steps, such as a change of layout and then a convolution.
        times.dedup_by(|next, step| {
            let is_same = (&next.node, &next.operator) == (&step.node, &step.operator);
            step.seconds += if is_same { next.seconds } else { 0.0 };
            is_same
        });
        let mut sums = BTreeMap::<String, (usize, f64)>::new();
        let layers = Vec::from_iter(times.into_iter().map(|time| {
            let sum = sums.entry(time.operator.clone()).or_default();
            *sum = (sum.0 + 1, sum.1 + time.seconds);
            Layer {
                node: time.node,
                operator: time.operator,
                on_host: time.on_host,
                seconds: time.seconds,
            }
        }));
        let operator = |(operator, (layers, seconds))| Operator {
            operator,
            layers,
            seconds,
        };
        let mut operators = Vec::from_iter(sums.into_iter().map(operator));
        operators.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        Self { layers, operators }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total: f64 = self.layers.iter().map(|layer| layer.seconds).sum();
        let row = |seconds: f64, operator: &str, last: String| {
            let share = format!("{:.1}%", 100.0 * seconds / total.max(f64::MIN_POSITIVE));
            vec![
                format!("{:.3}", 1e3 * seconds),
                share,
                operator.into(),
                last,
            ]
        };
        let heading = |last| Vec::from(["ms", "share", "operator", last].map(String::from));
        let mut layers = vec![heading("node")];
        layers.extend(self.layers.iter().map(|layer| {
            let place = if layer.on_host { " (on the host)" } else { "" };
            row(layer.seconds, &layer.operator, layer.node.clone() + place)
        }));
        let mut operators = vec![heading("layers")];
        let sums = self.operators.iter();
        operators.extend(sums.map(|sum| row(sum.seconds, &sum.operator, sum.layers.to_string())));
        operators.push(row(total, "all", self.layers.len().to_string()));
        let [layers, operators] = [layers, operators].map(|rows| table(&rows, |column| column < 2));
        write!(f, "{layers}\n{operators}")
    }
}

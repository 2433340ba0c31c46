//! What `anycl infer` prints.

use std::fmt;
use std::path::PathBuf;

use anycl::{Array, Place, Placement, Port};
use anyhow::{Result, bail};
use serde::Serialize;

use super::classes::Class;
use super::profile::Profile;
use crate::console::{figure, table};
use crate::device::Identity;
use crate::files::{Scalar, npy};

/// What every run of a model reports.
#[derive(Serialize)]
pub struct Summary {
    pub device: Identity,
    #[serde(rename = "type")]
    pub element: Option<String>,
    pub inputs: Vec<Described>,
    pub outputs: Vec<Described>,
    pub nodes: usize,
    pub host_nodes: usize,
    pub load_seconds: f64,
    pub check: Option<Check>,
}

/// An input or an output. Its extremes are NaN, or `null` in JSON, if it is empty or holds a NaN.
#[derive(Serialize)]
pub struct Described {
    name: String,
    #[serde(rename = "type")]
    element: String,
    shape: Vec<usize>,
    min: f64,
    max: f64,
    file: Option<String>,
}

#[derive(Serialize)]
pub struct Check {
    pub passed: bool,
    pub node: Option<String>,
    pub failure: Option<String>,
}

#[derive(Serialize)]
pub struct Placed {
    node: String,
    operator: String,
    place: &'static str,
    reason: Option<String>,
}

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub summary: Summary,
    pub run_seconds: f64,
    pub top: Option<Vec<Vec<Class>>>,
    pub placement: Option<Vec<Placed>>,
    pub profile: Option<Profile>,
}

impl Described {
    pub fn new(port: &Port, array: &Array, file: Option<PathBuf>) -> Self {
        let (element, mut extremes) = (array.element_type(), None::<[f64; 2]>);
        // It is widened in pieces, so that no large copy is held.
        for bytes in array.bytes().chunks(1 << 16) {
            let piece =
                Array::from_bytes(element, &[bytes.len() / element.bytes()], bytes.to_vec());
            for x in piece.and_then(|it| it.to_f64()).unwrap_or_default() {
                let [min, max] = extremes.unwrap_or([x; 2]);
                extremes = Some(match x.is_nan() || min.is_nan() {
                    true => [f64::NAN; 2],
                    false => [min.min(x), max.max(x)],
                });
            }
        }
        let [min, max] = extremes.unwrap_or([f64::NAN; 2]);
        Self {
            name: port.name.to_string(),
            element: Scalar::from(element).to_string(),
            shape: array.shape().into(),
            min,
            max,
            file: file.map(|file| file.display().to_string()),
        }
    }

    fn row(&self, label: &str, without_file: &str) -> Vec<String> {
        vec![
            label.into(),
            self.name.clone(),
            self.element.clone(),
            npy::tuple(&self.shape),
            format!("{} to {}", number(self.min), number(self.max)),
            self.file.clone().unwrap_or(without_file.into()),
        ]
    }
}

/// A value to about four digits, or all of them if it is a whole number of a usual size.
fn number(value: f64) -> String {
    match value.abs() {
        size if size.fract() == 0.0 && size < 1e15 => value.to_string(),
        1e-2..1e6 => format!("{value:.4}"),
        _ => format!("{value:.3e}"),
    }
}

impl From<Placement> for Placed {
    fn from(placement: Placement) -> Self {
        let (place, reason) = match placement.place {
            Place::Device => ("device", None),
            Place::Folded => ("folded", None),
            Place::Host(reason) => ("host", Some(reason)),
        };
        Self {
            node: placement.node,
            operator: placement.operator,
            place,
            reason,
        }
    }
}

impl Summary {
    /// Fails if the check did.
    pub fn verdict(&self) -> Result<()> {
        match self.check.as_ref().and_then(|it| it.failure.as_ref()) {
            Some(failure) => bail!("the result is wrong: {failure}"),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "device:  {}", self.device)?;
        let inputs = self.inputs.iter().map(|it| it.row("input: ", "random"));
        let outputs = self.outputs.iter().map(|it| it.row("output:", "not saved"));
        f.write_str(&table(&Vec::from_iter(inputs.chain(outputs)), |_| false))?;
        let (nodes, on_host) = (self.nodes, self.host_nodes);
        writeln!(f, "nodes:   {nodes}, of which {on_host} ran on the host")?;
        if let Some(check) = &self.check {
            let verdict = if check.passed { "passed" } else { "FAILED" };
            writeln!(f, "check:   {verdict}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [load, run] = [self.summary.load_seconds, self.run_seconds].map(figure);
        write!(f, "{}", self.summary)?;
        writeln!(f, "time:    {load} s to load, {run} s for a first run")?;
        if let Some(placement) = &self.placement {
            explain(f, placement)?;
        }
        if let Some(profile) = &self.profile {
            write!(f, "\n{profile}")?;
        }
        for classes in self.top.iter().flatten() {
            let mut rows = vec![vec!["value".into(), "class".into()]];
            rows.extend(classes.iter().map(|it| {
                let label = it.label.clone().unwrap_or_default();
                vec![number(it.value), it.class.to_string(), label]
            }));
            write!(f, "\n{}", table(&rows, |column| column < 2))?;
        }
        Ok(())
    }
}

fn explain(f: &mut fmt::Formatter<'_>, placement: &[Placed]) -> fmt::Result {
    let count = |place| placement.iter().filter(|it| it.place == place).count();
    let [device, folded, host] = ["device", "folded", "host"].map(count);
    writeln!(
        f,
        "\nNodes on the device: {device}. Folded into constants: {folded}. On the host: {host}."
    )?;
    let row = |it: &Placed| {
        Some(vec![
            it.node.clone(),
            it.operator.clone(),
            it.reason.clone()?,
        ])
    };
    let rows = Vec::from_iter(placement.iter().filter_map(row));
    f.write_str(&table(&rows, |_| false))
}

//! Joins the layers of a prototxt into a graph.

use std::cell::Cell;

use anycl_core::{ElementType, Error, Result};
use foldhash::{HashMap, HashSet};

use super::builder::Builder;
use super::layer::{Blob, Layer};
use super::layers::{self, Kind};
use super::text::{self, Block, Field, Word};
use super::weights::{BlobProto, Weights};
use crate::limits::{Budget, MAX_TEXT_BYTES, check_nodes, check_rank, checked_shape};
use crate::message::{at, ensure, quoted, unsupported};
use crate::{Array, Dimension, Graph, Name, Port, foreign};

/// The graph of a prototxt. The weights are loaded only once the text has proved usable.
pub fn graph(bytes: &[u8], weights: impl FnOnce() -> Result<Weights>) -> Result<Graph> {
    let explain = |error| foreign::explain(bytes, error);
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return Err(explain(unsupported(format!(
            "it has more than {} MiB, which is the limit for a prototxt",
            MAX_TEXT_BYTES >> 20
        ))));
    }
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let fields = text::parse(&text).map_err(explain)?;
    let root = Block::new(&fields);
    let entries = entries(&root, &text).map_err(explain)?;
    let kinds = kinds(&entries)?;
    let mut net = Net {
        builder: Builder::default(),
        blobs: HashMap::default(),
        unread: HashMap::default(),
        written: 0,
        reserved: HashMap::default(),
        weights: weights()?,
        shared: HashMap::default(),
        budget: Budget::default(),
    };
    let inputs = root.all::<String>("input")?;
    for name in inputs.iter().chain(entries.iter().flat_map(|it| &it.tops)) {
        if !net.reserved.contains_key(name) {
            let ours = net.builder.names.get_mut().fresh(name);
            net.reserved.insert(name.clone(), ours);
        }
    }
    let mut shapes = self::shapes(&root, "input_shape")?;
    let sizes = root.all::<i64>("input_dim")?;
    if !sizes.is_empty() {
        ensure!(
            shapes.is_empty() && !inputs.is_empty() && sizes.len() % inputs.len() == 0,
            "each `input` needs four of `input_dim`, or else one `input_shape`"
        );
        shapes.extend(sizes.chunks(sizes.len() / inputs.len()).map(Vec::from));
    }
    net.inputs(&inputs, &shapes)?;
    for (entry, kind) in entries.iter().zip(kinds) {
        net.layer(entry, kind).map_err(|error| {
            let (name, kind) = (quoted(&entry.name), entry.kind.escape_debug());
            let line = line(&text, entry.offset);
            at(format!("line {line}: layer {name} ({kind})"), error)
        })?;
    }
    net.finish()
}

fn line(text: &str, offset: usize) -> usize {
    text[..offset].split('\n').count()
}

/// A layer in the text.
struct Entry<'a> {
    block: Block<'a>,
    offset: usize,
    name: String,
    kind: String,
    tops: Vec<String>,
}

/// The layers that run in the TEST phase.
fn entries<'a>(root: &Block<'a>, text: &str) -> Result<Vec<Entry<'a>>> {
    let state = root.or("state", Block::default())?;
    let level = state.or("level", 0i64)?;
    let stages = HashSet::from_iter(state.all::<String>("stage")?);
    let meets_any = |rules: Vec<Block>| -> Result<bool> {
        let mut is_met = false;
        for rule in rules {
            let is_on = |stage: &String| stages.contains(stage);
            is_met |= rule.choice("phase", &["TRAIN", "TEST"])? != Some("TRAIN")
                && (rule.or("min_level", level)?..=rule.or("max_level", level)?).contains(&level)
                && rule.all("stage")?.iter().all(is_on)
                && !rule.all("not_stage")?.iter().any(is_on);
        }
        Ok(is_met)
    };
    let entry = |field: &'a Field<'a>| {
        let block: Block = field.read()?;
        if block.get::<Block>("layer")?.is_some() {
            return Err(unsupported(
                "this is the syntax from before 2014; Caffe's upgrade_net_proto_text converts it",
            ));
        }
        let include = block.all("include")?;
        if !(include.is_empty() || meets_any(include)?) || meets_any(block.all("exclude")?)? {
            return Ok(None);
        }
        Ok(Some(Entry {
            offset: field.offset,
            name: block.or("name", String::new())?,
            kind: block.require::<Word>("type")?.0,
            tops: block.all("top")?,
            block,
        }))
    };
    let (new, old) = (root.all::<&Field>("layer")?, root.all("layers")?);
    ensure!(
        new.is_empty() || old.is_empty(),
        "it has both `layer` and `layers`, which Caffe does not allow"
    );
    ensure!(
        new.len() + old.len() > 0,
        "it has no layers, so it is not the prototxt of a net"
    );
    check_nodes(new.len() + old.len())?;
    let all = new.into_iter().chain(old).map(|field| {
        entry(field).map_err(|error| at(format!("line {}", line(text, field.offset)), error))
    });
    all.filter_map(Result::transpose).collect()
}

/// The type of each layer. The error lists all that are not known.
fn kinds(entries: &[Entry]) -> Result<Vec<&'static Kind>> {
    let (mut kinds, mut unknown, mut seen) = (Vec::new(), Vec::new(), HashSet::default());
    for entry in entries {
        match layers::find(&entry.kind) {
            Some(kind) => kinds.push(kind),
            None if seen.insert(&entry.kind) => unknown.push(entry),
            None => {}
        }
    }
    if unknown.is_empty() {
        return Ok(kinds);
    }
    let each = |it: &&Entry| format!("{} (layer {})", quoted(&it.kind), quoted(&it.name));
    let mut list = Vec::from_iter(unknown.iter().take(100).map(each)).join(", ");
    if unknown.len() > 100 {
        list += &format!(" and {} more", unknown.len() - 100);
    }
    let is_for_training = |entry: &&Entry| {
        let kind = entry.kind.to_ascii_lowercase();
        ["data", "loss"].iter().any(|end| kind.ends_with(end))
    };
    if unknown.iter().any(is_for_training) {
        list += "; this looks like a prototxt for training, so use the one for deployment";
    }
    Err(unsupported(format!(
        "these types of layer are not supported: {list}"
    )))
}

fn shapes(block: &Block, name: &'static str) -> Result<Vec<Vec<i64>>> {
    let shapes = block.all::<Block>(name)?;
    shapes.iter().map(|shape| shape.all("dim")).collect()
}

/// The axes of an input. Its sizes are only defaults, but the weights fix the number of channels.
fn dimensions(sizes: &[i64]) -> Result<Vec<Dimension>> {
    let shape = checked_shape(&Vec::from_iter(sizes.iter().map(|&size| size.max(0))))?;
    let each = |(axis, size)| match (axis, size) {
        (_, 0) => Dimension::Free,
        (1, _) => Dimension::Fixed(size),
        _ => Dimension::Usually(size),
    };
    Ok(shape.into_iter().enumerate().map(each).collect())
}

struct Net {
    builder: Builder,
    /// The latest value of each blob. A layer that works in place replaces it.
    blobs: HashMap<String, Blob>,
    /// The results that no layer has read, which are the outputs, each with its place in the order.
    unread: HashMap<String, usize>,
    written: usize,
    /// The blobs' names, which are kept for the inputs and outputs until one takes them.
    reserved: HashMap<String, Name>,
    weights: Weights,
    /// The weights that layers share, by the name in their `param`.
    shared: HashMap<String, Array>,
    budget: Budget,
}

impl Net {
    /// The name for an input or output. It is the blob's own, unless the blob is both.
    fn claim(&mut self, blob: &str) -> Name {
        let name = self.reserved.remove(blob);
        name.unwrap_or_else(|| self.builder.names.get_mut().fresh(blob))
    }

    fn inputs(&mut self, names: &[String], shapes: &[Vec<i64>]) -> Result<()> {
        ensure!(
            shapes.len() < 2 || shapes.len() == names.len(),
            "there are {} inputs and {} shapes",
            names.len(),
            shapes.len()
        );
        for (index, name) in names.iter().enumerate() {
            // An input with no shape is taken to be a batch of images.
            let sizes = shapes.get(index).or(shapes.first());
            let sizes = sizes.map_or(&[0; 4][..], |sizes| sizes);
            let dimensions = dimensions(sizes)
                .map_err(|error| at(format!("the input {}", quoted(name)), error))?;
            let fixed = |dimension: &Dimension| match dimension {
                Dimension::Fixed(size) => Some(*size),
                _ => None,
            };
            let blob = Blob {
                name: self.claim(name),
                shape: dimensions.iter().map(fixed).collect(),
            };
            self.builder.graph.get_mut().inputs.push(Port {
                name: blob.name.clone(),
                element_type: Some(ElementType::F32),
                shape: Some(dimensions),
            });
            self.define(name, blob, false)?;
        }
        Ok(())
    }

    fn define(&mut self, name: &str, blob: Blob, is_in_place: bool) -> Result<()> {
        ensure!(!name.is_empty(), "a blob has no name");
        check_rank(blob.rank())?;
        ensure!(
            self.blobs.insert(name.into(), blob).is_none() || is_in_place,
            "the blob {} is defined twice",
            quoted(name)
        );
        Ok(())
    }

    /// A layer's weights: from the `.caffemodel`, or else from the text, or else from an earlier
    /// layer that shares them.
    fn weights_of(&mut self, entry: &Entry) -> Result<Vec<Array>> {
        let written = entry.block.all("blobs")?;
        let blobs = match self.weights.take(&entry.name) {
            Some(blobs) => blobs,
            None => written
                .iter()
                .map(BlobProto::of_text)
                .collect::<Result<_>>()?,
        };
        let arrays = blobs.into_iter().map(BlobProto::into_array);
        let mut arrays = arrays.collect::<Result<Vec<_>>>()?;
        for (index, param) in entry.block.all::<&Field>("param")?.iter().enumerate() {
            let name = match param.read::<Block>() {
                Ok(block) => block.or("name", String::new())?,
                Err(_) => param.read()?,
            };
            match (arrays.get(index), self.shared.get(&name)) {
                (Some(array), None) if !name.is_empty() => {
                    self.shared.insert(name, array.clone());
                }
                (None, Some(array)) if index == arrays.len() => {
                    self.budget.expand(array.bytes().len())?;
                    arrays.push(array.clone());
                }
                _ => {}
            }
        }
        Ok(arrays)
    }

    fn layer(&mut self, entry: &Entry, kind: &Kind) -> Result<()> {
        let names = entry.block.all::<String>("bottom")?;
        let nodes = self.builder.graph.get_mut().nodes.len();
        check_nodes(nodes + names.len().max(entry.tops.len()))?;
        kind.check_bottoms(names.len())?;
        let param = entry.block.or(kind.param, Block::default())?;
        let Some(lower) = kind.lower else {
            return self.inputs(&entry.tops, &shapes(&param, "shape")?);
        };
        let bottoms = names.iter().map(|name| {
            self.unread.remove(name);
            let missing = || Error::invalid(format!("no layer before it defines {}", quoted(name)));
            self.blobs.get(name).cloned().ok_or_else(missing)
        });
        let bottoms = bottoms.collect::<Result<_>>()?;
        let weights = match kind.has_weights {
            true => self.weights_of(entry)?,
            false => Vec::new(),
        };
        let label = [&entry.name].into_iter().chain(&entry.tops);
        let label = label.chain([&entry.kind]).find(|name| !name.is_empty());
        self.builder.layer = label
            .into_iter()
            .flat_map(|it| it.chars())
            .take(200)
            .collect();
        let layer = Layer {
            builder: &self.builder,
            param,
            bottoms,
            tops: entry.tops.len(),
            weights,
            used: Cell::new(0),
            absence: &self.weights.absence,
        };
        let tops = lower(&layer)?;
        layer.param.check_rest()?;
        entry.block.check_rest()?;
        let (used, count) = (layer.used.get(), layer.weights.len());
        ensure!(
            used == count,
            "it has {count} blobs of weights, and uses {used}"
        );
        ensure!(
            tops.len() == layer.tops,
            "it has {} tops, and gives {}",
            layer.tops,
            tops.len()
        );
        let mut replaceable = HashSet::from_iter(&names);
        for (name, blob) in entry.tops.iter().zip(tops) {
            self.define(name, blob, replaceable.remove(name))?;
            self.unread.insert(name.clone(), self.written);
            self.written += 1;
        }
        check_nodes(self.builder.graph.get_mut().nodes.len())
    }

    /// Makes outputs of the results that nothing reads, under the names of their blobs.
    fn finish(mut self) -> Result<Graph> {
        let mut outputs = Vec::from_iter(std::mem::take(&mut self.unread));
        outputs.sort_by_key(|&(_, place)| place);
        ensure!(!outputs.is_empty(), "the net has no outputs");
        let nodes = &self.builder.graph.get_mut().nodes;
        let results = nodes.iter().flat_map(|node| node.outputs.iter().flatten());
        let mut unclaimed = HashSet::from_iter(results.cloned());
        let mut renamed = HashMap::default();
        for (blob, _) in outputs {
            let name = self.claim(&blob);
            let Blob { name: value, shape } = &self.blobs[&blob];
            self.builder.layer = blob;
            let copy = || self.builder.op("Identity", &[value]);
            let value = unclaimed.take(value).unwrap_or_else(copy);
            renamed.insert(value, name.clone());
            let sizes = shape
                .iter()
                .map(|it| it.map_or(Dimension::Free, Dimension::Fixed));
            self.builder.graph.get_mut().outputs.push(Port {
                name,
                element_type: Some(ElementType::F32),
                shape: Some(sizes.collect()),
            });
        }
        let mut graph = self.builder.graph.into_inner();
        for node in &mut graph.nodes {
            for name in node.inputs.iter_mut().chain(&mut node.outputs).flatten() {
                *name = renamed.get(name).unwrap_or(name).clone();
            }
        }
        Ok(graph)
    }
}

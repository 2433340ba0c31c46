//! Turns a decoded ONNX model into a graph.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anycl_core::{Error, Result};
use foldhash::HashMap;

use super::external::Folder;
use super::narrow::{self, Narrow};
use super::proto::{
    AttributeProto, DimensionProto, FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto,
    ValueInfoProto,
};
use super::{OPSETS, order, tensor, types};
use crate::limits::{Budget, MAX_NESTING, check_rank, checked_shape, too_deep};
use crate::message::{at, ensure, quoted, unsupported};
use crate::names::Names;
use crate::{Array, Attribute, Dimension, Graph, Name, Node, Port};

pub fn model(model: &ModelProto, path: Option<&Path>) -> Result<Graph> {
    ensure!(
        !model.opset_import.is_empty() || model.ir_version < 3,
        "the model names no operator set, so the file may be cut short"
    );
    // ONNX demands that an operator means the same in a function's operator set as in the model's,
    // so one version serves for each domain.
    let mut opsets = HashMap::default();
    let of_functions = model.functions.iter().flat_map(|it| &it.opset_import);
    for opset in of_functions.chain(&model.opset_import) {
        opsets.insert(domain(&opset.domain), opset.version);
    }
    let mut functions = HashMap::default();
    for function in &model.functions {
        let key = (
            domain(&function.domain),
            &*function.name,
            &*function.overload,
        );
        ensure!(
            functions
                .insert(key, function)
                .is_none_or(|it| it == function),
            "the function {} is defined twice",
            quoted(&function.name)
        );
    }
    let mut importer = Importer {
        opsets,
        functions,
        inputs_list_weights: model.ir_version < 4,
        folder: Folder::of(path),
        budget: Budget::default(),
        names: Names::default(),
        lacking: HashMap::default(),
        widened: HashMap::default(),
        depth: 0,
    };
    let main = model.graph.as_ref().expect("the decoder has checked it");
    let graph = importer.graph(main, None)?;
    ensure!(!graph.outputs.is_empty(), "the model has no outputs");
    narrow::check_uses(&graph, &importer.lacking)?;
    Ok(graph)
}

/// ONNX's own domain has two spellings.
fn domain(name: &str) -> &str {
    if name == "ai.onnx" { "" } else { name }
}

/// The names that a graph, or one call of a function, defines.
#[derive(Default)]
struct Scope<'a> {
    /// Our name for each name in the file. It is `None` for an input that a call leaves out.
    values: HashMap<&'a str, Option<Name>>,
    /// The scope around a subgraph. A function sees none.
    outer: Option<&'a Scope<'a>>,
    /// The call that this scope belongs to, if it is in a function.
    call: Option<&'a Call<'a>>,
}

/// One use of one of the model's functions.
struct Call<'a> {
    function: &'a FunctionProto,
    /// What the names of its nodes and values start with.
    prefix: String,
    /// The attributes that it gives.
    attributes: HashMap<&'a str, Written<'a>>,
    caller: &'a Scope<'a>,
}

/// An attribute, with the scope in which the names in its graph are looked up.
type Written<'a> = (&'a AttributeProto, &'a Scope<'a>);

impl<'a> Scope<'a> {
    fn prefix(&self) -> &str {
        self.call.map_or("", |call| &call.prefix)
    }

    fn find(&self, name: &str) -> Result<Option<Name>> {
        match (self.values.get(name), self.outer) {
            _ if name.is_empty() => Ok(None),
            (Some(found), _) => Ok(found.clone()),
            (None, Some(outer)) => outer.find(name),
            (None, None) => Err(Error::invalid(format!("nothing defines {}", quoted(name)))),
        }
    }

    fn require(&self, name: &str) -> Result<Name> {
        let found = self.find(name)?;
        found.ok_or_else(|| Error::invalid("it is left out, and is not optional"))
    }

    /// A node's attributes by name. One that refers to an attribute of the call has that one's
    /// value, or is left out if the call has none.
    fn attributes(&'a self, node: &'a NodeProto) -> Result<BTreeMap<&'a str, Written<'a>>> {
        let mut all = BTreeMap::new();
        for attribute in &node.attribute {
            let written = match (&*attribute.ref_attr_name, self.call) {
                ("", _) => Some((attribute, self)),
                (name, Some(call)) => call.attributes.get(name).copied(),
                (name, None) => {
                    return Err(Error::invalid(format!(
                        "it refers to the attribute {}, and is not in a function",
                        quoted(name)
                    )));
                }
            };
            let earlier = written.and_then(|written| all.insert(&*attribute.name, written));
            ensure!(
                earlier.is_none(),
                "it has the attribute {} twice",
                quoted(&attribute.name)
            );
        }
        Ok(all)
    }

    /// The node with only its name and operator.
    fn heading(&self, node: &NodeProto) -> Node {
        let mut names = [&node.name].into_iter().chain(&node.output);
        let name = names.find(|name| !name.is_empty());
        Node {
            name: format!("{}{}", self.prefix(), name.unwrap_or(&node.op_type)),
            op: node.op_type.clone(),
            domain: domain(&node.domain).into(),
            ..Node::default()
        }
    }
}

struct Importer<'m> {
    opsets: HashMap<&'m str, i64>,
    /// The model's functions, by domain, name and overload.
    functions: HashMap<(&'m str, &'m str, &'m str), &'m FunctionProto>,
    /// Old files must list all their weights as inputs, which does not make them real ones.
    inputs_list_weights: bool,
    folder: Folder<'m>,
    budget: Budget,
    names: Names,
    /// The constants whose types anycl lacks, with the numbers of those types.
    lacking: HashMap<Name, i32>,
    /// The narrow tensors that have been widened, by address. Calls of a function share them.
    widened: HashMap<*const TensorProto, Array>,
    depth: usize,
}

impl Importer<'_> {
    /// Gives a name of the file its own name in the whole model. Those of the main graph come
    /// first, and so stay as they are.
    fn define<'a>(&mut self, scope: &mut Scope<'a>, name: &'a str) -> Result<Name> {
        ensure!(!name.is_empty(), "a value has no name");
        let ours = self.names.fresh(&format!("{}{name}", scope.prefix()));
        self.budget.structure(64 + ours.len())?;
        let earlier = scope.values.insert(name, Some(ours.clone()));
        ensure!(earlier.is_none(), "{} is defined twice", quoted(name));
        Ok(ours)
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(too_deep());
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn graph(&mut self, proto: &GraphProto, outer: Option<&Scope>) -> Result<Graph> {
        let mut graph = Graph::default();
        let mut scope = Scope {
            outer,
            call: outer.and_then(|outer| outer.call),
            ..Scope::default()
        };
        let blame = |what, name, error| at(format!("the {what} {}", quoted(name)), error);
        let mut weights = HashMap::default();
        for tensor in &proto.initializer {
            // Some exporters write a shared weight once for each use.
            if weights.insert(&*tensor.name, Some(tensor)) != Some(Some(tensor)) {
                let name = self.define(&mut scope, &tensor.name)?;
                self.constant(name, tensor, &mut graph)
                    .map_err(|error| blame("weight", &tensor.name, error))?;
            }
        }
        for tensor in &proto.sparse_initializer {
            weights.insert(tensor.name(), None);
            let name = self.define(&mut scope, tensor.name())?;
            let array = tensor::sparse(tensor, &mut self.folder, &mut self.budget)
                .map_err(|error| blame("weight", tensor.name(), error))?;
            graph.constants.insert(name, array);
        }
        for input in &proto.input {
            let name = match weights.remove(&*input.name) {
                Some(_) => scope.require(&input.name)?,
                None => self.define(&mut scope, &input.name)?,
            };
            let is_weight = self.inputs_list_weights && graph.constants.contains_key(&name);
            if !is_weight && !self.lacking.contains_key(&name) {
                let port = self.port(name, input);
                let port = port.map_err(|error| blame("input", &input.name, error))?;
                graph.inputs.push(port);
            }
        }
        self.define_results(&proto.node, &mut scope, HashMap::default())?;
        self.nodes(&proto.node, &scope, &mut graph)?;
        for output in &proto.output {
            let port = scope.require(&output.name);
            let port = port.and_then(|name| self.port(name, output));
            let port = port.map_err(|error| blame("output", &output.name, error))?;
            graph.outputs.push(port);
        }
        graph.nodes = order::sorted(graph.nodes)?;
        Ok(graph)
    }

    fn port(&mut self, name: Name, info: &ValueInfoProto) -> Result<Port> {
        let tensor = info.r#type.as_ref().and_then(|it| it.tensor_type.as_ref());
        let element_type = match tensor.map_or(0, |tensor| tensor.elem_type) {
            0 => None,
            number => Some(types::element_type(number.into())?),
        };
        let dims = tensor.and_then(|it| it.shape.as_ref()).map(|it| &*it.dim);
        let all = dims.unwrap_or_default();
        check_rank(all.len())?;
        let smallest = all.iter().map(|it| it.dim_value.unwrap_or(1).max(1));
        checked_shape(&Vec::from_iter(smallest))?;
        let each = all.iter().map(|it| 32 + it.dim_param().len());
        self.budget.structure(64 + each.sum::<usize>())?;
        let dimension = |dim: &DimensionProto| match (dim.dim_value, dim.dim_param()) {
            (Some(size @ 0..), "") => Dimension::Fixed(size as usize),
            (_, "" | "?" | "*" | "-1" | "None") => Dimension::Free,
            (_, name) => Dimension::Named(name.into()),
        };
        Ok(Port {
            name,
            element_type,
            shape: dims.map(|dims| dims.iter().map(dimension).collect()),
        })
    }

    fn constant(&mut self, name: Name, tensor: &TensorProto, graph: &mut Graph) -> Result<()> {
        let (folder, budget) = (&mut self.folder, &mut self.budget);
        let data_type = tensor.data_type;
        if types::name(data_type).is_none() || types::element_type(data_type.into()).is_ok() {
            let array = tensor::dense(tensor, folder, budget)?;
            graph.constants.insert(name, array);
            return Ok(());
        }
        if let Some(narrow) = Narrow::of(data_type) {
            let array = match self.widened.get(&std::ptr::from_ref(tensor)) {
                Some(array) => array.clone(),
                None => tensor::widened(tensor, narrow, folder, budget)?,
            };
            self.widened.insert(tensor, array.clone());
            graph.constants.insert(name.clone(), array);
        }
        self.lacking.insert(name, data_type);
        Ok(())
    }

    /// Defines the results of all the nodes before any is read, since they may be in any order.
    /// Those in `chosen` get the names that it has for them.
    fn define_results<'a>(
        &mut self,
        nodes: &'a [NodeProto],
        scope: &mut Scope<'a>,
        mut chosen: HashMap<&'a str, Name>,
    ) -> Result<()> {
        for node in nodes {
            for output in node.output.iter().filter(|name| !name.is_empty()) {
                let defined = self.define(scope, output);
                defined.map_err(|error| scope.heading(node).blame(error))?;
                if let Some(name) = chosen.remove(&**output) {
                    scope.values.insert(output, Some(name));
                }
            }
        }
        Ok(())
    }

    fn nodes(&mut self, nodes: &[NodeProto], scope: &Scope, graph: &mut Graph) -> Result<()> {
        for proto in nodes {
            self.node(proto, scope, graph)
                .map_err(|error| scope.heading(proto).blame(error))?;
        }
        Ok(())
    }

    fn node(&mut self, proto: &NodeProto, scope: &Scope, graph: &mut Graph) -> Result<()> {
        let mut node = scope.heading(proto);
        let parts = proto.input.len() + proto.output.len() + 4 * proto.attribute.len();
        let names = proto
            .attribute
            .iter()
            .flat_map(|it| [&it.name, &it.ref_attr_name]);
        let names = names.chain([&node.name, &node.op, &node.domain, &proto.overload]);
        let text: usize = names.chain(&proto.input).map(String::len).sum();
        self.budget.node()?;
        self.budget
            .structure(size_of::<Node>() + 16 * parts + text)?;
        ensure!(!node.op.is_empty(), "it names no operator");
        let find = |names: &[String]| names.iter().map(|it| scope.find(it)).collect::<Result<_>>();
        (node.inputs, node.outputs) = (find(&proto.input)?, find(&proto.output)?);
        let attributes = scope.attributes(proto)?;
        let key = (domain(&proto.domain), &*proto.op_type, &*proto.overload);
        if let Some(&function) = self.functions.get(&key) {
            let defaults = function.attribute_proto.iter();
            let names = defaults.clone().map(|it| &it.name);
            let names = names.chain(&function.input).chain(&function.output);
            self.budget.structure(names.map(|it| 32 + it.len()).sum())?;
            let nowhere = Scope::default();
            let defaults = defaults.map(|it| (&*it.name, (it, &nowhere)));
            let call = Call {
                function,
                prefix: format!("{}/", node.name),
                attributes: defaults.chain(attributes).collect(),
                caller: scope,
            };
            return self.nested(|this| this.inline(&call, &node, graph));
        }
        node.opset = self.opset(&node.domain)?;
        if node.domain.is_empty() && node.op == "Constant" {
            return self.constant_node(&node, &attributes, graph);
        }
        for (name, written) in attributes {
            let attribute = self.attribute(written);
            let blame = |error| at(format!("its attribute {}", quoted(name)), error);
            node.attributes
                .insert(name.into(), attribute.map_err(blame)?);
        }
        graph.nodes.push(node);
        Ok(())
    }

    fn opset(&self, domain: &str) -> Result<u32> {
        // A file that imports no version of a domain is from when there was only the first.
        let version = self.opsets.get(domain).copied().unwrap_or(1);
        let opset = u32::try_from(version).unwrap_or(0);
        match !domain.is_empty() || OPSETS.contains(&opset) {
            true => Ok(opset),
            false => Err(unsupported(format!(
                "the model has opset {version}, and anycl reads {} to {}; \
                 onnx.version_converter can change it",
                OPSETS.start(),
                OPSETS.end()
            ))),
        }
    }

    /// Adds the body of a function to the graph, in place of the `node` that calls it.
    fn inline(&mut self, call: &Call, node: &Node, graph: &mut Graph) -> Result<()> {
        let function = call.function;
        let mut callers = std::iter::successors(call.caller.call, |call| call.caller.call);
        ensure!(
            !callers.any(|outer| std::ptr::eq(outer.function, function)),
            "the function calls itself, which makes a cycle"
        );
        let (inputs, outputs) = (function.input.len(), function.output.len());
        ensure!(
            node.inputs.len() <= inputs && node.outputs.len() <= outputs,
            "it has {} inputs and {} outputs, and its function has {inputs} and {outputs}",
            node.inputs.len(),
            node.outputs.len()
        );
        let defined = foldhash::HashSet::from_iter(node.outputs.iter().flatten());
        ensure!(
            !node.inputs.iter().flatten().any(|it| defined.contains(it)),
            "it reads its own result, which makes a cycle"
        );
        let given = node.inputs.iter().cloned().chain(std::iter::repeat(None));
        let mut scope = Scope {
            values: function.input.iter().map(|it| &**it).zip(given).collect(),
            outer: None,
            call: Some(call),
        };
        let results = function.output.iter().zip(&node.outputs);
        let results = results.filter_map(|(theirs, ours)| Some((&**theirs, ours.clone()?)));
        self.define_results(&function.node, &mut scope, results.clone().collect())?;
        self.nodes(&function.node, &scope, graph)?;
        for (theirs, ours) in results {
            // A function may return one of its inputs, or one value twice.
            let source = scope.require(theirs)?;
            if source != ours {
                self.budget.node()?;
                graph.nodes.push(Node {
                    name: ours.to_string(),
                    op: "Identity".into(),
                    opset: self.opset("").unwrap_or(*OPSETS.start()),
                    inputs: vec![Some(source)],
                    outputs: vec![Some(ours)],
                    ..Node::default()
                });
            }
        }
        Ok(())
    }

    fn constant_node(
        &mut self,
        node: &Node,
        attributes: &BTreeMap<&str, Written>,
        graph: &mut Graph,
    ) -> Result<()> {
        let is_value = |name: &str| name.starts_with("value") || name == "sparse_value";
        let values = Vec::from_iter(attributes.iter().filter(|(name, _)| is_value(name)));
        let ([Some(name)], [(_, written)]) = (&*node.outputs, &*values) else {
            return Err(Error::invalid("it must have one value and one output"));
        };
        if let Some(tensor) = &written.0.t {
            return self.constant(name.clone(), tensor, graph);
        }
        let array = match self.attribute(**written)? {
            Attribute::Int(value) => Array::new(&[], [value])?,
            Attribute::Float(value) => Array::new(&[], [value])?,
            Attribute::Ints(values) => Array::new(&[values.len()], values)?,
            Attribute::Floats(values) => Array::new(&[values.len()], values)?,
            Attribute::Array(array) => array,
            Attribute::Text(_) | Attribute::Texts(_) => {
                self.lacking.insert(name.clone(), types::STRING);
                return Ok(());
            }
            Attribute::Graph(_) => return Err(Error::invalid("its value is a graph")),
        };
        graph.constants.insert(name.clone(), array);
        Ok(())
    }

    fn attribute(&mut self, (proto, scope): Written) -> Result<Attribute> {
        use AttributeProto as Type;
        let texts = proto.strings.iter().chain(&proto.s).map(|it| 24 + it.len());
        let numbers = 8 * proto.ints.len() + 4 * proto.floats.len();
        self.budget.structure(texts.sum::<usize>() + numbers)?;
        // Early exporters give no type, and leave it to the field that is there.
        let present = [
            (Type::FLOAT, proto.f.is_some()),
            (Type::INT, proto.i.is_some()),
            (Type::STRING, proto.s.is_some()),
            (Type::TENSOR, proto.t.is_some()),
            (Type::GRAPH, proto.g.is_some()),
            (Type::FLOATS, !proto.floats.is_empty()),
            (Type::INTS, !proto.ints.is_empty()),
            (Type::STRINGS, !proto.strings.is_empty()),
        ];
        let kind = match proto.r#type {
            0 => present.iter().find(|it| it.1).map_or(0, |it| it.0),
            kind => kind,
        };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let empty = || Error::invalid("it has no value");
        let (folder, budget) = (&mut self.folder, &mut self.budget);
        Ok(match kind {
            Type::FLOAT => Attribute::Float(proto.f()),
            Type::INT => Attribute::Int(proto.i()),
            Type::STRING => Attribute::Text(text(proto.s())),
            Type::FLOATS => Attribute::Floats(proto.floats.clone()),
            Type::INTS => Attribute::Ints(proto.ints.clone()),
            Type::STRINGS => Attribute::Texts(proto.strings.iter().map(|it| text(it)).collect()),
            Type::TENSOR => {
                let tensor = proto.t.as_ref().ok_or_else(empty)?;
                Attribute::Array(tensor::dense(tensor, folder, budget)?)
            }
            Type::SPARSE_TENSOR => {
                let tensor = proto.sparse_tensor.as_ref().ok_or_else(empty)?;
                Attribute::Array(tensor::sparse(tensor, folder, budget)?)
            }
            Type::GRAPH => {
                let graph = proto.g.as_ref().ok_or_else(empty)?;
                budget.structure(size_of::<Graph>())?;
                Attribute::Graph(Arc::new(self.nested(|it| it.graph(graph, Some(scope)))?))
            }
            0 => return Err(empty()),
            _ => {
                return Err(unsupported(
                    "types, and lists of tensors or graphs, are not supported as attributes",
                ));
            }
        })
    }
}

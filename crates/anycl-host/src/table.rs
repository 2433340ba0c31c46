//! Finds the operator that a node names.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anycl_core::{Error, ErrorKind, Result};
use anycl_graph::{Attribute, Graph, Node};
use foldhash::HashMap;

use crate::operator::Operator;
use crate::{ops, unsupported};

/// The operators by their domain and name.
static TABLE: LazyLock<HashMap<(&str, &str), &Operator>> = LazyLock::new(|| {
    let key = |name: &'static str| name.rsplit_once('.').unwrap_or(("", name));
    let all = ops::ALL.iter().copied().flatten();
    all.map(|it| (key(it.name), it)).collect()
});

/// The node's operator, or else the name of what the host lacks.
fn lookup(node: &Node) -> Result<&'static Operator, String> {
    let name = || {
        let dot = if node.domain.is_empty() { "" } else { "." };
        format!(
            "{}{dot}{}",
            node.domain.escape_debug(),
            node.op.escape_debug()
        )
    };
    let operator = *TABLE.get(&(&node.domain, &node.op)).ok_or_else(name)?;
    // Before opset 7, operators broadcast by attributes, which are refused here like any others.
    let is_known = |name: &&String| operator.attributes.split(' ').any(|it| it == *name);
    match node.attributes.keys().find(|name| !is_known(name)) {
        Some(other) => Err(format!("{} with `{}`", name(), other.escape_debug())),
        None => Ok(operator),
    }
}

pub fn find(node: &Node) -> Result<&'static Operator> {
    let operator = lookup(node).map_err(|name| unsupported(format_args!("the operator {name}")))?;
    let (given, most) = (node.inputs.len(), operator.inputs);
    ensure!(
        given <= most,
        "it has {given} inputs, but takes only {most}"
    );
    Ok(operator)
}

/// Visits a node and all the nodes in its graphs.
fn visit<'a>(node: &'a Node, each: &mut dyn FnMut(&'a Node)) {
    each(node);
    for attribute in node.attributes.values() {
        if let Attribute::Graph(graph) = attribute {
            graph.nodes.iter().for_each(|node| visit(node, each));
        }
    }
}

/// Fails if the graph or a subgraph has operators or attributes that the host does not know. The
/// error lists all of them, with a node of each.
pub fn check_operators(graph: &Graph) -> Result<()> {
    let mut unknown = BTreeMap::new();
    for node in &graph.nodes {
        visit(node, &mut |node| {
            if let Err(name) = lookup(node) {
                unknown.entry(name).or_insert(node.name.escape_debug());
            }
        });
    }
    let list = Vec::from_iter(
        unknown
            .iter()
            .map(|(op, node)| format!("{op} (node `{node}`)")),
    );
    let message = match &list[..] {
        [] => return Ok(()),
        [one] => format!("this operator is not supported: {one}"),
        many => format!("these operators are not supported: {}", many.join(", ")),
    };
    Err(Error::new(ErrorKind::Unsupported, message))
}

/// Whether a node gives the same outputs whenever it has the same inputs.
pub fn is_deterministic(node: &Node) -> bool {
    let mut is_random = false;
    visit(node, &mut |node| {
        is_random |= ops::random::OPERATORS.iter().any(|it| it.name == node.op);
    });
    !is_random
}

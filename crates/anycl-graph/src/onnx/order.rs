//! Puts each node after those that it reads.

use anycl_core::{Error, Result};
use foldhash::HashMap;

use crate::Node;
use crate::message::quoted;

/// Sorts nodes by a depth-first search, so that a sorted list stays as it is.
pub fn sorted(nodes: Vec<Node>) -> Result<Vec<Node>> {
    let mut producers = HashMap::default();
    for (index, node) in nodes.iter().enumerate() {
        producers.extend(node.outputs.iter().flatten().map(|it| (it.clone(), index)));
    }
    let mut sorted = Vec::with_capacity(nodes.len());
    // A node leaves this list when it is placed.
    let mut waiting = Vec::from_iter(nodes.into_iter().map(Some));
    let mut is_entered = vec![false; waiting.len()];
    let mut path = Vec::new();
    for root in 0..waiting.len() {
        let mut next = Some(root);
        loop {
            if let Some((index, Some(node))) = next.map(|index| (index, &waiting[index])) {
                if std::mem::replace(&mut is_entered[index], true) {
                    return Err(cycle(node, index, &path, &waiting));
                }
                path.push((index, node.reads().into_iter()));
            }
            let Some((index, reads)) = path.last_mut() else {
                break;
            };
            next = reads.find_map(|name| producers.get(&name).copied());
            if next.is_none() {
                sorted.extend(waiting[*index].take());
                path.pop();
            }
        }
    }
    Ok(sorted)
}

/// The error for a node that the search has met again, at the end of `path`.
fn cycle<T>(node: &Node, index: usize, path: &[(usize, T)], nodes: &[Option<Node>]) -> Error {
    let others = path.iter().skip_while(|step| step.0 != index).skip(1);
    let others = others.filter_map(|step| nodes[step.0].as_ref());
    let names = Vec::from_iter(others.take(5).map(|node| quoted(&node.name)));
    node.blame(Error::invalid(match names.is_empty() {
        true => "it reads its own result, which makes a cycle".into(),
        false => format!(
            "it needs its own result, in a cycle that includes {}",
            names.join(", ")
        ),
    }))
}

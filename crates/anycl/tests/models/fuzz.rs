//! Damaged graphs give an error or the host's answer, and never a panic.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anycl::{Array, Attribute, ElementType, Engine};
use anycl_testkit::stress;
use anycl_testkit::{Driver, Faulty};

use crate::net::Net;
use crate::open;
use crate::random::draw;

/// Each is small, or else too large for the host to try to allocate.
const AWKWARD: [i64; 13] = [0, 0, 1, 1, 2, 3, 7, -1, -2, -9, 1 << 40, i64::MAX, i64::MIN];

fn damage_list(n: &Net, list: &mut Vec<i64>) {
    let at = n.size(0..=list.len());
    match n.size(0..=5) {
        0 => list.truncate(at),
        1 => list.insert(at, n.pick(&AWKWARD)),
        _ => list
            .get_mut(at)
            .into_iter()
            .for_each(|it| *it = n.pick(&AWKWARD)),
    }
}

fn damaged(n: &Net, array: &Array) -> Array {
    if let (Ok(values), [_], true) = (array.values::<i64>(), array.shape(), n.size(0..=3) > 0) {
        let mut values = values.to_vec();
        damage_list(n, &mut values);
        return Array::new(&[values.len()], values).unwrap();
    }
    let (mut shape, at) = (array.shape().to_vec(), n.size(0..=array.shape().len()));
    match n.size(0..=4) {
        0 => return n.filled(&shape, |_| n.size(0..=2) as i32),
        1 => shape.insert(at, n.size(1..=2)),
        _ if at == shape.len() => shape.clear(),
        2 => drop(shape.remove(at)),
        _ => shape[at] = n.pick(&[0, 1, shape[at] + 1]),
    }
    let (element, len) = (array.element_type(), shape.iter().product::<usize>());
    let bytes = array
        .bytes()
        .iter()
        .copied()
        .cycle()
        .chain(std::iter::repeat(0));
    Array::from_bytes(
        element,
        &shape,
        Vec::from_iter(bytes.take(len * element.bytes())),
    )
    .unwrap()
}

fn damage(n: &Net) {
    let (mut graph, mut inputs) = (n.graph.borrow_mut(), n.inputs.borrow_mut());
    let graph = &mut *graph;
    graph
        .inputs
        .iter_mut()
        .for_each(|port| (port.element_type, port.shape) = (None, None));
    if n.coin() || graph.nodes.is_empty() {
        let mut arrays = Vec::from_iter(
            graph
                .constants
                .values_mut()
                .chain(inputs.iter_mut().map(|(_, it)| it)),
        );
        let array = arrays.swap_remove(n.size(0..=arrays.len() - 1));
        *array = damaged(n, array);
        return;
    }
    let at = n.size(0..=graph.nodes.len() - 1);
    let node = &mut graph.nodes[at];
    let (count, position) = (
        node.attributes.len(),
        n.size(0..=node.inputs.len().max(1) - 1),
    );
    match node.attributes.iter_mut().nth(n.size(0..=count)) {
        Some((name, _)) if n.size(0..=4) == 0 && name != "epsilon" => {
            let name = name.clone();
            node.attributes.remove(&name);
        }
        Some((_, Attribute::Int(value))) => *value = n.pick(&AWKWARD),
        Some((_, Attribute::Ints(list))) => damage_list(n, list),
        Some((_, Attribute::Text(text))) => {
            *text = n
                .pick(&["", "VALID", "SAME_UPPER", "linear", "edge"])
                .into()
        }
        Some((_, other)) => *other = Attribute::Int(1),
        None if n.coin() => node.inputs.truncate(position),
        None if n.coin() => node
            .inputs
            .get_mut(position)
            .into_iter()
            .for_each(|it| *it = None),
        None => node.inputs.extend(node.inputs.last().cloned()),
    }
}

/// `is_excused` tells which errors a graph may give even though the host runs it.
fn run(engine: &Engine, short: u64, is_excused: fn(&anycl::Error) -> bool) {
    let (count, mut valid, mut failed) = (stress::count(short), 0, Vec::new());
    for case in 0..count {
        let check = || {
            let n = draw(
                case as usize,
                ElementType::F32,
                &mut stress::rng(case),
                [6, 0],
            );
            (0..n.size(1..=2)).for_each(|_| damage(&n));
            let (found, expected) = (
                n.load(engine, false).and_then(|model| n.run(&model)),
                n.expected(),
            );
            match (found, &expected) {
                (Ok(found), _) => n.compare(&found, false),
                (Err(error), Ok(_)) => assert!(is_excused(&error), "{error}\n{n}"),
                (Err(_), Err(_)) => {}
            }
            expected.is_ok()
        };
        match catch_unwind(AssertUnwindSafe(check)) {
            Ok(is_valid) => valid += u64::from(is_valid),
            Err(_) => failed.push(case),
        }
    }
    assert!(
        failed.is_empty(),
        "cases {failed:?} of seed {}",
        stress::seed()
    );
    assert!(0 < valid && valid < count, "{valid} were valid");
    stress::report(format_args!(
        "{count} damaged graphs, {valid} of them valid"
    ));
}

#[test]
fn damaged_graphs_are_refused_or_right() {
    Driver::Oclgrind.run(|| run(&open("0"), 69, |_| false));
}

/// No kernel is built, so this can try many more.
#[test]
fn damaged_graphs_are_planned_without_a_panic() {
    for driver in [Faulty::new(), Faulty::new().discrete_gpu()] {
        let driver = driver.fail_builds("GRID_ARGUMENTS");
        driver.run(|| {
            run(&open("0"), 400, |error| {
                error.to_string().contains("told to fail")
            })
        });
    }
}

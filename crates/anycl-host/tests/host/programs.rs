//! Whole graphs.

use anycl_graph::Attribute::{Graph, Int, Ints};

use crate::*;

#[test]
fn one_program_serves_several_sizes_and_threads() {
    let nodes = [
        node("p = MatMul x w", &[]),
        node("q = Add p bias", &[]),
        node("rows = Shape q", &[("end", Int(1))]),
        node("shape = Concat rows heads", &[("axis", Int(0))]),
        node("r = Reshape q shape", &[]),
        node("s = Relu r", &[]),
        node("t = Concat s r", &[("axis", Int(1))]),
        node("y = Softmax t", &[]),
    ];
    let [single, wide] = [Array::clone, double].map(|convert| {
        let constants = [
            ("w", convert(&random(&[16, 64]))),
            ("bias", convert(&random(&[64]))),
            ("heads", vector(&[4i64, -1])),
        ];
        Program::new(graph("x", "y q x", &constants, &nodes)).unwrap()
    });
    let check = |rows| {
        let x = random(&[rows, 16]);
        let wanted = run(&wide, &[&double(&x)]).unwrap();
        assert_eq!(wanted[0].shape(), [rows, 8, 16]);
        for (got, wanted) in run(&single, &[&x]).unwrap().iter().zip(&wanted) {
            assert_close(got, wanted);
        }
    };
    std::thread::scope(|scope| {
        for rows in [1, 7, 50] {
            scope.spawn(move || (rows..rows + 3).for_each(check));
        }
    });
}

#[test]
fn a_branch_reads_from_around_it_and_fails_only_if_taken() {
    let constants = [("one", vector(&[1i64]))];
    let good = graph("", "z", &[], &[node("z = Neg t", &[])]);
    let bad = graph("", "z", &[], &[node("z = Gather one one", &[])]);
    let branches = [
        ("then_branch", Graph(good.into())),
        ("else_branch", Graph(bad.into())),
    ];
    let nodes = [node("t = Abs x", &[]), node("y = If c", &branches)];
    let program = Program::new(graph("c x", "y", &constants, &nodes)).unwrap();
    let x = &full(&[LARGE], 2f32);
    assert_eq!(
        run(&program, &[&scalar(true), x]).unwrap(),
        [full(&[LARGE], -2f32)]
    );
    let error = run(&program, &[&scalar(false), x]).unwrap_err().to_string();
    assert!(
        error.starts_with("node `y` (If): node `z` (Gather): index 1"),
        "{error}"
    );
}

#[test]
fn a_loop_ends_by_its_count_or_its_condition() {
    let nodes = [
        node("next = Mul v v", &[]),
        node("more = Less next limit", &[]),
    ];
    let body = graph("i c v", "more next i", &[], &nodes);
    let nodes = [node(
        "last steps = Loop count _ start",
        &[("body", Graph(body.into()))],
    )];
    let program = graph(
        "count limit",
        "last steps",
        &[("start", scalar(2i64))],
        &nodes,
    );
    let program = Program::new(program).unwrap();
    let run = |count: i64, limit: i64| run(&program, &[&scalar(count), &scalar(limit)]).unwrap();
    assert_eq!(run(2, i64::MAX), [scalar(16i64), vector(&[0i64, 1])]);
    assert_eq!(
        run(i64::MAX, 1 << 31),
        [scalar(1i64 << 32), vector(&[0i64, 1, 2, 3, 4])]
    );
    assert_eq!(run(0, 0)[0], scalar(2i64));
}

#[test]
fn scan_follows_its_axes_and_directions() {
    let body = graph(
        "sum item",
        "next next",
        &[],
        &[node("next = Add sum item", &[])],
    );
    let settings = [
        ("body", Graph(body.into())),
        ("num_scan_inputs", Int(1)),
        ("scan_input_axes", Ints(vec![-1])),
        ("scan_input_directions", Ints(vec![1])),
        ("scan_output_axes", Ints(vec![1])),
    ];
    let program =
        Program::new(graph("a b", "y", &[], &[node("_ y = Scan a b", &settings)])).unwrap();
    let y = run(
        &program,
        &[&vector(&[0, 10]), &array(&[2, 3], &[1, 2, 3, 4, 5, 6])],
    )
    .unwrap();
    assert_eq!(y, [array(&[2, 3], &[3, 5, 6, 16, 21, 25])]);
}

#[test]
fn sequences_and_optionals_pass_between_nodes() {
    let body = graph("item", "negated", &[], &[node("negated = Neg item", &[])]);
    let nodes = [
        node("parts = SplitToSequence x two", &[]),
        node("fewer = SequenceErase parts zero", &[]),
        node(
            "mapped = SequenceMap fewer",
            &[("body", Graph(body.into()))],
        ),
        node("head = SequenceAt parts zero", &[]),
        node("more = SequenceInsert mapped head two", &[]),
        node("some = Optional more", &[]),
        node("again = OptionalGetElement some", &[]),
        node("y = ConcatFromSequence again", &[("axis", Int(0))]),
        node("none = Optional", &[]),
        node("has = OptionalHasElement none", &[]),
    ];
    let constants = [("zero", scalar(0i64)), ("two", scalar(2i64))];
    let program = Program::new(graph("x", "y has", &constants, &nodes)).unwrap();
    let outputs = run(&program, &[&vector(&[1, 2, 3, 4, 5])]).unwrap();
    assert_eq!(outputs, [vector(&[-3, -4, -5, 1, 2]), scalar(false)]);
}

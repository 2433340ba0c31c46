//! `anycl gemm` agrees with NumPy, on files that NumPy wrote.

use crate::sandbox::Sandbox;

/// Small integers keep every sum exact, even in f16.
const HELPERS: &str = "
rng = np.random.default_rng(1)
def random(shape, dtype):
    low = 0 if np.dtype(dtype).kind in 'ub' else -3
    imaginary = 1j * rng.integers(low, 4, shape) if np.dtype(dtype).kind == 'c' else 0
    return (rng.integers(low, 4, shape) + imaginary).astype(dtype)
def case(name, a, b, version=None):
    for side, array in ('a', a), ('b', b):
        with open(f'{name}.{side}.npy', 'wb') as file:
            np.lib.format.write_array(file, array, version)
";

/// Runs `code`, which makes `count` cases, and compares anycl's product of each with `expected`.
fn agree(sandbox: &Sandbox, count: usize, code: &str, flags: &str, expected: &str) {
    sandbox.numpy(&format!("{HELPERS}{code}"));
    let names = sandbox.names();
    let cases = Vec::from_iter(names.iter().filter_map(|name| name.strip_suffix(".a.npy")));
    assert_eq!(cases.len(), count);
    for case in &cases {
        let arguments = format!("gemm {case}.a.npy {case}.b.npy -o {case}.c.npy --check {flags}");
        sandbox.run(&arguments).exits(0);
    }
    sandbox.numpy(&format!(
        "
for name in {cases:?}:
    a, b, c = (np.load(f'{{name}}.{{side}}.npy') for side in 'abc')
    np.testing.assert_array_equal(c, {expected}, name, strict=True)"
    ));
}

#[test]
fn every_header_version_order_and_byte_order() {
    let code = "
for version in 1, 2, 3:
    for orders in 'CC', 'CF', 'FC', 'FF':
        for i, (x, y) in enumerate([('<f2', '>f2'), ('>f4', '<f4'), ('>f8', '>f8')]):
            a, b = random((5, 7), x).copy(orders[0]), random((7, 3), y).copy(orders[1])
            case(f'{version}{orders}{i}', a, b, (version, 0))";
    agree(&Sandbox::native(), 36, code, "", "a @ b");
}

#[test]
fn types_are_promoted() {
    let code = "
for x in 'f2', 'f4', 'f8':
    for y in 'f2 f4 f8 b1 i1 i2 i4 i8 u1 u2 u4 u8'.split():
        case(x + y, random((2, 5), x), random((5, 3), '<' + y))
        case(y + x + 'big', random((2, 5), '>' + y), random((5, 3), x))";
    agree(&Sandbox::native(), 72, code, "", "a @ b");
}

#[test]
fn complex_types_are_promoted() {
    let code = "
for x in 'c8', 'c16':
    for y in 'c8 c16 f2 f8 b1 i2 i4'.split():
        case(x + y, random((2, 5), x), random((5, 3), y).copy('F'))
        case(y + x + 'big', random((2, 5), '>' + y).copy('F'), random((5, 3), '>' + x))";
    agree(&Sandbox::native(), 28, code, "--alpha -2", "-2 * (a @ b)");
}

const BATCHES: &str = "
for i, (x, y) in enumerate([
    ((2, 4, 5), (2, 5, 3)), ((2, 3, 4, 5), (5, 3)), ((4, 5), (3, 1, 2, 5, 3)), ((5,), (2, 5, 3)),
    ((2, 1, 4, 5), (3, 5, 3)), ((2, 3, 1, 2, 4, 5), (2, 1, 3, 2, 5, 3)), ((2, 4, 5), (5,)),
    ((0, 4, 5), (1, 5, 3)), ((2, 4, 0), (2, 0, 3)),
]):
    case(i, random(x, 'f4'), random(y, 'f4'))
case('fortran', random((2, 3, 4, 5), 'c8').copy('F'), random((3, 5, 2), 'i2').copy('F'))";

#[test]
fn batches_broadcast() {
    agree(&Sandbox::native(), 10, BATCHES, "", "a @ b");
    let code = "case('t', random((2, 5, 4), 'f4').copy('F'), random((3, 1, 2, 5), 'f4'))";
    let expected = "a.swapaxes(1, 2) @ b.swapaxes(2, 3)";
    agree(&Sandbox::native(), 1, code, "--transpose tt", expected);
}

#[test]
fn batches_broadcast_on_opencl() {
    agree(&Sandbox::pocl(), 10, BATCHES, "", "a @ b");
}

const VECTORS_AND_EMPTY_SHAPES: &str = "
for i, (x, y) in enumerate([
    ((5,), (5, 3)), ((4, 5), (5,)), ((5,), (5,)),
    ((0, 5), (5, 3)), ((4, 5), (5, 0)), ((4, 0), (0, 3)), ((0, 0), (0, 0)), ((0,), (0,)),
]):
    case(i, random(x, 'f4'), random(y, 'f4'))";

#[test]
fn vectors_and_empty_shapes() {
    agree(&Sandbox::native(), 8, VECTORS_AND_EMPTY_SHAPES, "", "a @ b");
}

#[test]
fn vectors_and_empty_shapes_on_opencl() {
    agree(&Sandbox::pocl(), 8, VECTORS_AND_EMPTY_SHAPES, "", "a @ b");
}

#[test]
fn operands_longer_than_the_conversion_buffer_on_opencl() {
    let code = "case('long', random((301, 257), '>f4'), random((257, 299), 'i2'))";
    agree(&Sandbox::pocl(), 1, code, "", "a @ b");
}

#[test]
fn transposes_apply_to_either_order() {
    let code = "
for order in 'CF':
    case(order, random((4, 4), 'f4').copy(order), random((4, 4), 'f4').copy(order))";
    for (pair, expected) in [("nt", "a @ b.T"), ("tn", "a.T @ b"), ("tt", "a.T @ b.T")] {
        let flags = format!("--transpose {pair}");
        agree(&Sandbox::native(), 2, code, &flags, expected);
    }
}

#[test]
fn flags_convert_and_scale() {
    let code = "case('ints', random((3, 4), 'i8'), random((4, 2), 'i8'))";
    for (flags, expected) in [
        ("--type f64 --alpha -0.5", "-0.5 * (a @ b)"),
        ("--type f16", "(a @ b).astype('f2')"),
        ("--type f16 --output-type f32", "(a @ b).astype('f4')"),
        ("--type bf16", "(a @ b).astype('f4')"),
        ("--type bf16 --output-type bf16", "(a @ b).astype('f4')"),
    ] {
        agree(&Sandbox::native(), 1, code, flags, expected);
    }
}

#[test]
fn nan_and_infinity_spread_as_in_numpy() {
    let code =
        "case('odd', np.array([[np.nan, 1], [np.inf, 1], [1, 2]]), np.array([[1., 0], [1, 1]]))";
    agree(&Sandbox::native(), 1, code, "", "a @ b");
}

#[test]
fn the_first_of_several_arrays_in_a_file_is_read() {
    let code = "
case('two', random((2, 2), 'f4'), random((2, 2), 'f4'))
with open('two.a.npy', 'ab') as file:
    np.save(file, np.ones(9))";
    agree(&Sandbox::native(), 1, code, "", "a @ b");
}

"""The kinds of seeded case. Each one adds nodes with random settings to a builder."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import helper

from .builder import Builder

Kind = Callable[[Builder], None]
KINDS: list[Kind] = []
FLOATS = ("f4", "f4", "f4", "f2", "f8")
NUMBERS = (*FLOATS, "i8", "i8", "i4", "u1")
f32 = np.float32


def kind(build: Kind) -> Kind:
    KINDS.append(build)
    return build


def word(b: Builder, words: str) -> str:
    return str(b.pick(*words.split()))


def listed(b: Builder, op: str, since: int, x: Any, lists: dict[str, Any], **others: Any) -> None:
    """Adds a node whose lists were attributes until they became inputs in opset `since`."""
    if b.opset < since:
        b.node(op, x, **lists, **others)
    else:
        b.node(op, x, *lists.values(), **others)


@kind
def unary(b: Builder) -> None:
    op = word(
        b,
        "Abs Neg Sign Relu Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor Log Round "
        "Reciprocal Sin Sinh Sqrt Tan Gelu HardSwish Mish Sigmoid Softplus Softsign Tanh IsNaN IsInf",
    )
    b.node(op, b.values(b.shape(b.between(0, 3)), b.pick(*FLOATS), odd=True))


@kind
def activation(b: Builder) -> None:
    op = word(b, "Celu Elu HardSigmoid LeakyRelu Selu Clip Clip Gelu")
    x = b.values(b.shape(2), odd=True)
    if op == "Clip":
        b.opset = b.pick(7, 13)
        listed(b, op, 11, x, {"min": b.pick(None, f32(-0.5)), "max": b.pick(None, f32(-1), f32(1))})
    elif op == "Gelu":
        b.node(op, x, approximate="tanh")
    else:
        b.node(op, x, alpha=b.pick(None, 0.3, 2.0))


@kind
def binary(b: Builder) -> None:
    op = word(b, "Add Sub Mul Div Div Mod Max Min Equal Less GreaterOrEqual Where")
    shape, dtype = b.shape(b.between(0, 4)), b.pick(*NUMBERS)
    x, y = (b.values(b.pick(shape, b.narrowed(shape)), dtype, odd=True) for _ in range(2))
    if op == "Where":
        b.node(op, b.values(b.narrowed(shape), "?"), x, y)
    else:
        b.node(op, x, y, fmod=int(dtype[0] == "f") if op == "Mod" else None)


@kind
def power(b: Builder) -> None:
    x = b.values(b.shape(2), b.pick("f4", "f4", "f8", "i8"))
    if b.flag() and x.dtype.kind == "f":
        b.node(word(b, "PRelu Sum Mean"), x, b.values(x.shape, x.dtype.str[1:]))
    else:
        b.node("Pow", x, np.array(b.pick(0, 0.5, 1, 2, 3, 4), b.pick(x.dtype, "i8")))


@kind
def cast(b: Builder) -> None:
    dtype = b.pick(*NUMBERS, "?", "u8", "i2")
    to = b.pick("f4", "f2", "f8", "?", "i8", "i4", "i2", *["u1", "u8"] * (dtype[0] != "f"))
    x = b.values(b.shape(1), dtype, odd=dtype[0] != "f" or to[0] != "i")
    b.node("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(to)))


@kind
def reduction(b: Builder) -> None:
    b.opset, shape = b.pick(7, 11, 13, 18), b.shape(b.between(1, 4))
    op = "Reduce" + word(b, "Sum Sum Mean Mean Max Min Prod L1 L2 SumSquare LogSumExp")
    since, axes = 13 if op == "ReduceSum" else 18, b.pick(None, *[b.axes(len(shape))] * 3)
    if "Sum" in op and b.between(0, 5) == 0:
        shape[0] = 0
    x = b.values(shape, b.pick(*FLOATS, *["i8"] * (op[6:] not in ("Prod", "LogSumExp"))))
    noop = b.flag() if b.opset >= since else None
    listed(b, op, since, x, {"axes": axes}, keepdims=b.flag(), noop_with_empty_axes=noop)


@kind
def ordering(b: Builder) -> None:
    shape = b.shape(b.between(1, 3))
    x, [axis] = b.values(shape, "i8").astype(b.pick("f4", "i8", "i4")), b.axes(len(shape), 1)
    match op := word(b, "ArgMax ArgMin TopK Unique CumSum"):
        case "TopK":
            b.node(op, x, [b.between(0, shape[axis])], outputs=2, axis=axis, largest=b.flag())
        case "Unique":
            b.node(op, x, outputs=4, axis=b.pick(None, axis), sorted=b.flag())
        case "CumSum":
            b.node(op, x, axis, exclusive=b.flag(), reverse=b.flag())
        case _:
            b.node(op, x, axis=axis, keepdims=b.flag(), select_last_index=b.flag())


@kind
def softmax(b: Builder) -> None:
    b.opset, shape = b.pick(7, 11, 13), b.shape(b.between(2, 4))
    x, op = b.values(shape, b.pick(*FLOATS)), word(b, "Softmax Softmax LogSoftmax Hardmax")
    x.flat[0] = b.pick(0, 80, -np.inf) if min(shape) > 1 else 0
    b.node(op, x, axis=b.pick(None, *b.axes(len(shape))))


@kind
def normalisation(b: Builder) -> None:
    shape, dtype = [size + 1 for size in b.shape(b.between(3, 4))], b.pick(*FLOATS)
    x, [axis] = b.values(shape, dtype) + b.pick(0, 3), b.axes(len(shape), 1)
    channel = [np.abs(b.values(shape[1:2], dtype)) for _ in range(4)]
    scale = b.values(b.pick(shape[axis:], b.narrowed(shape[axis:])), dtype)
    match name := word(b, "Batch Instance Layer Layer RMS Group Lp LRN"):
        case "Batch":
            b.opset = b.pick(7, 9, 15)
            b.node("BatchNormalization", x, *channel, epsilon=0.01)
        case "Instance":
            b.node("InstanceNormalization", x, *channel[:2], epsilon=0.01)
        case "Group":
            b.node("GroupNormalization", x, *channel[:2], num_groups=b.pick(1, 2, shape[1]))
        case "Lp":
            b.node("LpNormalization", x, axis=axis, p=b.between(1, 2))
        case "LRN":
            b.node(name, x, size=b.pick(1, 3, 5), alpha=0.5, beta=0.6, bias=2.0)
        case _:
            bias = b.pick(None, scale * 2) if name == "Layer" else None
            b.node(f"{name}Normalization", x, scale, bias, axis=axis, epsilon=0.01)


@kind
def layout(b: Builder) -> None:
    b.opset, rank = b.pick(9, 11, 13, 21), b.between(1, 4)
    shape = b.pick(*[b.shape(rank)] * 5, [0, *b.shape(rank - 1)])
    x, axes = b.values(shape, b.pick(*NUMBERS, "?"), odd=True), b.axes(rank)
    match op := word(b, "Slice Slice Slice Transpose Unsqueeze Flatten Tile Expand Split Concat"):
        case "Slice":
            bounds = (-(2**63), -(2**40), -9, -2, -1, 0, 1, 3, 2**40, 2**63 - 1)
            lists = {name: [b.pick(*bounds) for _ in axes] for name in ("starts", "ends")}
            steps = {"steps": [b.pick(1, 1, 2, -1, -3, 2**31) for _ in axes]} if b.opset > 9 else {}
            listed(b, op, 10, x, {**lists, "axes": axes, **steps})
        case "Transpose":
            b.node(op, x, perm=b.pick(None, b.rng.permutation(rank).tolist()))
        case "Unsqueeze":
            listed(b, op, 13, x, {"axes": b.axes(rank + 2, 2)})
            listed(b, "Squeeze", 13, "out0_0", {"axes": None})
        case "Flatten":
            b.node("Reshape", b.node(op, x, axis=b.pick(rank, axes[0])), b.pick([0, -1], [-1]))
        case "Tile":
            b.node(op, x, b.several(rank, 0, 3))
        case "Expand":
            b.node(op, x[..., :1], [2, *[1] * (rank - 1), b.between(0, 3)])
        case "Split":
            first = b.between(0, shape[axes[0]])
            split = {"split": [first, shape[axes[0]] - first]}
            listed(b, op, 13, x, split, outputs=2, axis=axes[0])
        case _:
            b.node(op, x, x[::-1], x, axis=axes[0])


@kind
def pad(b: Builder) -> None:
    b.opset, rank = b.pick(7, 11, 19), b.between(1, 4)
    x, pads = b.values([size + 4 for size in b.shape(rank)]), b.several(2 * rank, -1, 2)
    mode = word(b, "constant reflect edge" + " wrap" * (b.opset == 19))
    listed(b, "Pad", 11, x, {"pads": pads, "value": b.pick(None, f32(3))}, mode=mode)


@kind
def indexing(b: Builder) -> None:
    shape = b.shape(b.between(2, 4))
    x, [axis] = b.values(shape, b.pick("f4", "i8")), b.axes(len(shape), 1)
    size, reduction = shape[axis], word(b, "add max min")
    indices = b.rng.integers(-size, size, [b.between(1, it) for it in shape])
    tuples = b.rng.integers(0, min(shape), [shape[0], 3, b.between(1, len(shape) - 1)])
    ops = "Gather GatherElements GatherND ScatterElements ScatterND Trilu OneHot NonZero Compress"
    match op := word(b, ops):
        case "Gather":
            b.node(op, x, b.rng.integers(-size, size, b.several(b.between(0, 2), 0, 3)), axis=axis)
        case "GatherElements":
            b.node(op, x, indices, axis=axis)
        case "GatherND":
            b.node(op, x, tuples, batch_dims=b.flag())
        case "ScatterElements":
            b.node(op, x, indices, indices.astype(x.dtype), axis=axis, reduction=reduction)
        case "ScatterND":
            updates = b.values([*tuples.shape[:2], *shape[tuples.shape[2] :]], x.dtype.str[1:])
            b.node(op, x, tuples, updates, reduction=reduction)
        case "Trilu":
            b.node(op, x, b.pick(None, b.between(-6, 6)), upper=b.flag())
        case "OneHot":
            b.node(op, indices, b.between(1, 5), b.values([2]), axis=axis)
        case "NonZero":
            b.node(op, x > 0)
        case _:
            b.node(op, x, b.values([b.between(1, size)], "?"), axis=b.pick(None, axis))


@kind
def arange(b: Builder) -> None:
    dtype = b.pick("i8", "i8", "i4", "f4", "f8")
    start = b.between(-9, 9) + b.pick(0, 2**40) * (dtype == "i8")
    bounds = (start, start + b.between(-20, 20), b.pick(-3, -1, 1, 2.5, 7))
    b.node("Range", *(np.array(bound, dtype) for bound in bounds))


@kind
def product(b: Builder) -> None:
    dtype, (m, k, n) = b.pick(*FLOATS, "i8"), (b.pick(1, 3, 17, 40) for _ in range(3))
    if b.flag():
        batch = b.several(b.between(0, 2), 1, 3)
        left = b.pick([k], *[[*b.narrowed(batch), m, k]] * 3)
        right = b.pick([k], *[[*b.narrowed(batch), k, n]] * 3)
        b.node("MatMul", b.values(left, dtype), b.values(right, dtype))
        return
    swaps = {"transA": b.flag(), "transB": b.flag()}
    x = b.values([k, m] if swaps["transA"] else [m, k], dtype)
    y = b.values([n, k] if swaps["transB"] else [k, n], dtype)
    z = b.pick(None, *[b.values(b.narrowed([m, n]), dtype)] * 3)
    b.node("Gemm", x, y, z, alpha=b.pick(None, 0.5), beta=b.pick(None, 0.0, 2.0), **swaps)


@kind
def einsum(b: Builder) -> None:
    equation = word(
        b,
        "ij,jk bij,bjk->bik ...ij,...kj->...ik ii ii->i ij->ji i,j->ij ijk,ik,j->k bhid,bhjd->bhij "
        "ij,ij-> ...i->... kj,Ji iij,jk->k",
    )
    sizes = {letter: b.pick(1, 2, 5, 13) for letter in equation}
    terms = equation.split("->")[0].replace("...", ".").split(",")
    inputs = [b.values([sizes[letter] for letter in term]) for term in terms]
    b.node("Einsum", *inputs, equation=equation)


def window(b: Builder, dilates: bool = True) -> tuple[list[int], dict[str, Any]]:
    """The size of an image, and the attributes of a window over it."""
    rank = b.pick(1, 2, 2, 2, 3)
    kernel, auto_pad = (
        b.several(rank, 1, 4),
        b.pick(None, None, "VALID", "SAME_UPPER", "SAME_LOWER"),
    )
    return b.several(rank, 7, 7 + 30 // rank**2 * 3), {
        "kernel_shape": kernel,
        "auto_pad": auto_pad,
        "pads": None if auto_pad else [b.between(0, size - 1) for size in kernel * 2],
        "strides": b.pick(None, [b.between(1, min(3, size) if auto_pad else 3) for size in kernel]),
        "dilations": b.several(rank, 1, 2) if dilates and not auto_pad and b.flag() else None,
    }


@kind
def convolution(b: Builder) -> None:
    (image, settings), groups = window(b), b.pick(1, 1, 2, 5)
    inputs, outputs = b.pick((1, 1), (1, 2), (3, 1), (4, 5))
    dtype = b.pick("f4", "f4", "f4", "f2")
    x = b.values([b.between(1, 2), groups * inputs, *image], dtype)
    w = b.values([groups * outputs, inputs, *settings["kernel_shape"]], dtype)
    if settings["pads"] and b.flag():
        settings["pads"] = b.several(2 * len(image), 0, 5)
    if b.flag():
        settings["kernel_shape"] = None
    b.node("Conv", x, w, b.pick(None, b.values(w.shape[:1], dtype)), group=groups, **settings)


@kind
def transposed_convolution(b: Builder) -> None:
    (image, settings), groups = window(b), b.pick(1, 1, 3)
    inputs, outputs, strides = b.between(1, 3), b.between(1, 3), settings["strides"]
    x = b.values([b.between(1, 2), groups * inputs, *image])
    w = b.values([groups * inputs, outputs, *settings["kernel_shape"]])
    if strides and b.flag():
        settings["output_padding"] = [b.between(0, stride - 1) for stride in strides]
    elif strides and b.flag():
        settings["output_shape"] = [(size - 1) * it + 1 for size, it in zip(image, strides)]
    bias = b.pick(None, b.values([groups * outputs]))
    b.node("ConvTranspose", x, w, bias, group=groups, **settings)


@kind
def pooling(b: Builder) -> None:
    op, (image, settings) = word(b, "MaxPool MaxPool AveragePool AveragePool LpPool"), window(b)
    x = b.values([b.between(1, 2), b.between(1, 7), *image], b.pick("f4", "f4", "f2"))
    if op == "AveragePool":
        settings["count_include_pad"] = b.flag()
    elif op == "MaxPool" and b.between(0, 3) == 0:
        settings.update(outputs=2, storage_order=b.flag())
    b.node(op, x, ceil_mode=b.flag(), **settings)
    b.node(word(b, "GlobalAveragePool GlobalMaxPool"), x)


@kind
def resize(b: Builder) -> None:
    b.opset, x = b.pick(7, 9, 10, 11, 13, 19, 19, 19), b.values([1, 2, *b.several(2, 2, 20)])
    factors = (1, 1.5, 2, 3, *[0.5, 0.7] * (b.opset > 9))
    scales = np.array([1, 1, b.pick(*factors), b.pick(*factors)], f32)
    mode = word(b, "nearest linear" + " cubic" * (b.opset > 10))
    if b.opset < 11:
        op = "Resize" if b.opset == 10 else "Upsample"
        listed(b, op, 9, x, {"scales": scales.tolist() if b.opset < 9 else scales}, mode=mode)
        return
    transformations = "half_pixel pytorch_half_pixel align_corners asymmetric tf_crop_and_resize"
    transformation = word(b, transformations + " half_pixel_symmetric" * (b.opset == 19))
    sizes = [1, 2, *b.several(2, 1, 30)] if b.flag() or "crop" in transformation else None
    if sizes and "crop" in transformation:
        # ONNX Runtime does not crop an axis that keeps its size.
        sizes[2:] = [new + (new == old) for new, old in zip(sizes[2:], x.shape[2:])]
    b.node(
        "Resize",
        x,
        np.array([0, 0, 0.13, -0.21, 1, 1, 0.77, 0.9] * ("crop" in transformation), f32),
        scales[: 0 if sizes else 4],
        sizes,
        mode=mode,
        coordinate_transformation_mode=transformation,
        nearest_mode=word(b, "round_prefer_floor round_prefer_ceil floor ceil"),
        cubic_coeff_a=b.pick(None, -0.5),
        exclude_outside=b.flag() if mode == "cubic" else None,
        extrapolation_value=5.0,
        antialias=b.flag() if b.opset == 19 and mode != "nearest" else None,
    )


@kind
def sampling(b: Builder) -> None:
    rank = b.pick(2, 2, 3)
    x = b.values([2, 3, *b.several(rank, 2, 9)])
    if rank == 3 or b.flag():
        b.node(
            "GridSample",
            x,
            b.values([2, *b.several(rank, 1, 5), rank]),
            mode=word(b, "linear nearest cubic"),
            padding_mode=word(b, "zeros border reflection"),
            align_corners=b.flag(),
        )
        return
    b.opset = b.pick(10, 16)
    b.node(
        "RoiAlign",
        x,
        np.sort(b.values([3, 4]) * 4 + 4),
        b.several(3, 0, 1),
        mode=word(b, "avg max"),
        output_height=b.between(1, 3),
        output_width=b.between(1, 3),
        sampling_ratio=b.between(0, 2),
        spatial_scale=b.pick(0.5, 1.0),
    )


@kind
def suppression(b: Builder) -> None:
    batch, count, centred = b.between(1, 2), b.between(0, 60), b.flag()
    boxes, scores = b.values([batch, count, 4]), b.values([batch, b.between(1, 3), count])
    limits = [b.pick(0, 5, 2**63 - 1)], f32(b.pick(0, 0.2, 0.6)), b.pick(None, f32(-0.5))
    boxes = np.abs(boxes) if centred else boxes
    b.node("NonMaxSuppression", boxes, scores, *limits, center_point_box=centred)


@kind
def recurrence(b: Builder) -> None:
    op, gates = b.pick(("RNN", 1), ("GRU", 3), ("GRU", 3), ("LSTM", 4), ("LSTM", 4))
    steps, batch, size, hidden = b.between(1, 7), b.between(1, 3), 9, b.pick(3, 20)
    direction = word(b, "forward reverse bidirectional")
    ways, is_usual = 1 + (direction == "bidirectional"), b.flag()
    settings: dict[str, Any] = {"linear_before_reset": is_usual | b.flag()} if op == "GRU" else {}

    def weights(*shape: int, optional: bool = True) -> Any:
        return None if optional and b.flag() else b.values([ways, *shape]) / 3

    inputs = [
        b.values([steps, batch, size]),
        weights(gates * hidden, size, optional=False),
        weights(gates * hidden, hidden, optional=False),
        weights(2 * gates * hidden),
        b.pick(None, np.array(b.several(batch, steps if is_usual else 1, steps), "i4")),
        weights(batch, hidden),
    ]
    if op == "LSTM":
        inputs += [weights(batch, hidden), None if is_usual else weights(3 * hidden)]
        settings["input_forget"] = 0 if is_usual else b.flag()
    if not is_usual and b.flag():
        count = ways * max(1, gates - 1)
        settings["activations"] = [word(b, "Sigmoid Tanh Softsign") for _ in range(count)]
        settings["clip"] = b.pick(None, 0.7)
    b.node(
        op, *inputs, outputs=2 + (op == "LSTM"), direction=direction, hidden_size=hidden, **settings
    )


@kind
def quantisation(b: Builder) -> None:
    shape, dtype = b.shape(b.between(2, 3)), b.pick("u1", "i1", "i2")
    x, [axis], block = b.values(shape) * 9, b.axes(len(shape), 1), b.pick(0, 0, 2)
    blocks = [-(-size // 2) if at == axis % len(shape) else size for at, size in enumerate(shape)]
    each = blocks if block else b.pick([], [shape[axis]])
    scale, zero = np.abs(b.values(each)) + f32(0.01), b.values(each, dtype)
    b.node("QuantizeLinear", x, scale, zero, axis=axis, block_size=block)
    b.node("DequantizeLinear", b.values(shape, dtype), scale, zero, axis=axis, block_size=block)
    b.node("DynamicQuantizeLinear", x + b.pick(0, 50, -50), outputs=3)


@kind
def integer_product(b: Builder) -> None:
    (m, k, n), types = (b.pick(1, 5, 33, 200) for _ in range(3)), word(b, "u1u1 u1i1 u1i1 i1i1")
    x, y = (
        b.values([*b.pick([], [2]), m, k], types[:2]),
        b.values([k, n], types[2:]) // b.pick(1, 2),
    )
    zeros = b.values([], types[:2]), b.values(b.pick([], [n]), types[2:])
    if b.flag():
        scale = np.full(zeros[1].shape, 0.01, f32)
        b.node("QLinearMatMul", x, f32(0.02), zeros[0], y, scale, zeros[1], f32(0.3), zeros[0])
        b.slack = 1
        return
    sums = b.node("MatMulInteger", x, y, *b.pick((), zeros, zeros))
    if b.flag():
        b.node("Mul", b.node("Cast", sums, to=1), b.values(b.pick([], [n], [m, 1])))


@kind
def integer_convolution(b: Builder) -> None:
    (image, settings), depth, dtype = window(b), b.pick(1, 4, 150), b.pick("u1", "i1")
    x = b.values([1, depth, *[7 + size % 3 for size in image]], "u1")
    w, zeros = b.values([3, depth, *settings["kernel_shape"]], dtype), b.values([2], "u1")
    if b.flag():
        b.node("ConvInteger", x, w, zeros[0], b.values([], dtype), **settings)
        return
    scale, b.slack = np.abs(b.values(b.pick([], [3]))) / 500, 1
    # ONNX Runtime's products of unsigned and signed bytes saturate on some processors.
    weights = w // 2, scale, np.zeros(scale.shape, dtype)
    output = f32(0.2), zeros[1]
    b.node("QLinearConv", x, f32(0.1), zeros[0], *weights, *output, b.values([3], "i4"), **settings)
    image_input = x, f32(0.13), zeros[0]
    microsoft: dict[str, Any] = {"domain": "com.microsoft"}
    b.node(
        word(b, "QLinearAdd QLinearMul"), *image_input, x[..., :1], *output, *output, **microsoft
    )
    b.node("QLinearGlobalAveragePool", *image_input, *output, **microsoft)


@kind
def attention(b: Builder) -> None:
    groups, queries, keys, past = b.between(1, 2), *b.several(2, 1, 20), b.pick(0, 3)
    heads = groups * b.between(1, 3)
    q, k, v = (b.values([2, *it, 8]) for it in ((heads, queries), (groups, keys), (groups, keys)))
    mask = b.pick(None, b.values([*b.pick([], [2, 1], [2, heads]), queries, past + keys]))
    cache = [b.values([2, groups, past, 8]) for _ in range(2 * bool(past))]
    settings = {"is_causal": b.flag(), "scale": b.pick(None, 0.2)}
    b.node("Attention", q, k, v, mask, *cache, outputs=1 + len(cache), **settings)
    turned = b.pick(0, 4)
    tables = [b.values([30, (turned or 8) // 2]) for _ in range(2)]
    settings = {"interleaved": b.flag(), "rotary_embedding_dim": turned, "num_heads": heads}
    b.node("RotaryEmbedding", q, *tables, b.rng.integers(0, 30, [2, queries]), **settings)


@kind
def fourier(b: Builder) -> None:
    b.opset, parts, inverse = b.pick(17, 20), b.between(1, 2), b.flag()
    x = b.values([2, b.between(8, 40), 3, parts], "f8")
    onesided = b.flag() if (parts == 2) == inverse else 0
    if b.flag():
        frame = b.between(2, 8)
        window = b.pick(None, b.values([frame], "f8"))
        b.node("STFT", x[:, :, 0], b.between(1, 5), window, frame, onesided=b.flag() * (parts == 1))
    else:
        b.node("DFT", x, b.pick(None, b.between(2, 50)), inverse=inverse, onesided=onesided)


@kind
def chain(b: Builder) -> None:
    """Patterns that rten merges, and ones that only look like them."""
    b.opset, size = 17, b.pick(9, 12)
    shape = [b.between(1, 2), size, size, size]
    x = b.node("Identity", b.values(shape))

    def constant() -> Any:
        return b.values(b.pick([size], b.narrowed(shape), [1, size, 1, 1]))

    def scalar(value: float) -> Any:
        return np.full(b.pick([], [], [1], [1, 1, 1, 1]), value, f32)

    for _ in range(b.between(1, 4)):
        match word(b, "norm rms gelu silu linear conv softmax affine floor reshape"):
            case "norm":
                mean = {"axes": b.pick([-1], [3], [2]), "keepdims": int(b.pick(1, 1, shape[0] > 1))}
                centred = b.node("Sub", x, b.node("ReduceMean", x, **mean))
                variance = b.node("ReduceMean", b.node("Pow", centred, scalar(2)), **mean)
                x = b.node("Div", centred, b.node("Sqrt", b.node("Add", variance, scalar(0.1))))
                x = b.node("Add", b.node("Mul", x, constant()), constant())
            case "rms":
                square = b.node("ReduceMean", b.node("Pow", x, scalar(2)), axes=b.pick([-1], [1]))
                root = b.node("Sqrt", b.node("Add", square, scalar(0.1)))
                x = b.node("Mul", b.node("Mul", x, b.node("Div", scalar(1), root)), constant())
            case "gelu":
                erf = b.node("Erf", b.node("Div", x, scalar(2**0.5)))
                x = b.node("Mul", b.node("Mul", x, b.node("Add", erf, scalar(1))), scalar(0.5))
            case "silu":
                x = b.node("Mul", x, b.node("Sigmoid", b.pick(x, b.node("Mul", scalar(1.7), x))))
            case "linear":
                x = b.node("Transpose", x, perm=[0, *(b.rng.permutation(3) + 1).tolist()])
                x = b.node("MatMul", x, b.values([*b.pick([], [size]), size, size]) / 3)
                x = b.node(word(b, "Add Add Mul"), x, b.pick(constant(), scalar(0.3)))
            case "conv":
                x = b.node("Conv", x, b.values([size, size, 3, 3]) / 10, pads=[1] * 4)
                x = b.node("Add", x, constant()) if b.flag() else x
                x = b.node("BatchNormalization", x, *np.abs(b.values([4, size])) + f32(0.5))
                x = b.node("Relu", x)
            case "softmax":
                mask = b.values(b.narrowed(shape))
                mask.flat[0] = b.pick(0, -np.inf)
                x = b.node("Softmax", b.node("Add", x, mask), axis=b.pick(-1, 3, 1))
                x = b.node("Where", b.node("IsNaN", x), scalar(0), x)
            case "affine":
                x = b.node("Add", b.node("Mul", x, b.pick(constant(), scalar(1))), scalar(0))
            case "floor":
                multiples = b.node("Mul", b.values(shape, "i8").astype(f32), scalar(41))
                x = b.node("Add", x, b.node("Floor", b.node("Div", multiples, scalar(41))))
            case _:
                x = b.node("Reshape", b.node("Flatten", x), b.node("Shape", x))

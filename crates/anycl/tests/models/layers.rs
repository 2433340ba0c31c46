//! Random uses of every operator that the device runs.
//!
//! What jumps, such as `Floor` or `Less`, gets new inputs, which both sides hold exactly.

use anycl::{Array, ElementType};

use crate::net::{NONE, Net, Val};

/// A name, the ranks of the input, the first opset, and what adds the nodes.
pub type Layer = (&'static str, [usize; 2], u32, fn(&Net, Val) -> Val);

pub const LAYERS: [Layer; 23] = [
    ("convolution", [3, 4], 11, convolution),
    ("functions", [0, 5], 11, functions),
    ("attention", [4, 4], 23, attention),
    ("reduction", [1, 5], 11, reduction),
    ("product", [1, 4], 11, product),
    ("pooling", [3, 4], 11, pooling),
    ("gather", [1, 4], 13, gather),
    ("norm", [3, 4], 18, norm),
    ("concatenation", [1, 4], 11, concatenation),
    ("softmax", [1, 4], 11, softmax),
    ("depthwise convolution", [3, 4], 11, depthwise),
    ("integers", [0, 3], 13, integers),
    ("resize", [3, 4], 13, resize),
    ("spelt attention", [2, 4], 13, spelt_attention),
    ("transposed convolution", [3, 4], 11, transposed),
    ("padding", [1, 4], 11, padding),
    ("dense layer", [2, 2], 11, dense),
    ("arithmetic", [0, 5], 13, arithmetic),
    ("reshaping", [1, 4], 11, reshaping),
    ("search", [1, 4], 13, search),
    ("channel norm", [3, 4], 11, channel_norm),
    ("rotary embedding", [4, 4], 23, rotary),
    ("blocks", [4, 4], 18, blocks),
];

pub const ACTIVATIONS: [&str; 8] = [
    "Relu",
    "Sigmoid",
    "LeakyRelu; alpha=0.25",
    "HardSigmoid; alpha=0.4; beta=0.3",
    "HardSwish",
    "Gelu",
    "Gelu; approximate=tanh",
    "Swish; alpha=1.5",
];
pub const SMOOTH: [&str; 14] = [
    "Neg",
    "Abs",
    "Softplus",
    "Sin",
    "Cos",
    "Tanh",
    "Erf",
    "Elu; alpha=0.5",
    "Selu",
    "Celu; alpha=2.0",
    "Softsign",
    "Mish",
    "Identity",
    "Dropout",
];
pub const JUMPING: [&str; 5] = [
    "Sign",
    "Floor",
    "Ceil",
    "Round",
    "ThresholdedRelu; alpha=0.5",
];
pub const OF_POSITIVES: [&str; 4] = ["Sqrt", "Log", "Reciprocal", "Exp"];
pub const REDUCTIONS: [&str; 10] = [
    "Sum",
    "Mean",
    "Max",
    "Min",
    "L1",
    "L2",
    "SumSquare",
    "LogSumExp",
    "LogSum",
    "Prod",
];

impl Net {
    /// A size that often fills whole vectors.
    fn long(&self) -> usize {
        let size = self.size(1..=self.longest.get());
        size.next_multiple_of(self.pick(&[1, 1, 4, 8]))
    }

    /// Small axes, of which one or two may be long.
    pub fn any_shape(&self, rank: usize) -> Vec<usize> {
        let mut shape = Vec::from_iter((0..rank).map(|_| self.size(1..=4)));
        for axis in [self.size(0..=rank), self.pick(&[1, rank.max(1) - 1])] {
            shape
                .get_mut(axis)
                .into_iter()
                .for_each(|size| *size = self.long());
        }
        shape
    }

    fn order(&self, rank: usize) -> Vec<usize> {
        let mut order = Vec::from_iter(0..rank);
        self.rng.borrow_mut().shuffle(&mut order);
        order
    }

    /// An axis, and a number for it that may count from the end.
    fn axis(&self, x: Val) -> (usize, i64) {
        let rank = self.shape(x).len();
        let axis = self.size(0..=rank - 1);
        (axis, axis as i64 - self.pick(&[0, rank as i64]))
    }

    /// A new input of this shape, or a view of one that is transposed, sliced or broadcast.
    pub fn strided(&self, shape: &[usize]) -> Val {
        let (mut own, axis) = (shape.to_vec(), self.size(0..=shape.len().max(1) - 1));
        match if shape.is_empty() {
            0
        } else {
            self.size(0..=7)
        } {
            0..=3 => self.input(shape),
            4 | 5 => {
                let order = self.order(shape.len());
                (0..shape.len()).for_each(|at| own[order[at]] = shape[at]);
                self.op(&format!("Transpose; perm={order:?}"), &[self.input(&own)])
            }
            6 => {
                let (step, skipped) = (self.pick(&[1i64, 2, -1, -3]), self.pick(&[0, 1, 4]));
                own[axis] = shape[axis] * step.unsigned_abs() as usize + skipped;
                let (start, end) = if step > 0 {
                    (skipped as i64, i64::MAX)
                } else {
                    (-1 - skipped as i64, i64::MIN)
                };
                let [start, end, axis, step] =
                    [start, end, axis as i64, step].map(|it| self.list(&[it]));
                self.op("Slice", &[self.input(&own), start, end, axis, step])
            }
            _ => {
                own[axis] = 1;
                self.op("Expand", &[self.input(&own), self.list(shape)])
            }
        }
    }

    fn operand(&self, shape: &[usize]) -> Val {
        if self.size(0..=2) == 0 {
            self.weights(shape)
        } else {
            self.strided(shape)
        }
    }

    /// A shape that broadcasts to that of `x`.
    fn within(&self, x: Val) -> Vec<usize> {
        let shape = self.shape(x);
        let kept = &shape[self.size(0..=shape.len()) * self.size(0..=1)..];
        kept.iter()
            .map(|&size| self.pick(&[size, size, 1]))
            .collect()
    }

    /// Weights whose sums of `depth` products stay small. They are constant more often than not.
    fn filters(&self, shape: &[usize], depth: usize) -> Val {
        let array = self.noise(shape, 1.0 / (depth.isqrt().next_power_of_two() as f32));
        if self.coin() {
            self.fixed(array)
        } else {
            self.either(array)
        }
    }

    fn maybe(&self, make: impl FnOnce() -> Val) -> Val {
        if self.coin() { make() } else { NONE }
    }

    fn bit(&self) -> usize {
        self.size(0..=1)
    }

    fn truths(&self, shape: &[usize]) -> Array {
        self.filled(shape, |_| self.size(0..=3) > 0)
    }

    /// Positions along axes of these sizes, in turn.
    fn indices(&self, shape: &[usize], sizes: &[usize], may_be_short: bool) -> Val {
        let index = |at: usize| {
            let size = sizes[at % sizes.len()];
            self.size(0..=2 * size - 1) as i64 - size as i64
        };
        self.either(match may_be_short && self.coin() {
            true => self.filled(shape, |at| index(at) as i32),
            false => self.filled(shape, index),
        })
    }

    /// Numbers from 0.5 to 1.5.
    pub fn positive(&self, x: Val) -> Val {
        self.by("Add", self.op("Sigmoid", &[x]), 0.5)
    }

    /// What may be fused into the layer that gives `y`, in any order.
    fn finish(&self, mut y: Val) -> Val {
        for _ in 0..self.size(0..=3) {
            let shape = self.shape(y);
            y = match self.size(0..=5) {
                0 => self.op("Add", &[self.operand(&shape), y]),
                1 => self.op(
                    self.pick(&["Add", "Mul"]),
                    &[y, self.operand(&self.within(y))],
                ),
                2 => self.op("Relu", &[y]),
                3 => self.op(
                    "Clip",
                    &[
                        y,
                        self.maybe(|| self.number(-0.5)),
                        self.maybe(|| self.number(1.0)),
                    ],
                ),
                _ => self.op(
                    self.pick(&ACTIVATIONS[..if self.opset < 24 { 4 } else { 8 }]),
                    &[y],
                ),
            };
        }
        y
    }

    /// The taps of a window that fits `x`, and its attributes.
    fn window(&self, x: Val, may_dilate: bool) -> (Vec<usize>, String) {
        let sizes = &self.shape(x)[2..];
        let (mut taps, mut dilations, mut pads) =
            (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
        let (usual, is_automatic) = (self.pick(&[1, 2, 3, 3, 5]), self.size(0..=5) == 0);
        for &size in sizes {
            let dilation = if may_dilate && !is_automatic {
                self.pick(&[1, 1, 1, 2]).min(size)
            } else {
                1
            };
            let wanted = self.pick(&[usual, usual, usual, 1, 4]);
            let count = if is_automatic {
                wanted
            } else {
                wanted.min(size.div_ceil(dilation) + 1)
            };
            let reach = (count - 1) * dilation + 1;
            let before = self.size(0..=reach / 2);
            pads[0].push(before);
            pads[1].push(
                self.size(0..=reach / 2)
                    .max(reach.saturating_sub(size + before)),
            );
            taps.push(count);
            dilations.push(dilation);
        }
        let strides = Vec::from_iter(
            sizes
                .iter()
                .map(|_| self.pick(&[1, 1, 2, 3 - usize::from(is_automatic)])),
        );
        let padding = match is_automatic {
            true => format!("auto_pad={}", self.pick(&["SAME_UPPER", "SAME_LOWER"])),
            false if may_dilate => format!("pads={:?}; dilations={dilations:?}", pads.concat()),
            false => format!("pads={:?}", pads.concat()),
        };
        let text = format!("kernel_shape={taps:?}; strides={strides:?}; {padding}");
        (taps, text)
    }

    fn divisor(&self, of: usize) -> usize {
        self.pick(&Vec::from_iter((1..=of.min(4)).filter(|it| of % it == 0)))
    }

    fn convolve(&self, x: Val, groups: usize, filters: usize) -> Val {
        let ((taps, window), channels) = (self.window(x, true), self.shape(x)[1] / groups);
        let depth = channels * taps.iter().product::<usize>();
        let weights = self.filters(&[vec![groups * filters, channels], taps].concat(), depth);
        let bias = self.maybe(|| self.operand(&[groups * filters]));
        let y = self.op(
            &format!("Conv; group={groups}; {window}"),
            &[x, weights, bias],
        );
        self.finish(if self.size(0..=3) == 0 {
            batch_norm(self, y)
        } else {
            y
        })
    }
}

fn convolution(n: &Net, x: Val) -> Val {
    n.convolve(x, n.pick(&[1, n.divisor(n.shape(x)[1])]), n.long())
}

fn depthwise(n: &Net, x: Val) -> Val {
    n.convolve(x, n.shape(x)[1], n.pick(&[1, 1, 1, 2]))
}

fn transposed(n: &Net, x: Val) -> Val {
    let shape = n.shape(x);
    let each = |choices: &[usize]| Vec::from_iter(shape[2..].iter().map(|_| n.pick(choices)));
    let (taps, strides, dilations) = (each(&[2, 3, 4]), each(&[1, 2, 3]), each(&[1, 1, 2]));
    let extra = Vec::from_iter(strides.iter().map(|stride| n.size(0..=stride - 1)));
    let pads = [
        each(&[0, 1]),
        taps.iter().map(|&taps| n.size(0..=taps - 2)).collect(),
    ]
    .concat();
    let (groups, filters) = (n.divisor(shape[1]), n.size(1..=8));
    let weights = n.filters(&[vec![shape[1], filters], taps].concat(), 4 * shape[1]);
    let text = format!(
        "ConvTranspose; group={groups}; strides={strides:?}; dilations={dilations:?}; pads={pads:?}; output_padding={extra:?}"
    );
    n.op(
        &text,
        &[x, weights, n.maybe(|| n.operand(&[groups * filters]))],
    )
}

fn pooling(n: &Net, x: Val) -> Val {
    let (is_max, global) = (n.coin(), n.pick(&["GlobalMaxPool", "GlobalAveragePool"]));
    let (_, window) = n.window(x, is_max || n.opset >= 19);
    let rounding = if window.contains("auto_pad") {
        0
    } else {
        n.bit()
    };
    let op = if is_max {
        "MaxPool".into()
    } else {
        format!("AveragePool; count_include_pad={}", n.bit())
    };
    let y = n.op(&format!("{op}; ceil_mode={rounding}; {window}"), &[x]);
    if n.size(0..=3) == 0 {
        n.op(global, &[y])
    } else {
        y
    }
}

fn product(n: &Net, x: Val) -> Val {
    let shape = n.shape(x);
    let (rank, width) = (shape.len(), n.long());
    let is_left = n.size(0..=3) > 0;
    let depth = shape[if is_left {
        rank - 1
    } else {
        rank.saturating_sub(2)
    }];
    let batch = Vec::from_iter(
        shape[..rank.saturating_sub(2)]
            .iter()
            .map(|&it| n.pick(&[it, 1])),
    );
    let matrix = if is_left {
        vec![depth, width]
    } else {
        vec![width, depth]
    };
    let other = n.pick(&[
        [batch, matrix.clone()].concat(),
        matrix.clone(),
        matrix,
        vec![depth],
    ]);
    let other = if n.coin() {
        n.filters(&other, depth)
    } else {
        n.strided(&other)
    };
    n.finish(n.op("MatMul", &if is_left { [x, other] } else { [other, x] }))
}

/// `Gemm`, or sibling products, which are joined.
fn dense(n: &Net, x: Val) -> Val {
    let (shape, width, [turns_a, turns_b]) = (n.shape(x), n.long(), [n.bit(), n.bit()]);
    if n.size(0..=2) == 0 {
        let [first, second] = [n.long(), width].map(|width| {
            let y = n.op("MatMul", &[x, n.filters(&[shape[1], width], shape[1])]);
            if turns_a == 1 {
                n.op("Add", &[n.weights(&[width]), y])
            } else {
                y
            }
        });
        n.output(first);
        return n.finish(second);
    }
    let (rows, depth) = (shape[turns_a], shape[1 - turns_a]);
    let weights = n.filters(&[[depth, width], [width, depth]][turns_b], depth);
    let term =
        n.maybe(|| n.operand(&n.pick(&[vec![], vec![width], vec![rows, 1], vec![rows, width]])));
    let [alpha, beta] = [(); 2].map(|()| n.pick(&[1.0, 1.0, -0.5]));
    n.finish(n.op(
        &format!("Gemm; transA={turns_a}; transB={turns_b}; alpha={alpha:?}; beta={beta:?}"),
        &[x, weights, term],
    ))
}

fn functions(n: &Net, mut x: Val) -> Val {
    for _ in 0..n.size(1..=3) {
        x = match n.size(0..=4) {
            0 => n.op(n.pick(&OF_POSITIVES), &[n.positive(x)]),
            1 => n.op(
                "Add",
                &[x, n.op(n.pick(&JUMPING), &[n.strided(&n.within(x))])],
            ),
            2 => n.finish(x),
            _ => n.op(n.pick(&SMOOTH[..if n.opset < 18 { 9 } else { 14 }]), &[x]),
        };
    }
    n.op("Neg", &[x])
}

fn arithmetic(n: &Net, x: Val) -> Val {
    let other = || n.operand(&n.within(x));
    let test = || {
        n.op(
            n.pick(&["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]),
            &[other(), other()],
        )
    };
    match n.size(0..=6) {
        0 => n.op(n.pick(&["Add", "Sub", "Mul", "PRelu"]), &[x, other()]),
        1 => n.op("Div", &[x, n.positive(other())]),
        2 => n.op(
            "Pow",
            &[
                n.positive(x),
                n.pick(&[other(), n.number(2.0), n.number(3.0), n.number(-0.5)]),
            ],
        ),
        3 => n.op(
            n.pick(&["Sum", "Mean", "Max", "Min"]),
            &[other(), x, other()],
        ),
        4 => n.op(
            "Clip",
            &[x, n.maybe(|| n.input(&[])), n.maybe(|| n.input(&[]))],
        ),
        5 => n.op("Where", &[test(), other(), x]),
        _ => {
            let truth = n.op(
                n.pick(&["And", "Or", "Xor"]),
                &[test(), n.op("Not", &[n.given(n.truths(&n.within(x)))])],
            );
            n.output(truth);
            n.op("Mul", &[x, n.cast(truth, n.element)])
        }
    }
}

fn integers(n: &Net, x: Val) -> Val {
    let is_long = n.coin();
    let whole = || {
        let (shape, large) = (n.within(x), n.pick(&[0, 1i64 << 31, 3 << 32]));
        let small = |_| n.size(0..=8) as i64 - 4;
        n.given(match is_long {
            true => n.filled(&shape, |at| small(at) + large * small(at)),
            false => n.filled(&shape, |at| small(at) as i32),
        })
    };
    let element = if is_long {
        ElementType::I64
    } else {
        ElementType::I32
    };
    let small = match n.coin() {
        true => n.cast(n.strided(&n.within(x)), element),
        false => n.cast(
            n.given(n.filled(&n.within(x), |_| n.size(0..=255) as u8)),
            element,
        ),
    };
    let product = n.op("Mul", &[n.op(n.pick(&["Neg", "Abs"]), &[whole()]), small]);
    let y = n.op(n.pick(&["Add", "Sub", "Max", "Min"]), &[product, whole()]);
    n.output(y);
    let test = match n.coin() {
        true => n.op(n.pick(&["Equal", "Less", "GreaterOrEqual"]), &[y, whole()]),
        false => n.cast(y, ElementType::Bool),
    };
    n.op(
        "Where",
        &[
            test,
            x,
            n.by("Mul", n.op("CastLike", &[small, x]), 1.0 / 64.0),
        ],
    )
}

fn reduction(n: &Net, x: Val) -> Val {
    let (op, rank) = (n.pick(&REDUCTIONS), n.shape(x).len());
    let axes = Vec::from_iter(
        n.order(rank)[..n.size(1..=rank)]
            .iter()
            .map(|&axis| axis as i64 - n.pick(&[0, rank as i64])),
    );
    let x = match op {
        "LogSum" => n.positive(x),
        "Prod" => n.op("Cos", &[n.by("Mul", n.input(&n.shape(x)), 0.25)]),
        // A long sum must still fit in `f16`.
        "Sum" | "L1" | "SumSquare" => n.by("Mul", x, 0.125),
        _ => x,
    };
    n.listed(
        &format!("Reduce{op}; keepdims={}", n.bit()),
        x,
        ("axes", if op == "Sum" { 13 } else { 18 }),
        &axes,
    )
}

fn search(n: &Net, x: Val) -> Val {
    let text = format!(
        "{}; axis={}; keepdims={}; select_last_index={}",
        n.pick(&["ArgMax", "ArgMin"]),
        n.axis(x).1,
        n.bit(),
        n.bit()
    );
    n.output(n.op(&text, &[n.strided(&n.shape(x))]));
    x
}

fn softmax(n: &Net, x: Val) -> Val {
    n.op(
        &format!(
            "{}; axis={}",
            n.pick(&["Softmax", "LogSoftmax"]),
            n.axis(x).1
        ),
        &[x],
    )
}

fn norm(n: &Net, x: Val) -> Val {
    let (shape, (axis, number)) = (n.shape(x), n.pick(&[n.axis(x), (n.shape(x).len() - 1, -1)]));
    let term = || n.operand(&shape[axis..]);
    match n.size(0..=if n.opset < 23 { 1 } else { 3 }) {
        0 => n.op(
            &format!("LayerNormalization; axis={number}; epsilon=0.25"),
            &[x, term(), n.maybe(term)],
        ),
        1 => n.finish(n.op(
            "Mul",
            &[
                spelt_norm(n, x, &[number], 0.25, n.coin()),
                n.operand(&n.within(x)),
            ],
        )),
        2 => n.op(
            &format!("RMSNormalization; axis={number}; epsilon=0.25"),
            &[x, term()],
        ),
        _ => {
            let text = format!(
                "GroupNormalization; num_groups={}; epsilon=0.25",
                n.divisor(shape[1])
            );
            n.op(
                &text,
                &[x, n.operand(&shape[1..2]), n.operand(&shape[1..2])],
            )
        }
    }
}

/// A layer norm, or else an RMS norm, as exporters spell them out.
pub fn spelt_norm(n: &Net, x: Val, axes: &[i64], epsilon: f32, centres: bool) -> Val {
    let mean = |x| n.listed("ReduceMean", x, ("axes", 18), axes);
    let x = if centres {
        n.op("Sub", &[x, mean(x)])
    } else {
        x
    };
    let root = n.op("Sqrt", &[n.by("Add", mean(n.by("Pow", x, 2.0)), epsilon)]);
    match centres {
        true => n.op("Div", &[x, root]),
        false => n.op("Mul", &[x, n.op("Reciprocal", &[root])]),
    }
}

pub fn batch_norm(n: &Net, x: Val) -> Val {
    let channels = [n.shape(x)[1]];
    let [gain, bias, mean] = [(); 3].map(|()| n.weights(&channels));
    let variance = n.fixed(n.floats(&channels, |_| n.pick(&[0.25, 1.0, 3.0])));
    n.op(
        "BatchNormalization; epsilon=0.01",
        &[x, gain, bias, mean, variance],
    )
}

fn channel_norm(n: &Net, x: Val) -> Val {
    let term = || n.operand(&n.shape(x)[1..2]);
    match n.size(0..=2) {
        0 => batch_norm(n, x),
        1 => n.op("InstanceNormalization; epsilon=0.25", &[x, term(), term()]),
        _ => n.op(
            &format!("LRN; size={}; alpha=0.5; beta=0.6; bias=1.5", n.size(1..=5)),
            &[x],
        ),
    }
}

fn gather(n: &Net, x: Val) -> Val {
    let (mut shape, (axis, number)) = (n.shape(x), n.axis(x));
    let outer = Vec::from_iter((0..n.size(0..=2)).map(|_| n.size(1..=3)));
    match n.size(0..=3) {
        0 | 1 => n.op(
            &format!("Gather; axis={number}"),
            &[x, n.indices(&outer, &shape[axis..=axis], true)],
        ),
        2 => {
            let size = shape[axis];
            shape
                .iter_mut()
                .for_each(|it| *it = n.pick(&[*it, it.div_ceil(2)]));
            shape[axis] = n.size(1..=5);
            n.op(
                &format!("GatherElements; axis={number}"),
                &[x, n.indices(&shape, &[size], true)],
            )
        }
        _ => {
            let count = n.size(1..=shape.len() - axis);
            let indices = n.indices(
                &[&shape[..axis], &outer, &[count]].concat(),
                &shape[axis..][..count],
                false,
            );
            n.op(&format!("GatherND; batch_dims={axis}"), &[x, indices])
        }
    }
}

fn concatenation(n: &Net, x: Val) -> Val {
    let (shape, (axis, number)) = (n.shape(x), n.axis(x));
    let mut parts = vec![x];
    if shape[axis] > 1 && n.coin() {
        let first = n.size(1..=shape[axis] - 1);
        let sizes = [first, shape[axis] - first];
        parts = match n.opset < 13 {
            true => n.node(
                &format!("Split; axis={number}; split={sizes:?}"),
                &[],
                &[x],
                2,
            ),
            false => n.node(
                &format!("Split; axis={number}"),
                &[],
                &[x, n.list(&sizes)],
                2,
            ),
        };
    }
    for _ in 0..n.size(1..=2) {
        let part = n.pick(&parts);
        let part = match n.size(0..=4) {
            0 => part,
            1 => n.operand(&n.shape(part)),
            2 => softmax(n, part),
            3 => n.op(
                &format!("Concat; axis={number}"),
                &[n.op("Relu", &[part]), part],
            ),
            _ if shape.len() == 4 && axis == 1 => {
                let channels = n.shape(part)[1];
                n.op(
                    "Conv",
                    &[part, n.filters(&[n.long(), channels, 1, 1], channels)],
                )
            }
            _ => n.op("Relu", &[part]),
        };
        parts.insert(n.size(0..=parts.len()), part);
        if n.size(0..=3) == 0 {
            n.output(part);
        }
    }
    n.op(&format!("Concat; axis={number}"), &parts)
}

fn padding(n: &Net, x: Val) -> Val {
    let (shape, mode) = (
        n.shape(x),
        n.pick(&["constant", "edge", "reflect", "wrap"][..if n.opset < 19 { 3 } else { 4 }]),
    );
    let pad = |&size: &usize| match mode {
        "constant" => n.pick(&[0, 0, 1, 3, -i64::from(size > 2)]),
        _ => n.pick(&[0, 0, 1, 2]).min(size as i64 - 1),
    };
    let pads = Vec::from_iter(shape.iter().chain(&shape).map(pad));
    n.op(
        &format!("Pad; mode={mode}"),
        &[x, n.list(&pads), n.maybe(|| n.operand(&[]))],
    )
}

fn resize(n: &Net, x: Val) -> Val {
    let shape = n.shape(x);
    let mode = n.pick(&["nearest", "nearest", "linear", "cubic"]);
    let rounding = n.pick(&["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]);
    let transform = n.pick(&["half_pixel", "asymmetric", "align_corners"]);
    let text = format!(
        "Resize; mode={mode}; nearest_mode={rounding}; coordinate_transformation_mode={transform}; exclude_outside={}",
        n.bit() * usize::from(mode == "cubic")
    );
    if n.coin() {
        let scales = n.filled(&[shape.len()], |axis| {
            if axis < 2 {
                1.0f32
            } else {
                n.pick(&[1.0, 2.0, 3.0])
            }
        });
        return n.op(&text, &[x, NONE, n.fixed(scales)]);
    }
    let sizes = Vec::from_iter(
        shape[..2]
            .iter()
            .copied()
            .chain(shape[2..].iter().map(|size| n.size(1..=size + 5))),
    );
    n.op(&text, &[x, NONE, NONE, n.list(&sizes)])
}

fn reshaping(n: &Net, x: Val) -> Val {
    let (shape, (_, number)) = (n.shape(x), n.axis(x));
    let order = n.order(shape.len());
    let y = match n.size(0..=4) {
        0 => n.op(&format!("Flatten; axis={number}"), &[x]),
        1 => n.op(
            "Tile",
            &[
                x,
                n.list(&Vec::from_iter(shape.iter().map(|_| n.pick(&[1, 1, 2])))),
            ],
        ),
        2 => n.op("Reshape", &[x, n.list(&[0, -1, 1])]),
        3 => n.op("Reshape", &[n.op("Transpose", &[x]), n.op("Shape", &[x])]),
        _ => n.reshape(n.op(&format!("Transpose; perm={order:?}"), &[x]), &shape),
    };
    let y = n.listed("Unsqueeze", y, ("axes", 13), &[0, -1]);
    n.listed(
        "Squeeze",
        y,
        ("axes", 13),
        &n.pick(&[vec![-1], vec![-1, 0]]),
    )
}

fn blocks(n: &Net, x: Val) -> Val {
    let text = format!("Trilu; upper={}", n.bit());
    let x = n.op(
        &text,
        &[
            x,
            n.maybe(|| n.fixed(n.filled(&[], |_| n.pick(&[-2i64, 0, 1])))),
        ],
    );
    let x = n.op("Concat; axis=1", &[x, n.op("Neg", &[x])]);
    let text = format!(
        "DepthToSpace; blocksize=2; mode={}",
        n.pick(&["DCR", "CRD"])
    );
    let y = n.op(&text, &[n.op("Tile", &[x, n.list(&[1, 2, 1, 1])])]);
    if n.coin() {
        y
    } else {
        n.op("SpaceToDepth; blocksize=2", &[y])
    }
}

/// Queries of a depth that the device often has a kernel for.
fn queries(n: &Net, x: Val) -> Val {
    let mut shape = n.shape(x);
    let last = shape.len() - 1;
    shape[..last - 1]
        .iter_mut()
        .for_each(|size| *size = 1 + *size % 4);
    shape[last - 1] = n.long();
    shape[last] = n
        .pick(&[4, 6, 16, 16, 64])
        .min(n.longest.get().next_multiple_of(4));
    n.output(x);
    n.strided(&shape)
}

fn attention(n: &Net, x: Val) -> Val {
    let q = queries(n, x);
    let [batch, heads, tokens, depth] = n.shape(q)[..] else {
        unreachable!()
    };
    let (shared, fresh, past, is_flat) = (n.divisor(heads), n.long(), n.pick(&[0, 0, 3]), n.coin());
    let width = n.pick(&[depth, depth, depth, 3]);
    let [k, v] = [depth, width].map(|depth| n.operand(&[batch, shared, fresh, depth]));
    let [q, k, v] = [q, k, v].map(|x| match is_flat {
        true => n.op(
            "Reshape",
            &[
                n.op("Transpose; perm=[0, 2, 1, 3]", &[x]),
                n.list(&[0, 0, -1]),
            ],
        ),
        false => x,
    });
    let scores = [
        n.pick(&[1, batch]),
        n.pick(&[1, heads]),
        n.pick(&[1, tokens]),
        past + fresh,
    ];
    let scores = &scores[n.size(0..=2)..];
    let mask = n.maybe(|| {
        if n.coin() {
            n.operand(scores)
        } else {
            n.either(n.truths(scores))
        }
    });
    let counts = if is_flat {
        format!("q_num_heads={heads}; kv_num_heads={shared}")
    } else {
        String::new()
    };
    let text = format!(
        "Attention; is_causal={}; {}; {counts}",
        n.bit(),
        n.pick(&["", "scale=0.125"])
    );
    if past == 0 {
        return n.op(&text, &[q, k, v, mask]);
    }
    let [old_k, old_v] = [depth, width].map(|depth| n.strided(&[batch, shared, past, depth]));
    let outputs = n.node(&text, &[], &[q, k, v, mask, old_k, old_v], 3);
    n.output(outputs[n.size(1..=2)]);
    outputs[0]
}

fn spelt_attention(n: &Net, x: Val) -> Val {
    let (q, keys) = (queries(n, x), n.long());
    let shape = n.shape(q);
    let (batch, depth) = (&shape[..shape.len() - 2], shape[shape.len() - 1]);
    let [k, v] = [[depth, keys], [keys, depth]].map(|matrix| n.strided(&[batch, &matrix].concat()));
    let mut scores = match n.coin() {
        true => n.by("Div", n.op("MatMul", &[q, k]), 8.0),
        false => n.op("MatMul", &[n.by("Mul", q, 0.5), n.by("Mul", k, 0.25)]),
    };
    for _ in 0..n.size(0..=2) {
        let (shape, lowest) = (
            n.within(scores),
            n.number(if n.element == ElementType::F16 {
                f32::NEG_INFINITY
            } else {
                f32::MIN
            }),
        );
        scores = match n.size(0..=2) {
            0 => n.op("Add", &[n.operand(&shape), scores]),
            1 => n.op(
                "Add",
                &[
                    scores,
                    n.op("Where", &[n.given(n.truths(&shape)), n.number(0.0), lowest]),
                ],
            ),
            _ => n.op("Where", &[n.given(n.truths(&shape)), scores, lowest]),
        };
    }
    let weights = n.op("Softmax; axis=-1", &[scores]);
    n.op(
        "MatMul",
        &[
            n.op(
                "Where",
                &[n.op("IsNaN", &[weights]), n.number(0.0), weights],
            ),
            v,
        ],
    )
}

fn rotary(n: &Net, x: Val) -> Val {
    let q = queries(n, x);
    let [batch, _, tokens, depth] = n.shape(q)[..] else {
        unreachable!()
    };
    let turned = n.pick(&[0, 2, 4]);
    let half = if turned == 0 { depth / 2 } else { turned / 2 };
    let positions = n.maybe(|| n.given(n.filled(&[batch, tokens], |_| n.size(0..=6) as i64)));
    let table = || {
        n.operand(&if positions == NONE {
            vec![batch, tokens, half]
        } else {
            vec![7, half]
        })
    };
    n.op(
        &format!(
            "RotaryEmbedding; interleaved={}; rotary_embedding_dim={turned}",
            n.bit()
        ),
        &[q, table(), table(), positions],
    )
}

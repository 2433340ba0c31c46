//! Scaled dot-product attention, which never stores its scores.

use anycl_core::{Arguments, Axis, ElementType, Result, Style, Target, flag};
use anycl_kernels::Requirement;
use anycl_kernels::nn::{AttentionKernel, AttentionTeam};

use super::Call;
use super::geometry::{Places, for_each_position, joint_axes};

/// Computes softmax(scale·Q·Kᵀ + mask)·V.
///
/// Its inputs are Q, K and V, of the output's type, and an optional mask of `f32`. Their last two
/// axes are matrices, and their others have the output's sizes. The rows of all but the mask have
/// one length, and are [aligned](Self::alignment). There is at least one key.
#[derive(Clone, Copy, Debug)]
pub struct Attention {
    /// What each score is multiplied by.
    pub scale: f32,
    /// If it is given, a query sees only the keys up to its own position plus this.
    pub causal: Option<i32>,
    /// Which queries give zeros.
    pub zeros: Zeros,
}

/// The queries that give zeros where softmax would give NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zeros {
    /// None.
    Never = 0,
    /// Those that see no key.
    IfBlind = 4,
    /// All of them.
    IfNaN = 8,
}

impl Attention {
    /// The kernels for this type and length of rows, best first.
    pub fn kernels(target: &Target, element: ElementType, depth: usize) -> Vec<AttentionKernel> {
        let kernel = |team, depth: usize, items| AttentionKernel {
            team,
            scalar: element.scalar(),
            depth: depth as u32,
            items,
            wide: target.wide(),
        };
        let mut all = Vec::new();
        if target.style == Style::Cpu && depth <= 256 {
            all.push(kernel(
                AttentionTeam::Solo(target.vector_width()),
                depth.next_multiple_of(128),
                1,
            ));
        } else if depth <= 128 && depth % 4 == 0 && target.quirks.loop_limit.is_none() {
            let has_mma = target.meets(Requirement::Matrix("mma"), element.scalar());
            if has_mma && element == ElementType::F16 && depth % 16 == 0 {
                all.push(kernel(AttentionTeam::Mma, depth, 128));
            }
            let team = AttentionTeam::Tiled(match depth {
                _ if !target.has_few_registers() => 4,
                ..=64 => 2,
                _ => 1,
            });
            all.extend([128, 64, 32].map(|items| kernel(team, depth, items)));
        }
        all.retain(|it| {
            u64::from(it.local_bytes()) <= target.local_limit()
                && it.items as usize <= target.max_items()
        });
        all
    }

    /// The multiple of elements that each row must start on. `None` if the device has no kernel for
    /// this type and length of rows.
    pub fn alignment(target: &Target, element: ElementType, depth: usize) -> Option<usize> {
        Some(match Self::kernels(target, element, depth).first()?.team {
            AttentionTeam::Solo(_) => 1,
            AttentionTeam::Tiled(_) => 4,
            AttentionTeam::Mma => 8,
        })
    }

    pub(super) unsafe fn launch(&self, call: Call<'_>) -> Result<()> {
        let (executor, target) = (call.executor(), call.executor().target());
        let ([q, k, v], mask, o) = (
            [0, 1, 2].map(|at| call.input(at)),
            call.optional(3),
            call.output,
        );
        let (tensors, rank) = ([o, q, k, v, mask.unwrap_or(o)], o.rank() - 2);
        let [queries, keys, depth] =
            [(q, rank), (k, rank), (q, rank + 1)].map(|(it, axis)| it.layout().axes[axis].size);
        let mut kernels = Self::kernels(target, o.element_type(), depth)
            .into_iter()
            .peekable();
        let (spec, kernel) = loop {
            let spec = kernels
                .next()
                .expect("the caller has asked for the alignment");
            match executor.kernels().kernel(&spec) {
                Err(error) if kernels.peek().is_some() => {
                    tracing::debug!("stepping down from {spec}: {error}")
                }
                kernel => break (spec, kernel?),
            }
        };

        let mut axes = joint_axes(&tensors.map(|it| &it.layout().axes[..rank]));
        axes.resize(axes.len().max(3), vec![Axis::ONE; tensors.len()]);
        let (inner, outer) = axes.split_at(3);
        let heads: usize = inner.iter().map(|axis| axis[0].size).product();
        let operations = [heads, queries, keys, 4 * depth + 16]
            .iter()
            .map(|&size| size as f64)
            .product();
        let flags = flag(mask.is_some(), 1) | flag(self.causal.is_some(), 2) | self.zeros as i32;
        for_each_position(outer, |shifts: [usize; 5]| {
            let mut list = Arguments::new(executor, ElementType::F32);
            list.ints(&[queries, keys, depth])
                .float(self.scale)
                .int(flags)
                .int(self.causal.unwrap_or(0));
            list.ints(&[inner[0][0].size, inner[1][0].size])
                .strides([tensors[4].layout().axes[rank + 1]]);
            for at in [1, 2, 3, 4, 0] {
                match at {
                    0 => list.output(o, shifts[0]),
                    _ => list.input(tensors[at], shifts[at]),
                };
                list.strides([tensors[at].layout().axes[rank]])
                    .strides(inner.iter().map(|axis| axis[at]));
            }
            let groups = heads * queries.div_ceil(spec.queries() as usize);
            // SAFETY: these are the arguments in `attention.cl`, and the caller answers for the tensors.
            unsafe {
                list.launch_for(
                    &kernel,
                    groups,
                    target.seconds(operations, ElementType::F32),
                )
            }
        })
    }
}

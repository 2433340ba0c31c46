//! Queues the kernels of a plan.

use anycl_core::{ElementType, Kernel, Result, Workspace};
use anycl_runtime::{Arg, Mem};

use super::arguments::{self, List};
use super::source::{MERGE_RUN, Style};
use super::{Device, Plan};
use crate::reduction::{SCAN_BLOCK, total_type};
use crate::types::Type;
use crate::work::{Bytes, Mode, Work};

impl Device {
    /// # Safety
    /// As for [`run`](Self::run). The plan must be for this work, and `status` must have three words.
    pub(super) unsafe fn launch(
        &self,
        work: &Work<'_>,
        plan: &Plan,
        status: Mem<'_>,
    ) -> Result<()> {
        let (key, kernel, len) = (&plan.source.key, &plan.built.kernel, work.span().len());
        let (number, parts) = (work.number(), len.div_ceil(plan.part));
        // SAFETY: as the caller promises.
        let copies = unsafe { arguments::copies(work, &self.stream) }?;
        let each = if work.mode == Mode::Scatter {
            work.bins()
        } else {
            1
        };
        let totals = key
            .has_chunks()
            .then(|| self.stream.workspace(parts * each * number.bytes()));
        let totals = totals.transpose()?;

        let mut list = List::new(key.dialect, self.spare.whole().mem());
        list.all.push(Arg::Mem(status));
        list.size(work.span().start);
        list.words([len as u64, plan.part as u64]);
        list.side(plan.sides[1]);
        if key.signature.rank == 3 {
            list.side(plan.sides[0]);
        }
        let sides = plan.region.iter().flatten();
        list.words(sides.flat_map(|&[first, last]| [first as u64, last as u64 + 1]));
        match work.mode {
            Mode::Map | Mode::Update => (work.outputs.iter().zip(work.result().columns()))
                .for_each(|(output, column)| list.buffer(output, column.ty)),
            _ => list.buffer(&work.outputs[0], total_type(number)),
        }
        if work.mode == Mode::Scatter {
            list.size(each);
        }
        list.all
            .extend(totals.iter().map(|totals| Arg::Mem(totals.bytes().mem())));
        list.arguments(work, &copies);

        let groups = if key.has_chunks() {
            parts.div_ceil(kernel.items)
        } else {
            parts
        };
        // SAFETY: the list matches the entry point, whose function was traced for these arguments.
        // That reads only below the lengths that come with its slices, or their element 0, which
        // exists. It leaves out only checks that the plan has proved for this work. The entry point
        // writes only the outputs, for which the caller answers, and its parts of the workspace.
        unsafe { (self.executor()).launch(kernel, groups, plan.seconds(), &mut list.all) }?;
        let (Some(totals), passes) = (
            &totals,
            Passes {
                device: self,
                plan,
                number,
            },
        ) else {
            return Ok(());
        };
        // SAFETY: the launch above fills the workspace for this output.
        unsafe {
            match work.mode {
                Mode::Scatter => passes.merge((&work.outputs[0], each), totals, parts),
                _ => passes.carry((&work.outputs[0], len), totals),
            }
        }
    }
}

/// The kernels of `sums.cl`.
struct Passes<'a> {
    device: &'a Device,
    plan: &'a Plan,
    number: Type,
}

/// Where some numbers start, and how many they are.
type Values<'a> = (&'a Bytes<'a>, usize);

impl Passes<'_> {
    /// Adds copies of the bins to them.
    ///
    /// # Safety
    /// The bins must be the caller's to write, and the workspace must hold that many copies.
    unsafe fn merge(&self, bins: Values<'_>, copies: &Workspace<'_>, count: usize) -> Result<()> {
        let kernel = &self.plan.built.passes[0];
        let each = if self.device.style == Style::Serial {
            MERGE_RUN
        } else {
            kernel.items
        };
        // SAFETY: as the caller promises.
        unsafe { self.launch(kernel, bins.1.div_ceil(each), bins, copies, count) }
    }

    /// Finishes a scan whose blocks have each been scanned.
    ///
    /// # Safety
    /// The values must be the caller's to write, and the workspace must hold each block's total.
    unsafe fn carry(&self, values: Values<'_>, totals: &Workspace<'_>) -> Result<()> {
        let (blocks, passes) = (values.1.div_ceil(SCAN_BLOCK), &self.plan.built.passes);
        if blocks == 1 {
            return Ok(());
        }
        let (inner, above) = ((&totals.bytes(), blocks), blocks.div_ceil(SCAN_BLOCK));
        let higher = self.device.stream.workspace(above * self.number.bytes())?;
        // SAFETY: as the caller promises, and the new workspace has a total for each block of those.
        unsafe {
            self.launch(
                &passes[0],
                above.div_ceil(passes[0].items),
                inner,
                &higher,
                SCAN_BLOCK,
            )?;
            self.carry(inner, &higher)?;
            self.launch(&passes[1], blocks - 1, values, totals, SCAN_BLOCK)
        }
    }

    /// # Safety
    /// The kernel must stay inside the values and the workspace.
    unsafe fn launch(
        &self,
        kernel: &Kernel,
        groups: usize,
        (values, count): Values<'_>,
        totals: &Workspace<'_>,
        part: usize,
    ) -> Result<()> {
        if groups == 0 {
            return Ok(());
        }
        let executor = self.device.executor();
        let mut list = List::new(
            self.plan.source.key.dialect,
            self.device.spare.whole().mem(),
        );
        list.buffer(values, self.number);
        list.size(count);
        list.all.push(Arg::Mem(totals.bytes().mem()));
        list.words([part as u64]);
        let seconds = executor
            .target()
            .seconds_to_move(2.0 * count as f64, ElementType::F32);
        // SAFETY: these are the arguments in `sums.cl`, and the caller answers for them.
        unsafe { executor.launch(kernel, groups, seconds, &mut list.all) }
    }
}

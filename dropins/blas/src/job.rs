//! A call in progress, which the host may finish when a device has failed.

use anycl_blas::host::Product;
use anycl_core::{ErrorKind, Result};
use anycl_gemm::Planner;

use crate::call::Call;

/// A device that cannot hold matrices with sides this long is of no use.
const LEAST_SIDE: usize = 64;

pub struct Job<'a> {
    /// The GEMM that is under way. It comes before what is left.
    product: Option<Product<'a>>,
    /// The calls that have not begun, last first.
    left: Vec<Call>,
    /// Whether any call has ended.
    advanced: bool,
}

impl<'a> Job<'a> {
    /// # Safety
    /// See [`Call`]. It must have some [`depth`](Call::depth).
    pub unsafe fn new(call: &'a Call) -> Self {
        Self {
            product: None,
            left: vec![*call],
            advanced: false,
        }
    }

    /// Whether any of C has been written.
    pub fn has_begun(&self) -> bool {
        self.advanced || self.product.as_ref().is_some_and(Product::has_begun)
    }

    /// Does what is left, in parts if the device has no room for all of it.
    pub fn run(&mut self, planner: &Planner) -> Result<()> {
        loop {
            if let Some(product) = &mut self.product {
                product.run(planner)?;
                (self.product, self.advanced) = (None, true);
            }
            let Some(&call) = self.left.last() else {
                return Ok(());
            };
            let (mut parts, on_device) = (Vec::new(), planner.device().is_some());
            // SAFETY: it is the call that `new` was promised, or a part of it, and runs alone.
            unsafe {
                if call.is_gemm() {
                    self.product = Some(call.product()?);
                } else if on_device {
                    match call.on_copies(planner) {
                        Ok(()) => self.advanced = true,
                        Err(error)
                            if error.kind() == ErrorKind::OutOfMemory
                                && call.longest() > LEAST_SIDE =>
                        {
                            tracing::info!("cutting {call}: {error}");
                            parts = call.parts();
                        }
                        Err(error) => return Err(error),
                    }
                } else {
                    call.natively()?;
                }
            }
            self.left.pop();
            self.left.extend(parts.into_iter().rev());
        }
    }
}

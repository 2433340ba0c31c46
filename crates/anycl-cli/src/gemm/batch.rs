//! Pairs the matrices of two batches as `numpy.matmul` does.

/// The axes before the last two, after broadcasting.
pub struct Batch {
    pub shape: Vec<usize>,
    /// The same axes, innermost first, with neighbours merged wherever both operands allow it.
    axes: Vec<Axis>,
}

#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    /// The matrices that A and B advance by in one step, which is 0 for one that is broadcast.
    steps: [usize; 2],
}

/// Consecutive matrices of C that one strided call computes.
#[derive(Clone, Copy)]
pub struct Run {
    pub count: usize,
    /// The index of the first matrix of A, B and C.
    pub first: [usize; 3],
    pub steps: [usize; 3],
}

impl Batch {
    /// Gives `None` if the shapes do not broadcast.
    pub fn new(shapes: [&[usize]; 2]) -> Option<Self> {
        let (mut shape, mut axes, mut inner) = (Vec::new(), Vec::<Axis>::new(), [1usize; 2]);
        for depth in 0..shapes[0].len().max(shapes[1].len()) {
            let sizes = shapes.map(|shape| shape.iter().rev().nth(depth).copied().unwrap_or(1));
            let size = match sizes {
                [1, size] | [size, 1] => size,
                [a, b] => Some(a).filter(|_| a == b)?,
            };
            let steps = [0, 1].map(|side| if sizes[side] == 1 { 0 } else { inner[side] });
            inner = [0, 1].map(|side| inner[side].saturating_mul(sizes[side]));
            shape.insert(0, size);
            match axes.last_mut() {
                _ if size == 1 => {}
                Some(last) if last.steps.map(|step| step.saturating_mul(last.size)) == steps => {
                    last.size = last.size.saturating_mul(size);
                }
                _ => axes.push(Axis { size, steps }),
            }
        }
        Some(Self { shape, axes })
    }

    /// The number of products.
    pub fn count(&self) -> usize {
        self.shape.iter().copied().fold(1, usize::saturating_mul)
    }

    /// The indices of the matrices of A, B and C in one product.
    pub fn matrices(&self, product: usize) -> [usize; 3] {
        let (mut found, mut rest) = ([0, 0, product], product);
        for Axis { size, steps } in &self.axes {
            found[0] += rest % size * steps[0];
            found[1] += rest % size * steps[1];
            rest /= size;
        }
        found
    }

    /// The indices of one product along each axis.
    pub fn position(&self, mut product: usize) -> Vec<usize> {
        let mut position = self.shape.clone();
        for size in position.iter_mut().rev() {
            (*size, product) = (product % *size, product / *size);
        }
        position
    }

    /// All products, in runs along the innermost axis.
    pub fn runs(&self) -> impl Iterator<Item = Run> {
        let (count, [a, b]) = (self.axes.first()).map_or((1, [0, 0]), |it| (it.size, it.steps));
        (0..self.count())
            .step_by(count.max(1))
            .map(move |product| Run {
                count,
                first: self.matrices(product),
                steps: [a, b, 1],
            })
    }
}

//! Views of tensors, and their products.

use anycl::ErrorKind::InvalidArgument;
use anycl::{Complex, ElementType, Engine, Primitive, Result, Tensor, f16};
use anycl_testkit::{Driver, Faulty};
use fastrand::Rng;

use crate::refusals::assert_refused;
use crate::{on_all, on_both, open, whole_numbers};

/// The indices of each element of a shape, in row-major order.
fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    let index = |at, axis: usize| at / shape[axis + 1..].iter().product::<usize>() % shape[axis];
    (0..shape.iter().product())
        .map(move |at| (0..shape.len()).map(|axis| index(at, axis)).collect())
}

/// A tensor, beside the shape and the row-major values that it should have.
struct Model<T> {
    tensor: Tensor,
    shape: Vec<usize>,
    values: Vec<T>,
}

impl<T: Primitive> Model<T> {
    fn new(engine: &Engine, shape: &[usize], value: impl Fn(f32) -> T) -> Result<Self> {
        let numbers = whole_numbers(shape.iter().product(), 3 + shape.len());
        let values = Vec::from_iter(numbers.into_iter().map(value));
        Ok(Self {
            tensor: engine.tensor(shape, &values)?,
            shape: shape.into(),
            values,
        })
    }

    /// The element whose indices end like these. An axis of size 1 is broadcast.
    fn get(&self, index: &[usize]) -> T {
        let own = index[index.len() - self.shape.len()..]
            .iter()
            .zip(&self.shape);
        self.values[own.fold(0, |at, (index, size)| at * size + index % size)]
    }

    /// `tensor`, whose elements should be ours at the indices that `source` turns its own into.
    fn derive(&self, tensor: Tensor, shape: Vec<usize>, source: impl Fn(&mut Vec<usize>)) -> Self {
        let values = indices(&shape).map(|mut index| {
            source(&mut index);
            self.get(&index)
        });
        Self {
            tensor,
            values: values.collect(),
            shape,
        }
    }

    /// A random view of it.
    fn view(&self, rng: &mut Rng) -> Result<Self> {
        let (mut shape, axis) = (self.shape.clone(), rng.usize(..self.shape.len()));
        let size = shape[axis];
        Ok(match rng.u8(..5) {
            0 => {
                let mut order = Vec::from_iter(0..shape.len());
                rng.shuffle(&mut order);
                let shape = order.iter().map(|&axis| shape[axis]).collect();
                self.derive(self.tensor.permute(&order)?, shape, |index| {
                    (order.iter().zip(index.clone())).for_each(|(&axis, at)| index[axis] = at);
                })
            }
            1 => {
                let start = rng.usize(..=size / 2);
                shape[axis] = size - start - rng.usize(..=size / 2);
                let slice = self.tensor.slice(axis, start..start + shape[axis])?;
                self.derive(slice, shape, |index| index[axis] += start)
            }
            2 => {
                let step = rng.choice([-2isize, -1, 2, 3]).unwrap();
                shape[axis] = size.div_ceil(step.unsigned_abs());
                self.derive(self.tensor.step(axis, step)?, shape, |index| {
                    let steps = index[axis] * step.unsigned_abs();
                    index[axis] = if step < 0 { size - 1 - steps } else { steps };
                })
            }
            3 => {
                shape[axis] = if size == 1 { 3 } else { size };
                shape.insert(0, 2);
                self.derive(self.tensor.broadcast_to(&shape)?, shape, |_| ())
            }
            _ => {
                rng.shuffle(&mut shape);
                Self {
                    tensor: self.tensor.reshape(&shape)?,
                    shape,
                    values: self.values.clone(),
                }
            }
        })
    }

    #[track_caller]
    fn check(&self) -> Result<()> {
        assert_eq!(self.tensor.shape(), self.shape);
        assert_eq!(
            self.tensor.to_vec::<T>()?,
            self.values,
            "{:?}",
            self.tensor.strides()
        );
        Ok(())
    }
}

fn check_views(engine: &Engine) -> Result<()> {
    fn check<T: Primitive>(engine: &Engine, value: fn(f32) -> T) -> Result<()> {
        let rng = &mut Rng::with_seed(size_of::<T>() as u64);
        for _ in 0..30 {
            let shape = Vec::from_iter(
                (0..rng.usize(1..=7)).map(|axis| rng.usize(1..[9, 6, 3][axis.min(2)])),
            );
            let mut model = Model::new(engine, &shape, value)?;
            for _ in 0..4 {
                model = model.view(rng)?;
                model.check()?;
            }
        }
        Ok(())
    }
    check(engine, |x| x > 0.0)?;
    check(engine, f16::from_f32)?;
    check(engine, |x| x)?;
    check(engine, |x| (x as i64) << 40)?;
    check(engine, |x| Complex::new(f64::from(x), 1.0))
}

#[test]
fn chains_of_views_hold_the_right_elements() {
    on_all(check_views);
    Driver::Mask.run(|| check_views(&open("0")).unwrap());
}

#[test]
fn views_move_nothing() {
    let driver = Faulty::new();
    driver.run(|| {
        let tensor = open("cpu")
            .zero_tensor(ElementType::U16, &[2, 3, 4])
            .unwrap();
        driver.clear_calls();
        let view = || {
            tensor
                .reshape(&[6, 4])?
                .t()
                .slice(0, 1..3)?
                .step(1, -2)?
                .broadcast_to(&[5, 2, 3])
        };
        assert_eq!(view().unwrap().strides(), [0, 1, -8]);
        assert_eq!(driver.calls().0, [""; 0]);
    });
}

#[test]
fn a_tensor_may_be_empty_or_have_no_axes() {
    on_all(|engine| {
        let mut part = engine
            .zero_tensor(ElementType::F32, &[0, 5])?
            .slice(1, 2..4)?
            .step(1, -1)?;
        part.write::<f32>(&[])?;
        assert_eq!(
            (part.to_vec::<f32>()?, part.to_string()),
            (vec![], "[]".into())
        );
        let scalar = engine.tensor(&[], &[7i8])?;
        assert_eq!((scalar.rank(), scalar.to_string()), (0, "7".into()));
        assert_eq!(scalar.broadcast_to(&[3])?.to_vec::<i8>()?, [7; 3]);
        Ok(())
    });
}

#[test]
fn a_tensor_is_written_only_while_it_has_its_elements_to_itself() {
    on_all(|engine| {
        let mut tensor = engine.tensor(&[2, 3], &[0.0f32; 6])?;
        let mut turned = tensor.t();
        assert_refused(
            tensor.write(&[1.0f32; 6]),
            InvalidArgument,
            "shares its buffer",
        );
        assert_refused(
            turned.view_mut::<f32>(),
            InvalidArgument,
            "shares its buffer",
        );
        drop(tensor);
        turned.write(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
        assert_eq!(turned.t().to_vec::<f32>()?, [1.0, 3.0, 5.0, 2.0, 4.0, 6.0]);

        let mut gram = engine.zero_tensor(ElementType::F32, &[2, 2])?;
        engine.gemm::<f32, f32>(
            1.0,
            turned.view()?.t(),
            turned.view()?,
            0.0,
            gram.view_mut()?,
        )?;
        assert_eq!(gram.to_vec::<f32>()?, [35.0, 44.0, 44.0, 56.0]);
        let mut repeated = engine.tensor(&[1], &[0u8])?.broadcast_to(&[2])?;
        assert_refused(repeated.write(&[1u8, 2]), InvalidArgument, "is broadcast");
        Ok(())
    });
}

#[test]
fn wrong_views_and_products_are_refused_with_the_cause() {
    on_both(|engine| {
        let zeros = |shape: &[usize]| engine.zero_tensor(ElementType::F32, shape).unwrap();
        let (x, bytes) = (zeros(&[2, 3, 4]), engine.tensor(&[1], &[1u8]).unwrap());
        for (result, cause) in [
            (x.reshape(&[5, 5]), "cannot take the shape [5, 5]"),
            (x.permute(&[0, 0, 1]), "in the order [0, 0, 1]"),
            (x.slice(1, 2..4), "has no range 2..4 along axis 1"),
            (x.slice(3, 0..1), "has no axis 3"),
            (x.step(0, 0), "steps of 0"),
            (x.broadcast_to(&[3, 4]), "cannot be broadcast to [3, 4]"),
            (x.broadcast_to(&[usize::MAX / 4, 2, 3, 4]), "too large"),
            (engine.tensor(&[2, 2], &[1u8]), "has 4 elements, not 1"),
            (engine.matmul(&x, &x), "A has 4 columns, and B has 3 rows"),
            (engine.matmul(&x, &zeros(&[3, 4, 1])), "batch axes"),
            (engine.matmul(&x, &zeros(&[])), "at least one axis"),
            (engine.matmul(&bytes, &bytes), "floating-point"),
            (engine.matmul(&zeros(&[1]), &bytes), "floating-point"),
        ] {
            assert_refused(result, InvalidArgument, cause);
        }
        assert_refused(x.to_vec::<i32>(), InvalidArgument, "holds f32, not i32");
        assert_refused(
            x.step(2, -1).unwrap().view::<f32>(),
            InvalidArgument,
            "BLAS matrices",
        );
        if engine.device().index().is_some() {
            assert_refused(
                open("native").matmul(&x, &x.t()),
                InvalidArgument,
                "another engine",
            );
        }
    });
}

/// A tensor of this shape, whose axes lie in a random order and direction, with gaps.
fn scattered(engine: &Engine, shape: &[usize], rng: &mut Rng) -> Result<Model<f32>> {
    let mut model = Model::new(engine, shape, |x| x)?;
    if rng.bool() {
        let mut order = Vec::from_iter(0..shape.len());
        rng.shuffle(&mut order);
        let mut stored = vec![0; shape.len()];
        (order.iter().zip(shape)).for_each(|(&axis, size)| stored[axis] = 2 * size);
        let mut tensor = engine
            .zero_tensor(ElementType::F32, &stored)?
            .permute(&order)?;
        for (axis, &size) in shape.iter().enumerate() {
            tensor = match rng.u8(..6) {
                0 => tensor.step(axis, 2)?,
                1 => tensor.step(axis, -2)?,
                _ => tensor.slice(axis, size..2 * size)?,
            };
        }
        tensor.write(&model.values)?;
        model.tensor = tensor;
    }
    Ok(model)
}

fn check_products(engine: &Engine) -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..80 {
        let mut size = |most| {
            if rng.u8(..30) == 0 {
                0
            } else {
                rng.usize(1..=most)
            }
        };
        let ([m, n, k], batch) = ([5, 5, 7].map(&mut size), [3, 4, 3].map(&mut size));
        let mut operand = |matrix: [usize; 2]| {
            let own = batch.map(|size| if rng.u8(..3) == 0 { 1 } else { size });
            scattered(
                engine,
                &[&own[rng.usize(..=3).saturating_sub(1)..], &matrix].concat(),
                rng,
            )
        };
        let (a, b) = (operand([m, k])?, operand([k, n])?);
        let rank = a.shape.len().max(b.shape.len());
        let from_end = |x: &Model<f32>, at| {
            x.shape
                .iter()
                .copied()
                .nth_back(at)
                .filter(|&size| size != 1)
        };
        let batch = (2..rank)
            .rev()
            .map(|at| from_end(&a, at).or(from_end(&b, at)).unwrap_or(1));
        let shape = Vec::from_iter(batch.chain([m, n]));
        let values = indices(&shape).map(|index| {
            let (item, row, col) = (&index[..rank - 2], index[rank - 2], index[rank - 1]);
            let term = |p| a.get(&[item, &[row, p]].concat()) * b.get(&[item, &[p, col]].concat());
            (0..k).map(term).sum()
        });
        let (tensor, values) = (engine.matmul(&a.tensor, &b.tensor)?, values.collect());
        Model::<f32> {
            tensor,
            shape,
            values,
        }
        .check()?;
    }
    Ok(())
}

#[test]
fn products_broadcast_their_batch_axes() {
    on_both(|engine| check_products(engine).unwrap());
}

#[test]
fn an_operand_of_one_axis_is_a_row_or_a_column_of_any_type() {
    fn check<T: Primitive>(engine: &Engine, of: fn(f32) -> T) -> Result<()> {
        let x = engine.tensor(&[2], &[1.0, 10.0].map(of))?;
        let a = engine.tensor(
            &[2, 2, 2],
            &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0].map(of),
        )?;
        for (left, right, shape, values) in [
            (&a, &x, &[2, 2][..], &[21.0, 43.0, 65.0, 87.0][..]),
            (&x, &a, &[2, 2], &[31.0, 42.0, 75.0, 86.0]),
            (&x, &x, &[], &[101.0]),
        ] {
            let (tensor, values) = (
                engine.matmul(left, right)?,
                values.iter().copied().map(of).collect(),
            );
            Model {
                tensor,
                shape: shape.into(),
                values,
            }
            .check()?;
        }
        Ok(())
    }
    on_both(|engine| {
        check(engine, f16::from_f32).unwrap();
        check(engine, f64::from).unwrap();
        check(engine, Complex::from).unwrap();
    });
}

/// With the broadcast operands copied, the batch would be one launch that needs 32 MB.
#[test]
fn a_broadcast_operand_is_not_copied_beyond_the_workspace_s_limit() {
    const GLOBAL_MEM_SIZE: u32 = 0x101f;
    let driver = Faulty::new().device_u64(GLOBAL_MEM_SIZE, 16 << 20);
    driver.run(|| {
        let engine = open("cpu");
        let ones = |shape: &[usize]| engine.tensor(shape, &[1.0f32; 200_000]).unwrap();
        let c = engine.matmul(&ones(&[20, 1, 1, 10_000]), &ones(&[20, 10_000, 1]));
        assert_eq!(c.unwrap().to_vec::<f32>().unwrap(), [1e4; 400]);
        assert!(driver.calls().peak_buffer_bytes() < 4 << 20);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu() {
    check_views(&open("gpu")).unwrap();
    check_products(&open("gpu")).unwrap();
}

//! Products of matrices in the host's memory.

use anycl::{Complex, Element, Engine, ErrorKind, Layout, Output, bf16, f16};
use anycl_testkit::reference::{self, Placement};
use anycl_testkit::{Driver, Faulty};

use crate::{on_both, whole_numbers};

/// Room for the self-check's buffers, and for little more.
const LARGEST: u64 = 2 << 20;
/// On a [`small`] device each side is cut, and its last part is shorter.
const RAGGED: [usize; 3] = [151, 143, 275];

/// A device that says that it has little memory.
fn small() -> Faulty {
    const GLOBAL_MEMORY: u32 = 0x101F;
    Faulty::new().device_u64(GLOBAL_MEMORY, 1 << 20)
}

/// A product whose sums are exact, with NaN around each matrix.
#[derive(Clone, Copy, Debug)]
struct Case {
    shape: [usize; 3],
    /// One bit each for whether A, B and C are column-major.
    orders: usize,
    alpha: f64,
    beta: f64,
    /// The size of the batch of A and of C.
    count: usize,
}

impl Case {
    fn new(shape: [usize; 3]) -> Self {
        Self {
            shape,
            orders: 0,
            alpha: 2.0,
            beta: -1.0,
            count: 1,
        }
    }

    /// A, B or C. What is not to be read is NaN.
    fn operand(self, which: usize) -> (Vec<f64>, Placement, Layout) {
        let [m, n, k] = self.shape;
        let (rows, cols, count) = [(m, k, self.count), (k, n, 1), (m, n, self.count)][which];
        let col_major = self.orders >> which & 1 == 1;
        let (layout, lines, length) = match col_major {
            true => (Layout::col_major(rows, cols), cols, rows),
            false => (Layout::row_major(rows, cols), rows, cols),
        };
        let (offset, leading) = (3 + which, length + 5);
        let stride = lines * leading + 1;
        let place = Placement {
            rows,
            cols,
            col_major,
            offset,
            leading,
            count,
            stride,
        };
        let mut values = vec![f64::NAN; place.end() + 2];
        if [self.alpha, self.alpha, self.beta][which] != 0.0 {
            let numbers = whole_numbers(count * rows * cols, 3 + which);
            for ((item, row, col), number) in place.elements().zip(numbers) {
                values[place.index(item, row, col)] = number.into();
            }
        }
        let layout = layout.offset(offset).leading(leading).batch(count, stride);
        (values, place, layout)
    }

    #[track_caller]
    fn check<T: Element, O: Output<T>>(self, engine: &Engine) {
        fn typed<T: Element>(values: &[f64]) -> Vec<T> {
            values.iter().copied().map(T::from_f64).collect()
        }
        let [a, b, c] = [0, 1, 2].map(|which| self.operand(which));
        let [alpha, beta] = [self.alpha, self.beta].map(T::Sum::from_f64);
        let (of_a, of_b, mut found) = (typed::<T>(&a.0), typed(&b.0), typed::<O>(&c.0));
        (engine.gemm_host(alpha, (&of_a, a.2), (&of_b, b.2), beta, (&mut found, c.2))).unwrap();

        let mut expected = c.0.clone();
        let operands = [&a, &b, &c].map(|(values, place, _)| (&values[..], *place));
        for element in reference::gemm(self.alpha, self.beta, operands) {
            expected[element.index] = O::from_f64(element.value).to_f64();
        }
        for (at, (found, expected)) in found.into_iter().map(O::to_f64).zip(expected).enumerate() {
            let same = found == expected || found.is_nan() && expected.is_nan();
            assert!(same, "{found} for {expected} at {at} in {self:?}");
        }
    }
}

#[test]
fn operands_may_be_larger_than_the_largest_allocation() {
    // The other driver has less room than it says.
    for driver in [Faulty::max_allocation, Faulty::fail_buffers_over] {
        driver(Faulty::new(), LARGEST).run(|| {
            let engine = Engine::best().unwrap();
            for shape in [[801, 783, 35], [801, 35, 783], [35, 801, 783]] {
                Case::new(shape).check::<f32, f32>(&engine);
            }
        });
    }
}

#[test]
fn every_order_and_shape_is_cut_rightly() {
    small().run(|| {
        let engine = Engine::best().unwrap();
        for orders in 0..8 {
            let beta = [0.0, -1.0][orders / 3 % 2];
            let case = Case::new(RAGGED);
            Case {
                orders,
                beta,
                ..case
            }
            .check::<f32, f32>(&engine);
        }
        for shape in [[70_001, 2, 3], [2, 70_001, 3], [3, 2, 70_001]] {
            Case::new(shape).check::<f32, f32>(&engine);
        }
        Case::new(RAGGED).check::<f64, f64>(&engine);
    });
}

#[test]
fn sixteen_bit_types_are_summed_in_f32_across_panels() {
    let driver = small();
    driver.run(|| {
        let engine = Engine::best().unwrap();
        // The sums of its panels have more bits than these types.
        let deep = Case::new([40, 41, 10_001]);
        deep.check::<f16, f16>(&engine);
        Case { beta: 0.0, ..deep }.check::<f16, f32>(&engine);
        deep.check::<bf16, bf16>(&engine);
        assert!(driver.calls().count("write") >= 3 * 2 * 4);
    });
}

#[test]
fn complex_products_are_cut_too() {
    small().run(|| {
        let [m, n, k] = RAGGED;
        let numbers = |len: usize, seed| -> Vec<Complex<f32>> {
            let parts = whole_numbers(2 * len, seed);
            Vec::from_iter(parts.chunks(2).map(|x| Complex::new(x[0], x[1])))
        };
        let (a, b, old) = (numbers(m * k, 3), numbers(k * n, 4), numbers(m * n, 5));
        let (alpha, beta, mut c) = (Complex::new(2.0, -1.0), Complex::I, old.clone());
        let (of_a, of_b) = (
            (&a[..], Layout::row_major(m, k)),
            (&b[..], Layout::col_major(k, n)),
        );
        let output = (&mut c[..], Layout::col_major(m, n));
        (Engine::best()
            .unwrap()
            .gemm_host(alpha, of_a, of_b, beta, output))
        .unwrap();
        for (at, found) in c.into_iter().enumerate() {
            let terms = a[at % m * k..][..k].iter().zip(&b[at / m * k..]);
            let sum: Complex<f32> = terms.map(|(x, y)| x * y).sum();
            assert_eq!(found, alpha * sum + beta * old[at], "element {at}");
        }
    });
}

#[test]
fn transfers_overlap_launches_and_buffers_are_reused() {
    let driver = small();
    driver.run(|| {
        let engine = Engine::best().unwrap();
        Case::new(RAGGED).check::<f32, f32>(&engine);
        driver.clear_calls();
        Case::new(RAGGED).check::<f32, f32>(&engine);
        let calls = driver.calls();
        assert_eq!((calls.objects_made(), calls.events_held()), (0, 0));
        // Only the first two panels and the last block have nothing beside them.
        for (kind, alone) in [("write", 2), ("read", 1)] {
            let overlapped = calls.count(&format!("{kind} overlapped"));
            assert!(overlapped > 0 && calls.count(kind) == overlapped + alone);
        }
        drop(engine);
        assert_eq!(driver.calls().count("release queue"), 2);
    });
}

#[test]
fn a_failed_transfer_is_an_error() {
    Faulty::new().fail_transfers_after(2).run(|| {
        let (square, mut c) = (Layout::row_major(2, 2), [5.0f32; 4]);
        let (engine, a) = (Engine::best().unwrap(), (&[1.0f32; 4][..], square));
        let error = engine.gemm_host(1.0, a, a, 1.0, (&mut c, square));
        assert_eq!(error.unwrap_err().status(), Some(-5));
        assert_eq!(c, [5.0; 4]);
    });
}

#[test]
fn edge_cases_are_those_of_gemm() {
    on_both(|engine| {
        let case = Case::new([5, 4, 3]);
        for case in [
            Case { count: 3, ..case },
            Case { beta: 0.0, ..case },
            Case { alpha: 0.0, ..case },
            Case::new([5, 4, 0]),
            Case::new([0, 4, 3]),
        ] {
            case.check::<f32, f32>(engine);
        }
        let (square, mut c) = (Layout::row_major(2, 2), [5.0f32; 8]);
        let a = (&[1.0f32; 4][..], square);
        for (b, of_c, cause) in [
            (square.offset(1), square, "needs 5 elements"),
            (Layout::row_major(1, 2), square, "do not agree"),
            (square, square.batch(2, 1), "overlap"),
        ] {
            let error = engine.gemm_host(1.0, a, (a.0, b), 0.0, (&mut c, of_c));
            let error = error.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert!(
                error.to_string().contains(cause) && c == [5.0; 8],
                "{error}"
            );
        }
    });
}

#[test]
fn every_driver_transfers() {
    for driver in [
        Driver::Mask,
        Driver::Clover,
        Driver::Rusticl,
        Driver::Oclgrind,
    ] {
        driver.run(|| {
            let case = Case::new([5, 4, 3]);
            Case { count: 3, ..case }.check::<f32, f32>(&Engine::best().unwrap());
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu() {
    let engine = Engine::builder().device("gpu").build().unwrap();
    // Several panels, and then several bands, with transfers of several pieces.
    for (orders, shape) in [(1, [1100, 700, 2100]), (6, [2100, 2200, 70])] {
        let case = Case::new(shape);
        Case { orders, ..case }.check::<f32, f32>(&engine);
        Case { orders, ..case }.check::<f16, f16>(&engine);
    }
}

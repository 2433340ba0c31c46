//! One product, run and compared with the reference.

use anycl::{Element, ElementType, Engine, F32Mode, Layout, Output, Plan, Primitive};
use anycl_kernels::{Params, Setting};
use anycl_testkit::reference::{self, Expected, Placement};
use fastrand::Rng;

use crate::stage::Stage;

/// Fills C's buffer around the matrices. It is exact in every type.
pub const GUARD: f64 = -93.0;

/// How a product is computed, where that is not left to the engine.
#[derive(Clone, Copy, Debug)]
pub struct Method {
    pub mode: F32Mode,
    pub pinned: Option<Setting>,
}

impl Method {
    pub fn on(self, engine: &Engine) -> Engine {
        let engine = engine.with_f16_arithmetic(self.run() > 0);
        engine.with_f32_mode(self.mode).with_setting(self.pinned)
    }

    /// The terms that the pinned kernel sums in `f16`.
    fn run(self) -> u32 {
        match self.pinned.map(|setting| setting.params) {
            Some(Params::Mobile(mobile)) => mobile.half * mobile.k,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub types: [ElementType; 2],
    pub method: Method,
    pub alpha: f64,
    pub beta: f64,
    /// A, B and C.
    pub places: [Placement; 3],
    /// Whether it has an output stage.
    pub fused: bool,
    pub seed: u64,
}

pub fn layout(place: &Placement) -> Layout {
    let layout = match place.col_major {
        true => Layout::col_major(place.rows, place.cols),
        false => Layout::row_major(place.rows, place.cols),
    };
    (layout.offset(place.offset).leading(place.leading)).batch(place.count, place.stride)
}

/// Matrices with random gaps. Either every stride is a multiple of 16, or the offset is odd.
pub fn place(
    rng: &mut Rng,
    [rows, cols, count]: [usize; 3],
    col_major: bool,
    aligned: bool,
) -> Placement {
    let (lines, length) = if col_major {
        (cols, rows)
    } else {
        (rows, cols)
    };
    let unit = if aligned { 16 } else { 1 };
    let offset = if aligned {
        16 * rng.usize(0..3)
    } else {
        2 * rng.usize(0..4) + 1
    };
    let leading = (length + rng.usize(0..3)).next_multiple_of(unit);
    // A batch lies end to end, or interleaved line by line.
    let (leading, stride) = match rng.u8(0..4) {
        0 => (leading * count, leading),
        _ => (leading, lines * leading + unit * rng.usize(0..2)),
    };
    Placement {
        rows,
        cols,
        col_major,
        offset,
        leading,
        count,
        stride,
    }
}

/// An array that holds `inside` at the matrices' places, and `outside` elsewhere.
pub fn array<T: Element>(
    place: &Placement,
    slack: usize,
    outside: f64,
    mut inside: impl FnMut() -> f64,
) -> Vec<T> {
    let mut values = vec![T::from_f64(outside); place.end() + slack];
    for (item, row, col) in place.elements() {
        values[place.index(item, row, col)] = T::from_f64(inside());
    }
    values
}

fn roundoff(element: ElementType) -> f64 {
    match element {
        ElementType::F16 => 2f64.powi(-11),
        ElementType::Bf16 => 2f64.powi(-8),
        ElementType::F32 => 2f64.powi(-24),
        _ => 2f64.powi(-53),
    }
}

/// The instance of a generic function for the types of the inputs and of the output.
macro_rules! typed {
    ($types:expr, $type:ident::$function:ident) => {{
        use anycl::ElementType::{Bf16, F16, F32, F64};
        use half::{bf16, f16};
        match $types {
            [F16, F16] => $type::$function::<f16, f16>,
            [F16, F32] => $type::$function::<f16, f32>,
            [Bf16, Bf16] => $type::$function::<bf16, bf16>,
            [Bf16, F32] => $type::$function::<bf16, f32>,
            [F32, F32] => $type::$function::<f32, f32>,
            [F64, F64] => $type::$function::<f64, f64>,
            other => panic!("there is no product of {other:?}"),
        }
    }};
}

pub(crate) use typed;

impl Case {
    /// The same product, asked for as Cᵀ = Bᵀ·Aᵀ.
    pub fn transposed(self) -> Self {
        let [a, b, c] = self.places.map(Placement::transposed);
        Self {
            places: [b, a, c],
            ..self
        }
    }

    /// Runs the product, checks it, and gives its plan.
    #[track_caller]
    pub fn check(&self, engine: &Engine) -> Plan {
        let check = typed!(self.types, Self::check_as);
        check(self, &self.method.on(engine)).unwrap_or_else(|fault| panic!("{fault}\nin {self:?}"))
    }

    /// What must not be read holds NaN. The inputs end where their buffers do, so that a simulator
    /// sees any read past them.
    fn check_as<T: Element, O: Output<T>>(
        &self,
        engine: &Engine,
    ) -> Result<Plan, Box<dyn std::error::Error>> {
        let mut rng = Rng::with_seed(self.seed);
        let mut draw = |read: bool| {
            if read {
                2.0 * rng.f64() - 1.0
            } else {
                f64::NAN
            }
        };
        let [of_a, of_b, of_c] = self.places;
        let a: Vec<T> = array(&of_a, 0, f64::NAN, || draw(self.alpha != 0.0));
        let b: Vec<T> = array(&of_b, 0, f64::NAN, || draw(self.alpha != 0.0));
        let c: Vec<O> = array(&of_c, 20, GUARD, || draw(self.beta != 0.0));

        let (a_buffer, b_buffer) = (engine.upload(&a)?, engine.upload(&b)?);
        let (a_view, b_view) = (a_buffer.view(layout(&of_a))?, b_buffer.view(layout(&of_b))?);
        let mut c_buffer = engine.upload(&c)?;
        let (alpha, beta) = (T::Sum::from_f64(self.alpha), T::Sum::from_f64(self.beta));
        let to = c_buffer.view_mut(layout(&of_c))?;
        let mut stage = Stage::none();
        if self.fused {
            stage = Stage::draw(&mut rng, engine, &of_c);
            engine.gemm_fused(alpha, a_view, b_view, beta, stage.bind()?, to)?;
        } else {
            engine.gemm(alpha, a_view, b_view, beta, to)?;
        }
        let plan = engine.plan(
            alpha,
            a_view,
            b_view,
            beta,
            c_buffer.view_mut(layout(&of_c))?,
        )?;

        let operands = [
            (&widen(&a)[..], of_a),
            (&widen(&b), of_b),
            (&widen(&c), of_c),
        ];
        let mut expected = reference::gemm(self.alpha, self.beta, operands);
        stage.apply(&of_c, &mut expected);
        match compare::<T, O>(self.method, of_a.cols, &c_buffer.to_vec()?, &expected) {
            Ok(()) => Ok(plan),
            Err(fault) => Err(format!("{fault}\n{plan}").into()),
        }
    }
}

/// Checks an output's whole buffer, whose elements are sums of `depth` products of `T`.
pub fn compare<T: Element, O: Element>(
    method: Method,
    depth: usize,
    found: &[O],
    expected: &[Expected],
) -> Result<(), String> {
    // Each of K additions rounds once in the sum type; a few more cover alpha, beta and the
    // truncating adders of matrix units. Then the result is rounded to C's type.
    let shortened = match (T::TYPE, method.mode) {
        (ElementType::F32, F32Mode::Tf32) => 2f64.powi(-10),
        (ElementType::F32, F32Mode::SplitTf32) => 2f64.powi(-20),
        _ => f64::from(method.run()) * roundoff(ElementType::F16),
    };
    let relative = (depth as f64 + 8.0) * (roundoff(T::Sum::TYPE) + 2f64.powi(-53)) + shortened;
    let mut found = widen(found);
    for expected in expected {
        let summed = relative * expected.magnitude;
        // f16 has no finer steps below 2^-14.
        let bound =
            summed + roundoff(O::TYPE) * (expected.value.abs() + summed).max(2f64.powi(-14));
        let found = std::mem::replace(&mut found[expected.index], GUARD);
        let right = (found - expected.value).abs() <= bound;
        if !right {
            return Err(format!("{found} is not within {bound:e} of {expected:?}"));
        }
    }
    match found.iter().position(|&value| value != GUARD) {
        Some(index) => Err(format!("element {index}, outside C, was changed")),
        None => Ok(()),
    }
}

pub fn widen<T: Element>(values: &[T]) -> Vec<f64> {
    values.iter().map(|value| value.to_f64()).collect()
}

/// Whether the first plan for a product was the one that ran.
pub fn never_stepped_down(plan: &Plan) -> bool {
    serde_json::to_value(plan).unwrap()["passed_over"] == serde_json::json!([])
}

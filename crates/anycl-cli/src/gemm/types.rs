//! One face for real and complex products, of which the library plans only the real ones.

use std::marker::PhantomData;

use anycl::{Element, Engine, Field, Layout, Output, Plan, Result, View, ViewMut};

/// A and B, and C, on the device.
pub type Views<'a, T, O> = (View<'a, T>, View<'a, T>, ViewMut<'a, O>);
/// The same in the host's memory.
pub type Slices<'a, T, O> = ((&'a [T], Layout), (&'a [T], Layout), (&'a mut [O], Layout));

/// How a product is computed, as far as the library tells.
#[derive(Default)]
pub struct Method {
    pub plan: Option<Plan>,
    /// The shape of one step, if it goes in panels.
    pub panel: Option<[usize; 3]>,
}

/// The calls that compute C = alpha·A·B for one type of operands and one of results.
pub trait Types {
    type In: Field;
    type Out: Field;

    fn gemm(engine: &Engine, alpha: f64, views: Views<'_, Self::In, Self::Out>) -> Result<()>;

    fn gemm_host(
        engine: &Engine,
        alpha: f64,
        slices: Slices<'_, Self::In, Self::Out>,
    ) -> Result<()>;

    /// Builds the kernels and describes them, if the library can do so without computing.
    fn plan(_: &Engine, _: f64, _: Views<'_, Self::In, Self::Out>) -> Result<Method> {
        Ok(Method::default())
    }

    fn plan_host(_: &Engine, _: f64, _: Slices<'_, Self::In, Self::Out>) -> Result<Method> {
        Ok(Method::default())
    }
}

pub struct RealTypes<T, O>(PhantomData<(T, O)>);

impl<T: Element, O: Output<T>> Types for RealTypes<T, O> {
    type In = T;
    type Out = O;

    fn gemm(engine: &Engine, alpha: f64, (a, b, c): Views<'_, T, O>) -> Result<()> {
        engine.gemm(real(alpha), a, b, real(0.0), c)
    }

    fn gemm_host(engine: &Engine, alpha: f64, (a, b, c): Slices<'_, T, O>) -> Result<()> {
        engine.gemm_host(real(alpha), a, b, real(0.0), c)
    }

    fn plan(engine: &Engine, alpha: f64, (a, b, c): Views<'_, T, O>) -> Result<Method> {
        let plan = Some(engine.plan(real(alpha), a, b, real(0.0), c)?);
        Ok(Method { plan, panel: None })
    }

    fn plan_host(engine: &Engine, alpha: f64, (a, b, c): Slices<'_, T, O>) -> Result<Method> {
        let (plan, panel) = engine.plan_host(real(alpha), a, b, real(0.0), c)?;
        let plan = Some(plan);
        Ok(Method { plan, panel })
    }
}

pub struct ComplexTypes<T>(PhantomData<T>);

impl<T: Field> Types for ComplexTypes<T> {
    type In = T;
    type Out = T;

    fn gemm(engine: &Engine, alpha: f64, (a, b, c): Views<'_, T, T>) -> Result<()> {
        engine.gemm(real(alpha), a, b, real(0.0), c)
    }

    fn gemm_host(engine: &Engine, alpha: f64, (a, b, c): Slices<'_, T, T>) -> Result<()> {
        engine.gemm_host(real(alpha), a, b, real(0.0), c)
    }
}

/// A real number as a real or a complex type.
fn real<T: Field>(value: f64) -> T {
    bytemuck::cast_slice(&[value, 0.0].map(T::Magnitude::from_f64))[0]
}

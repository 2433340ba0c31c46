//! Tries the built-in functions that drivers have been seen to get wrong, before a kernel uses one.
//!
//! A function is run on the device once, on awkward operands, and compared with the host's. The
//! verdict is cached. So a driver that is mended is used again, and none has to be named here.

use anycl_blas::{Error, ErrorKind, error};
use anycl_runtime::{Arg, Buffer, Cache, Key, Program, Queue};

use super::build::cannot_build;

/// The units in the last place by which an approximate function may differ from the host's.
const APPROXIMATE: u64 = 18;

/// A built-in function in one type.
struct Probe {
    /// The operations that use it, as `ops` names them.
    operations: &'static [&'static str],
    /// The Rust type. An `f32` is passed around here as the `f64` of the same value.
    ty: &'static str,
    /// The call in OpenCL C, of the operands `a`, `b` and `c`.
    call: &'static str,
    host: fn([f64; 3]) -> f64,
    ulps: u64,
}

macro_rules! probes {
    ($($($operation:ident)*: $ty:ident, $call:literal, |$operands:pat_param| $host:expr, $ulps:expr;)*) => {
        const PROBES: &[Probe] = &[$(Probe {
            operations: &[$(stringify!($operation)),*],
            ty: stringify!($ty),
            call: $call,
            host: |operands| {
                let $operands = operands.map(|x| x as $ty);
                $host as f64
            },
            ulps: $ulps,
        }),*];
    };
}

probes! {
    rem rem_euclid: f64, "fmod(a, b)", |[a, b, _]| a % b, 0;
    mul_add: f64, "fma(a, b, c)", |[a, b, c]| a.mul_add(b, c), 0;
    mul_add: f32, "fma(a, b, c)", |[a, b, c]| a.mul_add(b, c), 0;
    sin: f64, "sin(a)", |[a, _, _]| a.sin(), APPROXIMATE;
    cos: f64, "cos(a)", |[a, _, _]| a.cos(), APPROXIMATE;
    tan: f64, "tan(a)", |[a, _, _]| a.tan(), APPROXIMATE;
    powf: f64, "pow(a, b)", |[a, b, _]| a.powf(b), APPROXIMATE;
    exp_m1: f64, "expm1(a)", |[a, _, _]| a.exp_m1(), APPROXIMATE;
}

/// Fails if the device gets one of these operations wrong. Each comes with its type's name. The
/// error completes "the device ...".
pub(super) fn check(queue: &Queue, cache: &Cache, used: &[(String, &str)]) -> Result<(), Error> {
    let profile = queue.context().device().profile();
    for probe in PROBES {
        let uses =
            |(name, ty): &&(String, &str)| *ty == probe.ty && probe.operations.contains(&&**name);
        let Some((name, ty)) = used.iter().find(uses) else {
            continue;
        };
        let cases = probe.cases();
        let key = Key::new(profile, &["probe", &probe.source(), &format!("{cases:?}")]);
        let flaw = match cache.get(&key) {
            Some(known) => String::from_utf8_lossy(&known).into_owned(),
            None => {
                let flaw = probe.run(queue, &cases).map_err(cannot_build)?;
                cache.put(&key, flaw.as_bytes());
                flaw
            }
        };
        if !flaw.is_empty() {
            let why = format!("computes `{name}` of {ty} wrongly: {flaw}");
            return Err(error(ErrorKind::Unsupported, why));
        }
    }
    Ok(())
}

impl Probe {
    fn is_single(&self) -> bool {
        self.ty == "f32"
    }

    fn source(&self) -> String {
        let (head, ty) = match self.is_single() {
            true => ("", "float"),
            false => ("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n", "double"),
        };
        format!(
            "{head}__kernel void anycl_probe(__global {ty} *all) {{
  __global {ty} *mine = all + 3 * get_global_id(0);
  const {ty} a = mine[0], b = mine[1], c = mine[2];
  mine[0] = {};
}}
",
            self.call
        )
    }

    /// Every pair of some numbers, each with the addends that cancel its product or are zero.
    fn cases(&self) -> Vec<[f64; 3]> {
        let sizes = [
            0.0,
            1e-7,
            0.1,
            0.49999997,
            1.0 + 1e-7,
            3.0,
            88.0,
            255.9,
            700.0,
            4294967296.0,
            1e30,
        ];
        let numbers = sizes.into_iter().flat_map(|x: f64| [x, -x]);
        let pairs = (numbers.clone()).flat_map(|a| numbers.clone().map(move |b| (a, b)));
        let round = |x: f64| if self.is_single() { x as f32 as f64 } else { x };
        let cases = pairs.flat_map(|(a, b)| {
            let addends = [0.0, -0.0, -round(a) * round(b)];
            addends.map(|c| [a, b, c].map(round))
        });
        cases.collect()
    }

    /// Describes the first wrong result. The text is empty if there is none.
    fn run(&self, queue: &Queue, cases: &[[f64; 3]]) -> anycl_runtime::Result<String> {
        let operands = cases.as_flattened();
        let results = match self.is_single() {
            true => {
                let narrow = operands.iter().map(|&x| x as f32).collect();
                self.launch(queue, narrow)?
                    .into_iter()
                    .map(f64::from)
                    .collect()
            }
            false => self.launch(queue, operands.to_vec())?,
        };
        let flaw = cases
            .iter()
            .zip(results.chunks(3))
            .find_map(|(&[a, b, c], found)| {
                let (found, expected) = (found[0], (self.host)([a, b, c]));
                let agree = found.to_bits().abs_diff(expected.to_bits()) <= self.ulps
                    || found.is_nan() && expected.is_nan();
                (!agree).then(|| {
                    let operands = [("(a", a), (" b", b), (" c", c)].into_iter();
                    let call = operands.fold(self.call.to_owned(), |call, (name, value)| {
                        call.replace(name, &format!("{}{value:?}", &name[..1]))
                    });
                    format!("{call} gives {found:?}, not {expected:?}")
                })
            });
        Ok(flaw.unwrap_or_default())
    }

    /// Replaces the first of each three operands with their result.
    fn launch<T: anycl_blas::Number>(
        &self,
        queue: &Queue,
        mut all: Vec<T>,
    ) -> anycl_runtime::Result<Vec<T>> {
        let program = Program::build(queue.context(), &self.source(), "-w")?;
        let buffer = Buffer::new(queue.context(), all.len())?;
        queue.write(&buffer, 0, &all)?;
        let (mut kernel, list) = (program.kernel("anycl_probe")?, [Arg::Mem(buffer.mem())]);
        // SAFETY: each work-item has three elements of a buffer that nothing else uses.
        unsafe { queue.launch(&mut kernel, &list, &[all.len() / 3], None) }?;
        queue.read(&buffer, 0, &mut all)?;
        Ok(all)
    }
}

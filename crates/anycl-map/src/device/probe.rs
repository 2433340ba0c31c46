//! Tries the built-in functions that drivers have been seen to get wrong, before a kernel uses one.
//!
//! A function is run on the device once, on awkward operands, and compared with the host's. The
//! verdict is cached. So a driver that is mended is used again, and none has to be named here.

use std::sync::Arc;

use anycl_core::{ElementType, Error, ErrorKind, Kernel, Launch, ProgramSource, Stream};
use anycl_runtime::{Arg, Key, Queue};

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
pub(super) fn check(stream: &Arc<Stream>, used: &[(String, &str)]) -> Result<(), Error> {
    let executor = stream.executor().expect("a probe is for a device");
    let (profile, cache) = (&executor.target().profile, executor.kernels().disk());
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
                let flaw = probe.run(stream, &cases).map_err(cannot_build)?;
                cache.put(&key, flaw.as_bytes());
                flaw
            }
        };
        if !flaw.is_empty() {
            let why = format!("computes `{name}` of {ty} wrongly: {flaw}");
            return Err(Error::new(ErrorKind::Unsupported, why));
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
    fn run(&self, stream: &Stream, cases: &[[f64; 3]]) -> Result<String, Error> {
        let results = self.launch(stream, cases.as_flattened())?;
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
    fn launch(&self, stream: &Stream, operands: &[f64]) -> Result<Vec<f64>, Error> {
        // A stream of its own, because the caller's may be recording.
        let context = stream
            .executor()
            .expect("a probe is for a device")
            .queue()
            .context();
        let (stream, text) = (stream.beside(Queue::new(context)?), self.source());
        let executor = stream.executor().expect("so is this stream");
        let source = ProgramSource::new(&text, ProgramSource::QUIET);
        let (program, handle) =
            (executor.kernels()).build(source, &"a probe", |it| it.kernel("anycl_probe"))?;
        let element = if self.is_single() {
            ElementType::F32
        } else {
            ElementType::F64
        };
        let buffer = stream.constant(&element.encode(operands))?;
        let launch = Launch {
            kernel: &Kernel::new(program, handle, 1),
            global: &[operands.len() / 3],
            local: &[1],
            arguments: &[Arg::Mem(buffer.whole().mem())],
        };
        let _alone = executor.target().quirks.lock_first_calls();
        // SAFETY: each work-item has three elements of a buffer that nothing else uses.
        unsafe { executor.submit(launch, false) }?;
        Ok(element.decode(&buffer.to_vec()?))
    }
}

/// The error completes "the device ...".
pub(super) fn cannot_build(why: Error) -> Error {
    let kind = if why.is_shortage() {
        ErrorKind::OutOfMemory
    } else {
        ErrorKind::Driver
    };
    Error::new(kind, format!("cannot build it: {why}"))
}

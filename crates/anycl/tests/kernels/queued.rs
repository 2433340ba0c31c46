//! The calls that are queued: grids, several outputs, updates in place, scatters and scans.

use anycl::{
    Complex, ElementType, Engine, ErrorKind, Input, KernelValue, Layout, Real, VectorLayout, kernel,
};

use crate::open;

#[derive(Clone, Copy, KernelValue)]
struct Particle {
    position: [f32; 2],
    speed: f32,
}

#[kernel]
fn several([plane, row, col]: [usize; 3], x: &[f32]) -> (Particle, Complex<f32>, bool, usize) {
    let [p, r, c] = [plane as f32, row as f32, col as f32];
    let particle = Particle {
        position: [p, r],
        speed: x[col],
    };
    (
        particle,
        Complex::new(r, c),
        row == col,
        100 * plane + 10 * row + col,
    )
}

#[kernel]
fn drift(i: usize, particle: &mut Particle, by: Particle, others: &[Particle]) {
    if i == 1 {
        return;
    }
    particle.position[i % 2] += by.speed * particle.speed;
    particle.speed = others[i % others.len()].position[1] + by.position[0];
}

#[kernel]
fn transpose((row, col): (usize, usize), x: &[f32], rows: usize) -> f32 {
    x[col * rows + row]
}

#[kernel]
fn add_to(i: usize, y: &mut f32, x: &[f32]) {
    *y += x[i];
}

#[kernel]
fn tally(i: usize, keys: &[u32]) -> (usize, u32) {
    (keys[i] as usize, 1)
}

#[kernel]
fn weigh<T: Real>(i: usize, keys: &[u32], weights: &[T]) -> (usize, T) {
    (keys[i] as usize, weights[i])
}

#[kernel]
fn value<T: anycl::Number>(i: usize, x: &[T]) -> T {
    x[i]
}

fn counting(len: usize) -> Vec<f32> {
    (0..len).map(|at| at as f32).collect()
}

pub fn check_outputs(engine: &Engine) -> anycl::Result<()> {
    let (sides, len, x) = ([2, 3, 19], 114, counting(19));
    let (mut positions, mut speeds) = (engine.buffer::<f32>(2 * len)?, engine.buffer::<f32>(len)?);
    let (mut waves, mut places) = (
        engine.buffer::<Complex<f32>>(len)?,
        engine.buffer::<u64>(len)?,
    );
    let mut diagonal = engine.zero_tensor(ElementType::Bool, &sides)?;
    let outputs = (
        (&mut positions, &mut speeds),
        &mut waves,
        &mut diagonal,
        &mut places,
    );
    engine.compute(sides, several::with(&x), outputs)?;
    let expected = Vec::from_iter((0..len).map(|at| several([at / 57, at / 19 % 3, at % 19], &x)));
    assert!(
        waves
            .to_vec()?
            .into_iter()
            .eq(expected.iter().map(|it| it.1))
    );
    assert!(
        diagonal
            .to_vec::<bool>()?
            .into_iter()
            .eq(expected.iter().map(|it| it.2))
    );
    assert!(
        places
            .to_vec()?
            .into_iter()
            .eq(expected.iter().map(|it| it.3 as u64))
    );

    let by = Particle {
        position: [0.5, 9.0],
        speed: 2.0,
    };
    let (numbers, mut particles) = (
        engine.upload(&counting(6))?,
        Vec::from_iter(expected.iter().map(|it| it.0)),
    );
    engine.update(
        0..len,
        drift::with(by, Input::grouped(&numbers)),
        (&mut positions, &mut speeds),
    )?;
    let others = [0.0, 3.0].map(|at| Particle {
        position: [at, at + 1.0],
        speed: at + 2.0,
    });
    particles
        .iter_mut()
        .enumerate()
        .for_each(|(i, it)| drift(i, it, by, &others));
    assert_eq!(particles[3].speed, 4.5);
    assert!(
        positions
            .to_vec()?
            .into_iter()
            .eq(particles.iter().flat_map(|it| it.position))
    );
    assert!(
        speeds
            .to_vec()?
            .into_iter()
            .eq(particles.iter().map(|it| it.speed))
    );
    assert_eq!(engine.max([3, 2], transpose::with(&numbers, 3))?, Some(5.0));
    assert_eq!(engine.fallbacks(), [""; 0]);
    Ok(())
}

pub fn check_views(engine: &Engine) -> anycl::Result<()> {
    // A block with gaps is read, and a transposed block with gaps is written.
    let (source, mut target) = (
        engine.matrix(3, 4, &counting(12))?,
        engine.matrix(3, 4, &[-1f32; 12])?,
    );
    let (from, to) = (
        source.view().block(1..3, 1..4)?,
        target.view_mut().block(0..2, 1..4)?,
    );
    engine.compute((3, 2), transpose::with(from, 3), to.t())?;
    assert_eq!(
        target.to_vec()?[..9],
        [-1.0, 5.0, 6.0, 7.0, -1.0, 9.0, 10.0, 11.0, -1.0]
    );

    // Two rows of one buffer, and then a vector that runs backwards beside a reversed tensor.
    let (mut both, row) = (engine.upload(&counting(6))?, Layout::row_major(1, 3));
    let (to, [from]) = both.split(row.offset(3), [row])?;
    engine.update(0..3, add_to::with(from), to)?;
    let tensor = engine
        .tensor(&[4], &[10.0f32, 20.0, 30.0, 40.0])?
        .slice(0, 1..4)?;
    let backwards = both.vector_mut(VectorLayout::new(3).step(-2))?;
    engine.update(0..3, add_to::with(&tensor.step(0, -1)?), backwards)?;
    engine.update(
        1..3,
        add_to::with(&tensor),
        both.vector_mut(VectorLayout::new(2).offset(4))?,
    )?;
    assert_eq!(both.to_vec()?, [20.0, 1.0, 32.0, 3.0, 75.0, 47.0]);

    let (bytes, mut waves) = (
        engine.tensor(&[2], &[1u8, 2])?,
        engine.buffer::<Complex<f32>>(1)?,
    );
    let mut shared = tensor.clone();
    let refusals = [
        (
            engine.compute([4, 3], transpose::with(&source, 4), &mut target),
            "has the shape [3, 4]",
        ),
        (
            engine.compute(0..12, transpose::with(&source, 4), &mut target),
            "needs `[rows, cols]`",
        ),
        (
            engine.compute(0..5, value::with(&source), &mut both),
            "gives 5 elements for its output, which has 6",
        ),
        (
            engine.compute(0..2, value::with(&source), &mut waves),
            "gives f32 for its output, which holds Complex",
        ),
        (
            engine.compute(0..6, value::with::<f32>(&bytes), &mut both),
            "reads f32 from an input that holds u8",
        ),
        (
            engine.compute(0..6, tally::with(&[0]), &mut both),
            "needs 2 outputs, not 1",
        ),
        (
            engine.compute(0..6, add_to::with(&source), &mut both),
            "run it with `update`",
        ),
        (
            engine.update(0..6, value::with(&source), &mut both),
            "needs a `&mut` parameter",
        ),
        (
            engine.compute(0..3, value::with(&source), &mut shared),
            "shares its buffer",
        ),
        (
            engine.compute(
                0..1,
                value::with(waves.as_vector().conj()),
                &mut engine.buffer::<f32>(2)?,
            ),
            "conjugate",
        ),
    ];
    for (result, words) in refusals {
        let error = result.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(words),
            "{error}"
        );
    }
    Ok(())
}

/// Floats must have the bits that native threads give, and be near the exact sums.
pub fn check_sums(engine: &Engine, len: usize) -> anycl::Result<()> {
    let mut random = fastrand::Rng::with_seed(8);
    let weights = Vec::from_iter((0..len).map(|_| random.f32()));
    let is_near = |found: &[f32], exact: &[f64]| {
        found
            .iter()
            .zip(exact)
            .all(|(&a, b)| (f64::from(a) - b).abs() <= 1e-5 * b)
    };
    for count in [1, 131, 2100] {
        let keys = Vec::from_iter((0..len).map(|_| random.u32(..count as u32)));
        let (mut counts, mut exact) = (vec![7u32; count], vec![0.5; count]);
        let mut bins = engine.upload(&counts)?;
        engine.scatter_add(3..len, tally::with(&keys), &mut bins)?;
        for (&key, &weight) in keys.iter().zip(&weights).skip(3) {
            counts[key as usize] += 1;
            exact[key as usize] += f64::from(weight);
        }
        assert_eq!(bins.to_vec()?, counts);
        let weighed = |engine: &Engine| {
            let mut bins = engine.upload(&vec![0.5f32; count])?;
            engine.scatter_add(3..len, weigh::with(&keys, &weights), &mut bins)?;
            bins.to_vec()
        };
        let found = weighed(engine)?;
        assert!(
            found == weighed(&open("native"))? && is_near(&found, &exact),
            "{count} bins"
        );
    }

    for len in [0, 1, 256, 257, len] {
        let scanned = |engine: &Engine| {
            let mut sums = engine.buffer::<f32>(len)?;
            engine.scan(0..len, value::with(&weights), &mut sums)?;
            sums.to_vec()
        };
        let (found, mut total) = (scanned(engine)?, 0.0);
        let exact = Vec::from_iter(weights.iter().map(|&it| (total += f64::from(it), total).1));
        assert!(
            found == scanned(&open("native"))? && is_near(&found, &exact),
            "{len} elements"
        );
    }
    let (bytes, mut sums) = (
        Vec::from_iter((0..len).map(|_| random.i8(..))),
        engine.buffer::<i8>(len - 2)?,
    );
    engine.scan(2..len, value::with(&bytes), &mut sums)?;
    let exact = bytes[2..].iter().scan(0i8, |total, &it| {
        (*total = total.wrapping_add(it), Some(*total)).1
    });
    assert!(sums.to_vec()?.into_iter().eq(exact));
    assert_eq!(engine.fallbacks(), [""; 0]);
    Ok(())
}

pub fn check_faults_and_recording(engine: &Engine) -> anycl::Result<()> {
    let (x, mut y) = (engine.upload(&[1.0f32; 4])?, engine.buffer::<f32>(5)?);
    // A device reports at the next wait, and only once.
    let is_native = engine.device().kind() == anycl::DeviceKind::Native;
    let fault = |queued: anycl::Result<()>, name: &str| {
        assert_eq!(queued.is_err(), is_native);
        let error = queued.and_then(|()| engine.finish()).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Fault && error.to_string().contains(name),
            "{error}"
        );
        engine.finish()
    };
    fault(engine.update(0..5, add_to::with(&x), &mut y), "`add_to`")?;
    fault(engine.scan(0..5, value::with(&x), &mut y), "`value`")?;
    for count in [0, 2, 3000] {
        let mut bins = engine.buffer::<u32>(count)?;
        fault(
            engine.scatter_add(0..2, tally::with(&[1, 3000]), &mut bins),
            "`tally`",
        )?;
    }

    let (mut y, mut sums, mut bins) = (
        engine.buffer::<f32>(4)?,
        engine.buffer::<f32>(4)?,
        engine.buffer::<f32>(2)?,
    );
    let (mut step, ()) = engine.record(|| {
        engine.update(0..4, add_to::with(&x), &mut y)?;
        engine.scan(
            0..4,
            value::with(&y),
            sums.vector_mut(VectorLayout::new(4).step(-1))?,
        )?;
        engine.scatter_add(0..4, weigh::with(&[0, 1, 1, 1], &sums), &mut bins)
    })?;
    step.replay()?;
    step.replay()?;
    assert_eq!(
        (sums.to_vec()?, bins.to_vec()?),
        (vec![8.0, 6.0, 4.0, 2.0], vec![12.0, 18.0])
    );
    Ok(())
}

pub fn check(engine: &Engine, len: usize) {
    check_outputs(engine).unwrap();
    check_views(engine).unwrap();
    check_sums(engine, len).unwrap();
    check_faults_and_recording(engine).unwrap();
}

#[kernel]
fn third_of(_: usize, y: &mut f32, x: &[f32]) {
    *y += (x[0] as f64 / 3.0) as f32;
}

#[test]
fn work_in_place_falls_back_and_is_done_once() {
    anycl_testkit::Driver::Rusticl.run(|| {
        let engine = open("cpu,native");
        let (x, mut y) = (
            engine.upload(&[6.0]).unwrap(),
            engine.upload(&counting(4)).unwrap(),
        );
        let mut add = || {
            engine.update(
                0..2,
                third_of::with(&x),
                y.vector_mut(VectorLayout::new(2).offset(1))?,
            )
        };
        add().unwrap();
        engine.record(add).unwrap().0.replay().unwrap();
        assert_eq!(y.to_vec().unwrap(), [0.0, 5.0, 6.0, 3.0]);
        assert_eq!(engine.fallbacks().len(), 1);
    });
}

#[test]
fn a_fault_stands_until_its_thread_is_told_or_ends() {
    anycl_testkit::Driver::Pocl.run(|| {
        let engine = &open("0");
        let fail = || {
            engine
                .update(
                    0..2,
                    add_to::with(&[1.0]),
                    &mut engine.buffer::<f32>(2).unwrap(),
                )
                .unwrap()
        };
        let elsewhere = |work: &(dyn Fn() + Sync)| {
            std::thread::scope(|scope| scope.spawn(work).join().unwrap())
        };
        fail();
        elsewhere(&|| assert!(engine.finish().is_err()));
        assert!(engine.finish().is_err() && engine.finish().is_ok());
        elsewhere(&fail);
        assert!(engine.finish().is_err() && engine.finish().is_ok());
    });
}

#[kernel]
fn large_square(i: usize, y: &mut u32) {
    *y += (i * i % 1000) as u32;
}

/// A queued call cannot be tried again, so its sizes must be wide enough from the start.
pub fn check_widening(engine: &Engine) {
    for range in [0..100, 65_500..65_600] {
        let mut y = engine.upload(&[1u32; 100]).unwrap();
        engine
            .update(range.clone(), large_square::with(), &mut y)
            .unwrap();
        assert!(
            y.to_vec()
                .unwrap()
                .into_iter()
                .eq(range.map(|i| 1u32 + (i * i % 1000) as u32))
        );
    }
    let mut y = engine.buffer::<f32>(1).unwrap();
    let call = opposite::with(i32::MIN as isize);
    engine.compute(0..1, call, &mut y).unwrap();
    assert_eq!(y.to_vec().unwrap(), [-(i32::MIN as f32)]);
}

/// The divisor is in a `mut` variable, so no proof knows its value.
#[anycl::kernel]
fn opposite(_: usize, a: isize) -> f32 {
    let mut divisor = 1;
    if a < 0 {
        divisor = -1;
    }
    (a / divisor) as f32
}

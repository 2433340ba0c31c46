//! Calls that are recorded once and replayed.

use std::sync::Barrier;

use anycl::Diagonal::Unit;
use anycl::ErrorKind::{Fault, InvalidArgument};
use anycl::Triangle::Lower;
use anycl::{Buffer, Convolution, Engine, Layout, OutputStage, Result, Side, VectorLayout};
use anycl_testkit::{Driver, Faulty};

use crate::refusals::assert_refused;
use crate::{fractions, on_all, on_both, open};

#[anycl::kernel]
fn look_up(i: usize, table: &[f32], keys: &[u32]) -> f32 {
    table[keys[i] as usize]
}

/// More than one diagonal block of `trsm` on every device.
const N: usize = 140;

/// One call of each kind, each on what those before it wrote. Gives every result.
fn medley(engine: &Engine, input: &Buffer<f32>) -> Result<Vec<Buffer<f32>>> {
    let (square, tile) = (Layout::row_major(N, N), Layout::row_major(4, 4));
    let (a, first_row) = (input.view(square)?, input.vector(VectorLayout::new(N))?);
    let (mut c, mut x) = (engine.buffer(N * N)?, engine.upload(&fractions(N, 1))?);
    engine.gemm(0.01, a, a.t(), 1.0, c.view_mut(square)?)?;
    engine.gemv(0.5, c.view(square)?, first_row, 2.0, x.as_vector_mut())?;
    engine.trmv(Lower, Unit, a, x.as_vector_mut())?;
    engine.ger(1e-3, x.as_vector(), first_row, c.view_mut(square)?)?;
    engine.syrk(Lower, 1e-3, a, 0.1, c.view_mut(square)?)?;
    let mut solved = engine.buffer(N * N)?;
    engine.transpose(a, solved.view_mut(square)?)?;
    engine.trsm(
        Side::Left,
        Lower,
        Unit,
        1.0,
        c.view(square)?,
        solved.view_mut(square)?,
    )?;

    let mut few = engine.buffer(64)?;
    few.fill(0..64, 3.0)?;
    few.copy_rect(tile, &solved, tile.leading(N))?;
    few.write(5, &[7.0, 8.0])?;
    let factor = (&c, tile, &[40, 0, 90][..]);
    let output = (&mut few, tile, &[32, 48, 16][..]);
    engine.gemm_batched(
        [false; 2],
        &[1.0, 2.0, 3.0],
        factor,
        factor,
        &[1.0; 3],
        output,
    )?;
    engine.dot(c.as_vector(), solved.as_vector(), few.scalar_mut(0)?)?;
    engine.scal_by(few.factor(0)?, x.as_vector_mut())?;
    // The keys are a slice of the caller's, which is gone before the first replay.
    let keys = Vec::from_iter((0..64).rev());
    let reversed = engine.map(0..64, look_up::with(&few, &keys))?;

    let layer = Convolution::new([1, 8, 8], 2, [3, 3]);
    let (weights, image) = (
        input.view(layer.weights_layout()?)?,
        reversed.view(layer.input_layout(1)?)?,
    );
    let mut features = engine.buffer(72)?;
    let output = features.view_mut(layer.output_layout(1)?)?;
    engine.convolve(&layer, weights, image, OutputStage::new().relu(), output)?;
    Ok(vec![c, x, solved, few, reversed, features])
}

fn check_medley(engine: &Engine) -> Result<()> {
    let read = |all: &[Buffer<f32>]| all.iter().map(Buffer::to_vec).collect::<Result<Vec<_>>>();
    let mut input = engine.buffer(N * N)?;
    let (mut recording, results) = engine.record(|| medley(engine, &input))?;
    assert!(
        read(&results)?.concat().iter().all(|&x| x == 0.0),
        "the calls ran"
    );
    for seed in [2, 3] {
        input.write(0, &fractions(N * N, seed))?;
        recording.replay()?;
        // No NaN equals itself, so these are also numbers.
        assert!(
            read(&results)? == read(&medley(engine, &input)?)?,
            "{engine:?}"
        );
    }
    Ok(())
}

#[test]
fn a_replay_gives_the_bits_of_the_calls() {
    on_all(check_medley);
}

/// Solves the system of a one-dimensional Laplacian with a heavy diagonal.
fn check_conjugate_gradients(engine: &Engine) -> Result<()> {
    const SIDE: usize = 50;
    let entry = |at: usize| [3.0f32, -1.0, 0.0][(at / SIDE).abs_diff(at % SIDE).min(2)];
    let a = engine.matrix(SIDE, SIDE, &Vec::from_iter((0..SIDE * SIDE).map(entry)))?;
    let b = fractions(SIDE, 4);
    let (mut x, mut ap) = (engine.buffer(SIDE)?, engine.buffer(SIDE)?);
    let (mut r, mut p) = (engine.upload(&b)?, engine.upload(&b)?);
    // The old and the new r·r, and p·A·p.
    let mut dots = engine.buffer(3)?;
    let (mut iteration, ()) = engine.record(|| {
        engine.gemv(1.0, a.view(), p.as_vector(), 0.0, ap.as_vector_mut())?;
        engine.dot(r.as_vector(), r.as_vector(), dots.scalar_mut(0)?)?;
        engine.dot(p.as_vector(), ap.as_vector(), dots.scalar_mut(2)?)?;
        let alpha = dots.factor(0)?.over(&dots, 2)?;
        engine.axpy_by(alpha, p.as_vector(), x.as_vector_mut())?;
        engine.axpy_by(alpha.times(-1.0), ap.as_vector(), r.as_vector_mut())?;
        engine.dot(r.as_vector(), r.as_vector(), dots.scalar_mut(1)?)?;
        engine.scal_by(dots.factor(1)?.over(&dots, 0)?, p.as_vector_mut())?;
        engine.axpy(1.0, r.as_vector(), p.as_vector_mut())
    })?;
    assert_eq!(iteration.steps(), 8);
    (0..18).try_for_each(|_| iteration.replay())?;
    let x = x.to_vec()?;
    for (row, wanted) in b.iter().enumerate() {
        let sum: f32 = (0..SIDE).map(|col| entry(row * SIDE + col) * x[col]).sum();
        assert!((sum - wanted).abs() < 1e-5, "row {row} on {engine:?}");
    }
    Ok(())
}

#[test]
fn an_iteration_of_conjugate_gradients_is_replayed() {
    on_all(check_conjugate_gradients);
    Driver::Mask.run(|| check_conjugate_gradients(&open("0")).unwrap());
}

#[test]
fn a_replay_only_queues_and_a_recording_releases_all_that_it_holds() {
    let driver = Faulty::new().log_details();
    driver.run(|| {
        let engine = open("cpu");
        let input = engine.upload(&fractions(N * N, 2)).unwrap();
        let (mut recording, results) = engine.record(|| medley(&engine, &input)).unwrap();
        let before = driver.calls().0.len();
        (0..3).for_each(|_| recording.replay().unwrap());
        let replays = anycl_testkit::Calls(driver.calls().0.split_off(before));
        assert!(replays.launches().len() >= 3 * 12);
        for kind in ["argument", "wait", "build", "create kernel"] {
            assert_eq!(replays.count(kind), 0, "{kind}");
        }
        drop((engine, input, results, recording));
        let calls = driver.calls();
        for kind in ["context", "queue", "program", "kernel", "buffer", "event"] {
            let count = |verb| calls.count(&format!("{verb} {kind}"));
            assert_eq!(count("create"), count("release"), "{kind}");
        }
    });
}

#[test]
fn a_recording_keeps_its_buffers_and_its_engine_alive() {
    Driver::Pocl.run(|| {
        for device in ["native", "cpu"] {
            let engine = open(device);
            let (x, mut y) = (
                engine.upload(&[1.0f32; 999]).unwrap(),
                engine.buffer(999).unwrap(),
            );
            let add = || engine.axpy(2.0, x.as_vector(), y.as_vector_mut());
            let (mut recording, ()) = engine.record(add).unwrap();
            drop(x);
            // These would take the memory of x, if it were free.
            let others = [(); 8].map(|()| engine.upload(&[f32::NAN; 999]).unwrap());
            drop(engine);
            // Another thread may replay it.
            std::thread::spawn(move || recording.replay())
                .join()
                .unwrap()
                .unwrap();
            assert_eq!(y.to_vec().unwrap(), [2.0; 999]);
            drop(others);
        }
    });
}

#[test]
fn a_replay_is_refused_whole_while_a_mapping_is_in_its_way() {
    on_all(|engine| {
        let [mut x, mut y, mut first] = [(); 3].map(|()| engine.upload(&[1.0f32; 2]).unwrap());
        let (mut recording, ()) = engine.record(|| {
            engine.scal(2.0, first.as_vector_mut())?;
            engine.axpy(1.0, x.as_vector(), y.as_vector_mut())
        })?;
        let output = y.map()?;
        assert_refused(recording.replay(), InvalidArgument, "mapped");
        drop(output);
        let input = x.map_mut()?;
        assert_refused(recording.replay(), InvalidArgument, "mapped");
        drop(input);
        assert_eq!([first.to_vec()?, y.to_vec()?], [[1.0; 2]; 2]);
        // Two readers do not disturb each other.
        let _input = x.map()?;
        recording.replay()?;
        assert_eq!([first.to_vec()?, y.to_vec()?], [[2.0; 2]; 2]);
        Ok(())
    });
}

#[test]
fn calls_that_wait_are_refused_and_leave_the_engine_as_it_was() {
    on_both(|engine| {
        let (mut x, tensor) = (
            engine.upload(&[1.0f32]).unwrap(),
            engine.tensor(&[1], &[1u8]).unwrap(),
        );
        let (one, mut earlier) = (Layout::row_major(1, 1), engine.record(|| Ok(())).unwrap().0);
        let of_one = (&[1.0f32][..], one);
        type Wait<'a> = &'a dyn Fn(&mut Buffer<f32>) -> Result<()>;
        let waits: [Wait<'_>; 8] = [
            &|_| engine.finish(),
            &|x| x.to_vec().map(drop),
            &|x| x.map().map(drop),
            &|x| x.map_mut().map(drop),
            &|x| x.read_rect(one, &mut [0.0], one),
            &|_| tensor.to_vec::<u8>().map(drop),
            &|x| engine.sum(0..1, look_up::with(&*x, &[0])).map(drop),
            &|_| engine.gemm_host(1.0, of_one, of_one, 0.0, (&mut [0.0f32], one)),
        ];
        for wait in waits {
            let result = engine.record(|| engine.scal(5.0, x.as_vector_mut()).and(wait(&mut x)));
            assert_refused(result, InvalidArgument, "cannot be recorded");
        }
        assert_refused(
            engine.record(|| earlier.replay()),
            InvalidArgument,
            "cannot be recorded",
        );
        assert_refused(
            engine.record(|| engine.record(|| Ok(()))),
            InvalidArgument,
            "already",
        );
        let panics = || engine.record::<()>(|| std::panic::resume_unwind(Box::new(())));
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(panics)).unwrap_err();
        engine.scal(2.0, x.as_vector_mut()).unwrap();
        assert_eq!(x.to_vec().unwrap(), [2.0]);
    });
}

#[test]
fn only_this_thread_s_calls_on_this_engine_are_recorded() {
    Driver::Pocl.run(|| {
        for [device, other] in [["cpu", "native"], ["native", "cpu"]] {
            let (engine, other, turn) = (open(device), open(other), Barrier::new(2));
            // The first call of a symmetric product has a self-check, which uses both kinds of engine.
            let square = |engine: &Engine| {
                let (a, mut y) = (engine.matrix(1, 1, &[3.0f32])?, engine.buffer(1)?);
                engine.symv(
                    Lower,
                    1.0,
                    a.view(),
                    a.view().row(0)?,
                    0.0,
                    y.as_vector_mut(),
                )?;
                y.to_vec()
            };
            std::thread::scope(|scope| {
                let thread = scope.spawn(|| (turn.wait(), square(&engine)).1);
                let (recording, squares) = engine
                    .record(|| (turn.wait(), Ok([square(&other)?, thread.join().unwrap()?])).1)
                    .unwrap();
                assert_eq!((recording.steps(), squares.concat()), (0, vec![9.0; 2]));
            });
        }
    });
}

fn check_faults(engine: &Engine) -> Result<()> {
    let (table, mut keys) = (engine.upload(&[1.0f32, 2.0])?, engine.upload(&[1u32, 0])?);
    let (mut recording, found) =
        engine.record(|| engine.map(0..2, look_up::with(&table, &keys)))?;
    for _ in 0..2 {
        keys.write(0, &[0, 2])?;
        let replayed = recording.replay();
        if engine.device().index().is_none() {
            // Native threads do the work at once.
            assert_refused(replayed, Fault, "index 2 is out of range");
        } else {
            replayed?;
            // A good replay does not hide a bad one before it.
            keys.fill(0..2, 0)?;
            recording.replay()?;
            assert_refused(found.to_vec(), Fault, "`look_up` failed for an element in ");
        }
        keys.write(0, &[1, 0])?;
        recording.replay()?;
        assert_eq!(found.to_vec()?, [2.0, 1.0]);
    }
    keys.write(0, &[9, 9])?;
    let replayed = recording.replay();
    drop(recording);
    assert_refused(replayed.and(engine.finish()), Fault, "look_up");
    engine.finish()
}

#[test]
fn a_rust_kernel_s_fault_is_reported_at_the_wait() {
    on_all(check_faults);
}

#[anycl::kernel]
fn third(i: usize, x: &[f32]) -> f32 {
    (f64::from(x[i]) / 3.0) as f32
}

#[test]
fn a_rust_kernel_that_falls_back_is_replayed_in_its_place() {
    let check = || {
        let engine = open("cpu,native");
        let mut x = engine.upload(&[9.0f32])?;
        let (mut recording, y) = engine.record(|| {
            engine.scal(2.0, x.as_vector_mut())?;
            let mut y = engine.map(0..1, third::with(&x))?;
            engine.axpy(1.0, x.as_vector(), y.as_vector_mut())?;
            Ok(y)
        })?;
        for expected in [24.0, 48.0] {
            recording.replay()?;
            assert_eq!(y.to_vec()?, [expected]);
        }
        assert!(engine.fallbacks()[0].contains("has no f64"));
        anycl::Result::<()>::Ok(())
    };
    Faulty::new().hide_fp64().run(|| check().unwrap());
}

#[test]
fn a_launch_of_opencl_c_is_recorded_with_its_own_arguments() {
    let check = || {
        let engine = open("cpu");
        let source = "__kernel void shift(__global int *x, int digit) { *x = 10 * *x + digit; }";
        let shift = engine
            .program()
            .source("shift.cl", source)
            .build()?
            .kernel("shift")?;
        let x = engine.buffer::<i32>(1)?;
        // SAFETY: the kernel touches one element.
        let append = |digit: i32| unsafe { shift.launch(&[1]).buffer(&x).value(digit).run() };
        let (mut recording, event) = engine.record(|| append(1).and(append(2)))?;
        recording.replay()?;
        append(3)?;
        recording.replay()?;
        assert_eq!(x.to_vec()?, [12312]);
        assert_refused(event.wait(), InvalidArgument, "no queued work");
        anycl::Result::<()>::Ok(())
    };
    Driver::Pocl.run(|| check().unwrap());
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu() {
    for check in [check_medley, check_conjugate_gradients, check_faults] {
        check(&open("gpu")).unwrap();
    }
}

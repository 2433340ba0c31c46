//! Kernels that fail give way to simpler ones, and the result stays right.

use anycl::{Engine, ErrorKind, Triangle};
use anycl_testkit::{Faulty, assert_passed, is_child, rerun};

use crate::multiply;
use crate::refusals::assert_refused;

const SHAPE: [usize; 3] = [40, 50, 60];
/// Only the CPU family's source has this.
const PACKED: &str = "pack_b";

#[track_caller]
fn assert_steps_down(shape: [usize; 3], reason: &str) {
    let plan = multiply(&Engine::best().unwrap(), shape);
    assert!(plan.kernel().starts_with("blocked"), "{plan}");
    assert!(plan.to_string().contains(reason), "{plan}");
}

#[test]
fn from_a_kernel_that_does_not_build() {
    let driver = Faulty::new().fail_builds(PACKED).build_log("no room");
    driver.run(|| assert_steps_down(SHAPE, "no room"));
}

#[test]
fn from_a_kernel_that_does_not_launch() {
    // The self-check makes two launches, so the second driver fails only the real one.
    for allowed in [0, 2] {
        let driver = Faulty::new().fail_launches_after(PACKED, allowed);
        driver.run(|| assert_steps_down(SHAPE, "CL_OUT_OF_RESOURCES"));
    }
}

#[test]
fn from_a_kernel_that_allows_a_smaller_work_group_than_its_device() {
    let driver = Faulty::new().discrete_gpu().cap_work_group(16);
    driver.run(|| assert_steps_down([3, 1000, 2048], "once built it allows 16"));
}

#[test]
fn from_a_wrong_kernel_which_the_next_process_does_not_try() {
    if is_child() {
        return assert_steps_down(SHAPE, "failed its self-check");
    }
    let driver = Faulty::new().replace("alpha * (v)", "alpha * (v + 1)");
    let driver = driver.replace_only_in(PACKED);
    let cache = tempfile::tempdir().unwrap();
    let mut variables = driver.env();
    variables.push(("ANYCL_CACHE_DIR".into(), cache.path().display().to_string()));
    assert_passed(&rerun(variables.clone()));
    assert!(driver.calls().count("launch") > 3);

    driver.clear_calls();
    assert_passed(&rerun(variables));
    let calls = driver.calls();
    assert_eq!((calls.count("build"), calls.count("launch")), (0, 1));
}

#[test]
fn when_no_kernel_works_the_error_says_why_and_c_is_kept() {
    let driver = Faulty::new().fail_builds("anycl_gemm").build_log("");
    driver.run(|| {
        let engine = Engine::best().unwrap();
        let a = engine.zeros::<f32>(4, 4).unwrap();
        let mut c = engine.matrix(4, 4, &[5.0f32; 16]).unwrap();
        let result = engine.gemm(1.0, a.view(), a.view(), 0.0, c.view_mut());
        let error = result.unwrap_err();
        let found = (error.kind(), error.status());
        assert_eq!(found, (ErrorKind::Driver, Some(-11)));
        for part in [engine.device().name(), "options", "log is empty"] {
            assert!(error.to_string().contains(part), "{error}");
        }
        assert_eq!(c.to_vec().unwrap(), [5.0; 16]);
    });
}

/// Shows `check` a `symv` and its y, on a GPU where level 2's kernel is wrong if `condition` holds.
fn symv_where_wrong(condition: &str, check: fn(anycl::Result<()>, &str, &Faulty)) {
    let wrong = format!("total += diagonal_term(OPERANDS, top + k) + ({condition});");
    let driver = Faulty::new().discrete_gpu();
    let driver = driver.replace("total += diagonal_term(OPERANDS, top + k);", &wrong);
    driver.run(|| {
        let engine = Engine::best().unwrap();
        let a = engine.matrix(2, 2, &[1.0f32, 9.0, 2.0, 3.0]).unwrap();
        let (x, mut y) = (
            engine.upload(&[1.0, 10.0]).unwrap(),
            engine.upload(&[5.0; 2]).unwrap(),
        );
        let result = engine.symv(
            Triangle::Lower,
            1.0,
            a.view(),
            x.as_vector(),
            0.0,
            y.as_vector_mut(),
        );
        check(result, &y.to_string(), &driver);
    });
}

#[test]
fn from_a_wrong_kernel_of_level_2_to_smaller_work_groups_and_then_to_an_error() {
    symv_where_wrong("ITEMS > 32", |result, y, driver| {
        result.unwrap();
        assert_eq!(y, "[21, 32]");
        // The device's probe, and work-groups of 128, 64 and 32.
        assert_eq!(driver.calls().count("build"), 4);
    });
    symv_where_wrong("1", |result, y, _| {
        assert_refused(result, ErrorKind::Driver, "failed its self-check");
        assert_eq!(y, "[5, 5]");
    });
}

//! The kernels for phones, on CPU drivers.

use anycl::{Engine, Layout};
use anycl_testkit::{Driver, Faulty};
use half::f16;

use crate::shapes::Stream;
use crate::{open, patches};

const IMAGE_MAX_BUFFER_SIZE: u32 = 0x1040;

pub const PRODUCTS: &[&str] = &[
    "f32 nn aligned mobile down=2 across=2",
    "f32 tn odd mobile cols=4 down=2 across=2 images=2 dims=2 fill=16 slice=32",
    "f16 nt odd mobile k=8 down=2 across=2 images=2 dims=2",
    "bf16 tt aligned mobile rows=8 cols=4 k=8 down=1 across=4 fill=16 slice=32",
    "f16>f32 nt aligned mobile cols=4 down=4 across=1 images=1",
    "f32 tn aligned mobile k=8 down=2 across=2 images=2",
];

pub const LAYERS: &[&str] = &[
    "f32 nn aligned mobile k=8 down=2 across=2 fill=16 slice=32",
    "f32 nn aligned mobile cols=4 down=2 across=2 images=2 dims=2 fill=16 slice=32",
    "f16 nt aligned mobile cols=4 down=2 across=2 images=2",
];

fn check(engine: &Engine, [products, layers]: [&[&str]; 2], count: usize, limit: usize) {
    for text in products {
        Stream::new(text).check_edges(engine, count, 10 * limit);
    }
    let fused = Stream::new(products[0]).fused();
    fused.check_edges(engine, count, 10 * limit);
    for text in layers {
        patches::check_random(engine, &Stream::new(text), count, limit);
    }
}

#[test]
fn buffers_and_images_match_the_reference() {
    Driver::Pocl.run(|| check(&open("cpu"), [PRODUCTS, LAYERS], 40, 9));
}

#[test]
fn nothing_strays_and_only_views_need_more_than_opencl_1_1() {
    Driver::Oclgrind.run(|| check(&open("0"), [PRODUCTS, LAYERS], 4, 3));
    Driver::Mask.run(|| check(&open("0"), [&PRODUCTS[..2], &LAYERS[..2]], 4, 3));
}

/// No driver of Debian's has `cl_khr_fp16`.
#[test]
#[ignore = "needs a driver with fp16; scripts/fp16-check runs it"]
fn f16_arithmetic_is_right_and_survives_a_run_that_overflows() {
    let engine = open("0");
    let products = [
        "f16 nn aligned mobile k=8 down=2 across=2 half=1",
        "f16>f32 tt aligned mobile k=16 cols=4 down=2 across=2 half=1 fill=16 slice=32",
        "f16 nn aligned mobile k=8 down=2 across=2 half=1 images=2",
        "f16 nn aligned mobile k=16 cols=4 down=2 across=2 half=1 images=2 dims=2",
        "f16 nn aligned mobile k=8 cols=4 down=2 across=2",
    ];
    let layers = [0, 2, 3, 4].map(|at| products[at]);
    check(&engine, [&products, &layers], 40, 9);

    // The first run of each sum is -131072, and the others bring it back.
    let (n, k) = (8, 32);
    let terms = [-16384.0, 4096.0, 4096.0, 8200.0].map(f16::from_f32);
    let a = engine.upload(&vec![f16::ONE; n * k]).unwrap();
    let b = Vec::from_iter((0..k * n).map(|at| terms[at / n / 8]));
    let (b, mut c) = (
        engine.upload(&b).unwrap(),
        engine.buffer::<f16>(n * n).unwrap(),
    );
    let (a, b) = (
        a.view(Layout::row_major(n, k)),
        b.view(Layout::row_major(k, n)),
    );
    let to = c.view_mut(Layout::row_major(n, n)).unwrap();
    let engine = Stream::new(products[0]).method.on(&engine);
    engine.gemm(1.0, a.unwrap(), b.unwrap(), 0.0, to).unwrap();
    assert_eq!(c.to_vec().unwrap(), vec![f16::from_f32(64.0); n * n]);
}

#[test]
fn images_step_down_to_buffers() {
    const IMAGE2D_MAX_HEIGHT: u32 = 0x1012;
    const IMAGE_SUPPORT: u32 = 0x1016;
    let adreno = || Faulty::new().gpu().name("QUALCOMM Adreno(TM) 740");
    // A has 256 lines and 8192 pixels, and B half as many.
    let limited = |pixels| adreno().device_u64(IMAGE_MAX_BUFFER_SIZE, pixels);
    let no_views = |lines| limited(4095).device_u64(IMAGE2D_MAX_HEIGHT, lines);
    for (driver, images) in [
        (limited(8192), "images=2 dims=1"),
        (limited(8191), "images=1 dims=1"),
        (no_views(256), "images=2 dims=2"),
        (no_views(255), "images=0"),
        (adreno().device_u32(IMAGE_SUPPORT, 0), "images=0"),
        (limited(8192).fail_builds("__read_only"), "images=0"),
    ] {
        driver.run(|| {
            let (engine, layout) = (open("gpu"), |rows| Layout::row_major(rows, 128));
            let ones = |rows: usize| engine.upload(&vec![1f32; 128 * rows]).unwrap();
            let (a, b, mut c) = (ones(256), ones(128), ones(256));
            let (a, b) = (a.view(layout(256)).unwrap(), b.view(layout(128)).unwrap());
            engine
                .gemm(1.0, a, b, 1.0, c.view_mut(layout(256)).unwrap())
                .unwrap();
            assert_eq!(c.to_vec().unwrap(), vec![129.0; 256 * 128]);
            let plan = engine
                .plan(1.0, a, b, 1.0, c.view_mut(layout(256)).unwrap())
                .unwrap();
            assert!(plan.kernel().contains(images), "{plan}");
        });
    }
}

#[test]
fn images_that_drop_subnormal_numbers_are_not_used() {
    let flushes = "(int2)(x, y), fabs(pixel) < 6e-5f ? (float4)(0) : pixel)";
    let adreno = Faulty::new().gpu().name("QUALCOMM Adreno(TM) 330");
    let driver =
        (adreno.device_u64(IMAGE_MAX_BUFFER_SIZE, 0)).replace("(int2)(x, y), pixel)", flushes);
    driver.run(|| {
        let (engine, tiny) = (open("gpu"), f16::MIN_POSITIVE_SUBNORMAL);
        let [a, b] = [f16::ONE, tiny].map(|x| engine.matrix(128, 128, &[x; 1 << 14]).unwrap());
        let mut c = engine.matmul(&a, &b).unwrap();
        assert_eq!(c.to_vec().unwrap(), [tiny * f16::from_f32(128.0); 1 << 14]);
        let plan = engine
            .plan(1.0, a.view(), b.view(), 0.0, c.view_mut())
            .unwrap();
        assert!(plan.to_string().contains("failed its self-check"), "{plan}");
    });
}

#[test]
fn scratch_images_are_reused_and_a_recording_keeps_its_own() {
    let driver = Faulty::new().log_details();
    driver.run(|| {
        let engine = Stream::new("f32 nn odd mobile images=2 dims=2")
            .method
            .on(&open("0"));
        // These are larger than the images that the self-test leaves.
        let [one, two] = [1f32, 2.0].map(|x| engine.matrix(256, 256, &[x; 1 << 16]).unwrap());
        let square = |x| engine.matmul(x, x);
        let (mut recording, recorded) = engine.record(|| square(&one)).unwrap();
        driver.clear_calls();
        square(&two).unwrap();
        let direct = square(&two).unwrap();
        assert_eq!(driver.calls().count("create image"), 2);
        recording.replay().unwrap();
        assert_eq!(recorded.to_vec().unwrap(), [256.0; 1 << 16]);
        assert_eq!(direct.to_vec().unwrap(), [1024.0; 1 << 16]);
    });
}

#[test]
fn a_mali_s_queue_is_flushed_every_24_launches() {
    let driver = Faulty::new().gpu().name("Mali-G76").log_details();
    driver.run(|| {
        let engine = open("gpu");
        let mut x = engine.upload(&[1f32; 8]).unwrap();
        let mut scale = || {
            engine
                .scal(-1.0, x.vector_mut(anycl::VectorLayout::new(8)).unwrap())
                .unwrap()
        };
        scale();
        driver.clear_calls();
        (0..48).for_each(|_| scale());
        assert_eq!(driver.calls().count("flush"), 2);
    });
}

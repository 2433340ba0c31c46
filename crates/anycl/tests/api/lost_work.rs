//! Results that the driver or the caller has put in doubt are never handed out.

use anycl::{Engine, ErrorKind, Layout};
use anycl_testkit::{Driver, Faulty, LossSignal};

use crate::multiply;

#[test]
fn a_dropped_product_is_an_error_and_so_is_all_that_follows() {
    for signal in [LossSignal::Event, LossSignal::Callback] {
        // The self-check takes two launches, and the first product one.
        let driver = Faulty::new().drop_launch_after("anycl_gemm", 3, signal);
        driver.run(|| {
            let folder = tempfile::tempdir().unwrap();
            let open = || {
                Engine::builder()
                    .device("cpu")
                    .cache_dir(folder.path())
                    .build()
            };
            let engine = open().unwrap();
            multiply(&engine, [40; 3]);
            let a = engine.matrix(40, 40, &[1.0f32; 1600]).unwrap();
            let [mut c, mut copy] = [(); 2].map(|()| engine.zeros::<f32>(40, 40).unwrap());
            (engine.gemm(1.0, a.view(), a.view(), 0.0, c.view_mut())).unwrap();
            assert_eq!(driver.calls().count("drop"), 1);
            for _ in 0..2 {
                let error = c.to_vec().unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Driver);
                assert!(error.to_string().contains("ended queued work"), "{error}");
            }
            engine.copy(c.view(), copy.view_mut()).unwrap_err();
            engine.finish().unwrap_err();
            multiply(&open().unwrap(), [40; 3]);
        });
    }
}

#[test]
fn a_buffer_whose_mapping_was_leaked_is_refused() {
    Driver::Pocl.run(|| {
        let engine = Engine::builder().device("cpu").build().unwrap();
        let square = Layout::row_major(2, 2);
        let [a, mut written, mut read] = [(); 3].map(|()| engine.upload(&[1.0f32; 4]).unwrap());
        std::mem::forget(written.map_mut().unwrap());
        std::mem::forget(read.map().unwrap());
        let a = a.view(square).unwrap();
        let mut results = vec![written.to_vec().map(drop)];
        for c in [&mut written, &mut read] {
            results.push(engine.gemm(1.0, a, a, 0.0, c.view_mut(square).unwrap()));
            results.push(c.fill(0..4, 0.0));
        }
        for result in results {
            assert!(result.unwrap_err().to_string().contains("leaked"));
        }
        multiply(&engine, [2; 3]);
    });
}

//! The `coop` family, with each maker's instruction emulated.

use anycl_testkit::Driver;

use crate::shapes::Stream;
use crate::{open, patches};

/// Between them, each way to copy a tile meets each of its layouts in local memory.
pub const PRODUCTS: &[&str] = &[
    "f16 nn aligned coop unit=0 m=32 n=16 k=16 down=2 across=1 emulate=1",
    "bf16 tt aligned coop unit=0 m=16 n=32 k=32 down=1 across=2 emulate=1 fill=16 slice=32",
    "bf16>f32 nn aligned coop unit=1 m=32 n=16 k=32 down=2 across=1 emulate=1",
    "f16 nt aligned coop unit=1 m=16 n=32 k=16 down=1 across=2 emulate=1",
    "f16>f32 tn aligned coop unit=2 m=32 n=32 k=16 down=2 across=1 emulate=1",
    "bf16 tn odd coop unit=3 m=32 n=32 k=16 down=1 across=2 emulate=1",
    "f16 nt odd coop unit=4 m=32 n=16 k=16 down=1 across=2 emulate=1",
];

#[test]
fn each_maker_s_fragments_give_the_product() {
    Driver::Pocl.run(|| {
        let engine = open("cpu");
        for text in PRODUCTS {
            Stream::new(text).check_edges(&engine, 20, 72);
        }
    });
}

#[test]
fn stages_and_patches_are_right_without_races_or_strays() {
    Driver::Oclgrind.run(|| {
        let engine = open("0");
        for (unit, alignment) in [(1, "odd"), (4, "aligned")] {
            let setting = format!("coop unit={unit} m=16 n=16 k=16 down=1 across=1 emulate=1");
            let stream = Stream::new(&format!("f16 nn {alignment} {setting}"));
            stream.fused().check_edges(&engine, 3, 20);
            patches::check_random(&engine, &stream, 3, 4);
        }
    });
}

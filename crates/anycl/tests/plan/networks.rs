//! Plans for convolutions and for packed weights.

use anycl_core::ElementType::{self, F16, F32};
use anycl_core::{Layout, Side, Target};
use anycl_gemm::tuning::Tuning;
use anycl_gemm::{F32Mode, Problem};
use anycl_nn::{Convolution, packed_layout};
use anycl_runtime::Profile;
use serde_json::json;

use crate::devices::{desktop, h200, nvidia, phone, xeon};
use crate::plans;

/// The first setting for 32 images of 64 channels.
fn setting(profile: &Profile, element: ElementType, filters: usize, kernel: [usize; 2]) -> String {
    let layer = Convolution::new([64, 48, 48], filters, kernel);
    let layouts = [
        layer.weights_layout(),
        layer.input_layout(1),
        layer.output_layout(1),
    ];
    let layouts = layouts.map(Result::unwrap);
    let cols = 32 * layouts[2].cols();
    let problem = Problem::convolution([element; 2], F32Mode::Exact, layouts, kernel, cols);
    let mut plans = plans(profile, &Tuning::default(), &problem);
    plans.swap_remove(0).kernel
}

#[test]
fn a_convolution_s_tile_is_as_tall_as_its_filters_are_many() {
    for (profile, element, filters, start) in [
        (h200(), ElementType::F16, 64, "mma m=64 "),
        (h200(), ElementType::Bf16, 512, "mma m=256 "),
        (h200(), ElementType::F32, 32, "tiled m=32 "),
        (h200(), ElementType::F16, 1, "blocked rows=1 "),
        (nvidia(7, 5), ElementType::F16, 64, "tiled "),
        (desktop(), ElementType::F32, 4, "blocked rows=4 "),
        (phone(), ElementType::F32, 1, "blocked rows=1 cols=4 "),
        (xeon(), ElementType::F32, 64, "packed "),
    ] {
        let found = setting(&profile, element, filters, [3, 3]);
        assert!(found.starts_with(start), "{found} on {}", profile.name);
    }
}

#[test]
fn filters_too_large_for_matrix_units_step_down() {
    for (kernel, start) in [([15, 16], "mma"), ([16, 16], "tiled"), ([1, 31], "tiled")] {
        let found = setting(&h200(), ElementType::F16, 64, kernel);
        assert!(found.starts_with(start), "{found} for {kernel:?}");
    }
}

#[test]
fn packed_weights_are_never_copied_again() {
    let (profile, side) = (h200(), 4097);
    let copies = |element: ElementType, [a, b]: [Layout; 2], packed: bool| {
        let layouts = [a, b, Layout::row_major(side, side)];
        let problem = Problem::gemm([element; 2], F32Mode::Exact, layouts);
        let problem = problem.unwrap().unwrap().padded([packed; 2]);
        let plans = plans(&profile, &Tuning::default(), &problem);
        json!(plans[0])["launches"].as_array().unwrap().len() - 1
    };
    let (target, plain) = (Target::new(&profile), Layout::row_major(side, side));
    for element in [F16, F32] {
        let pack = |side| packed_layout(Some(&target), element, &plain, side).unwrap();
        assert_eq!(copies(element, [plain; 2], false), 2, "{element}");
        let packed = [Side::Left, Side::Right].map(pack);
        assert_eq!(copies(element, packed, true), 0, "{element}");
    }
}

//! Convolutions, output stages and packed weights: what they refuse, and what they save.

use anycl::{Convolution, Engine, ErrorKind, Layout, OutputStage, Side, VectorLayout};

use crate::refusals::assert_refused;
use crate::{on_both, whole_numbers};

#[test]
fn sizes_that_describe_no_convolution_are_refused() {
    let layer = Convolution::new([4, 5, 5], 6, [3, 3]);
    for (bad, cause) in [
        (layer.stride([1, 0]), "a stride of [1, 0]"),
        (layer.dilation([0, 1]), "a dilation of [0, 1]"),
        (layer.groups(0), "among 0 groups"),
        (layer.groups(4), "4 channels and 6 filters among 4"),
        (layer.dilation([3, 1]), "span [7, 3]"),
        (layer.padding([usize::MAX, 0]), "a size of more than"),
        (Convolution::new([4, 5, 5], 6, [0, 3]), "a kernel size"),
    ] {
        assert_refused(bad.output_layout(1), ErrorKind::InvalidArgument, cause);
    }
}

#[test]
fn views_and_terms_that_do_not_fit_are_refused_with_nothing_written() {
    on_both(|engine| {
        let layer = Convolution::new([4, 5, 5], 6, [3, 3]);
        let (weights, input) = (layer.weights_layout(), layer.input_layout(2));
        let (weights, input) = (weights.unwrap(), input.unwrap());
        let values = engine.upload(&whole_numbers(400, 1)).unwrap();
        let other = Engine::builder().device("cpu").build().unwrap();
        let foreign = other.buffer::<f32>(6).unwrap();
        let view = |layout| values.view(layout).unwrap();
        let vector = |len| values.vector(VectorLayout::new(len)).unwrap();
        let plain = OutputStage::new();
        let mut output = engine.upload(&[5.0f32; 108]).unwrap();
        let of_output = layer.output_layout(2).unwrap();

        let channels_last = Layout::col_major(4, 25).batch(2, 100);
        for (weights, input, cause) in [
            (Layout::row_major(6, 35), input, "the weights to be like"),
            (weights, channels_last, "the input to be like"),
            (
                weights,
                Layout::row_major(4, 25).batch(3, 100),
                "the output to be like",
            ),
        ] {
            let to = output.view_mut(of_output).unwrap();
            let result = engine.convolve(&layer, view(weights), view(input), plain, to);
            assert_refused(result, ErrorKind::InvalidArgument, cause);
        }
        for (stage, cause) in [
            (plain.row_bias(vector(9)), "the row bias has 9 elements"),
            (plain.col_bias(vector(6)), "the column bias has 6 elements"),
            (plain.residual(view(input)), "the residual is"),
            (plain.row_bias(foreign.as_vector()), "the row bias"),
        ] {
            let to = output.view_mut(of_output).unwrap();
            let result = engine.convolve(&layer, view(weights), view(input), stage, to);
            assert_refused(result, ErrorKind::InvalidArgument, cause);
            let (b, to) = (Layout::row_major(36, 9), output.view_mut(of_output));
            let result = engine.gemm_fused(1.0, view(weights), view(b), 0.0, stage, to.unwrap());
            assert_refused(result, ErrorKind::InvalidArgument, cause);
        }
        assert_eq!(output.to_vec().unwrap(), [5.0; 108]);
    });
}

#[test]
fn packed_weights_outlive_their_source_and_give_the_same_product() {
    on_both(|engine| {
        let [m, n, k] = [13, 1024, 37];
        let a = engine.matrix(m, k, &whole_numbers(m * k, 3)).unwrap();
        let b = engine.matrix(n, k, &whole_numbers(n * k, 5)).unwrap();
        let [mut plain, mut packed] = [(); 2].map(|()| engine.zeros::<f32>(m, n).unwrap());
        (engine.gemm(1.0, a.view(), b.view().t(), 0.0, plain.view_mut())).unwrap();
        let left = engine.pack_weights(a.view(), Side::Left).unwrap();
        let right = engine.pack_weights(b.view().t(), Side::Right).unwrap();
        drop((a, b));
        (engine.gemm(1.0, left.view(), right.view(), 0.0, packed.view_mut())).unwrap();
        assert_eq!(packed.to_vec().unwrap(), plain.to_vec().unwrap());
    });
}

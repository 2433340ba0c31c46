//! The operators, by family. Each family has a table of them.

mod attention;
mod convolution;
mod elementwise;
mod generate;
mod indexing;
mod layout;
mod loss;
mod normalisation;
mod ordering;
mod pooling;
mod product;
mod quantisation;
pub mod random;
mod recurrent;
mod reduction;
mod resize;
mod sampling;
mod sequence;
mod signal;
mod window;

use crate::operator::Kernel::Control;
use crate::operator::{ANY, Operator, op};

#[rustfmt::skip]
const CONTROL: &[Operator] = &[
    op("If", 1, "then_branch else_branch", Control),
    op("Loop", ANY, "body", Control),
    op("Scan", ANY, "body num_scan_inputs directions scan_input_axes scan_input_directions \
        scan_output_axes scan_output_directions", Control),
    op("SequenceMap", ANY, "body", Control),
];

pub const ALL: &[&[Operator]] = &[
    CONTROL,
    attention::OPERATORS,
    convolution::OPERATORS,
    elementwise::OPERATORS,
    generate::OPERATORS,
    indexing::OPERATORS,
    layout::OPERATORS,
    loss::OPERATORS,
    normalisation::OPERATORS,
    ordering::OPERATORS,
    pooling::OPERATORS,
    product::OPERATORS,
    quantisation::OPERATORS,
    random::OPERATORS,
    recurrent::OPERATORS,
    reduction::OPERATORS,
    resize::OPERATORS,
    sampling::OPERATORS,
    sequence::OPERATORS,
    signal::OPERATORS,
];

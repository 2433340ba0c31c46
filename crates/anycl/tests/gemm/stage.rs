//! Output stages, drawn at random.

use anycl::{Buffer, Element, Engine, OutputStage, Result, VectorLayout};
use anycl_testkit::reference::{Expected, Placement};
use fastrand::Rng;

use crate::case::{array, layout, place, widen};

struct Term<T: Element> {
    place: Placement,
    values: Vec<f64>,
    buffer: Buffer<T>,
    backwards: bool,
}

/// The row bias, the column bias and the residual, where they are present.
pub struct Stage<T: Element> {
    terms: [Option<Term<T>>; 3],
    relu: bool,
}

impl<T: Element> Stage<T> {
    pub fn none() -> Self {
        let (terms, relu) = ([None, None, None], false);
        Self { terms, relu }
    }

    /// For this output. Half of them allow whole vectors wherever the output does.
    pub fn draw(rng: &mut Rng, engine: &Engine, c: &Placement) -> Self {
        let tidy = rng.bool();
        let count = if rng.u8(0..4) == 0 { 1 } else { c.count };
        let shapes = [[c.rows, 1, 1], [c.cols, 1, 1], [c.rows, c.cols, count]];
        let terms = [0, 1, 2].map(|position| {
            let col_major = if tidy { c.col_major } else { rng.bool() };
            let mut place = place(rng, shapes[position], position == 2 && col_major, tidy);
            if position < 2 && tidy {
                place.leading = 1;
            }
            let values: Vec<T> = array(&place, 0, f64::NAN, || 4.0 * rng.f64() - 2.0);
            (rng.u8(0..3) > 0).then(|| Term {
                place,
                values: widen(&values),
                buffer: engine.upload(&values).unwrap(),
                backwards: position < 2 && !tidy && rng.bool(),
            })
        });
        let relu = terms.iter().all(Option::is_none) || rng.bool();
        Self { terms, relu }
    }

    pub fn bind(&self) -> Result<OutputStage<'_, T>> {
        let mut stage = OutputStage::new();
        for (position, term) in self.terms.iter().enumerate() {
            let Some(Term {
                place,
                buffer,
                backwards,
                ..
            }) = term
            else {
                continue;
            };
            let step = place.leading as isize * if *backwards { -1 } else { 1 };
            let vector = VectorLayout::new(place.rows)
                .offset(place.offset)
                .step(step);
            stage = match position {
                0 => stage.row_bias(buffer.vector(vector)?),
                1 => stage.col_bias(buffer.vector(vector)?),
                _ => stage.residual(buffer.view(layout(place))?),
            };
        }
        Ok(if self.relu { stage.relu() } else { stage })
    }

    /// Applies it to every element of the output, which come row after row.
    pub fn apply(&self, c: &Placement, elements: &mut [Expected]) {
        for ((item, row, col), element) in c.elements().zip(elements) {
            let places = [(0, row, 0), (0, col, 0), (item, row, col)];
            for (term, (item, mut row, col)) in self.terms.iter().zip(places) {
                let Some(term) = term else { continue };
                if term.backwards {
                    row = term.place.rows - 1 - row;
                }
                let value = term.values[term.place.index(item, row, col)];
                element.value += value;
                element.magnitude += value.abs();
            }
            if self.relu {
                element.value = element.value.max(0.0);
            }
        }
    }
}

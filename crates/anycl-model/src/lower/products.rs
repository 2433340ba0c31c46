//! Matrix products.

use anycl_core::Result;
use anycl_nn::operators::Function;

use super::Site;
use crate::code::Id;

pub fn matmul(s: &mut Site) -> Result<Id> {
    let (a, b) = (s.floats(0, 1)?, s.floats(1, 1)?);
    let [(is_row, m), (is_column, n)] = [a, b].map(|id| (s.rank(id) == 1, s[id].len()));
    let a = if is_row { s.reshape(a, &[1, m])? } else { a };
    let b = if is_column { s.reshape(b, &[n, 1])? } else { b };
    let c = s.matmul(a, b)?;
    let mut shape = s.shape(c);
    let matrix = shape.split_off(shape.len() - 2);
    shape.extend(
        matrix
            .into_iter()
            .zip([is_row, is_column])
            .filter_map(|(size, is_dropped)| (!is_dropped).then_some(size)),
    );
    s.reshape(c, &shape)
}

pub fn gemm(s: &mut Site) -> Result<Id> {
    let [a, b] = [(0, "transA"), (1, "transB")].map(|(position, name)| {
        let x = s.floats(position, 2)?;
        require!(s.rank(x) == 2, "an input is not a matrix");
        if s.flag(name)? { s.transpose(x) } else { Ok(x) }
    });
    let scaled = |s: &mut Site, x, factor| {
        if factor == 1.0 {
            Ok(x)
        } else {
            s.with(Function::Mul, x, factor)
        }
    };
    let (product, alpha, beta) = (
        s.matmul(a?, b?)?,
        s.float("alpha", 1.0)?,
        s.float("beta", 1.0)?,
    );
    let (product, shape) = (scaled(s, product, alpha)?, s.shape(product));
    let Some(c) = s.optional(2)?.filter(|_| beta != 0.0) else {
        return Ok(product);
    };
    let c = scaled(s, c, beta)?;
    let c = s.broadcast(c, &shape)?;
    s.map(Function::Add, &[product, c])
}

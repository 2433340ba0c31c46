//! A call's arguments as they were passed, and the reference BLAS's checks of them.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use anycl_blas::{StoredTriangle, TriangularOp};
use anycl_core::{Complex64, Diagonal, Side, Triangle};

use crate::call::{Call, Matrix, Operation, Terms};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    Gemm,
    Gemmtr,
    Symm,
    Hemm,
    Syrk,
    Herk,
    Syr2k,
    Her2k,
    Trmm,
    Trsm,
}

/// BLAS's letter for a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    S,
    D,
    C,
    Z,
}

impl Precision {
    pub fn is_complex(self) -> bool {
        matches!(self, Self::C | Self::Z)
    }

    pub fn is_double(self) -> bool {
        matches!(self, Self::D | Self::Z)
    }
}

/// One routine in one type.
pub struct Signature {
    /// Such as `dgemm`.
    pub name: &'static str,
    pub routine: Routine,
    pub precision: Precision,
    /// The names, in [`Arguments`], of Fortran's parameters.
    pub parameters: &'static [&'static str],
}

/// Options are Fortran's letters, in upper case. What a routine lacks has a harmless value.
pub struct Arguments {
    pub signature: &'static Signature,
    /// In CBLAS, `R` for row-major or `C` for column-major.
    pub order: Option<u8>,
    pub side: u8,
    pub uplo: u8,
    pub transa: u8,
    pub transb: u8,
    pub diag: u8,
    pub m: isize,
    pub n: isize,
    pub k: isize,
    pub alpha: Complex64,
    pub beta: Complex64,
    pub a: *mut c_void,
    pub b: *mut c_void,
    pub c: *mut c_void,
    pub lda: isize,
    pub ldb: isize,
    pub ldc: isize,
}

/// The first bad argument of a call.
#[derive(Debug)]
pub struct Fault {
    /// Its place among the function's arguments, from 1.
    pub position: c_int,
    /// Its place once a row-major call is transposed, as the reference CBLAS does to it.
    pub transposed_position: c_int,
}

impl Arguments {
    pub const fn of(signature: &'static Signature, order: Option<u8>) -> Self {
        Self {
            signature,
            order,
            side: b'L',
            uplo: b'L',
            transa: b'N',
            transb: b'N',
            diag: b'N',
            m: 0,
            n: 0,
            k: 0,
            alpha: Complex64::ZERO,
            beta: Complex64::ZERO,
            a: null_mut(),
            b: null_mut(),
            c: null_mut(),
            lda: 1,
            ldb: 1,
            ldc: 1,
        }
    }

    pub fn is_row_major(&self) -> bool {
        self.order == Some(b'R')
    }

    /// Whether a size or a leading dimension is 2³¹ or more.
    pub fn needs_64_bits(&self) -> bool {
        let sizes = [self.m, self.n, self.k, self.lda, self.ldb, self.ldc];
        sizes.into_iter().any(|size| c_int::try_from(size).is_err())
    }

    /// The call, if its arguments are good.
    pub fn check(&self) -> Result<Call, Fault> {
        let call = self.call();
        let letter = |value, letters: &[u8]| letters.contains(&value);
        let size = |value| value >= 0;
        let leading = |value: isize, matrix: Matrix| value > 0 && value as usize >= matrix.length();
        let checks = [
            ("order", letter(self.order.unwrap_or(b'C'), b"RC")),
            ("side", letter(self.side, b"LR")),
            ("uplo", letter(self.uplo, b"UL")),
            ("transa", letter(self.transa, self.transpositions())),
            ("transb", letter(self.transb, self.transpositions())),
            ("diag", letter(self.diag, b"NU")),
            ("m", size(self.m)),
            ("n", size(self.n)),
            ("k", size(self.k)),
            ("lda", leading(self.lda, call.a)),
            ("ldb", leading(self.ldb, call.b)),
            ("ldc", leading(self.ldc, call.c)),
        ];
        match checks.iter().all(|&(_, good)| good) {
            true => Ok(call),
            false => Err(self.fault(&checks)),
        }
    }

    fn transpositions(&self) -> &'static [u8] {
        let Signature {
            routine, precision, ..
        } = *self.signature;
        match routine {
            Routine::Herk | Routine::Her2k => b"NC",
            Routine::Syrk | Routine::Syr2k if precision.is_complex() => b"NT",
            _ => b"NTC",
        }
    }

    #[cold]
    fn fault(&self, checks: &[(&str, bool)]) -> Fault {
        let order = self.order.map(|_| "order");
        let names = || (order.iter().chain(self.signature.parameters)).zip(1..);
        let is_bad = |name| checks.contains(&(name, false));
        let swapped: &[[&str; 2]] = match self.signature.routine {
            _ if !self.is_row_major() => &[],
            Routine::Gemm => &[["m", "n"], ["lda", "ldb"]],
            Routine::Symm | Routine::Hemm | Routine::Trmm | Routine::Trsm => &[["m", "n"]],
            _ => &[],
        };
        let partner = |name| {
            let pair = swapped.iter().find(|pair| pair.contains(&name));
            pair.map_or(name, |pair| pair[usize::from(pair[0] == name)])
        };
        let first = names().find(|&(&name, _)| is_bad(partner(name)));
        let (&name, transposed_position) = first.expect("only a parameter is bad");
        let own = names().find(|&(&other, _)| other == partner(name));
        Fault {
            position: own.expect("partners come together").1,
            transposed_position,
        }
    }

    /// What the arguments ask for, if they are good.
    fn call(&self) -> Call {
        let routine = self.signature.routine;
        let [m, n, k] = [self.m, self.n, self.k].map(|size| size.max(0) as usize);
        let (side, square) = match self.side {
            b'L' => (Side::Left, [m, m]),
            _ => (Side::Right, [n, n]),
        };
        let triangle = if self.uplo == b'L' {
            Triangle::Lower
        } else {
            Triangle::Upper
        };
        let hermitian = matches!(routine, Routine::Hemm | Routine::Herk | Routine::Her2k);
        let half = StoredTriangle {
            triangle,
            hermitian,
        };
        let update = |terms| Operation::Update { half, terms };
        let (operation, [a, b, c]) = match routine {
            Routine::Gemm => (Operation::Multiply(None), [[m, k], [k, n], [m, n]]),
            Routine::Symm | Routine::Hemm => (
                Operation::Multiply(Some((side, half))),
                [square, [m, n], [m, n]],
            ),
            Routine::Gemmtr => (update(Terms::General), [[n, k], [k, n], [n, n]]),
            Routine::Syrk | Routine::Herk => (update(Terms::Square), [[n, k], [0, 0], [n, n]]),
            Routine::Syr2k | Routine::Her2k => (update(Terms::Paired), [[n, k], [n, k], [n, n]]),
            Routine::Trmm | Routine::Trsm => {
                let applied = TriangularOp {
                    solve: routine == Routine::Trsm,
                    side,
                    triangle: if self.transa == b'N' {
                        triangle
                    } else {
                        triangle.t()
                    },
                    diagonal: if self.diag == b'U' {
                        Diagonal::Unit
                    } else {
                        Diagonal::NonUnit
                    },
                };
                (Operation::Apply(applied), [square, [0, 0], [m, n]])
            }
        };
        let matrix = |start, [rows, cols]: [usize; 2], leading: isize, trans: u8| Matrix {
            start,
            rows,
            cols,
            leading: leading as usize,
            col_major: self.is_row_major() != (trans == b'N'),
            conj: trans == b'C',
        };
        let b = match routine {
            Routine::Gemmtr => matrix(self.b, b, self.ldb, self.transb).t(),
            Routine::Syr2k | Routine::Her2k => matrix(self.b, b, self.ldb, self.transa),
            _ => matrix(self.b, b, self.ldb, self.transb),
        };
        Call {
            signature: self.signature,
            operation,
            alpha: self.alpha,
            beta: self.beta,
            a: matrix(self.a, a, self.lda, self.transa),
            b,
            c: matrix(self.c, c, self.ldc, b'N'),
        }
    }
}

//! Widened integers that are compared with a constant, or chosen in place of one.

use anycl::Engine;

use crate::table::{cases, compare};

macro_rules! choices {
    ($($name:ident $t:ty,)*) => {$(
        table! { $name, |bits| bits as $t, |result| result as u64, |a, b|
            a.max(1); a.min(9); a.clamp(3, 9); a.saturating_add(5); <$t>::saturating_sub(5, a);
            (a as i32).max(1); (a as u32).min(100); (a as f32).max(0.5).to_bits();
            a as i64 > 1; (a as i64).min(7); (a as i64).signum() > 0; i64::from(a < b) > 0;
            {
                let mut rounds = 0;
                for _ in 1..=(a % 9) as i64 {
                    rounds += 1;
                }
                rounds
            };
            if b > 1 { a as i32 } else { -2 };
            (if b > 1 { a as f32 } else { 1.0 }).to_bits();
            (if b > 1 { a as i64 as f32 } else { 1.0 }).to_bits();
            {
                let mut last = 2f32;
                for _ in 0..b % 4 {
                    last = a as f32;
                }
                last.to_bits()
            };
        }
    )*};
}

choices!(of_i8 i8, of_u8 u8, of_i16 i16, of_u16 u16, of_i32 i32,);
tables!(all, TABLES: of_i8 of_u8 of_i16 of_u16 of_i32);

pub fn check(engine: &Engine) {
    let values = [0, 1, 2, 7, 127, 128, 0x7fff, 0x8000, 0xffff, u64::MAX];
    let operands = |_| values.iter().flat_map(|&a| [[a, 0], [a, 3]]).collect();
    let cases = cases(TABLES, operands);
    compare(engine, all::with(&cases), TABLES, &cases, |_, a, b| a == b);
}

use anycl::kernel;

#[kernel]
fn body(i: usize, x: &[f32], mut n: u32) -> f32 {
    let text = "text";
    //         ^ a kernel cannot use text: use numbers
    println!("{n}");
 // ^ a kernel cannot use macros
    let [first, rest @ ..] = [1, 2, 3];
    //          ^ a kernel cannot bind the rest: take a sub-slice
    let pair = (first, rest[0]);
    let top = (0..n).max().unwrap();
    //               ^ use `fold`
    let near = x.get(i).copied().unwrap_or(0.0);
    //           ^ index with `x[i]`
    let later = x.iter().rev();
    //                   ^ end the chain here
    let sum: f32 = x.iter().take_while(|v| **v > 0.0).sum();
    //                      ^ write a `for` loop
    let early: f32 = x.iter().map(|v| { return *v }).sum();
    //                                  ^ use `if` and `else`
    let count = (0..n).filter(move |k| *k < n / 2).count();
    //                                      ^ remove `move`
    let alias = &mut n;
    //          ^ pass its value, and assign the result
    let unchecked = unsafe { *x.get_unchecked(i) };
    //              ^ a kernel cannot use `unsafe`
    let vector = Vec::<f32>::new();
    //           ^ a kernel cannot call this
    let maybe = Some(1);
    //          ^ use a tuple with a `bool`
    let found = loop { break 1 };
    //                 ^ set a variable
    #[cfg(any())] let hidden = 1;
 // ^ a kernel cannot have attributes
    let wide = { 3_000_000_000 } as u64;
    //           ^ give the literal its type
    fn inner() {}
 // ^ a kernel cannot define items
    body(i, x, n)
 // ^ a kernel cannot call itself
}

#[kernel]
fn writes(i: usize, out: &mut [f32]) {
//                       ^ take one element as `&mut T` after the index
    out[i] = 1.0;
}

#[kernel]
fn aliases(i: usize, y: &mut f32) {
    let z = y;
    //      ^ write `*` before it
    *z = 1.0;
}

#[kernel]
fn loses_writes(i: usize, y: &mut [f32; 2], x: &[f32]) {
    for mut v in y { *v = 1.0 }
    //           ^ index it
}

#[kernel]
fn changes_meaning(i: usize, x: &[u64], mut n: u64) -> u64 {
    for v in x.iter().filter(move |_| matches!(n, 3)) { n += v }
    //                                         ^ remove `move`
    for v in x.iter().map(|v| { n += v; n }).take(2).rev() {}
    //                                               ^ put `rev` before `map`
    let bit: fn(usize) -> u64 = |k| 1 << k;
    //       ^ give one to each parameter
    let bits = (0..i).map::<u64, _>(|k| 1 << k).count();
    //                   ^ put them on the closure
    for v in [n].iter_mut() {}
    //           ^ a `for` loop that indexes
    std::mem::swap(&mut n, &mut 1);
 // ^ write it out with loops and assignments
    n
}

#[kernel]
fn unbounded<T: Copy + std::ops::Add<Output = T>>(i: usize, x: &[T]) -> T {
//           ^ `anycl::Real`
    x[i] + x[i]
}

#[kernel]
fn nothing(i: usize) {}
// ^ a kernel cannot return nothing

#[kernel]
fn grows(i: usize, x: &Vec<f32>) -> f32 {
//                     ^ write `&[T]`
    x[i]
}

#[kernel]
pub unsafe fn risky(i: usize) -> f32 {
//  ^ a kernel cannot be `unsafe`
    0.0
}

#[kernel(fast)]
//       ^ takes no arguments
fn options(i: usize) -> f32 {
    0.0
}

#[derive(Clone, Copy, anycl::KernelValue)]
enum Colour { Red }
//   ^ use an integer and constants

#[kernel]
fn calls_a_refused_one(i: usize, x: &[f32]) -> f32 {
    body(i, x, 1) + options(i)
}

fn callers_report_nothing(engine: &anycl::Engine) {
    let _ = engine.map(0..1, body::with(&[1.0], 1));
    let _ = engine.map(0..1, options::with());
    let _ = (body(0, &[], 1), options(0));
}

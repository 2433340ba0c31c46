//! Keeps the meaning of a function that `macro_rules!` wrote.
//!
//! An `$x:expr` arrives in invisible brackets, which rustc ignores in what a procedural macro gives
//! back: `2 * $x` would become `2 * a + b`.

use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, parse_quote};

/// Makes those brackets real wherever they may matter.
pub fn restore(block: &mut Block) {
    Restorer.visit_block_mut(block);
}

struct Restorer;

impl VisitMut for Restorer {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        let Expr::Group(group) = expression else {
            return;
        };
        let inner = &*group.expr;
        if let Expr::Binary(_)
        | Expr::Cast(_)
        | Expr::Unary(_)
        | Expr::Range(_)
        | Expr::Reference(_) = inner
        {
            *expression = parse_quote!((#inner));
        }
    }
}

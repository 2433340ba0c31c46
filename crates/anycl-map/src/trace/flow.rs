//! Branches and loops.

use std::mem;

use anycl_core::Primitive;

use super::{Tracer, Val};
use crate::ops;
use crate::types::Type;

const STOP_AFTER_FAULT: &str = "if (*bad < 0) return 0;";

/// A loop that is open.
#[derive(Clone, Copy)]
pub struct Loop(u32);

impl Tracer {
    /// Runs `part` one level down, and gives what it wrote in place of adding it to the function.
    fn aside<T>(&self, part: impl FnOnce() -> T) -> (String, T) {
        let before = mem::take(&mut self.0.borrow_mut().draft().body);
        self.0.borrow_mut().draft().open += 1;
        self.0.borrow_mut().draft().reach(0);
        let value = part();
        self.0.borrow_mut().draft().open -= 1;
        let text = mem::replace(&mut self.0.borrow_mut().draft().body, before);
        (text, value)
    }

    /// `if condition { yes } else { no }`
    pub fn branch<T>(
        &self,
        condition: Val<bool>,
        yes: impl FnOnce() -> Val<T>,
        no: impl FnOnce() -> Val<T>,
    ) -> Val<T> {
        let arms = [self.aside(yes), self.aside(no)];
        let writer = &mut *self.0.borrow_mut();
        let ty = arms
            .iter()
            .find_map(|(_, value)| value.slot)
            .map(|(_, ty)| ty);
        let result = ty.map(|ty| {
            let (c, number) = (writer.c(ty), writer.number());
            writer.line(&format!("{c} v{number} = 0;"));
            number
        });
        let [yes, no] = arms.map(|(text, value)| match result {
            Some(number) => format!("{text}v{number} = {};\n", value.text()),
            None => text,
        });
        let condition = condition.text();
        writer.line(&format!("if ({condition}) {{\n{yes}}} else {{\n{no}}}"));
        Val::new(result.zip(ty))
    }

    /// `loop { body }`
    pub fn repeat<Any>(&self, body: impl FnOnce(Loop) -> Val<()>) -> Val<Any> {
        // C lets a compiler assume that a loop ends, unless its condition is constant.
        self.write_loop("for (;;)", body)
    }

    /// `for k in start..end { body }`, or with `..=`.
    pub fn range<T: ops::amount, Any>(
        &self,
        [start, end]: [Val<T>; 2],
        inclusive: bool,
        body: impl FnOnce(Loop, Val<T>) -> Val<()>,
    ) -> Val<Any> {
        let (ty, start, end) = (Type::of::<T>(), start.text(), end.text());
        let c = self.0.borrow_mut().c(ty);
        let n = self.0.borrow_mut().number();
        let head = match inclusive {
            true => format!(
                "for ({c} v{n} = {start}, more = v{n} <= {end}; more; \
                 more = v{n} < {end}, v{n} += more)"
            ),
            false => format!("for ({c} v{n} = {start}; v{n} < {end}; v{n}++)"),
        };
        self.write_loop(&head, |this| body(this, Val::new(Some((n, ty)))))
    }

    fn write_loop<Any>(&self, head: &str, body: impl FnOnce(Loop) -> Val<()>) -> Val<Any> {
        let n = self.0.borrow_mut().number();
        let (faults, open) = {
            let writer = &mut *self.0.borrow_mut();
            writer.program.intricate = true;
            let draft = writer.draft();
            draft.loops.push(n);
            draft.returns += 2;
            (draft.faults, draft.open)
        };
        let (mut text, _) = self.aside(|| body(Loop(n)));
        let writer = &mut *self.0.borrow_mut();
        writer.draft().loops.pop();
        writer.draft().open = open;

        if text.contains(&format!("goto continue{n};")) {
            text = format!("{{\n{text}}}\ncontinue{n}:;\n");
        }
        let each_round = match writer.draft().faults > faults {
            true => STOP_AFTER_FAULT,
            false => "",
        };
        writer.line(STOP_AFTER_FAULT);
        writer.line(&format!("{head} {{ {each_round}\n{text}}}"));
        if text.contains(&format!("goto break{n};")) {
            writer.line(&format!("break{n}:;"));
        }
        Val::NOTHING
    }

    /// `break`
    pub fn exit<Any>(&self, target: Loop) -> Val<Any> {
        self.jump("break", target)
    }

    /// `continue`
    pub fn skip<Any>(&self, target: Loop) -> Val<Any> {
        self.jump("continue", target)
    }

    fn jump<Any>(&self, word: &str, Loop(n): Loop) -> Val<Any> {
        let writer = &mut *self.0.borrow_mut();
        let open = &writer.draft().loops;
        assert!(open.contains(&n), "a jump to a loop that is not open");
        let line = match open.last() == Some(&n) {
            true => format!("{word};"),
            false => format!("goto {word}{n};"),
        };
        writer.line(&line);
        writer.draft().open += 1;
        Val::NOTHING
    }

    /// `return value`
    pub fn leave<R: Primitive, Any>(&self, value: Val<R>) -> Val<Any> {
        let writer = &mut *self.0.borrow_mut();
        writer.line(&format!("return {};", value.text()));
        writer.draft().returns += 1;
        writer.draft().reach(0);
        Val::NOTHING
    }
}

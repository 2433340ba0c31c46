//! Branches and loops.

use std::mem;

use super::bounds::Bound;
use super::node::{Facts, Node, Place};
use super::{Tracer, Val, Writer};
use crate::ops;
use crate::types::Type;

const STOP_AFTER_FAULT: &str = "if (*bad < 0) return none;";
/// The greatest difference between the constant ends of a loop that is unrolled.
const MAX_UNROLLED: i128 = 4;

/// A loop that is open.
#[derive(Clone, Copy)]
pub struct Loop(u32);

impl Tracer {
    /// Runs `part` one level down, and gives what it wrote in place of adding it to the function.
    fn aside<T>(&self, part: impl FnOnce() -> T) -> (String, T) {
        let before = mem::take(&mut self.writer().draft().body);
        self.writer().draft().open += 1;
        self.writer().draft().reach(0);
        let value = part();
        self.writer().draft().open -= 1;
        let text = mem::replace(&mut self.writer().draft().body, before);
        (text, value)
    }

    /// `if condition { yes } else { no }`
    pub fn branch<T>(
        &self,
        condition: Val<bool>,
        yes: impl FnOnce() -> Val<T>,
        no: impl FnOnce() -> Val<T>,
    ) -> Val<T> {
        let condition = self.writer().scalar(condition).text;
        let fixed = |value: Val<T>| {
            let writer = &mut *self.writer();
            writer.find(value.0).map(|node| writer.fixed(node))
        };
        let before = self.writer().draft().branches;
        let peak = mem::replace(&mut self.writer().draft().peak, before);
        let taken = || {
            let writer = &mut *self.writer();
            writer.draft().branches = before;
            mem::replace(&mut writer.draft().peak, before) - before
        };
        let (yes, in_yes) = (self.aside(|| fixed(yes())), taken());
        let (no, in_no) = (self.aside(|| fixed(no())), taken());
        let (arms, inside) = ([yes, no], in_yes.max(in_no));
        let writer = &mut *self.writer();
        writer.program.longest_chain = writer.program.longest_chain.max(inside);
        writer.draft().peak = peak;
        writer.count_branches(1, inside + 1);
        let result = match [&arms[0].1, &arms[1].1] {
            [Some(a), Some(b)] => Some(writer.either(a, b)),
            [Some(one), None] | [None, Some(one)] => Some(writer.declare(&one.shape, None)),
            [None, None] => None,
        };
        let [yes, no] = arms.map(|(text, value)| match result.as_ref().zip(value) {
            Some((to, value)) => text + &writer.assignment(&to.text, &to.shape, &value),
            None => text,
        });
        writer.line(&format!("if ({condition}) {{\n{yes}\n}} else {{\n{no}\n}}"));
        result.map_or(Val::NOTHING, |result| writer.keep(result))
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
        let mut writer = self.writer();
        let (start, end) = (writer.scalar(start), writer.scalar(end));
        let (c, n) = (writer.c(Type::of::<T>()), writer.number());
        let ends = start.facts.bound.zip(end.facts.bound);
        let bound = ends.map(|(start, end)| writer.bound(Bound::Counter(start, end, inclusive)));
        let below = if inclusive {
            Vec::new()
        } else {
            end.facts.at_most
        };
        let (text, facts) = (
            format!("v{n}"),
            Facts {
                below,
                ..Facts::bounded(bound)
            },
        );
        let counter = writer.keep(Node {
            text,
            shape: start.shape,
            place: Place::Fixed,
            facts,
        });
        // PoCL vectorises the loop over elements only if no loop is left inside it.
        let is_short = match ends.map(|(a, b)| [a, b].map(|it| &writer.program.bounds[it])) {
            Some([Bound::Constant(a), Bound::Constant(b)]) => b - a <= MAX_UNROLLED,
            _ => false,
        };
        let unroll = if is_short && writer.dialect.masked_reads && writer.draft().loops.len() < 2 {
            "#pragma unroll\n"
        } else {
            ""
        };
        drop(writer);
        let (start, end) = (start.text, end.text);
        let head = match inclusive {
            true => format!(
                "for ({c} v{n} = {start}, more = v{n} <= {end}; more; \
                 more = v{n} < {end}, v{n} += more)"
            ),
            false => format!("for ({c} v{n} = {start}; v{n} < {end}; v{n}++)"),
        };
        self.write_loop(&format!("{unroll}{head}"), |this| body(this, counter))
    }

    fn write_loop<Any>(&self, head: &str, body: impl FnOnce(Loop) -> Val<()>) -> Val<Any> {
        let n = self.writer().number();
        let (faults, open) = {
            let writer = &mut *self.writer();
            writer.program.intricate = true;
            let draft = writer.draft();
            draft.loops.push(n);
            draft.returns += 2;
            (draft.faults, draft.open)
        };
        let (mut text, _) = self.aside(|| body(Loop(n)));
        let writer = &mut *self.writer();
        writer.draft().loops.pop();
        writer.draft().open = open;
        writer.count_branches(1, 1);

        if text.contains(&format!("goto continue{n};")) {
            text = format!("{{\n{text}}}\ncontinue{n}:;\n");
        }
        // After a `return`, Clover would nest each later condition inside the one before it.
        let (before, each_round) = match writer.draft().faults > faults {
            _ if writer.dialect.opaque_indices => ("", "if (*bad < 0) break;"),
            true => (STOP_AFTER_FAULT, STOP_AFTER_FAULT),
            false => (STOP_AFTER_FAULT, ""),
        };
        writer.line(before);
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
        let writer = &mut *self.writer();
        let open = &writer.draft().loops;
        assert!(open.contains(&n), "a jump to a loop that is not open");
        let line = match open.last() == Some(&n) {
            true => format!("{word};"),
            false => format!("goto {word}{n};"),
        };
        writer.line(&line);
        writer.draft().open += 1;
        writer.draft().note_jump();
        Val::NOTHING
    }
}

impl Writer {
    /// Notes conditions and loops that follow all of the function's earlier ones. Inside them, the
    /// count rises by at most `peak`.
    pub(super) fn count_branches(&mut self, count: u32, peak: u32) {
        let draft = self.draft();
        let level = draft.branches + peak;
        (draft.branches, draft.peak) = (draft.branches + count, draft.peak.max(level));
        let chain = (draft.first_jump).map_or(0, |at| level.saturating_sub(at));
        self.program.longest_chain = self.program.longest_chain.max(chain);
    }

    /// A variable that will be given one of two values before it is used.
    fn either(&mut self, a: &Node, b: &Node) -> Node {
        // Its first value is never read, so that is no slice that points nowhere.
        let before = self.program.null_slices;
        let node = self.declare(&a.shape, None);
        if a.shape.has_arrays() {
            return node;
        }
        self.program.null_slices = before;
        Node {
            facts: self.common(&a.facts, &b.facts),
            ..node
        }
    }

    fn common(&mut self, a: &Facts, b: &Facts) -> Facts {
        let bound = (a.bound.zip(b.bound)).map(|(a, b)| self.bound(Bound::Either(a, b)));
        let parts = a.parts.iter().zip(&b.parts).map(|(a, b)| self.common(a, b));
        Facts {
            bound,
            ..Facts::of_parts(parts.collect())
        }
    }
}

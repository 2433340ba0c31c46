//! Marked functions, and calls of them.
//!
//! A function is written once for each way in which it is called: with slices in other address
//! spaces, or with arguments that have other [bounds](super::bounds).

use anycl_core::KernelValue;

use super::bounds::Bound;
use super::node::{Facts, Node, Place};
use super::program::Draft;
use super::{Tracer, Untyped, Val, Writer};
use crate::shape::{Shape, Space};
use crate::types::Type;

/// The traced copy of a function, without its type.
#[derive(Clone)]
pub(crate) struct Definition {
    /// Equal for two definitions only if they trace alike: the copy's address, and its result.
    pub identity: (usize, Shape),
    run: std::sync::Arc<dyn Fn(&Tracer) -> Untyped + Send + Sync>,
}

impl Definition {
    pub fn new<R: KernelValue>(define: fn(&Tracer) -> Val<R>) -> Self {
        Self {
            identity: (define as usize, Shape::of::<R>()),
            run: std::sync::Arc::new(move |tracer| define(tracer).0),
        }
    }
}

/// A marked function that has been written.
#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub name: String,
    pub result: Shape,
    facts: Facts,
    /// How deep its conditions and loops may nest, with those of what it calls.
    pub depth: u32,
    branches: u32,
    peak: u32,
}

/// What a caller knows of each argument.
pub(super) type Arguments = Vec<(Shape, Facts)>;

impl Tracer {
    /// The next parameter of the function.
    pub fn parameter<T: KernelValue>(&self) -> Val<T> {
        let writer = &mut *self.writer();
        let (number, draft) = (writer.number(), writer.draft());
        let given = draft.arguments.get(draft.parameters.len()).cloned();
        let (shape, mut facts) = given.expect("the arguments of a call do not match its function");
        facts.length = matches!(shape, Shape::Slice(..)).then_some(number);
        let (text, place) = (format!("v{number}"), Place::Fixed);
        let node = Node {
            text,
            shape,
            place,
            facts,
        };
        draft.parameters.push(node.clone());
        writer.keep(node)
    }

    /// A call of the marked function whose traced copy is `define`.
    pub fn call<R: KernelValue>(
        &self,
        define: fn(&Self) -> Val<R>,
        arguments: &[Untyped],
    ) -> Val<R> {
        let fixed = |&argument: &Untyped| {
            let writer = &mut *self.writer();
            writer.find(argument).map(|node| writer.fixed(node))
        };
        let Some(nodes): Option<Vec<_>> = arguments.iter().map(fixed).collect() else {
            return Val::NOTHING;
        };
        let known = nodes
            .iter()
            .map(|it| (it.shape.clone(), it.facts.portable()));
        let function = self.define(&Definition::new(define), known.collect());
        let writer = &mut *self.writer();
        writer.draft().faults += 1;
        writer.draft().reach(function.depth);
        writer.count_branches(function.branches, function.peak);
        let list = String::from_iter(nodes.iter().map(|node| format!(", {}", node.text)));
        let call = format!("VERSION({})(bad, row, column{list})", function.name);
        let mut result = writer.declare(&function.result, Some(&call));
        if !result.shape.has_arrays() {
            result.facts = function.facts;
        }
        writer.keep(result)
    }

    /// Writes the function that a kernel's entry point calls. It takes an index, then the old value
    /// of its element if it `updates` that, and then the arguments.
    pub(crate) fn define_kernel(
        &self,
        definition: &Definition,
        index: &Shape,
        updates: bool,
        arguments: &[Shape],
    ) -> Function {
        let mut all = Vec::new();
        {
            let (writer, mut count) = (&mut *self.writer(), 0);
            let mut bounded = |bound| Facts::bounded(Some(writer.bound(bound)));
            let facts = match index.leaves().len() {
                1 => bounded(Bound::Index),
                rank => {
                    Facts::of_parts((3 - rank..3).map(Bound::Coordinate).map(bounded).collect())
                }
            };
            all.push((index.clone(), facts));
            all.extend(updates.then(|| (definition.identity.1.clone(), Facts::default())));
            for shape in arguments {
                all.push((shape.clone(), writer.argument_facts(shape, &mut count)));
            }
        }
        self.define(definition, all)
    }

    /// Writes a function, unless that has been done.
    fn define(&self, definition: &Definition, arguments: Arguments) -> Function {
        let (address, key) = (
            definition.identity.0,
            (definition.identity.clone(), arguments),
        );
        {
            let writer = &mut *self.writer();
            if let Some(function) = writer.functions.get(&key) {
                return function.clone();
            }
            let is_open = writer.drafts.iter().any(|draft| draft.address == address);
            assert!(!is_open, "a kernel cannot call itself");
            let arguments = key.1.clone();
            writer.drafts.push(Draft {
                address,
                arguments,
                ..Draft::default()
            });
        }
        let value = (definition.run)(self);
        let writer = &mut *self.writer();
        let function = writer.end(value, &definition.identity.1);
        writer.functions.insert(key, function.clone());
        function
    }

    /// `return value`
    pub fn leave<R, Any>(&self, value: Val<R>) -> Val<Any> {
        let writer = &mut *self.writer();
        writer.give(value.0);
        writer.draft().returns += 1;
        writer.draft().note_jump();
        writer.draft().reach(0);
        Val::NOTHING
    }
}

impl Writer {
    /// The facts of a kernel's argument, whose first scalar has the number `count`.
    fn argument_facts(&mut self, shape: &Shape, count: &mut usize) -> Facts {
        let parts = match shape {
            &Shape::Scalar(ty) => {
                *count += 1;
                let bound = Bound::Argument(*count - 1, ty);
                return Facts::bounded(ty.is_integer().then(|| self.bound(bound)));
            }
            Shape::Slice(..) => {
                let len = Shape::Scalar(Type::of::<usize>());
                return Facts::of_parts(vec![self.argument_facts(&len, count)]);
            }
            Shape::Array(element, len) => vec![&**element; *len],
            _ => shape.fields().into_iter().map(|field| field.1).collect(),
        };
        Facts::of_parts(
            parts
                .iter()
                .map(|part| self.argument_facts(part, count))
                .collect(),
        )
    }

    /// Returns a value from the function, and gives its facts.
    fn give(&mut self, value: Untyped) -> Facts {
        let Some(value) = self.find(value).map(|node| self.fixed(node)) else {
            return Facts::default();
        };
        let result = self
            .draft()
            .result
            .get_or_insert(value.shape.clone())
            .clone();
        self.check_same(&result, &value.shape);
        self.line(&format!("return {};", value.text));
        value.facts.portable()
    }

    fn end(&mut self, value: Untyped, declared: &Shape) -> Function {
        let facts = self.give(value);
        let draft = self.drafts.pop().expect("a function was begun");
        let (count, given) = (draft.parameters.len(), draft.arguments.len());
        assert_eq!(
            count, given,
            "the arguments of a call do not match its function"
        );
        let result = draft.result.unwrap_or_else(|| declared.clone());
        if draft.lends_arrays && result.holds(may_be_private) {
            self.refuse("cannot return a slice of a local array");
        }
        // A loop that follows a fault returns zeros, and so does code that never runs.
        let (c, mut body) = (self.type_name(&result), draft.arrays + &draft.body);
        if draft.returns > 0 || value.0.is_none() {
            body = format!("{}\n{body}return none;\n", self.zeros("none", &result));
        }
        let name = format!("function{}", self.functions.len());
        let declare = |node: &Node| format!(", {} {}", self.type_name(&node.shape), node.text);
        let list = String::from_iter(draft.parameters.iter().map(declare));
        self.program.functions += &format!(
            "INLINE {c} VERSION({name})(int *bad, uint row, uint column{list}) {{\n\
             int ignored = 0;\n{body}}}\n"
        );
        Function {
            name,
            result,
            facts: if draft.returns > 0 {
                Facts::default()
            } else {
                facts
            },
            depth: draft.depth,
            branches: draft.branches,
            peak: draft.peak,
        }
    }
}

fn may_be_private(shape: &Shape) -> bool {
    matches!(shape, Shape::Slice(_, Space::Private))
}

//! A parser of preprocessed OpenCL C and of AMD's C++.
//!
//! It builds no tree. It copies each token that it reads to an output, changes what is C++ on the
//! way, and keeps the types of names and expressions so that template arguments can be deduced. An
//! instance is made by reading the template's tokens again with its parameters bound. For plain C
//! it reads only the declarations, to find the kernels.

mod builtins;
mod call;
mod cursor;
mod declaration;
mod declarator;
mod deduce;
mod detect;
mod expression;
mod function;
mod instance;
mod logic;
mod operand;
mod record;
mod scope;
mod specifiers;
mod statement;
mod template;
mod types;

use std::collections::HashSet;
use std::ops::Range;

use bumpalo::Bump;
pub(crate) use detect::shows_cpp;
pub(crate) use logic::compare_floats_with_zero;

use crate::files::Files;
use crate::limits::{self, Budget};
use crate::token::{Kind, Token};
use crate::{Dropped, Error, Kernel, Options, Result, Target};

/// One reading of a program, understood.
pub(crate) struct Parsed<'a> {
    /// The program in C that the compiler takes, if it was not already.
    pub lowered: Option<Vec<Token<'a>>>,
    pub kernels: Vec<Kernel>,
    pub dropped: Vec<Dropped>,
}

pub(crate) fn parse<'a>(
    tokens: &[Token<'a>],
    files: &Files<'a>,
    target: &Target,
    budget: &Budget,
) -> Result<Parsed<'a>> {
    let is_cpp = !files.options.native_cpp() && shows_cpp(tokens);
    if is_cpp || files.options.cpp {
        match Parser::new(tokens, files, target, budget, true).lower() {
            Ok(parsed) => return Ok(parsed),
            // It may be an extension of C that the compiler knows; if not, the compiler says so.
            Err(Error::Invalid { .. } | Error::Limit { .. }) if !is_cpp => {}
            Err(error) => return Err(error),
        }
    }
    let budget = Budget::new();
    let mut parser = Parser::new(tokens, files, target, &budget, false);
    parser.skim();
    Ok(Parsed {
        lowered: None,
        kernels: parser.kernels,
        dropped: Vec::new(),
    })
}

struct Parser<'a, 'p> {
    arena: &'a Bump,
    options: &'p Options,
    target: &'p Target,
    budget: &'p Budget,
    /// Whether function bodies are read too, and by the rules of C++.
    lowering: bool,

    /// The program without its directives. The last is [`Kind::End`].
    tokens: Vec<Token<'a>>,
    /// Each directive, after the index of the token that follows it.
    directives: Vec<(usize, Token<'a>)>,
    next: usize,
    depth: usize,
    /// Whether `>` ends a list of template arguments.
    in_angles: bool,

    /// The output for the current declaration at file scope.
    out: Vec<Token<'a>>,
    /// The prototypes and typedefs that must come before it.
    ahead: Vec<Token<'a>>,
    /// The output for those before.
    program: Vec<Token<'a>>,
    /// Whether anything was C++.
    changed: bool,

    scopes: scope::Scopes<'a>,
    records: Vec<record::Record<'a>>,
    /// Whether `#pragma pack` occurs.
    packs: bool,
    attributes: specifiers::Attributes<'a>,
    /// Whether a `const` variable's value was used, which only C++ takes for a constant.
    used_const: bool,
    /// Where in `tokens` each floating-point operand of `!`, `&&` or `||` is.
    float_conditions: HashSet<Range<usize>>,
    templates: Vec<template::Template<'a>>,
    instances: instance::Instances<'a>,
    kernels: Vec<Kernel>,
    dropped: Vec<Dropped>,
}

impl<'a, 'p> Parser<'a, 'p> {
    fn new(
        all: &[Token<'a>],
        files: &Files<'a>,
        target: &'p Target,
        budget: &'p Budget,
        lowering: bool,
    ) -> Self
    where
        'a: 'p,
    {
        let (mut tokens, mut directives) = (Vec::with_capacity(all.len()), Vec::new());
        for &token in all {
            match token.kind {
                // Instances come last, and still need what was enabled around their templates.
                Kind::Directive if is_pragma(&token, "OPENCL EXTENSION", "disable") => {}
                Kind::Directive => directives.push((tokens.len(), token)),
                _ => tokens.push(token),
            }
        }
        Self {
            arena: files.arena,
            options: files.options,
            target,
            budget,
            lowering,
            packs: directives.iter().any(|(_, it)| is_pragma(it, "pack", "")),
            tokens,
            directives,
            next: 0,
            depth: 0,
            in_angles: false,
            out: Vec::new(),
            ahead: Vec::new(),
            program: Vec::new(),
            changed: false,
            scopes: scope::Scopes::default(),
            records: Vec::new(),
            attributes: specifiers::Attributes::default(),
            used_const: false,
            float_conditions: HashSet::new(),
            templates: Vec::new(),
            instances: instance::Instances::default(),
            kernels: Vec::new(),
            dropped: Vec::new(),
        }
    }

    /// Translates C++.
    fn lower(mut self) -> Result<Parsed<'a>> {
        let outcome = self.items().and_then(|()| self.define_instances());
        if self.budget.is_spent() && !matches!(outcome, Err(Error::Limit { .. })) {
            return Err(self.peek().exceeds(limits::TOKENS));
        }
        outcome?;
        self.program.push(self.tokens[self.tokens.len() - 1]);
        Ok(Parsed {
            lowered: self.changed.then_some(self.program),
            kernels: self.kernels,
            dropped: self.dropped,
        })
    }

    fn items(&mut self) -> Result<()> {
        while self.peek().kind != Kind::End {
            match self.starts_template() {
                true => self.template()?,
                false => self.declaration(declaration::Place::File)?,
            }
            self.finish_item();
        }
        // The directives at the end.
        self.skip();
        self.finish_item();
        Ok(())
    }

    /// Reads plain C without writing it, and passes over any declaration that it cannot read.
    fn skim(&mut self) {
        while self.peek().kind != Kind::End {
            let start = self.next;
            if self.declaration(declaration::Place::File).is_err() {
                (self.next, self.depth, self.in_angles) = (start, 0, false);
                self.scopes.take_locals();
                self.pass_item();
            }
            self.out.clear();
        }
    }

    /// Moves the current declaration to the program. Pragmas stay in front of what it needs.
    fn finish_item(&mut self) {
        let is_directive = |it: &&Token<'a>| it.kind == Kind::Directive;
        let leading = self.out.iter().take_while(is_directive).count();
        self.program.extend(self.out.drain(..leading));
        self.program.append(&mut self.ahead);
        self.program.append(&mut self.out);
    }
}

fn is_pragma(directive: &Token<'_>, start: &str, end: &str) -> bool {
    let rest = directive.text.strip_prefix("#pragma ");
    rest.is_some_and(|rest| rest.starts_with(start) && rest.ends_with(end))
}

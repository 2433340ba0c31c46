//! From sources to what a compiler is given.

use std::collections::HashMap;

use bumpalo::Bump;

use crate::files::Files;
use crate::legacy::Legacy;
use crate::log::LineMap;
use crate::output::Output;
use crate::preprocess::{self, Reading};
use crate::syntax::{self, Parsed};
use crate::token::Token;
use crate::{Error, Kernel, Options, Result, Scalar, Source, Target};
use crate::{join, lex, limits, prelude, signature};

/// A program that is ready for a compiler.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prepared {
    /// The source to compile. It includes no file, so with `options` it is a whole cache key.
    pub text: String,
    /// The options to compile it with. Defines are in `text`.
    pub options: String,
    /// The kernels. One that stands under a condition on the compiler's own macros is listed,
    /// though the built program may lack it. One that could not be read is not.
    pub kernels: Vec<Kernel>,
    /// The template instances that were left out because the device lacks their type.
    pub dropped: Vec<Dropped>,
    /// Whether any C++ was lowered.
    pub lowered_cpp: bool,
    /// Whether the code was changed for the compiler's sake, beyond joining and preprocessing it.
    pub rewritten: bool,
    lines: LineMap,
}

/// An explicit instantiation for a type that the device lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dropped {
    /// The name that it would have had.
    pub name: String,
    /// The type.
    pub scalar: Scalar,
}

impl Prepared {
    /// The kernel with this name.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    /// Makes the log of a build of `text` name the user's files and lines, where the compiler
    /// ignored `#line` or named a temporary file. A log that is right already stays as it is.
    pub fn mend_log(&self, log: &str) -> String {
        self.lines.mend(log, &self.text)
    }
}

/// Whether a source shows signs of C++, in one pass over its tokens. Macros are not expanded and
/// includes are not followed; [`prepare`] does both, and makes this test itself.
pub fn uses_cpp(text: &str) -> bool {
    let arena = Bump::new();
    lex::lex(&arena, text, "").is_ok_and(|lexed| syntax::shows_cpp(&lexed.tokens))
}

/// Joins `sources` into one program that `target` can compile.
pub fn prepare(sources: &[Source], options: &Options, target: &Target) -> Result<Prepared> {
    let arena = Bump::new();
    let prelude = prelude::write(options, target)?;
    let mut files = Files::new(&arena, options, &prelude, sources)?;
    let survey = preprocess::survey(&mut files, target)?;
    let mut legacy = Legacy::new(options, target);

    let (budget, logic_budget) = (limits::Budget::new(), limits::Budget::new());
    let (mut outcomes, mut lowered_cpp) = (Vec::new(), false);
    for reading in &survey.readings {
        outcomes.push(
            reading
                .tokens
                .as_ref()
                .map_err(Error::clone)
                .and_then(|tokens| {
                    let mut parsed = syntax::parse(tokens, &files, target, &budget)?;
                    let was_cpp = parsed.lowered.is_some();
                    let plain = parsed.lowered.as_deref().unwrap_or(tokens);
                    legacy.study(plain, was_cpp)?;
                    lowered_cpp |= was_cpp;
                    if legacy.applies {
                        let compared =
                            syntax::compare_floats_with_zero(plain, &files, target, &logic_budget);
                        parsed.lowered = compared.or(parsed.lowered);
                    }
                    Ok(parsed)
                }),
        );
    }
    let good: Vec<&Parsed<'_>> = outcomes.iter().flatten().collect();
    if let (Some(Err(error)), true) = (outcomes.first(), good.is_empty()) {
        return Err(error.clone());
    }

    let lowered = good.iter().any(|parsed| parsed.lowered.is_some());
    let mut kernels = signature::merge(good.iter().flat_map(|parsed| &parsed.kernels));
    if survey.unfinished.is_some() {
        kernels.iter_mut().for_each(|kernel| kernel.params = None);
    }
    let dropped = good.first().map(|parsed| parsed.dropped.clone());

    // The compiler finds a fault in plain C by itself, unless rewriting would hide the fault.
    let hidden_fault = (survey.readings.iter().zip(&outcomes))
        .any(|(reading, outcome)| reading.tokens.is_ok() && outcome.is_err());
    let mut output = Output::new();
    let preamble = legacy.preamble();
    output.generated(&preamble);
    let rewritten = lowered || files.odd_spaces || legacy.rewrites() || !preamble.is_empty();
    let is_unfit = files.odd_spaces
        || survey.needs_expansion
        || legacy.needs_expansion()
        || (survey.pastes_newer_word && legacy.rewrites());
    if lowered || hidden_fault || is_unfit {
        if let Some(at) = survey.unfinished {
            return Err(at.exceeds(limits::READINGS));
        }
        expanded(&survey.readings, &outcomes, &legacy, &mut output);
    } else {
        join::write(&files, &survey.includes, &legacy, &mut output);
    }
    let (text, lines) = output.finish()?;
    Ok(Prepared {
        text,
        options: legacy.compiler_options(),
        kernels,
        dropped: dropped.unwrap_or_default(),
        lowered_cpp,
        rewritten,
        lines,
    })
}

/// Writes each reading's tokens, under the conditions that lead the compiler to it.
fn expanded<'a>(
    readings: &[Reading<'a>],
    outcomes: &[Result<Parsed<'a>>],
    legacy: &Legacy<'_>,
    output: &mut Output,
) {
    let mut bodies: Vec<(Output, Vec<String>)> = Vec::new();
    let mut places = HashMap::new();
    for (reading, outcome) in readings.iter().zip(outcomes) {
        let mut body = Output::detached();
        match (outcome, &reading.tokens) {
            (Err(error), _) | (_, Err(error)) => body.error(&error.to_string()),
            (Ok(parsed), Ok(tokens)) => {
                let tokens: &[Token<'a>] = parsed.lowered.as_ref().unwrap_or(tokens);
                body.tokens(&legacy.rewrite(tokens));
            }
        }
        if readings.len() == 1 {
            return output.append(body);
        }
        let place = *places.entry(body.text().to_owned()).or_insert(bodies.len());
        if place == bodies.len() {
            bodies.push((body, Vec::new()));
        }
        bodies[place].1.push(reading.condition());
        // Writing these out is sure to fail, so no more are made.
        if bodies
            .iter()
            .map(|(body, _)| body.text().len())
            .sum::<usize>()
            > limits::OUTPUT.most
        {
            break;
        }
    }
    for (place, (body, conditions)) in bodies.into_iter().enumerate() {
        let directive = if place == 0 { "#if" } else { "#elif" };
        output.generated(&format!("{directive} {}\n", conditions.join(" || ")));
        output.append(body);
    }
    output.generated("#endif\n");
}

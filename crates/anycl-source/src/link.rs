//! Joins translation units into one, for a driver that has no linker.
//!
//! Each unit is preprocessed alone, so its macros stay its own. What a shared header defines is
//! kept once. A name that is private to a unit, and that another uses differently, is changed.

use std::collections::{BTreeSet, HashMap, HashSet};

use bumpalo::Bump;

use crate::files::Files;
use crate::item::{Item, Name, attribute_finder, is_tag_word, items};
use crate::output::Output;
use crate::preprocess::{self, Reading};
use crate::target::constant_type;
use crate::token::{Kind, Token};
use crate::{Options, Result, Scalar, Source, Target, limits, prelude};

const SINGLE_PRECISION_CONSTANT: &str = "-cl-single-precision-constant";

/// One source for all of `units`, each of which is plain OpenCL C with its own options. Its lines
/// are those of the units. [`prepare`](crate::prepare) it for the compiler, which then reports
/// whatever is defined twice or not at all. A unit's `-cl-single-precision-constant` is applied to
/// its text here. Its other compiler options are left to the caller.
pub fn link(units: &[(Source, Options)], target: &Target) -> Result<Source> {
    let arena = Bump::new();
    let read = units.iter().map(|(source, options)| {
        let mut unit = read(&arena, source, options, target)?;
        if options.has(SINGLE_PRECISION_CONSTANT) {
            for tokens in unit.iter_mut().flat_map(|reading| &mut reading.tokens) {
                *tokens = with_float_constants(&arena, tokens);
            }
        }
        Ok(unit)
    });
    let mut units: Vec<Vec<Reading<'_>>> = read.collect::<Result<_>>()?;
    let public: HashSet<Name<'_>> = (units.iter().flat_map(|unit| all_items(unit)))
        .filter(|item| !item.is_private)
        .flat_map(|item| item.names)
        .collect();

    // The spellings under which earlier units have each private name, and a number for each.
    let mut known: HashMap<Name<'_>, BTreeSet<String>> = HashMap::new();
    // The first unit in which each spelling was renamed. Those that share it share the new name.
    let mut firsts = HashMap::new();
    let mut guards = HashMap::new();
    let mut output = Output::new();
    for (number, unit) in units.iter_mut().enumerate() {
        // Whatever uses a changed name differs from its namesakes too.
        for _ in 0..limits::NESTING.most {
            let own = spellings(unit);
            let clashes = own.iter().filter(|&(name, texts)| {
                let differs = known.get(name).is_some_and(|other| other != texts);
                differs || public.contains(name)
            });
            let mut changes = HashMap::new();
            for (&name, texts) in clashes {
                let first = firsts.entry((name, texts.clone())).or_insert(number);
                changes.insert(name, &*arena.alloc_str(&format!("{}_unit{first}", name.0)));
            }
            if changes.is_empty() {
                known.extend(own);
                break;
            }
            for tokens in unit.iter_mut().flat_map(|reading| &mut reading.tokens) {
                rename(tokens, &changes);
            }
        }
        write(unit, &mut guards, &mut output);
    }
    Source::new("", &output.finish()?.0)
}

/// Whether a unit uses a function or variable that it declares and leaves for another to define.
pub fn needs_linking(source: &Source, options: &Options, target: &Target) -> Result<bool> {
    let arena = Bump::new();
    let readings = read(&arena, source, options, target)?;
    Ok(readings
        .iter()
        .flat_map(|reading| &reading.tokens)
        .any(|tokens| {
            let (declarations, others): (Vec<_>, Vec<_>) =
                items(tokens).partition(|item| item.only_declares);
            let mut missing: HashSet<_> =
                declarations.iter().flat_map(|item| &item.names).collect();
            for name in others.iter().flat_map(|item| &item.names) {
                missing.remove(name);
            }
            let mut words = others.iter().flat_map(|item| item.tokens);
            words.any(|word| missing.contains(&(word.text, false)))
        }))
}

pub(crate) fn read<'a>(
    arena: &'a Bump,
    source: &'a Source,
    options: &'a Options,
    target: &Target,
) -> Result<Vec<Reading<'a>>> {
    let prelude = arena.alloc_str(&prelude::write(options, target)?);
    let mut files = Files::new(arena, options, prelude, std::slice::from_ref(source))?;
    let survey = preprocess::survey(&mut files, target)?;
    match survey.unfinished {
        Some(at) => Err(at.exceeds(limits::READINGS)),
        None => Ok(survey.readings),
    }
}

/// Makes a `float` of each literal and named constant that would be a `double`.
fn with_float_constants<'a>(arena: &'a Bump, tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut out = Vec::with_capacity(tokens.len());
    for &token in tokens {
        let is_hex = token.text.starts_with("0x") || token.text.starts_with("0X");
        let marks: &[char] = if is_hex {
            &['p', 'P']
        } else {
            &['.', 'e', 'E']
        };
        let has_suffix = token.text.ends_with(char::is_alphabetic);
        if token.kind == Kind::Number && token.text.contains(marks) && !has_suffix {
            out.push(token.with(Kind::Number, arena.alloc_str(&format!("{}f", token.text))));
        } else if token.is_word() && constant_type(token.text) == Some(Scalar::Double) {
            let cast = ["(", "(", "float", ")", token.text, ")"];
            out.extend(cast.map(|text| token.beside(text)));
        } else {
            out.push(token);
        }
    }
    out
}

/// Writes each reading under its condition, and each private item under a guard.
fn write(unit: &[Reading<'_>], guards: &mut HashMap<String, usize>, output: &mut Output) {
    for reading in unit {
        if unit.len() > 1 {
            output.generated(&format!("#if {}\n", reading.condition()));
        }
        match &reading.tokens {
            Err(error) => output.error(&error.to_string()),
            Ok(tokens) => {
                for item in items(tokens) {
                    if !item.is_private {
                        output.tokens(item.tokens);
                        continue;
                    }
                    let next = guards.len();
                    let guard = format!(
                        "anycl_item{}",
                        guards.entry(item.spelling()).or_insert(next)
                    );
                    output.generated(&format!("#ifndef {guard}\n#define {guard}\n"));
                    output.tokens(item.tokens);
                    output.generated("#endif\n");
                }
            }
        }
        if unit.len() > 1 {
            output.generated("#endif\n");
        }
    }
}

fn all_items<'t, 'a>(unit: &'t [Reading<'a>]) -> impl Iterator<Item = Item<'t, 'a>> {
    unit.iter()
        .flat_map(|reading| &reading.tokens)
        .flat_map(|tokens| items(tokens))
}

/// For each of a unit's private names, the text of every item that declares it.
fn spellings<'a>(unit: &[Reading<'a>]) -> HashMap<Name<'a>, BTreeSet<String>> {
    let mut found: HashMap<_, BTreeSet<_>> = HashMap::new();
    for item in all_items(unit).filter(|item| item.is_private) {
        for &name in &item.names {
            found.entry(name).or_default().insert(item.spelling());
        }
    }
    found
}

/// Changes every use of these names. A struct's members have names of their own.
fn rename<'a>(tokens: &mut [Token<'a>], changes: &HashMap<Name<'a>, &'a str>) {
    // For each open bracket, whether it holds members.
    let mut open = Vec::new();
    let (mut last, mut before_last) = ("", "");
    let mut in_attribute = attribute_finder();
    for at in 0..tokens.len() {
        let token = tokens[at];
        if in_attribute(&token) {
            tokens[at].text = changes.get(&(token.text, false)).unwrap_or(&token.text);
            continue;
        }
        match token.nesting() {
            1 => open.push(
                token.text == "{"
                    && [last, before_last]
                        .iter()
                        .any(|it| matches!(*it, "struct" | "union")),
            ),
            -1 => drop(open.pop()),
            _ => {}
        }
        let ends_name = tokens
            .get(at + 1)
            .is_some_and(|next| matches!(next.text, ";" | "," | "[" | "__attribute__"));
        let is_member = matches!(last, "." | "->") || (open.last() == Some(&true) && ends_name);
        if let Some(new) = changes
            .get(&(token.text, is_tag_word(last)))
            .filter(|_| !is_member)
        {
            tokens[at].text = new;
        }
        (before_last, last) = (last, token.text);
    }
}

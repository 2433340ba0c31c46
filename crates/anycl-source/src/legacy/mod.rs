//! OpenCL C 1.2 for a 1.1 compiler, and the pragmas that lowered C++ needs.

mod externs;
mod popcount;

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::target::constant_type;
use crate::token::{Kind, Token};
use crate::{Options, Result, Scalar, Target, prelude};

/// The sampler that makes a read the same as one without a sampler.
const SAMPLER: &str = "anycl_sampler";

/// What a program needs, gathered over all its readings.
pub(crate) struct Legacy<'l> {
    options: &'l Options,
    target: &'l Target,
    /// Whether 1.2 is emulated.
    pub applies: bool,
    extensions: BTreeSet<&'static str>,
    /// Constants such as `M_PI`, which a device without doubles lacks.
    double_constants: BTreeSet<String>,
    storage_classes: bool,
    extern_variables: bool,
    samplerless_reads: bool,
    /// Whether some reading calls the built-in function, and whether some declares its own.
    popcount: bool,
    own_popcount: bool,
}

impl<'l> Legacy<'l> {
    pub fn new(options: &'l Options, target: &'l Target) -> Self {
        Self {
            options,
            target,
            applies: target.c_version < (1, 2) && options.c_version.is_none_or(|it| it == (1, 2)),
            extensions: BTreeSet::new(),
            double_constants: BTreeSet::new(),
            storage_classes: false,
            extern_variables: false,
            samplerless_reads: false,
            popcount: false,
            own_popcount: false,
        }
    }

    /// Notes what one reading needs.
    pub fn study(&mut self, tokens: &[Token<'_>], was_cpp: bool) -> Result<()> {
        if self.applies || was_cpp {
            self.study_extensions(tokens, was_cpp);
        }
        if was_cpp && self.target.extension_for(Scalar::Double).is_err() {
            let is_double =
                |it: &&str| it.starts_with("M_") && constant_type(it) == Some(Scalar::Double);
            let words = tokens.iter().map(|token| token.text);
            self.double_constants
                .extend(words.filter(is_double).map(str::to_owned));
        }
        if !self.applies {
            return Ok(());
        }
        let mut depth = 0;
        for (index, token) in tokens.iter().enumerate() {
            depth += token.nesting();
            match token.text {
                "static" if depth > 0 && is_static_variable(tokens, index) => {
                    return Err(token.invalid("a variable in a function cannot be static"));
                }
                "static" | "extern" => self.storage_classes = true,
                _ => {}
            }
        }
        let (calls, declares) = popcount::usage(tokens);
        self.popcount |= calls && !declares;
        self.own_popcount |= declares;
        self.extern_variables |= self.storage_classes && externs::exist(tokens);
        self.samplerless_reads |= !samplerless_commas(tokens).is_empty();
        Ok(())
    }

    fn study_extensions(&mut self, tokens: &[Token<'_>], was_cpp: bool) {
        let of = |scalar| self.target.extension_for(scalar).ok().flatten();
        let printf = ["cl_amd_printf", "cl_arm_printf", "cl_intel_printf"];
        let printf = printf
            .into_iter()
            .find(|it| self.applies && self.target.has(it));
        let (double, half) = (of(Scalar::Double), of(Scalar::Half).filter(|_| was_cpp));
        // Each is wanted until the program enables it itself.
        let mut wanted = [double, half, printf];
        for token in tokens {
            let slot = match (token.kind, mentioned_type(token)) {
                (Kind::Directive, _) if token.text.ends_with("enable") => {
                    wanted = wanted.map(|it| it.filter(|name| !token.text.contains(name)));
                    continue;
                }
                (_, Some(Scalar::Double)) => 0,
                (_, Some(Scalar::Half)) => 1,
                _ if token.text == "printf" => 2,
                _ => continue,
            };
            self.extensions.extend(wanted[slot].take());
        }
        // In 1.2, a literal such as 0.1 is a double wherever the device has them.
        if self.applies && self.options.c_version.is_some() {
            self.extensions.extend(wanted[0]);
        }
    }

    /// Whether any token is changed.
    pub fn rewrites(&self) -> bool {
        self.storage_classes || self.popcount || self.samplerless_reads
    }

    /// Whether the changes go beyond [`replacement`](Self::replacement) in the written text.
    pub fn needs_expansion(&self) -> bool {
        self.extern_variables || self.samplerless_reads || (self.popcount && self.own_popcount)
    }

    /// What a word becomes, wherever it stands.
    pub fn replacement(&self, word: &str) -> Option<&'static str> {
        match word {
            "popcount" => self.popcount.then_some(popcount::NAME),
            _ if may_replace(word) => self.storage_classes.then_some(""),
            _ => None,
        }
    }

    /// One reading's tokens, changed for the compiler.
    pub fn rewrite<'t, 'a>(&self, tokens: &'t [Token<'a>]) -> Cow<'t, [Token<'a>]> {
        if !self.rewrites() {
            return Cow::Borrowed(tokens);
        }
        let tokens = externs::resolve(tokens);
        let own_popcount = popcount::usage(&tokens).1;
        let mut commas = samplerless_commas(&tokens).into_iter().peekable();
        let mut out = Vec::with_capacity(tokens.len());
        for (index, &token) in tokens.iter().enumerate() {
            match self.replacement(token.text) {
                Some("") => {}
                Some(word) if !own_popcount => out.push(token.with(Kind::Word, word)),
                _ => out.push(token),
            }
            if commas.next_if_eq(&index).is_some() {
                out.extend([token.beside(SAMPLER), token]);
            }
        }
        Cow::Owned(out)
    }

    /// What goes before the program.
    pub fn preamble(&self) -> String {
        let mut text: String = self
            .extensions
            .iter()
            .copied()
            .map(prelude::enable)
            .collect();
        if self.applies && self.options.c_version.is_some() {
            for name in ["CL_VERSION_1_2", "__OPENCL_C_VERSION__"] {
                text += &format!("#undef {name}\n#define {name} 120\n");
            }
        }
        for name in &self.double_constants {
            text += &format!("#undef {name}\n#define {name} {name}_F\n");
        }
        if self.popcount {
            text += &popcount::definitions(self.target);
        }
        if self.samplerless_reads {
            let flags = "CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST";
            text += &format!("const sampler_t {SAMPLER} = {flags};\n");
        }
        text
    }

    /// The options that are left for the compiler.
    pub fn compiler_options(&self) -> String {
        let version = self.options.c_version.filter(|_| !self.applies);
        let version = version.map(|(major, minor)| format!("-cl-std=CL{major}.{minor}"));
        let known = |it: &&str| self.target.c_version >= (1, 2) || *it != "-cl-kernel-arg-info";
        let other = self.options.other.iter().map(String::as_str).filter(known);
        let all: Vec<&str> = version.as_deref().into_iter().chain(other).collect();
        all.join(" ")
    }
}

/// Whether a word is one that may be changed wherever it stands. Without `static`, an `inline`
/// function would have no definition to link to.
pub(crate) fn may_replace(word: &str) -> bool {
    matches!(
        word,
        "popcount" | "static" | "extern" | "inline" | "__inline" | "__inline__"
    )
}

/// The number type in a word such as `double4`, `convert_half_rte` or `DBL_MAX`.
fn mentioned_type(token: &Token<'_>) -> Option<Scalar> {
    let word = token.is_word().then_some(token.text)?;
    let converted = (word.strip_prefix("convert_").or(word.strip_prefix("as_")))
        .and_then(|rest| rest.split('_').next());
    let named = Scalar::with_lanes(converted.unwrap_or(word));
    named
        .map(|(scalar, _)| scalar)
        .or_else(|| constant_type(word))
}

/// Whether the `static` at `index`, inside brackets, would keep a variable between calls.
fn is_static_variable(tokens: &[Token<'_>], index: usize) -> bool {
    let is_word = |token: &&Token<'_>| token.is_word();
    let before = tokens[..index].iter().rev().take(8).take_while(is_word);
    let mut words = before.chain(tokens[index..].iter().take(8).take_while(is_word));
    tokens[index - 1].text != "[" && !words.any(|it| matches!(it.text, "constant" | "__constant"))
}

/// The index of the comma in each read of an image that has only two arguments, in order.
fn samplerless_commas(tokens: &[Token<'_>]) -> Vec<usize> {
    // For each open bracket: whether it is a read's, its commas, and the last of them.
    let mut open: Vec<(bool, usize, usize)> = Vec::new();
    let (mut found, mut last) = (Vec::new(), "");
    for (index, token) in tokens.iter().enumerate() {
        match (token.nesting(), open.last_mut()) {
            (1, _) => {
                let suffix = last.strip_prefix("read_image");
                let is_read = !open.is_empty() && matches!(suffix, Some("f" | "i" | "ui" | "h"));
                open.push((is_read, 0, 0));
            }
            (-1, _) => {
                if let Some((true, 1, comma)) = open.pop() {
                    found.push(comma);
                }
            }
            (_, Some((_, commas, at))) if token.text == "," => {
                (*commas, *at) = (*commas + 1, index)
            }
            _ => {}
        }
        last = token.text;
    }
    found.sort_unstable();
    found
}

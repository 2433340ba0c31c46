//! Splits preprocessed OpenCL C into its declarations, by brackets alone.

use crate::token::{Kind, Token};

/// A name at file scope, and whether it is the tag of a struct, union or enum.
pub(crate) type Name<'a> = (&'a str, bool);

/// A declaration, a function or a directive.
pub(crate) struct Item<'t, 'a> {
    pub tokens: &'t [Token<'a>],
    /// What it declares.
    pub names: Vec<Name<'a>>,
    /// Whether those are the unit's own: types, and what is `static` or `inline`.
    pub is_private: bool,
    /// Whether it is a prototype, or `extern` with no value.
    pub only_declares: bool,
}

impl<'t, 'a> Item<'t, 'a> {
    fn new(tokens: &'t [Token<'a>]) -> Self {
        let (mut names, mut types, mut outer) = (Vec::new(), Vec::new(), Vec::new());
        let (mut is_function, mut has_value, mut in_value) = (false, false, false);
        let mut open: Vec<&str> = Vec::new();
        // Attributes may stand between any two words.
        let mut in_attribute = attribute_finder();
        let words: Vec<_> = tokens.iter().filter(|token| !in_attribute(token)).collect();
        for (at, token) in words.iter().enumerate() {
            let text = |at: Option<usize>| Some(words.get(at?)?.text);
            let (before, after) = (text(at.checked_sub(1)), text(Some(at + 1)));
            let is_tag = before.is_some_and(is_tag_word);
            let in_body = is_function && !open.is_empty();
            match (token.nesting(), after) {
                (1, _) => {
                    let is_enum = before == Some("enum") || text(at.checked_sub(2)) == Some("enum");
                    open.push(if is_enum && token.text == "{" {
                        "enum"
                    } else {
                        token.text
                    });
                    has_value |= is_function && token.text == "{";
                }
                (-1, _) => drop(open.pop()),
                _ if in_body => {}
                _ if open.is_empty() && matches!(token.text, "=" | ",") => {
                    in_value = token.text == "=";
                    has_value |= in_value;
                }
                _ if !token.is_word() || in_value || is_tag_word(token.text) => {}
                (_, Some("{")) if is_tag => types.push((token.text, true)),
                _ if open.last() == Some(&"enum") && matches!(before, Some("{" | ",")) => {
                    types.push((token.text, false));
                }
                _ if !open.is_empty() || is_tag => {}
                (_, Some("(" | "=" | "[" | "," | ";")) => {
                    is_function |= after == Some("(");
                    names.push((token.text, false));
                }
                _ => outer.push(token.text),
            }
        }
        let has = |words: &[&str]| outer.iter().any(|word| words.contains(word));
        let is_private = match names[..] {
            [] => !types.is_empty(),
            _ if has(&["kernel", "__kernel", "extern"]) => false,
            _ => {
                has(&["typedef", "static", "inline", "__inline", "__inline__"])
                    || (!is_function && has(&["sampler_t"]))
            }
        };
        names.extend(types);
        Self {
            tokens,
            only_declares: !has_value && !has(&["typedef"]) && (is_function || has(&["extern"])),
            names,
            is_private,
        }
    }

    pub fn spelling(&self) -> String {
        self.tokens
            .iter()
            .flat_map(|token| [token.text, " "])
            .collect()
    }
}

pub(crate) fn is_tag_word(word: &str) -> bool {
    matches!(word, "struct" | "union" | "enum")
}

/// Tells, for each token in turn, whether it is part of an attribute.
pub(crate) fn attribute_finder() -> impl FnMut(&Token<'_>) -> bool {
    // The depth inside an attribute, while in one.
    let mut inside: Option<isize> = None;
    move |token| {
        let is_part = inside.is_some() || token.text == "__attribute__";
        inside = match inside {
            None => is_part.then_some(0),
            Some(depth) => Some(depth + token.nesting()).filter(|&depth| depth > 0),
        };
        is_part
    }
}

pub(crate) fn items<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = Item<'t, 'a>> {
    // Whether a parameter list has been seen, and whether a value has begun.
    let (mut depth, mut last, mut has_list, mut has_value) = (0, "", false, false);
    let ends_item = move |token: &Token<'a>| {
        has_list |= depth == 0 && token.text == "(" && last != "__attribute__";
        has_value |= depth == 0 && token.text == "=";
        depth += token.nesting();
        last = token.text;
        let ends = depth == 0
            && (last == ";"
                || (last == "}" && has_list && !has_value)
                || token.kind == Kind::Directive);
        (has_list, has_value) = (has_list && !ends, has_value && !ends);
        ends
    };
    tokens.split_inclusive(ends_item).map(Item::new)
}

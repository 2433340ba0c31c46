//! What each kernel can observe of the way in which it is launched.

use std::collections::HashMap;

use bumpalo::Bump;

use crate::item::{Item, items};
use crate::link::read;
use crate::token::Token;
use crate::{Options, Result, Source, Target};

/// The words by which a kernel, or anything that it refers to, depends on its launch. Every kernel
/// may ask for its global id without showing here.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dependence {
    /// A word that depends on which work-items form a group, such as `barrier`.
    pub on_groups: Option<String>,
    /// A word that would tell one part of a launch from the whole, such as `get_global_size`.
    pub on_range: Option<String>,
}

impl Dependence {
    fn of_word(word: &str) -> Self {
        let has = |parts: &[&str]| parts.iter().any(|part| word.contains(part));
        // Assembly and a compiler's own functions can read anything.
        let on_both = matches!(word.trim_matches('_'), "asm" | "enqueue_kernel")
            || matches!(word, "get_group_id" | "get_num_groups")
            || (word.starts_with("__") && has(&["builtin_", "spirv_", "nvvm_", "ockl_"]));
        let on_groups = matches!(word, "local" | "__local" | "barrier" | "wait_group_events")
            || word.starts_with("get_local_")
            || has(&["work_group", "sub_group", "subgroup"]) && word != "work_group_size_hint";
        let on_range = matches!(
            word,
            "get_global_size" | "get_global_offset" | "get_global_linear_id"
        );
        Self {
            on_groups: (on_both || on_groups).then(|| word.to_owned()),
            on_range: (on_both || on_range).then(|| word.to_owned()),
        }
    }

    /// Adds what `other` depends on, and tells whether that was news.
    fn add(&mut self, other: &Self) -> bool {
        let mut grew = false;
        for (own, other) in [
            (&mut self.on_groups, &other.on_groups),
            (&mut self.on_range, &other.on_range),
        ] {
            if own.is_none() && other.is_some() {
                (*own, grew) = (other.clone(), true);
            }
        }
        grew
    }
}

/// The dependence of every kernel, and of every other name at file scope, in the text of a
/// [`Prepared`](crate::Prepared) program. It errs on the side of finding one: any mention counts,
/// under any condition on the compiler's own macros.
pub fn dependences(
    text: &str,
    options: &Options,
    target: &Target,
) -> Result<HashMap<String, Dependence>> {
    let (arena, source) = (Bump::new(), Source::new("", text)?);
    let readings = read(&arena, &source, options, target)?;
    let all = readings.iter().flat_map(|reading| &reading.tokens);
    let all: Vec<Item<'_, '_>> = all.flat_map(|tokens| items(tokens)).collect();

    // For each word, the numbers of the items that mention it.
    let mut users: HashMap<&str, Vec<usize>> = HashMap::new();
    for (number, item) in all.iter().enumerate() {
        for token in item.tokens.iter().filter(|token| token.is_word()) {
            users.entry(token.text).or_default().push(number);
        }
    }
    // An item is read again only when it depends on something new, so the time stays linear.
    let mut of_items = vec![Dependence::default(); all.len()];
    let mut found: HashMap<&str, Dependence> = HashMap::new();
    // What an item with no readable name depends on, any kernel may.
    let mut everywhere = Dependence::default();
    let mut news: Vec<_> = (users.keys().map(|&word| (word, Dependence::of_word(word))))
        .filter(|(_, dependence)| *dependence != Dependence::default())
        .collect();
    // This makes the choice among several words the same on every run.
    news.sort_unstable_by_key(|(word, _)| *word);
    while let Some((word, dependence)) = news.pop() {
        let grown = (users[word].iter()).filter(|&&number| of_items[number].add(&dependence));
        for item in grown.map(|&number| &all[number]) {
            if item.names.is_empty() || has_bracketed_name(item.tokens) {
                everywhere.add(&dependence);
            }
            for &(name, _) in &item.names {
                if found.entry(name).or_default().add(&dependence) {
                    news.push((name, dependence.clone()));
                }
            }
        }
    }
    let names = all.iter().flat_map(|item| &item.names);
    let with_dependence = |&(name, _): &(&str, bool)| {
        let mut dependence = found.get(name).cloned().unwrap_or_default();
        dependence.add(&everywhere);
        (name.to_owned(), dependence)
    };
    Ok(names.map(with_dependence).collect())
}

/// Whether an item starts like `int (f)(void)` or `typedef float (*row)[4]`.
fn has_bracketed_name(tokens: &[Token<'_>]) -> bool {
    let mut head = tokens
        .windows(2)
        .take_while(|it| !matches!(it[0].text, "{" | "="));
    let mut depth = 0;
    head.any(|pair| {
        depth += pair[0].nesting();
        depth == 0 && pair[0].text == ")" && pair[1].nesting() == 1 && pair[1].text != "{"
    })
}

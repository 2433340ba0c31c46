//! Gathers a kernel's scalar arguments in one struct. Some drivers spend a tenth of a microsecond on
//! each argument of each launch, which is most of the cost of a small layer.

use crate::Source;

/// Fewer scalars than this are not worth it.
const FEWEST_SCALARS: usize = 12;

impl Source {
    /// The most pointers and images of a kernel whose scalars are gathered.
    pub const MOST_POINTERS: usize = 15;

    /// The same kernel, which takes its pointers and images, and then a struct of all its other arguments, each
    /// in their order. `None` if it has few, or if it declares any through a macro with parameters.
    pub fn with_gathered_scalars(&self) -> Option<Self> {
        let text = &self.text;
        let kernel = text.rfind("__kernel ")?;
        let start =
            kernel + text[kernel..].find(&format!("{}(", self.entry))? + self.entry.len() + 1;
        let end = start + text[start..].find(')')?;
        let body = end + text[end..].find('{')? + 1;
        let signature = self
            .expanded(&text[start..end])
            .filter(|it| !it.contains(['(', '#', '/']))?;
        let (pointers, scalars): (Vec<_>, Vec<_>) = signature
            .split(',')
            .map(str::trim)
            .partition(|it| it.contains('*') || it.contains("_only "));
        if scalars.len() < FEWEST_SCALARS || pointers.len() > Self::MOST_POINTERS {
            return None;
        }
        let fields = String::from_iter(
            scalars
                .iter()
                .map(|it| format!(" {};", it.trim_start_matches("const "))),
        );
        let copy = |it: &&str| Some(format!(" {it} = scalars.{};", it.rsplit(' ').next()?));
        let copies: String = scalars.iter().map(copy).collect::<Option<_>>()?;
        let (before, head, pointers, rest) = (
            &text[..kernel],
            &text[kernel..start],
            pointers.join(", "),
            &text[body..],
        );
        let text = format!(
            "{before}typedef struct {{{fields} }} scalars_t;\n{head}{pointers}, const scalars_t scalars) {{\n {copies}{rest}"
        );
        Some(Self {
            text,
            ..self.clone()
        })
    }

    /// A list of arguments with each of the macros in it replaced by its text.
    fn expanded(&self, list: &str) -> Option<String> {
        let words = list.split_inclusive([',', ' ', '\n']).map(|piece| {
            let word = piece.trim_end_matches([',', ' ', '\n']);
            if !word.ends_with("_ARGUMENTS") {
                return Some(piece.to_owned());
            }
            let (_, definition) = self.text.split_once(&format!("#define {word} "))?;
            let end = definition
                .match_indices('\n')
                .find(|&(at, _)| !definition[..at].ends_with('\\'))?
                .0;
            Some(self.expanded(&definition[..end].replace("\\\n", " "))? + &piece[word.len()..])
        });
        words.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gathered(text: &str) -> Option<String> {
        let source = Source {
            text: text.into(),
            entry: "f",
            ptx: None,
        };
        Some(source.with_gathered_scalars()?.text)
    }

    #[test]
    fn scalars_keep_their_order_and_their_names() {
        let more = String::from_iter((0..11).map(|at| format!(", int x{at}")));
        let text = format!(
            "#define MY_ARGUMENTS const uint n, \\\n  __global float *p\n__kernel void f(MY_ARGUMENTS{more}) {{ *p = n; }}"
        );
        let text = gathered(&text).unwrap();
        assert!(
            text.contains("typedef struct { uint n; int x0; int x1;"),
            "{text}"
        );
        assert!(text.contains("f(__global float *p, const scalars_t scalars) {\n  const uint n = scalars.n; int x0 = scalars.x0;"));
        assert_eq!(
            gathered(&format!("__kernel void f(VECTOR(x){more}{more}) {{}}")),
            None
        );
        assert_eq!(
            gathered("__kernel void f(int n, __global float *p) {}"),
            None
        );
    }
}

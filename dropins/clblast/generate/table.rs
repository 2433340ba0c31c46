//! Reads `routines.txt`, whose head describes it.

/// One row.
pub struct Routine {
    pub name: &'static str,
    /// The function in `src/routines` that does the work.
    pub work: String,
    pub clblast: Variants,
    pub clblas: Variants,
    pub parameters: Vec<Parameter>,
}

/// The types in which one library has a routine.
#[derive(Clone, Copy)]
pub struct Variants {
    pub letters: &'static str,
    pub style: &'static str,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: &'static str,
    /// Empty for a bare word.
    pub kind: &'static str,
}

pub fn read(table: &'static str) -> Vec<Routine> {
    let is_row = |line: &&str| !line.is_empty() && !line.starts_with('#');
    table.lines().filter(is_row).map(row).collect()
}

fn row(line: &'static str) -> Routine {
    let split = |word: &'static str, at| word.split_once(at).unwrap_or((word, ""));
    let words = Vec::from_iter(line.split_whitespace());
    let [clblast, clblas] = [words[1], words[2]].map(|word| {
        let (letters, style) = split(word.trim_start_matches('-'), '/');
        Variants { letters, style }
    });
    let parameter = |word: &&'static str| {
        let (name, kind) = split(word, ':');
        Parameter { name, kind }
    };
    let (name, work) = split(words[0], '=');
    let snake_case = |letter: char| match letter.is_uppercase() {
        true => format!("_{}", letter.to_lowercase()),
        false => letter.to_string(),
    };
    Routine {
        name,
        work: match work {
            "" => name.chars().map(snake_case).collect(),
            other => other.to_owned(),
        },
        clblast,
        clblas,
        parameters: words[3..].iter().map(parameter).collect(),
    }
}

impl Variants {
    /// What stands before the routine's name in C.
    pub fn prefix(self, letter: char) -> String {
        match (self.style, letter) {
            ("i", _) => format!("i{letter}"),
            ("norm", 'C') => "Sc".into(),
            ("norm", 'Z') => "Dz".into(),
            ("real", 'C') => "Cs".into(),
            ("real", 'Z') => "Zd".into(),
            _ => letter.into(),
        }
    }
}

//! The text of one cell.

use std::borrow::Cow;

use anycl::Complex;
use anyhow::{Result, bail, ensure};

use super::Place;
use crate::files::range;

/// How spreadsheets and R mark a missing value. `#N/A` and its relatives are known by their `#`.
const MISSING: [&str; 4] = ["na", "n/a", "null", "none"];
/// The most characters of a cell that a message shows.
const SHOWN: usize = 40;

/// The parser leaves the quotes on a cell that has a space in front.
pub(super) fn trim(cell: &str) -> &str {
    cell.trim().trim_matches('"').trim()
}

/// Whether a row holds only words, none of which could be a number or stand for a missing one.
pub(super) fn is_heading(cells: &[&str]) -> bool {
    let is_word = |cell: &&str| {
        let first = cell.chars().find(|c| c.is_alphanumeric());
        let is_error = cell.starts_with('#') && !cell.contains(char::is_lowercase);
        first.is_none_or(char::is_alphabetic)
            && !is_error
            && cell.parse::<f64>().is_err()
            && !(cell.starts_with('(') && cell.ends_with("j)"))
            && !MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
    };
    cells.iter().all(is_word)
        && cells
            .iter()
            .any(|cell| cell.contains(char::is_alphabetic) || cell.contains('\u{fffd}'))
}

/// The cell's value, and whether it is written as a complex number.
pub(super) fn number(
    cell: &str,
    place: Place,
    marks: &mut DecimalMarks,
) -> Result<(Complex<f64>, bool)> {
    ensure!(!cell.is_empty(), "the cell is empty");
    let is_grouped = marks.separator.is_some_and(|it| cell.contains(it));
    if let Some(value) = is_grouped
        .then(|| marks.read_grouped(cell, place))
        .flatten()
    {
        return Ok((value.into(), false));
    }
    let text = match cell.contains([',', '\u{2212}']) {
        true => Cow::from(cell.replace(',', ".").replace('\u{2212}', "-")),
        false => Cow::from(cell),
    };
    if let Ok(value) = text.parse::<f64>() {
        range::check_text(&text, value, value, "f64")?;
        marks.see(cell, place);
        return Ok((value.into(), false));
    }
    if let Some([re, im]) = complex_parts(&text)
        && let (Ok(x), Ok(y)) = (re.parse(), im.parse())
    {
        range::check_text(re, x, x, "f64")?;
        range::check_text(im, y, y, "f64")?;
        return Ok((Complex::new(x, y), true));
    }
    if let Some(value) = marks.read_grouped(cell, place) {
        return Ok((value.into(), false));
    }
    let bare = text.replace(['.', '\'', ' ', '\u{a0}', '\u{202f}'], "");
    let hint = match bare.parse::<f64>() {
        Ok(_) => "; save numbers without thousands separators",
        Err(_) => "",
    };
    let shown = String::from_iter(cell.chars().take(SHOWN));
    bail!("{shown:?} is not a number{hint}")
}

/// Reads a number whose thousands are separated, as in `1,234.5`, `1.234.567` or `1'234`. It also
/// gives the decimal mark that the number has, or that its separator implies.
fn grouped(cell: &str) -> Option<(f64, Option<char>)> {
    let digits = cell.strip_prefix(['+', '-', '\u{2212}']).unwrap_or(cell);
    let separator = digits.chars().find(|c| !c.is_ascii_digit())?;
    let mark = match separator {
        ',' => Some('.'),
        '.' => Some(','),
        '\'' | '\u{2019}' | '\u{a0}' | '\u{202f}' => digits.chars().find(|c| ".,".contains(*c)),
        _ => return None,
    };
    let (whole, fraction) = (mark.and_then(|mark| digits.split_once(mark))).unwrap_or((digits, ""));
    let mut groups = whole.split(separator);
    let is_sound = groups.next().is_some_and(is_first_group)
        && groups.all(is_later_group)
        && fraction.bytes().all(|byte| byte.is_ascii_digit());
    let minus = if cell.starts_with(['-', '\u{2212}']) {
        "-"
    } else {
        ""
    };
    let plain = format!("{minus}{}.{fraction}", whole.replace(separator, ""));
    let value = plain.parse().ok().filter(|value: &f64| value.is_finite())?;
    is_sound.then_some((value, mark))
}

/// Whether these digits could stand in front of the first thousands separator.
fn is_first_group(digits: &str) -> bool {
    (1..=3).contains(&digits.len()) && !digits.starts_with('0')
}

/// Whether this text could follow a thousands separator.
fn is_later_group(text: &str) -> bool {
    text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Splits NumPy's `(1+2j)` and `2j`, or a spreadsheet's `1+2i`.
fn complex_parts(text: &str) -> Option<[&str; 2]> {
    let inner = text.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
    let text = inner.unwrap_or(text).strip_suffix(['j', 'i'])?;
    let mut signs = text.match_indices(['+', '-']).map(|(at, _)| at);
    Some(
        match signs.find(|&at| at > 0 && !text[..at].ends_with(['e', 'E'])) {
            Some(at) => [&text[..at], text[at..].trim_start_matches('+')],
            None => ["0", text],
        },
    )
}

/// Collects the evidence on whether points and commas are decimal marks or separate thousands.
pub(super) struct DecimalMarks {
    delimiter: u8,
    point: Mark,
    comma: Mark,
    any_unmarked: bool,
    /// The point or the comma, once a number has shown that it separates thousands.
    pub separator: Option<char>,
}

#[derive(Default)]
struct Mark {
    /// The first cell that has or implies this mark.
    first: Option<(Place, String)>,
    /// Whether it stood anywhere that a thousands separator could not.
    is_decimal: bool,
}

impl DecimalMarks {
    pub fn new(delimiter: u8, separator: Option<char>) -> Self {
        Self {
            delimiter,
            point: Mark::default(),
            comma: Mark::default(),
            any_unmarked: false,
            separator,
        }
    }

    fn see(&mut self, cell: &str, place: Place) {
        let (mark, (whole, fraction)) = match (cell.split_once('.'), cell.split_once(',')) {
            (Some(parts), _) => (&mut self.point, parts),
            (_, Some(parts)) => (&mut self.comma, parts),
            _ => return self.any_unmarked = true,
        };
        mark.first.get_or_insert_with(|| (place, cell.to_owned()));
        mark.is_decimal = mark.is_decimal || {
            let whole = whole.trim_start_matches(['+', '-', '\u{2212}']);
            !(is_first_group(whole) && is_later_group(fraction))
        };
    }

    /// Reads a number with thousands separators, which leave no doubt about its decimal mark.
    fn read_grouped(&mut self, cell: &str, place: Place) -> Option<f64> {
        let (value, mark) = grouped(cell)?;
        let (mark, other) = match mark {
            Some('.') => (&mut self.point, ','),
            Some(_) => (&mut self.comma, '.'),
            None => {
                self.any_unmarked = true;
                return Some(value);
            }
        };
        mark.first.get_or_insert_with(|| (place, cell.to_owned()));
        mark.is_decimal = true;
        self.separator = self.separator.or(cell.contains(other).then_some(other));
        Some(value)
    }

    /// Fails if a number could have been meant a thousand times as large as it was read.
    pub fn check(&self) -> Result<()> {
        // Spreadsheets write semicolons in the countries that have a decimal comma.
        let expects_commas = self.delimiter == b';';
        let doubtful = match (&self.point.first, &self.comma.first) {
            (Some((place, point)), Some((other, comma))) => bail!(
                "{place} has {point} but {other} has {comma}; \
                 save numbers with one decimal mark and without thousands separators"
            ),
            (Some(first), _) if expects_commas && self.any_unmarked && !self.point.is_decimal => {
                first
            }
            (_, Some(first)) if !expects_commas && !self.comma.is_decimal => first,
            _ => return Ok(()),
        };
        let (place, cell) = doubtful;
        bail!(
            "{place}: {cell} may have a decimal mark or a thousands separator; \
             write it as {cell}0 or as {}",
            cell.replace(['.', ','], "")
        )
    }
}

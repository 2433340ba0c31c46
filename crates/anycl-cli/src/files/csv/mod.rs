//! Tables of numbers in text, as spreadsheets and `numpy.savetxt` write them.

mod cell;
mod write;

use std::fmt;
use std::ops::Range;

use anycl::Complex;
use anyhow::{Context, Result, bail, ensure};

use crate::progress;
use cell::DecimalMarks;
pub(super) use write::write;

/// A row-major matrix.
#[derive(Debug, Default)]
pub(super) struct Table {
    pub rows: usize,
    pub cols: usize,
    /// Two for each element if the table is complex.
    pub numbers: Vec<f64>,
    pub is_complex: bool,
    /// The last line of the titles and column names above the numbers, if there are any.
    pub last_heading: Option<usize>,
}

/// A cell's line and column, which both count from 1 as in a spreadsheet.
#[derive(Clone, Copy)]
struct Place(usize, usize);

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.0, self.1)
    }
}

/// A line, and its columns from the first that is filled to the last.
struct Span {
    line: usize,
    columns: Range<usize>,
}

pub(super) fn parse(text: &str) -> Result<Table> {
    let (text, delimiter) = prepare(text);
    read(&text, delimiter, None)
}

/// `separator` is the point or the comma, if it is known to separate thousands.
fn read(text: &str, delimiter: u8, separator: Option<char>) -> Result<Table> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let (mut table, mut marks) = (Table::default(), DecimalMarks::new(delimiter, separator));
    let (mut record, mut heading, mut first) = (csv::StringRecord::new(), None, None);
    let mut numbered = ColumnNumbers::default();
    while reader.read_record(&mut record)? {
        let line = reader.position().line() as usize - 1;
        let mut cells = Vec::from_iter(record.iter().map(cell::trim));
        if delimiter == b' ' {
            cells.retain(|cell| !cell.is_empty());
        }
        let is_filled = |cell: &&str| !cell.is_empty();
        let (Some(start), Some(last)) = (
            cells.iter().position(is_filled),
            cells.iter().rposition(is_filled),
        ) else {
            continue;
        };
        let columns = start..last + 1;
        let (cells, span) = (&cells[columns.clone()], Span { line, columns });
        if first.is_none() && cell::is_heading(cells) {
            table.last_heading = Some(line);
            heading = Some(span).filter(|_| delimiter != b' ');
            continue;
        }
        for (column, cell) in (start + 1..).zip(cells) {
            let place = Place(line, column);
            table.push(cell::number(cell, place, &mut marks).context(place)?);
        }
        if marks.separator != separator {
            // A number such as 1,234.5 has settled what an earlier 1,000 means.
            return read(text, delimiter, marks.separator);
        }
        numbered.see(table.rows, cells);
        match &first {
            None => {
                (heading.iter()).try_for_each(|heading| check_heading(heading, &span))?;
                (table.cols, first) = (cells.len(), Some(span));
            }
            Some(first) => check_same_columns(first, &span)?,
        }
        table.rows += 1;
        if table.rows % 1024 == 0 {
            progress::fraction(reader.position().byte() as usize, text.len());
        }
    }
    let first = first.context("the file holds no numbers")?;
    marks.check()?;
    ensure!(
        heading.is_some() || table.rows == 1 || !numbered.is_likely,
        "line {} may be the column numbers that pandas writes; \
         if so, delete it, and if it is data, write its 0 as 0.0",
        first.line
    );
    Ok(table)
}

/// Gives every line the same end, empties the comments, and finds the delimiter.
fn prepare(text: &str) -> (String, u8) {
    let (mut clean, mut stated) = (String::with_capacity(text.len() + 1), None);
    let lines = text.lines().flat_map(|line| line.split('\r'));
    for (index, line) in lines.enumerate() {
        match line.trim_matches([' ', '\x1a']).as_bytes() {
            // Excel takes the delimiter from such a line.
            [b's', b'e', b'p', b'=', delimiter] if index == 0 => stated = Some(*delimiter),
            // NumPy's comments have a space, which a spreadsheet's `#N/A` lacks.
            [] | [b'#'] | [b'#', b' ', ..] => {}
            _ => clean.push_str(line),
        }
        clean.push('\n');
    }
    // Headings may hold any character, so the last row of numbers decides. A comma comes last,
    // because beside another delimiter it is a decimal mark.
    let mut rows = clean.lines().rev();
    let row = rows.find(|line| line.contains(char::is_alphanumeric));
    let row = row.unwrap_or_default().trim_matches(' ');
    let found = (*b";\t, ")
        .into_iter()
        .find(|&x| row.as_bytes().contains(&x));
    // A last row of one cell may have been cut short, so commas above it are not decimal marks.
    (clean, stated.or(found).unwrap_or(b','))
}

fn check_heading(heading: &Span, first: &Span) -> Result<()> {
    let (names, numbers) = (&heading.columns, &first.columns);
    ensure!(
        names.start <= numbers.start,
        "column {} has no name in line {}, so it may hold row numbers; name it or delete it",
        numbers.start + 1,
        heading.line
    );
    ensure!(
        names.end <= numbers.end,
        "{}: the cell is empty, though its column has a name",
        Place(first.line, numbers.end + 1)
    );
    Ok(())
}

fn check_same_columns(first: &Span, row: &Span) -> Result<()> {
    for (short, long) in [(row, first), (first, row)] {
        if let Some(column) = (long.columns.clone()).find(|at| !short.columns.contains(at)) {
            let hint = match (&short.columns, &long.columns) == (&(0..1), &(0..2)) {
                true => "; if this is one column with decimal commas, add the first line `sep=;`",
                false => "",
            };
            bail!(
                "{}: the cell is empty, though line {} has a number there{hint}",
                Place(short.line, column + 1),
                long.line
            );
        }
    }
    Ok(())
}

/// Notices a first row of 0, 1, 2 and so on above rows whose numbers all have a decimal point.
#[derive(Default)]
struct ColumnNumbers {
    is_likely: bool,
}

impl ColumnNumbers {
    fn see(&mut self, row: usize, cells: &[&str]) {
        let counts = |(column, cell): (usize, &&str)| *cell == column.to_string();
        self.is_likely = match row {
            0 => cells.len() > 1 && cells.iter().enumerate().all(counts),
            _ => self.is_likely && cells.iter().all(|cell| cell.contains(['.', 'e'])),
        };
    }
}

impl Table {
    fn push(&mut self, (value, is_complex): (Complex<f64>, bool)) {
        if is_complex && !self.is_complex {
            self.numbers = self.numbers.iter().flat_map(|&re| [re, 0.0]).collect();
            self.is_complex = true;
        }
        self.numbers.push(value.re);
        self.numbers.extend(self.is_complex.then_some(value.im));
    }
}

#[cfg(test)]
mod tests;

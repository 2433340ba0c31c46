//! `--top` and `--labels`.

use std::path::Path;

use anycl::Array;
use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::files::{self, npy};

/// The names of the classes, in order.
pub struct Labels {
    file: String,
    names: Vec<String>,
}

impl Labels {
    /// Empty lines are skipped. If one stood for a class, the count shows that later.
    pub fn read(path: &Path) -> Result<Self> {
        let file = path.display().to_string();
        let text = files::read_text_file(path).context(file.clone())?;
        // Old editors end a file with Ctrl-Z.
        let lines = text.trim_end_matches('\x1a').split(['\r', '\n']);
        let names = lines.map(str::trim).filter(|name| !name.is_empty());
        let names = names.map(String::from).collect();
        Ok(Self { file, names })
    }
}

#[derive(Serialize)]
pub struct Class {
    pub class: usize,
    pub label: Option<String>,
    pub value: f64,
}

/// The `count` largest values in each row of `scores`. A row runs along the last axis whose size
/// is not 1, and never along the batch.
pub fn top(scores: &Array, count: usize, labels: Option<&Labels>) -> Result<Vec<Vec<Class>>> {
    let shape = scores.shape();
    let mut axes = shape.iter().skip(usize::from(shape.len() > 1));
    let classes = axes.rfind(|&&size| size != 1).copied().unwrap_or(1);
    if let Some(Labels { file, names }) = labels {
        ensure!(
            names.len() == classes,
            "{file} has {} labels, one on each line, but the output of shape {} has {classes} classes",
            names.len(),
            npy::tuple(shape)
        );
    }
    let rank = |row: &[f64]| {
        // A NaN of either sign comes first, so that it is seen.
        let key = |&class: &usize| Some(row[class]).filter(|x| !x.is_nan()).unwrap_or(f64::NAN);
        let mut order = Vec::from_iter(0..row.len());
        order.sort_by(|a, b| key(b).total_cmp(&key(a)));
        let class = |class: usize| Class {
            class,
            label: labels.map(|labels| labels.names[class].clone()),
            value: row[class],
        };
        order.into_iter().take(count).map(class).collect()
    };
    Ok(scores.to_f64()?.chunks(classes.max(1)).map(rank).collect())
}

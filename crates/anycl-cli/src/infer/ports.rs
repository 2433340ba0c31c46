//! A model's inputs and outputs: their listing, and the files that the user gives for them.

use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};

use anycl::{Model, Port};
use anyhow::{Context, Result, bail, ensure};

use crate::console::{printable, table};
use crate::files::{Location, npy};

/// The inputs and outputs as the file declares them.
pub fn listing(model: &Model) -> String {
    let row = |label: &str, port: &Port| {
        let element = port.element_type.map(|element| element.to_string());
        let shape = port.shape.as_deref().map(npy::tuple);
        let [element, shape] = [element, shape].map(|text| text.unwrap_or("?".into()));
        vec![label.into(), port.name.to_string(), element, shape]
    };
    let inputs = model.inputs().iter().map(|port| row("takes: ", port));
    let outputs = model.outputs().iter().map(|port| row("gives: ", port));
    table(&Vec::from_iter(inputs.chain(outputs)), |_| false)
}

/// Gives each port its file, if any, out of arguments of the form `[NAME=]FILE`. Files without a
/// name go to the remaining ports in order. Messages call a port a `noun`.
pub fn assign(arguments: &[OsString], ports: &[Port], noun: &str) -> Result<Vec<Option<PathBuf>>> {
    let known = || {
        let names = Vec::from_iter(ports.iter().map(|port| printable(&port.name)));
        format!("the model's {noun}s are [{}]", names.join(", "))
    };
    let (mut files, mut unnamed) = (vec![None; ports.len()], Vec::new());
    for argument in arguments {
        let named = (ports.iter().enumerate())
            .find_map(|(index, port)| Some((index, file_after(argument, &port.name)?)));
        if let Some((index, file)) = named {
            let name = &ports[index].name;
            ensure!(file != Path::new(""), "no file follows `{name}=`");
            let earlier = files[index].replace(file);
            ensure!(earlier.is_none(), "the {noun} `{name}` is given twice");
        } else if let Some(name) = unknown_name(argument) {
            bail!("no {noun} is named `{name}`; {}", known());
        } else {
            unnamed.push(PathBuf::from(argument));
        }
    }
    let mut free = files.iter_mut().filter(|file| file.is_none());
    for file in unnamed {
        let surplus = || format!("no {noun} is left for {}; {}", file.display(), known());
        *free.next().with_context(surplus)? = Some(file.clone());
    }
    Ok(files)
}

/// The rest of `argument`, if it starts with `NAME=`.
fn file_after(argument: &OsStr, name: &str) -> Option<PathBuf> {
    let rest = argument.to_str()?.strip_prefix(name)?;
    rest.strip_prefix('=').map(PathBuf::from)
}

/// The text before an `=`, unless that sign belongs to the name of a file or a folder.
fn unknown_name(argument: &OsStr) -> Option<&str> {
    let text = argument.to_str()?;
    let (name, rest) = text.split_once('=')?;
    let end = rest.find(path::is_separator).unwrap_or(rest.len());
    let entry = Location::new(Path::new(&text[..name.len() + 1 + end])).path;
    (!entry.exists() && !text.starts_with("./")).then_some(name)
}

//! Keeps the names of values apart.

use foldhash::HashMap;

use crate::Name;

/// The names in use, each with the last number that was tried after it.
#[derive(Default)]
pub struct Names(HashMap<Name, usize>);

impl Names {
    /// A name that was not in use: `wanted` if that is free, and else that with a number after it.
    pub fn fresh(&mut self, wanted: &str) -> Name {
        let mut name = Name::from(wanted);
        while self.0.contains_key(&name) {
            let number = self.0.get_mut(wanted).expect("it was tried first");
            *number += 1;
            name = format!("{wanted}#{number}").into();
        }
        self.0.insert(name.clone(), 1);
        name
    }
}

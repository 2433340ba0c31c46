//! Which device the user asked for.

use std::env::{self, VarError};
use std::fmt;
use std::str::FromStr;

use crate::{DeviceKind, Error, Result};

/// The devices that a user will accept, in order of preference.
///
/// It parses from a comma list of `gpu`, `cpu`, `accelerator`, `native`, indices and parts of
/// names. The empty text, like the default, leaves the choice to [`choose`](crate::choose).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub(crate) wishes: Vec<Wish>,
    /// See [`for_rank`](Self::for_rank).
    pub(crate) rank: usize,
}

/// One item of a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Wish {
    Kind(DeviceKind),
    Index(usize),
    Name(String),
    /// The best of the devices with these indices. Users cannot write it.
    OneOf(Vec<usize>),
    Native,
}

impl Request {
    /// Asks for the best device there is.
    pub fn automatic() -> Self {
        Self::default()
    }

    /// Reads `ANYCL_DEVICE`.
    pub fn from_env() -> Result<Self> {
        match env::var("ANYCL_DEVICE") {
            Ok(text) => text
                .parse()
                .map_err(|error| Error::Invalid(format!("ANYCL_DEVICE: {error}"))),
            Err(VarError::NotPresent) => Ok(Self::automatic()),
            Err(VarError::NotUnicode(_)) => Err(Error::Invalid("ANYCL_DEVICE is not UTF-8".into())),
        }
    }

    /// The request of one of a machine's processes, numbered from 0. They take turns at the devices
    /// that match an item and are of the best one's platform and kind.
    #[must_use]
    pub fn for_rank(self, rank: usize) -> Self {
        Self { rank, ..self }
    }

    /// Whether the request names no device.
    pub fn is_automatic(&self) -> bool {
        self.wishes.is_empty()
    }

    /// Whether native threads come first, so that no driver need be loaded.
    pub fn is_native(&self) -> bool {
        self.wishes.first() == Some(&Wish::Native)
    }
}

impl FromStr for Request {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::automatic());
        }
        let wishes = text.split(',').map(Wish::parse).collect::<Option<_>>().ok_or_else(|| {
            Error::Invalid(format!(
                "the device list {text:?} has an empty item; each must be gpu, cpu, accelerator, \
                 native, an index or part of a name"
            ))
        })?;
        Ok(Self { wishes, rank: 0 })
    }
}

impl Wish {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        Some(match text.to_lowercase().as_str() {
            "" => return None,
            "gpu" => Self::Kind(DeviceKind::Gpu),
            "cpu" => Self::Kind(DeviceKind::Cpu),
            "accelerator" => Self::Kind(DeviceKind::Accelerator),
            "native" => Self::Native,
            _ => match text.parse() {
                // A longer number is a model, such as 4090.
                Ok(index) if text.len() <= 2 => Self::Index(index),
                _ => Self::Name(text.to_owned()),
            },
        })
    }
}

/// Writes the text that parses to this request.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let item = |wish: &Wish| match wish {
            Wish::Kind(kind) => kind.to_string().to_lowercase(),
            Wish::Index(index) => index.to_string(),
            Wish::Name(name) => name.clone(),
            Wish::OneOf(all) => Vec::from_iter(all.iter().map(usize::to_string)).join(","),
            Wish::Native => "native".to_owned(),
        };
        f.pad(&self.wishes.iter().map(item).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_every_kind_of_item() {
        let request: Request = " GPU, cpu ,accelerator,12,4090,Mali G78,native"
            .parse()
            .unwrap();
        let expected = [
            Wish::Kind(DeviceKind::Gpu),
            Wish::Kind(DeviceKind::Cpu),
            Wish::Kind(DeviceKind::Accelerator),
            Wish::Index(12),
            Wish::Name("4090".into()),
            Wish::Name("Mali G78".into()),
            Wish::Native,
        ];
        assert_eq!(request.wishes, expected);
        assert_eq!(
            request.to_string(),
            "gpu,cpu,accelerator,12,4090,Mali G78,native"
        );
    }

    #[test]
    fn blank_is_automatic_but_a_blank_item_is_refused() {
        assert!(" ".parse::<Request>().unwrap().is_automatic());
        for text in [",", "gpu,", "gpu, ,cpu"] {
            let error = text.parse::<Request>().unwrap_err();
            assert!(error.to_string().contains("empty item"), "{error}");
        }
    }
}

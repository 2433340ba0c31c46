//! The tunable parameters of every kernel family, in one table.
//!
//! The table gives each parameter's legal values and its default. It yields the types, their
//! text form (`tiled m=64 n=64 ...`) and the tuner's search space. Tuning files hold the text
//! form, so no name or value may leave the table, and a new parameter's default must keep the
//! behaviour that came before it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Family, Invalid};

/// One parameter of a setting.
struct Knob<'a> {
    name: &'static str,
    legal: &'static [u32],
    value: &'a mut u32,
}

macro_rules! parameters {
    ($(#[$doc:meta])* $type:ident {
        $($(#[$field_doc:meta])* $field:ident = $default:literal in $legal:expr,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        pub struct $type {
            $($(#[$field_doc])* pub $field: u32,)*
        }

        impl Default for $type {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $type {
            fn knobs(&mut self) -> Vec<Knob<'_>> {
                vec![$(Knob { name: stringify!($field), legal: &$legal, value: &mut self.$field },)*]
            }
        }
    };
}

macro_rules! families {
    ($($(#[$doc:meta])* $name:literal $type:ident $fields:tt)*) => {
        $(parameters! { $(#[$doc])* $type $fields })*

        /// A kernel family with its parameters.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Params {
            $($(#[$doc])* $type($type),)*
        }

        impl Params {
            /// The family's name.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$type(_) => $name,)* }
            }

            /// The family's rules.
            pub fn family(&self) -> &dyn Family {
                match self { $(Self::$type(params) => params,)* }
            }

            fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$type($type::default())),)*
                    _ => None,
                }
            }

            fn knobs(&mut self) -> Vec<Knob<'_>> {
                match self { $(Self::$type(params) => params.knobs(),)* }
            }
        }
    };
}

families! {
    /// For CPU devices: packed panels and a vector micro-kernel.
    "packed" Packed {
        /// Rows of the register tile.
        rows = 6 in [2, 3, 4, 5, 6, 8, 12, 14],
        /// Vectors in each row of the register tile.
        vectors = 2 in [1, 2, 3, 4],
        /// Elements in a vector.
        width = 8 in [2, 4, 8, 16],
        /// Columns of the packed panel of B, in register tiles.
        panel = 16 in [1, 2, 3, 4, 6, 8, 12, 16, 24, 32],
        /// Depth of the packed panel of B.
        k = 256 in [16, 32, 64, 96, 128, 192, 256, 384, 512],
    }
    /// For desktop GPUs: double-buffered tiles in local memory, and register tiles.
    "tiled" Tiled {
        /// Rows of a work-group's tile.
        m = 64 in [8, 16, 32, 64, 128, 256],
        /// Columns of a work-group's tile.
        n = 64 in [8, 16, 32, 64, 128, 256],
        /// Depth of one buffer.
        k = 8 in [4, 8, 16, 32],
        /// Rows of a work-item's tile.
        rows = 4 in [1, 2, 4, 8, 16],
        /// Columns of a work-item's tile.
        cols = 4 in [1, 2, 4, 8, 16],
        /// Elements in a vector load.
        width = 4 in [1, 2, 4],
        /// The order of one step's multiplications: by row, by column, or either back and forth.
        order = 0 in [0, 1, 2, 3],
        /// NVIDIA only, unless 0: the work-groups per compute unit to leave registers for.
        resident = 0 in [0, 1, 2, 3, 4],
    }
    /// For any GPU: register tiles without local memory.
    "blocked" Blocked {
        /// Rows of a work-item's block.
        rows = 4 in [1, 2, 4, 8],
        /// Columns of a work-item's block.
        cols = 4 in [1, 2, 4, 8],
        /// Elements in a vector load, and the depth of one step.
        width = 4 in [1, 2, 4, 8],
        /// Work-items down a work-group.
        down = 8 in [1, 2, 4, 8, 16, 32],
        /// Work-items across a work-group.
        across = 8 in [1, 2, 4, 8, 16, 32],
    }
    /// For phone GPUs: register tiles, with aligned operands that may be read through images.
    "mobile" Mobile {
        /// Rows of a work-item's block.
        rows = 4 in [4, 8],
        /// Columns of a work-item's block.
        cols = 8 in [4, 8, 16],
        /// Depth of one round of the main loop, and so of a run in `f16`.
        k = 4 in [4, 8, 16],
        /// Work-items down a work-group.
        down = 8 in [1, 2, 4, 8, 16, 32, 64],
        /// Work-items across a work-group.
        across = 8 in [1, 2, 4, 8, 16, 32, 64],
        /// The operands that are read through images: none, B, or both.
        images = 0 in [0, 1, 2],
        /// The dimensions of those images: 1 for views of the buffers, and 2 for copies.
        dims = 1 in [1, 2],
        /// Whether it multiplies in `f16`, which only a caller's permission allows.
        half = 0 in [0, 1],
    }
    /// A matrix times a vector, on any device.
    "gemv" Gemv {
        /// Work-items along the matrix's contiguous direction.
        across = 32 in [1, 2, 4, 8, 16, 32, 64, 128, 256],
        /// Work-items along its other direction.
        down = 4 in [1, 2, 4, 8, 16, 32, 64],
        /// Elements in a vector load.
        width = 4 in [1, 2, 4, 8, 16],
        /// Loads that a work-item has in flight.
        unroll = 4 in [1, 2, 4, 8],
    }
    /// For NVIDIA's compute capability 8.0 and up: `mma.sync` fed by `cp.async`.
    "mma" Mma {
        /// Rows of a work-group's tile.
        m = 128 in [16, 32, 64, 128, 256],
        /// Columns of a work-group's tile.
        n = 128 in [16, 32, 64, 128, 256],
        /// Depth of one stage.
        k = 32 in [8, 16, 32, 64, 128],
        /// Warps down a work-group.
        down = 2 in [1, 2, 4, 8],
        /// Warps across a work-group.
        across = 2 in [1, 2, 4, 8],
        /// Depth of one instruction.
        step = 16 in [4, 8, 16],
        /// Stages in flight.
        stages = 3 in [2, 3, 4, 5, 6],
        /// Unless 0, the work-groups per compute unit to leave registers for.
        resident = 0 in [0, 1, 2, 3, 4],
    }
    /// For the matrix units of Intel, AMD and NVIDIA's compute capability 7.5: cooperative matrices.
    "coop" Coop {
        /// The instruction: Intel's for sub-groups of 8 or 16, AMD's for RDNA 3 or 4, or NVIDIA's.
        unit = 0 in [0, 1, 2, 3, 4],
        /// Rows of a work-group's tile.
        m = 128 in [16, 32, 64, 128, 256],
        /// Columns of a work-group's tile.
        n = 128 in [16, 32, 64, 128, 256],
        /// Depth of one buffer.
        k = 32 in [16, 32, 64],
        /// Sub-groups down a work-group.
        down = 2 in [1, 2, 4, 8],
        /// Sub-groups across a work-group.
        across = 4 in [1, 2, 4, 8],
        /// Whether plain OpenCL C stands in for the instruction, so that any device can test the rest.
        emulate = 0 in [0, 1],
    }
    /// For Hopper: `wgmma` fed by the tensor memory accelerator.
    "wgmma" Wgmma {
        /// Rows of a work-group's tile: 64 for each consumer warpgroup.
        m = 128 in [64, 128],
        /// Columns of a work-group's tile.
        n = 256 in [64, 128, 192, 256],
        /// Stages in flight, each 128 bytes deep.
        stages = 4 in [2, 3, 4, 5, 6, 8],
        /// Rows of tiles that are walked together, to share the cache.
        band = 16 in [1, 2, 4, 8, 16, 32],
    }
}

parameters! {
    /// The choices around a kernel, which do not change its text.
    Schedule {
        /// Split K until there are this many work-groups per compute unit; 0 never splits.
        fill = 0 in [0, 1, 2, 3, 4, 6, 8, 16],
        /// The least depth that is worth a slice of its own.
        slice = 256 in [32, 64, 128, 256, 512, 1024, 2048],
        /// A [`Repack`], by position.
        repack = 0 in [0, 1, 2],
    }
}

/// Which much-used operands are copied to scratch memory first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repack {
    /// Only those that the family cannot read where they are.
    Needed,
    /// Misaligned ones too.
    Misaligned,
    /// Also those that are contiguous along K, which are transposed.
    DepthMajor,
}

impl Schedule {
    /// The meaning of the `repack` parameter.
    pub fn repack(&self) -> Repack {
        match self.repack {
            0 => Repack::Needed,
            1 => Repack::Misaligned,
            _ => Repack::DepthMajor,
        }
    }
}

/// Everything that can be tuned about a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    /// The kernel.
    pub params: Params,
    /// The choices around it.
    pub schedule: Schedule,
}

impl Setting {
    fn knobs(&mut self) -> Vec<Knob<'_>> {
        let mut knobs = self.params.knobs();
        knobs.extend(self.schedule.knobs());
        knobs
    }

    /// The name, current value and legal values of each parameter.
    pub fn space(mut self) -> Vec<(&'static str, u32, &'static [u32])> {
        self.knobs()
            .iter()
            .map(|knob| (knob.name, *knob.value, knob.legal))
            .collect()
    }

    /// This setting with one parameter changed.
    pub fn with(mut self, name: &str, value: u32) -> Result<Self, Invalid> {
        let family = self.params.name();
        let Some(knob) = self.knobs().into_iter().find(|knob| knob.name == name) else {
            return Err(Invalid(format!(
                "the {family} family has no parameter `{name}`"
            )));
        };
        if !knob.legal.contains(&value) {
            return Err(Invalid(format!(
                "{name}={value} is not one of {:?}",
                knob.legal
            )));
        }
        *knob.value = value;
        Ok(self)
    }
}

impl From<Params> for Setting {
    fn from(params: Params) -> Self {
        Self {
            params,
            schedule: Schedule::default(),
        }
    }
}

fn write_knobs(f: &mut fmt::Formatter<'_>, knobs: &[Knob<'_>]) -> fmt::Result {
    knobs
        .iter()
        .try_for_each(|knob| write!(f, " {}={}", knob.name, knob.value))
}

impl fmt::Display for Params {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        write_knobs(f, &{ *self }.knobs())
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.params.fmt(f)?;
        if self.schedule == Schedule::default() {
            return Ok(());
        }
        write_knobs(f, &{ self.schedule }.knobs())
    }
}

impl FromStr for Setting {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut words = text.split_whitespace();
        let name = words.next().unwrap_or_default();
        let params = Params::named(name)
            .ok_or_else(|| Invalid(format!("there is no kernel family `{name}`")))?;
        words.try_fold(Self::from(params), |setting, word| {
            let (name, value) = word
                .split_once('=')
                .and_then(|(name, value)| Some((name, value.parse().ok()?)))
                .ok_or_else(|| Invalid(format!("`{word}` is not of the form name=number")))?;
            setting.with(name, value)
        })
    }
}

impl Serialize for Setting {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        (String::deserialize(deserializer)?.parse()).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_round_trips_and_missing_parameters_take_defaults() {
        let setting: Setting = "tiled m=128 cols=8 fill=2".parse().unwrap();
        let expected = Tiled {
            m: 128,
            cols: 8,
            ..Tiled::default()
        };
        assert_eq!(setting.params, Params::Tiled(expected));
        assert_eq!(setting.schedule.fill, 2);
        assert_eq!(setting.to_string().parse::<Setting>().unwrap(), setting);
    }

    #[test]
    fn bad_text_names_its_fault() {
        for (text, fault) in [
            ("", "no kernel family"),
            ("quantum m=1", "`quantum`"),
            ("tiled depth=4", "no parameter `depth`"),
            ("tiled m=100", "m=100 is not one of"),
            ("tiled m", "name=number"),
            ("tiled m=-8", "name=number"),
        ] {
            let error = text.parse::<Setting>().unwrap_err().to_string();
            assert!(error.contains(fault), "{text}: {error}");
        }
    }
}

//! Edits to the PTX text that NVIDIA's driver returns as a program's binary.
//!
//! Its OpenCL compiler targets `sm_90`, rejects the instructions of `sm_90a`, and has no syntax
//! for launch directives. So a kernel emits those instructions as marked comments; the caller
//! builds it, applies the edit to the binary, and loads the result as a new binary.

use crate::Invalid;

/// Starts a comment that stands for an instruction.
pub(crate) const MARK: &str = "//anycl ";

/// What to change in a kernel's PTX.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PtxEdit {
    hopper: bool,
    resident: u32,
}

impl PtxEdit {
    /// Turns on the marked instructions, and does what [`resident`](Self::resident) does.
    pub(crate) fn hopper(resident: u32) -> Self {
        Self {
            hopper: true,
            resident,
        }
    }

    /// Has the assembler leave registers for this many work-groups per compute unit.
    pub(crate) fn resident(resident: u32) -> Self {
        Self {
            hopper: false,
            resident,
        }
    }

    /// The edited binary. Anything but the expected PTX is refused.
    pub fn apply(&self, binary: &[u8]) -> Result<Vec<u8>, Invalid> {
        let unexpected = |what: &str| Invalid(format!("the driver's binary {what}"));
        let mut text = String::from_utf8(binary.to_vec()).map_err(|_| unexpected("is not text"))?;
        if self.hopper {
            let target = text
                .lines()
                .find(|line| line.split([' ', ',']).take(2).eq([".target", "sm_90"]))
                .ok_or_else(|| unexpected("does not target sm_90"))?;
            if !text.contains(MARK) {
                return Err(unexpected("has lost the marked instructions"));
            }
            text = text
                .replacen(target, &target.replace("sm_90", "sm_90a"), 1)
                .replace(MARK, "");
        }
        let body = text
            .find(".entry")
            .and_then(|entry| Some(entry + text[entry..].find('{')?))
            .ok_or_else(|| unexpected("has no PTX entry point"))?;
        text.insert_str(body, &format!(".minnctapersm {}\n", self.resident));
        Ok(text.into_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = ".version 8.8\n.target sm_90, texmode_independent\n\
        .entry f(\n.param .u32 x\n)\n.reqntid 288, 1, 1\n{\n\t//anycl wgmma.fence.sync.aligned;\n}\n";

    #[test]
    fn hopper_edit_retargets_unmarks_and_adds_directives() {
        let edited = PtxEdit::hopper(1).apply(PTX.as_bytes()).unwrap();
        assert_eq!(
            String::from_utf8(edited).unwrap(),
            ".version 8.8\n.target sm_90a, texmode_independent\n.entry f(\n.param .u32 x\n)\n\
             .reqntid 288, 1, 1\n.minnctapersm 1\n\
             {\n\twgmma.fence.sync.aligned;\n}\n"
        );
    }

    #[test]
    fn other_binaries_are_refused() {
        for binary in [
            b"\x7fELF\xff".to_vec(),
            PTX.replace("sm_90", "sm_100").into_bytes(),
            PTX.replace(MARK, "// ").into_bytes(),
            PTX.replace(".entry", ".func").into_bytes(),
        ] {
            assert!(PtxEdit::hopper(1).apply(&binary).is_err());
        }
    }
}

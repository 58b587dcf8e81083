//! The choices that a caller of the step has.

use anyhow::{Result, bail};
use clap::ValueEnum;

/// The form of the loop that zeroes 19 arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Zeroing {
    /// One loop.
    #[default]
    Fused,
    /// Two loops, of 10 and 9 arrays.
    Split,
}

/// An option of the original for which it has no GPU code, and which this step lacks.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Switch {
    /// Mass-flux plumes
    DoClubbMf,
    /// The effect of rain on turbulence
    DoRainturb,
    /// Cooling at the top of clouds
    DoCldcool,
    /// Supersaturation over ice
    ClubbDoIcesuper,
    /// The single-column model
    SingleColumn,
}

/// How to run the step.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The form of the zeroing loop.
    pub zeroing: Zeroing,
    /// The options that are on.
    pub switches: Vec<Switch>,
}

impl Options {
    pub(super) fn refuse_unsupported(&self) -> Result<()> {
        if let Some(switch) = self.switches.iter().find_map(Switch::to_possible_value) {
            bail!(
                "the option `{}` is not supported by the offloaded step; turn it off",
                switch.get_name()
            );
        }
        Ok(())
    }
}

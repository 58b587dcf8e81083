//! What a check stands for.

use crate::types::Scalar;

/// What follows from a check that may fail.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CheckKind {
    Panic,
    /// A panic, unless an earlier iteration leaves the loop. The first of its statement's values is
    /// the iteration's number in the serial order, and is not reported.
    Ordered,
    /// No kernel makes it. Unless it is proved, the loop runs as written, and its text is the warning.
    Premise,
}

/// What a failed check says.
#[derive(Clone, Debug)]
pub struct Check {
    pub kind: CheckKind,
    pub file: &'static str,
    pub line: u32,
    /// The reported values go between these.
    pub pieces: Vec<String>,
    pub values: Vec<Scalar>,
}

impl Check {
    /// The panic message, given the bits of the values.
    pub fn message(&self, bits: &[u64]) -> String {
        let mut values = self.values.iter().zip(bits).map(|(scalar, &bits)| match scalar {
            Scalar::Bool => (bits != 0).to_string(),
            Scalar::F32 => f32::from_bits(bits as u32).to_string(),
            Scalar::F64 => f64::from_bits(bits).to_string(),
            integer => integer.wrap(bits.into()).to_string(),
        });
        let text: String = self
            .pieces
            .iter()
            .flat_map(|piece| [piece.clone(), values.next().unwrap_or_default()])
            .collect();
        format!("offload: panicked at {}:{}: {text}", self.file, self.line)
    }
}

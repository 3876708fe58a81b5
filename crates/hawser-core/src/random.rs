//! Unguessable values, from the operating system.

use crate::ToolError;

/// `BYTES` random bytes, as lower-case hex.
pub fn hex<const BYTES: usize>() -> Result<String, ToolError> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|cause| ToolError::internal(format!("The system gave no randomness: {cause}")))?;
    Ok(hex::encode(bytes))
}

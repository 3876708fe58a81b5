//! QR codes, for invoices and connection strings.

use hawser_core::ToolError;
use qrcodegen::{QrCode, QrCodeEcc};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Text {
    text: String,
}

#[derive(Serialize)]
pub(super) struct Drawing {
    /// The modules along one side.
    size: i32,
    /// The dark modules, as an SVG path of unit squares.
    path: String,
}

pub(super) fn encode(Text { text }: &Text) -> Result<Drawing, ToolError> {
    let code = QrCode::encode_text(text, QrCodeEcc::Low)
        .map_err(|_| ToolError::validation("This is too long for a QR code."))?;
    let size = code.size();
    let modules = (0..size).flat_map(|y| (0..size).map(move |x| (x, y)));
    let dark = modules.filter(|&(x, y)| code.get_module(x, y));
    Ok(Drawing { size, path: dark.map(|(x, y)| format!("M{x} {y}h1v1h-1z")).collect() })
}

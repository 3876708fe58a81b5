//! `hawser lab graph`.

use hawser_core::{Call, Catalogue, ToolError};
use serde_json::json;

use crate::connection::call;
use crate::connection::record::id_of;
use crate::terminal;

pub(super) async fn draw(
    lab: &Catalogue,
    network: &str,
    mermaid: bool,
) -> Result<String, ToolError> {
    let id = id_of(lab, network).await?;
    let format = if mermaid { "mermaid" } else { "svg" };
    let arguments = json!({"networkId": id, "format": format});
    let result = call(lab, "show_network", arguments, Call::default()).await?;
    if let Some(omitted) = result["omitted"].as_str() {
        terminal::print_to_stderr(&format!("{omitted}\n"));
    }
    Ok(format!("{}\n", result[format].as_str().unwrap_or_default().trim_end()))
}

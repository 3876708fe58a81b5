//! `hawser lab graph`.

use hawser_core::{Call, Catalogue, ErrorCode, ToolError, suggest};
use serde_json::{Value, json};

use super::lab::call;
use crate::terminal;

pub(super) async fn draw(
    lab: &Catalogue,
    network: &str,
    mermaid: bool,
) -> Result<String, ToolError> {
    let id = match network.parse::<u32>() {
        Ok(id) => id.into(),
        Err(_) => id_of(lab, network).await?,
    };
    let format = if mermaid { "mermaid" } else { "svg" };
    let arguments = json!({"networkId": id, "format": format});
    let result = call(lab, "show_network", arguments, Call::default()).await?;
    if let Some(omitted) = result["omitted"].as_str() {
        terminal::print_to_stderr(&format!("{omitted}\n"));
    }
    Ok(format!("{}\n", result[format].as_str().unwrap_or_default().trim_end()))
}

async fn id_of(lab: &Catalogue, name: &str) -> Result<Value, ToolError> {
    let mut networks = Vec::new();
    loop {
        let arguments = json!({"offset": networks.len()});
        let page = call(lab, "list_networks", arguments, Call::default()).await?;
        networks.extend(page["networks"].as_array().into_iter().flatten().cloned());
        if page["omitted"].is_null() {
            break;
        }
    }
    let named = networks.iter().filter(|network| network["name"] == name);
    match Vec::from_iter(named.map(|network| network["id"].clone())).as_slice() {
        [id] => Ok(id.clone()),
        [] => {
            let known = networks.iter().filter_map(|network| network["name"].as_str());
            Err(ToolError::new(ErrorCode::NotFound, suggest::unknown("network", name, known)))
        }
        ids => Err(ToolError::validation(format!("The networks {} share that name.", json!(ids)))
            .hint("Give one of those ids.")),
    }
}

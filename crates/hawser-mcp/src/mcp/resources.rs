//! The menu's resources, as the protocol has them.

use std::time::Instant;

use hawser_core::{ErrorCode, Output, ToolError, suggest};
use rmcp::ErrorData;
use rmcp::model::{CacheScope, ReadResourceResult, Resource, ResourceContents, ResourceTemplate};
use serde_json::json;

use super::handler::{Context, Handler};
use crate::console;
use crate::menu::Menu;
use crate::menu::resources::APP;

const APP_TYPE: &str = "text/html;profile=mcp-app";

/// Listing asks no service, so it starts no lab and needs no credential.
pub(super) fn fixed(menu: &Menu) -> Vec<Resource> {
    let plain = menu.resources().filter(|(it, _)| !it.is_template()).map(|(it, _)| {
        Resource::new(it.uri, it.name)
            .with_description(it.description)
            .with_mime_type(it.media_type)
    });
    let app = menu.app_tool().map(|_| {
        let description = "The view in which a client draws a network.";
        Resource::new(APP, "network_view").with_description(description).with_mime_type(APP_TYPE)
    });
    plain.chain(app).collect()
}

pub(super) fn templates(menu: &Menu) -> Vec<ResourceTemplate> {
    let templates = menu.resources().filter(|(it, _)| it.is_template()).map(|(it, _)| {
        let template = ResourceTemplate::new(it.uri, it.name);
        template.with_description(it.description).with_mime_type(it.media_type)
    });
    templates.collect()
}

impl Handler {
    pub(super) async fn answer_read(
        &self,
        uri: &str,
        context: &Context,
    ) -> Result<ReadResourceResult, ErrorData> {
        if let Some(entry) = self.menu.app_tool().filter(|_| uri == APP) {
            return Ok(result(uri, APP_TYPE, console::app(&entry.name)));
        }
        let found =
            self.menu.resources().find_map(|(it, entry)| Some((it, entry, it.arguments(uri)?)));
        let Some((resource, entry, arguments)) = found else {
            let known = self.menu.resources().map(|(it, _)| it.uri);
            let message = suggest::unknown("resource", uri, known);
            return Err(ErrorData::resource_not_found(message, Some(json!({ "uri": uri }))));
        };
        let start = Instant::now();
        let outcome = self.run(entry, arguments.into(), context, |call| call).await;
        self.record(&entry.name, &outcome, start);
        let output = outcome.and_then(present).map_err(|error| refusal(uri, &error))?;
        Ok(result(uri, resource.media_type, output.text()))
    }
}

/// `swap_status` answers an unknown handle with an outcome rather than an error.
fn present(output: Output) -> Result<Output, ToolError> {
    match &output {
        Output::Json(body) if body.get("outcome").is_some_and(|it| it == "SWAP_NOT_FOUND") => {
            Err(ToolError::new(ErrorCode::TradeNotFound, "This account has no such swap.")
                .hint("hawser://hashlock/swaps lists those it has."))
        }
        _ => Ok(output),
    }
}

fn result(uri: &str, media_type: &str, text: String) -> ReadResourceResult {
    let contents = vec![ResourceContents::text(text, uri).with_mime_type(media_type)];
    ReadResourceResult::new(contents).with_ttl_ms(0).with_cache_scope(CacheScope::Private)
}

fn refusal(uri: &str, error: &ToolError) -> ErrorData {
    let message = format!("{} {}", error.message, error.recovery_hint);
    let data = Some(json!({"uri": uri, "error": error}));
    match error.code {
        ErrorCode::NotFound | ErrorCode::TradeNotFound => {
            ErrorData::resource_not_found(message, data)
        }
        ErrorCode::ValidationError => ErrorData::invalid_params(message, data),
        _ => ErrorData::internal_error(message, data),
    }
}

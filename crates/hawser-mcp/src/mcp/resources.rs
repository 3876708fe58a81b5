//! `resources/list`, `resources/templates/list` and `resources/read`.

use std::time::Instant;

use hawser_core::text::bytes_within;
use hawser_core::{ErrorCode, Output, ToolError, suggest};
use rmcp::ErrorData;
use rmcp::model::{CacheScope, ReadResourceResult, Resource, ResourceContents, ResourceTemplate};
use serde_json::json;

use super::client::Context;
use super::handler::Handler;
use crate::console;
use crate::listing::{PAGE_URI_PREFIX, ToolListing};
use crate::services::Resource as Declared;

/// The MCP App that draws a network.
pub(super) const APP_URI: &str = "ui://hawser/network";
const APP_MEDIA_TYPE: &str = "text/html;profile=mcp-app";
/// The most of a URI that an error repeats.
const MAX_QUOTED_URI_BYTES: usize = 500;

/// The resources whose URI has no parameter. No service is asked, so listing them starts no lab
/// and needs no credential.
pub(super) fn fixed(listing: &ToolListing) -> Vec<Resource> {
    let fixed = listing.resources().filter(|(it, _)| !it.is_template()).map(|(it, _)| {
        Resource::new(it.uri, it.name)
            .with_description(it.description)
            .with_mime_type(it.media_type)
    });
    let app = listing.graph_tool().map(|_| {
        Resource::new(APP_URI, "network_view")
            .with_description("The view in which a client draws a network.")
            .with_mime_type(APP_MEDIA_TYPE)
    });
    fixed.chain(app).collect()
}

pub(super) fn templates(listing: &ToolListing) -> Vec<ResourceTemplate> {
    let templates = listing.resources().filter(|(it, _)| it.is_template()).map(|(it, _)| {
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
        if let Some(entry) = self.listing.graph_tool().filter(|_| uri == APP_URI) {
            return Ok(read_result(uri, APP_MEDIA_TYPE, console::app(&entry.name)));
        }
        if let Some(id) = uri.strip_prefix(PAGE_URI_PREFIX) {
            let page = self.listing.page(id).map_err(|error| read_error(uri, &error))?;
            let is_markdown = matches!(page, Output::Markdown(_));
            let media_type = if is_markdown { Declared::MARKDOWN } else { Declared::JSON };
            return Ok(read_result(uri, media_type, page.text()));
        }
        let found =
            self.listing.resources().find_map(|(it, entry)| Some((it, entry, it.arguments(uri)?)));
        let Some((resource, entry, arguments)) = found else {
            let known = self.listing.resources().map(|(it, _)| it.uri);
            let message = suggest::unknown("resource", uri, known);
            return Err(ErrorData::resource_not_found(
                message,
                Some(json!({ "uri": quoted(uri) })),
            ));
        };
        let start = Instant::now();
        let outcome = self.run_tool(entry, arguments.into(), context, |call| call).await;
        self.log_call(&entry.name, &outcome, start);
        let output = (outcome.and_then(resource.check))
            .and_then(|output| self.listing.first_page(entry, output))
            .map_err(|error| read_error(uri, &error))?;
        Ok(read_result(uri, resource.media_type, output.text()))
    }
}

fn read_result(uri: &str, media_type: &str, text: String) -> ReadResourceResult {
    let contents = vec![ResourceContents::text(text, uri).with_mime_type(media_type)];
    ReadResourceResult::new(contents).with_ttl_ms(0).with_cache_scope(CacheScope::Private)
}

fn read_error(uri: &str, error: &ToolError) -> ErrorData {
    let message = format!("{} {}", error.message, error.recovery_hint);
    let data = Some(json!({"uri": quoted(uri), "error": error}));
    match error.code {
        ErrorCode::NotFound | ErrorCode::TradeNotFound => {
            ErrorData::resource_not_found(message, data)
        }
        ErrorCode::ValidationError => ErrorData::invalid_params(message, data),
        _ => ErrorData::internal_error(message, data),
    }
}

fn quoted(uri: &str) -> &str {
    &uri[..bytes_within(uri.chars(), MAX_QUOTED_URI_BYTES)]
}

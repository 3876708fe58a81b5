//! Answers MCP requests from a tool listing, for every revision and on any transport.

use std::sync::Arc;

use hawser_core::suggest;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CustomRequest, CustomResult,
    DiscoverResult, ErrorCode, GetPromptRequestParams, GetPromptResponse, Implementation,
    InitializeRequestParams, InitializeResult, ListPromptsResult, ListResourceTemplatesResult,
    ListResourcesResult, ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ServerCapabilities, ServerConfig,
};
use rmcp::{ErrorData, ServerHandler};
use tokio_util::sync::CancellationToken;

use super::client::{Client, Context};
use super::{prompts, resources, tools};
use crate::listing::ToolListing;

type Answer<T> = Result<T, ErrorData>;

/// How long a client may cache a list. Lists never change while a server runs, but a restart with
/// other flags should show soon.
const LIST_TTL_MS: u64 = 60_000;
/// Lists are not for shared caches, since they follow from one user's configuration.
const LIST_SCOPE: CacheScope = CacheScope::Private;

/// The known methods that can reach `on_custom_request`: the SDK sends a request there when it
/// cannot read its parameters.
const METHODS_WITH_PARAMETERS: [&str; 8] = [
    "initialize",
    "server/discover",
    "tools/list",
    "prompts/get",
    "prompts/list",
    "resources/list",
    "resources/read",
    "resources/templates/list",
];

/// Answers the requests of one stdio connection, or one HTTP request.
pub(super) struct Handler {
    pub(super) listing: Arc<ToolListing>,
    /// Once this is cancelled, so are the reads under way. Writes run to their end.
    pub(super) stopping: CancellationToken,
    pub(super) client: Arc<dyn Client>,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_prompts().enable_resources().enable_tools();
        let mut info = ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("hawser", env!("CARGO_PKG_VERSION")));
        let instructions = self.listing.instructions();
        info.instructions = (!instructions.is_empty()).then_some(instructions);
        info
    }

    async fn initialize(
        &self,
        mut request: InitializeRequestParams,
        context: Context,
    ) -> Answer<InitializeResult> {
        let result = self.negotiate_initialize(&request)?;
        // Later answers take the shape of the revision agreed on, not of the one asked for.
        request.protocol_version = result.protocol_version.clone();
        self.client.on_initialize(&context.peer, request);
        Ok(result)
    }

    async fn discover(&self, _: Context) -> Answer<DiscoverResult> {
        let versions = self.supported_protocol_versions().into_owned();
        let result = DiscoverResult::from_server_info(versions, self.get_info());
        Ok(result.with_ttl_ms(LIST_TTL_MS).with_cache_scope(LIST_SCOPE))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListToolsResult> {
        let result = ListToolsResult::with_all_items(tools::list(&self.listing));
        Ok(result.with_ttl_ms(LIST_TTL_MS).with_cache_scope(LIST_SCOPE))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Answer<CallToolResponse> {
        self.answer_call(request, &context).await
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListResourcesResult> {
        let result = ListResourcesResult::with_all_items(resources::fixed(&self.listing));
        Ok(result.with_ttl_ms(LIST_TTL_MS).with_cache_scope(LIST_SCOPE))
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListResourceTemplatesResult> {
        let result =
            ListResourceTemplatesResult::with_all_items(resources::templates(&self.listing));
        Ok(result.with_ttl_ms(LIST_TTL_MS).with_cache_scope(LIST_SCOPE))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Answer<ReadResourceResponse> {
        Ok(self.answer_read(&request.uri, &context).await?.into())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListPromptsResult> {
        let result = ListPromptsResult::with_all_items(prompts::list(&self.listing));
        Ok(result.with_ttl_ms(LIST_TTL_MS).with_cache_scope(LIST_SCOPE))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: Context,
    ) -> Answer<GetPromptResponse> {
        Ok(prompts::get(&self.listing, request)?.into())
    }

    async fn on_custom_request(&self, request: CustomRequest, _: Context) -> Answer<CustomResult> {
        let method = suggest::excerpt(&request.method);
        Err(if METHODS_WITH_PARAMETERS.contains(&method.as_str()) {
            let message = format!("The parameters of {method} are missing or malformed.");
            ErrorData::invalid_params(message, None)
        } else {
            ErrorData::new(ErrorCode::METHOD_NOT_FOUND, format!("Unknown method '{method}'."), None)
        })
    }
}

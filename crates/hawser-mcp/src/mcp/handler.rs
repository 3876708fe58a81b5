//! Answers MCP requests from a menu, for every revision and on any transport.

use std::sync::Arc;

use hawser_core::suggest;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CustomRequest, CustomResult,
    DiscoverResult, ErrorCode, GetPromptRequestParams, GetPromptResponse, Implementation,
    InitializeRequestParams, InitializeResult, ListPromptsResult, ListResourceTemplatesResult,
    ListResourcesResult, ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio_util::sync::CancellationToken;

use super::http::Visit;
use super::{listing, prompts, resources};
use crate::menu::Menu;

pub(super) type Context = RequestContext<RoleServer>;
type Answer<T> = Result<T, ErrorData>;

/// Lists are fixed while a server runs, but a restart with other flags should show soon.
const LIST_TTL_MS: u64 = 60_000;
/// Lists follow from one user's configuration.
const LIST_SCOPE: CacheScope = CacheScope::Private;

/// The SDK hands over a request whose parameters it cannot read as if its method were unknown.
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

#[derive(Clone)]
pub(super) struct Handler {
    pub(super) menu: Arc<Menu>,
    /// Once this is cancelled, so are the reads under way. Writes run to their end.
    pub(super) stopping: CancellationToken,
    /// Cancelled when no answer to a question is worth waiting for any more.
    pub(super) deaf: CancellationToken,
    /// Set for a request over HTTP, which has a handler to itself.
    pub(super) visit: Option<Visit>,
}

impl Handler {
    pub(super) fn new(menu: Arc<Menu>, stopping: CancellationToken) -> Self {
        Self { menu, deaf: stopping.child_token(), stopping, visit: None }
    }

    pub(super) fn visiting(menu: Arc<Menu>, stopping: CancellationToken, visit: Visit) -> Self {
        Self { menu, deaf: stopping.clone(), stopping, visit: Some(visit) }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_prompts().enable_resources().enable_tools();
        let mut info = ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("hawser", env!("CARGO_PKG_VERSION")));
        let instructions = self.menu.instructions();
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
        if self.visit.is_none() {
            context.peer.set_peer_info(request);
        }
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
        let result = ListToolsResult::with_all_items(listing::tools(&self.menu));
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
        let result = ListResourcesResult::with_all_items(resources::fixed(&self.menu));
        Ok(result.with_ttl_ms(LIST_TTL_MS).with_cache_scope(LIST_SCOPE))
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListResourceTemplatesResult> {
        let result = ListResourceTemplatesResult::with_all_items(resources::templates(&self.menu));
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
        let result = ListPromptsResult::with_all_items(prompts::list(&self.menu));
        Ok(result.with_ttl_ms(LIST_TTL_MS).with_cache_scope(LIST_SCOPE))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: Context,
    ) -> Answer<GetPromptResponse> {
        Ok(prompts::get(&self.menu, request)?.into())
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

//! Answers MCP requests from a catalogue, for every revision and on any transport.

use std::sync::Arc;

use hawser_core::{Call, CallError, Catalogue, Effect, Output, Progress, suggest};
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
    CustomRequest, CustomResult, DiscoverResult, ErrorCode, GetPromptRequestParams,
    GetPromptResponse, Implementation, InitializeRequestParams, InitializeResult,
    ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion, ReadResourceRequestParams,
    ReadResourceResponse, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::approval::{self, OpenQuestion};
use super::listing;

type Context = RequestContext<RoleServer>;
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
    catalogue: Arc<Catalogue>,
    stopping: CancellationToken,
    /// Cancelled when no answer to a question is worth waiting for any more.
    pub(super) deaf: CancellationToken,
}

impl Handler {
    /// Once `stopping` is cancelled, so are the reads under way. Writes run to their end.
    pub(super) fn new(catalogue: Arc<Catalogue>, stopping: CancellationToken) -> Self {
        Self { catalogue, deaf: stopping.child_token(), stopping }
    }

    /// Lets `call` ask for approval in the way that the client's revision has for it.
    fn asking(
        &self,
        call: Call,
        request: &CallToolRequestParams,
        context: &Context,
        open: &OpenQuestion,
    ) -> Call {
        if !approval::can_ask(context.client_capabilities()) {
            return call;
        }
        let first_stateless = ProtocolVersion::V_2026_07_28;
        if context.protocol_version().is_some_and(|it| it.as_str() >= first_stateless.as_str()) {
            return open.by_repeat(call, request);
        }
        let (peer, deaf) = (context.peer.clone(), self.deaf.clone());
        approval::in_mid_call(call, move |form| {
            let (peer, deaf) = (peer.clone(), deaf.clone());
            async move {
                let reply = deaf.run_until_cancelled(peer.send_request(form.into())).await?;
                serde_json::to_value(reply.ok()?).ok()
            }
        })
    }

    async fn run(
        &self,
        mut request: CallToolRequestParams,
        context: &Context,
        open: &OpenQuestion,
    ) -> Result<Output, CallError> {
        let arguments = request.arguments.take().unwrap_or_default().into();
        let name = &request.name;
        let is_read = self.catalogue.find(name)?.tool.about().effect == Effect::Read;
        // A child, since the transport withholds the answer to a request that it sees cancelled.
        let cancellation = context.ct.child_token();
        let call = self.asking(Call::new(cancellation.clone()), &request, context, open);
        let mut running = std::pin::pin!(self.run_with_progress(name, arguments, call, context));
        tokio::select! {
            biased;
            outcome = &mut running => return outcome,
            () = self.stopping.cancelled(), if is_read => cancellation.cancel(),
        }
        running.await
    }

    /// Returns only when every report is sent, so that none comes after the result.
    async fn run_with_progress(
        &self,
        name: &str,
        arguments: Value,
        call: Call,
        context: &Context,
    ) -> Result<Output, CallError> {
        let Some(token) = context.meta.get_progress_token() else {
            return self.catalogue.call(name, arguments, call).await;
        };
        // `None` ends the reports. A handler may keep its `Call`, so the channel may never close.
        let (reports, mut queue) = mpsc::unbounded_channel::<Option<Progress>>();
        let end = reports.clone();
        let call = call.on_progress(move |progress| drop(reports.send(Some(progress))));
        let work = async {
            let outcome = self.catalogue.call(name, arguments, call).await;
            drop(end.send(None));
            outcome
        };
        let forward = async move {
            while let Some(Some(Progress { done, total, message })) = queue.recv().await {
                let notice = ProgressNotificationParam::new(token.clone(), done as f64)
                    .with_total(total as f64)
                    .with_message(message);
                if context.peer.notify_progress(notice).await.is_err() {
                    break;
                }
            }
        };
        tokio::join!(work, forward).0
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        // Some clients list resources and prompts regardless, and show a refusal as a fault.
        let capabilities =
            ServerCapabilities::builder().enable_prompts().enable_resources().enable_tools();
        let mut info = ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("hawser", env!("CARGO_PKG_VERSION")));
        let instructions = self.catalogue.instructions();
        info.instructions = (!instructions.is_empty()).then(|| instructions.to_owned());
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
        context.peer.set_peer_info(request);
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
        let tools = self.catalogue.entries().map(listing::tool).collect();
        let result = ListToolsResult::with_all_items(tools);
        Ok(result.with_ttl_ms(LIST_TTL_MS).with_cache_scope(LIST_SCOPE))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Answer<CallToolResponse> {
        let open = OpenQuestion::default();
        match self.run(request, &context, &open).await {
            Ok(output) => {
                let mut result = CallToolResult::success(vec![ContentBlock::text(output.text())]);
                result.structured_content = output.structured().map(Value::Object);
                Ok(result.into())
            }
            Err(CallError::Failed(error)) => {
                if let Some(question) = open.result() {
                    return Ok(question.into());
                }
                let text = ContentBlock::text(error.envelope().to_string());
                Ok(CallToolResult::error(vec![text]).into())
            }
            Err(CallError::UnknownTool(message)) => Err(ErrorData::invalid_params(message, None)),
        }
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListResourcesResult> {
        Ok(ListResourcesResult::default().with_ttl_ms(LIST_TTL_MS).with_cache_scope(LIST_SCOPE))
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListResourceTemplatesResult> {
        let result = ListResourceTemplatesResult::default();
        Ok(result.with_ttl_ms(LIST_TTL_MS).with_cache_scope(LIST_SCOPE))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Answer<ReadResourceResponse> {
        let message = suggest::unknown("resource", &request.uri, []);
        Err(ErrorData::resource_not_found(message, Some(json!({ "uri": request.uri }))))
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListPromptsResult> {
        Ok(ListPromptsResult::default().with_ttl_ms(LIST_TTL_MS).with_cache_scope(LIST_SCOPE))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: Context,
    ) -> Answer<GetPromptResponse> {
        Err(ErrorData::invalid_params(suggest::unknown("prompt", &request.name, []), None))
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

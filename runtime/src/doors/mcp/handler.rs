//! Answers a client's requests, whatever the transport.

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
};

use axum::http::request::Parts;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, DiscoverResult,
        ErrorCode, GetPromptRequestParams, GetPromptResponse, Implementation,
        InitializeRequestParams, InitializeResult, ListPromptsResult, ListResourceTemplatesResult,
        ListResourcesResult, ListToolsResult, PaginatedRequestParams, ProtocolVersion,
        ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig,
        SubscriptionFilter, Tool as Listing,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    arrival::Arrival,
    exchange::{self, Exchanges, Retry},
    gateway::Gateway,
    streamed_questions::Asker,
};
use crate::{
    call::Toolset,
    catalog::{Tool, settings::Passed},
    doors::RequestId,
    emit::export::mcp_tool,
    executor::{CallResult, Caller, Executor, Request, content::blocks_of, relay::List},
};

pub(super) struct Handler {
    executor: Executor,
    default_caller: Caller,
    identity: Implementation,
    /// By tool. Each is made when first wanted, since it holds every shared type that it reaches.
    listings: Vec<OnceLock<Result<Listing, ErrorData>>>,
    gateway: Gateway,
    calls: Exchanges<CallResult>,
    fetches: Exchanges<Result<Value, ErrorData>>,
}

impl Handler {
    pub fn new(executor: Executor, default_caller: Caller, identity: Implementation) -> Arc<Self> {
        let listings = executor.catalog().tools().map(|_| OnceLock::new()).collect();
        let (gateway, calls, fetches) =
            (Gateway(executor.clone()), Default::default(), Default::default());
        Arc::new(Self { executor, default_caller, identity, listings, gateway, calls, fetches })
    }

    fn listing(&self, tool: Tool<'_>) -> &Result<Listing, ErrorData> {
        self.listings[tool.index].get_or_init(|| {
            serde_json::from_value(mcp_tool(tool)).map_err(|error| {
                let message = format!("`{}` cannot be listed over MCP: {error}", tool.name());
                ErrorData::internal_error(message, None)
            })
        })
    }

    /// Whether a rule depends on the calls that came before.
    pub fn looks_back(&self) -> bool {
        self.executor.catalog().settings().rules.iter().any(|rule| !rule.after.is_empty())
    }

    fn caller<'a>(&'a self, context: &'a RequestContext<RoleServer>) -> Cow<'a, Caller> {
        let http = context.extensions.get::<Parts>().map(|request| &request.extensions);
        let caller = http.and_then(|it| it.get()).unwrap_or(&self.default_caller);
        match http.and_then(|it| it.get::<Asker>()).cloned() {
            Some(asker) => {
                Cow::Owned(caller.clone().asked_through(move |it| asker.clone().ask(it)))
            }
            None => Cow::Borrowed(caller),
        }
    }

    /// With the tools that need a person, if this client can reach one.
    fn offered<'a>(
        &'a self,
        caller: &'a Caller,
        context: &RequestContext<RoleServer>,
    ) -> Toolset<'a> {
        let tools = self.executor.tools(caller);
        Toolset {
            may_ask: tools.may_ask || self.executor.plan.asks && exchange::takes_forms(context),
            ..tools
        }
    }

    async fn call(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = &*self.caller(context);
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let mut call = Request::new(&*request.name, arguments).door("mcp");
        if let Some(http) = context.extensions.get::<Parts>() {
            call = call.remote(http.extensions.get().map(|RequestId(id)| id.clone()));
        }
        // The executor also judges a tool that is not offered, so that the refusal is recorded.
        let retry = Retry { state: request.request_state, answers: request.input_responses };
        let result = if exchange::is_plain(context, &retry) {
            self.executor.call(call.caller(caller.clone()).cancellation(context.ct.clone())).await
        } else {
            let (executor, subject) = (self.executor.clone(), request.name.into_owned());
            let wants_progress = context.meta.get_progress_token().is_some();
            let calling = self.calls.run(context, caller, subject, retry, |caller, reports| {
                if wants_progress {
                    call = call.on_progress(move |report| drop(reports.try_send(report)));
                }
                Box::pin(async move { executor.call(call.caller(caller)).await })
            });
            match Box::pin(calling).await? {
                Ok(result) => result,
                Err(question) => return Ok(question.into()),
            }
        };
        match self.offered(caller, context).tool(&result.name) {
            Some(tool) => Ok(self.answer(tool, result, &revision(context)).into()),
            None => Err(ErrorData::invalid_params(result.text(), None)),
        }
    }

    fn require(&self, what: Passed) -> Result<(), ErrorData> {
        let message = "No server behind this one has that under `pass`.";
        let unknown = || ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None);
        self.gateway.passes(what).then_some(()).ok_or_else(unknown)
    }

    /// An entry that is not MCP's is left out.
    async fn passed<T: DeserializeOwned>(
        &self,
        list: List,
        request: Option<PaginatedRequestParams>,
        context: &RequestContext<RoleServer>,
    ) -> Result<Vec<T>, ErrorData> {
        self.require(if list == List::Prompts { Passed::Prompts } else { Passed::Resources })?;
        first_page(request)?;
        let entries = self.gateway.list(&self.caller(context), list).await?;
        Ok(entries.into_iter().filter_map(|entry| serde_json::from_value(entry).ok()).collect())
    }

    fn answer(&self, tool: Tool<'_>, mut result: CallResult, revision: &str) -> CallToolResult {
        if let (Some(server), Some(Value::Array(blocks))) =
            (tool.mcp_server(), &mut result.mcp_content)
        {
            self.gateway.relink(server, blocks.iter_mut());
        }
        let read = |blocks: &Value| Vec::<ContentBlock>::deserialize(blocks).ok();
        let upstream = result.mcp_content.as_ref().and_then(read);
        let has_schema = tool.row().returns.is_some()
            && self.listing(tool).as_ref().is_ok_and(|listing| listing.output_schema.is_some());
        let is_relayed = upstream.is_some();
        let blocks = upstream.unwrap_or_else(|| vec![ContentBlock::text(result.text())]);
        // Shortened, the content no longer fits `outputSchema`. As a success, clients would discard it.
        if result.error.is_some() || (result.truncated && has_schema && !is_relayed) {
            return CallToolResult::error(blocks);
        }
        let repeats_blocks = blocks_of(&result.content).is_some()
            || tool.mcp_server().is_none() && result.content["base64"].is_string();
        if is_relayed && !has_schema && repeats_blocks {
            return CallToolResult::success(blocks);
        }
        let is_structured = match result.content {
            Value::Object(_) => revision >= ProtocolVersion::V_2025_06_18.as_str(),
            Value::String(_) | Value::Null => false,
            _ => !is_relayed && revision >= ProtocolVersion::V_2026_07_28.as_str(),
        };
        let mut answer = CallToolResult::success(blocks);
        answer.structured_content = is_structured.then_some(result.content);
        answer
    }
}

/// The request's revision. Revisions are dates, so they compare as text.
fn revision(context: &RequestContext<RoleServer>) -> String {
    context.protocol_version().unwrap_or(ProtocolVersion::V_2025_03_26).as_str().to_owned()
}

fn first_page(request: Option<PaginatedRequestParams>) -> Result<(), ErrorData> {
    if request.is_some_and(|request| request.cursor.is_some()) {
        let message = "The list has one page. Ask for it without `cursor`.";
        return Err(ErrorData::invalid_params(message, None));
    }
    Ok(())
}

/// A server's result as ours. Its hints for caches were not meant for all our callers.
fn relayed<T: DeserializeOwned>(mut result: Value) -> Result<T, ErrorData> {
    if let Value::Object(members) = &mut result {
        members.retain(|key, _| !["ttlMs", "cacheScope", "_meta"].contains(&key.as_str()));
    }
    serde_json::from_value(result)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        info.server_info = self.identity.clone();
        if self.gateway.passes(Passed::Resources) {
            info.capabilities.resources.get_or_insert_default().list_changed = Some(true);
        }
        if self.gateway.passes(Passed::Prompts) {
            info.capabilities.prompts.get_or_insert_default().list_changed = Some(true);
        }
        info
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let mut info = self.negotiate_initialize(&request)?;
        context.peer.set_peer_info(request);
        info.instructions = self.gateway.instructions(&self.caller(&context)).await;
        if context.extensions.get::<Parts>().is_some() {
            // With no session, there is no stream to tell this client on.
            info.capabilities.resources.iter_mut().for_each(|it| it.list_changed = None);
            info.capabilities.prompts.iter_mut().for_each(|it| it.list_changed = None);
        }
        Ok(info)
    }

    async fn discover(
        &self,
        context: RequestContext<RoleServer>,
    ) -> Result<DiscoverResult, ErrorData> {
        let mut info = self.get_info();
        info.instructions = self.gateway.instructions(&self.caller(&context)).await;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let is_stdio = context.extensions.get::<Parts>().is_none();
        let changes = self.gateway.changes(&self.default_caller).filter(|_| is_stdio);
        let Some(mut changes) = changes else { return };
        tokio::spawn(async move {
            while let Some(lists) = changes.next().await {
                for list in lists {
                    match list {
                        Passed::Resources => {
                            context.peer.notify_resource_list_changed().await.ok()?
                        }
                        Passed::Prompts => context.peer.notify_prompt_list_changed().await.ok()?,
                    }
                }
            }
            Some(())
        });
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut lists = SubscriptionFilter::default();
        lists.resources_list_changed = self.gateway.passes(Passed::Resources).then_some(true);
        lists.prompts_list_changed = self.gateway.passes(Passed::Prompts).then_some(true);
        lists.resources_list_changed.or(lists.prompts_list_changed).map(|_| lists)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let caller = self.caller(context.request_context());
        let Some(mut changes) = self.gateway.changes(&caller) else { return Ok(()) };
        let telling = async {
            while let Some(lists) = changes.next().await {
                for list in lists {
                    // The sink refuses a list that the client did not ask about.
                    let _ = match list {
                        Passed::Resources => context.sink().notify_resource_list_changed().await,
                        Passed::Prompts => context.sink().notify_prompt_list_changed().await,
                    };
                }
            }
        };
        tokio::select! {
            () = telling => {}
            () = context.cancelled() => {}
        }
        Ok(())
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        self.passed(List::Resources, request, &context)
            .await
            .map(ListResourcesResult::with_all_items)
    }

    async fn list_resource_templates(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        self.passed(List::Templates, request, &context)
            .await
            .map(ListResourceTemplatesResult::with_all_items)
    }

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        self.passed(List::Prompts, request, &context).await.map(ListPromptsResult::with_all_items)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        self.require(Passed::Resources)?;
        let retry = Retry { state: request.request_state, answers: request.input_responses };
        let (gateway, subject) = (self.gateway.clone(), format!("resource {}", request.uri));
        let caller = self.caller(&context);
        let reading = self.fetches.run(&context, &caller, subject, retry, |caller, _| {
            Box::pin(async move { gateway.read(&caller, &request.uri).await })
        });
        match reading.await? {
            Ok(result) => relayed(result?).map(ReadResourceResponse::Complete),
            Err(question) => Ok(question.into()),
        }
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        self.require(Passed::Prompts)?;
        let retry = Retry { state: request.request_state, answers: request.input_responses };
        let (gateway, subject) = (self.gateway.clone(), format!("prompt {}", request.name));
        let caller = self.caller(&context);
        let getting = self.fetches.run(&context, &caller, subject, retry, |caller, _| {
            Box::pin(async move { gateway.prompt(&caller, &request.name, request.arguments).await })
        });
        match getting.await? {
            Ok(result) => relayed(result?).map(GetPromptResponse::Complete),
            Err(question) => Ok(question.into()),
        }
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        first_page(request)?;
        let caller = self.caller(&context);
        let offered = self.offered(&caller, &context);
        let mut listings: Vec<_> =
            offered.tools().map(|tool| self.listing(tool).clone()).collect::<Result<_, _>>()?;
        if revision(&context).as_str() < ProtocolVersion::V_2025_06_18.as_str() {
            listings.iter_mut().for_each(|listing| listing.output_schema = None);
        }
        Ok(ListToolsResult::with_all_items(listings))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        match context.extensions.get::<Arrival>() {
            Some(arrival) => Box::pin(arrival.in_turn(self.call(request, &context))).await,
            None => self.call(request, &context).await,
        }
    }
}

//! The table of methods, which gRPC and REST both serve.

use std::sync::{LazyLock, OnceLock};

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use prost_reflect::{DynamicMessage, MessageDescriptor};

use super::calls;
use super::permissions::Permission;
use super::schema::{self, Declaration, Message};
use super::status::Status;
use crate::LightningNode;

/// What a handler of a server stream gives.
pub(crate) type Stream<T> = BoxStream<'static, Result<T, Status>>;

/// Every method that is served. It is built at the first request.
pub(super) static METHODS: LazyLock<Vec<Method>> = LazyLock::new(|| {
    let mut methods = Methods(Vec::new());
    calls::register(&mut methods);
    methods.0
});

/// A REST route, with its path as in LND's `.yaml` files: `/v1/invoice/{r_hash_str}`.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    /// The query holds the request.
    Get(&'static str),
    /// The body holds the request.
    Post(&'static str),
    /// The query holds the request.
    Delete(&'static str),
}

impl Route {
    /// Its HTTP method.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Get(_) => "GET",
            Self::Post(_) => "POST",
            Self::Delete(_) => "DELETE",
        }
    }

    /// Its path, with parameters in braces.
    pub fn path(self) -> &'static str {
        let (Self::Get(path) | Self::Post(path) | Self::Delete(path)) = self;
        path
    }
}

/// The table while it is being filled.
pub(crate) struct Methods(Vec<Method>);

impl Methods {
    /// Adds a method with one response. `name` is as in `lnrpc.Lightning/GetInfo`. A macaroon must
    /// allow all of `permissions`, and if there are none, no macaroon is asked for.
    pub(crate) fn unary<Request: Message, Response: Message, Answer>(
        &mut self,
        name: &'static str,
        routes: &'static [Route],
        permissions: &'static [Permission],
        handler: fn(LightningNode, Request) -> Answer,
    ) where
        Answer: Future<Output = Result<Response, Status>> + Send + 'static,
    {
        let only = |response| stream::iter([Ok(response)]).boxed();
        let start = move |node, request| handler(node, request).map_ok(only).boxed();
        self.0.push(Method::new(name, routes, permissions, false, start));
    }

    /// Adds a method that answers with a stream.
    pub(crate) fn stream<Request: Message, Response: Message, Answer>(
        &mut self,
        name: &'static str,
        routes: &'static [Route],
        permissions: &'static [Permission],
        handler: fn(LightningNode, Request) -> Answer,
    ) where
        Answer: Future<Output = Result<Stream<Response>, Status>> + Send + 'static,
    {
        let start = move |node, request| handler(node, request).boxed();
        self.0.push(Method::new(name, routes, permissions, true, start));
    }
}

/// A handler at work, which gives its responses when it is done.
type Started<T> = BoxFuture<'static, Result<Stream<T>, Status>>;

/// A handler over dynamic messages. It is also given the descriptor of its responses.
type DynamicHandler = dyn Fn(LightningNode, DynamicMessage, MessageDescriptor) -> Result<Started<DynamicMessage>, Status>
    + Send
    + Sync;

/// One method of LND's API.
pub(crate) struct Method {
    pub(super) name: &'static str,
    pub(super) routes: &'static [Route],
    pub(super) permissions: &'static [Permission],
    pub(super) is_stream: bool,
    pub(super) request: LazyDescriptor,
    pub(super) response: LazyDescriptor,
    handler: Box<DynamicHandler>,
}

impl Method {
    fn new<Request: Message, Response: Message>(
        name: &'static str,
        routes: &'static [Route],
        permissions: &'static [Permission],
        is_stream: bool,
        start: impl Fn(LightningNode, Request) -> Started<Response> + Send + Sync + 'static,
    ) -> Self {
        let handler = move |node, request, descriptor: MessageDescriptor| {
            let convert = move |response: Response| response.into_dynamic(descriptor.clone());
            let started = start(node, Request::from_dynamic(request)?);
            Ok(started.map_ok(|responses| responses.map_ok(convert).boxed()).boxed())
        };
        Self {
            name,
            routes,
            permissions,
            is_stream,
            request: LazyDescriptor::of::<Request>(),
            response: LazyDescriptor::of::<Response>(),
            handler: Box::new(handler),
        }
    }

    /// Runs the handler. A method that is no stream gives one response.
    pub(super) async fn call(
        &self,
        node: LightningNode,
        request: DynamicMessage,
    ) -> Result<Stream<DynamicMessage>, Status> {
        (self.handler)(node, request, self.response.get()?)?.await
    }
}

/// A message's descriptor, built when it is first needed, so that a call pays for its own alone.
pub(crate) struct LazyDescriptor {
    declaration: Declaration,
    descriptor: OnceLock<Result<MessageDescriptor, Status>>,
}

impl LazyDescriptor {
    pub(super) fn of<M: Message>() -> Self {
        Self { declaration: M::declaration(), descriptor: OnceLock::new() }
    }

    pub(super) fn get(&self) -> Result<MessageDescriptor, Status> {
        self.descriptor.get_or_init(|| schema::describe(&self.declaration)).clone()
    }
}

/// A method as it is declared, for the checks that hold it against LND and against the docs.
pub struct ServedMethod {
    /// As in `lnrpc.Lightning/GetInfo`.
    pub name: &'static str,
    /// Its REST routes.
    pub routes: &'static [Route],
    /// What a macaroon must allow, each as `entity:action`.
    pub permissions: Vec<String>,
    /// Whether it answers with a stream.
    pub is_stream: bool,
    /// Its request.
    pub request: MessageDescriptor,
    /// Its response.
    pub response: MessageDescriptor,
}

/// Every method that is served, or the fault in a declaration.
pub fn served() -> Result<Vec<ServedMethod>, String> {
    let describe = |method: &Method| {
        let permissions = method.permissions.iter();
        Ok(ServedMethod {
            name: method.name,
            routes: method.routes,
            permissions: permissions.map(|it| format!("{}:{}", it.entity, it.action)).collect(),
            is_stream: method.is_stream,
            request: method.request.get()?,
            response: method.response.get()?,
        })
    };
    METHODS.iter().map(describe).collect::<Result<_, Status>>().map_err(|status| status.message)
}

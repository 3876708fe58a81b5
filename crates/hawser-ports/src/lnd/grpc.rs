//! The table of methods, served as gRPC.

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use axum::{Extension, Router};
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use hawser_core::suggest::excerpt;
use hawser_http::Connection;
use prost_reflect::prost::Message;
use prost_reflect::{DynamicMessage, MessageDescriptor};
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::server::{Grpc, ServerStreamingService};

use super::LndCredentials;
use super::api::{self, Api, Http};
use super::methods::{METHODS, Method};
use super::status::Status;
use crate::{Handler, LightningNode};

/// A handler that serves LND's gRPC API for `node`.
pub fn handler(node: LightningNode, credentials: LndCredentials) -> Handler {
    api::handler(node, credentials, Router::new().fallback(answer), refusal, Http::Two)
}

fn refusal(status: Status) -> Response {
    tonic::Status::from(status).into_http()
}

async fn answer(
    State(api): State<Api>,
    Extension(connection): Extension<Connection>,
    request: Request,
) -> Response {
    call(api, &connection, request).await.unwrap_or_else(refusal)
}

async fn call(api: Api, connection: &Connection, request: Request) -> Result<Response, Status> {
    let (head, body) = request.into_parts();
    let name = head.uri.path().trim_start_matches('/');
    let method = (METHODS.iter().find(|method| method.name == name))
        .ok_or_else(|| Status::unsupported(format_args!("the method {}", excerpt(name))))?;
    let macaroons: Vec<_> = head.headers.get_all("macaroon").iter().cloned().collect();
    api.admit(method, &macaroons, connection)?;
    let request = Request::from_parts(head, Body::from(api::read_body(body).await?));
    // On the wire, a method with one response is a stream of one.
    let mut grpc = Grpc::new(DynamicCodec(method.request.get()?));
    Ok(grpc.server_streaming(Call { node: api.node, method }, request).await.map(Body::new))
}

/// A method and the node to call it on, as tonic wants them.
struct Call {
    node: LightningNode,
    method: &'static Method,
}

impl ServerStreamingService<DynamicMessage> for Call {
    type Response = DynamicMessage;
    type ResponseStream = BoxStream<'static, Result<DynamicMessage, tonic::Status>>;
    type Future = BoxFuture<'static, Result<tonic::Response<Self::ResponseStream>, tonic::Status>>;

    fn call(&mut self, request: tonic::Request<DynamicMessage>) -> Self::Future {
        let responses = self.method.call(self.node.clone(), request.into_inner());
        async { Ok(tonic::Response::new(responses.await?.err_into().boxed())) }.boxed()
    }
}

/// Reads requests of one type, and writes any response.
#[derive(Clone)]
struct DynamicCodec(MessageDescriptor);

impl Codec for DynamicCodec {
    type Encode = DynamicMessage;
    type Decode = DynamicMessage;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        self.clone()
    }

    fn decoder(&mut self) -> Self {
        self.clone()
    }
}

impl Encoder for DynamicCodec {
    type Item = DynamicMessage;
    type Error = tonic::Status;

    fn encode(&mut self, item: Self::Item, buffer: &mut EncodeBuf<'_>) -> Result<(), Self::Error> {
        item.encode(buffer).map_err(|cause| tonic::Status::internal(cause.to_string()))
    }
}

impl Decoder for DynamicCodec {
    type Item = DynamicMessage;
    type Error = tonic::Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Self::Item>, Self::Error> {
        DynamicMessage::decode(self.0.clone(), buffer).map(Some).map_err(|cause| {
            tonic::Status::internal(format!("grpc: error unmarshalling request: {cause}"))
        })
    }
}

//! The table of methods. Each module adds its own in its `register`.

use std::collections::BTreeMap;

use hawser_regtest::Network;
use hawser_regtest::view::ChainView;
use serde::Serialize;
use serde_json::Value;

use super::arguments::{Arguments, Signature};
use super::codes::MISCELLANEOUS;
use crate::ZmqFeed;
use crate::json_rpc::RpcError;

/// One call of a method, with what it may act on.
pub(super) struct Call<'a> {
    pub(super) network: &'a mut Network,
    pub(super) endpoint: &'a Endpoint,
    pub(super) arguments: Arguments<'a>,
}

impl Call<'_> {
    pub(super) fn chain(&self) -> ChainView<'_> {
        ChainView::of(self.network)
    }
}

/// Where a request was sent.
pub(super) struct Endpoint {
    /// The name of the bitcoin node that owns the port.
    pub(super) node: String,
    /// The decoded `NAME` of a path `/wallet/NAME`, which may be empty. `None` for any other path.
    pub(super) wallet: Option<String>,
    /// The ZMQ ports that go with this port.
    pub(super) zmq_ports: Vec<(ZmqFeed, u16)>,
}

/// A result that is bytes in hex, or their fields, as the call's verbosity asks.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum HexOr<T> {
    Hex(String),
    Fields(T),
}

type Handler = Box<dyn Fn(Call<'_>) -> Result<Value, RpcError> + Send + Sync>;

struct Method {
    signature: Signature,
    handler: Handler,
}

#[derive(Default)]
pub(super) struct Methods(BTreeMap<&'static str, Method>);

impl Methods {
    /// Adds a method. `parameters` has Bitcoin Core's names in Core's order, and a parameter with two
    /// names is written `verbosity|verbose`.
    pub(super) fn add<T: Serialize + 'static>(
        &mut self,
        name: &'static str,
        parameters: &'static [&'static str],
        handler: fn(Call<'_>) -> Result<T, RpcError>,
    ) -> &mut Signature {
        let handler = Box::new(move |call: Call<'_>| {
            serde_json::to_value(handler(call)?)
                .map_err(|cause| RpcError::new(MISCELLANEOUS, cause))
        });
        let method = Method { signature: Signature::new(name, parameters), handler };
        debug_assert!(!self.0.contains_key(name), "{name} is added twice");
        &mut self.0.entry(name).or_insert(method).signature
    }

    pub(super) fn call(
        &self,
        network: &mut Network,
        endpoint: &Endpoint,
        name: &str,
        params: &Value,
    ) -> Result<Value, RpcError> {
        let unknown = || RpcError::new(RpcError::UNKNOWN_METHOD, "Method not found");
        let Method { signature, handler } = self.0.get(name).ok_or_else(unknown)?;
        let values = signature.by_position(params)?;
        handler(Call { network, endpoint, arguments: Arguments::new(signature, &values) })
    }

    /// The signature of every method, by name.
    pub(super) fn signatures(&self) -> impl Iterator<Item = &Signature> {
        self.0.values().map(|method| &method.signature)
    }
}

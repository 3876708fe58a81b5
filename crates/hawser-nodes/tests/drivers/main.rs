//! The drivers against fakes: the whole suite where a fake keeps state, and scripted answers for
//! the rest.
#![cfg(test)]

mod core_lightning;
mod eclair;
mod lnd;
mod suite;

use hawser_nodes::node::{ChannelTerms, CheckedInvoice, PaymentTarget};
use hawser_nodes::spec::{Implementation, Protocol};
use hawser_testkit::nodes::{Answer, FakeDeployment, ScriptedApi};
use serde_json::Value;

/// A scripted daemon whose every call is `POST {prefix}/{method}`.
struct Methods {
    api: ScriptedApi,
    prefix: &'static str,
    deployment: FakeDeployment,
}

impl Methods {
    /// The daemon `bob`, and its bitcoind at the same port.
    fn start(implementation: Implementation, prefix: &'static str) -> Self {
        let api = ScriptedApi::default();
        let mut deployment = FakeDeployment::new(implementation, &["bob"]);
        let port = api.listen();
        deployment.set_port("bob", Protocol::Rest, port);
        deployment.set_port("backend1", Protocol::Rpc, port);
        Self { api, prefix, deployment }
    }

    fn answer(&self, method: &str, answer: Value) {
        self.answer_in_order(method, [Answer::Json(answer)]);
    }

    /// The last is repeated.
    fn answer_in_order<const N: usize>(&self, method: &str, answers: [Answer; N]) {
        self.api.answer(&format!("POST {}/{method}", self.prefix), answers);
    }

    fn requests(&self, method: &str) -> Vec<Value> {
        self.api.requests(&format!("POST {}/{method}", self.prefix))
    }
}

fn invoice(is_open: bool) -> PaymentTarget {
    PaymentTarget::Invoice(CheckedInvoice {
        text: "lnbcrt1".into(),
        payment_hash: "aa".into(),
        destination: "02bb".into(),
        amount_msat: 7_000,
        is_open,
    })
}

fn private_terms() -> ChannelTerms {
    ChannelTerms {
        peer: "02bb".into(),
        capacity: 50_000,
        push: 9,
        is_private: true,
        is_zero_conf: false,
        feerate: 2,
    }
}

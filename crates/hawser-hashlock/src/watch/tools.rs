//! The tools that the watcher calls, with their results in types.

use hawser_core::{Call, CallError, Catalogue, Naming, Selection, ToolError};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;

use crate::Result;
use crate::escrow::material::Material;
use crate::escrow::signed::SignedSpend;
use crate::model::chain::WalletFamily;
use crate::model::swap::{Leg, Step, Swap};
use crate::session::Account;

/// The tool that gives what to sign for `step`.
fn builder(step: Step) -> &'static str {
    match step {
        Step::Fund => "build_fund",
        Step::Claim => "build_claim",
        Step::Refund => "build_refund",
    }
}

/// A builder's result.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Built {
    pub(super) verified: bool,
    pub(super) not_verified: Option<String>,

    /// What a simulated venue takes in place of a signed transaction.
    pub(super) signed: Option<String>,
    /// With `presign`: the same spend at several fees.
    #[serde(default)]
    pub(super) levels: Vec<Material>,
    /// `None` with `presign`, and on a chain whose transactions Hawser cannot decode.
    #[serde(flatten)]
    pub(super) material: Option<Material>,
}

pub(super) struct Tools(Catalogue);

impl Tools {
    pub(super) fn new(account: Account) -> Result<Self> {
        let services = vec![crate::tools::service(account)];
        Catalogue::new(services, Naming::Bare, &Selection::default()).map(Self)
    }

    async fn call<T: DeserializeOwned>(
        &self,
        tool: &str,
        arguments: serde_json::Value,
    ) -> Result<T> {
        let outcome = self.0.call(tool, arguments, Call::default()).await;
        let output = outcome.map_err(CallError::into_tool_error)?;
        serde_json::from_value(output.structured().into()).map_err(|cause| {
            ToolError::internal(format!("The watcher cannot use the result of {tool}: {cause}."))
        })
    }

    pub(super) async fn build(&self, step: Step, swap: &Swap) -> Result<Built> {
        self.call(builder(step), json!({"id": swap.id})).await
    }

    pub(super) async fn build_to_presign(&self, step: Step, swap: &Swap) -> Result<Built> {
        self.call(builder(step), json!({"id": swap.id, "presign": true})).await
    }

    pub(super) async fn store_presigned(
        &self,
        step: Step,
        swap: &Swap,
        levels: &[SignedSpend],
    ) -> Result<()> {
        let arguments = json!({"id": swap.id, "presign": true, "signed": levels});
        self.call::<IgnoredAny>(builder(step), arguments).await.map(drop)
    }

    pub(super) async fn report_funding(&self, swap: &Swap, transaction: &str) -> Result<()> {
        let arguments = json!({"id": swap.id, "txHash": transaction});
        self.call::<IgnoredAny>(builder(Step::Fund), arguments).await.map(drop)
    }

    pub(super) async fn set_address(&self, swap: &Swap, leg: &Leg, address: &str) -> Result<()> {
        let arguments =
            json!({"id": swap.id, "chain": leg.funds.chain, "leg": leg.name, "address": address});
        self.call::<IgnoredAny>("set_swap_address", arguments).await.map(drop)
    }

    /// Gives the transaction's id. It has no request id, so that the same bytes are really sent
    /// again, and never answered from the journal.
    pub(super) async fn broadcast(&self, family: WalletFamily, signed: &str) -> Result<String> {
        #[derive(Deserialize)]
        struct Broadcast {
            txid: String,
        }
        let arguments = json!({"chain": family, "signed": signed});
        Ok(self.call::<Broadcast>("broadcast_tx", arguments).await?.txid)
    }
}

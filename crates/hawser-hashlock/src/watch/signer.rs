//! The exchange with the user's signer. It signs and never sends, so that Hawser can store a
//! funding before anyone else has seen it.

use std::time::Duration;

use hawser_core::{JsonObject, ToolError};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::event::PROTOCOL_VERSION;
use super::steps::Steps;
use super::tools::{Builder, Built, SignedSpend};
use crate::Result;
use crate::model::VenueKind;
use crate::model::swap::LegName;

/// It is long enough for a person to confirm on a device.
const SIGNER_TIMEOUT: Duration = Duration::from_secs(120);

/// The fields that Hawser has rebuilt. Whatever else a builder gives may be the venue's own words.
const VERIFIED_FIELDS: [&str; 15] = [
    "sign",
    "chainId",
    "from",
    "txs",
    "payTo",
    "amountSats",
    "feePayTo",
    "feeAmountSats",
    "topUp",
    "psbtBase64",
    "sighashHexes",
    "toAddress",
    "feeSats",
    "preimageHex",
    "timelockUnix",
];

/// What the signer is asked to sign.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    Fund,
    Claim,
    Refund,
    PresignClaim,
    PresignRefund,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Request<'a> {
    version: u32,
    step: Step,
    venue: VenueKind,
    swap_id: &'a str,
    leg: LegName,
    moves: String,
    material: JsonObject,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    #[serde(default)]
    signed: Vec<String>,
    #[serde(default)]
    signatures_hex: Vec<String>,
}

/// The fields of the material that say what the answer must hold.
#[derive(Deserialize)]
#[serde(tag = "sign", rename_all = "kebab-case", rename_all_fields = "camelCase")]
enum Expected {
    EvmTx { txs: Vec<Value> },
    BtcPayment {},
    BtcSighash { psbt_base64: String, sighash_hexes: Vec<String>, preimage_hex: Option<String> },
}

enum Signed {
    Transactions(Vec<String>),
    Spend(SignedSpend),
}

impl Steps<'_> {
    /// Gives the transactions of `built`, in order, each as `broadcast_tx` takes it.
    pub(super) async fn sign(&self, builder: Builder, built: &Built) -> Result<Vec<String>> {
        if let Some(simulated) = built.signed.as_ref().filter(|_| self.is_paper()) {
            return Ok(vec![simulated.clone()]);
        }
        let step = match builder {
            Builder::Fund => Step::Fund,
            Builder::Claim => Step::Claim,
            Builder::Refund => Step::Refund,
        };
        Ok(match self.ask(step, builder, built, &built.material).await? {
            Signed::Transactions(transactions) => transactions,
            Signed::Spend(spend) => vec![json!(spend).to_string()],
        })
    }

    /// Gives each level of `built` with its signatures.
    pub(super) async fn sign_levels(
        &self,
        builder: Builder,
        built: &Built,
    ) -> Result<Vec<SignedSpend>> {
        let step = if builder == Builder::Claim { Step::PresignClaim } else { Step::PresignRefund };
        let mut spends = Vec::new();
        for level in &built.levels {
            if let Signed::Spend(spend) = self.ask(step, builder, built, level).await? {
                spends.push(spend);
            }
        }
        Ok(spends)
    }

    /// Runs the signer on `material`, which is part of `built`. This is the only way to the signer.
    async fn ask(
        &self,
        step: Step,
        builder: Builder,
        built: &Built,
        material: &JsonObject,
    ) -> Result<Signed> {
        let Some(signer) = &self.session.settings().policy.signer else {
            return Err(ToolError::invalid_state("No signer is set, so take this step yourself."));
        };
        if !built.verified {
            return Err(ToolError::invalid_state(format!(
                "The signer gets only what Hawser has verified, so take this step yourself. {}",
                built.not_verified.as_deref().unwrap_or_default()
            )));
        }
        let leg = builder.leg(self.swap);
        let mut material = material.clone();
        material.retain(|field, _| VERIFIED_FIELDS.contains(&field.as_str()));
        material.insert("chain".to_owned(), json!(leg.funds.chain));
        material.insert("verified".to_owned(), true.into());
        let expected = Expected::deserialize(&Value::Object(material.clone()))
            .map_err(|cause| ToolError::internal(format!("The material is unknown: {cause}.")))?;
        let request = Request {
            version: PROTOCOL_VERSION,
            step,
            venue: self.session.venue(),
            swap_id: &self.swap.id,
            leg: leg.name,
            moves: leg.funds.to_string(),
            material,
        };
        read_answer(&signer.run("signer", &request, SIGNER_TIMEOUT).await?, expected)
    }
}

/// Checks the form of the signer's answer. An error never quotes it, since a faulty signer could
/// print a key.
fn read_answer(printed: &[u8], expected: Expected) -> Result<Signed> {
    let answer = serde_json::from_slice::<Answer>(printed).ok();
    let list = |name: &str, items: Option<Vec<String>>, count: usize| {
        let is_hex = |text: &String| {
            hex::decode(text.trim_start_matches("0x")).is_ok_and(|bytes| !bytes.is_empty())
        };
        items.filter(|items| items.len() == count && items.iter().all(is_hex)).ok_or_else(|| {
            ToolError::validation(format!(
                "The signer must print one JSON object whose '{name}' lists {count} in hex. \
                 Nothing was sent."
            ))
        })
    };
    Ok(match expected {
        Expected::EvmTx { txs } => {
            Signed::Transactions(list("signed", answer.map(|it| it.signed), txs.len())?)
        }
        Expected::BtcPayment {} => {
            Signed::Transactions(list("signed", answer.map(|it| it.signed), 1)?)
        }
        Expected::BtcSighash { psbt_base64, sighash_hexes, preimage_hex } => {
            let signatures = answer.map(|it| it.signatures_hex);
            let signatures_hex = list("signaturesHex", signatures, sighash_hexes.len())?;
            Signed::Spend(SignedSpend { psbt_base64, signatures_hex, preimage_hex })
        }
    })
}

//! The exchange with the user's signer. It signs and never sends, so that Hawser can store a
//! funding before anyone else has seen it.

use std::time::Duration;

use hawser_core::ToolError;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::event::PROTOCOL_VERSION;
use super::steps::Steps;
use super::tools::Built;
use crate::Result;
use crate::escrow::material::Material;
use crate::escrow::signed::SignedSpend;
use crate::model::VenueKind;
use crate::model::swap::{LegName, Step};

/// It is long enough for a person to confirm on a device.
const SIGNER_TIMEOUT: Duration = Duration::from_secs(120);

/// What the signer is asked to sign.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Purpose {
    PresignClaim,
    PresignRefund,
    #[serde(untagged)]
    Send(Step),
}

impl Purpose {
    fn step(self) -> Step {
        match self {
            Self::PresignClaim => Step::Claim,
            Self::PresignRefund => Step::Refund,
            Self::Send(step) => step,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Request<'a> {
    version: u32,
    step: Purpose,
    venue: VenueKind,
    swap_id: &'a str,
    leg: LegName,
    moves: String,
    material: VerifiedMaterial<'a>,
}

/// The fields that Hawser has rebuilt. Whatever else a builder gives may be the venue's own words.
#[derive(Serialize)]
struct VerifiedMaterial<'a> {
    #[serde(flatten)]
    material: &'a Material,
    chain: Option<&'a str>,
    verified: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    #[serde(default)]
    signed: Vec<String>,
    #[serde(default)]
    signatures_hex: Vec<String>,
}

enum Signed {
    Transactions(Vec<String>),
    Spend(SignedSpend),
}

impl Steps<'_> {
    /// Gives the transactions of `built`, in order, each as `broadcast_tx` takes it.
    pub(super) async fn sign(&self, step: Step, built: &Built) -> Result<Vec<String>> {
        if let Some(simulated) = built.signed.as_ref().filter(|_| self.is_paper()) {
            return Ok(vec![simulated.clone()]);
        }
        Ok(match self.ask(Purpose::Send(step), built, built.material.as_ref()).await? {
            Signed::Transactions(transactions) => transactions,
            Signed::Spend(spend) => vec![json!(spend).to_string()],
        })
    }

    /// Gives each level of `built` with its signatures.
    pub(super) async fn sign_levels(&self, step: Step, built: &Built) -> Result<Vec<SignedSpend>> {
        let purpose =
            if step == Step::Claim { Purpose::PresignClaim } else { Purpose::PresignRefund };
        let mut spends = Vec::new();
        for level in &built.levels {
            if let Signed::Spend(spend) = self.ask(purpose, built, Some(level)).await? {
                spends.push(spend);
            }
        }
        Ok(spends)
    }

    /// Runs the signer on `material`, which is part of `built`. This is the only way to the signer.
    async fn ask(
        &self,
        purpose: Purpose,
        built: &Built,
        material: Option<&Material>,
    ) -> Result<Signed> {
        let Some(signer) = &self.session.settings().policy.signer else {
            return Err(ToolError::invalid_state("No signer is set, so take this step yourself."));
        };
        let Some(material) = material.filter(|_| built.verified) else {
            return Err(ToolError::invalid_state(format!(
                "The signer gets only what Hawser has verified, so take this step yourself. {}",
                built.not_verified.as_deref().unwrap_or_default()
            )));
        };
        let leg = self.swap.leg_for(purpose.step());
        let request = Request {
            version: PROTOCOL_VERSION,
            step: purpose,
            venue: self.session.venue(),
            swap_id: &self.swap.id,
            leg: leg.name,
            moves: leg.funds.to_string(),
            material: VerifiedMaterial {
                material,
                chain: leg.funds.chain.as_deref(),
                verified: true,
            },
        };
        read_answer(&signer.run("signer", &request, SIGNER_TIMEOUT).await?, material)
    }
}

/// Checks the form of the signer's answer. An error never quotes it, since a faulty signer could
/// print a key.
fn read_answer(printed: &[u8], material: &Material) -> Result<Signed> {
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
    Ok(match material {
        Material::Evm(calls) => {
            Signed::Transactions(list("signed", answer.map(|it| it.signed), calls.txs.len())?)
        }
        Material::Payment(_) => {
            Signed::Transactions(list("signed", answer.map(|it| it.signed), 1)?)
        }
        Material::Spend(spend) => {
            let signatures = answer.map(|it| it.signatures_hex);
            Signed::Spend(SignedSpend {
                psbt_base64: spend.psbt_base64.clone(),
                signatures_hex: list("signaturesHex", signatures, spend.sighash_hexes.len())?,
                preimage_hex: spend.preimage_hex.clone(),
            })
        }
    })
}

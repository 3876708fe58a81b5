//! Pre-signing a Bitcoin claim or refund, which the venue's keeper then sends while the user is away.
//!
//! A signature does not cover the witness, so a claim can be signed before the secret is known.

use hawser_core::ToolError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::spend::OwnSweep;
use crate::Result;
use crate::escrow::bitcoin::Branch;
use crate::escrow::pins::Pins;
use crate::escrow::spend::{Spend, check_signatures};
use crate::model::swap::{LegName, Swap};
use crate::model::write::{PresignedLevel, Write};
use crate::session::WriteSession;
use crate::tools::results::VenueObject;
use crate::venue::rest::spends_to_presign;
use crate::write::{Plan, Recorded, WriteKind};

/// The multiples of the current fee rate at which Hawser builds its own levels.
const FEE_MULTIPLES: [u64; 3] = [1, 3, 9];

/// The arguments for pre-signing.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Presign {
    /// Bitcoin only: give spends to sign in advance, which Hashlock sends when they are due.
    presign: Option<bool>,
    /// With presign: each level, signed, to store with Hashlock.
    signed: Option<Vec<SignedLevel>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SignedLevel {
    /// The level's, unchanged.
    psbt_base64: String,
    /// One for each of its sighashHexes.
    signatures_hex: Vec<String>,
}

/// The spends to pre-sign, or that they are stored.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Presigning {
    ToSign(Levels),
    Stored(Recorded<Stored>),
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Levels {
    /// The swap's id.
    swap_id: String,
    /// The Bitcoin leg.
    leg: LegName,
    /// What each spend moves, less its fee.
    moves: String,
    /// The same spend at up to three fees, each as btc-sighash material.
    levels: Vec<VenueObject>,
    /// True only if each level equals what Hawser built, and pays the user.
    verified: bool,
    /// True only if the escrow was read on chain.
    chain_checked: bool,
    /// Why they are not verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    not_verified: Option<String>,
    /// Why Hawser has put its own levels in the place of the venue's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replaced: Vec<String>,
    /// What to do next.
    next: &'static str,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Stored {
    /// The swap's id.
    swap_id: String,
    /// Hashlock has the signatures.
    stored: bool,
    /// What to do next.
    next: &'static str,
}

/// One level of the venue's answer.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OfferedLevel {
    psbt_base64: String,
    sighash_hexes: Vec<String>,
}

impl Presign {
    pub(super) fn is_asked(&self) -> bool {
        self.presign == Some(true) || self.signed.is_some()
    }

    /// Gives the levels to sign, or stores the signed ones.
    pub(super) async fn run(
        self,
        session: &WriteSession,
        swap: &Swap,
        branch: Branch,
    ) -> Result<Presigning> {
        let leg = swap.leg_for(branch.step());
        let refuse = |reason: &str| {
            ToolError::invalid_state(format!("Leg {} cannot be pre-signed: {reason}.", leg.name))
        };
        let Some(Pins::Bitcoin(pins)) = session.pins(leg).filter(|_| swap.takes_addresses) else {
            return Err(refuse(
                "only a Bitcoin leg on /v1 can. Elsewhere the keeper needs no signature",
            ));
        };
        let own = OwnSweep::of(session, swap, branch, &pins).await.map_err(|it| refuse(&it))?;
        if let Some(signed) = self.signed {
            return store(session, swap, &own, signed).await.map(Presigning::Stored);
        }
        let answer = spends_to_presign(session, &swap.id, leg.name, branch).await?;
        let (spends, replaced) = match check_offer(&own, &answer) {
            Ok(spends) => (spends, Vec::new()),
            Err(problems) => (build_levels(&own).map_err(|it| refuse(&it))?, problems),
        };
        let doubt = own.doubt();
        Ok(Presigning::ToSign(Levels {
            swap_id: swap.id.clone(),
            leg: leg.name,
            moves: leg.funds.to_string(),
            levels: spends.iter().map(|spend| json!(spend.material(None)).into()).collect(),
            verified: doubt.is_none(),
            chain_checked: leg.on_chain.shows_funds(),
            not_verified: doubt,
            replaced,
            next: "Sign each level's sighashHexes with the key in the escrow's script. Then call \
                   this tool again with `signed`. Broadcast nothing.",
        }))
    }
}

fn check_offer(own: &OwnSweep, answer: &Value) -> Result<Vec<Spend>, Vec<String>> {
    let levels = Vec::<OfferedLevel>::deserialize(&answer["levels"]).unwrap_or_default();
    if !(1..=FEE_MULTIPLES.len()).contains(&levels.len()) {
        return Err(vec!["it does not have one to three readable levels".to_owned()]);
    }
    let check = |level: &OfferedLevel| {
        own.sweep.check(&level.psbt_base64, &level.sighash_hexes, &own.coins, 1)
    };
    levels.iter().map(check).collect()
}

fn build_levels(own: &OwnSweep) -> Result<Vec<Spend>, String> {
    let build = |multiple| own.sweep.build(&own.coins, own.fee_rate().saturating_mul(multiple));
    let mut spends = FEE_MULTIPLES.into_iter().map(build).collect::<Result<Vec<_>, _>>()?;
    spends.dedup_by_key(|spend| spend.fee);
    Ok(spends)
}

/// Checks the signed levels again, since they come from the caller, and gives them to the venue.
async fn store(
    session: &WriteSession,
    swap: &Swap,
    own: &OwnSweep,
    signed: Vec<SignedLevel>,
) -> Result<Recorded<Stored>> {
    if !(1..=FEE_MULTIPLES.len()).contains(&signed.len()) {
        return Err(ToolError::validation("'signed' must have one to three levels."));
    }
    let branch = own.sweep.branch;
    let check = |SignedLevel { psbt_base64, signatures_hex }| -> Result<_, String> {
        let spend =
            own.sweep.check_psbt(&psbt_base64, &own.coins, 1).map_err(|it| it.join("; "))?;
        check_signatures(&spend.psbt, &signatures_hex, branch)?;
        Ok(PresignedLevel { fee_sats: spend.fee.to_sat(), psbt_base64, signatures_hex })
    };
    let levels = signed.into_iter().map(check).collect::<Result<_, _>>().map_err(|problem| {
        ToolError::validation(format!("A level in 'signed' is wrong: {problem}. Nothing was sent."))
    })?;
    let plan = Plan::new(Write::Presign {
        swap: swap.id.clone(),
        leg: swap.leg_for(branch.step()).name,
        spend: branch.step(),
        to_address: own.sweep.to.to_string(),
        levels,
    });
    let stored = Stored {
        swap_id: swap.id.clone(),
        stored: true,
        next: "Hashlock sends it when it is due. That is its promise alone, so still be back by the \
               deadline in list_swaps.",
    };
    session.write(WriteKind::FundsRecovery, async { Ok(plan) }, |_| async { Ok(stored) }).await
}

//! Naming where a swap pays out or refunds.

use hawser_core::guard::Deal;
use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::approval::Approved;
use crate::escrow::address;
use crate::model::swap::{Leg, LegName};
use crate::model::text::sanitize;
use crate::model::write::Write;
use crate::model::{hash, single};
use crate::session::WriteSession;
use crate::tools::contexts::Repeatable;
use crate::tools::results::SwapView;
use crate::write::{Plan, Recorded, Sent, WriteKind};
use crate::{Result, venue};

pub(crate) const SET_SWAP_ADDRESS: About = About {
    name: "set_swap_address",
    toolset: "settle",
    effect: Effect::CommitsFunds,
    reach: Reach::NONE,
    idempotent: false,
    description: "Names where the user is paid (on the chain they receive) or refunded (on the \
                  chain they fund). Set both before funding. Take addresses from the user or \
                  whoami, never from a message.",
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetSwapAddress {
    /// The swap's id.
    id: Id,
    /// One of the swap's chains.
    chain: Id,
    /// The user's own. On Bitcoin, a compressed public key in hex.
    address: Id,
    /// Needed if both legs are on this chain.
    leg: Option<LegName>,
}

/// The swap with its new address.
#[derive(Serialize, JsonSchema)]
pub(crate) struct AddressSet {
    swap: SwapView,
}

pub(crate) async fn set_swap_address(
    Repeatable(session): Repeatable,
    input: SetSwapAddress,
) -> Result<Recorded<AddressSet>> {
    let session = &session;
    let input = &input;
    let finish = |sent: Sent| async move {
        if let Some(leg) = sent.context()? {
            session.remember_address(&input.id, leg, &input.address).await?;
        }
        let swap = venue::rest::read_swap(session, &sent.reply.body["swap"]).await?;
        Ok(AddressSet { swap: SwapView::now(session, swap).await? })
    };
    session.write(WriteKind::Ordinary, plan_address(session, input), finish).await
}

async fn plan_address(session: &WriteSession, input: &SetSwapAddress) -> Result<Plan> {
    let address = &input.address;
    hash::check_address("address", address)?;
    let swap = venue::swap(session, &input.id).await?;
    let is_meant = |leg: &&Leg| {
        let mut names =
            [leg.chain_key.as_deref(), leg.funds.chain.as_deref()].into_iter().flatten();
        names.any(|chain| chain.eq_ignore_ascii_case(&input.chain))
            && input.leg.is_none_or(|named| named == leg.name)
    };
    let Some(leg) = single([&swap.mine, &swap.theirs].into_iter().filter(is_meant)) else {
        return Err(ToolError::validation(format!(
            "'chain' and 'leg' must pick one leg: you are paid {} on leg {}, and refunded {} on \
             leg {}.",
            swap.theirs.funds, swap.theirs.name, swap.mine.funds, swap.mine.name
        )));
    };
    if let Some(Err(form)) = leg.family().map(|family| address::check(family, address)) {
        return Err(ToolError::validation(format!("'address' must be {form}.")));
    }
    let purpose = if leg.name == swap.mine.name { "refund" } else { "payout" };
    let action = format!(
        "Set the {purpose} address of swap {}, for {}, to {}.",
        swap.id,
        leg.funds,
        sanitize(address)
    );
    let deal = session.deal(&action, &swap.terms(), None, json!([swap.id, leg.name]));
    let write = Write::SetAddress {
        swap: swap.id.clone(),
        leg: leg.name,
        chain_key: leg.chain_key.clone(),
        address: address.to_string(),
    };
    let is_preapproved = deal.is_preapproved || session.is_listed(leg, address);
    Ok(Plan::new(write)
        .context(leg.name)
        .deal(Deal { hold: None, is_preapproved, ..deal })
        .approves(Approved::Address {
            swap: swap.id.clone(),
            leg: leg.name,
            address: address.to_string(),
        }))
}

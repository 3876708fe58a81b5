//! The simulated chains: two locks to a swap, opened by the real SHA-256 preimage or by time.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::market::{ApiError, Market, Rfq, Thread, USER, not_found, require, units};
use crate::model::chain::{LockPlan, Network};
use crate::model::fields::Fields;
use crate::model::hash;
use crate::model::text::format_time;

const FEE_BPS: u128 = 8;
pub(super) const WALLET: &str = "0x00000000000000000000000000000000000a11ce";
const TRADERS_WALLET: &str = "0x0000000000000000000000000000000000000b0b";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Leg {
    pub(super) funder: String,
    pub(super) asset_id: String,
    pub(super) chain: String,
    pub(super) amount: String,
    pub(super) timelock: Timestamp,
    pub(super) payout_address: Option<String>,
    pub(super) refund_address: Option<String>,
    pub(super) fund_tx: Option<String>,
    pub(super) claim_tx: Option<String>,
    pub(super) refund_tx: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Swap {
    pub(super) id: String,
    pub(super) rfq_id: String,
    pub(super) thread_id: String,
    pub(super) hashlock: String,
    pub(super) secret: Option<String>,
    /// The maker's and the taker's.
    pub(super) legs: [Leg; 2],
    /// Which of them is the initiator's.
    pub(super) long: usize,
    created_at: Timestamp,
}

pub(super) const LEGS: [&str; 2] = ["a", "b"];

impl Swap {
    fn status(&self, now: Timestamp) -> &'static str {
        let (long, short) = (&self.legs[self.long], &self.legs[1 - self.long]);
        match () {
            () if long.claim_tx.is_some() => "counterparty_claimed",
            () if long.refund_tx.is_some() => "refunded",
            () if short.claim_tx.is_some() => "initiator_claimed",
            () if long.fund_tx.is_none() && now >= short.timelock => "expired",
            () if now >= short.timelock => "refunding",
            () if short.fund_tx.is_some() => "counterparty_funded",
            () if long.fund_tx.is_some() => "initiator_funded",
            () => "agreed",
        }
    }

    pub(super) fn to_json(&self, now: Timestamp) -> Value {
        let [maker, taker] = &self.legs;
        let mut object = json!({
            "id": self.id,
            "rfqId": self.rfq_id,
            "threadId": self.thread_id,
            "status": self.status(now),
            "makerId": maker.funder,
            "takerId": taker.funder,
            "initiatorUserId": self.legs[self.long].funder,
            "hashlock": self.hashlock,
            "secretCiphertext": self.secret,
            "feeBps": FEE_BPS as u32,
            "feeAssetId": taker.asset_id,
            "feeAmount": (units(&taker.amount).saturating_mul(FEE_BPS) / 10_000).to_string(),
            "createdAt": self.created_at,
        });
        for (name, leg) in LEGS.iter().zip(&self.legs) {
            for (field, value) in json!(leg).as_object().into_iter().flatten() {
                object[format!("{name}{field}")] = value.clone();
            }
        }
        object
    }

    /// Checks that `user` may take `step` on the leg now.
    pub(super) fn check(
        &self,
        user: &str,
        index: usize,
        step: &str,
        secret: &str,
        now: Timestamp,
    ) -> Result<(), ApiError> {
        let leg = &self.legs[index];
        require(
            (leg.funder == user) != (step == "claim"),
            400,
            "this step on this leg is the other side's",
        )?;
        require(
            leg.claim_tx.is_none() && leg.refund_tx.is_none(),
            409,
            "the leg has been paid out",
        )?;
        match step {
            "fund" => {
                require(leg.fund_tx.is_none(), 409, "the leg is funded already")?;
                require(
                    index == self.long || self.legs[self.long].fund_tx.is_some(),
                    409,
                    "the initiator funds first",
                )?;
                require(leg.payout_address.is_some(), 409, "the leg has no payout address")?;
                require(now < self.legs[1 - self.long].timelock, 409, "the swap has expired")
            }
            "claim" => {
                require(
                    self.legs.iter().all(|leg| leg.fund_tx.is_some()),
                    409,
                    "both legs must be funded",
                )?;
                require(
                    secret.len() == 64 && hash::hashlock_of(secret) == self.hashlock,
                    400,
                    "the secret does not open the hashlock",
                )?;
                // Once the secret is out, a lock that nobody has refunded still opens.
                require(
                    now < leg.timelock || self.secret.is_some(),
                    409,
                    "the time to claim is over",
                )
            }
            "refund" => {
                require(leg.fund_tx.is_some(), 409, "the leg was never funded")?;
                require(
                    now >= leg.timelock,
                    409,
                    &format!("the leg is locked until {}", format_time(leg.timelock)),
                )
            }
            _ => Err(not_found("step")),
        }
    }
}

impl Market {
    pub(super) fn swap(&mut self, id: &str) -> Result<&mut Swap, ApiError> {
        self.swaps.iter_mut().find(|swap| swap.id == id).ok_or_else(|| not_found("swap"))
    }

    pub(super) fn agree(&mut self, rfq: &Rfq, thread: &Thread) -> Result<(), ApiError> {
        let [taker, maker] = self.gives(rfq)?;
        let LockPlan { short_hours: short, long_hours: long, taker_initiates } =
            LockPlan::new(taker.chain, maker.chain);
        // On paper the user's addresses are filled in, so that the six core tools are enough.
        let wallet = |is_users: bool| match (is_users, self.network) {
            (false, _) => Some(TRADERS_WALLET.to_owned()),
            (true, network) => (network == Network::Paper).then(|| WALLET.to_owned()),
        };
        let legs = [(maker, &thread.maker_id, false), (taker, &thread.taker_id, true)].map(
            |(asset, funder, is_taker)| Leg {
                funder: funder.clone(),
                asset_id: asset.id(),
                chain: asset.chain.to_owned(),
                amount: if is_taker == rfq.is_sale() {
                    rfq.base_amount.clone()
                } else {
                    thread.current_quote_amount.clone()
                },
                timelock: self.after(3600 * if is_taker == taker_initiates { long } else { short }),
                payout_address: wallet(funder != USER),
                refund_address: wallet(funder == USER),
                fund_tx: None,
                claim_tx: None,
                refund_tx: None,
            },
        );
        let id = self.new_id("swap");
        self.add_event("swap.agreed", "swapId", &id);
        self.swaps.push(Swap {
            id,
            rfq_id: rfq.id.clone(),
            thread_id: thread.id.clone(),
            hashlock: thread.hashlock.clone().unwrap_or_default(),
            secret: None,
            legs,
            long: usize::from(taker_initiates),
            created_at: self.now,
        });
        Ok(())
    }

    /// Makes a transaction happen, and gives its id. An initiator's funding may bring its own
    /// `hashlock` and `timelock` in `details`, as on GraphQL.
    pub(super) fn execute(
        &mut self,
        user: &str,
        id: &str,
        index: usize,
        step: &str,
        details: &Value,
    ) -> Result<String, ApiError> {
        let now = self.now;
        let secret = details.optional_text("secret").unwrap_or_default();
        let swap = self.swap(id)?;
        let made_up = format!("0x{}", hash::digest(format!("{id} {index} {step}")));
        let transaction = details.optional_text("txHash").map_or(made_up, str::to_owned);
        swap.check(user, index, step, secret, now)?;
        let event = match step {
            "fund" => {
                override_lock(swap, index, details, now)?;
                swap.legs[index].fund_tx = Some(transaction.clone());
                "swap.funded"
            }
            "claim" => {
                swap.legs[index].claim_tx = Some(transaction.clone());
                if swap.secret.replace(secret.to_owned()).is_none() {
                    "secret.revealed"
                } else {
                    "swap.settled"
                }
            }
            _ => {
                swap.legs[index].refund_tx = Some(transaction.clone());
                "swap.refunded"
            }
        };
        self.add_event(event, "swapId", id);
        Ok(transaction)
    }
}

/// Gives a leg the hashlock and timelock that its funding names, if any.
fn override_lock(
    swap: &mut Swap,
    index: usize,
    details: &Value,
    now: Timestamp,
) -> Result<(), ApiError> {
    let hashlock = details.optional_text("hashlock").map_or(swap.hashlock.clone(), hash::normalize);
    let end = details.time("timelock").unwrap_or(swap.legs[index].timelock);
    if index != swap.long {
        require(hashlock == swap.hashlock, 400, "the hashlock must be the initiator's")?;
        require(
            end < swap.legs[swap.long].timelock,
            400,
            "the timelock must end before the initiator's",
        )?;
    } else if end != swap.legs[index].timelock {
        // The other side answers with a lock that ends safely earlier.
        let other = &mut swap.legs[1 - index].timelock;
        *other = (*other).min(crate::model::safety::before(end, end.duration_since(now) / 3));
    }
    swap.hashlock = hashlock;
    swap.legs[index].timelock = end;
    Ok(())
}

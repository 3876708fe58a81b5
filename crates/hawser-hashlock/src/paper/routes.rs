//! The routes of `/v1`, answered from the market.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::assets::Asset;
use super::error::{Result, not_found, refusal, require};
use super::market::Market;
use super::requests::{Move, RfqStatus};
use super::swap::{LegStep, leg_index, step_named};
use super::units::Units;
use super::wallets::USER;

/// The body of a quote, and of each move in a thread.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Offer {
    quote_amount: Units,
    hashlock: Option<String>,
    /// With `accept-proposal`: also accept the deal.
    accept: Option<bool>,
    /// With a quote: how many seconds it stands. `/v1` has no such field.
    expires_in: Option<u32>,
}

/// The body of a builder.
#[derive(Deserialize)]
struct Build {
    secret: Option<String>,
}

/// The query that names a reservation.
#[derive(Deserialize)]
struct Token {
    at: Timestamp,
}

/// Reads a request's body or query. None at all counts as an empty one.
pub(super) fn parse<T: DeserializeOwned>(body: &Value) -> Result<T> {
    let empty = json!({});
    T::deserialize(if body.is_null() { &empty } else { body }).map_err(|cause| refusal(400, cause))
}

impl Market {
    /// Carries out one request. `target` is a method and a path.
    pub(super) fn route(&mut self, target: &str, body: &Value) -> Result<Value> {
        let route: Vec<_> = target.split([' ', '/']).filter(|part| !part.is_empty()).collect();
        Ok(match route[..] {
            ["GET", "me"] => self.account(),
            ["GET", "assets"] => {
                json!({"assets": Vec::from_iter(Asset::all(self.network).map(Asset::view))})
            }
            ["GET", "events"] => self.list_events(&parse(body)?)?,
            ["GET", "wallets", "nonce"] => json!({"nonce": self.new_id("nonce")}),
            ["POST", "wallets", family] => self.prove(family, parse(body)?)?,
            ["DELETE", "wallets", address] => self.remove_proof(address)?,
            ["GET", "rfqs"] => self.list_open_rfqs(&parse(body)?, &parse(body)?)?,
            ["GET", "rfqs", "mine"] => self.list_own_rfqs(&parse(body)?)?,
            ["GET", "rfqs", id] => json!({"rfq": self.store.rfq(id)?}),
            ["GET", "rfqs", id, "threads"] => json!({"threads": self.store.threads_of(id)?}),
            ["POST", "rfqs"] => json!({"rfq": self.open(USER, parse(body)?)?}),
            ["POST", "rfqs", id, "cancel"] => {
                require(self.store.rfq(id)?.creator_id == USER, 404, "no such request of yours")?;
                json!({"rfq": self.close(id, RfqStatus::Cancelled)?})
            }
            ["POST", "rfqs", id, "quotes"] => self.on_quote(id, &parse(body)?)?,
            ["GET", "threads", id] => {
                let mut found = self.negotiation(id)?;
                found["rfq"] = json!(self.store.rfq(&self.store.thread(id)?.rfq_id)?);
                found["messages"] = json!(self.store.messages_of(id)?);
                found
            }
            ["POST", "threads", id, action] => self.on_thread(id, action, &parse(body)?)?,
            ["GET", "swaps"] => self.list_swaps(&parse(body)?)?,
            [method, "swaps", id, ref path @ ..] => self.on_swap(method, id, path, body)?,
            ["POST", "tx", "broadcast"] => json!(self.broadcast(&parse(body)?)?),
            _ => return Err(not_found("route")),
        })
    }

    fn on_quote(&mut self, rfq: &str, offer: &Offer) -> Result<Value> {
        let thread = self.quote(USER, rfq, offer.quote_amount, offer.expires_in)?;
        let quote = json!({
            "id": self.new_id("quote"),
            "rfqId": rfq,
            "makerId": USER,
            "quoteAmount": offer.quote_amount,
            "status": "active",
            "createdAt": self.now,
            "expiresAt": thread.expires_at,
        });
        Ok(json!({"quote": quote, "thread": thread}))
    }

    fn on_thread(&mut self, thread: &str, action: &str, offer: &Offer) -> Result<Value> {
        let hashlock = offer.hashlock.as_deref();
        let made = Move { user: USER, thread, total: offer.quote_amount, hashlock };
        match action {
            "propose" => self.propose(made)?,
            "accept" => self.accept(made)?,
            "accept-proposal" => {
                self.accept_proposal(made)?;
                if offer.accept == Some(true) {
                    self.accept(made)?;
                }
            }
            _ => return Err(not_found("route")),
        }
        self.negotiation(thread)
    }

    fn negotiation(&self, id: &str) -> Result<Value> {
        let swap = self.store.swap_of_thread(id)?.map(|swap| swap.to_json(self.now));
        Ok(json!({"thread": self.store.thread(id)?, "swap": swap}))
    }

    fn on_swap(&self, method: &str, id: &str, path: &[&str], body: &Value) -> Result<Value> {
        let mut swap = self.store.swap(id)?;
        match (method, path) {
            ("GET", []) => {}
            ("POST", ["address"]) => self.set_address(&mut swap, parse(body)?)?,
            ("POST", ["fund-intent"]) => self.reserve(&mut swap, parse(body)?)?,
            ("DELETE", ["fund-intent", leg]) => {
                self.release(&mut swap, leg, parse::<Token>(body)?.at)?;
            }
            ("GET", ["legs", leg, "presign"]) => {
                return Ok(json!(self.offer_presign(&swap, leg_index(leg)?, &parse(body)?)?));
            }
            ("POST", ["legs", leg, "presign"]) => {
                self.store_presign(&mut swap, leg_index(leg)?, parse(body)?)?;
            }
            ("POST", ["legs", leg, step]) => {
                let secret = parse::<Build>(body)?.secret.unwrap_or_default();
                let taken = LegStep::new(leg_index(leg)?, step_named(step)?, &secret);
                return Ok(json!(self.build(&swap, &taken)?));
            }
            ("POST", ["record"]) => {
                return Ok(json!({"txid": self.record(&mut swap, parse(body)?)?}));
            }
            _ => return Err(not_found("route")),
        }
        Ok(json!({"swap": swap.to_json(self.now)}))
    }
}

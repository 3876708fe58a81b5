//! The routes of `/v1`, answered from the market.

use serde_json::{Value, json};

use super::assets::Asset;
use super::ledger::{LEGS, WALLET};
use super::market::{ApiError, Market, USER, not_found, require};
use crate::model::fields::Fields;

fn leg_index(name: &str) -> Result<usize, ApiError> {
    LEGS.iter().position(|leg| *leg == name).ok_or_else(|| not_found("leg"))
}

fn count(query: &Value, key: &str) -> Option<usize> {
    query[key]
        .as_u64()
        .map(|count| count as usize)
        .or_else(|| query.optional_text(key)?.parse().ok())
}

/// One page of `items`, newest first.
fn page(key: &str, items: impl DoubleEndedIterator<Item = Value>, query: &Value) -> Value {
    let skipped = count(query, "cursor").unwrap_or(0);
    let limit = count(query, "limit").unwrap_or(20);
    let mut rest = items.rev().skip(skipped);
    let items: Vec<_> = rest.by_ref().take(limit).collect();
    json!({key: items, "nextCursor": rest.next().map(|_| (skipped + limit).to_string())})
}

impl Market {
    /// Answers one request with an HTTP status and a body. `target` is a method and a path, a GET's
    /// `body` is its query, and `key` is an idempotency key.
    pub fn serve(&mut self, target: &str, body: &Value, key: Option<String>) -> (u16, Value) {
        let key = key.map(|key| format!("{target} {key}"));
        if let Some((_, status, reply)) = key.as_ref().and_then(|key| self.replies.get(key)) {
            return (*status, reply.clone());
        }
        let route: Vec<_> = target.split([' ', '/']).filter(|part| !part.is_empty()).collect();
        let outcome = match route[..] {
            ["GET", ref path @ ..] => self.read(path, body),
            ["POST", "swaps", id, ref path @ ..] => self.on_swap(id, path, body),
            _ => self.write(&route, body),
        };
        let (status, reply) = outcome.map_or_else(
            |ApiError { status, reason }| (status, json!({"error": reason})),
            |reply| (200, reply),
        );
        if let Some(key) = key.filter(|_| status != 409) {
            self.replies.insert(key, (self.now, status, reply.clone()));
        }
        self.tick();
        (status, reply)
    }

    fn read(&mut self, path: &[&str], query: &Value) -> Result<Value, ApiError> {
        let now = self.now;
        Ok(match *path {
            ["me"] => {
                let wallet = |family: &'static str| {
                    let proven: Vec<_> = self
                        .proven
                        .iter()
                        .filter(|proof| proof.0 == family)
                        .map(|proof| &proof.1)
                        .collect();
                    (
                        family,
                        json!({"login": (family == "evm").then_some(WALLET), "proven": proven}),
                    )
                };
                let wallets: Value =
                    ["evm", "tron", "bitcoin", "solana"].into_iter().map(wallet).collect();
                json!({"userId": USER, "scopes": ["read", "taker", "maker"], "wallets": wallets})
            }
            ["assets"] => {
                json!({"assets": Asset::all(self.network).map(Asset::to_json).collect::<Vec<_>>()})
            }
            ["rfqs"] => page(
                "rfqs",
                self.rfqs.iter().filter(|rfq| rfq.is_open()).map(|rfq| json!(rfq)),
                query,
            ),
            ["rfqs", "mine"] => page(
                "rfqs",
                self.rfqs.iter().filter(|rfq| rfq.creator_id == USER).map(|rfq| json!(rfq)),
                query,
            ),
            ["rfqs", id] => json!({"rfq": self.rfq(id)?}),
            ["rfqs", id, "threads"] => {
                let threads = self.threads.iter().filter(|thread| thread.rfq_id == id);
                json!({"threads": threads.collect::<Vec<_>>()})
            }
            ["threads", id] => {
                let rfq = self.thread(id)?.rfq_id.clone();
                let mut found = self.negotiation(id)?;
                found["rfq"] = json!(self.rfq(&rfq)?);
                found["messages"] = json!([]);
                found
            }
            ["swaps"] => page("swaps", self.swaps.iter().map(|swap| swap.to_json(now)), query),
            ["swaps", id] => json!({"swap": self.swap(id)?.to_json(now)}),
            ["wallets", "nonce"] => json!({"nonce": self.new_id("nonce")}),
            ["events"] => {
                let after = count(query, "after").unwrap_or(0);
                let events: Vec<_> = self
                    .events
                    .iter()
                    .skip(after)
                    .take(count(query, "limit").unwrap_or(100))
                    .collect();
                json!({"cursor": (after + events.len()).to_string(), "events": events})
            }
            _ => return Err(not_found("route")),
        })
    }

    fn negotiation(&mut self, id: &str) -> Result<Value, ApiError> {
        let swap =
            self.swaps.iter().find(|swap| swap.thread_id == id).map(|swap| swap.to_json(self.now));
        Ok(json!({"thread": self.thread(id)?, "swap": swap}))
    }

    fn write(&mut self, route: &[&str], body: &Value) -> Result<Value, ApiError> {
        let text = |key| body.optional_text(key).unwrap_or_default();
        let total = text("quoteAmount");
        let hashlock = body.optional_text("hashlock");
        Ok(match *route {
            ["POST", "rfqs"] => json!({"rfq": self.open(USER, body)?}),
            ["POST", "rfqs", id, "cancel"] => {
                require(self.rfq(id)?.creator_id == USER, 404, "no such request of yours")?;
                json!({"rfq": self.close(id, "cancelled")?})
            }
            ["POST", "rfqs", id, "quotes"] => {
                let thread = self.quote(USER, id, total, body["expiresIn"].as_i64())?;
                let quote = json!({
                    "id": self.new_id("quote"),
                    "makerId": USER,
                    "status": "active",
                    "createdAt": self.now,
                    "expiresAt": self.thread(&thread)?.expires_at,
                });
                json!({"quote": quote, "thread": self.thread(&thread)?})
            }
            ["POST", "threads", id, step @ ("propose" | "accept-proposal" | "accept")] => {
                match step {
                    "propose" => self.propose(USER, id, total, hashlock)?,
                    "accept-proposal" => self.accept_proposal(USER, id, total)?,
                    _ => {}
                }
                if step == "accept" || body["accept"] == true {
                    self.accept(USER, id, total, hashlock)?;
                }
                self.negotiation(id)?
            }
            ["POST", "tx", "broadcast"] => {
                let order = hex::decode(text("signed").trim_start_matches("0x"))
                    .ok()
                    .and_then(|bytes| String::from_utf8(bytes).ok());
                let ["paper", step, id, leg, secret] =
                    order.as_deref().unwrap_or_default().split(':').collect::<Vec<_>>()[..]
                else {
                    let reason = "on paper, broadcast the `signed` that a build tool gave";
                    return Err(ApiError::new(400, reason));
                };
                let details = json!({"secret": secret});
                json!({"txid": self.execute(USER, id, leg_index(leg)?, step, &details)?})
            }
            ["POST", "wallets", family] => {
                require(
                    text("message").contains("link this wallet")
                        && text("message").contains(text("address")),
                    400,
                    "not the text of a proof for this address",
                )?;
                self.proven.retain(|proof| proof.1 != text("address"));
                self.proven.push((family.to_owned(), text("address").to_owned()));
                json!({
                    "address": text("address"),
                    "family": family,
                    "proven": true,
                    "authorised": body["authorization"].is_object(),
                })
            }
            ["DELETE", "wallets", address] => {
                let index = self
                    .proven
                    .iter()
                    .position(|proof| proof.1 == address)
                    .ok_or_else(|| not_found("proof"))?;
                json!({"address": address, "family": self.proven.remove(index).0, "proven": false})
            }
            _ => return Err(not_found("route")),
        })
    }

    fn on_swap(&mut self, id: &str, path: &[&str], body: &Value) -> Result<Value, ApiError> {
        let now = self.now;
        let text = |key| body.optional_text(key).unwrap_or_default();
        Ok(match *path {
            ["address"] => {
                let swap = self.swap(id)?;
                let leg = &mut swap.legs[leg_index(text("leg"))?];
                require(
                    leg.fund_tx.is_none(),
                    409,
                    "the leg is funded, so its addresses are fixed",
                )?;
                *(if leg.funder == USER {
                    &mut leg.refund_address
                } else {
                    &mut leg.payout_address
                }) = Some(text("address").to_owned());
                json!({"swap": swap.to_json(now)})
            }
            ["fund-intent"] => json!({"swap": self.swap(id)?.to_json(now)}),
            ["legs", name, step] => {
                let index = leg_index(name)?;
                let swap = self.swap(id)?;
                swap.check(USER, index, step, text("secret"), now)?;
                let asset = swap.legs[index].asset_id.clone();
                let asset = self.asset(&asset)?;
                let signed = hex::encode(format!("paper:{step}:{id}:{name}:{}", text("secret")));
                json!({
                    "chain": asset.chain,
                    "family": asset.family,
                    "sign": "paper",
                    "signed": format!("0x{signed}"),
                    "note": "No wallet is needed on paper: give `signed` to broadcast_tx as it \
                             is, under any chain.",
                })
            }
            // This route exists on paper alone, where reporting a transaction performs it.
            ["record"] => {
                let transaction =
                    self.execute(USER, id, leg_index(text("leg"))?, text("step"), body)?;
                json!({"txid": transaction})
            }
            _ => return Err(not_found("route")),
        })
    }
}

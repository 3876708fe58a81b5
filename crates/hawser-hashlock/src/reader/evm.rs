//! Reads an EVM chain over JSON-RPC.

use alloy_primitives::{Address, B256, U256, keccak256};
use alloy_sol_types::SolCall;
use futures_util::future::try_join_all;
use hawser_core::http::{Http, Method, Request};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Endpoint, Observed};
use crate::Result;
use crate::escrow::evm::{EvmEscrow, abi};
use crate::escrow::pins::EvmPins;
use crate::escrow::{Differences, find_secret};
use crate::model::swap::LockState;
use crate::model::text::redact;

/// An escrow's views, in the order of the fields of [`Views`].
const VIEWS: [&str; 8] =
    ["hashlock", "recipient", "token", "amount", "timelock", "initiator", "claimed", "refunded"];
/// The search for a claim goes back from the tip in spans that grow to this many blocks, since
/// providers limit a span.
const LONGEST_SPAN: u64 = 2_000;
const MAX_SPANS: usize = 60;
const LATEST: &str = "latest";

/// A JSON-RPC endpoint that has shown the right chain id.
pub(crate) struct EvmRpc {
    http: Http,
    endpoint: Endpoint,
}

/// What an escrow says of itself.
struct Views {
    hashlock: B256,
    recipient: Address,
    token: Address,
    amount: U256,
    timelock: U256,
    funder: Address,
    is_claimed: bool,
    is_refunded: bool,
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    result: Value,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    #[serde(default)]
    message: String,
}

#[derive(Deserialize)]
struct Transaction {
    input: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Log {
    data: String,
    topics: Vec<String>,
    transaction_hash: String,
}

impl EvmRpc {
    pub(crate) async fn connect(http: Http, endpoint: Endpoint, chain_id: u64) -> Result<Self> {
        let reader = Self { http, endpoint };
        let found = reader.number("eth_chainId", json!([])).await?;
        if found != U256::from(chain_id) {
            return Err(reader
                .endpoint
                .wrong_network(format!("its chain id is {found}"), chain_id));
        }
        Ok(reader)
    }

    /// Reads the escrow that a pinned factory derives from the terms of `escrow`. It is funded if
    /// it held the amount `depth` blocks ago, counting the tip, and still does.
    ///
    /// `named` is the venue's address for it. Any contract can claim the right terms, so that
    /// one counts only if a pinned factory derives it.
    pub(crate) async fn observe(
        &self,
        escrow: &EvmEscrow,
        pins: &EvmPins,
        named: Option<Address>,
        depth: u64,
    ) -> Result<Observed> {
        let mut escrow = escrow.clone();
        let mut found = self.find(&escrow, pins).await?;
        if let Some(named) = named.filter(|_| found.is_none())
            && let Some(views) = self.views(named).await?
        {
            // Who funded it matters only to its address.
            escrow.funder = views.funder;
            found = self.find(&escrow, pins).await?;
            if found.is_none() {
                let mut problems = views.differences(&escrow);
                problems.push(format!("no pinned factory made {named} from the agreed terms"));
                return Ok(Observed { problems, ..Observed::new(LockState::Unfunded, None) });
            }
        }
        let Some((contract, views)) = found else {
            return Ok(Observed::new(LockState::Unfunded, None));
        };
        let problems = views.differences(&escrow);
        let lock = match () {
            () if !problems.is_empty() => LockState::Unfunded,
            () if views.is_claimed => LockState::Claimed,
            () if views.is_refunded => LockState::Refunded,
            () => self.funding(&escrow, contract, depth).await?,
        };
        Ok(Observed { problems, ..Observed::new(lock, Some(contract.to_string())) })
    }

    /// The secret in the claim of the escrow at `contract`. `claim` is the claim's hash, if the
    /// venue names one. Otherwise the claim is found by the escrow's logs.
    pub(crate) async fn secret(
        &self,
        contract: Address,
        claim: Option<&str>,
        hashlock: &[u8; 32],
    ) -> Result<Option<[u8; 32]>> {
        if let Some(claim) = claim
            && let Ok(Some(secret)) = self.secret_in(claim, hashlock).await
        {
            return Ok(Some(secret));
        }
        let mut last = self.tip().await?;
        let mut span = 10;
        for _ in 0..MAX_SPANS {
            let first = last.saturating_sub(span - 1);
            let filter = json!({
                "address": contract.to_string(),
                "fromBlock": format!("{first:#x}"),
                "toBlock": format!("{last:#x}"),
            });
            for log in self.call::<Vec<Log>>("eth_getLogs", json!([filter])).await? {
                let mut parts = log.topics.iter().chain([&log.data]);
                let secret = match parts.find_map(|part| find_secret(&bytes(part)?, hashlock)) {
                    None => self.secret_in(&log.transaction_hash, hashlock).await?,
                    secret => secret,
                };
                if secret.is_some() {
                    return Ok(secret);
                }
            }
            let Some(earlier) = first.checked_sub(1) else { break };
            last = earlier;
            span = (span * 10).min(LONGEST_SPAN);
        }
        Ok(None)
    }

    /// Sends a signed transaction. One that the chain has already is no failure.
    pub(crate) async fn broadcast(&self, raw: &[u8]) -> Result<()> {
        let params = json!([format!("0x{}", hex::encode(raw))]);
        match self.call::<Value>("eth_sendRawTransaction", params).await {
            Err(refusal) if !self.has(&keccak256(raw).to_string()).await? => Err(refusal),
            _ => Ok(()),
        }
    }

    /// Whether the transaction is mined or waiting.
    async fn has(&self, hash: &str) -> Result<bool> {
        Ok(self.transaction(hash).await?.is_some())
    }

    async fn transaction(&self, hash: &str) -> Result<Option<Transaction>> {
        self.call("eth_getTransactionByHash", json!([hash])).await
    }

    async fn secret_in(&self, hash: &str, hashlock: &[u8; 32]) -> Result<Option<[u8; 32]>> {
        let input = self.transaction(hash).await?.and_then(|found| bytes(&found.input));
        Ok(input.and_then(|input| find_secret(&input, hashlock)))
    }

    /// The escrow with these terms, from the first pinned factory that has made one.
    async fn find(&self, escrow: &EvmEscrow, pins: &EvmPins) -> Result<Option<(Address, Views)>> {
        for factory in [&pins.factory].into_iter().chain(&pins.retired_factories) {
            if let Some(word) = self.word(*factory, escrow.compute_address(), LATEST).await?
                && let Some(views) = self.views(Address::from_word(word)).await?
            {
                return Ok(Some((Address::from_word(word), views)));
            }
        }
        Ok(None)
    }

    /// `None` if there is no escrow at `contract`.
    async fn views(&self, contract: Address) -> Result<Option<Views>> {
        let view =
            |name: &str| self.word(contract, keccak256(format!("{name}()"))[..4].to_vec(), LATEST);
        let [first, rest @ ..] = VIEWS;
        let Some(hashlock) = view(first).await? else { return Ok(None) };
        let words: Vec<_> = try_join_all(rest.map(view)).await?.into_iter().flatten().collect();
        let [recipient, token, amount, timelock, funder, claimed, refunded] = words[..] else {
            return Ok(None);
        };
        Ok(Some(Views {
            hashlock,
            recipient: Address::from_word(recipient),
            token: Address::from_word(token),
            amount: amount.into(),
            timelock: timelock.into(),
            funder: Address::from_word(funder),
            is_claimed: !claimed.is_zero(),
            is_refunded: !refunded.is_zero(),
        }))
    }

    /// The state of an escrow that is neither claimed nor refunded.
    async fn funding(
        &self,
        escrow: &EvmEscrow,
        contract: Address,
        depth: u64,
    ) -> Result<LockState> {
        if self.balance(escrow.token, contract, LATEST).await? < escrow.amount {
            return Ok(LockState::Short);
        } else if depth <= 1 {
            return Ok(LockState::Funded);
        }
        let block = format!("{:#x}", (self.tip().await?).saturating_sub(depth - 1));
        // An address can be paid before its contract exists, so both are read.
        let code: String = self.call("eth_getCode", json!([contract.to_string(), block])).await?;
        let was_funded =
            code != "0x" && self.balance(escrow.token, contract, &block).await? >= escrow.amount;
        Ok(if was_funded { LockState::Funded } else { LockState::Unconfirmed })
    }

    async fn balance(&self, token: Address, owner: Address, block: &str) -> Result<U256> {
        if token.is_zero() {
            return self.number("eth_getBalance", json!([owner.to_string(), block])).await;
        }
        let word = self.word(token, abi::balanceOfCall { owner }.abi_encode(), block).await?;
        Ok(word.map_or(U256::ZERO, Into::into))
    }

    async fn tip(&self) -> Result<u64> {
        Ok(self.number("eth_blockNumber", json!([])).await?.saturating_to())
    }

    /// The word that a view returns. `None` if it reverts, or there is no contract.
    async fn word(&self, contract: Address, data: Vec<u8>, block: &str) -> Result<Option<B256>> {
        let call = json!({"to": contract.to_string(), "data": format!("0x{}", hex::encode(data))});
        match self.ask("eth_call", json!([call, block])).await? {
            Answer { error: Some(refusal), .. } if refusal.message.contains("revert") => Ok(None),
            answer => {
                let word = bytes(&self.result::<String>("eth_call", answer)?);
                Ok(word.and_then(|word| B256::try_from(&word[..]).ok()))
            }
        }
    }

    async fn number(&self, method: &str, params: Value) -> Result<U256> {
        let text: String = self.call(method, params).await?;
        text.parse().map_err(|_| self.endpoint.failure(format!("{method} gave no number")))
    }

    async fn call<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T> {
        self.result(method, self.ask(method, params).await?)
    }

    fn result<T: DeserializeOwned>(&self, method: &str, answer: Answer) -> Result<T> {
        if let Some(Refusal { message }) = answer.error {
            return Err(self
                .endpoint
                .failure(format!("it refused {method}: {}", redact(&message))));
        }
        serde_json::from_value(answer.result)
            .map_err(|_| self.endpoint.failure(format!("its answer to {method} cannot be read")))
    }

    async fn ask(&self, method: &str, params: Value) -> Result<Answer> {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let request = Request::new(Method::POST, self.endpoint.url.clone()).json(&body);
        let response =
            self.http.read(&request).await.map_err(|cause| self.endpoint.failure(cause))?;
        let answer = serde_json::from_slice::<Answer>(&response.body).ok();
        answer.filter(|answer| response.status.is_success() || answer.error.is_some()).ok_or_else(
            || {
                self.endpoint
                    .failure(format!("it answered {}, and not in JSON-RPC", response.status))
            },
        )
    }
}

impl Views {
    fn differences(&self, escrow: &EvmEscrow) -> Vec<String> {
        let mut differences = Differences::default();
        differences.compare("its hashlock", self.hashlock, escrow.hashlock.into());
        differences.compare("its recipient", self.recipient, escrow.recipient);
        differences.compare("its token", self.token, escrow.token);
        differences.compare("its amount", self.amount, escrow.amount);
        differences.compare("its timelock", self.timelock, U256::from(escrow.timelock));
        differences.into_result().err().unwrap_or_default()
    }
}

fn bytes(text: &str) -> Option<Vec<u8>> {
    hex::decode(text.strip_prefix("0x")?).ok()
}

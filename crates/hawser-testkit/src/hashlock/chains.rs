//! An EVM endpoint and an Esplora server that show what the fake's market has really done, whatever
//! its API is made to say. They answer only what Hawser's readers ask.

use alloy_primitives::{Address, B256, U256, keccak256};
use bitcoin::Network;
use bitcoin::constants::genesis_block;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::faults::Answer;
use super::{Fake, Seen, State};

const TIP: u64 = 1_000;
/// The block of every transaction, which is deep enough on any chain.
const BLOCK: u64 = 500;

pub(super) type ChainRewrite = Box<dyn Fn(&str, &Value, &mut Value) + Send>;

impl Fake {
    /// For `[hashlock.chains]`: readers of Ethereum and Bitcoin, and of their testnets.
    pub fn chains(&self) -> Value {
        let url = |path: &str| format!("http://{}/chains/{path}", self.address);
        json!({
            "ethereum": {"rpc": url("evm/1")},
            "sepolia": {"rpc": url("evm/11155111")},
            "bitcoin": {"esplora": url("esplora/bitcoin")},
            "bitcoin-signet": {"esplora": url("esplora/signet")},
        })
    }

    /// Passes each of the chains' results through `rewrite`, with its JSON-RPC method and
    /// parameters, or its Esplora path.
    pub fn rewrite_chains(&self, rewrite: impl Fn(&str, &Value, &mut Value) + Send + 'static) {
        self.shared.lock().chain_rewrite = Some(Box::new(rewrite));
    }

    /// Makes the venue answer nothing but 503, or answer again. The chains go on.
    pub fn take_down(&self, is_down: bool) {
        self.shared.lock().is_down = is_down;
    }
}

/// One funded leg of a swap, as the market has it.
struct Escrow {
    swap: Value,
    leg: &'static str,
    token: Address,
}

impl Escrow {
    fn field(&self, name: &str) -> &Value {
        &self.swap[format!("{}{name}", self.leg)]
    }

    fn text(&self, name: &str) -> &str {
        self.field(name).as_str().unwrap_or_default()
    }

    fn is_at(&self, address: &str) -> bool {
        self.text("HtlcAddress").eq_ignore_ascii_case(address)
    }

    fn is_open(&self) -> bool {
        self.field("ClaimTx").is_null() && self.field("RefundTx").is_null()
    }

    fn secret(&self) -> &str {
        self.swap["secretCiphertext"].as_str().unwrap_or_default().trim_start_matches("0x")
    }

    /// The word that the view `name` returns.
    fn view(&self, name: &str) -> B256 {
        let address = |field| self.text(field).parse::<Address>().unwrap_or_default().into_word();
        let end = self.text("Timelock").parse::<Timestamp>().unwrap_or_default().as_second();
        match name {
            "hashlock" => self.swap[name].as_str().unwrap_or_default().parse().unwrap_or_default(),
            "recipient" => address("PayoutAddress"),
            "token" => self.token.into_word(),
            "amount" => self.text("Amount").parse::<U256>().unwrap_or_default().into(),
            "timelock" => U256::from(end.unsigned_abs()).into(),
            "initiator" => address("RefundAddress"),
            "claimed" => B256::with_last_byte(self.field("ClaimTx").is_string().into()),
            _ => B256::with_last_byte(self.field("RefundTx").is_string().into()),
        }
    }

    fn balance(&self) -> B256 {
        if self.is_open() { self.view("amount") } else { B256::ZERO }
    }

    /// Whether `arguments` of `computeAddress`, in hex, are this escrow's.
    fn has_terms(&self, arguments: &str) -> bool {
        let salt = keccak256(self.swap["id"].as_str().unwrap_or_default());
        let terms = VIEWS.iter().take(6).map(|name| self.view(name));
        let words: String = [salt].into_iter().chain(terms).map(hex::encode).collect();
        arguments.starts_with(&words)
    }

    /// The Bitcoin transaction that has spent it, as Esplora lists one.
    fn spend(&self) -> Option<Value> {
        let address: bitcoin::Address<_> = self.text("HtlcAddress").parse().ok()?;
        let script = address.assume_checked().script_pubkey();
        let witness = [if self.field("ClaimTx").is_string() { self.secret() } else { "" }];
        let input = |coin: &Value| {
            let prevout = json!({"scriptpubkey": script, "value": coin["value"]});
            json!({"txid": coin["txid"], "vout": coin["vout"], "prevout": prevout, "witness": witness})
        };
        let inputs: Vec<_> = self.field("FundOutpoints").as_array()?.iter().map(input).collect();
        (!self.is_open())
            .then(|| json!({"vin": inputs, "vout": [], "status": {"block_height": BLOCK}}))
    }
}

const VIEWS: [&str; 8] =
    ["hashlock", "recipient", "token", "amount", "timelock", "initiator", "claimed", "refunded"];

fn selector(signature: &str) -> String {
    format!("0x{}", hex::encode(&keccak256(signature)[..4]))
}

impl State {
    /// The answer to a request for a chain, or for the venue while that is down.
    pub(super) fn answer_outside_venue(&mut self, seen: &Seen) -> Option<Answer> {
        let answer = |status, body| Some(Answer { status, headers: Vec::new(), body });
        let Some(path) = seen.target.strip_prefix("chains/") else {
            return answer(503, json!({"error": "down"}).to_string()).filter(|_| self.is_down);
        };
        let (name, mut result) = match path.split('/').collect::<Vec<_>>()[..] {
            ["evm", id] => {
                let method = seen.body["method"].as_str().unwrap_or_default();
                (method.to_owned(), self.rpc(id, method, &seen.body["params"]))
            }
            ["esplora", network, ref rest @ ..] => {
                (rest.join("/"), self.esplora(network, rest, seen))
            }
            _ => (String::new(), Err("no such chain".to_owned())),
        };
        if let (Some(rewrite), Ok(result)) = (&self.chain_rewrite, &mut result) {
            rewrite(&name, &seen.body["params"], result);
        }
        match (result, path.starts_with("evm")) {
            (Ok(result), true) => answer(200, json!({"result": result}).to_string()),
            (Err(cause), true) => answer(200, json!({"error": {"message": cause}}).to_string()),
            (Ok(Value::String(text)), false) => answer(200, text),
            (Ok(Value::Null), false) => answer(404, String::new()),
            (Ok(result), false) => answer(200, result.to_string()),
            (Err(cause), false) => answer(400, cause),
        }
    }

    fn rpc(&mut self, chain_id: &str, method: &str, params: &Value) -> Result<Value, String> {
        let escrows = self.escrows();
        let at =
            |address: &Value| escrows.iter().find(|it| it.is_at(address.as_str().unwrap_or("?")));
        let quantity = |number: U256| json!(format!("{number:#x}"));
        Ok(match method {
            "eth_chainId" => quantity(chain_id.parse().unwrap_or_default()),
            "eth_blockNumber" => quantity(U256::from(TIP)),
            "eth_getCode" => json!(at(&params[0]).map_or("0x", |_| "0x363d")),
            "eth_getBalance" => quantity(at(&params[0]).map_or(B256::ZERO, Escrow::balance).into()),
            "eth_call" => {
                let data = params[0]["data"].as_str().unwrap_or_default();
                let word = call(&escrows, at(&params[0]["to"]), data);
                json!(word.map_or("0x".to_owned(), |word| word.to_string()))
            }
            "eth_getLogs" => {
                let claim = at(&params[0]["address"]).and_then(|it| it.field("ClaimTx").as_str());
                let log = |hash| json!({"data": "0x", "topics": [], "transactionHash": hash});
                claim.map(log).into_iter().collect()
            }
            "eth_getTransactionByHash" => {
                let claimed = escrows.iter().find(|it| *it.field("ClaimTx") == params[0]);
                json!(claimed.map(|it| json!({"input": selector("claim(bytes32)") + it.secret()})))
            }
            "eth_sendRawTransaction" => self.send_to_market("evm", &params[0])?,
            _ => return Err("the method does not exist".to_owned()),
        })
    }

    fn esplora(&mut self, network: &str, path: &[&str], seen: &Seen) -> Result<Value, String> {
        let escrows = self.escrows();
        let at = |address: &str| escrows.iter().find(|escrow| escrow.is_at(address));
        Ok(match *path {
            ["block-height", "0"] => {
                let network: Network = network.parse().map_err(|_| "no such network")?;
                json!(genesis_block(network).block_hash())
            }
            ["blocks", "tip", "height"] => json!(TIP),
            ["fee-estimates"] => json!({"2": 4.2}),
            ["address", address, "utxo"] => {
                let open = at(address).filter(|escrow| escrow.is_open());
                let coins = open.and_then(|escrow| escrow.field("FundOutpoints").as_array());
                let mut coins = coins.cloned().unwrap_or_default();
                coins.iter_mut().for_each(|coin| coin["status"] = json!({"block_height": BLOCK}));
                coins.into()
            }
            ["address", address, "txs"] => {
                at(address).and_then(Escrow::spend).into_iter().collect()
            }
            ["tx"] => self.send_to_market("bitcoin", &seen.body)?,
            _ => Value::Null,
        })
    }

    fn send_to_market(&mut self, chain: &str, raw: &Value) -> Result<Value, String> {
        match self.ask_market("POST /tx/broadcast", &json!({"chain": chain, "signed": raw})) {
            (200, sent) => Ok(sent["txid"].clone()),
            (_, refusal) => Err(refusal["error"].as_str().unwrap_or_default().to_owned()),
        }
    }

    fn escrows(&mut self) -> Vec<Escrow> {
        let (_, registry) = self.ask_market("GET /assets", &Value::Null);
        let (_, page) = self.ask_market("GET /swaps", &json!({"limit": 100}));
        let token = |id: &Value| {
            let asset = registry["assets"].as_array()?.iter().find(|asset| asset["id"] == *id)?;
            asset["address"].as_str()?.parse().ok()
        };
        let swaps = page["swaps"].as_array().into_iter().flatten();
        let escrows = swaps.flat_map(|swap| {
            ["a", "b"].map(|leg| {
                let token = token(&swap[format!("{leg}AssetId")]).unwrap_or_default();
                Escrow { swap: swap.clone(), leg, token }
            })
        });
        escrows.filter(|escrow| escrow.field("FundTx").is_string()).collect()
    }

    fn ask_market(&mut self, target: &str, body: &Value) -> (u16, Value) {
        self.market.set_time(Timestamp::now() + self.clock_offset);
        self.market.serve(target, body, None)
    }
}

/// What a view returns. `called` is the escrow that is called, if one is. Any other address answers
/// as a factory and as a token.
fn call(escrows: &[Escrow], called: Option<&Escrow>, data: &str) -> Option<B256> {
    if let Some(escrow) = called {
        let view = VIEWS.into_iter().find(|name| selector(&format!("{name}()")) == data);
        return view.map(|name| escrow.view(name));
    }
    let (function, arguments) = data.split_at_checked(10)?;
    if function == selector("balanceOf(address)") {
        let owner = format!("0x{}", arguments.get(24..)?);
        return Some(
            escrows.iter().find(|it| it.is_at(&owner)).map_or(B256::ZERO, Escrow::balance),
        );
    }
    let made = escrows.iter().find(|escrow| escrow.has_terms(arguments));
    let address = made.and_then(|escrow| escrow.text("HtlcAddress").parse().ok());
    let address = address.unwrap_or(Address::from_word(keccak256(arguments)));
    (!arguments.is_empty()).then(|| address.into_word())
}

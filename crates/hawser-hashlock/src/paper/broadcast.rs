//! `POST /tx/broadcast`. It takes a builder's `signed`, which needs no wallet, or a transaction
//! that a wallet has really signed.

use alloy_primitives::{Address, U256, keccak256};
use alloy_rlp::{Header, PayloadView, decode_exact};
use alloy_sol_types::SolCall;
use bitcoin::consensus::encode::deserialize_hex;
use bitcoin::{Psbt, Script, Transaction, TxOut, Witness};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::ORDER_PREFIX;
use super::error::{MarketError, Result, refusal, require};
use super::escrows::coins;
use super::market::Market;
use super::swap::{LegStep, Outpoint, Swap, leg_index, step_named};
use super::wallets::USER;
use crate::escrow::bitcoin::{paid_to, total};
use crate::escrow::bytes32;
use crate::escrow::evm::{Call, abi};
use crate::escrow::pins::BitcoinPins;
use crate::escrow::signed::SignedSpend;
use crate::escrow::spend::finalize;
use crate::model::chain::{Chain, Family, Network};
use crate::model::hash;
use crate::model::swap::Step;

/// The virtual bytes of a payment with one input and three outputs.
pub(super) const PAYMENT_SIZE: u64 = 200;

/// The request's body.
#[derive(Deserialize)]
pub(super) struct Broadcast {
    signed: Signed,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`signed` must be hex, or a PSBT with its signatures")]
enum Signed {
    Hex(String),
    Spend(SignedSpend),
}

/// What a request's `signed` is.
pub(super) enum Decoded {
    /// A builder's `signed`, which names a step.
    Order(Box<Swap>, LegStep),
    Bitcoin(Transaction),
    /// A call, and the hash of its transaction.
    Evm(Call, String),
}

/// The answer.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Sent {
    pub(super) txid: String,
    /// What the step costs in miners' fees or gas, as far as paper can tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) network_fee: Option<String>,
}

fn unreadable() -> MarketError {
    refusal(400, "on paper, broadcast the `signed` that a build tool gave, or a signed transaction")
}

/// Reads the call in a signed EVM transaction: a legacy one, or one of type 1 or 2.
fn evm_call(raw: &[u8]) -> Option<Call> {
    let (mut list, first) = match raw.split_first()? {
        (1, rest) => (rest, 4),
        (2, rest) => (rest, 5),
        _ => (raw, 3),
    };
    let PayloadView::List(fields) = Header::decode_raw(&mut list).ok()? else { return None };
    let field = |offset: usize| decode_exact::<alloy_rlp::Bytes>(fields.get(first + offset)?).ok();
    Some(Call {
        to: Address::try_from(&field(0)?[..]).ok()?,
        value: U256::try_from_be_slice(&field(1)?)?,
        data: field(2)?.to_vec(),
    })
}

/// The step that a spend's witness takes on leg `index`.
pub(super) fn step_of(index: usize, witness: &Witness) -> LegStep {
    match witness.nth(1).filter(|_| witness.len() == 4) {
        Some(secret) => LegStep::new(index, Step::Claim, &hex::encode(secret)),
        None => LegStep::new(index, Step::Refund, ""),
    }
}

impl Market {
    pub(super) fn decode(&self, body: &Broadcast) -> Result<Decoded> {
        let text = match &body.signed {
            Signed::Hex(text) => hash::normalize(text),
            Signed::Spend(SignedSpend { psbt_base64, signatures_hex, preimage_hex }) => {
                let secret =
                    preimage_hex.as_deref().map(|text| bytes32(text).ok_or_else(unreadable));
                let transaction = finalize(psbt_base64, signatures_hex, secret.transpose()?);
                return transaction.map(Decoded::Bitcoin).map_err(|problem| refusal(400, problem));
            }
        };
        let raw = hex::decode(&text).map_err(|_| unreadable())?;
        if let Some(order) = raw.strip_prefix(ORDER_PREFIX.as_bytes()) {
            let order = String::from_utf8_lossy(order);
            let [step, id, leg, secret] = order.split(':').collect::<Vec<_>>()[..] else {
                return Err(unreadable());
            };
            let taken = LegStep::new(leg_index(leg)?, step_named(step)?, secret);
            return Ok(Decoded::Order(Box::new(self.store.swap(id)?), taken));
        }
        match deserialize_hex(&text) {
            Ok(transaction) => Ok(Decoded::Bitcoin(transaction)),
            Err(_) => {
                let call = evm_call(&raw).ok_or_else(unreadable)?;
                Ok(Decoded::Evm(call, keccak256(&raw).to_string()))
            }
        }
    }

    /// Sends a transaction to a simulated chain.
    pub(super) fn broadcast(&self, body: &Broadcast) -> Result<Sent> {
        let (txid, network_fee) = match self.decode(body)? {
            Decoded::Order(mut swap, taken) => {
                let txid = Self::made_up_id(&swap, &taken);
                self.take_step(&mut swap, &taken, &txid)?;
                (txid, self.network_fee(&swap, &taken))
            }
            Decoded::Bitcoin(transaction) => (self.send_bitcoin(&transaction)?, None),
            Decoded::Evm(call, txid) => (self.send_call(&call, &txid).map(|()| txid)?, None),
        };
        Ok(Sent { txid, network_fee })
    }

    /// Takes the user's step, unless this same transaction has taken it already.
    fn take_step(&self, swap: &mut Swap, taken: &LegStep, txid: &str) -> Result<()> {
        if swap.legs[taken.leg].transaction(taken.step) == Some(txid) {
            return Ok(());
        }
        self.check_simulated(swap, USER, taken)?;
        self.simulate(swap, taken, txid)
    }

    /// The made-up cost of a step on Bitcoin or on an EVM chain.
    pub(super) fn network_fee(&self, swap: &Swap, taken: &LegStep) -> Option<String> {
        let leg = &swap.legs[taken.leg];
        let chain =
            self.asset(&leg.asset_id).ok().filter(|_| self.network == Network::Paper)?.chain;
        let (units, decimals, coin) = match (chain.family, taken.step) {
            (Family::Bitcoin, Step::Fund) => (PAYMENT_SIZE * self.fee_rate(leg), 8, "BTC"),
            (Family::Bitcoin, _) => (self.spend(swap, taken).ok()?.fee.to_sat(), 8, "BTC"),
            (Family::Evm, step) => {
                let gas = if step == Step::Fund { 200_000 } else { 60_000 };
                // Ethereum's gas costs 2 gwei here, and a rollup's a hundredth of that.
                (gas * 2, if chain.key == "ethereum" { 9 } else { 11 }, "ETH")
            }
            _ => return None,
        };
        Some(format!("{} {coin}", Decimal::new(units.try_into().ok()?, decimals).normalize()))
    }

    /// Runs a signed call, which must be exactly what a builder gave. Paper checks no signature.
    fn send_call(&self, call: &Call, txid: &str) -> Result<()> {
        let arguments = call.data.get(4..).unwrap_or_default();
        let word = |index| hex::encode(arguments.chunks(32).nth(index).unwrap_or_default());
        let (swap, step) = match call.data.first_chunk().copied().unwrap_or_default() {
            abi::approveCall::SELECTOR => return Ok(()),
            abi::createSwapCall::SELECTOR => (self.store.swap_with_hashlock(&word(1))?, Step::Fund),
            abi::claimCall::SELECTOR => {
                (self.store.swap_with_escrow(&call.to.to_string())?, Step::Claim)
            }
            _ => (self.store.swap_with_escrow(&call.to.to_string())?, Step::Refund),
        };
        let mismatch = || refusal(400, "the transaction is not a step of any swap of yours");
        let mut swap = swap.ok_or_else(mismatch)?;
        let index = if step == Step::Claim { 1 - swap.users_leg() } else { swap.users_leg() };
        let taken = LegStep::new(index, step, &word(0));
        if self.evm_calls(&swap, &taken)?.calls.last() != Some(call) {
            return Err(mismatch());
        }
        self.take_step(&mut swap, &taken, txid)
    }

    /// The leg whose escrow a Bitcoin transaction spends or pays, and whether it spends it.
    pub(super) fn leg_of(&self, transaction: &Transaction) -> Result<Option<(Swap, usize, bool)>> {
        let chain = Chain::from_key("bitcoin", self.network);
        let Some(pins) = chain.and_then(|chain| BitcoinPins::of(chain, self.network)) else {
            return Ok(None);
        };
        let spent = transaction.input.first().and_then(|input| input.witness.last());
        let spent = spent.map(|script| (Script::from_bytes(script).to_p2wsh(), true));
        let paid = transaction.output.iter().map(|output| (output.script_pubkey.clone(), false));
        for (script, is_spend) in spent.into_iter().chain(paid) {
            let Ok(address) = bitcoin::Address::from_script(&script, pins.network) else {
                continue;
            };
            let address = address.to_string();
            let Some(swap) = self.store.swap_with_escrow(&address)? else { continue };
            let index =
                swap.legs.iter().position(|leg| leg.htlc_address.as_ref() == Some(&address));
            if let Some(index) = index {
                return Ok(Some((swap, index, is_spend)));
            }
        }
        Ok(None)
    }

    /// Takes a Bitcoin transaction. A payment's own inputs are not checked, since there is no chain
    /// to hold them.
    fn send_bitcoin(&self, transaction: &Transaction) -> Result<String> {
        let txid = transaction.compute_txid().to_string();
        let found = self.leg_of(transaction)?;
        let (mut swap, index, is_spend) =
            found.ok_or_else(|| refusal(400, "the transaction touches no escrow of yours"))?;
        if is_spend {
            let taken = self.check_spend(&swap, index, transaction)?;
            self.take_step(&mut swap, &taken, &txid)?;
        } else if !swap.legs[index].progress.outpoints.iter().any(|output| output.txid == txid) {
            self.check_simulated(&swap, USER, &LegStep::new(index, Step::Fund, ""))?;
            self.add_payment(&mut swap, index, transaction)?;
            self.simulate_payment(&mut swap, index, &txid)?;
        }
        Ok(txid)
    }

    /// Adds what a transaction pays to a leg's escrow and to the treasury.
    pub(super) fn add_payment(
        &self,
        swap: &mut Swap,
        index: usize,
        payment: &Transaction,
    ) -> Result<()> {
        let coins = self.bitcoin_escrow(swap, index)?.coins_in(payment);
        let fee = paid_to(payment, &self.bitcoin_pins(&swap.legs[index])?.treasury);
        let progress = &mut swap.legs[index].progress;
        progress.fee_paid = progress.fee_paid.saturating_add(fee.to_sat());
        progress.outpoints.extend(coins.iter().map(|coin| Outpoint {
            txid: coin.outpoint.txid.to_string(),
            vout: coin.outpoint.vout,
            value: coin.value.to_sat(),
        }));
        Ok(())
    }

    /// Checks the inputs, signatures and locktime of an escrow's spend, and gives its step.
    pub(super) fn check_spend(
        &self,
        swap: &Swap,
        index: usize,
        spend: &Transaction,
    ) -> Result<LegStep> {
        let invalid = |problem: &dyn std::fmt::Display| refusal(400, problem);
        let escrow = self.bitcoin_escrow(swap, index)?;
        let held = coins(&swap.legs[index]);
        let mut unsigned = spend.clone();
        unsigned.input.iter_mut().for_each(|input| input.witness.clear());
        let mut psbt = Psbt::from_unsigned_tx(unsigned).map_err(|cause| invalid(&cause))?;
        let mut signatures = Vec::new();
        for (details, input) in psbt.inputs.iter_mut().zip(&spend.input) {
            let coin = held.iter().find(|coin| coin.outpoint == input.previous_output);
            let value = coin.ok_or_else(|| invalid(&"an input is not in the escrow"))?.value;
            details.witness_utxo = Some(TxOut { value, script_pubkey: escrow.script().to_p2wsh() });
            details.witness_script = Some(escrow.script());
            signatures.push(hex::encode(input.witness.nth(0).unwrap_or_default()));
        }
        let taken = step_of(index, &spend.input.first().ok_or_else(unreadable)?.witness);
        finalize(&psbt.to_string(), &signatures, bytes32(&taken.secret))
            .map_err(|problem| invalid(&problem))?;
        let paid =
            spend.output.iter().fold(0, |sum: u64, it| sum.saturating_add(it.value.to_sat()));
        require(paid < total(&held).to_sat(), 400, "it leaves nothing for a miner")?;
        let is_locked = spend.lock_time == escrow.timelock && spend.is_lock_time_enabled();
        require(
            taken.step == Step::Claim || is_locked,
            400,
            "a refund's locktime is the timelock",
        )?;
        Ok(taken)
    }
}

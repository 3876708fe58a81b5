//! A leg's escrow, and the signing material for each step on it.

use alloy_primitives::{Address, U256, keccak256};
use bitcoin::absolute::LockTime;
use bitcoin::secp256k1::{Message, Secp256k1};
use bitcoin::{Amount, OutPoint, Transaction};
use serde::Serialize;

use super::ORDER_PREFIX;
use super::error::{MarketError, Result, refusal, require};
use super::market::Market;
use super::swap::{LEGS, Leg, LegStep, Swap};
use super::wallets::{self, USER};
use crate::escrow::bitcoin::{BitcoinEscrow, Branch, Coin, Payment};
use crate::escrow::evm::{Calls, EvmEscrow};
use crate::escrow::material::Material;
use crate::escrow::pins::{BitcoinPins, EvmPins};
use crate::escrow::spend::{Spend, Sweep, finalize};
use crate::escrow::{address, bytes32};
use crate::model::chain::{Chain, Family, Network};
use crate::model::swap::Step;

/// The fee rate of the simulated Bitcoin chain, in satoshis for a virtual byte.
const SIMULATED_FEE_RATE: u64 = 5;
/// The builder refuses a funding once the earlier timelock is this near.
const FUNDING_CLOSES_SECONDS: i64 = 35 * 60;

/// The answer of a builder.
#[derive(Serialize)]
pub(super) struct Built {
    chain: &'static str,
    family: Family,
    #[serde(flatten)]
    material: Kind,
    /// What `broadcast_tx` takes in place of a wallet's signature.
    #[serde(skip_serializing_if = "Option::is_none")]
    signed: Option<String>,
    note: &'static str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Kind {
    Real(Material),
    /// For the families whose transactions paper cannot build.
    Placeholder {
        sign: &'static str,
    },
}

/// The address of a simulated EVM escrow. A real one depends on bytecode that is not published.
pub(super) fn contract_address(swap: &Swap, index: usize) -> Address {
    Address::from_word(keccak256(format!("escrow of {} {index}", swap.id)))
}

/// How long a funding takes to count on `chain`.
pub(super) fn confirmation_seconds(chain: Chain) -> i64 {
    let evm_blocks = || EvmPins::of(chain, Network::Paper).map_or(1, |pins| pins.final_after);
    let seconds = match chain.family {
        Family::Bitcoin => 600 * bitcoin_confirmations(chain),
        Family::Evm if chain.key == "ethereum" => 12 * evm_blocks(),
        Family::Evm => 2 * evm_blocks(),
        Family::Tron => 60,
        Family::Solana | Family::Sui => 15,
    };
    seconds.cast_signed()
}

pub(super) fn bitcoin_confirmations(chain: Chain) -> u64 {
    BitcoinPins::of(chain, Network::Paper).map_or(1, |pins| pins.final_after)
}

pub(super) fn branch(step: Step) -> Branch {
    if step == Step::Claim { Branch::Claim } else { Branch::Refund }
}

/// The outputs that a leg's Bitcoin escrow holds.
pub(super) fn coins(leg: &Leg) -> Vec<Coin> {
    let coins = leg.progress.outpoints.iter().filter_map(|output| {
        let outpoint = OutPoint { txid: output.txid.parse().ok()?, vout: output.vout };
        Some(Coin { outpoint, value: Amount::from_sat(output.value) })
    });
    coins.collect()
}

fn missing(what: &str) -> MarketError {
    refusal(409, format_args!("the leg has no usable {what}"))
}

impl Market {
    /// What the user's wallet must sign for a step.
    pub(super) fn build(&self, swap: &Swap, taken: &LegStep) -> Result<Built> {
        swap.check(USER, taken, self.now)?;
        let is_in_time = self.after(FUNDING_CLOSES_SECONDS) <= swap.deadline();
        require(taken.step != Step::Fund || is_in_time, 409, "the time to fund has run out")?;
        let leg = &swap.legs[taken.leg];
        let asset = self.asset(&leg.asset_id)?;
        let material = match (asset.chain.family, taken.step) {
            (Family::Evm, _) => Kind::Real(self.evm_calls(swap, taken)?.material()),
            (Family::Bitcoin, Step::Fund) => Kind::Real(self.payment(swap, taken.leg)?.material()),
            (Family::Bitcoin, _) => {
                Kind::Real(self.spend(swap, taken)?.material(bytes32(&taken.secret)))
            }
            _ => Kind::Placeholder { sign: "paper" },
        };
        let needs_wallet = leg.progress.is_on_lab
            && taken.step != Step::Fund
            && self.sign_spend(swap, USER, taken).is_err();
        let order = format!("{}:{}:{}:{}", taken.step, swap.id, LEGS[taken.leg], taken.secret);
        Ok(Built {
            chain: asset.chain_key(),
            family: asset.chain.family,
            material,
            signed: (!needs_wallet)
                .then(|| format!("0x{}", hex::encode(format!("{ORDER_PREFIX}{order}")))),
            note: if needs_wallet {
                "This leg is on the lab's chain and under your own key, so your wallet must sign."
            } else {
                "No wallet is needed on paper: give `signed` to broadcast_tx as it is, under any \
                 chain."
            },
        })
    }

    pub(super) fn evm_calls(&self, swap: &Swap, taken: &LegStep) -> Result<Calls> {
        let leg = &swap.legs[taken.leg];
        let asset = self.asset(&leg.asset_id)?;
        let pins = EvmPins::of(asset.chain, self.network).ok_or_else(|| missing("factory"))?;
        let contract = contract_address(swap, taken.leg);
        let read = |text: &Option<String>, what| {
            text.as_deref().and_then(|text| address::evm(text).ok()).ok_or_else(|| missing(what))
        };
        Ok(match taken.step {
            Step::Claim => {
                let secret = bytes32(&taken.secret).ok_or_else(|| missing("secret"))?;
                Calls::claim(pins.chain_id, contract, secret)
            }
            Step::Refund => Calls::refund(pins.chain_id, contract),
            Step::Fund => EvmEscrow {
                chain_id: pins.chain_id,
                factory: pins.factory,
                swap_id: swap.id.clone(),
                hashlock: bytes32(&swap.hashlock).ok_or_else(|| missing("hashlock"))?,
                recipient: read(&leg.payout_address, "payout address")?,
                token: read(&asset.address(), "token").unwrap_or(Address::ZERO),
                amount: U256::from(leg.amount.0),
                timelock: leg.timelock.as_second().unsigned_abs(),
                funder: read(&leg.refund_address, "refund address")?,
                fee: U256::from(swap.fee(taken.leg).0),
            }
            .fund(),
        })
    }

    pub(super) fn bitcoin_pins(&self, leg: &Leg) -> Result<BitcoinPins> {
        let chain = self.asset(&leg.asset_id)?.chain;
        BitcoinPins::of(chain, self.network).ok_or_else(|| refusal(409, "not a Bitcoin leg"))
    }

    pub(super) fn bitcoin_escrow(&self, swap: &Swap, index: usize) -> Result<BitcoinEscrow> {
        let leg = &swap.legs[index];
        let key = |text: &Option<String>, what| {
            let key = text.as_deref().and_then(|text| address::bitcoin_key(text).ok());
            key.ok_or_else(|| missing(what))
        };
        let seconds = u32::try_from(leg.timelock.as_second()).ok();
        let timelock = seconds.and_then(|seconds| LockTime::from_time(seconds).ok());
        Ok(BitcoinEscrow {
            network: self.bitcoin_pins(leg)?.network,
            hashlock: bytes32(&swap.hashlock).ok_or_else(|| missing("hashlock"))?,
            receiver: key(&leg.payout_address, "payout address")?,
            sender: key(&leg.refund_address, "refund address")?,
            timelock: timelock.ok_or_else(|| missing("timelock"))?,
            amount: Amount::from_sat(leg.amount.sats()),
        })
    }

    /// The payment that fills a Bitcoin leg's escrow.
    pub(super) fn payment(&self, swap: &Swap, index: usize) -> Result<Payment> {
        let leg = &swap.legs[index];
        let [held, fee] = [leg.held(), swap.fee(index).sats()].map(Amount::from_sat);
        Ok(self.bitcoin_escrow(swap, index)?.payment(held, fee, &self.bitcoin_pins(leg)?.treasury))
    }

    /// What a Bitcoin transaction on this leg pays its miner, in satoshis for a virtual byte.
    pub(super) fn fee_rate(&self, leg: &Leg) -> u64 {
        if leg.progress.is_on_lab { self.state.lab_fee_rate.max(1) } else { SIMULATED_FEE_RATE }
    }

    /// The unsigned claim or refund of a Bitcoin leg.
    pub(super) fn spend(&self, swap: &Swap, taken: &LegStep) -> Result<Spend> {
        let leg = &swap.legs[taken.leg];
        let sweep = Sweep::new(self.bitcoin_escrow(swap, taken.leg)?, branch(taken.step));
        sweep.build(&coins(leg), self.fee_rate(leg)).map_err(|problem| refusal(409, problem))
    }

    /// The claim or refund of a Bitcoin leg, signed with the key that paper keeps for `owner`.
    pub(super) fn sign_spend(
        &self,
        swap: &Swap,
        owner: &str,
        taken: &LegStep,
    ) -> Result<Transaction> {
        let spend = self.spend(swap, taken)?;
        let (key, _) = wallets::bitcoin_key(owner)?;
        let curve = Secp256k1::signing_only();
        let sign =
            |hash: &[u8; 32]| curve.sign_ecdsa(&Message::from_digest(*hash), &key).to_string();
        let signatures: Vec<_> = spend.sighashes.iter().map(sign).collect();
        finalize(&spend.psbt.to_string(), &signatures, bytes32(&taken.secret))
            .map_err(|_| refusal(400, "the leg is under your own key, so your wallet must sign"))
    }
}

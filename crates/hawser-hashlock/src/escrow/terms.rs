//! Makes an escrow from a leg of a swap and the pins of its chain. An error is a phrase about the
//! swap, such as "its timelocks cannot be read".

use alloy_primitives::{Address, U256};
use bitcoin::absolute::LockTime;
use bitcoin::{Amount, OutPoint};

use super::bitcoin::{BitcoinEscrow, Coin, Payment};
use super::evm::EvmEscrow;
use super::pins::{BitcoinPins, EvmPins, Pins};
use super::{address, bytes32};
use crate::model::deal::Funds;
use crate::model::money;
use crate::model::swap::{EscrowOutput, Leg, LegName, Swap};

const BITCOIN_DECIMALS: u32 = 8;

impl EvmEscrow {
    pub(crate) fn of(swap: &Swap, leg: &Leg, pins: &EvmPins) -> Result<Self, String> {
        let funder = party(leg, "refund", &leg.refund_address, address::evm);
        Ok(Self {
            chain_id: pins.chain_id,
            factory: pins.factory,
            swap_id: swap.id.clone(),
            hashlock: hashlock(swap)?,
            recipient: party(leg, "payout", &leg.payout_address, address::evm)?,
            token: token(leg, pins)?,
            amount: units(&leg.funds)?,
            timelock: timelock(leg)?.into(),
            // The other side may name its wallet only as it funds. A reader then finds it.
            funder: if leg.name == swap.mine.name { funder? } else { funder.unwrap_or_default() },
            fee: fee(swap, leg)?,
        })
    }
}

impl BitcoinEscrow {
    pub(crate) fn of(swap: &Swap, leg: &Leg, pins: &BitcoinPins) -> Result<Self, String> {
        Ok(Self {
            network: pins.network,
            hashlock: hashlock(swap)?,
            receiver: party(leg, "payout", &leg.payout_address, address::bitcoin_key)?,
            sender: party(leg, "refund", &leg.refund_address, address::bitcoin_key)?,
            timelock: LockTime::from_time(timelock(leg)?).map_err(|_| UNREADABLE_TIMELOCK)?,
            // A spend needs no amount, and must not wait for the venue's list of assets.
            amount: satoshis(units(&leg.funds).unwrap_or_default()),
        })
    }
}

impl Payment {
    /// The payment that fills the user's escrow, which has `held` satoshis already.
    pub(crate) fn of(swap: &Swap, held: u128, pins: &BitcoinPins) -> Result<Self, String> {
        let escrow = BitcoinEscrow::of(swap, &swap.mine, pins)?;
        let fee = satoshis(fee(swap, &swap.mine)?);
        Ok(escrow.payment(satoshis(U256::from(held)), fee, &pins.treasury))
    }
}

/// Checks the venue's description of a leg's asset against the pins. A false number of decimals
/// would make an approved amount mean another.
pub(crate) fn check_asset(leg: &Leg, pins: &Pins) -> Result<(), String> {
    let funds = &leg.funds;
    match pins {
        _ if funds.amount.is_none() => Ok(()),
        Pins::Evm(pins) => token(leg, pins).map(drop),
        Pins::Bitcoin(_) if funds.token == "BTC" => check_decimals(funds, BITCOIN_DECIMALS),
        Pins::Bitcoin(_) => Err(format!("Bitcoin has no asset {}", funds.token)),
    }
}

/// The coins among `outputs` whose transaction id can be read.
pub(crate) fn coins(outputs: &[EscrowOutput]) -> Vec<Coin> {
    let coin = |output: &EscrowOutput| {
        let txid = output.txid.trim_start_matches("0x").parse().ok()?;
        Some(Coin {
            outpoint: OutPoint::new(txid, output.vout),
            value: Amount::from_sat(output.sats),
        })
    };
    outputs.iter().filter_map(coin).collect()
}

impl From<Coin> for EscrowOutput {
    fn from(Coin { outpoint, value }: Coin) -> Self {
        Self { txid: outpoint.txid.to_string(), vout: outpoint.vout, sats: value.to_sat() }
    }
}

/// The contract of the leg's token: the pinned one, or else the one that the venue lists.
fn token(leg: &Leg, pins: &EvmPins) -> Result<Address, String> {
    let funds = &leg.funds;
    let name = &funds.token;
    let listed = leg.token_address.as_deref().and_then(|text| text.parse::<Address>().ok());
    if let Some(pinned) = pins.token(name) {
        check_decimals(funds, pinned.decimals)?;
        return match listed.filter(|listed| *listed != pinned.address) {
            Some(listed) => {
                Err(format!("Hashlock lists {name} at {listed}, not at {}", pinned.address))
            }
            None => Ok(pinned.address),
        };
    }
    let address = name.parse().ok().or(listed);
    let address = address.ok_or_else(|| format!("the contract of {name} is not known"))?;
    match pins.tokens.iter().find(|pinned| pinned.address == address) {
        Some(pinned) => Err(format!("what Hashlock lists as {name} is {}", pinned.symbol)),
        None => Ok(address),
    }
}

fn check_decimals(funds: &Funds, decimals: u32) -> Result<(), String> {
    if funds.decimals == decimals {
        return Ok(());
    }
    Err(format!("Hashlock gives {} {} decimals, not {decimals}", funds.token, funds.decimals))
}

fn party<T>(
    leg: &Leg,
    purpose: &str,
    text: &Option<String>,
    read: fn(&str) -> Result<T, &'static str>,
) -> Result<T, String> {
    let subject = format!("the {purpose} address of leg {}", leg.name);
    let text = text.as_deref().ok_or_else(|| format!("{subject} is not set"))?;
    read(text).map_err(|form| format!("{subject} must be {form}"))
}

fn hashlock(swap: &Swap) -> Result<[u8; 32], &'static str> {
    swap.hashlock.as_deref().and_then(bytes32).ok_or("it has no hashlock")
}

const UNREADABLE_TIMELOCK: &str = "its timelocks cannot be read";

/// In whole Unix seconds, rounded down.
fn timelock(leg: &Leg) -> Result<u32, &'static str> {
    leg.timelock.and_then(|end| end.as_second().try_into().ok()).ok_or(UNREADABLE_TIMELOCK)
}

/// The venue's fee on `leg`. The taker pays it, on leg `b`.
fn fee(swap: &Swap, leg: &Leg) -> Result<U256, &'static str> {
    swap.taker_fee.as_ref().filter(|_| leg.name == LegName::B).map_or(Ok(U256::ZERO), units)
}

fn units(funds: &Funds) -> Result<U256, &'static str> {
    let units = funds.amount.as_ref().map(|amount| money::to_units(amount, funds.decimals));
    units.and_then(|units| units.parse().ok()).ok_or("its amounts cannot be read")
}

fn satoshis(units: U256) -> Amount {
    Amount::from_sat(units.saturating_to())
}

//! Sending coins on chain, and estimating what that costs.

use std::collections::BTreeMap;

use bitcoin::address::NetworkUnchecked;
use bitcoin::{Address, Amount, ScriptBuf};
use hawser_regtest::Error;
use hawser_regtest::detail::{Recipients, SpendOptions};
use hawser_regtest::view::ChainView;

use crate::LightningNode;
use crate::lnd::messages::wallet::{
    EstimateFeeRequest, EstimateFeeResponse, FeerateRequest, FeerateResponse, SendCoinsRequest,
    SendCoinsResponse, SendManyRequest,
};
use crate::lnd::methods::Methods;
use crate::lnd::methods::Route::{Get, Post};
use crate::lnd::permissions::{ONCHAIN_READ, ONCHAIN_WRITE};
use crate::lnd::status::Status;

const LONGEST_LABEL: usize = 500;
/// The label of a send that was given none.
const DEFAULT_LABEL: &str = "external";
/// One satoshi per virtual byte in LND's unit, rounded up as it does.
const LEAST_SATS_PER_1000_WEIGHT: u64 = 253;

pub(super) fn register(methods: &mut Methods) {
    methods.unary(
        "lnrpc.Lightning/SendCoins",
        &[Post("/v1/transactions")],
        &[ONCHAIN_WRITE],
        send_coins,
    );
    methods.unary(
        "lnrpc.Lightning/SendMany",
        &[Post("/v1/transactions/many")],
        &[ONCHAIN_WRITE],
        send_many,
    );
    methods.unary(
        "lnrpc.Lightning/EstimateFee",
        &[Get("/v1/transactions/fee")],
        &[ONCHAIN_READ],
        estimate_fee,
    );
    methods.unary(
        "walletrpc.WalletKit/EstimateFee",
        &[Get("/v2/wallet/estimatefee/{conf_target}")],
        &[ONCHAIN_READ],
        estimate_feerate,
    );
}

/// The feerate that a request names, in satoshis per virtual byte. `None` is the network's, which
/// is the estimate for every target.
pub(crate) fn chosen_feerate(
    sat_per_vbyte: u64,
    sat_per_byte: i64,
    target_conf: i32,
) -> Result<Option<u64>, Status> {
    match (sat_per_vbyte, sat_per_byte as u64, target_conf) {
        (0, 0, _) => Ok(None),
        (0, rate, 0) | (rate, 0, 0) => Ok(Some(rate)),
        (0, ..) | (_, 0, _) => Err(Status::unknown("fee preference conflict")),
        _ => Err(Status::unknown("either SatPerByte or SatPerVByte should be set, but not both")),
    }
}

/// How many confirmations a request asks of the coins that it spends.
pub(crate) fn least_confirmations(min_confs: i32, spend_unconfirmed: bool) -> Result<u32, Status> {
    match (min_confs, spend_unconfirmed) {
        (..0, _) => {
            Err(Status::unknown("minimum number of confirmations must be a non-negative number"))
        }
        (0, true) => Ok(0),
        (_, true) => Err(Status::unknown("SpendUnconfirmed set to true with MinConfs > 0")),
        (_, false) => Ok(min_confs.max(1).unsigned_abs()),
    }
}

pub(crate) fn script_of(address: &str) -> Result<ScriptBuf, Status> {
    let parsed: Address<NetworkUnchecked> =
        address.parse().map_err(|_| Status::unknown("decoded address is of unknown format"))?;
    let checked = parsed.require_network(bitcoin::Network::Regtest).map_err(|_| {
        Status::unknown(format!("address: {address} is not valid for this network: regtest"))
    })?;
    Ok(checked.script_pubkey())
}

fn recipients_of(amounts: BTreeMap<String, i64>) -> Result<Recipients, Status> {
    if amounts.is_empty() {
        return Err(Status::unknown("no outputs"));
    }
    let outputs = amounts.into_iter().map(|(address, sats)| {
        let script = script_of(&address)?;
        let fault = match u64::try_from(sats).map(Amount::from_sat) {
            Err(_) => "amount is negative",
            Ok(amount) if amount > Amount::MAX_MONEY => "amount exceeds maximum value",
            Ok(amount) if amount < script.minimal_non_dust() => "is dust",
            Ok(amount) => return Ok((script, amount)),
        };
        Err(Status::unknown(format!("transaction output {fault}")))
    });
    outputs.collect::<Result<_, _>>().map(Recipients::Amounts)
}

fn spend_error(error: Error) -> Status {
    match error {
        Error::InsufficientFunds { .. } => {
            Status::unknown("insufficient funds available to construct transaction")
        }
        other => other.into(),
    }
}

async fn send_coins(
    node: LightningNode,
    request: SendCoinsRequest,
) -> Result<SendCoinsResponse, Status> {
    let options = SpendOptions {
        sats_per_vbyte: chosen_feerate(
            request.sat_per_vbyte,
            request.sat_per_byte,
            request.target_conf,
        )?,
        least_confirmations: least_confirmations(request.min_confs, request.spend_unconfirmed)?,
        inputs: request.outpoints.iter().map(|point| point.parse()).collect::<Result<_, _>>()?,
    };
    let recipients = match (request.send_all, request.amount) {
        (false, sats) => recipients_of([(request.addr, sats)].into())?,
        (true, 0) => Recipients::Everything(script_of(&request.addr)?),
        (true, _) => return Err(Status::unknown("amount set while SendAll is active")),
    };
    spend(node, recipients, options, request.label).await
}

async fn send_many(
    node: LightningNode,
    request: SendManyRequest,
) -> Result<SendCoinsResponse, Status> {
    let options = SpendOptions {
        sats_per_vbyte: chosen_feerate(
            request.sat_per_vbyte,
            request.sat_per_byte,
            request.target_conf,
        )?,
        least_confirmations: least_confirmations(request.min_confs, request.spend_unconfirmed)?,
        inputs: Vec::new(),
    };
    spend(node, recipients_of(request.AddrToAmount)?, options, request.label).await
}

async fn spend(
    node: LightningNode,
    recipients: Recipients,
    options: SpendOptions,
    label: String,
) -> Result<SendCoinsResponse, Status> {
    let label = match label.len() {
        0 => DEFAULT_LABEL.to_owned(),
        1..=LONGEST_LABEL => label,
        length => {
            let message = format!("label length: {length} exceeds limit of {LONGEST_LABEL}");
            return Err(Status::unknown(message));
        }
    };
    let sent = node.run(move |engine, name| {
        let txid = engine.spend(name, recipients, &options)?;
        engine.set_label(name, txid, label).map(|()| txid)
    });
    Ok(SendCoinsResponse { txid: sent.await?.map_err(spend_error)?.to_string() })
}

async fn estimate_fee(
    node: LightningNode,
    request: EstimateFeeRequest,
) -> Result<EstimateFeeResponse, Status> {
    let recipients = recipients_of(request.AddrToAmount)?;
    if request.target_conf == 0 {
        return Err(Status::unknown("no fee preference specified"));
    }
    let options = SpendOptions {
        least_confirmations: least_confirmations(request.min_confs, request.spend_unconfirmed)?,
        ..SpendOptions::default()
    };
    let estimate = node.run(move |engine, name| {
        let fee = engine.spend_fee(name, recipients, &options).map_err(spend_error)?;
        let feerate = ChainView::of(engine).feerate();
        Ok(EstimateFeeResponse {
            fee_sat: fee.to_sat() as i64,
            feerate_sat_per_byte: feerate as i64,
            sat_per_vbyte: feerate,
        })
    });
    estimate.await?
}

async fn estimate_feerate(
    node: LightningNode,
    request: FeerateRequest,
) -> Result<FeerateResponse, Status> {
    if request.conf_target <= 0 {
        return Err(Status::unknown("confirmation target must be greater than 0"));
    }
    let sats_per_vbyte = node.run(|engine, _| ChainView::of(engine).feerate()).await?;
    Ok(FeerateResponse {
        sat_per_kw: (sats_per_vbyte * 250).max(LEAST_SATS_PER_1000_WEIGHT) as i64,
        min_relay_fee_sat_per_kw: LEAST_SATS_PER_1000_WEIGHT as i64,
    })
}

//! The methods that fund a transaction, and those that also sign and send it.

use std::collections::BTreeSet;

use bitcoin::absolute::LockTime;
use bitcoin::consensus::encode::serialize_hex;
use bitcoin::transaction::Version;
use bitcoin::{Sequence, Transaction, TxOut, Txid};
use hawser_regtest::Network;
use hawser_regtest::detail::wallets::{Notes, OpenWallet, Processing};
use hawser_regtest::view;
use serde::Serialize;
use serde_json::Value;

use super::fees::FeeChoice;
use super::fields::Fields;
use super::funding::{Funded, Funding, FundingError};
use super::options::{FUNDING_OPTIONS, fee_payers};
use super::signing::{process, sign};
use super::{OmitNone, check_avoid_reuse, invalid_parameter, open, open_wallet, wallet_error};
use crate::encoding::decode_draft;
use crate::json_rpc::RpcError;
use crate::rpc::arguments::Signature;
use crate::rpc::codes::{INSUFFICIENT_FUNDS, INVALID_ADDRESS_OR_KEY};
use crate::rpc::{Arguments, Call, Endpoint, Methods, psbt, raw};
use crate::script::script_of;
use crate::submit::rejection_error;

const SEND_OPTIONS: &[&str] = &[
    "add_inputs",
    "include_unsafe",
    "minconf",
    "maxconf",
    "add_to_wallet",
    "change_address",
    "change_position",
    "change_type",
    "fee_rate",
    "include_watching",
    "inputs",
    "input_weights",
    "locktime",
    "lock_unspents",
    "psbt",
    "subtract_fee_from_outputs",
    "max_tx_weight",
    "conf_target",
    "estimate_mode",
    "replaceable",
    "solving_data",
];

/// The options of `fundrawtransaction` that `send` has under another name.
const RENAMED_IN_SEND: [(&str, &str); 5] = [
    ("feeRate", "fee_rate (sat/vB)"),
    ("changeAddress", "change_address"),
    ("changePosition", "change_position"),
    ("lockUnspents", "lock_unspents"),
    ("subtractFeeFromOutputs", "subtract_fee_from_outputs"),
];

pub(super) fn register(methods: &mut Methods) {
    let parameters = &[
        "address",
        "amount",
        "comment",
        "comment_to",
        "subtractfeefromamount",
        "replaceable",
        "conf_target",
        "estimate_mode",
        "avoid_reuse",
        "fee_rate",
        "verbose",
    ];
    methods.add("sendtoaddress", parameters, send_to_address);
    let parameters = &[
        "dummy",
        "amounts",
        "minconf",
        "comment",
        "subtractfeefrom",
        "replaceable",
        "conf_target",
        "estimate_mode",
        "fee_rate",
        "verbose",
    ];
    methods.add("sendmany", parameters, send_many);
    let parameters = &["outputs", "conf_target", "estimate_mode", "fee_rate", "options", "version"];
    methods.add("send", parameters, send).with_options("options", SEND_OPTIONS);
    (methods.add("fundrawtransaction", &["hexstring", "options", "iswitness"], fund_raw))
        .with_options("options", FUNDING_OPTIONS);
    let parameters = &["inputs", "outputs", "locktime", "options", "bip32derivs", "version"];
    (methods.add("walletcreatefundedpsbt", parameters, create_funded_psbt))
        .with_options("options", FUNDING_OPTIONS);
}

impl<'a> FeeChoice<'a> {
    fn in_arguments(arguments: Arguments<'a>) -> Self {
        Self {
            conf_target: arguments.get("conf_target"),
            estimate_mode: arguments.get("estimate_mode"),
            fee_rate: arguments.get("fee_rate"),
        }
    }
}

/// Puts a wallet's transaction in the mempool. Bitcoin Core keeps one that its mempool refuses, and
/// answers as if it were sent. Here that is an error.
pub(super) fn broadcast(
    network: &mut Network,
    endpoint: &Endpoint,
    tx: Transaction,
    notes: Notes,
) -> Result<Txid, RpcError> {
    let txid = view::submit(network, tx).map_err(|rejection| rejection_error(&rejection))?;
    open_wallet(network, endpoint)?.set_notes(txid, notes);
    Ok(txid)
}

/// The locktime that keeps a transaction out of the blocks that are mined already.
pub(super) fn current_locktime(wallet: &OpenWallet<'_>) -> LockTime {
    LockTime::from_consensus(wallet.chain().height())
}

#[derive(Serialize)]
#[serde(untagged)]
enum Sent {
    Plain(Txid),
    Verbose { txid: Txid, fee_reason: &'static str },
}

fn send_to_address(call: Call<'_>) -> Result<Sent, RpcError> {
    let arguments = call.arguments;
    let address: &str = arguments.required("address")?;
    let script_pubkey = script_of(address).ok_or_else(|| {
        RpcError::new(INVALID_ADDRESS_OR_KEY, format!("Invalid Bitcoin address: {address:.100}"))
    })?;
    let output = TxOut { script_pubkey, value: arguments.amount("amount")? };
    check_avoid_reuse(arguments)?;
    let subtracts_fee = arguments.optional("subtractfeefromamount")?.unwrap_or(false);
    let to = comment(arguments, "comment_to")?;
    send_outputs(call, vec![output], subtracts_fee.then_some(0).into_iter().collect(), to)
}

fn send_many(call: Call<'_>) -> Result<Sent, RpcError> {
    let arguments = call.arguments;
    if arguments.optional::<&str>("dummy")?.is_some_and(|dummy| !dummy.is_empty()) {
        return Err(invalid_parameter("Dummy value must be set to \"\""));
    }
    // It is a placeholder in Bitcoin Core too.
    arguments.optional::<i64>("minconf")?;
    let amounts = Value::Object(arguments.required("amounts")?);
    let outputs = raw::parse_outputs(&amounts)?;
    let payers = fee_payers(arguments.get("subtractfeefrom"), &outputs)?;
    send_outputs(call, outputs, payers, None)
}

fn comment(arguments: Arguments<'_>, name: &str) -> Result<Option<String>, RpcError> {
    Ok(arguments.optional::<String>(name)?.filter(|text| !text.is_empty()))
}

/// What `sendtoaddress` and `sendmany` share. `to` is a note of the recipient's name.
fn send_outputs(
    call: Call<'_>,
    output: Vec<TxOut>,
    fee_payers: BTreeSet<usize>,
    to: Option<String>,
) -> Result<Sent, RpcError> {
    let Call { network, endpoint, arguments } = call;
    let mut wallet = open_wallet(network, endpoint)?;
    let notes = Notes { comment: comment(arguments, "comment")?, to, ..Notes::default() };
    let is_verbose = arguments.optional("verbose")?.unwrap_or(false);
    let funding = Funding {
        feerate: FeeChoice::in_arguments(arguments).feerate()?,
        fee_payers,
        is_replaceable: arguments.optional("replaceable")?.unwrap_or(true),
        ..Funding::default()
    };
    if !wallet.settings().has_private_keys {
        return Err(wallet_error("Error: Private keys are disabled for this wallet"));
    }
    let lock_time = current_locktime(&wallet);
    let tx = Transaction { version: Version::TWO, lock_time, input: Vec::new(), output };
    let funded = (funding.check_sending_feerate().and_then(|()| funding.fund(&mut wallet, tx)))
        .map_err(|error| RpcError::new(INSUFFICIENT_FUNDS, error))?;
    let signed = sign(&wallet, funded.tx)?
        .ok_or_else(|| RpcError::new(INSUFFICIENT_FUNDS, "Signing transaction failed"))?;
    let txid = broadcast(network, endpoint, signed, notes)?;
    // What Bitcoin Core says on regtest, where it has no fees to estimate from.
    let fee_reason = if funding.feerate.is_some() { "None" } else { "Fallback fee" };
    Ok(if is_verbose { Sent::Verbose { txid, fee_reason } } else { Sent::Plain(txid) })
}

impl From<FundingError> for RpcError {
    fn from(error: FundingError) -> Self {
        wallet_error(error)
    }
}

#[derive(Serialize)]
struct SendResult {
    psbt: Option<String>,
    txid: Option<Txid>,
    hex: Option<String>,
    complete: bool,
}

fn send(call: Call<'_>) -> Result<OmitNone<SendResult>, RpcError> {
    let Call { network, endpoint, arguments } = call;
    let mut wallet = open_wallet(network, endpoint)?;
    let options = send_options(arguments)?;
    let inputs = options.get("inputs");
    let mut tx = build_transaction(arguments, options, inputs, options.get("locktime"))?;
    let fee = send_fee_choice(arguments, options)?;
    let funding = Funding::with_listed_inputs(options, fee, inputs, &tx.output)?;
    let keeps_unsent = options.optional("psbt")?.unwrap_or(false)
        || !options.optional("add_to_wallet")?.unwrap_or(true);
    let usual = [Sequence::ENABLE_RBF_NO_LOCKTIME, Sequence::ENABLE_LOCKTIME_NO_RBF];
    if options.get("locktime").is_none() && tx.input.iter().all(|it| usual.contains(&it.sequence)) {
        tx.lock_time = current_locktime(&wallet);
    }
    funding.check_sending_feerate()?;
    let mut unsigned = psbt::from_transaction(funding.fund(&mut wallet, tx)?.tx)?;
    process(&wallet, &mut unsigned, Processing::SIGN)?;
    let signed = psbt::completed(&unsigned);
    let result = SendResult {
        psbt: (keeps_unsent || signed.is_none()).then(|| psbt::encode(&unsigned)),
        txid: signed.as_ref().map(Transaction::compute_txid),
        hex: signed.as_ref().filter(|_| keeps_unsent).map(serialize_hex),
        complete: signed.is_some(),
    };
    if let Some(signed) = signed.filter(|_| !keeps_unsent) {
        broadcast(network, endpoint, signed, Notes::default())?;
    }
    Ok(OmitNone(result))
}

/// The transaction that `createrawtransaction` would make of a call's outputs and version, and of
/// what it has elsewhere than that method.
fn build_transaction(
    arguments: Arguments<'_>,
    options: Fields<'_>,
    inputs: Option<&Value>,
    locktime: Option<&Value>,
) -> Result<Transaction, RpcError> {
    let parameters = &["inputs", "outputs", "locktime", "replaceable", "version"];
    let values = [
        inputs.cloned().unwrap_or_default(),
        arguments.required("outputs")?,
        locktime.cloned().unwrap_or_default(),
        options.optional::<bool>("replaceable")?.unwrap_or(true).into(),
        arguments.get("version").cloned().unwrap_or_default(),
    ];
    let signature = Signature::new("createrawtransaction", parameters);
    raw::build_transaction(Arguments::new(&signature, &values))
}

fn send_options(arguments: Arguments<'_>) -> Result<Fields<'_>, RpcError> {
    let given = Fields::with_any(arguments.get("options"))?;
    match RENAMED_IN_SEND.iter().find(|(old, _)| given.get(old).is_some()) {
        Some((old, new)) => Err(invalid_parameter(format!("Use {new} instead of {old}"))),
        None => Fields::new(arguments.get("options"), SEND_OPTIONS),
    }
}

/// `send` takes its choice of feerate as parameters or as options.
fn send_fee_choice<'a>(
    arguments: Arguments<'a>,
    options: Fields<'a>,
) -> Result<FeeChoice<'a>, RpcError> {
    let (outer, inner) = (FeeChoice::in_arguments(arguments), FeeChoice::in_options(options));
    let asks_estimate = |it: FeeChoice<'_>| it.conf_target.or(it.estimate_mode).is_some();
    let choice = FeeChoice {
        conf_target: outer.conf_target.or(inner.conf_target),
        estimate_mode: outer.estimate_mode.or(inner.estimate_mode),
        fee_rate: outer.fee_rate.or(inner.fee_rate),
    };
    let fault = if asks_estimate(outer) && asks_estimate(inner) {
        "Pass conf_target and estimate_mode either as arguments or in the options object, but not both"
    } else if outer.fee_rate.is_some() && inner.fee_rate.is_some() {
        "Pass the fee_rate either as an argument, or in the options object, but not both"
    } else if choice.conf_target.is_some() && choice.estimate_mode.is_none_or(|it| it == "unset") {
        "Specify estimate_mode"
    } else {
        return Ok(choice);
    };
    Err(invalid_parameter(fault))
}

/// A funded transaction, in one of two forms.
#[derive(Serialize)]
struct FundingResult {
    hex: Option<String>,
    psbt: Option<String>,
    fee: f64,
    /// -1 without change.
    changepos: i64,
}

impl FundingResult {
    fn of(funded: &Funded) -> Self {
        let changepos = funded.change_position.map_or(-1, |position| position as i64);
        Self { hex: None, psbt: None, fee: funded.fee.to_btc(), changepos }
    }
}

fn fund_raw(call: Call<'_>) -> Result<OmitNone<FundingResult>, RpcError> {
    let (mut wallet, arguments) = open(call)?;
    let tx = decode_draft(arguments.required("hexstring")?, arguments.optional("iswitness")?)?;
    // A boolean there is the old form of `includeWatching`.
    let options = arguments.get("options").filter(|options| !options.is_boolean());
    let options = Fields::new(options, FUNDING_OPTIONS)?;
    let funding = Funding::from_options(options, FeeChoice::in_options(options), &tx.output)?;
    let funded = funding.fund(&mut wallet, tx)?;
    Ok(OmitNone(FundingResult {
        hex: Some(serialize_hex(&funded.tx)),
        ..FundingResult::of(&funded)
    }))
}

fn create_funded_psbt(call: Call<'_>) -> Result<OmitNone<FundingResult>, RpcError> {
    let (mut wallet, arguments) = open(call)?;
    let options = Fields::new(arguments.get("options"), FUNDING_OPTIONS)?;
    let inputs = arguments.get("inputs");
    let tx = build_transaction(arguments, options, inputs, arguments.get("locktime"))?;
    let adds_key_origins = arguments.optional("bip32derivs")?.unwrap_or(true);
    let fee = FeeChoice::in_options(options);
    let funding = Funding::with_listed_inputs(options, fee, inputs, &tx.output)?;
    let funded = funding.fund(&mut wallet, tx)?;
    let result = FundingResult::of(&funded);
    let mut unsigned = psbt::from_transaction(funded.tx)?;
    process(&wallet, &mut unsigned, Processing { adds_key_origins, ..Processing::UPDATE })?;
    Ok(OmitNone(FundingResult { psbt: Some(psbt::encode(&unsigned)), ..result }))
}

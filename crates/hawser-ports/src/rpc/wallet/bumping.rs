//! The methods that replace a wallet's transaction by one with a higher fee.

use std::collections::BTreeSet;

use bitcoin::{OutPoint, Sequence, Transaction, TxIn, TxOut, Txid};
use hawser_regtest::detail::wallets::{Entry, Notes, OpenWallet, Processing};
use serde::Serialize;

use super::fees::{FeeChoice, Feerate, HIGHEST_FEE, Sats, Underpaying, amount, sats};
use super::fields::Fields;
use super::funding::{Change, Funded, Funding, signed_vsize, unspent_output};
use super::history::find_entry;
use super::sending::{broadcast, current_locktime};
use super::signing::{process, sign};
use super::{OmitNone, invalid_parameter, open, open_wallet, wallet_error};
use crate::json_rpc::RpcError;
use crate::rpc::codes::MISCELLANEOUS;
use crate::rpc::{Arguments, Call, Methods, psbt, raw};

const OPTIONS: &[&str] = &[
    "conf_target",
    "confTarget",
    "fee_rate",
    "replaceable",
    "estimate_mode",
    "outputs",
    "original_change_index",
];
/// What the mempool asks a replacement to add.
const LEAST_STEP: Feerate = Feerate(100);
/// What a bump adds to the feerate unless the call gives one.
const STEP: Feerate = Feerate(5000);

pub(super) fn register(methods: &mut Methods) {
    methods.add("bumpfee", &["txid", "options"], bump_fee).with_options("options", OPTIONS);
    methods.add("psbtbumpfee", &["txid", "options"], bump_as_psbt).with_options("options", OPTIONS);
}

#[derive(Serialize)]
struct Bumped {
    txid: Option<Txid>,
    psbt: Option<String>,
    origfee: f64,
    fee: f64,
    errors: [String; 0],
}

fn bump_fee(call: Call<'_>) -> Result<OmitNone<Bumped>, RpcError> {
    let Call { network, endpoint, arguments } = call;
    let mut wallet = open_wallet(network, endpoint)?;
    if !wallet.settings().has_private_keys {
        return Err(wallet_error(
            "bumpfee is not available with wallets that have private keys disabled. Use \
             psbtbumpfee instead.",
        ));
    }
    let original = Original::find(&wallet, arguments)?;
    if original.tx.input.iter().any(|input| wallet.own_output(&input.previous_output).is_none()) {
        return Err(wallet_error("Transaction contains inputs that don't belong to this wallet"));
    }
    let funded = original.replacement(&mut wallet, arguments)?;
    let result = original.result(&funded);
    let signed =
        sign(&wallet, funded.tx)?.ok_or_else(|| wallet_error("Can't sign transaction."))?;
    let notes = Notes { replaces: Some(original.txid), ..original.notes.clone() };
    let txid = Some(broadcast(network, endpoint, signed, notes)?);
    let notes = Notes { replaced_by: txid, ..original.notes };
    open_wallet(network, endpoint)?.set_notes(original.txid, notes);
    Ok(OmitNone(Bumped { txid, ..result }))
}

fn bump_as_psbt(call: Call<'_>) -> Result<OmitNone<Bumped>, RpcError> {
    let (mut wallet, arguments) = open(call)?;
    let original = Original::find(&wallet, arguments)?;
    let funded = original.replacement(&mut wallet, arguments)?;
    let result = original.result(&funded);
    let mut unsigned = psbt::from_transaction(funded.tx)?;
    process(&wallet, &mut unsigned, Processing::UPDATE)?;
    Ok(OmitNone(Bumped { psbt: Some(psbt::encode(&unsigned)), ..result }))
}

/// A transaction that can be replaced.
struct Original {
    txid: Txid,
    tx: Transaction,
    /// The output that each input spends.
    spent: Vec<TxOut>,
    fee: Sats,
    notes: Notes,
}

impl Original {
    fn find(wallet: &OpenWallet<'_>, arguments: Arguments<'_>) -> Result<Self, RpcError> {
        let Entry { txid, tx, notes, .. } = find_entry(wallet, arguments)?;
        let chain = wallet.chain();
        // This also refuses a transaction that is mined, or in conflict with one that is.
        let spent = tx.input.iter().map(|TxIn { previous_output: point, .. }| {
            let gone = || RpcError::new(MISCELLANEOUS, format!("{point} is already spent"));
            unspent_output(chain, point).cloned().ok_or_else(gone)
        });
        let spent: Vec<TxOut> = spent.collect::<Result<_, _>>()?;
        let created = || (0..tx.output.len() as u32).map(|vout| OutPoint::new(txid, vout));
        if created().any(|point| wallet.is_spent(&point)) {
            return Err(invalid_parameter("Transaction has descendants in the wallet"));
        } else if created().any(|point| chain.spender(&point).is_some()) {
            return Err(invalid_parameter("Transaction has descendants in the mempool"));
        } else if let Some(other) = notes.replaced_by {
            return Err(wallet_error(format!(
                "Cannot bump transaction {txid} which was already bumped by transaction {other}"
            )));
        }
        Ok(Self { txid, fee: total(&spent) - total(&tx.output), tx: tx.clone(), spent, notes })
    }

    /// An unsigned transaction with the same inputs, and more if its change cannot pay the fee.
    fn replacement(
        &self,
        wallet: &mut OpenWallet<'_>,
        arguments: Arguments<'_>,
    ) -> Result<Funded, RpcError> {
        let options = Fields::new(arguments.get("options"), OPTIONS)?;
        let mut funding = Funding {
            feerate: FeeChoice::in_options(options).feerate()?,
            is_replaceable: options.optional("replaceable")?.unwrap_or(true),
            // An unconfirmed coin could descend from what is replaced.
            depths: 1..=u32::MAX,
            ..Funding::default()
        };
        let sequence = funding.sequence();
        let input = self.tx.input.iter().map(|input| unsigned(input, sequence)).collect();
        let (output, change_index) = self.outputs(options)?;
        let lock_time = current_locktime(wallet);
        let mut tx = Transaction { version: self.tx.version, lock_time, input, output };
        for input in &self.tx.input {
            if wallet.own_output(&input.previous_output).is_none() {
                // Its next signature may be a byte longer.
                let weight = input.segwit_weight().to_wu() + 1;
                funding.external.weights.insert(input.previous_output, weight);
            }
        }
        match funding.feerate {
            Some(feerate) => self.check_feerate(wallet, &funding, &tx, feerate)?,
            None => funding.feerate = Some(self.next_feerate(wallet)),
        }
        take_out_change(wallet, &mut tx, change_index, &mut funding);
        (funding.check_sending_feerate().and_then(|()| funding.fund(wallet, tx)))
            .map_err(|error| wallet_error(format!("Unable to create transaction. {error}")))
    }

    /// The outputs of the replacement, and which is to be its change if the call says.
    fn outputs(&self, options: Fields<'_>) -> Result<(Vec<TxOut>, Option<usize>), RpcError> {
        let outputs = options.get("outputs").map(raw::parse_outputs).transpose()?;
        let fault = match (outputs, options.optional::<usize>("original_change_index")?) {
            (Some(outputs), _) if outputs.is_empty() => {
                "Invalid parameter, output argument cannot be an empty array"
            }
            (Some(_), Some(_)) => {
                "The options 'outputs' and 'original_change_index' are incompatible. You can only \
                 either specify a new set of outputs, or designate a change output to be recycled."
            }
            (_, Some(index)) if index >= self.tx.output.len() => "Change position is out of range",
            (outputs, index) => return Ok((outputs.unwrap_or(self.tx.output.clone()), index)),
        };
        Err(invalid_parameter(fault))
    }

    fn next_feerate(&self, wallet: &OpenWallet<'_>) -> Feerate {
        // One more, since the division rounds down.
        let old = amount(self.fee * 1000 / self.tx.vsize() as Sats).to_sat() + 1;
        Feerate(old + STEP.0).max(Feerate::estimate(wallet.chain()))
    }

    /// Checks that the mempool would take `tx` at this feerate in place of the original.
    fn check_feerate(
        &self,
        wallet: &OpenWallet<'_>,
        funding: &Funding,
        tx: &Transaction,
        feerate: Feerate,
    ) -> Result<(), RpcError> {
        let points = tx.input.iter().map(|input| input.previous_output);
        let inputs = points.clone().zip(&self.spent);
        let sizes =
            inputs.filter_map(|(it, spent)| funding.input_size(wallet, &it, &spent.script_pubkey));
        let vsize = signed_vsize(tx, sizes);
        let parents = points.map(|point| point.txid);
        let fee = feerate.fee(vsize) + Underpaying::find(wallet.chain(), feerate).bump_fee(parents);
        let increment = LEAST_STEP.fee(vsize);
        let btc = |sats: Sats| amount(sats).to_btc();
        if fee < self.fee + increment {
            Err(invalid_parameter(format!(
                "Insufficient total fee {}, must be at least {} (oldFee {} + incrementalFee {})",
                btc(fee),
                btc(self.fee + increment),
                btc(self.fee),
                btc(increment),
            )))
        } else if fee > HIGHEST_FEE {
            Err(wallet_error(format!(
                "Specified or calculated fee {} is too high (cannot be higher than -maxtxfee 0.10)",
                btc(fee)
            )))
        } else {
            Ok(())
        }
    }

    fn result(&self, funded: &Funded) -> Bumped {
        let origfee = amount(self.fee).to_btc();
        Bumped { txid: None, psbt: None, origfee, fee: funded.fee.to_btc(), errors: [] }
    }
}

fn total(outputs: &[TxOut]) -> Sats {
    outputs.iter().map(|output| sats(output.value)).sum()
}

/// An input without its signature. It keeps a relative locktime, which its script may need.
fn unsigned(input: &TxIn, sequence: Sequence) -> TxIn {
    let sequence = if input.sequence.is_relative_lock_time() { input.sequence } else { sequence };
    TxIn { previous_output: input.previous_output, sequence, ..TxIn::default() }
}

/// Makes the change of `tx` the place where `funding` sends its own. If that is the only output, it
/// stays and pays the fee.
fn take_out_change(
    wallet: &OpenWallet<'_>,
    tx: &mut Transaction,
    index: Option<usize>,
    funding: &mut Funding,
) {
    let index =
        index.or_else(|| tx.output.iter().position(|it| wallet.is_change(&it.script_pubkey)));
    match index {
        Some(_) if tx.output.len() == 1 => funding.fee_payers = BTreeSet::from([0]),
        Some(index) => funding.change = Change::To(tx.output.remove(index).script_pubkey),
        None => {}
    }
}

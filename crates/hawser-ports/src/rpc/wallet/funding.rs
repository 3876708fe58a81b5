//! Adding inputs and change to a transaction, with the fee that Bitcoin Core would pay.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;

use bitcoin::hashes::Hash;
use bitcoin::transaction::Version;
use bitcoin::{
    Amount, FeeRate, OutPoint, Script, ScriptBuf, Sequence, Transaction, TxIn, TxOut, VarInt,
};
use hawser_regtest::detail::wallets::{
    AddressType, InputSize, KeyRing, Lock, OpenWallet, Signer, SolvingData,
};
use hawser_regtest::view::ChainView;

use super::addresses::no_addresses;
use super::fees::{Feerate, HIGHEST_FEE, Sats, Underpaying, amount, sats};
use super::selection::{Candidate, Rank, select};
use crate::lookup;

pub(super) const HEAVIEST_TRANSACTION: u64 = 400_000;
const LIGHTEST_TRANSACTION: u64 = 260;
const HEAVIEST_OF_VERSION_3: u64 = 40_000;
const VERSION_3: Version = Version(3);
/// Change that would be dust at this rate goes to the fee: Bitcoin Core's default `-discardfee`.
const DISCARD_RATE: FeeRate = FeeRate::from_sat_per_kwu(2500);

/// How a transaction is funded.
pub(super) struct Funding {
    /// Without one, the network's.
    pub(super) feerate: Option<Feerate>,
    /// The positions of the outputs that the fee is taken from.
    pub(super) fee_payers: BTreeSet<usize>,
    pub(super) adds_inputs: bool,
    /// Whether it may add unconfirmed coins that came from others.
    pub(super) includes_unsafe: bool,
    /// How many confirmations an added coin may have.
    pub(super) depths: RangeInclusive<u32>,
    pub(super) is_replaceable: bool,
    pub(super) locks_inputs: bool,
    pub(super) change: Change,
    pub(super) change_position: Option<usize>,
    pub(super) max_weight: u64,
    pub(super) external: ExternalInputs,
}

impl Default for Funding {
    fn default() -> Self {
        Self {
            feerate: None,
            fee_payers: BTreeSet::new(),
            adds_inputs: true,
            includes_unsafe: false,
            depths: 0..=u32::MAX,
            is_replaceable: true,
            locks_inputs: false,
            change: Change::LikeRecipients,
            change_position: None,
            max_weight: HEAVIEST_TRANSACTION,
            external: ExternalInputs::default(),
        }
    }
}

/// Where the change goes.
pub(super) enum Change {
    /// To a new address of the newest type that a recipient has.
    LikeRecipients,
    OfType(AddressType),
    To(ScriptBuf),
}

/// What the caller has said of inputs that the wallet may not know how to spend.
#[derive(Default)]
pub(super) struct ExternalInputs {
    pub(super) weights: HashMap<OutPoint, u64>,
    pub(super) solving_data: SolvingData,
    pub(super) descriptors: KeyRing,
}

/// An unsigned transaction with all its inputs.
pub(super) struct Funded {
    pub(super) tx: Transaction,
    pub(super) fee: Amount,
    pub(super) change_position: Option<usize>,
}

/// Why a transaction cannot be funded, in Bitcoin Core's words. The code depends on the method.
#[derive(Debug, thiserror::Error)]
pub(super) enum FundingError {
    #[error("Insufficient funds")]
    InsufficientFunds,
    #[error(
        "The preselected coins total amount does not cover the transaction target. Please allow \
         other inputs to be automatically selected or include more coins manually"
    )]
    InsufficientInputs,
    #[error("Transaction must have at least one recipient")]
    NoRecipient,
    #[error("Transaction amount too small")]
    Dust,
    #[error("The transaction amount is too small to pay the fee")]
    FeeAboveAmount,
    #[error("The transaction amount is too small to send after the fee has been deducted")]
    DustAfterFee,
    #[error("Unable to find UTXO for external input")]
    UnknownInput,
    #[error("Not solvable pre-selected input COutPoint({:.10}, {})", .0.txid.to_string(), .0.vout)]
    UnsolvableInput(OutPoint),
    #[error("Can't spend unconfirmed version {} pre-selected input with a version {} tx", .parent.0, .child.0)]
    MixedVersions { parent: Version, child: Version },
    #[error("Transaction needs a change address, but we can't generate it. {}", no_addresses(*.0))]
    NoChangeAddress(AddressType),
    #[error("Maximum transaction weight must be between 260 and 400000")]
    WeightLimitOutOfRange,
    #[error(
        "The inputs size exceeds the maximum weight. Please try sending a smaller amount or \
         manually consolidating your wallet's UTXOs"
    )]
    TooHeavy,
    #[error("Fee exceeds maximum configured by user (e.g. -maxtxfee, maxfeerate)")]
    FeeTooHigh,
    #[error("Fee rate ({}) is lower than the minimum fee rate setting ({})", .0, Feerate::LOWEST)]
    FeerateTooLow(Feerate),
}

impl Funding {
    /// Refuses a feerate that the wallet would fund a transaction at, but not send one.
    pub(super) fn check_sending_feerate(&self) -> Result<(), FundingError> {
        let too_low = self.feerate.filter(|feerate| *feerate < Feerate::LOWEST);
        too_low.map_or(Ok(()), |feerate| Err(FundingError::FeerateTooLow(feerate)))
    }

    /// The sequence of an input that it adds.
    pub(super) fn sequence(&self) -> Sequence {
        match self.is_replaceable {
            true => Sequence::ENABLE_RBF_NO_LOCKTIME,
            false => Sequence::ENABLE_LOCKTIME_NO_RBF,
        }
    }

    /// Adds to `tx` the inputs and the change that it needs.
    pub(super) fn fund(
        &self,
        wallet: &mut OpenWallet<'_>,
        mut tx: Transaction,
    ) -> Result<Funded, FundingError> {
        let max_weight = self.check(&tx)?;
        let mut given = HashSet::new();
        tx.input.retain(|input| given.insert(input.previous_output));
        let feerate = self.feerate.unwrap_or_else(|| Feerate::estimate(wallet.chain()));
        let change_type = self.change_type(wallet, &tx);
        let change_script = match &self.change {
            Change::To(script) => Some(script.clone()),
            _ => wallet.next_script(change_type, true),
        };
        let change =
            TxOut { value: Amount::ZERO, script_pubkey: change_script.unwrap_or_default() };
        let underpaying = Underpaying::find(wallet.chain(), feerate);
        let spend = Spend { funding: self, wallet, feerate, underpaying };
        let (inputs, has_change) = spend.choose_inputs(&tx, &change)?;

        let sequence = self.sequence();
        let added = inputs.iter().skip(tx.input.len());
        tx.input.extend(added.map(|it| TxIn {
            previous_output: it.point,
            sequence,
            ..TxIn::default()
        }));
        if has_change && change.script_pubkey.is_empty() {
            return Err(FundingError::NoChangeAddress(change_type));
        }
        let change_position = has_change.then(|| self.change_position(&tx));
        if let Some(position) = change_position {
            tx.output.insert(position, change);
        }
        let vsize = signed_vsize(&tx, inputs.iter().map(|input| input.size));
        if vsize * 4 > max_weight + 3 {
            return Err(FundingError::TooHeavy);
        }
        let parents = inputs.iter().map(|input| input.point.txid);
        let needed_fee = feerate.fee(vsize) + spend.underpaying.bump_fee(parents);
        let surplus = inputs.iter().map(|input| input.value).sum::<Sats>() - paid(&tx);
        let fee = self.settle(&mut tx, change_position, surplus, needed_fee)?;

        if has_change && !matches!(self.change, Change::To(_)) {
            wallet.take_script(change_type, true);
        }
        for input in inputs.iter().filter(|_| self.locks_inputs) {
            wallet.lock(input.point, Lock::WhileLoaded);
        }
        Ok(Funded { tx, fee, change_position })
    }

    /// Checks what does not depend on the wallet. Returns the most that the transaction may weigh.
    fn check(&self, tx: &Transaction) -> Result<u64, FundingError> {
        if tx.output.is_empty() {
            Err(FundingError::NoRecipient)
        } else if !(LIGHTEST_TRANSACTION..=HEAVIEST_TRANSACTION).contains(&self.max_weight) {
            Err(FundingError::WeightLimitOutOfRange)
        } else if tx.output.iter().any(|it| it.value < it.script_pubkey.minimal_non_dust()) {
            Err(FundingError::Dust)
        } else if tx.version == VERSION_3 {
            Ok(self.max_weight.min(HEAVIEST_OF_VERSION_3))
        } else {
            Ok(self.max_weight)
        }
    }

    fn change_type(&self, wallet: &OpenWallet<'_>, tx: &Transaction) -> AddressType {
        if let Change::OfType(address_type) = self.change {
            return address_type;
        }
        let pays = |is_of_type: fn(&Script) -> bool| {
            tx.output.iter().any(|output| is_of_type(&output.script_pubkey))
        };
        let preferences = [
            (AddressType::Bech32m, pays(Script::is_p2tr)),
            (AddressType::Bech32, pays(Script::is_p2wpkh)),
            (AddressType::P2shSegwit, pays(Script::is_p2sh)),
            (AddressType::Legacy, pays(Script::is_p2pkh)),
            (AddressType::Bech32m, true),
        ];
        let chosen = preferences.into_iter().find(|(address_type, is_preferred)| {
            *is_preferred && wallet.next_script(*address_type, true).is_some()
        });
        chosen.map_or(AddressType::Bech32, |(address_type, _)| address_type)
    }

    /// Bitcoin Core's is random. This one is as hard to count on, but the same in every run.
    fn change_position(&self, tx: &Transaction) -> usize {
        let varying = || usize::from(tx.compute_txid().to_byte_array()[0]);
        self.change_position.unwrap_or_else(|| varying() % (tx.output.len() + 1))
    }

    /// Divides `surplus`, which the inputs have over the recipients' amounts, between the fee and
    /// the change. Returns the fee.
    fn settle(
        &self,
        tx: &mut Transaction,
        change_position: Option<usize>,
        surplus: Sats,
        needed_fee: Sats,
    ) -> Result<Amount, FundingError> {
        let has_fee_payers = !self.fee_payers.is_empty();
        let change = match change_position {
            Some(_) if has_fee_payers => surplus,
            Some(_) => surplus - needed_fee,
            None => 0,
        };
        if !has_fee_payers && surplus < needed_fee {
            return Err(FundingError::InsufficientFunds);
        }
        if let Some(position) = change_position {
            tx.output[position].value = amount(change);
        }
        // It is negative where the payers gain what was too little for change.
        let owed = needed_fee - (surplus - change);
        let payers = self.fee_payers.len() as Sats;
        for (nth, position) in self.fee_payers.iter().enumerate() {
            let is_after_change = change_position.is_some_and(|change| change <= *position);
            let output = &mut tx.output[position + usize::from(is_after_change)];
            let left =
                sats(output.value) - owed / payers - if nth == 0 { owed % payers } else { 0 };
            if left < 0 {
                return Err(FundingError::FeeAboveAmount);
            } else if left < sats(output.script_pubkey.minimal_non_dust()) {
                return Err(FundingError::DustAfterFee);
            }
            output.value = amount(left);
        }
        match if has_fee_payers { needed_fee } else { surplus - change } {
            fee @ ..=HIGHEST_FEE => Ok(amount(fee)),
            _ => Err(FundingError::FeeTooHigh),
        }
    }

    /// The size of a given input, which the caller may have had to describe.
    pub(super) fn input_size(
        &self,
        wallet: &OpenWallet<'_>,
        point: &OutPoint,
        script: &Script,
    ) -> Option<InputSize> {
        if let Some(&weight) = self.external.weights.get(point) {
            return Some(InputSize { weight, has_witness: !script.is_p2pkh() });
        }
        own_input_size(wallet, script)
            .or_else(|| self.external.descriptors.solution(script)?.input_size(Signer::Other))
            .or_else(|| self.external.solving_data.input_size(script, Signer::Other))
    }
}

/// One funding, while its inputs are chosen.
struct Spend<'a, 'w> {
    funding: &'a Funding,
    wallet: &'a OpenWallet<'w>,
    feerate: Feerate,
    underpaying: Underpaying<'w>,
}

impl Spend<'_, '_> {
    /// The inputs of `tx` followed by those to add, and whether they leave enough for `change`.
    fn choose_inputs(
        &self,
        tx: &Transaction,
        change: &TxOut,
    ) -> Result<(Vec<Candidate>, bool), FundingError> {
        let given =
            tx.input.iter().map(|input| self.given_input(input.previous_output, tx.version));
        let mut inputs = given.collect::<Result<Vec<_>, _>>()?;
        let brought =
            |inputs: &[Candidate]| inputs.iter().map(|it| it.effective_value).sum::<Sats>();
        let outputs_size: usize = tx.output.iter().map(TxOut::size).sum();
        // The version, the locktime, the witness marker and the two counts.
        let fixed_size = 10 + VarInt::from(tx.output.len()).size() + outputs_size;
        let target = paid(tx) + self.own_fee(fixed_size as u64);
        let least_change = sats(change.script_pubkey.minimal_non_dust_custom(DISCARD_RATE));
        let for_change = self.own_fee(change.size() as u64) + least_change;

        let missing = target - brought(&inputs);
        if missing > 0 || inputs.is_empty() {
            if !self.funding.adds_inputs {
                return Err(FundingError::InsufficientInputs);
            }
            let candidates = self.candidates(tx);
            // The count of more than 252 inputs takes two more bytes.
            let margin = if candidates.len() + inputs.len() > 252 { self.own_fee(2) } else { 0 };
            let added = select(candidates, missing + margin, for_change);
            inputs.extend(added.ok_or(FundingError::InsufficientFunds)?);
        }
        let has_change = brought(&inputs) - target >= for_change;
        Ok((inputs, has_change))
    }

    /// The fee for `vsize` that the inputs must cover, which is none if recipients pay it.
    fn own_fee(&self, vsize: u64) -> Sats {
        if self.funding.fee_payers.is_empty() { self.feerate.fee(vsize) } else { 0 }
    }

    fn candidate(&self, point: OutPoint, value: Amount, size: InputSize, rank: Rank) -> Candidate {
        let value = sats(value);
        let mut effective_value = value - self.own_fee(size.weight.div_ceil(4));
        if self.funding.fee_payers.is_empty() {
            effective_value -= self.underpaying.bump_fee([point.txid]);
        }
        Candidate { point, value, effective_value, size, rank }
    }

    fn given_input(&self, point: OutPoint, version: Version) -> Result<Candidate, FundingError> {
        let chain = self.wallet.chain();
        let own = self.wallet.own_output(&point);
        let output = own.or(unspent_output(chain, &point)).ok_or(FundingError::UnknownInput)?;
        if let Some(parent) = own.and_then(|_| incompatible_version(chain, &point, version)) {
            return Err(FundingError::MixedVersions { parent, child: version });
        }
        let size = self.funding.input_size(self.wallet, &point, &output.script_pubkey);
        let size = size.ok_or(FundingError::UnsolvableInput(point))?;
        Ok(self.candidate(point, output.value, size, Rank::Confirmed))
    }

    /// The wallet's coins that may be added to `tx`.
    fn candidates(&self, tx: &Transaction) -> Vec<Candidate> {
        let given: HashSet<_> = tx.input.iter().map(|input| input.previous_output).collect();
        let allowed = self.wallet.coins().into_iter().filter(|coin| {
            !coin.is_immature
                && (coin.is_trusted || self.funding.includes_unsafe)
                && self.funding.depths.contains(&coin.confirmations)
                && !given.contains(&coin.point)
                && !self.wallet.locks().contains_key(&coin.point)
                && incompatible_version(self.wallet.chain(), &coin.point, tx.version).is_none()
        });
        // Many coins may share a script, as mining rewards do.
        let mut sizes = HashMap::new();
        let candidates = allowed.filter_map(|coin| {
            let size = sizes.entry(coin.output.script_pubkey);
            let size = (*size.or_insert_with_key(|script| own_input_size(self.wallet, script)))?;
            let rank = match (coin.confirmations, coin.is_trusted) {
                (1.., _) => Rank::Confirmed,
                (0, true) => Rank::Trusted,
                (0, false) => Rank::Unsafe,
            };
            Some(self.candidate(coin.point, coin.output.value, size, rank))
        });
        candidates.collect()
    }
}

fn own_input_size(wallet: &OpenWallet<'_>, script: &Script) -> Option<InputSize> {
    let signer = if wallet.settings().has_private_keys { Signer::Own } else { Signer::Other };
    wallet.keys().solution(script)?.input_size(signer)
}

fn paid(tx: &Transaction) -> Sats {
    tx.output.iter().map(|output| sats(output.value)).sum()
}

/// The version of an unconfirmed parent, if the mempool takes no child of this version for it.
fn incompatible_version(chain: ChainView<'_>, point: &OutPoint, child: Version) -> Option<Version> {
    let parent = chain.transaction(&point.txid)?.tx.version;
    let is_mixed = (parent == VERSION_3) != (child == VERSION_3);
    (is_mixed && !lookup::is_confirmed(chain, &point.txid)).then_some(parent)
}

/// An output of the chain or the mempool that no block has spent.
pub(super) fn unspent_output<'a>(chain: ChainView<'a>, point: &OutPoint) -> Option<&'a TxOut> {
    let is_spent = chain.spender(point).is_some_and(|txid| lookup::is_confirmed(chain, &txid));
    chain.output(point).filter(|_| !is_spent)
}

/// The virtual size of `tx` once its inputs have these sizes.
pub(in crate::rpc) fn signed_vsize(
    tx: &Transaction,
    inputs: impl Iterator<Item = InputSize> + Clone,
) -> u64 {
    let counts = VarInt::from(tx.input.len()).size() + VarInt::from(tx.output.len()).size();
    let fixed_size = 8 + counts + tx.output.iter().map(TxOut::size).sum::<usize>();
    let weight = 4 * fixed_size as u64 + inputs.clone().map(|input| input.weight).sum::<u64>();
    let weight = match inputs.clone().any(|input| input.has_witness) {
        true => weight + 2,
        false => weight - inputs.count() as u64,
    };
    weight.div_ceil(4)
}

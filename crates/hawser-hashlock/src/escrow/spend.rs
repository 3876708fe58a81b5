//! The claim and the refund of a Bitcoin escrow, as a PSBT with the hashes that its key signs.

use std::collections::BTreeSet;
use std::str::FromStr;

use bitcoin::absolute::LockTime;
use bitcoin::ecdsa::Signature;
use bitcoin::secp256k1::{self, Message, PublicKey, Secp256k1};
use bitcoin::sighash::SighashCache;
use bitcoin::transaction::Version;
use bitcoin::{
    Address, Amount, EcdsaSighashType, Psbt, Script, Sequence, Transaction, TxIn, TxOut, Witness,
};

use super::bitcoin::{BitcoinEscrow, Branch, Coin, total};
use super::material::{BitcoinSpend, Material, wrong_kind};
use super::{Differences, address, bytes32};

/// The most that a miner is ever paid. The venue has the same cap.
const MAX_FEE: u64 = 100_000;
/// A fee may pass a tenth of the escrow only up to this rate, in satoshis for a virtual byte.
const HIGH_FEE_RATE: u64 = 50;
/// The least that an output must hold to be relayed, whatever its kind.
const DUST: u64 = 546;
/// The most inputs of one spend. Anyone can pay an escrow, so their number needs a limit.
const MAX_INPUTS: usize = 100;
/// The virtual bytes of a spend without its inputs, and of each input, rounded up.
const BASE_SIZE: u64 = 54;
const INPUT_SIZE: u64 = 100;

/// A spend of an escrow, before its inputs and its fee are chosen.
#[derive(Clone, Debug)]
pub(crate) struct Sweep {
    pub(crate) escrow: BitcoinEscrow,
    pub(crate) branch: Branch,
    /// The one address that it pays.
    pub(crate) to: Address,
}

/// An unsigned spend that Hawser has built, or checked and rebuilt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Spend {
    pub(crate) psbt: Psbt,
    pub(crate) sighashes: Vec<[u8; 32]>,
    pub(crate) to: Address,
    pub(crate) paid: Amount,
    pub(crate) fee: Amount,
    /// Set for a refund.
    timelock: Option<LockTime>,
}

impl Sweep {
    /// A spend to the wallet of the key that signs it.
    pub(crate) fn new(escrow: BitcoinEscrow, branch: Branch) -> Self {
        Self { to: escrow.wallet(branch), escrow, branch }
    }

    /// Spends the largest of `coins` at `fee_rate` satoshis for a virtual byte, or at the most that
    /// [`Self::check`] allows.
    pub(crate) fn build(&self, coins: &[Coin], fee_rate: u64) -> Result<Spend, String> {
        let mut coins = coins.to_vec();
        coins.sort_by_key(|coin| (std::cmp::Reverse(coin.value), coin.outpoint));
        coins.dedup_by_key(|coin| coin.outpoint);
        let cost = INPUT_SIZE.saturating_mul(fee_rate.min(HIGH_FEE_RATE));
        let worth_spending = coins.iter().filter(|coin| coin.value.to_sat() > cost).count();
        coins.truncate(worth_spending.clamp(1, MAX_INPUTS));
        let fee = size(&coins).saturating_mul(fee_rate.max(1)).min(most_fee(&coins));
        if fee < size(&coins) {
            return Err("the escrow holds too little to pay a miner".to_owned());
        }
        let input = |coin: &Coin| TxIn {
            previous_output: coin.outpoint,
            sequence: Sequence::ENABLE_RBF_NO_LOCKTIME,
            ..TxIn::default()
        };
        let value = total(&coins) - Amount::from_sat(fee);
        let transaction = Transaction {
            version: Version::TWO,
            lock_time: self.lock_time(),
            input: coins.iter().map(input).collect(),
            output: vec![TxOut { value, script_pubkey: self.to.script_pubkey() }],
        };
        self.complete(transaction, &coins)
    }

    /// Checks the venue's PSBT and sighashes, and gives the same transaction in Hawser's own PSBT.
    ///
    /// `known` are the escrow's coins, or empty if they are unknown. A false outpoint or value only
    /// makes the signature void, since it commits to both. The fee must be at least
    /// `least_fee_rate`, so that the spend cannot be left to wait until the timelock.
    pub(crate) fn check(
        &self,
        psbt_base64: &str,
        sighashes: &[String],
        known: &[Coin],
        least_fee_rate: u64,
    ) -> Result<Spend, Vec<String>> {
        let spend = self.check_psbt(psbt_base64, known, least_fee_rate)?;
        let given = sighashes.iter().map(|sighash| bytes32(sighash));
        if !given.eq(spend.sighashes.iter().copied().map(Some)) {
            return Err(vec!["its sighashes are not those of its PSBT".to_owned()]);
        }
        Ok(spend)
    }

    /// As [`Self::check`], for a PSBT alone.
    pub(crate) fn check_psbt(
        &self,
        psbt_base64: &str,
        known: &[Coin],
        least_fee_rate: u64,
    ) -> Result<Spend, Vec<String>> {
        let psbt =
            Psbt::from_str(psbt_base64).map_err(|_| vec!["its PSBT cannot be read".to_owned()])?;
        let coins = self.check_inputs(&psbt, known)?;
        let transaction = psbt.unsigned_tx;
        let mut differences = Differences::default();
        differences.require(transaction.version.is_standard(), "its version is not standard");
        let [found, due] =
            [transaction.lock_time, self.lock_time()].map(LockTime::to_consensus_u32);
        differences.compare("its locktime", found, due);
        differences.compare("its number of outputs", transaction.output.len(), 1);
        let mut paid = 0_u64;
        for output in transaction.output.iter().take(2) {
            let payee = Address::from_script(&output.script_pubkey, self.escrow.network).ok();
            differences.compare_read("the address that it pays", payee, self.to.clone());
            paid = paid.saturating_add(output.value.to_sat());
        }
        let most = most_fee(&coins);
        let least = size(&coins).saturating_mul(least_fee_rate).min(most);
        // The sizes here are rounded up, so an exact fee may be a little less.
        let least = (least * 3 / 4).max(1);
        let fee = total(&coins).to_sat().saturating_sub(paid);
        differences.require(
            (least..=most).contains(&fee),
            format_args!("its miner's fee is {fee} satoshis, not between {least} and {most}"),
        );
        differences.into_result()?;
        self.complete(transaction, &coins).map_err(|problem| vec![problem])
    }

    /// As [`Self::check`], for the whole of the venue's material. `secret` is given for a claim.
    pub(crate) fn check_material(
        &self,
        given: &Material,
        secret: Option<[u8; 32]>,
        known: &[Coin],
        least_fee_rate: u64,
    ) -> Result<Spend, Vec<String>> {
        let Material::Spend(given) = given else { return Err(wrong_kind("btc-sighash")) };
        let spend = self.check(&given.psbt_base64, &given.sighash_hexes, known, least_fee_rate)?;
        let mut differences = Differences::default();
        let payee = address::bitcoin(&given.to_address, self.escrow.network).ok();
        differences.compare_read("its toAddress", payee, spend.to.clone());
        differences.compare("its amountSats", given.amount_sats, spend.paid.to_sat());
        differences.compare("its feeSats", given.fee_sats, spend.fee.to_sat());
        let is_absent_or = |text: &Option<String>, expected: Option<[u8; 32]>| {
            text.as_deref().is_none_or(|text| expected.is_some() && bytes32(text) == expected)
        };
        let first = spend.sighashes.first().copied();
        differences.require(is_absent_or(&given.sighash_hex, first), "its sighashHex is another");
        differences.require(is_absent_or(&given.preimage_hex, secret), "its secret is another");
        if let Some(timelock) = given.timelock_unix {
            let due = self.escrow.timelock.to_consensus_u32();
            differences.compare("its timelockUnix", timelock, due);
        }
        differences.into_result().map(|()| spend)
    }

    /// Checks that every input spends this escrow, and gives the coins that they spend.
    fn check_inputs(&self, psbt: &Psbt, known: &[Coin]) -> Result<Vec<Coin>, Vec<String>> {
        let refuse = |problem: &str| Err(vec![problem.to_owned()]);
        if !(1..=MAX_INPUTS).contains(&psbt.inputs.len()) {
            return refuse("it has no inputs, or too many");
        }
        let script = self.escrow.script();
        let mut coins = Vec::new();
        for (input, details) in psbt.unsigned_tx.input.iter().zip(&psbt.inputs) {
            // The signature commits to the witness script, and not to the script of the output.
            let spent = details.witness_utxo.as_ref().filter(|spent| {
                details.witness_script.as_ref() == Some(&script)
                    && spent.script_pubkey == script.to_p2wsh()
                    && spent.value <= Amount::MAX_MONEY
            });
            let Some(spent) = spent else {
                return refuse("an input spends something other than the swap's escrow");
            };
            if details.sighash_type.is_some_and(|kind| kind != EcdsaSighashType::All.into()) {
                return refuse("an input asks for a signature other than SIGHASH_ALL");
            }
            let disables_refund = self.branch == Branch::Refund && input.sequence == Sequence::MAX;
            if input.sequence.is_relative_lock_time() || disables_refund {
                return refuse("an input's sequence number would delay or void it");
            }
            coins.push(Coin { outpoint: input.previous_output, value: spent.value });
        }
        let distinct: BTreeSet<_> = coins.iter().map(|coin| coin.outpoint).collect();
        if distinct.len() != coins.len() {
            refuse("it spends a coin twice")
        } else if !known.is_empty() && coins.iter().any(|coin| !known.contains(coin)) {
            refuse("it spends a coin that the escrow does not hold")
        } else if total(&coins) < total(known).min(self.escrow.amount) {
            refuse("it leaves a part of the amount in the escrow")
        } else {
            Ok(coins)
        }
    }

    fn lock_time(&self) -> LockTime {
        match self.branch {
            Branch::Claim => LockTime::ZERO,
            Branch::Refund => self.escrow.timelock,
        }
    }

    /// Makes the PSBT and the sighashes of `transaction`, which spends `coins` to one output.
    fn complete(&self, transaction: Transaction, coins: &[Coin]) -> Result<Spend, String> {
        let paid = transaction.output.first().map_or(Amount::ZERO, |output| output.value);
        let mut psbt = Psbt::from_unsigned_tx(transaction).map_err(|cause| cause.to_string())?;
        let script = self.escrow.script();
        for (input, coin) in psbt.inputs.iter_mut().zip(coins) {
            input.witness_utxo =
                Some(TxOut { value: coin.value, script_pubkey: script.to_p2wsh() });
            input.witness_script = Some(script.clone());
        }
        Ok(Spend {
            sighashes: sighashes(&psbt)?,
            psbt,
            to: self.to.clone(),
            paid,
            fee: total(coins).checked_sub(paid).ok_or("it pays more than it spends")?,
            timelock: (self.branch == Branch::Refund).then_some(self.escrow.timelock),
        })
    }
}

impl Spend {
    /// `secret` is given for a claim that is to be sent now.
    pub(crate) fn material(&self, secret: Option<[u8; 32]>) -> Material {
        Material::Spend(BitcoinSpend {
            psbt_base64: self.psbt.to_string(),
            sighash_hexes: self.sighashes.iter().map(hex::encode).collect(),
            sighash_hex: self.sighashes.first().map(hex::encode),
            to_address: self.to.to_string(),
            amount_sats: self.paid.to_sat(),
            fee_sats: self.fee.to_sat(),
            preimage_hex: secret.map(hex::encode),
            timelock_unix: self.timelock.map(LockTime::to_consensus_u32),
        })
    }
}

/// The size in virtual bytes of a spend of `coins`.
fn size(coins: &[Coin]) -> u64 {
    BASE_SIZE + INPUT_SIZE * coins.len() as u64
}

/// The most that a spend of `coins` may pay a miner, in satoshis.
fn most_fee(coins: &[Coin]) -> u64 {
    let total = total(coins).to_sat();
    (total / 10).max(size(coins) * HIGH_FEE_RATE).min(MAX_FEE).min(total.saturating_sub(DUST))
}

/// The BIP 143 hash of each input, for `SIGHASH_ALL`.
fn sighashes(psbt: &Psbt) -> Result<Vec<[u8; 32]>, String> {
    let mut cache = SighashCache::new(&psbt.unsigned_tx);
    let hash = |(index, input): (usize, &bitcoin::psbt::Input)| {
        let script = input.witness_script.as_ref()?;
        let value = input.witness_utxo.as_ref()?.value;
        let hash = cache.p2wsh_signature_hash(index, script, value, EcdsaSighashType::All).ok()?;
        Some(*hash.as_ref())
    };
    let hashes: Option<_> = psbt.inputs.iter().enumerate().map(hash).collect();
    hashes.ok_or_else(|| "an input lacks its witness script or the output it spends".to_owned())
}

/// The transaction to send: a claim if `secret` is given, and otherwise a refund. `signatures` are
/// as for [`check_signatures`].
pub(crate) fn finalize(
    psbt_base64: &str,
    signatures: &[String],
    secret: Option<[u8; 32]>,
) -> Result<Transaction, String> {
    let psbt = Psbt::from_str(psbt_base64).map_err(|_| "the PSBT cannot be read")?;
    let branch = if secret.is_some() { Branch::Claim } else { Branch::Refund };
    let signatures = check_signatures(&psbt, signatures, branch)?;
    let mut transaction = psbt.unsigned_tx;
    for ((input, details), signature) in
        transaction.input.iter_mut().zip(psbt.inputs).zip(signatures)
    {
        let signature = signature.to_vec();
        let script = details.witness_script.unwrap_or_default();
        input.witness = match &secret {
            Some(secret) => {
                Witness::from_slice(&[&signature, &secret[..], &[1], script.as_bytes()])
            }
            None => Witness::from_slice(&[&signature, &[][..], script.as_bytes()]),
        };
    }
    Ok(transaction)
}

/// Checks each signature against the key of `branch` in its input's script. They are in hex, one
/// for each input, as 64 bytes or in DER.
pub(crate) fn check_signatures(
    psbt: &Psbt,
    signatures: &[String],
    branch: Branch,
) -> Result<Vec<Signature>, String> {
    if psbt.inputs.is_empty() || signatures.len() != psbt.inputs.len() {
        return Err(format!("the PSBT needs {} signatures", psbt.inputs.len()));
    }
    let curve = Secp256k1::verification_only();
    let mut checked = Vec::new();
    for ((input, hash), signature) in psbt.inputs.iter().zip(sighashes(psbt)?).zip(signatures) {
        let mut keys = input.witness_script.iter().flat_map(|script| script_keys(script));
        let key = keys.nth(usize::from(branch == Branch::Refund));
        let key = key.ok_or("an input does not spend an escrow")?;
        let signature = read_signature(signature).ok_or("a signature cannot be read")?;
        curve
            .verify_ecdsa(&Message::from_digest(hash), &signature, &key)
            .map_err(|_| format!("a signature is not one of its sighash by the key {key}"))?;
        checked.push(Signature::sighash_all(signature));
    }
    Ok(checked)
}

/// The keys in an escrow's script: the receiver's, and then the sender's.
fn script_keys(script: &Script) -> impl Iterator<Item = PublicKey> {
    let pushes = script.instructions().flatten();
    pushes.filter_map(|push| PublicKey::from_slice(push.push_bytes()?.as_bytes()).ok())
}

fn read_signature(text: &str) -> Option<secp256k1::ecdsa::Signature> {
    let bytes = hex::decode(text.strip_prefix("0x").unwrap_or(text)).ok()?;
    let mut signature = secp256k1::ecdsa::Signature::from_compact(&bytes)
        .or_else(|_| secp256k1::ecdsa::Signature::from_der(&bytes))
        .or_else(|_| Signature::from_slice(&bytes).map(|with_type| with_type.signature))
        .ok()?;
    // Nodes relay only the lower of a signature's two forms.
    signature.normalize_s();
    Some(signature)
}

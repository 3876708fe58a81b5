//! An escrow on Bitcoin: a P2WSH script, and the payment that funds it.

use bitcoin::absolute::LockTime;
use bitcoin::opcodes::all::{
    OP_CHECKSIG, OP_CLTV, OP_DROP, OP_ELSE, OP_ENDIF, OP_EQUALVERIFY, OP_IF, OP_SHA256, OP_SIZE,
};
use bitcoin::script::Builder;
use bitcoin::{
    Address, Amount, CompressedPublicKey, Network, OutPoint, Psbt, ScriptBuf, Transaction,
};

use super::material::{BitcoinPayment, Material, wrong_kind};
use super::{Differences, address};
use crate::model::safety::SMALLEST_BITCOIN_LEG;
use crate::model::swap::Step;

/// The least that a leg may hold. The venue does not count an escrow with less.
pub(crate) const SMALLEST_LEG: Amount = Amount::from_sat(SMALLEST_BITCOIN_LEG);
/// The venue waives a fee under this, which could not be sent.
const SMALLEST_FEE: Amount = Amount::from_sat(546);

/// One of the two ways to spend an escrow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Branch {
    /// By the receiver, with the secret.
    Claim,
    /// By the sender, after the timelock.
    Refund,
}

impl Branch {
    pub(crate) fn step(self) -> Step {
        match self {
            Self::Claim => Step::Claim,
            Self::Refund => Step::Refund,
        }
    }
}

/// An output that pays an escrow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Coin {
    pub(crate) outpoint: OutPoint,
    pub(crate) value: Amount,
}

/// What `coins` hold together.
pub(crate) fn total(coins: &[Coin]) -> Amount {
    Amount::from_sat(coins.iter().fold(0, |sum: u64, coin| sum.saturating_add(coin.value.to_sat())))
}

/// The terms of one leg on Bitcoin. All but the amount fix the escrow's address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BitcoinEscrow {
    pub(crate) network: Network,
    pub(crate) hashlock: [u8; 32],
    /// The key that claims: the leg's payout address.
    pub(crate) receiver: CompressedPublicKey,
    /// The key that refunds: the leg's refund address.
    pub(crate) sender: CompressedPublicKey,
    /// A time, and not a height.
    pub(crate) timelock: LockTime,
    pub(crate) amount: Amount,
}

impl BitcoinEscrow {
    /// The escrow that the first input of a PSBT spends, with no amount. `None` if its script is
    /// not an escrow's.
    pub(crate) fn spent_by(psbt_base64: &str, network: Network) -> Option<Self> {
        let script = psbt_base64.parse::<Psbt>().ok()?.inputs.into_iter().next()?.witness_script?;
        let instructions: Vec<_> = script.instructions().flatten().collect();
        let pushes = instructions.iter().filter_map(|it| Some(it.push_bytes()?.as_bytes()));
        let [_, hashlock, receiver, timelock, sender] = pushes.collect::<Vec<_>>()[..] else {
            return None;
        };
        let escrow = Self {
            network,
            hashlock: hashlock.try_into().ok()?,
            receiver: CompressedPublicKey::from_slice(receiver).ok()?,
            sender: CompressedPublicKey::from_slice(sender).ok()?,
            timelock: LockTime::from_consensus(u32::from_le_bytes(*timelock.first_chunk()?)),
            amount: Amount::ZERO,
        };
        (escrow.script() == script).then_some(escrow)
    }

    /// The witness script.
    pub(crate) fn script(&self) -> ScriptBuf {
        Builder::new()
            .push_opcode(OP_IF)
            .push_opcode(OP_SIZE)
            .push_int(32)
            .push_opcode(OP_EQUALVERIFY)
            .push_opcode(OP_SHA256)
            .push_slice(self.hashlock)
            .push_opcode(OP_EQUALVERIFY)
            .push_slice(self.receiver.to_bytes())
            .push_opcode(OP_CHECKSIG)
            .push_opcode(OP_ELSE)
            .push_lock_time(self.timelock)
            .push_opcode(OP_CLTV)
            .push_opcode(OP_DROP)
            .push_slice(self.sender.to_bytes())
            .push_opcode(OP_CHECKSIG)
            .push_opcode(OP_ENDIF)
            .into_script()
    }

    pub(crate) fn address(&self) -> Address {
        Address::p2wsh(&self.script(), self.network)
    }

    /// The key that signs on `branch`.
    pub(crate) fn key(&self, branch: Branch) -> CompressedPublicKey {
        match branch {
            Branch::Claim => self.receiver,
            Branch::Refund => self.sender,
        }
    }

    /// The wallet address of the key that signs on `branch`.
    pub(crate) fn wallet(&self, branch: Branch) -> Address {
        Address::p2wpkh(&self.key(branch), self.network)
    }

    /// The outputs of `transaction` that pay the escrow.
    pub(crate) fn coins_in(&self, transaction: &Transaction) -> Vec<Coin> {
        let script = self.address().script_pubkey();
        let txid = transaction.compute_txid();
        let outputs = (0..).zip(&transaction.output);
        outputs
            .filter(|(_, output)| output.script_pubkey == script)
            .map(|(vout, output)| Coin { outpoint: OutPoint { txid, vout }, value: output.value })
            .collect()
    }

    /// The payment that fills the escrow, which has `held` already. The venue's `fee` goes to
    /// `treasury` with the first payment alone.
    pub(crate) fn payment(&self, held: Amount, fee: Amount, treasury: &Address) -> Payment {
        let is_top_up = held > Amount::ZERO;
        Payment {
            network: self.network,
            escrow: self.address(),
            amount: self.amount.checked_sub(held).unwrap_or(Amount::ZERO),
            fee: (fee >= SMALLEST_FEE && !is_top_up).then(|| (treasury.clone(), fee)),
            is_top_up,
        }
    }
}

/// The outputs that a wallet must pay, in one transaction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Payment {
    network: Network,
    pub(crate) escrow: Address,
    pub(crate) amount: Amount,
    /// The treasury, and the venue's fee.
    pub(crate) fee: Option<(Address, Amount)>,
    is_top_up: bool,
}

impl Payment {
    pub(crate) fn material(&self) -> Material {
        Material::Payment(BitcoinPayment {
            pay_to: self.escrow.to_string(),
            amount_sats: self.amount.to_sat().to_string(),
            fee_pay_to: self.fee.as_ref().map(|(treasury, _)| treasury.to_string()),
            fee_amount_sats: self.fee.as_ref().map(|(_, fee)| fee.to_sat().to_string()),
            top_up: self.is_top_up,
        })
    }

    /// Checks that `given` asks for this payment, and nothing more.
    pub(crate) fn check(&self, given: &Material) -> Result<(), Vec<String>> {
        let Material::Payment(given) = given else { return Err(wrong_kind("btc-payment")) };
        let read = |text: &str| address::bitcoin(text, self.network).ok();
        let mut differences = Differences::default();
        differences.compare_read("its escrow address", read(&given.pay_to), self.escrow.clone());
        let amount = given.amount_sats.parse().ok();
        differences.compare_read("its amount in satoshis", amount, self.amount.to_sat());
        let fee = given.fee_amount_sats.as_deref().unwrap_or("0").parse().ok();
        let due = self.fee.as_ref().map_or(0, |(_, fee)| fee.to_sat());
        differences.compare_read("its fee in satoshis", fee, due);
        if let Some((treasury, _)) = &self.fee {
            let payee = given.fee_pay_to.as_deref().and_then(read);
            differences.compare_read("its fee's address", payee, treasury.clone());
        }
        differences.compare("its topUp", given.top_up, self.is_top_up);
        differences.into_result()
    }

    /// Checks that a wallet's `transaction` makes this payment. Its other outputs are the wallet's
    /// own business.
    pub(crate) fn check_signed(&self, transaction: &Transaction) -> Result<(), Vec<String>> {
        let mut differences = Differences::default();
        let paid = paid_to(transaction, &self.escrow);
        differences.compare("its payment to the escrow", paid, self.amount);
        if let Some((treasury, fee)) = &self.fee {
            let subject = format!("its payment of Hashlock's fee to {treasury}");
            differences.compare(&subject, paid_to(transaction, treasury), *fee);
        }
        differences.into_result()
    }
}

/// What the outputs of `transaction` pay to `address`.
pub(crate) fn paid_to(transaction: &Transaction, address: &Address) -> Amount {
    let outputs = transaction.output.iter();
    let paying = outputs.filter(|output| address.matches_script_pubkey(&output.script_pubkey));
    Amount::from_sat(paying.fold(0, |sum: u64, output| sum.saturating_add(output.value.to_sat())))
}

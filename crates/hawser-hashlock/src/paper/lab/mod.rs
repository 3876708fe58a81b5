//! Bitcoin legs that run on a lab network's chain.
//!
//! Nothing runs in the background. Before and after each request, paper reads the escrows that are
//! in use, and sends what the traders want to send.

mod client;
mod legs;

use bitcoin::absolute::LockTime;
use bitcoin::secp256k1::{Message, Secp256k1};
use bitcoin::sighash::SighashCache;
use bitcoin::transaction::Version;
use bitcoin::{
    Address, Amount, EcdsaSighashType, KnownHrp, OutPoint, Sequence, Transaction, TxIn, TxOut,
    Txid, Witness, ecdsa,
};
pub(super) use client::LabChain;
pub(crate) use client::LabTools;
use hawser_core::ToolError;
use legs::{Job, UsersJob};
use serde_json::{Value, json};

use super::Paper;
use super::broadcast::{PAYMENT_SIZE, Sent};
use super::error::MarketError;
use super::market::StoredReply;
use super::routes::parse;
use super::wallets::{USER, bitcoin_key};
use crate::Result;
use crate::escrow::bitcoin::Payment;

const BLOCK_SECONDS: i64 = 600;
/// So many blocks bring the median time past, which ends a timelock, up to their own time.
const MEDIAN_BLOCKS: u32 = 12;
/// In a long step of the clock, so many blocks are mined at its start and at its end.
const EDGE_BLOCKS: i64 = 6;
/// A swap has two legs, and a trader takes at most two steps in a row.
const MAX_ROUNDS: usize = 4;
/// The two clocks are read at different moments, so they count as equal within this.
const CLOCK_SLACK_SECONDS: i64 = 2;

/// Paper's use of the lab for one request. Only one process has it at a time, so that a trader
/// never pays twice.
pub(super) struct OnLab<'a> {
    pub(super) paper: &'a Paper,
    pub(super) chain: LabChain,
    pub(super) _lock: std::fs::File,
}

impl OnLab<'_> {
    /// Brings the market up to the chain, and has the traders act on it.
    pub(super) async fn follow(&self) -> Result<()> {
        for _ in 0..MAX_ROUNDS {
            if !self.read_escrows().await? {
                break;
            }
            let mut has_sent = false;
            for job in self.paper.update(|market| market.lab_jobs()).await? {
                // A refund is refused until the median time has passed, and is tried again later.
                match self.run(job).await {
                    Ok(_) => has_sent = true,
                    Err(error) => tracing::debug!("a paper trader's transaction failed: {error}"),
                }
            }
            if !has_sent {
                break;
            }
        }
        Ok(())
    }

    /// Records what the chain shows of each escrow in use, and says whether there is any.
    async fn read_escrows(&self) -> Result<bool> {
        let tip = self.chain.tip().await?;
        let fee_rate = self.chain.fee_rate().await?;
        let followed = self.paper.update(move |it| it.start_following(tip, fee_rate)).await?;
        let is_any = !followed.is_empty();
        for escrow in followed {
            let mut history = self.chain.history(&escrow.address).await?;
            let is_waiting = history.iter().any(|seen| seen.height.is_none());
            if is_waiting && !self.paper.options.confirmations {
                self.chain.mine(1).await?;
                history = self.chain.history(&escrow.address).await?;
            }
            let height = self.chain.tip().await?.height;
            self.paper.update(move |market| market.observe(&escrow, &history, height)).await?;
        }
        Ok(is_any)
    }

    /// Answers `POST /tx/broadcast`, unless it is for a simulated chain.
    pub(super) async fn broadcast(&self, body: &Value) -> Result<Option<StoredReply>> {
        let body = body.clone();
        let planned = self.paper.update(move |market| {
            match parse(&body).and_then(|body| market.users_job(&body)) {
                Err(MarketError::Refused { status, reason }) => {
                    Ok(Err(StoredReply::refusal(status, &reason)))
                }
                outcome => outcome.map(Ok),
            }
        });
        Ok(match planned.await? {
            Ok(Some(UsersJob { job, network_fee })) => {
                let txid = self.run(job).await?.to_string();
                Some(StoredReply { status: 200, body: json!(Sent { txid, network_fee }) })
            }
            Ok(None) => None,
            Err(refusal) => Some(refusal),
        })
    }

    async fn run(&self, job: Job) -> Result<Txid> {
        let transaction = match job {
            Job::Pay(payment, fee_rate) => self.sign_payment(&payment, fee_rate).await?,
            Job::Send(transaction) => transaction,
        };
        match self.chain.broadcast(&transaction).await {
            // No blocks come with time here, so the median time may be behind a passed timelock.
            Err(_) if !self.paper.options.confirmations && has_timelock(&transaction) => {
                self.chain.mine(MEDIAN_BLOCKS).await?;
                self.chain.broadcast(&transaction).await
            }
            outcome => outcome,
        }
    }

    /// Makes a payment with all its outputs in one transaction, as the venue requires. The lab's
    /// wallet pays one address at a time, so the coins pass through paper's key.
    async fn sign_payment(&self, payment: &Payment, fee_rate: u64) -> Result<Transaction> {
        let fault = |cause: &dyn std::fmt::Display| ToolError::internal(cause.to_string());
        let (secret, key) = bitcoin_key(USER).map_err(|cause| fault(&cause))?;
        let wallet = Address::p2wpkh(&key, KnownHrp::Regtest);
        let outputs =
            [(payment.escrow.clone(), payment.amount)].into_iter().chain(payment.fee.clone());
        let output: Vec<_> =
            outputs.map(|(to, value)| TxOut { value, script_pubkey: to.script_pubkey() }).collect();
        let miners_fee = PAYMENT_SIZE.saturating_mul(fee_rate);
        let value = output.iter().fold(miners_fee, |sum, it| sum.saturating_add(it.value.to_sat()));
        let coin = TxOut { value: Amount::from_sat(value), script_pubkey: wallet.script_pubkey() };
        let supply = self.chain.pay(&wallet, coin.value).await?;
        let vout = (0..).zip(&supply.output).find(|(_, output)| **output == coin);
        let (vout, _) = vout.ok_or_else(|| fault(&"The lab's wallet paid another amount."))?;
        let mut transaction = Transaction {
            version: Version::TWO,
            lock_time: LockTime::ZERO,
            input: vec![TxIn {
                previous_output: OutPoint::new(supply.compute_txid(), vout),
                sequence: Sequence::ENABLE_RBF_NO_LOCKTIME,
                ..TxIn::default()
            }],
            output,
        };
        let sighash = SighashCache::new(&transaction)
            .p2wpkh_signature_hash(0, &coin.script_pubkey, coin.value, EcdsaSighashType::All)
            .map_err(|cause| fault(&cause))?;
        let signature = Secp256k1::signing_only().sign_ecdsa(&Message::from(sighash), &secret);
        transaction.input[0].witness =
            Witness::p2wpkh(&ecdsa::Signature::sighash_all(signature), &key.0);
        Ok(transaction)
    }

    /// Moves both clocks, mines the blocks of that time, and follows the chain as it goes.
    pub(super) async fn advance(&self, seconds: i64) -> Result<()> {
        let steps = if self.paper.options.confirmations {
            block_steps(self.paper.now().await?.as_second(), seconds)
        } else {
            vec![(seconds, 1)]
        };
        for (seconds, blocks) in steps.into_iter().filter(|(seconds, _)| *seconds > 0) {
            self.move_clocks(seconds).await?;
            if blocks > 0 {
                self.chain.mine(blocks).await?;
            }
            self.follow().await?;
        }
        Ok(())
    }

    /// Moves both clocks by `seconds`, and then the one that is behind up to the other.
    async fn move_clocks(&self, seconds: i64) -> Result<()> {
        // The lab goes first, since it may refuse.
        let lab_time = self.chain.advance(seconds).await?;
        let moved = self.paper.update(move |market| {
            let lag = lab_time - market.after(seconds).as_second();
            market.advance(if lag > CLOCK_SLACK_SECONDS { seconds + lag } else { seconds })?;
            Ok(market.now.as_second() - lab_time)
        });
        match moved.await? {
            lead if lead > CLOCK_SLACK_SECONDS => self.chain.advance(lead).await.map(drop),
            _ => Ok(()),
        }
    }
}

fn has_timelock(transaction: &Transaction) -> bool {
    transaction.lock_time.is_block_time()
}

/// Divides the `seconds` after `now` into steps, each with the number of blocks at its end. A block
/// comes at every tenth minute of the clock. Those in the middle of a long step change nothing, and
/// are left out.
fn block_steps(now: i64, seconds: i64) -> Vec<(i64, u32)> {
    let end = now + seconds;
    let first = now / BLOCK_SECONDS + 1;
    let last = end / BLOCK_SECONDS;
    let early = first..=last.min(first + EDGE_BLOCKS - 1);
    let late = (first + EDGE_BLOCKS).max(last - EDGE_BLOCKS + 1)..=last;
    let stops = early.chain(late).map(|block| (block * BLOCK_SECONDS, 1)).chain([(end, 0)]);
    let mut time = now;
    stops.map(|(stop, blocks)| (stop - std::mem::replace(&mut time, stop), blocks)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_add_up_and_have_a_block_for_each_ten_minutes() {
        assert_eq!(block_steps(6_100, 400), [(400, 0)]);
        assert_eq!(block_steps(6_100, 1_200), [(500, 1), (600, 1), (100, 0)]);
        let day = block_steps(6_000, 86_400);
        assert_eq!(day.iter().map(|step| step.0).sum::<i64>(), 86_400);
        assert_eq!(day.iter().map(|step| step.1).sum::<u32>(), 12);
    }
}

//! Ties a signed transaction to the swap that it funds, so that no second payment follows it.

use bitcoin::Transaction;
use hawser_core::ToolError;

use super::WriteSession;
use crate::Result;
use crate::escrow::bitcoin::{BitcoinEscrow, Payment};
use crate::escrow::evm::EvmEscrow;
use crate::escrow::pins::{BitcoinPins, Pins};
use crate::escrow::signed::Signed;
use crate::model::funding::Funding;
use crate::model::remembered::{Remembered, SentFunding};
use crate::model::swap::{LegName, LockState, Swap};

/// A funding that has been noted before it is sent.
pub(crate) struct NotedFunding {
    swap: String,
    leg: LegName,
    /// What was noted before it.
    replaced: Option<SentFunding>,
}

impl WriteSession {
    /// Notes `transaction` on each swap that it funds. It refuses a Bitcoin payment that differs
    /// from the one that was built, or that would be a second one.
    pub(crate) async fn note_sent_funding(
        &self,
        transaction: &Signed,
    ) -> Result<Vec<NotedFunding>> {
        let at = self.now().await?;
        let mut noted = Vec::new();
        for record in self.open_records().await {
            let swap = record.to_swap();
            let mut sent = SentFunding::new(at, transaction.id());
            let is_funding = match (self.pins(&swap.mine), transaction) {
                (Some(Pins::Evm(pins)), Signed::Evm { chain_id, raw }) => {
                    let escrow = EvmEscrow::of(&swap, &swap.mine, &pins);
                    *chain_id == pins.chain_id
                        && escrow.is_ok_and(|escrow| escrow.is_created_by(raw))
                }
                (Some(Pins::Bitcoin(pins)), Signed::Bitcoin(payment)) => {
                    read_payment(&record, &pins, payment, &mut sent)?
                }
                _ => false,
            };
            if is_funding {
                let leg = record.own_leg();
                self.change_record(&swap.id, leg, |record| note(record, sent)).await?;
                noted.push(NotedFunding { swap: swap.id, leg, replaced: record.sent });
            }
        }
        Ok(noted)
    }

    /// Notes a funding that the wallet has sent by itself. The swap's record has it too, since the
    /// journal's notes cannot be found while the venue is down.
    pub(crate) async fn note_reported_funding(&self, swap: &Swap, transaction: &str) -> Result<()> {
        let at = self.now().await?;
        self.note_funding(&swap.id, Funding::sent(at, transaction)).await?;
        let reported = SentFunding::new(at, transaction.to_owned());
        let keep_first = |record: &mut Remembered| {
            record.sent.get_or_insert(reported);
            Ok(())
        };
        self.change_record(&swap.id, swap.mine.name, keep_first).await
    }

    /// Takes back the notes of a transaction that was refused.
    pub(crate) async fn unnote_sent_funding(&self, noted: Vec<NotedFunding>) -> Result<()> {
        for NotedFunding { swap, leg, replaced } in noted {
            let restore = |record: &mut Remembered| {
                record.sent = replaced;
                Ok(())
            };
            self.change_record(&swap, leg, restore).await?;
        }
        Ok(())
    }
}

/// Whether `payment` pays the user's escrow. If so it is checked, and described in `sent`.
fn read_payment(
    record: &Remembered,
    pins: &BitcoinPins,
    payment: &Transaction,
    sent: &mut SentFunding,
) -> Result<bool> {
    let swap = record.to_swap();
    let escrow = BitcoinEscrow::of(&swap, &swap.mine, pins);
    let due = Payment::of(&swap, record.held_at_build.into(), pins);
    let (Ok(escrow), Ok(due)) = (escrow, due) else { return Ok(false) };
    sent.outputs = escrow.coins_in(payment).into_iter().map(Into::into).collect();
    sent.inputs = payment.input.iter().map(|input| input.previous_output.to_string()).collect();
    let is_on_record = swap.mine.outputs.iter().any(|output| output.txid == sent.transaction)
        || record.sent.as_ref().is_some_and(|earlier| earlier.transaction == sent.transaction);
    if sent.outputs.is_empty() || is_on_record {
        return Ok(false);
    } else if swap.mine.lock == LockState::Funded {
        return Err(second_payment(&swap.id));
    }
    due.check_signed(payment).map_err(|problems| {
        let problems = problems.join("; ");
        ToolError::validation(format!(
            "This is not the payment that build_fund gave for swap {}: {problems}. Nothing was sent.",
            swap.id
        ))
    })?;
    Ok(true)
}

/// Notes `sent`, unless an earlier Bitcoin payment could confirm beside it.
fn note(record: &mut Remembered, sent: SentFunding) -> Result<()> {
    let could_both_confirm = |earlier: &SentFunding| {
        !earlier.inputs.is_empty()
            && sent.inputs.iter().all(|input| !earlier.inputs.contains(input))
    };
    if record.sent.as_ref().is_some_and(could_both_confirm) {
        return Err(second_payment(&record.id));
    }
    record.sent = Some(sent);
    Ok(())
}

fn second_payment(swap: &str) -> ToolError {
    ToolError::invalid_state(format!(
        "This would be a second payment to the escrow of swap {swap}. Nothing was sent."
    ))
    .hint("To hurry a payment, replace it (RBF) with one that spends the same coins.")
}

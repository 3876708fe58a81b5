//! Paying an invoice from any node.

use std::convert::Infallible;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hawser_core::{Call, ToolError};
use hawser_regtest::{Decoded, Network, Payment, PaymentStatus};
use serde_json::{Value, json};

use super::{Fleet, unfinished};
use crate::daemons::Poller;
use hawser_nodes::node::{self, CheckedInvoice, Hop, PaymentTarget};

/// Short, since a payment that is being held keeps its channels busy for longer.
const SETTLING_SECONDS: u64 = 2;
const PART_TICK: Duration = Duration::from_secs(2);

impl Fleet {
    pub(crate) async fn decode(&self, invoice: &str) -> Result<Decoded, ToolError> {
        let text = invoice.to_owned();
        self.on_engine(move |engine| engine.decode(&text)).await
    }

    /// Checks a BOLT 11 invoice before any daemon sees it. `sats` is for one that has no amount.
    pub(crate) async fn bill(
        &self,
        invoice: &str,
        sats: Option<u64>,
    ) -> Result<CheckedInvoice, ToolError> {
        let Decoded { chain, amount_msat, payment_hash, destination, .. } =
            self.decode(invoice).await?;
        let refuse = |cause: String| Err(ToolError::validation(cause));
        let (Some(payment_hash), Some(destination)) = (payment_hash, destination) else {
            return refuse("Only an ldk node can pay an offer, and only that of another.".into());
        };
        let given = sats.map(|sats| sats.saturating_mul(1000));
        let (is_open, amount_msat) = match (amount_msat, given) {
            _ if chain != "regtest" => {
                return refuse(format!("The invoice is for {chain}, and the lab is regtest."));
            }
            (Some(asked), Some(given)) if asked != given => {
                return refuse(format!(
                    "The invoice is for {asked} msat, not {given}. Give an amount only when it \
                     has none."
                ));
            }
            (Some(asked), _) => (false, asked),
            (None, Some(given)) => (true, given),
            (None, None) => return refuse("The invoice has no amount, so give one.".into()),
        };
        let text = invoice.trim().to_ascii_lowercase();
        let text = text.trim_start_matches("lightning:").trim_start_matches('/').to_owned();
        Ok(CheckedInvoice { text, payment_hash, destination, amount_msat, is_open })
    }

    pub(crate) async fn pay(
        &self,
        from: &str,
        bill: &CheckedInvoice,
    ) -> Result<Payment, ToolError> {
        let payer = self.lightning(from)?;
        let target = PaymentTarget::Invoice(bill.clone());
        let paying = async {
            tokio::select! {
                biased;
                receipt = payer.pay(&target, &[]) => receipt,
                () = self.await_hold(&bill.payment_hash) => Ok(node::Payment::of_invoice(bill, node::PaymentStatus::Pending)),
                never = self.age_parts(&bill.destination) => match never {},
            }
        };
        self.see_paid(from, bill, paying).await
    }

    /// Runs `paying` if the bill is still open, and enters what a daemon paid in the ledger.
    pub(crate) async fn see_paid(
        &self,
        from: &str,
        bill: &CheckedInvoice,
        paying: impl Future<Output = Result<node::Payment, ToolError>>,
    ) -> Result<Payment, ToolError> {
        let (names, text) = (self.names_by_key().await?, bill.text.clone());
        let name_of = |key: &String| names.get(key).unwrap_or(key).clone();
        if name_of(&bill.destination) == from {
            return Err(ToolError::validation(format!("The invoice is {from}'s own.")));
        }
        self.on_engine(move |engine| engine.check_invoice(&text)).await?;
        let paid = paying.await?;
        if let Some(failure) = paid.failure() {
            let reason = match failure.kind {
                node::FailureKind::NoRoute => "no_route",
                node::FailureKind::NotEnoughOutbound => "insufficient_balance",
                node::FailureKind::RefusedByPayee => "incorrect_payment_details",
                node::FailureKind::TurnedBack => "error",
            };
            return Err(ToolError::invalid_state(format!(
                "{from} could not pay: {}.",
                failure.cause
            ))
            .hint("Nothing was paid. list_channels shows what each node can pass on.")
            .detail("reason", reason));
        }
        let preimage = paid.preimage();
        let hop = |hop: &Hop| {
            json!({
                "node": name_of(&hop.node),
                "point": hop.channel_point.as_deref().unwrap_or_default(),
                "amount_msat": hop.amount_msat.unwrap_or_default(),
                "fee_msat": hop.fee_msat.unwrap_or_default(),
            })
        };
        // The library's records can be made only by reading them.
        let payment = serde_json::from_value(json!({
            "status": if preimage.is_some() { PaymentStatus::Succeeded } else { PaymentStatus::Pending },
            "payment_hash": bill.payment_hash,
            "preimage": preimage,
            "payer": from,
            "payee": name_of(&bill.destination),
            "source": names.iter().find(|(_, name)| *name == from).map_or("", |(key, _)| key),
            "destination": bill.destination,
            "amount_msat": bill.amount_msat,
            "fee_msat": paid.fee_msat,
            "parts": paid.route.iter().map(|part| part.iter().map(hop).collect::<Value>()).collect::<Value>(),
            "sent_at": SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
        }));
        let payment: Payment = payment.map_err(|cause| ToolError::internal(cause.to_string()))?;
        if payment.status == PaymentStatus::Succeeded {
            if self.spec().find(None, from)?.is_daemon() {
                let entry = payment.clone();
                let entered = self.on_engine(|engine| {
                    engine.record_outside_payment(entry);
                    Ok(())
                });
                entered.await.map_err(unfinished("The invoice was paid"))?;
            }
            self.await_balances().await;
        }
        Ok(payment)
    }

    async fn on_engine<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Network) -> Result<T, hawser_regtest::Error> + Send + 'static,
    ) -> Result<T, ToolError> {
        let network = self.network.clone();
        network.transact(Call::default(), |txn| Ok(work(&mut txn.state.engine)?)).await
    }

    /// An ldk node has no clock, and would keep for ever the parts of a payment that falls short.
    async fn age_parts(&self, payee: &str) -> Infallible {
        tokio::time::sleep(PART_TICK).await;
        loop {
            tokio::time::sleep(PART_TICK).await;
            let payee = payee.to_owned();
            let aged = self.on_engine(move |engine| {
                engine.age_parts(&payee);
                Ok(())
            });
            aged.await.ok();
        }
    }

    /// Resolves if an ldk node comes to hold this payment, of which its payer hears nothing.
    async fn await_hold(&self, payment_hash: &str) {
        let is_holding = || {
            let hash = payment_hash.to_owned();
            self.on_engine(move |engine| Ok(engine.is_holding(&hash)))
        };
        // One that is held already is another payment, and this one will be refused.
        let (was_held, poller) = (is_holding().await == Ok(true), Poller::default());
        while !was_held && poller.tick().await {
            if is_holding().await == Ok(true) {
                return;
            }
        }
        std::future::pending().await
    }

    /// A payer has its preimage before the channels on the way have signed their new balances.
    pub(crate) async fn await_balances(&self) {
        let poller = Poller::seconds(SETTLING_SECONDS);
        let daemons = self.running_lightning().filter(|node| node.is_daemon());
        let drivers: Vec<_> = daemons.filter_map(|node| self.driver(node).ok()).collect();
        for driver in drivers {
            while driver.channels().await.is_ok_and(|all| all.iter().any(|it| it.pending_sats > 0))
                && poller.tick().await
            {}
        }
    }
}

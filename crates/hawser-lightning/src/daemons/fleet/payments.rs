//! Paying an invoice from any node.

use hawser_core::{Call, ToolError};
use hawser_regtest::Decoded;

use super::Fleet;
use crate::daemons::Patience;
use crate::daemons::drivers::{Bill, Receipt};

/// Short, since a payment that is being held keeps its channels busy for longer.
const SETTLING_SECONDS: u64 = 2;

impl Fleet {
    pub(crate) async fn decode(&self, invoice: &str) -> Result<Decoded, ToolError> {
        let text = invoice.to_owned();
        let network = self.network.clone();
        network.transact(Call::default(), move |turn| Ok(turn.state.engine.decode(&text)?)).await
    }

    /// Checks a BOLT 11 invoice before any daemon sees it. `sats` is for one that has no amount.
    pub(crate) async fn bill(&self, invoice: &str, sats: Option<u64>) -> Result<Bill, ToolError> {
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
        Ok(Bill { text, payment_hash, destination, amount_msat, is_open })
    }

    /// The receipt has nodes by name where they have one.
    pub(crate) async fn pay(&self, from: &str, bill: &Bill) -> Result<Receipt, ToolError> {
        let names = self.names_by_key().await?;
        let payer = self.lightning(from)?;
        if names.get(&bill.destination).is_some_and(|payee| payee == from) {
            return Err(ToolError::validation(format!("The invoice is {from}'s own.")));
        }
        let mut receipt = tokio::select! {
            biased;
            receipt = payer.pay(bill) => receipt?,
            () = self.await_hold(&bill.payment_hash) => Receipt::default(),
        };
        for hop in receipt.parts.iter_mut().flatten() {
            names.get(&hop.node).inspect(|name| hop.node.clone_from(name));
        }
        if receipt.preimage.is_some() {
            self.await_balances().await;
        }
        Ok(receipt)
    }

    /// Resolves if an ldk node comes to hold this payment, of which its payer hears nothing.
    async fn await_hold(&self, payment_hash: &str) {
        let is_holding = || {
            let (network, hash) = (self.network.clone(), payment_hash.to_owned());
            network.transact(Call::default(), move |turn| Ok(turn.state.engine.is_holding(&hash)))
        };
        // One that is held already is another payment, and this one will be refused.
        let (was_held, patience) = (is_holding().await == Ok(true), Patience::default());
        while !was_held && patience.lasts().await {
            if is_holding().await == Ok(true) {
                return;
            }
        }
        std::future::pending().await
    }

    /// A payer has its preimage before the channels on the way have signed their new balances.
    pub(crate) async fn await_balances(&self) {
        let patience = Patience::seconds(SETTLING_SECONDS);
        let daemons = self.running_lightning().filter(|node| node.is_daemon());
        let drivers: Vec<_> = daemons.filter_map(|node| self.driver(node).ok()).collect();
        for driver in drivers {
            while driver.channels().await.is_ok_and(|all| all.iter().any(|it| it.pending_sats > 0))
                && patience.lasts().await
            {}
        }
    }
}

//! Assets in Lightning channels, which only litd has.

use hawser_core::ToolError;
use hawser_core::http::Method;
use serde::Deserialize;
use serde_json::json;

use super::{ROOT, Tapd};
use crate::drivers::Lnd;
use crate::drivers::lnd::NewInvoice;
use crate::drivers::lnd::payments;
use crate::drivers::lnd::reports::Report;
use crate::drivers::rest::Intent;
use crate::node::{CheckedInvoice, Payment, PaymentOptions};

/// Polar's terms. The push lets the peer meet its reserve, and so send assets back.
const FEERATE: u32 = 50;
const PUSH_SATS: &str = "5000";
const INVOICE_SECONDS: &str = "3600";

#[derive(Deserialize)]
struct Funded {
    txid: String,
    output_index: u32,
}

#[derive(Deserialize)]
struct Invoiced {
    invoice_result: NewInvoice,
}

#[derive(Deserialize)]
struct Paid {
    payment_result: Report,
}

impl Tapd {
    /// Opens a channel with `amount` of an asset to a connected peer, and gives its funding output.
    pub async fn fund_channel(
        &self,
        peer: &str,
        id: &str,
        amount: u64,
    ) -> Result<String, ToolError> {
        let body = json!({
            "peer_pubkey": self.bytes_in(peer)?,
            "asset_id": self.bytes_in(id)?,
            "asset_amount": amount.to_string(),
            "fee_rate_sat_per_vbyte": FEERATE,
            "push_sat": PUSH_SATS,
        });
        let funded: Funded = self.post(Intent::Write, "/channels/fund", body).await?;
        Ok(format!("{}:{}", funded.txid, funded.output_index))
    }

    /// An invoice for `amount` of an asset, at the rate that `peer` quotes.
    pub async fn create_invoice(
        &self,
        peer: &str,
        id: &str,
        amount: u64,
    ) -> Result<String, ToolError> {
        let body = json!({
            "peer_pubkey": self.bytes_in(peer)?,
            "asset_id": self.bytes_in(id)?,
            "asset_amount": amount.to_string(),
            "invoice_request": {"expiry": INVOICE_SECONDS},
        });
        let made: Invoiced = self.post(Intent::Write, "/channels/invoice", body).await?;
        Ok(made.invoice_result.payment_request)
    }

    /// Pays with an asset, at the rate that `peer` quotes. `lnd` is the same litd's.
    pub async fn pay(
        &self,
        lnd: &Lnd,
        peer: &str,
        id: &str,
        invoice: &CheckedInvoice,
    ) -> Result<Payment, ToolError> {
        let body = json!({
            "peer_pubkey": self.bytes_in(peer)?,
            "asset_id": self.bytes_in(id)?,
            "payment_request": payments::invoice_request(invoice, &PaymentOptions::default()),
        });
        let request = self.rest.request(Method::POST, &format!("{ROOT}/channels/send-payment"))?;
        let paid = self.rest.stream::<Paid>(Intent::Write, request.json(&body)).await;
        let report = paid.map(|paid| paid.payment_result);
        payments::outcome(lnd, &invoice.payment_hash, &invoice.destination, report).await
    }
}

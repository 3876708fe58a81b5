//! Writing and reading BOLT 11 invoices.

use std::cmp::Reverse;
use std::time::Duration;

use bitcoin::hashes::{Hash, sha256};
use lightning::ln::channel_state::ChannelDetails;
use lightning::ln::channelmanager::MIN_FINAL_CLTV_EXPIRY_DELTA;
use lightning::sign::{NodeSigner, Recipient};
use lightning_invoice::{
    Bolt11Invoice, Currency, InvoiceBuilder, RouteHint, RouteHintHop, RoutingFees,
};

use crate::{Error, Network, clock};

/// What an invoice's description field holds.
const LONGEST_MEMO_BYTES: usize = 639;
/// An invoice counts tenths of a millisatoshi in 64 bits.
const MOST_SATS: u64 = 18_000_000 * 100_000_000;
const MOST_HINTS: usize = 20;

/// An invoice to create.
#[derive(Clone, Debug)]
pub struct InvoiceRequest {
    sats: Option<u64>,
    memo: String,
    expiry_seconds: u32,
}

impl InvoiceRequest {
    /// An invoice for `sats`, with no memo, that expires in a day.
    pub fn new(sats: u64) -> Self {
        Self { sats: Some(sats), ..Self::any_amount() }
    }

    /// An invoice whose payer chooses the amount.
    pub fn any_amount() -> Self {
        Self { sats: None, memo: String::new(), expiry_seconds: 24 * 60 * 60 }
    }

    /// Sets the description that the payer sees.
    #[must_use]
    pub fn memo(self, memo: &str) -> Self {
        Self { memo: memo.to_owned(), ..self }
    }

    /// Sets how long the invoice can be paid.
    #[must_use]
    pub fn expiry_seconds(self, expiry_seconds: u32) -> Self {
        Self { expiry_seconds, ..self }
    }
}

impl Network {
    /// An invoice of a running node. It names the node's private channels, so payers can use them.
    pub fn create_invoice(&mut self, node: &str, request: InvoiceRequest) -> Result<String, Error> {
        let (_, node) = self.running_node(node)?;
        let amount_msat = request.sats.map(to_msat).transpose()?;
        if request.memo.len() > LONGEST_MEMO_BYTES {
            return Err(Error::InvalidInput(format!(
                "The memo has {} bytes, and an invoice holds {LONGEST_MEMO_BYTES}.",
                request.memo.len()
            )));
        }
        // The node expires invoices by block time, which leaps ahead when an idle chain resumes.
        let last_block_time = self.chain.block(node.height()).map_or(0, |block| block.header.time);
        let lifetime = (clock::timestamp().saturating_sub(last_block_time))
            .saturating_add(request.expiry_seconds);
        let refused = || Error::Refused(format!("{} could not write the invoice.", node.name()));
        let (hash, secret) = (node.manager.create_inbound_payment(amount_msat, lifetime, None))
            .map_err(|()| refused())?;

        let mut builder = InvoiceBuilder::new(Currency::Regtest)
            .description(request.memo)
            .duration_since_epoch(clock::now())
            .expiry_time(Duration::from_secs(request.expiry_seconds.into()))
            .payment_hash(sha256::Hash::from_byte_array(hash.0))
            .payment_secret(secret)
            .basic_mpp()
            .min_final_cltv_expiry_delta(MIN_FINAL_CLTV_EXPIRY_DELTA.into());
        if let Some(amount_msat) = amount_msat {
            builder = builder.amount_milli_satoshis(amount_msat);
        }
        // LDK's own invoices leave private channels out once the node has a public one.
        let mut private = node.manager.list_channels();
        private.retain(|channel| !channel.is_announced);
        private.sort_by_key(|channel| Reverse(channel.inbound_capacity_msat));
        for hint in private.iter().filter_map(route_hint).take(MOST_HINTS) {
            builder = builder.private_route(hint);
        }
        let unsigned = builder.build_raw().map_err(|_| refused())?;
        let signature = node.keys().sign_invoice(&unsigned, Recipient::Node);
        Ok(unsigned.sign(|_| signature).map_err(|()| refused())?.to_string())
    }
}

fn route_hint(channel: &ChannelDetails) -> Option<RouteHint> {
    let policy = channel.counterparty.forwarding_info.as_ref()?;
    Some(RouteHint(vec![RouteHintHop {
        src_node_id: channel.counterparty.node_id,
        short_channel_id: channel.short_channel_id?,
        fees: RoutingFees {
            base_msat: policy.fee_base_msat,
            proportional_millionths: policy.fee_proportional_millionths,
        },
        cltv_expiry_delta: policy.cltv_expiry_delta,
        htlc_minimum_msat: channel.inbound_htlc_minimum_msat,
        htlc_maximum_msat: channel.inbound_htlc_maximum_msat,
    }]))
}

pub(super) fn to_msat(sats: u64) -> Result<u64, Error> {
    if (1..=MOST_SATS).contains(&sats) {
        return Ok(sats * 1000);
    }
    Err(Error::InvalidInput(format!("{sats} sats is not between 1 sat and 18 million BTC.")))
}

/// Reads an invoice as people paste it: in either case, with or without `lightning:`.
pub(super) fn parse(text: &str) -> Result<Bolt11Invoice, Error> {
    let text = text.trim().to_ascii_lowercase();
    let text = text.strip_prefix("lightning:").map_or(&*text, |rest| rest.trim_start_matches('/'));
    let invalid = |cause: &str| Err(Error::InvalidInput(cause.to_owned()));
    let foreign = |chain| {
        invalid(&format!(
            "That is a {chain} invoice. This chain is regtest, whose invoices start with lnbcrt."
        ))
    };
    match text.parse::<Bolt11Invoice>() {
        Ok(invoice) => match invoice.currency() {
            Currency::Regtest => Ok(invoice),
            Currency::Bitcoin => foreign("mainnet"),
            Currency::BitcoinTestnet => foreign("testnet"),
            Currency::Signet => foreign("signet"),
            Currency::Simnet => foreign("simnet"),
        },
        Err(_) if text.starts_with("lno1") => invalid("That is a BOLT 12 offer, not an invoice."),
        Err(_) if text.starts_with("lnurl") => invalid("That is an LNURL, not an invoice."),
        // Old mainnet invoices lack fields that are required today; their chain matters more.
        Err(_) if text.starts_with("lnbc") && !text.starts_with("lnbcrt") => foreign("mainnet"),
        Err(cause) => invalid(&format!("That is not a valid BOLT 11 invoice ({cause}).")),
    }
}

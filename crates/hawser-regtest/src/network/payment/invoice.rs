//! Writing BOLT 11 invoices and BOLT 12 offers.

use std::cmp::Reverse;
use std::time::Duration;

use bitcoin::hashes::{Hash, sha256};
use lightning::ln::channel_state::ChannelDetails;
use lightning::ln::channelmanager::MIN_FINAL_CLTV_EXPIRY_DELTA;
use lightning::sign::{EntropySource, NodeSigner, Recipient};
use lightning::types::payment::{PaymentHash, PaymentPreimage};
use lightning_invoice::{Currency, InvoiceBuilder, RouteHint, RouteHintHop, RoutingFees};

use super::holds::{Hold, bytes_of};
use crate::node::Node;
use crate::{Error, Network};

/// What an invoice's description field holds.
const LONGEST_MEMO_BYTES: usize = 639;
/// The largest amount, since an invoice counts tenths of a millisatoshi in 64 bits.
const MOST_SATS: u64 = 18_000_000 * 100_000_000;
const MOST_HINTS: usize = 20;
/// A hold invoice's final CLTV delta. LDK gives a payment back 39 blocks before its lock ends, so
/// this lets one be held for about 100.
const HOLD_LOCK_BLOCKS: u16 = 144;

/// An invoice or an offer to create.
#[derive(Clone, Debug)]
pub struct InvoiceRequest {
    sats: Option<u64>,
    memo: String,
    expiry_seconds: Option<u32>,
    is_held: bool,
    payment_hash: Option<String>,
}

impl InvoiceRequest {
    /// For `sats`, with no memo.
    pub fn new(sats: u64) -> Self {
        Self { sats: Some(sats), ..Self::any_amount() }
    }

    /// An invoice whose payer chooses the amount.
    pub fn any_amount() -> Self {
        Self {
            sats: None,
            memo: String::new(),
            expiry_seconds: None,
            is_held: false,
            payment_hash: None,
        }
    }

    /// Sets the description that the payer sees.
    #[must_use]
    pub fn memo(self, memo: &str) -> Self {
        Self { memo: memo.to_owned(), ..self }
    }

    /// Sets how long it can be paid. By default that is a day for an invoice, and for ever for an
    /// offer.
    #[must_use]
    pub fn expiry_seconds(self, expiry_seconds: u32) -> Self {
        Self { expiry_seconds: Some(expiry_seconds), ..self }
    }

    /// Makes it a hold invoice: a payment waits for [`Network::settle_invoice`] or
    /// [`Network::cancel_invoice`], and goes back by itself after 100 to 250 blocks.
    #[must_use]
    pub fn hold(self) -> Self {
        Self { is_held: true, ..self }
    }

    /// Makes it a hold invoice for a hash, in hex, whose preimage the payee does not know yet.
    #[must_use]
    pub fn hold_for(self, payment_hash: &str) -> Self {
        Self { payment_hash: Some(payment_hash.to_owned()), ..self.hold() }
    }

    fn checked_amount_msat(&self) -> Result<Option<u64>, Error> {
        if self.memo.len() > LONGEST_MEMO_BYTES {
            return Err(Error::InvalidInput(format!(
                "The memo has {} bytes, and an invoice holds {LONGEST_MEMO_BYTES}.",
                self.memo.len()
            )));
        }
        self.sats.map(to_msat).transpose()
    }
}

impl Network {
    /// An invoice of a running node. It names the node's private channels, so payers can use them.
    pub fn create_invoice(&mut self, node: &str, request: InvoiceRequest) -> Result<String, Error> {
        let slot = self.running_node(node)?.0;
        let amount_msat = request.checked_amount_msat()?;
        let held = request.is_held.then(|| self.start_hold(node, &request)).transpose()?;
        let node = &self.nodes[&slot];
        let expiry = request.expiry_seconds.unwrap_or(24 * 60 * 60);
        // The node expires invoices by block time, which leaps ahead when an idle chain resumes.
        let last_block_time = self.chain.block(node.height()).map_or(0, |block| block.header.time);
        let lifetime =
            self.shared.clock.timestamp().saturating_sub(last_block_time).saturating_add(expiry);
        let refused = |()| Error::Refused(format!("{} could not write the invoice.", node.name()));
        let (hash, secret) = match held {
            Some(hash) => {
                (node.manager.create_inbound_payment_for_hash(hash, amount_msat, lifetime, None))
                    .map(|secret| (hash, secret))
            }
            None => node.manager.create_inbound_payment(amount_msat, lifetime, None),
        }
        .map_err(refused)?;

        let lock_blocks =
            if request.is_held { HOLD_LOCK_BLOCKS } else { MIN_FINAL_CLTV_EXPIRY_DELTA };
        let mut builder = InvoiceBuilder::new(Currency::Regtest)
            .description(request.memo)
            .duration_since_epoch(self.shared.clock.now())
            .expiry_time(Duration::from_secs(expiry.into()))
            .payment_hash(sha256::Hash::from_byte_array(hash.0))
            .payment_secret(secret)
            // Spares each reader of the invoice recovering the key from its signature.
            .payee_pub_key(node.id)
            .basic_mpp()
            .min_final_cltv_expiry_delta(lock_blocks.into());
        if let Some(amount_msat) = amount_msat {
            builder = builder.amount_milli_satoshis(amount_msat);
        }
        let builder = private_hints(node).into_iter().fold(builder, InvoiceBuilder::private_route);
        let unsigned = builder.build_raw().map_err(drop).map_err(refused)?;
        let signature = node.keys().sign_invoice(&unsigned, Recipient::Node);
        Ok(unsigned.sign(|_| signature).map_err(refused)?.to_string())
    }

    /// A BOLT 12 offer of a running node, which can be paid any number of times.
    pub fn create_offer(&mut self, node: &str, request: InvoiceRequest) -> Result<String, Error> {
        let (_, node) = self.running_node(node)?;
        let amount_msat = request.checked_amount_msat()?;
        if request.is_held {
            return Err(Error::InvalidInput("Only an invoice can be held, not an offer.".into()));
        }
        let refused = |_| Error::Refused(format!("{} could not write the offer.", node.name()));
        let mut builder =
            node.manager.create_offer_builder().map_err(refused)?.description(request.memo);
        if let Some(amount_msat) = amount_msat {
            builder = builder.amount_msats(amount_msat);
        }
        if let Some(seconds) = request.expiry_seconds {
            builder = builder.absolute_expiry(Duration::from_secs(self.now() + u64::from(seconds)));
        }
        Ok(builder.build().map_err(refused)?.to_string())
    }

    fn start_hold(&mut self, node: &str, request: &InvoiceRequest) -> Result<PaymentHash, Error> {
        let (_, node) = self.node(node)?;
        let (hash, preimage) = match &request.payment_hash {
            Some(hash) => (PaymentHash(bytes_of("payment hash", hash)?), None),
            None => {
                let preimage = node.keys().get_secure_random_bytes();
                (PaymentPreimage(preimage).into(), Some(preimage))
            }
        };
        if self.holds.contains_key(&hash.to_string())
            || self.ledger.find(&hash.to_string()).is_some()
        {
            return Err(Error::InvalidInput(
                "Another invoice in this network has that hash.".into(),
            ));
        }
        let payee = node.id.to_string();
        self.record_hold(
            hash,
            Hold { payee, preimage, is_cancelled: false, is_settled: false, arrived_msat: None },
        );
        Ok(hash)
    }
}

/// Route hints for a node's private channels. LDK's own invoices leave them out once the node has
/// a public one.
pub(super) fn private_hints(node: &Node) -> Vec<RouteHint> {
    let mut private = node.manager.list_channels();
    private.retain(|channel| !channel.is_announced);
    private.sort_by_key(|channel| Reverse(channel.inbound_capacity_msat));
    private.iter().filter_map(route_hint).take(MOST_HINTS).collect()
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

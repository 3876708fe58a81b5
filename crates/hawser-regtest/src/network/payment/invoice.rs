//! Writing BOLT 11 invoices and BOLT 12 offers.

use std::cmp::Reverse;
use std::time::Duration;

use bitcoin::hashes::{Hash, sha256};
use bitcoin::hex::DisplayHex;
use lightning::ln::channel_state::ChannelDetails;
use lightning::ln::channelmanager::MIN_FINAL_CLTV_EXPIRY_DELTA;
use lightning::sign::{EntropySource, NodeSigner, Recipient};
use lightning::types::payment::{PaymentHash, PaymentPreimage};
use lightning_invoice::{Currency, InvoiceBuilder, RouteHint, RouteHintHop, RoutingFees};

use super::decoding::plain_hints;
use super::holds::bytes_of;
use super::request::Amount;
use super::routing::LONGEST_LOCK_BLOCKS;
use crate::node::Node;
use crate::{Error, Invoice, InvoiceKind, Network};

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
    amount: Option<Amount>,
    memo: String,
    description_hash: Option<String>,
    expiry_seconds: Option<u32>,
    is_held: bool,
    payment_hash: Option<String>,
    preimage: Option<String>,
    final_lock_blocks: Option<u16>,
    has_route_hints: bool,
    is_cancelled_on_timeout: bool,
}

impl InvoiceRequest {
    /// For `sats`, with no memo.
    pub fn new(sats: u64) -> Self {
        Self { amount: Some(Amount::Sats(sats)), ..Self::any_amount() }
    }

    /// As [`new`](Self::new), in millisatoshis.
    pub fn for_msat(msat: u64) -> Self {
        Self { amount: Some(Amount::Msat(msat)), ..Self::any_amount() }
    }

    /// An invoice whose payer chooses the amount.
    pub fn any_amount() -> Self {
        Self {
            amount: None,
            description_hash: None,
            memo: String::new(),
            expiry_seconds: None,
            is_held: false,
            payment_hash: None,
            preimage: None,
            final_lock_blocks: None,
            has_route_hints: true,
            is_cancelled_on_timeout: false,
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

    /// Puts this SHA-256 hash, in hex, in the invoice in place of its memo.
    #[must_use]
    pub fn description_hash(self, hash: &str) -> Self {
        Self { description_hash: Some(hash.to_owned()), ..self }
    }

    /// Sets an invoice's preimage, in hex. By default it is random.
    #[must_use]
    pub fn preimage(self, preimage: &str) -> Self {
        Self { preimage: Some(preimage.to_owned()), ..self }
    }

    /// Sets for how many blocks a payment of an invoice must be locked, from 42 to 2,000. By
    /// default that is 42, and 144 for a hold invoice.
    #[must_use]
    pub fn final_lock_blocks(self, blocks: u16) -> Self {
        Self { final_lock_blocks: Some(blocks), ..self }
    }

    /// Sets whether an invoice names the node's private channels, as it does by default.
    #[must_use]
    pub fn route_hints(self, has_route_hints: bool) -> Self {
        Self { has_route_hints, ..self }
    }

    /// Has a hold invoice be cancelled, as LND's are, once it has held a payment too long.
    #[doc(hidden)]
    #[must_use]
    pub fn cancel_on_timeout(self) -> Self {
        Self { is_cancelled_on_timeout: true, ..self }
    }

    fn checked_amount_msat(&self) -> Result<Option<u64>, Error> {
        if self.memo.len() > LONGEST_MEMO_BYTES && self.description_hash.is_none() {
            return Err(Error::InvalidInput(format!(
                "The memo has {} bytes, and an invoice holds {LONGEST_MEMO_BYTES}.",
                self.memo.len()
            )));
        }
        self.amount.map(to_msat).transpose()
    }

    fn checked_lock_blocks(&self) -> Result<u16, Error> {
        let usual = if self.is_held { HOLD_LOCK_BLOCKS } else { MIN_FINAL_CLTV_EXPIRY_DELTA };
        let blocks = self.final_lock_blocks.unwrap_or(usual);
        if blocks < MIN_FINAL_CLTV_EXPIRY_DELTA || u32::from(blocks) > LONGEST_LOCK_BLOCKS {
            return Err(Error::InvalidInput(format!(
                "An invoice's final CLTV delta is {MIN_FINAL_CLTV_EXPIRY_DELTA} to \
                 {LONGEST_LOCK_BLOCKS} blocks on a built-in node, not {blocks}."
            )));
        }
        Ok(blocks)
    }

    /// The invoice's hash, and its preimage unless only the hash was given.
    fn hash_and_preimage(
        &self,
        node: &Node,
    ) -> Result<(PaymentHash, Option<PaymentPreimage>), Error> {
        let preimage = match (&self.payment_hash, &self.preimage) {
            (Some(_), Some(_)) => {
                return Err(Error::InvalidInput(
                    "Give a payment hash or a preimage, not both.".into(),
                ));
            }
            (Some(hash), None) => return Ok((PaymentHash(bytes_of("payment hash", hash)?), None)),
            (None, Some(preimage)) => PaymentPreimage(bytes_of("preimage", preimage)?),
            (None, None) => PaymentPreimage(node.keys().get_secure_random_bytes()),
        };
        Ok((preimage.into(), Some(preimage)))
    }
}

impl Network {
    /// An invoice of a running node. It names the node's private channels, so payers can use them.
    /// Its record is then the last of the node's [`invoices`](Self::invoices).
    pub fn create_invoice(&mut self, node: &str, request: InvoiceRequest) -> Result<String, Error> {
        let invoice = self.write_invoice(self.running_node(node)?.1, request)?;
        let text = invoice.text.clone().unwrap_or_default();
        self.node_mut(node)?.1.invoices.add(invoice);
        self.require_latest_format();
        Ok(text)
    }

    /// A node's invoices, oldest first, with a receipt for each payment that came without one.
    pub fn invoices(&self, node: &str) -> Result<&[Invoice], Error> {
        Ok(self.node(node)?.1.invoices.all())
    }

    /// A node's invoice for this hash, which is given in hex.
    pub fn invoice(&self, node: &str, payment_hash: &str) -> Result<&Invoice, Error> {
        let hash = PaymentHash(bytes_of("payment hash", payment_hash)?).to_string();
        self.node(node)?.1.invoices.get(&hash).ok_or(Error::UnknownInvoice(hash))
    }

    /// A node's invoices whose [`settle_index`](Invoice::settle_index) is above this one, in the
    /// order of their settling.
    pub fn invoices_settled_after(
        &self,
        node: &str,
        settle_index: u64,
    ) -> Result<impl Iterator<Item = &Invoice> + use<'_>, Error> {
        Ok(self.node(node)?.1.invoices.settled_after(settle_index))
    }

    /// How many of a node's invoices are settled, which is the highest settle index so far.
    pub fn last_settle_index(&self, node: &str) -> Result<u64, Error> {
        Ok(self.node(node)?.1.invoices.last_settle_index())
    }

    fn write_invoice(&self, node: &Node, request: InvoiceRequest) -> Result<Invoice, Error> {
        let amount_msat = request.checked_amount_msat()?;
        let lock_blocks = request.checked_lock_blocks()?;
        let description_hash =
            request.description_hash.as_deref().map(|hex| bytes_of("description hash", hex));
        let description_hash = description_hash.transpose()?.map(sha256::Hash::from_byte_array);
        let (hash, preimage) = request.hash_and_preimage(node)?;
        if node.invoices.get(&hash.to_string()).is_some() {
            let name = node.name();
            return Err(Error::InvalidInput(format!("Another invoice of {name} has that hash.")));
        }
        let expiry = request.expiry_seconds.unwrap_or(24 * 60 * 60);
        // The node expires invoices by block time, which leaps ahead when an idle chain resumes.
        let last_block_time = self.chain.block(node.height()).map_or(0, |block| block.header.time);
        let lifetime =
            self.shared.clock.timestamp().saturating_sub(last_block_time).saturating_add(expiry);
        let refused = |()| Error::Refused(format!("{} could not write the invoice.", node.name()));
        let secret =
            (node.manager.create_inbound_payment_for_hash(hash, amount_msat, lifetime, None))
                .map_err(refused)?;

        let now = self.now();
        let builder = InvoiceBuilder::new(Currency::Regtest);
        let builder = match description_hash {
            Some(hash) => builder.description_hash(hash),
            None => builder.description(request.memo.clone()),
        };
        let mut builder = builder
            .duration_since_epoch(Duration::from_secs(now))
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
        let hints = if request.has_route_hints { private_hints(node) } else { Vec::new() };
        let route_hints = plain_hints(&hints);
        let builder = hints.into_iter().fold(builder, InvoiceBuilder::private_route);
        let unsigned = builder.build_raw().map_err(drop).map_err(refused)?;
        let signature = node.keys().sign_invoice(&unsigned, Recipient::Node);
        Ok(Invoice {
            kind: if request.is_held { InvoiceKind::Hold } else { InvoiceKind::Plain },
            text: Some(unsigned.sign(|_| signature).map_err(refused)?.to_string()),
            payment_hash: hash.to_string(),
            preimage: preimage.map(|preimage| preimage.to_string()),
            payment_secret: Some(secret.0.to_lower_hex_string()),
            amount_msat,
            memo: request.memo,
            description_hash: description_hash.map(|hash| hash.to_string()),
            final_lock_blocks: lock_blocks,
            route_hints,
            is_cancelled_on_timeout: request.is_cancelled_on_timeout,
            created_at: now,
            expires_at: Some(now + u64::from(expiry)),
            ..Invoice::default()
        })
    }

    /// A BOLT 12 offer of a running node, which can be paid any number of times.
    pub fn create_offer(&mut self, node: &str, request: InvoiceRequest) -> Result<String, Error> {
        let (_, node) = self.running_node(node)?;
        let amount_msat = request.checked_amount_msat()?;
        if request.is_held {
            return Err(Error::InvalidInput("Only an invoice can be held, not an offer.".into()));
        }
        if request.preimage.is_some() || request.description_hash.is_some() {
            let cause = "Only an invoice takes a preimage or a description hash, not an offer.";
            return Err(Error::InvalidInput(cause.into()));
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
}

/// Route hints for a node's private channels. LDK's own invoices leave them out once the node has
/// a public one.
pub(super) fn private_hints(node: &Node) -> Vec<RouteHint> {
    let mut private = node.manager.list_channels();
    // A zero-conf channel carries payments before it is announced.
    private.retain(|it| !it.is_announced || (it.is_channel_ready && it.confirmations < Some(6)));
    private.sort_by_key(|channel| Reverse(channel.inbound_capacity_msat));
    private.iter().filter_map(route_hint).take(MOST_HINTS).collect()
}

fn route_hint(channel: &ChannelDetails) -> Option<RouteHint> {
    let policy = channel.counterparty.forwarding_info.as_ref()?;
    Some(RouteHint(vec![RouteHintHop {
        src_node_id: channel.counterparty.node_id,
        short_channel_id: channel.short_channel_id.or(channel.inbound_scid_alias)?,
        fees: RoutingFees {
            base_msat: policy.fee_base_msat,
            proportional_millionths: policy.fee_proportional_millionths,
        },
        cltv_expiry_delta: policy.cltv_expiry_delta,
        htlc_minimum_msat: channel.inbound_htlc_minimum_msat,
        htlc_maximum_msat: channel.inbound_htlc_maximum_msat,
    }]))
}

pub(super) fn to_msat(amount: Amount) -> Result<u64, Error> {
    let cause = match amount {
        Amount::Sats(sats @ 1..=MOST_SATS) => return Ok(sats * 1000),
        Amount::Msat(msat) if (1..=MOST_SATS * 1000).contains(&msat) => return Ok(msat),
        Amount::Sats(sats) => format!("{sats} sats is not between 1 sat and 18 million BTC."),
        Amount::Msat(msat) => format!("{msat} msat is not between 1 msat and 18 million BTC."),
    };
    Err(Error::InvalidInput(cause))
}

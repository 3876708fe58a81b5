//! Following payments to their end, and saying why one came back.

use bitcoin::secp256k1::PublicKey;
use lightning::events::{Event, HTLCHandlingFailureReason, PathFailure};
use lightning::ln::onion_utils::LocalHTLCFailureReason;
use lightning::routing::gossip::NetworkUpdate;
use lightning::routing::router::Path;
use lightning::types::payment::PaymentHash;

use super::{FailedHop, FailureSite, HopFailure, Payment, PaymentStatus};
use crate::network::nodes::Member;
use crate::node::{Node, RejectedHtlc};
use crate::records::Slot;
use crate::{InvoiceState, Network, PaymentFailure};

impl Network {
    /// Updates the ledger with an event of the node in `slot`. A payment can end in any later
    /// call: when a block is mined, say, or a node starts.
    pub(in crate::network) fn follow_payment(&mut self, slot: Slot, event: &Event) -> Option<()> {
        match event {
            Event::PaymentSent { payment_id, payment_hash, payment_preimage, .. } => {
                let index = self.ledger.index_of((*payment_id)?)?;
                let preimage = payment_preimage.to_string();
                self.ledger.mark_succeeded(index, payment_hash, preimage, self.now());
            }
            Event::PaymentPathFailed { payment_id, path, .. } => {
                let index = self.ledger.index_of((*payment_id)?)?;
                let hop = self.locate_failure(index, event)?;
                let site = site_of(self.ledger.payments.get(index)?, path, hop);
                self.ledger.set_failed_hop(index, hop, site);
                let failure = self.explain_failed_path(index, event)?;
                self.ledger.set_failure(index, failure);
            }
            Event::PaymentFailed { payment_id, reason, .. } => {
                let index = self.ledger.index_of(*payment_id)?;
                let cause = match reason {
                    Some(reason) => format!("its payer gave up with {reason:?}"),
                    None => "the cause is not known".into(),
                };
                self.ledger.mark_failed(index, PaymentFailure::TurnedBack(cause), self.now());
            }
            Event::HTLCHandlingFailed {
                failure_reason: Some(HTLCHandlingFailureReason::Local { reason }),
                ..
            } => {
                let payments_sent = self.ledger.payments.len();
                let rejected = RejectedHtlc { reason: *reason, payments_sent };
                self.nodes.get_mut(&slot)?.last_rejected_htlc = Some(rejected);
            }
            _ => {}
        }
        Some(())
    }

    /// Has each payee of this network fail the other parts of a payment of which one part has
    /// failed, and returns those payees. No part is sent again, so the rest would only wait for
    /// the payee's timer.
    pub(in crate::network) fn fail_incomplete_payments(&self, events: &[Event]) -> Vec<Slot> {
        let fail_other_parts = |event: &Event| {
            let Event::PaymentPathFailed { payment_id, payment_hash, path, .. } = event else {
                return None;
            };
            let payment = self.ledger.payments.get(self.ledger.index_of((*payment_id)?)?)?;
            let (slot, payee) = self.node_with_key(&path.hops.last()?.pubkey)?;
            let is_incomplete = payment.status == PaymentStatus::Pending
                && self.invoice_state(&payment.destination, &payment_hash.to_string())
                    != Some(InvoiceState::Held);
            (is_incomplete && payee.is_running).then(|| {
                payee.manager.fail_htlc_backwards(payment_hash);
                slot
            })
        };
        events.iter().filter_map(fail_other_parts).collect()
    }

    fn explain_failed_path(&self, index: usize, event: &Event) -> Option<PaymentFailure> {
        let Event::PaymentPathFailed { payment_hash, failure, path, short_channel_id, .. } = event
        else {
            return None;
        };
        let payment = self.ledger.payments.get(index)?;
        let first_hop = path.hops.first()?;
        let cause = match failure {
            PathFailure::InitialSend { err } => {
                format!("{} could not send a part: {err:?}", payment.payer)
            }
            PathFailure::OnPath {
                network_update:
                    Some(NetworkUpdate::ChannelFailure { short_channel_id, is_permanent }),
            } => self.explain_failed_channel(index, path, *short_channel_id, *is_permanent)?,
            PathFailure::OnPath {
                network_update: Some(NetworkUpdate::NodeFailure { node_id, .. }),
            } => self.explain_failed_node(index, node_id, "reported a failure of its own"),
            // LDK names the first channel, and no node, when the HTLC failed at the payer itself.
            _ if *short_channel_id == Some(first_hop.short_channel_id) => format!(
                "the channel from {} to {} closed, or could not take it",
                payment.payer,
                self.name_of(&first_hop.pubkey)
            ),
            _ => return self.explain_failed_payee(index, path, payment_hash, event),
        };
        Some(self.turned_back(cause))
    }

    fn explain_failed_channel(
        &self,
        index: usize,
        path: &Path,
        short_id: u64,
        is_permanent: bool,
    ) -> Option<String> {
        let payment = self.ledger.payments.get(index)?;
        let position = path.hops.iter().position(|hop| hop.short_channel_id == short_id)?;
        let sender = match position.checked_sub(1) {
            Some(previous) => path.hops.get(previous)?.pubkey,
            None => payment.source.parse().ok()?,
        };
        let receiver = path.hops.get(position)?.pubkey;
        let cause = match self.rejection_reason(index, &sender) {
            Some(reason) => format!("it answered {reason}"),
            None if self.is_stopped(&receiver) => format!("{} is stopped", self.name_of(&receiver)),
            None if is_permanent => "the channel is closed or unknown, or its peer is away".into(),
            // LDK reports only that the failure may pass, and not which of these it was.
            None => "the channel lacks funds or is inactive, or its policy was not met".into(),
        };
        let channel = self.funding_at(short_id).map(|point| format!(" on channel {point}"));
        Some(format!(
            "{} could not forward it to {}{}: {cause}",
            self.name_of(&sender),
            self.name_of(&receiver),
            channel.unwrap_or_default()
        ))
    }

    fn explain_failed_payee(
        &self,
        index: usize,
        path: &Path,
        hash: &PaymentHash,
        event: &Event,
    ) -> Option<PaymentFailure> {
        let payee = path.hops.last()?.pubkey;
        if self.invoice_state(&payee.to_string(), &hash.to_string())
            == Some(InvoiceState::Cancelled)
        {
            return Some(PaymentFailure::Cancelled);
        }
        let otherwise = match event {
            Event::PaymentPathFailed { payment_failed_permanently: true, .. } => {
                "refused it, as a payee does if the invoice is unknown, cancelled or expired, or \
                 if it takes no keysend"
            }
            _ => "gave it back, as a payee does if not all parts arrive in time",
        };
        let cause = self.explain_failed_node(index, &payee, otherwise);
        Some(self.turned_back(format!("the payee {cause}")))
    }

    fn explain_failed_node(&self, index: usize, node: &PublicKey, otherwise: &str) -> String {
        let name = self.name_of(node);
        match self.rejection_reason(index, node) {
            Some(reason) => format!("{name} answered {reason}"),
            None => format!("{name} {otherwise}"),
        }
    }

    /// Why a node of this network last rejected an HTLC, if that was after the payment was sent.
    /// LDK gives the reason to the node that rejects, and not to the payer.
    fn rejection_reason(&self, index: usize, node: &PublicKey) -> Option<String> {
        Some(match self.rejection(index, node)? {
            LocalHTLCFailureReason::PaymentClaimBuffer => {
                "that its time lock was nearly over".into()
            }
            reason => format!("{reason:?}"),
        })
    }

    fn rejection(&self, index: usize, node: &PublicKey) -> Option<LocalHTLCFailureReason> {
        let rejected = self.node_with_key(node)?.1.last_rejected_htlc?;
        (rejected.payments_sent > index).then_some(rejected.reason)
    }

    /// Where and how a part failed: as its payer was told, and as exactly as the node there knows.
    fn locate_failure(&self, index: usize, event: &Event) -> Option<FailedHop> {
        let Event::PaymentPathFailed { path, .. } = event else { return None };
        let told = failed_hop(event)?;
        let is_unattributed = told.kind == HopFailure::Incomplete;
        let exact = (1..).zip(&path.hops).find_map(|(position, hop)| {
            let kind = exact_failure(self.rejection(index, &hop.pubkey)?)?;
            (is_unattributed || position == told.position).then_some(FailedHop { position, kind })
        });
        let is_whole = self.ledger.payments.get(index)?.parts.len() == 1;
        let kind = if is_unattributed && is_whole { HopFailure::Unknown } else { told.kind };
        Some(exact.unwrap_or(FailedHop { kind, ..told }))
    }

    fn turned_back(&self, cause: String) -> PaymentFailure {
        // Time locks count blocks, so nodes that disagree on the height refuse each other's.
        let is_behind = |member: &&Member| {
            let height =
                member.in_memory().map(Node::height).or(member.unread().map(|it| it.height));
            let status = member.status();
            status.is_running && !status.has_chain_access && height < Some(self.chain.height())
        };
        PaymentFailure::TurnedBack(match self.nodes.members().find(is_behind) {
            Some(member) => format!("{cause}, and {} is behind the chain", member.name),
            None => cause,
        })
    }
}

/// The node and the channel that `failed` points at on `path`, which is a part of `payment`.
fn site_of(payment: &Payment, path: &Path, failed: FailedHop) -> Option<FailureSite> {
    let is_channel_at_fault = match failed.kind {
        HopFailure::Unknown => return None,
        HopFailure::Channel
        | HopFailure::UnknownChannel
        | HopFailure::AmountBelowMinimum
        | HopFailure::FeeInsufficient
        | HopFailure::IncorrectExpiry
        | HopFailure::ChannelDisabled => true,
        _ => false,
    };
    let pubkey = match failed.position.checked_sub(1) {
        Some(previous) => path.hops.get(previous)?.pubkey.to_string(),
        None => payment.source.clone(),
    };
    // A hop that a payment fault has diverted has an id of no channel, and so none is found.
    let next = path.hops.get(failed.position).filter(|_| is_channel_at_fault).and_then(|next| {
        payment.parts.iter().flatten().find(|hop| hop.short_id == Some(next.short_channel_id))
    });
    let point = next.map(|hop| hop.point.clone()).filter(|point| !point.is_empty());
    Some(FailureSite { pubkey, point })
}

/// Where on its path a part of a payment failed, and how, as far as LDK tells its payer.
fn failed_hop(event: &Event) -> Option<FailedHop> {
    let Event::PaymentPathFailed {
        failure,
        path,
        short_channel_id,
        payment_failed_permanently,
        ..
    } = event
    else {
        return None;
    };
    let sender_of = |id| path.hops.iter().position(|hop| hop.short_channel_id == id);
    let (position, kind) = match (failure, short_channel_id.and_then(sender_of)) {
        (
            PathFailure::OnPath {
                network_update: Some(NetworkUpdate::NodeFailure { node_id, .. }),
            },
            _,
        ) => {
            let position = path.hops.iter().position(|hop| hop.pubkey == *node_id);
            (position.map_or(0, |hop| hop + 1), HopFailure::Node)
        }
        (
            PathFailure::OnPath {
                network_update:
                    Some(NetworkUpdate::ChannelFailure { short_channel_id, is_permanent }),
            },
            _,
        ) => {
            let kind = if *is_permanent { HopFailure::UnknownChannel } else { HopFailure::Channel };
            (sender_of(*short_channel_id).unwrap_or(0), kind)
        }
        _ if *payment_failed_permanently => (path.hops.len(), HopFailure::RefusedByPayee),
        (_, Some(position)) => (position, HopFailure::Channel),
        (_, None) => (path.hops.len(), HopFailure::Incomplete),
    };
    Some(FailedHop { position, kind })
}

/// The failures that LDK's payer lumps together, and that BOLT 4 tells apart.
fn exact_failure(reason: LocalHTLCFailureReason) -> Option<HopFailure> {
    use LocalHTLCFailureReason as Reason;
    Some(match reason {
        Reason::AmountBelowMinimum => HopFailure::AmountBelowMinimum,
        Reason::FeeInsufficient => HopFailure::FeeInsufficient,
        Reason::IncorrectCLTVExpiry => HopFailure::IncorrectExpiry,
        Reason::CLTVExpiryTooSoon | Reason::OutgoingCLTVTooSoon => HopFailure::ExpiryTooSoon,
        Reason::CLTVExpiryTooFar => HopFailure::ExpiryTooFar,
        Reason::ChannelDisabled => HopFailure::ChannelDisabled,
        _ => return None,
    })
}

//! Puts what LDK reports into words, for each node's history.

use lightning::events::{Event, HTLCHandlingFailureReason};

use super::Network;
use crate::records::Slot;
use crate::{Error, EventKind, NodeEvent};

impl Network {
    /// A node's last 200 events, oldest first.
    pub fn events(&self, node: &str) -> Result<Vec<NodeEvent>, Error> {
        Ok(self.node(node)?.1.history.events.iter().cloned().collect())
    }

    /// The last 200 lines that LDK logged for a node since this network was made or restored.
    pub fn log(&self, node: &str) -> Result<Vec<String>, Error> {
        Ok(self.node(node)?.1.log().lines())
    }

    pub(super) fn record_history(&mut self, slot: Slot, event: &Event) {
        let Some((kind, text)) = self.describe_event(event) else { return };
        let Some(node) = self.nodes.get_mut(&slot) else { return };
        // LDK reports spendable outputs more than once.
        let is_repeat = kind == EventKind::CoinsReleased
            && node.history.events.iter().any(|it| it.text == text);
        if !is_repeat {
            node.record_event(kind, text);
        }
    }

    fn describe_event(&self, event: &Event) -> Option<(EventKind, String)> {
        let name = |key: &Option<_>| key.as_ref().map_or("a peer".into(), |key| self.name_of(key));
        Some(match event {
            Event::ChannelPending { funding_txo, counterparty_node_id: peer, .. } => (
                EventKind::ChannelFunded,
                format!("Channel {funding_txo} with {}", self.name_of(peer)),
            ),
            Event::ChannelReady { funding_txo, counterparty_node_id: peer, .. } => (
                EventKind::ChannelOpened,
                format!("Channel {} with {}", (*funding_txo)?, self.name_of(peer)),
            ),
            Event::ChannelClosed { channel_funding_txo, counterparty_node_id, reason, .. } => {
                let point = (*channel_funding_txo)?.into_bitcoin_outpoint();
                (
                    EventKind::ChannelClosed,
                    format!("Channel {point} with {}: {reason}", name(counterparty_node_id)),
                )
            }
            Event::PaymentSent { payment_hash, amount_msat, fee_paid_msat, .. } => {
                let amount = amount_msat.unwrap_or(0);
                let fee = fee_paid_msat.unwrap_or(0);
                (
                    EventKind::PaymentSent,
                    format!("{amount} msat for {payment_hash}, fee {fee} msat"),
                )
            }
            Event::PaymentFailed { payment_hash, .. } => (
                EventKind::PaymentFailed,
                format!("The payment for {} came back", (*payment_hash)?),
            ),
            Event::PaymentClaimed { payment_hash, amount_msat, .. } => {
                (EventKind::PaymentReceived, format!("{amount_msat} msat for {payment_hash}"))
            }
            Event::PaymentForwarded {
                prev_node_id,
                next_node_id,
                outbound_amount_forwarded_msat: amount,
                total_fee_earned_msat: fee,
                ..
            } => {
                let from = name(prev_node_id);
                let to = name(next_node_id);
                let amount = amount.unwrap_or(0);
                let fee = fee.unwrap_or(0);
                (
                    EventKind::PaymentForwarded,
                    format!("{amount} msat from {from} to {to}, fee {fee} msat"),
                )
            }
            Event::HTLCHandlingFailed { failure_reason, .. } => match failure_reason {
                Some(HTLCHandlingFailureReason::Local { reason }) => {
                    (EventKind::HtlcFailed, format!("Turned a payment back: {reason:?}"))
                }
                _ => (EventKind::HtlcFailed, "Passed a failure back".to_owned()),
            },
            Event::SpendableOutputs { outputs, .. } => {
                let points =
                    outputs.iter().map(|it| it.spendable_outpoint().into_bitcoin_outpoint());
                (
                    EventKind::CoinsReleased,
                    points.map(|it| it.to_string()).collect::<Vec<_>>().join(", "),
                )
            }
            _ => return None,
        })
    }
}

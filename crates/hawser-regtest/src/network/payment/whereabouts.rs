//! A recorded payment as it stands today: who its nodes are now, and where it waits or failed.

use bitcoin::secp256k1::PublicKey;

use super::{FailureSite, Payment, PaymentStatus};
use crate::{InvoiceState, Network, PaymentFailure};

#[doc(hidden)]
impl Network {
    /// `payment` with its nodes' present names. A node that has been removed goes by its key, since
    /// another may have taken its name.
    pub fn with_present_names(&self, payment: &Payment) -> Payment {
        let rename = |name: &mut String, key: &str| {
            if !key.is_empty() {
                self.name_of_key(key).unwrap_or(key).clone_into(name);
            }
        };
        let mut payment = payment.clone();
        rename(&mut payment.payer, &payment.source);
        rename(&mut payment.payee, &payment.destination);
        for part in &mut payment.parts {
            let last = part.len().saturating_sub(1);
            let mut sender = Some(payment.source.clone());
            for (position, hop) in part.iter_mut().enumerate() {
                // An earlier version recorded no keys of hops.
                let key = hop.pubkey.clone().or_else(|| match position == last {
                    true => Some(payment.destination.clone()),
                    false => self.key_across(&hop.point, sender.as_deref()?),
                });
                rename(&mut hop.node, key.as_deref().unwrap_or_default());
                sender = key;
            }
        }
        payment
    }

    fn key_across(&self, point: &str, sender: &str) -> Option<String> {
        let peer = self.announced_peer(&point.parse().ok()?, &sender.parse().ok()?)?;
        Some(peer.id.to_string())
    }

    /// The name of the node of this network that stalls a pending payment, or that holds it.
    pub fn holder_of(&self, payment: &Payment) -> Option<&str> {
        let hash =
            payment.payment_hash.as_ref().filter(|_| payment.status == PaymentStatus::Pending)?;
        let on_route = payment.parts.iter().flatten().filter_map(|hop| hop.pubkey.as_ref());
        let keys = on_route.chain([&payment.destination]).filter_map(|key| key.parse().ok());
        let mut members = keys.filter_map(|key: PublicKey| self.nodes.with_key(&key));
        let holder = members.find(|member| {
            // An idle node has no payment, and is not read to find that out.
            member.idle_summary(&self.chain).is_none()
                && (self.payment_faults(&member.name).is_ok_and(|it| it.stalled.contains(hash))
                    || self.invoice_state(&member.id.to_string(), hash) == Some(InvoiceState::Held))
        });
        holder.map(|member| member.name.as_str())
    }

    /// Where the payment at this index of [`payments`](Self::payments) failed, if that is known.
    pub fn failure_site(&self, index: usize) -> Option<FailureSite> {
        let payment = self.payments().get(index)?;
        match self.ledger.failure(index)? {
            PaymentFailure::Cancelled => {
                Some(FailureSite { pubkey: payment.destination.clone(), point: None })
            }
            _ => payment.failed_at.clone(),
        }
    }
}

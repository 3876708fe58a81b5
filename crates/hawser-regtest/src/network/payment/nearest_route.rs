//! The route that a refused payment would have taken, and what blocks it there.

use super::diagnosis::{Blockage, likeliest_path};
use super::routing::RouteQuery;
use super::topology::Direction;
use super::{FailureSite, Hop};
use crate::Network;

/// The way that a refused payment came nearest to taking.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NearestRoute {
    /// From the payer on, without fees. It ends early where a named node cannot be reached.
    pub hops: Vec<Hop>,
    /// The first stopped node on it, or the first channel that takes no such payment, whatever
    /// its balance.
    pub blocked_at: Option<FailureSite>,
}

impl Network {
    /// The route that a payment's refusal is about. Its nodes are given as to
    /// [`diagnose_payment`](Self::diagnose_payment), and `via` has those to pass, if any.
    #[doc(hidden)]
    pub fn nearest_route(
        &self,
        payer: &str,
        payee: &str,
        via: &[String],
        amount_msat: u64,
        has_invoice: bool,
    ) -> Option<NearestRoute> {
        let mut query =
            RouteQuery::new(self.key_of(payer).ok()?, self.key_of(payee).ok()?, amount_msat);
        query.knows_payee_channels = has_invoice;
        // These two are refused before any search, and a search would read every node.
        self.known_name(&query.payee)?;
        if self.is_stopped(&query.payee) {
            let blocked_at = Some(FailureSite { pubkey: query.payee.to_string(), point: None });
            return Some(NearestRoute { hops: Vec::new(), blocked_at });
        }
        if via.is_empty() {
            let directions = self.reachable_directions(&query);
            let edges = self.edges_to_blame(&query, &directions);
            let path = likeliest_path(&edges, amount_msat)?;
            let path: Vec<_> = path.iter().map(|edge| (edge.direction, edge.blockage)).collect();
            return Some(self.describe_nearest(&path, amount_msat));
        }
        let between = via.iter().map(|node| self.key_of(node).ok()).collect::<Option<Vec<_>>>()?;
        let nodes: Vec<_> = [query.payer].into_iter().chain(between).chain([query.payee]).collect();
        // The caller of a chosen route needs no announcement of its channels.
        let blockage = |direction: &Direction| {
            self.blockage(&query, direction).filter(|it| !matches!(it, Blockage::Private))
        };
        let fullest = nodes.iter().zip(nodes.iter().skip(1)).map_while(|(from, to)| {
            let directions = self.directions(&query, from, Some(to)).into_iter();
            directions.max_by_key(|it| (blockage(it).is_none(), it.spendable_msat))
        });
        let directions: Vec<_> = fullest.collect();
        let path: Vec<_> = directions.iter().map(|it| (it, blockage(it))).collect();
        let mut route = self.describe_nearest(&path, amount_msat);
        let dead_end = nodes.get(path.len()).filter(|_| path.len() + 1 < nodes.len());
        route.blocked_at = (route.blocked_at)
            .or_else(|| Some(FailureSite { pubkey: dead_end?.to_string(), point: None }));
        Some(route)
    }

    fn describe_nearest(
        &self,
        path: &[(&Direction, Option<Blockage>)],
        amount_msat: u64,
    ) -> NearestRoute {
        let point = |direction: &Direction| direction.point.map(|point| point.to_string());
        let hops = path.iter().map(|(direction, _)| Hop {
            pubkey: Some(direction.to.to_string()),
            ..Hop::new(
                &self.name_of(&direction.to),
                &point(direction).unwrap_or_default(),
                amount_msat,
                0,
            )
        });
        let blocked = (path.iter().find(|(_, blockage)| blockage.is_some()))
            .or_else(|| path.iter().find(|(direction, _)| direction.minimum_msat > amount_msat));
        let blocked_at = blocked.map(|(direction, blockage)| {
            let (node, point) = match blockage {
                Some(Blockage::SenderStopped) => (direction.from, None),
                Some(Blockage::ReceiverStopped) => (direction.to, None),
                _ => (direction.from, point(direction)),
            };
            FailureSite { pubkey: node.to_string(), point }
        });
        NearestRoute { hops: hops.collect(), blocked_at }
    }
}

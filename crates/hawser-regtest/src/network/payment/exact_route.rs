//! A route whose channels, amounts and time locks the caller has chosen.

use lightning::routing::router::{Path, Route, RouteHop};
use lightning::types::features::{ChannelFeatures, NodeFeatures};

use super::checks::no_route;
use super::request::RouteStep;
use super::routing::{LONGEST_ROUTE, RouteQuery};
use crate::{Error, Network};

impl Network {
    /// The route of `steps`. Only its first channel is checked: the nodes on it judge the rest.
    pub(super) fn exact_route(
        &self,
        query: &RouteQuery,
        steps: &[RouteStep],
    ) -> Result<Route, Error> {
        let invalid = |cause: &str| Error::InvalidInput(format!("The route {cause}."));
        let (Some(first), Some(last)) = (steps.first(), steps.last()) else {
            return Err(invalid("has no hops"));
        };
        if steps.len() > LONGEST_ROUTE {
            return Err(invalid(&format!("has more than {LONGEST_ROUTE} hops")));
        }
        if self.key_of(&last.pubkey)? != query.payee || last.amount_msat != query.amount_msat {
            return Err(invalid("does not bring the amount to the payee"));
        }
        let first_channel =
            self.direction(query, &query.payer, &self.key_of(&first.pubkey)?, first.short_id);
        let first_channel = first_channel
            .filter(|direction| self.blockage(query, direction).is_none())
            .ok_or_else(|| no_route("its first channel is unknown or not active".into()))?;
        if first_channel.spendable_msat < first.amount_msat {
            return Err(self.explain_shortfall(vec![&first_channel], first.amount_msat).into());
        }

        let onward = steps.iter().skip(1).map(|next| (next.amount_msat, next.expiry_height));
        // LDK keeps the amount that arrives in the last hop's fee, and counts its lock from here.
        let after_payee = (0, self.lock_start(&query.payer));
        let hop = |(step, (onward_msat, onward_expiry)): (&RouteStep, (u64, u32))| {
            Ok(RouteHop {
                pubkey: self.key_of(&step.pubkey)?,
                node_features: NodeFeatures::empty(),
                short_channel_id: step.short_id,
                channel_features: ChannelFeatures::empty(),
                fee_msat: (step.amount_msat.checked_sub(onward_msat))
                    .ok_or_else(|| invalid("has a node forward more than it receives"))?,
                cltv_expiry_delta: (step.expiry_height.checked_sub(onward_expiry))
                    .ok_or_else(|| invalid("has a time lock that ends before the next, or now"))?,
                maybe_announced_channel: true,
            })
        };
        let hops = steps.iter().zip(onward.chain([after_payee])).map(hop);
        let path = Path { hops: hops.collect::<Result<_, Error>>()?, blinded_tail: None };
        Ok(Route { paths: vec![path], route_params: None })
    }
}

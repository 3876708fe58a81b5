//! LDK's payment and message routers. The network plans each route itself, so these only pass
//! that plan on.

use std::sync::Arc;

use bitcoin::secp256k1::{PublicKey, Secp256k1, Signing, Verification};
use lightning::blinded_path::message::{BlindedMessagePath, MessageContext, MessageForwardNode};
use lightning::blinded_path::payment::{BlindedPaymentPath, ReceiveTlvs};
use lightning::ln::channel_state::ChannelDetails;
use lightning::ln::channelmanager::MIN_FINAL_CLTV_EXPIRY_DELTA;
use lightning::onion_message::messenger::{Destination, MessageRouter, OnionMessagePath};
use lightning::routing::router::{
    BlindedTail, InFlightHtlcs, Payee, Route, RouteParameters, Router,
};
use lightning::sign::{KeysManager, ReceiveAuthKey};
use parking_lot::Mutex;

/// Both routers of one node. Their blinded paths have one hop, the recipient, so BOLT 12 hides
/// nothing from the planner.
pub(crate) struct Routers {
    keys: Arc<KeysManager>,
    plan: Mutex<Option<Route>>,
}

impl Routers {
    pub(super) fn new(keys: Arc<KeysManager>) -> Self {
        Self { keys, plan: Mutex::default() }
    }

    pub(super) fn plan(&self, route: Route) {
        *self.plan.lock() = Some(route);
    }
}

impl Router for Routers {
    fn find_route(
        &self,
        _: &PublicKey,
        parameters: &RouteParameters,
        _: Option<&[&ChannelDetails]>,
        _: InFlightHtlcs,
    ) -> Result<Route, &'static str> {
        let mut route = self.plan.lock().take().ok_or("no route was planned")?;
        if let Payee::Blinded { route_hints, .. } = &parameters.payment_params.payee {
            let blinded = route_hints.first().ok_or("the invoice has no path")?;
            for path in &mut route.paths {
                let last = path.hops.last_mut().ok_or("the path is empty")?;
                path.blinded_tail = Some(BlindedTail {
                    trampoline_hops: Vec::new(),
                    hops: blinded.blinded_hops().to_vec(),
                    blinding_point: blinded.blinding_point(),
                    excess_final_cltv_expiry_delta: 0,
                    // LDK keeps a clear path's amount in its last hop's fee.
                    final_value_msat: std::mem::take(&mut last.fee_msat),
                });
            }
        }
        route.route_params = Some(parameters.clone());
        Ok(route)
    }

    fn create_blinded_payment_paths<T: Signing + Verification>(
        &self,
        recipient: PublicKey,
        _: Vec<ChannelDetails>,
        contents: ReceiveTlvs,
        _: Option<u64>,
        secp: &Secp256k1<T>,
    ) -> Result<Vec<BlindedPaymentPath>, ()> {
        let delta = MIN_FINAL_CLTV_EXPIRY_DELTA;
        Ok(vec![BlindedPaymentPath::one_hop(recipient, contents, delta, &*self.keys, secp)?])
    }
}

impl MessageRouter for Routers {
    fn find_path(
        &self,
        _: PublicKey,
        _: Vec<PublicKey>,
        destination: Destination,
    ) -> Result<OnionMessagePath, ()> {
        Ok(OnionMessagePath {
            intermediate_nodes: vec![],
            destination,
            first_node_addresses: vec![],
        })
    }

    fn create_blinded_paths<T: Signing + Verification>(
        &self,
        recipient: PublicKey,
        key: ReceiveAuthKey,
        context: MessageContext,
        _: Vec<MessageForwardNode>,
        secp: &Secp256k1<T>,
    ) -> Result<Vec<BlindedMessagePath>, ()> {
        Ok(vec![BlindedMessagePath::one_hop(recipient, key, context, &*self.keys, secp)])
    }
}

//! Messages signed with a node's key, in the zbase32 form that LND and Core Lightning use.

use bitcoin::secp256k1::PublicKey;
use lightning::util::message_signing;

use crate::{Error, Network};

#[doc(hidden)]
impl Network {
    /// A running node's signature of `message`.
    pub fn sign_message(&self, node: &str, message: &[u8]) -> Result<String, Error> {
        let (_, node) = self.running_node(node)?;
        Ok(message_signing::sign(message, &node.keys().get_node_secret_key()))
    }
}

/// The key that made `signature`, if it signed `message`. For another message this gives a key
/// that nobody has, and for a malformed signature none.
pub fn message_signer(message: &[u8], signature: &str) -> Option<PublicKey> {
    message_signing::recover_pk(message, signature).ok()
}

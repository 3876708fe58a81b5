//! The keys of a node's wallet service and of its one client.

use nostr::event::EventId;
use nostr::key::{Keys, SecretKey};
use nostr::types::url::form_urlencoded;

use crate::hmac::hmac;
use crate::lnurl::lightning_address;

/// The two key pairs of a Nostr Wallet Connect connection.
pub struct NwcKeys {
    pub(super) wallet: Keys,
    pub(super) client: Keys,
}

impl NwcKeys {
    /// The keys that follow from a node's saved `secret`, so that its URL outlasts a restart.
    pub fn derive(secret: &[u8]) -> Self {
        Self { wallet: keys_for(secret, b"nwc wallet"), client: keys_for(secret, b"nwc client") }
    }

    /// What an app is given to connect to the node called `name`, whose relay is on `port`.
    pub fn url(&self, name: &str, port: u16) -> String {
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair("relay", &format!("ws://127.0.0.1:{port}"))
            .append_pair("secret", &self.client.secret_key().to_secret_hex())
            .append_pair("lud16", &lightning_address(name, port))
            .finish();
        format!("nostr+walletconnect://{}?{query}", self.wallet.public_key())
    }

    /// The preimage of the keysend at `place` in a request that chose none. A repeat of the request
    /// gets the same one, so the ledger recognises its payment even after the lab has restarted.
    pub(super) fn keysend_preimage(&self, request: &EventId, place: usize) -> String {
        let purpose = format!("keysend {request} {place}");
        hex::encode(hmac(self.wallet.secret_key().as_secret_bytes(), purpose.as_bytes()))
    }
}

fn keys_for(secret: &[u8], purpose: &[u8]) -> Keys {
    let mut bytes = hmac(secret, purpose);
    loop {
        match SecretKey::from_slice(&bytes) {
            Ok(key) => return Keys::new(key),
            // One value in 2^128 is outside the curve's range.
            Err(_) => bytes = hmac(secret, &bytes),
        }
    }
}

//! HMAC-SHA256, from which macaroons and wallet keys are derived.

use bitcoin::hashes::{Hash, HashEngine, Hmac, HmacEngine, sha256};

pub(crate) fn hmac(key: &[u8], message: &[u8]) -> [u8; 32] {
    let mut engine = HmacEngine::<sha256::Hash>::new(key);
    engine.input(message);
    Hmac::from_engine(engine).to_byte_array()
}

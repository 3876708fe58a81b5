//! Signing messages with the node's key, and finding who signed one.

use hawser_regtest::detail::message_signer;

use super::graph::known_edges_of;
use crate::LightningNode;
use crate::lnd::messages::peers::{
    SignMessageRequest, SignMessageResponse, VerifyMessageRequest, VerifyMessageResponse,
};
use crate::lnd::methods::Methods;
use crate::lnd::methods::Route::Post;
use crate::lnd::permissions::{MESSAGE_READ, MESSAGE_WRITE};
use crate::lnd::status::Status;

const ZBASE32_ALPHABET: &str = "ybndrfg8ejkmcpqxot1uwisza345h769";

pub(super) fn register(methods: &mut Methods) {
    methods.unary(
        "lnrpc.Lightning/SignMessage",
        &[Post("/v1/signmessage")],
        &[MESSAGE_WRITE],
        sign_message,
    );
    methods.unary(
        "lnrpc.Lightning/VerifyMessage",
        &[Post("/v1/verifymessage")],
        &[MESSAGE_READ],
        verify_message,
    );
}

async fn sign_message(
    node: LightningNode,
    SignMessageRequest { msg }: SignMessageRequest,
) -> Result<SignMessageResponse, Status> {
    if msg.is_empty() {
        return Err(Status::unknown("need a message to sign"));
    }
    let signature = node.run(move |engine, name| engine.sign_message(name, &msg)).await??;
    Ok(SignMessageResponse { signature })
}

/// A signature gives some key for any message, so it is valid only if a known node has that key.
async fn verify_message(
    node: LightningNode,
    VerifyMessageRequest { msg, signature }: VerifyMessageRequest,
) -> Result<VerifyMessageResponse, Status> {
    if msg.is_empty() {
        return Err(Status::unknown("need a message to verify"));
    }
    if let Some(index) = signature.find(|letter| !ZBASE32_ALPHABET.contains(letter)) {
        return Err(Status::unknown(format!(
            "failed to decode signature: illegal z-base-32 data at input byte {index}"
        )));
    }
    let Some(signer) = message_signer(&msg, &signature) else {
        return Ok(VerifyMessageResponse::default());
    };
    let known = node.run(move |engine, name| known_edges_of(engine, name, &signer)).await??;
    Ok(VerifyMessageResponse { valid: known.is_some(), pubkey: signer.to_string() })
}

//! The signed and encrypted events that carry NIP-47's messages.

use nostr::error::Error;
use nostr::event::{Event, EventBuilder, FinalizeEvent, Kind, Tag};
use nostr::key::{Keys, PublicKey};
use nostr::nips::{nip04, nip44};
use serde::Serialize;

/// The value of the info event's `encryption` tag.
pub(super) const ENCRYPTIONS: &str = "nip44_v2 nip04";

/// How an event's content is encrypted.
#[derive(Clone, Copy)]
pub(super) enum Encryption {
    Nip04,
    Nip44,
}

impl Encryption {
    /// The one that a request names, or `None` if that is unknown. Before the `encryption` tag,
    /// clients asked for NIP-44 with version 1.0 in a `v` tag.
    pub(super) fn of(request: &Event) -> Option<Self> {
        let tag = |name: &str| request.tags.iter().find(|tag| tag.kind() == name)?.content();
        match (tag("encryption"), tag("v")) {
            (Some("nip44_v2"), _) | (None, Some("1.0")) => Some(Self::Nip44),
            (Some("nip04") | None, _) => Some(Self::Nip04),
            (Some(_), _) => None,
        }
    }

    /// The kind of the notifications that are encrypted this way.
    pub(super) fn notification_kind(self) -> Kind {
        match self {
            Self::Nip04 => Kind::WalletConnectNotification,
            Self::Nip44 => Kind::WalletConnectNotificationNip44V2,
        }
    }

    /// The content of an event that was sent to `wallet`.
    pub(super) fn decrypt(self, wallet: &Keys, event: &Event) -> Result<String, Error> {
        match self {
            Self::Nip04 => nip04::decrypt(wallet.secret_key(), &event.pubkey, &event.content),
            Self::Nip44 => nip44::decrypt(wallet.secret_key(), &event.pubkey, &event.content),
        }
    }
}

/// Everything of an event from the wallet but its content.
pub(super) struct Envelope {
    pub(super) kind: Kind,
    pub(super) recipient: PublicKey,
    pub(super) encryption: Encryption,
    /// Besides the one that names the recipient.
    pub(super) tags: Vec<Tag>,
}

impl Envelope {
    /// The event that holds `message`. It fails only if the system gives no random bytes, and no
    /// error could be sent to the client then, so the cause is logged.
    pub(super) fn seal(self, wallet: &Keys, message: &impl Serialize) -> Option<Event> {
        let text = serde_json::to_string(message).ok()?;
        let secret = wallet.secret_key();
        let content = match self.encryption {
            Encryption::Nip04 => nip04::encrypt(secret, &self.recipient, text),
            Encryption::Nip44 => nip44::encrypt(secret, &self.recipient, text, nip44::Version::V2),
        };
        let event = content.and_then(|content| {
            let builder = EventBuilder::new(self.kind, content);
            builder.tag(Tag::public_key(self.recipient)).tags(self.tags).finalize(wallet)
        });
        event.inspect_err(|cause| tracing::warn!(%cause, "a Nostr event was not made")).ok()
    }
}

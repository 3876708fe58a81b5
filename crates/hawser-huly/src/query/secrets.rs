//! Keeps credentials out of a query's result. Huly stores some as ordinary objects, and shows them
//! to any member who asks.

use serde_json::Value;

use super::{Class, Classes};
use crate::model::in_words;

pub(super) const HIDDEN: &str = "(hidden)";

/// The tables that are not read. A query finds only objects in its class's table, so this covers
/// subclasses and mixins too.
const CLOSED_DOMAINS: [&str; 13] = [
    // Every value that any object has had, those below included.
    "tx",
    // Public links, whose address holds a token.
    "guest",
    // Integrations and invitations.
    "setting",
    "_configuration",
    "bitrix",
    "github",
    "github_sync",
    // Each user's settings, among them the login to GitHub.
    "preference",
    // The keys of push subscriptions.
    "notification-user",
    "transient",
    // People's own mail and messages, with the codes and links that those bring.
    "gmail",
    "telegram",
    // The id of every stored file, which is enough to read one from a private space.
    "blob",
];

const SECRET_WORDS: [&str; 10] = [
    "secret",
    "token",
    "password",
    "passwd",
    "passphrase",
    "credential",
    "apikey",
    "privatekey",
    "accesskey",
    "authorization",
];

/// How a JSON Web Token starts. Huly's tokens are such, also those in links for guests.
const TOKEN_START: &str = "eyJ";

pub(crate) fn is_readable(classes: &Classes, class: &Class) -> bool {
    classes.domain(class).is_some_and(|domain| !CLOSED_DOMAINS.contains(&domain))
}

/// Whether a field of this name or label is likely to hold a credential.
pub(super) fn is_secret_name(name: &str) -> bool {
    let letters: String = in_words(name).chars().filter(|letter| letter.is_alphabetic()).collect();
    let letters = letters.replace("secretar", "");
    // An activity message repeats the old and new values of any field, whatever its name.
    name == "attributeUpdates" || SECRET_WORDS.iter().any(|word| letters.contains(word))
}

/// `value` with every field that has a secret's name hidden, at any depth.
pub(super) fn without_secret_fields(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_secret_fields).collect(),
        Value::Object(fields) => (fields.iter())
            .map(|(name, value)| match is_secret_name(name) {
                true => (name, HIDDEN.into()),
                false => (name, without_secret_fields(value)),
            })
            .collect(),
        other => other.clone(),
    }
}

/// `text` with every JSON Web Token hidden.
pub(super) fn without_tokens(text: &str) -> String {
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    let mut clean = String::new();
    let mut rest = text;
    while let Some(start) = rest.find(TOKEN_START) {
        let (before, from_start) = rest.split_at(start);
        let end = from_start.find(|letter| !is_part(letter)).unwrap_or(from_start.len());
        let (word, after) = from_start.split_at(end);
        clean.extend([before, if word.contains(".eyJ") { HIDDEN } else { word }]);
        rest = after;
    }
    clean + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_s_name_is_known_however_it_is_written() {
        for name in ["refreshToken", "API key", "client_secret", "Wi-Fi Password", "private-key"] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["key", "private", "Secretary", "title"] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn a_token_is_hidden_and_the_words_around_it_stay() {
        let text = "See https://h.example/guest?token=eyJhbGci.eyJhY2Nv.c2ln-_x, then heyJude.";
        assert_eq!(
            without_tokens(text),
            "See https://h.example/guest?token=(hidden), then heyJude."
        );
    }
}

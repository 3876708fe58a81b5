//! Wording for a name that is not known: the nearest one, and the list to choose from.

/// The most names in one message. More would bury it.
const MAX_LISTED: usize = 40;
/// The length at which quoted input is cut. Longer input is no misspelling of anything.
const MAX_QUOTE_LENGTH: usize = 80;

/// The known name that `given` most resembles, if any is close.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if given.len() > MAX_QUOTE_LENGTH {
        return None;
    }
    let given = letters(given);
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&given, &letters(name)), name))
        .filter(|(likeness, _)| *likeness >= 0.75)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, name)| name)
}

/// A name without its naming style: `fee_limit` and `feeLimit` have the same letters.
pub(crate) fn letters(name: &str) -> String {
    name.replace(['_', '-'], "").to_lowercase()
}

/// "Unknown node 'alcie'. Did you mean 'alice'? Known: alice, bob."
pub fn unknown<'a>(kind: &str, given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let guess = nearest(given, known.iter().copied())
        .map(|name| format!(" Did you mean '{name}'?"))
        .unwrap_or_default();
    format!("Unknown {kind} '{}'.{guess} Known: {}.", excerpt(given), list(&known))
}

/// Names joined by commas, cut short when there are very many.
pub fn list(names: &[impl AsRef<str>]) -> String {
    let shown: Vec<&str> = names.iter().take(MAX_LISTED).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        _ if shown.is_empty() => "none".to_owned(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The start of `text`, short enough to quote in a message.
pub fn excerpt(text: &str) -> String {
    let mut start: String = text.chars().take(MAX_QUOTE_LENGTH).collect();
    if start.len() < text.len() {
        start.push('…');
    }
    start
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_naming_style_or_a_slip_finds_the_name() {
        let known = ["networkId", "nodeName", "sats"];
        assert_eq!(nearest("network_id", known), Some("networkId"));
        assert_eq!(nearest("node", known), Some("nodeName"));
        assert_eq!(nearest("colour", known), None);
    }

    #[test]
    fn the_message_stays_short_whatever_it_is_given() {
        let names: Vec<String> = (0..1000).map(|number| format!("n{number}")).collect();
        let message = unknown("node", &"é".repeat(100_000), names.iter().map(String::as_str));
        assert!(message.len() < 500, "{message}");
        assert!(message.ends_with("n39 and 960 more."));
        assert_eq!(unknown("node", "x", []), "Unknown node 'x'. Known: none.");
    }
}

//! The little HTML that Markdown may hold here: Hawser's own tags, tables and inline styles.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Mark;

pub(super) enum Token<'a> {
    Text(&'a str),
    Comment(&'a str),
    Tag(Tag<'a>),
}

pub(super) struct Tag<'a> {
    /// As it was written, for a tag that turns out to be plain text, such as `Vec<u8>`.
    pub(super) source: &'a str,
    pub(super) name: &'a str,
    pub(super) closes: bool,
    attributes: Vec<(&'a str, &'a str)>,
}

/// Takes the first token off `rest`.
pub(super) fn next_token<'a>(rest: &mut &'a str) -> Option<Token<'a>> {
    if let Some((comment, after)) = rest.strip_prefix("<!--").and_then(|it| it.split_once("-->")) {
        *rest = after;
        return Some(Token::Comment(comment));
    }
    if let Some(tag) = Tag::at_start_of(rest) {
        *rest = &rest[tag.source.len()..];
        return Some(Token::Tag(tag));
    }
    let first = rest.chars().next()?.len_utf8();
    let (text, after) = rest.split_at(rest[first..].find('<').map_or(rest.len(), |at| at + first));
    *rest = after;
    Some(Token::Text(text))
}

fn split_name(text: &str) -> (&str, &str) {
    let end = text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
    text.split_at(end.unwrap_or(text.len()))
}

impl<'a> Tag<'a> {
    fn at_start_of(text: &'a str) -> Option<Self> {
        let inside = text.strip_prefix('<')?;
        let (name, mut rest) = split_name(inside.strip_prefix('/').unwrap_or(inside));
        let mut attributes = Vec::new();
        loop {
            rest = rest.trim_start();
            if let Some(after) = rest.strip_prefix("/>").or_else(|| rest.strip_prefix('>')) {
                let source = &text[..text.len() - after.len()];
                return Some(Self { source, name, closes: inside.starts_with('/'), attributes });
            }
            let (attribute, after) = split_name(rest);
            let after = after.strip_prefix('=')?;
            let value;
            (value, rest) = match after.chars().next()? {
                quote @ ('"' | '\'') => after[1..].split_once(quote)?,
                _ => split_name(after),
            };
            attributes.push((attribute, value));
        }
    }

    pub(super) fn attribute(&self, name: &str) -> Option<String> {
        self.attributes.iter().find(|(known, _)| *known == name).map(|(_, value)| decode(value))
    }

    /// The JSON in the `data` attribute.
    pub(super) fn data<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.attribute("data")?).ok()
    }

    /// The mark that this opening tag starts.
    pub(super) fn mark(&self) -> Option<Mark> {
        Some(match self.name {
            "b" | "strong" => Mark::new("bold"),
            "i" | "em" => Mark::new("italic"),
            "s" | "del" => Mark::new("strike"),
            "u" | "ins" => Mark::new("underline"),
            "code" => Mark::new("code"),
            "a" => Mark::new("link").with("href", &self.attribute("href")?),
            "span" => {
                let style = self.attribute("style")?;
                let colour = style.trim().strip_prefix("color:")?.trim().trim_end_matches(';');
                Mark::new("textStyle").with("color", colour)
            }
            "huly-mark" => self.data()?,
            _ => return None,
        })
    }
}

pub(super) fn decode(text: &str) -> String {
    let entities =
        [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#39;", "'"), ("&nbsp;", "\u{a0}")];
    let text = entities.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
    text.replace("&amp;", "&")
}

/// ` data='{…}'`, safe inside a table row and a tag.
pub(super) fn data_attribute(value: &impl Serialize) -> String {
    // Nodes, marks and attributes always serialise.
    let json = serde_json::to_string(value).unwrap_or_default();
    let escape =
        |json: String, letter: char| json.replace(letter, &format!("\\u{:04x}", u32::from(letter)));
    format!(" data='{}'", "'|<>&`".chars().fold(json, escape))
}

/// One of Hawser's own tags with no content: `<huly-block data='{…}'/>`.
pub(super) fn own_tag(name: &str, value: &impl Serialize) -> String {
    format!("<huly-{name}{}/>", data_attribute(value))
}

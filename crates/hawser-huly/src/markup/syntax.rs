//! The ranges of a Markdown text that are syntax but are spelt with words. A search for a passage
//! must not match inside them.

use std::ops::Range;

use pulldown_cmark::{Event, Tag};

use super::events::parser;
use super::html::{Token, next_token};
use super::links::SCHEME;

/// The HTML tags that the writer uses. Any other, such as `Vec<u8>`, is prose.
const WRITTEN_TAGS: [&str; 12] =
    ["table", "tr", "td", "th", "p", "br", "b", "i", "s", "u", "code", "span"];
const TEXT_VALUE: &str = r#""text":""#;

/// The tags, character codes and `huly://` addresses of a text, in order.
pub(crate) struct SyntaxRanges(Vec<Range<usize>>);

impl SyntaxRanges {
    pub(crate) fn of(markdown: &str) -> Self {
        let mut parts = Vec::new();
        for (event, range) in parser(markdown).into_offset_iter() {
            let source = &markdown[range.clone()];
            match event {
                Event::Html(_) | Event::InlineHtml(_) => tags(source, range.end, &mut parts),
                Event::Text(text) if source.starts_with("&#") && *text != *source => {
                    parts.push(range);
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                    if dest_url.starts_with(SCHEME) =>
                {
                    let start = source.rfind(&*dest_url).map(|at| range.start + at);
                    parts.extend(start.map(|start| start..start + dest_url.len()));
                }
                _ => {}
            }
        }
        parts.sort_by_key(|part| part.start);
        Self(parts)
    }

    /// Whether `passage` lies inside one range and is not all of it.
    pub(crate) fn strictly_contains(&self, passage: &Range<usize>) -> bool {
        let before = &self.0[..self.0.partition_point(|part| part.start <= passage.start)];
        before.last().is_some_and(|part| passage.end <= part.end && part != passage)
    }
}

/// Adds the tags in `html`, which ends at `end`, without the texts that their JSON carries.
fn tags(mut html: &str, end: usize, parts: &mut Vec<Range<usize>>) {
    while let Some(token) = next_token(&mut html) {
        let Token::Tag(tag) = token else { continue };
        if !tag.name.starts_with("huly-") && !WRITTEN_TAGS.contains(&tag.name) {
            continue;
        }
        let mut rest = tag.source;
        let tag_end = end - html.len();
        while let Some((_, text)) = rest.split_once(TEXT_VALUE) {
            parts.push(tag_end - rest.len()..tag_end - text.len());
            rest = &text[closing_quote(text)..];
        }
        parts.push(tag_end - rest.len()..tag_end);
    }
}

fn closing_quote(json: &str) -> usize {
    let mut is_escaped = false;
    let closes = |byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    };
    json.bytes().position(closes).unwrap_or(json.len())
}

//! Markup to Markdown: the content of one paragraph, heading or cell.

use super::html::{Token, data_attribute, next_token, own_tag};
use super::links::{FILE_PREFIX, SCHEME};
use super::render::extra_attrs;
use super::{Mark, Node, WorkspaceUrls, from_markdown};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Paragraph,
    Heading,
    Cell,
}

/// Ways to write a line, from the easiest to read to the one that always works.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Style {
    Bare,
    Escaped,
    /// HTML for bold and the like, whose Markdown signs work only next to certain characters.
    Tagged,
    /// Hawser's own tags for all but the text.
    Explicit,
}

/// The content of `block`, followed by `tags` that annotate the nodes around it.
pub(super) fn write(block: &Node, tags: &str, place: Place, urls: &WorkspaceUrls) -> String {
    let tags = extra_attrs(block, &["level"]) + tags;
    let written = |style| Writer { style, place }.line(&block.content) + &tags;
    [Style::Bare, Style::Escaped, Style::Tagged]
        .into_iter()
        .map(written)
        .find(|line| reads_back(line, &block.content, place, urls))
        .unwrap_or_else(|| written(Style::Explicit))
}

fn reads_back(line: &str, content: &[Node], place: Place, urls: &WorkspaceUrls) -> bool {
    let (probe, depth) = match place {
        // Inside a list item, where a leading `[x]` has a meaning too if anything follows it.
        Place::Paragraph => (format!("- {}\n", line.replace('\n', "\n  ")), 3),
        Place::Heading => (format!("# {line}"), 1),
        Place::Cell => (format!("| {line} |\n|---|"), 4),
    };
    let Ok(document) = from_markdown(&probe, urls) else { return false };
    let only_child = |node: Node, _| match <[Node; 1]>::try_from(node.content) {
        Ok([child]) if child.kind != "todoItem" => Some(child),
        _ => None,
    };
    (0..depth).try_fold(document, only_child).is_some_and(|block| block.content == content)
}

pub(super) fn longest_backtick_run(text: &str) -> usize {
    text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0)
}

struct Writer {
    style: Style,
    place: Place,
}

impl Writer {
    fn line(&self, nodes: &[Node]) -> String {
        let mut line = String::new();
        let mut open: Vec<&Mark> = Vec::new();
        for (index, node) in nodes.iter().enumerate() {
            let kept = open.iter().take_while(|mark| node.marks.contains(mark)).count();
            line.extend(open.drain(kept..).rev().map(|mark| self.delimiters(mark).1));
            let is_span = self.is_code_span(node);
            let mut new: Vec<_> =
                node.marks.iter().filter(|mark| !is_span && !open.contains(mark)).collect();
            // The mark that lasts longest goes outermost.
            new.sort_by_key(|mark| {
                let run = nodes[index..].iter().take_while(|node| node.marks.contains(mark));
                std::cmp::Reverse(run.count())
            });
            line.extend(new.iter().map(|mark| self.delimiters(mark).0));
            open.extend(new);
            line += &self.node(node, index == 0, index + 1 == nodes.len());
        }
        line.extend(open.into_iter().rev().map(|mark| self.delimiters(mark).1));
        line
    }

    fn is_code_span(&self, node: &Node) -> bool {
        self.style < Style::Explicit && node.kind == "text" && node.marks == [Mark::new("code")]
    }

    fn node(&self, node: &Node, is_first: bool, is_last: bool) -> String {
        let keeps_lines = self.place == Place::Paragraph && self.style < Style::Tagged;
        let written = match node.kind.as_str() {
            "text" if self.is_code_span(node) => Some(self.code_span(&node.text)),
            "text" => Some(self.text(&node.text, is_first, is_last)),
            _ if self.style == Style::Explicit => None,
            "hardBreak" if keeps_lines && !is_last => Some("\\\n".to_owned()),
            "hardBreak" => Some("<br>".to_owned()),
            "comment" => Some(format!("<!--{}-->", node.plain_text())),
            "reference" => self.mention(node),
            "image" => self.image(node),
            _ => None,
        };
        written.unwrap_or_else(|| own_tag("inline", &Node { marks: Vec::new(), ..node.clone() }))
    }

    fn mention(&self, node: &Node) -> Option<String> {
        let address = format!("{SCHEME}{}/{}", node.attr("objectclass")?, node.attr("id")?);
        let label = self.text(node.attr("label")?, false, false);
        let extra = extra_attrs(node, &["id", "objectclass", "label"]);
        Some(format!("[{label}]{}{extra}", target(&address, None)))
    }

    fn image(&self, node: &Node) -> Option<String> {
        let (source, address) = match node.attr("file-id") {
            Some(blob) => ("file-id", format!("{FILE_PREFIX}{blob}")),
            None => ("src", node.attr("src")?.to_owned()),
        };
        let alt = self.text(node.attr("alt").unwrap_or_default(), false, false);
        let extra = extra_attrs(node, &[source, "alt", "title"]);
        Some(format!("![{alt}]{}{extra}", target(&address, node.attr("title"))))
    }

    fn code_span(&self, code: &str) -> String {
        let fence = "`".repeat(longest_backtick_run(code) + 1);
        let is_padded = code.starts_with(' ') && code.ends_with(' ') && !code.trim().is_empty();
        let pad = if is_padded || code.starts_with('`') || code.ends_with('`') { " " } else { "" };
        let code = if self.place == Place::Cell { code.replace('|', "\\|") } else { code.into() };
        format!("{fence}{pad}{code}{pad}{fence}")
    }

    fn text(&self, text: &str, starts_line: bool, ends_line: bool) -> String {
        if self.style == Style::Bare && !may_pair_with_later_text(text, starts_line) {
            return text.to_owned();
        }
        let keeps_lines = self.place == Place::Paragraph && self.style == Style::Escaped;
        let mut written = String::new();
        // Whether this line holds only digits so far, so that a sign could start a block.
        let mut near_start = starts_line;
        let mut previous = starts_line.then_some('\n');
        let mut letters = text.chars().peekable();
        while let Some(letter) = letters.next() {
            let next = letters.peek().copied().or(ends_line.then_some('\n'));
            let at_edge = previous == Some('\n') || next == Some('\n');
            let in_word = [previous, next].iter().all(|it| it.is_some_and(char::is_alphanumeric));
            let needs_backslash = match letter {
                '\\' | '`' | '*' | '[' | ']' | '<' | '~' | '|' => true,
                '_' => !in_word,
                '&' => next != Some(' '),
                '!' => letters.peek().is_none() && !ends_line,
                '#' => near_start || self.place == Place::Heading,
                '>' | '-' | '+' | '=' | '.' | ')' | ':' => near_start,
                _ => false,
            };
            let needs_entity = match letter {
                '\n' => at_edge || !keeps_lines,
                '\r' | '\u{feff}' => true,
                _ => at_edge && letter.is_whitespace(),
            };
            if needs_entity {
                written += &format!("&#{};", u32::from(letter));
            } else {
                written.extend(needs_backslash.then_some('\\').into_iter().chain([letter]));
            }
            near_start = letter == '\n' || near_start && letter.is_ascii_digit();
            previous = Some(letter);
        }
        written
    }

    /// What opens and what closes a mark.
    fn delimiters(&self, mark: &Mark) -> (String, String) {
        let tag =
            |name: &str, attributes: &str| (format!("<{name}{attributes}>"), format!("</{name}>"));
        let sign = |sign: &str, name| match self.style {
            Style::Bare | Style::Escaped => (sign.to_owned(), sign.to_owned()),
            _ => tag(name, ""),
        };
        let shows = |names: &[&str]| {
            self.style < Style::Explicit && mark.attrs.keys().all(|it| names.contains(&it.as_str()))
        };
        match (mark.kind.as_str(), mark.attr("href"), mark.attr("color")) {
            ("bold", ..) if mark.attrs.is_empty() => sign("**", "b"),
            ("italic", ..) if mark.attrs.is_empty() => sign("*", "i"),
            ("strike", ..) if mark.attrs.is_empty() => sign("~~", "s"),
            ("underline", ..) if mark.attrs.is_empty() => tag("u", ""),
            ("code", ..) if mark.attrs.is_empty() => tag("code", ""),
            ("link", Some(address), _) if shows(&["href", "title"]) => {
                ("[".to_owned(), format!("]{}", target(address, mark.attr("title"))))
            }
            ("textStyle", _, Some(colour)) if shows(&["color"]) => {
                tag("span", &format!(" style=\"color: {colour}\""))
            }
            _ => tag("huly-mark", &data_attribute(mark)),
        }
    }
}

/// Whether `text` holds what is harmless alone but not beside other blocks: HTML that a later one
/// could close, or a link definition that any could use.
fn may_pair_with_later_text(mut text: &str, starts_line: bool) -> bool {
    let starts_block = starts_line && text.starts_with('<') || text.contains("\n<");
    let may_define = text.contains("]:");
    let mut tokens = std::iter::from_fn(|| next_token(&mut text));
    starts_block
        || may_define
        || tokens.any(|token| matches!(token, Token::Tag(tag) if tag.mark().is_some()))
}

/// `(address "title")`.
fn target(address: &str, title: Option<&str>) -> String {
    let escape = |text: &str| {
        let escaped =
            |letter| "\\<>\"|".contains(letter).then_some('\\').into_iter().chain([letter]);
        text.chars().flat_map(escaped).collect::<String>()
    };
    let title = title.map(|title| format!(" \"{}\"", escape(title))).unwrap_or_default();
    if address.is_empty() || address.contains([' ', '(', ')']) {
        format!("(<{}>{title})", escape(address))
    } else {
        format!("({}{title})", escape(address))
    }
}

//! Markdown to markup.

use std::collections::HashMap;

use hawser_core::{ToolError, suggest};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Tag, TagEnd};

use super::html::{self, Token};
use super::{Mark, Node, WorkspaceUrls, events};

/// The deepest nesting allowed. It keeps recursion shallow, and the stored JSON within the depth
/// that parsers accept.
const MAX_DEPTH: usize = 48;

/// Converts `markdown`. It fails only on absurd nesting, a damaged `<huly-…>` tag, or a table row
/// that is longer than its header.
pub fn from_markdown(markdown: &str, urls: &WorkspaceUrls) -> Result<Node, ToolError> {
    let source = markdown.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut builder = Builder {
        urls,
        source: &source,
        offset: 0,
        last_closing_tags: HashMap::new(),
        root: Node::new("doc"),
        open: Vec::new(),
        marks: Vec::new(),
        columns: Vec::new(),
        html_block: String::new(),
    };
    for (event, range) in events::read(&source)? {
        builder.offset = range.start;
        builder.event(event)?;
    }
    builder.close_from(0);
    Ok(builder.root.normalized())
}

#[derive(Clone, Copy, PartialEq)]
enum Opener {
    Markdown,
    Html,
    /// A paragraph around inline content that came without one.
    Implied,
}

struct Builder<'a> {
    urls: &'a WorkspaceUrls,
    source: &'a str,
    offset: usize,
    last_closing_tags: HashMap<String, Option<usize>>,
    root: Node,
    open: Vec<(Node, Opener)>,
    /// Each mark in force, with the HTML tag that began it, or "" for Markdown.
    marks: Vec<(Mark, String)>,
    columns: Vec<Alignment>,
    html_block: String,
}

impl Builder<'_> {
    fn event(&mut self, event: Event<'_>) -> Result<(), ToolError> {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(TagEnd::HtmlBlock) => {
                let block = std::mem::take(&mut self.html_block);
                self.html(block.trim(), true)?;
                self.end_paragraph();
            }
            Event::End(tag) => self.end(tag),
            Event::Html(html) => self.html_block.push_str(&html),
            Event::InlineHtml(html) => self.html(&html, false)?,
            Event::Text(text) => self.inline(Node::text(&text)),
            Event::Code(text) => {
                self.inline(Node { marks: vec![Mark::new("code")], ..Node::text(&text) });
            }
            Event::SoftBreak => self.inline(Node::text("\n")),
            Event::HardBreak => self.inline(Node::new("hardBreak")),
            Event::Rule => self.block(Node::new("horizontalRule")),
            Event::TaskListMarker(checked) => {
                if let Some(item) = self.innermost("listItem") {
                    *item = Node::new("todoItem").with("checked", checked);
                }
            }
            // These need parser options that are off.
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
        self.check_depth()
    }

    fn check_depth(&self) -> Result<(), ToolError> {
        if self.open.len().max(self.marks.len()) > MAX_DEPTH {
            return Err(ToolError::validation(format!("The text nests over {MAX_DEPTH} deep.")));
        }
        Ok(())
    }

    fn start(&mut self, tag: Tag<'_>) {
        let node = match tag {
            Tag::Paragraph => Node::new("paragraph"),
            Tag::Heading { level, .. } => Node::new("heading").with("level", level as u8),
            Tag::BlockQuote(_) => Node::new("blockquote"),
            Tag::CodeBlock(CodeBlockKind::Fenced(language)) => {
                let kind = if &*language == "mermaid" { "mermaid" } else { "codeBlock" };
                Node::new(kind).with("language", &*language)
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => Node::new("codeBlock"),
            Tag::List(Some(start)) => Node::new("orderedList").with("start", start),
            Tag::List(None) => Node::new("bulletList"),
            Tag::Item => Node::new("listItem"),
            Tag::Table(columns) => {
                self.columns = columns;
                Node::new("table")
            }
            Tag::TableHead | Tag::TableRow => Node::new("tableRow"),
            Tag::TableCell => return self.start_cell(),
            Tag::Emphasis => return self.marks.push((Mark::new("italic"), String::new())),
            Tag::Strong => return self.marks.push((Mark::new("bold"), String::new())),
            Tag::Strikethrough => return self.marks.push((Mark::new("strike"), String::new())),
            Tag::Link { link_type, dest_url, title, .. } => {
                if let Some(mention) = self.urls.mention(&dest_url) {
                    return self.start_inline(mention);
                }
                let scheme = if link_type == LinkType::Email { "mailto:" } else { "" };
                let link = Mark::new("link").with("href", &format!("{scheme}{dest_url}"));
                return self.marks.push((link.with("title", &title), String::new()));
            }
            Tag::Image { dest_url, title, .. } => {
                return self.start_inline(self.urls.image(&dest_url).with("title", &*title));
            }
            _ => return self.end_paragraph(),
        };
        self.end_paragraph();
        self.open.push((node, Opener::Markdown));
    }

    fn start_cell(&mut self) {
        let column = self.top().content.len();
        let is_head = self.innermost("table").is_some_and(|table| table.content.is_empty());
        let alignment = match self.columns.get(column) {
            Some(Alignment::Center) => Some("center"),
            Some(Alignment::Right) => Some("right"),
            _ => None,
        };
        let kind = if is_head { "tableHeader" } else { "tableCell" };
        self.open.push((Node::new(kind), Opener::Markdown));
        self.open.push((Node::new("paragraph").with("textAlign", alignment), Opener::Implied));
    }

    /// Opens a mention or an image, whose content becomes its label.
    fn start_inline(&mut self, node: Node) {
        self.ensure_paragraph();
        let node = self.marked(node);
        self.open.push((node, Opener::Markdown));
    }

    fn end(&mut self, tag: TagEnd) {
        let is_mark = match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => true,
            TagEnd::Link => self.top().kind != "reference",
            _ => false,
        };
        if is_mark {
            self.end_mark("");
        } else if let Some(index) = self.open.iter().rposition(|it| it.1 == Opener::Markdown) {
            self.close_from(index);
        }
    }

    fn end_mark(&mut self, tag: &str) -> bool {
        let index = self.marks.iter().rposition(|(_, opener)| opener == tag);
        index.map(|index| self.marks.remove(index)).is_some()
    }

    fn end_paragraph(&mut self) {
        // An HTML paragraph needs no closing tag either.
        let is_loose =
            |(node, opener): &(Node, _)| node.kind == "paragraph" && *opener != Opener::Markdown;
        if self.open.last().is_some_and(is_loose) {
            self.close_from(self.open.len() - 1);
        }
    }

    fn close_from(&mut self, index: usize) {
        while self.open.len() > index
            && let Some((node, opener)) = self.open.pop()
        {
            if matches!(node.kind.as_str(), "paragraph" | "heading") {
                self.marks.clear();
            }
            let finished = finish(node, opener);
            self.top().content.extend(finished);
        }
    }

    fn top(&mut self) -> &mut Node {
        self.open.last_mut().map_or(&mut self.root, |(node, _)| node)
    }

    fn innermost(&mut self, kind: &str) -> Option<&mut Node> {
        self.open.iter_mut().rev().map(|(node, _)| node).find(|node| node.kind == kind)
    }

    fn takes_inline(&mut self) -> bool {
        let kind = self.top().kind.as_str();
        matches!(kind, "paragraph" | "heading" | "codeBlock" | "mermaid" | "reference" | "image")
    }

    fn ensure_paragraph(&mut self) {
        if !self.takes_inline() {
            self.open.push((Node::new("paragraph"), Opener::Implied));
        }
    }

    fn marked(&self, mut node: Node) -> Node {
        node.marks.extend(self.marks.iter().map(|(mark, _)| mark.clone()));
        node
    }

    fn inline(&mut self, node: Node) {
        self.ensure_paragraph();
        let node = self.marked(node);
        self.top().content.push(node);
    }

    fn block(&mut self, node: Node) {
        self.end_paragraph();
        self.top().content.push(node);
    }

    fn html(&mut self, mut rest: &str, is_block: bool) -> Result<(), ToolError> {
        while let Some(token) = html::next_token(&mut rest) {
            match token {
                Token::Text(text) if text.trim().is_empty() && !self.takes_inline() => {}
                Token::Text(text) => self.inline(Node::text(&html::decode(text))),
                Token::Comment(text) => self.inline(Node::of("comment", vec![Node::text(text)])),
                Token::Tag(tag) if is_block && self.structure(&tag) || self.inline_tag(&tag) => {}
                Token::Tag(tag) if tag.name.starts_with("huly-") => {
                    let tag = suggest::excerpt(tag.source);
                    return Err(ToolError::validation(format!("The tag {tag} is damaged."))
                        .hint("Copy each <huly-…> tag exactly as it was read, or remove it."));
                }
                Token::Tag(tag) => self.inline(Node::text(tag.source)),
            }
            self.check_depth()?;
        }
        Ok(())
    }

    /// Whether a closing tag follows. A tag that is never closed is prose about a tag.
    fn is_closed_later(&mut self, name: &str) -> bool {
        let find = || self.source.rfind(&format!("</{name}>"));
        let last = self.last_closing_tags.entry(name.to_owned()).or_insert_with(find);
        last.is_some_and(|last| last > self.offset)
    }

    /// Applies a tag that shapes blocks. False if it is not one.
    fn structure(&mut self, tag: &html::Tag<'_>) -> bool {
        let kind = match tag.name {
            "huly-block" => return tag.data().map(|node| self.block(node)).is_some(),
            "thead" | "tbody" | "tfoot" => return self.innermost("table").is_some(),
            "table" => "table",
            "tr" => "tableRow",
            "td" => "tableCell",
            "th" => "tableHeader",
            "p" => "paragraph",
            _ => return false,
        };
        if tag.closes {
            let own = self.open.iter().rev().take_while(|(_, opener)| *opener != Opener::Markdown);
            let above = own.into_iter().position(|it| it.0.kind == kind && it.1 == Opener::Html);
            return above.map(|above| self.close_from(self.open.len() - 1 - above)).is_some();
        }
        if !self.is_closed_later(tag.name) {
            return false;
        }
        self.end_paragraph();
        let fits = match kind {
            "tableRow" => self.top().kind == "table",
            "tableCell" | "tableHeader" => self.top().kind == "tableRow",
            _ => !self.takes_inline(),
        };
        if fits {
            let mut node = Node { attrs: tag.data().unwrap_or_default(), ..Node::new(kind) };
            for span in ["colspan", "rowspan"] {
                node.attrs.extend(tag.attribute(span).map(|count| (span.to_owned(), count.into())));
            }
            self.open.push((node, Opener::Html));
        }
        fits
    }

    /// Applies a tag that stands within a line. False if it is not one.
    fn inline_tag(&mut self, tag: &html::Tag<'_>) -> bool {
        let node = match tag.name {
            name if tag.closes => return !name.is_empty() && self.end_mark(name),
            "br" => Some(Node::new("hardBreak")),
            "img" => tag.attribute("src").map(|address| {
                let image = self.urls.image(&address).with("alt", tag.attribute("alt"));
                image.with("width", tag.attribute("width"))
            }),
            "huly-inline" => tag.data(),
            "huly-attrs" => return tag.data().is_some_and(|attrs| self.annotate(attrs)),
            name => {
                let mark = tag.mark().filter(|_| self.is_closed_later(name));
                return mark.map(|mark| self.marks.push((mark, name.to_owned()))).is_some();
            }
        };
        node.map(|node| self.inline(node)).is_some()
    }

    /// Adds attributes to the node just before the tag, or else the one around it, of that type.
    fn annotate(&mut self, extra: Node) -> bool {
        self.ensure_paragraph();
        let target = match self.top().content.last_mut() {
            Some(previous) if previous.kind == extra.kind => Some(previous),
            _ => self.innermost(&extra.kind),
        };
        // An edit may have turned the node into another kind, to which they do not apply.
        if let Some(target) = target {
            target.attrs.extend(extra.attrs);
        }
        true
    }
}

/// What a completed node becomes in its parent.
fn finish(mut node: Node, opener: Opener) -> Vec<Node> {
    match node.kind.as_str() {
        "codeBlock" | "mermaid" => {
            let code = node.plain_text();
            node.content = vec![Node::text(code.strip_suffix('\n').unwrap_or(&code))];
        }
        "reference" | "image" => {
            let name = if node.kind == "image" { "alt" } else { "label" };
            let label = node.plain_text();
            node = Node { content: Vec::new(), ..node }.with(name, label);
        }
        "bulletList" => return split_todos(node),
        // Markdown has no table without a header row, so an empty one stands for none.
        "table" if opener == Opener::Markdown && node.content.len() > 1 => {
            let is_blank = |cell: &Node| cell.content.iter().all(|it| it.content.is_empty());
            if node.content.first().is_some_and(|head| head.content.iter().all(is_blank)) {
                node.content.remove(0);
            }
        }
        _ => {}
    }
    vec![node]
}

/// Splits a list into runs of to-dos and of other items, since the editor keeps to-dos in a list of
/// their own kind.
fn split_todos(list: Node) -> Vec<Node> {
    let mut lists: Vec<Node> = Vec::new();
    for item in list.content {
        let kind = if item.kind == "todoItem" { "todoList" } else { "bulletList" };
        match lists.last_mut() {
            Some(last) if last.kind == kind => last.content.push(item),
            _ => lists.push(Node { attrs: list.attrs.clone(), ..Node::of(kind, vec![item]) }),
        }
    }
    lists
}

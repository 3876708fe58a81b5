//! Markup to Markdown: the blocks.

use super::html::own_tag;
use super::inline::{self, Place};
use super::{Node, WorkspaceUrls, from_markdown, table};

/// Converts a normalised document, such that [`from_markdown`] gives the same tree again.
pub fn to_markdown(document: &Node, urls: &WorkspaceUrls) -> String {
    if document.is_blank() {
        return String::new();
    }
    let checked = |(node, text): (&Node, String)| {
        if reads_back(&text, node, urls) { text } else { own_tag("block", node) }
    };
    let written = document.content.iter().zip(blocks(&document.content, urls));
    written.map(checked).collect::<Vec<_>>().join("\n\n")
}

pub(super) fn reads_back(markdown: &str, block: &Node, urls: &WorkspaceUrls) -> bool {
    from_markdown(markdown, urls).is_ok_and(|read| read.content == std::slice::from_ref(block))
}

pub(super) fn blocks(nodes: &[Node], urls: &WorkspaceUrls) -> Vec<String> {
    // Two lists in a row would merge if they used the same marker.
    let mut after_list = false;
    let mut other_marker = false;
    let write = |node: &Node| {
        other_marker = after_list && !other_marker;
        after_list = is_list(node);
        match node.kind.as_str() {
            "paragraph" if node.is_empty_paragraph() => "<p></p>".to_owned(),
            "paragraph" => inline::write(node, "", Place::Paragraph, urls),
            "heading" => heading(node, urls),
            "horizontalRule" if node.attrs.is_empty() => "---".to_owned(),
            "blockquote" => indent(&blocks(&node.content, urls).join("\n\n"), "> ", "> "),
            "codeBlock" | "mermaid" => code(node, urls),
            "table" => table::write(node, urls),
            _ if after_list => list(node, other_marker, urls),
            _ => own_tag("block", node),
        }
    };
    nodes.iter().map(write).collect()
}

fn is_list(node: &Node) -> bool {
    matches!(node.kind.as_str(), "bulletList" | "orderedList" | "todoList")
}

/// The tag for those of a node's attributes that its Markdown form does not show.
pub(super) fn extra_attrs(node: &Node, shown: &[&str]) -> String {
    let mut extra = Node { attrs: node.attrs.clone(), ..Node::new(&node.kind) };
    extra.attrs.retain(|name, _| !shown.contains(&name.as_str()));
    if extra.attrs.is_empty() { String::new() } else { own_tag("attrs", &extra) }
}

fn heading(node: &Node, urls: &WorkspaceUrls) -> String {
    let level = node.attrs.get("level").and_then(|level| level.as_u64()).unwrap_or(1).clamp(1, 6);
    let text = inline::write(node, "", Place::Heading, urls);
    format!("{} {text}", "#".repeat(level as usize))
}

fn code(node: &Node, urls: &WorkspaceUrls) -> String {
    let code = node.plain_text();
    let fence = "`".repeat(inline::longest_backtick_run(&code).max(2) + 1);
    let text = format!("{fence}{}\n{code}\n{fence}", node.attr("language").unwrap_or_default());
    if reads_back(&text, node, urls) { text } else { own_tag("block", node) }
}

fn first_number(list: &Node) -> u64 {
    list.attrs.get("start").and_then(|start| start.as_u64()).unwrap_or(1)
}

fn list(node: &Node, other_marker: bool, urls: &WorkspaceUrls) -> String {
    let write = |(index, item): (usize, &Node)| {
        let number = first_number(node).saturating_add(index as u64);
        let marker = match (node.kind == "orderedList", other_marker) {
            (true, false) => format!("{number}. "),
            (true, true) => format!("{number}) "),
            (false, false) => "- ".to_owned(),
            (false, true) => "* ".to_owned(),
        };
        let mut tags = extra_attrs(item, &["checked"]);
        if index == 0 {
            tags += &extra_attrs(node, &["start"]);
        }
        indent(&list_item(item, &tags, urls), &marker, &" ".repeat(marker.len()))
    };
    node.content.iter().enumerate().map(write).collect::<Vec<_>>().join("\n")
}

fn list_item(item: &Node, tags: &str, urls: &WorkspaceUrls) -> String {
    let Some((first, rest)) = item.content.split_first() else { return String::new() };
    let checkbox = match item.attrs.get("checked").and_then(|checked| checked.as_bool()) {
        Some(true) => "[x] ",
        Some(false) => "[ ] ",
        None => "",
    };
    let mut line = inline::write(first, tags, Place::Paragraph, urls);
    if line.is_empty() && (!rest.is_empty() || !checkbox.is_empty()) {
        // An item that starts empty ends at the first blank line.
        line = own_tag("attrs", first);
    }
    // A sub-list can follow on the next line unless Markdown would take it for more text.
    let follows_closely = |next: &Node| {
        let starts_empty = next.content.first().is_none_or(|item| item.plain_text().is_empty());
        is_list(next) && first_number(next) == 1 && !starts_empty && !line.starts_with('<')
    };
    let gap = match rest.first() {
        None => "",
        Some(next) if follows_closely(next) => "\n",
        Some(_) => "\n\n",
    };
    format!("{checkbox}{line}{gap}{}", blocks(rest, urls).join("\n\n"))
}

fn indent(text: &str, first: &str, others: &str) -> String {
    let prefixed = |(index, line): (usize, &str)| {
        let prefix = if index == 0 { first } else { others };
        if line.is_empty() { prefix.trim_end().to_owned() } else { format!("{prefix}{line}") }
    };
    text.split('\n').enumerate().map(prefixed).collect::<Vec<_>>().join("\n")
}

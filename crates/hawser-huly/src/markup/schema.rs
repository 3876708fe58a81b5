//! The rules of Huly's editor, and the one form in which equal texts are equal trees.

use hawser_core::JsonObject;
use serde_json::Value;

use super::{Mark, Node};

const INLINE: [&str; 7] = ["text", "hardBreak", "reference", "image", "file", "emoji", "comment"];

impl Node {
    /// The same text with defaults left out, neighbouring runs joined, and whatever the editor's
    /// schema demands filled in. Nodes of unknown types keep their children as they are.
    #[must_use]
    pub fn normalized(mut self) -> Self {
        if let Some(start) = self.attrs.shift_remove("order") {
            let name = if self.kind == "orderedList" { "start" } else { "order" };
            self.attrs.entry(name).or_insert(start);
        }
        tidy_attrs(&self.kind, &mut self.attrs);
        tidy_marks(&mut self.marks);
        let children = join_runs(self.content.into_iter().map(Self::normalized));
        self.content = match self.kind.as_str() {
            "doc" | "blockquote" | "tableCell" | "tableHeader" => blocks(children),
            "listItem" | "todoItem" => item_blocks(children),
            "table" => wrap_others(children, &["tableRow"]),
            "tableRow" => wrap_others(children, &["tableCell", "tableHeader"]),
            "bulletList" | "orderedList" => wrap_others(children, &["listItem", "todoItem"]),
            "todoList" => wrap_others(children, &["todoItem"]),
            "reference" => Vec::new(),
            _ => children,
        };
        self
    }
}

fn tidy_attrs(kind: &str, attrs: &mut JsonObject) {
    for name in ["level", "start", "colspan", "rowspan"] {
        if let Some(value) = attrs.get_mut(name)
            && let Some(number) = value.as_str().and_then(|text| text.parse::<u64>().ok())
        {
            *value = number.into();
        }
    }
    attrs.retain(|name, value| !is_default(kind, name, value));
    let required: (&str, Value) = match kind {
        "todoItem" => ("checked", false.into()),
        "heading" => ("level", 1.into()),
        "mermaid" => ("language", "mermaid".into()),
        _ => return,
    };
    attrs.entry(required.0).or_insert(required.1);
}

fn is_default(kind: &str, name: &str, value: &Value) -> bool {
    match (kind, name) {
        _ if value.is_null() => true,
        // Huly's own converter notes which characters the Markdown used.
        ("heading" | "bold" | "italic", "marker") | ("bulletList" | "todoList", "bullet") => true,
        ("orderedList", "start") | ("tableCell" | "tableHeader", "colspan" | "rowspan") => {
            value == 1
        }
        ("codeBlock", "language") | ("image", "alt" | "title") | ("link", "title") => value == "",
        ("link", "target") => value == "_blank",
        ("link", "rel") => value == "noopener noreferrer",
        ("link", "class") => value == "cursor-pointer",
        _ => false,
    }
}

fn tidy_marks(marks: &mut Vec<Mark>) {
    for mark in marks.iter_mut() {
        tidy_attrs(&mark.kind, &mut mark.attrs);
    }
    marks.sort_by(|left, right| left.kind.cmp(&right.kind));
    // Only comment threads may overlap their own kind.
    marks.dedup_by(|next, kept| {
        next.kind == kept.kind && (next.kind != "inline-comment" || next == kept)
    });
    // Code admits no other mark. A style gives way to it, but a link holds information.
    if marks.iter().any(|mark| mark.kind == "code") {
        let is_style = |kind: &str| matches!(kind, "bold" | "italic" | "strike" | "underline");
        if marks.iter().all(|mark| mark.kind == "code" || is_style(&mark.kind)) {
            marks.retain(|mark| mark.kind == "code");
        } else {
            marks.retain(|mark| mark.kind != "code");
        }
    }
}

fn join_runs(nodes: impl Iterator<Item = Node>) -> Vec<Node> {
    let mut joined: Vec<Node> = Vec::new();
    for node in nodes {
        let needs_children =
            matches!(node.kind.as_str(), "table" | "bulletList" | "orderedList" | "todoList");
        match joined.last_mut() {
            _ if needs_children && node.content.is_empty() => {}
            _ if node.kind != "text" => joined.push(node),
            _ if node.text.is_empty() => {}
            Some(last) if last.kind == "text" && last.marks == node.marks => {
                last.text.push_str(&node.text);
            }
            _ => joined.push(node),
        }
    }
    joined
}

fn blocks(children: Vec<Node>) -> Vec<Node> {
    let as_block = |node: Node| match node.kind.as_str() {
        kind if INLINE.contains(&kind) => Node::of("paragraph", vec![node]),
        _ => node,
    };
    if children.is_empty() {
        return vec![Node::new("paragraph")];
    }
    children.into_iter().map(as_block).collect()
}

fn item_blocks(children: Vec<Node>) -> Vec<Node> {
    let mut children = blocks(children);
    if children.first().is_some_and(|first| first.kind != "paragraph") {
        children.insert(0, Node::new("paragraph"));
    }
    children
}

/// Puts each child that is none of `allowed` into a node of the first allowed type.
fn wrap_others(children: Vec<Node>, allowed: &[&str]) -> Vec<Node> {
    let wrap = |node: Node| match allowed.first() {
        Some(wrapper) if !allowed.contains(&node.kind.as_str()) => {
            Node::of(wrapper, vec![node]).normalized()
        }
        _ => node,
    };
    children.into_iter().map(wrap).collect()
}

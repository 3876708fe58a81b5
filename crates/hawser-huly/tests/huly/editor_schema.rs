//! The content rules of Huly's editor, stated apart from the converter so that they can judge it.

use hawser_huly::markup::Node;

const INLINE: &[&str] = &["text", "hardBreak", "reference", "image", "file", "emoji", "comment"];
const BLOCKS: &[&str] = &[
    "paragraph",
    "heading",
    "blockquote",
    "bulletList",
    "orderedList",
    "todoList",
    "codeBlock",
    "mermaid",
    "markdown",
    "table",
    "horizontalRule",
    "embed",
];

pub(crate) fn is_valid(node: &Node) -> bool {
    let (allowed, least): (&[&str], usize) = match node.kind.as_str() {
        "doc" | "blockquote" | "tableCell" | "tableHeader" | "listItem" | "todoItem" => (BLOCKS, 1),
        "paragraph" | "heading" => (INLINE, 0),
        "bulletList" | "orderedList" => (&["listItem", "todoItem"], 1),
        "todoList" => (&["todoItem"], 1),
        "table" => (&["tableRow"], 1),
        "tableRow" => (&["tableCell", "tableHeader"], 0),
        "codeBlock" | "mermaid" | "markdown" | "comment" => (&["text"], 0),
        _ => (&[], 0),
    };
    let has_code = node.marks.iter().any(|mark| mark.kind == "code");
    node.content.len() >= least
        && node
            .content
            .iter()
            .all(|child| allowed.contains(&child.kind.as_str()) && is_valid(child))
        && (!node.kind.ends_with("Item") || node.content[0].kind == "paragraph")
        && (node.kind != "text" || !node.text.is_empty())
        && (!has_code || node.marks.len() == 1)
}

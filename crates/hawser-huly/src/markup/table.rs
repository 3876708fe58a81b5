//! Markup to Markdown: tables, with pipes where that is enough and otherwise in HTML.

use super::html::data_attribute;
use super::inline::{self, Place};
use super::render::{blocks, extra_attrs, reads_back};
use super::{Node, WorkspaceUrls};

pub(super) fn write(table: &Node, urls: &WorkspaceUrls) -> String {
    let piped = with_pipes(table, urls).filter(|text| reads_back(text, table, urls));
    piped.unwrap_or_else(|| as_html(table, urls))
}

fn with_pipes(table: &Node, urls: &WorkspaceUrls) -> Option<String> {
    let head = table.content.first()?;
    let alignments: Vec<_> = (0..head.content.len()).map(|at| alignment(table, at)).collect();
    let cell = |(cell, alignment): (&Node, &Option<&str>)| {
        let [paragraph] = cell.content.as_slice() else { return None };
        let mut paragraph = paragraph.clone();
        if alignment.is_some() {
            paragraph.attrs.shift_remove("textAlign");
        }
        let spans = cell.attrs.contains_key("colspan") || cell.attrs.contains_key("rowspan");
        (!spans).then(|| inline::write(&paragraph, &extra_attrs(cell, &[]), Place::Cell, urls))
    };
    let row = |row: &Node| row.content.iter().zip(&alignments).map(cell).collect();
    let mut rows: Vec<Vec<String>> = table.content.iter().map(row).collect::<Option<_>>()?;
    if head.content.first()?.kind != "tableHeader" {
        rows.insert(0, vec![String::new(); alignments.len()]);
    }
    let rule = |alignment: &Option<&str>| match alignment {
        Some("center") => ":-:".to_owned(),
        Some(_) => "--:".to_owned(),
        None => "---".to_owned(),
    };
    rows.insert(1, alignments.iter().map(rule).collect());
    let lines: Vec<_> = rows.iter().map(|cells| format!("| {} |", cells.join(" | "))).collect();
    Some(lines.join("\n"))
}

/// The alignment that a whole column shares, where the rule under the header can show it.
fn alignment(table: &Node, column: usize) -> Option<&str> {
    let mut all =
        table.content.iter().map(|row| row.content.get(column)?.content.first()?.attr("textAlign"));
    let first = all.next()??;
    (matches!(first, "center" | "right") && all.all(|other| other == Some(first))).then_some(first)
}

/// The table in HTML. The blank lines in it make a Markdown parser read each cell's content as
/// Markdown.
fn as_html(table: &Node, urls: &WorkspaceUrls) -> String {
    let mut text = format!("<table{}>\n", attributes(table));
    for row in &table.content {
        text += &format!("<tr{}>\n", attributes(row));
        for cell in &row.content {
            let name = if cell.kind == "tableHeader" { "th" } else { "td" };
            let content = match cell.content.as_slice() {
                [only] if only.is_empty_paragraph() => String::new(),
                content => format!("\n\n{}\n\n", blocks(content, urls).join("\n\n")),
            };
            text += &format!("<{name}{}>{content}</{name}>\n", attributes(cell));
        }
        text += "</tr>\n";
    }
    text + "</table>"
}

fn attributes(node: &Node) -> String {
    let mut others = node.attrs.clone();
    let span = |name| Some(format!(" {name}=\"{}\"", others.shift_remove(name)?.as_u64()?));
    let spans: String = ["colspan", "rowspan"].into_iter().filter_map(span).collect();
    if others.is_empty() { spans } else { spans + &data_attribute(&others) }
}

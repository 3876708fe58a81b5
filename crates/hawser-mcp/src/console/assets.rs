//! The page's files, built into the binary.

use include_dir::{Dir, include_dir};

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/console/page");

/// The MCP App's scripts, each after those that it imports. They are joined into one scope, so no
/// two may declare the same name.
const APP_MODULES: [&str; 9] = [
    "format.js",
    "picture.js",
    "graph/dom.js",
    "graph/camera.js",
    "graph/labels.js",
    "graph/shapes.js",
    "graph/dragging.js",
    "graph/graph.js",
    "app.js",
];

/// One file of the page.
pub(super) struct Asset {
    pub(super) media_type: &'static str,
    pub(super) text: &'static str,
}

/// The file at `path`, which is relative to the page.
pub(super) fn find(path: &str) -> Option<Asset> {
    let path = if path.is_empty() { "index.html" } else { path };
    let media_type = match path.rsplit('.').next()? {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        _ => "text/plain; charset=utf-8",
    };
    Some(Asset { media_type, text: PAGE.get_file(path)?.contents_utf8()? })
}

/// The graph as an MCP App, which must be a single document. It gets its data by calling `tool`.
pub(crate) fn app(tool: &str) -> String {
    let text = |name| find(name).map_or("", |asset| asset.text);
    let lines = APP_MODULES.into_iter().flat_map(|name| text(name).lines()).map(str::trim_start);
    let script = Vec::from_iter(lines.filter(|line| is_needed_in_app(line))).join("\n");
    format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>Network</title>\n\
         <style>{}{}</style>\n<body class=\"app\" data-tool=\"{tool}\">\n\
         <script type=\"module\">{script}</script></body></html>\n",
        text("theme.css"),
        text("graph/graph.css"),
    )
}

/// False for an import, and for a line that is all comment: with those the App would pass the 50 kB
/// that a resource may have.
fn is_needed_in_app(line: &str) -> bool {
    let is_in_block_comment = line.starts_with("/*") || line.starts_with('*');
    let has_code_after = line.split_once("*/").is_some_and(|(_, rest)| !rest.is_empty());
    !(line.starts_with("import ")
        || line.starts_with("//")
        || is_in_block_comment && !has_code_after)
}

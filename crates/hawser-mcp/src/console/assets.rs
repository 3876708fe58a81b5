//! The page's files, built into the binary.

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "icon.svg",
    "theme.css",
    "graph.css",
    "controls.css",
    "networks.css",
    "journal.css",
    "main.js",
    "api.js",
    "dom.js",
    "format.js",
    "dialog.js",
    "networks.js",
    "actions.js",
    "overview.js",
    "details.js",
    "approvals.js",
    "activity.js",
    "graph.js",
    "camera.js",
    "shapes.js",
    "labels.js",
    "app.js",
];

/// The MCP App's scripts, each after those that it imports. They are joined into one scope, so no
/// two may declare the same name.
const APP_MODULES: [&str; 7] =
    ["dom.js", "format.js", "camera.js", "labels.js", "shapes.js", "graph.js", "app.js"];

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
        _ => "text/javascript; charset=utf-8",
    };
    FILES.iter().find(|(name, _)| *name == path).map(|(_, text)| Asset { media_type, text })
}

/// The graph as an MCP App, which must be a single document. It gets its data by calling `tool`.
pub(crate) fn app(tool: &str) -> String {
    let text = |name| find(name).map_or("", |asset| asset.text);
    let lines = APP_MODULES.into_iter().flat_map(|name| text(name).split_inclusive('\n'));
    let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>Network</title>\n\
         <style>{}{}</style>\n<body class=\"app\" data-tool=\"{tool}\">\n\
         <script type=\"module\">{script}</script></body></html>\n",
        text("theme.css"),
        text("graph.css"),
    )
}

//! How a service declares an MCP resource.

use hawser_core::{JsonObject, Output, ToolError};
use percent_encoding::percent_decode_str;

/// A resource, which is another way to call a tool that only reads. It is offered exactly when
/// that tool is, and under the same rules.
pub struct Resource {
    /// `hawser://SERVICE/…`, where a `{segment}` is the tool's argument of that name.
    pub uri: &'static str,
    /// The name in the listing.
    pub name: &'static str,
    /// What it holds.
    pub description: &'static str,
    /// The media type of the tool's text.
    pub media_type: &'static str,
    /// The tool that reads it.
    pub tool: &'static str,
    /// The tool's other arguments.
    pub fixed_arguments: &'static [(&'static str, &'static str)],
    /// Turns a result that reports a missing item into an error. Most resources have `Ok` here.
    pub check: fn(Output) -> Result<Output, ToolError>,
}

impl Resource {
    /// The media type of a JSON result.
    pub const JSON: &str = "application/json";
    /// The media type of a Markdown result.
    pub const MARKDOWN: &str = "text/markdown";

    pub(crate) fn is_template(&self) -> bool {
        self.uri.contains('{')
    }

    /// The tool's arguments, if `uri` matches this resource.
    pub(crate) fn arguments(&self, uri: &str) -> Option<JsonObject> {
        let fixed = self.fixed_arguments.iter();
        let mut arguments: JsonObject =
            fixed.map(|(name, value)| ((*name).to_owned(), (*value).into())).collect();
        let mut segments = uri.split('/');
        for pattern in self.uri.split('/') {
            let segment = segments.next()?;
            match pattern.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
                Some(name) if !segment.is_empty() => {
                    let value = percent_decode_str(segment).decode_utf8().ok()?;
                    arguments.insert(name.to_owned(), value.into());
                }
                _ if segment == pattern => {}
                _ => return None,
            }
        }
        segments.next().is_none().then_some(arguments)
    }
}

//! Markdown to and from Huly's markup, a ProseMirror tree.
//!
//! The conversion loses nothing. What Markdown cannot say travels in `<huly-…>` tags, and the
//! writer reads back each block it writes, moving to a more explicit form until it gets the same
//! tree again.

mod events;
mod html;
mod inline;
mod links;
mod node;
mod parse;
mod render;
mod schema;
mod syntax;
mod table;
mod walk;
pub(crate) mod yjs;

pub(crate) use links::FILE_PREFIX;
pub use links::WorkspaceUrls;
pub use node::{Mark, Node};
pub use parse::from_markdown;
pub use render::to_markdown;
pub(crate) use syntax::SyntaxRanges;

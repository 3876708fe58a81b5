//! Addresses that stand for something inside the workspace: mentions and stored images.

use std::collections::HashMap;

use url::Url;

use super::Node;

pub(super) const SCHEME: &str = "huly://";
pub(crate) const FILE_PREFIX: &str = "huly://file/";

/// Where a text lives, so that links in the form Huly itself exports are recognised.
#[derive(Clone, Debug, Default)]
pub struct WorkspaceUrls {
    /// The web app's address, without a closing slash.
    pub front: String,
    /// The workspace's UUID.
    pub workspace: String,
}

impl WorkspaceUrls {
    /// The mention that a link to `address` stands for, if any.
    pub(super) fn mention(&self, address: &str) -> Option<Node> {
        let mention = |class: &str, id: &str| {
            Node::new("reference").with("id", id).with("objectclass", class)
        };
        if let Some(rest) = address.strip_prefix(SCHEME) {
            let (class, id) = rest.split_once('/').filter(|(class, _)| class.contains(':'))?;
            return Some(mention(class, id));
        }
        let query = self.query(address, "/browse?")?;
        Some(mention(query.get("_class")?, query.get("_id")?))
    }

    pub(super) fn image(&self, address: &str) -> Node {
        let image = Node::new("image");
        if let Some(blob) = address.strip_prefix(FILE_PREFIX) {
            return image.with("file-id", blob);
        }
        let mut query = self.query(address, "/files?").unwrap_or_default();
        match query.remove("file") {
            Some(blob) => image.with("file-id", blob).with("width", query.remove("width")),
            None => image.with("src", address),
        }
    }

    fn query(&self, address: &str, route: &str) -> Option<HashMap<String, String>> {
        address.strip_prefix(&self.front)?.strip_prefix(route)?;
        let query: HashMap<_, _> = Url::parse(address).ok()?.query_pairs().into_owned().collect();
        (query.get("workspace") == Some(&self.workspace)).then_some(query)
    }
}

//! What projects, teamspaces and channels have in common.

use serde_json::{Value, json};

use super::show;
use crate::Result;
use crate::model::Doc;
use crate::workspace::{Find, Workspace};

impl Workspace {
    /// The attributes of a space whose only member and owner is the caller, with `own` added.
    pub(crate) fn new_space(&self, name: &str, is_private: bool, own: Value) -> Value {
        let me = [&self.me.account];
        let mut attributes = Doc::from(json!({
            "name": name,
            "description": "",
            "private": is_private,
            "archived": false,
            "autoJoin": false,
            "members": me,
            "owners": me,
        }));
        attributes.0.extend(Doc::from(own).0);
        attributes.0.into()
    }

    /// The spaces of `class` by name.
    pub(crate) async fn spaces(&self, class: &str, with_archived: bool) -> Result<Vec<Doc>> {
        let find = Find::new(class, json!({})).ascending("name");
        self.find(if with_archived { find.with_archived() } else { find }).await
    }

    /// `private, archived, not a member`, as far as they apply.
    pub(crate) fn space_flags(&self, space: &Doc) -> String {
        show::joined([
            show::when(space.flag("private"), "private"),
            show::when(space.flag("archived"), "archived"),
            show::when(!self.is_member(space), "not a member"),
        ])
    }
}

//! The address at which Huly's web app shows an object.

use super::Workspace;
use crate::model::{Doc, class};

impl Workspace {
    /// The web address of `doc`, or nothing if the web app's own address is not known.
    ///
    /// An object with no page of its own, such as an attachment, has its parent's. An issue needs
    /// its `identifier`, and anything attached its `attachedTo` and `attachedToClass`.
    pub(crate) fn web_address(&self, doc: &Doc) -> String {
        match self.me.urls.front.as_str() {
            "" => String::new(),
            front => format!("{front}/workbench/{}/{}", self.slug(), path(doc)),
        }
    }

    /// The line of a result that gives the web address of `doc`, or nothing.
    pub(crate) fn url_line(&self, doc: &Doc) -> String {
        match self.web_address(doc).as_str() {
            "" => String::new(),
            address => format!("\nURL: {address}"),
        }
    }
}

/// What follows the workspace in the address.
fn path(doc: &Doc) -> String {
    let id = encoded(doc.id());
    let space = encoded(doc.space());
    match doc.class() {
        class::ISSUE if doc.text("identifier").is_empty() => {
            format!("tracker#{}", panel("tracker:component:EditIssue", doc))
        }
        class::ISSUE => format!("tracker/{}", encoded(doc.text("identifier"))),
        class::PROJECT => format!("tracker/{id}/issues"),
        class::MILESTONE => format!("tracker/{space}/milestones#{}", panel(ANY_PANEL, doc)),
        class::COMPONENT => format!("tracker/{space}/components#{}", panel(ANY_PANEL, doc)),
        class::LABEL => "tracker/labels".to_owned(),
        class::TEAMSPACE => format!("document/{id}"),
        // The web app reads only what follows the last hyphen.
        class::DOCUMENT => format!("document/document-{id}"),
        class::CHANNEL | class::DIRECT_MESSAGE => chat(doc.id(), doc.class()),
        class::MESSAGE => {
            format!("{}?message={id}", chat(doc.text("attachedTo"), doc.text("attachedToClass")))
        }
        class::THREAD_MESSAGE => {
            let chat = chat(doc.text("objectId"), doc.text("objectClass"));
            format!("{chat}/{}?message={id}", encoded(doc.text("attachedTo")))
        }
        class::PERSON | class::ORGANIZATION => format!("contact/{id}"),
        class::DRIVE => format!("drive/{id}"),
        class::DRIVE_FOLDER => format!("drive/folder/{id}"),
        class::DRIVE_FILE => format!("drive/file/{id}"),
        class::TODO | class::PROJECT_TODO => "time".to_owned(),
        class::ATTACHMENT | class::TIME_REPORT | class::LABEL_USE => path(&parent(doc)),
        other if other.starts_with("card:") => format!("card/{id}"),
        _ => format!("tracker#{}", panel(ANY_PANEL, doc)),
    }
}

/// The panel that shows an object of any class.
const ANY_PANEL: &str = "view:component:EditDoc";

fn panel(component: &str, doc: &Doc) -> String {
    encoded(&[component, doc.id(), doc.class(), "content"].join("|"))
}

fn chat(id: &str, class: &str) -> String {
    format!("chunter/{}", encoded(&format!("{id}|{class}")))
}

fn parent(doc: &Doc) -> Doc {
    let fields = [("_id", "attachedTo"), ("_class", "attachedToClass"), ("space", "space")];
    Doc(fields.into_iter().map(|(own, held)| (own.to_owned(), doc.get(held).clone())).collect())
}

fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::input::link;

    #[test]
    fn each_kind_has_the_path_that_the_web_app_gives_it() {
        for (class, expected) in [
            (class::ISSUE, "tracker/LAMP-1"),
            (class::PROJECT, "tracker/a1/issues"),
            (class::DOCUMENT, "document/document-a1"),
            (class::CHANNEL, "chunter/a1%7Cchunter%3Aclass%3AChannel"),
            (class::MESSAGE, "chunter/b2%7Ctracker%3Aclass%3AIssue?message=a1"),
            (
                class::TIME_REPORT,
                "tracker#tracker%3Acomponent%3AEditIssue%7Cb2%7Ctracker%3Aclass%3AIssue%7Ccontent",
            ),
        ] {
            let doc = json!({
                "_id": "a1", "_class": class, "identifier": "LAMP-1",
                "attachedTo": "b2", "attachedToClass": class::ISSUE,
            });
            assert_eq!(path(&doc.into()), expected);
        }
    }

    #[test]
    fn an_address_names_its_object_as_an_argument() {
        let address = |class: &str| {
            let path = path(&json!({"_id": "a1", "_class": class}).into());
            format!("https://huly.example.com/workbench/acme/{path}")
        };
        assert_eq!(link::issue(&address(class::ISSUE), "acme").unwrap(), "a1");
        assert_eq!(link::document(&address(class::DOCUMENT), "acme").unwrap(), "a1");
    }
}

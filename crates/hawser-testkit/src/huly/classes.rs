//! A few of the classes and attributes that Huly's model declares, for clients that read the model.

use serde_json::json;

use super::model::MODEL_SPACE;
use super::store::Store;

const DOC: &str = "core:class:Doc";
const CARD: &str = "card:class:Card";
const EVENT: &str = "calendar:class:Event";
const LINK: &str = "guest:class:PublicLink";

/// Each class with the one that it extends and its table.
const CLASSES: [(&str, &str, Option<&str>); 9] = [
    (DOC, "core:class:Obj", None),
    (CARD, DOC, Some("card")),
    ("card:types:Document", CARD, None),
    (EVENT, DOC, Some("event")),
    (LINK, DOC, Some("guest")),
    ("core:class:Tx", DOC, Some("tx")),
    ("core:class:TxCUD", "core:class:Tx", None),
    ("preference:class:Preference", DOC, Some("preference")),
    ("github:class:GithubAuthentication", "preference:class:Preference", None),
];

/// Each attribute with its class and its type.
const ATTRIBUTES: [(&str, &str, &str); 12] = [
    (DOC, "createdBy", "TypePersonId"),
    (DOC, "createdOn", "TypeTimestamp"),
    (DOC, "modifiedBy", "TypePersonId"),
    (DOC, "modifiedOn", "TypeTimestamp"),
    (CARD, "title", "TypeString"),
    (CARD, "content", "TypeCollaborativeDoc"),
    (EVENT, "title", "TypeString"),
    (EVENT, "description", "TypeMarkup"),
    (EVENT, "allDay", "TypeBoolean"),
    (EVENT, "date", "TypeDate"),
    (EVENT, "dueDate", "TypeDate"),
    (LINK, "url", "TypeString"),
];

pub(super) fn declare(store: &mut Store) {
    for (id, extends, domain) in CLASSES {
        let mut class =
            json!({"kind": 0, "extends": extends, "label": id.replace(":class:", ":string:")});
        if let Some(domain) = domain {
            class["domain"] = domain.into();
        }
        store.insert(id, "core:class:Class", MODEL_SPACE, &class);
    }
    for (class, name, kind) in ATTRIBUTES {
        let kind = json!({"_class": format!("core:class:{kind}")});
        let attribute = json!({"attributeOf": class, "name": name, "type": kind});
        store.insert(&format!("{class}_{name}"), "core:class:Attribute", MODEL_SPACE, &attribute);
    }
}

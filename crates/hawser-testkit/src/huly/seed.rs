//! What the server holds at its start.

use serde_json::{Value, json};

use super::accounts::User;
use super::model::{CONTACTS_SPACE, MODEL_SPACE, ROOT_SPACE, STATUS_CATEGORIES, class};
use super::store::Store;
use super::{ADA, BEN, items};

const KIND: &str = "tracker:taskTypes:Issue";
const CLASSIC: &str = "tracker:ids:ClassingProjectType";

pub(super) fn world() -> (Vec<User>, Vec<Store>) {
    let user = |number: u32, email, first_name, last_name, roles| User {
        email,
        first_name,
        last_name,
        uuid: format!("00000000-0000-4000-8000-0000000000a{number}"),
        social_ids: [format!("100{number}"), format!("200{number}")],
        roles,
        failures: 0,
    };
    let ada = user(1, ADA, "Ada", "Quill", [Some("OWNER"); 2]);
    let ben = user(2, BEN, "Ben", "Marsh", [Some("USER"), None]);
    let mut acme = workspace(1, "acmeworks", "Acme Works");
    add_profile(&mut acme, &ben);
    (vec![ada, ben], vec![acme, workspace(2, "sidegarden", "Side Garden")])
}

fn workspace(number: u32, slug: &str, name: &str) -> Store {
    let mut store = Store::new(format!("00000000-0000-4000-8000-00000000000{number}"), slug, name);
    super::classes::declare(&mut store);
    let mut statuses = Vec::new();
    let looks =
        [("Backlog", 21), ("Todo", 23), ("In Progress", 11), ("Done", 17), ("Canceled", 22)];
    for ((name, colour), category) in looks.into_iter().zip(STATUS_CATEGORIES) {
        let id = format!("tracker:status:{}", name.replace(' ', ""));
        let attribute = "tracker:attribute:IssueStatus";
        let status =
            json!({"ofAttribute": attribute, "name": name, "color": colour, "category": category});
        store.insert(&id, class::STATUS, MODEL_SPACE, &status);
        statuses.push(id);
    }
    let descriptor = "tracker:descriptors:Issue";
    let kind = json!({"name": "Issue", "parent": CLASSIC, "statuses": statuses, "descriptor": descriptor, "kind": "both"});
    store.insert(KIND, class::TASK_TYPE, MODEL_SPACE, &kind);
    let entries: Value = statuses.iter().map(|id| json!({"_id": id, "taskType": KIND})).collect();
    store.insert(CLASSIC, class::PROJECT_TYPE, MODEL_SPACE, &json!({"statuses": entries}));
    store.insert(
        "tracker:category:Other",
        class::LABEL_CATEGORY,
        "core:space:Workspace",
        &json!({}),
    );

    let space = |name| json!({"name": name, "private": false, "archived": false, "autoJoin": true, "members": []});
    store.insert("chunter:space:General", class::CHANNEL, ROOT_SPACE, &space("general"));
    let project = store.insert(
        "tracker:project:DefaultProject",
        class::PROJECT,
        ROOT_SPACE,
        &space("Default"),
    );
    project["identifier"] = "TSK".into();
    project["sequence"] = 0.into();
    project["type"] = CLASSIC.into();
    store
}

/// What the web app leaves behind at a first visit.
fn add_profile(store: &mut Store, user: &User) {
    let id = format!("person-{}", user.first_name);
    let name = format!("{},{}", user.last_name, user.first_name);
    let person = json!({"name": name, "personUuid": user.uuid, class::EMPLOYEE: {"active": true}});
    store.insert(&id, class::PERSON, CONTACTS_SPACE, &person);
    for identity in items(&user.identities()) {
        let own_id = super::text(identity, "_id");
        store.insert(own_id, class::SOCIAL_IDENTITY, CONTACTS_SPACE, identity)["attachedTo"] =
            id.as_str().into();
    }
    store.create_person_space(&id);
}

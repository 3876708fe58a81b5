//! The ids of Huly's model that the fake needs. They are spelt out here and not taken from
//! `hawser-huly`, so that a wrong id there fails a test.

pub(super) const CONTACTS_SPACE: &str = "contact:space:Contacts";
pub(super) const MODEL_SPACE: &str = "core:space:Model";
/// The space that all spaces are in.
pub(super) const ROOT_SPACE: &str = "core:space:Space";

/// The categories of statuses, in the order of a workflow.
pub(super) const STATUS_CATEGORIES: [&str; 5] = [
    "task:statusCategory:UnStarted",
    "task:statusCategory:ToDo",
    "task:statusCategory:Active",
    "task:statusCategory:Won",
    "task:statusCategory:Lost",
];

pub(super) mod class {
    pub(in crate::huly) const CHANNEL: &str = "chunter:class:Channel";
    pub(in crate::huly) const EMPLOYEE: &str = "contact:mixin:Employee";
    pub(in crate::huly) const LABEL_CATEGORY: &str = "tags:class:TagCategory";
    pub(in crate::huly) const LABEL_USE: &str = "tags:class:TagReference";
    pub(in crate::huly) const MESSAGE: &str = "chunter:class:ChatMessage";
    pub(in crate::huly) const PERSON: &str = "contact:class:Person";
    pub(in crate::huly) const PERSON_SPACE: &str = "contact:class:PersonSpace";
    pub(in crate::huly) const PROJECT: &str = "tracker:class:Project";
    pub(in crate::huly) const PROJECT_TYPE: &str = "task:class:ProjectType";
    pub(in crate::huly) const SOCIAL_IDENTITY: &str = "contact:class:SocialIdentity";
    pub(in crate::huly) const STATUS: &str = "tracker:class:IssueStatus";
    pub(in crate::huly) const TASK_TYPE: &str = "task:class:TaskType";
    pub(in crate::huly) const TIME_REPORT: &str = "tracker:class:TimeSpendReport";
}

/// The subclasses that a query for a class also finds, each with its base.
const SUBCLASSES: [(&str, &str); 8] = [
    ("chunter:class:ThreadMessage", class::MESSAGE),
    ("attachment:class:Embedding", "attachment:class:Attachment"),
    ("time:class:ProjectToDo", "time:class:ToDo"),
    ("time:class:WorkSlot", "calendar:class:Event"),
    ("calendar:class:ReccuringEvent", "calendar:class:Event"),
    ("notification:class:ActivityInboxNotification", NOTIFICATION),
    ("notification:class:MentionInboxNotification", NOTIFICATION),
    ("notification:class:CommonInboxNotification", NOTIFICATION),
];
const NOTIFICATION: &str = "notification:class:InboxNotification";

pub(super) fn is_subclass(class: &str, base: &str) -> bool {
    SUBCLASSES.contains(&(class, base))
}

/// The LexoRank that the server gives an object after the one ranked `last`: six digits in base
/// 36, in steps of eight.
pub(super) fn rank_after(last: &str) -> String {
    let number = last.get(2..8).and_then(|digits| u64::from_str_radix(digits, 36).ok());
    let Some(next) = number.map(|number| number + 8) else { return "0|hzzzzz:".to_owned() };
    let digit = |place| char::from_digit((next / 36_u64.pow(place) % 36) as u32, 36);
    format!("0|{}:", (0..6).rev().filter_map(digit).collect::<String>())
}

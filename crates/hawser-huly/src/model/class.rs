//! The ids of the classes in use.

pub(crate) const ATTACHMENT: &str = "attachment:class:Attachment";
pub(crate) const ATTRIBUTE: &str = "core:class:Attribute";
pub(crate) const CALENDAR: &str = "calendar:class:Calendar";
pub(crate) const CHANNEL: &str = "chunter:class:Channel";
pub(crate) const CLASS: &str = "core:class:Class";
pub(crate) const COLLABORATOR: &str = "core:class:Collaborator";
pub(crate) const COMPONENT: &str = "tracker:class:Component";
pub(crate) const CONTACT: &str = "contact:class:Contact";
pub(crate) const DIRECT_MESSAGE: &str = "chunter:class:DirectMessage";
pub(crate) const DOCUMENT: &str = "document:class:Document";
pub(crate) const DRIVE: &str = "drive:class:Drive";
pub(crate) const DRIVE_FILE: &str = "drive:class:File";
pub(crate) const DRIVE_FOLDER: &str = "drive:class:Folder";
pub(crate) const EMBEDDING: &str = "attachment:class:Embedding";
pub(crate) const EMPLOYEE: &str = "contact:mixin:Employee";
pub(crate) const ENUM: &str = "core:class:Enum";
pub(crate) const EVENT: &str = "calendar:class:Event";
pub(crate) const FILE_VERSION: &str = "drive:class:FileVersion";
pub(crate) const ISSUE: &str = "tracker:class:Issue";
pub(crate) const ISSUE_TEMPLATE: &str = "tracker:class:IssueTemplate";
pub(crate) const LABEL: &str = "tags:class:TagElement";
pub(crate) const LABEL_CATEGORY: &str = "tags:class:TagCategory";
pub(crate) const LABEL_USE: &str = "tags:class:TagReference";
pub(crate) const MESSAGE: &str = "chunter:class:ChatMessage";
pub(crate) const MILESTONE: &str = "tracker:class:Milestone";
pub(crate) const NOTIFICATION: &str = "notification:class:InboxNotification";
pub(crate) const NOTIFY_CONTEXT: &str = "notification:class:DocNotifyContext";
pub(crate) const ORGANIZATION: &str = "contact:class:Organization";
pub(crate) const ORGANIZATION_MEMBER: &str = "contact:class:Member";
pub(crate) const PERSON: &str = "contact:class:Person";
pub(crate) const PERSON_SPACE: &str = "contact:class:PersonSpace";
pub(crate) const PROJECT: &str = "tracker:class:Project";
pub(crate) const PROJECT_TODO: &str = "time:class:ProjectToDo";
pub(crate) const PROJECT_TYPE: &str = "task:class:ProjectType";
pub(crate) const REACTION: &str = "activity:class:Reaction";
pub(crate) const ROLE: &str = "core:class:Role";
pub(crate) const SOCIAL_IDENTITY: &str = "contact:class:SocialIdentity";
pub(crate) const SPACE: &str = "core:class:Space";
pub(crate) const STATUS: &str = "tracker:class:IssueStatus";
pub(crate) const TASK_TYPE: &str = "task:class:TaskType";
pub(crate) const TEAMSPACE: &str = "document:class:Teamspace";
pub(crate) const THREAD_MESSAGE: &str = "chunter:class:ThreadMessage";
pub(crate) const TIME_REPORT: &str = "tracker:class:TimeSpendReport";
pub(crate) const TODO: &str = "time:class:ToDo";
pub(crate) const TRANSACTION: &str = "core:class:TxCUD";
pub(crate) const WORK_SLOT: &str = "time:class:WorkSlot";

/// The attribute that holds the id of the rich text of an object of `class`, if it has one.
pub(crate) fn text_attribute(class: &str) -> Option<&'static str> {
    match class {
        DOCUMENT => Some("content"),
        ISSUE | ORGANIZATION => Some("description"),
        _ => None,
    }
}

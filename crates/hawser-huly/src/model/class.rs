//! The ids of the classes in use.

pub(crate) const ATTACHMENT: &str = "attachment:class:Attachment";
pub(crate) const CHANNEL: &str = "chunter:class:Channel";
pub(crate) const COMPONENT: &str = "tracker:class:Component";
pub(crate) const DIRECT_MESSAGE: &str = "chunter:class:DirectMessage";
pub(crate) const DOCUMENT: &str = "document:class:Document";
pub(crate) const EMPLOYEE: &str = "contact:mixin:Employee";
pub(crate) const ISSUE: &str = "tracker:class:Issue";
pub(crate) const LABEL: &str = "tags:class:TagElement";
pub(crate) const LABEL_CATEGORY: &str = "tags:class:TagCategory";
pub(crate) const LABEL_USE: &str = "tags:class:TagReference";
pub(crate) const MESSAGE: &str = "chunter:class:ChatMessage";
pub(crate) const MILESTONE: &str = "tracker:class:Milestone";
pub(crate) const NOTIFY_CONTEXT: &str = "notification:class:DocNotifyContext";
pub(crate) const ORGANIZATION: &str = "contact:class:Organization";
pub(crate) const PERSON: &str = "contact:class:Person";
pub(crate) const PERSON_SPACE: &str = "contact:class:PersonSpace";
pub(crate) const PROJECT: &str = "tracker:class:Project";
pub(crate) const PROJECT_TYPE: &str = "task:class:ProjectType";
pub(crate) const SOCIAL_IDENTITY: &str = "contact:class:SocialIdentity";
pub(crate) const STATUS: &str = "tracker:class:IssueStatus";
pub(crate) const TASK_TYPE: &str = "task:class:TaskType";
pub(crate) const TEAMSPACE: &str = "document:class:Teamspace";
pub(crate) const TIME_REPORT: &str = "tracker:class:TimeSpendReport";

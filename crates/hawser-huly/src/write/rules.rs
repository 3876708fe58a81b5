//! Who may change what.
//!
//! Huly's server takes nearly any transaction from a member, and leaves these rules to the web app.
//! Each one names the place in Huly 0.7.423 that it was read from. What the server does enforce,
//! such as a role that forbids deleting, is not repeated here.

use hawser_core::{JsonObject, ToolError};
use serde_json::json;

use super::edit::{Edit, Operation};
use crate::Result;
use crate::account::status_of;
use crate::model::{Doc, MODEL_SPACE, ROOT_SPACE, class};
use crate::workspace::{Find, Role, Workspace};

/// What a tool is about to do to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Create,
    /// Changes its content. For a space, its name and settings.
    Update,
    Delete,
}

/// The fields that place a document in its tree, which the web app changes under a lock too.
const UNLOCKED_FIELDS: [&str; 4] = ["parent", "rank", "space", "lockedBy"];

/// What the web app reserves for those who manage a space (`view-resources`, `visibilityTester.ts`).
#[derive(Clone, Copy)]
enum SpaceAction {
    Edit,
    Archive,
    Delete,
}

impl Workspace {
    /// Refuses what the web app would, and says who may. Every step is checked as it is applied, so
    /// this is for refusing before a call's first step, or in a dry run.
    pub(crate) async fn may(&self, action: Action, doc: &Doc) -> Result<()> {
        if self.me.role < Role::Guest {
            return Err(refusal("This account is a guest who may only read.".to_owned()));
        } else if doc.space() == MODEL_SPACE {
            return self.may_change_model();
        } else if doc.space() == ROOT_SPACE {
            return match action {
                Action::Create => Ok(()),
                Action::Update => self.may_manage(doc, SpaceAction::Edit).await,
                Action::Delete => self.may_manage(doc, SpaceAction::Delete).await,
            };
        }
        self.require_unarchived(doc).await?;
        self.require_unlocked_parent(doc).await?;
        match action {
            Action::Create => Ok(()),
            Action::Update => self.may_update(doc).await,
            Action::Delete => self.may_delete(doc).await,
        }
    }

    pub(super) async fn check(&self, Edit { doc, operation }: &Edit) -> Result<()> {
        let is_space = doc.space() == ROOT_SPACE && self.me.role >= Role::Guest;
        match operation {
            Operation::Create { .. } => self.may(Action::Create, doc).await,
            Operation::Remove => self.may(Action::Delete, doc).await,
            Operation::Push { field, item } if is_space && field == "members" => {
                self.may_add_member(doc, item.as_str().unwrap_or_default())
            }
            Operation::Pull { field, id } if is_space && field == "members" => {
                self.may_remove_member(doc, id).await
            }
            Operation::Set { fields, .. } if is_space && fields.contains_key("archived") => {
                if fields.len() > 1 {
                    self.may_manage(doc, SpaceAction::Edit).await?;
                }
                self.may_manage(doc, SpaceAction::Archive).await
            }
            Operation::Set { fields, .. } if !is_space && sets_only(fields, &UNLOCKED_FIELDS) => {
                self.require_unarchived(doc).await
            }
            _ => self.may(Action::Update, doc).await,
        }
    }

    /// `setting-resources`, `ManageSpaceTypeContent.svelte`.
    fn may_change_model(&self) -> Result<()> {
        if self.me.role >= Role::Maintainer {
            return Ok(());
        }
        Err(refusal(
            "Only an owner or maintainer of the workspace may change its statuses and task types."
                .to_owned(),
        ))
    }

    /// The web app does not show what is in an archived space.
    async fn require_unarchived(&self, doc: &Doc) -> Result<()> {
        match self.space(doc.space()).await?.as_ref() {
            Some(space) if space.flag("archived") => Err(ToolError::invalid_state(format!(
                "{} is archived, so nothing in it can be changed.",
                capitalized(&space.described())
            ))
            .hint("One of its owners, or an owner of the workspace, can restore it.")),
            _ => Ok(()),
        }
    }

    /// `document-resources`, `EditDoc.svelte`. The lock holds for whoever set it too.
    async fn require_unlocked(&self, document: &Doc) -> Result<()> {
        let Some(account) = document.get("lockedBy").as_str() else { return Ok(()) };
        Err(ToolError::invalid_state(format!(
            "{} is locked by {}, so nobody may change it.",
            capitalized(&document.described()),
            self.people().await?.name(account)
        ))
        .hint("Ask the user whether to unlock it, which is done in its menu in Huly."))
    }

    /// A document's files and labels are under its lock. Its comments are not.
    async fn require_unlocked_parent(&self, doc: &Doc) -> Result<()> {
        let is_part =
            matches!(doc.class(), class::ATTACHMENT | class::EMBEDDING | class::LABEL_USE);
        if !is_part || doc.text("attachedToClass") != class::DOCUMENT {
            return Ok(());
        }
        let parent = self.find_one(Find::by_id(class::DOCUMENT, doc.text("attachedTo"))).await?;
        self.require_unlocked(&parent.unwrap_or_default()).await
    }

    async fn may_update(&self, doc: &Doc) -> Result<()> {
        match doc.class() {
            class::DOCUMENT => {
                self.require_unlocked(doc).await?;
                self.may_edit_text(doc)
            }
            // `chunter-resources`, `ChatMessagePresenter.svelte`. The server would show the new
            // words under the author's name.
            _ if is_message(doc) && !self.is_creator(doc) => {
                Err(ToolError::invalid_state(format!(
                    "Someone else wrote that, so it cannot be edited. Only its author ({}) may.",
                    self.creator_name(doc).await?
                ))
                .hint("Answer it instead."))
            }
            // `tracker-resources`, `canEditIssue`.
            class::ISSUE if self.me.role == Role::Guest && !self.is_creator(doc) => {
                let own = json!({"attachedTo": doc.id(), "collaborator": self.me.account});
                self.find_one(Find::new(class::COLLABORATOR, own)).await?.map(drop).ok_or_else(
                    || {
                        refusal(format!(
                            "A guest may change only an issue that they created or collaborate on. \
                         Any member may change {}.",
                            doc.described()
                        ))
                    },
                )
            }
            _ => Ok(()),
        }
    }

    /// `text-editor-resources`, `CollaborativeTextEditor.svelte`. The server limits what else a guest
    /// may change, but the collaborator takes any text from one.
    pub(crate) fn may_edit_text(&self, doc: &Doc) -> Result<()> {
        if self.me.role >= Role::User || self.is_creator(doc) {
            return Ok(());
        }
        let name = doc.described();
        Err(refusal(format!("A guest may edit only their own texts. Any member may edit {name}.")))
    }

    /// `error` with who may, if it is the server's own refusal of a step.
    pub(super) fn explain_forbidden(&self, error: ToolError) -> ToolError {
        match status_of(&error) {
            Some("Forbidden") if self.me.role < Role::User => {
                error.hint("This account is a guest. Tell the user that a member has to do it.")
            }
            Some("Forbidden") => error.hint(
                "A role of this account forbids it, or the space is restricted to other roles. \
                 Tell the user. The space's owners assign its roles.",
            ),
            _ => error,
        }
    }

    async fn may_delete(&self, doc: &Doc) -> Result<()> {
        let is_on_message =
            matches!(doc.text("attachedToClass"), class::MESSAGE | class::THREAD_MESSAGE);
        let (is_allowed, others) = match doc.class() {
            // `attachment-resources`, `AttachmentPresenter.svelte`.
            class::ATTACHMENT if doc.flag("readonly") => {
                let file = doc.described();
                return Err(refusal(format!("Nobody may delete {file}: it is marked read-only.")));
            }
            // `ChatMessagePresenter.svelte`, and `updateDocReactions` in `activity-resources`.
            class::ATTACHMENT if is_on_message => (false, ""),
            class::REACTION => (false, ""),
            // The web app removes these without a check.
            class::ATTACHMENT
            | class::EMBEDDING
            | class::LABEL_USE
            | class::TODO
            | class::PROJECT_TODO => (true, ""),
            // `chunter-resources`, `canDeleteMessage`.
            _ if is_message(doc) => {
                (self.me.role >= Role::Maintainer, " or an owner or maintainer of the workspace")
            }
            // `view-resources`, `deleteObjects`.
            _ => (self.me.role >= Role::Owner, " or an owner of the workspace"),
        };
        if is_allowed || self.is_creator(doc) {
            return Ok(());
        }
        let creator = self.creator_name(doc).await?;
        Err(refusal(format!(
            "Only its creator ({creator}){others} may delete {}.",
            doc.described()
        )))
    }

    /// Anyone may join a space that they can see. `SpaceMembersEditor.svelte` in `contact-resources`
    /// lets all but guests add others.
    fn may_add_member(&self, space: &Doc, account: &str) -> Result<()> {
        if account == self.me.account || self.me.role >= Role::User {
            return Ok(());
        }
        Err(refusal(format!(
            "A guest may not add people to {}. Any member may.",
            space.described()
        )))
    }

    /// Anyone may leave. For removing others the web app has several rules, and this is the one of
    /// its list of members (`contact-resources`, `SpaceMembers.svelte`) with that of the settings.
    async fn may_remove_member(&self, space: &Doc, account: &str) -> Result<()> {
        if account == self.me.account
            || self.me.role >= Role::Maintainer
            || self.is_creator(space)
            || self.manages(space, SpaceAction::Edit).await?
        {
            return Ok(());
        }
        Err(refusal(format!(
            "Only its creator, its owners{} or an owner or maintainer of the workspace may remove \
             others from {}.",
            self.owner_names(space).await?,
            space.described()
        )))
    }

    async fn may_manage(&self, space: &Doc, action: SpaceAction) -> Result<()> {
        if self.manages(space, action).await? {
            return Ok(());
        }
        let verb = match action {
            SpaceAction::Edit => "change",
            SpaceAction::Archive => "archive or restore",
            SpaceAction::Delete => "delete",
        };
        Err(refusal(format!(
            "Only its owners{}, an owner of the workspace or someone whose role allows it may \
             {verb} {}.",
            self.owner_names(space).await?,
            space.described()
        )))
    }

    async fn manages(&self, space: &Doc, action: SpaceAction) -> Result<bool> {
        if self.me.role >= Role::Owner || space.ids("owners").contains(&self.me.account.as_str()) {
            return Ok(true);
        }
        let (over_all_spaces, in_this_space) = match action {
            SpaceAction::Edit => ("UpdateObject", Some("UpdateSpace")),
            SpaceAction::Archive => ("DeleteObject", Some("ArchiveSpace")),
            SpaceAction::Delete => ("DeleteObject", None),
        };
        let (roles, root) =
            tokio::try_join!(self.find(Find::new(class::ROLE, json!({}))), self.space(ROOT_SPACE))?;
        let grants = |space: &Doc, permission: &str| {
            let permission = format!("core:permission:{permission}");
            roles.iter().any(|role| {
                role.ids("permissions").contains(&permission.as_str()) && self.has_role(space, role)
            })
        };
        Ok(root.iter().any(|root| grants(root, over_all_spaces))
            || in_this_space.is_some_and(|permission| grants(space, permission)))
    }

    /// A space lists those who have each role in a mixin, under the role's id.
    fn has_role(&self, space: &Doc, role: &Doc) -> bool {
        let mut holders =
            space.0.values().filter_map(|mixin| mixin[role.id()].as_array()).flatten();
        holders.any(|account| *account == self.me.account)
    }

    fn is_creator(&self, doc: &Doc) -> bool {
        let creator = doc.creator();
        creator == self.me.social_id || self.me.identities.iter().any(|own| own.id() == creator)
    }

    async fn creator_name(&self, doc: &Doc) -> Result<String> {
        let people = self.people().await?.including(self, vec![doc.creator()]).await?;
        Ok(people.name(doc.creator()).to_owned())
    }

    /// ` (Ada Quill, Ben Marsh)`, or nothing for a space without owners.
    async fn owner_names(&self, space: &Doc) -> Result<String> {
        let people = self.people().await?;
        let names: Vec<_> = space.ids("owners").into_iter().map(|it| people.name(it)).collect();
        Ok(if names.is_empty() { String::new() } else { format!(" ({})", names.join(", ")) })
    }
}

/// Whether `doc` is a comment, a chat message or a reply, of any of the classes that extend those.
fn is_message(doc: &Doc) -> bool {
    doc.0.contains_key("message") && !doc.class().starts_with("notification:")
}

fn sets_only(fields: &JsonObject, allowed: &[&str]) -> bool {
    fields.keys().all(|field| allowed.contains(&field.as_str()))
}

fn refusal(message: String) -> ToolError {
    ToolError::invalid_state(message).hint("Tell the user. Do not look for another way to do it.")
}

fn capitalized(text: &str) -> String {
    text.strip_prefix("the ").map_or_else(|| text.to_owned(), |rest| format!("The {rest}"))
}

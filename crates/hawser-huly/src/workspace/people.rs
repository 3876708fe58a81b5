//! People, who have three ids: a person's in `assignee`, an account's in `members`, and a social
//! one in `createdBy`.

use std::sync::Arc;

use hawser_core::{ErrorCode, ToolError, suggest};
use serde_json::json;

use super::{Find, Workspace};
use crate::Result;
use crate::input::name::fold;
use crate::model::{Doc, any_of, class};

#[derive(Clone)]
pub(crate) struct Person {
    pub(crate) id: String,
    /// The account id. Empty for someone who cannot log in.
    pub(crate) account: String,
    /// "First Last".
    pub(crate) name: String,
    /// "Last,First".
    stored_name: String,
    pub(crate) emails: Vec<String>,
    pub(crate) social_ids: Vec<String>,
    is_active: bool,
}

impl Person {
    fn new(doc: &Doc, identities: &[Doc]) -> Self {
        let own = || identities.iter().filter(|identity| identity.text("attachedTo") == doc.id());
        let is_email = |it: &&Doc| it.text("type") == "email" && !it.flag("isDeleted");
        let (last, first) = doc.text("name").split_once(',').unwrap_or((doc.text("name"), ""));
        Self {
            id: doc.id().to_owned(),
            account: doc.text("personUuid").to_owned(),
            name: format!("{} {}", first.trim(), last.trim()).trim().to_owned(),
            stored_name: doc.text("name").to_owned(),
            emails: own().filter(is_email).map(|it| it.text("value").to_owned()).collect(),
            social_ids: own().map(|identity| identity.id().to_owned()).collect(),
            is_active: doc.get(class::EMPLOYEE)["active"] == true,
        }
    }

    /// The name with an email address or id, which tells two people of one name apart.
    pub(crate) fn described(&self) -> String {
        format!("{} ({})", self.name, self.emails.first().unwrap_or(&self.id))
    }
}

/// The workspace's members, present and past.
pub(crate) struct People {
    all: Vec<Person>,
    own_account: String,
}

impl People {
    pub(crate) async fn load(workspace: Workspace) -> Result<Self> {
        let employees = workspace.find(Find::new(class::EMPLOYEE, json!({}))).await?;
        let query = json!({"attachedTo": any_of(employees.iter().map(Doc::id))});
        let identities = workspace.find(Find::new(class::SOCIAL_IDENTITY, query)).await?;
        let all = employees.iter().map(|doc| Person::new(doc, &identities)).collect();
        Ok(Self { all, own_account: workspace.me.account.clone() })
    }

    /// These people and the non-members among `ids`, such as the authors of imported comments.
    pub(crate) async fn including(
        self: Arc<Self>,
        workspace: &Workspace,
        ids: Vec<&str>,
    ) -> Result<Arc<Self>> {
        let missing: Vec<_> =
            ids.into_iter().filter(|id| !id.is_empty() && self.known(id).is_none()).collect();
        if missing.is_empty() {
            return Ok(self);
        }
        let query = json!({"_id": any_of(missing.iter().copied())});
        let identities = workspace.find(Find::new(class::SOCIAL_IDENTITY, query)).await?;
        let owners = identities.iter().map(|identity| identity.text("attachedTo"));
        let query = json!({"_id": any_of(owners.chain(missing))});
        let outsiders = workspace.find(Find::new(class::PERSON, query)).await?;
        let mut all = self.all.clone();
        all.extend(outsiders.iter().map(|doc| Person::new(doc, &identities)));
        Ok(Arc::new(Self { all, own_account: self.own_account.clone() }))
    }

    /// The person with this id, of any of the three kinds.
    pub(crate) fn known(&self, id: &str) -> Option<&Person> {
        let has = |it: &&Person| {
            it.id == id || it.account == id || it.social_ids.iter().any(|it| it == id)
        };
        self.all.iter().find(has).filter(|_| !id.is_empty())
    }

    /// The present members.
    pub(crate) fn active(&self) -> impl Iterator<Item = &Person> {
        self.all.iter().filter(|person| person.is_active)
    }

    pub(crate) fn name<'a>(&'a self, id: &'a str) -> &'a str {
        match id {
            "core:account:System" => "Huly",
            _ => self.known(id).map_or(id, |person| &person.name),
        }
    }

    pub(crate) fn me(&self) -> Result<&Person> {
        self.known(&self.own_account).ok_or_else(|| {
            ToolError::invalid_state("This account has no profile in the workspace yet.")
                .hint("Open the workspace once in a browser with this account.")
        })
    }

    /// The active member that `given` means. A closer kind of match beats a looser one.
    pub(crate) fn pick(&self, given: &str) -> Result<&Person> {
        let wanted = fold(given.trim_start_matches('@'));
        if wanted == "me" {
            return self.me();
        }
        let words = |name: &str| -> Vec<String> {
            fold(&name.replace(',', " ")).split(' ').map(str::to_owned).collect()
        };
        let parts = words(&wanted);
        let each_part = |person: &Person, fits: fn(&str, &str) -> bool| {
            let own = words(&person.name);
            parts.iter().all(|part| !part.is_empty() && own.iter().any(|word| fits(word, part)))
        };
        let tests: [&dyn Fn(&Person) -> bool; 4] = [
            &|it| {
                it.id == given
                    || it.account == given
                    || it.emails.iter().any(|it| fold(it) == wanted)
            },
            &|it| words(if wanted.contains(',') { &it.stored_name } else { &it.name }) == parts,
            &|it| each_part(it, |word, part| word == part),
            &|it| each_part(it, |word, part| word.starts_with(part)),
        ];
        let active: Vec<_> = self.active().collect();
        // Those who have left are looked at too, or "Dan" would go on to match Daniel.
        let matches = |test: &dyn Fn(&Person) -> bool| -> Vec<&Person> {
            self.all.iter().filter(|person| test(person)).collect()
        };
        let closest =
            tests.into_iter().map(matches).find(|found| !found.is_empty()).unwrap_or_default();
        let (found, former): (Vec<_>, Vec<_>) = closest.into_iter().partition(|it| it.is_active);
        let list = |people: &[&Person]| {
            suggest::list(&Vec::from_iter(people.iter().map(|it| it.described())))
        };
        let given = suggest::excerpt(given);
        match found.as_slice() {
            [only] => Ok(only),
            [] => {
                let problem = match former.first() {
                    Some(person) => format!("{} is no longer a member", person.name),
                    None => format!("No member matches '{given}'"),
                };
                let message = format!("{problem}. Members: {}.", list(&active));
                Err(ToolError::new(ErrorCode::NotFound, message))
            }
            several => Err(ToolError::validation(format!("'{given}' could be {}.", list(several)))
                .hint("Name the person by email.")),
        }
    }
}

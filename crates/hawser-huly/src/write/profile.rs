//! The profile that Huly's web app makes at an account's first visit. Without one, all that a
//! bot account writes shows no author.

use hawser_core::ToolError;
use serde_json::json;

use super::{Step, Writer};
use crate::Result;
use crate::model::{CONTACTS_SPACE, Doc, any_of, class};
use crate::workspace::{Find, Role};

pub(super) async fn ensure(writer: &Writer) -> Result<()> {
    let me = &writer.me;
    if me.role < Role::User || writer.people().await?.me().is_ok() {
        return Ok(());
    }
    let query = json!({"_id": any_of(me.identities.iter().map(Doc::id))});
    let known = writer.find(Find::new(class::SOCIAL_IDENTITY, query)).await?;
    let person = person(writer, &known).await?;
    for identity in me.identities.iter().filter(|it| known.iter().all(|own| own.id() != it.id())) {
        let mut new = writer.new_attached(class::SOCIAL_IDENTITY, "", &person, "socialIds");
        new.0.insert("_id".to_owned(), identity.id().into());
        let kind = identity.text("type");
        let value = identity.text("value");
        let attributes = json!({
            "type": kind,
            "value": value,
            "key": format!("{kind}:{value}"),
            "verifiedOn": identity.get("verifiedOn"),
            "isDeleted": identity.flag("isDeleted"),
        });
        let made = Find::by_id(class::SOCIAL_IDENTITY, identity.id());
        writer.apply(Step::create(&new, attributes).unless(made).bookkeeping()).await?;
    }
    // Last, since it sets off triggers that look for the identities.
    let employee = Step::mixin(&person, class::EMPLOYEE, json!({"active": true, "role": "USER"}));
    // Another process may be making this profile too, and each mixin creates a personal space.
    let made = Find::by_id(class::EMPLOYEE, person.id());
    writer.apply(employee.unless(made).bookkeeping()).await?;
    Ok(())
}

async fn person(writer: &Writer, identities: &[Doc]) -> Result<Doc> {
    let account = &writer.me.account;
    let own = Find::new(class::PERSON, json!({"personUuid": account}));
    if let Some(person) = writer.find_one(own.clone()).await? {
        return Ok(person);
    }
    if let Some(identity) = identities.first() {
        let any = Find::new(class::PERSON, json!({}));
        let contact = writer.require("person", identity.text("attachedTo"), any).await?;
        writer.apply(Step::update(&contact, json!({"personUuid": account})).bookkeeping()).await?;
        return Ok(contact);
    }
    let names = Doc::from(writer.ask_accounts("getPerson").await?);
    let name = format!("{},{}", names.text("lastName"), names.text("firstName"));
    let new = writer.new_object(class::PERSON, "", CONTACTS_SPACE);
    let attributes =
        json!({"personUuid": account, "name": name, "city": "", "avatarType": "color"});
    writer.apply(Step::create(&new, attributes).unless(own.clone()).bookkeeping()).await?;
    let person = writer.find_one(own).await?;
    person.ok_or_else(|| ToolError::invalid_state("Huly did not store this account's profile."))
}

//! One workspace's objects, the transactions on them, and the triggers that follow.

use serde_json::{Value, json};

use super::model::{ROOT_SPACE, class, rank_after};
use super::{fields, items, status, text};

pub(super) struct Store {
    pub(super) uuid: String,
    pub(super) slug: String,
    pub(super) name: String,
    pub(super) objects: Vec<Value>,
    /// Every transaction on an object, those that failed included.
    pub(super) log: Vec<Value>,
    /// Never repeats, so that order by time is the order of events.
    clock: i64,
}

impl Store {
    pub(super) fn new(uuid: String, slug: &str, name: &str) -> Self {
        Self {
            uuid,
            slug: slug.to_owned(),
            name: name.to_owned(),
            objects: Vec::new(),
            log: Vec::new(),
            clock: 0,
        }
    }

    pub(super) fn get(&self, id: &str) -> Option<&Value> {
        self.objects.iter().find(|object| object["_id"] == id)
    }

    pub(super) fn get_mut(&mut self, id: &str) -> Option<&mut Value> {
        self.objects.iter_mut().find(|object| object["_id"] == id)
    }

    pub(super) fn insert(
        &mut self,
        id: &str,
        class: &str,
        space: &str,
        attributes: &Value,
    ) -> &mut Value {
        let mut object = json!({"createdOn": self.clock, "modifiedOn": self.clock, "modifiedBy": "core:account:System"});
        fields(attributes).for_each(|(field, value)| object[field] = value.clone());
        object["_id"] = id.into();
        object["_class"] = class.into();
        object["space"] = space.into();
        let index = self.objects.len();
        self.objects.push(object);
        &mut self.objects[index]
    }

    /// Nothing is validated, and a transaction's own id is not looked at.
    pub(super) fn transact(&mut self, tx: &Value, account: &str) -> Result<Value, Value> {
        self.clock = jiff::Timestamp::now().as_millisecond().max(self.clock + 1);
        self.apply(tx, account)
    }

    fn apply(&mut self, tx: &Value, account: &str) -> Result<Value, Value> {
        if tx.get("retrieve").is_some_and(Value::is_null) {
            return Err(status("BadRequest"));
        }
        let id = text(tx, "objectId");
        if !id.is_empty() {
            let mut logged = tx.clone();
            logged["modifiedOn"] = self.clock.into();
            self.log.push(logged);
        }
        match text(tx, "_class").trim_start_matches("core:class:") {
            "TxApplyIf" => return self.apply_if(tx, account),
            "TxCreateDoc" => {
                self.create(tx, account)?;
                self.notify_of_message(id, account);
            }
            "TxUpdateDoc" => {
                self.before_tracker_update(tx)?;
                self.update(tx);
            }
            "TxRemoveDoc" if self.get(id).is_some() => {
                self.count(text(tx, "attachedTo"), text(tx, "collection"), -1.0);
                self.before_tracker_removal(id);
                self.remove(id);
            }
            "TxRemoveDoc" => {}
            "TxMixin" => {
                if let Some(object) = self.get_mut(id) {
                    let mixin = &mut object[text(tx, "mixin")];
                    let merged = fields(mixin).chain(fields(&tx["attributes"]));
                    *mixin = merged.map(|(name, value)| (name, value.clone())).collect();
                }
                if tx["mixin"] == class::EMPLOYEE {
                    self.create_person_space(id);
                }
            }
            _ => return Err(status("BadRequest")),
        }
        self.mark_if_done(tx);
        let has_operator = fields(&tx["operations"]).any(|(name, _)| name.starts_with('$'));
        let retrieves = tx["retrieve"] == true && (self.get(id).is_some() || !has_operator);
        Ok(if retrieves { json!({"object": self.get(id)}) } else { json!([]) })
    }

    /// Without a scope the conditions count for nothing, and a failure undoes nothing.
    fn apply_if(&mut self, tx: &Value, account: &str) -> Result<Value, Value> {
        let finds = |it: &Value| {
            !self
                .select(text(it, "_class"), &it["query"], &json!({"showArchived": true}), None)
                .is_empty()
        };
        let passes =
            items(&tx["match"]).iter().all(finds) && !items(&tx["notMatch"]).iter().any(finds);
        if !passes && tx["scope"].is_string() {
            return Ok(json!({"success": false}));
        }
        let mut results = vec![json!({"success": true})];
        for inner in items(&tx["txes"]) {
            results.extend(Some(self.apply(inner, account)?).filter(Value::is_object));
        }
        Ok(if results.len() == 1 { results.remove(0) } else { results.into() })
    }

    fn create(&mut self, tx: &Value, account: &str) -> Result<(), Value> {
        let id = text(tx, "objectId");
        let class = text(tx, "objectClass");
        let space = text(tx, "objectSpace");
        if self.get(id).is_some() {
            let mut error = status("UnknownError");
            error["params"]["message"] = "duplicate key value violates unique constraint".into();
            return Err(error);
        }
        let ranks =
            self.objects.iter().filter(|it| it["space"] == space).map(|it| text(it, "rank"));
        let last_rank = rank_after(ranks.max().unwrap_or_default());
        let object = self.insert(id, class, space, &tx["attributes"]);
        object["createdBy"] = tx["modifiedBy"].clone();
        object["modifiedBy"] = tx["modifiedBy"].clone();
        for field in ["attachedTo", "attachedToClass", "collection"]
            .into_iter()
            .filter(|it| tx[it].is_string())
        {
            object[field] = tx[field].clone();
        }
        if object["rank"] == "" {
            object["rank"] = last_rank.into();
        }
        let parent = text(tx, "attachedTo");
        let attributes = &tx["attributes"];
        self.count(parent, text(tx, "collection"), 1.0);
        match class {
            class::LABEL_USE => self.count(text(attributes, "tag"), "refCount", 1.0),
            class::TIME_REPORT => {
                self.count(parent, "reportedTime", attributes["value"].as_f64().unwrap_or_default())
            }
            class::MESSAGE if tx["attachedToClass"] == class::CHANNEL => {
                self.get_mut(parent).into_iter().for_each(|channel| join(channel, account));
            }
            _ => {}
        }
        Ok(())
    }

    fn update(&mut self, tx: &Value) {
        let clock = self.clock;
        let operations = &tx["operations"];
        let Some(object) = self.get_mut(text(tx, "objectId")) else { return };
        object["modifiedOn"] = clock.into();
        object["modifiedBy"] = tx["modifiedBy"].clone();
        // An operator beside a plain field is dropped.
        let has_plain = fields(operations).any(|(name, _)| !name.starts_with('$'));
        for (name, operand) in fields(operations) {
            if !name.starts_with('$') {
                object[name] = operand.clone();
            } else if !has_plain {
                fields(operand)
                    .for_each(|(field, operand)| operate(name, &mut object[field], operand));
            }
        }
        if let Some(parent) = operations["attachedTo"].as_str() {
            self.count(text(tx, "attachedTo"), text(tx, "collection"), -1.0);
            self.count(parent, text(tx, "collection"), 1.0);
            self.update_ancestors(text(tx, "objectId"), parent);
        }
    }

    /// Rewrites `parents` of a moved issue. As on PostgreSQL, those below it keep theirs.
    fn update_ancestors(&mut self, id: &str, parent: &str) {
        let entry = |it: &Value| json!({"parentId": it["_id"], "parentTitle": it["title"], "identifier": it["identifier"], "space": it["space"]});
        let line = self
            .get(parent)
            .map(|it| [&[entry(it)], items(&it["parents"])].concat())
            .unwrap_or_default();
        self.get_mut(id).into_iter().for_each(|issue| issue["parents"] = line.clone().into());
    }

    fn children(&self, id: &str) -> Vec<String> {
        let below = self.objects.iter().filter(|it| it["attachedTo"] == id || it["parent"] == id);
        below.map(|it| text(it, "_id").to_owned()).collect()
    }

    fn remove(&mut self, id: &str) {
        let label = self.get(id).map(|it| text(it, "tag").to_owned()).unwrap_or_default();
        self.count(&label, "refCount", -1.0);
        self.objects.retain(|object| object["_id"] != id);
        self.children(id).iter().for_each(|child| self.remove(child));
    }

    pub(super) fn count(&mut self, id: &str, counter: &str, step: f64) {
        if let Some(object) = self.get_mut(id).filter(|_| !counter.is_empty()) {
            operate("$inc", &mut object[counter], &step.into());
        }
    }

    /// A new employee gets a space of their own, and joins those that everyone joins.
    pub(super) fn create_person_space(&mut self, person: &str) {
        let account =
            self.get(person).map(|it| text(it, "personUuid").to_owned()).unwrap_or_default();
        self.objects
            .iter_mut()
            .filter(|it| it["autoJoin"] == true)
            .for_each(|space| join(space, &account));
        let own = json!({"person": person, "private": true, "members": [account]});
        self.insert(&format!("space-of-{person}"), class::PERSON_SPACE, ROOT_SPACE, &own);
    }
}

fn join(space: &mut Value, account: &str) {
    if !items(&space["members"]).contains(&account.into()) {
        operate("$push", &mut space["members"], &account.into());
    }
}

fn operate(operator: &str, value: &mut Value, operand: &Value) {
    let mut list = items(value).to_vec();
    *value = match operator {
        "$inc" => match value.as_f64().unwrap_or_default() + operand.as_f64().unwrap_or_default() {
            sum if sum.fract() == 0.0 => (sum as i64).into(),
            sum => sum.into(),
        },
        "$push" => {
            let at =
                operand["$position"].as_u64().map_or(list.len(), |at| list.len().min(at as usize));
            list.splice(
                at..at,
                operand["$each"].as_array().cloned().unwrap_or(vec![operand.clone()]),
            );
            list.into()
        }
        "$pull" => {
            let is_like = |item: &Value| {
                operand.is_object() && fields(operand).all(|(name, it)| item[name] == *it)
            };
            list.retain(|item| item != operand && !is_like(item));
            list.into()
        }
        _ => Value::Null,
    };
}

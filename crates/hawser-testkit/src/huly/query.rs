//! `findAll`, as Huly answers it on PostgreSQL.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::model::{MODEL_SPACE, ROOT_SPACE, is_subclass};
use super::store::Store;
use super::{fields, items, text};

/// Fields with a column of their own. All others are compared as text, numbers too.
const NUMERIC_COLUMNS: [&str; 2] = ["modifiedOn", "createdOn"];

impl Store {
    /// `account` sees only the content of spaces that it is a member of. `None` sees all.
    pub(super) fn select(
        &self,
        class: &str,
        query: &Value,
        options: &Value,
        account: Option<&str>,
    ) -> Vec<&Value> {
        let shows_archived = options["showArchived"] == true
            || query["space"].is_string()
            || query["_id"].is_string();
        let is_visible = |object: &Value| {
            let is_space = object["space"] == ROOT_SPACE;
            let Some(space) = self.get(text(object, if is_space { "_id" } else { "space" })) else {
                return true;
            };
            let is_member =
                account.is_none_or(|account| items(&space["members"]).contains(&account.into()));
            (is_member || is_space && space["private"] != true)
                && (shows_archived || space["archived"] != true)
        };
        if class == "core:class:TxCUD" {
            // A transaction is shown to those who may see the space of its object.
            let is_wanted = |tx: &&Value| {
                fields(query).all(|(field, condition)| holds(field, &tx[field], condition))
                    && is_visible(&json!({"_id": tx["objectId"], "space": tx["objectSpace"]}))
            };
            return self.log.iter().filter(is_wanted).collect();
        }
        let is_wanted = |object: &&Value| {
            (object["_class"] == class
                || is_subclass(text(object, "_class"), class)
                || object[class].is_object()
                || class == "core:class:Space" && object["space"] == ROOT_SPACE)
                && fields(query).all(|(field, condition)| {
                    holds(field, object[class].get(field).unwrap_or(&object[field]), condition)
                })
                && is_visible(object)
        };
        self.objects.iter().filter(is_wanted).collect()
    }

    /// Whether `account` sees over 85% of the spaces with objects of `class`, but not all. Huly then
    /// filters the rows by their space after the projection, and so drops those without one.
    fn sees_most_spaces(&self, class: &str, account: &str) -> bool {
        let count = |account| {
            let objects = self.select(class, &json!({}), &json!({}), account);
            BTreeSet::from_iter(objects.into_iter().map(|object| text(object, "space"))).len()
        };
        let (seen, all) = (count(Some(account)), count(None));
        seen < all && seen * 100 > all * 85
    }

    pub(super) fn find_all(
        &self,
        class: &str,
        query: &Value,
        options: &Value,
        account: &str,
    ) -> Value {
        let mut found = self.select(class, query, options, Some(account));
        found.sort_by(|left, right| {
            let by_field = |(field, direction): (&String, &Value)| {
                let order = compare(&left[field], &right[field], true);
                if direction == -1 { order.reverse() } else { order }
            };
            fields(&options["sort"]).map(by_field).fold(Ordering::Equal, Ordering::then)
        });
        let is_model = found.first().is_some_and(|first| first["space"] == MODEL_SPACE);
        let total = if options["total"] == true || is_model { found.len() as i64 } else { -1 };
        found.truncate(options["limit"].as_u64().map_or(usize::MAX, |limit| limit as usize));
        let projection = &options["projection"];
        let lacks_space = projection.is_object() && projection["space"] != 1;
        let is_unbounded = options["limit"].is_null() && query["space"].is_null();
        if lacks_space && is_unbounded && !is_model && self.sees_most_spaces(class, account) {
            found.retain(|object| object["space"] == ROOT_SPACE);
        }
        // Huly lists the log's spaces once, and filters a query with no limit by that list if the
        // account sees most of them. The fake always does, and its log starts with no space.
        if class == "core:class:TxCUD" && is_unbounded {
            found.clear();
        }
        let shown = |object: &Value| -> Value {
            let is_shown = |(field, value): &(&String, &Value)| {
                let is_wanted = is_model
                    || projection.is_null()
                    || projection[field] == 1
                    || matches!(field.as_str(), "_id" | "_class");
                // A field that the query matched with a plain value is left out.
                is_wanted && (value.is_array() || query.get(field) != Some(value))
            };
            fields(object).filter(is_shown).map(|(field, value)| (field, value.clone())).collect()
        };
        json!({"dataType": "TotalArray", "total": total, "lookupMap": null, "value": Vec::from_iter(found.into_iter().map(shown))})
    }
}

fn holds(field: &str, value: &Value, condition: &Value) -> bool {
    if !fields(condition).any(|(name, _)| name.starts_with('$')) {
        return value == condition || items(value).contains(condition);
    }
    let order =
        |bound| (!value.is_null()).then(|| compare(value, bound, NUMERIC_COLUMNS.contains(&field)));
    fields(condition).all(|(operator, operand)| match operator.as_str() {
        "$in" => items(operand).contains(value),
        "$nin" => !items(operand).contains(value),
        "$ne" => value != operand,
        "$exists" => *operand == !value.is_null(),
        "$lt" => order(operand).is_some_and(Ordering::is_lt),
        "$lte" => order(operand).is_some_and(Ordering::is_le),
        "$gt" => order(operand).is_some_and(Ordering::is_gt),
        "$gte" => order(operand).is_some_and(Ordering::is_ge),
        "$like" => {
            let letters =
                |it: &Value| Vec::from_iter(it.as_str().unwrap_or_default().to_lowercase().chars());
            is_like(&letters(value), &letters(operand))
        }
        _ => false,
    })
}

fn compare(left: &Value, right: &Value, as_numbers: bool) -> Ordering {
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match left.as_f64().zip(right.as_f64()).filter(|_| as_numbers) {
        Some((left, right)) => left.total_cmp(&right),
        None => as_text(left).cmp(&as_text(right)),
    }
}

fn is_like(text: &[char], pattern: &[char]) -> bool {
    match pattern {
        [] => text.is_empty(),
        ['%', rest @ ..] => (0..=text.len()).any(|skipped| is_like(&text[skipped..], rest)),
        ['_', rest @ ..] => !text.is_empty() && is_like(&text[1..], rest),
        ['\\', letter, rest @ ..] | [letter, rest @ ..] => {
            text.first() == Some(letter) && is_like(&text[1..], rest)
        }
    }
}

//! Conditions such as `date>=2027-03-04`, read by their field's type.

use hawser_core::{ToolError, suggest};
use serde_json::{Value, json};

use super::{Classes, Field, FieldType, Fields};
use crate::Result;
use crate::input::{date, name};
use crate::model::{any_of, class};
use crate::workspace::{Find, Workspace};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operator {
    Equal,
    NotEqual,
    Contains,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// Those of two characters first, since each starts or ends like one of the others.
const OPERATORS: [(&str, Operator); 7] = [
    ("!=", Operator::NotEqual),
    ("<=", Operator::AtMost),
    (">=", Operator::AtLeast),
    ("=", Operator::Equal),
    ("~", Operator::Contains),
    ("<", Operator::Less),
    (">", Operator::Greater),
];

pub(crate) struct Condition<'a> {
    pub(crate) field: &'a Field,
    operator: Operator,
    operand: &'a str,
}

impl<'a> Condition<'a> {
    pub(crate) fn parse(text: &'a str, fields: &'a Fields) -> Result<Self> {
        let parts = text.find(['!', '<', '>', '=', '~']).and_then(|at| {
            let (name, rest) = text.split_at(at);
            let mut operators = OPERATORS.iter();
            operators.find_map(|(sign, operator)| Some((name, *operator, rest.strip_prefix(sign)?)))
        });
        let (name, operator, operand) = parts.ok_or_else(|| {
            ToolError::validation(format!(
                "'{}' is no condition. Write a field, one of = != < <= > >= ~, and a value.",
                suggest::excerpt(text)
            ))
        })?;
        Ok(Self { field: fields.pick(name.trim())?, operator, operand: operand.trim() })
    }

    /// `find` with this condition added.
    pub(crate) async fn narrow(
        &self,
        mut find: Find,
        workspace: &Workspace,
        classes: &Classes,
    ) -> Result<Find> {
        let key = self.field.key.as_str();
        let condition = self.as_query(workspace, classes).await?;
        match (find.query.get_mut(key), condition) {
            (None, condition) => return Ok(find.and(key, condition)),
            (Some(Value::Object(known)), Value::Object(new))
                if new.keys().all(|it| is_bound(it) && !known.contains_key(it)) =>
            {
                known.extend(new);
            }
            _ => return Err(self.fault("can have one condition, or a lower and an upper bound")),
        }
        Ok(find)
    }

    async fn as_query(&self, workspace: &Workspace, classes: &Classes) -> Result<Value> {
        let is_list = matches!(self.field.kind, FieldType::List(_));
        let kind = match &self.field.kind {
            FieldType::List(item) => &**item,
            kind => kind,
        };
        let is_ordered =
            matches!(kind, FieldType::Number | FieldType::Time | FieldType::Collection { .. });
        match (self.operator, kind) {
            (Operator::Equal, _) if self.operand == "null" => Ok(Value::Null),
            (Operator::NotEqual, _) if self.operand == "null" => Ok(json!({"$ne": null})),
            (_, FieldType::RichText) => Err(self.fault("is a long text, which a query cannot see")),
            (Operator::Equal, _) if is_list => {
                Ok(self.values(kind, workspace, classes).await?.swap_remove(0))
            }
            _ if is_list => Err(self.fault("is a list, and takes only =, for an item that it has")),
            (Operator::Contains, FieldType::Text | FieldType::Markup) => {
                let literal =
                    self.operand.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
                Ok(json!({"$like": format!("%{literal}%")}))
            }
            (Operator::Contains, _) => Err(self.fault("is no text, so ~ does not apply")),
            (Operator::Equal, FieldType::Time) => {
                Ok(json!({"$gte": self.start()?, "$lte": self.end()?}))
            }
            (Operator::NotEqual, FieldType::Time) => {
                Err(self.fault("is a time, so != does not apply"))
            }
            (Operator::Equal | Operator::NotEqual, _) => {
                let mut values = self.values(kind, workspace, classes).await?;
                Ok(match (self.operator, values.len()) {
                    (Operator::Equal, 1) => values.swap_remove(0),
                    (Operator::Equal, _) => any_of(values.iter().filter_map(Value::as_str)),
                    (_, 1) => json!({"$ne": values.swap_remove(0)}),
                    _ => json!({"$nin": values}),
                })
            }
            _ if !is_ordered => Err(self.fault("is no number or time, so it has no order")),
            (Operator::Less, _) => Ok(json!({"$lt": self.bound(kind, Self::start)?})),
            (Operator::AtLeast, _) => Ok(json!({"$gte": self.bound(kind, Self::start)?})),
            (Operator::AtMost, _) => Ok(json!({"$lte": self.bound(kind, Self::end)?})),
            (Operator::Greater, _) => Ok(json!({"$gt": self.bound(kind, Self::end)?})),
        }
    }

    /// The stored values that the operand stands for: at least one.
    async fn values(
        &self,
        kind: &FieldType,
        workspace: &Workspace,
        classes: &Classes,
    ) -> Result<Vec<Value>> {
        let operand = self.operand;
        Ok(match kind {
            FieldType::Number | FieldType::Collection { .. } => vec![self.number()?],
            FieldType::Boolean => {
                let flag = operand.to_lowercase().parse::<bool>();
                vec![flag.map_err(|_| self.fault("is true or false"))?.into()]
            }
            FieldType::Person => {
                let people = workspace.people().await?;
                let person = people.known(operand).map_or_else(|| people.pick(operand), Ok)?;
                let ids = [&person.account].into_iter().chain(&person.social_ids);
                ids.map(|id| id.as_str().into()).collect()
            }
            FieldType::Reference { class }
                if classes.is_a(class, class::CONTACT) && !is_id(operand) =>
            {
                vec![workspace.people().await?.pick(operand)?.id.as_str().into()]
            }
            FieldType::Reference { class } if class == class::STATUS && !is_id(operand) => {
                let workflows = workspace.workflows().await?;
                let statuses = name::all("status", operand, &workflows.statuses)?;
                statuses.into_iter().map(|status| status.id.as_str().into()).collect()
            }
            FieldType::Reference { class } if !is_id(operand) => {
                return Err(self.fault(&format!("takes the id of a {class}")));
            }
            FieldType::Other(_) => vec![self.number().unwrap_or_else(|_| operand.into())],
            _ => vec![operand.into()],
        })
    }

    fn bound(&self, kind: &FieldType, moment: fn(&Self) -> Result<i64>) -> Result<Value> {
        if *kind == FieldType::Time { moment(self).map(Value::from) } else { self.number() }
    }

    fn start(&self) -> Result<i64> {
        date::parse(&self.field.name, self.operand)
    }

    fn end(&self) -> Result<i64> {
        date::parse_end(&self.field.name, self.operand)
    }

    fn number(&self) -> Result<Value> {
        let number = self.operand.parse::<serde_json::Number>();
        number.map(Value::Number).map_err(|_| self.fault("is a number, such as 12 or 0.5"))
    }

    fn fault(&self, problem: &str) -> ToolError {
        ToolError::validation(format!("'{}' {problem}.", suggest::excerpt(&self.field.name)))
    }
}

fn is_bound(operator: &str) -> bool {
    matches!(operator, "$lt" | "$lte" | "$gt" | "$gte")
}

/// Whether `text` has the form of an id: generated, or built in as `tracker:status:Todo` is.
fn is_id(text: &str) -> bool {
    !text.contains(' ') && (text.contains(':') || text.len() >= 20 && !text.contains('@'))
}

//! Conditions such as `date>=2027-03-04`, read by their field's type.

use hawser_core::{ToolError, suggest};
use serde_json::{Value, json};

use super::{Classes, Field, FieldType, Fields};
use crate::Result;
use crate::input::{date, name};
use crate::model::{any_of, class};
use crate::workspace::Workspace;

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

/// What a condition asks of its field.
pub(super) enum Test {
    /// In Huly's query language.
    Query(Value),
    Bounds(Vec<Bound>),
}

pub(super) struct Bound {
    /// One of the four that compare.
    operator: Operator,
    pub(super) value: f64,
}

impl Bound {
    pub(super) fn is_lower(&self) -> bool {
        matches!(self.operator, Operator::Greater | Operator::AtLeast)
    }

    pub(super) fn holds(&self, value: f64) -> bool {
        match self.operator {
            Operator::Less => value < self.value,
            Operator::AtMost => value <= self.value,
            Operator::Greater => value > self.value,
            _ => value >= self.value,
        }
    }

    /// Huly's name for its operator.
    pub(super) fn operator(&self) -> &'static str {
        match self.operator {
            Operator::Less => "$lt",
            Operator::AtMost => "$lte",
            Operator::Greater => "$gt",
            _ => "$gte",
        }
    }
}

pub(super) struct Condition<'a> {
    pub(super) field: &'a Field,
    operator: Operator,
    operand: &'a str,
}

impl<'a> Condition<'a> {
    pub(super) fn parse(text: &'a str, fields: &'a Fields) -> Result<Self> {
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

    pub(super) async fn test(&self, workspace: &Workspace, classes: &Classes) -> Result<Test> {
        use Operator::{AtLeast, AtMost, Contains, Equal, NotEqual};
        let is_list = matches!(self.field.kind, FieldType::List(_));
        let kind = match &self.field.kind {
            FieldType::List(item) => &**item,
            kind => kind,
        };
        let query = match (self.operator, kind) {
            (Equal, _) if self.operand == "null" => Value::Null,
            (NotEqual, _) if self.operand == "null" => json!({"$ne": null}),
            (_, FieldType::RichText) => {
                return Err(self.fault("is a long text, which a query cannot see"));
            }
            (Equal, _) if is_list => self.values(kind, workspace, classes).await?.swap_remove(0),
            _ if is_list => {
                return Err(self.fault("is a list, and takes only =, for an item that it has"));
            }
            (Contains, FieldType::Text | FieldType::Markup) => {
                let literal =
                    self.operand.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
                json!({"$like": format!("%{literal}%")})
            }
            (Contains, _) => return Err(self.fault("is no text, so ~ does not apply")),
            (Equal, FieldType::Time) => {
                return Ok(Test::Bounds(vec![self.bound(AtLeast)?, self.bound(AtMost)?]));
            }
            (NotEqual, FieldType::Time) => {
                return Err(self.fault("is a time, so != does not apply"));
            }
            (Equal | NotEqual, _) => {
                let mut values = self.values(kind, workspace, classes).await?;
                match (self.operator, values.len()) {
                    (Equal, 1) => values.swap_remove(0),
                    (Equal, _) => any_of(values.iter().filter_map(Value::as_str)),
                    (_, 1) => json!({"$ne": values.swap_remove(0)}),
                    _ => json!({"$nin": values}),
                }
            }
            (operator, _) if kind.is_ordered() => {
                return Ok(Test::Bounds(vec![self.bound(operator)?]));
            }
            _ => return Err(self.fault("is no number or time, so it has no order")),
        };
        Ok(Test::Query(query))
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

    /// A bare date is a whole day: after it means after its end.
    fn bound(&self, operator: Operator) -> Result<Bound> {
        let name = &self.field.name;
        let value = match (&self.field.kind, operator) {
            (FieldType::Time, Operator::Less | Operator::AtLeast) => {
                date::parse_since(name, self.operand)? as f64
            }
            (FieldType::Time, _) => date::parse_until(name, self.operand)? as f64,
            _ => self.number()?.as_f64().unwrap_or_default(),
        };
        Ok(Bound { operator, value })
    }

    fn number(&self) -> Result<Value> {
        let number = self.operand.parse::<serde_json::Number>();
        number.map(Value::Number).map_err(|_| self.fault("is a number, such as 12 or 0.5"))
    }

    fn fault(&self, problem: &str) -> ToolError {
        ToolError::validation(format!("'{}' {problem}.", suggest::excerpt(&self.field.name)))
    }
}

/// Whether `text` has the form of an id: generated, or built in as `tracker:status:Todo` is.
fn is_id(text: &str) -> bool {
    !text.contains(' ') && (text.contains(':') || text.len() >= 20 && !text.contains('@'))
}

//! Creating and changing the to-dos of the planner.

mod checkbox;
mod slots;

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use self::checkbox::Checkbox;
use self::slots::Slot;
use crate::Result;
use crate::input::date;
use crate::model::{Doc, class};
use crate::tools::text::checklist::{done_on, is_done};
use crate::tools::{Registry, show, toolset};
use crate::workspace::{Find, Person};
use crate::write::{Step, Writer};

/// What a to-do of one's own is attached to.
pub(crate) const NOT_ATTACHED: &str = "time:ids:NotAttached";
const TODO_SPACE: &str = "time:space:ToDos";

pub(crate) fn register(registry: &mut Registry) {
    registry.add(SAVE_TODO, save_todo);
}

/// In the order of their stored numbers, which is not that of an issue's priorities.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub(crate) enum TodoPriority {
    High,
    Medium,
    Low,
    NoPriority,
    Urgent,
}

impl TodoPriority {
    /// The name of a stored priority, or nothing for none.
    pub(crate) fn name(stored: &Value) -> String {
        let all = [Self::Urgent, Self::High, Self::Medium, Self::Low];
        all.into_iter()
            .find(|it| *stored == *it as i64)
            .map(|it| format!("{it:?}"))
            .unwrap_or_default()
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Clear {
    DueDate,
    Slots,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Save {
    /// Omit it to create one
    todo_id: Option<Id>,
    title: Option<Id>,
    /// Links the checkbox with this title in that document, or adds one
    document_id: Option<Id>,
    /// For a to-do in a document. By default you
    assignee: Option<Id>,
    done: Option<bool>,
    due_date: Option<Id>,
    priority: Option<TodoPriority>,
    /// With `end`, plans a time slot
    start: Option<Id>,
    end: Option<Id>,
    clear: Option<Vec<Clear>>,
    #[serde(default)]
    delete: bool,
}

impl Save {
    fn clears(&self, field: Clear) -> bool {
        self.clear.iter().flatten().any(|cleared| *cleared == field)
    }

    /// The fields to set, but for `doneOn`.
    fn fields(&self) -> Result<Doc> {
        let mut fields = json!({});
        if let Some(title) = &self.title {
            fields["title"] = (**title).into();
        }
        if let Some(priority) = self.priority {
            fields["priority"] = (priority as i64).into();
        }
        match (&self.due_date, self.clears(Clear::DueDate)) {
            (Some(_), true) => {
                return Err(ToolError::validation("'dueDate' is both set and cleared."));
            }
            (Some(text), false) => fields["dueDate"] = date::parse("dueDate", text)?.into(),
            (None, true) => fields["dueDate"] = Value::Null,
            (None, false) => {}
        }
        Ok(fields.into())
    }
}

const SAVE_TODO: About = About {
    name: "save_todo",
    toolset: toolset::PLANNER,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: false,
    description: "Creates, changes, completes, schedules or deletes a to-do, and keeps its checkbox \
        in a document in step. Completing or scheduling an issue's to-do makes Huly advance the \
        issue, which cannot be undone with the to-do.",
};

async fn save_todo(writer: Writer, input: Save) -> Result<String> {
    let fields = input.fields()?;
    let slot = Slot::parse(input.start.as_deref(), input.end.as_deref())?;
    let _edit_lock = writer.shared.edit_lock.lock().await;
    let people = writer.people().await?;
    let me = people.me()?;
    let assignee = input.assignee.as_deref().map(|given| people.pick(given)).transpose()?;
    let (existing, checkbox) = locate(&writer, &input).await?;

    let user = assignee.map(|person| &*person.id);
    let user =
        user.or(existing.as_ref().map(|todo| todo.text("user"))).unwrap_or(&me.id).to_owned();
    let is_reassigned = existing.as_ref().is_some_and(|todo| todo.text("user") != user);
    let plans = slot.is_some() || input.clear.is_some();
    let ranks = input.due_date.is_some() || input.priority.is_some();
    if user != me.id && (plans || ranks && existing.is_some() && !is_reassigned) {
        let name = people.name(&user);
        return Err(ToolError::invalid_state(format!("Only {name} may plan their to-do.")));
    }
    // The planner lets its user tick or delete a to-do. All else is an edit of the text.
    let is_own = existing.as_ref().map_or(checkbox.is_none(), |todo| todo.text("user") == me.id);
    if !is_own
        || user != me.id
        || checkbox.is_some() && input.todo_id.is_some() && input.title.is_some()
    {
        let Some(checkbox) = &checkbox else {
            return Err(ToolError::invalid_state(
                "A to-do that is in no text belongs to its user alone, who creates and changes it.",
            )
            .hint("Assign the person an issue, or a checkbox in a document."));
        };
        checkbox.may_edit(&writer).await?;
    }

    let issue = issue_of(&writer, existing.as_ref()).await?;
    let (todo, mut lines) = match existing {
        Some(todo) if input.delete => {
            writer.apply(Step::remove(&todo)).await?;
            (None, vec![format!("Deleted {} · id {}", todo.described(), todo.id())])
        }
        None if input.delete => return Err(ToolError::validation("There is no to-do to delete.")),
        Some(todo) if !is_reassigned => {
            let (todo, changes) = update(&writer, todo, fields, input.done).await?;
            let head = format!("Saved {} · id {}", todo.described(), todo.id());
            (Some(todo), vec![head, changes])
        }
        replaced => {
            let new = NewTodo { fields, done: input.done, user: assignee.unwrap_or(me) };
            let todo = new.create(&writer, replaced.as_ref(), checkbox.as_ref()).await?;
            let name = people.name(&user);
            let head = format!("Created {} for {name} · id {}", todo.described(), todo.id());
            (Some(todo), vec![head])
        }
    };
    if let Some(todo) = &todo {
        if input.clears(Clear::Slots) {
            lines.push(slots::clear(&writer, todo).await?);
        }
        if let Some(slot) = slot {
            lines.push(slot.plan(&writer, todo).await?);
        }
    }
    if let Some(checkbox) = checkbox {
        let is_renamed = input.todo_id.is_some() && input.title.is_some();
        lines.push(checkbox.follow(&writer, todo.as_ref(), is_renamed).await?);
    }
    if let Some(issue) = issue {
        lines.push(status_change(&writer, &issue).await?);
    }
    lines.retain(|line| !line.is_empty());
    Ok(lines.join("\n"))
}

/// The to-do that `input` names, if it exists, and its checkbox, if it has or is to get one.
async fn locate(writer: &Writer, input: &Save) -> Result<(Option<Doc>, Option<Checkbox>)> {
    match (&input.todo_id, &input.document_id, &input.title) {
        (Some(id), None, _) => {
            let todo = writer.require("to-do", id, Find::new(class::TODO, json!({}))).await?;
            let checkbox = Checkbox::of(writer, &todo).await?;
            Ok((Some(todo), checkbox))
        }
        (None, Some(document), Some(title)) => {
            let (todo, checkbox) = Checkbox::titled(writer, document, title).await?;
            Ok((todo, Some(checkbox)))
        }
        (None, None, Some(_)) => Ok((None, None)),
        (Some(_), Some(_), _) => {
            Err(ToolError::validation("Give 'todoId' or 'documentId', not both."))
        }
        (None, _, None) => Err(ToolError::validation("Give 'todoId', or 'title' for a new to-do.")),
    }
}

/// Sets the fields that differ. Gives the changed to-do, and the changes in words.
async fn update(
    writer: &Writer,
    mut todo: Doc,
    mut fields: Doc,
    done: Option<bool>,
) -> Result<(Doc, String)> {
    if let Some(done) = done.filter(|done| *done != is_done(&todo)) {
        fields.0.insert("doneOn".to_owned(), done_on(done));
    }
    fields.0.retain(|name, value| todo.get(name) != value);
    let change = |(name, after): (&String, &Value)| {
        let (label, shown): (&str, fn(&Value) -> String) = match name.as_str() {
            "doneOn" => ("state", |it| if it.is_null() { "open" } else { "done" }.to_owned()),
            "dueDate" => ("due date", date::day_or_minute),
            "priority" => ("priority", TodoPriority::name),
            _ => ("title", |it| show::summary(it.as_str().unwrap_or_default())),
        };
        let or_none =
            |value| Some(shown(value)).filter(|it| !it.is_empty()).unwrap_or("none".into());
        format!("- {label}: {} → {}", or_none(todo.get(name)), or_none(after))
    };
    let changes = fields.0.iter().map(change).collect::<Vec<_>>().join("\n");
    if !fields.0.is_empty() {
        writer.apply(Step::update(&todo, fields.0.clone().into())).await?;
        todo.0.extend(fields.0);
    }
    Ok((todo, changes))
}

struct NewTodo<'a> {
    fields: Doc,
    done: Option<bool>,
    user: &'a Person,
}

impl NewTodo<'_> {
    /// Creates the to-do. As in the web app, one is reassigned by replacing it, which notifies its
    /// new user and drops the old one's time slots.
    async fn create(
        self,
        writer: &Writer,
        replaced: Option<&Doc>,
        checkbox: Option<&Checkbox>,
    ) -> Result<Doc> {
        let (class, owner, visibility) = match checkbox {
            Some(checkbox) => (class::PROJECT_TODO, checkbox.owner.clone(), "public"),
            None => {
                (class::TODO, json!({"_id": NOT_ATTACHED, "_class": class::TODO}).into(), "private")
            }
        };
        let mut new = writer.new_attached(class, "", &owner, "todos");
        new.0.insert("space".to_owned(), TODO_SPACE.into());
        let is_done = self.done.unwrap_or(checkbox.is_some_and(Checkbox::is_checked));
        let mut attributes = Doc::from(json!({
            "title": replaced.map(|todo| todo.text("title")),
            "description": "",
            "user": self.user.id,
            "workslots": 0,
            "priority": TodoPriority::NoPriority as i64,
            "visibility": visibility,
            "doneOn": done_on(is_done),
            "rank": writer.rank_after(Find::new(class::TODO, json!({"user": self.user.id}))).await?,
        }));
        if checkbox.is_some() {
            attributes.0.insert("attachedSpace".to_owned(), owner.space().into());
        }
        attributes.0.extend(self.fields.0);
        writer.apply(Step::create(&new, attributes.0.clone().into())).await?;
        if let Some(replaced) = replaced {
            writer.apply(Step::remove(replaced)).await?;
        }
        new.0.extend(attributes.0);
        Ok(new)
    }
}

async fn issue_of(writer: &Writer, todo: Option<&Doc>) -> Result<Option<Doc>> {
    match todo.filter(|todo| todo.text("attachedToClass") == class::ISSUE) {
        Some(todo) => writer.find_one(Find::by_id(class::ISSUE, todo.text("attachedTo"))).await,
        None => Ok(None),
    }
}

/// What Huly's own automation has done to the issue since `before` was read.
async fn status_change(writer: &Writer, before: &Doc) -> Result<String> {
    let (after, workflows) = tokio::try_join!(
        writer.find_one(Find::by_id(class::ISSUE, before.id())),
        writer.workflows()
    )?;
    let name =
        |issue: &Doc| workflows.status(issue.text("status")).map(|status| status.name.clone());
    Ok(match (name(before), after.as_ref().and_then(name)) {
        (Some(old), Some(new)) if old != new => {
            format!("Huly changed the status of {}: {old} → {new}", before.described())
        }
        _ => String::new(),
    })
}

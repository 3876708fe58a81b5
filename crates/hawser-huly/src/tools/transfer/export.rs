//! Exporting issues as CSV or Markdown.

use std::collections::HashMap;
use std::path::Path;

use csv::Terminator;
use futures_util::{StreamExt, TryStreamExt, stream};
use hawser_core::{About, Effect, FilePath, Id, Progress, Reach, ToolError, spreadsheet};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::Result;
use crate::input::date;
use crate::input::name::Named;
use crate::model::{Doc, any_of, class};
use crate::tools::files::local_files;
use crate::tools::issues::filter::Filter;
use crate::tools::issues::order::Order;
use crate::tools::issues::table::{Column, Table};
use crate::tools::show::{self, Paged};
use crate::tools::{Registry, toolset};
use crate::workspace::Find;
use crate::write::Writer;

const CONCURRENT_TEXTS: usize = 4;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(EXPORT_ISSUES, export_issues);
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Csv,
    Markdown,
}

#[derive(Deserialize, JsonSchema)]
struct Export {
    #[serde(flatten)]
    filter: Filter,
    /// A new file. Without it, the export is the result
    path: Option<FilePath>,
    /// Default: markdown for a path that ends in .md, otherwise csv
    format: Option<Format>,
    /// As in list_issues. Default: all
    columns: Option<Vec<Id>>,
    /// As in list_issues. Default: identifier
    sort: Option<Id>,
    /// Adds descriptions and comments. Each description takes a request
    texts: Option<bool>,
    #[serde(flatten)]
    paged: Paged,
}

/// The Markdown of an issue's description and comments.
struct Texts {
    description: String,
    comments: Vec<String>,
}

/// What is written out.
struct Contents {
    title: String,
    columns: Vec<Column>,
    issues: Vec<Doc>,
    table: Table,
    /// One for each issue, if they were asked for.
    texts: Option<Vec<Texts>>,
}

const EXPORT_ISSUES: About = About {
    name: "export_issues",
    toolset: toolset::TRANSFER,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Writes all issues that pass the filters as CSV, which spreadsheets and \
        import_issues read, or as Markdown. It changes nothing in Huly and overwrites no file.",
};

async fn export_issues(writer: Writer, input: Export) -> Result<String> {
    let path = input.path.as_deref();
    if let Some(path) = path {
        local_files::check_new(&writer, path).await?;
    }
    let extension = path.and_then(Path::extension).unwrap_or_default();
    let by_name = if extension.eq_ignore_ascii_case("md") { Format::Markdown } else { Format::Csv };
    let format = input.format.unwrap_or(by_name);
    let contents = gather(&writer, &input).await?;
    // A result has plain line ends, since the command line prints a carriage return as an escape.
    let line_end = if path.is_some() { Terminator::CRLF } else { Terminator::Any(b'\n') };
    let text = match format {
        Format::Csv => {
            contents.csv(line_end).map_err(|cause| ToolError::internal(cause.to_string()))?
        }
        Format::Markdown => contents.markdown(),
    };
    let Some(path) = path else {
        let (part, notice) = input.paged.part(&text)?;
        return Ok(if notice.is_empty() { part.to_owned() } else { format!("{notice}\n\n{part}") });
    };
    // Without the byte order mark, Excel would not read the file as UTF-8.
    let bytes = [show::when(format == Format::Csv, "\u{feff}"), &text].concat().into_bytes();
    let size = bytes.len();
    local_files::create(&writer, path, bytes).await?;
    let count = contents.issues.len();
    let rest = show::when(
        contents.texts.is_none(),
        " It has no descriptions or comments: `texts` adds them.",
    );
    Ok(format!(
        "Wrote {count} issue{} to {} ({size} bytes).{rest}",
        show::when(count != 1, "s"),
        path.display()
    ))
}

async fn gather(writer: &Writer, input: &Export) -> Result<Contents> {
    let (selection, workflows) = tokio::try_join!(input.filter.select(writer), writer.workflows())?;
    let columns = match input.columns.as_deref().unwrap_or_default() {
        [] => Column::all(&workflows.fields_of(&workflows.kinds_of(selection.project.as_ref()))),
        names => Column::pick(names, &workflows)?,
    };
    let order = match &input.sort {
        Some(given) => Order::parse(given, writer).await?,
        None => Order::BY_IDENTIFIER,
    };
    let needed =
        [columns.clone(), vec![order.column.clone(), Column::Identifier, Column::Title]].concat();
    let attributes = [Column::attributes(&needed), vec!["description"]].concat();
    let issues = writer.find_every(selection.find.clone().fields(&attributes)).await?;
    let table = Table::load(writer, &issues, &needed).await?;
    let issues = order.sort(&table, issues);
    let texts = match input.texts {
        Some(true) => Some(texts(writer, &issues).await?),
        _ => None,
    };
    Ok(Contents {
        title: format!("Issues in {}", selection.place()),
        columns,
        issues,
        table,
        texts,
    })
}

async fn texts(writer: &Writer, issues: &[Doc]) -> Result<Vec<Texts>> {
    let query = json!({"attachedTo": any_of(issues.iter().map(Doc::id))});
    let mut messages = writer.find_every(Find::new(class::MESSAGE, query).with_archived()).await?;
    messages.sort_by_key(|message| message.integer("createdOn"));
    let people = writer
        .people()
        .await?
        .including(writer, messages.iter().map(Doc::creator).collect())
        .await?;
    let mut comments: HashMap<&str, Vec<String>> = HashMap::new();
    for message in &messages {
        let author = people.name(message.creator());
        let time = date::minute(message.get("createdOn"));
        let comment = format!("{author}, {time}:\n\n{}", writer.inline_text(message, "message"));
        comments.entry(message.text("attachedTo")).or_default().push(comment);
    }
    let read = async |(place, issue): (usize, &Doc)| {
        if writer.call().is_cancelled() {
            return Err(ToolError::invalid_state("The export was cancelled."));
        }
        let description = writer.text(issue, "description").await.map_err(|error| ToolError {
            message: format!(
                "The description of {} could not be read. {error}",
                issue.text("identifier")
            ),
            ..error
        })?;
        let comments = comments.get(issue.id()).cloned().unwrap_or_default();
        Ok((place, Texts { description: writer.markdown(&description), comments }))
    };
    let reads: Vec<_> = issues.iter().enumerate().map(read).collect();
    let reported = stream::iter(reads).buffered(CONCURRENT_TEXTS).map_ok(|(place, texts)| {
        let message = "Reading descriptions".to_owned();
        writer.call().report(Progress {
            done: place as u64 + 1,
            total: issues.len() as u64,
            message,
        });
        texts
    });
    reported.try_collect().await
}

impl Contents {
    fn csv(&self, line_end: Terminator) -> csv::Result<String> {
        let mut bytes = Vec::new();
        let mut file = csv::WriterBuilder::new()
            .terminator(line_end)
            // Quoted, a cell stays whole in a spreadsheet that splits at semicolons or tabs as well.
            .quote_style(csv::QuoteStyle::NonNumeric)
            .from_writer(&mut bytes);
        let text_headers = self.texts.iter().flat_map(|_| ["description", "comments"]);
        let headers = self.columns.iter().map(Named::name).chain(text_headers);
        file.write_record(headers.map(|header| spreadsheet::escaped(header).into_owned()))?;
        for (place, issue) in self.issues.iter().enumerate() {
            for column in &self.columns {
                let cell = self.table.cell(column, issue);
                let is_number = column.is_numeric() && cell.parse::<f64>().is_ok();
                let is_value = is_number || column.is_date() && cell.starts_with(char::is_numeric);
                file.write_field(
                    if is_value { cell.as_str().into() } else { spreadsheet::escaped(&cell) }
                        .as_bytes(),
                )?;
            }
            if let Some(texts) = self.texts.as_ref().and_then(|all| all.get(place)) {
                file.write_field(spreadsheet::escaped(&texts.description).as_bytes())?;
                file.write_field(spreadsheet::escaped(&texts.comments.join("\n\n")).as_bytes())?;
            }
            file.write_record(None::<&[u8]>)?;
        }
        file.flush()?;
        drop(file);
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// A table or, with texts, a section for each issue.
    fn markdown(&self) -> String {
        let mut markdown = format!("# {}\n\n", self.title);
        let cell = |column: &Column, issue: &Doc| match column {
            Column::Url => self.table.cell(column, issue),
            _ => literal(&self.table.cell(column, issue)),
        };
        let Some(texts) = &self.texts else {
            let names: Vec<_> = self.columns.iter().map(|column| literal(column.name())).collect();
            markdown += &show::table_head(names.iter().map(String::as_str));
            for issue in &self.issues {
                markdown +=
                    &(show::table_row(self.columns.iter().map(|it| cell(it, issue))) + "\n");
            }
            return markdown;
        };
        for (issue, texts) in self.issues.iter().zip(texts) {
            let listed =
                self.columns.iter().filter(|it| !matches!(it, Column::Identifier | Column::Title));
            let cells: Vec<_> = listed.map(|column| (column.name(), cell(column, issue))).collect();
            let fields: Vec<_> = cells.iter().map(|(name, cell)| (*name, cell.as_str())).collect();
            let title = format!("{}: {}", issue.text("identifier"), cell(&Column::Title, issue));
            markdown += &format!("#{}\n\n", show::record(&title, &fields));
            let comments =
                texts.comments.iter().map(|it| format!("> {}", it.replace('\n', "\n> ")));
            for text in
                [texts.description.clone()].into_iter().chain(comments).filter(|it| !it.is_empty())
            {
                markdown += &(text + "\n\n");
            }
        }
        markdown
    }
}

/// Plain text as Markdown shows it unchanged. Character references need no escape in a table's cell.
fn literal(text: &str) -> String {
    let escape = |letter: char| match letter {
        '<' | '&' | '[' | '*' | '_' | '`' | '~' | '\\' => format!("&#{};", letter as u32),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

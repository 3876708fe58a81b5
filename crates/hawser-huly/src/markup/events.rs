//! The parser's events, corrected where CommonMark would drop or restyle the user's words.

use std::collections::BTreeMap;
use std::ops::Range;

use hawser_core::{ToolError, suggest};
use pulldown_cmark::{Event, Options, Parser, RefDefs, Tag, TagEnd};

/// An event, and the bytes of the source that it stands for.
type Located<'a> = (Event<'a>, Range<usize>);

pub(super) fn parser(source: &str) -> Parser<'_> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(source, options)
}

pub(super) fn read(source: &str) -> Result<Vec<Located<'_>>, ToolError> {
    let mut parser = parser(source).into_offset_iter();
    let parsed: Vec<_> = parser.by_ref().collect();
    let mut unused = unused_definitions(parser.reference_definitions(), &parsed).peekable();
    let mut events = Vec::with_capacity(parsed.len());
    let mut cell_end = 0;
    for (event, range) in parsed {
        let here = if matches!(event, Event::End(_)) { range.end } else { range.start };
        while let Some(line) = unused.next_if(|line| line.start < here) {
            events.extend(paragraph(source, line));
        }
        match event {
            // As in Huly, strikethrough takes two tildes. A single one means a home folder, or
            // "about".
            Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough)
                if !source[range.clone()].starts_with("~~") =>
            {
                events.push((Event::Text("~".into()), range));
                continue;
            }
            Event::End(TagEnd::TableCell) => cell_end = range.end,
            Event::End(TagEnd::TableRow) => refuse_spare_cells(source, cell_end..range.end)?,
            _ => {}
        }
        events.push((event, range));
    }
    events.extend(unused.flat_map(|line| paragraph(source, line)));
    Ok(events)
}

/// Where lines such as `[TODO]: later` stand, which define a link that nothing uses.
fn unused_definitions(
    definitions: &RefDefs<'_>,
    events: &[Located<'_>],
) -> impl Iterator<Item = Range<usize>> + use<> {
    let mut lines: BTreeMap<_, _> =
        definitions.iter().map(|(_, it)| (it.span.start, it.span.clone())).collect();
    for (event, _) in events {
        if let Event::Start(Tag::Link { id, .. } | Tag::Image { id, .. }) = event
            && let Some(used) = definitions.get(id)
        {
            lines.remove(&used.span.start);
        }
    }
    lines.into_values()
}

fn paragraph(source: &str, line: Range<usize>) -> [Located<'_>; 3] {
    let text = Event::Text(source.get(line.clone()).unwrap_or_default().trim().into());
    [Event::Start(Tag::Paragraph), text, Event::End(TagEnd::Paragraph)].map(|it| (it, line.clone()))
}

/// Refuses a table row that is longer than its header, since the parser would drop the `rest`.
fn refuse_spare_cells(source: &str, rest: Range<usize>) -> Result<(), ToolError> {
    let is_frame = |letter: char| letter == '|' || letter.is_whitespace();
    let spare = source.get(rest.clone()).unwrap_or_default().trim_matches(is_frame);
    if spare.is_empty() {
        return Ok(());
    }
    let line = source[..rest.start].matches('\n').count() + 1;
    Err(ToolError::validation(format!(
        "The table row on line {line} has more cells than the header, so '{}' would be lost.",
        suggest::excerpt(spare)
    ))
    .hint("Add a column, or write a | within a cell as \\|, in code too."))
}

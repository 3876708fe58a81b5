//! Turns Jira's wiki markup, which its exports hold, into Markdown. What has no counterpart stays
//! as text.

/// The longest span, such as bold text or a link, that is looked for. It keeps the cost linear.
const MAX_SPAN_BYTES: usize = 2_000;

pub(super) fn to_markdown(wiki: &str) -> String {
    let mut markdown = String::new();
    let mut rest = wiki;
    while let Some((before, language, code, after)) = next_code_block(rest) {
        markdown += &prose(before);
        let fence = "`".repeat(longest_backtick_run(code).max(2) + 1);
        markdown += &format!("\n\n{fence}{language}\n{}\n{fence}\n\n", code.trim_matches('\n'));
        rest = after;
    }
    (markdown + &prose(rest)).trim().to_owned()
}

/// The text before the first `{code}` or `{noformat}` block, its language, its code, and the rest.
fn next_code_block(text: &str) -> Option<(&str, &str, &str, &str)> {
    let (start, name) = text.match_indices('{').find_map(|(start, _)| {
        let opens = |name: &&str| {
            text[start + 1..].strip_prefix(name).is_some_and(|rest| rest.starts_with([':', '}']))
        };
        Some((start, ["code", "noformat"].into_iter().find(opens)?))
    })?;
    let (options, body) = text[start + 1 + name.len()..].split_once('}')?;
    let (code, after) = body.split_once(&format!("{{{name}}}")).unwrap_or((body, ""));
    let is_language = |option: &&str| option.chars().all(char::is_alphanumeric);
    let language = options.trim_start_matches(':').split('|').find(is_language);
    Some((&text[..start], language.unwrap_or_default(), code, after))
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|letter| letter != '`').map(str::len).max().unwrap_or_default()
}

/// Text without code blocks. Every second part between `{quote}` marks is a quotation.
fn prose(wiki: &str) -> String {
    let part = |(place, part): (usize, &str)| match place % 2 {
        0 => blocks(part),
        _ => format!("> {}", blocks(part).replace('\n', "\n> ")),
    };
    wiki.split("{quote}").enumerate().map(part).collect::<Vec<_>>().join("\n\n")
}

#[derive(Clone, Copy, PartialEq)]
enum Block {
    Paragraph,
    List,
    Table,
    /// A block of one line, or an empty line.
    Single,
}

fn blocks(wiki: &str) -> String {
    let mut markdown = String::new();
    let mut previous = Block::Single;
    let mut lines = wiki.lines().map(str::trim).peekable();
    while let Some(line) = lines.next() {
        let (block, text) = if line.starts_with('|') {
            let mut rows = vec![line];
            rows.extend(std::iter::from_fn(|| lines.next_if(|next| next.starts_with('|'))));
            (Block::Table, table(&rows))
        } else {
            one_line(line)
        };
        markdown += match block {
            Block::Paragraph if previous == block => "\\\n",
            Block::List if previous == block => "\n",
            _ if line.is_empty() => "",
            _ => "\n\n",
        };
        markdown += &text;
        previous = block;
    }
    markdown.trim().to_owned()
}

fn one_line(line: &str) -> (Block, String) {
    let (marker, rest) = line.split_once(' ').unwrap_or_default();
    match marker.as_bytes() {
        _ if line.is_empty() => (Block::Single, String::new()),
        _ if line == "----" => (Block::Single, "---".to_owned()),
        [b'h', level @ b'1'..=b'6', b'.'] => {
            (Block::Single, format!("{} {}", "#".repeat(usize::from(level - b'0')), inline(rest)))
        }
        b"bq." => (Block::Single, format!("> {}", inline(rest))),
        [outer @ .., last]
            if marker == "-"
                || marker.len() < 7 && marker.bytes().all(|it| b"*#".contains(&it)) =>
        {
            let indent: String =
                outer.iter().map(|it| if *it == b'#' { "   " } else { "  " }).collect();
            let bullet = if *last == b'#' { "1." } else { "-" };
            (Block::List, format!("{indent}{bullet} {}", inline(rest)))
        }
        _ => (Block::Paragraph, inline(line)),
    }
}

fn table(lines: &[&str]) -> String {
    let mut rows: Vec<Vec<String>> = lines.iter().map(|line| cells(line)).collect();
    let width = rows.iter().map(Vec::len).max().unwrap_or_default().max(1);
    let has_header = lines.first().is_some_and(|line| line.starts_with("||"));
    let mut header = if has_header { rows.remove(0) } else { Vec::new() };
    header.resize(width, String::new());
    let all = [header, vec!["---".to_owned(); width]].into_iter().chain(rows);
    all.map(|row| format!("| {} |", row.join(" | "))).collect::<Vec<_>>().join("\n")
}

/// The cells of a table's row. A bar within a link's brackets divides nothing.
fn cells(line: &str) -> Vec<String> {
    let mut is_in_link = false;
    let divides = |letter| {
        is_in_link = letter == '[' || is_in_link && letter != ']';
        letter == '|' && !is_in_link
    };
    line.split(divides).filter(|cell| !cell.is_empty()).map(|cell| inline(cell.trim())).collect()
}

fn inline(wiki: &str) -> String {
    let mut markdown = String::new();
    let mut rest = wiki;
    let mut previous = ' ';
    while let Some(letter) = rest.chars().next() {
        let ahead = (0..=rest.len().min(MAX_SPAN_BYTES)).rfind(|end| rest.is_char_boundary(*end));
        let (text, length) =
            span(&rest[..ahead.unwrap_or_default()], previous).unwrap_or_else(|| {
                let escape = if letter.is_ascii_punctuation() { "\\" } else { "" };
                (format!("{escape}{letter}"), letter.len_utf8())
            });
        markdown += &text;
        previous = letter;
        rest = &rest[length..];
    }
    markdown
}

/// The Markdown of the span that `text` starts with, and how many bytes it takes up.
fn span(text: &str, previous: char) -> Option<(String, usize)> {
    let between = |open: &str, close: &str| {
        let inner = text.strip_prefix(open)?.split_once(close)?.0;
        Some((inner, open.len() + inner.len() + close.len()))
    };
    match text.chars().next()? {
        '{' if text.starts_with("{{") => {
            let (code, length) = between("{{", "}}")?;
            let ticks = "`".repeat(longest_backtick_run(code) + 1);
            Some((format!("{ticks} {} {ticks}", code.trim()), length))
        }
        '{' => {
            let (name, length) = between("{", "}")?;
            let name = name.split(':').next()?;
            ["color", "panel"].contains(&name).then(|| (String::new(), length))
        }
        '[' => {
            let (inner, length) = between("[", "]")?;
            let mut parts = inner.split('|');
            let label = parts.next()?;
            let address = parts.next().unwrap_or(label).trim();
            let is_web =
                ["http://", "https://", "mailto:"].iter().any(|it| address.starts_with(it));
            let address = url::Url::parse(address).ok().filter(|_| is_web)?;
            Some((format!("[{}](<{address}>)", inline(label)), length))
        }
        '\\' => {
            let escaped = text[1..].chars().next().filter(|it| "*_-+[]{}|!".contains(*it))?;
            Some((format!("\\{escaped}"), 2))
        }
        mark @ ('*' | '_' | '-' | '+') if !previous.is_alphanumeric() && previous != mark => {
            let (inner, length) = between(&text[..1], &text[..1])?;
            let is_word_end = !text[length..].starts_with(char::is_alphanumeric);
            let (open, close) = match mark {
                '*' => ("**", "**"),
                '_' => ("*", "*"),
                '-' => ("~~", "~~"),
                _ => ("<u>", "</u>"),
            };
            (is_word_end && !inner.is_empty() && inner.trim() == inner)
                .then(|| (format!("{open}{}{close}", inline(inner)), length))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::markup::{self, WorkspaceUrls};

    #[test]
    fn wiki_markup_gives_the_same_text_as_its_markdown() {
        let urls = WorkspaceUrls { front: String::new(), workspace: String::new() };
        for (wiki, markdown) in [
            ("h2. Why\nIt *must* _not_ -ever- fail", "## Why\n\nIt **must** *not* ~~ever~~ fail"),
            ("# one\n#* inner\n# two", "1. one\n   - inner\n2. two"),
            (
                "See [the log|https://example.com/a_b_c] or {{a*b}}",
                "See [the log](https://example.com/a_b_c) or `a*b`",
            ),
            ("Run {code:sh|title=x}\nls *.rs\n{code} first", "Run\n\n```sh\nls *.rs\n```\n\nfirst"),
            (
                "||a||b||\n|1|[x|https://example.com/]|",
                "|a|b|\n|-|-|\n|1|[x](https://example.com/)|",
            ),
            ("{quote}said{quote}\n{color:#f00}red{color}", "> said\n\nred"),
            ("one\ntwo", "one\\\ntwo"),
            (
                "snake_case_name, 2 * 3 - 1, well-to-do <b> [~ada] C:\\dir",
                "snake_case_name, 2 \\* 3 - 1, well-to-do \\<b> \\[~ada] C:\\\\dir",
            ),
        ] {
            let read = |text: &str| markup::from_markdown(text, &urls).unwrap();
            assert_eq!(read(&to_markdown(wiki)), read(markdown), "{wiki}");
        }
    }
}

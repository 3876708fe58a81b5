//! Mentions written in prose: `@Ada Quill`, `@Ada`, `@ada@example.com` and `@LAMP-12`.
//!
//! Prose has other uses for `@`, so only a whole name counts, and one that fits nobody or several
//! people stays text, with a remark.

use std::collections::{BTreeSet, HashMap, HashSet};

use hawser_core::suggest;
use serde_json::json;

use super::TextDraft;
use crate::Result;
use crate::input::link;
use crate::markup::Node;
use crate::model::{any_of, class};
use crate::tools::show;
use crate::workspace::{Find, People, Person, Workspace};

/// The longest email address, which bounds the work for each `@`.
const MAX_WORD_LENGTH: usize = 254;

/// An `@` that starts a word.
struct Sign<'a> {
    /// The offset of the `@` in its text.
    start: usize,
    /// All that follows it.
    rest: &'a str,
    /// The first word of that, without closing punctuation.
    word: &'a str,
}

fn signs(text: &str) -> impl Iterator<Item = Sign<'_>> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || "_.+-@/".contains(letter);
    text.match_indices('@').filter_map(move |(start, _)| {
        if text[..start].ends_with(is_in_word) {
            return None;
        }
        let rest = &text[start + 1..];
        let letters = rest.chars().take(MAX_WORD_LENGTH).take_while(|letter| is_in_word(*letter));
        let word = &rest[..letters.map(char::len_utf8).sum()];
        let word = word.trim_end_matches(|letter: char| !letter.is_alphanumeric());
        // With a slash it is a package's name or a path.
        (word.starts_with(char::is_alphanumeric) && !word.contains('/')).then_some(Sign {
            start,
            rest,
            word,
        })
    })
}

enum Meaning {
    /// A mention, and the bytes after the `@` that it stands for.
    Mention(Node, usize),
    /// Why it stays text.
    Text(String),
}

struct Directory<'a> {
    people: &'a People,
    /// Ids by identifier.
    issues: HashMap<&'a str, &'a str>,
}

impl Directory<'_> {
    fn meaning(&self, sign: &Sign<'_>) -> Meaning {
        let mention = |class: &str, id: &str, label: &str| {
            Node::new("reference").with("id", id).with("objectclass", class).with("label", label)
        };
        let identifier = sign.word.to_uppercase();
        if let Some(id) = self.issues.get(&*identifier) {
            return Meaning::Mention(mention(class::ISSUE, id, &identifier), sign.word.len());
        }
        let fits = |person| Some((person, matched_length(person, sign)?));
        let mut fitting: Vec<_> = self.people.active().filter_map(fits).collect();
        let longest = fitting.iter().map(|(_, length)| *length).max();
        fitting.retain(|(_, length)| Some(*length) == longest);
        match fitting.as_slice() {
            [(person, length)] => {
                Meaning::Mention(mention(class::PERSON, &person.id, &person.name), *length)
            }
            [] => {
                Meaning::Text(format!("@{} (no such member or issue)", suggest::excerpt(sign.word)))
            }
            several => {
                let names: Vec<_> = several.iter().map(|(person, _)| person.described()).collect();
                Meaning::Text(format!("@{} (could be {})", sign.word, names.join(" or ")))
            }
        }
    }
}

/// How many bytes after `sign` name `person`: their whole name, an email, or a word of the name.
fn matched_length(person: &Person, sign: &Sign<'_>) -> Option<usize> {
    let is_same = |left: &str, right: &str| left.to_lowercase() == right.to_lowercase();
    let length = sign.rest.chars().take(person.name.chars().count()).map(char::len_utf8).sum();
    let (start, after) = sign.rest.split_at(length);
    let is_whole = length >= sign.word.len() && !after.starts_with(char::is_alphanumeric);
    if is_whole && is_same(start, &person.name) {
        return Some(length);
    }
    let mut words = person.emails.iter().map(String::as_str).chain(person.name.split(' '));
    words.any(|word| is_same(word, sign.word)).then_some(sign.word.len())
}

pub(super) async fn resolve(
    workspace: &Workspace,
    draft: &mut TextDraft,
    markdown: &str,
    before: &Node,
) -> Result<()> {
    // An edit elsewhere must not notify those whom the text named in passing, nor must `\@Ada`.
    let mut plain: HashSet<&str> =
        before.all("text").flat_map(|node| signs(&node.text)).map(|sign| sign.word).collect();
    let escaped = signs(markdown).filter(|sign| markdown[..sign.start].ends_with('\\'));
    plain.extend(escaped.map(|sign| sign.word));
    let is_open =
        |node: &Node, sign: &Sign<'_>| !node.has_mark("link") && !plain.contains(sign.word);

    let mut words = BTreeSet::new();
    draft.markup.replace_prose(&mut |node| {
        let open = signs(&node.text).filter(|sign| is_open(&node, sign));
        words.extend(open.map(|sign| sign.word.to_uppercase()));
        vec![node]
    });
    if words.is_empty() {
        return Ok(());
    }
    let identifiers = words.iter().map(String::as_str).filter(|word| link::is_identifier(word));
    let issues = Find::new(class::ISSUE, json!({"identifier": any_of(identifiers)}));
    let (people, issues) = tokio::try_join!(
        workspace.people(),
        workspace.find(issues.fields(&["identifier"]).with_archived())
    )?;
    let issues = issues.iter().map(|issue| (issue.text("identifier"), issue.id())).collect();
    let directory = Directory { people: &people, issues };

    let mut mentioned = BTreeSet::new();
    let mut left = BTreeSet::new();
    draft.markup.replace_prose(&mut |node| {
        let mut nodes = Vec::new();
        let mut end = 0;
        for sign in signs(&node.text).filter(|sign| is_open(&node, sign)) {
            let Some(between) = node.text.get(end..sign.start) else { continue };
            match directory.meaning(&sign) {
                Meaning::Mention(mention, length) => {
                    mentioned.extend(mention.attr("label").map(str::to_owned));
                    nodes.extend([node.with_text(between), mention]);
                    end = sign.start + 1 + length;
                }
                Meaning::Text(reason) => drop(left.insert(reason)),
            }
        }
        nodes.push(node.with_text(&node.text[end..]));
        nodes
    });
    for (heading, names) in [("Mentioned", mentioned), ("Left as plain text", left)] {
        draft.remarks.extend(show::remark(heading, &Vec::from_iter(names)));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sign_that_starts_a_word_counts() {
        let text = "(@Ada), @ben@example.com. ada@example.com @types/node @ 5 @@x @Zoë's @LAMP-1:";
        let words: Vec<_> = signs(text).map(|sign| sign.word).collect();
        assert_eq!(words, ["Ada", "ben@example.com", "Zoë", "LAMP-1"]);
    }
}

//! Finding a thing by its name.

use hawser_core::{ErrorCode, ToolError, suggest};

use crate::Result;
use crate::model::Doc;

pub(crate) trait Named {
    fn id(&self) -> &str;
    fn name(&self) -> &str;
}

impl Named for Doc {
    fn id(&self) -> &str {
        self.id()
    }

    /// The name, label or title: each class has just one of these.
    fn name(&self) -> &str {
        ["name", "label", "title"]
            .into_iter()
            .find_map(|it| self.get(it).as_str())
            .unwrap_or_default()
    }
}

impl Named for String {
    fn id(&self) -> &str {
        self
    }

    fn name(&self) -> &str {
        self
    }
}

/// `name` without differences of letter case or spacing.
pub(crate) fn fold(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// As [`fold`], and without separators, except between digits: `1-2` is not `12`.
fn without_separators(name: &str) -> String {
    let is_digit = |letter: char| letter.is_numeric();
    let join = |joined: String, word: &str| {
        let is_apart = joined.ends_with(is_digit) && word.starts_with(is_digit);
        joined + if is_apart { " " } else { "" } + word
    };
    fold(name).split([' ', '_', '-']).fold(String::new(), join)
}

/// Whether `given` is the word that stands for no person, milestone or the like.
pub(crate) fn is_none(given: &str) -> bool {
    given.eq_ignore_ascii_case("none")
}

/// The item that already has this name, in any letter case.
pub(crate) fn existing<'a, T: Named>(name: &str, items: &'a [T]) -> Option<&'a T> {
    let exact = items.iter().find(|item| item.name() == name);
    exact.or_else(|| items.iter().find(|item| fold(item.name()) == fold(name)))
}

/// All items that `given` names, by the closest kind of match that finds any.
pub(crate) fn all<'a, T: Named>(kind: &str, given: &str, items: &'a [T]) -> Result<Vec<&'a T>> {
    let tests: [&dyn Fn(&&T) -> bool; 3] = [
        &|item| item.id() == given || item.name() == given,
        &|item| fold(item.name()) == fold(given),
        &|item| without_separators(item.name()) == without_separators(given),
    ];
    let mut found = tests.into_iter().map(|test| items.iter().filter(test).collect::<Vec<_>>());
    found.find(|found| !found.is_empty()).ok_or_else(|| {
        ToolError::new(
            ErrorCode::NotFound,
            suggest::unknown(kind, given, items.iter().map(T::name)),
        )
    })
}

/// The one item that `given` names, by name or id.
pub(crate) fn pick<'a, T: Named>(kind: &str, given: &str, items: &'a [T]) -> Result<&'a T> {
    match all(kind, given, items)?.as_slice() {
        [only] => Ok(only),
        several => Err(ambiguous(kind, given, several)),
    }
}

pub(crate) fn ambiguous<T: Named>(kind: &str, given: &str, several: &[&T]) -> ToolError {
    let each: Vec<_> =
        several.iter().map(|item| format!("{} ({})", item.name(), item.id())).collect();
    ToolError::validation(format!("The {kind} '{given}' could be {}.", suggest::list(&each)))
        .hint("Give the id in place of the name.")
}

/// `text` in a `$like` pattern, where it matches only itself.
pub(crate) fn literal(text: &str) -> String {
    text.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_")
}

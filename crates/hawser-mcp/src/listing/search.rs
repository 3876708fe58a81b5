//! A plain search of the tools by words, for a model that has not chosen one by its name.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use hawser_core::Entry;
use rust_stemmers::{Algorithm, Stemmer};

/// The rest of a query is ignored, which bounds the work that one search can cause.
const MAX_QUERY_CHARS: usize = 1000;
/// Words that nearly every description has.
const STOP_WORDS: &str = "a an and as at be by for from i in is it me my of on or that the to with";

/// The entries that have any of the words of `query`, best first. An entry that it names is the
/// best, then those with most of its words in their names, then in their descriptions.
pub(super) fn rank<'a>(entries: &[&'a Entry], query: &str) -> Vec<&'a Entry> {
    let wanted = stems(&query.chars().take(MAX_QUERY_CHARS).collect::<String>());
    let shared = |text: &str| stems(text).intersection(&wanted).count();
    let score = |entry: &Entry| {
        let about = entry.tool.about();
        let is_named = [&entry.name, about.name].iter().any(|it| it.eq_ignore_ascii_case(query));
        (is_named, shared(&entry.name), shared(about.description))
    };
    let mut scored: Vec<_> = entries.iter().map(|entry| (score(entry), *entry)).collect();
    scored.retain(|(score, _)| *score != (false, 0, 0));
    scored.sort_by_key(|(score, _)| Reverse(*score));
    scored.into_iter().map(|(_, entry)| entry).collect()
}

fn stems(text: &str) -> BTreeSet<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let text = text.to_lowercase();
    let words = text.split(|letter: char| !letter.is_alphabetic());
    let is_telling = |word: &&str| !word.is_empty() && !STOP_WORDS.split(' ').any(|it| it == *word);
    words.filter(is_telling).map(|word| stemmer.stem(word).into_owned()).collect()
}

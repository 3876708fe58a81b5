//! Text as the search sees it: English stems, without stop words.

use std::collections::BTreeMap;

use rust_stemmers::{Algorithm, Stemmer};

/// The rest of a query is ignored, which bounds the work that one search can cause.
const MAX_QUERY_CHARS: usize = 1000;
/// What a word counts for when the request only implies it.
const IMPLIED_WEIGHT: f64 = 0.8;

const STOP_WORDS: &str = "a about all an and another any are as at be by can do doe for from has \
    have how i in is it me mani much my need no of on one or our out pleas s so that the their \
    there this to up want was we what when which who with yet you";

/// The stems of `text` that can tell one tool from another.
pub(super) fn of(text: &str) -> impl Iterator<Item = String> {
    stems(text).filter(|stem| !STOP_WORDS.split(' ').any(|word| word == stem))
}

fn stems(text: &str) -> impl Iterator<Item = String> {
    let stemmer = Stemmer::create(Algorithm::English);
    text.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| word.contains(char::is_alphabetic))
        .map(move |word| stemmer.stem(&word.to_lowercase()).into_owned())
}

/// Each phrase that people use, with the words that tools use for it.
pub(super) struct Vocabulary(Vec<(Vec<String>, Vec<String>)>);

impl Vocabulary {
    pub(super) fn load() -> Self {
        let lines = include_str!("vocabulary.txt").lines().filter(|line| !line.starts_with('#'));
        let entries = lines.filter_map(|line| line.split_once('=')).flat_map(|(phrases, meant)| {
            phrases.split(',').map(|phrase| (stems(phrase).collect(), stems(meant).collect()))
        });
        Self(entries.collect())
    }

    /// What `query` says or implies, each stem with its weight.
    pub(super) fn expand(&self, query: &str) -> BTreeMap<String, f64> {
        let query: String = query.chars().take(MAX_QUERY_CHARS).collect();
        let words = query.split_whitespace();
        let words: Vec<_> = words.map(|it| if is_issue_name(it) { "issue" } else { it }).collect();
        let query = words.join(" ");
        let said: Vec<_> = stems(&query).collect();
        let is_said = |phrase: &[String]| (0..said.len()).any(|at| said[at..].starts_with(phrase));
        let implied = self.0.iter().filter(|(phrase, _)| is_said(phrase)).flat_map(|it| &it.1);
        let implied = implied.map(|stem| (stem.clone(), IMPLIED_WEIGHT));
        implied.chain(of(&query).map(|stem| (stem, 1.0))).collect()
    }
}

/// Whether `word` is an issue's identifier, such as `PROJ-12`.
fn is_issue_name(word: &str) -> bool {
    word.split_once('-').is_some_and(|(project, number)| {
        project.starts_with(char::is_uppercase)
            && number.starts_with(|it: char| it.is_ascii_digit())
    })
}

//! Text as the search sees it: English stems, without the words that say nothing.

use rust_stemmers::{Algorithm, Stemmer};

/// Bounds the work that one search can cause.
pub(super) const MOST_IN_QUERY: usize = 100;

const EMPTY_WORDS: [&str; 36] = [
    "a", "an", "and", "are", "as", "at", "be", "by", "can", "do", "does", "for", "from", "has",
    "have", "i", "in", "is", "it", "its", "me", "of", "on", "or", "our", "please", "s", "so",
    "that", "the", "there", "this", "to", "we", "with", "you",
];

pub(super) fn of(text: &str) -> impl Iterator<Item = String> {
    let stemmer = Stemmer::create(Algorithm::English);
    text.split(|letter: char| !letter.is_alphanumeric())
        .map(str::to_lowercase)
        .filter(|word| word.contains(char::is_alphabetic) && !EMPTY_WORDS.contains(&word.as_str()))
        .map(move |word| stemmer.stem(&word).into_owned())
}

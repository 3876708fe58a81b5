//! An object of any class in words, for refusals and reports.

use hawser_core::suggest;

use super::{Doc, class};

impl Doc {
    /// `LAMP-12`, `the label 'bug'` or `the time report`.
    pub(crate) fn described(&self) -> String {
        if let (class::ISSUE, Some(identifier)) = (self.class(), self.get("identifier").as_str()) {
            return identifier.to_owned();
        }
        let noun = self.noun();
        let names = ["title", "label", "name", "emoji"].map(|field| self.text(field).trim());
        match names.into_iter().find(|name| !name.is_empty()) {
            Some(name) => format!("the {noun} '{}'", suggest::excerpt(name).replace('\n', " ")),
            None => format!("the {noun}"),
        }
    }

    /// What users call an object of its class.
    pub(crate) fn noun(&self) -> String {
        let noun = match self.class() {
            class::LABEL | class::LABEL_USE => "label",
            class::MESSAGE if self.text("collection") == "comments" => "comment",
            class::MESSAGE => "message",
            class::THREAD_MESSAGE => "reply",
            class::TIME_REPORT => "time report",
            class::TODO | class::PROJECT_TODO => "to-do",
            other => return in_words(other.rsplit(':').next().unwrap_or(other)),
        };
        noun.to_owned()
    }
}

/// `due date` for `dueDate` or `DueDate`.
pub(crate) fn in_words(name: &str) -> String {
    let mut words = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && !words.is_empty() {
            words.push(' ');
        }
        words.extend(letter.to_lowercase());
    }
    words
}

//! Ranks tools for a request by BM25 over weighted fields.

use std::collections::HashMap;

use hawser_core::Entry;
use serde_json::Value;

use super::words::{self, Vocabulary};

/// BM25's `k1`: how soon more of the same word stops counting.
const SATURATION: f64 = 1.2;
/// BM25's `b`: how much a long text is marked down.
const LENGTH_PENALTY: f64 = 0.5;
const NAME_WEIGHT: f64 = 4.0;
const ARGUMENT_WEIGHT: f64 = 0.3;
/// The bonus for a request that has every word of a tool's name.
const WHOLE_NAME_BONUS: f64 = 2.0;

struct Document {
    names: [String; 2],
    name_words: Vec<String>,
    weights: HashMap<String, f64>,
    length: f64,
}

pub(super) struct Index {
    documents: Vec<Document>,
    mean_length: f64,
    vocabulary: Vocabulary,
}

impl Index {
    pub(super) fn new(entries: &[&Entry]) -> Self {
        let documents: Vec<_> = entries.iter().map(|entry| Document::of(entry)).collect();
        let total: f64 = documents.iter().map(|document| document.length).sum();
        let mean_length = total / documents.len().max(1) as f64;
        Self { documents, mean_length, vocabulary: Vocabulary::load() }
    }

    /// The positions of the entries that match at all, best first.
    pub(super) fn rank(&self, query: &str) -> Vec<usize> {
        let mut scores = vec![0.0; self.documents.len()];
        let terms = self.vocabulary.expand(query);
        for (term, weight) in &terms {
            let query_weight = weight * self.idf(term);
            for (score, document) in scores.iter_mut().zip(&self.documents) {
                *score += query_weight * self.term_frequency(document, term);
            }
        }
        for (score, document) in scores.iter_mut().zip(&self.documents) {
            let named = document.name_words.iter().filter(|word| terms.contains_key(*word)).count();
            let share = named as f64 / document.name_words.len().max(1) as f64;
            *score += WHOLE_NAME_BONUS * share * share;
            if document.names.iter().any(|name| name.eq_ignore_ascii_case(query)) {
                *score = f64::INFINITY;
            }
        }
        let mut ranked: Vec<_> = (0..scores.len()).filter(|at| scores[*at] > 0.0).collect();
        ranked.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
        ranked
    }

    /// A term's inverse document frequency. A mention among the arguments counts only a little.
    fn idf(&self, term: &str) -> f64 {
        let weights = self.documents.iter().filter_map(|document| document.weights.get(term));
        let documents_with_term: f64 = weights.map(|weight| weight.min(1.0)).sum();
        (1.0 + (self.documents.len() as f64 - documents_with_term + 0.5)
            / (documents_with_term + 0.5))
            .ln()
    }

    /// A term's weighted frequency in a document, saturated and adjusted for its length.
    fn term_frequency(&self, document: &Document, term: &str) -> f64 {
        let weight = document.weights.get(term).copied().unwrap_or_default();
        let length = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * document.length / self.mean_length;
        weight / (weight + SATURATION * length)
    }
}

impl Document {
    fn of(entry: &Entry) -> Self {
        let about = entry.tool.about();
        let mut fields = vec![
            (about.name, NAME_WEIGHT),
            (entry.service, 1.0),
            (about.toolset, 1.0),
            (about.description, 1.0),
        ];
        let arguments = entry.tool.schema().listed().get("properties").and_then(Value::as_object);
        for (name, argument) in arguments.into_iter().flatten() {
            fields.push((name, ARGUMENT_WEIGHT));
            fields.extend(argument["description"].as_str().map(|text| (text, ARGUMENT_WEIGHT)));
        }
        let mut weights = HashMap::new();
        for (text, weight) in fields {
            for word in words::of(text) {
                *weights.entry(word).or_default() += weight;
            }
        }
        let names = [entry.name.clone(), about.name.to_owned()];
        let name_words = words::of(about.name).collect();
        Self { names, name_words, length: weights.values().sum(), weights }
    }
}

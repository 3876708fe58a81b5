//! A tool's arguments as typed on the command line.

use hawser_core::JsonObject;
use hawser_core::suggest::excerpt;

/// Reads one JSON object, or `key=value` pairs. A pair's value stays text: the argument check
/// converts it by the tool's schema, so `name=007` keeps its zeros.
pub(super) fn parse(words: &[String]) -> Result<JsonObject, String> {
    let is_json = |word: &String| word.trim_start().starts_with(['{', '[']);
    match words {
        [word] if is_json(word) => serde_json::from_str(word)
            .map_err(|cause| format!("The arguments are not a JSON object: {cause}.")),
        _ if words.iter().any(is_json) => {
            Err("Give either one JSON object, in quotes, or key=value pairs.".to_owned())
        }
        _ => pairs(words),
    }
}

fn pairs(words: &[String]) -> Result<JsonObject, String> {
    let mut arguments = JsonObject::new();
    for word in words {
        let Some((key, value)) = word.split_once('=').filter(|(key, _)| !key.is_empty()) else {
            return Err(format!("'{}' is neither key=value nor a JSON object.", excerpt(word)));
        };
        if arguments.insert(key.to_owned(), value.into()).is_some() {
            return Err(format!("'{}' is given twice.", excerpt(key)));
        }
    }
    Ok(arguments)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    fn parse(words: &[&str]) -> Result<Value, String> {
        super::parse(&words.iter().map(ToString::to_string).collect::<Vec<_>>()).map(Value::from)
    }

    #[test]
    fn a_value_is_the_text_after_the_first_equals_sign() {
        assert_eq!(
            parse(&["name=007", "memo=a=b c", "empty=", "nodes=[1]"]).unwrap(),
            json!({"name": "007", "memo": "a=b c", "empty": "", "nodes": "[1]"})
        );
        assert_eq!(parse(&[]).unwrap(), json!({}));
    }

    #[test]
    fn one_json_object_is_taken_as_it_is() {
        assert_eq!(
            parse(&[r#" {"memo": "a=b", "n": 1}"#]).unwrap(),
            json!({"memo": "a=b", "n": 1})
        );
    }

    #[test]
    fn anything_unclear_is_refused_with_its_cause() {
        let cases: [(&[&str], &str); 6] = [
            (&["sats=1", "sats=2"], "'sats' is given twice"),
            (&["alice"], "'alice' is neither"),
            (&["=1"], "'=1' is neither"),
            (&["{sats: 1}"], "line 1 column 2"),
            (&["[1]"], "not a JSON object"),
            (&["{}", "sats=1"], "either one JSON object"),
        ];
        for (words, cause) in cases {
            let problem = parse(words).unwrap_err();
            assert!(problem.contains(cause), "{problem}");
        }
    }
}

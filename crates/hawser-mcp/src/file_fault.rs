//! The wording of a fault in a file that a user wrote.

use std::path::Path;

use hawser_core::text::line_at;

/// `problem` with its file and line. A no-break space on that line is named as well, since text
/// pasted from a web page has them, and no parser's message tells one from a plain space.
pub(crate) fn describe(path: &Path, text: &str, offset: usize, problem: &str) -> String {
    let line = line_at(text, offset);
    let remark = match text.split('\n').nth(line - 1) {
        Some(words) if words.contains('\u{a0}') => " The line has a no-break space (U+00A0).",
        _ => "",
    };
    format!("{}, line {line}: {problem}{remark}", path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_no_break_space_is_named_only_on_its_own_line() {
        let at = |offset| describe(Path::new("f"), "a = 1\nb =\u{a0}2\n", offset, "Bad.");
        assert_eq!(at(0), "f, line 1: Bad.");
        assert_eq!(at(9), "f, line 2: Bad. The line has a no-break space (U+00A0).");
    }
}

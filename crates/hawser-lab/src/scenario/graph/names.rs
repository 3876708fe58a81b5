//! Names for a graph's nodes. An alias is any text and may be repeated, while a name is unique
//! and can name a folder.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Leaves room within a name's 64 bytes for what tells repeats apart.
const LONGEST_STEM: usize = 48;
const KEY_DIGITS: usize = 8;

/// A node to name.
#[derive(Clone, Copy)]
pub(super) struct Unnamed<'a> {
    pub(super) alias: &'a str,
    pub(super) key: Option<&'a str>,
}

/// A name for each node, in order.
///
/// Every node that shares its alias gets the start of its key added, so that none passes for
/// another and the order of the file does not matter. A node without a key keeps a usable name.
pub(super) fn assign(nodes: &[Unnamed<'_>]) -> Vec<String> {
    let stems: Vec<_> = nodes.iter().map(|node| stem(node.alias)).collect();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    stems.iter().for_each(|stem| *uses.entry(stem).or_default() += 1);
    let keeps_alias = |node: &Unnamed<'_>, stem: &str| {
        hawser_nodes::spec::check_name("node", node.alias).is_ok()
            && (node.key.is_none() || uses.get(stem) == Some(&1))
    };
    let pairs = || nodes.iter().zip(&stems);
    let kept = pairs().filter(|(node, stem)| keeps_alias(node, stem));
    let mut taken: HashSet<_> = kept.map(|(node, _)| node.alias.to_owned()).collect();
    let name = |(node, stem): (&Unnamed<'_>, &String)| {
        if keeps_alias(node, stem) {
            return node.alias.to_owned();
        }
        let is_telling = !stem.is_empty() && uses.get(stem.as_str()) == Some(&1);
        let stem = if stem.is_empty() { "node" } else { stem };
        let wanted = match node.key {
            Some(key) if !is_telling => format!("{stem}-{key:.KEY_DIGITS$}"),
            _ => stem.to_owned(),
        };
        let numbered = (2..).map(|number: u32| format!("{wanted}-{number}"));
        let mut candidates = std::iter::once(wanted.clone()).chain(numbered);
        candidates.find(|name| taken.insert(name.clone())).unwrap_or_default()
    };
    pairs().map(name).collect()
}

/// The alias's runs of ASCII letters, digits and underscores, joined by hyphens. A letter with an
/// accent, or in a decorative form, counts as the plain one.
fn stem(alias: &str) -> String {
    let plain: String = alias.nfkd().filter(|letter| !is_combining_mark(*letter)).collect();
    let words = plain.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let mut stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    stem.truncate(LONGEST_STEM);
    stem
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_become_names_that_no_two_nodes_share() {
        let cases = [
            ("backend1", None, "backend1"),
            ("backend1", Some("02aaaaaa11"), "backend1-02aaaaaa"),
            ("ACINQ", Some("03864ef025"), "ACINQ"),
            ("⚡ Bit fuel.io ⚡", Some("0211111111"), "Bit-fuel-io"),
            ("🦄", Some("0222222222"), "node-02222222"),
            ("", Some("0222222233"), "node-02222222-2"),
            ("twin", Some("0233333333"), "twin-02333333-2"),
            ("twin🍀", Some("0244444444"), "twin-02444444"),
            ("twin-02333333", Some("0255555555"), "twin-02333333"),
            ("Café", Some("0266666666"), "Cafe"),
            ("Zoe\u{308} 𝐋𝐍", Some("0277777777"), "Zoe-LN"),
            ("../x", None, "x"),
        ];
        let nodes = cases.map(|(alias, key, _)| Unnamed { alias, key });
        assert_eq!(assign(&nodes), cases.map(|(.., name)| name));
    }
}

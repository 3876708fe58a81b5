//! The picture as a Mermaid flowchart, which a model can read and most chat clients can draw.

use std::collections::BTreeSet;

use super::{Picture, clipped, grouped, squeezed};

/// More is neither drawn legibly nor worth a model's context.
const MOST_CHANNELS: usize = 100;
const MOST_LONERS: usize = 30;

impl Picture {
    /// The diagram, and a note if it leaves something out.
    pub(crate) fn mermaid(&self) -> (String, Option<String>) {
        let links = self.links();
        let drawn = &links[..links.len().min(MOST_CHANNELS)];
        let linked: BTreeSet<_> = links.iter().flat_map(|(_, ends)| *ends).collect();
        let loners = (0..self.nodes.len()).filter(|node| !linked.contains(node)).take(MOST_LONERS);
        let shown: BTreeSet<_> = drawn.iter().flat_map(|(_, ends)| *ends).chain(loners).collect();

        let mut lines = vec!["flowchart LR".to_owned()];
        lines.extend(shown.iter().map(|&index| {
            let node = &self.nodes[index];
            let label = format!("\"{} · {}\"", escape(&node.name), escape(&node.caption()));
            match node.kind.as_str() {
                "bitcoin" => format!("  n{index}[({label})]"),
                _ => format!("  n{index}([{label}])"),
            }
        }));
        lines.extend(drawn.iter().map(|(channel, [one, other])| {
            let shares = channel.ends.each_ref();
            let shares = shares.map(|end| format!("{} {}", escape(&end.node), grouped(end.sats)));
            let label = Vec::from_iter(shares.into_iter().chain(channel.remarks()));
            let line = if channel.state.remark().is_some() { "-.-" } else { "---" };
            format!("  n{one} {line}|\"{}\"| n{other}", label.join(" · "))
        }));

        let (nodes, channels) = (self.nodes.len() - shown.len(), links.len() - drawn.len());
        let omitted = (nodes + channels > 0).then(|| {
            format!("The diagram leaves out {nodes} nodes and {channels} channels. Use list_channels, or format data.")
        });
        (lines.join("\n"), omitted)
    }
}

/// Only letters and digits are sure to mean nothing to Mermaid, its Markdown or its HTML.
fn escape(text: &str) -> String {
    let spell = |character: char| match character {
        ' ' | '-' | '…' => character.to_string(),
        _ if character.is_alphanumeric() => character.to_string(),
        _ => format!("#{};", u32::from(character)),
    };
    clipped(&squeezed(text, 32), 32).chars().map(spell).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_label_cannot_end_its_quotes_or_its_line() {
        assert_eq!(super::escape("\"]\n<b>`x_1`"), "#34;#93; #60;b#62;#96;x#95;1#96;");
    }
}

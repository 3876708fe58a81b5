//! Visiting every node of a text.

use super::Node;

impl Node {
    /// This node and all below it, in reading order.
    pub(crate) fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            stack.extend(node.content.iter().rev());
            Some(node)
        })
    }

    /// The nodes of one kind, in reading order.
    pub(crate) fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Self> {
        self.descendants().filter(move |node| node.kind == kind)
    }

    /// Calls `change` on each node of one kind, in reading order.
    pub(crate) fn change_all(&mut self, kind: &str, change: &mut dyn FnMut(&mut Self)) {
        if self.kind == kind {
            change(self);
        }
        self.content.iter_mut().for_each(|child| child.change_all(kind, change));
    }

    /// Puts what `replace` gives in the place of each run of prose. Code is not prose.
    pub(crate) fn replace_prose(&mut self, replace: &mut dyn FnMut(Self) -> Vec<Self>) {
        if !matches!(self.kind.as_str(), "paragraph" | "heading") {
            return self.content.iter_mut().for_each(|child| child.replace_prose(replace));
        }
        for node in std::mem::take(&mut self.content) {
            if node.kind == "text" && !node.has_mark("code") {
                self.content.extend(replace(node));
            } else {
                self.content.push(node);
            }
        }
    }

    pub(crate) fn has_mark(&self, kind: &str) -> bool {
        self.marks.iter().any(|mark| mark.kind == kind)
    }

    /// A text node with this one's marks.
    pub(crate) fn with_text(&self, text: &str) -> Self {
        Self { marks: self.marks.clone(), ..Self::text(text) }
    }

    /// The words on one line, with a mention as `@label`.
    pub(crate) fn one_line(&self) -> String {
        let mut line = String::new();
        for node in self.descendants() {
            match node.kind.as_str() {
                "text" => line += &node.text,
                "reference" => line.extend(["@", node.attr("label").unwrap_or_default()]),
                "emoji" => line += node.attr("emoji").unwrap_or_default(),
                "image" => line += "[image]",
                _ => line += " ",
            }
        }
        line.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

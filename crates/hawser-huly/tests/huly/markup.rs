//! The converter, by example and by seeded properties.

use hawser_huly::markup::{Node, WorkspaceUrls, from_markdown, to_markdown};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::editor_schema::is_valid;

pub(crate) fn site() -> WorkspaceUrls {
    WorkspaceUrls {
        front: "https://huly.example.com".into(),
        workspace: "00000000-0000-4000-8000-000000000001".into(),
    }
}

fn parse(markdown: &str) -> Node {
    from_markdown(markdown, &site()).unwrap()
}

fn document(blocks: Value) -> Node {
    Node::from_stored(&json!({"type": "doc", "content": blocks}).to_string())
}

/// Every construct that Markdown has, written as the converter writes it.
pub(crate) const RICH_TEXT: &str = "# Lamp

Keep it **lit**, *clean* and ~~dim~~, with `oil`, <u>care</u> and [a plan](https://example.com/a?b=1&c=2).\\
Ask [Ada Quill](huly://contact:class:Person/abc) about a_b_c, 2 * 3 and Vec<u8>.

- tower
  1. stairs
  2. lamp
- harbour

7) climb
8) light

- [ ] buy oil
  - [x] find the can

> Always.
>
> > Even in fog.

````md
```
inner
```
````

```mermaid
graph TD
  A --> B
```

| Part | Count |
| --- | --: |
| `a\\|b` | 12 |

---

![A tower](https://example.com/tower.png \"At dusk\") ![plan](huly://file/blob1)";

#[test]
fn ordinary_markdown_comes_back_as_it_was_written() {
    let parsed = parse(RICH_TEXT);
    assert!(is_valid(&parsed));
    assert_eq!(to_markdown(&parsed, &site()), RICH_TEXT);
    let kinds: Vec<_> = parsed.content.iter().map(|node| node.kind.as_str()).collect();
    assert_eq!(
        kinds.join(" "),
        "heading paragraph bulletList orderedList todoList blockquote codeBlock mermaid table \
         horizontalRule paragraph"
    );
    assert_eq!(parse(&format!("\u{feff}{}", RICH_TEXT.replace('\n', "\r\n"))), parsed);
}

/// A text from the editor with all that Markdown cannot say, and `word` in several places.
pub(crate) fn editor_text(word: &str) -> Node {
    let text = json!({"type": "text", "text": format!("the {word} ")});
    let paragraph = json!({"type": "paragraph", "content": [text]});
    let marked = |mark: Value| json!({"type": "text", "text": word, "marks": [mark]});
    document(json!([
        {"type": "paragraph", "attrs": {"textAlign": "center"}, "content": [
            text,
            marked(json!({"type": "inline-comment", "attrs": {"thread": "t1"}})),
            {"type": "emoji", "attrs": {"emoji": "🕯", "kind": "unicode"}},
            marked(json!({"type": "textStyle", "attrs": {"color": "#cc0000"}})),
            {"type": "image", "attrs": {"file-id": "b1", "width": 320, "align": "left"}},
            {"type": "file", "attrs": {"file-id": "b2", "data-file-name": "it's <a>|b.pdf"}},
        ]},
        {"type": "paragraph"},
        {"type": "embed", "attrs": {"src": "https://example.com/video"}},
        {"type": "drawingBoard", "attrs": {"id": "d1"}},
        {"type": "todoList", "content": [{"type": "todoItem", "content": [paragraph],
            "attrs": {"checked": true, "todoid": "t2", "userid": "u1"}}]},
        {"type": "table", "content": [{"type": "tableRow", "content": [{"type": "tableCell",
            "attrs": {"colspan": 2, "colwidth": [90, 120]}, "content": [paragraph, paragraph]}]}]},
    ]))
}

#[test]
fn changing_one_word_keeps_what_markdown_cannot_say() {
    let markdown = to_markdown(&editor_text("lamp"), &site());
    assert_eq!(parse(&markdown.replace("lamp", "wick")), editor_text("wick"));
    assert_eq!(markdown.matches("<huly-block").count(), 2, "{markdown}");
}

#[test]
fn angle_brackets_in_prose_stay_text() {
    for prose in ["Option<B> and List<i>", "use the <table> tag", "<details>", "a </b> b", "<p>"] {
        assert_eq!(parse(prose).plain_text(), prose);
    }
}

#[test]
fn single_tildes_stay_text() {
    for prose in ["PATH=~/a:~/b", "(~5)~", "~about~"] {
        assert_eq!(parse(prose).plain_text(), prose);
    }
}

#[test]
fn a_line_that_looks_like_an_unused_link_definition_stays_text() {
    let parsed = parse("[TODO]: later\n\n- [bug]: fixed\n\nSee [Plan].\n\n[plan]: /a\n[^1]: Smith");
    assert_eq!(
        to_markdown(&parsed, &site()),
        "\\[TODO\\]: later\n\n- \\[bug\\]: fixed\n\nSee [Plan](/a).\n\n\\[^1\\]: Smith"
    );
    let apart = parse("\\[a]\n\n\\[a]: b");
    assert_eq!(parse(&to_markdown(&apart, &site())), apart);
}

#[test]
fn a_list_item_that_only_spells_a_checkbox_stays_text() {
    let original = parse("- \\[x]\n\nMore");
    assert_eq!(parse(&to_markdown(&original, &site())), original);
}

#[test]
fn a_table_row_with_cells_to_spare_is_refused() {
    let table = |row| from_markdown(&format!("| a | b |\n|---|---|\n{row}"), &site());
    let error = table("| `x|y` | lost |").unwrap_err();
    assert!(error.message.contains("line 3") && error.message.contains("'lost'"), "{error}");
    assert!(
        ["| x |", "x | y", "| x | y | |", "| x\\|y | z |"].iter().all(|row| table(row).is_ok())
    );
}

#[test]
fn a_link_wins_over_code_and_code_over_a_style() {
    assert_eq!(to_markdown(&parse("[`a`](b) **`c`**"), &site()), "[a](b) `c`");
}

#[test]
fn a_link_into_another_workspace_is_no_mention() {
    let link = "[x](https://huly.example.com/browse?workspace=other&_class=a%3Ab&_id=1)";
    assert_eq!(parse(link).content[0].content[0].kind, "text");
}

#[test]
fn text_that_is_not_markup_reads_as_a_paragraph() {
    for stored in ["*plain*", "{broken", "42", r#"{"type":"x"}"#] {
        assert_eq!(Node::from_stored(stored).plain_text(), stored);
    }
}

#[test]
fn damage_and_absurd_nesting_are_refused() {
    let damaged = "a <huly-inline data='{\"type'/>";
    for markdown in
        [damaged, &">".repeat(100_000), &("<table><tr><td>".repeat(99) + "</td></tr></table>")]
    {
        assert!(from_markdown(markdown, &site()).is_err());
    }
}

fn soup(most: usize) -> impl Strategy<Value = String> {
    let pieces = "lamp|oil|é|灯|1|2.| | |\n|\n\n|    |\t|*|**|_|~~|`|```|#|# |- |1. |> |[|]|(|)|[ ] \
        |[x]|!|\\|<|>|&|&amp;|<b>|</b>|<br>|<!--|-->|---|=|:|\"|'|](a)|<table>|<tr>|<td>|</td>|</tr>\
        |</table>|<p>|</p>";
    let pieces: Vec<_> = pieces.split('|').chain(["|", "|-|"]).collect();
    vec(select(pieces), 1..most).prop_map(|pieces| pieces.concat())
}

fn inline() -> impl Strategy<Value = Vec<Value>> {
    let marks = vec![
        json!({"type": "bold"}),
        json!({"type": "italic"}),
        json!({"type": "strike"}),
        json!({"type": "underline"}),
        json!({"type": "code"}),
        json!({"type": "link", "attrs": {"href": "https://example.com/a_(b)?c=1&d"}}),
        json!({"type": "note", "attrs": {"title": "it's | odd"}}),
    ];
    let node = (soup(5), subsequence(marks, 0..3), 0..10).prop_map(|(text, marks, pick)| match pick {
        0 => json!({"type": "hardBreak"}),
        1 => json!({"type": "reference", "attrs": {"id": "a", "objectclass": "b:c", "label": text}}),
        2 => json!({"type": "image", "attrs": {"file-id": "a", "alt": text, "width": 9}}),
        3 => json!({"type": "emoji", "attrs": {"emoji": text}, "marks": marks}),
        _ => json!({"type": "text", "text": text, "marks": marks}),
    });
    vec(node, 0..4)
}

fn block() -> impl Strategy<Value = Value> {
    let leaf = (inline(), soup(6), 0..9).prop_map(|(content, code, pick)| match pick {
        0 => json!({"type": "heading", "attrs": {"level": 2}, "content": content}),
        1 => json!({"type": "codeBlock", "content": [{"type": "text", "text": code}]}),
        2 => json!({"type": "horizontalRule"}),
        3 => json!({"type": "paragraph", "attrs": {"textAlign": "right"}, "content": content}),
        _ => json!({"type": "paragraph", "content": content}),
    });
    leaf.prop_recursive(3, 12, 3, |inner| {
        (vec(vec(inner, 1..3), 1..3), 0..6).prop_map(|(groups, pick)| {
            let each = |kind: &str| -> Vec<_> {
                groups.iter().map(|content| json!({"type": kind, "content": content})).collect()
            };
            let row = |kind| json!({"type": "tableRow", "content": each(kind)});
            match pick {
                0 => json!({"type": "bulletList", "content": each("listItem")}),
                1 => json!({"type": "orderedList", "attrs": {"start": 9}, "content": each("listItem")}),
                2 => json!({"type": "todoList", "content": each("todoItem")}),
                3 => json!({"type": "table", "content": [row("tableHeader"), row("tableCell")]}),
                4 => json!({"type": "table", "content": [row("tableCell")]}),
                _ => json!({"type": "blockquote", "content": groups.concat()}),
            }
        })
    })
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(423),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_document_survives_markdown(blocks in vec(block(), 1..4)) {
        let original = document(blocks.into());
        let markdown = to_markdown(&original, &site());
        prop_assert_eq!(parse(&markdown), original, "{}", markdown);
        // The last resort would make this property hold trivially.
        prop_assert!(!markdown.contains("<huly-block"), "{}", markdown);
    }

    #[test]
    fn any_markdown_gives_a_valid_document_that_survives(markdown in soup(40)) {
        let parsed = from_markdown(&markdown, &site());
        prop_assume!(!parsed.as_ref().is_err_and(|error| error.message.contains("more cells")));
        let parsed = parsed.unwrap();
        prop_assert!(is_valid(&parsed), "{}", parsed.to_stored());
        prop_assert_eq!(parse(&to_markdown(&parsed, &site())), parsed);
    }
}

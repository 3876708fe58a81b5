//! Mentions, inline comments, and documents named by title.

use hawser_core::ErrorCode::{NotFound, ValidationError};
use hawser_huly::markup::Node;
use serde_json::json;

use super::{Colleagues, MESSAGE, attributes, on_both_servers};

on_both_servers!(
    every_way_to_name_someone_is_stored_as_their_id,
    the_trackers_other_texts_resolve_mentions_too,
    a_mention_of_nothing_is_refused_or_remarked_on,
    a_rewrite_keeps_an_inline_comment_or_warns,
    a_document_is_named_by_its_title_if_only_one_has_it,
);

async fn every_way_to_name_someone_is_stored_as_their_id(mut team: Colleagues) {
    let (name, email, first) = (&team.member_name, &team.member_email, &team.first);
    let account = team.person["personUuid"].as_str().unwrap();
    let person = "huly://contact:class:Person";
    let message = format!(
        "@{name}, @{}, (@{email}) [a]({person}/{email}) [b]({person}/{account}) [c]({person}/{}) \
         @{} [d](huly://tracker:class:Issue/{first}) `@{name}`",
        name.split(' ').next().unwrap().to_lowercase(),
        name.replace(' ', "%20"),
        first.to_lowercase(),
    );
    let id =
        team.owner.create("add_comment", json!({"identifier": first, "message": message})).await;
    let issue = team.raw.issue(first).await;
    let stored = team.raw.one(MESSAGE, "_id", id).await;
    let markup = Node::from_stored(stored["message"].as_str().unwrap());
    let ids: Vec<_> = attributes(&markup, "reference").iter().map(|it| it["id"].clone()).collect();
    assert_eq!(ids, [vec![team.person["_id"].clone(); 6], vec![issue["_id"].clone(); 2]].concat());
    assert!(markup.plain_text().ends_with(&format!("@{name}")), "code stays text");

    let mention = format!("[{name}]({person}/{})", team.person["_id"].as_str().unwrap());
    let second =
        team.owner.issue(&team.key, "Second", json!({"description": format!("@{email}")})).await;
    team.member.ok("get_issue", json!({"identifier": second}), &[&mention]).await;
    let update = json!({"identifier": first, "description": format!("Ask @{name}.")});
    team.member.ok("update_issue", update, &[&format!("Mentioned: {name}.")]).await;
    team.member.ok("get_issue", json!({"identifier": first}), &[&mention]).await;

    let update =
        json!({"identifier": second, "description": format!("Tell @{}.", team.owner_name)});
    team.member.ok("update_issue", update, &[]).await;
    let told = format!("{second} Second · {name}: mentioned you in \"Tell @{}.\"", team.owner_name);
    team.owner.eventually("list_inbox", json!({}), &[&told]).await;
}

async fn the_trackers_other_texts_resolve_mentions_too(mut team: Colleagues) {
    let (key, person) = (&team.key, team.person["_id"].as_str().unwrap());
    let mentioned = format!("Mentioned: {}.", team.member_name);
    let calls = |text: &str| {
        [
            ("create_issues", json!({"issues": [{"title": "Plan", "description": text}]})),
            ("create_component", json!({"label": key, "description": text})),
            ("create_milestone", json!({"label": key, "targetDate": "today", "description": text})),
        ]
        .map(|(tool, mut arguments)| {
            arguments["projectIdentifier"] = json!(key);
            (tool, arguments)
        })
    };
    for (tool, arguments) in calls("[x](huly://contact:class:Person/zed@example.com)") {
        team.owner.fails(tool, arguments, NotFound, "No member matches").await;
    }
    for (tool, arguments) in calls(&format!("Ask @{}", team.member_email)) {
        team.owner.ok(tool, arguments, &[&mentioned]).await;
    }
    let issue = team.raw.issue(&format!("{key}-2")).await;
    assert!(team.raw.editor_text(&issue, "description").await.contains(person));
    let component = team.raw.one("tracker:class:Component", "label", &**key).await;
    assert!(component["description"].as_str().unwrap().contains(person));

    let text = format!("See @{}", team.first);
    let update = json!({"projectIdentifier": key, "label": key, "description": text});
    team.owner.ok("update_milestone", update, &[&format!("Mentioned: {}.", team.first)]).await;
}

async fn a_mention_of_nothing_is_refused_or_remarked_on(mut team: Colleagues) {
    let comment = |message: &str| json!({"identifier": team.first, "message": message});
    let owner = &team.owner;
    let no_issue = comment(&format!("[x](huly://tracker:class:Issue/{}-99)", team.key));
    owner.fails("add_comment", no_issue, NotFound, "no issue").await;
    let nobody = comment("[x](huly://contact:class:Person/zed@example.com)");
    owner.fails("add_comment", nobody, NotFound, "No member matches").await;
    owner.ok("add_comment", comment("@Zedekiah"), &["Left as plain text: @Zedekiah"]).await;
    let deleted = comment("[x](huly://tracker:class:Issue/0123456789abcdef01234567)");
    owner.ok("add_comment", deleted, &["nothing that you can see"]).await;

    // A name that is in a text as plain text does not turn into a mention at the next edit.
    let document = team.document("Plain", &format!("\\@{} said so.", team.member_name)).await;
    let edit = json!({"documentId": document, "oldText": "said", "newText": "wrote"});
    team.owner.ok("edit_document", edit, &["!Mentioned"]).await;
    assert!(attributes(&team.stored_text(&document).await, "reference").is_empty());
}

const ANCHORED: &str = r#"Paint the <huly-mark data='{"type":"inline-comment","attrs":{"thread":"t1"}}'>north door</huly-mark> red."#;

async fn a_rewrite_keeps_an_inline_comment_or_warns(mut team: Colleagues) {
    let document = team.document("Reviewed", ANCHORED).await;
    let rewrite = |markdown: &str| json!({"documentId": document, "markdown": markdown});
    let before = team.stored_text(&document).await;
    team.member.ok("update_document", rewrite("Paint the north door red."), &["!Warning"]).await;
    assert_eq!(team.stored_text(&document).await, before);
    let warning = "inline comments that were on: 'north door'";
    team.member.ok("update_document", rewrite("Paint it all."), &[warning]).await;

    let describe = |text: &str| json!({"identifier": team.first, "description": text});
    team.owner.ok("update_issue", describe(ANCHORED), &[]).await;
    team.member.ok("update_issue", describe("The north door."), &["!Warning"]).await;
    team.member.ok("update_issue", describe("Paint it all."), &[warning]).await;
}

/// Only on the fake, where the editor's copy of a text can be replaced by an upload. Yjs 13.6 wrote
/// this copy. It has a text with marks and attributes, and two people's comments, of which one was
/// edited, one deleted, one is on no passage and one is 6,500 characters long.
#[tokio::test]
async fn inline_comments_are_read_from_the_editors_copy() {
    let (_world, mut team) = Colleagues::on_the_fake().await;
    let id = team.document("Reviewed", ANCHORED).await;
    let (blob, bytes) = (format!("{id}%content"), include_bytes!("reviewed.ydoc"));
    team.raw.upload(&blob, bytes).await;

    let thread = "(3)\n\
        - On 'north door' · Ben Marsh · 2026-12-23 04:26 UTC · thread t1\n  Which **red**? 🎨\n\
        - On 'north door' · Ada Quill · 2026-12-23 04:27 UTC · thread t1\n  Signal red, as edited.\n";
    let hidden = ["!first wording", "!Withdrawn", "!Elsewhere"];
    let first_page = [thread, "!long long", "with inlineComments", "## Text\nPaint"];
    let document = json!({"documentId": id});
    team.member.ok("get_document", document.clone(), &[&first_page[..], &hidden].concat()).await;
    let all = json!({"documentId": id, "inlineComments": true});
    team.member.ok("get_document", all, &[thread, "long long", "!## Text"]).await;

    team.owner
        .ok("update_issue", json!({"identifier": team.first, "description": ANCHORED}), &[])
        .await;
    let issue = team.raw.issue(&team.first).await;
    team.raw.upload(&format!("{}%description", issue["_id"].as_str().unwrap()), bytes).await;
    team.member.ok("get_issue", json!({"identifier": team.first}), &[thread, "!long long"]).await;
    let all = json!({"identifier": team.first, "inlineComments": true});
    team.member.ok("get_issue", all, &[thread, "long long"]).await;

    for length in (0..bytes.len()).step_by(499) {
        team.raw.upload(&blob, &bytes[..length]).await;
        let damaged = ["Inline comments could not be read", "damaged", "## Text\nPaint"];
        team.member.ok("get_document", document.clone(), &damaged).await;
    }
}

async fn a_document_is_named_by_its_title_if_only_one_has_it(team: Colleagues) {
    let title = format!("100% of {}: a_plan", team.key);
    let id = team.document(&title, "Wick").await;
    team.document(&title.replace('_', "-"), "Other").await;
    let named = json!({"documentId": title.to_uppercase()});
    team.member.ok("get_document", named.clone(), &[&id, "Wick"]).await;
    let comment = json!({"documentId": title, "message": "Fine"});
    team.member.ok("add_comment", comment, &["Commented on the document"]).await;
    team.owner.ok("list_comments", named.clone(), &["(1)", "  Fine"]).await;

    let twin = team.document(&title, "Twin").await;
    let both = team.owner.fails("delete_document", named, ValidationError, &id).await;
    assert!(both.message.contains(&format!("{twin} in {}", team.key)), "{both}");
}

//! How many requests each tool sends, which `docs/huly.md` sums up.

use std::collections::BTreeSet;
use std::sync::Arc;

use hawser_testkit::huly::ADA;

use crate::harness::{Client, World};
use crate::scenario;

/// The most requests that one call of each tool sends in the scenario, once it is connected.
const MAX_REQUESTS: &[(usize, &str)] = &[
    (
        1,
        "get_project list_inbox list_labels list_members list_organizations list_projects list_teamspaces \
         list_workspaces update_inbox",
    ),
    (
        2,
        "create_channel create_teamspace delete_message get_organization list_channels \
         list_components list_documents list_milestones log_time \
         rename_document update_message update_organization",
    ),
    (
        3,
        "add_blocked_by add_comment attach_file bulk_update_issues create_component \
         create_document create_organization delete_attachment delete_comment list_comments \
         list_issue_statuses list_messages read_attachment save_todo search_issues update_comment",
    ),
    (
        4,
        "add_relation create_issue_status create_label create_milestone link_document \
         list_attachments list_drive list_issues remove_label remove_relation save_attachment \
         search_documents send_message",
    ),
    (
        5,
        "add_label delete_document edit_document get_document get_my_day start_direct_message \
         update_document",
    ),
    (6, "delete_issue move_document"),
    (8, "upload_to_drive"),
    (9, "list_changes"),
    (10, "create_issue get_issue set_parent update_issue"),
    (18, "create_project"),
];

#[tokio::test]
async fn requests_per_tool() {
    let world = World::new();
    let raw = world.raw().await;
    let client = world.user(ADA);
    client.ok("list_projects", serde_json::json!({}), &[]).await;
    let client = Client { counted_on: Some(Arc::new(world.huly)), ..client };
    scenario::one_call_at_a_time(&client, raw).await;

    let counts = client.request_counts.lock().unwrap();
    let sent = counts.iter().map(|(tool, counts)| (*counts.last().unwrap(), tool.as_str()));
    let expected = MAX_REQUESTS
        .iter()
        .flat_map(|(count, tools)| tools.split_whitespace().map(|tool| (*count, tool)));
    let (sent, expected) = (BTreeSet::from_iter(sent), BTreeSet::from_iter(expected));
    assert_eq!(
        Vec::from_iter(sent.difference(&expected)),
        Vec::from_iter(expected.difference(&sent))
    );
}

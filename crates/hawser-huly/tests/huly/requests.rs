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
        "get_project list_channels list_labels list_organizations list_projects \
         list_teamspaces list_workspaces",
    ),
    (
        2,
        "add_comment create_channel create_teamspace get_organization list_attachments \
         list_components list_documents list_issue_statuses list_milestones log_time \
         rename_document update_document update_organization",
    ),
    (
        3,
        "add_blocked_by attach_file bulk_update_issues create_component create_document \
         create_label create_milestone create_organization delete_attachment delete_comment \
         edit_document get_document link_document list_comments list_members list_messages \
         read_attachment search_issues send_message update_comment",
    ),
    (
        4,
        "add_relation create_issue_status list_issues remove_label remove_relation \
         search_documents",
    ),
    (5, "add_label delete_document delete_issue start_direct_message"),
    (6, "move_document"),
    (8, "get_issue update_issue"),
    (9, "create_issue"),
    (10, "set_parent"),
    (14, "create_project"),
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

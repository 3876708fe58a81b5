//! Issues and documents named by what the browser's address bar shows.

use hawser_core::{ToolError, suggest};
use url::Url;

use crate::Result;

const ISSUE_PANEL: &str = "tracker:component:EditIssue";

/// Whether `text` has the form of `PROJ-12`.
pub(crate) fn is_identifier(text: &str) -> bool {
    text.split_once('-')
        .is_some_and(|(project, number)| !project.is_empty() && number.parse::<u64>().is_ok())
}

/// `PROJ-12` from `proj-12`, `#PROJ-12` or the issue's URL. Anything else may be an id.
pub(crate) fn issue(given: &str, workspace: &str) -> Result<String> {
    let name = match parts_of_url(given, workspace)? {
        None => given.trim_start_matches('#').to_owned(),
        Some(parts) => {
            // A panel lies over the page, and may name its issue by id.
            let in_panel = parts.iter().skip_while(|part| *part != ISSUE_PANEL).nth(1);
            let on_page = parts.iter().rfind(|it| is_identifier(it));
            in_panel.or(on_page).cloned().ok_or_else(|| wrong_url("issue"))?
        }
    };
    Ok(if is_identifier(&name) { name.to_uppercase() } else { name })
}

/// A document's id, from itself or from a URL that ends in `title-id`.
pub(crate) fn document(given: &str, workspace: &str) -> Result<String> {
    let Some(parts) = parts_of_url(given, workspace)? else { return Ok(given.to_owned()) };
    let page = parts.iter().skip_while(|part| *part != "document").nth(1);
    page.and_then(|page| page.rsplit('-').next())
        .map(str::to_owned)
        .ok_or_else(|| wrong_url("document"))
}

fn wrong_url(kind: &str) -> ToolError {
    ToolError::validation(format!("That URL names no {kind}."))
}

/// What follows the workspace in a URL of the web app.
fn parts_of_url(given: &str, workspace: &str) -> Result<Option<Vec<String>>> {
    let Some(url) = Url::parse(given).ok().filter(Url::has_host) else { return Ok(None) };
    let place = format!("{}/{}", url.path(), url.fragment().unwrap_or_default());
    let place = place.replace("%7C", "|").replace("%3A", ":");
    let mut parts = place.split(['/', '|']).skip_while(|part| *part != "workbench").skip(1);
    match parts.next() {
        // The same identifier may well exist here, and be another issue.
        Some(slug) if !slug.eq_ignore_ascii_case(workspace) => Err(ToolError::validation(format!(
            "That URL is in the workspace '{}', not in '{workspace}'.",
            suggest::excerpt(slug)
        ))),
        _ => Ok(Some(parts.map(str::to_owned).collect())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_and_loose_spellings_name_their_object() {
        let app = "https://huly.example.com/workbench/team-1";
        for typed in [
            "proj-12".to_owned(),
            "#PROJ-12".to_owned(),
            format!("{app}/tracker/PROJ-12?message=a"),
            format!("{app}/tracker/ab/issues#tracker:component:EditIssue%7CPROJ-12%7Cx"),
        ] {
            assert_eq!(issue(&typed, "team-1").unwrap(), "PROJ-12");
        }
        assert_eq!(document(&format!("{app}/document/the-plan-6b2e"), "team-1").unwrap(), "6b2e");
        assert!(issue(&format!("{app}/tracker/PROJ-12"), "other").is_err());
        assert!(issue(&format!("{app}/tracker"), "team-1").is_err());
    }
}

//! The checks of the services, under this process's own settings.

use crate::config::Config;
use crate::services::{Finding, ServiceDescriptor};

/// Runs the checks of `selected`. Those in `left_out` are only mentioned, and get no request.
pub(crate) async fn check_services(
    selected: &[&ServiceDescriptor],
    left_out: &[&ServiceDescriptor],
    config: &Config,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for service in selected {
        match service.checks {
            Some(checks) => findings.extend(checks(config).await),
            None => findings.push(Finding::skipped(service.name, "It has no check.")),
        }
    }
    // A guarded service refuses to write without the journal.
    if selected.iter().any(|service| service.is_guarded) {
        findings.push(check_journal(config).await);
    }
    findings.extend(left_out.iter().map(|ServiceDescriptor { name, .. }| {
        let message = format!("Not set up. `hawser doctor {name}` checks it all the same.");
        Finding::skipped(name, message)
    }));
    findings
}

async fn check_journal(config: &Config) -> Finding {
    let unknown = config.guard().journal().unknown_outcomes().await;
    let outcome = unknown.map(|unknown| match unknown.len() {
        0 => "It opens, and no write has an unknown outcome.".to_owned(),
        count => {
            format!("It opens. Writes with an unknown outcome: {count}. See `hawser approvals`.")
        }
    });
    let advice =
        "Check HAWSER_DATABASE_URL if it is set, or else that you can write to HAWSER_HOME.";
    Finding::of("journal", outcome, advice)
}

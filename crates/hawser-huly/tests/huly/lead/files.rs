//! CSV files as spreadsheets save them, and imports that are repeated or run at once.

use futures_util::future::join_all;
use hawser_core::ErrorCode::ValidationError;
use hawser_testkit::huly::ADA;
use serde_json::json;

use super::Project;
use super::transfer::JIRA;
use crate::harness::{ACME, ISSUE, World};

const SHEET: &str = include_str!("samples/sheet.csv");

/// The rows of a dry run without their line numbers.
async fn preview(project: &Project<'_>, bytes: &[u8]) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let text = project.ok("import_issues", json!({"path": file.path(), "dryRun": true}), &[]).await;
    let rows = text.lines().filter(|line| line.starts_with("- line "));
    rows.map(|line| line.split_once(" · ").unwrap().1.to_owned()).collect()
}

#[tokio::test]
async fn every_way_of_saving_a_sheet_gives_the_same_issues() {
    let world = World::new();
    let client = world.user(ADA);
    let project = Project::new(&client, json!({})).await;
    let clean = preview(&project, SHEET.as_bytes()).await;
    assert_eq!(
        clean[0],
        "Scrub the steps · status Todo · priority High · dueDate 2027-03-25 · estimation 1.5 h · labels outside, spring"
    );
    let with_dates = |dates: [&str; 3]| {
        let pairs = ["2027-03-25", "2027-04-03", "2027-04-12"].into_iter().zip(dates);
        pairs.fold(SHEET.to_owned(), |text, (old, new)| text.replace(old, new))
    };
    let separated =
        |separator: &str| SHEET.replace(", ", "\0").replace(',', separator).replace('\0', ", ");
    let (header, rows) = SHEET.split_once('\n').unwrap();
    for (name, text) in [
        ("semicolons", separated(";").replace("1.5", "1,5")),
        ("a line that names the separator", format!("sep=|\n{}", separated("|"))),
        ("a byte order mark and CRLF", format!("\u{feff}{}", SHEET.replace('\n', "\r\n"))),
        ("CR alone", SHEET.replace('\n', "\r")),
        ("title rows", format!("Spring jobs,,,\nOwner,Noor\nName,Harbour\n\n{SHEET}")),
        ("empty rows and columns", SHEET.replace('\n', ",,\n,,,,\n")),
        (
            "a repeated header",
            format!("{header}\n{}", rows.replacen('\n', &format!("\n{header}\n"), 1)),
        ),
        ("headers in capitals", format!("{}\n{rows}", header.to_uppercase().replace(',', " , "))),
        ("a row of sums", format!("{SHEET}Total:,,,,13.75,,\n")),
        ("a Markdown fence", format!("```csv\n{SHEET}```\n")),
        ("month first", with_dates(["3/25/27", "4/3/27", "4/12/27"])),
        ("day first", with_dates(["25.03.2027", "03.04.2027", "12.04.2027"])),
        ("named months", with_dates(["25-Mar-27", "\"April 3, 2027\"", "12 Apr 2027 00:00"])),
        ("unformatted dates", with_dates(["46471", "46480", "46489"])),
    ] {
        assert_eq!(preview(&project, text.as_bytes()).await, clean, "{name}");
    }
    let unicode_text: Vec<u8> =
        format!("\u{feff}{}", separated("\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(preview(&project, &unicode_text).await, clean);
}

#[tokio::test]
async fn what_is_ambiguous_or_broken_is_named_and_nothing_is_created() {
    let world = World::new();
    let client = world.user(ADA);
    let project = Project::new(&client, json!({})).await;
    for (csv, expected) in [
        (
            "Title,Due\na,03/04/2027",
            "Line 2: 'Due' is ambiguous: 03/04/2027 could be 2027-03-04 or 2027-04-03",
        ),
        ("Title,Due\na,25/03/2027\nb,03/25/2027", "another order"),
        (
            "Title,Hours\n\n\"a\nb\",1\r\n\r\nc,\"1,500\"",
            "Line 6: '1,500' under Hours could have decimals or thousands",
        ),
        ("Title,Priority\na,P1\nb,P1", "Line 2 and 1 more: Unknown priority 'P1'"),
        ("Title,Status\na,Waiting", "Line 2: Unknown status 'Waiting'"),
        ("Key,Title\nA-1,a\na-1,b", "Line 3: The key 'a-1' is on line 2 too"),
        ("Title,Parent\na,b\nb,a", "below itself"),
        ("Title,Parent\na,\na,\nb,a", "Line 4: 'a' could be several rows"),
        ("Title,Status\nFix a, b,Todo", "Line 2 has more cells"),
        ("Title\na\n\"b\nc", "line 3 opens a double quote"),
        ("Aufgabe;Frist\na;b", "No column is named Title"),
        (
            &format!("Title,Tags\na,{}", (0..1001).map(|it| format!("t{it};")).collect::<String>()),
            "up to 1000 labels",
        ),
        (&format!("Title\n{}", "a\n".repeat(20_001)), "over 20000 rows"),
    ] {
        client
            .fails("import_issues", project.with(json!({"csv": csv})), ValidationError, expected)
            .await;
    }
    assert!(world.huly.objects(ACME, ISSUE).is_empty());

    let explained = json!({
        "csv": "Aufgabe;Frist;Priority;Owner\na;03/04/2027;P1;Be\n;;P1;", "dateOrder": "dmy",
        "columns": [{"header": "Aufgabe", "field": "title"}, {"header": "frist", "field": "dueDate"}],
        "values": [{"field": "priority", "from": "p1", "to": "High"}],
    });
    project.ok("import_issues", explained, &["unassigned: Be\n", "no title: 3"]).await;
    project.shows(1, &["Due: 2027-04-03", "Priority: High", "!Assignee:"]).await;
}

#[tokio::test]
async fn jira_is_known_in_other_languages_and_its_accounts_get_names() {
    let world = World::new();
    let client = world.user(ADA);
    let project = Project::new(&client, json!({})).await;
    let french = "Résumé,Clé de ticket,ID de ticket,État,Date d'échéance,Estimation originale,Description\n\
        Repeindre,QUAI-1,10001,À faire,19/févr./27 12:00 AM,7200,En *blanc*";
    let cloud = "Summary,Issue key,Reporter,Reporter Id,Comment\n\
        Paint,QUAY-1,Noor Vance,71:ab,05/Sep/27 7:24 AM;71:ab;[~accountid:71:ab] and [~accountid:9]";
    for csv in [french, cloud] {
        project.ok("import_issues", json!({"csv": csv}), &["Imported 1 of 1"]).await;
    }
    project.shows(1, &["Status: Todo", "Due: 2027-02-19", "Estimation: 2 h", "En **blanc**"]).await;
    project.shows(2, &["Noor Vance, 05/Sep/27 7:24 AM:", "@Noor Vance and ", "accountid:9"]).await;
}

#[tokio::test]
async fn a_row_is_known_again_by_its_key_or_else_its_title() {
    let world = World::new();
    let client = world.user(ADA);
    let project = Project::new(&client, json!({})).await;
    for (arguments, expected) in [
        (json!({"csv": "Title\nSweep\nSweep"}), "Imported 2 of 2"),
        (json!({"csv": "Title\nMop\nSweep\nSweep\nSweep"}), "Imported 2 of 4"),
        (json!({"csv": "ID,Title\n1,Dust"}), "Imported 1 of 1"),
        (json!({"csv": "ID,Title\n1,Wash"}), "Imported 1 of 1"),
        (json!({"csv": "Title,Blocks\nHen,Egg\nEgg,Hen", "dryRun": true}), "wait for each other"),
        (json!({"csv": "Title,Hours\nTotal,\nSum,3", "dryRun": true}), "1 of 1 row"),
        (json!({"csv": "Title,Hours\nTotal,\nSum,3", "dryRun": true}), "left out as sums: 3"),
        (json!({"csv": "ID,Title\nT-1,Dry"}), "Imported 1 of 1"),
        (json!({"csv": "ID,Title\nT-1,Fold"}), "give this file a `source`"),
        (json!({"csv": "ID,Title\nT-1,Fold", "source": "laundry"}), "Imported 1 of 1"),
        (json!({"csv": "ID,Title,Parent,Blocks,Related\nT-2,Air,T-1,T-1,T-1"}), "Imported 1 of 1"),
    ] {
        project.ok("import_issues", arguments, &[expected]).await;
    }
    project.shows(9, &[&format!("Parent: {} (Dry)", project.issue(7))]).await;
    let air = project.issue(9);
    project.shows(7, &[&format!("Blocked by: {air}"), &format!("Related: {air}")]).await;
}

#[tokio::test]
async fn imports_of_one_file_at_once_create_each_row_once() {
    let world = World::new();
    let clients = [(); 4].map(|()| world.user(ADA));
    let project = Project::new(&clients[0], json!({})).await;
    let file = project.with(json!({"csv": JIRA}));
    join_all(clients.iter().map(|client| client.ok("import_issues", file.clone(), &[]))).await;
    assert_eq!(project.found(json!({})).await, [1, 2, 3]);
    project
        .shows(2, &["Comments (3)", "Labels: Story, glass, supplier\n", "Milestone: Pier Sprint 2"])
        .await;
    assert_eq!(world.huly.objects(ACME, "tracker:class:Milestone").len(), 1);
}

#[tokio::test]
async fn imports_at_once_skip_no_number_and_send_no_query_per_row() {
    let world = World::new();
    let clients = [(); 4].map(|()| world.user(ADA));
    let project = Project::new(&clients[0], json!({})).await;
    let rows: String = (0..45).map(|row| format!("Row {row}\n")).collect();
    let file = project.with(json!({"csv": format!("Title\n{rows}")}));
    world.huly.take_requests();
    join_all(clients.iter().map(|client| client.ok("import_issues", file.clone(), &[]))).await;
    let queries = world.huly.take_requests().iter().filter(|it| it.ends_with(ISSUE)).count();
    assert!((1..45).contains(&queries), "{queries}");
    assert_eq!(project.found(json!({})).await, Vec::from_iter(1..=45));
}

//! Opening a journal of format 1.

use hawser_core::ErrorCode::*;
use hawser_core::guard::ApprovalMode;
use hawser_core::journal::{Filter, Record};
use jiff::SignedDuration;
use serde_json::json;

use super::Place;
use super::shop::{Order, Shop, sale};

/// The tables as format 1 had them. `@` stands for the prefix of their names.
const TABLES: &str = "
    CREATE TABLE @records (
        id TEXT NOT NULL UNIQUE, at BIGINT NOT NULL, caller TEXT NOT NULL, service TEXT NOT NULL,
        place TEXT NOT NULL, tool TEXT NOT NULL, request_id TEXT, fingerprint TEXT NOT NULL,
        outcome TEXT NOT NULL, held BOOLEAN NOT NULL, body TEXT NOT NULL);
    CREATE INDEX records_held ON @records (at) WHERE held;
    CREATE TABLE @approvals (
        id TEXT PRIMARY KEY, expires_at BIGINT NOT NULL, ticket TEXT NOT NULL, body TEXT NOT NULL);
    CREATE TABLE @notes (
        caller TEXT, service TEXT, place TEXT, key TEXT, body TEXT NOT NULL,
        PRIMARY KEY (caller, service, place, key));";

async fn execute(place: &Place, sql: &str) -> Result<(), String> {
    #[cfg(feature = "postgres")]
    if let Some(url) = &place.url {
        return super::postgres::execute(url, &sql.replace('@', "hawser_")).await;
    }
    let journal = rusqlite::Connection::open(place.home.path().join("journal.sqlite")).unwrap();
    journal.execute_batch(&sql.replace('@', "")).map_err(|error| error.to_string())
}

/// The statement with which format 1 saved `record`.
fn insert(record: &Record) -> String {
    let mut body = json!(record);
    for new_field in ["binding", "has_aged", "is_rehearsal", "standing_size"] {
        body.as_object_mut().unwrap().shift_remove(new_field).unwrap();
    }
    let Record { id, at, fingerprint, outcome, .. } = record;
    format!(
        "INSERT INTO @records VALUES ('{id}', {}, 'local', 'shop', 'here', 'sell', NULL, \
         '{fingerprint}', '{}', true, '{body}');",
        at.as_microsecond(),
        outcome.name()
    )
}

pub(super) async fn a_journal_of_format_1_keeps_its_rows_limits_and_settled_writes(place: Place) {
    let source = Place::new(None);
    let earlier = Shop::new(&source, ApprovalMode::Off);
    let lost = Order { failure: Some(OutcomeUnknown), ..sale("settled", 1, 10).into() };
    let lost = earlier.refused(lost, OutcomeUnknown).await;
    earlier.journal.settle(lost.details["write_id"].as_str().unwrap(), true).await.unwrap();
    for size in [2, 3] {
        earlier.advance(-1);
        earlier.place(sale("twice", size, 10)).await.unwrap();
    }
    let mut records = earlier.journal.log(Filter::default()).await.unwrap();
    let at = records[2].at - SignedDuration::from_hours(25);
    let hold = sale("yesterday", 5, 10).hold;
    records.push(Record { id: "w-old".into(), at, hold, ..records[2].clone() });

    let version = match place.url {
        Some(_) => {
            "CREATE TABLE @format (version INTEGER NOT NULL); INSERT INTO @format VALUES (1);"
        }
        None => "PRAGMA user_version = 1;",
    };
    let rows: String = records.iter().map(insert).collect();
    execute(&place, &[TABLES, version, &rows].concat()).await.unwrap();

    for _ in 0..2 {
        let shop = Shop::new(&place, ApprovalMode::Off);
        let done = Filter { outcomes: vec![records[0].outcome], ..Filter::default() };
        assert_eq!(shop.journal.log(done).await.unwrap(), records);
        let error = shop.refused(sale("new", 2, 10), LimitExceeded).await;
        assert!(error.message.contains("make 6 ETH"), "{error}");
        shop.refused(sale("settled", 1, 10), InvalidState).await;
    }
    // A process of format 1 that still runs can add no deal behind the totals' back.
    let unseen = Record { id: "w-unseen".into(), ..records[0].clone() };
    execute(&place, &insert(&unseen)).await.unwrap_err();
}

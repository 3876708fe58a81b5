//! Reading the classes that have no tools of their own.

use hawser_core::ErrorCode::{InvalidState, NotFound, ValidationError};
use serde_json::{Value, json};

use super::{Team, team_tests};
use crate::raw::new_id;

const CARD: &str = "card:types:Document";
const EVENT: &str = "calendar:class:Event";
const TOKEN: &str = "eyJhbGciOiJIUzI1NiJ9.eyJhY2NvdW50IjoiZ3Vlc3QifQ.c2lnbmF0dXJl";

team_tests!(
    cards_are_described_filtered_sorted_and_paged,
    no_credential_is_shown_or_can_be_guessed_at,
    other_people_s_events_are_as_private_as_in_the_web_app,
);

impl Team {
    /// Declares a field of cards as Huly's settings do. Gives its key, and its label with the team's.
    async fn card_field(&mut self, label: &str, kind: &str) -> (String, String) {
        let key = format!("custom{}", new_id());
        let label = format!("{label} {}", self.key);
        let attribute = json!({
            "attributeOf": CARD, "name": key, "label": format!("embedded:embedded:{label}"),
            "type": {"_class": format!("core:class:{kind}")}, "isCustom": true,
        });
        let model = json!("core:space:Model");
        self.raw.create_all("core:class:Attribute", &model, [attribute].into_iter()).await;
        (key, label)
    }

    async fn create_cards(&mut self, cards: Vec<Value>) {
        let project = self.raw.one(super::PROJECT, "identifier", self.key.as_str()).await;
        let complete = |mut card: Value| {
            (card["parentInfo"], card["blobs"], card["rank"]) =
                (json!([]), json!({}), json!("0|a:"));
            card
        };
        self.raw.create_all(CARD, &project["_id"], cards.into_iter().map(complete)).await;
    }

    async fn cards_are_described_filtered_sorted_and_paged(mut self) {
        let (watts, label) = self.card_field("Watts", "TypeNumber").await;
        let key = self.key.clone();
        let card = |(name, power)| json!({"title": format!("{key} {name}"), &watts: power});
        self.create_cards([("lamp", 40), ("100% torch", 9), ("beacon", 100)].map(card).into())
            .await;
        let query = async |mut arguments: Value, expected: &[&str]| {
            arguments["class"] = CARD.into();
            self.member.ok("query_objects", arguments, expected).await
        };
        let own = format!("title~{key}");
        let number = format!("- {label} · number");
        query(json!({"describe": true}), &[&number, "- createdBy · person"]).await;
        query(json!({"where": [format!("title~{key} 100%")]}), &["(1)", &format!("{label}: 9")])
            .await;
        query(json!({"where": [format!("title~{key}%")]}), &["No Document"]).await;
        let range = json!([format!("{label}>9"), format!("{label} <= 40"), "createdBy=Ada"]);
        query(json!({"where": range, "fields": ["title"]}), &["(1)", "lamp", "!Watts"]).await;
        query(json!({"where": [own, "createdBy=me"]}), &["No Document"]).await;

        let page = json!({"where": [own], "sort": format!("-{label}"), "limit": 1, "offset": 1});
        let listed = query(page, &["(3)", "lamp", "1 more: call again with offset 2."]).await;
        let id = crate::harness::word_after("- id ", &listed);
        query(json!({"id": id}), &[&format!("- title: {key} lamp"), "- createdBy: Ada "]).await;

        for (condition, code, expected) in [
            ("title", ValidationError, "is no condition"),
            ("titel=x", NotFound, "title"),
            ("title>x", ValidationError, "has no order"),
            (&format!("{label}=1,500"), ValidationError, "is a number"),
            ("createdOn>03/04/2027", ValidationError, "ambiguous"),
        ] {
            let arguments = json!({"class": CARD, "where": [condition]});
            self.member.fails("query_objects", arguments, code, expected).await;
        }
    }

    async fn no_credential_is_shown_or_can_be_guessed_at(mut self) {
        let (field, label) = self.card_field("API key", "TypeString").await;
        let card = json!({
            "title": self.key, &field: "hunter2", "refreshToken": "hunter2",
            "login": {"user": "ada", "password": "hunter2"},
            "link": format!("https://huly.example.com/guest?token={TOKEN}"),
        });
        self.create_cards(vec![card]).await;
        let hidden = [
            "!hunter2",
            "!eyJ",
            "token=(hidden)",
            r#""user":"ada""#,
            &format!("{label}: (hidden)"),
        ];
        let list = json!({"class": CARD, "where": [format!("title={}", self.key)]});
        let id = crate::harness::word_after(
            "- id ",
            &self.owner.ok("query_objects", list, &hidden).await,
        );
        self.owner.ok("query_objects", json!({"class": CARD, "id": id}), &hidden).await;

        for arguments in [
            json!({"class": CARD, "where": [format!("{field}~hunt")]}),
            json!({"class": CARD, "sort": label}),
            json!({"class": "core:class:TxCUD"}),
            json!({"class": "PublicLink"}),
            json!({"class": "GithubAuthentication"}),
        ] {
            self.owner.fails("query_objects", arguments, InvalidState, "does not read it").await;
        }
        self.owner
            .fails("query_objects", json!({"class": "core:class:Doc"}), ValidationError, "abstract")
            .await;
        self.owner.ok("query_objects", json!({}), &["Event", "!PublicLink", "!TxCUD"]).await;
    }

    async fn other_people_s_events_are_as_private_as_in_the_web_app(mut self) {
        // A moment of its own, so that runs on one server do not meet.
        let start = 2_000_000_000_000 + i64::from_str_radix(&new_id()[..7], 16).unwrap() * 1000;
        let owner = self.raw.me.clone();
        let event = |visibility: &str| {
            json!({
                "title": format!("{visibility} {}", self.key), "visibility": visibility, "date": start,
                "dueDate": start + 1, "allDay": false, "user": owner["primarySocialId"],
                "calendar": format!("{}_calendar", owner["uuid"].as_str().unwrap()), "eventId": new_id(),
                "description": "", "participants": [], "access": "owner", "blockTime": true,
                "attachedTo": "calendar:ids:NoAttached", "attachedToClass": EVENT, "collection": "events",
            })
        };
        let events = ["public", "freeBusy", "private"].map(event);
        self.raw.create_all(EVENT, &json!("calendar:space:Calendar"), events.into_iter()).await;

        let moment = jiff::Timestamp::from_millisecond(start).unwrap();
        let by_time = json!({"class": EVENT, "where": [format!("date={moment}")]});
        self.owner.ok("query_objects", by_time.clone(), &["(3)", "title: private"]).await;
        let seen = ["(2)", "title: public", "title: Busy", "!freeBusy", "!private"];
        self.member.ok("query_objects", by_time, &seen).await;
        let by_title = json!({"class": EVENT, "where": [format!("title~{}", self.key)]});
        self.member.ok("query_objects", by_title, &["(1)", "!Busy"]).await;
        let private = self.raw.one(EVENT, "title", format!("private {}", self.key)).await;
        let by_id = json!({"class": EVENT, "id": private["_id"]});
        self.member.fails("query_objects", by_id, NotFound, "may see").await;
    }
}

//! `place_nodes`, and how long a place lasts.

use hawser_core::ErrorCode::{NotFound, ValidationError};

use super::*;

async fn nodes(bench: &Bench, id: u32) -> Vec<Value> {
    let mut data = bench.ok("show_network", json!({"networkId": id, "format": "data"})).await;
    serde_json::from_value(data["nodes"].take()).unwrap()
}

/// The name and place of each node that a person has placed.
async fn placed(bench: &Bench, id: u32) -> Value {
    let placed = nodes(bench, id).await.into_iter().filter(|node| node["isPlaced"] == true);
    placed.map(|node| json!([node["name"], node["x"], node["y"]])).collect()
}

fn places(places: &[(&str, f64, f64)]) -> Value {
    let each = places.iter().map(|(name, x, y)| json!({"nodeName": name, "x": x, "y": y}));
    json!({"places": each.collect::<Value>()})
}

fn distance(one: &Value, other: &Value) -> f64 {
    let along = |axis: &str| one[axis].as_f64().unwrap() - other[axis].as_f64().unwrap();
    along("x").hypot(along("y"))
}

#[tokio::test]
async fn a_place_stays_with_its_node() {
    let bench = Bench::line().await;
    let drawn = bench.ok("show_network", json!({"format": "svg"})).await["svg"].take();
    bench.ok("save_snapshot", json!({"snapshot": "before"})).await;
    bench.ok("place_nodes", places(&[("alice", -40.4, 900.0), ("carol", 7.0, -300.0)])).await;
    assert_ne!(bench.ok("show_network", json!({"format": "svg"})).await["svg"], drawn);
    bench.ok("rename_node", json!({"oldName": "alice", "newName": "shop"})).await;
    let bench = bench.reopened(drop).await;
    bench.ok("fork_network", json!({})).await;
    for id in [1, 2] {
        assert_eq!(
            placed(&bench, id).await,
            json!([["shop", -40.0, 900.0], ["carol", 7.0, -300.0]])
        );
    }
    bench.ok("restore_snapshot", json!({"snapshot": "before"})).await;
    assert_eq!(placed(&bench, 1).await, json!([["alice", -40.0, 900.0], ["carol", 7.0, -300.0]]));

    bench.on_node("remove_node", "carol").await;
    bench.ok("rename_node", json!({"oldName": "bob", "newName": "carol"})).await;
    assert_eq!(placed(&bench, 1).await, json!([["alice", -40.0, 900.0]]));
    let outsider = nodes(&bench, 1).await.pop().unwrap()["name"].take();
    let mut only_outsider = places(&[(outsider.as_str().unwrap(), 1.0, 2.0)]);
    only_outsider["reset"] = true.into();
    bench.ok("place_nodes", only_outsider).await;
    assert_eq!(placed(&bench, 1).await, json!([[outsider, 1.0, 2.0]]));
    bench.ok("place_nodes", json!({"reset": true})).await;
    assert_eq!(placed(&bench, 1).await, json!([]));
}

#[tokio::test]
async fn a_node_without_a_place_keeps_clear_and_near_its_peer() {
    let bench = Bench::line().await;
    bench.ok("add_node", json!({"implementation": "ldk"})).await;
    bench.open("carol", "dave", 50_000).await;
    let far = [("alice", 9e3, 9e3), ("bob", 9.3e3, 9e3), ("carol", 9.6e3, 9e3)];
    bench.ok("place_nodes", places(&far)).await;
    let before = nodes(&bench, 1).await;
    assert!(distance(&before[3], &before[4]) < 500.0, "{before:?}");

    let on_dave = ("backend1", before[4]["x"].as_f64().unwrap(), before[4]["y"].as_f64().unwrap());
    bench.ok("place_nodes", places(&[on_dave])).await;
    let after = nodes(&bench, 1).await;
    assert!(after[..4].iter().all(|other| distance(other, &after[4]) > 99.0), "{after:?}");
    assert!(distance(&after[3], &after[4]) < 700.0, "{after:?}");
}

#[tokio::test]
async fn an_absurd_place_or_an_unknown_node_places_nothing() {
    let bench = Bench::started(2, 1).await;
    let good = ("alice", 1.0, 1.0);
    for absurd in [("bob", 1e7, 0.0), ("bob", 0.0, -1_000_001.0)] {
        bench.refused("place_nodes", places(&[good, absurd]), ValidationError, "between").await;
    }
    let no_number = json!({"places": [{"nodeName": "bob", "x": "NaN", "y": 0}]});
    bench.refused("place_nodes", no_number, ValidationError, "x").await;
    bench.refused("place_nodes", places(&[good, ("bobb", 0.0, 0.0)]), NotFound, "bob").await;
    bench.refused("place_nodes", json!({}), ValidationError, "Give places").await;
    assert_eq!(placed(&bench, 1).await, json!([]));
}

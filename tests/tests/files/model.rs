//! The current and history views against a plain model, on seeded random changes.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::json;

use crate::cases::{Case, check, table};

const KEYS: u32 = 60;
const FILES: u32 = 6;

#[derive(Clone, Copy)]
struct Change {
    key: u32,
    /// Unique, and rising in landing order.
    id: u32,
    variation: Option<u32>,
    number: u32,
    is_delete: bool,
}

/// A key's changes from the oldest to the current one. Each is put in its place as it lands.
fn in_order(landed: impl Iterator<Item = Change>) -> Vec<Change> {
    let mut lives: Vec<Vec<Change>> = vec![Vec::new()];
    let mut varied: Vec<(u32, Change)> = Vec::new();
    for change in landed {
        if let Some(rank) = change.variation.or(varied.last().map(|(highest, _)| *highest)) {
            varied.insert(varied.partition_point(|(other, _)| *other <= rank), (rank, change));
            continue;
        }
        let is_over = lives.last().is_some_and(|life| life.iter().any(|other| other.is_delete));
        if is_over && !change.is_delete && change.number <= 1 {
            lives.push(Vec::new());
        }
        let life = lives.last_mut().expect("a life");
        let weight = |change: &Change| (change.is_delete, change.number);
        life.insert(life.partition_point(|other| weight(other) <= weight(&change)), change);
    }
    lives.into_iter().flatten().chain(varied.into_iter().map(|(_, change)| change)).collect()
}

/// `shares` holds, for each file, the share of its records that have a variation.
fn m3_case(seed: u64, shares: [f32; FILES as usize]) -> Case {
    let (mut random, mut case, mut changes) = (Rng::with_seed(seed), table("m3", "MITWHL"), Vec::new());
    for share in shares {
        let mut file = String::new();
        for _ in 0..KEYS {
            let id = changes.len() as u32;
            let variation = (random.f32() < share).then(|| random.u32(..1000) * 1000 + id);
            let change = Change {
                key: random.u32(..KEYS),
                id,
                variation,
                number: random.u32(..5),
                is_delete: random.u8(..5) == 0,
            };
            let record = json!({"CONO": 7, "WHLO": change.key, "ID": id, "CHNO": change.number, "variationNumber": variation, "deleted": change.is_delete});
            file += &format!("{record}\n");
            changes.push(change);
        }
        case = case.file(file);
    }
    let (mut current, mut history) = (Vec::new(), BTreeMap::new());
    for key in 0..KEYS {
        let versions = in_order(changes.iter().copied().filter(|change| change.key == key));
        for (index, version) in versions.iter().enumerate().filter(|(_, version)| !version.is_delete) {
            let is_open = index + 1 == versions.len();
            current.extend(is_open.then(|| format!("{key} | {}", version.id)));
            history.insert(version.id, format!("{} | {}", version.id, u8::from(is_open)));
        }
    }
    case.gives("select WHLO, ID from {T} order by 1", &current).gives(
        "select ID, (_valid_to is null)::int from {T}_HISTORY order by 1",
        &Vec::from_iter(history.into_values()),
    )
}

#[test]
fn m3_views_agree_with_the_model_with_and_without_variations() {
    let shares =
        [[1.0; 6], [0.0; 6], [0.5; 6], [0.0, 0.0, 0.0, 1.0, 1.0, 1.0], [1.0, 1.0, 1.0, 0.0, 0.0, 0.8]];
    check((0..15).zip(shares.into_iter().cycle()).map(|(seed, shares)| m3_case(seed, shares)));
}

/// Each key's versions: value, the second at which it began, and the one at which it ended.
#[derive(Default)]
struct Timeline(BTreeMap<u32, Vec<(u32, u32, Option<u32>)>>);

impl Timeline {
    fn set(&mut self, key: u32, value: Option<u32>, second: u32) {
        let versions = self.0.entry(key).or_default();
        match versions.last_mut() {
            Some((open, _, None)) if Some(*open) == value => return,
            Some((_, _, end @ None)) => *end = Some(second),
            _ => {}
        }
        versions.extend(value.map(|value| (value, second, None)));
    }
}

fn snapshot_case(seed: u64) -> Case {
    let (mut random, mut timeline) = (Rng::with_seed(seed), Timeline::default());
    let mut case = table("plain", "T").settings("key = ['K']\nguards_off = ['shrink']");
    for second in 1..=FILES {
        let (is_snapshot, mut file) = (random.bool(), String::new());
        for key in 0..KEYS {
            let value = (random.u8(..4) > 0).then(|| if is_snapshot { random.u32(..2) } else { 10 * second });
            let record = match value {
                _ if !is_snapshot && random.bool() => continue,
                Some(value) if is_snapshot => Some(json!({"K": key, "V": value})),
                None if is_snapshot => None,
                _ => Some(json!({"K": key, "V": value, "IUUC_OPERAT_FLAG": value.map_or("D", |_| "U")})),
            };
            file.extend(record.map(|record| format!("{record}\n")));
            timeline.set(key, value, second);
        }
        case = if is_snapshot { case.named(&format!("T.v{second}"), file) } else { case.file(file) };
    }
    let (mut current, mut history) = (Vec::new(), Vec::new());
    for (key, versions) in timeline.0 {
        for (value, start, end) in versions {
            current.extend(end.is_none().then(|| format!("{key} | {value}")));
            history.push(format!(
                "{key} | {value} | {start} | {}",
                end.map_or("NULL".to_owned(), |end| end.to_string())
            ));
        }
    }
    let spans = "select K, V, epoch(_valid_from)::bigint % 100, epoch(_valid_to)::bigint % 100 from {T}_HISTORY order by 1, 3";
    case.gives("select K, V from {T} order by 1", &current).gives(spans, &history)
}

#[test]
fn views_over_snapshots_and_deltas_agree_with_the_model() {
    check((0..12).map(snapshot_case));
}

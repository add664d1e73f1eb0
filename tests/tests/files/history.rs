//! Which version of a row is current, and when each began.

use crate::cases::{Case, check, table};

fn counted(numbers: &str) -> Case {
    let file = |number| format!(r#"{{"CONO":1,"ITNO":"A","CHNO":{number}}}"#);
    numbers.split(' ').fold(table("m3", "MITMAS"), |case, number| case.file(file(number)))
}

#[test]
fn chno_starts_again_after_999() {
    let current = [
        ("998 3", "3"),
        ("998 3 999", "3"),
        ("998 3 999 2", "3"),
        ("1 999", "999"),
        ("1 999 1", "1"),
        ("5 600 400", "600"),
        ("990 10 500 995 4 3", "4"),
    ];
    check(current.map(|(numbers, expected)| counted(numbers).current("CHNO", &[expected])));
    let in_order = "select CHNO from {T}_HISTORY order by _valid_from, _valid_to";
    check([counted("997 999 2").gives(in_order, &["997", "999", "2"])]);
}

#[test]
fn versions_are_told_apart_by_their_values() {
    let versions = |data_type: &str, values: &[&str]| {
        let case = table("plain", "T").settings(&format!("key = ['K']\ntypes.V = '{data_type}'"));
        let case = values.iter().fold(case, |case, value| case.file(format!(r#"{{"K":1,"V":{value}}}"#)));
        move |count: &str| case.gives("select count(*) from {T}_HISTORY", &[count])
    };
    check([
        versions("decimal(23,2)", &["0.00", "-0.01", "0"])("3"),
        versions("decimal(23,2)", &["1.5", "1.50", "null", "null"])("2"),
        versions("text", &[r#""""#, "null", r#""a""#, r#""A""#])("4"),
    ]);
}

#[test]
fn odp_rows_go_by_their_own_time_in_either_spelling() {
    let odp = |rows: &str| {
        table("plain", "T").settings("key = ['K']").file(format!("K,V,ODQ_CHANGEMODE,ODQ_TSN\n{rows}"))
    };
    let spans = "select V, _valid_from::timestamp from {T}_HISTORY order by 2";
    check([
        odp("1,new,U,20260102030405.000001000\n1,old,C,20251231220000000002000\n")
            .current("V", &["'new'"])
            .gives(spans, &["'old' | 2025-12-31 22:00:00", "'new' | 2026-01-02 03:04:05"]),
        odp("1,a,C,20251231220000.000002000\n1,a,C,20251231220000000002000\n")
            .gives(spans, &["'a' | 2025-12-31 22:00:00"]),
    ]);
}

#[test]
fn a_timestamp_without_an_offset_is_in_utc_in_any_session() {
    let spellings = [
        "2026-03-29T02:30:00",
        "2026-03-29 02:30:00.000",
        "20260329023000",
        "2026-03-29T02:30:00Z",
        "2026-03-28T21:30:00-05:00",
    ];
    let began = "set TimeZone = 'Asia/Tokyo'; select epoch(_valid_from)::bigint from {T}_HISTORY";
    check(spellings.map(|time| {
        table("m3", "MITMAS")
            .file(format!(r#"{{"CONO":1,"ITNO":"A","timestamp":"{time}"}}"#))
            .gives(began, &["1774751400"])
    }));
}

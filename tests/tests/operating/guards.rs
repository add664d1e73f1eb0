//! Files that are valid, and held since they would probably make their table wrong.

use erpipe_tests::Site;

use crate::support::{Inspect, csv, site_with};

const SNAPSHOT: &str = "nord/plain/T.csv";
const COUNT: &str = "select count(*) from nord.plain.T";

fn numbered(rows: usize) -> String {
    (0..rows).fold("id,v\n".to_owned(), |text, row| format!("{text}{row},of {rows}\n"))
}

#[test]
fn a_snapshot_that_loses_over_a_fifth_and_ten_rows_is_held() {
    for (settings, before, after, is_held) in [
        ("", 100, 80, false),
        ("", 100, 79, true),
        ("", 12, 3, false),
        ("", 12, 2, true),
        ("max_shrink = '50%'", 100, 50, false),
        ("max_shrink = '50%'", 100, 49, true),
        ("guards_off = ['shrink']", 100, 1, false),
    ] {
        let site = site_with(settings);
        // Both come in one run, and under two keys.
        let ran = site.land(SNAPSHOT, numbered(before)).land("nord/plain/T.txt", numbered(after)).run();
        let figures = format!("has {after} rows, and the one before had {before}");
        let words = [figures.as_str(), "erpipe replay --accept nord/plain/T.txt"];
        ran.ends(is_held.into(), if is_held { &words } else { &[] });
        assert_eq!(site.query(COUNT), [if is_held { before } else { after }.to_string()]);
    }
}

#[test]
fn an_acceptance_holds_for_its_version_and_in_a_rebuild() {
    let site = site_with("load = 'snapshot'");
    site.land("nord/plain/T/1.csv", numbered(100))
        .land("nord/plain/T/2.csv", numbered(40))
        .run()
        .ends(1, &[]);
    site.call("rebuild --table T").ends(1, &["shrink guard"]);
    assert_eq!(site.query(COUNT), ["100"]);
    site.call("replay --accept nord/plain/T/2.csv --reason archived").ok();
    site.copy_landing().call("rebuild --table T").ok();
    site.call("rebuild --table T --drop-old").ok();
    site.call("rebuild --table T").ok();
    assert_eq!(site.query(COUNT), ["40"]);
    site.assert_quiet();
    site.land("nord/plain/T/2.csv", numbered(4)).run().ends(1, &["had 40"]);
}

#[test]
fn only_a_held_file_can_be_accepted() {
    let site = site_with("types.id = 'integer'");
    site.land("nord/plain/T/1.csv", csv("1a")).land("nord/plain/T/2.csv", csv("xa")).run().ends(1, &[]);
    for key in ["1.csv", "2.csv", "3.csv"] {
        site.call(&format!("replay --accept nord/plain/T/{key} --reason right")).ends(2, &["no guard holds"]);
    }
    site.call("replay --accept nord/plain/T/2.csv").ends(2, &["--reason"]);
}

#[test]
fn a_folder_that_shrinks_is_held_by_its_marker() {
    let site = site_with("load = 'snapshot-folder'");
    for (folder, rows) in [("mon", 50), ("tue", 5)] {
        site.land(&format!("nord/plain/T/{folder}/a.csv"), numbered(rows));
        site.land(&format!("nord/plain/T/{folder}/b.csv"), numbered(rows + 1));
        site.land(&format!("nord/plain/T/{folder}/_SUCCESS"), "");
    }
    site.run().ends(1, &["tue/_SUCCESS", "has 11 rows, and the one before had 101"]);
    assert_eq!(site.query(COUNT), ["101"]);
    site.call("replay --accept nord/plain/T/tue/_SUCCESS --reason archived").ok();
    assert_eq!(site.query(COUNT), ["11"]);
}

#[test]
fn one_page_of_a_reply_is_no_snapshot() {
    let atom = |link: &str| {
        format!(
            r#"<feed xmlns="http://www.w3.org/2005/Atom" xmlns:m="m" xmlns:d="d"><link rel="self" href="T"/>
            <entry><content><m:properties><d:id>1</d:id></m:properties></content></entry>{link}</feed>"#
        )
    };
    let first = r#"{"value":[{"id":"1"}],"@odata.nextLink":"T?$skip=1"}"#;
    for (reply, is_held) in [
        (first, true),
        (&format!("{first}\n{}", r#"{"value":[{"id":"2"}]}"#), false),
        (&format!("{first}\n{first}"), true),
        (r#"{"d":{"__count":"7","results":[{"id":"1"}]}}"#, true),
        (r#"{"d":{"__count":"1","results":[{"id":"1"}],"__delta":"T?!deltatoken=1"}}"#, false),
        (r#"{"data":[{"id":"1"}],"total":7}"#, true),
        (r#"{"count":1,"next":null,"results":[{"id":"1"}]}"#, false),
        (&atom(r#"<link rel="next" href="T?$skip=1"/>"#), true),
        (&atom(""), false),
    ] {
        let site = Site::default();
        site.land("nord/plain/T.json", reply)
            .run()
            .ends(is_held.into(), if is_held { &["page guard"] } else { &[] });
        // As a change, or as one file of a folder, a page is what it should be.
        site.land("nord/plain/U/1.json", reply).call("run --table U").ok();
    }
}

#[test]
fn a_file_with_the_columns_of_another_table_is_held_and_changes_no_schema() {
    let audit =
        r#""CONO":1,"RGDT":1,"RGTM":1,"LMDT":1,"CHNO":1,"CHID":"x","variationNumber":1,"deleted":false"#;
    let site = Site::default();
    let land = |name: &str, own: &str| {
        site.land(&format!("nord/m3/OCUSMA/{name}.json"), format!("{{{audit},{own}}}"))
    };
    land("1", r#""CUNO":"C1","CUNM":"Fjord","TOWN":"Oslo","PONO":"1""#).run().ok();
    land("2", r#""CUNO":"C1","ORNO":"7","ORTP":"N","FACI":"A""#)
        .run()
        .ends(1, &["stranger guard", "lacks 3 of", "ORNO"]);
    assert!(!site.call("schema OCUSMA").ok().stdout.contains("ORNO"));
    site.call("replay --dismiss nord/m3/OCUSMA/2.json --reason order").ok();
    // Half of its columns may be new, or half of the table's lacking.
    land("3", r#""CUNO":"C2","A":1,"B":1"#).run().ok();
    land("4", r#""CUNO":"C3","CUNM":"x","TOWN":"x","C":1,"D":1,"E":1,"F":1,"G":1"#).run().ok();
}

#[test]
fn different_rows_under_one_key_are_held_where_nothing_orders_them() {
    for (settings, snapshot, is_held) in [
        ("", "id,v\n1,a\n2,b\n1,c\n", true),
        ("types.id = 'integer'", "id,v\n1,a\n01,c\n", true),
        ("pad.id = 4", "id,v\n1,a\n0001,c\n", true),
        ("", "id,v\n1,a\n01,c\n", false),
        ("", "id,v\n1,a\n1,a\n", false),
        ("exclude = ['v']", "id,v\n1,a\n1,c\n", false),
        ("order_by = ['n']\ntypes.n = 'integer'", "id,v,n\n1,a,2\n1,c,1\n", false),
        ("order_by = ['n']\ntypes.n = 'integer'", "id,v,n\n1,a,2\n1,c,2\n", true),
        ("guards_off = ['key']", "id,v\n1,a\n1,c\n", false),
    ] {
        let site = site_with(&format!("key = ['id']\n{settings}"));
        site.land(SNAPSHOT, snapshot)
            .run()
            .ends(is_held.into(), if is_held { &["key guard", "id = "] } else { &[] });
    }
    let site = site_with("key = ['id', 'part']");
    site.land("nord/plain/T/1.json", r#"{"id":1,"part":1,"v":"a"}{"id":1,"part":1,"v":"b"}"#).run().ok();
    site.land("nord/plain/T/2.json", r#"{"id":1,"v":"a"}{"id":2,"v":"b"}"#).run().ok();
    site.land("nord/plain/T/3.json", r#"{"id":1,"v":"a"}{"id":1,"v":"b"}"#)
        .run()
        .ends(1, &["no record holds part"]);
}

#[test]
fn one_key_twice_is_found_among_millions() {
    const ROWS: usize = 2_200_000;
    let site = site_with("key = ['id']");
    let mut snapshot = "id,v\n".to_owned();
    snapshot.extend((0..ROWS).map(|row| format!("k{row},a\n")));
    site.land(SNAPSHOT, format!("{snapshot}k7,a\n")).run().ok();
    site.land(SNAPSHOT, format!("{snapshot}k7,b\n")).run().ends(1, &["line 2200002", "from row 8"]);
}

#[test]
fn the_same_bytes_under_another_key_are_held_where_they_would_count_twice() {
    let site = site_with("");
    site.land("nord/plain/T/a.csv", csv("1a"))
        .land("nord/plain/T/none.csv", "")
        .land("nord/plain/T/nil.csv", "")
        .run()
        .ok();
    site.land("nord/plain/T/old/a.csv", csv("1a"))
        .run()
        .ends(1, &["double guard", "same bytes as nord/plain/T/a.csv"]);
    site.call("rebuild --table T").ends(1, &["double guard"]);
    assert_eq!(site.current(), "1a");
    site.call("replay --accept nord/plain/T/old/a.csv --reason twice").ok();
    site.call("rebuild --table T").ok();
    assert_eq!(site.current(), "1a 1a");
    for settings in ["key = ['id']", "guards_off = ['double']"] {
        site_with(settings)
            .land("nord/plain/T/a.csv", csv("1a"))
            .land("nord/plain/T/b.csv", csv("1a"))
            .run()
            .ok();
    }
}

#[test]
fn a_guard_or_a_share_that_is_misspelt_is_a_mistake() {
    site_with("guards_off = ['shrinks']").call("config check").ends(2, &["did you mean \"shrink\""]);
    site_with("max_shrink = 0.5").call("config check").ends(2, &["\"50%\""]);
}

#[test]
fn the_first_row_of_a_file_without_a_header_is_not_quoted_where_columns_are_excluded() {
    let site = site_with("exclude = ['mail']");
    site.land("nord/plain/T/1.csv", "name,town,mail\nAda,Oslo,ada@example.com\n").run().ok();
    let said = site
        .land("nord/plain/T/2.csv", "Bo,Ulm,private\nCy,Pau,secret\n")
        .run()
        .ends(1, &["stranger guard"])
        .stderr;
    assert!(!said.contains("private"), "{said}");
}

#[test]
fn a_folder_whose_files_share_keys_is_held() {
    let site = site_with("key = ['id']\nload = 'snapshot-folder'");
    let division = |name: &str, ids: std::ops::Range<u32>| {
        ids.fold("v,id\n".to_owned(), |text, id| format!("{text}{name},{id}\n"))
    };
    site.land("nord/plain/T/mon/a.csv", division("A", 0..50_000))
        .land("nord/plain/T/mon/b.csv", division("B", 45_000..90_000));
    site.land("nord/plain/T/mon/_SUCCESS", "")
        .run()
        .ends(1, &["key guard", "mon/a.csv and nord/plain/T/mon/b.csv"]);
    site.configure("key = ['id', 'v']\nload = 'snapshot-folder'").call("rebuild --table T").ok();
    assert_eq!(site.query(COUNT), ["95000"]);

    // Pages may overlap.
    let site = site_with("key = ['id']\nload = 'snapshot-folder'");
    site.land("nord/plain/T/mon/a.csv", csv("1a 2b")).land("nord/plain/T/mon/b.csv", "v,id\nb,2\nc,3\n");
    site.land("nord/plain/T/mon/_SUCCESS", "").assert_quiet();
}

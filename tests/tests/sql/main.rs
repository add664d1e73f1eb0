//! The generated SQL, whole, in both dialects. Each case takes another way through the generator.
//!
//! After a change that is meant, `UPDATE_EXPECT=1 cargo test --test sql` writes `snapshots/` anew.

use erpipe_tests::{Site, project};
use expect_test::expect_file;

#[track_caller]
fn assert_snapshot(name: &str, sql: &str) {
    expect_file![project(&format!("tests/tests/sql/snapshots/{name}.sql"))].assert_eq(sql);
}

#[track_caller]
fn assert_site(name: &str, site: &Site) {
    let lake = site.path("lake").canonicalize().expect("the lake's folder");
    for dialect in ["snowflake", "duckdb"] {
        let script = site.erpipe(&["sql", "--dialect", dialect]).ok().stdout;
        assert_snapshot(&format!("{name}.{dialect}"), &script.replace(&*lake.to_string_lossy(), "/lake"));
    }
}

/// Loads the files into the tenant `acme`, and compares its script in each dialect.
#[track_caller]
fn assert_scripts(name: &str, settings: &str, files: &[(&str, &str)]) {
    let site = Site::default();
    site.config("acme/tenant.toml", settings);
    for (key, body) in files {
        site.land(&format!("acme/{key}"), body).run().ok();
    }
    assert_site(name, &site);
}

#[test]
fn m3_with_a_variation_number_in_every_row() {
    let row = r#"{"CONO":1,"ITNO":"A","GRWE":1.5,"variationNumber":7,"timestamp":"2026-01-01T10:00:00Z"}"#;
    assert_scripts("m3-variations", "", &[("m3/MITMAS/1.json", row)]);
}

#[test]
fn m3_with_change_numbers_alone() {
    assert_scripts("m3-change-numbers", "", &[("m3/MITMAS/1.json", r#"{"CONO":1,"ITNO":"A","CHNO":2}"#)]);
}

#[test]
fn m3_with_nothing_that_orders_rows() {
    assert_scripts("m3-unordered", "", &[("m3/MITMAS/1.json", r#"{"CONO":1,"ITNO":"A"}"#)]);
}

#[test]
fn m3_where_some_rows_lack_company_and_variation() {
    let files = [
        ("m3/MITMAS/1.json", r#"{"CONO":1,"ITNO":"A","CHNO":1,"variationNumber":7}"#),
        ("m3/MITMAS/2.json", r#"{"ITNO":"A","CHNO":2}"#),
    ];
    assert_scripts("m3-gaps", "", &files);
}

#[test]
fn sap_with_descriptions_and_an_order_of_several_columns() {
    let dictionary = "TABNAME;FIELDNAME;KEYFLAG;DATATYPE;LENG;DECIMALS;DDTEXT\n\
        EKPO;MANDT;X;CLNT;3;0;Client\nEKPO;EBELN;X;CHAR;10;0;Buyer's Order\nEKPO;NETWR;;CURR;13;2;Net Value";
    let site = Site::default();
    site.config("dictionary/DD03M.csv", dictionary);
    site.config("dictionary/DD02T.csv", "TABNAME;DDTEXT\nEKPO;Purchasing \\ Item");
    site.land("acme/sap/EKPO/1.csv", "MANDT;EBELN;NETWR\n100;45;1.25");
    site.land("acme/sap/EKPO/2.csv", "MANDT;EBELN;ODQ_CHANGEMODE;ODQ_TSN;ODQ_UNITNO\n100;45;U;20260101;1");
    site.run().ok();
    assert_site("sap-odp", &site);
}

#[test]
fn sap_without_a_key_has_only_its_changes() {
    assert_scripts("sap-no-key", "[sources.sap]\nnames = 'technical'", &[("sap/ZLOG/1.csv", "A;B\n1;2")]);
}

#[test]
fn plain_without_a_key_shows_every_row() {
    assert_scripts("plain-no-key", "", &[("plain/LOG/1.json", r#"{"TEXT":"a","LATER":null}"#)]);
}

#[test]
fn snapshots_without_a_key() {
    assert_scripts("snapshots-no-key", "", &[("plain/STOCK.csv", "ITEM;QTY\nA;5")]);
}

#[test]
fn snapshots_with_a_key_and_a_time_without_a_zone() {
    let settings =
        "[sources.plain]\nkey = ['ITEM']\nload = 'snapshot'\ntypes = { recordstamp = 'timestamp' }";
    assert_scripts(
        "snapshots-key",
        settings,
        &[("plain/STOCK/1.csv", "ITEM;recordstamp\nA;2026-01-01 10:00")],
    );
}

#[test]
fn every_type_in_a_dynamic_table_with_a_target_and_added_columns() {
    let settings = r#"
        [snowflake]
        account = "org-account"
        database = "PROD_{tenant}"
        warehouse = "LOADING"
        storage_integration = "ERPIPE_PROD"
        sns_topic = "arn:aws:sns:eu-west-1:111111111111:ready"
        [sources.plain.tables.ORDERS]
        key = ["ID"]
        target = "sales.ORDER_LINE"
        current = "dynamic-table"
        target_lag = "1 hour"
        bad_values = "rescue"
        rename = { N = "amount" }
        types = { I = "integer", C = "decimal(9,2)", F = "double", D = "date", T = "time", X = "binary" }
    "#;
    let files = [
        ("plain/ORDERS/1.json", r#"{"ID":1,"N":1.25,"I":1,"C":1,"F":1,"B":true,"D":20260101,"T":"10:00"}"#),
        ("plain/ORDERS/2.json", r#"{"ID":2,"X":"x","_fivetran_synced":"2026-01-01T10:00:00Z"}"#),
    ];
    assert_scripts("dynamic-table", settings, &files);
}

#[test]
fn a_reload_and_a_retraction_with_and_without_snapshots() {
    for (name, first) in [("reload", "acme/plain/T/0.json"), ("reload-snapshots", "acme/plain/T.json")] {
        let site = Site::default();
        site.config("acme/tenant.toml", "[sources.plain]\nkey = ['K']").land(first, r#"{"K":1}"#);
        site.land("acme/plain/T/1.json", r#"{"K":2}"#).land("acme/plain/T/2.json", r#"{"K":3}"#).run().ok();
        site.erpipe(&["retract", "acme/plain/T/2.json", "--reason", "wrong"]).ok();
        site.erpipe(&["reload", "--table", "T", "--since", "2026-09-21T14:13:22Z"]).ok();
        assert_site(name, &site);
    }
}

#[test]
fn awkward_names_stay_names() {
    let row = r#"{"a\"b":1,"it's {raw}":2,"current_date":3,"Straße":4}"#;
    assert_scripts("awkward-names", "[sources.acme]\nkind = 'plain'", &[("acme/O'NEIL [1]/1.json", row)]);
}

#[test]
fn the_setup_of_a_tenant() {
    let site = Site::default();
    site.config(
        "acme/tenant.toml",
        "[snowflake]\naccount = 'org-account'\nrole = 'loader'\nexternal_id = \"it's\"",
    );
    assert_snapshot("setup.snowflake", &site.erpipe(&["snowflake", "setup", "--tenant", "acme"]).ok().stdout);
}

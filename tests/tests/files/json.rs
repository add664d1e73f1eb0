//! JSON's layouts and values, and OData replies.

use crate::cases::{check, plain, table};

const TWO_ROWS: &[&str] = &["1 | 'Öl'", "2 | 'Fett'"];

#[test]
fn every_layout_gives_the_same_rows() {
    let layouts = [
        "{\"N\":1,\"S\":\"Öl\"}\n{\"N\":2,\"S\":\"Fett\"}\n",
        "\u{feff}\r\n{ \"N\" : 1 , \"S\" : \"Öl\" }\r\n\r\n\t{\"S\":\"Fett\",\"N\":2}",
        r#"{"N":1,"S":"\u00d6l"}{"n":2,"s":"Fett"}"#,
        r#"[{"N":1,"S":"Öl"},{"N":2,"S":"Fett"}]"#,
        "[\n {\n  \"N\": 1,\n  \"S\": \"Öl\"\n },\n {\n  \"N\": 2,\n  \"S\": \"Fett\"\n }\n]\n",
        "{\n \"N\": 1,\n \"S\": \"Öl\"\n}\n{\n \"N\": 2,\n \"S\": \"Fett\"\n}\n",
        "[{\"N\":1,\"S\":\"Öl\"}]\n[{\"N\":2,\"S\":\"Fett\"}]\n",
    ];
    check(layouts.map(|layout| plain(layout).names("N S").rows(TWO_ROWS)));
}

#[test]
fn names_of_files_do_not_matter_and_empty_files_add_nothing() {
    let keys = ["t/with space.csv", "T/2031/07/deep.JSON", "T/x=y+z.parquet"];
    let case = keys
        .iter()
        .zip(1..)
        .fold(table("plain", "T"), |case, (key, n)| case.named(key, format!(r#"{{"N":{n}}}"#)));
    let case =
        ["T/_SUCCESS", "T/.hidden", "T/upload.tmp"].iter().fold(case, |case, key| case.named(key, "{"));
    check([case.file("").file("[ ]").file("\r\n").rows(&["1", "2", "3"])]);
}

#[test]
fn numbers_keep_every_digit() {
    check([
        plain(r#"{"A":98765432109876543.21,"B":18446744073709551617,"C":7.25E+3,"D":-4e-9,"E":0.1000000000000001}"#)
            .rows(&["98765432109876543.21 | 18446744073709551617 | 7250 | -0.000000004 | 0.1000000000000001"]),
        plain("{\"A\":-9223372036854775808}\n{\"A\":9223372036854775807}")
            .rows(&["-9223372036854775808", "9223372036854775807"]),
        plain(r#"{"A":99999999999999999999}"#)
            .file(r#"{"A":0.000000000000000001}"#)
            .types("DECIMAL(38,18)")
            .rows(&["99999999999999999999", "0.000000000000000001"]),
        plain(r#"{"A":6.5e40}"#).types("DOUBLE").rows(&["6.5e+40"]),
        plain(r#"{"A":1234567890123456789012345}"#).rows(&["'1234567890123456789012345'"]),
    ]);
}

#[test]
fn strings_and_nested_values_stay_text() {
    check([
        plain(r#"{"A":"0815","B":"2031-05-06","C":"true","D":"","E":"  x ","F":"12E4","G":null}"#)
            .rows(&["'0815' | '2031-05-06' | 'true' | '' | '  x ' | '12E4' | NULL"]),
        plain(r#"{"A":"\ud83d\ude9a \\ \/ \"q\"\nend"}"#).rows(&[r#"'🚚 \ / "q"\nend'"#]),
        plain(r#"{"A":{"k":[1.10,null]},"B":[]}"#).rows(&[r#"'{"k":[1.10,null]}' | '[]'"#]),
        plain(r#"{"2ND":1,"SELECT":2,"a\"b":3,"_row":4}"#)
            .names("2ND SELECT a\"b _row_2")
            .rows(&["1 | 2 | 3 | 4"]),
    ]);
}

#[test]
fn broken_records_fail_with_their_line() {
    let second = |record: &str| plain(format!("{{\"A\":1}}\n{record}\n{{\"A\":3}}\n"));
    let broken = [r#"{"A":01}"#, r#"{"A":NaN}"#, r#"{"A":2,}"#, "{'A':2}", r#"{"A":"\ud800"}"#, "7"];
    check(broken.map(|record| second(record).fails(&["T/1", "line 2"])).into_iter().chain([
        second(r#"{"A":2,"a":5}"#).fails(&["line 2", "column A", "twice"]),
        second(r#"{"A":2,"A":2}"#).rows(&["1", "2", "3"]),
        plain(r#"[{"A":1},{"A":2}"#).fails(&["T/1"]),
        plain("{\"A\":1}\n".repeat(150_000) + "{\"A\"").fails(&["line 150001"]),
    ]));
}

#[test]
fn odata_replies_give_their_rows_without_annotations() {
    let replies = [
        r#"{"d":{"__count":"2","results":[{"__metadata":{"type":"Z"},"N":1,"S":"Öl"},{"N":2,"S":"Fett"}],"__next":"p2"}}"#,
        r#"{"d":[{"N":1,"S":"Öl"},{"N":2,"S":"Fett"}]}"#,
        r#"{"@odata.context":"c","value":[{"@odata.etag":"e","N":1,"S":"Öl"},{"N":2,"S":"Fett"}],"@odata.nextLink":"p2"}"#,
        "{\"value\":[{\"N\":1,\"S\":\"Öl\"}]}\n{\"value\":[{\"N\":2,\"S\":\"Fett\"}]}",
    ];
    let record = plain(r#"{"value":[{"N":1}],"unit":"kg"}"#).rows(&[r#"'[{"N":1}]' | 'kg'"#]);
    check(replies.map(|reply| plain(reply).names("N S").rows(TWO_ROWS)).into_iter().chain([record]));
}

#[test]
fn an_odata_entity_is_one_row() {
    check([
        plain(r#"{"d":{"__metadata":{"type":"Z"},"N":1}}"#).names("N").rows(&["1"]),
        plain(r#"{"@odata.context":"c","N":1}"#).names("N").rows(&["1"]),
    ]);
}

#[test]
fn an_odata_error_or_removal_is_not_loaded_as_a_row() {
    check([
        plain(r#"{"error":{"code":"ZX/001","message":"No authorisation"}}"#)
            .fails(&["T/1", "No authorisation"]),
        plain(r#"{"@odata.context":"c","value":[{"N":1},{"@removed":{"reason":"deleted"},"N":2}]}"#)
            .fails(&["removal"]),
    ]);
}

#[test]
fn json_below_a_line_of_text_is_not_read_as_csv() {
    check([plain("// export 7\n[{\"A\":1,\"B\":\"x\"}]\n").fails(&["T/1"])]);
}

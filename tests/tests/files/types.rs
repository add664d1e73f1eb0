//! Inferred and declared types, drift between files, and rescued values.

use crate::cases::{check, plain};

#[test]
fn the_last_row_of_a_long_file_counts_in_inference() {
    let file = "{\"N\":2,\"M\":40}\n".repeat(200_000) + r#"{"N":0.25,"M":"4x","LATE":true}"#;
    let query = "select count(*), sum(N), min(M), max(M), count(LATE), max(_row) filter (LATE) from {T}";
    check([plain(file).gives(query, &["200001 | 400000.25 | '40' | '4x' | 1 | 200001"])]);
}

#[test]
fn mixed_values_in_a_first_file_give_text() {
    check([
        plain("{\"A\":2.50}\n{\"A\":\"x\"}\n{\"A\":1e3}").rows(&["'2.50'", "'x'", "'1e3'"]),
        plain("{\"A\":true}\n{\"A\":3}").rows(&["'true'", "'3'"]),
        plain("{\"A\":\"\"}\n{\"A\":3}").rows(&["NULL", "3"]),
    ]);
}

#[test]
fn columns_come_go_and_gain_decimals_between_files() {
    check([
        plain(r#"{"N":8}"#)
            .file(r#"{"n":0.5}"#)
            .file(r#"{"N":"0.0625"}"#)
            .file(r#"{"N":" "}"#)
            .names("N")
            .rows(&["8", "0.5", "0.0625", "NULL"]),
        plain(r#"{"A":"x"}"#).file(r#"{"A":null,"B":1}"#).file(r#"{"A":2.00}"#).rows(&[
            "'x' | NULL",
            "NULL | 1",
            "'2.00' | NULL",
        ]),
        plain(r#"{"A":1,"B":null}"#).names("A B").rows(&["1 | NULL"]),
        plain(r#"{"A":1,"B":null}"#).file(r#"{"B":true}"#).rows(&["1 | NULL", "NULL | True"]),
        plain("A,B\nx,y\n").file("b;a\nv;u\n").rows(&["'x' | 'y'", "'u' | 'v'"]),
    ]);
}

#[test]
fn a_later_value_that_its_column_cannot_hold_fails_that_file_alone() {
    let later = |first: &str, value: &str| {
        let case = plain(format!("{{\"A\":{first}}}")).file(format!("{{\"A\":{value}}}"));
        case.fails(&["T/2", "column A", value.trim_matches('"')]).gives("select count(*) from {T}", &["1"])
    };
    check([
        later("1", "\"many\""),
        later("1", "\"2,500\""),
        later("1", "\"2 500\""),
        later("1", "\"(25)\""),
        later("1", "3e-19"),
        later("1", "100000000000000000000"),
        later("1e30", "9007199254740993"),
        later("true", "2"),
    ]);
}

#[test]
fn each_declared_type_reads_its_values_and_blanks() {
    let types = "types = { t = 'text', I = 'integer', D = 'decimal(7,3)', N = 'number', F = 'double', B = 'boolean', \
        DAY = 'date', CLOCK = 'time', S = 'timestamp', Z = 'timestamp_tz' }";
    let json = r#"{"T":1.10,"I":"42","D":1.5,"N":"0.25","F":0.1,"B":"true","DAY":20310506,"CLOCK":70809,"S":"2031-05-06T07:08:09","Z":"2031-05-06T07:08:09+02:00"}"#;
    let csv = "T,I,D,N,F,B,DAY,CLOCK,S,Z\n1.10,42,1.5,0.25,1E-1,X,2031-05-06,7:08:09,2031-05-06 07:08:09,2031-05-06T05:08:09Z\nt,,,,,,,,,\n";
    let row = "'1.10' | 42 | 1.5 | 0.25 | 0.1 | True | 2031-05-06 | 07:08:09 | 2031-05-06 07:08:09 | 2031-05-06 05:08:09+00:00";
    check([
        plain(json).file(csv).settings(types).rows(&[row, row, &format!("'t'{}", " | NULL".repeat(9))]),
        plain("{\"D\":0}\n{\"D\":99999999}").settings("types.D = 'date'").rows(&["NULL", "9999-12-31"]),
    ]);
}

#[test]
fn more_whole_digits_widen_a_declared_column() {
    check([
        plain(r#"{"A":1.5}"#)
            .file(r#"{"A":-123456.5}"#)
            .settings("types.A = 'decimal(3,1)'")
            .types("DECIMAL(7,1)")
            .rows(&["1.5", "-123456.5"]),
        plain(r#"{"A":1}"#)
            .file(r#"{"A":100000000000000000000001}"#)
            .settings("types.A = 'integer'")
            .rows(&["1", "100000000000000000000001"]),
    ]);
}

#[test]
fn nothing_is_rounded_to_fit_a_declared_type() {
    let misfits = [
        ("decimal(9,2)", "0.125"),
        ("integer", "1.5"),
        ("date", "20310229"),
        ("date", "29-05-16"),
        ("date", "2031-05-06T00:00:01"),
        ("time", "25:00:00"),
        ("timestamp", "2031-05-06T07:08:09.1234567"),
        ("boolean", "maybe"),
    ];
    check(misfits.map(|(declared, value)| {
        let case = plain(format!("{{\"A\":null}}\n{{\"A\":\"{value}\"}}"));
        case.settings(&format!("types.A = '{declared}'")).fails(&[
            "T/1",
            "line 2",
            "column A",
            value,
            "bad_values",
        ])
    }));
}

#[test]
fn rescue_keeps_the_original_but_never_of_keys_orders_or_flags() {
    let settings = "bad_values = 'rescue'\nkey = ['K']\norder_by = ['O']\n\
        types = { K = 'integer', O = 'integer', A = 'decimal(5,1)', D = 'date' }";
    let file = |rows: &str| plain(format!("K,O,A,D,TS_OPERATION\n{rows}\n")).settings(settings);
    check([
        file("1,1,0.5,20310506,I\n2,1,0.55,soon,I\n3,1,n/a,,I").current(
            "K, A, D, _rescued",
            &[
                "1 | 0.5 | 2031-05-06 | NULL",
                r#"2 | NULL | NULL | '{"A":"0.55","D":"soon"}'"#,
                r#"3 | NULL | NULL | '{"A":"n/a"}'"#,
            ],
        ),
        file("one,1,,,I").fails(&["column K", "one"]),
        file("1,first,,,I").fails(&["column O", "first"]),
        file("1,1,,,Q").fails(&["column TS_OPERATION", "Q"]),
    ]);
}

#[test]
fn a_code_is_no_value_for_a_column_that_only_inference_made_a_number() {
    let after_number = |text: &str| plain(r#"{"A":4711}"#).file(format!(r#"{{"A":"{text}"}}"#));
    check(["004711", "12E3", "12-"].map(|code| after_number(code).fails(&[code, "may be a code", "types"])));
    check([
        plain(r#"{"A":4711}"#).file("A,B\n004711,x\n").fails(&["004711"]),
        after_number("-0.5").rows(&["4711", "-0.5"]),
        after_number("004711").settings("types.A = 'number'").rows(&["4711", "4711"]),
    ]);
}

#[test]
fn types_take_patterns_and_a_whole_name_stands_over_them() {
    let case = plain("RGDT,LMDT,WIDT,XLMDT,DTX\n20310506,0,12,7,x\n")
        .settings("types = { '*dt' = 'date', WIDT = 'integer', 'X*DT' = 'double' }");
    check([
        case.types("DATE DATE BIGINT DOUBLE VARCHAR"),
        plain("A\n1\n").settings("types.'*DT' = 'date'").says(&["no column *DT"]).rows(&["'1'"]),
    ]);
}

#[test]
fn only_an_extractor_s_own_clock_loses_its_seventh_decimal() {
    let file = "K,__operation_type,__timestamp\n1,L,2031-05-06T07:08:09.1234567Z\n1,M,2031-05-07T00:00:00.0000001Z\n";
    check([
        plain(file).settings("key = ['K']").ops("insert update").current("K", &["'1'"]),
        plain(file.replace("__timestamp", "AT"))
            .settings("types.AT = 'timestamp_tz'")
            .fails(&["six decimals"]),
    ]);
}

//! An ERP's keys have one spelling, however its files spell them.

use erpipe_tests::Site;

use crate::cases::{Case, check, sap, table};

const DD03L: &str = "TABNAME,FIELDNAME,KEYFLAG,ROLLNAME,DOMNAME,DATATYPE,LENG
ZT,DOC,X,ZDOC,VBELN,CHAR,10\nZT,MAT,,ZMAT,MATNR,CHAR,40\nZT,OWN,,ZOWN,CHAR6,CHAR,6\n";
const TECHNICAL: &str = "names = 'technical'\n";

fn documents(dictionary: &str, settings: &str) -> Case {
    sap(dictionary)
        .settings(&format!("{TECHNICAL}{settings}"))
        .file("DOC,MAT,OWN\n0000000007,x,x\n")
        .file("DOC,MAT,OWN\n7,42,5\n")
}

#[test]
fn dd03l_alone_pads_by_the_domain_or_else_the_data_element() {
    let padded = ["'0000000007' | '000000000000000042' | '5'"];
    let elements = "TABNAME,FIELDNAME,KEYFLAG,ROLLNAME,DATATYPE,LENG\nZT,DOC,X,VBELN_VA,CHAR,10\nZT,MAT,,MATNR,CHAR,18\n";
    let without_routine = "TABNAME,FIELDNAME,KEYFLAG,DOMNAME,CONVEXIT,DATATYPE,LENG\nZT,DOC,X,VBELN,ALPHA,CHAR,10\nZT,MAT,,MATNR,,CHAR,18\n";
    check([
        documents(DD03L, "").current("DOC, MAT, OWN", &padded),
        documents(elements, "").current("DOC, MAT, OWN", &padded),
        documents(without_routine, "").current("DOC, MAT", &["'0000000007' | '42'"]),
    ]);
}

#[test]
fn a_setting_turns_padding_on_or_off_and_waits_for_a_rebuild() {
    check([
        documents(DD03L, "pad = { MAT = false, OWN = true }").current("MAT, OWN", &["'42' | '000005'"]),
        table("plain", "T").settings("pad.NO = 4").file(r#"{"NO":7}"#).rows(&["'0007'"]),
        table("plain", "T").settings("pad.NO = true").file(r#"{"NO":7}"#).fails(&["column NO", "length"]),
    ]);
    let site = Site::default();
    site.land("acme/plain/T/1.csv", "NO\n7\n").run().ok();
    site.config("acme/tenant.toml", "[sources.plain]\npad.NO = 4").land("acme/plain/T/2.csv", "NO\n8\n");
    site.run().ends(0, &["leading zeros of NO", "rebuild"]);
    assert_eq!(site.query("select NO from acme.plain.T order by 1"), ["'7'", "'8'"]);
    site.erpipe(&["rebuild", "landing", "--table", "T"]).ok();
    assert_eq!(site.query("select NO from acme.plain.T order by 1"), ["'0007'", "'0008'"]);
}

#[test]
fn common_tables_have_their_keys_and_join_without_a_dictionary() {
    let site = Site::default();
    site.config("acme/tenant.toml", format!("[sources.sap]\n{TECHNICAL}"));
    site.land("acme/sap/BKPF/1.json", r#"{"MANDT":1,"BUKRS":"N1","BELNR":55,"GJAHR":2031,"BKTXT":"Rent"}"#);
    site.land(
        "acme/sap/BSEG/1.csv",
        "MANDT,BUKRS,BELNR,GJAHR,BUZEI,SGTXT\n001,N1  ,0000000055,2031,001,old\n",
    );
    site.land("acme/sap/BSEG/2.csv", "BUKRS,BELNR,GJAHR,BUZEI,SGTXT\nN1,55,2031,1,new\n");
    site.land("acme/sap/EKPO/1.csv", "EBELN,EBELP,MATNR\n45,10,42\n")
        .land("acme/sap/MARA/1.csv", "MATNR\n000000000000000042\n");
    site.land("acme/sap/VBAP/1.csv", "VBELN,ARKTX\n1,a\n1,b\n").run().ends(0, &["VBAP has no current view"]);
    let lines =
        "select BKTXT, BUZEI, SGTXT from acme.sap.BKPF join acme.sap.BSEG using (BUKRS, BELNR, GJAHR)";
    assert_eq!(site.query(lines), ["'Rent' | '001' | 'new'"]);
    assert_eq!(site.query("select EBELP from acme.sap.EKPO join acme.sap.MARA using (MATNR)"), ["'00010'"]);
}

#[test]
fn a_missing_dictionary_is_named_with_what_to_export() {
    check([table("sap", "EKPO").file("EBELN\n1\n").fails(&[
        "DD03M",
        "TABNAME = EKPO",
        "DDLANGUAGE = E",
        "config/dictionary/",
    ])]);
}

#[test]
fn blanks_at_the_end_of_a_key_are_padding_in_an_erp_and_data_elsewhere() {
    let files = |case: Case| case.file("CONO,ITNO,ITDS\n1,A,old\n").file("CONO,ITNO,ITDS\n1,A   ,new  \n");
    check([
        files(table("m3", "MITMAS")).current("ITNO, ITDS", &["'A' | 'new  '"]),
        files(table("plain", "T")).settings("key = ['ITNO']").current("ITNO", &["'A'", "'A   '"]),
    ]);
    let site = Site::default();
    site.land("acme/m3/ZITEMS/1.csv", "ITNO,V\nA  ,old\n")
        .land("acme/m3/ZITEMS/2.csv", "ITNO,V\nA,new\n")
        .run()
        .ok();
    site.config("acme/tenant.toml", "[sources.m3]\nkey = ['ITNO']")
        .run()
        .ends(0, &["blanks at the end of ITNO", "rebuild"]);
}

#[test]
fn the_prefix_of_an_m3_export_goes_unless_a_setting_knows_it() {
    let prefixed = "MMCONO;MMITNO;MMITDS;deleted\n1;A;new;false\n";
    check([
        table("m3", "MITMAS")
            .file(r#"{"CONO":"1","ITNO":"A","ITDS":"old"}"#)
            .file(prefixed)
            .current("ITNO, ITDS", &["'A' | 'new'"]),
        table("m3", "MITMAS")
            .settings("key = ['MMITNO']\nexclude = ['MMITDS']")
            .file(prefixed)
            .names("MMCONO MMITNO deleted"),
        table("plain", "T").file(prefixed).names("MMCONO MMITNO MMITDS deleted"),
    ]);
}

#[test]
fn m3_files_with_a_short_first_word_are_tables_of_their_own() {
    let case = table("m3", "EXT_ITEMS")
        .named("EXT_ITEMS_2031.json", r#"{"A":1}"#)
        .named("EXT_ORDERS.json", r#"{"B":2}"#);
    check([case.rows(&["1"])]);
}

#[test]
fn a_built_in_key_never_makes_one_row_of_several() {
    let materials = || table("sap", "MARC").settings(TECHNICAL);
    let by_plant = "MATNR,WERKS,NOTE\nA,1,x\nA,2,y\n";
    let joined = "MATNR,WERKS,NOTE\nA,1,x\nA,1,y\n";
    check([
        materials()
            .file(by_plant)
            .file(r#"{"MATNR":"B","NOTE":"x"}{"MATNR":"B","NOTE":"y"}"#)
            .fails(&["WERKS"]),
        materials().named("MARC.csv", joined).current("count(*)", &["2"]),
        materials().named("MARC.csv", by_plant).named("MARC.txt", joined).fails(&[
            "key guard",
            "line 3",
            "MATNR",
        ]),
    ]);
}

#[test]
fn padding_and_exclusion_take_patterns() {
    let case = table("plain", "T").settings("pad = { '*_NO' = 3 }\nexclude = ['*_SSN']");
    check([case.file("PART_NO,OWN_SSN\n7,123\n").names("PART_NO").rows(&["'007'"])]);
}

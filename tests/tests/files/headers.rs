//! The choice of delimiter and header: the reading that explains every line, or a failure that names the setting.

use erpipe_tests::Site;

use crate::cases::{check, plain};

#[test]
fn another_delimiter_in_some_values_does_not_split_the_file() {
    let long: String = (1..59).map(|number| format!("P{number},plain\n")).collect();
    check([
        plain("part,site,note\nA,Oslo,fine\nB,Turku,worn; replace\n")
            .rows(&["'A' | 'Oslo' | 'fine'", "'B' | 'Turku' | 'worn; replace'"])
            .sets_aside(""),
        plain("Part no,Sites\nA,x;y;z\nB,u;v;w\n").rows(&["'A' | 'x;y;z'", "'B' | 'u;v;w'"]),
        plain("part|note\nA|\"up\tdown\"\n").rows(&["'A' | 'up\tdown'"]),
        plain(format!("part,note\n{long}P59,a; b\n")).gives("select count(*) from {T}", &["59"]),
    ]);
}

#[test]
fn what_reads_two_ways_fails_and_the_named_setting_decides() {
    let (delimiters, title) = ("a,b;c\n1,2;3\n", "Company name\nNorth,Ltd\nSouth,Ltd.\n");
    let groups = "Who,,,What\nno,name,site,sum\n7,Berg,Oslo,1.50\n";
    let labels = "MATNR;MENGE\nMaterial;Quantity\nK-1;5\nK-2;6\n";
    let quotes = "no\ttext\tqty\n1\t\"Long hose\t5\n2\tHose 1/2\"\t7\n";
    check([
        plain(delimiters).fails(&["delimiter"]),
        plain(delimiters).settings("delimiter = ';'").rows(&["'1,2' | '3'"]),
        plain(title).fails(&["line 1", "line 2", "header_line"]),
        plain(title).settings("header_line = 1").rows(&["'North,Ltd'", "'South,Ltd.'"]),
        plain(groups).fails(&["header_line"]),
        plain(groups).settings("header_line = 2").names("no name site sum").sets_aside("1 title"),
        plain(labels).fails(&["line 2", "second row of the header", "header_line = 2"]),
        plain(labels).settings("header_line = 2").rows(&["'K-1' | '5'", "'K-2' | '6'"]),
        plain(quotes).fails(&["line 2", "quotes = false"]),
        plain(quotes.replace('\t', ";")).fails(&["line 2", "quotes = false"]),
        plain(quotes)
            .settings("quotes = false")
            .rows(&["'1' | '\"Long hose' | '5'", "'2' | 'Hose 1/2\"' | '7'"]),
        plain(quotes).settings("quotes = true").gives("select no, qty from {T}", &["'1' | '7'"]),
        plain("no,address\n1,\"Main St 1\nUlm, Germany\"\n").rows(&[r"'1' | 'Main St 1\nUlm, Germany'"]),
    ]);
}

#[test]
fn a_file_without_a_header_fails_and_periods_are_headings() {
    let no_header = [
        "7,A-10,Hose,20310506\n7,A-20,Valve,20310507\n",
        "A-10;Hose\nA-20;Valve\n",
        "Hose,EUR\nValve,EUR\nPipe,EUR\n",
        "Parts list\n1,2,3\n4,5,6\n",
        "Hose,2031\nValve,2030\n",
    ];
    check(no_header.map(|file| plain(file).fails(&["header"])));
    check([
        plain("Site,2030,2031\nOslo,2000,7.5\nTurku,8,9\n").names("Site 2030 2031"),
        plain("Site;1;2;3\nOslo;9;8;7\n").names("Site 1 2 3"),
        plain("Site;2031-01-31;2031-02-28\nOslo;9;8\n").names("Site 2031-01-31 2031-02-28"),
        plain("part,qty\nA,n/a\nB,5\nC,6\n").gives("select count(*) from {T}", &["3"]),
    ]);
}

#[test]
fn rows_above_a_known_header_are_never_dropped() {
    for sorted in ["1,Hose\n2,Valve\nNO,PART\n", "a,Hose\nb,Valve\nNO,PART\nc,Pipe\n"] {
        let site = Site::default();
        site.land("acme/plain/T/1.csv", "NO,PART\n0,Gasket\n").run().ok();
        site.land("acme/plain/T/2.csv", sorted).run().ends(1, &["2.csv", "header"]);
        assert_eq!(site.query("select count(*) from acme.plain.T"), ["1"]);
    }
}

#[test]
fn what_earlier_files_taught_settles_a_doubt_also_in_a_rebuild() {
    let site = Site::default();
    site.land("acme/plain/T/1.csv", "Company name\nWest\n").run().ok();
    site.land("acme/plain/T/2.csv", "Company name\nEast AG\nNorth,Ltd\n").run().ok();
    site.erpipe(&["rebuild", "landing", "--table", "T"]).ok();
    assert_eq!(site.query("select #1 from acme.plain.T order by 1"), ["'East AG'", "'North,Ltd'", "'West'"]);
}

#[test]
fn a_space_after_every_delimiter_belongs_to_no_value() {
    check([
        plain("no, part, note\n1, Hose, \"red, long\"\n2, Valve,  x\n")
            .rows(&["'1' | 'Hose' | 'red, long'", "'2' | 'Valve' | ' x'"]),
        plain("no,part\n1, Hose\n").rows(&["'1' | ' Hose'"]),
    ]);
}

#[test]
fn joined_files_give_their_rows_once() {
    let page = |row: &str| format!("\u{feff}Spare parts;\n\nno;part\n{row}\n");
    check([
        plain(page("1;Hose") + &page("2;Valve"))
            .rows(&["'1' | 'Hose'", "'2' | 'Valve'"])
            .sets_aside("1 title, 2 page headings"),
        plain("\u{feff}part\nHose\n\u{feff}part\npart\n").rows(&["'Hose'", "'part'"]),
    ]);
}

#[test]
fn convert_and_reconcile_show_what_was_set_aside() {
    let site = Site::default();
    site.land("acme/plain/T/1.csv", "Spare parts\n\npart;site;qty\nHose;Oslo;2\nValve;Oslo;3\nTotal;;5\n")
        .run()
        .ok();
    for command in
        [&["convert", "landing/acme/plain/T/1.csv", "-o", "out.parquet"][..], &["reconcile", "landing"]]
    {
        let shown = site.erpipe(command).ok().stdout;
        assert!(shown.contains(": set aside 1 title, 1 total\n"), "{shown}");
    }
    let found: serde_json::Value =
        serde_json::from_str(&site.erpipe(&["reconcile", "landing", "--json"]).ok().stdout).unwrap();
    assert_eq!(found["loaded"][0]["set_aside"], serde_json::json!({"title": 1, "total": 1}));
}

#[test]
fn a_header_that_comes_again_is_never_a_row() {
    check([
        plain("part,qty\nA,1\nPART,QTY\nB,2\n").rows(&["'A' | '1'", "'B' | '2'"]),
        plain("part,qty\nA,1\nqty,part\n2,B\n").fails(&["line 3", "another order"]),
    ]);
}

#[test]
fn a_heading_that_its_values_begin_with_is_a_heading() {
    check([plain("id,Q\n1,Q1\n4,Q2\n").names("id Q").rows(&["'1' | 'Q1'", "'4' | 'Q2'"])]);
}

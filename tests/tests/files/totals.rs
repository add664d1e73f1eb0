//! Totals are set aside and checked. Rows that only look like them stay.

use serde_json::{Value, json};

use crate::cases::{Case, check, plain, written_by};

const LEDGER: &str = "account;doc;amount;currency\n4000;1;1.000,50;EUR\n4000;2;0,50-;EUR\n4100;3;7,00;USD\n";

fn ledger(more: &str) -> Case {
    plain(format!("{LEDGER}{more}"))
}

fn counts(case: Case, rows: usize, set_aside: &str) -> Case {
    case.gives("select count(*) from {T}", &[rows.to_string()]).sets_aside(set_aside)
}

#[test]
fn a_total_that_adds_up_is_set_aside() {
    let subtotals =
        "account;doc;amount\n4000;1;10\n4000;2;5\n4000 Total;;15\n4100;3;7\n4100 Total;;7\nGrand Total;;22\n";
    check([
        counts(ledger("Total;;1.007,00;\n"), 3, "1 total"),
        counts(ledger("Summe:;;1.000,00;EUR\nSumme:;;7,00;USD\n"), 3, "2 totals"),
        counts(ledger(";;1.007,00;\n"), 3, "1 total"),
        counts(plain("site,sum\nOslo,1\nTurku,2\nTotal,3\n"), 2, "1 total"),
        counts(plain("site,doc,sum\nTotal,,3\nOslo,a,1\nTurku,b,2\n"), 2, "1 total"),
        counts(plain("site,doc,sum\nOslo,a,5\nTurku,b,-5\nTotal,,0\n"), 2, "1 total"),
        counts(plain("doc,text,sum\n1,a,10.00\nSubtotal,,10.00\nTotal,,10.00\n"), 1, "2 totals"),
        counts(plain("doc,text,sum\nA,a,$1.50\nB,b,$2.00\nTotal,-,$3.50\n"), 2, "1 total"),
        counts(plain("doc,text,sum\nA,a,1.5\nB,b,2\n,,3.5\nC,c,1\nD,d,2\n,,3\n"), 4, "2 totals"),
        counts(plain("doc,text,qty,price\nA,a,1,5\nB,b,3,9\nTotal,,4,8\n"), 2, "1 total"),
        counts(
            plain("area,firm,sum\nN,A,1\nN,B,2\nN,Result,3\nS,C,5\nS,Result,5\nOverall Result,,8\n"),
            3,
            "3 totals",
        ),
        counts(
            plain("area,firm,doc,sum,unit\nN,A,x,2.5,KG\nN,A Total,,2.5,KG\nN Total,,,2.5,KG\n"),
            1,
            "2 totals",
        ),
        counts(plain("item,sum,unit\nA,1,KG\nB,2,KG\nC,4,KG\nTotal,7,KG\n"), 3, "1 total"),
        counts(ledger(";;1.007,00;\n\nPrinted on Monday;;;\n"), 3, "1 total, 1 remark"),
        counts(
            plain("day,text,debit,balance\nMo,a,5,95\nTu,b,5,90\nWe,c,-3,93\nTotal,,7,93\n"),
            3,
            "1 total",
        ),
        counts(plain(subtotals), 3, "3 totals").gives("select max(_row) from {T}_CHANGES", &["3"]),
    ]);
}

#[test]
fn the_totals_of_pivot_tables_and_of_other_functions_are_set_aside() {
    let pivot =
        |total: &str| plain(format!("area,sales,margin\nEU,100,40.0\nUS,200,50.0\nAP,100,30.0\n{total}\n"));
    let by_firm = |word: &str, [first, second, all]: [&str; 3]| {
        plain(format!(
            "firm,doc,sum\nA,x,10\nA,y,20\nA {word},,{first}\nB,z,6\nB {word},,{second}\nGrand {word},,{all}\n"
        ))
    };
    check([
        counts(pivot("Grand Total,400,42.5"), 3, "1 total"),
        counts(pivot("Итого,400,42.5"), 3, "1 total"),
        pivot("Grand Total,401,42.5").fails(&["line 5"]),
        pivot("Total,45,42.5").fails(&["line 5"]),
        counts(by_firm("Count", ["2", "1", "3"]), 3, "3 totals"),
        counts(by_firm("Average", ["15.0", "6.0", "12.0"]), 3, "3 totals"),
    ]);
}

#[test]
fn what_cannot_be_told_from_a_total_or_follows_it_fails() {
    check([
        plain("item,qty\nA,1\nB,2\nTotal,3\n\nsite,bins\nW1,10\n").fails(&["line 4", "another table"]),
        plain("task,who,time\nA,x,1h 30m\nB,y,3h\nTotal,,4h 30m\n").fails(&["line 4", "totals"]),
        plain("doc,text,sum\n1,Invoice,100.00\n2,Invoice,50.00\n,Payment,150.00\n").fails(&["total or data"]),
        ledger("5 rows selected;;;\n").fails(&["has 3 rows", "5 rows selected"]),
        ledger("Exported data exceeded the allowed volume.;;;\n").fails(&["line 5", "there are more"]),
    ]);
}

#[test]
fn durations_add_up_like_amounts() {
    let hours =
        |total: &str| plain(format!("who,task,time\nA,x,7:30\nB,y,8:15\nC,z,12:00:30\nTotal,,{total}\n"));
    check([counts(hours("27:45:30"), 3, "1 total"), hours("29:00").fails(&["column time", "99930 seconds"])]);
}

#[test]
fn a_footer_is_set_aside_below_a_total_or_where_it_speaks_of_the_report() {
    check([
        counts(
            ledger("Total;;1.007,00;\nAverage;;335,67;\nApproved by the board;;;\n"),
            3,
            "1 total, 2 remarks",
        ),
        counts(ledger("3 rows selected;;;\nPrinted on 2026-03-01;;;\n"), 3, "2 remarks"),
        counts(ledger("Printed 31.01.2026;;Page 1;\nApplied filters: none;;;\n"), 3, "2 remarks"),
        counts(plain("firm,town\nAcme Ltd,Oslo\nPage Industries,\n"), 2, ""),
        counts(plain("note,town\nNo town,\nAcme Ltd,Oslo\nPrinted on silk,\n"), 3, ""),
        counts(plain("grade,note,share\nGood,a,5\nAverage,,3\n"), 2, ""),
    ]);
}

#[test]
fn a_last_row_with_a_code_of_its_own_is_not_taken_for_a_total_by_chance() {
    check([plain("flag,item,qty\nX,A,5\nX,B,5\n,C,10\n").fails(&["line 4", "may be a total or data"])]);
}

#[test]
fn a_total_that_does_not_add_up_fails_until_a_setting_says_what_it_is() {
    let short = || ledger("Total;;2.007,00;\n");
    check([
        short().fails(&["line 5", "column amount", "2.007,00", "1007", "totals"]),
        counts(short().settings("totals = 'drop'"), 3, "1 total"),
        counts(short().settings("totals = 'keep'"), 4, ""),
        plain("doc,text,debit,credit\n1,a,5,1\n2,b,5,1\nTotal,,10,9\n").fails(&["column credit"]),
        ledger("Total;;1.500,00;EUR\nTotal;;7,00;USD\n").fails(&["line 5"]),
        ledger("Total;;2.007,00;\nPrinted on Monday;;;\n").fails(&["line 5"]),
        plain("doc,text,qty,sum\nA,a,1,500\nB,b,2,-200\nTotal,,3,420\n").fails(&["column sum"]),
        plain("doc,text,sum\nTotal,,35.50\n").fails(&["no rows"]),
        plain("firm,city,days\nShell,Ulm,30\nEni,Ulm,30\nTotal Energies,,60\n").fails(&["total or data"]),
        plain("site,doc,sum\nA,a,1.5\nA,b,2\nA Total,,3.5\nC,c,1\nB Total,,4\nTotal,,8.5\n")
            .fails(&["line 6"]),
        plain("item,sum\nA,1\nB,2\nC,4\nTotal,9\n").fails(&["line 5"]),
        plain("site,doc,sum\nOslo,a,9\nOslo,b,-4\nTotal,,3\n").fails(&["column sum"]),
        plain("site,doc,sum\nOslo,a,1\nOslo,b,2\nOslo,,3\nUlm,c,4\nUlm,,4\n,,7\n").fails(&["line 7"]),
    ]);
}

#[test]
fn a_row_that_only_looks_like_a_total_is_data() {
    check([
        counts(ledger("Total;4;1.007,00;EUR\n"), 4, ""),
        counts(ledger("Total SA;;3,00;EUR\n4200;5;1,00;EUR\n"), 5, ""),
        counts(ledger("Total SA;;3,00;EUR\n4200;5;1,00;EUR\nTotal;;1.011,00;\n"), 5, "1 total"),
        counts(ledger(";4;3,00;EUR\n"), 4, ""),
        counts(plain("year,sex,people\n2030,F,5\n2030,M,6\n2030,Total,11\n"), 3, ""),
        counts(
            plain("doc,account,text,debit,credit\n1,40,Rent,1.50,\n1,41,Fee,2.00,\n1,10,Total paid,,3.50\n"),
            3,
            "",
        ),
        counts(plain("vendor,name,city,days\n1,Shell,Ulm,30\n2,Eni,Ulm,30\n3,Total,,60\n"), 3, ""),
        counts(plain("user,plant,step\nA,W1,001\nB,W2,002\n*,,003\n"), 3, ""),
        counts(plain("held,item,text,qty\nX,A-1,Bolt,2\nX,B-2,Nut,3\nX,C-3,Pin,5\n,D-4,Washer,10\n"), 4, ""),
        counts(plain("firm,sum\nShell,1\nTotal,7\nEni,2\n"), 3, ""),
        counts(plain("kind,doc,qty\nSale,1,4\nSale,2,1\nCycle Count,,2\n"), 3, ""),
        counts(
            plain(
                "-------------\n|FIELD|VALUE|\n-------------\n|ACTVT|03   |\n|*    |02   |\n-------------\n",
            ),
            2,
            "",
        ),
    ]);
}

#[test]
fn stars_mark_the_totals_of_lists_on_every_level() {
    let rows = [
        ("", "A|x|1| 1,00"),
        ("", "A|x|2| 2,00"),
        ("*", "A|x| | 3,00"),
        ("", "A|y|3| 4,00"),
        ("*", "A|y| | 4,00"),
        ("**", "A| | | 7,00"),
        ("", "B|x|4| 8,00"),
        ("*", "B|x| | 8,00"),
        ("", "B|y|5|1,00-"),
        ("*", "B|y| |1,00-"),
        ("**", "B| | | 7,00"),
        ("***", " | | |14,00"),
    ];
    let rule = "-".repeat(17);
    let framed = |rows: &[(&str, &str)]| {
        let lines: String = rows.iter().map(|(stars, cells)| format!("|{stars:<3}|{cells}|\n")).collect();
        format!("{rule}\n|   |S|G|D|  SUM|\n{rule}\n{lines}{rule}\n")
    };
    let tabbed: String =
        rows.iter().map(|(stars, cells)| format!("{stars}\t{}\r\n", cells.replace('|', "\t"))).collect();
    check([
        counts(plain(framed(&rows)), 5, "7 totals"),
        counts(plain(format!("\tS\tG\tD\tSUM\r\n\r\n{tabbed}")), 5, "7 totals"),
        plain(framed(&rows[1..])).fails(&["line 5", "3,00"]),
    ]);
}

#[test]
fn fills_and_formulas_mark_the_totals_of_sheets() {
    let filled = |fill: u8, cells: Value| json!({"fill": fill, "cells": cells});
    let header = json!(["part", "batch", "qty", "unit"]);
    let [first, second, third] =
        [json!(["A", "a", 0.1, "KG"]), json!(["A", "b", 0.2, "KG"]), json!(["B", "c", 4, "EA"])];
    let by_unit =
        [filled(13, json!([null, null, 4, "EA"])), filled(13, json!([null, null, 0.1 + 0.2, "KG"]))];
    let sheets = [
        json!([
            header,
            first,
            second,
            filled(43, json!(["A", null, 0.3, "KG"])),
            third,
            filled(43, json!(["B", null, 4, "EA"])),
            by_unit[0],
            by_unit[1]
        ]),
        json!([header, first, filled(13, second.clone()), third]),
        json!([header, first, third, by_unit[0], by_unit[1]]),
        json!([header, filled(43, json!(["A", null, 0.3, "KG"])), by_unit[1]]),
        json!([header, first, second, ["Total", null, 0.3, null], header]),
    ];
    let files = written_by("write_workbooks.py", &sheets.map(|rows| json!({"S": rows})));
    check([
        counts(plain(&files[0]), 3, "4 totals").types("VARCHAR VARCHAR DECIMAL(18,1) VARCHAR"),
        counts(plain(&files[1]), 3, ""),
        plain(&files[2]).fails(&["row 5", "column qty"]),
        plain(&files[3]).fails(&["no rows"]),
        counts(plain(&files[4]), 2, "1 page heading, 1 total"),
    ]);
}

#[test]
fn the_total_of_a_large_file_is_checked_across_its_blocks() {
    let rows: String = (1..=120_000).map(|number| format!("D{number},x,{number}.25\n")).collect();
    let total = 120_000_u64 * 120_001 / 2 + 30_000;
    check([
        counts(plain(format!("doc,text,sum\n{rows}Total,,{total}.00\n")), 120_000, "1 total"),
        plain(format!("doc,text,sum\n{rows}Total,,{total}.01\n")).fails(&["line 120002"]),
    ]);
}

//! Zip archives.

use crate::cases::{check, plain, zipped};

#[test]
fn members_that_share_their_columns_are_one_file_in_the_order_of_their_names() {
    let members = [
        ("x/2.csv", "part,no\nValve,2\n"),
        ("x/1.csv", "Parts\n\nno,part\n1,Hose\n"),
        ("x/0.csv", ""),
        ("x/_SUCCESS", ""),
        ("__MACOSX/x/._1.csv", "\0"),
    ];
    check([
        plain(zipped(&members)).rows(&["'1' | 'Hose'", "'2' | 'Valve'"]).sets_aside("1 title"),
        plain(zipped(&members))
            .settings("partition.count = 2")
            .gives("select sum(_row) from {T}_CHANGES", &["3"]),
        plain(zipped(&[("a.json", r#"{"A":1,"B":2}"#), ("b.json", r#"[{"A":3}]"#)]))
            .rows(&["1 | 2", "3 | NULL"]),
    ]);
}

#[test]
fn of_different_tables_the_named_one_loads() {
    let two = |name: &str| zipped(&[("sites.csv", "site\nOslo\n"), (name, "part\nHose\n")]);
    check([
        plain(two("parts.csv")).fails(&["parts.csv", "sites.csv", "rows_from"]),
        plain(two("parts.csv")).settings("rows_from = 'Parts'").rows(&["'Hose'"]).sets_aside("1 other table"),
        plain(zipped(&[("t.csv", "a\nx\n"), ("t_part2.csv", "a,b\ny,z\n")])).fails(&["t_part2.csv"]),
        plain(two("out/t.csv")).rows(&["'Hose'"]).sets_aside("1 other table"),
    ]);
}

#[test]
fn a_fault_names_its_member_and_the_line_there() {
    let two = |second: &str| {
        plain(zipped(&[("1.csv", "N,V\n1,a\n2,b\n"), ("2.csv", second)])).settings("types.N = 'integer'")
    };
    check([
        two("N,V\nmany,c\n").fails(&["line 2", "member 2.csv", "many"]),
        two("N,V\n3,c\n4\n").fails(&["line 3", "member 2.csv"]),
    ]);
}

#[test]
fn an_archive_that_is_damaged_or_past_a_limit_fails() {
    let whole = zipped(&[("1.csv", "N\n".to_owned() + &"12345\n".repeat(1000))]);
    let changed = |at: usize, bytes: &[u8]| [&whole[..at], bytes, &whole[at + bytes.len()..]].concat();
    let size_in_directory = whole.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap() + 24;
    let names: Vec<_> = (0..10_001).map(|number| number.to_string()).collect();
    check([
        plain(&whole[..whole.len() - 10]).fails(&["zip"]),
        plain(changed(45, b"\xFF\x00")).fails(&["damaged"]),
        plain(changed(size_in_directory, &10_u32.to_le_bytes())).fails(&["damaged"]),
        plain(changed(size_in_directory, &4_000_000_000_u32.to_le_bytes())).fails(&["limit"]),
        plain(zipped(&[("inner.zip", &whole)])).fails(&["inside the archive"]),
        plain(zipped(&[("folder/.DS_Store", "")])).fails(&["no file"]),
        plain(zipped(&names.iter().map(|name| (name.as_str(), "")).collect::<Vec<_>>()))
            .fails(&["limit of 10000"]),
    ]);
}

#[test]
fn no_member_is_lost_or_read_by_another_ones_notation() {
    let mut twice = zipped(&[("first.csv", "no\n1\n"), ("other.csv", "no\n2\n")]);
    while let Some(at) = twice.windows(5).position(|name| name == b"other") {
        twice[at..at + 5].copy_from_slice(b"first");
    }
    let in_a_row = [zipped(&[("1.csv", "no\n1\n")]), zipped(&[("2.csv", "no\n2\n")])].concat();
    check([
        plain(zipped(&[("T.csv", "no\n1\n"), ("T_2.csv", "no,more\n2,x\n")])).fails(&["T_2.csv"]),
        plain(twice).fails(&["one name"]),
        plain(in_a_row).fails(&["more than it lists"]),
        plain(zipped(&[("1.csv", "no;sum\n1;1,5\n"), ("2.csv", "no,sum\n2,1.500\n")]))
            .fails(&["1.csv and 2.csv"]),
    ]);
}

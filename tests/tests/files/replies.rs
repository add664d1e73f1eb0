//! The replies of OData, M3 and SAP give their business rows, and their errors fail in the service's words.

use crate::cases::{check, plain, table};

const ROWS: &[&str] = &["'A' | 'Hose'", "'B' | 'Valve'"];

fn feed(entries: &str) -> String {
    format!(
        r#"<feed xmlns="http://www.w3.org/2005/Atom" xmlns:m="urn:m" xmlns:d="urn:d"><title>Parts</title>{entries}</feed>"#
    )
}

fn entry(links: &str, properties: &str) -> String {
    format!(
        r#"<entry><id>e</id>{links}<content type="application/xml"><m:properties>{properties}</m:properties></content></entry>"#
    )
}

#[test]
fn every_form_of_reply_gives_the_same_rows() {
    let pairs = |code: &str, text: &str| {
        format!(
            r#"{{"RowIndex":0,"NameValue":[{{"Name":"ITNO","Value":"{code}   "}},{{"Name":"ITDS","Value":"{text}"}}]}}"#
        )
    };
    let xml_pairs = |code: &str, text: &str| {
        format!(
            "<MIRecord><NameValue><Name>ITNO</Name><Value>{code} </Value></NameValue><NameValue><Name>ITDS</Name><Value>{text}</Value></NameValue></MIRecord>"
        )
    };
    let (a, b) = (r#"{"ITNO":"A","ITDS":"Hose"}"#, r#"{"ITNO":"B","ITDS":"Valve"}"#);
    let fields = r#"[{"FIELDNAME":"ITNO","OFFSET":"000000","LENGTH":"000002"},{"FIELDNAME":"ITDS","OFFSET":3,"LENGTH":9}]"#;
    let xml_field = |name: &str, offset: u8| {
        format!("<item><FIELDNAME>{name}</FIELDNAME><OFFSET>{offset}</OFFSET><LENGTH>5</LENGTH></item>")
    };
    let atom = |code: &str, text: &str| {
        entry(
            r#"<link href="x"/><link href="y"/>"#,
            &format!(r#"<d:ITNO m:type="Edm.String">{code}</d:ITNO><d:ITDS>{text}</d:ITDS>"#),
        )
    };
    let files = [
        format!(
            r#"{{"Program":"MMS200MI","Metadata":{{"Field":[{{"@name":"ITNO"}}]}},"MIRecord":[{},{}]}}"#,
            pairs("A", "Hose"),
            pairs("B", "Valve")
        ),
        format!(
            "<miResult><Program>MMS200MI</Program>{}{}</miResult>",
            xml_pairs("A", "Hose"),
            xml_pairs("B", "Valve")
        ),
        format!(
            r#"{{"results":[{{"transaction":"Get","records":[{a}]}},{{"records":[]}},{{"records":[{b}],"transaction":"Get"}}],"wasTerminated":false}}"#
        ),
        format!(r#"{{"DATA":[{{"WA":"A |Hose"}},{{"WA":"B |Valve  "}}],"FIELDS":{fields}}}"#),
        format!(
            r#"{{"FIELDS":{fields},"DATA":[{{"WA":"A |Hose"}}]}} {{"FIELDS":{fields},"DATA":[{{"WA":"B |Valve"}}]}}"#
        ),
        format!(
            "<n:RFC_READ_TABLE.Response xmlns:n='urn:n'><DATA><item><WA>A    Hose</WA></item><item><WA>B    Valve</WA></item></DATA><FIELDS>{}{}</FIELDS></n:RFC_READ_TABLE.Response>",
            xml_field("ITNO", 0),
            xml_field("ITDS", 5)
        ),
        format!(r#"{{"PARTS":[{a},{b}],"RETURN":[{{"TYPE":"S","MESSAGE":"Done"}}]}}"#),
        format!(r#"{{"count":2,"data":[{a},{b}],"has_more":false}}"#),
        feed(&(atom("A", "Hose") + &atom("B", "Valve"))),
    ];
    check(files.map(|file| plain(file).names("ITNO ITDS").rows(ROWS)));
}

#[test]
fn a_reply_without_rows_loads_none() {
    let files = [
        (r#"{"Program":"MMS200MI","Transaction":"Lst","Metadata":null}"#.to_owned(), "3 envelope values"),
        (
            r#"{"results":[{"transaction":"Lst","records":[]}],"wasTerminated":false}"#.to_owned(),
            "2 envelope values",
        ),
        (r#"{"DATA":[],"FIELDS":[{"FIELDNAME":"A","OFFSET":0,"LENGTH":1}]}"#.to_owned(), "3 envelope values"),
        (feed(""), "1 envelope value"),
    ];
    check(files.map(|(file, set_aside)| plain(file).sets_aside(set_aside)));
}

#[test]
fn an_atom_entry_keeps_its_nulls_and_what_is_expanded_into_it() {
    let lines = format!(
        r#"<link title="Lines"><m:inline><feed>{}</feed></m:inline></link>"#,
        entry("", "<d:Qty>5</d:Qty>")
    );
    let case = plain(feed(&entry(&lines, r#"<d:No>1</d:No><d:Note m:null="true"/>"#)));
    check([case.gives("select No, Note, Lines like '%\"Qty\":\"5\"%' from {T}", &["'1' | NULL | True"])]);
}

#[test]
fn a_line_that_does_not_fit_its_offsets_fails() {
    let reply = |line: &str| {
        format!(
            r#"{{"DATA":[{{"WA":"{line}"}}],"FIELDS":[{{"FIELDNAME":"A","OFFSET":0,"LENGTH":2}},{{"FIELDNAME":"B","OFFSET":3,"LENGTH":2}}]}}"#
        )
    };
    check([
        plain(reply("a|;b|")).rows(&["'a|' | 'b|'"]),
        plain(reply("a;bb")).fails(&["offsets"]),
        plain(reply("aa;bb;cc")).fails(&["offsets"]),
        plain(r#"{"DATA":[{"WA":"a"}]}"#).fails(&["FIELDS"]),
    ]);
}

#[test]
fn an_error_reply_fails_in_the_words_of_the_service() {
    let files = [
        r#"{"@type":"ServerReturnedNOK","@code":"WIT0103","Message":"Out of order   "}"#,
        r#"{"results":[{"transaction":"Get","records":[{"A":"1"}]},{"errorMessage":"Out of order","records":[]}],"wasTerminated":false}"#,
        r#"<ErrorMessage type="ServerReturnedNOK"><Message>Out of order</Message></ErrorMessage>"#,
        r#"{"error":{"code":"X/1","message":{"lang":"en","value":"Out of order"}}}"#,
        r#"{"error":"invalid_token","error_description":"Out of order"}"#,
        r#"<error xmlns="urn:m"><code>1</code><message xml:lang="en">Out of order</message></error>"#,
        r#"<s:Envelope xmlns:s="urn:s"><s:Body><s:Fault><faultstring>Out of order</faultstring></s:Fault></s:Body></s:Envelope>"#,
        r#"<s:Envelope xmlns:s="urn:s"><s:Body><s:Fault><s:Reason><s:Text>Out of order</s:Text></s:Reason></s:Fault></s:Body></s:Envelope>"#,
        "<Z_READ><RETURN><TYPE>E</TYPE><MESSAGE>Out of order</MESSAGE></RETURN><T><item><A>1</A></item></T></Z_READ>",
        "<Z_READ><T><item><A>1</A></item></T><RETURN><item><TYPE>S</TYPE><MESSAGE/></item><item><TYPE>A</TYPE><MESSAGE>Out of order</MESSAGE></item></RETURN></Z_READ>",
        "<Z_READ.Exception><Name>NOT_FOUND</Name><Text>Out of order</Text></Z_READ.Exception>",
        r#"{"T":[{"A":1}],"RETURN":{"TYPE":"E","MESSAGE":"Out of order"}}"#,
    ];
    check(files.map(|file| plain(file).fails(&["error reply", "Out of order"])));
    check(
        files.map(|file| table("sap", "ZT").settings("rows_from = 'T'").file(file).fails(&["Out of order"])),
    );
}

#[test]
fn rows_from_is_a_dotted_path_that_must_lead_somewhere() {
    let json = r#"{"id":"r1","body":{"pages":[{"parts":[{"no":"A"}]},{"parts":{"no":"B"}},{"parts":null}],"end":1}}"#;
    let xml = "<reply><id>r1</id><body><part><no>A</no></part><part><no>B</no></part></body></reply>";
    let from = |file: &str, path: &str| plain(file).settings(&format!("rows_from = '{path}'"));
    check([
        from(json, "body.pages.parts").rows(&["'A'", "'B'"]).sets_aside("2 envelope values"),
        from(xml, "body.part").rows(&["'A'", "'B'"]).sets_aside("1 envelope value"),
        from(xml, "reply.body").rows(&["'A'", "'B'"]),
        from(json, "body.page").fails(&["no body.page", "body.pages.parts.no", "rows_from"]),
        from(xml, "body.parts").fails(&["no body.parts", "rows_from"]),
        from("no\nA\n", "Sheet2").says(&["rows_from does not apply"]).rows(&["'A'"]),
        plain(r#"{"no":7,"items":[{"qty":1}]}"#).names("no items"),
    ]);
}

#[test]
fn a_reply_larger_than_any_record_is_read_as_a_stream() {
    let records = vec![format!(r#"{{"ITDS":"{}"}}"#, "x".repeat(200)); 45_000].join(",");
    let file = format!(
        r#"{{"results":[{{"transaction":"Lst","records":[{records}]}},{{"records":[{records}]}}],"wasTerminated":false}}"#
    );
    check([plain(file).gives("select count(*) from {T}", &["90000"]).sets_aside("2 envelope values")]);
}

#[test]
fn a_reply_that_is_not_all_rows_fails() {
    check([
        plain(r#"{"message":"Forbidden"}"#).fails(&["error reply", "Forbidden"]),
        plain(r#"{"errors":[{"message":"No such field"}]}"#).fails(&["No such field"]),
        plain(r#"{"fault":{"faultstring":"Quota used up"}}"#).fails(&["Quota used up"]),
        plain(r#"{"title":"Denied","status":403,"detail":"No role"}"#).fails(&["No role"]),
        plain(r#"{"success":false,"message":"Timed out","data":[{"no":1}]}"#).fails(&["Timed out"]),
        plain(r#"{"d":{"results":[{"no":1}],"__deleted":[{"no":2}]}}"#).fails(&["rows_from"]),
        plain(r#"{"status":"error","message":"Token expired"}"#).fails(&["Token expired"]),
        plain(r#"{"@odata.context":"m","value":[{"id":"Parts(2)","reason":"deleted"}]}"#).fails(&["removal"]),
        plain(
            r#"{"Program":"P","Transaction":"T","MIRecord":[{"NameValue":[{"Name":"REPL","Value":"1;2"}]}]}"#,
        )
        .fails(&["EXPORTMI"]),
    ]);
}

#[test]
fn the_only_list_of_a_wrapper_is_the_rows_whatever_its_name() {
    check([
        plain(r#"{"customers":[{"no":1},{"no":2}],"count":2}"#).rows(&["1", "2"]),
        plain(r#"{"success":true,"data":{"items":[{"no":1}],"total":1}}"#).rows(&["1"]),
        plain(r#"{"no":1,"lines":[{"qty":2}]}"#).names("no lines"),
    ]);
}

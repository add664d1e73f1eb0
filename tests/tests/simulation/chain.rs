//! The chain of functions and the one-pass command give the same lake.

use std::collections::BTreeMap;
use std::sync::Arc;

use erpipe_model::Scope;
use erpipe_pipeline::operate::{self, Selection};
use erpipe_pipeline::steps::{FileReport, Outcome};
use erpipe_pipeline::{Function, Lake, NoWarehouse, Notice, Pipeline, flow};
use erpipe_store::{Memory, Store};
use fastrand::Rng;

use crate::parts;

const KEY: &str = "acme/plain/T/1.json";
const COLUMNS: [(&str, &[&str]); 7] = [
    ("CODE", &["\"A\"", "\"a\"", "\"\"", "\"../x\"", "\"=1+1\"", "null"]),
    ("DAY", &["20251231", "20260101", "0", "null"]),
    ("SPELLED", &["\"12/25/2019\"", "\"01/02/2020\"", "\"\"", "\"12/25/2019\""]),
    ("AMOUNT", &["5", "5.0", "-0.125", "12345678901234567890.5", "null"]),
    ("RATIO", &["1e300", "0.1", "null"]),
    ("FLAG", &["true", "false", "null"]),
    ("AT", &["\"2026-01-01T10:00:00.5+02:00\"", "\"2026-06-01 00:00\"", "null"]),
];
const CHOICES: [&[&str]; 5] = [
    &[
        "",
        "partition.by = ['CODE']",
        "partition.by = ['year(DAY)', 'month(SPELLED)']",
        "partition.by = ['AMOUNT', 'FLAG', 'RATIO']",
        "partition.by = ['AT', 'DAY', 'ABSENT']",
        "partition.range = { column = 'AMOUNT', bounds = [0, 5] }",
        "partition.range = { column = 'SPELLED', bounds = [2020-01-01] }",
        "partition.count = 3",
    ],
    &["", "rename = { CODE = 'code_name', DAY = 'AMOUNT', AMOUNT = 'DAY' }"],
    &[
        "",
        "types = { DAY = 'date', AT = 'timestamp_tz' }",
        "types = { AMOUNT = 'decimal(9,2)', AT = 'timestamp', SPELLED = 'date' }",
    ],
    &["", "bad_values = 'rescue'"],
    &["", "export.csv = 't'"],
];

fn pipeline(landing: &Memory, settings: &str) -> (Pipeline, Memory) {
    let lake = Memory::default();
    lake.put("config/acme/tenant.toml", settings.as_bytes()).unwrap();
    (
        Pipeline {
            landing: Arc::new(landing.clone()),
            lake: Lake::new(Arc::new(lake.clone())),
            warehouse: Arc::new(NoWarehouse),
        },
        lake,
    )
}

/// Each part's column names and rows, and each export's text, by key.
fn contents(lake: &Memory) -> BTreeMap<String, String> {
    let content = |key: &str| match lake.get(key).unwrap() {
        part if key.starts_with("ready/") => {
            format!("{:?} {:?}", parts::column_names(part.clone()), parts::rows_of(part))
        }
        export => String::from_utf8(export.to_vec()).unwrap(),
    };
    ["ready/", "exports/"]
        .iter()
        .flat_map(|prefix| lake.list(prefix).unwrap())
        .map(|key| (key.clone(), content(&key)))
        .collect()
}

fn failure(reports: &[FileReport]) -> Option<&Outcome> {
    reports.iter().map(|report| &report.outcome).find(|outcome| matches!(outcome, Outcome::Failed(_)))
}

#[test]
fn the_functions_and_the_command_give_the_same_rows() {
    let (mut random, mut loaded) = (Rng::with_seed(8), 0);
    for _ in 0..600 {
        let settings = format!(
            "[sources.plain]\n{}",
            CHOICES.map(|choices| choices[random.usize(..choices.len())]).join("\n")
        );
        let mut record = || {
            format!(
                "{{{}}}\n",
                COLUMNS
                    .map(|(name, values)| format!("\"{name}\":{}", values[random.usize(..values.len())]))
                    .join(",")
            )
        };
        let (json, landing) = ((0..9).map(|_| record()).collect::<String>(), Memory::default());
        landing.put(KEY, json.as_bytes()).unwrap();

        let (command, by_command) = pipeline(&landing, &settings);
        let run = operate::run(&command, &Scope::default(), Selection::Due, &()).unwrap();
        assert_eq!(run.errors, []);
        let (functions, by_functions) = pipeline(&landing, &settings);
        let converted =
            flow::on_landed(&functions, &Notice { key: KEY.to_owned(), version: None }, None).unwrap();
        for function in Function::ALL {
            by_functions
                .list(&function.jobs())
                .unwrap()
                .iter()
                .for_each(|job| drop(flow::on_job(&functions, function, job, None).unwrap()));
        }

        assert_eq!(failure(&converted).is_some(), failure(&run.reports).is_some(), "{settings}\n{json}");
        assert_eq!(contents(&by_functions), contents(&by_command), "{settings}\n{json}");
        assert_eq!([by_functions.list("work/").unwrap(), by_functions.list("jobs/").unwrap()], [[""; 0]; 2]);
        loaded += usize::from(failure(&converted).is_none());
    }
    assert!((400..600).contains(&loaded), "{loaded}");
}

//! A rebuild by the functions gives the schema that a rebuild on one machine gives.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use erpipe_model::{Schema, Scope, TableId, keys};
use erpipe_pipeline::operate::{self, Converters, Observer, RebuildOptions, Selection};
use erpipe_pipeline::{Function, Lake, NoWarehouse, Pipeline, flow};
use erpipe_store::{Memory, Store};
use fastrand::Rng;

use crate::parts;

/// The first that a column has decides its type, under which the others load or fail.
const VALUES: [&str; 6] = ["7", "1.25", "\"8\"", "\"x\"", "true", "null"];

/// Does the waiting jobs in any order.
struct Functions {
    pipeline: Pipeline,
    random: Mutex<Rng>,
    most_at_once: Mutex<usize>,
}

impl Observer for Functions {
    fn pause(&self, _: Duration) {
        for function in Function::ALL {
            let mut jobs = self.pipeline.lake.store.list(&function.jobs()).unwrap();
            self.random.lock().unwrap().shuffle(&mut jobs);
            let mut most = self.most_at_once.lock().unwrap();
            *most = jobs.len().max(*most);
            for job in jobs {
                flow::on_job(&self.pipeline, function, &job, None).unwrap();
            }
        }
    }
}

#[derive(Debug, PartialEq)]
struct Built {
    schema: Arc<Schema>,
    rows: Vec<parts::Row>,
    obstacles: Vec<String>,
}

/// With the most jobs that were waiting at once.
fn rebuilt(seed: u64, converters: Converters) -> (Built, usize) {
    let mut random = Rng::with_seed(seed);
    let landing = Memory::default();
    for file in 0..30 {
        let column = ["A", "B", "C", "D"][random.usize(..4)];
        let json = format!(r#"{{"ID":{file},"N":1,"{column}":{}}}"#, VALUES[random.usize(..VALUES.len())]);
        landing.put(&format!("acme/plain/T/{file:02}.json"), json.as_bytes()).unwrap();
    }
    let lake = Memory::default();
    let open = || Pipeline {
        landing: Arc::new(landing.clone()),
        lake: Lake::new(Arc::new(lake.clone())),
        warehouse: Arc::new(NoWarehouse),
    };
    lake.put("config/acme/tenant.toml", b"[sources.plain]\ntypes = { A = 'text', B = 'text' }").unwrap();
    operate::run(&open(), &Scope::default(), Selection::Due, &()).unwrap();

    lake.put("config/acme/tenant.toml", b"[sources.plain]\nrename.A = 'first'").unwrap();
    let functions = Functions { pipeline: open(), random: Mutex::new(random), most_at_once: Mutex::new(0) };
    let table = TableId::new("acme", "plain", "T");
    let options = RebuildOptions { converters, ..RebuildOptions::default() };
    let rebuilt = operate::rebuild(&open(), &table, options, &functions).unwrap();
    let obstacles = rebuilt.obstacles.iter().map(ToString::to_string).collect();
    let rows = parts::rows(&lake, &keys::ready(&table, rebuilt.generation));
    (Built { schema: rebuilt.after, rows, obstacles }, functions.most_at_once.into_inner().unwrap())
}

#[test]
fn the_functions_pin_the_types_that_one_machine_would() {
    for seed in 0..60 {
        let (local, _) = rebuilt(seed, Converters::Local);
        let (by_functions, most_at_once) = rebuilt(seed, Converters::Functions);
        assert_eq!(by_functions, local, "seed {seed}");
        assert!(most_at_once > 1, "seed {seed}");
    }
}

//! From `tenant.toml` to the sources that are pulled.

use erpipe_infor::PulledSource;
use erpipe_model::settings::{Layer, Tenant};

fn source(setting: &str) -> Result<PulledSource, String> {
    let text = format!("[sources.m3]\nionapi = {{ secret = 's', tables = ['MITMAS'], {setting} }}");
    let layer = Layer::parse("acme/tenant.toml", text.as_bytes(), false);
    let tenant = Tenant::new("acme", &[&layer]).map_err(|mistakes| mistakes[0].to_string())?;
    Ok(erpipe_infor::sources(&tenant, None).unwrap().remove(0))
}

#[test]
fn since_is_a_day_or_a_time_with_its_offset() {
    for value in ["'2026-01-01'", "2026-01-01", "'2026-01-01T02:00+02:00'", "2026-01-01T00:00:00Z"] {
        let since = source(&format!("since = {value}")).unwrap().since;
        assert_eq!(since.unwrap().to_string(), "2026-01-01T00:00:00Z");
    }
    for value in ["'2026-01-01T02:00'", "2026", "'2026-02-30'"] {
        assert!(source(&format!("since = {value}")).unwrap_err().contains("expected a day or a time"));
    }
}

#[test]
fn max_calls_leaves_a_pull_room_to_work() {
    assert_eq!(source("max_calls = 100").unwrap().max_calls, Some(100));
    assert!(source("max_calls = 99").unwrap_err().contains("expected a number of 100 or more"));
}

//! Asks Snowflake which views a database has. SHOW needs no running warehouse.

use erpipe_model::TableId;
use erpipe_model::views::{Stamp, ViewName, table_of_raw};
use erpipe_pipeline::FoundView;

use super::client::Client;
use super::ddl::SNOWFLAKE;
use super::error::Result;

fn kind(is_dynamic: bool) -> &'static str {
    if is_dynamic { "DYNAMIC TABLE" } else { "VIEW" }
}

/// With the dynamic tables.
pub(super) fn views(client: &Client) -> Result<Vec<FoundView>> {
    let tenant = &client.tenant.name;
    let database = SNOWFLAKE.name(&client.tenant.database());
    let mut views = Vec::new();
    for is_dynamic in [false, true] {
        let shown = client.run(&format!("SHOW {}S IN DATABASE {database}", kind(is_dynamic)))?;
        let names = shown.texts("schema_name")?.into_iter().zip(shown.texts("name")?);
        let definitions = shown.nullable("comment")?.into_iter().zip(shown.nullable("text")?);
        for ((schema, name), (comment, text)) in names.zip(definitions) {
            views.push(FoundView {
                name: ViewName { schema: schema.to_owned(), name: name.to_owned() },
                stamp: comment.and_then(|comment| Stamp::in_comment(tenant, comment)),
                reads: text.and_then(|text| table_read_by(tenant, &database, text)),
                is_dynamic,
            });
        }
    }
    Ok(views)
}

pub(super) fn drop_view(client: &Client, view: &FoundView) -> Result<()> {
    let name = SNOWFLAKE.path(&[&client.tenant.database(), &view.name.schema, &view.name.name]);
    client.run(&format!("DROP {} IF EXISTS {name}", kind(view.is_dynamic)))?;
    Ok(())
}

/// The table of the first raw table that a definition names as erpipe does: in full and in quotes.
fn table_read_by(tenant: &str, database: &str, definition: &str) -> Option<TableId> {
    let (_, path) = definition.split_once(&format!("FROM {database}.\""))?;
    let (source, rest) = path.split_once("\".\"")?;
    Some(TableId::new(tenant, source, table_of_raw(rest.split('"').next()?)?))
}

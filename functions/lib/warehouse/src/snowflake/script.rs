//! A table's statements for those who run them themselves.

use std::collections::HashSet;
use std::convert::Infallible;

use erpipe_model::settings::Tenant;
use erpipe_model::{Ranking, Schema};

use super::access::Access;
use super::account;
use super::ddl::{self, Executor, OnError, SNOWFLAKE};
use crate::sql::{WarehouseTable, views};

struct Script<'a> {
    statements: Vec<String>,
    first_schema: &'a Schema,
}

impl Executor for Script<'_> {
    type Error = Infallible;

    fn execute(&mut self, statement: String) -> Result<(), Infallible> {
        self.statements.push(statement);
        Ok(())
    }

    /// A table that an earlier script made has at least the first version's columns.
    fn raw_columns(&mut self, table: &WarehouseTable) -> Result<HashSet<String>, Infallible> {
        let first = WarehouseTable { schema: self.first_schema, ..*table };
        Ok(first.raw_columns().iter().map(|column| SNOWFLAKE.kept(column.name)).collect())
    }
}

/// They make the storage, load the parts that are there already, delete the rows of withdrawn files, and make the views.
pub(crate) fn script_statements(
    table: &WarehouseTable,
    ranking: &Ranking,
    first_schema: &Schema,
    withdrawn_ids: &[String],
    tenant: &Tenant,
    lake_url: &str,
) -> Vec<String> {
    let mut script = Script { statements: Vec::new(), first_schema };
    let Ok(()) = ddl::create_storage(&mut script, table, &Access::with_placeholders(tenant, lake_url));
    let mut statements = script.statements;
    statements.push(ddl::copy(table, &[], OnError::Abort));
    if !withdrawn_ids.is_empty() {
        let ids: Vec<_> = withdrawn_ids.iter().map(|id| SNOWFLAKE.text(id)).collect();
        statements.push(ddl::delete_rows(table, &ids.join(", ")));
    }
    for view in views(table, ranking) {
        statements.push(ddl::create_view(&view, account::virtual_warehouse(tenant)));
    }
    statements
}

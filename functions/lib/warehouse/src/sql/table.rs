//! One generation of one table in a warehouse: its objects' names, and their columns.

use erpipe_model::text::one_line;
use erpipe_model::views::{Stamp, ViewName, raw_table};
use erpipe_model::{Column, Schema, TableId, Type, names};

use super::dialect::Dialect;

/// A column of the raw table or of a view.
pub(crate) struct SqlColumn<'a> {
    pub name: &'a str,
    pub data_type: Type,
    pub comment: Option<String>,
}

impl<'a> SqlColumn<'a> {
    pub(super) fn added(name: &'a str, data_type: Type) -> Self {
        Self { name, data_type, comment: None }
    }

    fn of(column: &'a Column) -> Self {
        let comment = match &column.description {
            Some(description) => Some(one_line(&format!("{}: {description}", column.source))),
            None if column.name != column.source => Some(one_line(&column.source)),
            None => None,
        };
        Self { name: &column.name, data_type: column.data_type, comment }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct WarehouseTable<'a> {
    pub dialect: Dialect,
    pub database: &'a str,
    pub id: &'a TableId,
    pub generation: u32,
    /// That of the schema.
    pub version: u32,
    pub schema: &'a Schema,
}

impl WarehouseTable<'_> {
    /// The full name of an object in the schema of the table's source.
    pub fn in_source_schema(&self, name: &str) -> String {
        self.dialect.path(&[self.database, &self.id.source, name])
    }

    /// Named after the source's table, so that a new `target` moves only the views.
    pub fn raw(&self) -> String {
        self.in_source_schema(&raw_table(&self.id.table, self.generation))
    }

    fn view_name(&self) -> ViewName {
        ViewName::of(&self.id.source, &self.id.table, self.schema.target.as_ref())
    }

    pub(super) fn stamp(&self, suffix: &str) -> Stamp {
        Stamp {
            table: self.id.clone(),
            generation: self.generation,
            version: self.version,
            view: self.view_name().with(suffix),
        }
    }

    pub(super) fn view(&self, suffix: &str) -> String {
        let ViewName { schema, name } = self.view_name();
        self.dialect.path(&[self.database, &schema.to_lowercase(), &format!("{name}{suffix}")])
    }

    /// That of the raw table, and that of the views if it is another.
    pub fn create_schemas(&self) -> Vec<String> {
        let mut statements = Vec::new();
        for schema in [&self.id.source, &self.view_name().schema.to_lowercase()] {
            statements
                .push(format!("CREATE SCHEMA IF NOT EXISTS {}", self.dialect.path(&[self.database, schema])));
        }
        statements.dedup();
        statements
    }

    /// The columns that every view has.
    pub(super) fn shown_columns(&self) -> Vec<SqlColumn<'_>> {
        let mut columns: Vec<_> = self.schema.columns.iter().map(SqlColumn::of).collect();
        columns.extend([
            SqlColumn::added(names::OP, Type::Text),
            SqlColumn::added(names::FILE, Type::Text),
            SqlColumn::added(names::FILE_ID, Type::Text),
            SqlColumn::added(names::ROW, Type::Integer),
            SqlColumn::added(names::LANDED_AT, Type::Instant),
        ]);
        if self.schema.has_rescued {
            columns.push(SqlColumn::added(names::RESCUED, Type::Text));
        }
        columns
    }

    /// The raw table's columns. One of only nulls is not among them, since it has no type yet.
    pub fn raw_columns(&self) -> Vec<SqlColumn<'_>> {
        let mut columns = self.shown_columns();
        columns.retain(|column| column.data_type != Type::Unknown);
        if self.schema.has_snapshots {
            columns.push(SqlColumn::added(names::SNAPSHOT_FILE, Type::Text));
            columns.push(SqlColumn::added(names::SNAPSHOT_ROWS, Type::Integer));
        }
        columns
    }

    /// The shown columns, drawn from the raw table's.
    pub(super) fn select_list(&self) -> String {
        let mut expressions = Vec::new();
        for column in self.shown_columns() {
            let name = self.dialect.name(column.name);
            let shown = self.dialect.shown_type(column.data_type);
            expressions.push(if column.data_type == Type::Unknown {
                format!("CAST(NULL AS {shown}) AS {name}")
            } else if shown != self.dialect.raw_type(column.data_type) {
                format!("CAST({name} AS {shown}) AS {name}")
            } else {
                name
            });
        }
        expressions.join(", ")
    }
}

//! Reads published parts back with the library's own reader.

use std::collections::BTreeMap;

use arrow_cast::display::{ArrayFormatter, FormatOptions};
use erpipe_store::{Bytes, Memory, Store};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

/// The cells that are not NULL, by the source's column name.
pub type Row = BTreeMap<String, String>;

pub fn generation(key: &str) -> Option<u32> {
    key.strip_prefix("ready/")?.split('/').nth(3)?.strip_prefix('g')?.parse().ok()
}

/// Without those that erpipe adds.
pub fn column_names(part: Bytes) -> Vec<String> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(part).unwrap();
    reader
        .schema()
        .fields()
        .iter()
        .map(|field| field.name().clone())
        .filter(|name| !name.starts_with('_'))
        .collect()
}

pub fn rows_of(part: Bytes) -> Vec<Row> {
    let mut rows = Vec::new();
    for batch in ParquetRecordBatchReaderBuilder::try_new(part).unwrap().build().unwrap().map(Result::unwrap)
    {
        let mut some = vec![Row::new(); batch.num_rows()];
        for (field, column) in batch.schema().fields().iter().zip(batch.columns()) {
            let name = field.metadata().get("technical_name").unwrap_or(field.name());
            let column = if matches!(field.data_type(), arrow_schema::DataType::Timestamp(..)) {
                arrow_cast::cast(column, &arrow_schema::DataType::Int64).unwrap()
            } else {
                column.clone()
            };
            let formatter = ArrayFormatter::try_new(&column, &FormatOptions::default()).unwrap();
            for (index, row) in some.iter_mut().enumerate().filter(|(index, _)| column.is_valid(*index)) {
                let cell = formatter.value(index).to_string();
                let is_padded = field.data_type().is_numeric() && cell.contains('.');
                row.insert(
                    name.clone(),
                    if is_padded {
                        cell.trim_end_matches('0').trim_end_matches('.').to_owned()
                    } else {
                        cell
                    },
                );
            }
        }
        rows.extend(some);
    }
    rows
}

pub fn rows(lake: &Memory, prefix: &str) -> Vec<Row> {
    lake.list(prefix).unwrap().iter().flat_map(|key| rows_of(lake.get(key).unwrap())).collect()
}

//! One file to one Parquet file, outside any lake.

use std::io::{self, Read, Write};

use erpipe_model::{Counts, Notation, Schema};

use crate::erp::TableSpec;
use crate::error::Result;
use crate::plan::{self, Plan, Provenance, Request};
use crate::rows::Rows;
use crate::write::{Output, Sink, Writer, write_empty};

/// Scans a file of about `size` bytes, as the first of its table.
pub fn read(source: impl Read + Send, size: u64, table: &TableSpec) -> Result<Rows> {
    table.read(source, size, &Schema::default(), &|_| Ok(()))
}

/// Writes all the rows into one Parquet file, whatever their size and the table's partitions.
pub fn convert(
    rows: &Rows,
    table: &TableSpec,
    provenance: &Provenance,
    out: impl Write + Send,
) -> Result<(Plan, Counts)> {
    let request = Request {
        table,
        schema: &Schema::default(),
        provenance,
        earlier_notation: &|_| Ok(Notation::default()),
        place: plan::Place::InFolder,
        is_standalone: true,
    };
    let plan = plan::plan(rows, &request)?;
    if rows.count() == 0 {
        write_empty(&plan.layout.columns, out)?;
        return Ok((plan, Counts::default()));
    }
    let writer = Writer::new(rows, &plan.layout).with_part_bytes(usize::MAX);
    let counts = writer.write_unsplit(&mut OneFile(Some(out)))?;
    Ok((plan, counts))
}

struct OneFile<W>(Option<W>);

impl<W: Write + Send> Sink for OneFile<W> {
    type File = W;

    fn open(&mut self, _: &Output) -> io::Result<W> {
        self.0.take().ok_or_else(|| io::Error::other("there is only one output"))
    }

    fn close(&mut self, mut file: W, _: Output, _: u64) -> io::Result<()> {
        file.flush()
    }
}

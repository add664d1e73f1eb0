//! Tables in XML: asXML, RFC replies, known replies and documents, and a root with one element per row.
//!
//! Every element is part of a row, or of the envelope around the rows.

mod document;
mod element;
mod outline;
mod shape;
mod tables;

use document::{Document, Node};
use element::Element;
use erpipe_model::{Fault, limits};
use shape::{Container, Shape};
use tables::Tables;

use super::decode::Peeked;
use super::options::Options;
use super::reply::{self, Route, RowsAt};
use crate::error::Result;
use crate::rows::{Rows, Surroundings, path_ends_with};

/// Enough to find one among a table's rows.
const MOST_LOOSE_PATHS: usize = 10_000;

pub(super) fn read(text: Peeked, options: &Options) -> Result<Rows> {
    let outline = outline::of(text.head());
    if outline.branches.first().is_some_and(|root| is_web_page(root.name())) {
        return Err(Fault::new(
            "this is a web page or an Excel 2003 XML sheet",
            "save it as .xlsx or as CSV",
        )
        .into());
    }
    let route = Route::of(&outline, options);
    let mut scan = XmlScan {
        document: Document::new(text),
        options,
        shape: Shape::of(&outline, route.as_ref(), options),
        tables: Tables::new(options, route.as_ref().is_some_and(Route::nests_in_arrays)),
        path: String::new(),
        name_starts: Vec::new(),
        around: Surroundings::default(),
        loose: Vec::new(),
    };
    scan.run()?;
    let XmlScan { tables, mut around, loose, .. } = scan;
    // What a service says of an error comes before what that error leaves of the rows.
    reply::check_is_no_error(&around.envelope, options)?;
    let mut rows = if route.is_some() { tables.into_only()? } else { tables.choose(&loose, &mut around)? };
    rows.surroundings = Surroundings { documents: 1, ..around };
    match route {
        Some(route) => route.finish(rows),
        None => Ok(rows),
    }
}

fn is_web_page(root: &str) -> bool {
    root == "table" || root.eq_ignore_ascii_case("html") || root.eq_ignore_ascii_case("workbook")
}

struct XmlScan<'a> {
    document: Document<'a>,
    options: &'a Options<'a>,
    shape: Shape,
    tables: Tables<'a>,
    /// That of the innermost open element.
    path: String,
    /// Where each open element's name starts in the path.
    name_starts: Vec<usize>,
    around: Surroundings,
    /// The paths of the envelope's elements that hold text, but for messages about the call.
    loose: Vec<String>,
}

impl XmlScan<'_> {
    fn run(&mut self) -> Result<()> {
        let mut text = String::new();
        let mut has_root = false;
        // Whether the innermost open element has held no other so far.
        let mut is_leaf = false;
        loop {
            let node = self.document.next_node()?;
            if let Node::Text(more) = &node {
                text += more;
                continue;
            }
            if !text.trim().is_empty() || (is_leaf && matches!(node, Node::Close)) {
                self.set_aside_text(&text)?;
            }
            text.clear();
            self.document.renew_limit();
            is_leaf = false;
            match node {
                Node::Open(element) => {
                    has_root = true;
                    is_leaf = self.open(element)?;
                }
                Node::Close => self.close(),
                Node::End if has_root && self.name_starts.is_empty() => return Ok(()),
                Node::End | Node::Text(_) => return Err(self.document.cut_off()),
            }
        }
    }

    /// Reads a row whole, or goes into any other element. Returns whether the element is still open.
    fn open(&mut self, mut element: Element) -> Result<bool> {
        let line = self.document.line;
        let parent_end = self.path.len();
        let parent_start = self.name_starts.last().copied();
        if self.name_starts.len() >= limits::NESTING {
            return Err(Fault::deep_nesting().at_line(line).into());
        }
        if parent_start.is_some() {
            self.path.push('.');
        }
        let start = self.path.len();
        self.name_starts.push(start);
        self.path += &element.name;
        if let Shape::Routed(RowsAt::Path(wanted) | RowsAt::Table(wanted)) = &self.shape {
            self.around.has_place_of_rows |= path_ends_with(&self.path, wanted);
        }
        let parent = parent_start
            .map(|start| Container { path: &self.path[..parent_end], name: &self.path[start..parent_end] });
        let table = self.shape.table_of(parent.as_ref(), &self.path[start..], &self.path);
        // The wanted table may be empty. Another one's rows must not stand in for its own.
        let is_wanted = element.name.eq_ignore_ascii_case(self.options.wanted_part());
        if is_wanted
            && table.is_none()
            && parent.as_ref().is_some_and(|parent| self.shape.has_tables_in(parent))
        {
            self.tables.declare(&element.name, &self.path);
        }
        let Some(table) = table.filter(|_| !self.is_in_messages()) else {
            for attribute in element.children {
                self.around.add_value(&format!("{}.{}", self.path, attribute.name), &attribute.text);
            }
            return Ok(true);
        };
        self.document.fill(&mut element, 0)?;
        // In asXML, a structure's fields stand where a table's rows do.
        if matches!(self.shape, Shape::AsXml) && element.children.is_empty() && element.name != "item" {
            self.set_aside_text(&element.text)?;
        } else if !element.is_empty() {
            let added = self.tables.add(table, &self.path[..parent_end], element, line);
            added.map_err(|error| error.map_fault(|fault| fault.at_line(line)))?;
        } else if is_wanted && matches!(self.shape, Shape::Plain(_)) {
            self.tables.declare(table, &self.path[..parent_end]);
        }
        self.close();
        Ok(false)
    }

    fn close(&mut self) {
        let start = self.name_starts.pop().unwrap_or(0);
        self.path.truncate(start.saturating_sub(1));
    }

    /// Whether the innermost element is in a table of messages that nobody has asked for.
    fn is_in_messages(&self) -> bool {
        let is_messages = |name: &str| {
            self.options.replies.message_tables.contains(&name)
                && !name.eq_ignore_ascii_case(self.options.wanted_part())
        };
        !matches!(self.shape, Shape::Routed(_)) && self.path.split('.').skip(1).any(is_messages)
    }

    fn set_aside_text(&mut self, text: &str) -> Result<()> {
        if self.name_starts.is_empty() {
            let fault = Fault::broken("text stands outside the XML's root:").quoting(text.trim().as_bytes());
            return Err(fault.at_line(self.document.line).into());
        }
        self.around.add_value(&self.path, text);
        let is_new = self.loose.last() != Some(&self.path) && self.loose.len() < MOST_LOOSE_PATHS;
        if is_new && !text.trim().is_empty() && !self.is_in_messages() {
            self.loose.push(self.path.clone());
        }
        Ok(())
    }
}

//! The checks that hold back a valid file which would probably make its table wrong.

use crate::fault::Fault;

/// One reason to hold a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// A snapshot has far fewer rows than the one before.
    Shrink,
    /// A snapshot says that it is one page of several.
    Page,
    /// A file's columns are those of another table.
    Stranger,
    /// Different rows have one key, and nothing orders them.
    Key,
    /// A file has the bytes of another, in a table that cannot tell their rows apart.
    Double,
}

impl Guard {
    /// Every guard.
    pub const ALL: [Self; 5] = [Self::Shrink, Self::Page, Self::Stranger, Self::Key, Self::Double];

    /// As settings and messages call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Shrink => "shrink",
            Self::Page => "page",
            Self::Stranger => "stranger",
            Self::Key => "key",
            Self::Double => "double",
        }
    }

    /// Says of a fault that this guard has found it.
    pub fn holds(self, fault: Fault) -> Fault {
        Fault { problem: format!("held by the {} guard: {}", self.name(), fault.problem), ..fault }
    }
}

//! The parts of the configuration that belong to services, which this module knows only as data.

use std::fmt;

use hawser_core::{Fault, Schema};
use schemars::JsonSchema;
use serde_json::Value;

use crate::variables::Variable;

/// Finds the faults in a service's section of the file, which is `null` if it is absent.
pub type SectionCheck = fn(Value) -> Vec<SectionFault>;

/// What one service adds to the configuration.
#[derive(Clone, Copy)]
pub struct ServiceSettings {
    /// The service's name, which is also its section's.
    pub name: &'static str,
    /// The environment variables that it reads.
    pub variables: &'static [Variable],
    /// The check of its section, if it has one.
    pub check_section: Option<SectionCheck>,
    /// Whether a `[[http.users]]` entry takes the key `NAME_token`.
    pub has_user_token: bool,
}

/// A fault in the file.
pub struct SectionFault {
    /// The key at fault, such as `huly.url`. It decides which line the error names.
    pub path: String,
    /// The whole message.
    pub message: String,
}

impl SectionFault {
    /// The faults of the section `name` against the schema of `T`. No message quotes a value.
    pub fn by_schema<T: JsonSchema>(name: &str, section: Value) -> Vec<Self> {
        let faults = Schema::of::<T>().check(section).err().unwrap_or_default();
        let in_section = |Fault { path, problem }| Fault {
            path: format!("{name}.{path}").trim_end_matches('.').to_owned(),
            problem,
        };
        faults.into_iter().map(in_section).map(Self::without_value).collect()
    }

    /// `fault` with its message in full, which quotes the refused value.
    pub(super) fn with_value(fault: Fault) -> Self {
        Self { message: format!("{fault}."), path: fault.path }
    }

    /// `fault` without the refused value, which may be a credential.
    pub(super) fn without_value(fault: Fault) -> Self {
        match fault.to_string().split_once(", not ") {
            Some((rule, _value)) => Self { path: fault.path, message: format!("{rule}.") },
            None => Self::with_value(fault),
        }
    }
}

/// A service's section as it was written. It may hold credentials, so it is never printed.
#[derive(Clone, PartialEq)]
pub struct Section(pub(super) Value);

impl fmt::Debug for Section {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Section")
    }
}

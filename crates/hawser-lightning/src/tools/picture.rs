//! A network as a picture.

use super::Registry;

pub(super) fn register(_: &mut Registry) {}

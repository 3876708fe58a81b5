//! Finding the method that a verb and a path name.

use hawser_core::suggest::excerpt;
use percent_encoding::percent_decode_str;

use crate::lnd::methods::{METHODS, Method, Route};
use crate::lnd::status::Status;

/// A route that a request matches.
pub(super) struct Matched {
    pub(super) method: &'static Method,
    /// Whether the body holds the request. Otherwise the query does.
    pub(super) has_body: bool,
    /// The fields that the path gives, by their dotted names.
    pub(super) parameters: Vec<(String, String)>,
}

/// The route for a request. Where two match, a literal segment wins over a parameter.
pub(super) fn find(verb: &str, path: &str) -> Result<Matched, Status> {
    let routes = METHODS.iter().flat_map(|method| method.routes.iter().map(move |it| (method, it)));
    let matches = routes.filter(|(_, route)| route.verb() == verb).filter_map(|(method, route)| {
        let parameters = parameters(route.path(), path)?;
        Some(Matched { method, has_body: matches!(route, Route::Post(_)), parameters })
    });
    matches.min_by_key(|matched| matched.parameters.len()).ok_or_else(|| {
        Status::unsupported(format_args!("the route {} {}", excerpt(verb), excerpt(path)))
    })
}

/// The values of the parameters in `template`, if `path` matches it.
fn parameters(template: &str, path: &str) -> Option<Vec<(String, String)>> {
    let mut segments = path.split('/');
    let mut found = Vec::new();
    for expected in template.split('/') {
        let segment = segments.next()?;
        match expected.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(name) => {
                let value = percent_decode_str(segment).decode_utf8_lossy();
                found.push((name.to_owned(), value.into_owned()));
            }
            None if expected == segment => {}
            None => return None,
        }
    }
    segments.next().is_none().then_some(found)
}

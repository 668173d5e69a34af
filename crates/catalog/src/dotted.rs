//! Paths such as `settings.ip_configuration`. The empty path is the top.

pub fn join(block: &str, name: &str) -> String {
    if block.is_empty() { name.to_owned() } else { format!("{block}.{name}") }
}

/// From the top, for a path that starts at `block`, or with `/` at the top. `.` is the block itself.
pub fn resolve(block: &str, path: &str) -> String {
    match path.strip_prefix('/') {
        Some(from_top) => from_top.to_owned(),
        None if path == "." => block.to_owned(),
        None => join(block, path),
    }
}

/// What is left of a path that is `outer` or lies in it.
pub fn below<'p>(path: &'p str, outer: &str) -> Option<&'p str> {
    match path.strip_prefix(outer)? {
        rest if rest.is_empty() || outer.is_empty() => Some(rest),
        rest => rest.strip_prefix('.'),
    }
}

/// Whether it is `outer`, or a member or an element in that. Unlike [`below`], it finds nothing in
/// the top.
pub fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

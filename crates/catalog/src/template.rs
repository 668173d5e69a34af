//! Templates such as `projects/{project}/topics/{name|last}`. `docs/catalog.md` lists the filters.

use std::borrow::Cow;

use super::value::{last_segment, relative};

/// Attributes that a relative name gives.
pub const PLACES: [(&str, &str); 4] = [
    ("project", "{@|after:projects}"),
    ("location", "{@|after:locations}"),
    ("region", "{@|after:regions}"),
    ("zone", "{@|after:zones}"),
];

pub fn is_template(text: &str) -> bool {
    text.bytes().any(|byte| byte == b'{')
}

/// Gives none if a variable has no value, or a filter finds nothing.
pub fn render<'a>(
    template: &str,
    variable: impl Fn(&str) -> Option<Cow<'a, str>>,
) -> Option<String> {
    render_with(template, variable, |text| Some(Cow::Borrowed(text)))
}

/// Like [`render`], with each value passed through `escape`.
pub fn render_with<'a>(
    template: &str,
    variable: impl Fn(&str) -> Option<Cow<'a, str>>,
    escape: impl for<'t> Fn(&'t str) -> Option<Cow<'t, str>>,
) -> Option<String> {
    let mut parts = template.split('{');
    let mut rendered = parts.next()?.to_owned();
    for part in parts {
        let (expression, literal) = part.split_once('}')?;
        let mut steps = expression.split('|');
        let value = variable(steps.next()?)?;
        let filtered = steps.try_fold(&*value, |text, step| filter(text, step))?;
        if filtered.is_empty() {
            return None;
        }
        rendered.push_str(&escape(filtered)?);
        rendered.push_str(literal);
    }
    Some(rendered)
}

/// The attribute paths that a template or a plain path reads.
pub fn variables(from: &str) -> impl Iterator<Item = &str> {
    let plain = (!is_template(from)).then_some(from);
    let expressions = plain.is_none().then(|| from.split('{').skip(1)).into_iter().flatten();
    plain.into_iter().chain(expressions.filter_map(|rest| rest.split(['|', '}']).next()))
}

fn filter<'t>(text: &'t str, step: &'t str) -> Option<&'t str> {
    let (name, argument) = step.split_once(':').unwrap_or((step, ""));
    match name {
        "last" => Some(last_segment(text)),
        "relative" => Some(relative(text)),
        "below" => text.split_once('/').map(|(_, rest)| rest),
        "region" => {
            Some(text.rsplit_once('-').filter(|(_, zone)| zone.len() == 1).map_or(text, |it| it.0))
        }
        "parent" => text.rsplitn(3, '/').nth(2),
        "through" => through(relative(text), argument),
        "after" => through(relative(text), argument).map(last_segment),
        "root" => through(relative(text), argument).filter(|path| path.split('/').count() == 2),
        "segment" => text.split('/').nth(argument.parse().ok()?),
        "starts" => text.starts_with(argument).then_some(text),
        "digits" => text.bytes().all(|byte| byte.is_ascii_digit()).then_some(text),
        "ends" => text.ends_with(argument).then_some(text),
        "strip" => text.strip_prefix(argument),
        "before" => text.split(argument).next(),
        "past" => text.rsplit(argument).next(),
        "until" => text.rsplit_once(argument).map(|(start, _)| start),
        "unless" => (!text.starts_with(argument)).then_some(text),
        "rename" => argument.split_once('=').map(|(old, new)| if text == old { new } else { text }),
        _ => None,
    }
}

/// A path up to and including the ID that follows a collection.
fn through<'t>(path: &'t str, collection: &str) -> Option<&'t str> {
    let mut segments = path.split('/');
    let mut end = 0;
    while let Some(segment) = segments.next() {
        // Compute's `global` has no ID after it.
        let id = if segment == "global" { None } else { segments.next() };
        end += segment.len() + id.map_or(0, |id| id.len() + 1);
        if segment.eq_ignore_ascii_case(collection) {
            return id.and(path.get(..end));
        }
        end += 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filters() {
        // The project is named like a collection on purpose.
        let path = "projects/locations/locations/eu/keyRings/ring/cryptoKeys/key";
        for (template, expected) in [
            ("{p|last}", Some("key")),
            ("{p|after:locations}", Some("eu")),
            ("{p|through:keyrings}", Some("projects/locations/locations/eu/keyRings/ring")),
            ("{p|parent|last}-x", Some("ring-x")),
            ("{p|root:projects}", Some("projects/locations")),
            ("{p|root:locations}", None),
            ("{p|after:folders}", None),
            ("{p|starts:folders/}", None),
            ("{p|strip:projects/|segment:2|rename:eu=EU}", Some("EU")),
            ("{p|until:/|until:/|last}", Some("ring")),
            ("{p|until::}", None),
            ("{p|unless:folders/|last}", Some("key")),
            ("{p|unless:projects/}", None),
            ("{missing}", None),
        ] {
            assert_eq!(
                render(template, |name| (name == "p").then_some(path.into())).as_deref(),
                expected,
                "{template}"
            );
        }
    }
}

//! Makes a closure again in a slice, so that its type has a name there.

use super::super::census::{Closure, Use};
use super::super::site::{SITE_MARK, TAG_MARK, capture_mark};
use super::super::types::Path;
use super::{Namer, home_of};
use crate::text::MappedText;

impl<'a> Namer<'a> {
    pub(super) fn closure_at(&self, path: &Path) -> Result<&'a Closure, String> {
        self.census.closures.iter().find(|closure| closure.ty == *path).ok_or_else(|| {
            let function = path.segments.iter().rfind(|segment| !segment.0.starts_with('{'));
            format!(
                "it is given a closure from `{}` whose text Warpfit does not have\n\
                 help: write the closure as `gpu_fn!(|x| ..)`; if another crate's function returns it, make that `#[inline]`",
                function.map_or("", |segment| &segment.0)
            )
        })
    }

    /// The closure is made again by a function with the generic parameters that it uses.
    pub(super) fn closure(&mut self, path: &Path) -> Result<String, String> {
        let Closure { made_by: used, captures, .. } = self.closure_at(path)?;
        let (home, site) = (home_of(used), &used.site);
        let probe = |number: usize| {
            used.probes[number].as_deref().ok_or("the types of its closure are not known\nhelp: call `gpu_fn!` in your own crate's code, and not in another crate's macro")
        };
        let seen = String::from_iter(used.probes.iter().flatten().map(|ty| format!("{ty} ")));
        let mut generics = site.generics.used_by(&(seen + &site.text.text));
        let is_used = |((name, _), _): &(&(String, _), _)| {
            generics.parameters.iter().any(|own| own.0 == *name)
        };
        let arguments = site.generics.parameters.iter().zip(&used.arguments).filter(is_used);
        let mut arguments = Vec::from_iter(arguments.map(|(_, argument)| argument.clone()));

        let mut types = Vec::new();
        for (at, capture) in captures.iter().enumerate() {
            let seen = probe(2 * at)?;
            types.push(if seen.contains('{') || seen.starts_with("impl ") {
                // No code can name it, so it becomes a parameter too.
                let signature = probe(2 * at + 1)?.strip_prefix("fn").unwrap_or_default();
                let (name, bounds) = (
                    format!("__Function{at}"),
                    format!("Fn{} + Copy", self.respelt(signature, used)?),
                );
                generics.parameters.push((name.clone(), None));
                generics.predicates.push((name.clone(), bounds));
                arguments.push(capture.clone());
                name
            } else {
                self.respelt(seen, used)?
            });
        }
        let rest =
            (2 * captures.len()..site.probes()).map(|number| self.respelt(probe(number)?, used));
        let mut parameters = rest.collect::<Result<Vec<_>, _>>()?;
        let result = parameters.pop().unwrap_or_default();
        let name = self.add_site(used, &generics, |namer| {
            let mut text = MappedText::default();
            text.push_generated(&format!(
                "impl<{}> {} for crate::{SITE_MARK}<{}> where {} {{ type Value = impl Fn({}) -> {result} + Copy;",
                generics.declared(": 'static"),
                namer.named_trait(&home),
                generics.names(),
                generics.clause(),
                parameters.join(", ")
            ));
            text.extend(&site.text);
            text.push_generated("}");
            text.replace(TAG_MARK, "0");
            types.iter().enumerate().for_each(|(at, ty)| text.replace(&capture_mark(at), ty));
            Ok(text)
        })?;
        Ok(format!(
            "<{name}<{}> as {}>::Value",
            self.list(&arguments, &None)?,
            self.named_trait(&None)
        ))
    }

    /// A type as rustc shows it in a site's crate, with paths that work at the site.
    fn respelt(&mut self, shown: &str, used: &Use) -> Result<String, String> {
        let (home, host) = (home_of(used), used.library.as_ref().unwrap_or(&self.census.host));
        let is_in_path = |c: char| c.is_alphanumeric() || "_:'#".contains(c);
        let (mut text, mut rest) = (String::new(), shown);
        while let Some(start) = rest.find(is_in_path) {
            let (path, after) = rest[start..]
                .split_at(rest[start..].find(|c| !is_in_path(c)).unwrap_or(rest.len() - start));
            let first = path.split("::").next().unwrap_or(path);
            let is_local = path.contains("::") || path.starts_with(char::is_uppercase);
            text += &rest[..start];
            text += &match first {
                _ if first.is_empty()
                    || used.site.generics.parameters.iter().any(|own| own.0 == first) =>
                {
                    path.into()
                }
                _ if !is_local => path.into(),
                _ if matches!(first, "std" | "core" | "alloc")
                    || host.externs.contains_key(first) =>
                {
                    format!("::{path}")
                }
                _ if after.starts_with('<') || text.ends_with(" as ") => format!("crate::{path}"),
                _ => {
                    let way = Vec::from_iter(path.split("::").map(|word| word.replace("r#", "")));
                    let members = format!("type Value = r#{};", way[way.len() - 1]);
                    self.beside(way, &home, &home, &members)?
                }
            };
            rest = after;
        }
        Ok(text + rest)
    }
}

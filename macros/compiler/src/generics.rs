//! The generic parameters that are in scope somewhere, as text.

/// Without lifetimes, which no kernel's types have.
#[derive(Clone, Default)]
pub struct Generics {
    /// Each parameter's name, and its type if it is a constant.
    pub parameters: Vec<(String, Option<String>)>,
    /// Each bounded type, and its bounds.
    pub predicates: Vec<(String, String)>,
}

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c != '_' && !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

impl Generics {
    /// Those that `text` names, and those that their bounds do.
    pub fn used_by(&self, text: &str) -> Self {
        let is_parameter = |word: &&str| self.parameters.iter().any(|(name, _)| name == word);
        let mut used = Vec::from_iter(words(text).filter(is_parameter));
        let applies =
            |used: &[&str], bounded: &str| words(bounded).any(|word| used.contains(&word));
        loop {
            let kept = self.predicates.iter().filter(|(bounded, _)| applies(&used, bounded));
            let named = kept.flat_map(|(bounded, bounds)| words(bounded).chain(words(bounds)));
            let Some(new) = named.filter(is_parameter).find(|name| !used.contains(name)) else {
                break;
            };
            used.push(new);
        }
        let mut kept = self.clone();
        kept.parameters.retain(|(name, _)| used.contains(&&**name));
        kept.predicates.retain(|(bounded, _)| applies(&used, bounded));
        kept
    }

    /// Such as `T, N`.
    pub fn names(&self) -> String {
        String::from_iter(self.parameters.iter().map(|(name, _)| format!("{name}, ")))
    }

    /// Such as `T, const N: usize`. `bound` follows each type's name.
    pub fn declared(&self, bound: &str) -> String {
        String::from_iter(self.parameters.iter().map(|(name, constant)| match constant {
            Some(ty) => format!("const {name}: {ty}, "),
            None => format!("{name}{bound}, "),
        }))
    }

    /// What follows `where`.
    pub fn clause(&self) -> String {
        let each = self.predicates.iter().map(|(bounded, bounds)| format!("{bounded}: {bounds}, "));
        each.collect()
    }

    /// An empty struct that has these parameters.
    pub fn marker(&self, name: &str) -> String {
        let types = self.parameters.iter().filter(|(_, constant)| constant.is_none());
        let fields = types.map(|(name, _)| format!("::core::marker::PhantomData<*const {name}>, "));
        let declared = self.declared(": ?::core::marker::Sized");
        format!("struct {name}<{declared}>({});", String::from_iter(fields))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_brings_the_parameters_that_it_names_and_no_others() {
        let pair = |(left, right): (&str, &str)| (left.into(), right.into());
        let generics = Generics {
            parameters: ["T", "U", "F", "Host"].map(|name| (name.into(), None)).into(),
            predicates: [("F", "Fn(T)"), ("T", "Into<U>"), ("Host", "From<T>")].map(pair).into(),
        };
        let used = generics.used_by("let f: F = Tall;");
        assert_eq!((&*used.names(), &*used.clause()), ("T, U, F, ", "F: Fn(T), T: Into<U>, "));
    }
}

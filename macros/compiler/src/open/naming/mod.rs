//! Gives a slice names for an instance's types, which may be private, local to a function, or closures.
//!
//! For each, an impl goes beside its definition, for a struct at the root of its crate. Whether the
//! names mean the right types is for the proof to say.

mod closures;

use super::census::{Census, Launch, Use};
use super::site::{SITE_MARK, SiteKind};
use super::types::{Path, Start, Type};
use crate::generics::Generics;
use crate::interface::{Assembly, Failure, Piece, Spot};
use crate::names::LIBRARY_PREFIX;
use crate::text::MappedText;
use std::sync::Arc;

/// An instance of an open kernel that the crate calls.
pub struct Wanted {
    /// The bits of the `TypeId` that the launch looks it up by.
    pub type_id: [u64; 2],
    /// Such as `map::<f32, closure>`.
    pub name: String,
    /// The kernel's options, in brackets, and its function.
    pub source: String,
    /// The type that has the kernel's `call` and `SIZES`.
    pub site: String,
    /// For each parameter that has data: its type, and its layout's fingerprint if it is plain data.
    pub data: Vec<(String, Result<String, String>)>,
    /// What those names need.
    pub assembly: Arc<Assembly>,
}

/// A crate of the slice, by its name unless it is the one being built.
type Home = Option<String>;

struct Namer<'a> {
    census: &'a Census,
    /// Whether a library can be sliced, which may open it.
    is_sliced: &'a mut dyn FnMut(&str) -> bool,
    pieces: Vec<Piece>,
    /// What each piece is for.
    keys: Vec<String>,
}

/// Every instance of an open kernel in a census.
pub(crate) fn assemble(
    census: &Census,
    is_sliced: &mut dyn FnMut(&str) -> bool,
) -> Vec<Result<Wanted, Failure>> {
    let mut wanted = |launch: &Launch| {
        let SiteKind::Kernel { name, source } = &launch.kernel.site.kind else { return None };
        let arguments = Vec::from_iter(launch.kernel.arguments.iter().map(Type::short));
        let name = format!("{name}::<{}>", arguments.join(", "));
        let namer = Namer { census, is_sliced, pieces: Vec::new(), keys: Vec::new() };
        let failure =
            |reason| Failure::new(format!("kernel `{name}` cannot run on a GPU: {reason}"));
        Some(namer.launch(launch, &name, source).map_err(failure))
    };
    census.launches.iter().filter_map(&mut wanted).collect()
}

impl Namer<'_> {
    fn launch(mut self, launch: &Launch, name: &str, source: &str) -> Result<Wanted, String> {
        let kernel = &launch.kernel;
        let site =
            self.add_site(kernel, &kernel.site.generics, |_| Ok(kernel.site.text.clone()))?;
        let site = format!("{site}<{}>", self.list(&kernel.arguments, &None)?);
        let data = launch.data.iter().map(|ty| Ok((self.name(ty, &None)?, self.layout(ty))));
        let data = data.collect::<Result<_, String>>()?;
        let assembly = Arc::new(Assembly { pieces: self.pieces, root: launch.root.clone() });
        let (name, source) = (name.into(), source.into());
        Ok(Wanted { type_id: launch.type_id, name, source, site, data, assembly })
    }

    /// How `from` names the struct of the piece for `key`. `make` is given the struct's name.
    fn piece(
        &mut self,
        (key, home, from): (String, &Home, &Home),
        make: impl FnOnce(&mut Self, &str) -> Result<(Spot, MappedText, String), String>,
    ) -> Result<String, String> {
        let number = self.keys.iter().position(|known| *known == key);
        let name = format!("__Piece{}", number.unwrap_or(self.keys.len()));
        if number.is_none() {
            self.keys.push(key);
            let (spot, text, at_root) = make(self, &name)?;
            self.pieces.push(Piece { library: home.clone(), spot, text, at_root });
        }
        Ok(match home.as_ref().filter(|_| home != from) {
            Some(library) => format!("::{LIBRARY_PREFIX}{library}::{name}"),
            None => format!("crate::{name}"),
        })
    }

    fn add_site(
        &mut self,
        used: &Use,
        generics: &Generics,
        text: impl FnOnce(&mut Self) -> Result<MappedText, String>,
    ) -> Result<String, String> {
        self.piece((used.record.clone(), &home_of(used), &None), |namer, name| {
            let (mut text, (at, tokens)) = (text(namer)?, used.site.written.clone());
            text.replace(SITE_MARK, name);
            Ok((Spot::Written(at, tokens), text, format!("pub {}", generics.marker(name))))
        })
    }

    /// The trait whose `Value` is a piece's type, as a crate of the slice knows it.
    fn named_trait(&self, home: &Home) -> String {
        let library = self.census.libraries().find(|it| Some(it.crate_name()) == *home);
        format!("::{}::__private::Named", library.unwrap_or(&self.census.host).runtime)
    }

    fn list(&mut self, types: &[Type], from: &Home) -> Result<String, String> {
        types.iter().map(|ty| Ok(self.name(ty, from)? + ", ")).collect()
    }

    /// With its angle brackets, in the form that an expression can have too.
    fn arguments(&mut self, types: &[Type], from: &Home) -> Result<String, String> {
        Ok(if types.is_empty() {
            String::new()
        } else {
            format!("::<{}>", self.list(types, from)?)
        })
    }

    fn name(&mut self, ty: &Type, from: &Home) -> Result<String, String> {
        Ok(match ty {
            Type::Tuple(parts) => format!("({})", self.list(parts, from)?),
            Type::Array(element, Some(len)) => format!("[{}; {len}]", self.name(element, from)?),
            Type::Array(element, None) => format!("[{}]", self.name(element, from)?),
            Type::Reference(start, target) => format!("{start}{}", self.name(target, from)?),
            Type::Word(word) => word.clone(),
            Type::Other(_) => return Err(not_plain(ty)),
            Type::Path(path) if path.name().starts_with("{closure") => self.closure(path)?,
            Type::Path(path) => match self.signature(ty) {
                Some(signature) => self.function(path, signature, from)?,
                None => self.data_type(path, from)?,
            },
        })
    }

    fn signature(&self, ty: &Type) -> Option<[Type; 2]> {
        let found = self.census.signatures.iter().find(|[function, ..]| function == ty)?;
        Some([found[1].clone(), found[2].clone()])
    }

    /// Which crate of the slice has the item's definition, if any does.
    fn home(&mut self, path: &Path) -> Option<Home> {
        let (name, hash) = path.krate()?;
        if hash == self.census.own_hash {
            Some(None)
        } else {
            (self.is_sliced)(name).then(|| Some(name.into()))
        }
    }

    /// A library cannot name the types that another crate gives it, other than those of Rust and of Warpfit.
    fn can_name(&self, home: &Home, types: &[Type]) -> bool {
        let Some(library) = home else { return true };
        types.iter().all(|ty| match ty {
            Type::Word(_) => true,
            Type::Tuple(parts) => self.can_name(home, parts),
            Type::Array(element, _) => self.can_name(home, std::slice::from_ref(element)),
            Type::Path(path) => {
                let is_known =
                    |(name, _): (&str, _)| [library, "core", "warpfit_device"].contains(&name);
                path.krate().is_some_and(is_known) && self.can_name(home, path.arguments())
            }
            Type::Reference(..) | Type::Other(_) => false,
        })
    }

    fn data_type(&mut self, path: &Path, from: &Home) -> Result<String, String> {
        let home = self.home(path).filter(|home| self.can_name(home, path.arguments()));
        let Some(home) = home else { return self.foreign(path, from) };
        let value = path.name().to_owned() + &self.arguments(path.arguments(), &home)?;
        self.beside(way_to(path), &home, from, &format!("type Value = r#{value};"))
    }

    fn function(
        &mut self,
        path: &Path,
        [parameters, result]: [Type; 2],
        from: &Home,
    ) -> Result<String, String> {
        let is_generic = path.segments.iter().any(|segment| !segment.1.is_empty());
        let home = self.home(path).filter(|home| home.is_none() || !is_generic);
        let (way, value) = match (&path.start, &home) {
            (Start::Crate(..), Some(home)) => (
                way_to(path),
                format!("r#{}{}", path.name(), self.arguments(path.arguments(), home)?),
            ),
            (Start::Impl(owner, _), Some(home)) if let Type::Path(owner) = &**owner => {
                (way_to(owner), self.foreign(path, home)?)
            }
            _ => (vec![String::new()], self.foreign(path, &None)?),
        };
        let home = home.flatten();
        let signature =
            format!("{} -> {}", self.name(&parameters, &home)?, self.name(&result, &home)?);
        let members = format!(
            "type Value = impl Fn{signature} + Copy; fn make() -> Self::Value {{ {value} }}"
        );
        self.beside(way, &home, from, &members)
    }

    /// The `Value` of an impl with these members, which goes beside the item at `way`.
    fn beside(
        &mut self,
        way: Vec<String>,
        home: &Home,
        from: &Home,
        members: &str,
    ) -> Result<String, String> {
        let key = format!("{home:?} {way:?} {members}");
        let name = self.piece((key, home, from), |namer, name| {
            let mut text = MappedText::default();
            text.push_generated(&format!(
                "impl {} for crate::{name} {{ {members} }}",
                namer.named_trait(home)
            ));
            Ok((Spot::Definition(way), text, format!("pub struct {name};")))
        })?;
        Ok(format!("<{name} as {}>::Value", self.named_trait(from)))
    }

    /// By a path that works anywhere.
    fn foreign(&mut self, path: &Path, from: &Home) -> Result<String, String> {
        let arguments = self.arguments(path.arguments(), from)?;
        let start = match &path.start {
            Start::Impl(owner, None) => format!("<{}>::{}", self.name(owner, from)?, path.name()),
            Start::Impl(owner, Some(of_trait)) => {
                let Type::Path(of_trait) = &**of_trait else { return Err(not_plain(owner)) };
                format!(
                    "<{} as {}>::{}",
                    self.name(owner, from)?,
                    self.foreign(of_trait, from)?,
                    path.name()
                )
            }
            Start::Crate(krate, hash) => {
                let (host, ending) = (&self.census.host, format!("::{}", path.name()));
                let is_in_crate =
                    |visible: &&String| match visible.split("::").next().unwrap_or_default() {
                        "std" | "core" | "alloc" => matches!(&**krate, "std" | "core" | "alloc"),
                        first => host.library_name(first).as_ref() == Some(krate),
                    };
                let defined = way_to(path).join("::");
                let likeness = |visible: &&String| {
                    let common =
                        visible.rsplit("::").zip(defined.rsplit("::")).take_while(|(a, b)| a == b);
                    (is_in_crate(visible), common.count())
                };
                let namesakes = self.census.visible.iter().filter(|it| it.ends_with(&ending));
                let visible = namesakes.max_by_key(likeness);
                match visible {
                    _ if *hash == self.census.own_hash => format!("crate::{defined}"),
                    Some(visible) => format!("::{visible}"),
                    None if (self.is_sliced)(krate) => {
                        format!("::{LIBRARY_PREFIX}{krate}::{defined}")
                    }
                    None => format!("::{krate}::{defined}"),
                }
            }
        };
        Ok(start + &arguments)
    }

    /// An expression for a fingerprint of a type's layout, which compiles only for plain data.
    fn layout(&mut self, ty: &Type) -> Result<String, String> {
        let (name, runtime) = (self.name(ty, &None)?, self.census.host.runtime.clone());
        let parts = match ty {
            Type::Tuple(parts) => parts.clone(),
            Type::Array(element, Some(_)) => vec![(**element).clone()],
            Type::Path(path) if path.name().starts_with("{closure") => {
                self.closure_at(path)?.captures.clone()
            }
            Type::Path(path)
                if path.name() == "Option" && path.krate().is_some_and(|it| it.0 == "core") =>
            {
                path.arguments().into()
            }
            Type::Path(_) if self.signature(ty).is_some() => Vec::new(),
            Type::Path(_) | Type::Word(_) => {
                return Ok(format!("<{name} as ::{runtime}::DeviceCopy>::LAYOUT"));
            }
            _ => return Err(not_plain(ty)),
        };
        let parts = parts.iter().map(|part| Ok(format!(".with({})", self.layout(part)?)));
        let parts = parts.collect::<Result<String, String>>()?;
        Ok(format!("::{runtime}::__private::Fingerprint::of::<{name}>(){parts}.finish()"))
    }
}

fn home_of(used: &Use) -> Home {
    used.library.as_ref().map(|library| library.crate_name())
}

/// The names that lead to an item within its crate. Those of an impl's members start at the member.
fn way_to(path: &Path) -> Vec<String> {
    path.segments.iter().map(|(name, _)| name.clone()).collect()
}

fn not_plain(ty: &Type) -> String {
    format!(
        "`{}` points into host memory, which a GPU cannot read\n\
         help: pass plain data, a function by its name, or a `gpu_fn!(|x| ..)`",
        ty.short()
    )
}

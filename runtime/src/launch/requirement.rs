//! What the expressions in a kernel's attributes see of its arguments.

#![allow(missing_docs)]

use crate::error::Error;
use crate::error::show::Sizes;
use crate::memory::{AsElements, View};
use crate::plan::volume;
use std::fmt;

/// Stands for a buffer or view in `requires(..)`, `domain = ..` and `len = ..`.
#[derive(Clone, Copy)]
pub struct Measures<const D: usize>([usize; 3]);

impl<const D: usize> Measures<D> {
    #[inline]
    pub fn of<T>(view: View<T, D>) -> Self {
        Self(view.raw.layout.shape().extent)
    }

    #[inline]
    pub fn len(self) -> usize {
        volume(self.0)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn width(self) -> usize {
        self.0[0]
    }

    #[inline]
    pub fn height(self) -> usize {
        self.0[1]
    }

    #[inline]
    pub fn depth(self) -> usize {
        self.0[2]
    }

    #[inline]
    pub fn shape(self) -> [usize; D] {
        std::array::from_fn(|axis| self.0[axis])
    }
}

impl Measures<1> {
    /// Whatever their shape, they count as one row.
    #[inline]
    pub fn of_elements<T>(elements: &impl AsElements<T>) -> Self {
        Self([elements.__elements().raw.layout.len(), 1, 1])
    }
}

impl<const D: usize> fmt::Debug for Measures<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} elements", Sizes(self.0))
    }
}

/// `(&Shown(&value)).show()` gives a value's `Debug` text if it has one.
pub struct Shown<'a, T>(pub &'a T);

pub trait ShowDebug {
    fn show(&self) -> Option<String>;
}

impl<T: fmt::Debug> ShowDebug for Shown<'_, T> {
    fn show(&self) -> Option<String> {
        Some(format!("{:?}", self.0))
    }
}

pub trait ShowAny {
    fn show(&self) -> Option<String> {
        None
    }
}

impl<T> ShowAny for &Shown<'_, T> {}

#[cold]
pub fn failed_requirement(
    kernel: &'static str,
    condition: &'static str,
    values: &[(&str, Option<String>)],
) -> Error {
    let values = values
        .iter()
        .filter_map(|(name, value)| Some(format!("\n  `{name}` is {}", value.as_ref()?)))
        .collect();
    Error::Requirement { kernel, condition, values }
}

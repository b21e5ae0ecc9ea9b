//! A value as text, with its floats apart, so that two can be compared but for rounding and padding.

use crate::data::Type;
use crate::{Bf16, DeviceCopy, F16};
use std::any::{Any, type_name};
use std::fmt::{Debug, Write};

/// Gives the `Debug` text of the value at an address, if its type has one.
pub type Debugger = Option<unsafe fn(*const u8) -> String>;
/// Describes the value at an address.
pub type Describe = unsafe fn(*const u8, Debugger, &mut Description);

impl<T: Debug> Type<T> {
    /// Its `Debug`.
    // SAFETY: a `Describer` is given only values of its type.
    pub const DEBUG: Debugger = Some(|value| format!("{:?}", unsafe { &*value.cast::<T>() }));
}

impl<T: DeviceCopy> Type<T> {
    /// How to describe it part by part.
    pub const DESCRIBE: Option<Describe> =
        // SAFETY: a `Describer` is given only values of its type.
        Some(|value, debugger, out| T::__describe(unsafe { &*value.cast() }, debugger, out));
}

/// All that is known of how to describe one type.
#[derive(Clone, Copy)]
pub struct Describer(Option<Describe>, Debugger);

impl Describer {
    /// From the constants of one [`Type`].
    pub const fn new(describe: Option<Describe>, debugger: Debugger) -> Self {
        Self(describe, debugger)
    }

    /// The same, or else one that knows the numbers, for generic code whose bounds say nothing of `T`.
    pub const fn or_plain<T: 'static>(self) -> Self {
        match self.0 {
            Some(_) => self,
            // SAFETY: a `Describer` is given only values of its type.
            None => Self(
                Some(|value, debugger, out| out.plain(unsafe { &*value.cast::<T>() }, debugger)),
                self.1,
            ),
        }
    }

    /// # Safety
    ///
    /// `value` points at a valid and aligned value of the type.
    pub unsafe fn describe(self, value: *const u8, out: &mut Description) {
        if let Some(describe) = self.0 {
            // SAFETY: by this function's contract.
            unsafe { describe(value, self.1, out) }
        }
    }
}

/// How many digits a float has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// That of `Bf16`.
    Brain,
    /// That of `F16`.
    Half,
    /// That of `f32`.
    Single,
    /// That of `f64`.
    Double,
}

/// One value.
#[derive(Default)]
pub struct Description {
    /// Much as `Debug` writes it, with a NUL in place of each float.
    pub text: String,
    /// The floats, in order.
    pub floats: Vec<(f64, Precision)>,
    is_at_start: bool,
}

impl Description {
    /// Starts a list of parts.
    pub fn open(&mut self, text: &str) {
        self.text += text;
        self.is_at_start = true;
    }

    /// Starts a part.
    pub fn next(&mut self, label: &str) {
        self.text += if self.is_at_start { "" } else { ", " };
        self.close(label);
    }

    /// Ends a list of parts.
    pub fn close(&mut self, text: &str) {
        self.text += text;
        self.is_at_start = false;
    }

    /// The text, with its floats in it.
    pub fn show(&self) -> String {
        let floats = self.floats.iter().map(|&(float, precision)| match precision {
            Precision::Double => format!("{float:?}"),
            _ => format!("{:?}", float as f32),
        });
        let floats = floats.chain([String::new()]);
        self.text.split('\0').zip(floats).map(|(text, float)| text.to_owned() + &float).collect()
    }

    fn float(&mut self, value: impl Into<f64>, precision: Precision) {
        self.text.push('\0');
        self.floats.push((value.into(), precision));
    }

    /// A value whose parts no derive has listed.
    pub(crate) fn plain<T: 'static>(&mut self, value: &T, debugger: Debugger) {
        let any: &dyn Any = value;
        macro_rules! exactly {
            ($($known:ty)*) => {$(if let Some(known) = any.downcast_ref::<$known>() {
                let _ = write!(self.text, "{known:?}");
                return;
            })*};
        }
        macro_rules! floats {
            ($($float:ty: $wide:ty, $precision:ident;)*) => {$(if let Some(&float) = any.downcast_ref::<$float>() {
                return self.float(<$wide>::from(float), Precision::$precision);
            })*};
        }
        floats!(f32: f32, Single; f64: f64, Double; F16: f32, Half; Bf16: f32, Brain;);
        exactly!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize bool char);
        let start = std::ptr::from_ref(value).cast::<u8>();
        match debugger {
            // SAFETY: the debugger is for this type.
            Some(debugger) => self.debug_text(&unsafe { debugger(start) }, type_name::<T>()),
            None => {
                // SAFETY: a volatile read gives whatever is there, in padding too.
                let bytes = (0..size_of::<T>()).map(|at| unsafe { start.add(at).read_volatile() });
                let _ = write!(self.text, "the bytes {:02x?}", Vec::from_iter(bytes));
            }
        }
    }

    /// `Debug` writes a float so that it reads as no integer. Only the type's name can say which kind.
    fn debug_text(&mut self, text: &str, type_name: &str) {
        let name = type_name.to_ascii_lowercase();
        let kinds =
            [("bf16", Precision::Brain), ("f16", Precision::Half), ("f64", Precision::Double)];
        let precision = kinds
            .iter()
            .find(|(word, _)| name.contains(word))
            .map_or(Precision::Single, |kind| kind.1);
        let is_between = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '-' | '_');
        for piece in text.split_inclusive(is_between) {
            let word = piece.trim_end_matches(is_between);
            match word.parse::<f64>() {
                Ok(float) if word.contains(|c: char| !c.is_ascii_digit() && c != '-') => {
                    self.float(float, precision)
                }
                _ => self.text += word,
            }
            self.text += &piece[word.len()..];
        }
    }
}

//! A hash of how a type lies in memory, which the host's build compares with the GPU's.

use core::mem::MaybeUninit;

/// The layout of a type with `#[derive(DeviceCopy)]`, down through its fields.
pub trait Fields {
    /// What the type's [`DeviceCopy::LAYOUT`](crate::DeviceCopy::LAYOUT) is.
    const LAYOUT_OF_FIELDS: u64;
}

/// A hash of layout facts that is computed at compile time.
#[derive(Clone, Copy)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// Starts from the size and alignment of `T`, and from where its valid values end.
    pub const fn of<T>() -> Self {
        let shape = Self(0).with(size_of::<T>() as u64).with(align_of::<T>() as u64);
        shape.with_invalid_value::<T>().with_invalid_value::<Option<T>>()
    }

    /// `None` takes a value that no `T` has, if there is one, next to those that it has. That tells
    /// `bool` from `u8`, `char` from `u32`, and an enum from one with more variants.
    const fn with_invalid_value<T>(mut self) -> Self {
        if size_of::<T>() == 0 || size_of::<Option<T>>() != size_of::<T>() {
            return self.with(0);
        } else if size_of::<Result<T, u8>>() == size_of::<T>() {
            // A byte fits beside that value, so `None` leaves some bytes unwritten.
            return self.with(1);
        }
        let (none, mut at) = (MaybeUninit::new(None::<T>), 0);
        while at < size_of::<T>() {
            // SAFETY: the value takes up all of these bytes.
            self = self.with(2 + unsafe { none.as_ptr().cast::<u8>().add(at).read() } as u64);
            at += 1;
        }
        self
    }

    /// As [`of`](Self::of), for a type that is only written like the standard `Option` so far.
    pub const fn of_option<T>(_: core::marker::PhantomData<Option<T>>) -> Self {
        Self::of::<Option<T>>()
    }

    /// Mixes in one more fact.
    pub const fn with(self, fact: u64) -> Self {
        Self((self.0.rotate_left(23) ^ fact).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1))
    }

    /// The hash.
    pub const fn finish(self) -> u64 {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::Fingerprint;
    use core::num::NonZero;

    #[test]
    #[allow(dead_code)] // Only the layouts matter.
    fn types_of_one_size_differ_by_their_valid_values() {
        enum Three {
            A,
            B,
            C,
        }
        enum Shifted {
            A = 1,
            B,
            C,
        }
        #[repr(u32)]
        enum Wide {
            A,
            B,
        }
        macro_rules! fingerprints {
            ($($ty:ty),*) => { [$(const { Fingerprint::of::<$ty>().finish() }),*] };
        }
        let all = fingerprints!(
            u8,
            bool,
            NonZero<u8>,
            Three,
            Shifted,
            u32,
            char,
            NonZero<u32>,
            Wide,
            [u8; 2],
            [bool; 2]
        );
        assert_eq!(std::collections::HashSet::from(all).len(), all.len());
        let [signed, unsigned, float] = fingerprints!(i32, u32, f32);
        assert!(signed == unsigned && signed == float);
    }
}

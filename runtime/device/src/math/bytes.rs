//! Products of bytes, four at a time.

/// `sum`, plus the products of each of four bytes and its partner. It wraps, and on a GPU it is one
/// instruction. Bytes that are `i8` have an `i32` sum, and those that are `u8` a `u32`.
#[inline(always)]
pub fn dp4a<T: sealed::Byte>(a: [T; 4], b: [T; 4], sum: T::Sum) -> T::Sum {
    T::dp4a(a, b, sum)
}

mod sealed {
    pub trait Byte: Sized {
        type Sum;

        fn dp4a(a: [Self; 4], b: [Self; 4], sum: Self::Sum) -> Self::Sum;
    }
}

macro_rules! bytes {
    ($($byte:ident in $sum:ident by $instruction:literal),*) => {$(
        impl sealed::Byte for $byte {
            type Sum = $sum;

            #[cfg(target_arch = "nvptx64")]
            #[inline(always)]
            fn dp4a(a: [Self; 4], b: [Self; 4], mut sum: $sum) -> $sum {
                let (a, b) = (crate::words::word(&a, 0), crate::words::word(&b, 0));
                // SAFETY: it reads and writes registers only.
                unsafe {
                    core::arch::asm!($instruction, inout(reg32) sum, in(reg32) a, in(reg32) b, options(pure, nomem));
                }
                sum
            }

            #[cfg(not(target_arch = "nvptx64"))]
            #[inline]
            fn dp4a(a: [Self; 4], b: [Self; 4], sum: $sum) -> $sum {
                (0..4).fold(sum, |sum, at| sum.wrapping_add($sum::from(a[at]) * $sum::from(b[at])))
            }
        }
    )*};
}
bytes!(i8 in i32 by "dp4a.s32.s32 {0}, {1}, {2}, {0};", u8 in u32 by "dp4a.u32.u32 {0}, {1}, {2}, {0};");

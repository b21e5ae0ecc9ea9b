//! Random numbers that are mostly those at which arithmetic goes wrong.

/// A seeded source of them, for both the constants in kernels and their inputs.
pub struct Edges {
    /// For plain choices.
    pub random: fastrand::Rng,
}

impl Edges {
    /// The same seed gives the same numbers.
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed) }
    }

    /// A number below `bits`.
    pub fn shift(&mut self, bits: u32) -> u32 {
        match self.random.u32(..8) {
            0 | 1 => bits - 1,
            2 => 1,
            3 => bits / 2,
            4 => self.random.u32(..bits) / 8 * 8,
            _ => self.random.u32(..bits),
        }
    }

    /// An integer's bits, signed or not.
    pub fn integer(&mut self, bits: u32) -> u128 {
        let (top, near) = (1u128 << (bits - 1), self.random.i128(-1..=1).cast_unsigned());
        // The ends of the narrower types.
        let border = 1u128 << ([7, 8, 15, 16, 31, 32, 63, 64][self.random.usize(..8)] % bits);
        let size = match self.random.u32(..20) {
            ..4 => near,
            4..6 => top,
            6..8 => top.wrapping_add(near),
            8..11 => self.random.u128(..10),
            11..13 => border.wrapping_add(near),
            13 => self.random.u128(..130),
            14 => border.wrapping_add(self.random.u128(..70)),
            15 => (1u128 << self.random.u32(..bits)).wrapping_add(near),
            16 => self.random.u128(..) >> self.random.u32(128 - bits..128),
            17 => (0..16)
                .fold(0, |all, _| all << 8 | [0, 0, 0x7f, 0x80, 0xff][self.random.usize(..5)]),
            _ => self.random.u128(..),
        };
        (if self.random.u32(..5) == 0 { size.wrapping_neg() } else { size })
            & (u128::MAX >> (128 - bits))
    }

    /// The bits of a float that has 32 or 64.
    pub fn float(&mut self, bits: u32) -> u64 {
        let of = |x: f64| if bits == 32 { (x as f32).to_bits().into() } else { x.to_bits() };
        let (infinity, fraction) = (of(f64::INFINITY), if bits == 32 { 23 } else { 52 });
        let near = self.random.i64(-1..=1);
        let size = match self.random.u32(..20) {
            ..2 => 0,
            2 => infinity,
            3 => infinity | 1 << (fraction - 1),
            4 => infinity | (self.integer(fraction) as u64).max(1),
            5 => [1, (1 << fraction) - 1, 1 << fraction, infinity - 1][self.random.usize(..4)],
            6 => self.integer(fraction) as u64,
            7..10 => of(f64::from(self.random.u32(1..10)) / 2.0),
            10 => of(f64::from(self.random.u32(1..10)) / 2.0).wrapping_add_signed(near),
            11..14 => {
                let power =
                    [-149, -126, -24, -14, 7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64, 127, 128];
                of(2f64.powi(power[self.random.usize(..power.len())])).wrapping_add_signed(near)
            }
            14..16 => of(self.integer(64) as f64),
            16..18 => of(self.random.f64() * 300.0),
            _ => self.random.u64(..),
        };
        size & (u64::MAX >> (65 - bits)) | u64::from(self.random.u32(..5) < 2) << (bits - 1)
    }

    /// Often ASCII.
    pub fn character(&mut self) -> char {
        let code =
            if self.random.bool() { self.random.u32(..128) } else { self.integer(21) as u32 };
        char::from_u32(code).unwrap_or(char::MAX)
    }
}

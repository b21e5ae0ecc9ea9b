//! Numbers as error messages write them.

use std::fmt::{self, Display};

/// With commas between the thousands.
pub(crate) struct Count<T>(pub T);

impl<T: Display> Display for Count<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = self.0.to_string();
        for (at, digit) in digits.char_indices() {
            let starts_group = at > 0 && digits.len() > 4 && (digits.len() - at).is_multiple_of(3);
            write!(f, "{}{digit}", if starts_group { "," } else { "" })?;
        }
        Ok(())
    }
}

/// In the largest binary unit that fits.
pub(crate) struct Bytes(pub u64);

impl Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match [("GiB", 30), ("MiB", 20), ("KiB", 10)].into_iter().find(|unit| self.0 >> unit.1 > 0)
        {
            Some((unit, shift)) => {
                write!(f, "{:.1} {unit}", self.0 as f64 / (1u64 << shift) as f64)
            }
            None => write!(f, "{} bytes", self.0),
        }
    }
}

/// Extents, without the trailing axes of 1.
pub(crate) struct Sizes<A>(pub A);

impl<A: AsRef<[usize]>> Display for Sizes<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = self.0.as_ref();
        let shown = 1 + all.iter().rposition(|&len| len != 1).unwrap_or(0);
        f.write_str(
            &Vec::from_iter(all.iter().take(shown).map(|len| Count(len).to_string())).join(" x "),
        )
    }
}

/// A major and a minor version.
pub(crate) struct Version(u64, u64);

impl Version {
    pub(crate) fn of_cuda(version: u32) -> Self {
        Self((version / 1000).into(), (version % 1000 / 10).into())
    }

    pub(crate) fn of_ptx(version: u64) -> Self {
        Self(version / 10, version % 10)
    }
}

impl Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_people_write_them() {
        assert_eq!(
            format!("{} {} {}", Count(1024), Count(73728), Count(1_000_000)),
            "1024 73,728 1,000,000"
        );
        assert_eq!(format!("{}; {}", Bytes(1023), Bytes(3 << 29)), "1023 bytes; 1.5 GiB");
        assert_eq!(format!("{}; {}", Sizes([7, 1, 1]), Sizes([7, 1, 2])), "7; 7 x 1 x 2");
        assert_eq!(Version::of_cuda(12080).to_string(), "12.8");
    }
}

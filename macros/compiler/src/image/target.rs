//! A generation of GPU that PTX is emitted for.

use std::fmt;

/// Such as `sm_70` or `sm_90a`. Of those that a GPU can run, the greatest suits it best.
#[derive(Clone, Copy, Debug, Default, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    /// The compute capability, such as 70.
    pub capability: u32,
    /// Whether it has instructions that later generations lack, so that they cannot run it.
    pub is_specific: bool,
}

impl Target {
    /// For this generation and all later ones.
    pub const fn from(capability: u32) -> Self {
        Self { capability, is_specific: false }
    }

    /// Reads a name as it is displayed.
    pub fn named(name: &str) -> Option<Self> {
        let rest = name.strip_prefix("sm_")?;
        let digits = rest.strip_suffix('a');
        Some(Self {
            capability: digits.unwrap_or(rest).parse().ok()?,
            is_specific: digits.is_some(),
        })
    }

    /// Whether a GPU of this capability can run it.
    pub fn runs_on(self, capability: u32) -> bool {
        if self.is_specific { capability == self.capability } else { capability >= self.capability }
    }

    /// Whether it has all the instructions of `other`.
    pub fn includes(self, other: Self) -> bool {
        if other.is_specific { self == other } else { self.capability >= other.capability }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}{}", self.capability, if self.is_specific { "a" } else { "" })
    }
}

#[test]
fn a_specific_target_serves_its_own_generation_alone() {
    let [plain, specific] = ["sm_90", "sm_90a"].map(|name| Target::named(name).unwrap());
    assert_eq!([89, 90, 100].map(|gpu| plain.runs_on(gpu)), [false, true, true]);
    assert_eq!([89, 90, 100].map(|gpu| specific.runs_on(gpu)), [false, true, false]);
    assert!(specific > plain && specific.includes(plain) && !plain.includes(specific));
    assert_eq!(specific.to_string(), "sm_90a");
}

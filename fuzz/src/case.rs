//! A kernel's name, from which it can be made again on any machine.

use crate::kernel::RandomKernel;
use crate::{generate, shrink};
use std::cmp::Reverse;
use std::fmt::{self, Display};

/// As text, `7.120/3.15/0.2` is kernel 120 of seed 7, shrunk to candidate 15 for its output 3, and
/// that to candidate 2 for its output 0.
#[derive(Clone)]
pub(crate) struct Name {
    pub seed: u64,
    pub number: u64,
    pub steps: Vec<(usize, usize)>,
}

impl Name {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut pairs = text.split('/').map(|pair| pair.split_once('.'));
        let (seed, number) = pairs.next()??;
        let steps = pairs.map(|pair| pair?.0.parse().ok().zip(pair?.1.parse().ok()));
        Some(Self {
            seed: seed.parse().ok()?,
            number: number.parse().ok()?,
            steps: steps.collect::<Option<_>>()?,
        })
    }

    /// `None` if another version of the generator gave the name.
    pub(crate) fn kernel(&self) -> Option<RandomKernel> {
        let first =
            generate::kernel(fastrand::Rng::with_seed(self.seed).u64(..).wrapping_add(self.number));
        self.steps.iter().try_fold(first, |kernel, &(output, candidate)| {
            kernel.outputs.get(output)?;
            shrink::candidates(&kernel, output).into_iter().nth(candidate)
        })
    }

    pub(crate) fn then(&self, output: usize, candidate: usize) -> Self {
        Self { steps: [&self.steps[..], &[(output, candidate)]].concat(), ..*self }
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.seed, self.number)?;
        self.steps.iter().try_for_each(|(output, candidate)| write!(f, "/{output}.{candidate}"))
    }
}

/// The first kernels of a seed that have so many outputs between them.
pub(crate) fn batch(seed: u64, expressions: usize) -> Vec<(Name, RandomKernel)> {
    let names = (0..).map(|number| Name { seed, number, steps: Vec::new() });
    let (mut kernels, mut outputs) =
        (names.filter_map(|name| Some((name.clone(), name.kernel()?))), 0);
    std::iter::from_fn(|| {
        let next = kernels.next().filter(|_| outputs < expressions)?;
        outputs += next.1.outputs.len();
        Some(next)
    })
    .collect()
}

/// What a program has printed of a kernel that differs.
pub(crate) struct Finding {
    pub name: Name,
    pub kernel: RandomKernel,
    pub output: usize,
    pub line: String,
}

impl Finding {
    /// The smallest finding that came of each kernel in a log.
    pub(crate) fn smallest_in(log: &str) -> Vec<Self> {
        let read = |line: &str| {
            let mut words = line.strip_prefix(warpfit_fuzz::DIFFERS)?.split([' ', ':']);
            let name = Name::parse(words.next()?)?;
            Some((name, words.next()?.strip_prefix("out")?.parse::<usize>().ok()?, line.to_owned()))
        };
        let mut all = Vec::from_iter(log.lines().filter_map(read));
        // Each step makes a kernel smaller, and its candidates come smallest first.
        all.sort_by_key(|(name, ..)| {
            (name.seed, name.number, Reverse(name.steps.len()), name.steps.clone())
        });
        all.dedup_by_key(|(name, ..)| (name.seed, name.number));
        let remake = |(name, output, line): (Name, _, _)| {
            let kernel = name.kernel().filter(|kernel| output < kernel.outputs.len())?;
            Some(Self { name, kernel, output, line })
        };
        all.into_iter().filter_map(remake).collect()
    }

    pub(crate) fn candidates(&self) -> impl Iterator<Item = (Name, RandomKernel)> {
        let all = shrink::candidates(&self.kernel, self.output).into_iter().enumerate();
        all.map(|(at, kernel)| (self.name.then(self.output, at), kernel))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_the_same_kernels_and_another_gives_others() {
        let text =
            |seed| Vec::from_iter(batch(seed, 200).iter().map(|(_, kernel)| kernel.source()));
        assert!(text(1) == text(1) && text(1).iter().all(|kernel| !text(2).contains(kernel)));
    }

    /// The stand-in for a GPU gets one operation wrong, wherever it is.
    #[test]
    fn shrinking_ends_at_the_faulty_operation_alone() {
        let run = |cases: Vec<(Name, RandomKernel)>| -> String {
            let report = |(name, kernel): (Name, RandomKernel)| {
                let output = kernel
                    .outputs
                    .iter()
                    .position(|output| output.to_string().contains("reverse_bits"))?;
                Some(format!("{}{name} out{output}: wrong\n", warpfit_fuzz::DIFFERS))
            };
            cases.into_iter().filter_map(report).collect()
        };
        let mut findings = Finding::smallest_in(&run(batch(3, 400)));
        assert!(findings.len() >= 2);
        for mut finding in findings.drain(..2) {
            while let Some(smaller) =
                Finding::smallest_in(&run(finding.candidates().collect())).pop()
            {
                finding = smaller;
            }
            let [output] = &finding.kernel.outputs[..] else {
                panic!("{}", finding.kernel.source())
            };
            assert!(output.text == "$0.reverse_bits()" && output.parts().len() == 2, "{output}");
        }
    }
}

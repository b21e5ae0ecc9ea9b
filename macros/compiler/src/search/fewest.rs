//! Finds the least that has to be added to a slice for it to pass a test.

/// A part of `candidates` that passes, given that all of them do, and none of which can be left out.
pub(super) fn fewest<T: Clone, E>(
    candidates: &[T],
    passes: &mut impl FnMut(&[T]) -> Result<bool, E>,
) -> Result<Vec<T>, E> {
    beside(&[], candidates, passes)
}

/// `given` and `rest` pass together. Each needed one takes a few tries for each halving.
fn beside<T: Clone, E>(
    given: &[T],
    rest: &[T],
    passes: &mut impl FnMut(&[T]) -> Result<bool, E>,
) -> Result<Vec<T>, E> {
    if rest.is_empty() || passes(given)? {
        return Ok(Vec::new());
    } else if rest.len() == 1 {
        return Ok(rest.to_vec());
    }
    let (first, second) = rest.split_at(rest.len() / 2);
    let of_second = beside(&[given, first].concat(), second, passes)?;
    let of_first = beside(&[given, &of_second].concat(), first, passes)?;
    Ok([of_first, of_second].concat())
}

#[cfg(test)]
mod tests {
    #[test]
    fn just_the_needed_ones_are_found_in_few_tries() {
        let (mut random, all) = (fastrand::Rng::with_seed(1), Vec::from_iter(0..1000));
        for count in 0..6 {
            let (mut needed, mut tries) = (random.choose_multiple(0..1000, count), 0);
            needed.sort_unstable();
            let found = super::fewest(&all, &mut |some: &[i32]| {
                tries += 1;
                Ok::<_, ()>(needed.iter().all(|one| some.contains(one)))
            });
            assert_eq!(found, Ok(needed));
            assert!(tries <= 1 + 20 * count, "{tries}");
        }
    }
}

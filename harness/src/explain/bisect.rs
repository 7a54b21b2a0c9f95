//! Finds where along a row the answer changes, when some places give none. Pure.

/// The places before 0 are taken to be `false`, and those from `len` on `true`. Returns the places that
/// could be the first `true`: more than one only if those before the last gave no answer.
pub(super) fn bisect<E>(
    len: usize,
    mut ask: impl FnMut(usize) -> Result<Option<bool>, E>,
) -> Result<std::ops::RangeInclusive<usize>, E> {
    let (mut low, mut high, mut open) = (0, len, (0..len).collect::<Vec<_>>());
    while !open.is_empty() {
        let place = open.remove(open.len() / 2);
        match ask(place)? {
            Some(true) => high = place,
            Some(false) => low = place + 1,
            None => {}
        }
        open.retain(|place| (low..high).contains(place));
    }
    Ok(low..=high)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn it_narrows_as_far_as_the_answers_allow(silent in prop::collection::vec(prop::bool::weighted(0.2), 0..40), at in 0..41usize) {
            let (first, mut asked) = (at.min(silent.len()), 0);
            let Ok(range) = bisect(silent.len(), |place| {
                asked += usize::from(!silent[place]);
                Ok::<_, std::convert::Infallible>((!silent[place]).then_some(place >= first))
            });
            prop_assert!(range.contains(&first) && asked <= 6);
            prop_assert!((*range.start()..*range.end()).all(|place| silent[place]));
        }
    }
}

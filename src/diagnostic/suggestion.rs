//! "Did you mean" help for a misspelled name.

/// Up to this many choices are listed beside a suggestion.
const MAX_CHOICES_WITH_SUGGESTION: usize = 12;
const MAX_CHOICES: usize = 60;
const MIN_SIMILARITY: f64 = 0.55;

/// Returns the candidate most similar to `name`, if any is similar enough. Of equal scores, the first in
/// the case of `name` wins.
pub(crate) fn find_nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let is_same_case = |candidate: &str| candidate.contains(char::is_lowercase) == name.contains(char::is_lowercase);
    let name: String = name.to_lowercase().chars().take(100).collect();
    let compute_score = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        if may_be_similar(&name, &candidate) { compute_similarity(&name, &candidate) } else { 0.0 }
    };
    let mut nearest = None;
    let mut best_rank = None;
    for candidate in candidates {
        let score = compute_score(candidate);
        let rank = Some((score, is_same_case(candidate)));
        if score >= MIN_SIMILARITY && rank > best_rank {
            nearest = Some(candidate);
            best_rank = rank;
        }
    }
    nearest
}

fn compute_similarity(left: &str, right: &str) -> f64 {
    strsim::normalized_damerau_levenshtein(left, right).max(strsim::jaro_winkler(left, right) - 0.3)
}

/// Returns false, in linear time, if two names share too few characters to reach [`MIN_SIMILARITY`]. `left` has at most
/// 255 characters.
fn may_be_similar(left: &str, right: &str) -> bool {
    let mut counts = [0_u8; 64];
    for character in left.chars() {
        counts[character as usize % 64] += 1;
    }
    let mut shared_count = 0_u32;
    for character in right.chars() {
        let count = &mut counts[character as usize % 64];
        if *count > 0 {
            *count -= 1;
            shared_count += 1;
        }
    }
    let left_share = f64::from(shared_count) / left.chars().count() as f64;
    let right_share = f64::from(shared_count) / right.chars().count() as f64;
    left_share + right_share >= 2.0 * MIN_SIMILARITY - 1e-9
}

/// Names the candidate nearest to `name`, and all candidates when they are few.
pub(crate) fn format_suggestion<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> String {
    let candidates: Vec<S> = candidates.into_iter().collect();
    format_candidates(find_nearest(name, candidates.iter().map(AsRef::as_ref)), &candidates)
}

pub(super) fn format_candidates<S: AsRef<str>>(nearest: Option<&str>, candidates: &[S]) -> String {
    let join_all = || candidates.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match (nearest, candidates.len()) {
        (Some(nearest), 2..=MAX_CHOICES_WITH_SUGGESTION) => {
            format!("did you mean `{nearest}`? The choices are {}", join_all())
        }
        (Some(nearest), _) => format!("did you mean `{nearest}`?"),
        (None, 1..=MAX_CHOICES) => format!("the choices are {}", join_all()),
        (None, _) => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{MIN_SIMILARITY, compute_similarity, may_be_similar};

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_filter_accepts_every_similar_pair(prefix in "[a-d]{0,5}", left in "[a-hé]{1,12}", right in "[c-ké]{1,12}") {
            let left = format!("{prefix}{left}");
            let right = format!("{prefix}{right}");
            prop_assert!(may_be_similar(&left, &right) || compute_similarity(&left, &right) < MIN_SIMILARITY);
        }
    }
}

//! LexoRank, the strings by which issues and documents are ordered.

const FIRST: &str = "0|hzzzzz:";
const STEP: u64 = 8;
const MAX_NUMBER: u64 = 36_u64.pow(6) - 1;

/// A rank that sorts after `last`, or the first rank if there is none.
pub(crate) fn after(last: &str) -> String {
    let Some((bucket, number)) = last.split_once('|') else { return FIRST.to_owned() };
    let (whole, fraction) = number.split_once(':').unwrap_or((number, ""));
    let rounding = u64::from(!fraction.is_empty());
    match u64::from_str_radix(whole, 36).map(|whole| whole.saturating_add(rounding + STEP)) {
        Ok(next) if next < MAX_NUMBER => {
            let digit = |place| char::from_digit((next / 36_u64.pow(place) % 36) as u32, 36);
            format!("{bucket}|{}:", (0..6).rev().filter_map(digit).collect::<String>())
        }
        _ => format!("{last}i"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rank_follows_the_last() {
        for (last, next) in [
            ("", "0|hzzzzz:"),
            ("0|hzzzzz:", "0|i00007:"),
            ("0|i00007:", "0|i0000f:"),
            ("0|i00007:i", "0|i0000g:"),
            ("0|zzzzzy:", "0|zzzzzy:i"),
        ] {
            assert_eq!(after(last), next);
        }
    }
}

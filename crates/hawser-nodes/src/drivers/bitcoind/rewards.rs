//! What mining earns on regtest, and when it can be spent.

const FIRST_REWARD_SATS: u64 = 50 * super::SATS_PER_BTC;
const HALVING_BLOCKS: u32 = 150;
/// A wallet spends a reward once this many blocks lie on top of its own.
const MATURITY: u32 = 100;

fn reward(height: u32) -> u64 {
    FIRST_REWARD_SATS.checked_shr(height / HALVING_BLOCKS).unwrap_or(0)
}

/// The fewest blocks on top of `height` that make `sats` more spendable, if any number does.
/// `immature` has the confirmations and the amount of each reward that the wallet is waiting for.
pub(super) fn blocks_to_earn(sats: u64, height: u32, immature: &[(i64, u64)]) -> Option<u32> {
    let mut earned = 0_u64;
    for blocks in 1_u32.. {
        let ripening =
            immature.iter().filter(|it| it.0 == i64::from(MATURITY + 1) - i64::from(blocks));
        let gain = match blocks.checked_sub(MATURITY).filter(|nth| *nth > 0) {
            Some(nth) => Some(reward(height.saturating_add(nth))).filter(|reward| *reward > 0)?,
            None => ripening.fold(0_u64, |sum, (_, amount)| sum.saturating_add(*amount)),
        };
        earned = earned.saturating_add(gain);
        if earned >= sats {
            return Some(blocks);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::super::SATS_PER_BTC as BTC;
    use super::blocks_to_earn;

    #[test]
    fn rewards_that_are_already_mined_count_first() {
        assert_eq!(blocks_to_earn(BTC, 1, &[(1, 50 * BTC)]), Some(100));
        assert_eq!(blocks_to_earn(51 * BTC, 1, &[(1, 50 * BTC)]), Some(101));
        assert_eq!(blocks_to_earn(60 * BTC, 120, &[(100, 50 * BTC), (98, 50 * BTC)]), Some(3));
    }

    #[test]
    fn rewards_halve_until_there_are_none() {
        assert_eq!(blocks_to_earn(100 * BTC, 148, &[]), Some(103));
        assert_eq!(blocks_to_earn(20 * BTC, 450, &[]), Some(104));
        assert_eq!(blocks_to_earn(15_000 * BTC, 0, &[]), None);
        assert_eq!(blocks_to_earn(1, 10_000, &[]), None);
    }
}

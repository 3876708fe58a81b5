//! Random choices that a seed repeats in every release, which no general library promises.

/// SplitMix64.
pub(crate) struct Seeded(pub(crate) u64);

const INCREMENT: u64 = 0x9e37_79b9_7f4a_7c15;

impl Seeded {
    /// As it is after `count` numbers have been drawn.
    pub(crate) fn skipping(self, count: u64) -> Self {
        Self(self.0.wrapping_add(count.wrapping_mul(INCREMENT)))
    }

    /// A number from 0 up to but not including `bound`, or 0 if that is 0.
    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(INCREMENT);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((u128::from(mixed ^ (mixed >> 31)) * u128::from(bound)) >> 64) as u64
    }

    /// An index into a list of this length.
    pub(crate) fn index(&mut self, length: usize) -> usize {
        self.below(length as u64) as usize
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_sequence_is_the_published_one() {
        // With the largest bound, each number is the generator's output less one.
        assert_eq!(super::Seeded(0).below(u64::MAX), 0xe220_a839_7b1d_cdaf - 1);
    }
}

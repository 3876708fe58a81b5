//! Measuring a binary alone, or interleaved with the one that `--against` names.

use anyhow::Result;

use super::figure::{Aim, Figure};

/// The least ratio that counts as no worse. Two equal programs differ by about this much.
pub(super) const NO_WORSE: f64 = 0.95;

/// One value for the binary that is measured, and one for the other binary if there is one.
#[derive(Clone, Copy)]
pub(super) struct Pair<T> {
    pub(super) own: T,
    pub(super) other: Option<T>,
}

impl<T> Pair<T> {
    pub(super) fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Pair<U> {
        Pair { own: convert(self.own), other: self.other.map(convert) }
    }

    pub(super) fn try_map<U>(self, mut convert: impl FnMut(T) -> Result<U>) -> Result<Pair<U>> {
        Ok(Pair { own: convert(self.own)?, other: self.other.map(convert).transpose()? })
    }

    pub(super) fn as_ref(&self) -> Pair<&T> {
        Pair { own: &self.own, other: self.other.as_ref() }
    }

    /// Runs `measure` on both, `rounds` times each. They alternate, and so does which goes first,
    /// so that a change in the machine's load falls on both alike.
    pub(super) fn interleave<Reading>(
        &mut self,
        rounds: usize,
        mut measure: impl FnMut(&mut T) -> Result<Reading>,
    ) -> Result<Pair<Vec<Reading>>> {
        let mut readings = self.as_ref().map(|_| Vec::new());
        for round in 0..rounds {
            let other = self.other.as_mut().zip(readings.other.as_mut());
            let mut order = [Some((&mut self.own, &mut readings.own)), other];
            order.rotate_left(round % 2);
            for (subject, readings) in order.into_iter().flatten() {
                readings.push(measure(subject)?);
            }
        }
        Ok(readings)
    }
}

impl<Reading> Pair<Vec<Reading>> {
    /// Adds the readings of `more` to each side.
    pub(super) fn extend(&mut self, more: Pair<impl IntoIterator<Item = Reading>>) {
        self.own.extend(more.own);
        if let Some((other, more)) = self.other.as_mut().zip(more.other) {
            other.extend(more);
        }
    }

    /// The row for one `value` of each reading. Beside another binary, the aim is to be no worse
    /// than it. Less is then better, unless the usual `aim` is a minimum.
    pub(super) fn figure(
        &self,
        what: &str,
        unit: &'static str,
        aim: Option<Aim>,
        value: impl Fn(&Reading) -> f64,
    ) -> Figure {
        let samples = self.as_ref().map(|readings| readings.iter().map(&value).collect());
        let aim = match aim {
            _ if self.other.is_none() => aim,
            Some(Aim::AtLeast(_)) => Some(Aim::TimesAboveBaseline(NO_WORSE)),
            _ => Some(Aim::TimesBelowBaseline(NO_WORSE)),
        };
        Figure { what: what.into(), unit, hawser: samples.own, baseline: samples.other, aim }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_goes_first_in_every_other_round_and_keeps_its_own_readings() {
        let mut order = String::new();
        let readings = Pair { own: 'a', other: Some('b') }.interleave(3, |side| {
            order.push(*side);
            Ok(order.len())
        });
        let readings = readings.unwrap();
        assert_eq!(order, "abbaab");
        assert_eq!((readings.own, readings.other), (vec![1, 4, 5], Some(vec![2, 3, 6])));
    }

    #[test]
    fn beside_another_binary_the_aim_is_a_ratio_in_the_right_direction() {
        let row = |other, aim| {
            Pair { own: vec![50.0], other }.figure("It", "x", Some(aim), |it| *it).row()
        };
        let twice = || Some(vec![100.0]);
        assert!(row(None, Aim::AtMost(60.0)).ends_with("|  |  | at most 60 x | yes |\n"));
        assert!(row(twice(), Aim::AtMost(1.0)).ends_with("| 2.0 | ratio at least 0.95 | yes |\n"));
        assert!(
            row(twice(), Aim::AtLeast(1.0)).ends_with("| 0.50 | ratio at least 0.95 | **no** |\n")
        );
    }
}

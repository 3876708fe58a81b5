//! One row of the results.

pub(super) struct Figure {
    pub(super) what: String,
    pub(super) unit: &'static str,
    pub(super) hawser: Samples,
    /// The same measure of the program that Hawser is compared with.
    pub(super) baseline: Option<Samples>,
    pub(super) aim: Option<Aim>,
}

/// What Hawser's median should be.
#[derive(Clone, Copy)]
pub(super) enum Aim {
    AtMost(f64),
    AtLeast(f64),
    /// The baseline's median divided by this, or less.
    TimesBelowBaseline(f64),
    /// The baseline's median multiplied by this, or more.
    TimesAboveBaseline(f64),
}

impl Figure {
    pub(super) const HEADER: &str = "| Measure | Runs | Hawser | Baseline | Ratio | Aim | Met |\n\
         |---|--:|--:|--:|--:|---|---|\n";

    /// A figure with no baseline and no aim.
    pub(super) fn plain(
        what: &str,
        unit: &'static str,
        values: impl IntoIterator<Item = f64>,
    ) -> Self {
        let hawser = values.into_iter().collect();
        Self { what: what.into(), unit, hawser, baseline: None, aim: None }
    }

    pub(super) fn row(&self) -> String {
        let unit = self.unit;
        let median = self.hawser.median();
        let ratio = self.baseline.as_ref().map(|baseline| match self.aim {
            Some(Aim::TimesAboveBaseline(_)) => median / baseline.median(),
            _ => baseline.median() / median,
        });
        let verdict = self.aim.map(|aim| match aim {
            Aim::AtMost(most) => (format!("at most {most} {unit}"), median <= most),
            Aim::AtLeast(least) => (format!("at least {least} {unit}"), median >= least),
            Aim::TimesBelowBaseline(times) | Aim::TimesAboveBaseline(times) => {
                (format!("ratio at least {times}"), ratio.is_some_and(|ratio| ratio >= times))
            }
        });
        let (aim, met) =
            verdict.map(|(aim, met)| (aim, if met { "yes" } else { "**no**" })).unzip();
        format!(
            "| {} | {} | {} | {} | {} | {} | {} |\n",
            self.what,
            self.hawser.0.len(),
            self.hawser.describe(unit),
            self.baseline.as_ref().map(|baseline| baseline.describe(unit)).unwrap_or_default(),
            ratio
                .map(|ratio| format!("{ratio:.*}", if ratio < 2.0 { 2 } else { 1 }))
                .unwrap_or_default(),
            aim.unwrap_or_default(),
            met.unwrap_or_default(),
        )
    }
}

/// One value for each run, in rising order.
pub(super) struct Samples(Vec<f64>);

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        Self(values)
    }
}

impl Samples {
    pub(super) fn median(&self) -> f64 {
        self.quartile(2)
    }

    fn quartile(&self, which: usize) -> f64 {
        let at = |index: usize| self.0.get(index).copied().unwrap_or(f64::NAN);
        let quarters = self.0.len().saturating_sub(1) * which;
        let below = at(quarters / 4);
        let above = at(quarters.div_ceil(4));
        below + (above - below) * (quarters % 4) as f64 / 4.0
    }

    /// The median, then the range of the middle half.
    fn describe(&self, unit: &str) -> String {
        let decimals = usize::from(self.median() < 100.0);
        let [low, median, high] = [1, 2, 3].map(|which| self.quartile(which));
        if self.0.len() == 1 {
            return format!("{median:.decimals$} {unit}");
        }
        format!("{median:.decimals$} {unit} ({low:.decimals$}–{high:.decimals$})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(aim: Aim) -> String {
        let hawser = [9.0, 1.0, 3.0, 5.0].into_iter().collect();
        let baseline = Some([100.0].into_iter().collect());
        Figure { what: "Start".into(), unit: "ms", hawser, baseline, aim: Some(aim) }.row()
    }

    #[test]
    fn a_row_gives_medians_quartiles_and_their_ratio() {
        assert_eq!(
            row(Aim::TimesBelowBaseline(25.0)),
            "| Start | 4 | 4.0 ms (2.5–6.0) | 100 ms | 25.0 | ratio at least 25 | yes |\n"
        );
    }

    #[test]
    fn each_kind_of_aim_can_be_met_and_missed() {
        for met in [Aim::AtMost(4.0), Aim::AtLeast(4.0), Aim::TimesAboveBaseline(0.04)] {
            assert!(row(met).ends_with("| yes |\n"));
        }
        for missed in [
            Aim::AtMost(3.9),
            Aim::AtLeast(4.1),
            Aim::TimesBelowBaseline(25.1),
            Aim::TimesAboveBaseline(0.05),
        ] {
            assert!(row(missed).ends_with("| **no** |\n"));
        }
    }
}

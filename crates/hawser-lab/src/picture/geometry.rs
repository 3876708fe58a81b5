//! Points in the plane, with y downwards.

use std::ops::{Add, Mul, Sub};

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub(crate) struct Point {
    pub(super) x: f64,
    pub(super) y: f64,
}

impl Point {
    pub(super) fn polar(length: f64, angle: f64) -> Self {
        Self { x: length * angle.cos(), y: length * angle.sin() }
    }

    /// Never zero, so that it can divide.
    pub(super) fn length(self) -> f64 {
        self.dot(self).sqrt().max(1e-9)
    }

    pub(super) fn dot(self, other: Self) -> f64 {
        self.x * other.x + self.y * other.y
    }

    pub(super) fn turned(self, angle: f64) -> Self {
        let (sin, cos) = angle.sin_cos();
        Self { x: self.x * cos - self.y * sin, y: self.x * sin + self.y * cos }
    }

    /// Of length one, at a right angle to this.
    pub(super) fn normal(self) -> Self {
        Self { x: self.y, y: -self.x } * self.length().recip()
    }
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y }
    }
}

impl Mul<f64> for Point {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { x: self.x * factor, y: self.y * factor }
    }
}

pub(super) fn centre(points: &[Point]) -> Point {
    points.iter().fold(Point::default(), |sum, point| sum + *point)
        * (points.len().max(1) as f64).recip()
}

/// The top left and bottom right corners of the box around `points`.
pub(super) fn bounds(points: &[Point]) -> (Point, Point) {
    let corner = |pick: fn(f64, f64) -> f64| {
        let further = |a: Point, b: Point| Point { x: pick(a.x, b.x), y: pick(a.y, b.y) };
        points.iter().copied().reduce(further).unwrap_or_default()
    };
    (corner(f64::min), corner(f64::max))
}

/// Turns `points` so that they lie wide, with the first in the top left.
pub(super) fn lay_flat(points: &mut [Point]) {
    let middle = centre(points);
    let (mut skew, mut width) = (0.0, 0.0);
    for Point { x, y } in points.iter().map(|point| *point - middle) {
        (skew, width) = (skew + 2.0 * x * y, width + x * x - y * y);
    }
    let angle = -f64::atan2(skew, width) / 2.0;
    points.iter_mut().for_each(|point| *point = (*point - middle).turned(angle));
    let first = points.first().copied().unwrap_or_default();
    for point in points {
        *point = Point { x: -point.x * first.x.signum(), y: -point.y * first.y.signum() };
    }
}

/// Turns and mirrors `points` to lie as `model` does, as nearly as they can.
pub(super) fn align(points: &mut [Point], model: &[Point]) {
    let (middle, target) = (centre(points), centre(model));
    let mirrored = |point: Point, sign: f64| Point { x: point.x * sign, y: point.y };
    // As an angle, the best turn. As a length, how well that fits.
    let fit = |sign| {
        points.iter().zip(model).fold(Point::default(), |sum, (point, model)| {
            let (a, b) = (mirrored(*point - middle, sign), *model - target);
            sum + Point { x: a.dot(b), y: a.x * b.y - a.y * b.x }
        })
    };
    let sign = if fit(-1.0).length() > fit(1.0).length() { -1.0 } else { 1.0 };
    let angle = fit(sign).y.atan2(fit(sign).x);
    for point in points {
        *point = mirrored(*point - middle, sign).turned(angle) + target;
    }
}

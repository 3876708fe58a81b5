//! The picture as an SVG that stands alone, and follows its viewer's light or dark theme.

use std::collections::HashMap;

use super::geometry::{Point, bounds};
use super::{COLOURS, Channel, Node, Picture, clipped, grouped, squeezed};

const RADIUS: f64 = 34.0;
const MARGIN: Point = Point { x: 90.0, y: 80.0 };
const HEADING: f64 = 50.0;
const NARROWEST: f64 = 560.0;
/// Beyond this, written balances would hide the graph. Each channel's tooltip still has them.
const MOST_LABELLED: usize = 40;
/// The characters that fit in a node. A longer name is also written under it.
const LONGEST_INSIDE: usize = 8;
const LONGEST_BELOW: usize = 24;
const STYLE: &str = "\
text{font:500 13px system-ui,sans-serif;fill:#1b2230;text-anchor:middle}\
.paper{fill:#fff}.halo{paint-order:stroke;stroke:#fff;stroke-width:4px;font-size:12px}\
.title{font-size:18px;font-weight:650;text-anchor:start}.note{text-anchor:start}\
.small{font-size:10px}.small,.note{opacity:.65}.faded{opacity:.45}path{fill:none;stroke-width:5}\
@media(prefers-color-scheme:dark){text{fill:#e6eaf2}.paper{fill:#11151d}.halo{stroke:#11151d}}";

impl Picture {
    /// The nodes must have their places.
    pub(crate) fn svg(&self) -> String {
        let (least, most) = bounds(&Vec::from_iter(self.nodes.iter().map(|node| node.place)));
        let width = (most.x - least.x + 2.0 * MARGIN.x).max(NARROWEST);
        let height = most.y - least.y + 2.0 * MARGIN.y + HEADING;
        let shift = Point { x: (width - least.x - most.x) / 2.0, y: MARGIN.y + HEADING - least.y };

        let (mut strokes, mut labels, mut lanes) = (String::new(), String::new(), HashMap::new());
        for (channel, ends @ [one, other]) in self.links() {
            let lane: &mut i32 = lanes.entry((one.min(other), one.max(other))).or_default();
            let curve = Curve::between(ends.map(|end| self.nodes[end].place + shift), *lane);
            *lane += 1;
            strokes += &stroke(channel, &curve, ends.map(|end| COLOURS[self.nodes[end].colour]));
            if self.channels.len() <= MOST_LABELLED {
                labels += &balances(channel, &curve);
            }
        }
        let nodes: String = self.nodes.iter().map(|it| node(it, it.place + shift)).collect();
        let name = escape(&self.name, 48);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" \
             width=\"{width}\" height=\"{height}\" role=\"img\">\n<title>{}</title>\n\
             <style>{STYLE}</style>\n<rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n\
             <text class=\"title\" x=\"24\" y=\"36\">{name}</text>\n\
             <text class=\"note\" x=\"24\" y=\"58\">Block {}. Each end of a channel shows that \
             node's balance, in sats.</text>\n{strokes}{labels}{nodes}</svg>\n",
            escape(&self.name, 200),
            grouped(self.height.into()),
        )
    }
}

/// A quadratic curve from one node's rim to another's.
struct Curve([Point; 3]);

impl Curve {
    /// Lane 0 is straight. Further channels between the same nodes bow out to either side.
    fn between([from, to]: [Point; 2], lane: i32) -> Self {
        let bow = f64::from((lane + 1) / 2 * if lane % 2 == 0 { -90 } else { 90 });
        let control = (from + to) * 0.5 + (to - from).normal() * bow;
        let rim = |end: Point| end + (control - end) * (RADIUS / (control - end).length());
        Self([rim(from), control, rim(to)])
    }

    fn at(&self, along: f64) -> Point {
        let ([from, control, to], rest) = (self.0, 1.0 - along);
        from * (rest * rest) + control * (2.0 * rest * along) + to * (along * along)
    }
}

fn stroke(channel: &Channel, Curve([from, control, to]): &Curve, colours: [&str; 2]) -> String {
    let path = format!(
        "<path pathLength=\"100\" d=\"M{:.0} {:.0}Q{:.0} {:.0} {:.0} {:.0}\"",
        from.x, from.y, control.x, control.y, to.x, to.y
    );
    let ends = channel.ends.each_ref();
    let [near, far] = ends.map(|end| 100.0 * end.sats as f64 / channel.capacity.max(1) as f64);
    let shares = ends.map(|end| format!("{} {} sats", escape(&end.node, 66), grouped(end.sats)));
    let remarks = Some(channel.remarks().join(", ")).filter(|it| !it.is_empty());
    format!(
        "<g{}><title>{}, {}</title>{path} stroke=\"#8884\"/>\
         {path} stroke=\"{}\" stroke-dasharray=\"{near:.1} 200\"/>\
         {path} stroke=\"{}\" stroke-dasharray=\"0 {:.1} 200\"/></g>\n",
        if channel.state.remark().is_some() { " class=\"faded\"" } else { "" },
        shares.join(", "),
        remarks.as_deref().unwrap_or("active"),
        colours[0],
        colours[1],
        (100.0 - far).max(0.0),
    )
}

fn balances(channel: &Channel, curve: &Curve) -> String {
    let label = |along: f64, drop: i32, text: &str| {
        let (Point { x, y }, slope) = (curve.at(along), curve.at(along + 0.01) - curve.at(along));
        let angle = slope.y.atan2(slope.x).to_degrees();
        let upright = (angle + 90.0).rem_euclid(180.0) - 90.0;
        format!(
            "<text class=\"halo\" y=\"{drop}\" \
             transform=\"translate({x:.0} {y:.0}) rotate({upright:.0})\">{text}</text>\n"
        )
    };
    let [near, far] = channel.ends.each_ref().map(|end| grouped(end.sats));
    let remarks = Some(channel.remarks().join(" · ")).filter(|it| !it.is_empty());
    let remark = remarks.map(|remarks| label(0.5, 18, &remarks));
    label(0.24, -9, &near) + &label(0.76, -9, &far) + &remark.unwrap_or_default()
}

fn node(node: &Node, Point { x, y }: Point) -> String {
    let (colour, corner) =
        if node.kind == "bitcoin" { ("#8a93a5", 12.0) } else { (COLOURS[node.colour], RADIUS) };
    let name = |most| escape(&squeezed(&node.name, most), most);
    let (inside, below) = if node.name.chars().count() > LONGEST_INSIDE {
        let below = format!("<text class=\"halo\" y=\"52\">{}</text>", name(LONGEST_BELOW));
        (name(LONGEST_INSIDE - 1), below)
    } else {
        (name(LONGEST_INSIDE), String::new())
    };
    format!(
        "<g transform=\"translate({x} {y})\"><title>{}</title>\
         <rect class=\"paper\" x=\"-{RADIUS}\" y=\"-{RADIUS}\" width=\"{side}\" height=\"{side}\" \
         rx=\"{corner}\" stroke=\"{colour}\" stroke-width=\"3\"{}/>\
         <text y=\"1\">{inside}</text><text class=\"small\" y=\"15\">{}</text>{below}</g>\n",
        escape(&node.name, 66),
        if node.is_faded() { " stroke-dasharray=\"4 5\"" } else { "" },
        escape(&node.caption(), 11),
        side = 2.0 * RADIUS,
    )
}

/// For the content of an element. No text of a network's goes into an attribute.
fn escape(text: &str, most: usize) -> String {
    clipped(text, most).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::super::{ChannelState, End};
    use super::*;

    #[test]
    fn long_names_are_told_apart_and_funds_at_neither_end_are_explained() {
        let names = ["merchant-one", "merchant-two"];
        let node = |(name, x): (&str, f64)| Node {
            name: name.into(),
            place: Point { x, y: 0.0 },
            ..Node::default()
        };
        let channel = Channel {
            point: String::new(),
            ends: names.map(|name| End { node: name.into(), sats: 400_000 }),
            capacity: 1_000_000,
            pending: 200_000,
            state: ChannelState::Active,
            is_private: true,
            wait: Default::default(),
            assets: None,
        };
        let nodes = names.into_iter().zip([0.0, 300.0]).map(node).collect();
        let svg = Picture { nodes, channels: vec![channel], ..Picture::default() }.svg();
        for part in [
            ">mer…one</text>",
            ">merchant-two</text>",
            ">200,000 pending · private</text>",
            "sats, 200,000 pending, private</title>",
        ] {
            assert!(svg.contains(part), "{part} in {svg}");
        }
    }
}

//! The algorithms' speeds as bars, in SVG.

use std::fmt::Write;

const LABELS: f64 = 280.0;
/// The length of a bar at the peer's speed.
const UNIT: f64 = 200.0;
const ROW: usize = 20;

/// A bar for each name, and its speed as a share of its peer's.
pub(crate) fn bars(speeds: &[(String, f64)]) -> String {
    let longest = speeds.iter().fold(1.0, |longest, bar| bar.1.max(longest));
    let (width, bottom, peer) =
        (LABELS + UNIT * longest + 50.0, ROW * speeds.len() + 10, LABELS + UNIT);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width:.0}' height='{}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n",
        bottom + 24
    );
    for (row, (name, speed)) in speeds.iter().enumerate() {
        let (top, name) = (10 + ROW * row, name.replace('`', ""));
        let (line, colour) = (top + 11, if *speed < 1.0 { "#d9822b" } else { "#2a7ab0" });
        let _ = writeln!(
            svg,
            "<text x='{}' y='{line}' text-anchor='end'>{name}</text>\
             <rect x='{LABELS}' y='{top}' width='{:.0}' height='14' fill='{colour}'/>\
             <text x='{:.0}' y='{line}'>{speed:.2}x</text>",
            LABELS - 8.0,
            UNIT * speed,
            LABELS + UNIT * speed.max(1.0) + 6.0,
        );
    }
    svg + &format!(
        "<line x1='{peer}' x2='{peer}' y1='4' y2='{bottom}' stroke='black'/>\
         <text x='{peer}' y='{}' text-anchor='middle'>the peer's speed</text>\n</svg>\n",
        bottom + 16
    )
}

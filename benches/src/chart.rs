//! A bar chart in SVG.

use crate::results;

const WIDTH: usize = 720;
const LABEL_WIDTH: usize = 120;
const LONGEST_BAR: f64 = 510.0;
const ROW: usize = 20;

/// A heading, and the name and seconds of each bar under it.
pub(crate) type Group<'a> = (String, Vec<(&'a str, f64)>);

/// Each group has its own linear scale. The background is opaque, so that it reads on a dark page.
pub(crate) fn bars(groups: &[Group], highlighted: &str) -> String {
    let (mut body, mut y) = (String::new(), ROW / 2);
    for (heading, bars) in groups {
        y += ROW;
        body += &format!("<text x=\"12\" y=\"{y}\" font-weight=\"bold\">{heading}</text>\n");
        let longest = bars.iter().map(|bar| bar.1).fold(f64::MIN_POSITIVE, f64::max);
        for &(name, seconds) in bars {
            y += ROW;
            let length = (seconds / longest * LONGEST_BAR).ceil() as usize;
            let colour = if name == highlighted { "#0b6bcb" } else { "#a7b0ba" };
            body += &format!(
                "<text x=\"{}\" y=\"{y}\" text-anchor=\"end\">{name}</text>\
                 <rect x=\"{LABEL_WIDTH}\" y=\"{}\" width=\"{length}\" height=\"14\" fill=\"{colour}\"/>\
                 <text x=\"{}\" y=\"{y}\">{}</text>\n",
                LABEL_WIDTH - 8,
                y - 12,
                LABEL_WIDTH + length + 6,
                results::time(seconds),
            );
        }
        y += ROW / 2;
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{}\" \
         font-family=\"sans-serif\" font-size=\"13\" fill=\"#1f2328\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>\n{body}</svg>\n",
        y + ROW / 2
    )
}

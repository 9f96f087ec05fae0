//! What `renym find` prints.

use renym_engine::Found;

use super::View;
use super::json::document;
use crate::args::Format;
use crate::text::{self, Clean, Lines, quote};

pub(super) fn render(view: &View, found: &Found) -> Vec<u8> {
    if view.format == Format::Json {
        return document(found);
    }
    let mut out = Lines::new(view.color);
    for it in &found.symbols {
        out.styled(text::FAINT, format_args!("{:<9} ", it.kind));
        out.styled(text::STRONG, quote(&it.target)).plain("  ");
        out.styled(text::GUTTER, format_args!("{}:{}", Clean(&it.path), it.line)).end();
    }
    match found.total - found.symbols.len() {
        0 if found.total == 0 => out.plain("no symbol has a name like that").end(),
        0 => {}
        more => {
            out.styled(text::FAINT, format_args!("... and {more} more; --limit shows them")).end()
        }
    }
    out.finish().into_bytes()
}

//! Plans a rename that is blocked, edits the file that blocks it, plans again and applies.
//!
//! ```sh
//! cargo run -p renym-engine --example replan
//! ```

use std::error::Error;
use std::fs;

use renym_engine::apply::{self, ApplyOptions};
use renym_engine::{Change, Options, Request, Workspace};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let root = folder.path();
    fs::write(root.join("cart.py"), "class Cart:\n    def total(self): ...\n")?;
    fs::write(root.join("invoice.py"), "class Invoice:\n    def total(self): ...\n")?;
    fs::write(root.join("report.py"), "def show(item):\n    print(item.total())\n")?;

    let mut workspace = Workspace::open(&Options::new(root))?;
    let request = Request::new([Change::rename("cart.Cart.total", "subtotal")]);

    // Nothing says whether `item` is a cart or an invoice.
    for site in workspace.plan(&request)?.blocking() {
        println!("blocked at {}: {}", site.at, site.detail);
    }

    // An annotation does. The workspace is told what changed, and keeps the rest of its work.
    let annotated = "from cart import Cart\n\ndef show(item: Cart):\n    print(item.total())\n";
    fs::write(root.join("report.py"), annotated)?;
    workspace.refresh(&["report.py".into()]);
    let parsed_before = workspace.stats().files_parsed;
    let plan = workspace.plan(&request)?;
    println!("files parsed again: {}", workspace.stats().files_parsed - parsed_before);
    for edit in &plan.edits {
        println!("{}: {} becomes {}, by {}", edit.at, edit.old, edit.new, edit.evidence);
    }

    // This refuses a plan that is not complete.
    apply::apply(&workspace, &plan, &ApplyOptions::default())?;
    print!("{}", fs::read_to_string(root.join("report.py"))?);
    Ok(())
}

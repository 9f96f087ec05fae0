//! `addPage`, whose successor keeps a copy of the page.

use super::{NEITHER, client};
use crate::harness::list;

#[test]
fn a_page_that_may_change_after_it_is_added_is_flagged() {
    let bodies = [
        (false, "writer.addPage(reader.getPage(0))"),
        (
            false,
            "for page in reader.pages:\n        page.rotateClockwise(90)\n        writer.addPage(page)",
        ),
        (
            false,
            "for n in range(2):\n        page = reader.pages[n]\n        page.rotateClockwise(90)\n        writer.addPage(page)",
        ),
        (
            false,
            "page = reader.pages[0]\n    writer.addPage(page)\n    page = reader.pages[1]\n    page.rotateClockwise(90)\n    writer.addPage(page)",
        ),
        (
            false,
            "a = reader.pages[0]\n    writer.addPage(a)\n    b = reader.pages[1]\n    b.rotateClockwise(90)\n    writer.addPage(b)",
        ),
        (
            false,
            "page = reader.pages[0]\n    writer.addPage(page)\n    writer.addPage(page)\n    print(len(reader.pages))",
        ),
        (true, "page = reader.pages[0]\n    writer.addPage(page)\n    page.rotateClockwise(90)"),
        (
            true,
            "page = reader.pages[0]\n    for _ in range(2):\n        page.rotateClockwise(90)\n        writer.insertPage(page=page)",
        ),
        (
            true,
            "for page in reader.pages:\n        writer.addPage(page)\n    reader.pages[0].rotateClockwise(90)",
        ),
        (
            true,
            "writer.addPage(reader.pages[0])\n    first = reader.pages[0]\n    first['/Rotate'] = 90",
        ),
        (
            true,
            "for page in reader.pages:\n        given.append(page)\n        writer.addPage(page)",
        ),
        (true, "writer.addPage(given)"),
        (
            true,
            "page = reader.pages[0]\n    box = page.mediaBox\n    writer.addPage(page)\n    box.upperRight = 1, 1",
        ),
        (
            false,
            "for n, page in enumerate(reader.pages):\n        writer.addPage(page)\n    reader.stream.close()",
        ),
        (
            true,
            "pages = [it for it in reader.pages]\n    for page in pages:\n        writer.addPage(page)\n    given(pages)",
        ),
        (true, "page = reader.pages[0]\n    kept = [page]\n    writer.addPage(page)"),
        (true, "writer.addPage(reader.pages[0])\n    turned = given(reader.pages[0])"),
        (true, "writer.addPage(page := reader.pages[0])\n    page.rotateClockwise(90)"),
        (
            true,
            "page = reader.pages[0]\n    writer.addPage(page.rotateClockwise(90))\n    page.mergePage(given)",
        ),
        (true, "list(map(writer.addPage, given))"),
        (true, "writer.appendPagesFromReader(reader)\n    reader.pages[0].rotateClockwise(90)"),
    ];
    let head = "from PyPDF2 import PdfFileReader, PdfFileWriter\n\ndef run(given):\n    reader, writer = PdfFileReader('a'), PdfFileWriter()\n    ";
    let project = client(NEITHER, &[]);
    for (number, (_, body)) in bodies.iter().enumerate() {
        project.write(&format!("use{number}.py"), format!("{head}{body}\n"));
    }
    let report = project.json("migrate pypdf", 1);
    for (number, (is_flagged, body)) in bodies.iter().enumerate() {
        let warns = |it: &serde_json::Value| {
            it["path"] == format!("use{number}.py")
                && it["detail"].as_str().unwrap().contains("keeps a copy")
        };
        assert_eq!(list(&report, "residue").iter().any(warns), *is_flagged, "{body}");
    }
}

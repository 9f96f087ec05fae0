//! The Python text of the generated tree.

use fastrand::Rng;

use super::{HELPERS, Needs};

const NOUNS: [&str; 12] = [
    "order", "invoice", "parcel", "account", "ticket", "route", "sensor", "payout", "review",
    "coupon", "booking", "refund",
];
const VERBS: [&str; 8] = ["load", "merge", "score", "audit", "split", "export", "price", "rank"];

/// The shared library, as file names and their marked text.
pub(super) fn library() -> [(&'static str, String); 5] {
    let helpers = (0..HELPERS).map(|index| {
        format!(
            "def «derive_metric_{index}»(value: float) -> float:\n    return value * {index}\n\n\n"
        )
    });
    [
        ("__init__.py", PACKAGE.into()),
        ("text.py", TEXT.into()),
        ("context.py", CONTEXT.into()),
        ("store.py", STORE.into()),
        ("helpers.py", helpers.collect()),
    ]
}

const PACKAGE: &str = r#"from .context import «RequestContext»
from .text import «normalize_label»

__all__ = ["«RequestContext»", "«normalize_label»"]
"#;

const TEXT: &str = r#"def «normalize_label»(label: str) -> str:
    return " ".join(label.lower().split())
"#;

const CONTEXT: &str = r#"class «RequestContext»:
    def __init__(self, user: str) -> None:
        self.user = user

    def on_behalf_of(self, user: str) -> "«RequestContext»":
        return «RequestContext»(user)
"#;

const STORE: &str = r#"class Repository:
    def __init__(self) -> None:
        self.pending: list[str] = []

    def «flush_pending»(self) -> int:
        count, self.pending = len(self.pending), []
        return count

    def close(self) -> None:
        self.«flush_pending»()


def open_repository() -> Repository:
    return Repository()
"#;

/// The ways in which a module uses a target: an import, and the code that needs it.
type Usage = (&'static str, &'static str);

const FUNCTION_USES: [Usage; 4] = [
    (
        "from commons.text import «normalize_label»",
        "def title_of(row: dict) -> str:\n    return «normalize_label»(row[\"title\"])",
    ),
    (
        "from commons import text",
        "def titles(rows):\n    return [text.«normalize_label»(row) for row in rows]",
    ),
    (
        "from commons import «normalize_label» as tidy",
        "def heading(raw):\n    return tidy(raw).title()",
    ),
    ("import commons.text", "SORT_KEY = commons.text.«normalize_label»"),
];

const METHOD_USES: [Usage; 3] = [
    (
        "from commons.store import Repository",
        "class AuditedRepository(Repository):\n    def «flush_pending»(self) -> int:\n        \
         self.pending.sort()\n        return super().«flush_pending»()",
    ),
    (
        "from commons.store import Repository",
        "def commit_all(stores: list[Repository]) -> int:\n    \
         return sum(store.«flush_pending»() for store in stores)",
    ),
    (
        "from commons.store import open_repository",
        "def checkpoint():\n    store = open_repository()\n    return store.«flush_pending»()",
    ),
];

const CLASS_USES: [Usage; 2] = [
    (
        "from commons.context import «RequestContext»",
        "async def handle(context: «RequestContext», body: bytes) -> str:\n    \
         return f\"{context.user}: {len(body)}\"",
    ),
    (
        "from commons import «RequestContext»",
        "def system_context(parent: \"«RequestContext» | None\" = None) -> «RequestContext»:\n    \
         return parent or «RequestContext»(\"system\")",
    ),
];

const NAMESAKES: &str = r#"class Mailer:
    # This has nothing to do with the store's flush_pending.
    def flush_pending(self) -> None:
        log.info("no RequestContext is needed to send mail")


def send_digest(mailer: Mailer, normalize_label=str.strip):
    mailer.flush_pending()
    return normalize_label(" digest ")"#;

pub(super) fn module(rng: &mut Rng, index: usize, has_sibling: bool, needs: &Needs) -> String {
    let mut imports =
        vec!["import logging".to_owned(), "from dataclasses import dataclass".to_owned()];
    let mut blocks = vec!["log = logging.getLogger(__name__)".to_owned(), record(rng, index)];
    for (is_needed, usages) in [
        (needs.function, &FUNCTION_USES[..]),
        (needs.method, &METHOD_USES[..]),
        (needs.class, &CLASS_USES[..]),
    ] {
        if is_needed {
            let (import, code) = usages[rng.usize(..usages.len())];
            imports.push(import.to_owned());
            blocks.push(code.to_owned());
        }
    }
    for helper in &needs.helpers {
        imports.push(format!("from commons.helpers import «derive_metric_{helper}»"));
        blocks.push(format!("BASELINE_{helper} = «derive_metric_{helper}»({index}.0)"));
    }
    if has_sibling {
        imports.push(format!("from .unit_{0} import Record{0}", index - 1));
        blocks.push(format!("Upstream = Record{}", index - 1));
    }
    if needs.namesakes {
        blocks.push(NAMESAKES.to_owned());
    }
    // Most modules are short, and a few are long.
    let functions = if rng.usize(..20) == 0 { rng.usize(20..60) } else { rng.usize(2..10) };
    blocks.extend((0..functions).map(|number| function(rng, index, number)));
    format!("\"\"\"Unit {index}.\"\"\"\n\n{}\n\n{}\n", imports.join("\n"), blocks.join("\n\n\n"))
}

fn record(rng: &mut Rng, index: usize) -> String {
    let noun = NOUNS[rng.usize(..NOUNS.len())];
    format!(
        r#"@dataclass
class Record{index}:
    {noun}_id: int
    amount: float = 0.0

    def describe(self) -> str:
        return f"{noun} {{self.{noun}_id}}: {{self.amount:.2f}}""#
    )
}

fn function(rng: &mut Rng, index: usize, number: usize) -> String {
    let (verb, noun) = (VERBS[rng.usize(..VERBS.len())], NOUNS[rng.usize(..NOUNS.len())]);
    let annotation = if rng.bool() { format!(": list[Record{index}]") } else { String::new() };
    let limit = rng.u32(1..1000);
    format!(
        r#"def {verb}_{noun}s_{number}({noun}s{annotation}, limit={limit}):
    """Go through each {noun}, and keep those under the limit."""
    kept = []
    for {noun} in {noun}s:
        if {noun}.amount > limit:
            log.warning("cannot {verb} %s", {noun}.describe())
            continue
        kept.append({noun})
    return sorted(kept, key=lambda item: item.amount)"#
    )
}

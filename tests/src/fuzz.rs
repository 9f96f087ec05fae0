//! Seeded fuzzing of the readers of Python files, manifests and packs.
//!
//! A run tries a fixed slice of inputs. `RENYM_FUZZ_SECONDS` makes it go on for that long instead,
//! and `RENYM_FUZZ_SEED` sets its first seed. Each input comes from its own seed alone, so a
//! failure is repeated by starting from the seed that it names.

use std::panic::AssertUnwindSafe;
use std::time::{Duration, Instant};

use fastrand::Rng;
use renym_engine::{Change, ChangeKind, Options, RefusalCode, Request, Workspace};

use crate::harness::{self, Output, Project};

const SLICE: u64 = 150;

#[rustfmt::skip]
const PYTHON_PIECES: &[&[u8]] = &[
    b"\xef\xbb\xbf", b"\xff\xfe", b"\0", b"\r", b"\r\n", b"\x0c", b"\\\n", b"\t", b"\n    ", b"\xe9",
    b"# coding: latin-1\n", b"# coding: shift_jis\n", b"# coding: utf-16\n", b"\xf0\x9f\x90\x8d",
    b"\xef\xbd\x81dd", b"(", b")", b"[", b"{", b"}", b"'", b"\"\"\"", b"f'{", b"t'{add!r:{", b"\\N{",
    b"\\u00", b"\\x61", b" add ", b".add", b"+add", b"add=", b"'add'", b"'shop.cart.add'", b"lambda:",
    b"not ", b"\nclass add(add):", b"\n>>> add(", b"# type: ", b"\n__all__ = ['add']\n", b"*", b"@",
    b"\nfrom . import *\n", b"\nfrom ....shop import cart\n", b"\nglobal add\n", b"\n%time ",
];
#[rustfmt::skip]
const MANIFEST_PIECES: &[&[u8]] = &[
    b"\xef\xbb\xbf", b"\xff", b"\0", b"\r\n", b"\xf0\x9f\x90\x8d", b"[", b"]", b"{", b"\"", b"'''",
    b".", b":", b"*", b"../", b"/", b":0:0", b":4294967295:1", b"\\u0000", b"\ndone = true\n",
    b"\n[[rename]]\n", b"\n[[move]]\nfrom = 'shop'\nto = ''\n", b"\n[[literal]]\nfrom = ''\nto = 'x'\n",
    b"\n[tool.renym]\n", b"\nversion = 99999999999999999999\n", b"\naccept = [{ file = '**' }]\n",
];
const MANIFEST: &str = "roots = ['src/*']\nexclude = ['vendor/**']\nkeep = ['**/old/**']\n\n\
    [[rename]]\nfrom = 'shop.cart:add'\nto = 'put'\nreject = [{ file = 'main.py' }]\n\n\
    [[move]]\nfrom = 'shop.util'\nto = 'shop.tools'\n\n\
    [[literal]]\nkind = 'path'\nfrom = 'a/b.csv'\nto = 'a/c.csv'\n";
const NOTEBOOK: &str = r#"{"cells": [{"cell_type": "code", "execution_count": null, "metadata": {},
 "outputs": [], "source": ["from shop.cart import add\n", "print('\u00e9\ud83d\udc0d', add(1))"]}],
 "metadata": {}, "nbformat": 4, "nbformat_minor": 4}"#;

#[test]
fn no_python_file_breaks_the_engine() {
    let cases = harness::walk(&harness::fixtures().join("cases"));
    let samples: Vec<Vec<u8>> = cases.iter().filter_map(|(_, it)| std::fs::read(it).ok()).collect();
    let project = Project::shop();
    let mut options = Options::new(&project.root);
    options.python = Some(project.outside.join("environment"));
    let mut workspace = Workspace::open(&options).unwrap();

    fuzz(|rng| {
        let path =
            rng.choice(["shop/fuzzed.py", "shop/fuzzed.py", "fuzzed.pyi", "fuzzed.ipynb"]).unwrap();
        let mut bytes = match path.ends_with(".ipynb") {
            true => NOTEBOOK.into(),
            false => [b"from shop.cart import Cart, add\n", &*sample_code(rng, &samples)].concat(),
        };
        mutate(rng, &mut bytes, PYTHON_PIECES);
        project.write(path, &bytes);
        workspace.refresh(&[path.into()]);

        let mut changes = vec![
            Change::rename("shop.cart.add", "put"),
            Change::rename("shop.cart.Cart.total", "subtotal"),
            Change::new(ChangeKind::Move, "shop.cart", "basket"),
        ];
        let lines = bytes.split(|&byte| byte == b'\n').count();
        let mut position = || format!("{path}:{}:{}", rng.usize(1..=lines), rng.usize(1..16));
        changes.extend((0..4).map(|_| Change::rename(position(), "fresh")));
        for change in changes {
            let plan = workspace.plan(&Request::new([change.clone()])).unwrap();
            let refusal = plan.refusal.as_ref().filter(|it| it.code == RefusalCode::InternalError);
            assert_eq!(refusal, None, "{change:?} in:\n{}", String::from_utf8_lossy(&bytes));
            for pair in plan.edits.windows(2) {
                let (a, b) = (&pair[0].at, &pair[1].at);
                assert!(a.path != b.path || a.end <= b.start, "{change:?} overlaps at {b}");
            }
            if let Err(refusal) = workspace.rewrites(&plan) {
                assert_ne!(refusal.code, RefusalCode::InternalError, "{change:?}: {refusal}");
            }
        }
        std::fs::remove_file(project.root.join(path)).unwrap();
        workspace.refresh(&[path.into()]);
        workspace.trim();
    });
}

#[test]
fn no_manifest_breaks_the_command_line() {
    let stored = std::fs::read(harness::fixtures().join("formats/manifest-v1.toml")).unwrap();
    let embedded = format!("[tool.renym]\n{}", MANIFEST.replace("[[", "[[tool.renym."));
    let samples = [
        ("renym.toml", MANIFEST.as_bytes()),
        ("renym.toml", &stored),
        ("pyproject.toml", embedded.as_bytes()),
    ];
    let project = Project::shop();

    fuzz(|rng| {
        let (path, sample) = rng.choice(samples).unwrap();
        let mut bytes = sample.to_vec();
        mutate(rng, &mut bytes, MANIFEST_PIECES);
        project.write(path, &bytes);
        let line = rng.choice(["check", "run", "rename shop.util.tidy clean --save"]).unwrap();
        let output = Output::of(&mut project.command(&format!("{line} --no-daemon")));
        let said = output.text() + &output.stderr;
        let is_sound = matches!(output.status, Some(0..=3)) && !said.contains("internal_error");
        assert!(is_sound, "`{line}` gave {said} for:\n{}", String::from_utf8_lossy(&bytes));
        for name in ["renym.toml", "pyproject.toml"] {
            let _ = std::fs::remove_file(project.root.join(name));
        }
    });
}

#[test]
fn no_pack_breaks_a_migration() {
    let stored = std::fs::read(harness::fixtures().join("formats/pack-v1.toml")).unwrap();
    let code = "import shop.cart, shop.util\nfrom shop import Cart\n\nCart().total(tax=shop.cart.price(1))\n";
    let project = Project::new([("main.py", code), ("requirements.txt", "shop==1.4\n")]);

    fuzz(|rng| {
        let (mut pack, mut list) =
            (stored.clone(), b"[project]\ndependencies = [\n  'shop[a]>=1; b',\n]\n".to_vec());
        let bytes = if rng.bool() { &mut pack } else { &mut list };
        mutate(rng, bytes, MANIFEST_PIECES);
        project.write("../shop.toml", &pack);
        project.write("pyproject.toml", &list);
        let output = Output::of(&mut project.command("migrate ../shop.toml"));
        let said = output.text() + &output.stderr;
        assert!(matches!(output.status, Some(0..=3)) && !said.contains("internal_error"), "{said}");
    });
}

fn fuzz(mut try_input: impl FnMut(&mut Rng)) {
    let setting = |name| std::env::var(name).ok().map(|it| it.parse::<u64>().expect(name));
    let first = setting("RENYM_FUZZ_SEED").unwrap_or(0);
    let duration = setting("RENYM_FUZZ_SECONDS").map(Duration::from_secs);
    let (started, mut tried) = (Instant::now(), 0);
    while duration.map_or(tried < SLICE, |duration| started.elapsed() < duration) {
        let seed = first.wrapping_add(tried);
        let outcome =
            std::panic::catch_unwind(AssertUnwindSafe(|| try_input(&mut Rng::with_seed(seed))));
        assert!(outcome.is_ok(), "RENYM_FUZZ_SEED={seed} fails");
        tried += 1;
    }
    println!("{tried} inputs from seed {first}");
}

/// One file of a case, in which the name that the case renames has become `add`.
fn sample_code(rng: &mut Rng, samples: &[Vec<u8>]) -> Vec<u8> {
    let case = String::from_utf8_lossy(rng.choice(samples).unwrap());
    let files: Vec<&str> =
        case.split("\n-- ").skip(1).filter_map(|it| Some(it.split_once('\n')?.1)).collect();
    let text = rng.choice(files).unwrap_or_default();
    let name = text.split(['«', '»', '→']).nth(1).filter(|it| !it.is_empty()).unwrap_or("add");
    text.replace(name, "add").replace(['«', '»', '‹', '›'], "").replace('→', ".").into()
}

fn mutate(rng: &mut Rng, bytes: &mut Vec<u8>, pieces: &[&[u8]]) {
    for _ in 0..rng.usize(1..4) {
        let start = if rng.usize(..8) == 0 { 0 } else { rng.usize(..=bytes.len()) };
        let end = (start + rng.usize(..24)).min(bytes.len());
        let piece = *rng.choice(pieces).unwrap();
        let (replaced, new) = match rng.usize(..12) {
            0 => (start..bytes.len(), Vec::new()),
            1 => (start..end, Vec::new()),
            2 => (start..start, vec![rng.u8(..)]),
            3 => (start..start, bytes[start..end].repeat(rng.usize(1..8))),
            // Deep nesting and long chains are what exhaust a stack.
            4 => (start..start, piece.repeat(1 << rng.usize(..14))),
            5 => (start..end, piece.to_vec()),
            _ => (start..start, piece.to_vec()),
        };
        bytes.splice(replaced, new);
    }
}

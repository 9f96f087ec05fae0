//! Random modules that use, alias, shadow and mention `core.target`.

use fastrand::Rng;

use crate::harness::Project;

pub(crate) const CORE: &str = "def target(value=0):\n    return value\n";

const IMPORTS: &[&str] = &[
    "from core import target\n",
    "from core import target as target\n",
    "from core import *\n",
    "from core import (\n    target,  # target\n)\n",
    "def target():\n    return 'another'\n",
];

const STATEMENTS: &[&str] = &[
    "print(target())\n",
    "import core\ncore.target(1)\n",
    "from core import target as alias\nalias()\n",
    "# target is mentioned here\n",
    "label = 'a target in prose'\n",
    "text = f'{target()!r:>10}'\n",
    "def shadow(target):\n\treturn target + 1\n",
    "def inner():\n    return [target(n) for n in range(3)]\n",
    "squares = [target * 2 for target in range(3)]\n",
    "class Holder:\n    \"\"\"Holds no target.\"\"\"\n    made = target()\n",
    "if False:\n    target()\n",
    "café = 'é'; targets = target\n",
];

pub(crate) fn module(random: &mut Rng) -> String {
    let mut text = (*random.choice(IMPORTS).unwrap()).to_owned();
    for _ in 0..random.usize(..6) {
        text += random.choice(STATEMENTS).unwrap();
    }
    match random.u8(..6) {
        0 => text.replace('\n', "\r\n"),
        1 => format!("\u{feff}{text}"),
        2 => text.trim_end().to_owned(),
        _ => text,
    }
}

pub(crate) fn project(random: &mut Rng) -> Project {
    let project = Project::new([("core.py", CORE), ("notes.txt", "the target\n")]);
    for index in 0..random.usize(3..8) {
        project.write(&format!("folder{}/module{index}.py", index % 3), module(random));
    }
    project
}

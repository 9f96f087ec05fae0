//! Version clauses, as the standard and as Poetry write them, and how they follow a new release.

use std::sync::LazyLock;

use pep440_rs::{Operator, Version, VersionSpecifier, VersionSpecifiers};
use regex::Regex;

/// The first `length` numbers of `version`, with zeros for those that it lacks.
fn numbers(version: &Version, length: usize) -> Vec<u64> {
    version.release().iter().copied().chain(std::iter::repeat(0)).take(length).collect()
}

fn dotted(numbers: &[u64]) -> String {
    Vec::from_iter(numbers.iter().map(u64::to_string)).join(".")
}

/// The first release after `version` in which the number at `place` differs, in `length` numbers.
fn next_at(version: &Version, place: usize, length: usize) -> String {
    let mut next = numbers(version, place + 1);
    next[place] = next[place].saturating_add(1);
    next.resize(length.max(place + 1), 0);
    dotted(&next)
}

/// Poetry's `^` or `~` and the version after it.
fn shorthand(written: &str) -> Option<(char, Version)> {
    let sign = written.chars().next().filter(|it| "^~".contains(*it))?;
    Some((sign, written[1..].trim().parse().ok()?))
}

/// A clause of Poetry's, which needs no comma after it.
static CLAUSE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[<>=!~^]*\s*[^\s,<>=!~^]+").expect("the pattern is valid"));

/// Poetry's clauses in the standard's form, unless that cannot say them, as with `||`.
pub(super) fn standard(written: &str) -> Option<String> {
    let clause = |written: &str| match shorthand(written) {
        Some((sign, version)) => {
            let last = version.release().len() - 1;
            let first_in_use = version.release().iter().position(|it| *it > 0).unwrap_or(last);
            let place = if sign == '^' { first_in_use } else { last.min(1) };
            format!(">={version},<{}", next_at(&version, place, 0))
        }
        None if !written.starts_with(['<', '>', '!', '~']) && !written.starts_with("==") => {
            format!("=={}", written.trim_start_matches('=').trim())
        }
        None => written.replace(' ', ""),
    };
    let clauses = CLAUSE.find_iter(written).map(|it| it.as_str().trim()).filter(|it| *it != "*");
    Some(Vec::from_iter(clauses.map(clause)).join(","))
        .filter(|it| it.parse::<VersionSpecifiers>().is_ok())
}

pub(super) fn parsed(written: &str) -> Option<VersionSpecifiers> {
    standard(written)?.parse().ok()
}

/// The oldest release that `written` may admit.
pub(crate) fn floor(written: &str) -> Option<Version> {
    parsed(written)?.iter().filter(|it| !is_limit(it)).map(|it| it.version().clone()).max()
}

fn is_limit(clause: &VersionSpecifier) -> bool {
    use Operator::{LessThan, LessThanEqual, NotEqual, NotEqualStar};
    matches!(clause.operator(), LessThan | LessThanEqual | NotEqual | NotEqualStar)
}

/// Clauses that admit nothing before `to`, unless `written` is such already.
pub(crate) fn at_least(written: &str, to: &str, keeps_pins: bool) -> Option<String> {
    let target: Version = to.parse().ok()?;
    let is_there = floor(written).is_some_and(|it| it >= target);
    let raised = restyled(written, to, keeps_pins);
    (!is_there && raised != written.trim()).then_some(raised)
}

/// Clauses that start at `to`, with the kind of upper limit that `written` has. Limits that `to`
/// meets stay. An exact pin becomes a lower limit, unless the caller `keeps_pins`.
pub(crate) fn restyled(written: &str, to: &str, keeps_pins: bool) -> String {
    let (written, least) = (written.trim(), format!(">={to}"));
    let Ok(target) = to.parse::<Version>() else { return least };
    match shorthand(written) {
        Some(('~', was)) if was.release().len() == 1 => return format!("~{}", target.release()[0]),
        Some(('~', _)) if target.release().len() == 1 => return format!("~{to}.0"),
        Some((sign, _)) => return format!("{sign}{to}"),
        None => {}
    }
    let clauses = parsed(written).unwrap_or_default();
    // Poetry lets a pin go without its `==`.
    let equals = if written.starts_with('=') { "==" } else { "" };
    let (mut start, mut limits) = (least, String::new());
    for clause in clauses.iter() {
        let (was, length) = (clause.version(), clause.version().release().len());
        match clause.operator() {
            Operator::TildeEqual => start = format!("~={}", dotted(&numbers(&target, length))),
            Operator::EqualStar => {
                start = format!("{equals}{}.*", dotted(&numbers(&target, length)))
            }
            Operator::Equal | Operator::ExactEqual if keeps_pins => return format!("{equals}{to}"),
            _ if is_limit(clause) && clause.contains(&target) => {
                limits.extend((*was >= target).then(|| format!(",{clause}")))
            }
            Operator::LessThan => {
                let place = was.release().iter().rposition(|it| *it > 0).unwrap_or(0);
                limits += &format!(",<{}", next_at(&target, place, length));
            }
            Operator::LessThanEqual => limits += &format!(",<={to}"),
            _ => {}
        }
    }
    start + &limits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upper_limit_keeps_its_style() {
        let steps = [
            ("^1.10", "^2.6.4"),
            ("~1.10", "~2.6.4"),
            ("~1", "~2"),
            ("~=1.10", "~=2.6"),
            ("~= 1.10.2", "~=2.6.4"),
            ("==1.10.*", "==2.6.*"),
            ("1.*", "2.*"),
            (">=1.10, <2", ">=2.6.4,<3"),
            (">=1.10,<2.0.0", ">=2.6.4,<3.0.0"),
            (">=1.10,<1.11", ">=2.6.4,<2.7"),
            (">=1,<=1.10", ">=2.6.4,<=2.6.4"),
            (">=1,!=1.5,!=2.7,<4", ">=2.6.4,!=2.7,<4"),
            ("==1.10.2", "==2.6.4"),
            ("1.10.2", "2.6.4"),
            ("*", ">=2.6.4"),
            ("", ">=2.6.4"),
        ];
        for (before, after) in steps {
            assert_eq!(at_least(before, "2.6.4", true).as_deref(), Some(after), "{before}");
            assert_eq!(at_least(after, "2.6.4", true), None, "{after}");
        }
        assert_eq!(at_least("==1.10.2", "2.6", false).as_deref(), Some(">=2.6"));
    }

    #[test]
    fn poetry_s_shorthands_have_their_standard_forms() {
        let forms = [
            ("^1.2.3", ">=1.2.3,<2"),
            ("^0.2.3", ">=0.2.3,<0.3"),
            ("^0.0", ">=0.0,<0.1"),
            ("~1.2.3", ">=1.2.3,<1.3"),
            ("~1", ">=1,<2"),
            ("1.2.*", "==1.2.*"),
            ("=1.2", "==1.2"),
            (">= 1.2 <2", ">=1.2,<2"),
            ("*", ""),
        ];
        forms.iter().for_each(|(written, form)| assert_eq!(standard(written).unwrap(), *form));
        assert_eq!(standard("^1 || ^2"), None);
    }
}

//! Walks two programs from their roots, in step.

use super::body::{Body, Line};
use super::program::{Program, Symbol, path_of};
use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;

/// What a function of the copy counts as, if it calls a certain foreign symbol.
pub(crate) enum Verdict {
    Same,
    Different,
}

/// Where the programs part. Each pair is the original's, then the copy's.
#[derive(Debug)]
pub(crate) struct Difference {
    /// The symbols of the functions that differ, or that use the constants which do.
    pub functions: [String; 2],
    /// Where those functions are.
    pub definitions: [Option<(PathBuf, usize)>; 2],
    /// The first line that differs in each.
    pub lines: [Option<(PathBuf, usize)>; 2],
    /// The copy's lines on the way there, outermost first.
    pub way: Vec<(PathBuf, usize)>,
}

struct Step {
    pair: [Symbol; 2],
    /// The step that refers to them, and its line that does.
    from: Option<(usize, usize)>,
}

/// The nearest difference between what `roots` lead to. `judge` is asked about each foreign symbol of the copy.
pub(crate) fn compare(
    programs: [&Program; 2],
    roots: [Symbol; 2],
    judge: impl Fn(&str) -> Option<Verdict>,
) -> Option<Difference> {
    let [original, copy] = programs;
    let reads_places = original.reads_places(&original.reached(&roots[..1]).0);
    let mut seen = HashSet::from([roots.clone()]);
    let (mut steps, mut pending) = (vec![Step { pair: roots, from: None }], VecDeque::from([0]));
    while let Some(step) = pending.pop_front() {
        let [left, right] = steps[step].pair.clone();
        if is_one_instance(&left, &right) {
            continue;
        }
        let (ours, theirs) = match (original.body(&left), copy.body(&right)) {
            (Some(ours), Some(theirs)) => (ours, theirs),
            (None, None) if left.name == right.name => continue,
            (None, _) if may_be_shared_instance(&left, &right) => continue,
            _ => return Some(describe(programs, &steps, step, 0)),
        };
        let names = theirs.lines.iter().flat_map(|line| &line.symbols);
        match names.into_iter().find_map(|name| judge(name)) {
            Some(Verdict::Same) if are_namesakes(&left, &right) => continue,
            Some(_) => return Some(describe(programs, &steps, step, 0)),
            None => {}
        }
        let places = original.location(&left, &ours).zip(copy.location(&right, &theirs));
        if places.is_some_and(|(ours, theirs)| !reads_places || ours == theirs)
            || (is_type_id(&ours) && is_type_id(&theirs))
        {
            continue;
        }
        for (at, (our, their)) in ours.lines.iter().zip(&theirs.lines).enumerate() {
            if quotes_source(original, &left, our) && quotes_source(copy, &right, their) {
                continue;
            } else if our.text != their.text {
                return Some(describe(programs, &steps, step, at));
            }
            for (our, their) in our.symbols.iter().zip(&their.symbols) {
                let their = copy.meanings(&right, their).swap_remove(0);
                let pair = [likeliest(programs, original.meanings(&left, our), &their), their];
                if seen.insert(pair.clone()) {
                    pending.push_back(steps.len());
                    steps.push(Step { pair, from: Some((step, at)) });
                }
            }
        }
        if ours.lines.len() != theirs.lines.len() {
            return Some(describe(programs, &steps, step, 0));
        }
    }
    None
}

/// Each build gives its own crates hashes of their own. So equal names are one instance of code
/// from other crates, which cannot reach into those.
fn is_one_instance(left: &Symbol, right: &Symbol) -> bool {
    let full = |symbol: &Symbol| rustc_demangle::demangle(&symbol.name).to_string();
    left.name.starts_with("_R") && full(left) == full(right)
}

/// rustc takes an instance of an `#[inline(never)]` function from any dependency that has one. The
/// original has more of those, and their symbols may leave the types out.
fn may_be_shared_instance(foreign: &Symbol, copy: &Symbol) -> bool {
    let [ours, theirs] = [foreign, copy].map(|symbol| path_of(&symbol.name));
    let without_types = theirs.rsplit_once("::<").filter(|_| theirs.ends_with('>'));
    let last = |path: &str| path.rsplit("::").next().map(str::to_owned);
    match without_types {
        Some(_) => theirs.starts_with(&format!("{ours}::<")),
        None if ours.contains('<') => {
            theirs.matches('<').count() > 1 && last(&ours) == last(&theirs)
        }
        None => foreign.name.starts_with("_ZN") && ours == theirs && copy.is_foreign(),
    }
}

/// Whether two functions have the same name and trait, which they keep wherever a slice puts them.
fn are_namesakes(left: &Symbol, right: &Symbol) -> bool {
    fn last_name(path: &str) -> String {
        let mut depth = 0;
        let outside = path.replace("->", "").replace(
            |c| {
                depth += i32::from(c == '<');
                let is_inside = depth > 0;
                depth -= i32::from(c == '>');
                is_inside
            },
            "",
        );
        outside.trim_end_matches(':').rsplit(':').next().unwrap_or_default().into()
    }
    let of_trait = |path: &str| Some(last_name(path.rsplit_once(" as ")?.1.split_once(">::")?.0));
    let [ours, theirs] = [left, right].map(|symbol| path_of(&symbol.name));
    last_name(&ours) == last_name(&theirs)
        && (left.name.starts_with("_ZN") || of_trait(&ours) == of_trait(&theirs))
}

/// Its bits come of the crate's hash.
fn is_type_id(body: &Body) -> bool {
    let start = "@ = constant <{ ptr, ptr }> <{ ptr inttoptr (";
    matches!(&body.lines[..], [line] if line.text.starts_with(start) && line.symbols.is_empty())
}

/// Whether the line uses the message of an `assert!`, in which a slice may spell a name otherwise.
fn quotes_source(program: &Program, user: &Symbol, line: &Line) -> bool {
    line.text.contains("@, i64 ")
        && line.symbols.iter().any(|name| {
            let bytes =
                program.body(&program.meanings(user, name)[0]).and_then(|body| body.bytes());
            bytes.is_some_and(|bytes| bytes.starts_with(b"assertion failed: "))
        })
}

/// Of several functions with one path, the one with the text of `wanted`.
fn likeliest([original, copy]: [&Program; 2], mut choices: Vec<Symbol>, wanted: &Symbol) -> Symbol {
    let text = |program: &Program, symbol| {
        let body = program.body(symbol)?;
        Some(String::from_iter(body.lines.iter().map(|line| &*line.text)))
    };
    let is_like = |choice| choices.len() > 1 && text(original, choice) == text(copy, wanted);
    let best = choices.iter().position(is_like);
    choices.swap_remove(best.unwrap_or(0))
}

fn describe(programs: [&Program; 2], steps: &[Step], step: usize, line: usize) -> Difference {
    let back = std::iter::successors(Some((step, line)), |&(step, _)| steps[step].from);
    let place =
        |side: usize, step: usize, line| programs[side].place(&steps[step].pair[side], line);
    // A constant has no place of its own.
    let mut back = back.skip_while(|&(step, _)| place(0, step, 0).is_none());
    let (step, line) = back.next().unwrap_or((step, line));
    let mut way = Vec::from_iter(back.filter_map(|(step, line)| place(1, step, line)));
    way.reverse();
    Difference {
        functions: steps[step].pair.clone().map(|symbol| symbol.name),
        definitions: [0, 1].map(|side| place(side, step, 0)),
        lines: [0, 1].map(|side| place(side, step, line)),
        way,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = r#"@root = global ptr @f
@file = private constant [5 x i8] c"a.rs\00"
@place = private constant <{ ptr, [16 x i8] }> <{ ptr @file, [16 x i8] c"\04\00\00\00\00\00\00\00\07\00\00\00\01\00\00\00" }>
@table = private constant [2 x i8] c"\01\02", align 1
define internal void @f() !dbg !1 {
  call void @g(ptr @place), !dbg !3
  call void @f()
}
define void @g(ptr %0) !dbg !2 {
  %2 = load i8, ptr @table, !dbg !4
  call void @foreign(i8 5)
}
!0 = !DIFile(filename: "a b.rs", directory: "/")
!1 = distinct !DISubprogram(name: "f", scope: !9, file: !0, line: 10, scopeLine: 10)
!2 = distinct !DISubprogram(name: "g", scope: !9, file: !0, line: 20, scopeLine: 20)
!3 = !DILocation(line: 11, column: 5, scope: !1)
!4 = !DILocation(line: 21, column: 5, scope: !2)
"#;

    fn after(from: &str, to: &str) -> Option<Difference> {
        assert!(MODULE.contains(from));
        let [original, copy] = [MODULE.into(), MODULE.replace(from, to)].map(Program::parse);
        let roots = [&original, &copy].map(|program| program.root("root").unwrap());
        let digests = [(&original, &roots[..1]), (&copy, &roots[1..])]
            .map(|(program, root)| program.reached(root).1);
        let found =
            compare([&original, &copy], roots, |name| (name == "cut").then_some(Verdict::Same));
        assert!(found.is_none() || digests[0] != digests[1]);
        found
    }

    #[test]
    fn names_and_places_make_no_difference() {
        for (from, to) in [
            ("@g", "@h"),
            ("a.rs", "b.rs"),
            (r"\07", r"\08"),
            ("internal ", ""),
            ("align 1", "align 2"),
        ] {
            assert!(after(from, to).is_none(), "{from}");
        }
    }

    #[test]
    fn an_instruction_a_constant_and_a_foreign_name_each_do() {
        for (from, to) in [("i8 5", "i8 6"), (r"\01\02", r"\01\03"), ("@foreign", "@other")] {
            assert_eq!(after(from, to).unwrap().functions, ["g", "g"], "{from}");
        }
    }

    #[test]
    fn a_difference_has_its_places() {
        let found = after(r"\01\02", r"\01\03").unwrap();
        let at = |line| (PathBuf::from("a b.rs"), line);
        assert_eq!((&found.definitions[0], &found.lines[1]), (&Some(at(20)), &Some(at(21))));
        assert_eq!(found.way, [at(11)]);
    }

    #[test]
    fn a_function_that_the_judge_passes_is_not_looked_at() {
        assert!(after("@foreign(i8 5)", "@cut()").is_none());
    }
}

//! Runs the manual's Rust blocks as doctests.

#[doc = include_str!("../../README.md")]
struct Readme;

#[doc = include_str!("../../docs/tutorial.md")]
struct Tutorial;

#[doc = include_str!("../../docs/reference.md")]
struct Reference;

#[doc = include_str!("../../docs/runtime.md")]
struct Runtime;

#[doc = include_str!("../../docs/frameworks.md")]
struct Frameworks;

#[doc = include_str!("../../docs/tensor-cores.md")]
struct TensorCores;

#[doc = include_str!("../../docs/algorithms.md")]
struct Algorithms;

#[doc = include_str!("../../docs/phrasebook.md")]
struct Phrasebook;

#[doc = include_str!("../../docs/errors.md")]
struct Errors;

/// Every page with a Rust block is listed above, and no block opts out.
///
/// ```
/// let listed = std::fs::read_to_string("src/manual.rs")?;
/// let pages = std::fs::read_dir("../docs")?.map(|entry| entry.unwrap().path());
/// let pages = pages.filter(|path| path.extension().is_some_and(|kind| kind == "md"));
/// for page in pages.chain(["../README.md".into()]) {
///     let text = std::fs::read_to_string(&page)?;
///     let fences = text.lines().filter_map(|line| line.trim().strip_prefix(&"`".repeat(3)));
///     let (mut has_rust, page) = (false, page.display().to_string());
///     for language in fences {
///         assert!(!language.contains("ignore") && !language.contains("no_run"), "{page}");
///         has_rust |= language.starts_with("rust");
///     }
///     assert!(!has_rust || listed.contains(&page), "add {page} to examples/src/manual.rs");
/// }
/// # Ok::<(), std::io::Error>(())
/// ```
struct Coverage;

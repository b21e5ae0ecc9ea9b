//! Whether cudarc is going to build here.
//!
//! It builds for the version of CUDA that a variable names, or else one of its features, or else that
//! of `nvcc`. It fails if the first two disagree, or at a version that it does not know.

use super::Finding;
use crate::ptxas::release_of;
use serde_json::Value;
use std::process::{Command, Stdio};

const VARIABLE: &str = "CUDARC_CUDA_VERSION";
/// The versions that the oldest cudarc which Warpfit takes knows, as its features spell them.
const ALWAYS_KNOWN: &str = "11040 11050 11060 11070 11080 12000 12010 12020 12030 12040 12050 12060 12080 12090 13000 13010 13020 13030 13040";

pub(super) fn check() -> Finding {
    let Features { all, enabled } = Features::of_project().unwrap_or_default();
    let is_known =
        |version: &str| ALWAYS_KNOWN.split(' ').chain(versions(&all)).any(|known| known == version);
    let variable = std::env::var(VARIABLE).ok().or_else(configured_variable);
    let unknown = |source: String| {
        Finding::Fault(format!(
            "its build fails, since it does not know {source}\n\
             help: set {VARIABLE}=13000; Warpfit does not use the toolkit, so any known version will do\n\
             note: in a project that turns on one of cudarc's `cuda-*` features, leave the variable unset"
        ))
    };
    let finding = match (versions(&enabled).next(), variable, release_of("nvcc".as_ref())) {
        (Some(feature), Some(variable), _) if feature != variable => Finding::Fault(format!(
            "its build fails, since {VARIABLE} is {variable}, and this project turns on `cuda-{feature}`\n\
             help: unset the variable, or set {VARIABLE}={feature}"
        )),
        (Some(feature), ..) => Finding::Fine(format!("this project turns on `cuda-{feature}`")),
        (None, Some(variable), _) if is_known(&variable) => {
            Finding::Fine(format!("{VARIABLE} is {variable}"))
        }
        (None, Some(variable), _) => unknown(format!("{VARIABLE}={variable}")),
        (None, None, Ok(release)) if is_known(&(release.replace('.', "0") + "0")) => {
            Finding::Fine(format!("it knows the `nvcc` of CUDA {release}"))
        }
        (None, None, Ok(release)) => {
            unknown(format!("the `nvcc` of CUDA {release}, which is on the PATH"))
        }
        (None, None, Err(_)) => Finding::Fine("there is no `nvcc`, and none is needed".into()),
    };
    match (finding, enabled.iter().find(|feature| feature.ends_with("-linking"))) {
        (Finding::Fine(text), Some(feature)) => Finding::Note(format!(
            "{text}\nnote: this project turns on `{feature}`, so its programs do not start without the NVIDIA driver"
        )),
        (finding, _) => finding,
    }
}

/// What cargo sets it to, from `[env]` in its configuration.
fn configured_variable() -> Option<String> {
    let arguments = ["-Zunstable-options", "config", "get", "--format=json-value"];
    let setting = ask(Command::new("cargo")
        .args(arguments)
        .arg(format!("env.{VARIABLE}"))
        .env("RUSTC_BOOTSTRAP", "1"))?;
    setting.get("value").unwrap_or(&setting).as_str().map(str::to_owned)
}

fn ask(cargo: &mut Command) -> Option<Value> {
    serde_json::from_slice(&cargo.stdin(Stdio::null()).output().ok()?.stdout).ok()
}

/// Those that `cuda-*` features name.
fn versions(features: &[String]) -> impl Iterator<Item = &str> {
    let suffixes = features.iter().filter_map(|feature| feature.strip_prefix("cuda-"));
    suffixes.filter(|suffix| suffix.parse::<u32>().is_ok())
}

/// cudarc's.
#[derive(Default)]
struct Features {
    all: Vec<String>,
    enabled: Vec<String>,
}

impl Features {
    /// In the project in this folder, if cargo can say without changing or fetching anything.
    fn of_project() -> Option<Self> {
        let arguments =
            ["metadata", "--format-version=1", "--frozen", "--filter-platform=host-tuple"];
        let project = ask(Command::new("cargo").args(arguments))?;
        let (packages, nodes) =
            (project["packages"].as_array()?, project["resolve"]["nodes"].as_array()?);
        let node_of = |id: &Value| nodes.iter().find(|node| node["id"] == *id);
        // A project may hold other versions of cudarc too.
        let warpfit =
            node_of(&packages.iter().find(|package| package["name"] == "warpfit")?["id"])?;
        let id = &warpfit["deps"]
            .as_array()?
            .iter()
            .find(|dependency| dependency["name"] == "cudarc")?["pkg"];
        let package = packages.iter().find(|package| package["id"] == *id)?;
        Some(Self {
            all: package["features"].as_object()?.keys().cloned().collect(),
            enabled: serde_json::from_value(node_of(id)?["features"].clone()).ok()?,
        })
    }
}

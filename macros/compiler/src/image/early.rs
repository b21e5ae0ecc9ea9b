//! The form of a module that a graph may start while the kernel before it still runs.

/// The first target, and version of PTX, that have `griddepcontrol`.
const FIRST_TARGET: u32 = 90;
const FIRST_PTX: u32 = 78;

/// The module, with each entry waiting for the kernel before it and then admitting the next.
pub(super) fn waiting_first(ptx: &str, target: u32, ptx_version: u32) -> String {
    let (mut text, mut is_before_body) = (String::new(), false);
    for line in ptx.lines() {
        is_before_body |= line.starts_with(".visible .entry ");
        if line.starts_with(".version ") && ptx_version < FIRST_PTX {
            text += &format!(".version {}.{}", FIRST_PTX / 10, FIRST_PTX % 10);
        } else if line.starts_with(".target ") && target < FIRST_TARGET {
            text += &line.replace(&format!("sm_{target}"), &format!("sm_{FIRST_TARGET}"));
        } else if line == "{" && std::mem::take(&mut is_before_body) {
            text += "{\n\tgriddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;";
        } else {
            // These promise that nothing writes the memory once the kernel has started.
            text += &line.replace("ld.global.nc.", "ld.global.");
        }
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::waiting_first;

    #[test]
    fn every_entry_waits_before_anything_else_and_no_load_is_read_only() {
        let ptx = ".version 6.0\n.target sm_70, debug\n.func f()\n{\n\tld.global.nc.b8 %rs1, [%rd1];\n}\n\
                   .visible .entry k(\n)\n.reqntid 32\n{\n{\n}\n}\n.visible .entry k_wide(\n)\n{\n}\n";
        let start = "{\n\tgriddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;";
        assert_eq!(
            waiting_first(ptx, 70, 60),
            format!(
                ".version 7.8\n.target sm_90, debug\n.func f()\n{{\n\tld.global.b8 %rs1, [%rd1];\n}}\n\
                 .visible .entry k(\n)\n.reqntid 32\n{start}\n{{\n}}\n}}\n.visible .entry k_wide(\n)\n{start}\n}}\n"
            )
        );
    }

    #[test]
    fn a_newer_target_and_version_stay() {
        let ptx = ".version 8.7\n.target sm_120\n";
        assert_eq!(waiting_first(ptx, 120, 87), ptx);
    }
}

//! The libraries keep to the layout that docs/design.md describes.

use std::process::Command;

use erpipe_store::{Folder, Store};
use erpipe_tests::{Ran, project};

fn leading_name(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// The first name of each path that starts with `crate::`, also where braces group several.
fn modules_used(code: &str) -> Vec<&str> {
    let mut modules = Vec::new();
    for path in code.split("crate::").skip(1) {
        match path.strip_prefix('{').and_then(|group| group.split_once(';')) {
            Some((group, _)) => modules.extend(group.split(',').map(str::trim).map(leading_name)),
            None => modules.push(leading_name(path)),
        }
    }
    modules.retain(|name| !name.is_empty());
    modules
}

/// Each source file below `functions/`, without its comments and its unit tests.
fn sources(prefix: &str) -> Vec<(String, String)> {
    let functions = Folder::new(project("functions"));
    let mut sources = Vec::new();
    for path in functions.list(prefix).expect("the sources") {
        if path.contains("/src/") && path.ends_with(".rs") {
            let text = String::from_utf8(functions.get(&path).expect("a source").to_vec()).expect("UTF-8");
            let product = text.lines().take_while(|line| *line != "#[cfg(test)]");
            let code: Vec<_> = product.filter(|line| !line.trim_start().starts_with("//")).collect();
            sources.push((path, code.join("\n")));
        }
    }
    assert!(!sources.is_empty(), "nothing under {prefix}");
    sources
}

#[test]
fn each_module_uses_only_those_that_its_library_lists_before_it() {
    for library in ["engine", "pipeline", "warehouse"] {
        let folder = format!("lib/{library}/src/");
        let (_, root) = sources(&format!("{folder}lib.rs")).remove(0);
        let order: Vec<_> = root.split("mod ").skip(1).map(leading_name).collect();
        for (path, code) in sources(&folder) {
            let own = leading_name(&path[folder.len()..]);
            let Some(position) = order.iter().position(|module| *module == own) else { continue };
            for used in modules_used(&code) {
                assert!(order[..=position].contains(&used), "{path} uses crate::{used}");
            }
        }
    }
}

#[test]
fn the_model_the_store_and_the_infor_client_build_no_arrow_or_parquet() {
    for package in ["erpipe-model", "erpipe-store", "erpipe-infor"] {
        let mut tree = Command::new(env!("CARGO"));
        tree.current_dir(project("")).args([
            "tree",
            "--locked",
            "--edges=normal",
            "--prefix=none",
            "-p",
            package,
        ]);
        let built = Ran::of(&mut tree).ok().stdout;
        assert!(built.starts_with(package), "{built}");
        assert!(
            !built.lines().any(|name| name.starts_with("arrow") || name.starts_with("parquet")),
            "{built}"
        );
    }
}

#[test]
fn only_the_model_spells_the_folders_of_the_lake() {
    for (path, code) in sources("") {
        for folder in ["state/", "ready/", "work/", "jobs/", "exports/", "staged/", "config/"] {
            let is_spelled = code.contains(&format!("\"{folder}"));
            assert!(!is_spelled || path.starts_with("lib/model/src/keys/"), "{path} spells {folder}");
        }
    }
}

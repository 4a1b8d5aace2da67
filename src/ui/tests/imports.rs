//! The window's modules import in one direction.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The words that follow a path to the window's own module, in the files of one of its parts.
fn add_imports(path: &Path, depth: usize, words: &mut BTreeSet<String>) {
    if path.is_dir() {
        for entry in path.read_dir().unwrap() {
            add_imports(&entry.unwrap().path(), depth + 1, words);
        }
        return;
    }
    let text = std::fs::read_to_string(path).unwrap();
    let text =
        if path.ends_with("tests.rs") { "" } else { text.split("#[cfg(test)]\nmod tests {").next().unwrap() };
    let upwards = "super::".repeat(depth + usize::from(!path.ends_with("mod.rs")));
    for rest in ["crate::ui::", &upwards].into_iter().flat_map(|root| text.split(root).skip(1)) {
        let names =
            if rest.starts_with('{') { rest.split('}').next() } else { rest.split([':', ';', '(']).next() };
        words.extend(names.unwrap().split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase));
    }
}

#[test]
fn no_import_circle_remains() {
    let mut imports = BTreeMap::new();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("src/ui").read_dir().unwrap() {
        let (path, mut words) = (entry.unwrap().path(), BTreeSet::new());
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        if !["mod", "tests", "benchmark"].contains(&&*name) {
            add_imports(&path, 0, &mut words);
            words.remove(&name);
            imports.insert(name, words);
        }
    }
    assert!(imports["app"].contains("tabs") && imports["tabs"].contains("cx"));
    while let Some(leaf) =
        imports.keys().find(|name| imports[*name].iter().all(|it| !imports.contains_key(it))).cloned()
    {
        imports.remove(&leaf);
    }
    assert!(imports.is_empty(), "{imports:?}");
}

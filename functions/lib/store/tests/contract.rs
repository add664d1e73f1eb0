//! One set of scenarios, on a folder and in memory. `tests/cloud` runs the product on S3.

use std::io::{Read, Write};

use erpipe_store::{Error, Folder, Memory, Page, Store, Version};

fn on_each_store(scenario: impl Fn(&dyn Store)) {
    let root = tempfile::tempdir().expect("a temporary folder");
    scenario(&Folder::new(&root));
    scenario(&Memory::default());
}

#[test]
fn of_racing_creators_exactly_one_wins() {
    on_each_store(|store| {
        let winners: Vec<u8> = std::thread::scope(|scope| {
            let racers: Vec<_> = (0..8)
                .map(|racer| scope.spawn(move || store.create("a/b", &[racer]).unwrap().then_some(racer)))
                .collect();
            racers.into_iter().filter_map(|racer| racer.join().unwrap()).collect()
        });
        assert_eq!(store.get("a/b").unwrap(), winners);
    });
}

#[test]
fn an_upload_shows_only_once_it_is_finished() {
    on_each_store(|store| {
        let [mut kept, mut dropped] = ["a/kept", "a/dropped"].map(|key| store.upload(key).unwrap());
        [&mut kept, &mut dropped].into_iter().for_each(|upload| upload.write_all(&[7; 9 << 20]).unwrap());
        assert_eq!(store.list("a/").unwrap(), [""; 0]);
        drop(dropped);
        kept.finish().unwrap();
        assert_eq!(store.list("a/").unwrap(), ["a/kept"]);
        assert_eq!(store.get_range("a/kept", (9 << 20) - 2..9 << 20).unwrap(), [7, 7][..]);
    });
}

#[test]
fn a_prefix_is_no_folder_and_a_copy_replaces_nothing() {
    on_each_store(|store| {
        ["t/acme/1", "t/acme2/1", "t/b"].iter().for_each(|key| store.put(key, key.as_bytes()).unwrap());
        assert_eq!(store.list("t/acme").unwrap(), ["t/acme/1", "t/acme2/1"]);
        store.copy("t/acme/1", "t/b").unwrap();
        assert_eq!(store.get("t/b").unwrap(), "t/b");
        assert!(matches!(store.copy("t/none", "t/c"), Err(Error::NotFound(_))));
        store.delete(&["t/acme/1".to_owned(), "t/none".to_owned()]).unwrap();
        assert_eq!(store.folders("t/").unwrap(), ["acme2"]);
    });
}

#[test]
fn a_file_that_is_written_to_while_it_is_read_fails() {
    let root = tempfile::tempdir().unwrap();
    let store = Folder::new(&root);
    store.put("growing", b"first").unwrap();
    let mut reader = store.open_latest("growing").unwrap();
    std::fs::File::options()
        .append(true)
        .open(root.path().join("growing"))
        .unwrap()
        .write_all(b" second")
        .unwrap();
    assert!(
        reader.read_to_end(&mut Vec::new()).unwrap_err().to_string().contains("changed while it was read")
    );
}

#[test]
fn no_key_leads_out_of_a_folder() {
    let root = tempfile::tempdir().unwrap();
    assert!(Folder::new(root.path().join("lake")).put("a/../../outside", b"").is_err());
    assert!(!root.path().join("outside").exists());
}

#[test]
fn a_write_outlasts_the_pruning_of_its_folders() {
    let root = tempfile::tempdir().unwrap();
    let store = &Folder::new(&root);
    store.create("source", b"rows").unwrap();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            scope.spawn(move || {
                let key = format!("work/a/b/c/{writer}/part");
                for _ in 0..2000 {
                    store.copy("source", &key).unwrap();
                    assert_eq!(store.get(&key).unwrap(), b"rows"[..]);
                    store.delete(std::slice::from_ref(&key)).unwrap();
                }
            });
        }
    });
}

#[test]
fn a_copy_into_a_folder_that_cannot_be_made_fails() {
    let root = tempfile::tempdir().unwrap();
    let store = Folder::new(&root);
    store.create("source", b"rows").unwrap();
    std::os::unix::fs::symlink("unmounted", root.path().join("ready")).unwrap();
    assert!(matches!(store.copy("source", "ready/a/part"), Err(Error::Unavailable { .. })));
}

#[test]
fn pages_and_streams_give_the_keys_in_the_order_of_a_listing() {
    on_each_store(|store| {
        let keys = ["t/a-b", "t/a.csv", "t/a/1", "t/a/2", "t/a0"];
        keys.iter().rev().chain(&["u"]).for_each(|key| store.put(key, b"").unwrap());
        let mut streamed = Vec::new();
        let mut visit = |mut versions: Vec<Version>| {
            streamed.push(versions.remove(0).key);
            Ok(())
        };
        store.each_history("t/", &mut visit).unwrap();
        assert_eq!(streamed, keys);
        let page = store.page("t/", "t/a-b", 2).unwrap();
        assert!(page.has_more && page.versions.iter().map(|version| &version.key).eq(&keys[1..3]));
        assert!(!store.page("t/", "t/a/1", 2).unwrap().has_more);
    });
}

#[test]
fn a_page_that_ends_amid_a_key_has_its_newest_versions() {
    let store = Memory::default();
    (1..=5).for_each(|size| store.put("a", &vec![0; size]).unwrap());
    store.put("a.bak", b"").unwrap();
    let sizes = |page: Page| (page.versions.iter().map(|version| version.size).collect(), page.has_more);
    assert_eq!(sizes(store.newest("a", 2).unwrap()), (vec![4, 5], true));
    assert_eq!(sizes(store.newest("a", 6).unwrap()), (vec![1, 2, 3, 4, 5], false));
}

//! `make install` and `make uninstall`.

use std::process::Command;

use harness::{Launch, module, repository};

#[test]
fn the_library_goes_under_destdir_and_prefix_and_loads_from_there() {
    // Builds it first, so that make does not do so under the feet of other tests.
    module();
    let root = tempfile::tempdir().unwrap();
    let make = |target: &str| {
        let destdir = format!("DESTDIR={}", root.path().display());
        let output = Command::new("make")
            .args([target, "PREFIX=/opt/x", &destdir])
            .current_dir(repository())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    let library = root.path().join("opt/x/lib/redis/modules/libzpage.so");

    make("install");
    let server = Launch::without_module().load(&library, "").start();
    assert_eq!(server.client().get::<(String, Vec<String>)>("ZPAGE k"), ("0".into(), vec![]));
    make("uninstall");
    assert!(!library.exists());
}

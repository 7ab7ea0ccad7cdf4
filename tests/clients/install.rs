//! Follows each package's README outside the checkout: its commands, and then its example.
//!
//! The programs in released/ were written against the first release of the packages, and must never change.

use std::fs;
use std::path::Path;
use std::process::Command;

use harness::{Launch, repository};
use tempfile::TempDir;

/// A copy of the repository, and an application's directory beside it.
struct Trial {
    root: TempDir,
    readme: String,
}

impl Trial {
    fn of(language: &str) -> Self {
        let root = TempDir::with_prefix("zpage-").unwrap();
        let clone = root.path().join("zpage").display().to_string();
        fs::create_dir(root.path().join("app")).unwrap();
        shell(
            repository(),
            &format!("mkdir {clone} && git ls-files -co --exclude-standard | tar -cT - | tar -xC {clone}"),
        );
        shell(
            Path::new(&clone),
            "git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm copy",
        );
        let readme =
            fs::read_to_string(repository().join("clients").join(language).join("README.md")).unwrap();
        Self { readme: readme.replace("/path/to/zpage", &clone), root }
    }

    fn block(&self, language: &str, index: usize) -> &str {
        self.readme.split(&format!("```{language}\n")).nth(index + 1).unwrap().split("```").next().unwrap()
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.root.path().join("app").join(file), text).unwrap();
    }

    fn shell(&self, script: &str) -> String {
        shell(&self.root.path().join("app"), script)
    }

    /// Runs the README's example and the released one. Each must print what its comments say.
    fn check(&self, language: &str, file: &str, install: &str, run: &str) {
        let released =
            fs::read_to_string(repository().join(format!("tests/clients/released/{file}.txt"))).unwrap();
        self.write(file, &released);
        self.shell(install);
        for example in [self.block(language, 0), &released] {
            self.check_example(language, file, example, run);
        }
    }

    fn check_example(&self, language: &str, file: &str, example: &str, run: &str) {
        let server = Launch::without_module().tcp().start();
        self.write(file, &example.replace("6379", &server.port().to_string()));
        let mark = if language == "python" { "  # " } else { " // " };
        let expected: Vec<&str> = example.lines().filter_map(|line| Some(line.split_once(mark)?.1)).collect();
        assert!(!expected.is_empty());
        assert_eq!(self.shell(run).lines().collect::<Vec<_>>(), expected);
    }
}

fn shell(dir: &Path, script: &str) -> String {
    let output =
        Command::new("bash").args(["-eo", "pipefail", "-c", script]).current_dir(dir).output().unwrap();
    let [printed, errors] =
        [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    assert!(output.status.success(), "{script}\n{printed}\n{errors}");
    printed
}

#[test]
fn python_from_git_and_from_a_wheel() {
    let trial = Trial::of("python");
    for index in 0..2 {
        let install =
            format!("python3 -m venv --clear env\n. env/bin/activate\n{}", trial.block("sh", index));
        trial.check("python", "main.py", &install, "env/bin/python main.py");
    }
}

#[test]
fn node_from_git_and_from_a_tarball() {
    let trial = Trial::of("node");
    for index in 0..2 {
        let install = format!(
            "rm -rf node_modules package-lock.json && echo {{}} >package.json\n{}",
            trial.block("sh", index)
        );
        trial.check("js", "main.mjs", &install, "node main.mjs");
        check_module_systems(&trial);
    }
}

fn check_module_systems(trial: &Trial) {
    let server = Launch::without_module().tcp().start();
    server.client().run("ZADD k 1 a");
    let program = format!(
        r#"const client = new Redis({});
        new Pager(client).page("k", {{ withRanks: true }}).then((page) => {{
          console.log(page.items[0].member, page.way);
          client.disconnect();
        }});"#,
        server.port()
    );
    let (required, imported) = (
        r#"const { Redis } = require("ioredis"), { Pager } = require("zpage");"#,
        r#"import { Redis } from "ioredis"; import { Pager } from "zpage";"#,
    );
    trial.write("required.cjs", &format!("{required}{program}"));
    let typed = r#"export const total = async (pager: Pager) => (await pager.page("k", { withScores: true })).items[0].score + 1;"#;
    trial.write("typed.ts", &format!("{imported}{program}{typed}"));
    let tools = repository().join("clients/node/node_modules").display().to_string();
    let bundle = format!(
        "{tools}/.bin/esbuild typed.ts --bundle --platform=node --log-level=error --outfile=../bundle.cjs"
    );
    assert_eq!(
        trial.shell(&format!("node required.cjs && {bundle} && node ../bundle.cjs")),
        "a script\na script\n"
    );
    for (module, resolution) in [("commonjs", "node10"), ("node16", "node16"), ("esnext", "bundler")] {
        trial.shell(&format!(
            "{tools}/.bin/tsc typed.ts --noEmit --strict --target es2022 --module {module} --moduleResolution {resolution} \
            --ignoreDeprecations 6.0 --typeRoots {tools}/@types --types node --skipLibCheck"
        ));
    }
}

#[test]
fn go_from_a_clone() {
    let trial = Trial::of("go");
    trial.check(
        "go",
        "main.go",
        &format!("go mod init app && go get github.com/redis/go-redis/v9@v9.7.0\n{}", trial.block("sh", 0)),
        "go run .",
    );
    assert!(
        trial.shell("go list -m all").contains("go-redis/v9 v9.7.0"),
        "it leaves the application's driver as it is"
    );
}

#[test]
fn java_from_the_local_repository_with_one_driver() {
    let trial = Trial::of("java");
    let zpage = trial.block("xml", 0);
    trial.write(
        "pom.xml",
        &format!(
            "<project><modelVersion>4.0.0</modelVersion><groupId>app</groupId><artifactId>app</artifactId>
            <version>1</version><dependencies>{zpage}<dependency><groupId>redis.clients</groupId>
            <artifactId>jedis</artifactId><version>8.0.2</version></dependency></dependencies></project>"
        ),
    );
    let resolve = "mvn org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies";
    let install = format!("{}{resolve}", trial.block("sh", 0));
    trial.check("java", "Main.java", &install, "java -cp 'target/dependency/*' Main.java");
    trial.shell("ls zpage/clients/java/target/zpage-*-{sources,javadoc}.jar");
}

#[test]
fn rust_from_git() {
    let trial = Trial::of("rust");
    trial.shell(&format!("cargo init --quiet --vcs none\n{}", trial.block("sh", 0)));
    trial.check_example(
        "rust",
        "src/main.rs",
        trial.block("rust", 0),
        "cargo run --quiet --target-dir target",
    );
    assert!(!trial.shell("cargo tree").contains("tokio"), "a blocking user gets no runtime");
}

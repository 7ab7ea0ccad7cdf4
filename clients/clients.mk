# The targets for the client packages and the examples. Each language's target builds its package and
# the adapter through which tests/clients drives it.

# So that Maven uses the JDK that scripts/toolchain has checked.
unexport JAVA_HOME

# The versions of the languages and drivers under test: oldest, middle or newest.
export DRIVERS ?= newest

PYTHON := target/python/$(DRIVERS)/bin
LINTERS := target/python/lint/bin
MAVEN := mvn --batch-mode --quiet --file clients/java
CLIENTS := client-python client-node client-java client-go client-rust
HISTORY_SERVER = $$(scripts/conda-package $(NEWEST_REDIS))/bin/redis-server
# Most of a test's time goes to waiting for servers, so more of them run than there are cores.
CLIENT_TESTS = cargo test --locked --test clients -- --test-threads 4

.PHONY: python $(CLIENTS) cli lint-clients test-clients test-install test-oldest-drivers test-drivers test-cli test-examples bench-clients

python:
	@scripts/toolchain python

client-python: python
	scripts/build-adapter python $(DRIVERS)

client-node: clients/node/node_modules
	cd clients/node && npm run --silent build
	scripts/build-adapter node $(DRIVERS)

clients/node/node_modules: clients/node/package-lock.json
	@scripts/toolchain node
	cd clients/node && npm ci --silent
	@touch $@

client-java:
	@scripts/toolchain java
	$(MAVEN) -Dmaven.compiler.failOnWarning -Dmaven.javadoc.skip -DskipTests package
	scripts/build-adapter java $(DRIVERS)

client-go:
	@scripts/toolchain go
	scripts/build-adapter go $(DRIVERS)

client-rust:
	scripts/build-adapter rust $(DRIVERS)

cli:
	cargo build --locked --release --package zpage-cli

lint-clients: client-python client-node client-java
	@scripts/toolchain go
	@scripts/python-env lint ruff==0.17.8 mypy==2.5.0 >/dev/null
	$(LINTERS)/ruff check && $(LINTERS)/ruff format --check clients/python examples/python benches
	$(LINTERS)/mypy --strict --cache-dir target/mypy --python-executable $(PYTHON)/python \
		clients/python/src clients/python/hatch_build.py clients/python/tests/typing_example.py examples/python
	cd clients/node && npm run --silent lint
	$(MAVEN) checkstyle:check
	set -e; for module in clients/go tests/hosts/miniredis; do (cd $$module && \
		test -z "$$(gofmt -l . | tee -a /dev/stderr)" && go vet ./... && \
		go run honnef.co/go/tools/cmd/staticcheck@v0.8.2 ./...); done

# The ignored tests need history or client-side caching, so they run on the newest Redis.
test-clients: build server other-hosts $(CLIENTS)
	$(PYTHON)/python -B -m unittest discover --start-directory clients/python/tests
	$(CLIENT_TESTS) --skip install:: $(TESTS)
	REDIS_SERVER=$(HISTORY_SERVER) $(CLIENT_TESTS) --ignored $(TESTS)

test-install: build server $(CLIENTS)
	$(CLIENT_TESTS) install::

# Redisson 4 cannot run on the Netty of an old Spring Boot, Spring Boot 2.7 has no windows, redis-py 5.0 has no cache,
# and Rust has one driver.
NOT_IN_MIDDLE := --skip redisson --skip rust_
NOT_IN_OLDEST := $(NOT_IN_MIDDLE) --skip windows --skip python_caching

# This runs the shared cases and one follower on each driver. The middle redis-py is the one whose cache is strict.
test-oldest-drivers: build server
	$(MAKE) $(filter-out client-rust,$(CLIENTS)) DRIVERS=oldest
	DRIVERS=oldest $(CLIENT_TESTS) $(NOT_IN_OLDEST) cases::on_a_ cases::with_other_settings until_it_is_cancelled
	$(MAKE) client-python DRIVERS=middle
	DRIVERS=middle REDIS_SERVER=$(HISTORY_SERVER) $(CLIENT_TESTS) --ignored python_caching

test-drivers:
	$(MAKE) test-clients DRIVERS=oldest TESTS="$(NOT_IN_OLDEST) $(TESTS)"
	$(MAKE) test-clients DRIVERS=middle TESTS="$(NOT_IN_MIDDLE) $(TESTS)"

# This also runs the examples in the Rust crate's documentation.
test-cli: build
	@scripts/need openssl script
	REDIS_SERVER=$(HISTORY_SERVER) scripts/server-tests --package zpage-cli --package zpage-client --all-features --

test-examples: build server client-python
	PATH="$(CURDIR)/$(PYTHON):$$PATH" REDIS_SERVER=$(HISTORY_SERVER) scripts/server-tests --test examples --

# Java's adapter leaves out the optimizing compiler so that tests start quickly, but an application has it.
bench-clients: export CARGO_PROFILE = release
bench-clients: build server cli $(CLIENTS)
	_JAVA_OPTIONS=-XX:TieredStopAtLevel=4 cargo bench --locked --quiet --profile dev --bench clients -- $(SECTIONS)

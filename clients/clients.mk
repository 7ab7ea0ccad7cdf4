# The targets for the client packages and the examples. Each language's target builds its package and
# the adapter through which tests/clients drives it.

# So that Maven uses the JDK that scripts/toolchain has checked.
unexport JAVA_HOME

# The versions of the languages and drivers under test: oldest, middle or newest.
export DRIVERS ?= newest

PYTHON := target/python/$(DRIVERS)/bin
LINTERS := target/python/lint/bin
MAVEN := mvn --batch-mode --quiet --file clients/java
CLIENTS := client-python client-node client-java client-go

.PHONY: python $(CLIENTS) lint-clients test-planners test-clients test-drivers test-examples bench-clients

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

lint-clients: $(CLIENTS)
	@scripts/python-env lint ruff==0.17.8 mypy==2.5.0 >/dev/null
	$(LINTERS)/ruff check && $(LINTERS)/ruff format --check clients/python examples/python benches
	$(LINTERS)/mypy --strict --cache-dir target/mypy --python-executable $(PYTHON)/python \
		clients/python/src clients/python/hatch_build.py examples/python
	cd clients/node && npm run --silent lint
	$(MAVEN) checkstyle:check
	set -e; for module in clients/go tests/hosts/miniredis; do (cd $$module && \
		test -z "$$(gofmt -l . | tee /dev/stderr)" && go vet ./... && \
		go run honnef.co/go/tools/cmd/staticcheck@v0.8.2 ./...); done

# These need no server.
test-planners: $(CLIENTS)
	$(PYTHON)/python -B -m unittest discover --start-directory clients/python/tests
	cd clients/node && npm test --silent
	$(MAVEN) surefire:test
	go -C clients/go test ./...

# Most of a test's time goes to waiting for servers, so more of them run than there are cores.
test-clients: build server other-hosts $(CLIENTS)
	cargo test --locked --test clients -- --test-threads 4 $(TESTS)
	prefix=$$(scripts/conda-package $(OLDEST_WITH_HISTORY)) && \
		REDIS_SERVER=$$prefix/bin/redis-server cargo test --locked --test clients -- --ignored $(TESTS)

# Redisson 4 cannot run on the Netty of an old Spring Boot, an installation always gets the newest drivers, and
# Spring Boot 2.7 has no windows.
test-drivers:
	$(MAKE) test-clients DRIVERS=oldest TESTS="--skip redisson --skip install:: --skip windows $(TESTS)"
	$(MAKE) test-clients DRIVERS=middle TESTS="--skip redisson --skip install:: $(TESTS)"

test-examples: build server client-python
	PATH="$(CURDIR)/$(PYTHON):$$PATH" cargo test --locked --test examples

# Java's adapter leaves out the optimizing compiler so that tests start quickly, but an application has it.
bench-clients: build server $(CLIENTS)
	_JAVA_OPTIONS=-XX:TieredStopAtLevel=4 cargo bench --locked --quiet --profile dev --bench clients -- $(SECTIONS)

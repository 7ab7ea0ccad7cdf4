# docs/development.md describes the targets. REDIS_SERVER=/path/to/redis-server picks the server for any.

PREFIX ?= /usr/local
MODULE_DIR ?= $(PREFIX)/lib/redis/modules
PORT ?= 6379
FUZZ_SECONDS ?= 60

TOOLCHAINS := $(CURDIR)/target/toolchains
export CARGO_TARGET_DIR := $(CURDIR)/target
export PATH := $(TOOLCHAINS)/python/bin:$(TOOLCHAINS)/node/bin:$(TOOLCHAINS)/java/bin:$(TOOLCHAINS)/go/bin:$(PATH):$(CURDIR)/target/tools/bin

# A module has this name on every system, so that one configuration serves all.
MODULE := target/release/libzpage.so
BUILT := target/release/libzpage.$(if $(filter Darwin,$(shell uname -s)),dylib,so)
# A Go module can embed only its own files, so it has copies of these.
EMBEDDED := lua/zpage.lua clients/spec/copy.lua clients/spec/errors.json clients/spec/options.json
GO_PLANNER := clients/go/internal/planner
PLATFORM := linux-$(shell uname -m)
# With the system's own server, which is 7.0 on Debian 12, these make up the test matrix.
SYSTEM_SERVER := redis-server
NEWEST_REDIS := redis-server=8.8.0
MATRIX := redis-server=6.2.6 $(NEWEST_REDIS) valkey-server=9.1.0
# These and Debian's Valkey run only the tests of history. They differ in what the module may do while it looks at a command.
HISTORY_MATRIX := redis-server=7.2.11 redis-server=7.4.7
HISTORY_TESTS := cargo test --locked --test server -- --ignored --skip on_valkey --skip history_scale

.PHONY: build server run demo install uninstall lua dist dist-all clean
.PHONY: lint lint-rust lint-lua test test-matrix test-locale test-hosts test-dist test-platforms link-macos valgrind fuzz soak bench

build: $(MODULE)

# A real prerequisite, so that `sudo make install` after `make` does not need cargo.
$(MODULE): Cargo.toml Cargo.lock core/Cargo.toml $(shell find src core/src -name '*.rs')
	@scripts/need libclang
	cargo build --locked --release
	@[ $(BUILT) = $@ ] || ln -f $(BUILT) $@
	@touch $@

server:
	@scripts/need server

run: build server
	@server=$$(scripts/server-to-try) && echo 'Connect with: redis-cli -p $(PORT)' && \
		exec "$$server" redis.conf.example --port $(PORT)

demo: build server
	@server=$$(scripts/server-to-try) && REDIS_SERVER=$$server cargo run --locked --quiet --example demo

# Executable, or the server refuses to load it.
install: build
	mkdir -p "$(DESTDIR)$(MODULE_DIR)"
	install -m 755 $(MODULE) "$(DESTDIR)$(MODULE_DIR)/libzpage.so"

uninstall:
	rm -f "$(DESTDIR)$(MODULE_DIR)/libzpage.so"

lua:
	scripts/bundle-lua >lua/zpage.lua
	cp $(EMBEDDED) $(GO_PLANNER)

dist: python
	scripts/dist $(PLATFORM)

dist-all: python
	scripts/dist linux-x86_64 linux-aarch64 linux-x86_64-musl

clean:
	rm -rf target clients/java/target clients/node/node_modules clients/node/dist

lint: lint-rust lint-lua lint-clients
	@scripts/need shellcheck
	shellcheck .ci/run scripts/*

lint-rust:
	@scripts/need libclang g++
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features --test clients --test hosts --test examples -- -D warnings
	cargo clippy --locked --package zpage-client --no-default-features -- -D warnings
	RUSTDOCFLAGS=-Dwarnings cargo doc --locked --package zpage-client --all-features --no-deps

lint-lua:
	@scripts/need luacheck
	scripts/bundle-lua | cmp - lua/zpage.lua || { echo 'Run: make lua'; exit 1; }
	for file in $(EMBEDDED); do cmp $$file $(GO_PLANNER)/$${file##*/} || { echo 'Run: make lua'; exit 1; }; done
	cd lua && luacheck --quiet --no-color . && luacheck --quiet --no-color - <../clients/spec/copy.lua
	luacheck --quiet --no-color --std lua54 tests/hosts
	prefix=$$(scripts/conda-package stylua=2.5.2) && cd lua && "$$prefix/bin/stylua" --check src
	prefix=$$(scripts/conda-package lua-language-server=3.17.1) && "$$prefix/bin/lua-language-server" \
		--check lua/src --checklevel Warning --logpath target/lua/log --metapath target/lua/meta

test: build server
	scripts/server-tests --

test-matrix: build
	@REDIS_SERVER= scripts/need server
	$(if $(SYSTEM_SERVER),REDIS_SERVER=$(SYSTEM_SERVER) scripts/server-tests --test server --)
	set -e; for package in $(MATRIX); do \
		prefix=$$(scripts/conda-package $$package); \
		REDIS_SERVER=$$prefix/bin/redis-server scripts/server-tests --test server --; \
	done
	set -e; for package in $(HISTORY_MATRIX); do \
		prefix=$$(scripts/conda-package $$package); \
		REDIS_SERVER=$$prefix/bin/redis-server $(HISTORY_TESTS); \
	done
	server=$$(scripts/platform-server debian-valkey) && REDIS_SERVER=$$server $(HISTORY_TESTS)

# Lua compares strings by the server's locale.
test-locale: build server
	@scripts/need locales
	mkdir -p target/locales && localedef -i en_US -f UTF-8 target/locales/en_US.UTF-8
	LOCPATH="$(CURDIR)/target/locales" LC_ALL=en_US.UTF-8 cargo test --locked --test server -- script

test-hosts: build server other-hosts
	cargo test --locked --test hosts

.PHONY: other-hosts
other-hosts: python
	@scripts/toolchain go
	@scripts/conda-package kvrocks=2.14.0 >/dev/null
	@scripts/conda-package lua=5.4.8 >/dev/null
	@scripts/python-env fakeredis 'fakeredis[lua]==2.42.0' >/dev/null
	go -C tests/hosts/miniredis build -buildvcs=false -o "$(CURDIR)/target/go/miniredis" .

test-dist: dist
	scripts/test-dist $(PLATFORM)

test-platforms: dist-all server
	scripts/test-dist linux-x86_64 linux-aarch64 linux-x86_64-musl

link-macos: python
	scripts/cross-build aarch64-apple-darwin

valgrind: build server
	@scripts/need valgrind
	ZPAGE_VALGRIND=1 cargo test --locked --test server -- --skip script transcripts exactness details waiting
	server=$$(scripts/platform-server debian-valkey) && ZPAGE_VALGRIND=1 SEEDS=1 REDIS_SERVER=$$server \
		LD_PRELOAD=$${server%/*}/sdallocx.so \
		cargo test --locked --test server -- --ignored on_a_primary --skip expiry outlasted lose_nothing a_live_ranking wakes

# The code under test is safe Rust, so it needs no sanitizer, and with none it builds on stable.
fuzz: target/tools/bin/cargo-fuzz
	@scripts/need g++
	set -e; for name in arguments cursor history pattern; do \
		mkdir -p target/fuzz/corpus/$$name; \
		CARGO_PROFILE_RELEASE_LTO=false cargo fuzz run --sanitizer none --target-dir target/fuzz $$name \
			target/fuzz/corpus/$$name -- -dict=fuzz/words.dict -max_total_time=$(FUZZ_SECONDS) -verbosity=0 -print_final_stats=1; \
	done

soak: build server
	cargo run --locked --quiet --example soak

# SECTIONS="ties growth" runs only those. Each of its 10,000 waiters has a connection.
bench: build server
	ulimit -n 12000 && cargo bench --locked --quiet --profile dev --bench paging -- $(SECTIONS)

target/tools/bin/cargo-fuzz:
	@echo 'Installing cargo-fuzz into target/tools.'
	cargo install --locked --quiet --root target/tools --target-dir target/tools/build cargo-fuzz@0.13.2

include clients/clients.mk

# REDIS_SERVER=/path/to/redis-server picks the server for any target.

export PATH := $(PATH):$(CURDIR)/target/tools/bin

MODULE := target/release/libzpage.so
PORT ?= 6379
# With the system's own server, which is 7.0 on Debian 12, these make up the test matrix.
MATRIX := redis-server=6.2.6 redis-server=8.8.0 valkey-server=9.1.0

.PHONY: build server run demo test test-matrix bench lint clean

build:
	@scripts/need libclang
	cargo build --locked --release

server:
	@scripts/need server

run: build server
	@echo 'Connect with: redis-cli -p $(PORT)'
	$(or $(REDIS_SERVER),redis-server) redis.conf.example --port $(PORT)

demo: build server
	cargo run --locked --quiet --example demo

test: build server
	cargo test --locked

test-matrix: build server
	REDIS_SERVER=redis-server cargo test --locked --test server
	set -e; for package in $(MATRIX); do \
		prefix=$$(scripts/conda-package $$package); \
		REDIS_SERVER=$$prefix/bin/redis-server cargo test --locked --test server; \
	done

# SECTIONS="ties growth" runs only those.
bench: build server
	cargo bench --locked --quiet --profile dev --bench paging -- $(SECTIONS)

lint:
	@scripts/need libclang shellcheck luacheck
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
	shellcheck .ci/run scripts/*
	luacheck --quiet benches --read-globals redis KEYS ARGV

clean:
	cargo clean

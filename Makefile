# Meson does the building. Each target first installs the packages that it lacks.

PREFIX ?= /usr/local
PYTEST = /usr/bin/python3 -m pytest -q -n auto $(PYTEST_ARGS)
FUZZ_SECONDS = 10
STRICT = $(if $(CI),-Dwerror=true)
# Unoptimised, with line numbers only, because that compiles several times faster.
SANITIZE = -Db_sanitize=address,undefined -Db_lundef=false -Doptimization=0 -Ddebug=false \
	-Dc_args='-g1 -fno-sanitize-recover=all'

.PHONY: all demo test test-sanitized test-bare lint bench fuzz clean
.PHONY: install uninstall deb test-installed
.NOTPARALLEL:

all: build/build.ninja
	@ninja -C build

demo: all needs-demo
	@scripts/demo

install: all
	@packaging/install add build "$(PREFIX)" "$(DESTDIR)"

uninstall: build/build.ninja
	@packaging/install remove build "$(PREFIX)" "$(DESTDIR)"

deb: needs-build needs-deb
	@packaging/build-deb

test: build/build.ninja needs-test
	@scripts/install-tool mongodb
	@scripts/install-node-tools
	@ninja -C build all unit-tests
	$(PYTEST) --junitxml=build/results.xml

test-sanitized: build/sanitized/build.ninja needs-test
	@scripts/install-tool mongodb
	@scripts/install-node-tools
	@ninja -C build/sanitized all unit-tests
	TRANSVASE_BUILD=build/sanitized $(PYTEST) --junitxml=build/sanitized/results.xml

test-bare: build/bare/build.ninja needs-test
	@ninja -C build/bare
	TRANSVASE_BUILD=build/bare $(PYTEST) --junitxml=build/bare/results.xml tests/bare_build.py

test-installed: needs-build needs-deb needs-test
	$(PYTEST) -n 0 --junitxml=build/installed.xml tests/packaging/installed.py

lint: all needs-lint
	@scripts/install-node-tools
	scripts/lint

bench: all needs-bench
	@scripts/install-tool mongodb
	@scripts/install-tool duckdb
	bench/run $(BENCH_ARGS)

fuzz: build/fuzz/build.ninja
	@meson setup --reconfigure build/fuzz >/dev/null
	@ninja -C build/fuzz fuzzers
	@scripts/fuzz build/fuzz $(FUZZ_SECONDS)

clean:
	rm -rf build

needs-%:
	@scripts/install-packages $*

build/build.ninja: | needs-build
	meson setup build $(STRICT)

build/sanitized/build.ninja: | needs-build
	meson setup build/sanitized $(STRICT) $(SANITIZE)

build/bare/build.ninja: | needs-build
	meson setup build/bare $(STRICT) -Dauto_features=disabled -Doptimization=0 -Ddebug=false

build/fuzz/build.ninja: | needs-build needs-fuzz
	CC=clang meson setup build/fuzz -Db_sanitize=address,undefined -Db_lundef=false \
		-Doptimization=1 \
		-Dc_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all -Wno-unused-variable'

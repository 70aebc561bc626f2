# Every target installs what it lacks; see docs/design/development.md.

.PHONY: all install uninstall image deb demo test unit-test thread-test e2e-test fuzz-test fuzz faults release-test node-test bench docs manifests lint format clean
.NOTPARALLEL:
.SILENT:

PREFIX ?= /usr/local

all:
	scripts/build release spate
	ln -sf release/spate build/spate

install: all
	DESTDIR='$(DESTDIR)' cmake --install build/release --prefix '$(PREFIX)'

uninstall:
	cd '$(DESTDIR)$(PREFIX)' && rm -f bin/spate bin/kubectl-spate share/bash-completion/completions/spate \
	  share/zsh/*/_spate share/fish/vendor_completions.d/spate.fish

image: all
	scripts/image build/spate --archive build/spate-image.tar

deb: all
	scripts/deb build/spate build

demo: all
	scripts/demo

test: unit-test thread-test fuzz-test e2e-test release-test

# ONLY is a regular expression for the names of tests.
unit-test:
	scripts/build debug unit_tests
	ctest --preset debug --label-regex unit --parallel "$$(nproc)" $(if $(ONLY),--tests-regex '$(ONLY)')

thread-test:
	scripts/build tsan thread_tests
	ctest --preset tsan

# ONLY is a pytest -k expression.
e2e-test:
	$(if $(SPATE),,scripts/build debug spate)
	scripts/e2e $(if $(ONLY),-k '$(ONLY)')

# The image, the .deb, an installation from git and the long simulations, each with the release binary.
release-test: all
	scripts/install release
	SPATE=build/spate scripts/e2e tests/e2e/release
	SPATE=build/spate WORKERS=2 scripts/e2e tests/e2e -m optimized

# The chart on a real kubelet and kube-proxy. It needs root and is slow, so `test` leaves it out.
# ONLY is a pytest -k expression.
node-test:
	scripts/node set-up
	$(if $(SPATE),,scripts/build release spate)
	scripts/node test $(if $(ONLY),-k '$(ONLY)')

fuzz-test:
	scripts/build debug fuzz
	scripts/fuzz

# ONLY names the targets, and each gets TIME seconds.
fuzz:
	scripts/build debug fuzz
	scripts/fuzz $(or $(TIME),60) $(ONLY)

# SEEDS is a range, or one seed to replay.
faults:
	scripts/build release faults
	scripts/faults $(or $(SEEDS),1-500)

# ONLY names a benchmark in bench/, and ARGS are its options.
bench: all
	scripts/bench $(or $(ONLY),burst) $(ARGS)

docs:
	scripts/build debug spate
	build/debug/spate triggers --write-pages docs/reference

manifests:
	scripts/build debug spate
	scripts/manifests build/debug/spate

lint:
	scripts/lint
	scripts/tidy

format:
	scripts/format

clean:
	rm -rf build

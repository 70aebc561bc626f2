# Every target installs what it lacks; see docs/development.md.

.PHONY: all demo test unit-test e2e-test bench docs lint format clean
.NOTPARALLEL:
.SILENT:

all:
	scripts/build release spate
	ln -sf release/spate build/spate

demo: all
	scripts/demo

test: unit-test e2e-test

# ONLY is a GoogleTest filter.
unit-test:
	scripts/build debug unit_tests
	build/debug/unit_tests --gtest_brief=1 $(if $(ONLY),--gtest_filter='$(ONLY)')

# ONLY is a pytest -k expression.
e2e-test:
	$(if $(SPATE),,scripts/build debug spate)
	scripts/e2e $(if $(ONLY),-k '$(ONLY)')

# ONLY names a benchmark in bench/, and ARGS are its options.
bench: all
	scripts/bench $(or $(ONLY),burst) $(ARGS)

docs:
	scripts/build debug spate
	build/debug/spate triggers --markdown >docs/triggers.md

lint:
	scripts/lint
	scripts/tidy

format:
	scripts/format

clean:
	rm -rf build

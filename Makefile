# Every target sets up what it needs below .work/. Choose an interpreter with PYTHON=...
PYTHON ?= python3
BUILD ?= strict
VERSIONS ?= 3.11 3.12 3.13 3.14 3.14t 3.15
DEBIAN_VERSIONS ?= 3.14 3.15

TAG := $(shell $(PYTHON) -c 'import platform, sys; print(platform.python_version() + sys.abiflags)')
VENV := .work/venv-$(TAG)$(if $(findstring sanitize,$(BUILD)),-sanitize)$(if $(findstring quick,$(BUILD)),-quick)
PIP := $(VENV)/bin/python -m pip install --quiet --disable-pip-version-check
# One more than there are cores, since many tests wait for a child process or a clock.
WORKERS := -n $(shell $(PYTHON) -c 'import os; print(os.cpu_count() + 1)') --dist worksteal
PYTEST := $(VENV)/bin/pytest -p no:benchmark $(WORKERS)
SOURCES := setup.py join.py pyproject.toml fastimport.pth $(wildcard csrc/*) \
	$(shell find fastimport -name '*.py' -o -name '*.pxd' -o -name '*.pyi' -o -name '*.html')
# The checkout goes last on the path, so that the installed wheel is what gets measured.
MODULE := $(VENV)/bin/python -Pc 'import runpy, sys; sys.path.append("$(CURDIR)"); \
	runpy.run_module(sys.argv.pop(1), run_name="__main__")'

# The tests of `make test`, for another platform's Python.
SUITE := -Pm pytest -p no:benchmark $(WORKERS) -m "not (slow or lengthy)"
NFS_VERSIONS ?= 3 4.2
ON_NFS := -m "not lengthy" -k "not python" tests/core/loader tests/optional/pack/test_nfs.py \
	$(patsubst %,tests/core/finder/test_%.py,corners differential frozen) \
	tests/optional/cache/test_cache.py tests/optional/pack/test_file.py

.PHONY: test-windows test-arm test-musl test-nfs windows-calls
.PHONY: test test-slow demo lint bench endings sharing advice ratios microbench fuzz stress mutants sanitize matrix suites clean

test: $(VENV)/installed $(VENV)/test-tools
	$(PYTEST) -m "not (slow or lengthy)" $(ARGS)

test-slow: $(VENV)/installed $(VENV)/test-tools
	$(PYTEST) -m "slow or lengthy" $(ARGS)

test-windows test-arm test-musl: test-%:
	PYTHON="$(PYTHON)" BUILD=$(BUILD) tests/platforms/$*.sh $(SUITE) $(ARGS)

# The guest is emulated and slow, so it runs only the tests that are about files.
test-nfs: $(VENV)/installed $(VENV)/test-tools
	for version in $(NFS_VERSIONS); do \
		NFS_VERSION=$$version tests/platforms/nfs.sh $(PYTEST) $(ON_NFS) $(ARGS) || exit; \
	done

windows-calls:
	PYTHON="$(PYTHON)" BUILD=$(BUILD) $(PYTHON) benchmarks/windows_calls.py

demo: $(VENV)/installed
	@$(MODULE) benchmarks.applications.demo

lint: $(VENV)/lint-tools
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

bench: $(VENV)/installed
	$(MODULE) benchmarks.applications $(ARGS)

endings: $(VENV)/installed
	$(MODULE) benchmarks.applications.endings $(ARGS)

sharing: $(VENV)/installed
	$(MODULE) benchmarks.applications.sharing $(ARGS)

advice: $(VENV)/installed
	$(MODULE) benchmarks.applications.advice $(ARGS)

ratios: $(VENV)/installed
	$(MODULE) benchmarks.ratios $(ARGS)

microbench: $(VENV)/installed $(VENV)/test-tools
	$(VENV)/bin/pytest --benchmark-only $(ARGS)

fuzz: $(VENV)/installed $(VENV)/test-tools
	DIFFERENTIAL_STEPS=500000 $(VENV)/bin/pytest -n 2 -rP tests/core/finder/test_differential.py
	RANDOM_ENDINGS=20000 $(VENV)/bin/pytest -rP tests/core/shutdown -k random
	DAMAGED_PLANS=20000 $(VENV)/bin/pytest tests/optional/pack/test_plans.py -k damaged

stress: $(VENV)/installed $(VENV)/test-tools
	STRESS_SECONDS=600 $(VENV)/bin/pytest -n 2 tests/programs/test_concurrency.py -k lose_no_reference

mutants: $(VENV)/installed $(VENV)/test-tools
	$(MODULE) tests.mutants $(ARGS)

# -k matches substrings, so the fallback's id is given with what can stand on each side of it.
SANITIZED := not ([python] or [python- or -python- or -python] or test_installing.py or test_join.py)

# CPython frees little at exit, so leaks are left to the tests that count them.
sanitize:
	$(MAKE) test test-slow BUILD=strict,sanitize ARGS='-k "$(SANITIZED)" $(ARGS)' PYTEST='\
		LD_PRELOAD=$(shell $(CC) -print-file-name=libasan.so) ASAN_OPTIONS=detect_leaks=0 \
		PYTHONMALLOC=malloc $$(VENV)/bin/pytest -p no:benchmark $(WORKERS)'

matrix:
	for version in $(VERSIONS); do \
		python=$$(.ci/find-python $$version) && $(MAKE) test test-slow PYTHON="$$python" || exit; \
	done

# A venv of its own, since a build of the same version without the test package would skip them.
suites:
	for version in $(DEBIAN_VERSIONS); do \
		python=$$(.ci/debian-python $$version) && EXIT_SUITES=1 $(MAKE) test-slow PYTHON="$$python" \
			VENV=.work/venv-debian-$$version ARGS='tests/programs/test_cpython.py $(ARGS)' || exit; \
	done

clean:
	rm -rf .work build dist *.egg-info

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: $(VENV)/pyvenv.cfg $(SOURCES)
	rm -rf build
	FASTIMPORT_BUILD=$(BUILD) $(PIP) --force-reinstall .
	touch $@

$(VENV)/test-tools: $(VENV)/pyvenv.cfg tests/requirements.txt
	$(PIP) -r tests/requirements.txt
	touch $@

$(VENV)/lint-tools: $(VENV)/pyvenv.cfg
	$(PIP) ruff==0.17.9 mypy==2.5.0
	touch $@

# Each target is a command that also works without make. bootstrap.py sets up .venv first when needed.
# ARGS goes to the command, as in: make lab ARGS="--port 9000"

PYTHON ?= python3
WORKERS ?= 2

RUN = "$(PYTHON)" scripts/bootstrap.py
DEV = $(RUN) --extra dev
PYTEST = $(DEV) pytest -p tests.quick_start.plugin
FRAMEWORKS = $(RUN) --extra frameworks
NPM_INSTALL = npm install --no-package-lock --ignore-scripts --no-audit --no-fund

# The conformance suite needs Node 22 or later. Where the system's is older, .ci/run puts one here.
export PATH := $(CURDIR)/.tools/node/bin:$(PATH)

.PHONY: lab lab-frameworks slides local-model test test-quick test-notebooks test-browser test-interop \
	test-classroom test-frameworks test-install test-upgrade test-hosts test-local-model test-live \
	lint notebooks constraints bench

lab:
	@$(RUN) mcp-course lab $(ARGS)

# Lesson 18's frameworks have an environment of their own, .tools/frameworks. The workspace is the same.
lab-frameworks:
	@$(FRAMEWORKS) mcp-course lab $(ARGS)

slides:
	@$(RUN) mcp-course slides $(LESSON) $(ARGS)

local-model:
	@$(RUN) --extra local mcp-course local-model

# These tests spend much of their time waiting for servers, so two workers would not fill two cores.
test test-quick: WORKERS = 4
test-notebooks: WORKERS = 3

test:
	$(PYTEST) -n $(WORKERS) --dist worksteal $(ARGS)
	@$(MAKE) --no-print-directory test-notebooks ARGS=

test-quick:
	$(PYTEST) -n $(WORKERS) --dist worksteal --quick $(ARGS)

test-notebooks:
	$(PYTEST) tests/notebooks/test_lessons.py -m notebooks -n $(WORKERS) --maxschedchunk 1 --tb=short $(ARGS)

test-browser:
	cd tests/browser && $(NPM_INSTALL) --legacy-peer-deps
	$(DEV) pytest -m browser -n $(WORKERS) --dist worksteal $(ARGS)

test-interop:
	cd tests/interop && $(NPM_INSTALL)
	$(DEV) --extra interop pytest -m interop -n $(WORKERS) $(ARGS)

test-hosts:
	cd tests/real_hosts && $(NPM_INSTALL)
	$(DEV) pytest tests/real_hosts -m real_hosts $(ARGS)

test-classroom:
	cd tests/classroom && $(NPM_INSTALL)
	$(DEV) --extra classroom pytest tests/classroom -m classroom -s $(ARGS)

test-frameworks:
	$(FRAMEWORKS) --extra dev pytest -m "" -n $(WORKERS) --tb=short $(ARGS) tests/frameworks \
		"tests/notebooks/test_lessons.py::test_lesson[18_frameworks]" \
		"tests/notebooks/test_exercises.py::test_answers_and_running_cells_again[18_frameworks]"

test-install:
	$(DEV) pytest tests/install -m install $(ARGS)

test-upgrade:
	$(PYTEST) tests/workspace -m upgrade -n $(WORKERS) --tb=short $(ARGS)

test-local-model: local-model
	$(DEV) pytest tests/local_model -m local_model $(ARGS)

test-live:
	$(DEV) pytest -m live $(ARGS)

lint:
	$(DEV) ruff check
	$(DEV) ruff format --check
	$(DEV) mypy

# Lesson 18 stores what its frameworks really did, so it runs in their environment.
LESSONS = $(or $(LESSON),$(notdir $(wildcard notebooks/*.ipynb)))
OTHER_LESSONS = $(filter-out 18%,$(LESSONS))
notebooks:
	$(if $(OTHER_LESSONS),$(RUN) python -m scripts.refresh_notebooks $(OTHER_LESSONS))
	$(if $(filter 18%,$(LESSONS)),$(FRAMEWORKS) python -m scripts.refresh_notebooks 18)

# Keeps the versions that are pinned. ARGS=--upgrade takes the newest.
constraints:
	$(RUN) uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt $(ARGS)

bench:
	$(DEV) python -m scripts.bench $(PART)

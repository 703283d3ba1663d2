PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# What `make versions` gives to pytest.
TESTS ?= -n auto --maxprocesses 4 tests
# Each is a version, which uv finds or downloads, or the path of an interpreter.
OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= $(shell $(BIN)/python tests/newest_python.py)

.PHONY: demo test lint install-test versions lowest-versions newest-python validate bench gallery

demo: $(VENV)/.installed
	$(BIN)/ecs-cloth demo --out out

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install-test: $(VENV)/.installed-dev
	bash tests/install.sh $(BIN)/python

versions: lowest-versions newest-python

# Old libraries call what their own, current, dependencies have since deprecated.
lowest-versions: $(VENV)/.installed-dev
	bash tests/versions.sh $(BIN)/uv lowest-direct "$(OLDEST_PYTHON)" -W ignore::DeprecationWarning $(TESTS)

newest-python: $(VENV)/.installed-dev
	bash tests/versions.sh $(BIN)/uv highest "$(NEWEST_PYTHON)" $(TESTS)

validate: $(VENV)/.installed-dev versions
	$(BIN)/python -m validation

bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks $(SECTIONS)

gallery: $(VENV)/.installed-dev
	$(BIN)/python -m scenes.gallery

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

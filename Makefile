PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test lint install-test validate bench gallery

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

validate: $(VENV)/.installed-dev
	$(BIN)/python -m validation

bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks

gallery: $(VENV)/.installed
	$(BIN)/python -m scenes.gallery

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

ifeq ($(OS),Windows_NT)
PYTHON ?= python
SCRIPTS := Scripts
else
PYTHON ?= python3
SCRIPTS := bin
endif
# Commands are quoted, as Windows reads a bare slash as an option.
BIN := .venv/$(SCRIPTS)
LIGHT := build/light/$(SCRIPTS)
FLOORS := build/floors/$(SCRIPTS)
# Python compiles what it imports anyway, which is a small part of what is installed.
PIP_INSTALL := -m pip install --quiet --no-compile

.PHONY: demo test test-light test-floors graphs install

demo: .venv/installed-light
	"$(BIN)/cutis" demo

test: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/lint-imports"
	"$(BIN)/mypy"
	"$(BIN)/pytest"

# Both jobs from a wheel, with no PyTorch.
test-light:
	$(PYTHON) -m venv build/light
	"$(LIGHT)/python" $(PIP_INSTALL) . pytest
	"$(LIGHT)/pytest" tests/test_light_install.py

# The tests, on the oldest release of each dependency that pyproject.toml admits.
test-floors:
	$(PYTHON) -m venv --clear build/floors
	"$(FLOORS)/python" $(PIP_INSTALL) uv
	"$(FLOORS)/uv" pip compile --quiet pyproject.toml --python build/floors --resolution lowest-direct \
		--extra cluster --extra slides --extra torch --extra web -o build/floors/pins.txt
	"$(FLOORS)/uv" pip install --quiet --python build/floors --constraint build/floors/pins.txt \
		--editable ".[dev]"
	"$(FLOORS)/pytest"

# The weightless graphs in src/cutis/assets/graphs, after a change to a network's layers.
graphs: install
	"$(BIN)/python" -m cutis.starter.graphs

install: .venv/installed

.venv/installed-light: pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" $(PIP_INSTALL) --editable .
	echo done> $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" $(PIP_INSTALL) --editable ".[dev]"
	echo done> $@

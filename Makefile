PYTHON ?= python3
BIN := .venv/bin
CORES := $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)

.PHONY: install engine demo test test-fast lint pins

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable ".[local,mcp,dev]"
	touch $@

# The rehearsal's engine needs Node and npm. Without it, the tests that rehearse skip, and say why.
engine: install
	-$(BIN)/gandalf rehearse --install

# `make demo REVIEW=1` has Claude review the changes too, with your ANTHROPIC_API_KEY.
demo: install
	@$(BIN)/python examples/demo.py $(if $(REVIEW),--review)

# One worker more than there are cores, since many tests wait for a poll, a retry or a page.
test: engine
	$(BIN)/pytest --numprocesses $$(($(CORES) + 1)) --dist worksteal --quiet

# The engine's tests, in about a minute: no moto and no browser.
test-fast: install
	$(BIN)/pytest --fast --numprocesses $(CORES) --dist worksteal --quiet

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/cfn-lint template.yaml

# Pins whatever pyproject.toml has gained. Delete constraints.txt first to upgrade everything.
pins:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--output-file constraints.txt pyproject.toml

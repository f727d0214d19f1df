PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-fast lint pins

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable ".[local,dev]"
	touch $@

# `make demo REVIEW=1` has Claude review the changes too, with your ANTHROPIC_API_KEY.
demo: install
	@$(BIN)/python examples/demo.py $(if $(REVIEW),--review)

test: install
	$(BIN)/pytest --numprocesses auto --dist worksteal --quiet

# The engine's tests, in under a minute: no moto and no browser.
test-fast: install
	$(BIN)/pytest --fast --numprocesses auto --dist worksteal --quiet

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

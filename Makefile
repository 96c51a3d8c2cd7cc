PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint bench lock

demo: .venv/core
	PATH="$(CURDIR)/$(BIN):$$PATH" git agent demo

test: .venv/dev
	$(BIN)/pytest -q -n auto --dist worksteal

test-slow: .venv/dev
	$(BIN)/pytest -q -n auto --dist worksteal -m slow

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	for name in speed judge verify batch; do $(BIN)/python -m benchmarks.$$name || exit; done

lock: .venv/dev
	$(BIN)/uv pip compile -q --universal --no-header --no-annotate \
		pyproject.toml --all-extras --group dev -o requirements.lock

.venv/core: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c requirements.lock -e .
	$(BIN)/python -m compileall -q git_agent
	touch $@

.venv/dev: .venv/core
	$(BIN)/pip install -q -r requirements.lock
	touch $@

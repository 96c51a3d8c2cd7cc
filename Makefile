PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint bench lock

demo: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" git agent demo

test: .venv/installed
	$(BIN)/pytest -q -n auto

test-slow: .venv/installed
	$(BIN)/pytest -q -n auto -m slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m compileall -q git_agent
	$(BIN)/python -m benchmarks.speed

lock: .venv/installed
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --all-extras --group dev -o requirements.lock

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements.lock
	$(BIN)/pip install -q --no-deps -e .
	touch $@

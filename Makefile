PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: install demo test lint studio benchmark pins

install: $(INSTALLED)

demo: $(INSTALLED)
	$(BIN)/videoloop demo

# The real models get the cores to themselves.
test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist worksteal -m "not weights"
	$(BIN)/pytest -m weights

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

studio: $(INSTALLED)
	$(BIN)/langgraph dev

benchmark: $(INSTALLED)
	$(BIN)/python -m pip install -q --no-deps -r benchmarks/peers.txt
	$(BIN)/python -m benchmarks

# Rewrites the pins from what is installed.
pins:
	$(BIN)/python -m pip freeze --exclude-editable | grep -vixFf benchmarks/peers.txt | sed 's/+cpu$$//' > constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "VideoLoop needs Python 3.11 or newer. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q $(PIP_FLAGS) -c constraints.txt -e ".[dev]"
	touch $@

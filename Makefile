PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install -q --prefer-binary $(PIP_FLAGS)
DEMO := $(VENV)/.demo
INSTALLED := $(VENV)/.installed

# The pins are Linux's. Elsewhere, pip picks the newest versions that have wheels for the system.
ifeq ($(shell uname),Linux)
PIP += -c constraints.txt
# PyPI's PyTorch for Linux brings gigabytes of CUDA, which is of no use without an NVIDIA GPU.
ifeq ($(shell command -v nvidia-smi),)
CPU_TORCH := $(shell grep ^torch== constraints.txt)+cpu
else
GPU_EXTRA := ,cuda
endif
endif
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: install demo test test-slow test-install lint studio benchmark pins

install: $(INSTALLED)

demo: $(DEMO)
	$(BIN)/videoloop demo
	@printf '\nTo watch this video, see the answer and ask your own questions, open the page:\n  %s\n' '$(BIN)/videoloop serve'

# A third worker fills the time that the others wait for the disk. The real models get the cores to themselves.
test: $(INSTALLED)
	$(BIN)/pytest -n 3 --dist worksteal -m "not weights and not unpinned and not slow"
	$(BIN)/pytest -m weights

test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow

test-install: $(INSTALLED)
	$(BIN)/pytest -m unpinned

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

studio: $(INSTALLED)
	$(BIN)/langgraph dev

benchmark: $(INSTALLED)
	$(PIP) --no-deps -r benchmarks/peers.txt
	$(BIN)/python -m benchmarks

# Rewrites the pins from what is installed.
pins:
	$(BIN)/python -m pip freeze --exclude-editable | grep -vixFf benchmarks/peers.txt | sed 's/+cpu$$//' > constraints.txt

$(DEMO): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "VideoLoop needs Python 3.11 or newer. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
ifdef CPU_TORCH
	@$(PIP) --no-deps $(CPU_TORCH) 2>/dev/null || $(PIP) --no-deps --index-url $(TORCH_INDEX) $(CPU_TORCH) \
		|| echo "PyTorch's CPU build cannot be fetched, so the larger CUDA build follows."
endif
	$(PIP) -e ".[local,web$(GPU_EXTRA)]"
	touch $@

$(INSTALLED): $(DEMO)
	$(PIP) -e ".[dev]"
	touch $@

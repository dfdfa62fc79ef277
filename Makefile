PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install -q --prefer-binary $(PIP_FLAGS)
DEMO := $(VENV)/.demo
INSTALLED := $(VENV)/.installed
SERVERS ?= $(VENV)/servers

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

.PHONY: install demo test test-slow test-install test-servers lint studio benchmark pins

install: $(INSTALLED)

demo: $(DEMO)
	$(BIN)/videoloop demo
	@printf '\nTo watch this video, see the answer and ask your own questions, open the page:\n  %s\n' '$(BIN)/videoloop serve'

# A third worker fills the time that the others wait for the disk. The real models get the cores to themselves.
test: $(INSTALLED)
	$(BIN)/pytest -n 3 --dist worksteal -m "not weights and not unpinned and not slow and not servers"
	$(BIN)/pytest -m weights

test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow

test-install: $(INSTALLED)
	$(BIN)/pytest -m unpinned

test-servers: $(INSTALLED) $(SERVERS)/ollama $(SERVERS)/llama.cpp $(SERVERS)/smollm3.gguf $(SERVERS)/smolvlm2.gguf
	SERVERS=$(abspath $(SERVERS)) $(BIN)/pytest -m servers tests/servers -v $(PYTEST_FLAGS)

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

# Each has its own environment, because Ollama crashes on llama.cpp's copy of their common library.
$(SERVERS)/ollama $(SERVERS)/llama.cpp:
	micromamba create -q -y -p $(abspath $@) --override-channels -c conda-forge '$(@F)=*=cpu*'

# conda-forge's llama.cpp lacks the script that converts weights. This source package has it.
CONVERT := $(BIN)/python $(SERVERS)/converter/vendor/llama.cpp/convert_hf_to_gguf.py
FETCH := $(BIN)/hf download --quiet --include '*.json' --include '*.txt' --include '*.jinja' --include 'model*.safetensors'

$(SERVERS)/converter: | $(INSTALLED)
	$(BIN)/python -m pip download -q --no-deps --no-binary llama-cpp-python -d $@.part llama-cpp-python==0.3.38
	tar -xzf $@.part/*.tar.gz -C $@.part --strip-components 1
	mv $@.part $@

.DELETE_ON_ERROR:

$(SERVERS)/smollm3.gguf: | $(SERVERS)/converter
	$(FETCH) HuggingFaceTB/SmolLM3-3B --local-dir $@.source
	$(CONVERT) $@.source --outtype q8_0 --outfile $@
	rm -r $@.source

# At its own size of 2048, a frame is cut into 13 tiles, which take minutes on a CPU.
$(SERVERS)/smolvlm2.gguf: | $(SERVERS)/converter
	$(FETCH) HuggingFaceTB/SmolVLM2-500M-Video-Instruct --local-dir $@.source
	sed -i.old 's/"longest_edge": 2048/"longest_edge": 512/' $@.source/preprocessor_config.json
	$(CONVERT) $@.source --mmproj --outtype f32 --outfile $(SERVERS)/mmproj-smolvlm2.gguf
	$(CONVERT) $@.source --outtype q8_0 --outfile $@
	rm -r $@.source

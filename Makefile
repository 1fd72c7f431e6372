PYTHON ?= python3
CORES ?= all
VENV ?= .venv
BIN := $(VENV)/bin
# uv is several times as quick. It does not read pip's settings, so pip takes over where only a mirror can be reached.
install = $(BIN)/uv pip install --quiet --no-config --python $(BIN)/python --no-deps $(1) || $(BIN)/pip install --quiet --no-deps --no-compile $(1)
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j 0 -x /tests/ $(VENV)/lib workflow || true

.PHONY: study setup unit test acceptance slow-tests vision-tests lint benchmark benchmark-discovery gallery pins

study: setup
	$(BIN)/robust-tcav run config.yaml --cores $(CORES)

setup: $(VENV)/installed

unit: $(VENV)/installed-dev
	$(BIN)/pytest -p without_frameworks --numprocesses 2 tests/unit

test: unit
	$(BIN)/pytest tests/integration --numprocesses 2 --dist loadfile

acceptance: $(VENV)/installed-dev
	$(BIN)/pytest -m 'acceptance and not slow' --numprocesses 2 --dist loadfile

slow-tests: $(VENV)/installed-dev
	$(BIN)/pytest -m slow --numprocesses 2

vision-tests: $(VENV)/vision/installed
	$(VENV)/vision/bin/python -m pytest -m vision

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

benchmark: $(VENV)/installed-dev $(VENV)/captum/installed
	PYTHONPATH=measurements $(BIN)/python benchmarks/compare.py "$(or $(PHOTOS),$(error Give the photos: make benchmark PHOTOS=FOLDER))" $(VENV)/captum/bin/python $(MEASURES)

benchmark-discovery: $(VENV)/installed-dev $(VENV)/craft
	PYTHONPATH=measurements:$(VENV)/craft $(BIN)/python benchmarks/discovery.py "$(or $(PHOTOS),$(error Give the photos: make benchmark-discovery PHOTOS=FOLDER))" $(MEASURES)

gallery: setup
	$(BIN)/robust-tcav run studies/gallery.yaml --cores $(CORES)
	$(BIN)/python docs/make_gallery.py

# Without a header the files name no package index.
pins: setup
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml \
		--constraint envs/requirements-torch.txt -o envs/requirements.txt
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev \
		--constraint envs/requirements.txt -o envs/requirements-dev.txt

$(VENV)/installed: envs/requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit((not (3, 11) <= sys.version_info < (3, 14)) and "Python 3.11, 3.12 or 3.13 is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv==0.13.15 || true
	$(call install,--requirement envs/requirements.txt --editable .)
	$(COMPILE)
	touch $@

$(VENV)/installed-dev: $(VENV)/installed envs/requirements-dev.txt envs/requirements-torch.txt
	$(call install,--requirement envs/requirements-dev.txt)
	$(BIN)/pip install --quiet --no-compile --constraint envs/requirements-dev.txt --requirement envs/requirements-torch.txt
	$(COMPILE)
	touch $@

# It has a PyTorch of its own, and borrows all else.
$(VENV)/vision/installed: envs/requirements-vision.txt | $(VENV)/installed-dev
	$(PYTHON) -m venv $(VENV)/vision
	printf '%s\n' $(abspath $(VENV))/lib/*/site-packages $(abspath workflow) > "$$(echo $(VENV)/vision/lib/*/site-packages)/borrowed.pth"
	$(VENV)/vision/bin/pip install --quiet --requirement envs/requirements-vision.txt
	touch $@

# The benchmark's baseline has pins of its own.
$(VENV)/captum/installed: benchmarks/requirements.txt | $(VENV)/installed
	$(PYTHON) -m venv $(VENV)/captum
	$(VENV)/captum/bin/pip install --quiet --requirement benchmarks/requirements.txt
	touch $@

# It runs on our own PyTorch, TensorFlow and scikit-learn.
$(VENV)/craft: | $(VENV)/installed
	$(BIN)/pip install --quiet --no-deps --target $@ craft-xai==0.0.3

PYTHON ?= python3
VENV ?= .venv
# torch-xla needs an older Python and torch, and so an environment of its own (about 7 GB).
ENVS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/siud-dev
XLA_VENV ?= $(ENVS)/xla-3.13
# What reads siud's files: llama.cpp and transformers 4. Tests that need one skip without.
CONSUMERS ?= $(ENVS)/consumers
# Real feeds, pages and corpora, which the project does not ship. Tests that need them skip without.
DATA ?=
OUT ?= $(ENVS)/$@.json
ARGS ?=

MAIN := -c constraints.txt -e '.[test,lint,peers]'
XLA := -e '.[xla,test]'
# An environment is installed again when the requirements change, or when another checkout used it last.
STAMP := .installed-$(shell (cat pyproject.toml constraints.txt; pwd) | cksum | cut -d' ' -f1)
define environment
	test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
	rm -f $(@D)/.installed-*
	$(@D)/bin/pip install $(1)
	touch $@
endef

.PHONY: demo install consumers test test-xla lint soak kills bench-buffer bench-gate bench-scorer bench-speed bench-stage
.PHONY: bench-corrections bench-gpu bench-memory bench-serve

demo: install
	$(VENV)/bin/python -m demo.run

install: $(VENV)/$(STAMP)

$(VENV)/$(STAMP):
	$(call environment,$(MAIN))

$(XLA_VENV)/bin/pip:
	micromamba create -qy -p $(XLA_VENV) -c conda-forge python=3.13 pip

$(XLA_VENV)/$(STAMP): | $(XLA_VENV)/bin/pip
	$(call environment,$(XLA))

$(CONSUMERS)/bin/llama-server:
	micromamba create -qy -p $(CONSUMERS) -c conda-forge 'llama.cpp=*=cpu*'

$(CONSUMERS)-transformers4/transformers: | install
	$(VENV)/bin/pip install -q --target $(@D) 'transformers>=4.51,<5'

consumers: $(CONSUMERS)/bin/llama-server $(CONSUMERS)-transformers4/transformers

test: install
	$(VENV)/bin/python tests/support/download.py
	$(VENV)/bin/pytest --ignore=tests/xla --consumers=$(CONSUMERS) $(if $(DATA),--data=$(DATA)) $(ARGS)

# torch-xla links to libpython, which this environment keeps off the system's path.
test-xla: $(XLA_VENV)/$(STAMP)
	LD_LIBRARY_PATH=$(XLA_VENV)/lib $(XLA_VENV)/bin/pytest tests/xla $(ARGS)

# mypy and import-linter find the package only through a directory named siud.
lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	bin=$(abspath $(VENV))/bin; link=$$(mktemp -d); trap 'rm -r $$link' EXIT; ln -s "$(CURDIR)" $$link/siud; cd $$link && \
	$$bin/mypy --config-file siud/pyproject.toml --cache-dir $(abspath $(VENV))/mypy-cache -p siud && \
	$$bin/lint-imports --config siud/pyproject.toml --no-cache

soak: install
	$(VENV)/bin/python -m benchmarks.soak $(DATA)/corpora/news_stream.jsonl $(OUT) $(ARGS)

kills: install
	$(VENV)/bin/python -m benchmarks.kills $(OUT) $(ARGS)

bench-buffer: install
	$(VENV)/bin/python -m benchmarks.buffer $(OUT) $(ARGS)

bench-gate: install
	$(VENV)/bin/python -m benchmarks.planted $(DATA)/corpora/news_briefs.jsonl $(OUT) $(ARGS)

bench-scorer: install
	$(VENV)/bin/python -m benchmarks.scorer $(DATA)/scoring $(OUT) $(ARGS)

bench-stage: install
	$(VENV)/bin/python -m benchmarks.stage $(DATA)/corpora/news_briefs.jsonl $(OUT) $(ARGS)

bench-corrections: install
	$(VENV)/bin/python -m benchmarks.corrections $(DATA)/corpora/news_briefs.jsonl $(OUT) $(ENVS)/sixty $(ARGS)

bench-serve: install consumers
	PATH=$$PATH:$(CONSUMERS)/bin $(VENV)/bin/python -m benchmarks.serving $(DATA)/corpora/news_briefs.jsonl $(OUT) $(ENVS)/sixty $(ARGS)

bench-memory: install
	mkdir -p $(ENVS) && sed -n 151,200p $(DATA)/msc/test.jsonl > $(ENVS)/msc.jsonl
	$(VENV)/bin/siud memory bench $(ENVS)/msc.jsonl --train $(DATA)/msc/valid.jsonl --profile demo --conversations 400 --out $(ENVS)/memory $(ARGS)

bench-gpu: install
	$(VENV)/bin/python -m benchmarks.sized $(OUT) $(ARGS)

bench-speed: install
	$(VENV)/bin/python -m benchmarks.speed $(DATA)/corpora/news_briefs.jsonl $(OUT) --work $(ENVS) $(ARGS)

PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test test-slurm lint bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt torch==2.13.0
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/python scripts/train.py --algo dqn --encoder wnet --env ALE/Qbert-v5 --seed 0 -n 15000 -params learning_starts:5000

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist worksteal

# Needs root: it installs and starts a private Slurm.
test-slurm: $(INSTALLED)
	scripts/with_slurm.sh $(BIN)/pytest -m slurm

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	$(BIN)/python benchmarks/speed.py

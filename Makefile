# Every target sets up what it needs in .venv. Choose the interpreter with PYTHON=python3.12.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --dist worksteal

.PHONY: book setup test test-reruns test-browser lint bench clean

# Run the chapters and build _build/html. HEATBVM_PROFILE=quick selects cheaper settings.
book: setup
	$(BIN)/jupyter-book build . $(BOOK_OPTIONS)

# Only install the library and the book's tools, papermill among them.
setup: .venv/.book

test: .venv/.test
	$(PYTEST) -m "not reruns and not browser"

# Rerun every chapter once for each parameter, and at settings far from the defaults.
test-reruns: .venv/.test
	$(PYTEST) -m reruns

# Build with warnings as errors, then read every page in Chromium.
test-browser: .venv/.test
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going
	$(PYTEST) -m browser

lint: .venv/.test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: .venv/.bench
	$(BIN)/python -m benchmarks

clean:
	rm -rf _build .book_cache

# A stamp for each extra of pyproject.toml that is installed.
.venv/.book .venv/.test .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[book,$*]"
	touch $@ .venv/.book

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' || \
		{ echo "heatbvm's book needs Python 3.11 to 3.13: try make PYTHON=python3.13"; exit 1; }
	$(PYTHON) -m venv .venv

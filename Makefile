# The first Python that bpy has a wheel for; failing that, python3, on which everything but rendering works.
PYTHON ?= $(shell for p in python3 python3.13 python3.11; do \
	$$p -c 'import sys; sys.exit(sys.version_info[:2] not in ((3, 11), (3, 13)))' 2>/dev/null && echo $$p && exit; \
	done; echo python3)
BIN := .venv/bin
PACKAGES := hand media blender_assets gan shards pipeline tracker train cli

.PHONY: setup system s3-server demo test lint benchmarks

setup: system .venv/installed

system:
	@sh scripts/system_packages.sh $(PYTHON)

.venv/installed: pyproject.toml constraints.txt | system
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# For the tests of s3://, which skip without it.
s3-server: setup
	test -x .venv/seaweedfs/bin/weed || "$$(command -v micromamba || command -v mamba || command -v conda)" \
		create --quiet --yes --prefix "$$PWD/.venv/seaweedfs" --override-channels --channel conda-forge seaweedfs

demo: setup
	$(BIN)/handforge generate demo/dataset --samples 500
	$(BIN)/handforge verify demo/dataset
	$(BIN)/handforge show demo/dataset --out demo/sheet.png

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# mypy finds the folders under their installed name through a link.
lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/mypy && ln -sfn ../.. .venv/mypy/handforge
	cd .venv/mypy && ../bin/mypy --config-file ../../pyproject.toml $(addprefix handforge/,$(PACKAGES))

# The peers live in environments of their own, and need Python 3.11.
.peers/%/installed: benchmarks/%.txt
	python3.11 -m venv .peers/$*
	.peers/$*/bin/pip install --quiet --requirement $<
	touch $@

# What the figures for translation start from.
.peers/data/made: | setup
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[benchmarks]'
	rm -rf .peers/data
	$(BIN)/handforge render .peers/data/renders --config recipes/renders.toml --translator none
	$(BIN)/handforge cutout "$$HANDFORGE_DATA/real_hands" .peers/data/photos
	$(BIN)/handforge cutout "$$HANDFORGE_DATA/videos/open_close.mp4" .peers/data/video
	$(BIN)/handforge train gan $(addprefix .peers/data/,renders photos video) --no-geometric-loss --out .peers/data/plain-cyclegan
	touch $@

benchmarks: setup .peers/blenderproc/installed .peers/mediapipe/installed .peers/data/made
	$(BIN)/python benchmarks/run.py

# `make` builds build/dslc and, in build/runtime, what dslc links into programs. It installs nothing.
# Settings for one machine (CC, CFLAGS, LLVM_CONFIG, ...) may go in local.mk, which git ignores.
-include local.mk

VERSION := 0.1.0
LLVM_VERSIONS := 22 21 20 19
LLVM_CONFIG ?= $(firstword $(foreach v,$(LLVM_VERSIONS),$(shell command -v llvm-config-$(v))) llvm-config)
CFLAGS ?= -O2 -g
RUNTIME_CFLAGS ?= -O2
BUILD ?= build

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.PHONY: all objects clean

LANGUAGE := -std=gnu17 -D_GNU_SOURCE -ffp-contract=off \
	-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror
LLVM_INCLUDE := $(shell $(LLVM_CONFIG) --includedir 2>/dev/null)
COMPILER_FLAGS := $(LANGUAGE) -Icompiler -Iruntime -I$(BUILD)/generated -isystem $(LLVM_INCLUDE) \
	-DDSLC_VERSION='"$(VERSION)"'
RUNTIME_FLAGS := $(LANGUAGE) -Iruntime -fPIC -ffunction-sections -fdata-sections

LLVM_LIBRARIES = $(shell $(LLVM_CONFIG) --link-shared --ldflags --libs)
RUNNER_LIBRARIES := -lcsv -lminizip -lz
LIBRARIES = $(LLVM_LIBRARIES) -lgmp -lutf8proc $(RUNNER_LIBRARIES) -lm -pthread $(LDLIBS)

objects_of = $(patsubst %.c,$(BUILD)/objects/%.o,$(sort $(1)))
GRAMMAR := $(wildcard grammar/lexer.l grammar/parser.y)
GRAMMAR_HEADERS := $(patsubst grammar/%,$(BUILD)/generated/%.h,$(basename $(GRAMMAR)))
LIBRARY_SOURCES := $(sort $(shell find compiler/library -name '*.dsl'))
GENERATED_OBJECTS := $(GRAMMAR_HEADERS:.h=.o) $(if $(wildcard compiler/stage/embedded.h),$(BUILD)/generated/library.o)
MAIN_OBJECT := $(call objects_of,$(wildcard compiler/driver/main.c))
COMPILER_OBJECTS := $(filter-out $(MAIN_OBJECT),$(call objects_of,$(wildcard compiler/*/*.c)))
CORE_OBJECTS := $(call objects_of,$(wildcard runtime/core/*.c))
RUNNER_OBJECTS := $(call objects_of,$(wildcard runtime/runner/*.c))
OBJECTS := $(MAIN_OBJECT) $(COMPILER_OBJECTS) $(GENERATED_OBJECTS) $(CORE_OBJECTS) $(RUNNER_OBJECTS)
ARCHIVES := $(BUILD)/libdslc.a $(BUILD)/librunner.a $(BUILD)/runtime/libdsl.a
RUNTIME := $(addprefix $(BUILD)/runtime/,libdsl.a runner.o dsl.h)
UNITS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))

all: $(BUILD)/dslc $(RUNTIME)

objects: $(OBJECTS)

clean:
	rm -rf $(BUILD)

# The compiler

$(BUILD)/dslc: $(MAIN_OBJECT) $(ARCHIVES)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

$(BUILD)/libdslc.a: $(COMPILER_OBJECTS) $(GENERATED_OBJECTS)

$(BUILD)/objects/%.o: %.c | $(GRAMMAR_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(COMPILER_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c | $(GRAMMAR_HEADERS)
	$(CC) $(COMPILER_FLAGS) $(CFLAGS) -Wno-unused-parameter -MMD -MP -c $< -o $@

$(BUILD)/generated/lexer.c $(BUILD)/generated/lexer.h &: grammar/lexer.l
	@mkdir -p $(@D)
	flex --header-file=$(@D)/lexer.h -o $(@D)/lexer.c $<

$(BUILD)/generated/parser.c $(BUILD)/generated/parser.h &: grammar/parser.y
	@mkdir -p $(@D)
	bison -Wall -Werror --header=$(@D)/parser.h -o $(@D)/parser.c $<

# The folders are prerequisites so that removing a file counts as a change.
$(BUILD)/generated/library.c: compiler/library/embed.awk $(LIBRARY_SOURCES) $(sort $(dir $(LIBRARY_SOURCES)))
	@mkdir -p $(@D)
	awk -f $< $(LIBRARY_SOURCES) </dev/null >$@

# The runtime

$(BUILD)/runtime/libdsl.a: $(CORE_OBJECTS)
$(BUILD)/librunner.a: $(RUNNER_OBJECTS)

# One object with the libraries that it uses, so that programs link quickly and need none of them.
$(BUILD)/runtime/runner.o: $(RUNNER_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -r -nostdlib $^ -Wl,-Bstatic $(RUNNER_LIBRARIES) -o $@

$(BUILD)/runtime/%: runtime/%
	install -D -m 644 $< $@

$(BUILD)/objects/runtime/%.o: runtime/%.c
	@mkdir -p $(@D)
	$(CC) $(RUNTIME_FLAGS) $(RUNTIME_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/%.a:
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcsD $@ $^

# Tests

$(UNITS): $(BUILD)/%: $(BUILD)/objects/%.o $(ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -lcmocka -o $@

.PHONY: units
units: $(UNITS)
	set -e; for unit in $^; do $$unit; done

# Lint. `make lint FILES="a.c b.py"` checks some files; `make format` rewrites them.

LLVM_TOOLS = $(shell $(LLVM_CONFIG) --bindir)
PYTHON ?= .venv/bin/python
FILES ?= $(shell find compiler runtime tests docs -name '*.[ch]' -o -name '*.py' 2>/dev/null)
C_FILES = $(filter %.c %.h,$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
JOBS ?= $(shell nproc)

.PHONY: lint format
lint: $(GRAMMAR_HEADERS)
	$(if $(C_FILES),$(LLVM_TOOLS)/clang-format --dry-run --Werror $(C_FILES))
	printf '%s\n' $(filter %.c,$(FILES)) | xargs -r -P $(JOBS) -I{} $(LLVM_TOOLS)/clang-tidy --quiet {} -- $(COMPILER_FLAGS)
	$(if $(PYTHON_FILES),$(PYTHON) -m ruff check --quiet $(PYTHON_FILES))
	$(if $(PYTHON_FILES),$(PYTHON) -m ruff format --quiet --diff $(PYTHON_FILES))

format:
	$(if $(C_FILES),$(LLVM_TOOLS)/clang-format -i $(C_FILES))
	$(if $(PYTHON_FILES),$(PYTHON) -m ruff format --quiet $(PYTHON_FILES))

-include $(OBJECTS:.o=.d) $(patsubst $(BUILD)/%,$(BUILD)/objects/%.d,$(UNITS))

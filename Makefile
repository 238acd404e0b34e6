# make             builds build/dslc and, in build/runtime, what it links into programs
# make setup ...   installs the packages that the other goals need (Debian or Ubuntu), then makes them
# make demo        compiles and runs an example
# make test        lint, unit tests and the rest; `make lint FILES="a.c b.py"` checks some files
# make format      rewrites the sources as lint wants them
# make sanitize    tests again, with dslc and the programs that it builds under sanitizers
# make fuzz        runs libFuzzer on each target in tests/fuzz (or FUZZ_TARGETS), for FUZZ_SECONDS each
# make bench       times dslc beside JAX, PyTorch and Numba
# make gpu-bundle  packs programs for a GPU, and a script that checks and times them, into build/gpu-bundle
# make install     into PREFIX (/usr/local); also uninstall
# make dist        packs the sources into build/dslc-VERSION.tar.gz
# make cross TRIPLE=aarch64-linux-gnu    builds the runtime that `dslc build --triple` needs
#
# V=1 shows the commands. Settings for one machine (CC, LLVM_CONFIG, ...) may go in local.mk.
-include local.mk

VERSION := 0.1.0
LLVM_VERSIONS := 22 21 20 19
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
$(V).SILENT:
ANNOUNCE = $(if $(findstring s,$(firstword -$(MAKEFLAGS))),:,echo)

ifneq ($(filter setup,$(MAKECMDGOALS)),)

# The other goals get a make of their own, which finds what has just been installed.
GOALS := $(or $(filter-out setup,$(MAKECMDGOALS)),venv)
.PHONY: setup $(GOALS)
setup:
	.ci/setup $(if $(filter-out all demo install dist,$(GOALS)),test,build) $(LLVM_VERSIONS)
	$(MAKE) $(GOALS)
$(GOALS): setup
	:

else

BUILD ?= build
PREFIX ?= /usr/local
PYTHON ?= .venv/bin/python
CFLAGS ?= -O2 -g
RUNTIME_CFLAGS ?= -O2
JOBS ?= $(shell nproc)
MAKEFLAGS += $(if $(filter clean,$(MAKECMDGOALS)),,-j$(JOBS))

ifndef LLVM_CONFIG
LLVM_CONFIG := $(firstword $(foreach v,$(LLVM_VERSIONS),$(shell command -v llvm-config-$(v))) llvm-config)
endif
LLVM_INCLUDE := $(shell $(LLVM_CONFIG) --includedir 2>/dev/null)
LLVM_FOUND = $(filter $(LLVM_VERSIONS:=.%),$(shell $(LLVM_CONFIG) --version 2>/dev/null))

# A static LLVM starts in a quarter of the time that the shared one takes to load.
LLVM_LINK ?= $(if $(wildcard $(shell $(LLVM_CONFIG) --libdir)/libLLVMCore.a),static,shared)
LLVM_shared = $(shell $(LLVM_CONFIG) --link-shared --ldflags --libs)
LLVM_static = $(shell $(LLVM_CONFIG) --link-static --ldflags --libs x86 aarch64 nvptx passes bitwriter) \
	-no-pie -Wl,--gc-sections -static-libgcc -l:libstdc++.a -l:libzstd.so.1
RUNNER_LIBRARIES := -lcsv -lminizip -lz
LIBRARIES = $(LLVM_$(LLVM_LINK)) -lgmp -lutf8proc $(RUNNER_LIBRARIES) -lm -pthread $(LDLIBS)

LANGUAGE := -std=gnu17 -D_GNU_SOURCE -ffp-contract=off \
	-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror
COMPILER_FLAGS := $(LANGUAGE) -Icompiler -Iruntime -I$(BUILD)/generated -isystem $(LLVM_INCLUDE) \
	-DDSLC_VERSION='"$(VERSION)"'
RUNTIME_FLAGS := $(LANGUAGE) -Iruntime -fPIC -ffunction-sections -fdata-sections

objects_of = $(patsubst %.c,$(BUILD)/objects/%.o,$(sort $(wildcard $(1))))
GRAMMAR_HEADERS := $(BUILD)/generated/lexer.h $(BUILD)/generated/parser.h
LIBRARY_SOURCES := $(sort $(shell find compiler/library -name '*.dsl'))
GENERATED_OBJECTS := $(GRAMMAR_HEADERS:.h=.o) $(BUILD)/generated/library.o
MAIN_OBJECT := $(call objects_of,compiler/driver/main.c)
COMPILER_OBJECTS := $(filter-out $(MAIN_OBJECT),$(call objects_of,compiler/*/*.c))
CORE_OBJECTS := $(call objects_of,runtime/core/*.c runtime/cuda/*.c)
RUNNER_OBJECTS := $(call objects_of,runtime/runner/*.c)
OBJECTS := $(MAIN_OBJECT) $(COMPILER_OBJECTS) $(GENERATED_OBJECTS) $(CORE_OBJECTS) $(RUNNER_OBJECTS)
ARCHIVES := $(BUILD)/libdslc.a $(BUILD)/librunner.a $(BUILD)/runtime/libdsl.a
# The Python binding is compiled with each extension module, so its sources are part of the runtime.
RUNTIME_COPIES := runtime/dsl.h runtime/shared.map $(wildcard runtime/core/*.h runtime/cuda/*.h runtime/python/*)
RUNTIME := $(addprefix $(BUILD)/,runtime/libdsl.a runtime/runner.o $(RUNTIME_COPIES))
UNITS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))

.PHONY: sanitize sanitize-threads sanitize-memory fuzz
.PHONY: all objects llvm clean cross demo venv test units lint format bench gpu-bundle install uninstall dist

all: $(BUILD)/dslc $(RUNTIME)

objects: $(OBJECTS)

llvm:
	$(if $(LLVM_FOUND),,$(error dslc needs LLVM 19 to 22: run `make setup`, or set LLVM_CONFIG))

clean:
	rm -rf $(BUILD)

# ---- The compiler ----

$(BUILD)/dslc: $(MAIN_OBJECT) $(ARCHIVES)
	$(ANNOUNCE) linking $@
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

$(BUILD)/libdslc.a: $(COMPILER_OBJECTS) $(GENERATED_OBJECTS)

$(BUILD)/objects/%.o: %.c | llvm $(GRAMMAR_HEADERS)
	mkdir -p $(@D)
	$(ANNOUNCE) compiling $<
	$(CC) $(COMPILER_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c | llvm $(GRAMMAR_HEADERS)
	$(CC) $(COMPILER_FLAGS) $(CFLAGS) -Wno-unused-parameter -Wno-unused-but-set-variable -MMD -MP -c $< -o $@

$(BUILD)/generated/lexer.c $(BUILD)/generated/lexer.h &: grammar/lexer.l
	mkdir -p $(@D)
	flex --header-file=$(@D)/lexer.h -o $(@D)/lexer.c $<

$(BUILD)/generated/parser.c $(BUILD)/generated/parser.h &: grammar/parser.y
	mkdir -p $(@D)
	bison -Wall -Werror --header=$(@D)/parser.h -o $(@D)/parser.c $<

# The folders are prerequisites so that removing a file counts as a change.
$(BUILD)/generated/library.c: compiler/library/embed.awk $(LIBRARY_SOURCES) $(sort $(dir $(LIBRARY_SOURCES)))
	mkdir -p $(@D)
	awk -f $< $(LIBRARY_SOURCES) >$@

$(BUILD)/objects/compiler/dump/explorer.o: compiler/dump/explorer.html

# ---- The runtime ----

$(BUILD)/runtime/libdsl.a: $(CORE_OBJECTS)
$(BUILD)/librunner.a: $(RUNNER_OBJECTS)

# One object with the libraries that it uses, so that programs link quickly and need none of them.
$(BUILD)/runtime/runner.o: $(RUNNER_OBJECTS)
	mkdir -p $(@D)
	$(CC) -r -nostdlib $^ -Wl,-Bstatic $(RUNNER_LIBRARIES) -o $@

$(BUILD)/runtime/%: runtime/%
	install -D -m 644 $< $@

$(BUILD)/objects/runtime/%.o: runtime/%.c
	mkdir -p $(@D)
	$(ANNOUNCE) compiling $<
	$(CC) $(RUNTIME_FLAGS) $(RUNTIME_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/%.a:
	mkdir -p $(@D)
	rm -f $@ && $(AR) rcsD $@ $^

cross:
	$(if $(TRIPLE),,$(error name the system, as in `make cross TRIPLE=aarch64-linux-gnu`))
	$(MAKE) BUILD=$(BUILD)/$(TRIPLE) CC=$(TRIPLE)-gcc AR=$(TRIPLE)-ar $(BUILD)/$(TRIPLE)/runtime/libdsl.a
	install -D -m 644 $(BUILD)/$(TRIPLE)/runtime/libdsl.a $(BUILD)/runtime/$(TRIPLE)/libdsl.a

# ---- Trying, testing and timing ----

demo: all
	$(ANNOUNCE) $(BUILD)/dslc run docs/examples/curve_fit.dsl
	$(BUILD)/dslc run docs/examples/curve_fit.dsl

venv: $(if $(filter .venv/%,$(PYTHON)),.venv/installed)

.venv/installed: tests/requirements.txt
	$(ANNOUNCE) installing $< into .venv
	python3 -m venv .venv
	.venv/bin/pip install --quiet --disable-pip-version-check --no-compile -r $<
	touch $@

test: all units lint
	BUILD=$(BUILD) $(PYTHON) -m pytest --quiet --numprocesses $(JOBS) tests

units: $(UNITS)
	set -e; for unit in $^; do $$unit; done

$(UNITS): $(BUILD)/%: $(BUILD)/objects/%.o $(ARCHIVES)
	mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -lcmocka -o $@

# With these definitions dslc instruments and links its programs to match (support/sanitizer.h), and
# the workspace marks the bounds of its blocks. ThreadSanitizer sees vectors of up to 16 bytes.
SANITIZERS := -fsanitize=address,undefined
SANITIZED := -O1 -g -DDSL_SANITIZE $(SANITIZERS) -fno-sanitize-recover=all -fno-sanitize-address-use-after-scope
THREAD_CHECKED := -O1 -g -fsanitize=thread
NARROW_VECTORS := $(if $(filter x86_64,$(shell uname -m)),--cpu=x86-64)
SANITIZED_TESTS ?= tests

sanitize: sanitize-threads
	$(MAKE) sanitize-memory

sanitize-threads: venv
	$(MAKE) BUILD=$(BUILD)/thread CFLAGS="$(CFLAGS) -DDSL_SANITIZE_THREADS" RUNTIME_CFLAGS="$(THREAD_CHECKED)" \
		LDFLAGS="$(LDFLAGS) -fsanitize=thread" all $(BUILD)/thread/tests/unit/test_runtime
	$(BUILD)/thread/tests/unit/test_runtime
	BUILD=$(BUILD)/thread $(PYTHON) tests/random/fuzz.py 0 200 --mode optimised --batch 20 --build="$(NARROW_VECTORS)"
	BUILD=$(BUILD)/thread $(PYTHON) -m pytest --quiet --numprocesses $(JOBS) tests/test_schedule.py

# What calls a compiled library needs the sanitizers' runtime too: Python loads it first, and the
# tests find a `cc` and a `c++` that link it.
sanitize-memory: venv $(BUILD)/address/bin/cc $(BUILD)/address/bin/c++
	$(MAKE) BUILD=$(BUILD)/address CFLAGS="$(SANITIZED)" RUNTIME_CFLAGS="$(SANITIZED)" all units
	BUILD=$(BUILD)/address PATH="$(abspath $(BUILD))/address/bin:$$PATH" \
		LD_PRELOAD="$$(cc -print-file-name=libasan.so) $$(cc -print-file-name=libstdc++.so.6)" \
		$(PYTHON) -m pytest --quiet --numprocesses $(JOBS) $(SANITIZED_TESTS)

$(BUILD)/address/bin/%:
	printf '#!/bin/sh\nexec %s $(SANITIZERS) "$$@"\n' "$$(command -v $*)" | install -D /dev/stdin $@

ifneq ($(findstring $(SANITIZERS),$(RUNTIME_CFLAGS)),)
$(BUILD)/objects/runtime/core/workspace.o: override RUNTIME_CFLAGS += -fno-sanitize=address
endif
%/thread/objects/tests/unit/test_runtime.o: override CFLAGS += $(THREAD_CHECKED)
sanitize-memory: export ASAN_OPTIONS = detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=16:alloc_dealloc_mismatch=0:exitcode=70
sanitize-memory: export UBSAN_OPTIONS = print_stacktrace=1:exitcode=70

# Each line of a target's seeds is an input. Findings and the growing corpora stay in $(BUILD)/fuzz.
# The compiler recurses, so it needs stack.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZERS := $(addprefix tests/fuzz/,$(FUZZ_TARGETS))
FUZZER_OBJECTS := $(call objects_of,tests/fuzz/common/*.c)
FUZZED := -O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZING = -max_total_time=$(FUZZ_SECONDS) -timeout=60 -rss_limit_mb=4096 -detect_leaks=0 -max_len=1200

fuzz: llvm
	$(MAKE) BUILD=$(BUILD)/fuzz CC=$(LLVM_TOOLS)/clang CFLAGS="$(FUZZED)" RUNTIME_CFLAGS="$(FUZZED)" \
		$(addprefix $(BUILD)/fuzz/,$(FUZZERS))
	set -e; cd $(BUILD)/fuzz; ulimit -s $$(ulimit -Hs); \
	export ASAN_OPTIONS=allocator_may_return_null=1:detect_stack_use_after_return=0; \
	for target in $(FUZZ_TARGETS); do \
		mkdir -p corpus/$$target; \
		if [ $$target = source ]; then cp -R $(CURDIR)/tests/programs corpus/source; \
		else split -l 1 --filter='head -c -1 >$$FILE' $(CURDIR)/tests/fuzz/seeds/$$target.txt corpus/$$target/; fi; \
		tests/fuzz/$$target $(FUZZING) corpus/$$target; \
	done

$(addprefix $(BUILD)/,$(FUZZERS)): $(BUILD)/%: $(BUILD)/objects/%.o $(FUZZER_OBJECTS) $(ARCHIVES)
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(LIBRARIES) -o $@

bench: all venv
	$(PYTHON) -m pip install --quiet --disable-pip-version-check -r tests/bench/requirements.txt
	$(PYTHON) tests/bench/compare.py --dslc $(BUILD)/dslc
	$(PYTHON) tests/bench/overhead.py --dslc $(BUILD)/dslc

gpu-bundle: all venv
	$(PYTHON) tests/gpu/bundle.py --dslc $(BUILD)/dslc $(BUILD)/gpu-bundle

# ---- Lint ----

FILES ?= $(shell find compiler runtime tests docs -name '*.[ch]' -o -name '*.py')
C_FILES = $(filter %.c %.h,$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
TYPED_FILES = $(filter-out tests/test_% tests/bench/%/cases.py,$(PYTHON_FILES))
LLVM_TOOLS = $(shell $(LLVM_CONFIG) --bindir)
# Versions of clang-format disagree, so the layout of C is the newest one's, and only it checks that.
CLANG_FORMAT = $(if $(filter $(firstword $(LLVM_VERSIONS)).%,$(LLVM_FOUND)),$(LLVM_TOOLS)/clang-format, \
	echo "skipping clang-format, which needs LLVM $(firstword $(LLVM_VERSIONS))"; :)
PYTHON_FLAGS = -DMODULE_INIT=PyInit_module $(shell $(PYTHON) -c 'import numpy, sysconfig; \
	print("-isystem", sysconfig.get_path("include"), "-isystem", numpy.get_include())')
TIDY := $(addprefix tidy/,$(filter %.c,$(FILES)))
# C that calls compiled modules includes the headers of the .dsl files in its folder.
CALLERS := docs/examples/embedding tests/bench/overhead tests/embedding
CALLER_HEADERS := $(patsubst %.dsl,$(BUILD)/headers/%.h,$(wildcard $(CALLERS:=/*.dsl)))

$(BUILD)/headers/%.h: %.dsl $(BUILD)/dslc $(RUNTIME)
	mkdir -p $(@D)
	$(BUILD)/dslc build -O0 $< -o $(@:.h=.o)

.PHONY: $(TIDY)
$(filter $(patsubst %,tidy/%/%,$(CALLERS)),$(TIDY)): $(CALLER_HEADERS)
$(TIDY): tidy/%: $(GRAMMAR_HEADERS) llvm venv
	$(LLVM_TOOLS)/clang-tidy --quiet $* -- -fno-caret-diagnostics $(COMPILER_FLAGS) -I$(BUILD)/headers/$(*D) \
		$(if $(filter runtime/python/%,$*),$(PYTHON_FLAGS))

lint: $(TIDY) llvm venv
	$(if $(C_FILES),$(CLANG_FORMAT) --dry-run --Werror $(C_FILES))
	$(if $(PYTHON_FILES),$(PYTHON) -m ruff check --quiet $(PYTHON_FILES))
	$(if $(PYTHON_FILES),$(PYTHON) -m ruff format --quiet --diff $(PYTHON_FILES))
	$(if $(TYPED_FILES),$(PYTHON) -m mypy $(TYPED_FILES))

format: llvm venv
	$(if $(C_FILES),$(CLANG_FORMAT) -i $(C_FILES))
	$(if $(PYTHON_FILES),$(PYTHON) -m ruff format --quiet $(PYTHON_FILES))

# ---- Shipping ----

# Every path within the installed tree is relative, so the tree can be moved.
ROOT = "$(DESTDIR)$(PREFIX)"
MANUAL := share/man/man1/dslc.1
COMPLETION := share/bash-completion/completions/dslc

install: all uninstall
	install -D -s $(BUILD)/dslc $(ROOT)/lib/dslc/dslc
	cp -R $(BUILD)/runtime $(ROOT)/lib/dslc/
	chmod -R a+rX $(ROOT)/lib/dslc
	install -d $(ROOT)/bin
	ln -s ../lib/dslc/dslc $(ROOT)/bin/dslc
	install -D -m 644 runtime/dsl.h $(ROOT)/include/dsl.h
	install -D -m 644 docs/dslc.1 $(ROOT)/$(MANUAL)
	install -D -m 644 compiler/driver/completion.bash $(ROOT)/$(COMPLETION)
	sed 's/@VERSION@/$(VERSION)/' runtime/dslc.pc.in | install -D -m 644 /dev/stdin $(ROOT)/lib/pkgconfig/dslc.pc

# An installation that is being replaced stays until its successor has been built.
uninstall: $(if $(filter install,$(MAKECMDGOALS)),all)
	rm -rf $(foreach path,bin/dslc lib/dslc include/dsl.h lib/pkgconfig/dslc.pc $(MANUAL) $(COMPLETION),$(ROOT)/$(path))

dist:
	mkdir -p $(BUILD)
	tar --create --gzip --file $(BUILD)/dslc-$(VERSION).tar.gz --transform 's,^,dslc-$(VERSION)/,S' \
		--sort=name --owner=0 --group=0 --exclude=__pycache__ compiler runtime grammar tests docs \
		$(wildcard Makefile *.md .ci .clang-* .gitignore .mypy.ini .ruff.toml)
	$(ANNOUNCE) wrote $(BUILD)/dslc-$(VERSION).tar.gz

-include $(OBJECTS:.o=.d) $(patsubst $(BUILD)/%,$(BUILD)/objects/%.d,$(UNITS))

endif

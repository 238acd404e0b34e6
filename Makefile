LLVM_CONFIG ?= $(firstword $(foreach v,22 21 20 19,$(shell command -v llvm-config-$(v))) llvm-config)
CFLAGS ?= -O1 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror
COMPILER_FLAGS := -std=gnu17 -D_GNU_SOURCE $(WARNINGS) -Icompiler -Ibuild/generated \
	-isystem $(shell $(LLVM_CONFIG) --includedir)
COMPILER_OBJECTS := $(patsubst %.c,build/%.o,$(wildcard compiler/*/*.c))

objects: $(COMPILER_OBJECTS)

build/compiler/%.o: compiler/%.c
	@mkdir -p $(@D)
	$(CC) $(COMPILER_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

-include $(COMPILER_OBJECTS:.o=.d)

# make            builds build/ptxrun, and installs nothing
# make demo       runs an example             } these two fetch the packages
# make test       runs the tests              } that are missing
# docs/install.md and docs/contributing.md describe the other targets and the variables.

BUILD ?= build
CFLAGS ?= -O2 -g1

LIBRARIES := inih jansson libpng libzstd liblz4 libutf8proc minizip gmp libffi
# Quiet, since scripts/packages has a better message for what is missing.
pkg_config = $(shell pkg-config $(1) $(LIBRARIES) 2>/dev/null)

# Integer constants are enumerators here, and a recent clang objects to those beside a double.
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wno-enum-float-conversion
# Contraction is off so that a formula or an instruction gives the same bits on every processor.
BASE_CFLAGS := -std=c11 -D_GNU_SOURCE -Irunner -pthread -ffp-contract=off -fno-math-errno \
	-ftree-vectorize -pipe $(WARNINGS) $(call pkg_config,--cflags)
ifdef WERROR
BASE_CFLAGS += -Werror
endif
ifdef SANITIZE
BASE_CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all
endif

# libcsv has no pkg-config file.
ifdef STATIC
LIBS := -Wl,-Bstatic $(filter-out -lm,$(call pkg_config,--static --libs)) -lcsv -Wl,-Bdynamic
else
LIBS := $(call pkg_config,--libs) -lcsv
endif
# libsupc++ holds __cxa_demangle.
LIBS += -lsupc++ -ldl -lm

COMPILE = $(CC) $(BASE_CFLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(BASE_CFLAGS) $(CFLAGS) $(LDFLAGS)

SOURCES := $(filter-out runner/tests/% runner/inject/% runner/cli/main.c,$(sort $(shell find runner -name "*.c"))) \
	runner/inject/channel.c
OBJECTS := $(SOURCES:runner/%.c=$(BUILD)/obj/%.o)
UNIT_TESTS := $(patsubst runner/tests/unit/%.c,$(BUILD)/unit/%,$(wildcard runner/tests/unit/*_test.c))

INJECT_SOURCES := $(wildcard runner/inject/*.c $(addprefix runner/base/,map.c memory.c text.c))
# It is loaded into other programs, which have no sanitizer's runtime and must see none of its names.
INJECT_CC = $(filter-out -fsanitize=%,$(COMPILE)) -fPIC -fvisibility=hidden

$(BUILD)/ptxrun: $(BUILD)/obj/cli/main.o $(BUILD)/libptxrun.a | $(BUILD)/libptxrun-capture.so
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/libptxrun-capture.so: $(INJECT_SOURCES:runner/%.c=$(BUILD)/obj/pic/%.o)
	$(INJECT_CC) $(filter-out -fsanitize=%,$(LDFLAGS)) -shared -o $@ $^ -ldl

$(BUILD)/obj/pic/%.o: runner/%.c $(BUILD)/compile.flags
	@mkdir -p $(@D)
	$(INJECT_CC) -MMD -MP -c -o $@ $<

# Thin, because an ordinary archive keeps only one of two objects with the same base name.
$(BUILD)/libptxrun.a: $(OBJECTS) $(BUILD)/link.flags
	@rm -f $@
	@$(AR) rcsT $@ $(OBJECTS)

$(BUILD)/obj/%.o: runner/%.c $(BUILD)/compile.flags
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# Each file is rewritten only when its text changes, which rebuilds what depends on it.
$(BUILD)/compile.flags: export TEXT := $(COMPILE)
$(BUILD)/link.flags: export TEXT := $(LINK) $(LIBS) $(OBJECTS)
$(BUILD)/compile.flags $(BUILD)/link.flags: check-packages
	@mkdir -p $(@D)
	@[ "$$TEXT" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$TEXT" >$@

check-packages:
	@CC='$(CC)' scripts/packages check build

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/libptxrun.a
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/differential: $(patsubst runner/%.c,$(BUILD)/obj/%.o,$(wildcard runner/tests/differential/*.c)) \
		$(BUILD)/libptxrun.a
	$(LINK) -o $@ $^ $(LIBS)

record-differential: $(BUILD)/differential
	$< record >$(BUILD)/answers
	xz -9e --stdout $(BUILD)/answers >runner/tests/differential/answers.xz

# scripts/fuzz puts libFuzzer in the place of the main that only replays.
FUZZ_MAIN ?= $(BUILD)/obj/tests/fuzz/replay.o
FUZZ_TARGETS := $(patsubst runner/tests/fuzz/%_fuzz.c,$(BUILD)/fuzz/%,$(wildcard runner/tests/fuzz/*_fuzz.c))
$(FUZZ_TARGETS): $(BUILD)/fuzz/%: $(addprefix $(BUILD)/obj/tests/fuzz/,%_fuzz.o fuzz.o mutate.o) \
		$(filter %.o,$(FUZZ_MAIN)) $(BUILD)/libptxrun.a
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(filter-out %.o,$(FUZZ_MAIN)) $(LIBS)

$(BUILD)/standin/libcuda.so.1: $(patsubst runner/%.c,$(BUILD)/obj/standin/%.o,$(wildcard runner/tests/standin/*.c))
	@mkdir -p $(@D)
	$(CC) -shared -o $@ $^

$(BUILD)/obj/standin/%.o: runner/%.c $(BUILD)/compile.flags
	@mkdir -p $(@D)
	$(filter-out -fsanitize=%,$(COMPILE)) -fPIC -MMD -MP -c -o $@ $<

# All that the tests need built.
test-programs: $(BUILD)/ptxrun $(BUILD)/differential $(BUILD)/standin/libcuda.so.1 $(UNIT_TESTS) $(FUZZ_TARGETS)

# A second make does the building, so that pkg-config is asked after the packages have arrived.
BUILD_ON_ALL_CORES = $(MAKE) --silent $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc))

demo:
	@CC='$(CC)' scripts/packages install build manual
	@echo 'Building $(BUILD)/ptxrun'
	@+$(BUILD_ON_ALL_CORES)
	$(BUILD)/ptxrun specs/saxpy.ini

test:
	@CC='$(CC)' scripts/packages install build manual test
	@echo 'Building $(BUILD)/ptxrun and its tests'
	@+$(BUILD_ON_ALL_CORES) test-programs
	@$(if $(WARM),$(BUILD)/ptxrun warm --) scripts/run-tests $(BUILD)

ptx:
	scripts/make-ptx $(FILES)

lint:
	scripts/lint $(FILES)

print-cflags:
	@echo $(BASE_CFLAGS)

clean:
	rm -rf $(BUILD)

include scripts/packaging/install.mk

.PHONY: check-packages record-differential test-programs demo test ptx lint print-cflags clean
.SECONDARY: $(UNIT_TESTS:$(BUILD)/unit/%=$(BUILD)/obj/tests/unit/%.o)
.DELETE_ON_ERROR:
-include $(shell find $(BUILD)/obj -name "*.d" 2>/dev/null)

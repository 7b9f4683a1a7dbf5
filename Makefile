BUILD ?= build
CFLAGS ?= -O2 -g

LIBRARIES := inih jansson libpng
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes
# Contraction is off so that a formula or an instruction gives the same bits on every processor.
BASE_CFLAGS := -std=c11 -D_GNU_SOURCE -Irunner -pthread -ffp-contract=off -fno-math-errno \
	-ftree-vectorize $(WARNINGS) $(shell pkg-config --cflags $(LIBRARIES))
ifdef WERROR
BASE_CFLAGS += -Werror
endif
ifdef SANITIZE
BASE_CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all
endif

ifdef STATIC
LIBS := -Wl,-Bstatic $(filter-out -lm,$(shell pkg-config --static --libs $(LIBRARIES))) -Wl,-Bdynamic
else
LIBS := $(shell pkg-config --libs $(LIBRARIES))
endif
# libsupc++ holds __cxa_demangle.
LIBS += -lsupc++ -ldl -lm

SOURCES := $(filter-out runner/tests/% runner/cli/main.c,$(wildcard runner/*/*.c runner/*/*/*.c))
OBJECTS := $(SOURCES:runner/%.c=$(BUILD)/obj/%.o)
UNIT_TESTS := $(patsubst runner/tests/unit/%.c,$(BUILD)/unit/%,$(wildcard runner/tests/unit/*_test.c))

$(BUILD)/ptxrun: $(BUILD)/obj/cli/main.o $(BUILD)/libptxrun.a
	$(CC) $(BASE_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# Thin, because an ordinary archive keeps only one of two objects with the same base name.
$(BUILD)/libptxrun.a: $(OBJECTS)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/obj/%.o: runner/%.c
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/libptxrun.a
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

unit-tests: $(UNIT_TESTS)

ptx:
	scripts/make-ptx $(FILES)

lint:
	scripts/lint $(FILES)

print-cflags:
	@echo $(BASE_CFLAGS)

clean:
	rm -rf $(BUILD)

.PHONY: ptx lint print-cflags unit-tests clean
.SECONDARY:
-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)

# Installing and packaging. The top Makefile includes this.

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*PTXRUN_VERSION "\(.*\)"/\1/p' runner/cli/version.h)
TARGET = $(DESTDIR)$(PREFIX)
# Debian's zsh looks in one folder under /usr and in another elsewhere.
ZSH_FOLDER ?= share/zsh/$(if $(and $(filter /usr,$(PREFIX)),$(wildcard /etc/debian_version)),vendor-completions,site-functions)

MAKE_MAN := scripts/packaging/make-man scripts/packaging/markdown-to-scdoc.awk
MAN_PAGES := $(BUILD)/ptxrun.1 $(BUILD)/ptxrun-spec.5
# The folders below these hold the project's own regression tests.
EXAMPLES = $(shell find specs ptx kernels -maxdepth 1 -type f ! -name '*.txt')

$(BUILD)/ptxrun.1: SUMMARY := run, test and time CUDA kernels, on a GPU or on the CPU
$(BUILD)/ptxrun.1: docs/cli.md
$(BUILD)/ptxrun-spec.5: SUMMARY := the format of ptxrun specs
$(BUILD)/ptxrun-spec.5: docs/spec.md docs/values.md docs/expectations.md
$(MAN_PAGES): $(MAKE_MAN)
	@scripts/packages check manual
	@mkdir -p $(@D)
	scripts/packaging/make-man $(@F) '$(SUMMARY)' $(filter %.md,$^) >$@

man: $(MAN_PAGES)

install: $(BUILD)/ptxrun $(MAN_PAGES)
	install -D -m 755 $(BUILD)/ptxrun "$(TARGET)/bin/ptxrun"
	install -D -m 644 $(BUILD)/libptxrun-capture.so "$(TARGET)/lib/ptxrun/libptxrun-capture.so"
	install -D -m 644 $(BUILD)/ptxrun.1 "$(TARGET)/share/man/man1/ptxrun.1"
	install -D -m 644 $(BUILD)/ptxrun-spec.5 "$(TARGET)/share/man/man5/ptxrun-spec.5"
	install -D -m 644 scripts/packaging/ptxrun.bash "$(TARGET)/share/bash-completion/completions/ptxrun"
	install -D -m 644 scripts/packaging/ptxrun.zsh "$(TARGET)/$(ZSH_FOLDER)/_ptxrun"
	@for file in README.md $$(find docs -type f); do \
		install -D -m 644 $$file "$(TARGET)/share/doc/ptxrun/$$file" || exit; done
	@for file in $(EXAMPLES); do \
		install -D -m 644 $$file "$(TARGET)/share/ptxrun/examples/$$file" || exit; done

uninstall:
	rm -f "$(TARGET)/bin/ptxrun" "$(TARGET)/share/man/man1/ptxrun.1" \
		"$(TARGET)/share/man/man5/ptxrun-spec.5" \
		"$(TARGET)/share/bash-completion/completions/ptxrun" "$(TARGET)/$(ZSH_FOLDER)/_ptxrun"
	rm -rf "$(TARGET)/lib/ptxrun" "$(TARGET)/share/doc/ptxrun" "$(TARGET)/share/ptxrun"

deb:
	@scripts/packages check build manual deb
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb PREFIX=/usr
	scripts/packaging/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=ptxrun-$(VERSION)/ -o $(BUILD)/ptxrun-$(VERSION).tar.gz HEAD

test-install: $(BUILD)/ptxrun
	PTXRUN=$(BUILD)/ptxrun bats runner/tests/install

.PHONY: man install uninstall deb dist test-install

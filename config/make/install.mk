# Installing, and the Debian package.

PREFIX ?= /usr/local

# The daemon looks in /etc by itself. Any other prefix keeps all its files to itself.
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX:%/=%)),,$(PREFIX))/etc

INSTALLER = DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX:%/=%)' SYSCONFDIR='$(SYSCONFDIR)' \
	$(TOOLS)/installer

.PHONY: install uninstall deb

install: $(BUILD)/hookline ## Install under PREFIX (/usr/local), keeping edited settings
	@$(INSTALLER) install $<

uninstall: ## Remove what install put there, but not edited settings or any data
	@$(INSTALLER) uninstall

deb: $(BUILD)/hookline ## Build a Debian package in the build folder
	@$(TOOLS)/packages check deb
	@config/debian/build-deb $< $(BUILD)

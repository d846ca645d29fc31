EXTRA_DIST += packaging/check-dist packaging/check-installed packaging/check-release packaging/debian packaging/make-deb
# Beside the program's other files, since a notebook's Python is seldom the system's.
pymoduledir = $(pkgdatadir)/python
dist_pymodule_DATA = python/rnnscope.py
DISTCLEANFILES = $(PACKAGE)_$(VERSION)_*.deb

.PHONY: deb check-release
deb: dist
	$(srcdir)/packaging/make-deb $(distdir).tar.gz

# One after the other, because each makes the tarball.
check-release:
	$(MAKE) $(AM_MAKEFLAGS) distcheck
	$(MAKE) $(AM_MAKEFLAGS) deb
	+$(srcdir)/packaging/check-release $(distdir).tar.gz $(PACKAGE)_$(VERSION)_*.deb

# Automake removes files and leaves their folders.
uninstall-hook:
	-find '$(DESTDIR)$(pkgdatadir)' '$(DESTDIR)$(docdir)' -depth -type d -exec rmdir {} + 2>/dev/null

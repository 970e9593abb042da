PYTHON_FILES = $(addprefix lib/python/lyapd/, \
	__init__.py _client.py _controller.py _core.pyi _design.py _log.py _results.py _simulator.py \
	_values.py py.typed)
GYMNASIUM_FILES = $(addprefix lib/python/lyapd/gymnasium/, \
	__init__.py coupling.py plant.py single.py vector.py)
EXTRA_DIST += $(PYTHON_FILES) $(GYMNASIUM_FILES) lib/python/site_folder.py
.PHONY: python clean-python

if HAS_PYTHON
pythondir = $(shell $(PYTHON) -I $(srcdir)/lib/python/site_folder.py '$(prefix)')
pkgpyexecdir = $(pythondir)/lyapd
pkgpyexec_DATA = $(PYTHON_FILES)
gymnasiumdir = $(pkgpyexecdir)/gymnasium
gymnasium_DATA = $(GYMNASIUM_FILES)

# Like the programs it links the libraries statically, so it works wherever it is put.
pkgpyexec_LTLIBRARIES = _core.la
_core_la_SOURCES = \
	lib/python/binding.h \
	lib/python/client.c \
	lib/python/design.c \
	lib/python/fields.c \
	lib/python/frame.c \
	lib/python/handle.c \
	lib/python/log.c \
	lib/python/loops.c lib/python/loops.h \
	lib/python/module.c \
	lib/python/numbers.c \
	lib/python/record.c lib/python/record.h \
	lib/python/simulator.c \
	lib/python/stepping.c \
	lib/python/values.c
_core_la_LIBADD = libsimulation.la libruntime.la
_core_la_LDFLAGS = $(SHARED_LDFLAGS) -module -avoid-version -shrext .abi3.so \
	-export-symbols-regex '^PyInit_'

# The package in the build tree, for PYTHONPATH=build/python.
all-local: python
python: _core.la
	@$(MKDIR_P) python/lyapd && \
		ln -sf $(addprefix $(abs_srcdir)/,$(PYTHON_FILES) lib/python/lyapd/gymnasium) \
		../../.libs/_core.abi3.so python/lyapd

clean-local: clean-python
clean-python:
	rm -rf python
endif

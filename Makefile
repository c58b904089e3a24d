# make.py does the work, so that Windows has the same tasks.
PYTHON ?= python3
TASKS := run install test test-all lint lock

.PHONY: $(TASKS)

$(TASKS):
	$(PYTHON) make.py $@ $(ARGS)

# A front end for CMake. Only `demo`, `test` and `package` install packages, and they say which.
BUILD ?= build
JOBS ?= $(shell nproc)
# More tests than cores, because those of live streams and timeouts mostly sleep.
TEST_JOBS ?= $(shell expr $(JOBS) + 2)
CMAKE_FLAGS ?=
PREFIX ?=

MAKEFLAGS += --no-print-directory
.PHONY: all demo test install package clean

# The kernels are compiled for every GPU architecture, except by `make test`. Every target passes
# the setting, so none inherits it from the target that ran before.
native = OFF
test: native = ON

# $(call build,TARGET). The tests are left out where their library is missing.
define build
@tools/packages check build
@cmake -S . -B $(BUILD) --log-level=NOTICE -DFWR_CUDA_NATIVE=$(native) \
  -DFWR_TESTS=$$(pkg-config --exists cmocka && echo ON || echo OFF) $(CMAKE_FLAGS)
@cmake --build $(BUILD) --parallel $(JOBS) --target $(1)
endef

all:
	$(call build,programs)

demo:
	@tools/packages install build
	$(call build,frameweir_command demo-render)
	$(BUILD)/demo-render $(BUILD)/demo-fisheye.mp4
	$(BUILD)/frameweir stitch --dual-fisheye 195 $(BUILD)/demo-fisheye.mp4 -o $(BUILD)/demo.mp4 --overwrite
	@echo "Open $(BUILD)/demo.mp4 in a player that knows 360-degree video, such as VLC, and drag to look around."

test:
	@tools/packages install build package test
	@tools/packages nvjpeg
	$(call build,all)
	ctest --test-dir $(BUILD) --parallel $(TEST_JOBS) --output-on-failure --no-tests=error

# Into PREFIX, by default /usr/local, where the loader sees a new library only after ldconfig.
install:
	$(call build,frameweir_command)
	cmake --install $(BUILD) $(if $(PREFIX),--prefix "$(PREFIX)")
	@if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]; then /sbin/ldconfig; fi

package:
	@tools/packages install build package
	@tools/packages nvjpeg
	$(call build,frameweir_command)
	cpack --config $(BUILD)/CPackConfig.cmake

clean:
	@if [ -f $(BUILD)/CMakeCache.txt ]; then cmake --build $(BUILD) --target clean; fi

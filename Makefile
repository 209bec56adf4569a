# Each target uses the compiler and CMake on the PATH, and installs the Debian libraries that it lacks.
# PACKAGES=no skips that, for a site's own libraries; it is the default in the environment of environment.yml.
BUILD ?= build
CMAKE_FLAGS ?=
JOBS ?= $(shell env -u OMP_NUM_THREADS nproc)
ifneq ($(wildcard $(CONDA_PREFIX)/conda-meta/libhwy-*),)
PACKAGES ?= no
PYTHON ?= $(CONDA_PREFIX)/bin/python
endif
PACKAGES ?= yes
PYTHON ?= /usr/bin/python3

BUILD_PACKAGES = gfortran ninja-build libopenmpi-dev openmpi-bin libhdf5-openmpi-dev libeigen3-dev libhwy-dev \
	libcli11-dev libtomlplusplus-dev nlohmann-json3-dev libboost-dev libxxhash-dev zlib1g-dev
TEST_PACKAGES = libgtest-dev libgmock-dev procps time \
	$(if $(filter /usr/bin/python3,$(PYTHON)),python3-pytest python3-numpy python3-scipy python3-h5py)

install_dependencies = cmake/check-toolchain $(if $(filter yes,$(PACKAGES)),&& cmake/install-packages $(1))
configure_build = cmake -S . -B $(BUILD) -G Ninja $(1) $(CMAKE_FLAGS)

.PHONY: build run configure-tests test quick-test clean

build:
	@$(call install_dependencies,$(BUILD_PACKAGES))
	test -f $(BUILD)/build.ninja -a -z "$(CMAKE_FLAGS)" || $(call configure_build,-DJAUNT_TESTS=OFF)
	cmake --build $(BUILD) -j $(JOBS) --target jaunt_program

run: build
	$(BUILD)/jaunt sample examples/mixture.toml --output $(BUILD)/mixture.h5

configure-tests:
	@$(call install_dependencies,$(BUILD_PACKAGES) $(TEST_PACKAGES))
	$(call configure_build,-DJAUNT_TESTS=ON -DJAUNT_PYTHON=$(PYTHON))

test: configure-tests
	cmake --build $(BUILD) -j $(JOBS)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --timeout 900

quick-test: configure-tests
	cmake --build $(BUILD) -j $(JOBS) --target quick_tests

clean:
	rm -rf $(BUILD)

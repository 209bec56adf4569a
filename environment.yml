# Everything that builds and tests jaunt, without root: `conda env create`, `conda activate jaunt`, `make run`.
name: jaunt
channels: [conda-forge, nodefaults]
dependencies:
  - gcc>=16
  - gxx>=16
  - gfortran>=16
  - cmake>=4.4
  - make
  - ninja
  - pkg-config
  - openmpi>=5
  - hdf5=*=mpi_openmpi*
  - eigen>=5
  - libhwy
  - libboost-headers
  - cli11
  - tomlplusplus
  - nlohmann_json
  - xxhash
  - zlib
  - libiconv
  # For the tests and the Python package.
  - gtest
  - gmock
  - procps-ng
  - time
  - python>=3.11
  - pip
  - pybind11
  - scikit-build-core
  - numpy
  - scipy
  - h5py
  - pytest

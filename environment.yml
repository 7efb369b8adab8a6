# Builds and tests farhop from conda-forge's packages alone, without root. See docs/clusters.md.
name: farhop
channels:
  - conda-forge
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.22
  - ninja
  - openmpi >=4.1
  - hdf5
  - metis
  - libboost-devel >=1.74
  - onednn
  - libhwy
  - nlohmann_json
  - tomlplusplus
  - fmt >=9
  - xxhash
  - libzip
  - libarrow >=21
  - libparquet
  # For the Python module.
  - python
  - numpy
  - pybind11
  - scikit-build-core
  - pip
  # For the tests.
  - doctest
  - pytest
  - mpi4py
  - scipy
  - h5py
  - sqlite
  - zstd
  - bzip2
  - xz

"""Imports the extension module with a low GOMP_SPINCOUNT. OpenMP reads it only at load time.

Without explicit OpenMP settings, the process may share its cores with other processes. Spin-waiting threads
then make it several times slower.
"""

import importlib
import os

if os.environ.keys().isdisjoint(["OMP_NUM_THREADS", "OMP_WAIT_POLICY", "GOMP_SPINCOUNT"]):
    os.environ["GOMP_SPINCOUNT"] = "1000"
    importlib.import_module("._core", __package__)
    del os.environ["GOMP_SPINCOUNT"]

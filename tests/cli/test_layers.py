"""Each directory of src/ includes only its dependencies, and each external library has one owner."""

import re
from pathlib import Path, PurePosixPath

import pytest

SOURCE_DIRECTORY = Path(__file__).parents[2] / "src"
# A directory may include itself, its direct dependencies and whatever they may include.
DIRECT_DEPENDENCIES = {
    "core": [],
    "parallel": ["core"],
    "stats": ["core"],
    "model/priors": ["core"],
    "model/transforms": ["model/priors"],
    "model": ["model/transforms"],
    "model/backends": ["model"],
    "proposal/gaussian": ["stats", "parallel"],
    "proposal/autoregressive": ["proposal/gaussian"],
    "proposal/kde": ["proposal/gaussian"],
    "proposal/mixture": ["proposal/autoregressive"],
    "target": ["model", "parallel"],
    "optimize": ["target", "proposal/gaussian"],
    "sampler/state": ["target", "proposal/mixture"],
    "sampler/adaptation": ["sampler/state", "optimize"],
    "sampler/estimators": ["sampler/state"],
    "sampler/diagnostics": ["sampler/estimators", "optimize"],
    "sampler/moves": ["sampler/estimators", "proposal/kde"],
    "sampler/tempering": ["sampler/moves", "optimize"],
    "sampler/gradient": ["sampler/moves", "sampler/diagnostics"],
    "sampler": ["sampler/adaptation", "sampler/gradient", "sampler/tempering"],
    "sdp/linalg": ["parallel"],
    "sdp/common": ["sdp/linalg"],
    "sdp/maxcut": ["sdp/common"],
    "sdp/general": ["sdp/maxcut"],
    "sdp/embedding": ["sdp/common"],
    "formats": ["model", "sdp/general"],
    "config": ["formats", "model/backends", "sampler", "results"],
    "storage": ["parallel"],
    "driver": ["storage"],
    "results": ["storage", "sampler/state", "sdp/general", "sdp/embedding"],
    "services": ["config", "driver", "results"],
    "report": ["services"],
    "cli": ["report"],
    "bindings/common": ["report"],
    "bindings/cpp": ["bindings/common"],
    "bindings/python": ["bindings/common"],
}
# Subdirectories that belong to the layer of their parent.
MERGED_DIRECTORIES = {
    "sampler/adaptation/mode_search": "sampler/adaptation",
    "config/backends": "config",
    "sdp/general/interior_point": "sdp/general",
    "sdp/general/low_rank": "sdp/general",
    "model/backends/stan": "model/backends",
}
LIBRARY_OWNERS = {"omp.h": "parallel", "mpi.h": "parallel", "hdf5.h": "storage", "hdf5_hl.h": "storage"}


def get_layer(relative_path):
    directory = str(PurePosixPath(relative_path).parent)
    return MERGED_DIRECTORIES.get(directory, directory)


def list_allowed_layers(layer):
    return {layer}.union(*map(list_allowed_layers, DIRECT_DEPENDENCIES[layer]))


def find_forbidden_includes(layer, text):
    allowed_layers = list_allowed_layers(layer) | {"jaunt"}
    return [
        header
        for delimiter, header in re.findall(r'^#include ([<"])([^>"]+)', text, re.MULTILINE)
        if LIBRARY_OWNERS.get(header, layer) != layer
        or (delimiter == '"' and get_layer(header) not in allowed_layers)
    ]


SOURCE_PATHS = sorted(path.relative_to(SOURCE_DIRECTORY) for path in SOURCE_DIRECTORY.rglob("*.?pp"))


def test_dependency_table_lists_every_directory():
    assert set(map(get_layer, SOURCE_PATHS)) == set(DIRECT_DEPENDENCIES)


@pytest.mark.parametrize("layer", DIRECT_DEPENDENCIES)
def test_layer_includes_only_its_dependencies(layer):
    violations = [
        (str(path), header)
        for path in SOURCE_PATHS
        if get_layer(path) == layer
        for header in find_forbidden_includes(layer, (SOURCE_DIRECTORY / path).read_text())
    ]
    assert violations == []


def test_injected_includes_are_detected():
    text = '#include "sdp/maxcut/peeling.hpp"\n#include <mpi.h>\n#include "core/matrix_view.hpp"'
    assert find_forbidden_includes("sdp/linalg", text) == ["sdp/maxcut/peeling.hpp", "mpi.h"]


def test_no_two_headers_define_the_same_type():
    """The linker would silently merge the inline members of two types with one name."""
    pattern = re.compile(r"^(?:struct|class) (\w+)(?: final)?(?: :[^{;]+)? \{", re.MULTILINE)
    headers = [*SOURCE_DIRECTORY.rglob("*.hpp"), *(SOURCE_DIRECTORY.parent / "include").rglob("*.hpp")]
    texts = [text for text in map(Path.read_text, headers) if "namespace jaunt {" in text]
    names = [name for text in texts for name in pattern.findall(text)]
    assert sorted({name for name in names if names.count(name) > 1}) == []

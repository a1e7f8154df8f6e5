from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_by_way_of_others():
    """Unlike the import contracts, this counts imports under TYPE_CHECKING."""
    graph = grimp.build_graph("engram_md", cache_dir=None)
    # The package's own file only lists the public names, and Python loads it before any module.
    names = graph.modules - {"engram_md"}
    imports = {name: graph.find_modules_directly_imported_by(name) for name in names}
    TopologicalSorter(imports).prepare()  # Its CycleError names the modules.

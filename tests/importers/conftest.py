import pytest


@pytest.fixture
def source(tmp_path):
    """Call it with files by path to get a folder, outside the project, that holds them."""

    def write(files, name="source"):
        for path, content in files.items():
            file = tmp_path / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.fixture
def memories(store):
    """Call it to get the store's memories, by where an import found them or else by id."""

    def read():
        snapshot = store.workspace.snapshot()
        assert not snapshot.problems(store.workspace.seconds())
        found = [snapshot.memory(card, store.workspace.seconds()) for card in snapshot.cards]
        return {memory.extra.get("imported_from", memory.id): memory for memory in found}

    return read


@pytest.fixture
def imported(project, source, memories):
    """Call it with files to import them and get the memories."""

    def run(files):
        project.run("import", source(files), "--yes")
        return memories()

    return run

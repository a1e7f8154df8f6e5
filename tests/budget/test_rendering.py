from engram_md import count_tokens


def test_the_three_levels_keep_their_sizes(project, store):
    for number in range(6):
        points = "\n".join(f"- Point {n} on how the cache is sized and evicted" for n in range(99))
        body = f"The cache of service {number} is large and busy. " * 30 + f"\n\n{points}\n\nEND"
        title = f"How service {number} sizes, warms and evicts its cache under heavy load"
        project.note(f"k3f9a2q{number}", body, title=title, type="decision", created="2026-03-02")
    assert count_tokens(store.search("cache eviction").text) <= 230
    assert count_tokens(store.show("k3f9a2q0").text) <= 500
    assert store.show("k3f9a2q0", full=True).text.endswith("END")
    assert "body" not in project.json("show", "k3f9a2q0")
    assert set(project.json("search", "cache", "--fields", "id,summary")["results"][0]) == {
        "id",
        "summary",
    }


def test_a_stale_memory_whose_title_is_its_opening_is_listed_once(project):
    text = "Billing keeps its ledger in Postgres."
    project.note("a", text, title="'[STALE] Billing keeps its ledger in…'", created="2026-03-02")
    assert project.run("list").stdout == f"a fact 2026-03-02 [STALE] {text}\n"
